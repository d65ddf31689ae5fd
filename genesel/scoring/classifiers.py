"""Classifier names."""

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from ..errors import check_choice
from . import gaussian, neighbors, svm, trees
from .engine import Engine, Problem
from .plain import PlainEngine

CLASSIFIERS = neighbors.CLASSIFIERS | gaussian.CLASSIFIERS | svm.CLASSIFIERS | trees.CLASSIFIERS


def make_classifier(classifier: str | BaseEstimator, random_state: int = 0) -> BaseEstimator:
    """The unfitted scikit-learn estimator behind a name, or a clone of an estimator."""
    if isinstance(classifier, BaseEstimator) and is_classifier(classifier):
        return clone(classifier)
    check_choice("classifier", classifier, CLASSIFIERS)
    return CLASSIFIERS[classifier].estimator(random_state)


def make_engine(classifier: str | BaseEstimator, problem: Problem, classes: np.ndarray) -> Engine:
    """The compiled engine for a name, and the plain one for anything else."""
    estimator = make_classifier(classifier, problem.seed)
    if isinstance(classifier, str):
        return CLASSIFIERS[classifier].engine(problem)
    return PlainEngine(problem, estimator, classes)
