"""The estimators that have a short name."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeClassifier

from ..cohorts.covariates import Encoder
from ..dataset import Dataset
from ..engine.training import Fitted, Method, Training
from ..panel import Panel
from ..panel.method import fit_panel
from ..scoring import make_classifier
from ..selection.baselines import compact_z_scores, elastic_net_order, svm_rfe_order, wide_ridge
from ..selection.ftest import f_order
from ..selection.genetic import GeneticSelector
from ..selection.mice import MICE
from ..selection.mrmr import MRMR
from ..selection.relieff import ReliefF
from ..selection.rivals import LassoRegressor, RidgeRegressor, UnivariateRegressor
from ..storage import facts
from .selected import BestGenes, Ranking, fit_best, forced_first, plain_model

NETWORK_METHOD = "relieff-ga-network"


def _wrapped(training: Training, search: Any, among: Any = None) -> Fitted:
    """A wrapper's genes, under the classifier whose accuracy it maximised."""
    settings, seed = training.settings, training.seed
    search.set_params(max_features=settings.cap, cv=settings.budget.inner_folds, random_state=seed)
    model = make_classifier(search.classifier, seed)
    return fit_best(training, BestGenes(search, among=among), model)


def _mice(training: Training) -> Fitted:
    """Its pool and its LDA scale the genes themselves, so it sees them all as they are."""
    most = training.settings.budget.mice_pool
    return _wrapped(training, MICE(max_pool=most, patience=20, include=training.include))


def _relieff(training: Training, size: int = 0) -> np.ndarray:
    """Three methods start from this ranking, so a fold makes it once."""
    relieff, codes = ReliefF(len(training.columns)), training.outcome.strata
    return training.once("relieff", lambda: relieff.fit(training.adjusted, codes).order_)


def _genetic(training: Training, widen: bool = False) -> Fitted:
    budget, network = training.settings.budget, training.settings.network
    # A tenth of a short gene list would leave nothing to search.
    pool = _relieff(training)[: max(len(training.columns) // 10, 20)][: budget.genetic_pool]
    if widen and network:
        pool = network.take(training.columns).widen(pool)
    search = GeneticSelector(
        population_size=budget.population,
        generations=budget.generations,
        prefer_small=True,
        patience=10,
        max_samples=500,
        include=list(range(len(training.include))),
    )
    return _wrapped(training, search, forced_first(training.include, pool))


def _ridge(training: Training) -> Fitted:
    (Z, spreads), means = _z_scores(training), training.adjusted.mean(axis=0)
    outcome, ridge = training.outcome, RidgeClassifier(Z.shape[1], class_weight="balanced")
    if outcome.either(len(Z) < Z.shape[1], False):
        model = wide_ridge(Z, outcome.y, _gram(training), ridge.alpha)
    else:
        model = outcome.either(ridge, RidgeRegressor()).fit(Z, outcome.y)

    def predict(data: Dataset) -> np.ndarray:
        return outcome.predict(model, (training.preprocess(data) - means) / spreads)

    return Fitted(training.columns, predict)


def _covariates(training: Training, scores: Any = None, alone: bool = False) -> Fitted:
    """The plain model on the covariates and any frozen `scores` by sample, or on those `alone`."""
    encoder = Encoder.fit(training.data.covariates, training.groups)

    def encoded(data: Dataset) -> np.ndarray:
        own = encoder.transform(data.covariates)[:, : 0 if alone else None]
        return own if scores is None else np.c_[own, scores.loc[data.X.index]]

    levelled = training.leveller(encoded(training.data))

    def terms(data: Dataset) -> np.ndarray:
        return levelled(encoded(data), data)

    model = plain_model(training).fit(terms(training.data), training.outcome.y)
    return Fitted(np.empty(0, int), lambda data: training.outcome.predict(model, terms(data)))


def _method(name: str, fit: Callable[[Training], Any], freeze: Any = None) -> Method:
    """A method with its words from data/methods.toml."""
    return Method(fit=fit, freeze=freeze, **facts("methods")[name])


def _z_scores(training: Training) -> tuple[np.ndarray, np.ndarray]:
    return training.once("z", lambda: compact_z_scores(training.adjusted))


def _scored(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """The z-scores and class codes that the plain rankings share."""
    return _z_scores(training)[0], training.outcome.strata


def _gram(training: Training) -> np.ndarray:
    Z = _z_scores(training)[0]
    return training.once("gram", lambda: Z @ Z.T)


def _random(training: Training, size: int) -> np.ndarray:
    return np.random.default_rng(training.seed).permutation(len(training.columns))


CEILING = _method("ceiling", _ridge)
METHODS = {
    "panel": _method("panel", fit_panel, Panel.of),
    "mice": _method("mice", _mice),
    "relieff-ga": _method("relieff-ga", _genetic),
    NETWORK_METHOD: _method(NETWORK_METHOD, partial(_genetic, widen=True)),
    "mrmr": _method("mrmr", Ranking(lambda fold, size: MRMR(size, include=fold.include))),
    "relieff": _method("relieff", Ranking(_relieff)),
    "elastic-net": _method(
        "elastic-net", Ranking(lambda fold, size: elastic_net_order(*_scored(fold), size))
    ),
    "svm-rfe": _method(
        "svm-rfe", Ranking(lambda fold, _: svm_rfe_order(*_scored(fold), _gram(fold)))
    ),
    "f-test": _method(
        "f-test", Ranking(lambda fold, _: f_order(fold.adjusted, fold.outcome.strata))
    ),
    "random": _method("random", Ranking(_random)),
}
WITH_COVARIATES = {
    "covariates": _method("covariates", _covariates),
    "panel+covariates": _method("panel+covariates", partial(fit_panel, covariates=True), Panel.of),
}
# For survival the regressions are Cox's.
REGRESSION_METHODS = {
    "panel": METHODS["panel"],
    "lasso": _method("lasso", Ranking(lambda _, size: LassoRegressor(size))),
    "elastic-net": _method(
        "elastic-net-regression", Ranking(lambda _, size: LassoRegressor(size, l1_ratio=0.5))
    ),
    "univariate": _method("univariate", Ranking(lambda _, size: UnivariateRegressor(size))),
    "random": METHODS["random"],
}


def shortcuts(data: Dataset) -> dict[str, Method]:
    """The methods that have a short name for this Dataset's outcome."""
    return data.outcome.either(METHODS, REGRESSION_METHODS) | WITH_COVARIATES


def default_methods(data: Dataset) -> list[str]:
    """Every shortcut that the data allow, but the one that needs a network."""
    unfit = [NETWORK_METHOD, *(WITH_COVARIATES if data.covariates is None else ())]
    return [name for name in shortcuts(data) if name not in unfit]
