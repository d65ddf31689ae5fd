"""Recognising what kind of values a matrix holds."""

from collections.abc import Sequence

import numpy as np

from ..dataset import LEAST_USUAL_CT, SCALES
from ..errors import GeneselError, check_choice, option
from .housekeepers import ABUNDANT, named_in

SCALE_WORDS = {
    "counts": "read counts",
    "tpm": "TPM or FPKM",
    "linear": "linear intensities",
    "log": "values already on a log scale",
    "ct": "Ct values",
    "ratio": "log ratios or z-scores",
}
LARGEST_LOG = 50  # above log2 of any count, and above any Ct value
BROAD_PROFILE = 1_000  # genes; fewer may be a targeted assay
_VALUES_READ = 200_000


def some_rows(X: np.ndarray, most: int) -> np.ndarray:
    """At most `most` evenly spaced rows, as a view."""
    return X[:: -(-len(X) // most)]


def clipping_level(values: np.ndarray) -> float:
    """The positive value that low intensities were raised to, or 0 if there is no such pile."""
    lowest = np.nanmin(values)
    pile = np.count_nonzero(values == lowest)
    nearby = np.count_nonzero(values <= lowest + 1) - pile
    piled = pile > max(values.size // 200, 4 * int(nearby), 2)
    return float(lowest) if lowest > 0 and piled else 0.0


def infer_scale(X: np.ndarray) -> str:
    """Say whether a matrix holds "counts", "tpm", "linear" or "log" values.

    "log" stands for all that needs no logarithm: log ratios, Ct values and z-scores too.

    Parameters
    ----------
    X : array of shape (samples, genes)
        NaN where missing.
    """
    rows = some_rows(X, max(10, _VALUES_READ // X.shape[1]))
    values = rows[~np.isnan(rows)]
    if not values.any():
        return "log"
    lowest, low, middle, high, top = np.quantile(values, [0, 0.01, 0.5, 0.99, 0.999])
    skewed = high - middle > 2.5 * (middle - low)
    if lowest < 0:
        return "linear" if top > LARGEST_LOG and skewed else "log"

    positive = values[values > 0]
    whole = np.mean(positive == np.rint(positive))
    if clipping_level(values) and top > LARGEST_LOG:
        return "linear"
    if whole == 1 and (top > LARGEST_LOG or (lowest == 0 and positive.max() >= 10)):
        return "counts"
    totals = np.nansum(rows, axis=1)
    if top <= LARGEST_LOG:
        # Ratios and proportions are small too, but have a tail that no logged value has.
        shares = any(
            totals.max() < 1.01 * one and np.median(totals) > 0.9 * one for one in (1, 100)
        )
        return "linear" if skewed and (shares or (lowest > 0 and top > 10 * middle)) else "log"
    if np.allclose(totals, 1e6, rtol=0.01):
        return "tpm"
    if lowest > 0:
        return "linear" if skewed else "log"
    # Salmon and RSEM share some reads between genes; the rest of their counts stay whole.
    shallow, usual, deep = np.quantile(totals, [0.1, 0.5, 0.9])
    return "counts" if whole > 0.25 or (usual > 2e6 and deep > 1.5 * shallow) else "tpm"


def scale_of(X: np.ndarray, declared: str | None = None, symbols: Sequence[str] = ()) -> str:
    """The scale to read a matrix on: the declared one if the values allow it, or the inferred one.

    Ct values run the other way from logs, so where they might be either, the user must say.
    Delta Ct may lie anywhere that logs do. So among the `symbols` of a small assay, only
    housekeepers at the top show that higher means more RNA.
    """
    if declared is not None:
        check_choice("scale", declared, SCALES)
        if declared in ("counts", "tpm") and np.fmin.reduce(X, axis=None) < 0:
            raise GeneselError(
                f"The scale is {declared!r}, but some values are negative. "
                "Use 'log' for logged values, or 'linear' for intensities."
            )
        if declared == "ct" and np.mean(some_rows(X, 100) > LARGEST_LOG) > 0.5:
            raise GeneselError(f"The scale is 'ct', but most values are above {LARGEST_LOG}.")
        return declared
    rows = some_rows(X, max(10, _VALUES_READ // X.shape[1]))
    values = rows[~np.isnan(rows)]
    cycles = values[values != 999]  # Fluidigm's mark for no signal
    possible = cycles.size and cycles.max() <= LARGEST_LOG and np.mean(cycles > 3) > 0.9
    in_range = possible and np.median(cycles) >= LEAST_USUAL_CT
    if possible and _piled_at_last_cycle(values):
        return "ct"
    scale = "log" if in_range else infer_scale(X)
    rank = _rank_of_abundant_genes(rows, symbols) if scale == "log" else 0.5
    if in_range and rank < 0.25:
        return "ct"
    small = 0 < len(symbols) < BROAD_PROFILE and scale == "log"
    in_doubt = in_range or (small and np.abs(cycles).max(initial=0) <= LARGEST_LOG)
    if rank < (0.75 if in_doubt else 0.2):
        why = "housekeeping genes are the lowest" if rank < 0.2 else "nothing shows which way is up"
        raise GeneselError(
            f"These may be Ct values, in which higher means less RNA: {why}. Say which with "
            f"{option('scale', 'ct')} (also for delta Ct) or {option('scale', 'log')}."
        )
    return scale


def _piled_at_last_cycle(values: np.ndarray) -> bool:
    piled = values.max() in (35, 40, 45, 50, 999) and np.sum(values == values.max()) > 2
    return bool(piled and np.mean(values != np.rint(values)) > 0.25)


def _rank_of_abundant_genes(rows: np.ndarray, symbols: Sequence[str]) -> float:
    """The share of genes with lower values than ACTB and its like; a half if that says nothing."""
    seen = ~np.isnan(rows).all(axis=0)
    abundant = named_in(symbols, ABUNDANT)[seen] if len(symbols) else np.zeros(0, dtype=bool)
    if not abundant.any() or abundant.all():
        return 0.5
    levels = np.nanmean(rows[:, seen], axis=0)
    lead = np.median(levels[abundant]) - np.median(levels[~abundant])
    if abs(lead) < max(2, 2 * np.median(np.nanstd(rows[:, seen], axis=0))):
        return 0.5
    return float(np.mean(levels[~abundant] < np.median(levels[abundant])))
