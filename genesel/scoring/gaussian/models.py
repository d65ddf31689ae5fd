"""scikit-learn's three Gaussian classifiers, extended to the inputs on which they fail.

A search meets constant genes, classes of one and more genes than samples as a matter of course.
There scikit-learn raises, divides by zero or amplifies rounding noise, so each class states a rule.
"""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.linalg import svd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

TOLERANCE = 1e-4  # LinearDiscriminantAnalysis's `tol`
SHRINKAGE = 0.1
SMOOTHING = 1e-9  # GaussianNB's `var_smoothing`


def first_best(scores: np.ndarray) -> np.ndarray:
    """The first class, along axis 1, whose log score is within rounding error of the highest.

    It is −1 where a score is NaN. `argmax` would be several times slower along so short an axis.
    """
    bar = scores.max(axis=1)
    bar -= 1e-9 + 1e-13 * np.abs(bar)
    codes = np.full(bar.shape, -1, dtype=np.int16)
    for code in reversed(range(scores.shape[1])):
        codes += (scores[:, code] >= bar) * (code - codes)
    return codes


def centre(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the rows and their deviations, which are exactly 0 for a constant gene."""
    shifted = X - X[0]
    offset = shifted.mean(axis=0)
    return X[0] + offset, shifted - offset


def variances(X: np.ndarray) -> np.ndarray:
    return np.square(centre(X)[1]).mean(axis=0)


def thin_svd(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    try:
        return np.linalg.svd(X, full_matrices=False)
    except np.linalg.LinAlgError:  # divide and conquer can fail on a singular matrix
        return svd(X, full_matrices=False, lapack_driver="gesvd")


class GaussianClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A normal density for each class, with empirical priors. A tie goes to the first class."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        return self.fit_checked(X, y)

    def fit_checked(self, X: np.ndarray, y: np.ndarray) -> Self:
        """`fit` for arrays that are known to be valid."""
        self.classes_, counts = np.unique(y, return_counts=True)
        self.priors_ = counts / len(y)
        means, deviations = zip(*(centre(X[y == label]) for label in self.classes_), strict=True)
        self.means_ = np.array(means)
        self._fit_spread(X, deviations)
        return self

    def log_joint(self, X: np.ndarray) -> np.ndarray:
        """Log prior + log density, up to a constant, for a valid array: (samples, classes)."""
        deviances = [self._deviance(X - mean, i) for i, mean in enumerate(self.means_)]
        return np.log(self.priors_) - np.transpose(deviances) / 2

    def predict(self, X: Any) -> np.ndarray:
        best = first_best(self.log_joint(self._checked(X)))
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.log_joint(self._checked(X)), axis=1)

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    @abstractmethod
    def _fit_spread(self, X: np.ndarray, deviations: tuple[np.ndarray, ...]) -> None:
        """Estimate the covariances from each class's deviations from its mean."""

    @abstractmethod
    def _deviance(self, offsets: np.ndarray, i: int) -> np.ndarray:
        """−2 log density, up to a constant, of offsets from the mean of class i."""


class LDA(GaussianClassifier):
    """`LinearDiscriminantAnalysis()`: one pooled covariance, not regularised.

    A singular covariance is pseudo-inverted as scikit-learn does it: genes are scaled to unit
    variance within classes, and directions with a standard deviation up to 1e-4 are left out. So
    is a gene that varies within no class; with no gene left, the priors decide.

    scikit-learn also drops axes along which the class means spread under 1e-4 as far as along the
    first. They are kept here, so one very distant class does not hide the gap between two others.
    """

    def _fit_spread(self, X: np.ndarray, deviations: tuple[np.ndarray, ...]) -> None:
        within = np.concatenate(deviations)
        norms = np.linalg.norm(within, axis=0)
        scale = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        _, spreads, axes = thin_svd(within * scale)
        kept = spreads > TOLERANCE
        self.whitening_ = (axes[kept] * scale).T * (np.sqrt(len(X)) / spreads[kept])

    def _deviance(self, offsets: np.ndarray, i: int) -> np.ndarray:
        return np.square(offsets @ self.whitening_).sum(axis=1)


class QDA(GaussianClassifier):
    """`QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1)`, in any units.

    A class's covariance is 0.9 × its own + 0.1 × its mean variance × I. A class with no spread
    (one sample, or equal ones) takes the mean variance of all the samples in place of its own.
    """

    def _fit_spread(self, X: np.ndarray, deviations: tuple[np.ndarray, ...]) -> None:
        self.ridges_, self.variances_, self.axes_ = [], [], []
        for rows in deviations:
            _, spreads, axes = thin_svd(rows)
            ridge = SHRINKAGE * (np.square(rows).mean() or variances(X).mean() or 1)
            self.ridges_.append(ridge)
            self.variances_.append((1 - SHRINKAGE) * spreads**2 / len(rows) + ridge)
            self.axes_.append(axes)

    def _deviance(self, offsets: np.ndarray, i: int) -> np.ndarray:
        axes, ridge = self.axes_[i], self.ridges_[i]
        along = offsets @ axes.T
        inside = (along**2 / self.variances_[i] + np.log(self.variances_[i])).sum(axis=1)
        outside = np.square(offsets - along @ axes).sum(axis=1) / ridge
        return inside + outside + (offsets.shape[1] - len(axes)) * np.log(ridge)


class NaiveBayes(GaussianClassifier):
    """`GaussianNB()`: every variance is raised by 1e-9 × the largest variance of a gene.

    If every gene is constant, the priors decide.
    """

    def _fit_spread(self, X: np.ndarray, deviations: tuple[np.ndarray, ...]) -> None:
        floor = SMOOTHING * variances(X).max() or 1
        self.variances_ = np.array([np.square(rows).mean(axis=0) for rows in deviations]) + floor

    def _deviance(self, offsets: np.ndarray, i: int) -> np.ndarray:
        return (offsets**2 / self.variances_[i]).sum(axis=1) + np.log(self.variances_[i]).sum()
