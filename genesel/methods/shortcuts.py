"""The methods that have a short name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ..cohorts.covariates import Encoder
from ..dataset import Dataset
from ..engine.training import CURVE_SIZES, Fitted, Method, Training
from ..panel import PanelMethod
from ..scoring import make_classifier
from ..scoring.logistic import Logistic
from ..selection.baselines import elastic_net_order, svm_rfe_order
from ..selection.ftest import f_order
from ..selection.genetic import GeneticSelector
from ..selection.mice import MICE, RIDGE, THRESHOLD
from ..selection.mrmr import MRMR
from ..selection.relieff import ReliefF
from ..selection.rivals import LassoRegressor, RidgeRegressor, UnivariateRegressor

NETWORK_METHOD = "relieff-ga-network"
# For each kind of outcome, what predicts from z-scored genes that were chosen by other means.
PLAIN_MODELS: dict[str, Callable[[], Any]] = {
    "classes": lambda: Logistic,
    "survival": RidgeRegressor,
    "value": RidgeRegressor,
}


def refitted(training: Training, genes: np.ndarray, model: Any = None) -> Callable[..., np.ndarray]:
    """The predictions of a model, by default the plain one, on some positions of `columns`."""
    model = PLAIN_MODELS[training.outcome.kind]() if model is None else model
    model = model.fit(training.standardise(training.adjusted, genes), training.outcome.y)
    return lambda data: training.outcome.predict(
        model, training.standardise(training.preprocess(data), genes)
    )


@dataclass(frozen=True)
class Ranking:
    """The head of a ranking, under the plain model."""

    rank: Callable[[Training, int], np.ndarray]  # at least so many genes, best first

    def __call__(self, training: Training) -> Fitted:
        size = training.settings.ranked_genes
        order = training.forced_first(self.rank(training, max(size, *CURVE_SIZES)))

        @cache
        def head(n_genes: int) -> Callable[..., np.ndarray]:
            return refitted(training, order[:n_genes])

        def by_size(data: Dataset, sizes: Sequence[int]) -> list[np.ndarray]:
            return [head(n_genes)(data) for n_genes in sizes]

        return Fitted(training.columns[order[:size]], head(size), by_size)


def _searched(training: Training, genes: np.ndarray, search: Any) -> Fitted:
    predict = refitted(training, genes, make_classifier(search.classifier, training.seed))
    return Fitted(training.columns[genes], predict, None, search.search_score_, search)


def _wrapper_options(training: Training) -> dict[str, Any]:
    settings = training.settings
    return {
        "max_features": settings.cap,
        "cv": settings.budget.inner_folds,
        "random_state": training.seed,
    }


def _covariates(training: Training) -> Fitted:
    encoder = Encoder.fit(training.data.covariates, training.groups)
    levelled = training.leveller(encoder.transform(training.data.covariates))

    def terms(data: Dataset) -> np.ndarray:
        return levelled(encoder.transform(data.covariates), data)

    model = PLAIN_MODELS[training.outcome.kind]().fit(terms(training.data), training.outcome.y)
    return Fitted(np.empty(0, int), lambda data: training.outcome.predict(model, terms(data)))


def _mice(training: Training) -> Fitted:
    pool_cap = training.settings.budget.mice_pool
    search = MICE(
        max_pool=pool_cap, patience=20, include=training.include, **_wrapper_options(training)
    )
    search.fit(training.scaled, training.outcome.strata, groups=training.groups)
    return _searched(training, search.order_, search)


def _relieff(training: Training, size: int = 0) -> np.ndarray:
    relieff, codes = ReliefF(len(training.columns)), training.outcome.strata
    return training.once("relieff", lambda: relieff.fit(training.adjusted, codes).order_)


def _relieff_pool(training: Training) -> np.ndarray:
    # A tenth of a short gene list would leave nothing to search.
    size = max(len(training.columns) // 10, 20)
    return _relieff(training)[:size][: training.settings.budget.genetic_pool]


def _genetic(training: Training, pool: np.ndarray) -> Fitted:
    budget, pool = training.settings.budget, training.forced_first(pool)
    search = GeneticSelector(
        population_size=budget.population,
        generations=budget.generations,
        prefer_small=True,
        patience=10,
        max_samples=500,
        include=list(range(len(training.include))),
        **_wrapper_options(training),
    )
    values = training.standardise(training.adjusted, pool)
    search.fit(values, training.outcome.strata, groups=training.groups)
    return _searched(training, pool[np.sort(search.order_)], search)


def _relieff_ga(training: Training) -> Fitted:
    return _genetic(training, _relieff_pool(training))


def _relieff_ga_network(training: Training) -> Fitted:
    network = training.settings.network
    assert network is not None  # `evaluate` loads it for this method
    return _genetic(training, network.take(training.columns).widen(_relieff_pool(training)))


def _mrmr(training: Training, size: int) -> np.ndarray:
    ranker = MRMR(size, include=training.include)
    return ranker.fit(training.adjusted, training.outcome.strata).order_


def _elastic_net(training: Training, size: int) -> np.ndarray:
    return elastic_net_order(training.scaled, training.outcome.strata, size)


def _svm_rfe(training: Training, size: int) -> np.ndarray:
    return svm_rfe_order(training.scaled, training.outcome.strata)


def _f_test(training: Training, size: int) -> np.ndarray:
    return f_order(training.adjusted, training.outcome.strata)


def _regressed(ranker: Callable[[int], Any], training: Training, size: int) -> np.ndarray:
    return ranker(size).fit(training.adjusted, training.outcome.y).order_


def _regressors(prefix: str, model: str, test: str, lasso: str, net: str) -> dict[str, Method]:
    """The methods for survival or a number, which differ in their words and citations."""
    entry = f"genes were ranked by their entry into {model} with"
    return {
        "panel": replace(
            _PANEL,
            description="genes were added one at a time to follow a many-gene score, itself a "
            "blend of a ridge regression and an elastic net from an inner 5-fold cross-validation",
        ),
        "lasso": Method(
            f"{prefix}lasso".capitalize(),
            Ranking(partial(_regressed, LassoRegressor)),
            f"{entry} a lasso penalty",
            lasso,
        ),
        "elastic-net": Method(
            f"{prefix}elastic net".capitalize(),
            Ranking(partial(_regressed, partial(LassoRegressor, l1_ratio=0.5))),
            f"{entry} a penalty that is half lasso and half ridge",
            net,
        ),
        "univariate": Method(
            "Top genes, one at a time",
            Ranking(partial(_regressed, UnivariateRegressor)),
            f"each gene alone was ranked by {test}",
        ),
        "random": _RANDOM,
    }


def _random(training: Training, size: int) -> np.ndarray:
    return np.random.default_rng(training.seed).permutation(len(training.columns))


_PANEL = Method(
    "genesel panel",
    PanelMethod().fit,
    "genes were added one at a time to a linear discriminant with a shrunken covariance, allowing "
    "for shifts in each gene between laboratories",
)
_RANDOM = Method("Random genes", Ranking(_random), "genes were drawn afresh in each fold")
# Descriptions go into the manuscript's methods, where {budget} is the run's Budget.
METHODS = {
    "panel": _PANEL,
    "mice": Method(
        "MICE",
        _mice,
        f"genes were pooled by mutual information with the class (threshold {THRESHOLD}, "
        f"ridge {RIDGE}), then added one at a time by the inner cross-validated accuracy of linear "
        "discriminant analysis",
        "bala2011",
    ),
    "relieff-ga": Method(
        "ReliefF + GA",
        _relieff_ga,
        "a genetic algorithm (population {budget.population}, up to {budget.generations} "
        "generations) searched ReliefF's best tenth of the genes, and at least 20, by the inner "
        "cross-validated accuracy of the nearest-neighbour classifier on at most 500 samples; of "
        "equally accurate subsets the smaller won, and the search stopped after 10 generations "
        "without a better one",
        "hijazi2013 kononenko1994",
    ),
    NETWORK_METHOD: Method(
        "ReliefF + GA + network",
        _relieff_ga_network,
        "the genetic algorithm searched ReliefF's pool widened by its direct interaction partners",
    ),
    "mrmr": Method(
        "mRMR",
        Ranking(_mrmr),
        "genes, cut into three levels, were ranked by mutual information with the class less that "
        "with the genes before them",
        "peng2005",
    ),
    "relieff": Method(
        "ReliefF",
        Ranking(_relieff),
        "genes were ranked by how each sample differs from its 5 nearest neighbours in each class",
        "kononenko1994",
    ),
    "elastic-net": Method(
        "Elastic net",
        Ranking(_elastic_net),
        "genes were ranked by their entry into a penalised regression of the class indicators",
        "zou2005",
    ),
    "svm-rfe": Method(
        "SVM-RFE",
        Ranking(_svm_rfe),
        "the genes of least weight in a linear support vector machine were dropped in turn",
        "guyon2002",
    ),
    "f-test": Method("F-test", Ranking(_f_test), "genes were ranked by a one-way ANOVA"),
    "random": _RANDOM,
}
WITH_COVARIATES = {
    "covariates": Method(
        "Covariates alone",
        _covariates,
        "the covariates entered a ridge-penalised regression, with no gene",
    ),
    "panel+covariates": Method(
        "Genes and covariates",
        PanelMethod(covariates=True).fit,
        "the panel's genes were chosen for what they add to the covariates",
    ),
}
_BY_KIND = {
    "classes": METHODS,
    "survival": _regressors(
        "Cox ", "a Cox model", "Cox's score test", "tibshirani1997", "simon2011"
    ),
    "value": _regressors("", "a linear regression", "its correlation", "", "zou2005"),
}


def shortcuts(data: Dataset) -> dict[str, Method]:
    """The methods that have a short name for this Dataset's outcome."""
    return _BY_KIND[data.outcome.kind] | WITH_COVARIATES


def default_methods(data: Dataset) -> list[str]:
    """Every shortcut that the data allow, but the one that needs a network."""
    names = [name for name in _BY_KIND[data.outcome.kind] if name != NETWORK_METHOD]
    return names if data.covariates is None else [*names, *WITH_COVARIATES]
