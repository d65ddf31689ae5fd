"""The usual ways to predict survival or a number from genes, for the panel to be compared with."""

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.linear_model import enet_path

from ..errors import GeneselError, check_count
from .base import check_at_least, check_share
from .regression import Likelihood, Regressor

_CANDIDATES = 100  # genes outside the model that each step considers


class RidgeRegressor(Regressor):
    """Cox's model, or least squares, with a ridge penalty on z-scored genes.

    Parameters
    ----------
    penalty : float, optional
        The precision of a normal prior on each weight. By default the number of genes, and at
        least 10.

    Attributes
    ----------
    coef_, intercept_
    """

    def __init__(self, penalty: float | None = None) -> None:
        self.penalty = penalty

    def fit(self, X: Any, y: Any) -> Self:
        if self.penalty is not None:
            check_at_least("penalty", self.penalty, 0)
        X, y = self._training_data(X, y)
        (Z, spreads), likelihood = z_scores(X), Likelihood(y)
        if Z.shape[1] <= len(Z):
            self.coef_ = likelihood.fit(Z, self.penalty)[0] / spreads
        else:  # the weights lie in the span of the samples
            squares, axes = np.linalg.eigh(Z @ Z.T)
            lengths = np.sqrt(np.maximum(squares, 1e-12 * squares[-1] + 1e-300))
            penalty = Z.shape[1] if self.penalty is None else self.penalty
            weights = likelihood.fit(axes * lengths, penalty)[0]
            self.coef_ = axes @ (weights / lengths) @ Z / spreads
        self.intercept_ = likelihood.intercept(X @ self.coef_)
        return self


class UnivariateRegressor(Regressor):
    """The genes with the largest z in a test of each alone, weighted by that z.

    The test is Cox's score test for survival, and correlation for a number.

    Attributes
    ----------
    order_ : array
        The chosen columns, best first.
    z_, coef_ : arrays of shape (genes,)
    intercept_ : float
    """

    def __init__(self, n_genes: int = 10) -> None:
        self.n_genes = n_genes

    def fit(self, X: Any, y: Any) -> Self:
        check_count("n_genes", self.n_genes)
        X, y = self._training_data(X, y)
        likelihood = Likelihood(y)
        self.z_ = likelihood.score_tests(X)
        self.order_ = genes = np.argsort(-np.abs(self.z_), kind="stable")[: self.n_genes]
        Z, spreads = z_scores(X[:, genes])
        score, spread = z_scores(Z @ self.z_[genes, None])
        self.coef_ = np.zeros(X.shape[1])
        self.coef_[genes] = likelihood.fit(score, 0.1)[0] / spread * self.z_[genes] / spreads
        self.intercept_ = likelihood.intercept(X @ self.coef_)
        return self


class LassoRegressor(Regressor):
    """The Cox lasso or elastic net, or their least-squares forms, stopped at a number of genes.

    Genes and a number are z-scored, and the penalty is glmnet's.

    Parameters
    ----------
    n_genes : int, default 10
        The penalty falls until one more gene would enter.
    l1_ratio : float, default 1
        1 for the lasso; less for the elastic net.

    Attributes
    ----------
    order_ : array
        The columns in the model, in their order of entry.
    alpha_ : float
        The penalty.
    coef_, intercept_

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"noise": [1, 0, 0, 1, 1, 0], "marker": [5, 6, 3, 4, 1, 2]})
    >>> y = pd.DataFrame({"time": [1, 2, 3, 4, 5, 6], "event": [1, 1, 1, 0, 1, 0]})
    >>> LassoRegressor(1).fit(X, y).order_
    array([1])
    """

    def __init__(self, n_genes: int = 10, *, l1_ratio: float = 1.0) -> None:
        self.n_genes = n_genes
        self.l1_ratio = l1_ratio

    def fit(self, X: Any, y: Any) -> Self:
        check_count("n_genes", self.n_genes)
        check_share("l1_ratio", self.l1_ratio)
        if not self.l1_ratio:
            raise GeneselError("With l1_ratio=0 every gene enters at once. Use RidgeRegressor.")
        X, y = self._training_data(X, y)
        (Z, spreads), likelihood = z_scores(X), Likelihood(y)
        unit = 1.0 if likelihood.risk_sets else y.std() or 1.0
        working = likelihood if likelihood.risk_sets else Likelihood(y / unit)
        largest = max(np.abs(working.residuals() @ Z).max(), 1e-12) / (len(Z) * self.l1_ratio)
        weights, entered = np.zeros(Z.shape[1]), np.zeros(Z.shape[1])
        self.alpha_, step = largest, 0.9
        while step < 0.999 and self.alpha_ > largest / 100:
            tried = self._solve(Z, working, self.alpha_ * step, weights.copy())
            if np.count_nonzero(tried) > self.n_genes:
                step **= 0.25
                continue
            weights, self.alpha_ = tried, self.alpha_ * step
            entered[(weights != 0) & (entered == 0)] = self.alpha_
        if not weights.any():  # copies of a gene enter together
            weights = tried * (np.argsort(np.argsort(-np.abs(tried))) < self.n_genes)
        used = np.flatnonzero(weights)
        self.order_ = used[np.lexsort((-np.abs(weights[used]), -entered[used]))]
        self.coef_ = weights * unit / spreads
        self.intercept_ = likelihood.intercept(X @ self.coef_)
        return self

    @config_context(assume_finite=True, skip_parameter_validation=True)
    def _solve(
        self, Z: np.ndarray, likelihood: Likelihood, alpha: float, weights: np.ndarray
    ) -> np.ndarray:
        """Reweighted least squares on the genes in the model and those that pull hardest."""
        for _ in range(30):
            active = np.flatnonzero(weights)
            residuals = likelihood.residuals(Z[:, active] @ weights[active])
            pull = np.abs(residuals @ Z) / (len(Z) * alpha * self.l1_ratio)
            pulling = np.flatnonzero(pull > 0.95)
            genes = np.union1d(active, pulling[np.argsort(-pull[pulling])[:_CANDIDATES]])
            curvature = np.ones(len(Z))
            if likelihood.risk_sets:
                curvature = np.maximum(likelihood.y["event"] - residuals, 1e-6)
            if not len(genes):
                break
            part = Z[:, genes] - np.average(Z[:, genes], axis=0, weights=curvature)
            root, old = np.sqrt(curvature), weights[genes]
            part *= root[:, None]
            weights[genes] = enet_path(
                part,
                part @ old + residuals / root,
                l1_ratio=self.l1_ratio,
                alphas=[alpha],
                coef_init=old.copy(),
                tol=1e-5,
                max_iter=100_000,
            )[1][:, 0]
            if np.abs(weights[genes] - old).max() < 2e-3:
                break
        return weights


def z_scores(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns z-scored, and their spreads. A constant one becomes 0, with a spread of 1."""
    Z = X - X[0]
    Z -= Z.mean(axis=0)
    spreads = np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z))
    spreads[spreads <= 1e-12] = 1
    Z /= spreads
    return Z, spreads
