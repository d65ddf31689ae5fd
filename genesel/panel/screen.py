"""Stage 1, the screen: how each gene follows the outcome, and which few hundred go on.

The outcome enters only as its `targets`: class indicators, martingale residuals, or the number.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import isotonic_regression
from scipy.special import fdtrc

from ..outcomes.blocks import block_means, centred_within, codes_of
from ..selection.ftest import gene_blocks
from .design import Design
from .matching import PROFILE

POOL = 500  # genes that pass the screen; twice as many changed no benchmark
STEADY = 20  # more genes, so that markers which all move one way have something to be set against
MODERATION = 0.3  # the typical gene's share in each variance, as few samples give poor variances
SHIFT = 0.5  # in log2: the shift of each gene between laboratories that the weights allow for
RIDGE = 2.5  # of the many-gene score, in mean eigenvalues: only strong patterns pass
LEAST_SHARE = 0.1  # of its effect that a gene keeps though it looks like luck
ASSAY_RANGE = 6.0  # in log2: a gene this far below the bright ones has its variance doubled
FALSE_DISCOVERIES = 0.05  # the share of the markers that may be there by luck


@dataclass(frozen=True, eq=False)
class Pool:
    """The genes that passed the screen, forced genes first.

    Attributes
    ----------
    rows, columns : arrays
        The samples that were used, as a mask, and the genes' columns of X.
    effects : array of shape (targets, genes)
        Least-squares changes with the targets, in log2.
    guided : array of shape (targets, genes)
        Changes with the many-gene score, shrunk by their local false discovery rates. The
        search follows these.
    is_marker : boolean array of shape (genes,)
    independent : float
        The number of samples that are not replicates of another.
    typical, shift : float
        The median gene's variance beyond the outcome, and the `SHIFT` on this scale.
    """

    rows: np.ndarray
    columns: np.ndarray
    effects: np.ndarray
    guided: np.ndarray
    is_marker: np.ndarray
    independent: float
    typical: float
    shift: float


class Screen:
    """All that can be known of the genes without the outcome, which shuffles therefore share.

    Parameters
    ----------
    X : array of shape (samples, genes)
        Log2 values.
    design : Design
    zero_sum : bool
        Whether samples differ in their overall level, which is then taken out.
    forced, free : arrays
        The columns that every panel starts from, and a mask of those that may be chosen.
    """

    def __init__(
        self, X: np.ndarray, design: Design, zero_sum: bool, forced: np.ndarray, free: np.ndarray
    ) -> None:
        self.X, self.design, self.zero_sum, self.forced = X, design, zero_sum, forced
        self.free, self.allowed = free, np.r_[forced, np.flatnonzero(free)]
        self.lift = _sample_levels(X, self.allowed, design) if zero_sum else np.zeros(len(X))
        self.squares = np.empty(X.shape[1])
        for genes in gene_blocks(*X.shape):
            left = self._residuals(genes)
            self.squares[genes] = np.einsum("ij,ij->j", left, left)
        # A gene that never varies, being at the floor, would pass for a perfect reference.
        self.varies = (self.squares > 1e-18) & (X.max(axis=0) > X.min(axis=0))
        self.squares *= self.varies
        variances = self.squares / max(design.freedom, 1)
        self._faintness = _faintness(X, design) if zero_sum and X.shape[1] >= PROFILE else 0.0
        self._steady = _largest(np.where(free & self.varies, -variances, -np.inf), STEADY)
        broad = np.sort(self.allowed[_largest(variances[self.allowed], 4 * POOL)])
        units = np.sqrt(moderated(variances[broad], self._typical(variances)))
        self._broad = self._residuals(broad) / units
        few = min(self._broad, self._broad.T, key=len)
        products = few @ few.T
        self._ridge = RIDGE * np.trace(products) / len(X) + 1e-9
        self._factor = cho_factor(products + self._ridge * np.eye(len(few)), check_finite=False)

    def _typical(self, variances: np.ndarray) -> float:
        varying = self.allowed[self.varies[self.allowed]]
        return float(np.median(variances[varying])) if len(varying) else 1.0

    def _residuals(self, genes: slice | np.ndarray) -> np.ndarray:
        return self.design.residuals(self.X[:, genes] - self.lift[:, None])

    def values(self, columns: np.ndarray) -> np.ndarray:
        """Some genes without each sample's level. Ratios are given the other samples' levels."""
        values, design = self.X[:, columns], self.design
        values -= self.lift[:, None]
        if (ratios := ~design.levelled).any():
            usual = values[~ratios].mean(axis=0)
            values[ratios] = centred_within(values, design.blocks)[ratios] + usual
        return values

    def many_gene_score(self, targets: np.ndarray) -> np.ndarray:
        """The fit of a ridge regression on the most variable genes, Z (ZᵀZ + λI)⁻¹ Zᵀ t."""
        Z = self._broad
        if len(Z) <= Z.shape[1]:
            return targets - self._ridge * cho_solve(self._factor, targets, check_finite=False)
        return Z @ cho_solve(self._factor, Z.T @ targets, check_finite=False)

    def pools(self, targets: np.ndarray, subsets: list[np.ndarray], size: int) -> list[Pool]:
        """Screen the genes on each of some masks of the samples, in one pass over the matrix.

        A gene's effect is its slope on the targets, within blocks and beyond the covariates. Its
        guided effect is its slope on `many_gene_score`. That is preconditioning (Paul, Bair,
        Hastie and Tibshirani 2008): a few dozen outcomes say little of any one gene, but a real
        marker also follows that score among samples with one outcome, and a lucky gene does not.
        """
        designs = [self.design.take(rows) for rows in subsets]
        contrasts = np.zeros((len(subsets), *targets.shape))
        for own, rows, design in zip(contrasts, subsets, designs, strict=True):
            own[rows] = design.residuals(targets[rows])
        scores = np.split(self.many_gene_score(np.hstack([*contrasts])), len(subsets), axis=1)
        solvers = np.zeros((len(subsets), 2, *targets.T.shape))
        for i, (rows, design) in enumerate(zip(subsets, designs, strict=True)):
            solvers[i][..., rows] = _solvers(contrasts[i, rows], design.residuals(scores[i][rows]))
        stacked = solvers.reshape(-1, len(targets))
        slopes = (stacked @ self.X - (stacked @ self.lift)[:, None]) * self.varies
        return [
            self._pool(rows, design, own[rows], targets[rows], both, size)
            for rows, design, own, both in zip(
                subsets, designs, contrasts, slopes.reshape(*solvers.shape[:3], -1), strict=True
            )
        ]

    def _pool(
        self,
        rows: np.ndarray,
        design: Design,
        contrasts: np.ndarray,
        targets: np.ndarray,
        slopes: np.ndarray,
        size: int,
    ) -> Pool:
        effects, guided = slopes
        independent = codes_of(design.patients, targets @ np.arange(1, len(effects) + 1)).max() + 1
        share, rank = independent / len(targets), max(len(effects) - 1, 1)
        freedom = max(design.freedom - rank, 1)
        between = np.einsum("kj,kj->j", effects, contrasts.T @ contrasts @ effects)
        total = self.squares * design.freedom / max(self.design.freedom, 1)
        variances = np.maximum(total - between, 1e-9 * total + 1e-30) / freedom
        typical = self._typical(variances)
        # The shift is less on a squeezed scale. Free weights take values in any unit.
        shift = min(SHIFT, np.sqrt(typical)) if self.zero_sum else SHIFT * np.sqrt(typical)
        ratios = (share * between / rank / variances)[self.allowed]
        shares, is_marker = np.zeros(len(total)), np.zeros(len(total), dtype=bool)
        shares[self.allowed], is_marker[self.allowed] = beyond_luck(ratios, rank, share * freedom)
        shares[self.forced] = 1  # luck had no part in their choice, so each is tested alone
        alone = fdtrc(rank, share * freedom, ratios[: len(self.forced)])
        is_marker[self.forced] = alone <= FALSE_DISCOVERIES
        guided = guided * shares / np.sqrt(1 + self._faintness)
        noise = np.sqrt(moderated(variances, typical) + shift**2)
        worth = np.where(self.free, _distance_shares(guided / noise), -np.inf)
        chosen = np.r_[_largest(worth, max(POOL, size)), self._steady[: STEADY * self.zero_sum]]
        columns = np.r_[self.forced, np.unique(chosen[self.free[chosen]])]
        passed = effects[:, columns], guided[:, columns], is_marker[columns]
        return Pool(rows, columns, *passed, independent, typical, shift)


def moderated(variances: np.ndarray, typical: float) -> np.ndarray:
    """Each variance drawn towards the typical gene's, much as limma does (Smyth 2004)."""
    return (1 - MODERATION) * variances + MODERATION * typical


