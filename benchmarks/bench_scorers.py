"""Scoring subsets with kNN and the SVMs."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from genesel import SubsetScorer

from .harness import Row, measure
from .inputs import cases, simulated
from .subsets import PEER, half_masks, peer_cost, scorer_cost, subset_row

PEERS = {
    "1nn": (KNeighborsClassifier(1), 2_000),
    "5nn": (KNeighborsClassifier(5), 2_000),
    "svm-linear": (SVC(kernel="linear"), 300),
    "svm-poly": (SVC(kernel="poly", gamma="auto"), 100),
    "svm-rbf": (SVC(kernel="rbf", gamma="auto"), 100),
    "svm-sigmoid": (SVC(kernel="sigmoid", gamma="auto"), 100),
}


def blas_row(n_samples: int, n_genes: int) -> Row:
    """The peer is handed each subset's columns ready gathered, and classifies nothing."""
    X, y = simulated(n_samples, n_genes)
    masks = half_masks(max(2, 2_000 // n_samples), n_genes)
    scorer, gathered = SubsetScorer("5nn", X, y), np.ascontiguousarray(X[:, masks[0]])
    ours = measure(lambda: scorer.score(masks), per=len(masks), budget=0.1)
    blas = measure(lambda: gathered @ gathered.T, budget=0.1)
    size = f"{n_samples:,} × {n_genes:,}"
    return Row("5nn, per subset", size, ours, "BLAS, Gram matrix only", blas, 1 / 1.5)


def noise_row(n_samples: int, n_genes: int, n_classes: int) -> Row:
    X, y = simulated(n_samples, n_genes, n_classes, signal=False)
    masks = half_masks(50, n_genes)
    ours = scorer_cost("svm-linear", X, y, masks)
    peer = peer_cost(SVC(kernel="linear"), X[:, masks[0]], y)
    label = f"{n_samples:,} × {n_genes:,}, {n_classes} classes, noise"
    return Row("svm-linear, per subset", label, ours, PEER, peer, 100)


def cohort_row(classifier: str, label: str, X: np.ndarray, y: np.ndarray) -> Row:
    scorer, masks = SubsetScorer(classifier, X, y, folds=5), half_masks(2, X.shape[1])
    ours = measure(lambda: scorer.score(masks), per=len(masks), budget=0.05)
    peer, folds = PEERS[classifier][0], PredefinedSplit(scorer.problem.folds)
    theirs = measure(
        lambda: cross_val_score(peer, X[:, masks[0]], y, cv=folds), budget=0.05, warm=False
    )
    return Row(f"{classifier}, 5 folds, per subset", label, ours, PEER, theirs)


def rows() -> Iterator[Row]:
    for classifier, (peer, target) in PEERS.items():
        yield subset_row(classifier, peer, target)
    for size in (40, 200), (72, 712), (72, 3_000), (72, 7_000), (100, 7_000), (1_000, 3_000):
        yield blas_row(*size)
    for shape in (40, 200, 2), (100, 40, 2), (100, 2_000, 2), (100, 2_000, 10):
        yield noise_row(*shape)
    for label, arguments in cases([(1_000, 200)]):
        for classifier in "1nn", "svm-linear", "svm-rbf":
            yield cohort_row(classifier, label, *simulated(*arguments))
