"""Stage 3, the model: one linear equation, which `predict` and the hand-over sheet both compute."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..errors import GeneselError
from .file import with_arrays
from .links import LINKS, Link
from .links.base import EFFECT_DOUBT

PLATFORM_SHIFT = 1.25  # in log2: how far a gene usually moves between two public cohorts
RETAINED = 0.7  # of a chosen gene's effect, on another platform
SCALE_PRIOR = 5  # measurements that the training spread is worth on another platform


@dataclass(frozen=True, eq=False)
class LinearModel:
    """score = weights · terms + intercept, for each class, or once for a risk or a number.

    The terms are the genes in log2, then any covariates. `link` turns scores into predictions.

    Attributes
    ----------
    levels, spreads : arrays of shape (genes,)
        Each gene's usual value, and its standard deviation among samples with one outcome.
    effects : array of shape (scores, genes)
        How far a gene lies above its level in each class, or where the outcome is one standard
        deviation higher or worse.
    covariance : array of shape (genes, genes)
        That for which the weights were solved.
    covariate_means, adjustment : arrays of shape (covariates,) and (covariates, genes)
        The genes count by what they hold beyond `adjustment`, their slopes on the covariates.
    zero_sum : bool
        Whether the genes' weights sum to zero, so that a sample's overall level cancels.
    slopes, covariate_slopes, centre : arrays with a row for each score
        Of the adjusted genes and of the covariates, and the score of the usual sample.
    link : Link
    fixed : bool
        Whether the weights are someone else's, so that a calibration must keep their ratios.
    taught : array of shape (scores + 1, scores + 1), or 0
        What the samples of earlier calibrations add to the normal equations: for classes, only
        how many of each there were.
    """

    levels: np.ndarray
    spreads: np.ndarray
    effects: np.ndarray
    covariance: np.ndarray
    covariate_means: np.ndarray
    adjustment: np.ndarray
    zero_sum: bool
    slopes: np.ndarray
    covariate_slopes: np.ndarray
    centre: np.ndarray
    link: Link
    fixed: bool = False
    taught: np.ndarray | float = 0.0

    @classmethod
    def unweighted(cls, **known: Any) -> Self:
        """The model of some genes before they have weights: every score is zero."""
        effects, n_covariates = known["effects"], len(known["adjustment"])
        others = np.zeros((len(effects), n_covariates))
        zeros = {"slopes": 0 * effects, "covariate_slopes": others, "centre": np.zeros(len(others))}
        return cls(**zeros, **known, link=Link())

    @classmethod
    def from_json(cls, stored: dict[str, Any], kind: str) -> Self:
        parts = with_arrays(stored)
        parts["link"] = LINKS[kind].from_json(stored["link"])
        parts["adjustment"] = parts["adjustment"].reshape(-1, len(parts["levels"]))
        return cls(**parts)

    def first(self, size: int) -> Self:
        """What is known of the first genes alone."""
        by_gene = ("levels", "spreads", "effects", "adjustment", "slopes")
        parts = {name: getattr(self, name)[..., :size].copy() for name in by_gene}
        return replace(self, covariance=self.covariance[:size, :size], **parts)

    def weighted(self, slopes: np.ndarray, **parts: Any) -> Self:
        return replace(self, slopes=np.ascontiguousarray(slopes), **parts)

    @property
    def weights(self) -> np.ndarray:
        """Of shape (scores, terms)."""
        explained = np.einsum("kj,cj->kc", self.slopes, self.adjustment)
        return np.hstack([self.slopes, np.subtract(self.covariate_slopes, explained, order="C")])

    @property
    def intercepts(self) -> np.ndarray:
        """The boundary between two classes lies halfway between their means."""
        halfway = np.einsum("kj,kj->k", self.slopes, self.effects) / 2
        usual = self.weights @ np.concatenate([self.levels, self.covariate_means])
        return self.centre - usual - (halfway - halfway.mean())

    @property
    def horizon(self) -> float | None:
        """For survival, the time at which it is predicted."""
        return getattr(self.link, "horizon", None)

    @property
    def sureness_elsewhere(self) -> float:
        """The share of a score's variance that is the sample's, and not its platform's shifts."""
        own = np.sum((self.slopes * self.spreads) ** 2)
        return float(own / (own + PLATFORM_SHIFT**2 * np.sum(self.slopes**2) + 1e-300))

    def scores(self, values: np.ndarray, covariates: np.ndarray | None = None) -> np.ndarray:
        """The equation, for genes without blanks: an array of shape (samples, scores)."""
        terms = np.column_stack([values] if covariates is None else [values, covariates])
        if terms.shape[1] != (weights := self.weights).shape[1]:
            raise GeneselError(
                f"This panel takes {len(self.levels)} gene(s) and {len(self.adjustment)} "
                "covariate(s) of each sample."
            )
        # On one memory layout einsum, unlike BLAS, rounds one sample as it rounds many.
        return np.einsum("nj,kj->nk", np.ascontiguousarray(terms), weights) + self.intercepts

    def predict(
        self, values: np.ndarray, covariates: np.ndarray | None = None, *, elsewhere: Any = False
    ) -> np.ndarray:
        """Probabilities, risks or numbers."""
        return self.linked(self.scores(values, covariates), elsewhere)

    def linked(self, scores: np.ndarray, elsewhere: Any = False) -> np.ndarray:
        """What scores predict: less surely for the samples of a mask that are from `elsewhere`."""
        sureness = np.where(np.reshape(elsewhere, (-1, 1)), self.sureness_elsewhere, 1)
        return self.link.predict(scores, sureness)

    def typical(self, targets: np.ndarray, elsewhere: bool = False) -> np.ndarray:
        """The scores of samples that are typical of each row of targets."""
        values = self.levels + (RETAINED if elsewhere else 1) * targets @ self.effects
        return self.scores(values, np.tile(self.covariate_means, (len(values), 1)))

    def is_beyond(self, scores: np.ndarray) -> bool:
        """Whether samples' mean score lies further out than any mix of outcomes could put it."""
        middle = self.typical(np.zeros((1, len(self.effects))))
        furthest = np.abs(self.slopes @ self.effects.T).max(axis=1)
        spread = np.sqrt(np.diagonal(self.slopes @ self.covariance @ self.slopes.T))
        margin = spread * (1 + 3 / np.sqrt(len(scores)))
        return bool((np.abs((scores - middle).mean(axis=0)) > furthest + margin + 1e-9).any())

    def calibrated(
        self,
        values: np.ndarray,
        y: Any,
        covariates: Any = None,
        prevalence: Any = None,
        kept: Any = 1,
    ) -> Self:
        """The model moved to the platform of a few samples whose outcomes are y.

        There, a gene is level + targets · effects + noise. The samples set each level and the
        platform's scale. Each effect is a normal posterior mean, from theirs and the training
        samples', so one class alone, such as controls, is enough. Blank values are not used.

        With None for y, every sample has the mean targets of a population of that `prevalence`.
        That sets the levels and the scale, and leaves the effects as they are expected to be.
        What earlier calibrations taught counts only for the genes of the mask `kept`.
        """
        known, between = ~np.isnan(values), np.zeros((len(self.effects),) * 2)
        if y is None:
            mean, between = self.link.population(prevalence)
        targets = np.tile(mean, (len(values), 1)) if y is None else self.link.targets(y)
        before = int(np.ravel(self.taught)[0])
        retained = 1.0 if before else RETAINED
        seen, adjusted = known.any(axis=0), values - self.levels
        if covariates is not None:
            adjusted = adjusted - (np.c_[covariates] - self.covariate_means) @ self.adjustment
        adjusted = _levelled(adjusted) if self.zero_sum else adjusted
        mixed = retained**2 * np.sum(self.effects * (between @ self.effects), axis=0)
        prior = SCALE_PRIOR + before * len(self.levels)
        scale = _scale(adjusted / np.sqrt(self.spreads**2 + mixed), targets, self.zero_sum, prior)
        expected = retained * scale * self.effects
        doubt = (EFFECT_DOUBT * scale) ** 2 * np.mean(self.effects**2) + 1e-12
        terms = np.c_[np.ones(len(targets)), targets]
        priors = np.outer((scale * self.spreads) ** 2, np.r_[1e-12, [1 / doubt] * len(expected)])
        normal = np.einsum("ng,na,nb->gab", known, terms, terms)
        normal = normal + np.reshape(kept, (-1, 1, 1)) * self.taught
        normal += priors[:, None] * np.eye(len(terms.T))
        surprises = np.nan_to_num(adjusted - targets @ expected).T @ terms
        shifts, *learnt = np.linalg.solve(normal, surprises[..., None])[..., 0].T
        centre = np.mean(learnt, axis=0) * (len(learnt) > 1)  # classes lie about their level
        shifts = np.where(seen, shifts + centre, np.median(shifts[seen]))

        # The effects that the old weights stand for, at the size of the trained ones.
        implied = self.slopes @ self.covariance
        own = np.vdot(implied, self.slopes) + 1e-300
        guided = retained * scale * implied * np.vdot(self.slopes, self.effects) / own
        covariance, slopes = scale**2 * self.covariance, 0 * self.slopes
        inverse = precision(covariance[np.ix_(seen, seen)], self.zero_sum)
        slopes[:, seen] = (guided + learnt - centre)[:, seen] @ inverse
        slopes = self.slopes * seen if self.fixed else slopes
        slopes *= np.sqrt(own / (np.vdot(slopes @ covariance, slopes) + 1e-300))
        moved = self.weighted(
            slopes,
            levels=self.levels + shifts,
            spreads=scale * self.spreads,
            effects=expected + learnt - centre,
            covariance=covariance,
            taught=0.0 if y is None else self.taught + terms.T @ terms,
        )
        level = np.nanmean(values - moved.levels, axis=1, keepdims=True) * self.zero_sum
        scores = moved.scores(np.where(known, values, moved.levels + level), covariates)
        link, constant = self.link.calibrated(moved, scores, y, prevalence)
        return replace(moved, link=link, centre=self.centre + constant)


