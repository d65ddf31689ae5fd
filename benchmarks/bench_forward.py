"""Gaussian classifiers, forward selection and MICE."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from genesel import MICE, ForwardSelector
from genesel.selection.mice import RIDGE, MICEPool

from .harness import Cost, Row, measure
from .inputs import cases, simulated
from .subsets import DATASETS, PEER, mean_row, peer_cost, pool, subset_row

PEERS = {
    "lda": LinearDiscriminantAnalysis(),
    "qda": QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
    "naive-bayes": GaussianNB(),
}
TARGETS = {"lda": 2_000, "qda": 2_000}
PEER_FOLDS = 12
MAX_POOL, MAX_FEATURES = 100, 20


def search_row(classifier: str, label: str, X: np.ndarray, y: np.ndarray) -> Row:
    """A whole `fit`, per subset tried. The peer scores one gene, the cheapest subset there is."""
    selector = ForwardSelector(classifier, patience=None).fit(X, y)
    steps = len(selector.path_)
    tried = sum(X.shape[1] - step for step in range(steps))
    ours = measure(lambda: selector.fit(X, y), per=tried, budget=0.1)
    peer = peer_cost(PEERS[classifier], X[:, selector.path_[:1]], y, PEER_FOLDS)
    return Row(f"forward search, {classifier}, per subset", label, ours, PEER, peer)


def slogdet_cost(X: np.ndarray, y: np.ndarray, genes: np.ndarray, sample: int = 50) -> Cost:
    """Phase 1 by `slogdet` for each candidate, extrapolated from a few at the middle step."""
    base = genes[: len(genes) // 2]
    parts = [np.arange(len(y))] * 2
    parts += [np.flatnonzero(y == label) for label in np.unique(y)]

    def step() -> None:
        for candidate in range(sample):
            values = X[:, [*base, candidate]]
            for rows in parts:
                np.linalg.slogdet(np.cov(values[rows].T) + RIDGE * np.eye(len(base) + 1))

    return measure(step, per=sample / (len(genes) * X.shape[1]), budget=0.05, warm=False)


def rows() -> Iterator[Row]:
    for classifier in PEERS:
        searches = [search_row(classifier, name, *pool(name)) for name in DATASETS]
        yield mean_row(searches, TARGETS.get(classifier))
        noise = simulated(60, 150, n_classes=4, signal=False)
        yield search_row(classifier, "60 × 150, 4 classes, noise, to exhaustion", *noise)
    for classifier, peer in PEERS.items():
        yield subset_row(classifier, peer, population=20, peer_folds=2)
    for label, arguments in cases():
        X, y = simulated(*arguments)
        phase_1 = partial(MICEPool(max_pool=MAX_POOL).fit, X, y)
        peer = slogdet_cost(X, y, phase_1().order_)
        job = f"MICE phase 1, pool of up to {MAX_POOL}"
        yield Row(job, label, measure(phase_1), "slogdet, extrapolated", peer)
        selector = MICE(cv=5, max_pool=MAX_POOL, max_features=MAX_FEATURES)
        job = f"MICE, lda, 5 folds, up to {MAX_FEATURES} of {MAX_POOL} genes"
        yield Row(job, label, measure(partial(selector.fit, X, y)))
    few, many = (
        measure(partial(MICE(patience=20).fit, *simulated(165, 20_000, n_classes, signal=False)))
        for n_classes in (3, 33)
    )
    yield Row("MICE, 33 classes", "165 × 20,000, noise", many, "3 classes", few, 1 / 4)
