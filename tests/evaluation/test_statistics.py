from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.coverage import laboratories, next_laboratory, trial
from genesel import Dataset, evaluate
from genesel.engine.stability import nogueira_index
from genesel.evaluation import Runner, chosen, diagnostics, gather_evidence
from genesel.evaluation.comparison import corrected_winner, paired_differences, smaller_panel
from genesel.evaluation.controls import permutation_test
from genesel.outcomes import Classes, Resampling
from genesel.outcomes.intervals import wilson_interval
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


def scored(right, folds, patients=None):
    """The estimates for two alternating classes, of which the `right` samples are called so."""
    truth = np.arange(len(right)) % 2
    given = np.eye(2)[np.where(right, truth, 1 - truth)][np.newaxis]
    resampling = Resampling(
        folds[np.newaxis], np.arange(len(right)) if patients is None else patients
    )
    return pd.Series(Classes.of(truth).estimates(given, resampling))


def test_intervals_count_patients_not_samples():
    number = np.arange(60)
    for patients, n in ((number, 60), (number // 3, 20)):
        low = scored(np.ones(60, bool), number // 12, patients)["balanced_accuracy_low"]
        assert low == pytest.approx(wilson_interval(1, n)[0])


def test_folds_that_disagree_widen_the_interval_by_the_corrected_t():
    shares, number = np.array([0.6, 0.7, 0.8, 0.9, 1.0]), np.arange(1000)
    low = scored(number % 200 < 200 * shares[number // 200], number // 200)["balanced_accuracy_low"]
    error = np.sqrt((1 / 5 + 1 / 4) * shares.var(ddof=1))
    assert low == pytest.approx(0.8 - stats.t.ppf(0.975, 4) * error)


def test_the_upper_end_allows_for_the_larger_final_fit():
    number = np.arange(100)
    row, (low, high) = scored(number % 20 < 14, number // 20), wilson_interval(0.7, 100)
    assert (row["balanced_accuracy"], row["balanced_accuracy_low"]) == pytest.approx((0.7, low))
    raised = stats.norm.cdf(stats.norm.ppf(high) * np.sqrt(5 / 4))
    assert row["balanced_accuracy_high"] == pytest.approx(raised)


def test_evaluate_reports_those_intervals():
    result = evaluate(planted(effect=0.9), ["f-test"], repeats=1, n_jobs=1)
    right = result.predictions.eval("label == predicted").to_numpy()
    expected = scored(right, result.folds[0]).filter(like="balanced")
    np.testing.assert_allclose(result.headline("f-test"), expected)


@pytest.mark.parametrize("effect", [0, 1.2])
def test_intervals_cover_the_true_accuracy(effect):
    trials = [trial(((20, 20), 60, effect, 2, 0), seed) for seed in range(20)]
    assert np.mean([one.covered for one in trials]) >= 0.85
    assert np.mean([one.width for one in trials]) < 0.6


def test_permutation_test_seldom_rejects_on_noise():
    p_values = []
    for seed in range(40):
        noise = evaluate(planted(20, 20, effect=0, seed=seed), ["f-test"], 2, 1, seed, 1, n_genes=2)
        p_values.append(permutation_test(noise, "f-test", 9, SERIAL).p_value)
    assert np.mean(np.array(p_values) <= 0.1) <= 0.2
    assert 0.45 < np.mean(p_values) < 0.75


def test_shuffles_respect_patients():
    patients = np.repeat(np.arange(12), 2)
    y = np.r_[np.repeat([0, 1] * 4, 2), [0, 1] * 4]  # eight pure patients, then four pairs
    data = Dataset(np.zeros((24, 1)), y, patients)
    shuffles = np.array([data.shuffled(seed).y for seed in range(30)])
    assert (shuffles[:, 0:16:2] == shuffles[:, 1:16:2]).all()
    assert (shuffles[:, 16::2] != shuffles[:, 17::2]).all()
    assert (shuffles.sum(axis=1) == y.sum()).all()
    assert (shuffles.std(axis=0) > 0).all()


@pytest.mark.parametrize("patients", [10, 60])
def test_shuffled_runs_redraw_stratified_folds_that_keep_patients_together(patients):
    groups = np.arange(2 * patients) // 2
    data = replace(planted(2 * patients, 10), y=groups % 2, groups=groups)
    result = evaluate(data, ["f-test"], repeats=1, n_jobs=1)
    runs = permutation_test(result, "f-test", 22, SERIAL).runs
    assert len(runs) == 22 and len({run.folds.tobytes() for run in runs}) > 1
    for run in runs:
        assert (pd.crosstab(run.folds, run.outcome.y) == patients / 5).all(axis=None)
        assert (run.folds[::2] == run.folds[1::2]).all()
        assert (run.outcome.y[::2] == run.outcome.y[1::2]).all()


@pytest.mark.parametrize("method", ["f-test", "panel"])
def test_a_shuffled_run_equals_an_evaluation_of_its_labels(method):
    data = planted(60, batches=np.arange(60) // 30)
    result = evaluate(data, [method], repeats=1, n_jobs=1)
    run = permutation_test(result, method, 25, SERIAL).runs[-1]
    plain = evaluate(replace(data, y=run.outcome.y), [method], run.folds, n_jobs=1)
    np.testing.assert_allclose(run.predictions, plain.held_out_predictions(method)[0])


def test_five_against_five_with_perfect_markers_is_supported():
    result = evaluate(planted(10, 30, effect=12), ["panel"], repeats=1, n_jobs=1)
    assert gather_evidence(result, runner=SERIAL).verdict == "supported"


def test_a_shuffle_that_is_right_by_a_whisker_does_not_match_a_sure_run():
    result = evaluate(planted(10, 200, effect=8), ["f-test"], repeats=1, n_jobs=1, n_genes=1)
    control = permutation_test(result, "f-test", 39, SERIAL)
    assert np.sum(control.scores == 1) > control.matches
    assert control.p_value <= 0.05
    assert replace(control, runs=[control.real]).matches == 1


def test_shuffles_go_on_only_while_the_side_is_open():
    counts = set()
    for effect, seed in [(3, 0), *((0.8, seed) for seed in range(8))]:
        result = evaluate(planted(30, 12, 2, effect, seed), ["f-test"], 2, 1, n_jobs=1)
        control = permutation_test(result, "f-test", runner=SERIAL)
        early = replace(control, runs=control.runs[:39]).matches
        assert len(control.runs) == (90 if 1 <= early <= 3 else 39)
        counts.add(len(control.runs))
    assert counts == {39, 90}


def test_a_gene_that_luck_repeats_is_shown_as_such():
    noise = evaluate(planted(effect=0), ["f-test"], repeats=1, n_jobs=1)
    evidence = gather_evidence(noise, "f-test", 19, SERIAL)
    genes = chosen.gene_table(evidence)
    assert genes["frequency"].max() > 0.5
    assert genes["by_luck"].min() > 0.05
    assert evidence.stability.loc["Shuffled: median", "top_frequency"] > 0.5


def test_changes_are_measured_within_batches():
    data, batch = planted(80, effect=1), np.where(np.arange(80) < 60, np.arange(80) % 2, 0)
    shifted = replace(data, X=data.X.assign(g1=data.X["g1"] - 5 * batch), batches=batch)
    result = evaluate(shifted, {"it": ["g1"]}, repeats=1, n_jobs=1)
    row = chosen.gene_table(gather_evidence(result, "it", 0, SERIAL)).iloc[0]
    assert (row["class"], row["direction"]) == ("B", "higher")
    assert row["fold_change"] == pytest.approx(2, abs=1)


def test_the_smaller_panel_does_nearly_as_well():
    result = evaluate(planted(effect=5), ["f-test"], repeats=1, n_jobs=1)
    assert smaller_panel(result, "f-test") == (2, 1)
    four = evaluate(planted(effect=5), ["f-test"], repeats=1, n_jobs=1, n_genes=4)
    vars(four)["sizes"] = four.sizes.query("n_genes > 2")  # three would do, but save too little
    assert smaller_panel(four, "f-test") is None
    wide = evaluate(planted(100, 40, 10, effect=5), ["f-test"], repeats=1, n_jobs=1)
    assert smaller_panel(wide, "f-test") is None


def test_verdicts(result):
    evidence = gather_evidence(result, permutations=19, runner=SERIAL)
    assert (evidence.verdict, evidence.shuffled.p_value) == ("supported", 0.05)
    assert evidence.random.scores.mean() < 0.7 < evidence.random.observed
    matched = replace(evidence.shuffled, runs=[evidence.shuffled.real] * 19)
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


def test_a_paired_p_value_is_that_of_the_two_sided_corrected_t():
    run = evaluate(planted(100, effect=0.8), ["f-test", "random"], repeats=3, n_jobs=1)
    right = run.predictions.eval("right = label == predicted")
    scores = right.groupby(["method", "repeat", "fold"])["right"].mean()
    gaps = scores["f-test"] - scores["random"]
    within = gaps - gaps.groupby("repeat").transform("mean")
    t = gaps.mean() / np.sqrt((1 / 15 + 1 / 4) * within.var())
    assert paired_differences(run)["p_value"][0] == pytest.approx(2 * stats.t.sf(abs(t), 14))


@pytest.mark.parametrize("kind", ["classes", "survival", "value"])
@pytest.mark.parametrize("cohorts", [2, 3])
def test_a_pooled_interval_covers_the_next_laboratory(kind, cohorts):
    trials = [next_laboratory(kind, [40] * cohorts, 0.6, 0.5, "ranking", s) for s in range(20)]
    assert np.mean([one["covered"] for one in trials]) >= 0.85
    assert np.mean([one["beats chance"] for one in trials]) >= 0.4


def test_two_cohorts_that_agree_by_luck_promise_little_of_a_third():
    number = np.arange(80)
    given = np.eye(2)[np.where(number % 10 < 8, number % 2, 1 - number % 2)][np.newaxis]
    outcome, cohorts = Classes.of(number % 2), Resampling(number[None] // 40, number, True)
    assert outcome.interval(given, cohorts.observed)[1] == pytest.approx(
        wilson_interval(0.8, 80)[0]
    )
    assert outcome.interval(given, cohorts)[1] < 0.5


def test_a_smaller_panel_is_not_promised_more_than_the_headline():
    lucky = 0
    for seed in range(6):
        data = laboratories(np.random.default_rng(seed), "classes", [30, 30], 1.0, 1.0)
        result = evaluate(data, ["f-test"], n_jobs=1, sizes=True)
        if smaller := smaller_panel(result, "f-test"):
            score = result.headline("f-test")[0]
            assert score - 0.02 <= smaller[1] <= score
            lucky += result.sizes.set_index("n_genes")["balanced_accuracy"][smaller[0]] > score
    assert lucky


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
    worst = diagnostics.often_wrong(result, "panel").iloc[0]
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
        fold["mrmr"].predictions[0] = 1 - fold["mrmr"].predictions[0]
    lead = paired_differences(run).iloc[0]
    assert lead["difference"] == pytest.approx(2 / 40)
    assert lead["low"] < 0 and lead["p_value"] > 0.05


def test_a_gene_that_only_balances_is_given_no_direction():
    data = planted(effect=4)
    level = data.X["g9"] - data.X["g9"].groupby(data.y).transform("mean")
    result = evaluate(replace(data, X=data.X.assign(g9=level)), {"it": ["g9", "g0"]}, n_jobs=1)
    evidence = gather_evidence(result, "it", 0, SERIAL)
    assert list(chosen.gene_table(evidence)["direction"]) == ["unchanged", "higher"]
    assert evidence.finding.endswith("1 marker, g0, and 1 gene that balances it.")


def test_a_change_on_an_assay_without_references_says_what_it_is_against():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    means = 500 * rng.lognormal(0, 1, (40, 1)) * 3 ** np.outer(y, np.arange(40) < 2)
    counts = Dataset(rng.poisson(means * rng.lognormal(0, 0.2, (40, 40))), y, scale="counts")
    for references, relative in ((0, True), (["38", "39"], False)):
        result = evaluate(counts, {"it": ["0"]}, repeats=1, n_jobs=1, reference_genes=references)
        change = chosen.gene_table(gather_evidence(result, "it", 0, SERIAL))["change"].item()
        assert "higher in 1" in change
        assert change.endswith("relative to most of the assay's genes") == relative
