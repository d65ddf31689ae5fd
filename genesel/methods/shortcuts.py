"""The estimators that have a short name."""

from collections.abc import Callable
from dataclasses import dataclass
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
from ..selection.baselines import elastic_net_order, svm_rfe_order
from ..selection.ftest import f_order
from ..selection.genetic import GeneticSelector
from ..selection.mice import MICE, RIDGE, THRESHOLD
from ..selection.mrmr import MRMR
from ..selection.relieff import ReliefF
from ..selection.rivals import LassoRegressor, RidgeRegressor, UnivariateRegressor
from .selected import BestGenes, Shortcut, forced_first, plain_model

NETWORK_METHOD = "relieff-ga-network"
_LONGEST_RANKING = 20  # that is shown beside the panel's curve


@dataclass(frozen=True)
class Ranking:
    """The head of a ranking, under the plain model.

    `rank(training, size)` gives `BestGenes` its selector, for at least so many genes.
    """

    rank: Callable[[Training, int], Any]

    def __call__(self, training: Training) -> Fitted:
        size = training.settings.ranked_genes
        selector = self.rank(training, max(size, _LONGEST_RANKING))
        best = BestGenes(selector, plain_model(training), size, training.include)
        return Shortcut(lambda _: best, _LONGEST_RANKING)(training)


def _wrapped(training: Training, search: Any, among: Any) -> BestGenes:
    """A wrapper's genes, under the classifier whose accuracy it maximised."""
    settings, seed = training.settings, training.seed
    search.set_params(max_features=settings.cap, cv=settings.budget.inner_folds, random_state=seed)
    return BestGenes(search, make_classifier(search.classifier, seed), among=among)


def _mice(training: Training) -> BestGenes:
    pool_cap = training.settings.budget.mice_pool
    search = MICE(max_pool=pool_cap, patience=20, include=training.include)
    return _wrapped(training, search, slice(None))


def _relieff(training: Training, size: int = 0) -> np.ndarray:
    """Three methods start from this ranking, so a fold makes it once."""
    relieff, codes = ReliefF(len(training.columns)), training.outcome.strata
    return training.once("relieff", lambda: relieff.fit(training.adjusted, codes).order_)


def _genetic(training: Training, widen: bool = False) -> BestGenes:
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


def _ridge(training: Training) -> BestGenes:
    size = len(training.columns)
    classifier = RidgeClassifier(size, class_weight="balanced")
    return BestGenes(np.arange(size), training.outcome.either(classifier, RidgeRegressor()))


def _covariates(training: Training) -> Fitted:
    encoder = Encoder.fit(training.data.covariates, training.groups)
    levelled = training.leveller(encoder.transform(training.data.covariates))

    def terms(data: Dataset) -> np.ndarray:
        return levelled(encoder.transform(data.covariates), data)

    model = plain_model(training).fit(terms(training.data), training.outcome.y)
    return Fitted(np.empty(0, int), lambda data: training.outcome.predict(model, terms(data)))


_PANEL = Method(
    "genesel panel",
    fit_panel,
    "genes were screened by their effects on a many-gene ridge score, shrunk by their local false "
    "discovery rates, and added one at a time to a linear equation that allows for shifts between "
    "laboratories; an inner 5-fold cross-validation set the panel's size and scale",
    "paul2008",
    Panel.of,
)
_RANDOM = Method(
    "Random genes",
    Ranking(lambda fold, _: np.random.default_rng(fold.seed).permutation(len(fold.columns))),
    "genes were drawn afresh in each fold",
)
CEILING = Method("Ridge on every gene", Shortcut(_ridge), "all genes entered a ridge regression")

# Descriptions go into the manuscript's methods, where {budget} is the run's Budget.
METHODS = {
    "panel": _PANEL,
    "mice": Method(
        "MICE",
        Shortcut(_mice),
        f"genes were pooled by mutual information with the class (threshold {THRESHOLD}, "
        f"ridge {RIDGE}), then added one at a time by the inner cross-validated accuracy of linear "
        "discriminant analysis",
        "bala2011",
    ),
    "relieff-ga": Method(
        "ReliefF + GA",
        Shortcut(_genetic),
        "a genetic algorithm (population {budget.population}, up to {budget.generations} "
        "generations) searched ReliefF's best tenth of the genes, and at least 20, by the inner "
        "cross-validated accuracy of the nearest-neighbour classifier on at most 500 samples; of "
        "equally accurate subsets the smaller won, and the search stopped after 10 generations "
        "without a better one",
        "hijazi2013 kononenko1994",
    ),
    NETWORK_METHOD: Method(
        "ReliefF + GA + network",
        Shortcut(partial(_genetic, widen=True)),
        "the genetic algorithm searched ReliefF's pool widened by its direct interaction partners",
    ),
    "mrmr": Method(
        "mRMR",
        Ranking(lambda fold, size: MRMR(size, include=fold.include)),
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
        Ranking(lambda _, size: partial(elastic_net_order, n_genes=size)),
        "genes were ranked by their entry into a penalised regression of the class indicators",
        "zou2005",
    ),
    "svm-rfe": Method(
        "SVM-RFE",
        Ranking(lambda *_: svm_rfe_order),
        "the genes of least weight in a linear support vector machine were dropped in turn",
        "guyon2002",
    ),
    "f-test": Method("F-test", Ranking(lambda *_: f_order), "genes were ranked by a one-way ANOVA"),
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
        partial(fit_panel, covariates=True),
        "the panel's genes were chosen for what they add to the covariates",
        freeze=Panel.of,
    ),
}
# For survival the regressions are Cox's.
REGRESSION_METHODS = {
    "panel": _PANEL,
    "lasso": Method(
        "Lasso",
        Ranking(lambda _, size: LassoRegressor(size)),
        "genes were ranked by their entry into a regression with a lasso penalty",
        "tibshirani1997",
    ),
    "elastic-net": Method(
        "Elastic net",
        Ranking(lambda _, size: LassoRegressor(size, l1_ratio=0.5)),
        "genes were ranked by their entry into a regression that is half lasso and half ridge",
        "zou2005 simon2011",
    ),
    "univariate": Method(
        "Top genes, one at a time",
        Ranking(lambda _, size: UnivariateRegressor(size)),
        "each gene alone was ranked by its score test",
    ),
    "random": _RANDOM,
}


def shortcuts(data: Dataset) -> dict[str, Method]:
    """The methods that have a short name for this Dataset's outcome."""
    return data.outcome.either(METHODS, REGRESSION_METHODS) | WITH_COVARIATES


def default_methods(data: Dataset) -> list[str]:
    """Every shortcut that the data allow, but the one that needs a network."""
    unfit = [NETWORK_METHOD, *(WITH_COVARIATES if data.covariates is None else ())]
    return [name for name in shortcuts(data) if name not in unfit]
