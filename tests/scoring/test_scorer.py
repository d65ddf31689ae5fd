import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, cross_val_predict

from genesel import SubsetScorer
from genesel.errors import GeneselError

X = np.random.default_rng(0).normal(size=(18, 5))
Y = np.array(list("cab") * 6)
ALL = np.ones(5, dtype=bool)


def test_any_classifier_is_refitted_on_the_plain_path():
    mask = np.array([True, False, True, True, False])
    expected = cross_val_predict(RidgeClassifier(), X[:, mask], Y, cv=KFold(4))
    scorer = SubsetScorer(RidgeClassifier(), X, Y, KFold(4))
    assert np.array_equal(scorer.predict(mask), expected)
    assert scorer.score([mask]) == np.mean(expected == Y)
    assert scorer.score_additions([0, 2], [3]) == np.mean(expected == Y)


def test_a_fold_that_leaves_one_class_predicts_it():
    y = np.array(list("ab") * 9)
    assert SubsetScorer(RidgeClassifier(), X, y, y).predict(ALL).tolist() == list("ba") * 9


def test_an_empty_subset_scores_zero_and_predicts_nothing():
    scorer = SubsetScorer("1nn", X, Y)
    assert scorer.score([~ALL, ALL]).tolist() == [0, np.mean(scorer.predict(ALL) == Y)]
    with pytest.raises(GeneselError, match="no gene"):
        scorer.predict(~ALL)


def test_prefixes_score_as_their_masks():
    scorer, order = SubsetScorer("3nn", X, Y), [3, 0, 4]
    masks = [np.isin(range(5), order[:size]) for size in (1, 2, 3)]
    assert np.array_equal(scorer.score_prefixes(order), scorer.score(masks))


def test_labels_and_folds_are_joined_by_sample_id():
    frame = pd.DataFrame(X, index=[f"s{i}" for i in range(18)])
    y, folds = pd.Series(Y, frame.index), pd.Series(np.arange(18) // 4, frame.index)
    expected = SubsetScorer("1nn", X, Y, folds.to_numpy()).predict(ALL)
    assert np.array_equal(SubsetScorer("1nn", frame, y[::-1], folds[::-1]).predict(ALL), expected)


@pytest.mark.parametrize("name", ["knn", "svm-linear"])
def test_read_only_input_and_pickling(name):
    frozen, masks = np.asfortranarray(X), np.eye(5, dtype=bool)
    frozen.flags.writeable = masks.flags.writeable = False
    scorer = pickle.loads(pickle.dumps(SubsetScorer(name, frozen, Y)))
    assert np.array_equal(scorer.score(masks), SubsetScorer(name, X, Y).score(masks))


@pytest.mark.parametrize("mask", [[0, 1, 1, 0, 1], [True, False], np.ones((1, 1, 5), dtype=bool)])
def test_a_bad_mask_is_named(mask):
    with pytest.raises(GeneselError, match="boolean with one entry for each of the 5 genes"):
        SubsetScorer("1nn", X, Y).score(mask)


@pytest.mark.parametrize(
    ("classifier", "values", "y", "message"),
    [
        ("svm-liner", X, Y, "Did you mean 'svm-linear'"),
        ("1nn", np.where(X > 1, np.nan, X), Y, "missing values"),
        ("1nn", np.where(X > 1, np.inf, X), Y, "infinite"),
        ("1nn", X, ["a"] * 18, "one class"),
        ("1nn", X, Y[1:], "18 samples"),
    ],
)
def test_bad_input_is_named(classifier, values, y, message):
    with pytest.raises(GeneselError, match=message):
        SubsetScorer(classifier, values, y)


def test_an_estimator_sees_the_labels_that_its_class_weights_name():
    y = np.arange(18) % 2 + 1
    model = RidgeClassifier(class_weight={1: 50, 2: 1})
    expected = cross_val_predict(model, X, y, cv=KFold(3))
    assert np.array_equal(SubsetScorer(model, X, y, KFold(3)).predict(ALL), expected)


def test_a_mask_that_names_the_genes_is_joined_by_name():
    scorer = SubsetScorer("1nn", pd.DataFrame(X, columns=list("vwxyz")), Y)
    mask = pd.Series([True, True, False, False, False], list("vwxyz"))
    assert np.array_equal(scorer.predict(mask[::-1]), scorer.predict(mask.to_numpy()))
    assert not np.array_equal(scorer.predict(mask[::-1]), scorer.predict(mask.to_numpy()[::-1]))
    assert scorer.score(mask[::-1].to_frame().T) == scorer.score([mask.to_numpy()])


def test_measurements_as_labels_and_bad_seeds_are_named():
    with pytest.raises(GeneselError, match="classes, not measurements"):
        SubsetScorer("1nn", X, X[:, 0])
    with pytest.raises(GeneselError, match="random_state must be"):
        SubsetScorer("1nn", X, Y, random_state=-1)


@pytest.mark.parametrize("name", ["1nn", "lda", "tree"])
def test_a_forward_step_takes_only_columns_that_exist(name):
    scorer = SubsetScorer(name, np.random.default_rng(0).normal(size=(8, 3)), np.arange(8) % 2)
    assert scorer.score_additions([0], []).shape == (0,)
    assert scorer.score_additions([0], [-1]) == scorer.score_additions([0], [2])
    for base, candidates in ([0], [10**9]), ([3], [0]), ([], ["CST3"]):
        with pytest.raises(GeneselError, match="column numbers"):
            scorer.score_additions(base, candidates)
