"""The F statistic of a one-way analysis of variance, gene by gene."""

from collections.abc import Iterator

import numpy as np

CACHED_VALUES = 2**16  # half a megabyte: a block that stays in the processor's cache
LEAST_WITHIN = 1e-12  # of the between-class sum of squares; less than this is rounding error


def gene_blocks(n_samples: int, n_genes: int) -> Iterator[slice]:
    """Runs of columns small enough that work on one needs no copy of the matrix."""
    width = max(CACHED_VALUES // n_samples // 64, 2) * 64
    return (slice(start, min(start + width, n_genes)) for start in range(0, n_genes, width))


def f_scores(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each gene's variance between classes over its variance within them.

    Always finite: a constant gene scores 0, and one that varies only between classes scores
    above all others.
    """
    return f_scores_and_spread(X, codes)[0]


def f_scores_and_spread(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`f_scores`, and each gene's sum of squares about its mean."""
    members = (codes == np.unique(codes)[:, np.newaxis]).astype(np.float64)
    sizes = members.sum(axis=1)
    between, within = np.empty((2, X.shape[1]))
    for genes in gene_blocks(*X.shape):
        # The shift avoids cancellation, and makes a constant gene exactly zero.
        shifted = np.subtract(X[:, genes], X[0, genes], dtype=np.float64)
        means = members @ shifted / sizes[:, np.newaxis]
        between[genes] = sizes @ (means - sizes @ means / len(X)) ** 2
        within[genes] = np.einsum("ij,ij->j", shifted, shifted) - sizes @ means**2
    within = np.maximum(within, LEAST_WITHIN * between)
    ratio = np.divide(between, within, out=np.zeros_like(between), where=within > 0)
    return ratio * max(len(X) - len(sizes), 1) / max(len(sizes) - 1, 1), between + within
