"""From a score to a number."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .base import BRIDGE_PRIOR, Link, target_spread


@dataclass(frozen=True, eq=False)
class ValueLink(Link):
    """The score is the predicted number, which in training had this `mean` and `spread`."""

    kind, noun, fields, bridge = "value", "a number", ("value",), 10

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

    def _columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        return {"predicted": predictions[:, 0]}

    def describe(self) -> list[str]:
        return ["The score is the predicted value."]
