"""The estimator behind most shortcuts: a selector's best genes, z-scored, under a model."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from ..dataset import Dataset
from ..engine.training import Fitted, Training
from ..scoring.logistic import Logistic
from ..selection.rivals import RidgeRegressor, z_scores


@dataclass(eq=False, repr=False)
class BestGenes(BaseEstimator):
    """The first genes of a ranking, z-scored, under a model.

    Parameters
    ----------
    selector : estimator or array
        What ranks the genes: an estimator that sets `order_`, or the columns, best first.
    model : estimator
    n_genes : int, optional
        By default all that the selector gives.
    include : sequence of int
        Columns that lead the ranking.
    among : array, optional
        The only columns that the selector sees, z-scored, as a wrapper needs them.

    Attributes
    ----------
    order_ : array
        The columns that the model takes.
    search_score_ : float
        The optimistic score that a wrapper maximised, or NaN.

    Examples
    --------
    >>> from genesel import ReliefF
    >>> X = np.array([[5.0, 0.0], [1.0, 0.1], [4.9, 1.0], [1.1, 1.1]])
    >>> BestGenes(ReliefF(2), Logistic(), 1).fit(X, np.array(list("aabb"))).predict(X).tolist()
    ['a', 'a', 'b', 'b']
    """

    selector: Any
    model: Any
    n_genes: int | None = None
    include: Sequence[int] = ()
    among: Any = None

    def fit(self, X: Any, y: np.ndarray, groups: Any = None) -> Self:
        X, order = np.asarray(X), self.selector
        self.search_score_ = np.nan
        if hasattr(order, "fit"):
            options = {"groups": groups} if has_fit_parameter(order, "groups") else {}
            seen = X if self.among is None else z_scores(X[:, self.among])[0]
            self.selector_ = clone(order).fit(seen, y, **options)
            self.search_score_ = getattr(self.selector_, "search_score_", np.nan)
            columns = np.arange(X.shape[1])[slice(None) if self.among is None else self.among]
            order = columns[self.selector_.order_]
        self.ranking_ = forced_first(self.include, order)
        self.order_ = self.ranking_[: self.n_genes]
        X = X[:, self.order_]
        self.means_, (X, self.spreads_) = X.mean(axis=0), z_scores(X)
        self.model_ = clone(self.model).fit(X, y)
        return self

    def _scaled(self, X: Any) -> np.ndarray:
        return (np.asarray(X)[:, self.order_] - self.means_) / self.spreads_

    def predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(self._scaled(X))

    @available_if(lambda self: hasattr(self.model, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model_.predict_proba(self._scaled(X))


@dataclass(frozen=True)
class Shortcut:
    """A short name's estimator, made to suit a fold's settings and fitted to its log values."""

    build: Any  # from a Training to an unfitted BestGenes
    largest: int = 0  # of the other sizes that its ranking can show

    def __call__(self, training: Training) -> Fitted:
        fitted = self.build(training).fit(training.adjusted, training.outcome.y, training.groups)
        narrow = copy(fitted)  # takes its own genes alone, as the outcome copies what it is given
        narrow.order_ = slice(None)

        def predict(data: Dataset) -> np.ndarray:
            return training.outcome.predict(narrow, training.preprocess(data)[:, fitted.order_])

        def by_size(data: Dataset, sizes: Sequence[int]) -> list[np.ndarray]:
            heads = (fitted.ranking_[:size] for size in sizes if size <= self.largest)
            return [of_genes(training, head).predict(data) for head in heads]

        columns = training.columns[fitted.order_]
        return Fitted(columns, predict, by_size, fitted.search_score_, fitted)


def plain_model(training: Training) -> Any:
    """What weighs genes that were chosen by other means: logistic, Cox or linear regression."""
    return training.outcome.either(Logistic, RidgeRegressor)()


def of_genes(training: Training, places: np.ndarray) -> Fitted:
    """The plain model on some places of `training.columns`."""
    return Shortcut(lambda _: BestGenes(places, plain_model(training)))(training)


def forced_first(forced: Sequence[int], order: Any) -> np.ndarray:
    """A ranking with the forced genes moved to its head."""
    return np.concatenate([forced, np.asarray(order)[~np.isin(order, forced)]]).astype(int)
