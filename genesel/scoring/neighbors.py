"""Nearest neighbours by Euclidean distance.

Squared distances that agree to 32 bits tie, and the earlier sample is then the nearer. A tied vote
goes to the first class in sorted order, as in scikit-learn.
"""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._kernels.neighbors import INDEX, held_out_votes, rank_neighbors
from .engine import Problem
from .gram import GramEngine


class NeighborsClassifier(ClassifierMixin, BaseEstimator):
    """`KNeighborsClassifier` with a fixed rule for equal distances, and a choice of k.

    Parameters
    ----------
    choices : tuple of int, default (1,)
        Rising values of k. Leave-one-out on the training samples picks the smallest of the best.

    Attributes
    ----------
    n_neighbors_ : int
        The chosen k, or the number of training samples if that is less.
    """

    def __init__(self, choices: tuple[int, ...] = (1,)) -> None:
        self.choices = choices

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.samples_ = X
        self.classes_, self.codes_ = np.unique(y, return_inverse=True)
        k = self.choices[0]
        if len(self.choices) > 1:
            distances = cdist(X, X, "sqeuclidean")[np.newaxis]
            _, (k,) = held_out_votes(
                distances, self.codes_, np.arange(len(y)), np.array(self.choices)
            )
        self.n_neighbors_ = min(int(k), len(y))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The share of each sample's neighbours in each class."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        nearest = np.empty((self.n_neighbors_, len(X)), dtype=np.int64)
        distances = cdist(self.samples_, X, "sqeuclidean")
        rank_neighbors(distances, np.zeros_like(self.codes_), np.ones(len(X), np.int64), nearest)
        return np.eye(len(self.classes_))[self.codes_[nearest & INDEX]].mean(axis=0)

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class NeighborsEngine(GramEngine):
    """With several `choices`, each subset gets the k that scores best on these very folds."""

    def __init__(self, problem: Problem, model: NeighborsClassifier) -> None:
        super().__init__(problem)
        self.choices = np.array(model.choices)

    def classify(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return held_out_votes(sums, self.problem.y, self.problem.folds, self.choices)[0]
