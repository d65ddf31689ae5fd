"""The pipeline behind most shortcuts: a selector's best genes, z-scored, under a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import has_fit_parameter

from ..dataset import Dataset
from ..engine.training import Fitted, Training
from ..scoring.logistic import Logistic
from ..selection.rivals import RidgeRegressor, z_scores

_LONGEST_RANKING = 20  # that is shown beside the panel's curve


@dataclass(eq=False, repr=False)
class BestGenes(BaseEstimator):
    """A transformer that keeps the first genes of a ranking, z-scored.

    Parameters
    ----------
    selector : estimator or array
        What ranks the genes: an estimator that sets `order_`, or the columns, best first.
    n_genes : int, optional
        By default all that the selector gives.
    include : sequence of int
        Columns that lead the ranking.
    among : array, optional
        The only columns that the selector sees, z-scored, as a wrapper needs them.

    Attributes
    ----------
    selector_ : estimator or array
        The fitted selector.
    ranking_, order_ : arrays
        The columns that were ranked, and those of them that are kept.

    Examples
    --------
    >>> from genesel import ReliefF
    >>> X = np.array([[5.0, 0.0], [1.0, 0.1], [4.9, 1.0], [1.1, 1.1]])
    >>> pipeline = make_pipeline(BestGenes(ReliefF(2), 1), Logistic())
    >>> pipeline.fit(X, np.array(list("aabb"))).predict(X).tolist()
    ['a', 'a', 'b', 'b']
    """

    selector: Any
    n_genes: int | None = None
    include: Sequence[int] = ()
    among: Any = None

    def fit(self, X: Any, y: np.ndarray, groups: Any = None) -> Self:
        X = np.asarray(X)
        self.selector_ = order = self.selector
        if hasattr(order, "fit"):
            options = {"groups": groups} if has_fit_parameter(order, "groups") else {}
            seen = X if self.among is None else z_scores(X[:, self.among])[0]
            self.selector_ = clone(order).fit(seen, y, **options)
            order = self.selector_.order_
        self.ranking_ = forced_first(
            self.include, order if self.among is None else self.among[order]
        )
        self.order_ = self.ranking_[: self.n_genes]
        self.means_, self.spreads_ = X[:, self.order_].mean(axis=0), z_scores(X[:, self.order_])[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        return (np.asarray(X)[:, self.order_] - self.means_) / self.spreads_


def fit_best(training: Training, best: BestGenes, model: Any = None) -> Fitted:
    """Fit these genes, and over them a model or else the plain one, to a fold's log values."""
    X, outcome = training.adjusted, training.outcome
    model = plain_model(training) if model is None else model
    model.fit(best.fit(X, outcome.y, training.groups).transform(X), outcome.y)

    def predict(data: Dataset) -> np.ndarray:
        return outcome.predict(model, best.transform(training.preprocess(data)))

    searched = getattr(best.selector_, "search_score_", np.nan)
    columns = training.columns[best.order_]
    return Fitted(columns, predict, search_score=searched, estimator=make_pipeline(best, model))


@dataclass(frozen=True)
class Ranking:
    """The head of a ranking, under the plain model.

    `rank(training, size)` gives `BestGenes` its selector, for at least so many genes.
    """

    rank: Callable[[Training, int], Any]

    def __call__(self, training: Training) -> Fitted:
        size = training.settings.ranked_genes
        best = BestGenes(self.rank(training, max(size, _LONGEST_RANKING)), size, training.include)

        def by_size(data: Dataset, sizes: Sequence[int]) -> list[np.ndarray]:
            heads = (BestGenes(best.ranking_, each) for each in sizes if each <= _LONGEST_RANKING)
            return [fit_best(training, head).predict(data) for head in heads]

        return replace(fit_best(training, best), predict_by_size=by_size)


def plain_model(training: Training) -> Any:
    """What weighs genes that were chosen by other means: logistic, Cox or linear regression."""
    return training.outcome.either(Logistic, RidgeRegressor)()


def forced_first(forced: Sequence[int], order: Any) -> np.ndarray:
    """A ranking with the forced genes moved to its head."""
    return np.concatenate([forced, np.asarray(order)[~np.isin(order, forced)]]).astype(int)
