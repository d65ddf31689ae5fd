"""Mahalanobis distances under one fold's pooled covariance, singular or not.

Z (training samples, genes) holds deviations from the class means, each gene scaled to length 1.
The points, held-out samples and then class means, are scaled alike. A *factor* of Z is

    basis    (rank, training samples)  orthonormal rows that span the genes
    inverse  (rank, rank)              the inverse of Z Zᵀ in that basis
    images   (points, rank)            the points times the pseudo-inverse of Z, in that basis

so that distances are Euclidean between images. A new gene changes a factor by Greville's
recursion. The trace of `inverse` bounds 1 / (least singular value)². While it is under `LIMIT`,
the estimator cuts off no direction that is kept here; otherwise the distance is NaN.
"""

import numpy as np

from .jit import kernel

IN_SPAN = 1e-20  # a gene whose squared length outside the basis is below this adds no direction
TOLERANCE = 1e-4  # LinearDiscriminantAnalysis's `tol`
LIMIT = TOLERANCE**-2

# The basis, inverse, images and trace. numba is several times slower to take a named tuple.
Factor = tuple[np.ndarray, np.ndarray, np.ndarray, float]


@kernel
def standardise(deviations: np.ndarray, scatter: np.ndarray, points: np.ndarray) -> None:
    """Turn `class_moments` into Z and its points, in place. A gene with no spread becomes 0."""
    scale = scatter.sum(axis=0)
    for j in range(len(scale)):
        scale[j] = 1 / np.sqrt(scale[j]) if scale[j] > 0 else 0.0
    for table in (deviations, points):
        for i in range(len(table)):
            for j in range(len(scale)):
                table[i, j] *= scale[j]


@kernel
def max_rank(counts: np.ndarray) -> int:
    """Of the deviations of so many samples of each class."""
    return counts.sum() - np.count_nonzero(counts)


@kernel
def _column_dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    dots = np.zeros(a.shape[1])
    for i in range(len(a)):
        for j in range(len(dots)):
            dots[j] += a[i, j] * b[i, j]
    return dots


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += (a[i] - b[i]) ** 2
    return total


