import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import genesel
from benchmarks.clinical import KINDS, SHAPES, study
from genesel import GeneselError
from genesel.engine.training import Fitted
from genesel.errors import in_words
from genesel.evaluation import (
    Runner,
    added_value,
    calibration_slope,
    decision_curve,
    gather_evidence,
    left_out_table,
    manuscript,
    operating_point,
    paired_differences,
    patients_table,
    subgroups,
)
from genesel.evaluation.added_value import conditional_test
from genesel.methods import Method
from genesel.outcomes import Classes
from genesel.panel.threshold import Threshold
from tests.simulated import planted

THREE = ["covariates", "panel", "panel+covariates"]


def evaluated(data, methods=THREE, **options):
    return genesel.evaluate(data, methods, **{"repeats": 1, "n_jobs": 1} | options)


def point_of(result, **asked):
    return operating_point(result, runner=Runner(1), **asked)


def known(predict):
    """A method that predicts from the first gene as read, and learns nothing."""
    fitted = Fitted(np.array([0]), lambda data: predict(data.X.to_numpy()[:, 0]))
    return {"panel": Method("Known", lambda training: fitted, "")}


def two_columns(log_odds):
    return 1 / (1 + np.exp(np.c_[log_odds, -log_odds]))


@pytest.fixture(scope="module")
def classes():
    return evaluated(study("classes", 0, genes=40, own=1.5), repeats=2)


@pytest.mark.parametrize("kind", KINDS)
def test_genes_with_a_signal_of_their_own_add(kind):
    result = evaluated(study(kind, 0, patients=400, genes=40, own=1.5, gaps=0.1), repeats=2)
    added = added_value(result)
    assert added.adds and added.p_value < 0.01
    assert "add to age and nodes, beyond the covariates as recorded: among the 3" in added.sentence
    assert added.genes == list(result.genes.query("method == 'panel+covariates'")["gene"])
    assert f"its own genes: {in_words(added.genes, 99)}." in added.sentence


def test_genes_that_mirror_a_noisy_covariate_add_only_if_a_gain_is_shown():
    studies = (study("value", seed, genes=30, error=0.5) for seed in range(6))
    found = [added_value(evaluated(data, THREE[::2])) for data in studies]
    unshown = [each for each in found if each.table.at["Gain from the genes", "low"] <= 0]
    assert any(each.p_value <= 0.05 for each in unshown)
    assert not any(each.adds or " add" in each.sentence for each in unshown)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scenario", [{"shape": "U"}, {"shape": "interaction"}, {"gaps": 0.5}])
def test_genes_that_mirror_a_covariate_do_not_add(kind, scenario):
    result = evaluated(study(kind, 0, patients=400, genes=30, **scenario))
    added = added_value(result)
    assert result.beats_chance("panel")
    assert not added.adds and added.p_value > 0.05
    assert "do not show a gain from those genes beyond the covariates as recorded" in added.sentence


def test_noise_in_the_covariates_weights_is_not_held_against_the_genes():
    studies = (study("survival", seed, patients=100, genes=30, mirrors=0) for seed in range(6))
    found = [added_value(evaluated(data, THREE[::2])).p_value for data in studies]
    assert 0.2 < np.mean(found) < 0.75


def test_the_gain_is_the_paired_difference(classes):
    pair = paired_differences(classes).set_index(["method", "other"])
    expected = pair.loc[("panel+covariates", "covariates"), ["difference", "low", "high"]]
    table = added_value(classes).table
    np.testing.assert_allclose(table.loc["Gain from the genes"], expected)
    np.testing.assert_allclose(table.loc["Genes alone"], classes.headline("panel"))


def test_the_test_keeps_its_level_when_scores_are_learnt_from_the_other_folds():
    """Learning doubles the statistic's variance, and replicates multiply it again."""
    rng, folds, p_values = np.random.default_rng(0), np.arange(100) % 5, []
    rows = np.repeat(np.arange(100), 3)
    for _ in range(300):
        X, (y, age) = rng.normal(size=(100, 200)), rng.normal(size=(2, 100, 1))
        scores = (X @ X.T * (folds != folds[:, None])) @ y
        base = np.c_[age, np.ones(100)][rows]
        p_values.append(conditional_test(scores[rows], y[rows], base, age[rows], rows))
    assert 0.02 <= np.mean(np.array(p_values) <= 0.05) <= 0.07


