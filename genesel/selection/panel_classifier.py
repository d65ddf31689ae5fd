"""A small gene panel and its classifier, chosen together."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .base import controlled_genes, training_data


class PanelClassifier(ClassifierMixin, BaseEstimator):
    """Add the gene that best separates the hardest pairs of classes."""

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        max_genes: int = 20,
        include: Any = None,
        exclude: Any = None,
        cv: Any = 5,
        random_state: int = 0,
    ) -> None:
        self.n_genes = n_genes
        self.max_genes = max_genes
        self.include = include
        self.exclude = exclude
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        X, codes, self.classes_ = training_data(self, X, y)
        size = self.n_genes or min(10, self.max_genes)
        forced, free = controlled_genes(self, size)
        means = np.array([X[codes == c].mean(axis=0) for c in range(len(self.classes_))])
        R = (X - means[codes]) / np.sqrt(len(X))
        variance = (R**2).sum(axis=0)
        ridge = 0.8 * (variance + np.median(variance)) / 2 + 1e-12
        left = 0.2 * variance + ridge
        a, b = np.triu_indices(len(means), 1)
        gaps, distances = means[a] - means[b], np.zeros((len(a), 1))
        path: list[int] = []
        factor = np.empty((0, X.shape[1]))
        for step in range(min(max(size, self.max_genes), len(forced) + free.sum())):
            loss = np.exp(-(distances + gaps**2 / left) / 8).sum(axis=0)
            j = forced[step] if step < len(forced) else np.where(free, loss, np.inf).argmin()
            row = (0.2 * R[:, j] @ R - factor[:, j] @ factor) / np.sqrt(left[j])
            gain = gaps[:, [j]] / np.sqrt(left[j])
            gaps, distances, left = gaps - gain * row, distances + gain**2, left - row**2
            factor, free[j] = np.vstack([factor, row]), False
            path.append(j)
        self.path_ = np.array(path)
        self._means = means[:, path]
        self._covariance = 0.2 * R[:, path].T @ R[:, path] + np.diag(ridge[path])
        self.order_ = self.path_[:size]
        self.genes_ = getattr(self, "feature_names_in_", np.arange(X.shape[1]))[self.order_]
        return self

    def staged_predict_proba(self, X: Any, sizes: Sequence[int]) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)[:, self.path_]
        stages = []
        for m in sizes:
            means = self._means[:, :m]
            weights = np.linalg.solve(self._covariance[:m, :m], means.T)
            stages.append(softmax(X[:, :m] @ weights - (means.T * weights).sum(0) / 2, axis=1))
        return np.array(stages)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.staged_predict_proba(X, [len(self.order_)])[0]

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
