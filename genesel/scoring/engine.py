"""What a fast scorer for one family of classifiers must supply, and the slow one for any."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone

BATCH = 128  # subsets at a time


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


def batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(rows, range(size, len(rows), size))


def packed(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that each row marks, end to end, and where each row's start and the last end."""
    places, width = np.flatnonzero(masks), masks.shape[1]
    return places % width, np.searchsorted(places, width * np.arange(len(masks) + 1))


class Engine(ABC):
    """Predicts every sample from the folds it is not in. Results are (subsets, samples) codes."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def predict(self, masks: np.ndarray) -> np.ndarray:
        """A row for each row of a C-ordered boolean array. No mask is empty."""

    def predict_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """A row for each candidate column joined to the base columns, which may be none."""
        genes = np.arange(self.problem.X.shape[1])
        in_base, parts = np.isin(genes, base), batches(candidates[:, np.newaxis], BATCH)
        return np.concatenate([self.predict(in_base | (genes == part)) for part in parts])


class PlainEngine(Engine):
    """Refits any scikit-learn classifier for every fold.

    It sees the user's own labels, to which a `class_weight` may refer.
    """

    def __init__(self, problem: Problem, estimator: BaseEstimator, classes: np.ndarray) -> None:
        super().__init__(problem)
        self.estimator, self.classes = estimator, classes

    def predict(self, masks: np.ndarray) -> np.ndarray:
        y, folds = self.problem.y, self.problem.folds
        predicted = np.empty((len(masks), len(y)), dtype=np.int64)
        for row, mask in zip(predicted, masks, strict=True):
            X = self.problem.X[:, mask]
            for fold in range(self.problem.n_folds):
                held = folds == fold
                seen = np.unique(y[~held])
                if len(seen) == 1:  # most classifiers refuse a single class
                    row[held] = seen[0]
                else:
                    model = clone(self.estimator).fit(X[~held], self.classes[y[~held]])
                    row[held] = np.searchsorted(self.classes, model.predict(X[held]))
        return predicted