@pytest.mark.parametrize(
    "shape",
    [*SHAPES.values(), lambda age, nodes: (age > 0) * nodes],
)
def test_no_shape_of_the_covariates_is_credited_to_the_scores(shape):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(15):
        covariates = np.c_[rng.normal(size=200), rng.integers(2, size=200)]
        effect = shape(*covariates.T)[:, None]
        scores, targets = effect / effect.std() + rng.normal(0, 0.5, size=(2, 200, 1))
        given = (np.c_[covariates, np.ones(200)], covariates, np.arange(200))
        p_values.append(conditional_test(scores, targets, *given))
        assert conditional_test(scores + targets, targets, *given) < 0.01
    assert np.sum(np.array(p_values) <= 0.05) <= 1


def test_too_many_gaps_give_no_answer():
    added = added_value(evaluated(study("classes", 0, genes=30, own=1.5, gaps=0.9)))
    assert not added.adds and added.plot() is None
    assert "cannot be told" in added.sentence and "Leave out age" in added.sentence


def test_added_value_needs_covariates_and_their_methods(classes):
    assert added_value(evaluated(replace(classes.data, covariates=None), ["panel"])) is None
    with pytest.raises(GeneselError, match="evaluate the methods"):
        added_value(evaluated(classes.data, ["panel"]))


@pytest.mark.parametrize("measure", ["sensitivity", "specificity"])
@pytest.mark.parametrize("copies", [1, 3])
def test_a_cutoff_gives_new_patients_what_was_asked(measure, copies):
    """Scores are uniform in both classes, so a cut-off's true rates are known exactly."""
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(60), copies)
    outcome, rates = Classes.of(np.repeat(["ill", "well"], 30)[rows]), []
    for _ in range(300):
        p = rng.random(60)[rows]
        cutoff = Threshold("ill", measure, 0.9).placed(np.c_[p, 1 - p], outcome, rows).cutoff
        rates.append(1 - cutoff if measure == "sensitivity" else cutoff)
    assert 0.9 <= np.mean(rates) <= 0.93


def test_a_cutoff_between_separated_classes_is_in_the_gap():
    p, outcome = np.repeat([0.9, 0.1], 10), Classes.of(np.repeat(["ill", "well"], 10))
    for measure in ("sensitivity", "specificity"):
        placed = Threshold("ill", measure, 0.95).placed(np.c_[p, 1 - p], outcome, np.arange(20))
        assert placed.cutoff == pytest.approx(0.5)


