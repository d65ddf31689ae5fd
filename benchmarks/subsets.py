"""Time per subset of `SubsetScorer`, beside `cross_val_score` with `LeaveOneOut`."""

from functools import cache
from statistics import geometric_mean

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.preprocessing import scale

import genesel

from .harness import Cost, Row, measure

DATASETS = ("alon", "golub", "armstrong", "khan")
PEER = "cross_val_score"


@cache
def pool(name: str, scaled: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """A dataset's ReliefF top 10%, z-scored or raw, and its class codes."""
    data = genesel.load(name)
    X, y = data.X.to_numpy(), np.unique(data.y, return_inverse=True)[1]
    X = genesel.ReliefF(X.shape[1] // 10).fit_transform(X, y)
    return scale(X) if scaled else X, y


def half_masks(count: int, n_genes: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).random((count, n_genes)) < 0.5


def peer_cost(peer: BaseEstimator, X: np.ndarray, y: np.ndarray, folds: int | None = None) -> Cost:
    """One leave-one-out run. With `folds`, only that many are timed and the rest extrapolated."""
    splits = list(LeaveOneOut().split(X))[:folds]
    return measure(
        lambda: cross_val_score(peer, X, y, cv=splits),
        per=len(splits) / len(y),
        budget=0.05,
        warm=False,
    )


def scorer_cost(classifier: str, X: np.ndarray, y: np.ndarray, masks: np.ndarray) -> Cost:
    """Per subset, with a new scorer each time, so that nothing is remembered between timings."""
    return measure(
        lambda: genesel.SubsetScorer(classifier, X, y).score(masks), per=len(masks), budget=0.1
    )


def mean_row(rows: list[Row], target: float | None) -> Row:
    """The geometric mean of one job over several inputs."""
    ours = Cost(geometric_mean(row.ours.seconds for row in rows))
    peer = Cost(geometric_mean(row.peer.seconds for row in rows))
    return Row(rows[0].job, f"mean of {len(rows)} datasets", ours, rows[0].peer_name, peer, target)


def subset_row(
    classifier: str,
    peer: BaseEstimator,
    target: float | None = None,
    population: int = 100,
    peer_folds: int | None = None,
) -> Row:
    """The geometric mean over the datasets, on a population of random half-masks."""
    rows = []
    for name in DATASETS:
        X, y = pool(name)
        masks = half_masks(population, X.shape[1])
        ours = scorer_cost(classifier, X, y, masks)
        theirs = peer_cost(peer, X[:, masks[0]], y, peer_folds)
        rows.append(Row(f"{classifier}, per subset", name, ours, PEER, theirs))
    return mean_row(rows, target)
