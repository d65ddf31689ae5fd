"""What every kind of outcome offers the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from ..errors import GeneselError, option
from .blocks import codes_of
from .intervals import Resampling, Z, enough_digits

DRIFT = 0.05  # of a score or a risk: less is not worth a calibration, however sure it is

Titled = dict[str, pd.Series]


class Expected(NamedTuple):
    """What was predicted of each sample beside what happened, with weights that sum to 1."""

    what: str  # as in "Observed deaths by 5 years"
    predicted: np.ndarray  # shaped (repeats, samples)
    observed: np.ndarray
    weights: np.ndarray  # of the observations: 0 where a sample was censored too early
    shares: np.ndarray  # of the predictions

    def means(self, resampling: Resampling) -> tuple[np.ndarray, float]:
        """The observed mean with the ends of a 95% interval for its gap, and the predicted mean."""
        predicted = self.predicted.mean(axis=0)
        seen, due = self.weights @ self.observed, self.shares @ predicted
        influence = self.weights * (self.observed - seen) - self.shares * (predicted - due)
        return seen + np.array([0, -Z, Z]) * resampling.patient_error(influence[None]), due


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """The samples' outcomes. Samples are compared only within a block: a batch of a cohort.

    Predictions are arrays of shape (samples, width).
    """

    kind: ClassVar[str]
    headline: ClassVar[str]  # the summary's leading column
    title: ClassVar[str]  # the same, for readers
    form: ClassVar[str] = "{:z.2f}"  # how it is written
    noun: ClassVar[str]  # as in "follows the class"
    rising: ClassVar[str]  # as in "higher with a worse outcome"
    introduction: ClassVar[str]  # between "The outcome was" and `describe()`
    scoring: ClassVar[tuple[str, ...]]  # its sentences in data/manuscript.toml
    # The summary's column that needs no cut-off or scale, its title, and what guessing gives.
    ranking: ClassVar[str]
    ranking_title: ClassVar[str]
    unranked: ClassVar[float] = 0.5
    # The least that is worth an assay. AUC 0.7, C 0.6 and r = 0.35 are about equally strong.
    useful: ClassVar[float]
    ratio: ClassVar[str]  # what `as_ratio` gives
    makes_calls: ClassVar[bool] = False
    predicts_risks: ClassVar[bool] = True

    y: np.ndarray  # what an estimator's `fit` gets
    blocks: np.ndarray | None

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """Codes from 0 that every fold should hold in equal shares."""

    @property
    @abstractmethod
    def targets(self) -> np.ndarray:
        """Numbers that a linear model of the outcome would fit, shaped (samples, any)."""

    @property
    def chance(self) -> float:
        """The headline score of guessing."""
        return self.unranked

    @property
    def block_codes(self) -> np.ndarray:
        """`blocks`, or one block of all samples."""
        return np.zeros(len(self.y), dtype=int) if self.blocks is None else self.blocks

    @property
    def usable_blocks(self) -> np.ndarray:
        """`block_codes`, or one block of all samples if the blocks are `inseparable`."""
        return self.block_codes * (not self.inseparable)

    @abstractmethod
    def describe(self) -> str:
        """The outcome in a few words."""

    @abstractmethod
    def check_folds(self, patients: np.ndarray, n_folds: int) -> None:
        """Refuse a study that is too small for so many folds."""

    @abstractmethod
    def score(self, predictions: np.ndarray, folds: np.ndarray | None = None) -> float:
        """The headline score, higher being better. `folds` says which model made each row."""

    @abstractmethod
    def influence(self, predictions: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        """How far each sample moves the headline score. It sums to zero."""

    @abstractmethod
    def estimates(self, predictions: np.ndarray, resampling: Resampling) -> dict[str, float]:
        """Scores with `_low` and `_high`, from predictions shaped (repeats, samples, width).

        The headline and its ends come first.
        """

    @abstractmethod
    def table(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        """Columns that give each sample's outcome and its prediction."""

    @property
    def task(self) -> str:
        """What a good panel can do, as in "five genes can ..."."""
        return f"predict the {self.target_names[0]}"

    @property
    def inseparable(self) -> bool:
        """Whether the blocks leave some part of the outcome with nothing to be compared with."""
        return False

    @staticmethod
    @abstractmethod
    def characteristics(data: Any) -> tuple[Titled, Titled]:
        """A Dataset's outcome for a table of patients: its numbers, and a mask for each level."""

    def direction(self, positive: object) -> np.ndarray:
        """How a signature's one score enters that of each target."""
        if positive is not None:
            raise GeneselError(
                f"{option('positive')} is for classes. Here a signature's higher score must mean "
                f"{self.rising}: if it means the opposite, turn its weights' signs."
            )
        return np.ones(1)

    def linear(self, predictions: np.ndarray) -> np.ndarray:
        """Held-out predictions on the scale of `regress`, with a column for each target."""
        return predictions[..., :1]

    def linear_names(self, positive: object = None) -> dict[int, str]:
        """The columns of `linear` that are worth reporting, by what they are."""
        return {0: "Value"}

    @abstractmethod
    def regress(self, X: np.ndarray, blocks: np.ndarray, column: int) -> np.ndarray:
        """A target's regression on X within blocks: a row of slopes, and one of their variances."""

    @staticmethod
    def as_ratio(slopes: pd.DataFrame) -> pd.DataFrame:
        """NaN in the rows that the data leave unbounded, as for a level without any event."""
        return slopes.where(slopes.abs().max(axis=1) < 20, axis=0).apply(np.exp)

    @abstractmethod
    def expected(
        self, predictions: np.ndarray, positive: object, shares: Any, horizon: float | None
    ) -> Expected | None:
        """The risk of the `positive` class or of the event by the `horizon`, or the number.

        `shares(sizes)` gives the classes' shares where the test is used. None without a class,
        or without a sample of it.
        """

    @staticmethod
    def intercept(expected: Expected, observed: float) -> float:
        """What must be added to the predicted log odds for their mean risk to be `observed`."""
        from scipy.optimize import brentq  # slow to import, and reading does not need it

        odds = special.logit(np.clip(expected.predicted, 1e-6, 1 - 1e-6))

        def excess(shift: float) -> float:
            return np.mean(special.expit(odds + shift) @ expected.shares) - observed

        return brentq(excess, -40, 40) if 1e-9 < observed < 1 - 1e-9 else np.nan

    def ranked(self, predictions: np.ndarray, folds: np.ndarray) -> tuple[float, np.ndarray]:
        """`repeated`, for the score that `ranking` names."""
        return self.repeated(predictions, folds)

    def changes(self, effects: np.ndarray, spreads: np.ndarray, in_folds: bool) -> pd.DataFrame:
        """How genes with these effects follow the outcome: in numbers, `role` and `change`."""
        r = np.clip(effects[0] / np.maximum(spreads, 1e-12), -1, 1)
        roles = [f"{'higher' if each > 0 else 'lower'} with {self.rising}" for each in r]
        text = [f"{role} (r = {each:z.2f})" for role, each in zip(roles, r, strict=True)]
        return pd.DataFrame({"correlation": r, "role": roles, "change": text})

    @staticmethod
    def either(for_classes: Any, for_a_score: Any) -> Any:
        """Of two estimators, or tables of them, the one that predicts this kind of outcome."""
        return for_a_score

    @staticmethod
    @abstractmethod
    def unfit_model(model: Any) -> str:
        """What it takes instead, if a scikit-learn estimator plainly cannot predict this."""

    @property
    def target_names(self) -> list[str]:
        """What each column of `targets` is."""
        return ["value"]

    def can_fold(self, patients: np.ndarray, n_folds: int) -> bool:
        """Whether `check_folds` lets so many folds pass."""
        try:
            self.check_folds(patients, n_folds)
        except GeneselError:
            return False
        return True

    def recalibrated(self, predictions: np.ndarray) -> np.ndarray:
        """The same ranking, moved to match each block's mix of outcomes but no sample's own."""
        return predictions

    def drift(self, predictions: np.ndarray, resampling: Resampling) -> str:
        """How one frozen model's predictions, (1, samples, width), are clearly off, if they are."""
        given, own = self.repeated(predictions, resampling.folds)
        best, other = self.repeated(self.recalibrated(predictions[0])[None], resampling.folds)
        if best - given <= max(resampling.margin(other - own), DRIFT):
            return ""
        cost = f"{self.title} from {self.format(best)} to {self.format(given)}"
        moved = "cut-off" if self.makes_calls else "scale"
        return f"its {moved} has moved, which lowers its {cost}"

    @abstractmethod
    def to_confirm(self, given: np.ndarray, scores: dict, shares: Any, positive: Any) -> dict:
        """By title, what a validation should measure: its name, its score here and a prevalence."""

    def labelled(self, data: Any) -> Any:
        """A Dataset of these samples, whose outcome is spelt as here."""
        return data

    def at(self, link: Any) -> Self:
        """The same, to be judged at the time that a panel's link predicts for, if it has one."""
        return self

    def adopted(self, predictions: np.ndarray, source: Self, ranking: np.ndarray) -> np.ndarray:
        """Held-out predictions that were made for `source`, some of these samples, as for all."""
        return self.scorable(predictions, source)

    def cautions(self, predictions: np.ndarray, supported: bool) -> list[str]:
        """What the headline hides of predictions shaped (repeats, samples, width)."""
        return []

    def shortfalls(self) -> list[str]:
        """What a cohort with this outcome cannot show of a frozen model."""
        return []

    def check_given_folds(self, patients: np.ndarray, folds: np.ndarray) -> None:  # noqa: B027
        """Refuse a partition in which this outcome cannot be scored."""

    def sureness(self, predictions: np.ndarray) -> float:
        """What ranks predictions that have one score, where scores often tie. Higher is better."""
        return 0.0

    @staticmethod
    def format(score: float) -> str:
        """A headline score for readers."""
        return f"{score:z.2f}".replace("-", "−")

    @classmethod
    def format_apart(cls, *scores: float) -> list[str]:
        """Scores that are read together, with the digits that it takes to tell them apart."""
        write = cls.format if (form := enough_digits(cls.form, scores)) == cls.form else form.format
        return [write(score).replace("-", "−") for score in scores]

    def take(self, rows: Any) -> Self:
        blocks = None if self.blocks is None else self.blocks[rows]
        return replace(self, y=self.y[rows], blocks=blocks)

    def predict(self, estimator: Any, X: Any) -> np.ndarray:
        """The predictions of an estimator that was fitted to this outcome."""
        return np.asarray(estimator.predict(X), dtype=float).reshape(len(X), 1)

    def scorable(self, predictions: np.ndarray, trained: Self) -> np.ndarray:
        """One fold's predictions, in a form that can be scored beside the other folds'.

        `trained` is the outcome of the fold's training samples.
        """
        return predictions

    def held_out(
        self, predictions: np.ndarray, trained: Self, fitted: Callable[[], np.ndarray], split: Any
    ) -> np.ndarray:
        """`scorable`, with all that the other statistics need.

        `fitted()` predicts the training samples, and `split` has the masks `train` and `test`.
        """
        return self.scorable(predictions, trained)

    def interval(self, predictions: np.ndarray, resampling: Resampling) -> list[float]:
        """The headline score, and the ends of its 95% interval."""
        return list(self.estimates(predictions, resampling).values())[:3]

    def repeated(self, predictions: np.ndarray, folds: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean headline score over repeats, and the influence in each."""
        repeats = list(zip(predictions, folds, strict=True))
        score = float(np.mean([self.score(*repeat) for repeat in repeats]))
        return score, np.array([self.influence(*repeat) for repeat in repeats])

    def shuffle(
        self, patients: np.ndarray, rng: np.random.Generator, within: np.ndarray | None = None
    ) -> np.ndarray:
        """For each sample, the row whose outcome it takes; see `Dataset.shuffled`."""
        cells = self.block_codes if within is None else codes_of(self.block_codes, within)
        source = np.unique(patients, return_index=True)[1]
        mixed = np.bincount(patients, self.y != self.y[source[patients]]) > 0
        # A patient whose samples span several blocks swaps with others who span the same ones.
        visited: list[set[int]] = [set() for _ in source]
        for patient, cell in zip(patients.tolist(), cells.tolist(), strict=True):
            visited[patient].add(cell)
        spans = pd.factorize(pd.Series(map(frozenset, visited)))[0]
        source[~mixed] = _shuffled_within(source[~mixed], spans[~mixed], rng)
        own = _shuffled_within(np.arange(len(cells)), codes_of(patients, cells), rng)
        return np.where(mixed[patients], own, source[patients])

    @staticmethod
    def _with_ends(name: str, score: float, low: float, high: float) -> dict[str, float]:
        return {name: score, f"{name}_low": min(low, score), f"{name}_high": max(high, score)}


def _shuffled_within(values: np.ndarray, cells: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = np.empty_like(values)
    shuffled[np.argsort(cells, kind="stable")] = values[np.lexsort((rng.random(len(cells)), cells))]
    return shuffled
