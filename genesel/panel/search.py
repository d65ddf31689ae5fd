"""Stage 2, the search: genes are added one at a time, each for what the others still lack."""

from dataclasses import dataclass

import numpy as np

from ..outcomes.blocks import block_means
from .model import PLATFORM_SHIFT, LinearModel, precision
from .screen import SHIFT, Pool, Screen, as_classes, moderated

CORRELATION_PRIOR = 400  # samples at which correlations are half believed; a search exploits luck
RARE = 3  # samples added to each class before it is weighed, so that a tiny one cannot rule
STRETCH = 0.3  # how far a platform stretches the scale, in SHIFTs for each log2 of brightness
_ANY_LEVEL = 30.0  # in typical genes' deviations: a sample's level, which stands for "unknown"
_HARDEST_PAIRS = 50  # of classes, weighed at each step; the rest would hardly count


@dataclass(frozen=True, eq=False)
class Path:
    """The genes in their order of choice. The first m of them are the panel of size m.

    Attributes
    ----------
    columns : array
        Of X.
    guided : array of shape (targets, genes)
    whole : LinearModel
        What is known of all these genes, before any is weighted.
    """

    columns: np.ndarray
    guided: np.ndarray
    whole: LinearModel

    def model(self, size: int) -> LinearModel:
        """Fisher's discriminant on the first genes, w = Σ⁻¹ e, scaled to follow the targets."""
        model = self.whole.first(size)
        slopes = self.guided[:, :size] @ precision(model.covariance, model.zero_sum)
        response = np.vdot(slopes, model.effects)
        return model.weighted(slopes / response if response > 1e-12 else 0 * slopes)


def search(screen: Screen, pool: Pool, targets: np.ndarray, size: int) -> Path:
    """Choose `size` genes of the pool, under a covariance that includes other laboratories.

        Σ = (1 − s) S + diag(s v + SHIFT²) + u uᵀ,    s = CORRELATION_PRIOR / (that + samples)

    S is the genes' covariance beyond the outcome and the covariates, with classes weighed alike,
    and v their moderated variances. Differences between blocks stay in both, as a new sample comes
    without its block.
    u is the stretch of another platform, which favours rising and falling genes of like levels.

    Several cohorts show their own stretches, so u shrinks with their number. Their panel is at home
    in no one laboratory, so its weights are solved for the full PLATFORM_SHIFT.
    """
    design, targets = screen.design.take(pool.rows), targets[pool.rows]
    left = screen.values(pool.columns)[pool.rows]
    usual, typical_targets = (each[design.levelled].mean(axis=0) for each in (left, targets))
    left -= (targets - typical_targets) @ pool.effects + usual
    covariates = design.covariates[design.levelled].mean(axis=0)
    adjustment = design.solver @ left
    if adjustment.size:
        left -= (design.covariates - covariates) @ adjustment
    # How a few large batches differ is well measured, and is not shrunk away. How cohorts differ
    # says little of the next one.
    drifts = block_means(left, design.blocks) * np.bincount(design.blocks)[:, None] / len(left)
    drifts *= design.n_cohorts == 1
    effects, guided, levels = pool.effects, pool.guided, usual
    if len(effects) > 1:  # classes are taken to be equally common, and lie about each gene's level
        levels = usual + effects.mean(axis=0) - typical_targets @ effects
        effects, guided = (each - each.mean(axis=0) for each in (effects, guided))
        balance = targets @ (1 / (targets.sum(axis=0) + RARE))
        left *= np.sqrt(balance / balance.mean())[:, None]

    shrinkage = CORRELATION_PRIOR / (CORRELATION_PRIOR + pool.independent)
    variances = np.einsum("ij,ij->j", left, left) / max(len(left) - len(effects), 1)
    ridge = shrinkage * moderated(variances, pool.typical) + pool.shift**2
    ridge[~screen.varies[pool.columns]] *= _ANY_LEVEL**2
    stretch = (
        STRETCH
        * pool.shift
        * (levels - levels.mean())
        * (screen.zero_sum & design.has_levels.any())
    )
    stretch /= design.n_cohorts
    level = np.full(len(levels), _ANY_LEVEL * np.sqrt(pool.typical) * screen.zero_sum)
    weight, shared = (1 - shrinkage) / len(left), np.vstack([level, stretch, drifts])
    size = min(size, len(levels))
    path = greedy_path(as_classes(guided), left, weight, ridge, len(screen.forced), size, shared)

    left, shared = left[:, path], shared[1:, path]
    if design.n_cohorts > 1:
        ridge += pool.shift**2 * ((PLATFORM_SHIFT / SHIFT) ** 2 - 1)
    whole = LinearModel.unweighted(
        levels=levels[path],
        effects=effects[:, path],
        covariance=weight * left.T @ left + np.diag(ridge[path]) + shared.T @ shared,
        spreads=np.sqrt(moderated(variances[path], pool.typical)),
        covariate_means=covariates,
        adjustment=adjustment[:, path],
        zero_sum=screen.zero_sum,
    )
    return Path(pool.columns[path], guided[:, path], whole)


def greedy_path(
    means: np.ndarray,
    residuals: np.ndarray,
    weight: float,
    ridge: float | np.ndarray,
    n_forced: int,
    size: int,
    nuisance: np.ndarray,
) -> np.ndarray:
    """Add the gene that most lowers the sum over pairs of classes of exp(−d² / 8).

    d is the Mahalanobis distance under the covariance weight · RᵀR + diag(ridge) + NᵀN, so the
    sum bounds the error. Each row of N is a way in which all genes move together. One Cholesky
    row a step keeps every gene's mean and variance given those chosen.
    """
    first, second = np.triu_indices(len(means), 1)
    distances = np.zeros(len(first))
    # Among equally hard pairs, take a spread of classes.
    spread = second - first
    means = means.copy()
    variances = weight * np.einsum("ij,ij->j", residuals, residuals) + ridge
    variances += (nuisance**2).sum(axis=0)
    factor = np.empty((size, means.shape[1]))
    path = np.arange(size)
    for step in range(size):
        if step >= n_forced:
            hard = np.lexsort((spread, distances))[:_HARDEST_PAIRS]
            loss = _pair_loss(means, first[hard], second[hard], variances, distances[hard])
            loss[path[:step]] = np.inf
            path[step] = loss.argmin()
        gene = path[step]
        deviation = np.sqrt(variances[gene])
        row = weight * (residuals[:, gene] @ residuals) + nuisance[:, gene] @ nuisance
        row -= factor[:step, gene] @ factor[:step]
        row[path[: step + 1]] = 0
        factor[step] = row / deviation
        added = means[:, gene] / deviation
        distances += (added[first] - added[second]) ** 2
        means -= added[:, None] * factor[step]
        variances -= factor[step] ** 2
    return path


def _pair_loss(
    means: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    variances: np.ndarray,
    distances: np.ndarray,
) -> np.ndarray:
    """For each gene, a number that rises with the sum of exp(−d² / 8) once it is added."""
    if len(first) == 1:
        return -((means[0] - means[1]) ** 2) / variances
    scaled = means / np.sqrt(8 * variances)
    if len(first) > _HARDEST_PAIRS // 2:  # this is then most of the fit's time
        scaled = scaled.astype(np.float32)
    gaps = scaled[first] - scaled[second]
    gaps *= -gaps
    return np.exp((distances[:1] - distances) / 8).astype(gaps.dtype) @ np.exp(gaps, out=gaps)
