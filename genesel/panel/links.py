"""From a panel's linear scores to probabilities, survival or a number: a link for each outcome.

A link is fitted to scores from inner folds, which is what keeps its predictions honest: on the
samples that chose them, genes always look better than they are.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit, ndtr, softmax

from ..dataset import Dataset
from ..errors import GeneselError, option
from ..outcomes.blocks import centred_within
from ..outcomes.classes import with_calls
from ..outcomes.risk_sets import relative_hazard
from ..outcomes.survival import moment, risk_groups
from ..scoring.logistic import Logistic
from ..selection.regression import Likelihood

BRIDGE_PRIOR = 30  # samples or events at which a new platform's own outcomes are half believed
# The values tried for a class link: multiples of the slope that normal scores would have, and
# shares of the samples that no score explains.
_SLOPES, _STRAYS = np.geomspace(0.25, 2, 10), np.geomspace(0.001, 0.3, 12)


@dataclass(frozen=True, eq=False)
class Link:
    """The identity. Each subclass serves one `kind` of outcome."""

    kind: ClassVar[str]
    task: ClassVar[str]
    fields: ClassVar[tuple[str, ...]]  # of a Dataset, that hold the outcome
    bridge: ClassVar[int]  # patients, of each class or in all, that a calibration should have

    @staticmethod
    def usual_size(outcome: Any) -> int:
        """The genes of a default panel. Inner folds would choose among smaller sizes by luck."""
        return 10

    @classmethod
    def expected(cls, outcome: Any, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What scores say of the targets, up to a factor, and each sample's weight."""
        return held_out, np.full(len(held_out), 1 / len(held_out))

    @classmethod
    def weigh(
        cls, outcome: Any, held_out: np.ndarray, covariates: np.ndarray
    ) -> tuple[float, np.ndarray, dict[str, float]]:
        """The factor on the genes' scores, the z-scored covariates' slopes, and what else it found.

        The factor is never negative, so that chance in the inner folds cannot turn a ranking over.
        """
        likelihood, spread = Likelihood(outcome.y, outcome.blocks), held_out.std() or 1.0
        slopes, variances = likelihood.fit(np.c_[held_out / spread, covariates], 2.0)
        factor = _positive_mean(slopes[0], np.sqrt(variances[0, 0])) / spread
        others = likelihood.fit(covariates, offset=factor * held_out[:, 0])[0]
        return factor, others[None], {}

    @classmethod
    def fit(
        cls, outcome: Any, scores: np.ndarray, patients: np.ndarray, **found: float
    ) -> tuple[Self, float]:
        """The link for the training samples' scores, and the constant to add to those."""
        raise NotImplementedError

    def in_own_terms(self, data: Dataset) -> Dataset:
        """A cohort with its outcome in the units that the link was fitted in."""
        return data

    def targets(self, y: np.ndarray) -> np.ndarray:
        """New samples' outcomes, in the units of the model's `effects`."""
        raise NotImplementedError

    def calibrated(self, scores: np.ndarray, y: np.ndarray) -> tuple[Self, float]:
        """`fit`'s two results for a platform where a few samples have these scores and outcomes."""
        return self, 0.0

    def predict(self, scores: np.ndarray, sureness: Any = 1.0) -> np.ndarray:
        """Predictions as the outcome scores them. `sureness` is below 1 on another platform."""
        return scores

    def held_out(self, predictions: np.ndarray, calls: np.ndarray, outcome: Any) -> np.ndarray:
        """Predictions in the form of `Outcome.held_out`. A call of −1 is a refusal."""
        return predictions

    def score_at(self, prediction: float) -> float:
        return prediction

    def table(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that `Panel.predict` gives, but for those that name classes."""
        return {}

    def describe(self, sureness: float) -> list[str]:
        """From the score to the answer, in words for the hand-over sheet."""
        return []


@dataclass(frozen=True, eq=False)
class ClassLink(Link):
    """p = (1 − strays) softmax(scores) + strays / classes, where all classes are equally common.

    `strays` is the share of samples that no score explains, as when a label is wrong. It keeps the
    surest calls from being surer than the study can show.
    """

    kind, task, fields, bridge = "classes", "classes", ("y",), 3

    n_classes: int
    strays: float

    @staticmethod
    def usual_size(outcome: Any) -> int:
        """Sixteen genes travel better than ten, and thirty no better than sixteen."""
        return max(16, 3 * len(outcome.classes))

    @classmethod
    def expected(cls, outcome: Any, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        factor = cls.weigh(outcome, held_out, held_out[:, :0])[0]
        return softmax(factor * held_out, axis=1), outcome.weights

    @classmethod
    def weigh(
        cls, outcome: Any, held_out: np.ndarray, covariates: np.ndarray
    ) -> tuple[float, np.ndarray, dict[str, float]]:
        """The factor and the strays are posterior means, which for the strays is Laplace's rule."""
        codes, weights, targets = outcome.strata, outcome.weights, outcome.targets
        others = np.zeros((targets.shape[1], covariates.shape[1]))
        if others.size:
            within = centred_within(covariates, outcome.blocks)
            others = Logistic().fit(within, codes).coefficients_[:, :-1]
        n = 1 / (weights @ weights)
        scores = held_out - held_out.mean(axis=1, keepdims=True)
        means = (targets * weights[:, None]).T @ scores / (weights @ targets + 1e-300)[:, None]
        variance = weights @ np.sum((scores - means[codes]) ** 2, axis=1) + 1e-12
        gap = np.trace(means - means.mean(axis=0))
        factors = _SLOPES * _positive_mean(gap, np.sqrt(variance * len(means) / n)) / variance

        given = softmax(factors[:, None, None] * scores + covariates @ others.T, axis=2)
        own = given[:, np.arange(len(codes)), codes, None] * (1 - _STRAYS) + _STRAYS / len(means)
        posterior = softmax(n * weights @ np.log(own) + np.log(_STRAYS))
        factor, strays = posterior.sum(axis=1) @ factors, posterior.sum(axis=0) @ _STRAYS
        return float(factor), others, {"strays": float(strays)}

    @classmethod
    def fit(
        cls, outcome: Any, scores: np.ndarray, patients: np.ndarray, **found: float
    ) -> tuple[Self, float]:
        return cls(scores.shape[1], **found), 0.0

    def targets(self, y: np.ndarray) -> np.ndarray:
        return np.eye(self.n_classes)[y]

    def predict(self, scores: np.ndarray, sureness: Any = 1.0) -> np.ndarray:
        return (1 - self.strays) * softmax(scores * sureness, axis=1) + self.strays / self.n_classes

    def held_out(self, predictions: np.ndarray, calls: np.ndarray, outcome: Any) -> np.ndarray:
        """A refusal favours no class, and counts as a wrong call."""
        given = np.where(calls[:, None] < 0, 1 / self.n_classes, predictions)
        return with_calls(given, np.where(calls < 0, (outcome.strata + 1) % self.n_classes, calls))

    def score_at(self, prediction: float) -> float:
        """Of two classes, the lead in score that gives one of them this probability."""
        return float(logit(np.clip((prediction - self.strays / 2) / (1 - self.strays), 0, 1)))

    def describe(self, sureness: float) -> list[str]:
        share = "exp(the class's score) / the sum of exp(score) over all classes"
        share = "1 / (1 + exp(−score))" if self.n_classes == 2 else share
        return [
            f"Where the classes are equally common, the probability is "
            f"{self.strays / self.n_classes:.4f} + {1 - self.strays:.4f} × {share}.",
            _ELSEWHERE.format(sureness, "probability"),
        ]


@dataclass(frozen=True, eq=False)
class ValueLink(Link):
    """The score is the predicted number, which in training had this `mean` and `spread`."""

    kind, task, fields, bridge = "value", "a number", ("value",), 10

    mean: float
    spread: float

    @classmethod
    def fit(
        cls, outcome: Any, scores: np.ndarray, patients: np.ndarray, **found: float
    ) -> tuple[Self, float]:
        link = cls(float(outcome.y.mean()), target_spread(outcome))
        return link, link.mean - float(scores.mean())

    def targets(self, y: np.ndarray) -> np.ndarray:
        return (y[:, None] - self.mean) / self.spread

    def calibrated(self, scores: np.ndarray, y: np.ndarray) -> tuple[Self, float]:
        return self, float(np.sum(y - scores[:, 0])) / (len(y) + BRIDGE_PRIOR)

    def table(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        return {"predicted": predictions[:, 0]}

    def describe(self, sureness: float) -> list[str]:
        return ["The score is the predicted value."]


@dataclass(frozen=True, eq=False)
class SurvivalLink(Link):
    """The score is the risk, a log hazard ratio, and survival is exp(−H(t) × exp(risk)).

    Attributes
    ----------
    times, hazards : arrays
        The cumulative hazard H of the average training patient, whose risk is zero.
    cut_offs : array of shape (2,)
        The risks that part the training samples into thirds.
    horizon : float
        The time at which `table` gives survival.
    spread : float
        Of the training samples' martingale residuals.
    unit : str
        Of the times, or empty if it is not known.
    """

    kind, task, fields, bridge = "survival", "survival", ("time", "event"), 20

    times: np.ndarray
    hazards: np.ndarray
    cut_offs: np.ndarray
    horizon: float
    spread: float
    unit: str = ""

    @classmethod
    def fit(
        cls, outcome: Any, scores: np.ndarray, patients: np.ndarray, **found: float
    ) -> tuple[Self, float]:
        risks = scores[:, 0] - scores.mean()
        times, hazards = outcome.baseline(risks, patients)
        cut_offs = np.quantile(risks, [1 / 3, 2 / 3])
        link = cls(times, hazards, cut_offs, outcome.horizon, target_spread(outcome))
        return link, -float(scores.mean())

    def in_own_terms(self, data: Dataset) -> Dataset:
        """A cohort with its times in the panel's unit.

        Times of no stated unit are taken to be in it, unless they are ninefold off: the nearest
        units that sheets often use, months and years, are twelvefold apart.
        """
        if not self.unit or not isinstance(data, Dataset) or data.time is None:
            return data
        if not (data.time_unit or 1 / 9 < data.time.median() / self.horizon < 9):
            raise GeneselError(
                f"The panel predicts survival at {moment(self.horizon, self.unit)}, but the median "
                f"time in {data.name} is {data.time.median():g}. Name its unit with "
                f"{option('time_unit')}."
            )
        return data.in_unit(self.unit)

    def _events(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's events, and those expected of the average training patient."""
        expected = np.interp(y["time"], self.times, self.hazards)
        return y["event"] & (y["time"] <= self.times[-1]), expected

    def targets(self, y: np.ndarray) -> np.ndarray:
        events, expected = self._events(y)
        surprises = events - expected
        # A surprise that many samples share is their population's, and not their genes'.
        surprises -= surprises.mean() * expected.sum() / (expected.sum() + BRIDGE_PRIOR)
        return surprises[:, None] / self.spread

    def calibrated(self, scores: np.ndarray, y: np.ndarray) -> tuple[Self, float]:
        """The baseline moves towards the samples' rate of events, by more the more they have."""
        events, usual = self._events(y)
        expected = usual @ relative_hazard(scores[:, 0])
        factor = (events.sum() + BRIDGE_PRIOR) / (expected + BRIDGE_PRIOR)
        return replace(self, hazards=self.hazards * factor), 0.0

    def predict(self, scores: np.ndarray, sureness: Any = 1.0) -> np.ndarray:
        """Two columns: the risk, and the log hazard ratio that survival is taken from."""
        return np.c_[scores, scores * sureness]

    def held_out(self, predictions: np.ndarray, calls: np.ndarray, outcome: Any) -> np.ndarray:
        thirds = (np.searchsorted(self.cut_offs, predictions[:, 0]) + 0.5) / 3
        baseline = np.interp(outcome.hazard_times, self.times, self.hazards)
        return np.c_[predictions[:, 0], thirds, relative_hazard(predictions[:, 1:]) * baseline]

    @property
    def _hazard(self) -> float:
        return float(np.interp(self.horizon, self.times, self.hazards))

    def table(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "risk": predictions[:, 0],
            "risk_group": risk_groups(predictions[:, 0], self.cut_offs),
            f"survival_at_{self.horizon:g}": np.exp(
                -self._hazard * relative_hazard(predictions[:, 1])
            ),
        }

    def describe(self, sureness: float) -> list[str]:
        (low, high), hazard, then = self.cut_offs, self._hazard, moment(self.horizon, self.unit)
        return [
            "The score is the risk: the log hazard ratio to the average training patient. "
            f"Below {low:.4f} it is low, above {high:.4f} high, and between them intermediate.",
            f"The chance of no event by {then} is exp(−{hazard:.4g} × exp(score)).",
            _ELSEWHERE.format(sureness, "chance"),
        ]


LINKS: dict[str, type[Link]] = {link.kind: link for link in (ClassLink, ValueLink, SurvivalLink)}
_ELSEWHERE = (
    "For a sample from another platform, as genesel predict marks it, multiply the score by "
    "{:.4f} before taking that {}."
)


def target_spread(outcome: Any) -> float:
    """The unit of the outcome's targets: their standard deviation within blocks, if one column."""
    targets = centred_within(outcome.targets, outcome.blocks)
    return float(targets.std()) or 1.0 if targets.shape[1] == 1 else 1.0


def _positive_mean(estimate: float, error: float) -> float:
    """The mean of a normal estimate whose negative values stand for zero: nothing was learnt."""
    z = estimate / error if error else 0.0
    return float(estimate * ndtr(z) + error * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
