from fractions import Fraction

import numpy as np
import pytest
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from genesel import SubsetScorer
from genesel.scoring import make_classifier
from tests.scoring.problems import KINDS, awkward_problem, real_problem


def plain_votes(X, y, folds, k):
    distances = ((X[:, np.newaxis] - X) ** 2).sum(axis=2)
    predicted = []
    for row, fold in zip(distances, folds, strict=True):
        others = np.flatnonzero(folds != fold)
        predicted.append(
            np.bincount(y[others[np.argsort(row[others], kind="stable")[:k]]]).argmax()
        )
    return np.array(predicted)


@pytest.mark.parametrize("k", [1, 3, 5])
@pytest.mark.parametrize(("name", "scaled"), [("golub-bundled", False), ("nci60", True)])
def test_equals_scikit_learn_on_real_data(name, scaled, k):
    X, y = real_problem(name, scaled=scaled)
    mask = np.random.default_rng(k).random(X.shape[1]) < 0.5
    peer = KNeighborsClassifier(k, algorithm="kd_tree")
    expected = cross_val_predict(peer, X[:, mask], y, cv=LeaveOneOut())
    assert np.array_equal(SubsetScorer(f"{k}nn", X, y).predict(mask), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_equals_a_plain_reference_on_awkward_problems(kind):
    for seed in range(16):
        X, y, folds = awkward_problem(kind, seed)
        everything = np.ones(X.shape[1], dtype=bool)
        by_k = {k: plain_votes(X, y, folds, k) for k in (1, 3, 5, 7, 9)}
        for k in (1, 3, 5):
            assert np.array_equal(SubsetScorer(f"{k}nn", X, y, folds).predict(everything), by_k[k])
        best = max(by_k.values(), key=lambda predicted: np.sum(predicted == y))
        assert np.array_equal(SubsetScorer("knn", X, y, folds).predict(everything), best)


@pytest.mark.parametrize("kind", KINDS)
def test_the_named_estimator_refits_to_the_same_predictions(kind):
    for seed in range(4):
        X, y, folds = awkward_problem(kind, seed)
        mask = np.ones(X.shape[1], dtype=bool)
        refitted = SubsetScorer(make_classifier("5nn"), X, y, folds).predict(mask)
        assert np.array_equal(SubsetScorer("5nn", X, y, folds).predict(mask), refitted)


def test_rounding_does_not_break_ties():
    tenths = np.random.default_rng(0).integers(9, size=(40, 2))
    y = np.arange(40) % 3
    exact = plain_votes(tenths * Fraction(1, 10), y, np.arange(40), 3)
    assert not np.array_equal(plain_votes(tenths / 10, y, np.arange(40), 3), exact)
    assert np.array_equal(SubsetScorer("3nn", tenths / 10, y).predict([True, True]), exact)


def test_a_huge_offset_costs_no_precision():
    X, y, folds = awkward_problem("normal", 0)
    predicted = SubsetScorer("1nn", X + 1e9, y, folds).predict(np.ones(X.shape[1], dtype=bool))
    assert np.array_equal(predicted, plain_votes(X, y, folds, 1))


def test_the_estimator_keeps_the_k_that_the_search_chose():
    X, y = np.random.default_rng(3).normal(size=(60, 2)), np.arange(60) % 2
    X[y == 1] += 1
    accuracy = {k: np.mean(plain_votes(X, y, np.arange(60), k) == y) for k in (1, 3, 5, 7, 9)}
    model = make_classifier("knn").fit(X, y)
    assert model.n_neighbors_ == max(accuracy, key=accuracy.get) > 1
    peer = KNeighborsClassifier(model.n_neighbors_).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X + 0.3), peer.predict_proba(X + 0.3))


def test_the_estimator_passes_scikit_learn_checks():
    check_estimator(make_classifier("knn"), on_skip=None)