def precision(covariance: np.ndarray, zero_sum: bool, n_genes: int | None = None) -> np.ndarray:
    """The inverse; under a zero sum, as if the genes moved together without limit.

    The genes are all the terms, or the first `n_genes` where covariates follow them.
    """
    inverse = np.linalg.inv(covariance)
    if zero_sum:
        along = inverse[:n_genes].sum(axis=0)
        inverse -= np.outer(along, along) / (along[:n_genes].sum() or 1)
    return inverse


def _scale(values: np.ndarray, targets: np.ndarray, zero_sum: bool, prior: float) -> float:
    """How widely samples with one outcome vary here, where `values` are in training spreads."""
    known = ~np.isnan(values)
    filled = np.where(known, values, np.nansum(values, axis=0) / known.sum(axis=0).clip(1))
    terms = np.c_[np.ones(len(values)), targets]
    fit, _, rank, _ = np.linalg.lstsq(terms, filled)
    freedom = (known.sum(axis=0) - rank).clip(0).sum() - zero_sum * (len(values) - rank)
    squares = np.sum(((filled - terms @ fit) * known) ** 2)
    return float(np.sqrt((squares + prior) / (max(freedom, 0) + prior)))


def _levelled(values: np.ndarray) -> np.ndarray:
    """Samples brought to one overall level. Each gene weighs the same, so blanks do no harm."""
    known = ~np.isnan(values)
    shares = known / np.maximum(known.sum(axis=0), 1)
    gaps = np.where(known, values - np.nansum(shares * values, axis=0), 0)
    lifts = np.linalg.lstsq(np.diag(known.sum(axis=1)) - shares @ known.T, gaps.sum(axis=1), 1e-8)
    return values - lifts[0][:, None]
