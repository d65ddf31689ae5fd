"""From a score to a number."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ...cohorts.covariates import plausible_range
from ...dataset import Dataset
from ...errors import GeneselError, listing
from .base import BRIDGE_PRIOR, Link, target_spread


@dataclass(frozen=True, eq=False)
class ValueLink(Link):
    """The score is the predicted number, which in training had this `mean` and `spread`.

    A number beyond its `limits` is taken for a mistake; see `plausible_range`.
    """

    kind, noun, fields, bridge = "value", "a number", ("value",), 10

    mean: float
    spread: float
    limits: Any

    @classmethod
    def fit(
        cls, outcome: Any, scores: np.ndarray, patients: np.ndarray, **found: float
    ) -> tuple[Self, float]:
        link = cls(float(outcome.y.mean()), target_spread(outcome), plausible_range(outcome.y))
        return link, link.mean - float(scores.mean())

    def targets(self, y: np.ndarray) -> np.ndarray:
        return (y[:, None] - self.mean) / self.spread

    def check_bridge(self, data: Dataset) -> None:
        values, (low, high) = pd.Series(self.outcomes(data), data.X.index), self.limits
        if len(odd := values[~values.between(low, high)]):
            raise GeneselError(
                f"The outcome of {listing(odd.index)} is far from any in training: it is "
                f"{odd.iloc[0]:g}, and the panel takes {low:g} to {high:g}. Check its unit, and "
                "leave out samples whose outcome is unknown."
            )

    def calibrated(
        self, model: Any, scores: np.ndarray, y: Any, prevalence: Any
    ) -> tuple[Self, float]:
        self._refuse(prevalence)
        return self, 0.0 if y is None else float(np.sum(y - scores[:, 0])) / (len(y) + BRIDGE_PRIOR)

    def _table(self, predictions: np.ndarray, at_home: bool) -> pd.DataFrame:
        return pd.DataFrame({"predicted": predictions[:, 0]})

    def describe(self, at_home: bool = True) -> list[str]:
        return ["The score is the predicted value."]
