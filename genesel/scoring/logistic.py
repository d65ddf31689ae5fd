"""Class-weighted logistic regression, for the thousands of small fits in an evaluation."""

from typing import Self

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.base import BaseEstimator, ClassifierMixin

_MOST_STEPS = 100
_MOST_SOLVED = 120  # coefficients; for more, conjugate gradients are quicker
_TOLERANCE = 1e-9  # on the loss that a step promises to remove


class Logistic(ClassifierMixin, BaseEstimator):
    """`LogisticRegression(class_weight="balanced")`, whose checks cost more than a fit.

    `coefficients_` has a row for each class: the weights, then the intercept.
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Newton's method, halving any step that raises the loss."""
        self.classes_, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        n_classes, terms = len(sizes), np.column_stack([X, np.ones(len(X))])
        weights = (len(y) / (n_classes * sizes[codes]))[:, np.newaxis]
        targets = np.eye(n_classes)[codes] * weights
        # Two classes share one vector in scikit-learn; split between them, its penalty would halve.
        ridge = np.append(np.full(X.shape[1], 2.0 if n_classes == 2 else 1.0), 0)

        def assess(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            logs = _log_softmax(terms @ coefficients.T)
            return np.vdot(coefficients * ridge, coefficients) / 2 - np.vdot(targets, logs), logs

        coefficients = np.zeros((n_classes, len(ridge)))
        loss, logs = assess(coefficients)
        for _ in range(_MOST_STEPS):
            given = np.exp(logs)
            gradient = (given * weights - targets).T @ terms + coefficients * ridge
            step = _newton_step(terms, given, weights, ridge, gradient).reshape(gradient.shape)
            if np.vdot(step, gradient) < _TOLERANCE:
                coefficients -= step
                break
            while (trial := assess(coefficients - step))[0] > loss:
                step /= 2
            coefficients, (loss, logs) = coefficients - step, trial
        self.coefficients_ = coefficients
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.exp(_log_softmax(X @ self.coefficients_[:, :-1].T + self.coefficients_[:, -1]))


def _log_softmax(scores: np.ndarray) -> np.ndarray:
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


def _newton_step(
    terms: np.ndarray,
    given: np.ndarray,
    weights: np.ndarray,
    ridge: np.ndarray,
    gradient: np.ndarray,
) -> np.ndarray:
    """Solve Hessian × step = gradient. A large Hessian is applied without being formed.

    Moving all intercepts together changes nothing, so that direction is given a curvature.
    """
    width, weighted = len(ridge), terms * weights

    def curvature(direction: np.ndarray) -> np.ndarray:
        move = direction.reshape(-1, width)
        pulls = given * (terms @ move.T)
        pulls -= given * pulls.sum(axis=1, keepdims=True)
        return pulls.T @ weighted + move * ridge + (ridge == 0) * move[:, -1].sum()

    if gradient.size > _MOST_SOLVED:
        operator = LinearOperator((gradient.size,) * 2, curvature, dtype=float)
        return cg(operator, gradient.ravel(), rtol=0.05)[0]  # the next step mends the rest
    pulls = (given[:, :, np.newaxis] * terms[:, np.newaxis]).reshape(len(terms), -1)
    hessian = -(pulls * weights).T @ pulls
    hessian[width - 1 :: width, width - 1 :: width] += 1
    for start in range(0, len(hessian), width):
        own = slice(start, start + width)
        hessian[own, own] += pulls[:, own].T @ weighted + np.diag(ridge)
    return np.linalg.solve(hessian, gradient.ravel())
