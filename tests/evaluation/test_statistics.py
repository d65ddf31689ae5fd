from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.coverage import trial
from genesel import evaluate
from genesel.evaluation import Runner, diagnostics, gather_evidence
from genesel.evaluation.comparison import corrected_winner, paired_differences
from genesel.evaluation.controls import permutation_test, shuffled_labels
from genesel.evaluation.metrics import corrected_t, estimates, wilson_interval
from genesel.evaluation.stability import nogueira_index
from tests.simulated import planted

SERIAL = Runner(n_jobs=1)


@pytest.fixture(scope="module")
def result():
    data = planted(effect=3)
    X = data.X.assign(echo=data.X["g0"] * -2 + 0.1 * data.X["g59"])
    labels = data.y.where(data.X.index != "s0", "B")
    mislabelled = replace(data, X=X, y=labels)
    return evaluate(
        mislabelled, ["panel", "f-test", "random"], repeats=2, n_jobs=1, n_genes=3, include=["g0"]
    )


@pytest.mark.parametrize("right", [0, 13, 20])
def test_wilson_equals_scipy(right):
    expected = stats.binomtest(right, 20).proportion_ci(method="wilson")
    np.testing.assert_allclose(wilson_interval(right / 20, 20), expected, atol=1e-12)


def test_corrected_t_has_nadeau_and_bengios_factor():
    scores = np.random.default_rng(0).random((3, 5))
    assert corrected_t(scores) == (
        pytest.approx(np.sqrt((1 / 15 + 1 / 4) * scores.var(ddof=1))),
        14,
    )


