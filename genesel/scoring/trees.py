"""Decision trees and their ensembles."""

from collections.abc import Iterator

import numpy as np
from sklearn.base import BaseEstimator

from .._kernels.trees import NODE, RANKED, SPLIT, Cache, Genes, Samples, Trees, vote
from .engine import BATCH, Engine, Problem, batches, packed

N_TREES = 100  # votes on each sample in an ensemble
N_SHUFFLES = 32
CACHE_BYTES = 2**26


class TreeEngine(Engine):
    """Fully grown Gini trees, as scikit-learn grows them.

    Every node meets the genes in a seeded random order of its own. Of equally good splits, the
    gene met first wins, at its lowest threshold. Tied votes go to the first class.

    A model that bootstraps averages `N_TREES` trees. With `max_features="sqrt"`, a node tries only
    the first √m of a subset's m genes.
    """

    def __init__(self, problem: Problem, model: BaseEstimator) -> None:
        super().__init__(problem)
        rng = np.random.default_rng(problem.seed)
        self.root_of_genes = model.max_features == "sqrt"
        self.trees = _trees(problem.folds, getattr(model, "bootstrap", False), rng)
        self.genes = _sorted_genes(problem.X, rng)
        self._idle_caches: list[Cache] = []

    def predict(self, masks: np.ndarray) -> np.ndarray:
        # A cache is taken out while in use, so that two threads never write to the same one.
        try:
            cache = self._idle_caches.pop()
        except IndexError:
            cache = _empty_cache(*self.trees.weights.shape)
        here, predicted = _workspace(self.problem), []
        for batch in batches(masks, BATCH):
            subsets = batch.copy(), *packed(batch)
            votes = vote(self.genes, self.trees, cache, here, subsets, self.root_of_genes)
            predicted.append(votes.argmax(axis=2))
        self._idle_caches.append(cache)
        return np.concatenate(predicted)


def _workspace(problem: Problem) -> Samples:
    n, y = len(problem.y), problem.y.astype(np.uint32)
    totals, left = np.empty((2, problem.n_classes))
    ascending, bits = np.empty((1, n), np.uint32), np.zeros(n // 64 + 1, np.uint64)
    return Samples(
        y, np.empty_like(y), np.empty(2, np.uint64), np.empty(n), totals, left, ascending, bits
    )


def _sorted_genes(X: np.ndarray, rng: np.random.Generator) -> Genes:
    values = X.T.copy()
    ascending, ranks = np.empty((2, *values.shape), dtype=np.uint32)
    for genes in batches(np.arange(len(values)), BATCH):
        order = values[genes].argsort(axis=1)
        ranks[genes], ascending[genes] = order.argsort(axis=1), 2 * order
        ascending[genes, :-1] += np.diff(np.sort(values[genes], axis=1)) > 0
    columns = np.arange(len(values), dtype=np.uint32)
    shuffles = rng.permuted(np.tile(columns, (N_SHUFFLES, 1)), axis=1)
    return Genes(
        values, ascending, ranks, np.tile(shuffles, 2), shuffles.argsort(axis=1).astype(np.int32)
    )


def _trees(folds: np.ndarray, bootstrap: bool, rng: np.random.Generator) -> Trees:
    if bootstrap:
        weights, held = map(np.array, zip(*_bootstraps(folds, rng), strict=True))
        seeds = rng.integers(2**63, size=len(held))
    else:  # a tree for each fold; they share a seed, as clones of one estimator do
        held = folds == np.arange(folds.max() + 1)[:, np.newaxis]
        weights, seeds = ~held, np.repeat(rng.integers(2**63), len(held))
    held_out, starts = packed(held)
    return Trees(
        weights.astype(np.uint8), seeds.astype(np.uint64), starts, held_out.astype(np.uint32)
    )


def _bootstraps(
    folds: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Sample weights, and a mask of the samples voted on, until every fold has `N_TREES`.

    n − f draws from all samples that happen to miss a fold of f are a bootstrap of that fold's
    training samples. So folds of one size share trees, wherever that takes fewer.
    """
    n, sizes = len(folds), np.bincount(folds)
    for size in np.unique(sizes):
        wanted = np.where(sizes == size, N_TREES, 0)
        shared = np.count_nonzero(wanted) * (1 - size / n) ** (n - size) > 1
        while wanted.any():
            source = np.arange(n) if shared else np.flatnonzero(folds != wanted.argmax())
            drawn = source[rng.integers(len(source), size=n - size)]
            served = wanted > 0
            served[folds[drawn]] = False
            if not shared:
                served[wanted.argmax() + 1 :] = False
            if served.any():
                wanted -= served
                yield np.bincount(drawn, minlength=n).astype(np.uint8), served[folds]


def _empty_cache(n_trees: int, n_samples: int) -> Cache:
    """Room for `CACHE_BYTES` of nodes, or for two whole trees if that is more."""
    node_bytes = NODE.itemsize + (RANKED + 1) * SPLIT.itemsize + 2 * np.int32().itemsize
    capacity = max(CACHE_BYTES // node_bytes, 2 * n_samples)
    return Cache(
        nodes=np.empty(capacity, dtype=NODE),
        splits=np.empty((capacity, RANKED + 1), dtype=SPLIT),
        table=np.zeros(2 * capacity, dtype=np.int32),
        roots=np.zeros(n_trees, dtype=np.int32),
        counters=np.zeros(2, dtype=np.int64),
    )
