"""What kNN and the SVMs share: each subset becomes one samples × samples matrix."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from .._kernels import gram
from ..errors import GeneselError
from .engine import Engine, Problem

MOST_SAMPLES = 20_000  # one matrix is then 3.2 GB
BATCH_BYTES = 2**19  # matrices are classified while still in the processor's cache
ANCESTOR_BYTES = 2**25
ANCESTORS = 200  # two generations of the paper's population
FEWEST_GENES_TO_INHERIT = 400  # in smaller pools, copying a matrix costs as much as making it


def aligned_zeros(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + gram.TILE)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + size].reshape(shape)


def packed(masks: np.ndarray) -> np.ndarray:
    """Boolean rows as int64 words, lowest gene in the lowest bit."""
    octets = np.packbits(masks, axis=1, bitorder="little")
    words = np.zeros((len(masks), -(-octets.shape[1] // 8)), dtype="<i8")
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words


def panels_of(X: np.ndarray) -> np.ndarray:
    """X in the kernels' layout, padded to whole tiles with samples of zeros."""
    panels = aligned_zeros(-(-len(X) // gram.TILE), X.shape[1], gram.TILE)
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
        self.matrix_bytes = 8 * self.side**2
        self.batch = max(1, BATCH_BYTES // self.matrix_bytes)
        self._next_slot = 0

    @abstractmethod
    def classify(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Held-out predictions from padded matrices, given each one's number of genes."""

    def sums(self, subsets: np.ndarray) -> np.ndarray:
        """The matrices of packed subsets."""
        out = aligned_zeros(len(subsets), self.side, self.side)
        gram.subset_sums(self.panels, subsets, self.products, out)
        return out

    def scratch_sums(self, subsets: np.ndarray) -> np.ndarray:
        """As `sums` for at most one batch, in memory that the next call reuses."""
        out = self._scratch[: len(subsets)]
        gram.subset_sums(self.panels, subsets, self.products, out)
        return out

    def predict(self, masks: np.ndarray) -> np.ndarray:
        subsets, predicted = packed(masks), self._room(len(masks))
        sizes = gene_counts(subsets)
        for rows in self.batches(len(masks)):
            predicted[rows] = self.classify(self.scratch_sums(subsets[rows]), sizes[rows])
        return predicted

    def predict_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        mask = np.zeros((1, self.problem.X.shape[1]), dtype=bool)
        mask[0, base] = True
        start = self.sums(packed(mask))[0]
        repeated = mask[0, candidates]
        predicted = self._room(len(candidates))
        sizes = mask.sum() + ~repeated
        candidates = np.array(candidates)  # writable and contiguous: one compiled signature
        for rows in self.batches(len(candidates)):
            out = self._scratch[: len(sizes[rows])]
            gram.extended_sums(self.panels, start, candidates[rows], self.products, out)
            out[repeated[rows]] = start
            predicted[rows] = self.classify(out, sizes[rows])
        return predicted

    def predict_generation(self, masks: np.ndarray) -> np.ndarray:
        too_large = ANCESTORS * self.matrix_bytes > ANCESTOR_BYTES
        if too_large or masks.shape[1] < FEWEST_GENES_TO_INHERIT:
            return GramEngine.predict(self, masks)
        subsets, predicted = packed(masks), self._room(len(masks))
        sizes = gene_counts(subsets)
        whole, known, sums = self._ancestors
        done = 0
        while done < len(masks):
            first = self._next_slot
            count = min(self.batch, len(masks) - done, ANCESTORS - first)
            rows = slice(done, done + count)
            gram.inherited_sums(
                self.panels, subsets[rows], self.products, whole, known, sums, first
            )
            predicted[rows] = self.classify(sums[first : first + count], sizes[rows])
            self._next_slot = (first + count) % ANCESTORS
            done += count
        return predicted

    @cached_property
    def _ancestors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix of all genes, and a ring of the latest subsets with their matrices."""
        everything = packed(np.ones((1, self.problem.X.shape[1]), dtype=bool))
        known = np.zeros((ANCESTORS, everything.shape[1]), dtype=np.int64)
        return self.sums(everything)[0], known, aligned_zeros(ANCESTORS, self.side, self.side)

    @cached_property
    def _scratch(self) -> np.ndarray:
        return aligned_zeros(self.batch, self.side, self.side)

    def batches(self, count: int) -> list[slice]:
        return [slice(start, start + self.batch) for start in range(0, count, self.batch)]

    def _room(self, count: int) -> np.ndarray:
        return np.empty((count, len(self.problem.y)), dtype=np.int64)


def gene_counts(subsets: np.ndarray) -> np.ndarray:
    return np.bitwise_count(subsets.view(np.uint64)).sum(axis=1, dtype=np.int64)