def test_intervals_count_patients_not_samples():
    truth = np.repeat([0, 1], 30)
    perfect, folds = np.eye(2)[truth][np.newaxis], (np.arange(60) // 3 % 5)[np.newaxis]
    for patients, n in ((np.arange(60), 60), (np.arange(60) // 3, 20)):
        low = estimates(truth, perfect, folds, patients)["balanced_accuracy_low"]
        assert low == pytest.approx(wilson_interval(1, n)[0])


def test_a_larger_final_fit_raises_only_the_upper_ends():
    truth, folds = np.arange(60) % 2, (np.arange(60) // 2 % 5)[np.newaxis]
    given = np.eye(2)[np.where(np.arange(60) < 20, 1 - truth, truth)][np.newaxis]
    same, larger = (
        pd.Series(estimates(truth, given, folds, np.arange(60), growth)) for growth in (1, 4)
    )
    upper = same.index.str.endswith("_high")
    assert same[~upper].equals(larger[~upper])
    assert (larger[upper] > same[upper]).all()
    assert stats.norm.ppf(larger["auc_high"]) == pytest.approx(2 * stats.norm.ppf(same["auc_high"]))


@pytest.mark.parametrize("effect", [0, 1.2])
def test_intervals_cover_the_true_accuracy(effect):
    trials = [trial((40, 60, 2, effect, 2, 0), seed) for seed in range(20)]
    assert np.mean([one.covered for one in trials]) >= 0.85
    assert np.mean([one.width for one in trials]) < 0.6


def test_permutation_test_seldom_rejects_on_noise():
    p_values = []
    for seed in range(40):
        noise = evaluate(planted(20, 20, effect=0, seed=seed), ["panel"], 2, 1, seed, 1, n_genes=2)
        p_values.append(permutation_test(noise, "panel", 9, SERIAL).p_value)
    assert np.mean(np.array(p_values) <= 0.1) <= 0.2
    assert 0.45 < np.mean(p_values) < 0.75


def test_shuffles_respect_patients_and_folds():
    patients = np.repeat(np.arange(12), 2)
    y = np.r_[np.repeat([0, 1] * 4, 2), [0, 1] * 4]  # eight pure patients, then four pairs
    folds = patients // 2 % 2
    shuffles = np.array([shuffled_labels(y, patients, folds, seed) for seed in range(30)])
    assert (shuffles[:, 0:16:2] == shuffles[:, 1:16:2]).all()
    assert (shuffles[:, 16::2] != shuffles[:, 17::2]).all()
    assert (shuffles[:, folds == 0].sum(axis=1) == y[folds == 0].sum()).all()
    assert (shuffles.std(axis=0) > 0).all()


def test_verdicts(result):
    evidence = gather_evidence(result, permutations=19, runner=SERIAL)
    assert (evidence.verdict, evidence.shuffled.p_value) == ("supported", 0.05)
    assert evidence.random.scores.mean() < 0.7 < evidence.random.observed
    matched = replace(evidence.shuffled, scores=np.ones(19))
    assert replace(evidence, shuffled=matched).verdict == "weak"
    noise = evaluate(planted(effect=0), ["panel"], repeats=1, n_jobs=1)
    assert gather_evidence(noise, permutations=19, runner=SERIAL).verdict == "chance"


def test_nogueira_on_known_cases_and_against_the_jackknife():
    assert nogueira_index([np.array([1, 2])] * 5, 10) == pytest.approx((1, 1, 1))
    assert nogueira_index([np.array([0, 1]), np.array([2, 3])], 4)[0] == pytest.approx(-1)
    rng = np.random.default_rng(0)
    runs = [np.flatnonzero(rng.random(50) < np.linspace(0, 0.9, 50) ** 3) for _ in range(200)]
    index, low, _ = nogueira_index(runs, 50)
    without = [nogueira_index(runs[:i] + runs[i + 1 :], 50)[0] for i in range(200)]
    assert index - low == pytest.approx(1.96 * np.sqrt(199 * np.var(without)), rel=0.05)


def test_paired_differences():
    run = evaluate(planted(), ["panel", "random"], repeats=2, n_jobs=1, n_genes=3)
    ahead, behind = paired_differences(run).itertuples()
    assert ahead.difference == pytest.approx(-run.summary["balanced_accuracy"].diff().iloc[1])
    assert ahead.low > 0 and ahead.p_value < 0.05
    assert (behind.high, behind.p_value) == pytest.approx((-ahead.low, ahead.p_value))


def test_the_winner_of_a_lottery_is_corrected_towards_chance():
    methods = ["panel", "mrmr", "relieff", "f-test", "random", "mice"]
    runs = [
        evaluate(planted(effect=0, seed=s), methods, 2, 1, n_jobs=1, n_genes=2) for s in range(12)
    ]
    naive = np.mean([run.summary["balanced_accuracy"].max() for run in runs])
    corrected = np.mean([corrected_winner(run)[1] for run in runs])
    assert corrected < naive - 0.03
    assert abs(corrected - 0.5) < abs(naive - 0.5)


def test_diagnostics_agree_with_the_predictions(result):
    rows = result.predictions.query("method == 'panel'")
    expected = pd.crosstab(rows["label"], rows["predicted"]) / 2
    np.testing.assert_allclose(diagnostics.confusion(result, "panel"), expected)
    headline = result.summary.loc["panel"]
    by_class = diagnostics.per_class(result, "panel")
    assert by_class["sensitivity"].mean() == pytest.approx(headline["balanced_accuracy"])
    np.testing.assert_allclose(by_class["specificity"], by_class["sensitivity"][::-1])
    curve = diagnostics.roc_curves(result, "panel")
    area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
    assert area == pytest.approx(headline["auc"], abs=0.01)
    bins = diagnostics.calibration(result, "panel")
    assert bins["share"] @ bins["observed"] == pytest.approx(0.5)
    assert bins["observed"].iloc[0] < 0.1 < 0.9 < bins["observed"].iloc[-1]


def test_a_wrong_label_is_always_misclassified(result):
    worst = diagnostics.always_wrong(result, "panel").iloc[0]
    assert (worst["sample"], worst["label"], worst["called"]) == ("s0", "B", "A")


def test_a_mirror_image_is_the_first_substitute(result):
    first = diagnostics.substitutes(result, "random", result.data.X).iloc[0]
    assert (first["gene"], first["substitute"]) == ("g0", "echo")
    assert first["correlation"] < -0.99


def test_shuffles_move_labels_under_leave_one_out():
    result = evaluate(planted(12, 10, effect=8), ["f-test"], folds=None, n_jobs=1)
    control = permutation_test(result, "f-test", 5, SERIAL)
    assert control.scores.max() < control.observed == 1


def test_folds_that_agree_by_luck_make_no_certain_difference():
    run = evaluate(planted(effect=8), ["f-test", "mrmr"], folds=2, repeats=1, n_jobs=1)
    for fold in run.held_out:  # one mistake in each fold
        fold["mrmr"].probabilities[0] = 1 - fold["mrmr"].probabilities[0]
    lead = paired_differences(run).iloc[0]
    assert lead["difference"] == pytest.approx(2 / 40)
    assert lead["low"] < 0 and lead["p_value"] > 0.05
