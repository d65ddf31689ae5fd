"""The inner loops of the Gaussian classifiers: class moments, LDA, naive Bayes and QDA."""

import numpy as np

from .jit import kernel

FACTORS_PER_LOG = 16  # this many multiply without overflow


@kernel
def class_moments(
    values: np.ndarray, y: np.ndarray, held: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Deviations (training samples, genes), their sums of squares (classes, genes), and points.

    The points are the held-out samples and then the class means, measured from the first training
    sample. Equal values give deviations of exactly 0. An absent class gets zeros.
    """
    in_training = np.ones(len(y), dtype=np.bool_)
    in_training[held] = False
    train = np.nonzero(in_training)[0]
    n_genes, origin = values.shape[1], values[train[0]]
    deviations, scatter = np.empty((len(train), n_genes)), np.zeros((n_classes, n_genes))
    points = np.zeros((len(held) + n_classes, n_genes))
    for place, sample in enumerate(held):
        for j in range(n_genes):
            points[place, j] = values[sample, j] - origin[j]
    for c in range(n_classes):
        rows = np.nonzero(y[train] == c)[0]
        if not len(rows):
            continue
        anchor, mean, total = values[train[rows[0]]], points[len(held) + c], scatter[c]
        for i in rows:
            row, out = values[train[i]], deviations[i]
            for j in range(n_genes):
                out[j] = row[j] - anchor[j]
                mean[j] += out[j]
        mean /= len(rows)
        for i in rows:
            out = deviations[i]
            for j in range(n_genes):
                out[j] -= mean[j]
                total[j] += out[j] * out[j]
        mean += anchor - origin
    return deviations, scatter, points


@kernel
def standardised_moments(
    values: np.ndarray, y: np.ndarray, held: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The deviations, each gene at length 1, and the points alike. A flat gene becomes 0."""
    deviations, scatter, points = class_moments(values, y, held, n_classes)
    scale = scatter.sum(axis=0)
    for j in range(len(scale)):
        scale[j] = 1 / np.sqrt(scale[j]) if scale[j] > 0 else 0.0
    for table in (deviations, points):
        for row in table:
            for j in range(len(scale)):
                row[j] *= scale[j]
    return deviations, points


@kernel
def left_out_distances(
    samples: np.ndarray, means: np.ndarray, added: tuple, y: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """LDA's distances (samples, classes, genes) with each sample left out and each gene added.

    `samples` and `means` are the deviations and class means, whitened by the base genes. `added`
    holds what the base leaves unexplained of each new gene: in the deviations, in the means, and
    as 1 / (sum of squares). Last comes the least `kept` that can be trusted.

    Leaving out a sample with deviation d takes κ d dᵀ from the scatter, where κ = n / (n − 1) for
    its class. That shrinks no singular value² by more than the factor `kept`.
    """
    remainders, levels, per_square, least_kept = added
    boost, out = np.empty(len(per_square)), np.empty((len(y), len(counts), len(per_square)))
    for i, own in enumerate(y):
        kappa, remainder = counts[own] / max(counts[own] - 1, 1), remainders[i]
        leverage = samples[i] @ samples[i]
        for j in range(len(boost)):
            kept = 1 - kappa * (leverage + remainder[j] ** 2 * per_square[j])
            boost[j] = kappa / kept if kept > least_kept[j] else np.nan
        for c in range(len(counts)):
            offset = samples[i] + means[own] - means[c]
            before, overlap = offset @ offset, offset @ samples[i]
            scale = (len(y) - 1) * (kappa * kappa if c == own else 1.0)
            for j in range(len(boost)):
                error = remainder[j] + levels[own, j] - levels[c, j]
                along = overlap + error * remainder[j] * per_square[j]
                out[i, c, j] = scale * (before + error**2 * per_square[j] + boost[j] * along**2)
    return out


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
def bayes_deviances(
    variances: np.ndarray, points: np.ndarray, floors: np.ndarray, subsets: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Naive Bayes deviances in one fold, of shape (s, held, classes).

    `subsets` is (base, genes, starts), and subset s is the base joined to
    genes[starts[s] : starts[s + 1]]. It takes the highest of its genes' `floors`.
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
