"""The cut-off that gives one class a needed sensitivity or specificity."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from ..engine.training import Training
from ..errors import GeneselError, check_choice, option
from ..outcomes import Classes, Outcome, Resampling
from ..scoring import fold_codes

INNER_FOLDS = 5
SPREAD_PRIOR = 4  # samples that the training spread of the scores is worth on another platform


@dataclass(frozen=True)
class Threshold:
    """A sample is called `positive` when its probability of that class is `cutoff` or more.

    That probability is the one on the panel's own platform, so the cut-off is a fixed score. After
    calibration it rests on so many `samples` of the class that it must catch, and on a `variance`
    of their scores with so many degrees of `freedom`. It allows for a share of that class being
    `lost` at any cut-off, as samples with a wrong label are.
    """

    positive: str
    measure: str  # "sensitivity" or "specificity"
    needed: float
    cutoff: float = 0.5
    samples: float = 0.0
    variance: float = 0.0
    freedom: float = 0.0
    lost: float = 0.0

    @classmethod
    def asked(
        cls,
        outcome: Outcome,
        positive: object = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
    ) -> Self | None:
        """The user's request, checked and not yet fitted, or None if it needs no cut-off."""
        needs = {"sensitivity": sensitivity, "specificity": specificity}
        needs = {measure: needed for measure, needed in needs.items() if needed is not None}
        if positive is None and not needs:
            return None
        if not isinstance(outcome, Classes):
            raise GeneselError(f"An operating point takes classes, named by {option('label')}.")
        if positive is None or len(needs) > 1:
            raise GeneselError(
                f"An operating point takes the class to detect, as {option('positive')}, and one "
                f"of {option('sensitivity', 0.9)} and {option('specificity', 0.9)}."
            )
        check_choice("positive class", str(positive), list(map(str, outcome.classes)))
        if not needs:
            return None
        ((measure, needed),) = needs.items()
        if not (isinstance(needed, Real) and 0 < float(needed) < 1):
            raise GeneselError(
                f"{option(measure)} must lie between 0 and 1, such as 0.9, not {needed!r}."
            )
        return cls(str(positive), measure, float(needed))

    @property
    def sign(self) -> int:
        """1 if the samples to catch lie above the cut-off, and −1 if below."""
        return 1 if self.measure == "sensitivity" else -1

    def column(self, classes: Any) -> int:
        """Where the positive class stands among these."""
        return list(map(str, classes)).index(self.positive)

    def calls(self, probabilities: np.ndarray, classes: Any) -> np.ndarray:
        """The positive class where it reaches the cut-off, and elsewhere the likeliest other."""
        ranked, column = np.array(probabilities, dtype=float), self.column(classes)
        ranked[:, column] = np.where(ranked[:, column] >= self.cutoff, np.inf, -np.inf)
        return np.asarray(classes)[ranked.argmax(axis=1)]

    def fit(self, training: Training, fit: Callable[[Training], Any]) -> Self:
        """With the cut-off that a method's inner held-out predictions call for."""
        data, outcome = training.data, training.outcome
        folds = fold_codes(INNER_FOLDS, outcome.strata, training.groups, training.seed)
        probabilities = np.empty(outcome.targets.shape)
        for fold in range(folds.max() + 1):
            held = folds == fold
            inner = Training(
                data.take(~held), training.settings, training.seed, training.preprocessed
            )
            given = fit(inner).predict(data.take(held).without_outcome())
            probabilities[held] = outcome.scorable(given, inner.outcome)
        return self.placed(probabilities, outcome, data.patients)

    def placed(self, probabilities: np.ndarray, outcome: Any, patients: np.ndarray) -> Self:
        """With the cut-off that these held-out probabilities call for.

        A new patient falls below the k-th lowest of m with probability k / (m + 1), which settles
        k. The cut-off then moves halfway to the nearest sample of the other side, which is free.
        """
        column, sign = self.column(outcome.classes), self.sign
        scores = sign * probabilities[:, column]
        own = (outcome.strata == column) == (sign == 1)
        weights = outcome.natural_weights * own
        weights = weights if weights.any() else 1.0 * own
        m = Resampling(np.zeros((1, len(own))), patients).effective_patients(weights)
        k = max(np.floor((1 - self.needed) * (m + 1) + 1e-9), 1)
        edge = np.quantile(scores, min(k / m, 1) - 1e-9, weights=weights, method="inverted_cdf")
        beyond = scores[~own & (scores < edge)]
        halfway = (edge + beyond.max()) / 2 if len(beyond) else edge
        return replace(self, cutoff=float(sign * min(halfway, np.nextafter(edge, -np.inf))))

    def with_spread(self, expected: float, squares: float, freedom: int, again: bool) -> Self:
        """With the scores' variance in a calibration, beside the `expected` or the last one's."""
        prior, before = (self.variance, self.freedom) if again else (expected, SPREAD_PRIOR)
        variance = (before * prior + squares) / (before + freedom) + 1e-12
        return replace(self, variance=float(variance), freedom=before + freedom)

    @property
    def _deviations(self) -> float:
        """Student's prediction limit, which a new patient passes as often as is needed."""
        needed = min(self.needed / (1 - self.lost), (1 + self.needed) / 2)
        return float(stdtrit(self.freedom, needed) * np.sqrt(1 + 1 / self.samples))

    @property
    def margin(self) -> float:
        """How far the cut-off lies from the mean score of the class that it must catch."""
        return self._deviations * np.sqrt(self.variance)

    @property
    def least(self) -> float:
        """The rate that the cut-off reaches in 19 of 20 calibrations on as many samples."""
        error = np.sqrt(1 / self.samples + self._deviations**2 / (2 * self.freedom))
        return float(ndtr(self._deviations - ndtri(0.95) * error) * (1 - self.lost))

    def describe(self, at_home: bool = True) -> str:
        needed = f"{100 * self.needed:g}% {self.measure}"
        if not at_home:
            return (
                f"The cut-off for {needed} does not hold here until the panel is calibrated, so "
                "`predicted` is only the likeliest class."
            )
        text = (
            f"A sample is called {self.positive} when p_{self.positive} is {self.cutoff:.4g} or "
            f"more, a cut-off chosen for {needed}."
        )
        if not self.samples:
            return text
        more = 10 * int(np.ceil(self.samples / 5) + 1)
        surer = replace(self, samples=more, freedom=2 * more - 2 + SPREAD_PRIOR)
        return (
            f"{text} With the samples that calibrated it, the true {self.measure} may be as low "
            f"as {self.least:.0%}; {more} samples of each class would raise that to "
            f"{surer.least:.0%}."
        )
