"""Log2 values that rise with the amount of RNA, each from one measured value alone."""

from dataclasses import dataclass

import numpy as np

from .scale import clipping_level, some_rows

LAST_CYCLE = 40
# Half a read makes the mean log count follow the depth most closely (Law et al. 2014, voom).
_OFFSETS = {"counts": 0.5, "tpm": 1.0}
UNLOGGED = ("counts", "tpm", "linear")


def row_medians(values: np.ndarray) -> np.ndarray:
    """The median of each row's known values, or NaN. Several times faster than `nanmedian`."""
    ordered = np.sort(values, axis=1)
    known = np.count_nonzero(~np.isnan(ordered), axis=1)
    rows = np.arange(len(ordered))
    return (ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2


def log_terms(values: np.ndarray, scale: str) -> tuple[float, float]:
    """The floor and offset of log2(max(x, floor) + offset). Only intensities need the values."""
    if scale != "linear":
        return 0.0, _OFFSETS.get(scale, 0.0)
    if np.mean(values < 0) > 0.01:
        noise = float(-np.median(values[values < 0]) / 2)  # negative intensities are pure noise
        return noise, noise
    if not (values > 0).any():
        return 1.0, 0.0
    if clipped := clipping_level(values):
        return clipped, clipped
    return float(values[values > 0].min() / 2), 0.0


def to_log(values: np.ndarray, scale: str, terms: tuple[float, float] | None = None) -> np.ndarray:
    """Values of any scale as log2, higher for more RNA. Blanks stay blank; nothing is normalised.

    Parameters
    ----------
    values : array
    scale : {"counts", "tpm", "linear", "log", "ct", "ratio"}
        Ct values become the cycles left before the 40th. Logs and log ratios are unchanged.
    terms : (floor, offset), optional
        By default `log_terms` of these values.

    Examples
    --------
    >>> to_log([0.5, 3.5], "counts"), to_log([22, 30, 45], "ct")
    (array([0., 2.]), array([18., 10.,  0.]))
    """
    values = np.asarray(values, dtype=float)
    if scale == "ct":
        return np.maximum(LAST_CYCLE - values, 0)
    if scale not in UNLOGGED:
        return values
    floor, offset = terms or log_terms(values, scale)
    logs = np.maximum(values, floor, out=np.empty_like(values))  # the only copy of a large matrix
    return np.log2(np.add(logs, offset, out=logs), out=logs)


def levels_lost(values: np.ndarray, scale: str, declared: bool = False) -> bool:
    """Whether these are ratios or z-scores, in which no gene is brighter than another.

    Their logs lie on both sides of zero, and genes differ little more than samples do. It takes
    a few samples to tell: with fewer than three, only the declared scale counts. Values that are
    `declared` to have levels lack them only if genes differ less than samples do, as z-scores.
    """
    if scale not in ("log", "linear") or len(values) < 3:
        return scale == "ratio"
    logs = to_log(some_rows(some_rows(values, 100).T, 1000).T, scale)
    logs = logs[:, np.count_nonzero(~np.isnan(logs), axis=0) > 1]
    if not logs.size or not 0.2 < np.mean(logs[~np.isnan(logs)] < 0) < 0.8:
        return False
    spread = np.median(np.nanstd(logs, axis=0))
    return bool(np.nanmean(logs, axis=0).std() < (1 if declared else 2.5) * spread)


@dataclass(frozen=True, eq=False)
class Conversion:
    """How a few genes' values become log2 with no blank, given no other gene or sample.

    Attributes
    ----------
    scale, floor, offset
        As in `to_log`.
    usual : array
        Each gene's mean log2 value in training.
    undetected : boolean array
        Whether a blank of each gene means too little RNA to detect, or a failed measurement.
    limits : array
        The log2 value that stands for undetected.
    """

    scale: str
    floor: float
    offset: float
    usual: np.ndarray
    undetected: np.ndarray
    limits: np.ndarray

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Log2 values. The undetected go to their limit; other blanks follow the sample's level."""
        logs = to_log(values, self.scale, (self.floor, self.offset))
        blank = np.isnan(logs)
        if not blank.any():
            return logs
        level = np.nan_to_num(row_medians(logs - self.usual))[:, None]
        return np.where(blank, np.where(self.undetected, self.limits, self.usual + level), logs)
