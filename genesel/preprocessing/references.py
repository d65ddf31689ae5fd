"""Choosing the genes that set a sample's level."""

from collections.abc import Sequence

import numpy as np

from ..errors import GeneselError
from .housekeepers import named_in
from .logs import UNLOGGED, levels_lost, row_medians, to_log
from .recipe import positive_logs
from .scale import BROAD_PROFILE, clipping_level, some_rows

# With fewer genes, the median gene may well be one that differs between the classes.
# Counts take that risk, as their depth is never biology, and `check_anchored` guards them.
# Logged values have mostly been normalised already, so they need a broader profile still.
_FEWEST_TO_NORMALISE = {"counts": 5, "tpm": 200, "linear": 200, "ct": 1_000, "log": 1_000}
# Only counts and Ct values come raw from larger assays; other values were cut from a profile.
_MOST_ON_A_CARD = {"tpm": 200, "linear": 200, "log": 200, "ratio": 0}
_MOST_REFERENCES = 2_000
_PROFILE_ROWS = 200


def well_measured(X: np.ndarray, scale: str) -> np.ndarray:
    """Varying genes seen in nearly every sample, evenly spread over the brighter half."""
    rows = some_rows(X, _PROFILE_ROWS)
    rows = rows if scale in UNLOGGED else to_log(rows, scale)
    seen = rows > (clipping_level(rows) if scale in UNLOGGED else np.fmin.reduce(rows, axis=None))
    share = seen.mean(axis=0)
    varies = np.fmax.reduce(rows) > np.fmin.reduce(rows)
    columns = np.flatnonzero(varies & (share > 0) & (share >= min(0.9, np.quantile(share, 0.95))))
    brightness = rows.sum(axis=0, where=seen)[columns] / share[columns]
    columns = columns[np.argsort(-brightness, kind="stable")][: max(100, rows.shape[1] // 2)]
    return columns[:: max(1, -(-len(columns) // _MOST_REFERENCES))]


def choose_references(
    X: np.ndarray,
    scale: str,
    normalise: bool | None,
    wanted: int | list[int],
    barred: np.ndarray,
    anchors: np.ndarray,
) -> tuple[str, np.ndarray, np.ndarray]:
    """What sets a sample's level ("" if nothing should): its kind, columns and usual log values.

    `wanted` is the columns to use, or how many of the steadiest genes, not of the mask `barred`.
    `anchors` are the columns of housekeepers.
    """
    rows, asked = some_rows(X, _PROFILE_ROWS), normalise or wanted
    none = "", np.empty(0, dtype=np.int64), np.empty(0)
    if isinstance(wanted, list):
        return "named", np.array(wanted), row_medians(_levelled(rows[:, wanted], scale).T)
    if normalise is False:
        return none
    if len(anchors) and not asked:
        return "housekeepers", anchors, row_medians(_levelled(rows[:, anchors], scale).T)
    if not asked and X.shape[1] < _FEWEST_TO_NORMALISE.get(scale, np.inf):
        return none
    columns = well_measured(X, scale)
    if len(columns) <= wanted:
        if not asked:
            return none
        raise GeneselError(
            f"Only {len(columns)} genes are measured well enough to normalise by. "
            "Ask for fewer reference genes, or for no normalisation."
        )
    anchors = anchors if wanted else anchors[:0]
    if wanted and barred[columns].mean() > 0.5:  # an even spread would miss most of those allowed
        free = np.flatnonzero(~barred)
        columns = np.union1d(columns, free[well_measured(X[:, free], scale)])
    columns = np.concatenate([columns, np.setdiff1d(anchors, columns)])
    anchored = np.isin(columns, anchors)
    logs = _levelled(rows[:, columns], scale, anchored if anchored.any() else slice(None))
    spread = np.nanstd(logs, axis=0)
    if scale == "log" and not asked and np.nanmean(rows[:, columns], 0).std() <= np.median(spread):
        return none  # genes have no levels of their own: these are ratios or z-scores
    if not wanted:
        return "profile", columns, row_medians(logs.T)
    # A gene at the scanner's ceiling is steady only because it is saturated.
    at_top = rows[:, columns] == np.fmax.reduce(X, axis=None)
    unfit = np.isnan(logs).any(axis=0) | (at_top.sum(axis=0) > 1)
    steadiest = np.lexsort((spread, unfit, ~anchored, barred[columns]))[:wanted]
    return "stable", columns[steadiest], row_medians(logs[:, steadiest].T)


def _levelled(values: np.ndarray, scale: str, by: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Logs, with the samples brought to one level by their median ratio over the columns `by`."""
    logs = positive_logs(values, scale)
    return logs - np.nan_to_num(row_medians((logs - np.nanmean(logs, axis=0))[:, by]))[:, None]


def share_seen(X: np.ndarray, scale: str, columns: Sequence[int] | np.ndarray) -> np.ndarray:
    """The share of samples in which each of some genes was detected."""
    return np.isfinite(positive_logs(X[:, columns], scale)).mean(axis=0)


def find_housekeepers(
    X: np.ndarray, scale: str, symbols: Sequence[str], markers: np.ndarray
) -> np.ndarray:
    """The columns of a targeted assay's housekeepers, but none of the mask `markers`."""
    n_genes = X.shape[1]
    if not len(symbols) or n_genes >= _MOST_ON_A_CARD.get(scale, BROAD_PROFILE):
        return np.empty(0, dtype=np.int64)
    columns = np.flatnonzero(named_in(symbols) & ~markers)
    columns = columns[share_seen(X, scale, columns) >= 0.9]
    # One such gene among hundreds is there by chance or for its pathway, not as a reference.
    fewest = 1 if n_genes <= 50 or scale == "ct" else max(2, n_genes / 150)
    are_references = fewest <= len(columns) < n_genes and not levels_lost(X, scale)
    return columns if are_references else columns[:0]
