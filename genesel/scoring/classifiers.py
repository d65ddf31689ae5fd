"""Classifier names."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from ..errors import check_choice
from .engine import Engine, PlainEngine, Problem
from .gaussian.bayes import BayesEngine
from .gaussian.lda import LDAEngine
from .gaussian.models import LDA, QDA, NaiveBayes
from .gaussian.qda import QDAEngine
from .neighbors import NeighborsClassifier, NeighborsEngine
from .svm import SvmEngine
from .trees import N_TREES, TreeEngine

# Each name's estimator, and the engine that equals it by following its parameters.
CLASSIFIERS: dict[str, tuple[BaseEstimator, Callable[[Problem, Any], Engine]]] = {
    **{f"{k}nn": (NeighborsClassifier((k,)), NeighborsEngine) for k in (1, 3, 5)},
    "knn": (NeighborsClassifier((1, 3, 5, 7, 9)), NeighborsEngine),
    "lda": (LDA(), LDAEngine),
    "qda": (QDA(), QDAEngine),
    "naive-bayes": (NaiveBayes(), BayesEngine),
    "svm-linear": (SVC(kernel="linear", gamma="auto"), SvmEngine),
    "svm-poly": (SVC(kernel="poly", gamma="auto"), SvmEngine),
    "svm-rbf": (SVC(kernel="rbf", gamma="auto"), SvmEngine),
    "svm-sigmoid": (SVC(kernel="sigmoid", gamma="auto"), SvmEngine),
    "tree": (DecisionTreeClassifier(), TreeEngine),
    "bagging": (RandomForestClassifier(N_TREES, max_features=None), TreeEngine),
    "forest": (RandomForestClassifier(N_TREES), TreeEngine),
}


def make_classifier(classifier: str | BaseEstimator, random_state: int = 0) -> BaseEstimator:
    """The unfitted scikit-learn estimator behind a name, or a clone of an estimator."""
    if isinstance(classifier, BaseEstimator) and is_classifier(classifier):
        return clone(classifier)
    check_choice("classifier", classifier, CLASSIFIERS)
    estimator, engine = CLASSIFIERS[classifier]
    seed = {"random_state": random_state} if engine is TreeEngine else {}
    return clone(estimator).set_params(**seed)


def make_engine(classifier: str | BaseEstimator, problem: Problem, classes: np.ndarray) -> Engine:
    """The compiled engine for a name, and the plain one for anything else."""
    estimator = make_classifier(classifier, problem.seed)
    if isinstance(classifier, str):
        return CLASSIFIERS[classifier][1](problem, estimator)
    return PlainEngine(problem, estimator, classes)
