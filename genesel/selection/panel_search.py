"""The search behind PanelClassifier: screen, steady the class means, add genes, fit."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import chdtri

from .discriminant import Discriminant
from .ftest import gene_blocks

# One setting for all data; docs/panel.md gives the method.
POOL = 1000  # genes that pass the screen
CORRELATION_PRIOR = 130  # samples at which the genes' correlations are half believed
SPREAD_PRIOR = 20  # samples at which a class's own spread is half believed
MODERATION = 0.4  # weight of the typical gene's variance in each gene's
GUIDANCE = 3.0  # weight of the many-gene score in the class means
GUIDE_RIDGE = 0.5
MOST_TRUST = 0.75
MOST_PAIRS = 200  # pairs of classes weighed at each step


@dataclass(frozen=True)
class Moments:
    """What the screen needs to know of some samples. Parts add and subtract."""

    counts: np.ndarray  # samples in each class
    sums: np.ndarray  # classes × genes
    squares: np.ndarray  # genes

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(
            self.counts - other.counts, self.sums - other.sums, self.squares - other.squares
        )


def fold_moments(
    X: np.ndarray, codes: np.ndarray, folds: np.ndarray
) -> tuple[Moments, list[Moments]]:
    """The moments of all samples and of each fold, from one pass over X."""
    n_classes, n_folds = codes.max() + 1, folds.max() + 1
    cells = _members(folds * n_classes + codes, n_folds * n_classes)
    in_fold = _members(folds, n_folds)
    sums, squares = np.empty((len(cells), X.shape[1])), np.empty((n_folds, X.shape[1]))
    for genes in gene_blocks(*X.shape):
        shifted = X[:, genes] - X[0, genes]  # avoids cancellation
        sums[:, genes] = cells @ shifted
        squares[:, genes] = in_fold @ np.square(shifted, out=shifted)
    counts, by_fold = cells.sum(axis=1).reshape(n_folds, -1), sums.reshape(n_folds, n_classes, -1)
    whole = Moments(counts.sum(axis=0), by_fold.sum(axis=0), squares.sum(axis=0))
    return whole, [Moments(*part) for part in zip(counts, by_fold, squares, strict=True)]


class Pool:
    """The screened genes of some rows, from which a panel of any size is quickly drawn.

    `moments` are those of the rows. Classes with no row among them are left out.
    """

    def __init__(
        self,
        X: np.ndarray,
        codes: np.ndarray,
        rows: np.ndarray,
        moments: Moments,
        forced: np.ndarray,
        free: np.ndarray,
    ) -> None:
        present = moments.counts > 0
        counts, codes = moments.counts[present], (np.cumsum(present) - 1)[codes[rows]]
        means = moments.sums[present] / counts[:, None]
        self.degrees = max(len(rows) - len(counts), 1)
        variances = np.maximum(moments.squares - counts @ means**2, 0) / self.degrees
        varies = free.copy()
        varies[forced] = True
        varies &= variances > 1e-12 * moments.squares / self.degrees
        self.typical = np.median(variances[varies]) if varies.any() else 1.0
        units = np.sqrt((1 - MODERATION) * variances + MODERATION * self.typical)
        self.columns = np.concatenate([forced, _screen(means / units, free)])
        self.n_forced, self.n_free = len(forced), int(free.sum())

        self.units, self.members = units[self.columns], _members(codes, len(counts))
        values = X[:, self.columns] if len(rows) == len(X) else X[np.ix_(rows, self.columns)]
        self.means = self.members @ values / counts[:, None]
        values -= self.means[codes]
        values /= self.units
        self.residuals = values
        self.shrinkage = CORRELATION_PRIOR / (CORRELATION_PRIOR + len(rows))
        effects = (self.means - counts @ self.means / len(rows)) / self.units
        self.between = counts @ effects**2
        self.guided = guided_means(effects, values, self.members, GUIDANCE * self.shrinkage)

    def panel(self, size: int) -> tuple[np.ndarray, Discriminant]:
        """`size` columns in order of choice, or as many as there are, and their classifier."""
        weight, size = (1 - self.shrinkage) / self.degrees, min(size, len(self.columns))
        path = greedy_path(self.guided, self.residuals, weight, self.shrinkage, self.n_forced, size)
        residuals = self.residuals[:, path] * self.units[path]
        covariances = _covariances(residuals, self.members, self.shrinkage, self.typical)
        trust = _trust(self.between[path], len(self.means), self.n_forced, self.n_free)
        return self.columns[path], Discriminant(self.means[:, path], covariances, trust)


def _members(codes: np.ndarray, n_codes: int) -> np.ndarray:
    return (codes == np.arange(n_codes)[:, None]).astype(np.float64)


def _squared_distances(means: np.ndarray) -> np.ndarray:
    products = means @ means.T
    lengths = np.diagonal(products)
    return np.maximum(lengths + lengths[:, None] - 2 * products, 0)


def _screen(means: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The genes with the largest shares of the distances between classes, best first.

    Unlike the F statistic, this does not let one very distinct class fill the pool.
    """
    columns = np.flatnonzero(free)
    means = means[:, columns] - means[0, columns]
    distances = _squared_distances(means)
    weights = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 1e-9)
    laplacian = np.diag(weights.sum(axis=1)) - weights
    shares = np.einsum("kj,kj->j", means, laplacian @ means)
    best = np.argpartition(-shares, POOL)[:POOL] if len(columns) > POOL else np.arange(len(columns))
    return columns[best[np.argsort(-shares[best])]]


