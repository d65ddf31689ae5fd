"""A number, scored by R²."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import GeneselError, counted, option
from .base import DRIFT, Expected, Outcome, Titled
from .blocks import centred_within, small_ones_merged
from .intervals import Resampling, Z

FEWEST_PATIENTS = 10


@dataclass(frozen=True, eq=False)
class Value(Outcome):
    """The first column of predictions is the predicted number."""

    kind, headline, title, noun = "value", "r2", "R²", "outcome"
    rising = "a higher value"
    introduction = "given as"
    scoring = ("pooled_values", "fisher")
    ranking, ranking_title, unranked, useful = "correlation", "correlation", 0.0, 0.35
    ratio, predicts_risks = "change", False

    def _in_block(self, values: np.ndarray, statistic: str) -> np.ndarray:
        """For each sample, a statistic of its block; of all samples where blocks fix the number."""
        return pd.Series(values).groupby(self.usable_blocks).transform(statistic).to_numpy()

    @cached_property
    def strata(self) -> np.ndarray:
        """Above the block's median or not. Where that is the highest value, below it or not."""
        median, highest = (self._in_block(self.y, each) for each in ("median", "max"))
        upper = np.where(highest > median, self.y > median, self.y >= median)
        return np.unique(upper, return_inverse=True)[1]

    @property
    def targets(self) -> np.ndarray:
        return self.y[:, None]

    @property
    def inseparable(self) -> bool:
        """Whether the number is the same throughout each block."""
        if self.blocks is None:
            return False
        return len(set(zip(self.blocks, self.y, strict=True))) == len(set(self.blocks))

    def describe(self) -> str:
        """The mean and spread, to two digits of the spread. The extremes are single patients."""
        if len(self.y) < FEWEST_PATIENTS or not np.ptp(self.y):
            return "a number"
        digits = 1 - int(np.floor(np.log10(self.y.std())))
        mean, spread = np.round([self.y.mean(), self.y.std(ddof=1)], digits)
        return f"a number with mean {mean:z.12g} and standard deviation {spread:.12g}"

    def check_folds(self, patients: np.ndarray, n_folds: int) -> None:
        if self.y.min() == self.y.max():
            raise GeneselError(f"Every sample has the value {self.y[0]:g}: nothing to predict.")
        if (count := len(np.unique(patients))) < FEWEST_PATIENTS:
            raise GeneselError(
                f"There are too few patients to learn from: {counted(count, 'patient')}, and it "
                f"takes at least {FEWEST_PATIENTS}."
            )
        if count < n_folds:
            raise GeneselError(
                f"{count} patients are too few for {n_folds} folds. Use {option('folds', count)}."
            )

    def check_given_folds(self, patients: np.ndarray, folds: np.ndarray) -> None:
        self.check_folds(patients, 2)

    def _squares(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's squared error, and its squared distance from the mean.

        With blocks both are taken from the block's mean, so that knowing the block earns nothing.
        """
        error, spread = self.y - predictions[:, 0], self.y - self.y.mean()
        if self.blocks is not None and not self.inseparable:
            error, spread = centred_within(error, self.blocks), centred_within(spread, self.blocks)
        return error**2, spread**2

    def score(self, predictions: np.ndarray, folds: np.ndarray | None = None) -> float:
        error, spread = self._squares(predictions)
        return float(1 - error.sum() / spread.sum()) if np.ptp(self.y) else self.chance

    def influence(self, predictions: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        error, spread = self._squares(predictions)
        total = spread.sum() if np.ptp(self.y) else np.inf
        return (spread * error.sum() / total - error) / total

    def recalibrated(self, predictions: np.ndarray) -> np.ndarray:
        """With the mean and spread of each block's numbers."""
        in_block = replace(self, blocks=small_ones_merged(self.block_codes))._in_block
        given = predictions[:, 0] - in_block(predictions[:, 0], "mean")
        own, wanted = (in_block(each, "std") for each in (given, self.y))
        stretch = np.divide(wanted, own, out=np.zeros(len(own)), where=own > 0)
        return (in_block(self.y, "mean") + stretch * given)[:, None]

    def drift(self, predictions: np.ndarray, resampling: Resampling) -> str:
        """The mean comes first, because an R² within blocks is blind to a constant error."""
        (seen, _, high), due = self.expected(predictions, None, None, None).means(resampling)
        if abs(seen - due) > max(high - seen, np.sqrt(DRIFT * self.y.var())):
            way = "low" if seen > due else "high"
            gap = np.format_float_positional(abs(seen - due), 2, fractional=False, trim="-")
            return f"its scale has moved, so that its values are too {way} by {gap} on average"
        return super().drift(predictions, resampling)

    def estimates(self, predictions: np.ndarray, resampling: Resampling) -> dict[str, float]:
        """The envelope of Fisher's interval for √R² and of the margin that the influence gives.

        Fisher's is what normal errors would give, so a nearly flat prediction, which has little
        influence, cannot beat chance by luck. The influence allows for outliers. Folds that train
        on each other can double the variance; their own scatter is too erratic a guide to an R².
        """
        score, influence = self.repeated(predictions, resampling.folds)
        reach = Z * np.sqrt(2 if resampling.n_folds > 1 else 1)
        margin = reach * resampling.patient_error(influence)
        if resampling.by_cohort:
            margin = max(margin, resampling.margin(influence))
        half = reach / np.sqrt(max(len(np.unique(resampling.patients)) - 3, 1))
        roots = np.tanh(np.arctanh(np.sqrt(np.clip(score, 0, 1 - 1e-12))) + np.array([-half, half]))
        low, high = roots * np.abs(roots)
        low, high = min(low, score - margin), min(max(high, score + margin), 1)
        # The final model learns from more samples, which a weak R² grows with.
        high *= resampling.growth / (1 + high * (resampling.growth - 1))
        r = self.ranked(predictions, resampling.folds)[0]
        ends = np.tanh(np.arctanh(r * (1 - 1e-12)) + np.array([-half, half]))
        correlation = self._with_ends(self.ranking, r, *ends)
        return self._with_ends(self.headline, score, float(low), float(high)) | correlation

    def ranked(self, predictions: np.ndarray, folds: np.ndarray) -> tuple[float, np.ndarray]:
        """Pearson's correlation within blocks."""
        both = centred_within(np.c_[self.y, predictions[..., 0].T], self.blocks)
        both /= np.maximum(np.linalg.norm(both, axis=0), 1e-300)
        truth, given = both[:, :1], both[:, 1:]
        r = np.sum(truth * given, axis=0)
        return float(r.mean()), (truth * given - r * (truth**2 + given**2) / 2).T

    @staticmethod
    def characteristics(data: Any) -> tuple[Titled, Titled]:
        return {f"Outcome: {data.value.name or 'value'}": data.value}, {}

    def to_confirm(self, given: np.ndarray, scores: dict, shares: Any, positive: Any) -> dict:
        return {self.title: ("r2", scores["r2"], None)}

    def regress(self, X: np.ndarray, blocks: np.ndarray, column: int) -> np.ndarray:
        """Least squares, with White's variances. A column that never varies has no slope."""
        X, y = centred_within(X, blocks), centred_within(self.y, blocks)
        solver = np.linalg.pinv(X)
        found = np.array([solver @ y, solver**2 @ (y - X @ (solver @ y)) ** 2])
        return np.where(X.any(axis=0), found, np.nan)

    @staticmethod
    def as_ratio(slopes: pd.DataFrame) -> pd.DataFrame:
        return slopes

    def expected(
        self, predictions: np.ndarray, positive: object, shares: Any, horizon: float | None
    ) -> Expected:
        everyone = np.full(len(self.y), 1 / len(self.y))
        return Expected("mean", predictions[..., 0], self.y, everyone, everyone)

    @staticmethod
    def intercept(expected: Expected, observed: float) -> float:
        return float(observed - expected.predicted.mean())

    @staticmethod
    def unfit_model(model: Any) -> str:
        return "a regressor" * (model.__sklearn_tags__().estimator_type == "classifier")

    def table(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        return {"value": self.y, "predicted": predictions[:, 0]}
