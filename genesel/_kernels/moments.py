"""Class means and deviations in the training part of a fold."""

import numpy as np

from .jit import kernel


@kernel
def class_moments(
    values: np.ndarray, y: np.ndarray, held: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Deviations (training samples, genes), their sums of squares (classes, genes), and points.

    The points are the held-out samples and then the class means, measured from the first training
    sample. Equal values give deviations of exactly 0. An absent class gets zeros.
    """
    n_genes = values.shape[1]
    in_training = np.ones(len(y), dtype=np.bool_)
    for sample in held:
        in_training[sample] = False
    train = np.nonzero(in_training)[0]
    deviations = np.empty((len(train), n_genes))
    scatter = np.zeros((n_classes, n_genes))
    points = np.zeros((len(held) + n_classes, n_genes))
    means = points[len(held) :]
    first = np.full(n_classes, -1)
    counts = np.zeros(n_classes)
    for i, sample in enumerate(train):
        c = y[sample]
        if first[c] < 0:
            first[c] = sample
        counts[c] += 1
        row, anchor, mean, out = values[sample], values[first[c]], means[c], deviations[i]
        for j in range(n_genes):
            out[j] = row[j] - anchor[j]
            mean[j] += out[j]
    for c in range(n_classes):
        mean, count = means[c], max(counts[c], 1.0)
        for j in range(n_genes):
            mean[j] /= count
    for i, sample in enumerate(train):
        mean, total, out = means[y[sample]], scatter[y[sample]], deviations[i]
        for j in range(n_genes):
            out[j] -= mean[j]
            total[j] += out[j] * out[j]
    origin = values[train[0]]
    for k in range(len(points)):
        sample = held[k] if k < len(held) else first[k - len(held)]
        if sample >= 0:
            row, point = values[sample], points[k]
            for j in range(n_genes):
                point[j] += row[j] - origin[j]
    return deviations, scatter, points
