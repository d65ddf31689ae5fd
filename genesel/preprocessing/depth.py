"""Keeping sequencing depth from passing for biology."""

import numpy as np
from scipy.stats import binom, f_oneway

from .logs import UNLOGGED, row_medians, to_log
from .scale import some_rows

DETECTED_READS = 10
# Counts are thinned as well. Other values cannot be, so their counting noise must be smaller.
_MORE_IF_NOT_THINNED = 3
_CLEAR_OF_LIMIT = 4  # times a detection limit


def differ(levels: np.ndarray, codes: np.ndarray, significance: float) -> bool:
    """Whether the classes' log2 levels differ by a quarter or more, and by more than chance."""
    classes = by_class(levels, codes)
    if np.ptp([members.mean() for members in classes]) < np.log2(1.25):
        return False
    return len(classes) < len(levels) and not f_oneway(*classes).pvalue > significance


def by_class(values: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    return [values[codes == code] for code in np.unique(codes)]


def common_depth(shifts: np.ndarray, codes: np.ndarray) -> float | None:
    """The depth that nearly all samples reach, if the classes differ in depth.

    Dividing by depth leaves shallow samples noisier and richer in zeros, which a classifier finds.
    """
    if not differ(shifts, codes, 0.05):
        return None
    return float(np.exp2(np.quantile(min(by_class(shifts, codes), key=np.mean), 0.1)))


def too_shallow(
    X: np.ndarray, scale: str, codes: np.ndarray, among: np.ndarray, undetected: np.ndarray
) -> np.ndarray:
    """If the classes of the rows `among` differ in depth, a mask of the genes that could show it.

    These have few reads, at the shallowest class's depth, in every class. CPM, TPM and their logs
    still show depth in their zeros, which are each sample's lowest value: a gene that is zero in
    some samples has one read in others. Less RNA in the well does the same at a detection limit,
    where the zeros are the last cycle, or the blanks of the genes in the mask `undetected`.
    """
    some = np.concatenate([some_rows(rows, 30) for rows in by_class(among, codes[among])])
    values, codes, none = X[some], codes[some], np.zeros(X.shape[1], dtype=bool)
    if scale == "ct":
        values = to_log(values, scale)
    below = np.isnan(values) & undetected
    absent = below | (values == (0 if scale == "ct" else np.fmin.reduce(values, axis=1)[:, None]))
    if (shallow := _shallowest(absent, codes)) is None:
        return none
    if limited := scale == "ct" or below.any():
        amounts = np.where(absent, 0, values if scale in UNLOGGED else np.exp2(values))
    else:
        amounts = values if scale in UNLOGGED else _unlogged(values)
        amounts = amounts - np.fmin.reduce(amounts, axis=1)[:, None]
    usual = np.nan_to_num(row_medians(amounts.T))
    bright = usual > max(np.quantile(usual, 0.75), 0)
    flickering = absent[shallow].any(axis=0) & (amounts[shallow] > 0).any(axis=0)
    if not (bright.any() and flickering.any()):
        return none
    amounts /= np.fmax(row_medians(amounts[:, bright] / usual[bright]), 1e-6)[:, None]
    lowest = np.fmin.reduce(np.where(absent, np.nan, amounts)[shallow])
    least = np.median(lowest[flickering])
    best = np.fmax.reduce([row_medians(part.T) for part in by_class(amounts, codes)])
    if limited:
        return best < _CLEAR_OF_LIMIT * least
    # Counting adds 1 / reads to a gene's squared relative spread. That should not outweigh the
    # spread between patients, which the bright genes show.
    spread = np.median(row_medians(np.abs(amounts[:, bright] / usual[bright] - 1).T)) / 0.67
    reads = max(DETECTED_READS, 1 / max(spread, 0.1) ** 2)
    # In TPM a read of a short gene is worth more. A marker's lowest value is no sign of that.
    means = [np.nansum(part, axis=0) / len(part) for part in by_class(amounts, codes)]
    alike = flickering & (np.max(means, axis=0) < 3 * np.min(means, axis=0))
    least = np.where(alike, np.maximum(lowest, least), least)
    return best < least * reads * (1 if scale == "counts" else _MORE_IF_NOT_THINNED)


def _shallowest(absent: np.ndarray, codes: np.ndarray) -> np.ndarray | None:
    """The class with the most zeros, if it has more in genes at large and not just in markers."""
    if not differ(2 * np.log2(absent.sum(axis=1) + 1), codes, 0.01):
        return None
    shallow = codes == max(np.unique(codes), key=lambda code: absent[codes == code].mean())
    excess = absent[shallow].mean(axis=0) - absent[~shallow].mean(axis=0)
    at_large = binom.sf((excess > 0).sum() - 1, np.count_nonzero(excess), 0.5) < 0.001
    return shallow if at_large else None


def _unlogged(logs: np.ndarray) -> np.ndarray:
    """In whichever of the usual bases brings a sample's total nearest to a million."""
    logs = np.minimum(logs, 100)
    base = min((2, np.e, 10), key=lambda base: abs(np.log(np.nansum(base ** logs[0]) / 1e6)))
    return base**logs
