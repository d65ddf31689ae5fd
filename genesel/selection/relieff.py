"""ReliefF (Kononenko 1994)."""

from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np

from .._kernels.relieff import add_manhattan, keep_nearest, weighted_differences
from ..errors import check_choice, check_count
from .base import Selector, controlled_genes, training_data
from .ftest import gene_blocks

METRICS = ("manhattan", "euclidean")
TILE = 512  # samples a side, so that no samples × samples matrix is held
TIE_DECIMALS = 8  # distances equal to here are tied, whatever order the genes were summed in


class ReliefF(Selector):
    """Keeps the genes that differ between near samples of different classes, but not of one.

    Differences are divided by the gene's range, and every gene is treated as continuous. Every
    sample is compared with its nearest of each class; misses are weighted by
    P(class) / (1 − P(own class)).

    Parameters
    ----------
    n_features_to_select : int, default 200
        Genes to keep, forced ones included. All are kept if there are fewer.
    n_neighbors : int, default 5
        Nearest samples taken from each class, or all of a smaller class. Earlier rows win ties.
    metric : {"manhattan", "euclidean"}, default "manhattan"
        The distance that finds them.
    include, exclude : list of gene names or column numbers, optional
        Genes always kept, and genes that are never kept and take no part in distances.

    Attributes
    ----------
    scores_ : array of shape (genes,)
        Each gene's weight, from −1 to 1. A constant gene has 0 and is kept last.
    order_ : array
        The kept columns: forced ones, then by falling weight.

    Examples
    --------
    >>> X = [[0.0, 5.0], [0.1, 1.0], [1.0, 4.9], [1.1, 1.1]]
    >>> ReliefF(n_features_to_select=1).fit(X, list("aabb")).get_support()
    array([ True, False])
    """

    def __init__(
        self,
        n_features_to_select: int = 200,
        n_neighbors: int = 5,
        *,
        metric: str = "manhattan",
        include: Any = None,
        exclude: Any = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.include = include
        self.exclude = exclude

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the genes of X, of shape (samples, genes), by the labels y."""
        check_count("n_features_to_select", self.n_features_to_select)
        check_count("n_neighbors", self.n_neighbors)
        check_choice("metric", self.metric, METRICS)
        X, codes, _ = training_data(self, X, y)
        forced, free = controlled_genes(self, self.n_features_to_select)

        low = X.min(axis=0)
        span = X.max(axis=0) - low
        scale = np.divide(1, span, out=np.zeros_like(span), where=span > 0)
        allowed = free.copy()
        allowed[forced] = True
        nearest = _nearest(X, codes, low, scale * allowed, self.n_neighbors, self.metric)
        self.scores_ = _summed_differences(X, codes, nearest) * scale

        candidates = np.flatnonzero(free)
        merit = np.where(span > 0, self.scores_, -np.inf)[candidates]
        best = _largest(merit, self.n_features_to_select - len(forced))
        self.order_ = np.concatenate([forced, candidates[best]])
        return self


def _nearest(
    X: np.ndarray, codes: np.ndarray, low: np.ndarray, scale: np.ndarray, k: int, metric: str
) -> np.ndarray:
    """Each sample's nearest others, of shape (samples, classes, k); −1 where a class runs out."""
    sizes = np.bincount(codes)
    nearest = np.full((len(X), len(sizes), min(k, sizes.max())), -1)
    how_near = np.full(nearest.shape, np.inf)

    def scaled(first: int, genes: slice) -> np.ndarray:
        values = X[first : first + TILE, genes]
        block = np.empty((len(values) + -len(values) % 4, values.shape[1]))
        block[len(values) :] = 0
        np.subtract(values, low[genes], out=block[: len(values)])
        block *= scale[genes]
        return block

    for row, column in combinations_with_replacement(range(0, len(X), TILE), 2):
        distances = np.zeros((min(TILE, len(X) + 3),) * 2)
        for genes in gene_blocks(min(TILE, len(X)), X.shape[1]):
            a = scaled(row, genes)
            b = a if row == column else scaled(column, genes)
            if metric == "manhattan":
                add_manhattan(a, b, row == column, distances)
            else:
                squares = np.add.outer((a * a).sum(axis=1), (b * b).sum(axis=1))
                distances[: len(a), : len(b)] += squares - 2 * (a @ b.T)
        keep_nearest(distances.round(TIE_DECIMALS), row, column, codes, nearest, how_near)
    return nearest


def _summed_differences(X: np.ndarray, codes: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Each gene's mean difference from near misses, less that from near hits, in its own units."""
    priors = np.bincount(codes) / len(X)
    weights = priors / (1 - priors[codes, np.newaxis])
    weights[np.arange(len(X)), codes] = -1
    weights /= len(X) * np.maximum((nearest >= 0).sum(axis=2), 1)
    blocks = (X[:, genes].copy() for genes in gene_blocks(*X.shape))
    return np.concatenate([weighted_differences(block, nearest, weights) for block in blocks])


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Where the largest values are, in falling order; earlier ones win ties."""
    contenders = np.arange(len(values))
    if 0 < count < len(values):
        contenders = contenders[values >= np.partition(values, -count)[-count]]
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]
