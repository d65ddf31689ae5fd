"""Minimum redundancy, maximum relevance (Ding and Peng 2005)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from ..errors import check_choice, check_count
from .base import Selector, controlled_genes, training_data
from .ftest import analyse_variance, f_scores, gene_blocks

CRITERIA = ("mid", "miq", "fcq")
ROUNDING = 1e-9  # differences below this are no differences
LEAST_CORRELATION = 0.001  # or a useless gene would win by being uncorrelated by chance


@dataclass(eq=False, repr=False)
class MRMR(Selector):
    """Adds, one at a time, the gene that says most about the class and least about those chosen.

    Parameters
    ----------
    n_features_to_select : int, default 20
        Genes to keep, forced ones included. All are kept if there are fewer.
    criterion : {"mid", "miq", "fcq"}, default "mid"
        "mid" is a gene's mutual information with the class less its mean mutual information with
        the chosen genes, and "miq" their quotient. Both first cut each gene into three levels at
        its mean ± one standard deviation. "fcq" is the F statistic over the mean absolute
        correlation with the chosen genes. Ties go to the larger F statistic.
    include, exclude : list of gene names or column numbers, optional
        Genes that the search starts from, and genes never chosen.

    Attributes
    ----------
    relevance_ : array of shape (genes,)
        Mutual information with the class, in bits, or the F statistic.
    order_ : array
        The chosen columns, in the order of choice. Constant genes come last.

    Examples
    --------
    >>> X = [[0.0, 5.0], [0.1, 1.0], [1.0, 4.9], [1.1, 1.1]]
    >>> MRMR(n_features_to_select=1, criterion="fcq").fit(X, list("aabb")).order_
    array([0])
    """

    n_features_to_select: int = 20
    criterion: str = "mid"

    def fit(self, X: Any, y: Any) -> Self:
        """Choose among the genes of X, of shape (samples, genes), by the labels y."""
        check_count("n_features_to_select", self.n_features_to_select)
        check_choice("criterion", self.criterion, CRITERIA)
        X, codes, _ = training_data(self, X, y)
        forced, free = controlled_genes(self, self.n_features_to_select)
        measure = (_Correlation if self.criterion == "fcq" else _Information)(X, codes)
        self.relevance_ = measure.relevance

        size = min(self.n_features_to_select, len(forced) + free.sum())
        order = list(forced)
        open_genes = free & measure.varies
        redundancy = sum(map(measure.redundancy, order[:-1]), np.zeros(len(free)))
        while len(order) < size and open_genes.any():
            genes, merits = np.flatnonzero(open_genes), self.relevance_[open_genes]
            if order:
                redundancy += measure.redundancy(order[-1])
                shared = redundancy[genes] / len(order)
                is_difference = self.criterion == "mid"
                merits = merits - shared if is_difference else merits / (shared + ROUNDING)
            order.append(_best(genes, merits, X, codes))
            open_genes[order[-1]] = False
        constant = np.flatnonzero(free & ~measure.varies)
        self.order_ = np.array([*order, *constant[: size - len(order)]], dtype=np.int64)
        return self


def _best(genes: np.ndarray, merits: np.ndarray, X: np.ndarray, codes: np.ndarray) -> int:
    """Three levels often tie; the values behind them decide, so that column order does not."""
    top = merits.max()
    tied = genes[merits >= top - ROUNDING * max(abs(top), 1)]
    return tied[0] if len(tied) == 1 else tied[f_scores(X[:, tied], codes).argmax()]


class _Correlation:
    """Relevance as the F statistic; redundancy as absolute correlation."""

    def __init__(self, X: np.ndarray, codes: np.ndarray) -> None:
        self.relevance, mean, spread = analyse_variance(X, codes)
        self.varies = spread > 0
        self.unit = X - mean
        self.unit *= np.divide(1, np.sqrt(spread), out=np.zeros_like(spread), where=self.varies)

    def redundancy(self, gene: int) -> np.ndarray:
        return np.maximum(np.abs(self.unit[:, gene] @ self.unit), LEAST_CORRELATION)


class _Information:
    """Relevance and redundancy as mutual information, counted on 64 samples at a time."""

    def __init__(self, X: np.ndarray, codes: np.ndarray) -> None:
        self.n_samples = len(X)
        blocks = [_outer_levels(X[:, genes]) for genes in gene_blocks(*X.shape)]
        self.levels = np.concatenate(blocks, axis=2)  # low or high × words × genes
        self.counts = np.bitwise_count(self.levels).sum(axis=1, dtype=np.int64)
        self.varies = self.counts.any(axis=0)
        shares = np.arange(len(X) + 1) / len(X)
        self.bits = -xlogy(shares, shares) / np.log(2)  # a cell's part of an entropy, by its count
        self.entropy = self._row_entropy(self.counts, len(X))
        classes = _packed(codes[:, np.newaxis] == np.arange(codes.max()))
        self.relevance = self._information(classes.T)

    def redundancy(self, gene: int) -> np.ndarray:
        return self._information(self.levels[:, :, gene])

    def _information(self, states: np.ndarray) -> np.ndarray:
        """With a variable given as the samples in each of its states but one."""
        information = self.entropy.copy()
        other_counts, other_size = self.counts.copy(), self.n_samples
        for state in states:
            shared = np.bitwise_count(self.levels & state[:, np.newaxis])
            counts = shared.sum(axis=1, dtype=np.int64)
            size = int(np.bitwise_count(state).sum())
            information += self.bits[size] - self._row_entropy(counts, size)
            other_counts -= counts
            other_size -= size
        information += self.bits[other_size] - self._row_entropy(other_counts, other_size)
        return np.maximum(information, 0)

    def _row_entropy(self, counts: np.ndarray, size: int) -> np.ndarray:
        low, high = counts
        return self.bits[low] + self.bits[high] + self.bits[size - low - high]


def _outer_levels(X: np.ndarray) -> np.ndarray:
    """The samples at least one standard deviation below each gene's mean, and those above."""
    centred = X - X[0]  # makes a constant gene exactly zero
    centred -= centred.mean(axis=0)
    # A gene with one value in each half of the samples lies exactly on both cuts.
    cut = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(X)) * (1 - ROUNDING)
    return np.stack([_packed(centred < -cut), _packed(centred > cut)])


def _packed(flags: np.ndarray) -> np.ndarray:
    """Booleans of shape (samples, columns) as bits of shape (words, columns)."""
    octets = np.packbits(np.ascontiguousarray(flags.T), axis=1)
    return np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)]).view(np.uint64).T.copy()