@kernel
def _split(basis: np.ndarray, gene: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A gene's coordinates in the basis and its remainder, by Gram-Schmidt done twice."""
    coordinates, remainder = np.zeros(len(basis)), gene.copy()
    for _ in range(2 if len(basis) else 0):
        step = basis @ remainder
        for k in range(len(basis)):
            coordinates[k] += step[k]
            for i in range(len(remainder)):
                remainder[i] -= step[k] * basis[k, i]
    return coordinates, remainder


@kernel
def extend(factor: Factor, Z: np.ndarray, points: np.ndarray) -> Factor:
    """The factor with the one gene of Z added."""
    basis, inverse, images, _ = factor
    old = len(basis)
    coordinates, remainder = _split(basis, Z.ravel())
    outside = _dot(remainder, remainder)
    rank = old + int(outside > IN_SPAN)
    new_basis = np.empty((rank, len(Z)))
    new_inverse, new_images = np.empty((rank, rank)), np.empty((len(images), rank))
    gain = inverse @ coordinates if old else coordinates
    leverage = 1 + _dot(coordinates, gain)
    shrink = 0.0 if rank > old else 1 / leverage
    length = np.sqrt(outside)
    for k in range(rank):
        for i in range(len(Z)):
            new_basis[k, i] = basis[k, i] if k < old else remainder[i] / length
    for k in range(old):
        for i in range(old):
            new_inverse[k, i] = inverse[k, i] - shrink * gain[k] * gain[i]
    for i in range(len(images)):
        error = points[i, 0] - _dot(images[i], coordinates)
        for k in range(old):
            new_images[i, k] = images[i, k] + shrink * error * gain[k]
        if rank > old:
            new_images[i, old] = error / length
    if rank > old:
        for k in range(old):
            new_inverse[k, old] = new_inverse[old, k] = -gain[k] / length
        new_inverse[old, old] = leverage / outside
    return new_basis, new_inverse, new_images, np.trace(new_inverse)


@kernel
def addition_distances(
    factor: Factor, Z: np.ndarray, points: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Of shape (held, classes, genes), for each gene of Z added to the factor on its own."""
    (basis, inverse, images, trace), n_genes = factor, Z.shape[1]
    coordinates = basis @ Z
    gains = inverse @ coordinates
    fitted = images @ coordinates
    inside, leverages = _column_dots(coordinates, coordinates), _column_dots(coordinates, gains)
    lengths, room = _column_dots(Z, Z), LIMIT - trace

    # A distance grows by e × (square × e + cross × pull), where e is the unexplained offset.
    square, cross = np.empty(n_genes), np.zeros(n_genes)
    any_in_span, is_full = False, len(basis) >= max_rank(counts)
    for j in range(n_genes):
        outside = lengths[j] - inside[j]
        in_span = is_full
        if not in_span and outside * LIMIT < 1:  # too small to trust a difference of squares
            remainder = _split(basis, Z[:, j].copy())[1]
            outside = _dot(remainder, remainder)
            in_span = outside <= IN_SPAN
        if in_span:
            cross[j], any_in_span = 2 / (1 + leverages[j]), True
        else:
            square[j] = 1 / outside if 1 + leverages[j] < room * outside else np.nan
    pulls = fitted  # a stand-in of the right shape, as `cross` is all 0
    if any_in_span:
        pulls, squared_gains = images @ gains, _column_dots(gains, gains)
        for j in range(n_genes):
            if cross[j] > 0:
                square[j] = squared_gains[j] * cross[j] ** 2 / 4

    n_held = len(points) - len(counts)
    out = np.empty((n_held, len(counts), n_genes))
    for i in range(n_held):
        for k in range(n_held, len(points)):
            before = _squared_distance(images[i], images[k])
            for j in range(n_genes):
                error = points[i, j] - points[k, j] - fitted[i, j] + fitted[k, j]
                growth = error * (square[j] * error + cross[j] * (pulls[i, j] - pulls[k, j]))
                out[i, k - n_held, j] = len(Z) * (before + growth)
    return out


@kernel
def left_out_distances(
    factor: Factor, Z: np.ndarray, points: np.ndarray, y: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """`addition_distances` for all leave-one-out folds, from a full-rank factor of all samples.

    Leaving out a sample with deviation d takes κ d dᵀ from the scatter, where κ = n / (n − 1) for
    its class. That shrinks no singular value² by more than the factor `kept`.
    """
    (basis, inverse, images, trace), n_genes = factor, Z.shape[1]
    coordinates = basis @ Z
    remainders, fitted = basis.T @ coordinates, images @ coordinates
    for i in range(len(Z)):
        for j in range(n_genes):
            remainders[i, j] = Z[i, j] - remainders[i, j]
    outside, lengths = _column_dots(remainders, remainders), _column_dots(Z, Z)
    least_kept = _column_dots(coordinates, inverse @ coordinates)
    for j in range(n_genes):
        outside[j] = 1 / outside[j] if lengths[j] > 0 else 0.0
        least_kept[j] = (trace + (1 + least_kept[j]) * outside[j]) / LIMIT

    boost, out = np.empty(n_genes), np.empty((len(y), len(counts), n_genes))
    for i, own in enumerate(y):
        kappa = counts[own] / max(counts[own] - 1, 1)
        image, remainder = basis[:, i].copy(), remainders[i]
        leverage = _dot(image, image)
        for j in range(n_genes):
            kept = 1 - kappa * (leverage + remainder[j] ** 2 * outside[j])
            boost[j] = kappa / kept if kept > least_kept[j] else np.nan
        for c in range(len(counts)):
            before = overlap = 0.0
            for k in range(len(image)):
                offset = image[k] + images[own, k] - images[c, k]
                before += offset * offset
                overlap += offset * image[k]
            scale = (len(y) - 1) * (kappa * kappa if c == own else 1.0)
            for j in range(n_genes):
                shift = points[own, j] - points[c, j] - fitted[own, j] + fitted[c, j]
                error = remainder[j] + shift
                along = overlap + error * remainder[j] * outside[j]
                out[i, c, j] = scale * (before + error**2 * outside[j] + boost[j] * along**2)
    return out


@kernel(fastmath={"reassoc", "contract"})
def _invert_root(matrix: np.ndarray) -> bool:
    """Overwrite a matrix with the inverse of its Cholesky root, if the trace is under the limit."""
    size, trace = len(matrix), 0.0
    root = np.empty(size)
    for i in range(size):
        row = matrix[i]
        pivot = row[i]
        for k in range(i):
            above, total = matrix[k], 0.0
            for j in range(k + 1):
                total += above[j] * row[j]
            root[k] = total
            pivot -= total * total
        if not pivot > 0:
            return False
        for j in range(size):
            row[j] = 0.0
        row[i] = 1 / np.sqrt(pivot)
        for k in range(i):
            above, weight = matrix[k], root[k] * row[i]
            for j in range(k + 1):
                row[j] -= weight * above[j]
        for j in range(i + 1):
            trace += row[j] * row[j]
    return trace < LIMIT


@kernel
def subset_distances(
    Z_t: np.ndarray, points_t: np.ndarray, subsets: tuple, y: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Of shape (held, classes, s) for genes[starts[s] : starts[s + 1]]; NaN without full rank.

    `subsets` is (genes, starts). Z and the points come transposed, and y holds the training
    classes. The smaller of Zᵀ Z and Z Zᵀ is inverted.
    """
    (genes, starts), n_held = subsets, points_t.shape[1] - len(counts)
    out = np.full((n_held, len(counts), len(starts) - 1), np.nan)
    varies = np.array([_dot(gene, gene) > 0 for gene in Z_t])
    for s in range(len(starts) - 1):
        columns = np.array([j for j in genes[starts[s] : starts[s + 1]] if varies[j]])
        Z, points = Z_t[columns], points_t[columns]
        wide = len(columns) > max_rank(counts)
        product = Z.T @ Z if wide else Z @ Z.T
        if wide:  # Z Zᵀ is blind to class indicators: filling that null space changes no distance
            for a in range(len(y)):
                for b in range(a + 1):
                    product[a, b] += y[a] == y[b]
        if _invert_root(product):
            images = points.T @ Z @ product.T @ product if wide else points.T @ product.T
            for i, c in np.ndindex(n_held, len(counts)):
                out[i, c, s] = len(y) * _squared_distance(images[i], images[n_held + c])
    return out
