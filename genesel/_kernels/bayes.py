"""Naive Bayes deviances (−2 log density, up to a constant) in one fold, from `class_moments`."""

import numpy as np

from .jit import kernel

FACTORS_PER_LOG = 16  # this many multiply without overflow


@kernel
def _add_genes(
    variances: np.ndarray, points: np.ndarray, genes: np.ndarray, floor: float, out: np.ndarray
) -> None:
    """Add the genes' terms to out (held, classes), with each variance raised by `floor`."""
    n_held, floor = len(out), floor if floor > 0 else 1.0
    for c in range(len(variances)):
        product, log = 1.0, 0.0
        for k, j in enumerate(genes):
            weight = 1 / (variances[c, j] + floor)
            for i in range(n_held):
                out[i, c] += (points[i, j] - points[n_held + c, j]) ** 2 * weight
            product *= weight * floor
            if (k + 1) % FACTORS_PER_LOG == 0 or k + 1 == len(genes):
                product, log = 1.0, log - np.log(product)
        for i in range(n_held):
            out[i, c] += log


@kernel
def subset_deviances(
    variances: np.ndarray, points: np.ndarray, floors: np.ndarray, subsets: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Of shape (s, held, classes), for the base genes joined to genes[starts[s] : starts[s + 1]].

    `subsets` is (base, genes, starts). A subset takes the highest of its genes' `floors`.
    """
    base, genes, starts = subsets
    of_base = np.zeros((len(points) - len(variances), len(variances)))
    base_floor = floors[base].max() if len(base) else 0.0
    _add_genes(variances, points, base, base_floor, of_base)
    out = np.zeros((len(starts) - 1, *of_base.shape))
    for s, deviances in enumerate(out):
        added, floor = genes[starts[s] : starts[s + 1]], base_floor
        for j in added:
            floor = max(floor, floors[j])
        if floor == base_floor:
            deviances += of_base
        else:
            _add_genes(variances, points, base, floor, deviances)
        _add_genes(variances, points, added, floor, deviances)
    return out
