"""Naive Bayes deviances (−2 log density, up to a constant) in one fold, from `class_moments`."""

import numpy as np

from .jit import kernel

FACTORS_PER_LOG = 16  # this many multiply without overflow


@kernel
def total_variances(scatter: np.ndarray, points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each gene's variance over all the training samples."""
    means, n_train = points[len(points) - len(counts) :], counts.sum()
    centre, variances = np.zeros(scatter.shape[1]), np.zeros(scatter.shape[1])
    for c, count in enumerate(counts):
        for j in range(len(centre)):
            centre[j] += count / n_train * means[c, j]
    for c, count in enumerate(counts):
        for j in range(len(centre)):
            variances[j] += (scatter[c, j] + count * (means[c, j] - centre[j]) ** 2) / n_train
    return variances


@kernel
def _add_genes(
    scatter: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
    genes: np.ndarray,
    floor: float,
    deviances: np.ndarray,
) -> None:
    """Add the genes' terms to deviances (held, classes), each variance raised by `floor`."""
    n_held = len(deviances)
    floor = floor if floor > 0 else 1.0
    for c, count in enumerate(counts):
        share, product, log = 1 / max(count, 1), 1.0, 0.0
        for k, j in enumerate(genes):
            weight = 1 / (scatter[c, j] * share + floor)
            for i in range(n_held):
                deviances[i, c] += (points[i, j] - points[n_held + c, j]) ** 2 * weight
            product *= weight * floor
            if (k + 1) % FACTORS_PER_LOG == 0 or k + 1 == len(genes):
                log -= np.log(product)
                product = 1.0
        for i in range(n_held):
            deviances[i, c] += log


@kernel
def subset_deviances(
    scatter: np.ndarray,
    points: np.ndarray,
    counts: np.ndarray,
    smoothing: float,
    base: np.ndarray,
    genes: np.ndarray,
    starts: np.ndarray,
    held: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill out[held, class, s] for the base genes joined to genes[starts[s] : starts[s + 1]]."""
    variances = total_variances(scatter, points, counts)
    largest_in_base = 0.0
    for j in base:
        largest_in_base = max(largest_in_base, variances[j])
    of_base = np.zeros((len(held), len(counts)))
    _add_genes(scatter, points, counts, base, smoothing * largest_in_base, of_base)
    deviances = np.empty_like(of_base)
    for s in range(len(starts) - 1):
        added, largest = genes[starts[s] : starts[s + 1]], largest_in_base
        for j in added:
            largest = max(largest, variances[j])
        same_floor = largest == largest_in_base
        for i in range(len(held)):
            for c in range(len(counts)):
                deviances[i, c] = of_base[i, c] if same_floor else 0.0
        if not same_floor:
            _add_genes(scatter, points, counts, base, smoothing * largest, deviances)
        _add_genes(scatter, points, counts, added, smoothing * largest, deviances)
        for i, sample in enumerate(held):
            for c in range(len(counts)):
                out[sample, c, s] = deviances[i, c]
