"""A validation's verdict, and the tables that a journal asks of it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import genesel
from genesel import GeneselError, Panel, Signature, evaluation, validate
from genesel.cli import main
from genesel.evaluation.verdict import frozen_verdict
from genesel.report.site_index import _score_in_words
from tests.evaluation.test_validation import pushed
from tests.panel.cohorts import cohort


@pytest.fixture(scope="module")
def panel():
    return Panel.fit(cohort(), n_genes=3)


@pytest.fixture(scope="module")
def prognostic():
    return Panel.fit(cohort("survival", n=200), n_genes=4)


def test_four_validations_get_four_verdicts_and_only_one_is_told_to_calibrate(panel):
    new = cohort(n=120, seed=1)
    cohorts = {
        "supported": new,
        "calibrate": pushed(panel, new),
        "weak": new.take(range(4)),
        "chance": pushed(panel, new).shuffled(0),
    }
    for verdict, data in cohorts.items():
        result = validate(panel, data)
        assert result.verdict == result.findings["verdict"] == verdict
        assert ("calibrate" in repr(result).casefold()) == (verdict == "calibrate")


def test_a_panel_that_was_calibrated_there_is_not_told_to_be(panel):
    new = pushed(panel, cohort(n=120, seed=1))
    result = validate(panel.calibrate(new.take(range(20))), new.take(range(20, 120)))
    assert result.verdict == "supported" and "calibrat" not in repr(result).casefold()
    assert "later calibrated on 20 samples" in result.history


@pytest.mark.parametrize(
    ("score", "low", "high", "samples", "verdict"),
    [
        (0.59, 0.49, 0.68, 99, "weak"),
        (0.50, 0.44, 0.57, 99, "chance"),
        (0.55, 0.52, 0.57, 999, "weak"),
        (0.59, 0.56, 0.62, 999, "weak"),
        (0.65, 0.52, 0.78, 99, "weak"),
        (0.62, 0.55, 0.68, 99, "supported"),
        (0.90, 0.58, 1.00, 12, "weak"),
        (0.90, 0.65, 1.00, 20, "supported"),
    ],
)
def test_a_failure_rules_out_a_useful_score_and_a_success_a_useless_one(
    score, low, high, samples, verdict
):
    scores = {"c_index": score, "c_index_low": low, "c_index_high": high, "samples": samples}
    outcome = cohort("survival").outcome
    assert frozen_verdict(outcome, scores, False) == verdict
    assert frozen_verdict(outcome, scores, True) == verdict.replace("supported", "calibrate")


def test_survival_with_a_good_c_index_and_wrong_risks_needs_calibration(prognostic):
    new = cohort("survival", n=200, seed=1)
    right, sooner = (validate(prognostic, replace(new, time=new.time / k)) for k in (1, 3))
    assert sooner.summary.loc["panel", "c_index"] == right.summary.loc["panel", "c_index"]
    assert (right.verdict, sooner.verdict) == ("supported", "calibrate")
    ratios = [evaluation.observed_and_expected(each).iloc[2] for each in (right, sooner)]
    assert "is observed" in right.support and "is observed" in sooner.finding
    assert ratios[0]["low"] < 1 < ratios[0]["high"] and ratios[1]["low"] > 1


def test_across_scales_the_risks_are_those_after_calibration(prognostic):
    new = cohort("survival", n=200, seed=1)
    result = validate(prognostic, replace(new, X=(new.X - new.X.mean()) / new.X.std()))
    assert (result.verdict, result.usable()) == ("calibrate", "calibrated")
    assert evaluation.observed_and_expected(result) is None
    assert evaluation.at_horizon(result.risk_table).loc["auc", "estimate"] > 0.75
    assert "After calibration" in evaluation.decision_curve(result)


def test_what_training_said_is_only_history(panel):
    said = {"verdict": "chance", "cautions": ["It was small. Do not rely on its predictions."]}
    result = validate(replace(panel, provenance=panel.provenance | said), cohort(seed=1))
    assert result.verdict == "supported" and "chance" not in repr(result)
    assert "“chance”" in result.history and "It was small." in result.history
    assert "Do not rely" not in repr(result) + result.history + result.methods_text


@pytest.mark.parametrize("positive", ["A", "B"])
def test_predictive_values_are_for_the_users_class_and_prevalence(panel, positive):
    data = cohort(n=200, seed=1, shift=0.3)
    called = panel.predict(data, provisional=True)["predicted"].to_numpy() == positive
    found, alarms = called[data.y == positive].mean(), called[data.y != positive].mean()
    for share in (None, 0.02):
        result = validate(panel, data, positive=positive, prevalence=share)
        table, share = evaluation.operating_point(result).table["held_out"], share or 0.5
        assert table["sensitivity"] == pytest.approx(found)
        right = share * found / (share * found + (1 - share) * alarms)
        assert table["positive predictive value"] == pytest.approx(right)


def test_a_panel_remembers_its_positive_class():
    for name in "AB":
        assert validate(Panel.fit(cohort(), 3, positive=name), cohort(seed=1)).positive == name


def test_the_adjusted_odds_ratio_is_that_of_a_plain_regression():
    frozen, data = Panel.fit(replace(cohort(), covariates=None), 1), cohort(n=300, seed=1)
    score = frozen.predict(data)["score"].to_numpy()
    known = data.covariates
    terms = np.c_[score / score.std(), known["age"], known["stage"] == "II"]
    plain = LogisticRegression(C=1e9, tol=1e-9, max_iter=10_000).fit(terms, data.y).coef_[0]
    table = evaluation.adjusted_ratios(validate(frozen, data, positive="B"))["odds_ratio"]
    found = table[["Score, adjusted for the covariates", "age"]]
    np.testing.assert_allclose(found, np.exp(plain[:2]), rtol=1e-3)


def test_the_score_adds_to_age_but_not_to_what_it_mirrors(prognostic):
    data = cohort("survival", n=300, seed=1)
    assert evaluation.added_value(validate(prognostic, data)).adds
    cause = np.random.default_rng(1).normal(size=300)  # the cohort's first draw
    mirrored = validate(prognostic, replace(data, covariates=data.covariates.assign(grade=cause)))
    alone, adjusted = evaluation.adjusted_ratios(mirrored)["low"][:2]
    assert not evaluation.added_value(mirrored).adds and adjusted < 1 < alone


def test_cohorts_are_judged_alone_and_rivals_on_the_same_patients(panel):
    parts = {"a": cohort(seed=1), "b": cohort(seed=2, shift=1), "c": cohort(n=200).shuffled(0)}
    parts["c"] = replace(parts["c"], X=parts["c"].X + 0.01)  # or it would be the training cohort
    rivals = {"noise": Signature({"g30": 1, "g31": -1}, "B"), "same": panel}
    result = validate(panel, genesel.combine(parts), rivals=rivals)
    table = evaluation.by_cohort(result)
    for name, data in parts.items():
        alone = validate(panel, data).summary.loc["panel", ["balanced_accuracy", "auc"]]
        np.testing.assert_allclose(table.loc[name, alone.index], alone)
        own = evaluation.by_cohort(result, "noise").loc[name, "auc"]
        assert own == pytest.approx(roc_auc_score(data.y, data.X["g30"] - data.X["g31"]))
    assert table["auc"][:3].min() < table.loc["All cohorts", "auc"] < table["auc"][:3].max()
    assert "In c it ranks the patients too poorly" in " ".join(result.cautions)
    leads, auc = result.leads, result.summary["auc"]
    assert leads.loc["noise", "difference"] == pytest.approx(auc["panel"] - auc["noise"])
    assert leads.loc["noise", "low"] > 0 and not leads.loc["same", ["low", "high"]].any()


def test_a_list_of_genes_can_only_be_a_rival(panel):
    with pytest.raises(GeneselError, match="among the `rivals`"):
        validate(["g0", "g1"], cohort(seed=1))
    result = validate(panel, cohort(seed=1), rivals={"list": ["g0", "g1"]})
    assert result.summary.loc["list", "auc"] > 0.9


def test_the_command_validates_a_signature_on_two_cohorts(panel, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    panel.save("ours.json")
    pd.Series({"g0": 1, "g1": -1}).to_csv("theirs.csv", header=False)
    for name, data in (("a", cohort(seed=1)), ("b", cohort(seed=2, shift=0.5))):
        data.X.assign(label=data.y, age=data.covariates["age"]).to_csv(f"{name}.csv")
    words = """validate theirs.csv a.csv b.csv --label label --scale log --covariates age
        --rivals ours.json --positive B --prevalence 0.1 --out run"""
    assert main(words.split()) == 0
    assert "Verdict: supported" in capsys.readouterr().out
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert "Where 10% of patients are B" in page and "The rival ours" in page
    record = json.loads((tmp_path / "run/run.json").read_text(encoding="utf-8"))
    tables = "patients cohorts paired_differences observed_and_expected ratios validation_plan"
    assert {f"tables/{name}.csv" for name in tables.split()} <= set(record["files"])
    assert {"theirs.csv", "ours.json"} <= set(record["inputs"])


def test_a_panel_that_misses_its_sensitivity_needs_calibration():
    frozen = Panel.fit(cohort(n=200), 1, positive="B", sensitivity=0.97)
    new = cohort(n=600, seed=1)
    lower = replace(new, X=new.X - 0.6 * np.sign(frozen.model.effects[1, 0]))
    right, missed = (validate(frozen, each, rivals={"same": frozen}) for each in (new, lower))
    assert (right.verdict, missed.verdict) == ("supported", "calibrate")
    assert "its sensitivity is" in missed.answer and "not 97%" in missed.answer


def test_risk_groups_do_not_sort_cohorts(prognostic):
    here, there = (cohort("survival", n=90, seed=seed) for seed in (1, 2))
    push = pd.Series(np.sign(prognostic.effects[0]), prognostic.genes)
    there = replace(there, X=there.X + push.reindex(there.X.columns, fill_value=0))
    for data in (there, genesel.combine({"here": here, "there": there})):
        table = validate(prognostic, data).risk_table
        assert set(table.groupby([np.arange(len(table)) // 90, "risk_group"]).size()) == {30}
        assert "thirds of each cohort" in evaluation.kaplan_meier(table).attrs["caption"]
    assert "thirds" not in validate(prognostic, here).risk_table.attrs["caption"]


def test_a_reversed_signature_is_told_so_wherever_it_is_used():
    new, turned = cohort(seed=1), {"g0": -1, "g1": 1}
    alone = validate(Signature(turned, "B"), new)
    assert "wrong way round" in alone.finding and len(alone.cautions) == 1
    rivals = {"turned": Signature(turned), "right": Signature({"g0": 1, "g1": -1})}
    beside = validate(Panel.fit(cohort(), 3, positive="B"), new, rivals=rivals)
    inside = genesel.evaluate(new, {"turned": Signature(turned, "B")}, repeats=1, n_jobs=1)
    assert "right" not in " ".join(beside.cautions)
    for (caution,) in (alone.cautions, beside.cautions[:1], inside.notes):
        assert "sign of its weights" in caution and "`positive`" in caution
    with pytest.raises(GeneselError, match="sign of its weights"):
        Signature(turned, "B").calibrate(new)


def test_what_is_left_out_is_named(panel):
    a, b = cohort(seed=1), cohort(seed=2)
    a, b = replace(a, X=a.X.assign(g2=5.0)), replace(b, covariates=b.covariates[["stage"]])
    pooled = genesel.combine({"a": a, "b": b})
    said = " ".join(validate(panel, pooled, rivals={"list": ["g0", "g1", "g2"]}).cautions)
    assert "In a, 'list' is scored without 'g2'" in said and "'age' was left out" in said
    assert "In b, 'list'" not in said


def test_useless_covariates_do_not_lift_the_decision_curve(panel):
    new = cohort(n=200, seed=1)
    new = replace(pushed(panel, new), covariates=new.covariates[["stage"]])
    result = validate(panel, new, positive="B", prevalence=0.1)
    means = evaluation.decision_curve(result).mean()
    alone, both = means[["Genes alone, refitted here", "Genes and covariates, refitted here"]]
    assert means["Panel"] < alone == pytest.approx(both, abs=0.01)
    assert (
        result.findings["adds"]
        and "reweighted" in evaluation.observed_and_expected(result).index[0]
    )


def test_a_card_says_when_its_score_is_that_after_calibration(panel):
    new = cohort(seed=1)
    for data in (new, replace(new, X=(new.X - new.X.mean()) / new.X.std())):
        card = _score_in_words({"notebook": "validate", "findings": validate(panel, data).findings})
        assert ("after calibration" in card) == (data is not new)


def test_a_cohort_without_events_is_too_small_to_say(prognostic):
    new = cohort("survival", seed=1)
    result = validate(prognostic, replace(new, event=np.zeros(len(new.X), dtype=bool)))
    assert result.verdict == "weak" and "test it on more patients" in repr(result)


def test_a_bad_prevalence_is_refused_at_once(panel):
    with pytest.raises(GeneselError, match="shares between 0 and 1"):
        validate(panel, cohort(seed=1), positive="B", prevalence=20)


def test_bare_weights_are_a_rival_like_any_signature(panel):
    weights = {"g0": 1, "g1": -1}
    rivals = {"bare": weights, "named": Signature(weights, "B")}
    result = validate(panel, cohort(seed=1), rivals=rivals, positive="B")
    assert result.summary.loc["bare", "auc"] == result.summary.loc["named", "auc"]
    assert set(evaluation.diagnostics.predictions_of(result, "bare")["method"]) == {"bare"}


def test_nothing_is_expected_of_a_class_that_is_absent():
    three, new = Panel.fit(cohort(classes=3)), cohort(classes=3, seed=1)
    result = validate(three, new.take(new.y != "C"), positive="C")
    assert evaluation.observed_and_expected(result) is None
