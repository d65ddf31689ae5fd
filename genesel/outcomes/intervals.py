"""The uncertainty of a cross-validated score."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

Z = float(special.ndtri(0.975))


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `n` independent trials."""
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    half = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


def enough_digits(form: str, *rows: Any) -> str:
    """A format with more decimals, up to three, until each row's different figures read apart.

    A row is an estimate, the ends of its interval, and what they are set against, such as zero.

    >>> enough_digits("{:.2f}", [0.012, 0.006, 0.014, 0]), enough_digits("{:.0%}", [1, 0.9, 1])
    ('{:.3f}', '{:.0%}')
    """
    figures = [np.unique(np.round(row, 9)) for row in rows]
    for _ in range(3):
        if any(len(set(map(form.format, row))) < len(row) for row in figures):
            form = re.sub(r"(?<=\.)\d", lambda digits: str(int(digits[0]) + 1), form)
    return form


@dataclass(frozen=True, eq=False)
class Resampling:
    """How the samples were held out. One fold stands for a frozen model on a new cohort.

    Where the folds are cohorts, intervals are for the next laboratory; see `observed`.
    """

    folds: np.ndarray  # each sample's fold, shaped (repeats, samples)
    patients: np.ndarray
    by_cohort: bool = False

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def growth(self) -> float:
        """How many times more samples the final model learns from than those of the folds."""
        return self.n_folds / max(self.n_folds - 1, 1)

    @property
    def observed(self) -> Self:
        """For what these very cohorts show: patients vary, and the laboratories are given."""
        return replace(self, folds=0 * self.folds, by_cohort=False) if self.by_cohort else self

    def take(self, rows: Any) -> Self:
        return replace(self, folds=self.folds[:, rows], patients=self.patients[rows])

    def fold_error(self, fold_scores: np.ndarray) -> tuple[float, float]:
        """Nadeau and Bengio's standard error for the scores of all repeats' folds, and its freedom.

        Training sets overlap, so more repeats cannot shrink it to nothing. For k cohorts it is
        the error of predicting one more, s √(1 + 1/k), with k − 1 degrees of freedom.
        """
        scores = fold_scores[np.isfinite(fold_scores)]
        if len(scores) < 2 or self.n_folds < 2:
            return 0.0, np.inf
        inflation = 1 / len(scores) + (1 if self.by_cohort else 1 / (self.n_folds - 1))
        return float(np.sqrt(inflation * scores.var(ddof=1))), len(scores) - 1

    def fold_margin(self, fold_scores: np.ndarray) -> float:
        """Half the width of that error's 95% interval."""
        error, freedom = self.fold_error(fold_scores)
        return float(error * special.stdtrit(freedom, 0.975))

    def error(self, influence: np.ndarray) -> tuple[float, float]:
        """The standard error and freedom of a score with this influence, (repeats, samples).

        A few folds can agree by luck, so it is never less than the error over patients.
        """
        # A fold's score is off the whole's by its samples' mean influence, times all the samples.
        repeats = zip(influence, self.folds, strict=True)
        means = [own[row == fold].mean() for own, row in repeats for fold in np.unique(row)]
        error, freedom = self.fold_error(np.array(means) * len(self.patients))
        return max(error, self.patient_error(influence)), freedom

    def patient_error(self, influence: np.ndarray) -> float:
        """The standard error if patients were independent, as they are for a frozen model."""
        return float(np.linalg.norm(np.bincount(self.patients, influence.mean(axis=0))))

    def margin(self, influence: np.ndarray) -> float:
        """Half the width of that error's 95% interval."""
        error, freedom = self.error(influence)
        return float(error * special.stdtrit(freedom, 0.975))

    def effective_patients(self, weights: np.ndarray) -> float:
        """Kish's effective size of a weighted mean, where a patient's samples may all agree."""
        totals = np.bincount(self.patients, weights)
        return float(totals.sum() ** 2 / (totals @ totals))

    def share_interval(
        self, share: float, trials: float, margin: float, chance: float
    ) -> tuple[float, float]:
        """The envelope of Wilson's interval and of ± `margin`, for the final model.

        That model learns from more samples, and on the probit scale a weak signal's lead over
        chance grows as the root of their number, so the upper end is raised by as much.
        """
        low, high = wilson_interval(share, trials)
        if self.by_cohort:  # as in `error`: a few cohorts can agree by luck
            margin = max(margin, (high - low) / 2 / Z * special.stdtrit(self.n_folds - 1, 0.975))
        low, high = max(0.0, min(low, share - margin)), min(1.0, max(high, share + margin))
        if not 0 < chance < 1:
            return low, high
        lead = (special.ndtri(high) - special.ndtri(chance)) * np.sqrt(self.growth)
        return low, max(high, float(special.ndtr(special.ndtri(chance) + lead)))
