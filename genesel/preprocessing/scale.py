"""Recognising what kind of values a matrix holds."""

import numpy as np

SCALE_WORDS = {
    "counts": "read counts",
    "tpm": "TPM or FPKM",
    "linear": "linear intensities",
    "log": "values already on a log scale",
}
LARGEST_LOG = 50  # above log2 of any count, and above any Ct value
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
