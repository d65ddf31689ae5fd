"""The slow path for any scikit-learn classifier: refit it for every fold."""

import numpy as np
from sklearn.base import BaseEstimator, clone

from .engine import Engine, Problem


class PlainEngine(Engine):
    """The estimator sees the user's own labels, to which a `class_weight` may refer."""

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
