"""What a fast scorer for one family of classifiers must supply."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class Problem:
    """Checked inputs. Engines never write to these arrays."""

    X: np.ndarray  # samples × genes, float64, finite
    y: np.ndarray  # class codes from 0, in sorted order of the labels
    folds: np.ndarray  # fold codes from 0
    seed: int

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1


class Engine(ABC):
    """Predicts every sample from the folds it is not in. Results are (subsets, samples) codes."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def predict(self, masks: np.ndarray) -> np.ndarray:
        """A row for each row of a C-ordered boolean array. No mask is empty."""

    def predict_generation(self, masks: np.ndarray) -> np.ndarray:
        """As `predict`, for masks that resemble those of the last few calls."""
        return self.predict(masks)

    def predict_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """A row for each candidate column joined to the base columns, which may be none."""
        masks = np.zeros((len(candidates), self.problem.X.shape[1]), dtype=bool)
        masks[:, base] = True
        masks[np.arange(len(candidates)), candidates] = True
        return self.predict(masks)


@dataclass(frozen=True)
class Classifier:
    """A named classifier: the scikit-learn estimator for a seed, and the engine that equals it."""

    estimator: Callable[[int], BaseEstimator]
    engine: Callable[[Problem], Engine]
