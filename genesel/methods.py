"""Named pipelines: each chooses genes from one fold's training samples and fits a classifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .scoring import make_classifier
from .scoring.logistic import Logistic
from .selection.baselines import elastic_net_order, svm_rfe_order
from .selection.ftest import f_order
from .selection.genetic import GeneticSelector
from .selection.mice import MICE, RIDGE, THRESHOLD
from .selection.mrmr import MRMR
from .selection.panel_classifier import STURDY, PanelClassifier
from .training import Choice, Training

NETWORK_METHOD = "relieff-ga-network"
CURVE_SIZES = (1, 2, 3, 5, 7, 10, 15, 20)


@dataclass(frozen=True)
class Method:
    title: str
    fit: Callable[[Training], Choice]
    description: str
    citation: str = ""


def _refitted(training: Training, genes: np.ndarray, classifier: Any) -> Callable[..., np.ndarray]:
    model = classifier.fit(training.standardise(training.log, genes), training.y)
    return lambda log: model.predict_proba(training.standardise(log, genes))


@dataclass(frozen=True)
class Ranking:
    """The head of a ranking, under a class-weighted logistic regression."""

    rank: Callable[[Training, int], np.ndarray]  # at least so many genes, best first

    def __call__(self, training: Training) -> Choice:
        size = training.settings.ranked_genes
        order = training.forced_first(self.rank(training, max(size, *CURVE_SIZES)))

        @cache
        def head(n_genes: int) -> Callable[..., np.ndarray]:
            return _refitted(training, order[:n_genes], Logistic)

        def by_size(log: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
            return np.array([head(n_genes)(log) for n_genes in sizes])

        return Choice(order[:size], head(size), by_size=by_size)


def _searched(training: Training, genes: np.ndarray, search: Any) -> Choice:
    classifier = make_classifier(search.classifier, training.seed)
    return Choice(genes, _refitted(training, genes, classifier), search.search_score_)


def _wrapper_options(training: Training) -> dict[str, Any]:
    settings = training.settings
    return {
        "max_features": settings.cap,
        "cv": settings.budget.inner_folds,
        "random_state": training.seed,
    }


def fit_panel(training: Training) -> PanelClassifier:
    """The classifier that `evaluate` scores and `Panel` freezes."""
    settings = training.settings
    panel = PanelClassifier(
        settings.n_genes,
        max_genes=settings.max_genes,
        include=training.include,
        random_state=training.seed,
    )
    return panel.fit(training.log, training.y, groups=training.groups)


def _panel(training: Training) -> Choice:
    panel = fit_panel(training)
    return Choice(panel.order_, panel.predict_proba, by_size=panel.staged_predict_proba)


def _mice(training: Training) -> Choice:
    pool_cap = training.settings.budget.mice_pool
    search = MICE(max_pool=pool_cap, include=training.include, **_wrapper_options(training))
    search.fit(training.scaled, training.y, groups=training.groups)
    return _searched(training, search.order_, search)


def _relieff_pool(training: Training) -> np.ndarray:
    # A tenth of a short gene list would leave nothing to search.
    size = max(len(training.columns) // 10, 20)
    return training.relieff_order[:size][: training.settings.budget.genetic_pool]


def _genetic(training: Training, pool: np.ndarray) -> Choice:
    budget, pool = training.settings.budget, training.forced_first(pool)
    search = GeneticSelector(
        population_size=budget.population,
        generations=budget.generations,
        stop_at=1.0,
        include=list(range(len(training.include))),
        **_wrapper_options(training),
    )
    search.fit(training.standardise(training.log, pool), training.y, groups=training.groups)
    return _searched(training, pool[np.sort(search.order_)], search)


def _relieff_ga(training: Training) -> Choice:
    return _genetic(training, _relieff_pool(training))


def _relieff_ga_network(training: Training) -> Choice:
    network = training.settings.network
    assert network is not None  # `evaluate` loads it for this method
    return _genetic(training, network.take(training.columns).widen(_relieff_pool(training)))


def _mrmr(training: Training, size: int) -> np.ndarray:
    return MRMR(size, include=training.include).fit(training.log, training.y).order_


def _f_test(training: Training, size: int) -> np.ndarray:
    return f_order(training.log, training.y)


def _random(training: Training, size: int) -> np.ndarray:
    return np.random.default_rng(training.seed).permutation(len(training.columns))


# Descriptions go into the manuscript's methods, where {budget} is the run's Budget.
METHODS = {
    "panel": Method(
        "genesel panel",
        _panel,
        "genes were added one at a time to separate the hardest pairs of classes under a shrunken "
        "discriminant with each class's own spread; unless fixed, the size was the smallest within "
        "one standard error of the best in an inner 5-fold cross-validation, and under "
        f"{STURDY} genes only if it equalled the best",
    ),
    "mice": Method(
        "MICE",
        _mice,
        f"genes were pooled by mutual information with the class (threshold {THRESHOLD}, "
        f"ridge {RIDGE}), then added one at a time by the inner cross-validated accuracy of linear "
        "discriminant analysis",
        "Bala R, Agrawal RK. Mutual information and cross entropy framework to determine relevant "
        "gene subset for cancer classification. Informatica 2011.",
    ),
    "relieff-ga": Method(
        "ReliefF + GA",
        _relieff_ga,
        "a genetic algorithm (population {budget.population}, {budget.generations} generations or "
        "until a perfect score) searched ReliefF's best tenth of the genes, and at least 20, by "
        "the inner cross-validated accuracy of the nearest-neighbour classifier",
        "Hijazi H, Chan C. A classification framework applied to cancer gene expression profiles. "
        "J Healthc Eng 2013.",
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
        "Peng H, Long F, Ding C. Feature selection based on mutual information. IEEE Trans Pattern "
        "Anal Mach Intell 2005.",
    ),
    "relieff": Method(
        "ReliefF",
        Ranking(lambda training, size: training.relieff_order),
        "genes were ranked by how each sample differs from its 5 nearest neighbours in each class",
    ),
    "elastic-net": Method(
        "Elastic net",
        Ranking(lambda training, size: elastic_net_order(training.scaled, training.y, size)),
        "genes were ranked by their entry into a penalised regression of the class indicators",
    ),
    "svm-rfe": Method(
        "SVM-RFE",
        Ranking(lambda training, size: svm_rfe_order(training.scaled, training.y)),
        "the genes of least weight in a linear support vector machine were dropped in turn",
    ),
    "f-test": Method("F-test", Ranking(_f_test), "genes were ranked by a one-way ANOVA"),
    "random": Method("Random genes", Ranking(_random), "genes were drawn afresh in each fold"),
}
DEFAULT_METHODS = tuple(name for name in METHODS if name != NETWORK_METHOD)


def title(name: str) -> str:
    """A method's name for readers."""
    return METHODS[name].title
