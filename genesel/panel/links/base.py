"""What every link offers a panel. Nothing else in a panel knows the kind of outcome."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ...dataset import Dataset
from ...errors import GeneselError, in_words, option
from ...outcomes import Outcome
from ...outcomes.blocks import centred_within
from ...selection.regression import Likelihood
from ..file import with_arrays

BRIDGE_PRIOR = 30  # samples or events at which a new platform's own outcomes are half believed
EFFECT_DOUBT = 0.45  # how far a gene's effect varies between platforms, as a share of the typical


@dataclass(frozen=True, eq=False)
class Link:
    """The identity. Each subclass serves one `kind` of outcome."""

    kind: ClassVar[str]
    noun: ClassVar[str]  # as in "a panel for survival"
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
        factor = positive_mean(slopes[0], np.sqrt(variances[0, 0])) / spread
        others = likelihood.fit(covariates, offset=factor * held_out[:, 0])[0]
        return factor, others[None], {}

    @classmethod
    def fit(
        cls, outcome: Any, scores: np.ndarray, patients: np.ndarray, **found: float
    ) -> tuple[Self, float]:
        """The link for the training samples' scores, and the constant to add to those."""
        raise NotImplementedError

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**with_arrays(stored))

    def named(self, outcome: Any) -> Self:
        """With the names and units of the training samples' outcome, which an estimator lacks."""
        return self

    @property
    def task(self) -> str:
        return self.noun

    @property
    def rising(self) -> str:
        """What a higher score speaks for."""
        return "a higher value"

    def in_own_terms(self, data: Dataset) -> Dataset:
        """A cohort with its outcome in the units that the link was fitted in."""
        return data

    def outcomes(self, data: Dataset) -> np.ndarray:
        """What is known of some samples, as the model takes it."""
        self._check_known(data)
        return data.outcome.y

    def _check_known(self, data: Dataset) -> None:
        if any(getattr(data, name) is None for name in self.fields):
            options = in_words(option("label" if name == "y" else name) for name in self.fields)
            raise GeneselError(
                f"This takes the outcome, which {data.name} lacks. Name it with {options}."
            )

    def outcome_of(self, data: Dataset) -> Outcome:
        """The same as an Outcome."""
        return data.outcome

    def check_bridge(self, data: Dataset) -> None:
        """Refuse outcomes that a calibration cannot learn from."""

    @staticmethod
    def groups(y: np.ndarray) -> np.ndarray:
        """A code for each set of samples whose genes should be alike."""
        return np.zeros(len(y), dtype=int)

    def scored(self, data: Dataset, called: np.ndarray) -> np.ndarray:
        """A mask of the samples that a validation scores, of which these were `called`."""
        return called

    def targets(self, y: np.ndarray) -> np.ndarray:
        """New samples' outcomes, in the units of the model's `effects`."""
        raise NotImplementedError

    def population(self, prevalence: Any) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the covariance of the targets, among patients like those of training."""
        return np.zeros(1), np.ones((1, 1))

    def assumed(self, prevalence: Any) -> str:
        """What a calibration without outcomes takes for granted, in words."""
        return "patients like those of the study"

    def calibrated(
        self, model: Any, scores: np.ndarray, y: Any, prevalence: Any
    ) -> tuple[Self, float]:
        """`fit`'s two results where a few samples have these scores from the moved `model`.

        Their outcomes are y, or if that is None they have roughly this `prevalence`.
        """
        raise NotImplementedError

    def moved_cut_off(self, model: Any, scores: np.ndarray, prevalence: Any) -> str:
        """The calls that a file would get, in words, if they are far from those to expect."""
        return ""

    def predict(self, scores: np.ndarray, sureness: Any = 1.0) -> np.ndarray:
        """Predictions as the outcome scores them. `sureness` is below 1 on another platform."""
        return scores

    def held_out(self, predictions: np.ndarray, calls: np.ndarray, outcome: Any) -> np.ndarray:
        """Predictions in the form of `Outcome.held_out`. A call of −1 is a refusal."""
        return predictions

    def calls(self, predictions: np.ndarray) -> np.ndarray:
        """Each sample's call, as a place among the classes; 0 where there are none."""
        return np.zeros(len(predictions), dtype=int)

    @property
    def contrasts(self) -> pd.DataFrame:
        """A named row for each score that people read, made of the model's scores."""
        return pd.DataFrame([[1.0]], ["score"])

    def table(
        self, scores: np.ndarray, predictions: np.ndarray, calls: Any, prevalence: Any = None
    ) -> pd.DataFrame:
        """The columns that `Panel.predict` gives, with any `attrs["notes"]` on them.

        With None for the `calls`, it leaves out what holds only on the panel's own platform.
        """
        self._refuse(prevalence)
        return self._table(predictions, calls is not None)

    def heading(self, column: str) -> str:
        """For readers, a column of `table` that is a probability."""
        return column.replace("at_prevalence_", "At prevalence: ", 1)

    @staticmethod
    def _refuse(prevalence: Any) -> None:
        if prevalence:
            raise GeneselError(f"{option('prevalence')} is for classes, and this panel has none.")

    def _table(self, predictions: np.ndarray, at_home: bool) -> pd.DataFrame:
        raise NotImplementedError

    def describe(self, at_home: bool = True) -> list[str]:
        """From the score to the answer, in words for the hand-over sheet."""
        raise NotImplementedError

    def formulas(self, scores: list[str], names: list[str]) -> dict[str, str]:
        """The same for a spreadsheet, given the cells of the `contrasts` and of any classes."""
        return {"predicted": scores[0]}


def target_spread(outcome: Any) -> float:
    """The unit of the outcome's targets: their standard deviation within blocks, if one column."""
    targets = centred_within(outcome.targets, outcome.blocks)
    return float(targets.std()) or 1.0 if targets.shape[1] == 1 else 1.0


def positive_mean(estimate: float, error: float) -> float:
    """The mean of a normal estimate whose negative values stand for zero: nothing was learnt."""
    z = estimate / error if error else 0.0
    return float(estimate * ndtr(z) + error * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
