"""Distances and determinants under a scatter matrix plus a ridge that every gene changes."""

import numpy as np

from .jit import kernel

FACTORS_PER_LOG = 16  # this many multiply without overflow


@kernel
def bordered_forms(
    eigenvalues: np.ndarray,
    along: np.ndarray,
    outside: np.ndarray,
    borders: np.ndarray,
    corners: np.ndarray,
    offsets: np.ndarray,
    ridges: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """xᵀ A⁻¹ x and log |A / ridge| for each sample and candidate, where A = scatter + ridge × I.

    The base genes' scatter has `eigenvalues` (axes,). A sample lies at `along` (samples, axes)
    on its axes, and a squared length `outside` (samples,) off them. A candidate borders the
    scatter with `borders` (axes, candidates) and `corners` (candidates,). `offsets`, the samples'
    values of the candidates, and `ridges` are (samples, candidates).
    """
    n_samples, n_genes = offsets.shape
    forms, logs = np.empty((n_samples, n_genes)), np.zeros((n_samples, n_genes))
    schur, error = np.empty(n_genes), np.empty(n_genes)
    product, per_ridge = np.empty(n_genes), np.empty(n_genes)
    for i in range(n_samples):
        form, log, ridge = forms[i], logs[i], ridges[i]
        for j in range(n_genes):
            per_ridge[j], product[j] = 1 / ridge[j], 1.0
            schur[j], error[j] = corners[j] + ridge[j], offsets[i, j]
            form[j] = outside[i] * per_ridge[j]
        for k, eigenvalue in enumerate(eigenvalues):
            position, border = along[i, k], borders[k]
            for j in range(n_genes):
                weight = 1 / (eigenvalue + ridge[j])
                form[j] += position * position * weight
                error[j] -= position * border[j] * weight
                schur[j] -= border[j] * border[j] * weight
            for j in range(n_genes):
                product[j] *= 1 + eigenvalue * per_ridge[j]
            if (k + 1) % FACTORS_PER_LOG == 0:
                for j in range(n_genes):
                    log[j] += np.log(product[j])
                    product[j] = 1.0
        for j in range(n_genes):
            form[j] += error[j] * error[j] / schur[j]
            log[j] += np.log(product[j] * schur[j] * per_ridge[j])
    return forms, logs
