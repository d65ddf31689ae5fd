import numpy as np
import pytest
import sklearn
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from genesel import SubsetScorer
from genesel._kernels.svm import Pair, duel
from genesel.scoring import svm
from tests.scoring.problems import KINDS, awkward_problem, real_problem

KERNELS = ("linear", "poly", "rbf", "sigmoid")
TOLERANCE = 1e-3  # LIBSVM's


def assert_equals_refitting(kernel, X, y, folds=None):
    """Returns how many predictions differ, all of them through a solver's tolerance."""
    scorer = SubsetScorer(f"svm-{kernel}", X, y, folds)
    predicted, folds = scorer.predict(np.ones(X.shape[1], dtype=bool)), scorer.problem.folds
    assert scorer.engine.unconverged == 0
    excused = 0
    for fold in range(folds.max() + 1):
        held = folds == fold
        if len(set(y[~held])) == 1:
            assert set(predicted[held]) == set(y[~held])
            continue
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            model = SVC(kernel=kernel, gamma="auto", decision_function_shape="ovo")
            differs = model.fit(X[~held], y[~held]).predict(X[held]) != predicted[held]
        for sample, ours in zip(X[held][differs], predicted[held][differs], strict=True):
            exact = model.set_params(tol=1e-7).fit(X[~held], y[~held])
            margin = np.abs(exact.decision_function([sample])).min()
            assert exact.predict([sample]) == ours or margin < TOLERANCE
            excused += 1
    return excused


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("name", "n_genes", "scaled", "folds"),
    [
        ("golub-bundled", 200, False, None),
        ("golub-bundled", 3, True, None),
        ("khan-bundled", 100, True, None),
        ("nci60", 10, True, None),
        ("nci60", 100, True, 5),
    ],
)
def test_equals_scikit_learn_on_real_data(name, n_genes, scaled, folds, kernel):
    assert assert_equals_refitting(kernel, *real_problem(name, n_genes, scaled), folds) <= 1


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", KINDS)
def test_equals_scikit_learn_on_awkward_problems(kind, kernel):
    excused = [assert_equals_refitting(kernel, *awkward_problem(kind, seed)) for seed in range(12)]
    assert np.count_nonzero(excused) <= 2


@pytest.mark.parametrize("folds", [5, 30])
def test_equals_scikit_learn_on_hundreds_of_overlapping_samples(folds):
    X, y = np.random.default_rng(0).normal(size=(240, 20)), np.arange(240) % 2
    assert assert_equals_refitting("linear", X, y, folds) <= 1


def test_pivoting_finds_the_exact_optimum():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(16, 4)), np.repeat([1.0, -1.0], 8)
    K = np.exp(-((X[:, np.newaxis] - X) ** 2).sum(axis=2) / 4)
    rows = np.arange(16)
    pair = Pair(rows, 8, rows, rows, np.arange(17), np.ones(16, dtype=bool))
    (decisions,), failures = duel(K[np.newaxis], pair, True, 100)
    assert failures == 0
    for held in range(16):
        bounds = [(0, 0) if t == held else sorted((0, y[t])) for t in range(16)]
        beta = minimize(
            lambda beta: (beta @ K @ beta / 2 - y @ beta, K @ beta - y),
            np.zeros(16),
            jac=True,
            bounds=bounds,
            constraints={"type": "eq", "fun": np.sum},
            tol=1e-14,
        ).x
        free = (np.abs(beta) > 1e-6) & (np.abs(beta) < 1 - 1e-6)
        exact = K[held] @ beta + np.mean((y - K @ beta)[free])
        if exact * y[held] > 0:
            assert decisions[held] == pytest.approx(exact, abs=1e-5)
        else:  # only the sign is worked out
            assert decisions[held] * y[held] < 0


@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
@pytest.mark.parametrize("folds", [None, 3])
def test_saturation_is_skipped_only_where_it_is_certain(kernel, folds):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [18, 12])
    small = rng.normal(size=(30, 100)) + 2 * y[:, np.newaxis] - 1
    X = np.hstack([rng.uniform(1e3, 2e4, size=(30, 100)), small])
    masks = rng.random((4, 200)) < 0.5
    masks[::2, :100] = False
    scorer = SubsetScorer(f"svm-{kernel}", X, y, folds)
    assert scorer.score(masks).tolist() == [1, 0.6, 1, 0.6]
    assert [scorer.score(mask)[0] for mask in masks] == [1, 0.6, 1, 0.6]


def test_opposite_signs_in_small_genes_can_undo_saturation():
    y = np.repeat([0, 1], [18, 12])
    X = np.hstack([np.full((30, 64), 9.0), np.tile(40.0 * y[:, np.newaxis] - 20, 20)])
    assert_equals_refitting("sigmoid", X, y)
    assert SubsetScorer("svm-sigmoid", X, y).score(np.ones(84, dtype=bool)) == 1


@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
@pytest.mark.parametrize(
    ("name", "score"), [("golub", 47 / 72), ("armstrong", 28 / 72), ("notterman", 0)]
)
def test_raw_intensities_collapse_to_the_majority_class(downloads, name, score, kernel):
    X, y = real_problem(name, 700, scaled=False)
    assert SubsetScorer(f"svm-{kernel}", X, y).score(np.ones(700, dtype=bool)) == score


@pytest.mark.parametrize("kernel", ["linear", "sigmoid"])
def test_hitting_the_cap_is_counted_and_warned_of_once(monkeypatch, kernel):
    monkeypatch.setattr(svm, "STEPS_PER_SAMPLE", 0)
    X, y, _ = awkward_problem("normal", 0)
    scorer = SubsetScorer(f"svm-{kernel}", X, y)
    with pytest.warns(ConvergenceWarning, match="did not converge") as caught:
        for _ in range(2):
            scorer.score(np.ones(X.shape[1], dtype=bool))
    assert len(caught) == 1
    assert scorer.engine.unconverged >= 2


def test_precision_lost_to_raw_values_is_not_silent():
    X = np.random.default_rng(0).uniform(1e3, 2e4, size=(30, 1))
    with pytest.warns(ConvergenceWarning, match="z-score"):
        SubsetScorer("svm-poly", X, np.arange(30) % 2).score([True])
