"""What the regressors share: their input, and one way to fit a number or a time to an event."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ..dataset import align
from ..errors import GeneselError
from ..outcomes import Outcome, Survival, Value
from ..outcomes.blocks import centred_within
from ..outcomes.risk_sets import RiskSets, survival_array
from .base import training_values
from .ftest import gene_blocks

_RIDGE = 10.0  # on z-scored terms: a log hazard ratio of about 0.3 for each standard deviation


class Regressor(RegressorMixin, BaseEstimator):
    """Predicts a number or, where y is a time to an event, a risk: higher is worse.

    For survival, y is a structured array of (event, time) as in scikit-survival, or a DataFrame
    with those two columns.
    """

    coef_: np.ndarray
    intercept_: float

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C for survival, and otherwise R²."""
        if not is_survival(y := checked_outcome(X, y)):
            return super().score(X, y, sample_weight)
        return Survival(y, None).score(self.predict(X)[:, None])

    def _training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        if y is None:
            raise GeneselError("This estimator requires y to be passed, but the target y is None.")
        values = training_values(self, X)
        y = checked_outcome(X, y)
        if len(y) != len(values):
            raise GeneselError(f"X has {len(values):,} samples, but y has {len(y):,}.")
        if is_survival(y) and not y["event"].any():
            raise GeneselError("There are no events to learn from: every sample is censored.")
        return values, y


def is_survival(y: np.ndarray) -> bool:
    return y.dtype.names is not None


def outcome_of(y: np.ndarray) -> Outcome:
    """The Outcome of `checked_outcome`'s result."""
    return Survival(y, None) if is_survival(y) else Value(y, None)


def checked_outcome(X: Any, y: Any) -> np.ndarray:
    """Floats, or a `survival_array`. A y with an index is joined to X's rows by it."""
    y = align(y, X, "outcome")
    if isinstance(y, pd.DataFrame) and {"event", "time"} <= set(y.columns):
        y = y[["event", "time"]].to_records(index=False)
    fields = getattr(getattr(y, "dtype", None), "names", None)
    fields = ("event", "time") if fields == ("time", "event") else fields
    try:
        parts = [y[field] for field in fields] if fields else [column_or_1d(y, warn=True)]
        *events, numbers = (np.asarray(part, dtype=np.float64) for part in parts)
    except (TypeError, ValueError) as error:
        raise GeneselError(f"y must be numbers, or (event, time) for survival. {error}") from None
    if not np.isfinite(numbers).all():
        raise GeneselError("y has missing (NaN) or infinite values. Drop those samples.")
    if not fields:
        return numbers
    if len(events) != 1 or not np.isin(events, [0, 1]).all() or numbers.min() < 0:
        raise GeneselError(
            "For survival, y has two fields: the event, True or False, then a time of 0 or more."
        )
    return survival_array(numbers, events[0])


class Likelihood:
    """Cox's partial likelihood for survival, or least squares for a number, within blocks."""

    def __init__(self, y: np.ndarray, blocks: np.ndarray | None = None) -> None:
        self.y, self.blocks = y, np.zeros(len(y), dtype=int) if blocks is None else blocks
        self.risk_sets = RiskSets(y, blocks) if is_survival(y) else None

    def residuals(self, scores: Any = 0.0) -> np.ndarray:
        """The slope of the log likelihood in each sample's score."""
        if self.risk_sets:
            return self.risk_sets.residuals(scores)
        return centred_within(self.y - scores, self.blocks)

    def fit(
        self, X: np.ndarray, penalty: float | None = None, offset: Any = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """A ridge regression's coefficients, and their covariance.

        The default penalty is for z-scored terms. Past ten, they share what ten could explain.
        """
        penalty = max(_RIDGE, X.shape[1]) if penalty is None else penalty
        if self.risk_sets:
            return self.risk_sets.cox(X, penalty, offset)
        X, left = centred_within(X, self.blocks), self.residuals(offset)
        inverse = np.linalg.pinv(X.T @ X + penalty * np.eye(X.shape[1]), hermitian=True)
        weights = inverse @ (left @ X)
        return weights, inverse * np.mean((left - X @ weights) ** 2)

    def score_tests(self, X: np.ndarray) -> np.ndarray:
        """Each column's z when tested alone."""
        return np.concatenate([self._tests(X[:, genes]) for genes in gene_blocks(*X.shape)])

    def _tests(self, X: np.ndarray) -> np.ndarray:
        if self.risk_sets:
            return self.risk_sets.score_tests(X)
        X, left = centred_within(X - X[0], self.blocks), self.residuals()
        return left @ X / np.maximum(np.linalg.norm(X, axis=0) * left.std(), 1e-12)

    def intercept(self, scores: np.ndarray) -> float:
        """What gives the scores the mean of the number, or a mean risk of zero."""
        return float((0 if self.risk_sets else self.y.mean()) - scores.mean())
