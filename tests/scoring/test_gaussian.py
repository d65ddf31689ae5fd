import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import check_estimator

import genesel
from genesel.scoring import SubsetScorer, make_classifier
from genesel.scoring.gaussian import base, lda
from genesel.scoring.gaussian.models import first_best

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ORACLES = {
    "lda": LinearDiscriminantAnalysis(),
    "qda": QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
    "naive-bayes": GaussianNB(),
}
each_classifier = pytest.mark.parametrize("name", ORACLES)

FOLDS = {
    "one out": lambda y: np.arange(len(y)),
    "pairs": lambda y: np.arange(len(y)) // 2,
    "thirds": lambda y: np.arange(len(y)) % 3,
    "whole classes": lambda y: y,
    "all but one of a class": lambda y: np.r_[1, np.where(y == 0, 0, np.arange(len(y)))[1:]],
}
KINDS = ("plain", "raw", "whole numbers", "clipped", "duplicates", "near copies")


def awkward(kind, seed):
    """Classes as small as one sample, and often more genes than samples."""
    rng = np.random.default_rng(seed)
    n_samples, n_genes = rng.integers(6, 18), rng.integers(4, 22)
    y = np.r_[0, 1, rng.integers(0, rng.integers(2, 5), n_samples - 2)]
    X = rng.standard_normal((n_samples, n_genes)) + y[:, None] * rng.random(n_genes)
    if kind == "raw":
        X = np.exp(1.5 * X + rng.uniform(0, 9, n_genes))
    elif kind == "whole numbers":
        X = X.round()
    elif kind == "clipped":
        X = np.maximum(X, 1.1)
    elif kind == "duplicates":
        X[1], X[-1] = X[0], X[2]
        X[:, 1], X[:, 2] = 3 * X[:, 0] + 1, 0.1
    elif kind == "near copies":
        X[:, 0], X[:, 1] = 0.1 * y, X[:, 2].astype(np.float32)
        X += 1e4
    return X, y


def refitted(name, scorer, columns):
    """Held-out class codes from the estimator, without the cost of its input checks."""
    X, y, folds = scorer.problem.X[:, columns], scorer.problem.y, scorer.problem.folds
    predicted, model = np.empty_like(y), make_classifier(name)
    for held in folds == np.unique(folds)[:, None]:
        model.fit_checked(X[~held], y[~held])
        predicted[held] = model.classes_[first_best(model.log_joint(X[held]))]
    return predicted


def mask_of(columns, n_genes):
    return np.isin(np.arange(n_genes), columns)


