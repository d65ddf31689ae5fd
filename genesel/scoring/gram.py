"""What kNN and the SVMs share: each subset becomes one samples × samples matrix."""

from abc import abstractmethod
from math import prod
from typing import Any

import numpy as np

from .._kernels import gram
from ..errors import GeneselError
from .engine import BATCH, Engine, Problem, batches, packed

MOST_SAMPLES = 20_000  # one matrix is then 3.2 GB
BATCH_BYTES = 2**19  # matrices are classified while still in the processor's cache


def aligned(*shape: int) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    size = prod(shape)
    spare = np.empty(size + gram.TILE)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + size].reshape(shape)


def panels_of(X: np.ndarray) -> np.ndarray:
    """X in the kernels' layout, padded to whole tiles with samples of zeros."""
    panels = aligned(-(-len(X) // gram.TILE), X.shape[1], gram.TILE)
    panels[-1] = 0
    for block, panel in enumerate(panels):
        samples = X[block * gram.TILE : (block + 1) * gram.TILE]
        panel[:, : len(samples)] = samples.T
    return panels


class GramEngine(Engine):
    """Classifies from squared distances between samples, or from their dot `products`."""

    def __init__(self, problem: Problem, products: bool = False) -> None:
        super().__init__(problem)
        if len(problem.y) > MOST_SAMPLES:
            raise GeneselError(
                f"kNN and the SVMs compare every pair of samples, and take at most "
                f"{MOST_SAMPLES:,}; X has {len(problem.y):,}. Use 'lda' or 'naive-bayes'."
            )
        self.products = products
        self.panels = panels_of(problem.X)
        self.side = len(self.panels) * gram.TILE
        self.batch = max(1, BATCH_BYTES // (8 * self.side**2))

    @abstractmethod
    def classify(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Held-out predictions from padded matrices, given each one's number of genes."""

    def predict(self, masks: np.ndarray) -> np.ndarray:
        parts = map(packed, batches(masks, BATCH))
        return np.concatenate([self._predict(0.0, 0, *part) for part in parts])

    def predict_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        base, sums = np.unique(base), aligned(1, self.side, self.side)
        sums.fill(0)
        gram.subset_sums(self.panels, base, np.array([0, len(base)]), self.products, sums)
        is_new = ~np.isin(candidates, base)
        return self._predict(sums, len(base), candidates[is_new], np.append(0, is_new.cumsum()))

    def _predict(self, base: Any, size: int, genes: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """For `packed` subsets, each joined to a base of `size` genes whose sums are given."""
        predicted, room = [], aligned(min(self.batch, len(starts) - 1), self.side, self.side)
        for first in range(0, len(starts) - 1, self.batch):
            ends = starts[first : first + self.batch + 1]
            sums = room[: len(ends) - 1]
            sums[:] = base
            gram.subset_sums(self.panels, genes, ends, self.products, sums)
            predicted.append(self.classify(sums, size + np.diff(ends)))
        return np.concatenate(predicted)
