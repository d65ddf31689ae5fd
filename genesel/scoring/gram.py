"""What kNN and the SVMs share: each subset becomes one samples × samples matrix."""

from abc import abstractmethod
from collections.abc import Iterator
from math import prod

import numpy as np

from .._kernels import gram
from ..errors import GeneselError
from .engine import Engine, Problem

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
        predicted, sizes = [], masks.sum(axis=1, dtype=np.int32)
        for rows, out in self._batches(len(masks)):
            gram.subset_sums(self.panels, masks[rows].copy(), self.products, out)
            predicted.append(self.classify(out, sizes[rows]))
        return np.concatenate(predicted)

    def predict_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.problem.X.shape[1], dtype=bool)
        mask[base] = True
        sums = aligned(1, self.side, self.side)
        gram.subset_sums(self.panels, mask[np.newaxis], self.products, sums)
        predicted = np.empty((len(candidates), len(self.problem.y)), dtype=np.int64)
        for rows, out in self._batches(len(candidates)):
            genes = np.array(candidates[rows])  # writable and contiguous: one compiled signature
            gram.extended_sums(self.panels, sums[0], genes, self.products, out)
            out[mask[genes]] = sums
            predicted[rows] = self.classify(out, mask.sum() + ~mask[genes])
        return predicted

    def _batches(self, count: int) -> Iterator[tuple[slice, np.ndarray]]:
        """Rows of the subsets, and room for their matrices that the next batch overwrites."""
        out = aligned(min(self.batch, count), self.side, self.side)
        for start in range(0, count, self.batch):
            yield slice(start, start + self.batch), out[: count - start]
