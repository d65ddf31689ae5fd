"""Choosing the genes that set a sample's level."""

import numpy as np

from ..errors import GeneselError
from .recipe import positive_logs, row_medians
from .scale import clipping_level, some_rows

# With fewer genes, the median gene may well be one that differs between the classes.
# Counts take that risk, as their depth is never biology.
# Logged values have mostly been normalised already, so they need a broader profile still.
FEWEST_TO_NORMALISE = {"counts": 5, "tpm": 200, "linear": 200, "log": 1000}
MOST_REFERENCES = 2_000
_PROFILE_ROWS = 200


def well_measured(X: np.ndarray, scale: str, most: int) -> np.ndarray:
    """Varying genes seen in nearly every sample, evenly spread over the brighter half."""
    rows = some_rows(X, _PROFILE_ROWS)
    seen = rows > (np.fmin.reduce(rows, axis=None) if scale == "log" else clipping_level(rows))
    share = seen.mean(axis=0)
    varies = np.fmax.reduce(rows) > np.fmin.reduce(rows)
    columns = np.flatnonzero(varies & (share > 0) & (share >= min(0.9, np.quantile(share, 0.95))))
    brightness = rows.sum(axis=0, where=seen)[columns] / share[columns]
    columns = columns[np.argsort(-brightness, kind="stable")][: max(100, rows.shape[1] // 2)]
    return columns[:: max(1, -(-len(columns) // most))]


def choose_references(
    X: np.ndarray, scale: str, normalise: bool | None, n_stable: int, forced: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The columns that set a sample's level, and their usual log values. Empty if none should.

    With `n_stable`, only that many of the steadiest genes, and not those of the mask `forced`.
    """
    none = np.empty(0, dtype=np.int64), np.empty(0)
    asked = normalise or n_stable
    if not asked and (normalise is False or X.shape[1] < FEWEST_TO_NORMALISE[scale]):
        return none
    columns = well_measured(X, scale, MOST_REFERENCES)
    if len(columns) <= n_stable:
        if not asked:
            return none
        raise GeneselError(
            f"Only {len(columns)} genes are measured well enough to normalise by. "
            "Ask for fewer reference genes, or for no normalisation."
        )
    logs = positive_logs(some_rows(X, _PROFILE_ROWS)[:, columns], scale)
    levels = np.nanmean(logs, axis=0)
    logs = logs - np.nan_to_num(row_medians(logs - levels))[:, None]
    spread = np.nanstd(logs, axis=0)
    if scale == "log" and not asked and levels.std() <= np.median(spread):
        return none  # genes have no levels of their own: these are ratios or z-scores
    if n_stable:
        # A gene at the scanner's ceiling is steady only because it is saturated.
        at_top = some_rows(X, _PROFILE_ROWS)[:, columns] == np.fmax.reduce(X, axis=None)
        unfit = forced[columns] | np.isnan(logs).any(axis=0) | (at_top.sum(axis=0) > 1)
        steadiest = np.lexsort((spread, unfit))[:n_stable]
        columns, logs = columns[steadiest], logs[:, steadiest]
    return columns, row_medians(logs.T)
