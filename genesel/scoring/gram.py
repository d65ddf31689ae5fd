"""What kNN and the SVMs share: each subset becomes one samples × samples matrix."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from math import prod

import numpy as np

from .._kernels import gram
from ..errors import GeneselError
from .engine import Engine, Problem

MOST_SAMPLES = 20_000  # one matrix is then 3.2 GB
BATCH_BYTES = 2**19  # matrices are classified while still in the processor's cache
ANCESTOR_BYTES = 2**26
ANCESTORS = 200  # two generations of the paper's population
FEWEST_GENES_TO_INHERIT = 400  # in smaller pools, copying a matrix costs as much as making it

# Rows of the subsets, and their matrices in memory that the next batch overwrites.
Batches = Iterator[tuple[slice, np.ndarray]]


def aligned(*shape: int) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    size = prod(shape)
    spare = np.empty(size + gram.TILE)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + size].reshape(shape)


def packed(masks: np.ndarray) -> np.ndarray:
    """Boolean rows as int64 words, lowest gene in the lowest bit."""
    octets = np.packbits(masks, axis=1, bitorder="little")
    words = np.zeros((len(masks), -(-octets.shape[1] // 8)), dtype="<i8")
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words


def gene_counts(subsets: np.ndarray) -> np.ndarray:
    return np.bitwise_count(subsets.view(np.uint64)).sum(axis=1, dtype=np.int64)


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
        matrix_bytes = 8 * self.side**2
        self.batch = max(1, BATCH_BYTES // matrix_bytes)
        self.inherits = (
            problem.X.shape[1] >= FEWEST_GENES_TO_INHERIT
            and ANCESTORS * matrix_bytes <= ANCESTOR_BYTES
        )
        self._next_slot = 0

    @abstractmethod
    def classify(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Held-out predictions from padded matrices, given each one's number of genes."""

    def predict(self, masks: np.ndarray) -> np.ndarray:
        subsets = packed(masks)
        return self._classified(self.fresh(subsets), gene_counts(subsets))

    def predict_generation(self, masks: np.ndarray) -> np.ndarray:
        subsets = packed(masks)
        batches = self._inherited(subsets) if self.inherits else self.fresh(subsets)
        return self._classified(batches, gene_counts(subsets))

    def predict_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        mask = np.zeros(self.problem.X.shape[1], dtype=bool)
        mask[base] = True
        return self._classified(self._extended(mask, candidates), mask.sum() + ~mask[candidates])

    def sums(self, mask: np.ndarray) -> np.ndarray:
        """The matrix of one subset."""
        ((_, sums),) = self.fresh(packed(mask[np.newaxis]))
        return sums[0]

    def fresh(self, subsets: np.ndarray) -> Batches:
        """The matrices of packed subsets, each summed from nothing."""
        for rows, out in self._blank(len(subsets)):
            gram.subset_sums(self.panels, subsets[rows], self.products, out)
            yield rows, out

    def _extended(self, mask: np.ndarray, candidates: np.ndarray) -> Batches:
        base = self.sums(mask)
        for rows, out in self._blank(len(candidates)):
            genes = np.array(candidates[rows])  # writable and contiguous: one compiled signature
            gram.extended_sums(self.panels, base, genes, self.products, out)
            out[mask[genes]] = base
            yield rows, out

    def _inherited(self, subsets: np.ndarray) -> Batches:
        whole, known, sums = self._ancestors
        done = 0
        while done < len(subsets):
            slot = self._next_slot
            count = min(self.batch, len(subsets) - done, ANCESTORS - slot)
            rows = slice(done, done + count)
            gram.inherited_sums(self.panels, subsets[rows], self.products, whole, known, sums, slot)
            self._next_slot = (slot + count) % ANCESTORS
            done += count
            yield rows, sums[slot : slot + count]

    @cached_property
    def _ancestors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The matrix of all genes, and a ring of the latest subsets with their matrices."""
        everything = np.ones(self.problem.X.shape[1], dtype=bool)
        known = packed(np.zeros((ANCESTORS, len(everything)), dtype=bool))
        return self.sums(everything), known, aligned(ANCESTORS, self.side, self.side)

    def _blank(self, count: int) -> Batches:
        out = aligned(min(self.batch, count), self.side, self.side)
        for start in range(0, count, self.batch):
            yield slice(start, start + self.batch), out[: count - start]

    def _classified(self, batches: Batches, sizes: np.ndarray) -> np.ndarray:
        predicted = np.empty((len(sizes), len(self.problem.y)), dtype=np.int64)
        for rows, sums in batches:
            predicted[rows] = self.classify(sums, sizes[rows])
        return predicted