def test_cutoffs_are_learnt_without_the_held_out_patients():
    data, seen = study("classes", 0, patients=40, genes=20, copies=2), []

    def fit(training):
        def predict(new):
            seen.append((set(training.data.groups), set(new.groups)))
            return two_columns(new.X.to_numpy()[:, 0] - 8)

        return Fitted(np.array([0]), predict)

    result = evaluated(data, {"panel": Method("Spy", fit, "")})
    seen.clear()
    point_of(result, positive="ill", sensitivity=0.8)
    assert len(seen) == 25
    for index, (trained, scored) in enumerate(seen):
        held_out = set(data.groups[result.folds[0] == index // 5])
        assert not trained & scored and not held_out & (trained | scored)


def test_the_operating_point_agrees_with_plain_counts_and_with_the_frozen_panel(classes):
    point = point_of(classes, positive="ill", sensitivity=0.9)
    rows = classes.predictions.query("method == 'panel'")
    called, ill = rows["p_ill"] >= point.cutoffs[rows["repeat"], rows["fold"]], rows.label == "ill"
    plain = [
        called[ill].mean(),
        1 - called[~ill].mean(),
        ill[called].mean(),
        1 - ill[~called].mean(),
    ]
    np.testing.assert_allclose(point.table["held_out"], plain)
    assert point.table.eval("low < held_out < high").all()

    panel = genesel.Panel.fit(classes.data, positive="ill", sensitivity=0.9)
    assert point.cutoffs.min() / 2 < panel.threshold.cutoff < point.cutoffs.max() * 2
    calls = panel.predict(classes.data)
    assert ((calls["predicted"] == "ill") == (calls["p_ill"] >= panel.threshold.cutoff)).all()


def test_predictive_values_follow_the_prevalence(classes):
    table = point_of(classes, positive="ill", specificity=0.9, prevalence=0.01).table
    found, cleared, positive, _ = table["held_out"]
    assert positive == pytest.approx(found / (found + 99 * (1 - cleared)))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"positive": "il", "sensitivity": 0.9}, "Did you mean 'ill'"),
        ({"positive": "ill", "sensitivity": 90}, "between 0 and 1"),
        ({"positive": "ill", "sensitivity": 0.9, "specificity": 0.9}, "one of"),
        ({"sensitivity": 0.9}, "class to detect"),
        ({"positive": "ill", "sensitivity": 0.9, "prevalence": 5}, "prevalence"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(classes, asked, message):
    with pytest.raises(GeneselError, match=message):
        point_of(classes, **asked)


def test_net_benefit_agrees_with_its_definition(classes):
    rows = classes.predictions.query("method == 'panel'")
    ill, odds = rows["label"] == "ill", rows["p_ill"] / rows["p_well"] * 0.1 / 0.9
    treated = odds / (1 + odds) >= 0.2
    curves = decision_curve(classes, positive="ill", prevalence=0.1)
    benefit = 0.1 * treated[ill].mean() - 0.9 * treated[~ill].mean() / 4
    assert curves.loc[0.2, "Genes alone"] == pytest.approx(benefit)
    assert curves.loc[0.1, "Treat all"] == pytest.approx(0)
    assert len(genesel.plots.decision_curve(curves).lines) == 5


def test_net_benefit_is_for_any_method():
    result = evaluated(planted(), ["f-test", "random"])
    assert list(decision_curve(result, positive="B"))[:-2] == ["F-test", "Random genes"]
    assert list(decision_curve(result, "random", positive="B"))[:-2] == ["Random genes"]
    with pytest.raises(genesel.GeneselError, match="Choose from: f-test, random"):
        decision_curve(result, "panel", positive="B")


def test_a_prevalence_may_be_a_series(classes):
    shares = {"ill": 0.1, "well": 0.9}
    panel, data = classes.freeze("panel"), classes.data
    for table in (
        lambda given: decision_curve(classes, positive="ill", prevalence=given),
        lambda given: point_of(classes, positive="ill", prevalence=given).table,
        lambda given: genesel.validate(panel, data, prevalence=given).predictions,
        lambda given: panel.predict(data, prevalence=given, provisional=True),
        lambda given: panel.calibrate(data, given).predict(data, provisional=True),
    ):
        pd.testing.assert_frame_equal(table(pd.Series(shares)), table(shares))
    pd.testing.assert_frame_equal(
        *(panel.predict(data, prevalence=x) for x in (np.float64(0.1), 0.1))
    )
    with pytest.raises(genesel.GeneselError, match="outcome is known"):
        genesel.Signature({data.X.columns[0]: 1}).calibrate(data, pd.Series(shares))


def test_no_difference_of_accuracies_passes_100_points():
    result = evaluated(study("classes", 0, patients=40, genes=30), folds=2)
    curve = genesel.evaluation.learning_curve(result, runner=Runner(1))
    for ends in (
        paired_differences(result)[["low", "high"]],
        added_value(result).table[["low", "high"]],
        curve[["gain_low", "gain_high"]],
    ):
        assert ends.abs().max(axis=None) == 1


def test_net_benefit_allows_for_censoring():
    rng = np.random.default_rng(0)
    time, end = rng.exponential(size=(2, 2000))
    X = rng.normal(size=(2000, 3))
    data = genesel.Dataset(X, time=np.minimum(time, end), event=time <= end, scale="log")
    curves = decision_curve(evaluated(data, known(lambda x: x[:, None])), horizon=np.log(2))
    assert curves.loc[0.2, "Treat all"] == pytest.approx(0.5 - 0.5 / 4, abs=0.04)
    assert curves.loc[0.2, "Genes alone"] == curves.loc[0.2, "Treat all"]
    assert curves.loc[0.8, "Genes alone"] == 0


@pytest.mark.parametrize("kind", KINDS)
def test_predictions_twice_too_extreme_have_a_slope_of_a_half(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    x, batches = X[:, 0], np.arange(1500) % 2
    risk, x[:] = x + 3 * batches, x + batches
    outcome, predict = {
        "classes": ({"y": risk + rng.logistic(size=1500) > 1}, lambda x: two_columns(2 * x)),
        "survival": (
            {"time": rng.exponential(np.exp(-risk)), "event": np.ones(1500)},
            lambda x: np.c_[2 * x, 2 * x],
        ),
        "value": ({"value": risk + rng.normal(size=1500)}, lambda x: 2 * x[:, None]),
    }[kind]
    data = genesel.Dataset(X, batches=batches, scale="log", **outcome)
    slope, low, high = calibration_slope(evaluated(data, known(predict))).iloc[0]
    assert slope == pytest.approx(0.5, abs=0.07) and 0.06 < high - low < 0.28


def test_the_slope_agrees_with_scikit_learn_and_is_absent_for_separated_classes(classes):
    result = evaluated(classes.data, known(lambda x: two_columns(8 - x)))
    x = 8 - classes.data.X.to_numpy()[:, :1]
    plain = LogisticRegression(C=1e9, tol=1e-8).fit(x, classes.data.y).coef_[0, 0]
    assert calibration_slope(result)["slope"].item() == pytest.approx(plain, abs=1e-3)
    separated = replace(classes.data, y=x[:, 0] > 0)
    assert calibration_slope(evaluated(separated, known(lambda x: two_columns(8 - x)))).empty


def test_subgroups_score_their_own_samples(classes):
    table, covariates = subgroups(classes), classes.data.covariates
    rows = classes.predictions.query("method == 'panel'").join(covariates, on="sample")
    rows = rows[rows["nodes"] == "yes"]
    plain = balanced_accuracy_score(rows["label"], rows["predicted"])
    assert table.loc["nodes: yes", "balanced_accuracy"] == pytest.approx(plain)
    assert list(table["samples"][:2]) == [75, 75] and len(table) == 4
    assert len(genesel.plots.score_intervals(table, chance=0.5).get_yticks()) == 4


def test_a_subgroup_with_one_class_has_no_score(classes):
    data = replace(classes.data, covariates=classes.data.y.to_frame("ward"))
    assert subgroups(evaluated(data, ["f-test"]), "f-test").empty


def test_the_complete_table_of_patients_counts_everyone():
    covariates = pd.DataFrame(
        {
            "age": [10, 20, 30, 40, 50, 60, 70, np.nan],
            "ward": ["A"] * 3 + ["B"] * 3 + ["Mrs Smith's", None],
        }
    )
    left_out = {"x": "no label", "y": "no label", "z": "not in the sheet"}
    data = genesel.Dataset(np.eye(8), list("aabbaabb"), covariates=covariates, left_out=left_out)
    table = patients_table(data, complete=True)
    assert table["All"].to_dict() == {
        "Samples": "8",
        "age, median (IQR)": "40 (25 to 55)",
        "age: missing": "1 (12%)",
        "ward: A": "3 (38%)",
        "ward: B": "3 (38%)",
        "ward: Mrs Smith's": "1 (12%)",
        "ward: missing": "1 (12%)",
    }
    assert table.loc["ward: A", "a"] == "2 (50%)"
    assert left_out_table(data).to_numpy().tolist() == [["no label", 2], ["not in the sheet", 1]]


@pytest.mark.parametrize("kind", KINDS)
def test_the_methods_text_has_the_verdict_the_cautions_and_each_reference(kind):
    data = study(kind, 0, patients=60, genes=30, own=1.5)
    data = replace(data, cautions=("Genes were {filtered}.",), left_out={"P-17": "no outcome"})
    evidence = gather_evidence(
        evaluated(data, THREE, include=["29"]), permutations=2, runner=Runner(1)
    )
    written = manuscript(evidence)
    for part in (evidence.finding, evidence.added.sentence, *evidence.cautions, "1 (no outcome)"):
        assert part in written.text
    assert "Forced into every panel: 29." in written.text and "P-17" not in written.text
    cited = {int(n) for mark in re.findall(r"\[([\d, ]+)]", written.text) for n in mark.split(",")}
    assert cited == set(range(1, len(written.references) + 1))
    assert all(re.search(r"\d{4};\d+", work) for work in written.references)


@pytest.mark.parametrize(
    ("method", "controls", "said"),
    [
        ("panel", {}, {"default size", "own normalisation"}),
        ("panel", {"n_genes": 6}, {"set beforehand to 6", "own normalisation"}),
        ("panel", {"n_genes": 1}, {"set beforehand to 1", "no normalisation"}),
        ("panel", {"max_genes": 4, "reference_genes": 3}, {"default size", "no more than 4"}),
        ("f-test", {"preprocess": False}, {"used as read"}),
    ],
)
def test_the_methods_text_says_how_size_and_level_were_set(method, controls, said):
    result = evaluated(planted(), [method], **controls)
    text = manuscript(gather_evidence(result, method, 0, Runner(1))).text
    claims = r"default size|set the panel's size|(?:set beforehand to|no more than) \d"
    assert set(re.findall(rf"{claims}|(?:own|no) normalisation|used as read", text)) == said


def test_the_methods_text_claims_a_cut_off_only_if_one_was_chosen():
    result = evaluated(planted(), ["panel"])
    evidence = gather_evidence(result, permutations=0, runner=Runner(1))
    for asked in ({}, {"sensitivity": 0.8}):
        text = manuscript(evidence, point_of(result, positive="B", **asked)).text
        assert ("The cut-off was chosen" in text) == bool(asked) and "Net benefit" in text
