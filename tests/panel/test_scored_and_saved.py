"""What the answer, the tables, the sheet and the file say of a panel is one thing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genesel
from genesel import Dataset, GeneselError, Panel, evaluation, report
from genesel.evaluation import Runner
from tests.panel.cohorts import cohort

SERIAL = Runner(1)


def scored(data, methods=("panel",), **options):
    return genesel.evaluate(data, list(methods), repeats=1, n_jobs=1, **options)


def evidence_for(result, method="panel"):
    return genesel.gather_evidence(result, method, 0, SERIAL)


def noise(n, genes, seed=0):
    values = np.random.default_rng(seed).normal(8, 1, (n, genes))
    return pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)


@pytest.mark.parametrize("kind", ["classes", "survival", "value"])
def test_the_frozen_panel_is_the_evaluations_last_fit(kind, monkeypatch):
    data = cohort(kind)
    result, fitted = scored(data, n_genes=5), Panel.fit(data, 5)
    monkeypatch.setattr("genesel.panel.stages.search", None)  # nothing is chosen again
    frozen = evidence_for(result).freeze()
    assert frozen.genes == list(result.genes["gene"]) == fitted.genes
    assert frozen.provenance["held_out"]["score"] == result.headline("panel")[0]
    np.testing.assert_array_equal(frozen.model.weights, fitted.model.weights)
    assert "verdict" not in result.freeze("panel").provenance


def test_a_panel_is_not_given_the_findings_of_other_genes_or_samples():
    data = cohort()
    result = scored(data, ["panel", "f-test"], n_genes=5)
    findings = evidence_for(result).findings
    assert Panel.fit(data, 5, provenance=findings).provenance["verdict"] == "supported"
    with pytest.raises(GeneselError, match="other genes"):
        Panel.fit(data, provenance=findings)
    with pytest.raises(GeneselError, match="other samples"):
        Panel.fit(data.take(range(50)), 5, provenance=findings)
    with pytest.raises(GeneselError, match="'f-test' cannot be frozen"):
        evidence_for(result, "f-test").freeze()


def test_a_panel_is_not_given_another_methods_verdict():
    methods = {"panel": "panel", "noise": genesel.Signature({"g30": 1, "g31": -1}, "B")}
    evidence = evidence_for(genesel.evaluate(cohort(), methods, repeats=1, n_jobs=1), "noise")
    assert evidence.verdict == "chance"
    assert not evidence.freeze("panel").provenance.get("verdict")


def test_what_the_genes_add_stands_on_the_sheet_of_the_model_that_earned_it():
    evidence = evidence_for(scored(cohort(), ["panel", "covariates", "panel+covariates"]))
    alone, both = evidence.freeze(), evidence.freeze("panel+covariates")
    assert "covariates" not in alone.provenance["answer"]
    with pytest.raises(GeneselError, match="No gene was chosen by 'covariates'"):
        evaluation.gene_table(evidence, "covariates")
    assert both.provenance["answer"] == evidence.added.sentence
    assert both.genes == evidence.added.genes and both.covariates == ["age", "stage"]


def test_noise_is_not_named_as_a_marker_anywhere():
    false = 0
    for seed in range(4):
        X, y = noise(80, 5000, seed), np.arange(80) % 2
        X[["g0", "g1"]] += np.outer(y, [2, -2])
        evidence = evidence_for(scored(Dataset(X, y, scale="log")))
        table, sheet = evaluation.gene_table(evidence), evidence.freeze().handover().genes
        markers = list(table.query("marker")["gene"])
        assert {"g0", "g1"} <= set(markers) and list(sheet["expression"]) == list(table["role"])
        assert f"{len(markers)} markers, " in evidence.finding
        assert f"and {16 - len(markers)} genes that balance them" in evidence.finding
        assert set(table.query("not marker")["change"]) == {"balances the markers"}
        false += len(markers) - 2
    assert false <= 2


def test_slight_but_certain_changes_in_z_scores_are_markers():
    X, rng = noise(1500, 300) - 8, np.random.default_rng(1)
    risk = X.iloc[:, :10] @ np.resize([0.25, -0.25], 10)
    known = {"time": rng.exponential(np.exp(-risk)), "event": rng.random(1500) < 0.8}
    roles = Panel.fit(Dataset(X, scale="ratio", **known)).handover().genes.set_index("id")
    expected = np.resize([f"{way} with a worse outcome" for way in ("higher", "lower")], 10)
    assert list(roles["expression"][X.columns[:10]]) == list(expected)


def test_the_size_follows_many_weak_markers_and_the_curve_goes_on_to_the_ceiling():
    X, y = noise(300, 2000), np.arange(300) % 5
    X.iloc[:, :50] += np.arange(50) // 10 == y[:, None]
    result = scored(Dataset(X, y, scale="log"), sizes=True)
    curve = result.sizes.set_index("n_genes")["balanced_accuracy"]
    assert result.headline("panel")[0] > curve.max() - 0.05 > curve[15] + 0.1
    assert curve.index.max() == 100 and 2 * result.chance < result.ceiling < curve.max()


def test_pairs_named_as_group_and_batch_find_more_genes_and_cost_the_rivals_nothing():
    found, scores = [], []
    for seed in range(3):
        X, y, patients = noise(40, 2000, seed), np.arange(40) % 2, np.arange(40) // 2
        X += noise(20, 2000, seed + 9).to_numpy()[patients] * 1.5
        X.iloc[:, :16] += np.outer(y, np.resize([2, -2], 16))
        grouped = Dataset(X, y, patients, scale="log")
        results = [
            scored(d, ["panel", "f-test"]) for d in (grouped, replace(grouped, batches=patients))
        ]
        found.append([np.sum(each.final["panel"].genes < 16) for each in results])
        scores.append([each.summary["balanced_accuracy"] for each in results])
    alone, paired = np.mean(found, axis=0)
    assert paired >= max(alone, 14)
    assert (np.diff(np.mean(scores, axis=0), axis=0) > -0.01).all()


@pytest.mark.parametrize("kind", ["classes", "survival", "value"])
def test_every_statistic_takes_a_validation(kind):
    cohorts = {name: cohort(kind, n=90, seed=seed) for seed, name in enumerate("ab", start=1)}
    checked = genesel.validate(Panel.fit(cohort(kind, n=120)), genesel.combine(cohorts))
    score = checked.outcome.headline
    assert isinstance(checked, genesel.Evaluation) and checked.verdict == "supported"
    each = evaluation.by_cohort(checked)
    assert list(each["samples"]) == [90, 90, 180]
    assert each.loc["All cohorts", score] == checked.summary.loc["panel", score]
    assert (evaluation.subgroups(checked)["low"] > checked.chance).all()
    assert len(evaluation.paired_differences(checked)) == 2
    assert evaluation.calibration_slope(checked)["slope"].between(0.6, 2.5).all()
    if kind == "survival":
        table = evaluation.risk_table(checked, horizon=checked.panel.model.horizon)
        for column in table.filter(regex="risk|survival"):
            assert list(table[column]) == pytest.approx(list(checked.predictions[column]), abs=0.02)


def test_a_validation_whose_cut_off_moved_says_calibrate():
    frozen, new = Panel.fit(cohort(), 6), cohort(n=100, seed=1)
    moved = replace(new, X=new.X[frozen.genes] + 1.5 * np.sign(frozen.model.effects[1]))
    assert genesel.validate(frozen, moved).verdict == "calibrate"


def test_saving_refuses_a_panel_or_findings_that_the_result_did_not_score(tmp_path):
    data = cohort()
    result, stale = scored(data, n_genes=5), evidence_for(scored(data))
    for others in ({"findings": stale.findings}, {"private": {"panel.json": Panel.fit(data)}}):
        with pytest.raises(GeneselError, match="other genes"):
            report.save(tmp_path / "run", "mine", result, **others)
    assert report.save(tmp_path / "run", "mine", result, private={"panel.json": result.freeze()})


def test_a_column_of_any_name_that_cuts_each_class_into_unlike_sets_is_pointed_out():
    sets = np.arange(90) // 15
    X = noise(90, 300) + noise(6, 300, 1).to_numpy()[sets]
    sheet = pd.DataFrame({"origin": [f"o{code}" for code in sets]}, X.index)
    evidence = evidence_for(scored(Dataset(X, sets % 2, scale="log", sample_info=sheet)))
    assert "`group='origin'`" in " ".join(evidence.cautions)