@each_classifier
@pytest.mark.parametrize("kind", KINDS)
def test_masks_and_forward_steps_equal_refitting(name, kind):
    for seed, folds in enumerate([*FOLDS.values(), FOLDS["one out"]], 10 * KINDS.index(kind)):
        X, y = awkward(kind, seed)
        scorer = SubsetScorer(name, X, y, folds(y))
        rng, genes = np.random.default_rng(seed), np.arange(X.shape[1])
        subsets = [rng.permutation(genes)[:size] for size in (1, 3, len(genes) // 2, len(genes))]
        masks = np.array([mask_of(subset, len(genes)) for subset in subsets])
        for predicted, subset in zip(scorer.engine.predict(masks), subsets, strict=True):
            np.testing.assert_array_equal(predicted, refitted(name, scorer, subset))
        for size in genes:
            step = scorer.engine.predict_additions(genes[:size], genes[size:])
            tried = rng.integers(len(step))
            expected = refitted(name, scorer, [*genes[:size], size + tried])
            np.testing.assert_array_equal(step[tried], expected)


@each_classifier
@pytest.mark.parametrize(("dataset", "folds"), [("golub-bundled", None), ("khan-bundled", 5)])
def test_equals_scikit_learn_on_real_data(name, dataset, folds):
    data = genesel.load(dataset)
    X = data.X.to_numpy()
    X = X[:, np.argsort(-X.std(axis=0))[:90]]
    ours, theirs = (SubsetScorer(model, X, data.y, folds) for model in (name, ORACLES[name]))
    for size in (4, 30, 90):
        mask, genes = np.arange(90) < size, np.arange(size)
        expected = theirs.predict(mask)
        np.testing.assert_array_equal(ours.predict(mask), expected)
        stepped = ours.engine.predict_additions(genes[:-1], genes[-1:])[0]
        np.testing.assert_array_equal(ours.classes[stepped], expected)


@each_classifier
@pytest.mark.parametrize("n_genes", [1, 5, 26, 27, 60])
@pytest.mark.parametrize("raw", [False, True])
def test_estimators_give_scikit_learns_probabilities(name, n_genes, raw):
    rng = np.random.default_rng(n_genes)
    y = np.repeat([0, 1, 2], [5, 10, 15])
    X = rng.standard_normal((50, n_genes))
    X[:30] += y[:, None] * rng.random(n_genes)
    if raw:
        X = np.exp(X + rng.uniform(2, 9, n_genes))
    if n_genes > 1:
        X[1], X[:, 1], X[:, 2] = X[0], 2 * X[:, 0], 4.0
    ours, theirs = (make_classifier(model).fit(X[:30], y) for model in (name, ORACLES[name]))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


@each_classifier
def test_estimator_checks(name):
    check_estimator(make_classifier(name), on_skip=None)


@each_classifier
def test_a_tie_goes_to_the_first_class_whatever_the_rounding(name):
    for shift in np.linspace(0.1, 7.7, 12):
        X = np.array([[-3.0], [-1.0], [1.0], [3.0], [0.0]]) * 0.7 + shift
        for labels in ("aabbb", "bbaab"):
            assert SubsetScorer(name, X, list(labels)).predict([True])[-1] == "a"
            assert make_classifier(name).fit(X[:4], list(labels[:4])).predict(X[4:]) == "a"


@each_classifier
def test_priors_decide_when_every_gene_is_constant(name):
    X, y = np.full((7, 3), 0.1), np.array([0, 0, 1, 1, 1, 1, 1])
    probabilities = make_classifier(name).fit(X, y).predict_proba(X[:1])
    np.testing.assert_allclose(probabilities, [[2 / 7, 5 / 7]])
    assert SubsetScorer(name, X, y).predict([True] * 3).tolist() == [1] * 7


def test_lda_leaves_out_a_gene_that_varies_within_no_class():
    X, y = np.random.default_rng(0).standard_normal((21, 3)), np.arange(21) % 3
    X[:, 0] = 0.1 * (y + 1)
    with_it = make_classifier("lda").fit(X, y).predict_proba(X)
    without = LinearDiscriminantAnalysis().fit(X[:, 1:], y).predict_proba(X[:, 1:])
    np.testing.assert_allclose(with_it, without)


def test_lda_tells_two_classes_apart_beside_a_very_distant_one():
    X, y = np.random.default_rng(0).standard_normal((30, 2)), np.arange(30) % 3
    X += np.array([[0, 0], [0, 10], [1e6, 0]])[y]
    np.testing.assert_array_equal(make_classifier("lda").fit(X, y).predict(X), y)
    np.testing.assert_array_equal(SubsetScorer("lda", X, y).predict([True, True]), y)


def test_qda_gives_a_class_of_one_a_tenth_of_the_overall_variance():
    X, y = np.array([[0.0], [1.0], [2.0], [5.0]]), [0, 0, 0, 1]
    variances = np.array([X[:3].var(), 0.1 * X.var()])
    joint = [3, 1] / np.sqrt(variances) * np.exp(-((3.4 - np.array([1, 5])) ** 2) / variances / 2)
    probabilities = make_classifier("qda").fit(X, y).predict_proba([[3.4]])[0]
    np.testing.assert_allclose(probabilities, joint / joint.sum())


@each_classifier
def test_units_do_not_matter(name):
    X, y = awkward("plain", 3)
    scores = [SubsetScorer(name, X * unit, y).score_prefixes(range(4)) for unit in (1e-9, 1, 1e9)]
    np.testing.assert_array_equal(scores, [scores[1]] * 3)


@each_classifier
def test_a_candidate_already_in_the_base_counts_once(name):
    X, y = awkward("plain", 1)
    scorer = SubsetScorer(name, X, y)
    predicted = scorer.engine.predict_additions(np.array([0, 1]), np.array([1, 2]))
    expected = [refitted(name, scorer, genes) for genes in ([0, 1], [0, 1, 2])]
    np.testing.assert_array_equal(predicted, expected)


@each_classifier
@pytest.mark.parametrize("folds", [None, 3])
def test_memory_limits_change_nothing(name, folds, monkeypatch):
    X, y = awkward("duplicates", 4)
    genes = np.arange(X.shape[1])

    def answers():
        engine = SubsetScorer(name, X, y, folds).engine
        steps = [engine.predict_additions(genes[:size], genes[size:]) for size in genes]
        return np.concatenate([*steps, engine.predict(np.tri(len(genes), dtype=bool))])

    expected = answers()
    for module, limit, value in ((base, "BLOCK", 0), (base, "MIN_BLOCK", 3), (lda, "MEMORY", 0)):
        monkeypatch.setattr(module, limit, value)
    np.testing.assert_array_equal(answers(), expected)


@each_classifier
@pytest.mark.parametrize("folds", [None, 4])
def test_ordinary_data_is_rarely_refitted(name, folds, monkeypatch):
    """A refit is always right, so only this shows that the shortcuts are what the tests check."""
    refits = []

    def count(engine, columns, predicted):
        refits.extend(set(engine.problem.folds[predicted < 0]))

    monkeypatch.setattr(base.GaussianEngine, "_refit", count)
    X, y = np.random.default_rng(0).standard_normal((20, 40)), np.arange(20) % 3
    scorer, genes = SubsetScorer(name, X, y, folds), np.arange(40)
    for size in genes:
        scorer.score_additions(genes[:size], genes[size:])
    scorer.score(np.tri(40, dtype=bool))
    assert len(refits) < 10
