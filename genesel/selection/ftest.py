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
    return analyse_variance(X, codes)[0]


def f_order(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Every column, by falling F statistic."""
    return np.argsort(-f_scores(X, codes), kind="stable")


def analyse_variance(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each gene's F statistic, mean, and sum of squares about that mean."""
    classes, sizes = np.unique(codes, return_counts=True)
    sums, squares = np.empty((len(sizes), X.shape[1])), np.zeros(X.shape[1])
    for genes in gene_blocks(*X.shape):
        for row, code in zip(sums, classes, strict=True):
            # From the first sample's value: nothing cancels, and a constant gene is exactly zero.
            values = X[codes == code, genes] - X[0, genes]
            row[genes] = values.sum(axis=0)
            squares[genes] += np.einsum("ij,ij->j", values, values)
    means, mean = sums / sizes[:, np.newaxis], sums.sum(axis=0) / len(X)
    between = np.einsum("c,cg->g", sizes.astype(np.float64), (means - mean) ** 2)
    within = np.maximum(squares - np.einsum("cg,cg->g", sums, means), LEAST_WITHIN * between)
    ratio = np.divide(between, within, out=np.zeros_like(between), where=within > 0)
    degrees = max(len(X) - len(sizes), 1) / max(len(sizes) - 1, 1)
    return ratio * degrees, X[0] + mean, between + within
