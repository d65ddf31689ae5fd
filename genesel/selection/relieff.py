"""ReliefF (Kononenko 1994)."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import combinations_with_replacement
from typing import Any, Self

import numpy as np

from .._kernels.relieff import add_differences, add_manhattan, keep_nearest, load_scaled
from ..errors import check_choice, check_count
from ..scoring.gram import aligned
from .base import Selector, check_share, controlled_genes, training_data

METRICS = ("manhattan", "euclidean")
TILE = 512  # samples a side, so that no samples × samples matrix is held
WIDTH = 288  # genes at a time: whole vectors, but no power of two, whose rows clash in the cache
LARGE = 10_000_000  # values; with more, distances are summed in single precision, twice as fast
TIE_DECIMALS = 8  # distances equal to here are tied, whatever order the genes were summed in


@dataclass(eq=False, repr=False)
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
    share : float, optional
        Keep this share of the genes, rounded down, in place of a number: 0.1 is the best tenth.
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

    n_features_to_select: int = 200
    n_neighbors: int = 5
    _: KW_ONLY
    share: float | None = None
    metric: str = "manhattan"

    def fit(self, X: Any, y: Any) -> Self:
        """Weigh the genes of X, of shape (samples, genes), by the labels y."""
        check_count("n_features_to_select", self.n_features_to_select)
        check_count("n_neighbors", self.n_neighbors)
        check_choice("metric", self.metric, METRICS)
        X, codes, _ = training_data(self, X, y)
        size = self.n_features_to_select
        forced, free = controlled_genes(self, size if self.share is None else None)
        if self.share is not None:
            check_share("share", self.share)
            size = max(int(self.share * (len(forced) + free.sum()) + 1e-9), len(forced), 1)

        allowed = free.copy()
        allowed[forced] = True
        scaled = _UnitRange(X)
        nearest = _nearest(scaled, allowed, codes, self.n_neighbors, self.metric)
        self.scores_ = _weights(scaled, codes, nearest)

        candidates = np.flatnonzero(free)
        merit = np.where(scaled.scale > 0, self.scores_, -np.inf)[candidates]
        best = np.argsort(-merit, kind="stable")[: size - len(forced)]
        self.order_ = np.concatenate([forced, candidates[best]])
        return self


class _UnitRange:
    """The matrix with every gene scaled to [0, 1], a block at a time, so that it is not copied."""

    def __init__(self, X: np.ndarray) -> None:
        self.X, self.low = X, X.min(axis=0)
        span = X.max(axis=0) - self.low
        self.scale = np.divide(1, span, out=np.zeros_like(span), where=span > 0)

    def blocks(
        self, first: int, n_rows: int, used: Any = True, kind: type = np.float64
    ) -> Iterator[np.ndarray]:
        """Runs of genes for the rows from `first`, all in one buffer. Unused genes are 0."""
        block: np.ndarray = aligned(n_rows, WIDTH).view(kind)
        scale = self.scale * used
        for start in range(0, len(scale), block.shape[1]):
            load_scaled(self.X, self.low, scale, first, start, block)
            yield block


def _nearest(
    scaled: _UnitRange, used: np.ndarray, codes: np.ndarray, k: int, metric: str
) -> np.ndarray:
    """Each sample's nearest others, as (samples, classes, k); itself where a class runs out."""
    sizes = np.bincount(codes)
    shape = (len(codes), len(sizes), min(k, sizes.max()))
    nearest, how_near = np.indices(shape)[0].copy(), np.full(shape, np.inf)
    kind = np.float32 if scaled.X.size > LARGE and metric == "manhattan" else np.float64
    n_tiles = -(-len(codes) // TILE)
    side = -(-len(codes) // (4 * n_tiles)) * 4
    for row, column in combinations_with_replacement(range(0, len(codes), side), 2):
        distances = np.zeros((side, side))
        column_blocks = scaled.blocks(column, side, used, kind)
        for a in scaled.blocks(row, side, used, kind):
            b = a if row == column else next(column_blocks)
            if metric == "manhattan":
                add_manhattan(a, b, row == column, distances)
            else:  # squared, which ranks alike
                distances += np.add.outer(np.vecdot(a, a), np.vecdot(b, b)) - 2 * (a @ b.T)
        keep_nearest(distances.round(TIE_DECIMALS), row, column, codes, nearest, how_near)
    return nearest


def _weights(scaled: _UnitRange, codes: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Each gene's mean difference from near misses, less that from near hits."""
    n, sizes = len(codes), np.bincount(codes)
    is_hit = codes[:, np.newaxis] == np.arange(len(sizes))
    shares = np.where(is_hit, -1, sizes / (n - sizes[codes, np.newaxis]))
    shares /= n * np.clip(sizes - is_hit, 1, nearest.shape[2])
    totals = aligned(-(-len(scaled.scale) // WIDTH), WIDTH)
    totals.fill(0)
    for block, total in zip(scaled.blocks(0, n), totals, strict=True):
        add_differences(block, nearest, shares, total)
    return totals.ravel()[: len(scaled.scale)]