def guided_means(
    means: np.ndarray, residuals: np.ndarray, members: np.ndarray, strength: float
) -> np.ndarray:
    """Centred class means, moved towards what a ridge regression on the whole pool sees.

    A real marker also follows the many-gene score within each class. A lucky gene does not.
    """
    counts = members.sum(axis=1)
    values = residuals + members.T @ means
    targets = members.T - counts / counts.sum()
    ridge = GUIDE_RIDGE * values.shape[1]
    if len(values) <= values.shape[1]:
        scores = targets - ridge * _ridge_solve(values @ values.T, ridge, targets)
    else:
        scores = values @ _ridge_solve(values.T @ values, ridge, values.T @ targets)
    usual = members @ scores / counts[:, None]
    leaning = (scores - members.T @ usual) @ np.linalg.pinv(usual - usual.mean(axis=0), 1e-6)
    return means + strength * (leaning.T @ residuals) / counts[:, None]


def _ridge_solve(products: np.ndarray, ridge: float, targets: np.ndarray) -> np.ndarray:
    products.flat[:: len(products) + 1] += ridge
    factor = cho_factor(products.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets, check_finite=False)


def greedy_path(
    means: np.ndarray, residuals: np.ndarray, weight: float, ridge: float, n_forced: int, size: int
) -> np.ndarray:
    """Add the gene that most lowers the sum over pairs of classes of exp(−d² / 8).

    d is the Mahalanobis distance under the covariance weight · RᵀR + ridge · I, so the sum bounds
    the error. One Cholesky row a step keeps every gene's mean and variance given those chosen.
    """
    first, second = np.triu_indices(len(means), 1)
    distances = np.zeros(len(first))
    # Among equally hard pairs, take a spread of classes.
    spread = second - first
    means = means.copy()
    variances = weight * np.einsum("ij,ij->j", residuals, residuals) + ridge
    factor = np.empty((size, means.shape[1]))
    path = np.arange(size)
    for step in range(size):
        if step >= n_forced:
            hard = np.lexsort((spread, distances))[:MOST_PAIRS]
            loss = _pair_loss(means[first[hard]] - means[second[hard]], variances, distances[hard])
            loss[path[:step]] = np.inf
            path[step] = loss.argmin()
        gene = path[step]
        deviation = np.sqrt(variances[gene])
        row = weight * (residuals[:, gene] @ residuals) - factor[:step, gene] @ factor[:step]
        row[path[: step + 1]] = 0
        factor[step] = row / deviation
        added = means[:, gene] / deviation
        distances += (added[first] - added[second]) ** 2
        means -= added[:, None] * factor[step]
        variances -= factor[step] ** 2
    return path


def _pair_loss(gaps: np.ndarray, variances: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """For each gene, a number that rises with the sum of exp(−d² / 8) once it is added."""
    gaps *= gaps
    gaps *= -1 / (8 * variances)
    if len(gaps) == 1:
        return gaps[0]
    return np.exp((distances[:1] - distances) / 8) @ np.exp(gaps, out=gaps)


def _covariances(
    residuals: np.ndarray, members: np.ndarray, shrinkage: float, typical: float
) -> np.ndarray:
    """Each class's covariance, drawn towards the pooled one and towards a moderated diagonal."""
    degrees = members.sum(axis=1)[:, None, None] - 1
    scatter = np.array([residuals[own > 0].T @ residuals[own > 0] for own in members])
    pooled = scatter.sum(axis=0) / max(degrees.sum(), 1)
    covariances = (scatter + SPREAD_PRIOR * pooled) / (degrees + SPREAD_PRIOR)
    diagonal = np.eye(len(pooled)) * ((1 - MODERATION) * covariances + MODERATION * typical)
    return (1 - shrinkage) * covariances + shrinkage * diagonal


def _trust(between: np.ndarray, n_classes: int, n_forced: int, n_free: int) -> np.ndarray:
    """For each size, the share of the genes' separation beyond what the luckiest noise shows.

    Real genes are less independent than the shrunken model says, so that is discounted further.
    """
    ranks = np.arange(len(between)) - n_forced + 0.5
    luck = chdtri(max(n_classes - 1, 1), np.where(ranks > 0, ranks / max(n_free, 1), 0.5))
    return MOST_TRUST * np.maximum(1 - luck.cumsum() / np.maximum(between.cumsum(), 1e-12), 0.1)