def beyond_luck(ratios: np.ndarray, rank: int, freedom: float) -> tuple[np.ndarray, np.ndarray]:
    """From each gene's F statistic: the chance that its effect is real, and if it is a marker.

    Among m genes without effect, sorted p-values lie 1 / m apart, so m times the smoothed gap is
    the local false discovery rate (Strimmer 2008). Markers pass Benjamini and Hochberg's (1995)
    rule over all m genes, which allows for their having been picked from so many.
    """
    best = _largest(ratios, 2 * POOL)
    best = best[np.argsort(-ratios[best])]
    expected = len(ratios) * fdtrc(rank, freedom, ratios[best])
    shares = np.empty(len(ratios))
    local = np.maximum(1 - isotonic_regression(np.diff(expected, prepend=0)).x, LEAST_SHARE)
    shares[:], shares[best] = local[-1], local
    passing = best[expected <= FALSE_DISCOVERIES * np.arange(1, len(best) + 1)]
    return shares, ratios >= ratios[passing].min(initial=np.inf)


def as_classes(effects: np.ndarray) -> np.ndarray:
    """Rows to be told apart. A single target's effects are told from no change."""
    return effects if len(effects) > 1 else np.vstack([effects, 0 * effects])


def _solvers(contrasts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The two matrices that turn a gene's values into its effects and its guided effects."""
    products = contrasts.T @ contrasts
    inverse = np.linalg.pinv(products * (np.abs(products).max() > 1e-12), 1e-9, hermitian=True)
    solver = inverse @ contrasts.T
    usual = solver @ scores
    leaning = (scores - contrasts @ usual) @ np.linalg.pinv(usual, 1e-6)
    return np.array([solver, solver + inverse @ leaning.T])


def _distance_shares(effects: np.ndarray) -> np.ndarray:
    """Each gene's share of the squared distance between two classes, summed over the pairs.

    Unlike the F statistic, this does not let one very distinct class fill the pool.
    """
    means = as_classes(effects)
    products = means @ means.T
    lengths = np.diagonal(products)
    distances = lengths + lengths[:, None] - 2 * products
    weights = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 1e-12)
    return np.einsum("kj,kj->j", means, (np.diag(weights.sum(axis=1)) - weights) @ means)


def _sample_levels(X: np.ndarray, allowed: np.ndarray, design: Design) -> np.ndarray:
    """How far each sample lies above the others: its median over genes of the brighter half."""
    rows = np.flatnonzero(design.levelled)
    brightness = X[rows[:: max(len(rows) // 10, 1)]].mean(axis=0)[allowed]
    bright = np.sort(allowed[_largest(brightness, max(len(allowed) // 2, POOL))])
    values = X[:, bright[:: max(len(bright) // POOL, 1)]]
    means = block_means(values, design.blocks)
    of_blocks = np.median(means - values[rows].mean(axis=0), axis=1)
    return np.median(values - means[design.blocks], axis=1) + of_blocks[design.blocks]


def _faintness(X: np.ndarray, design: Design) -> np.ndarray:
    """Extra variance, as a multiple, for genes that lie where a small assay sees little.

    It is at most 4, so a faint gene still wins if nothing else comes near.
    """
    levels = design.has_levels @ X / max(design.has_levels.sum(), 1)
    return np.exp2(2 * np.minimum(np.quantile(levels, 0.9) - ASSAY_RANGE - levels, 1))


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the largest scores, in no order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.argpartition(-scores, count)[:count]
