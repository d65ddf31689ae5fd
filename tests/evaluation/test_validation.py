import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, r2_score, roc_auc_score

import genesel
from genesel import GeneselError, Panel, plots
from genesel.evaluation import by_cohort, gene_consistency, validate
from genesel.report.run import run_notebook
from tests.panel.cohorts import EFFECTS, GENES, cohort, pushed


@pytest.fixture(scope="module")
def panel():
    return Panel.fit(cohort(), n_genes=3)


def test_scores_agree_with_scikit_learn_and_calibration_mends_an_offset(panel):
    data = pushed(panel, cohort(n=100, seed=1))
    calls, result = panel.predict(data, provisional=True), validate(panel, data)
    frozen, moved = result.summary.loc["panel"], result.summary.loc["calibrated"]
    expected = balanced_accuracy_score(data.y, calls["predicted"])
    assert frozen["balanced_accuracy"] == pytest.approx(expected)
    assert frozen["auc"] == pytest.approx(roc_auc_score(data.y, calls["p_B"]))
    assert expected < 0.7 and moved["balanced_accuracy"] > 0.85 and moved["samples"] == 100
    assert not result.findings["training_samples"]
    assert result.findings["panel_checksum"] == panel.checksum


def test_no_patient_is_scored_by_a_calibration_that_they_took_part_in(monkeypatch):
    frozen, twice = Panel.fit(cohort(), n_genes=6), cohort(n=48, seed=1, groups=np.arange(48) % 24)
    moved, bridges = Panel.moved, []

    def marked(self, intake, y):
        """A panel whose lowest probability says which calibration it came from."""
        bridges.append(set(intake.data.groups))
        own = moved(self, intake, y)
        link = replace(own.model.link, strays=len(bridges) / 50)
        return replace(own, model=own.model.weighted(1e6 * own.model.slopes, link=link))

    monkeypatch.setattr(Panel, "moved", marked)
    given = validate(frozen, twice).held_out_predictions("calibrated")
    used = np.rint(given.min(axis=2) * 100).astype(int) - 1
    assert {len(patients) for patients in bridges} == {6} and len(set(used.ravel())) == 20
    assert not any(
        patient in bridges[n] for row in used for patient, n in zip(twice.groups, row, strict=True)
    )


def test_refused_samples_count_against_the_panel_by_class(panel):
    data = cohort(seed=1)
    X = data.X.copy()
    X.iloc[0:26:2], X.iloc[1] = np.nan, np.nan
    holed = replace(data, X=X)
    result = validate(panel, holed)
    calls = panel.predict(holed, skip_refused=True)["predicted"].fillna("none")
    expected = (calls == data.y.to_numpy()).groupby(data.y.to_numpy()).mean()
    assert result.findings["held_out"]["score"] == pytest.approx(expected.mean())
    np.testing.assert_allclose(result.classes["sensitivity"], expected)
    assert "refused 13 of 30 A and 1 of 30 B" in result.answer
    assert (result.predictions["refused"] != "").sum() == result.findings["refused"] == 14
    with pytest.raises(GeneselError, match="cannot be called"):
        validate(panel, holed, skip_refused=False)


def test_across_z_scores_there_is_an_auc_and_calibrated_calls_only(panel):
    data = cohort(seed=1)
    result = validate(panel, replace(data, X=(data.X - data.X.mean()) / data.X.std()))
    frozen = result.summary.loc["panel"]
    assert np.isnan(frozen["balanced_accuracy"]) and frozen["auc"] > 0.9
    assert "predicted" not in result.predictions and "makes no call" in result.answer
    assert result.findings["held_out"]["score"] > 0.85


def test_training_samples_are_recognised_under_any_name_and_in_any_company(panel):
    old, new = cohort(), cohort(seed=1)
    X = pd.concat([old.X[:10].round(6), new.X]).reset_index(drop=True)
    result = validate(panel, genesel.Dataset(X, np.r_[old.y[:10], new.y], scale="log"))
    assert result.seen.tolist() == [True] * 10 + [False] * 60
    assert result.findings["training_samples"] and "no validation" in result.cautions[0]
    alone = validate(panel, new).summary.loc["panel"]
    pd.testing.assert_series_equal(result.summary.loc["new samples only"], alone, check_names=False)
    assert validate(panel.calibrate(new.take(range(6))), new).seen.sum() == 6


def test_a_version_1_panel_knows_its_training_samples():
    stored, data = (
        Panel.load(Path(__file__).parents[1] / "panel/panel_v1.json"),
        genesel.load("golub-bundled"),
    )
    first = data.sample_info["split"] == "train"
    assert validate(stored, data.take(first)).findings["training_samples"]
    other = validate(stored, data.take(~first))
    assert not other.findings["training_samples"] and "shares a source" in other.cautions[0]


def test_each_genes_effect_and_shift_are_in_log2():
    frozen, data = Panel.fit(cohort(n=200), n_genes=6), cohort(n=400, seed=1)
    lost, moved = frozen.genes[:2]
    X = data.X.assign(**{lost: data.X[lost].sample(frac=1, random_state=0).to_numpy()})
    table = validate(frozen, replace(data, X=X.assign(**{moved: X[moved] + 2}))).genes
    truth = pd.Series(1.4 * EFFECTS, GENES)[frozen.genes]
    np.testing.assert_allclose(table["in training"], truth, atol=0.4)
    np.testing.assert_allclose(table["here"], truth.where(truth.index != lost, 0), atol=0.3)
    np.testing.assert_allclose(table["shift"], 2 * (table.index == moved), atol=0.3)


def test_the_figure_of_effects_says_what_it_draws(panel):
    ax = plots.gene_effects(validate(panel, cohort(seed=1)).genes)
    assert panel.is_relative and "shift" not in ax.caption
    assert all("relative to the panel's" in text for text in (ax.caption, ax.get_xlabel()))


def test_a_caution_says_where_failed_wells_are_named(panel):
    data = cohort(seed=1)
    X = data.X.copy()
    X.loc[X.index[0], panel.genes[0]] = np.nan
    result = validate(panel, replace(data, X=X))
    assert "predictions.csv" in next(each for each in result.cautions if "left_out" in each)
    assert result.predictions["left_out"][0]


def test_odd_cohorts_are_said_to_be(panel):
    three = cohort(classes=3, seed=1)
    assert "never saw 'C'" in validate(panel, three).cautions[0]
    with pytest.raises(GeneselError, match="has no 'B', but has 'C'"):
        validate(panel, three.take(three.y != "B"))
    assert validate(panel, three).summary.loc["panel", "samples"] == 40
    assert validate(panel, three.shuffled(1)).verdict == "chance"
    alone = validate(panel, three.take(three.y == "B"))
    assert "this is a sensitivity" in " ".join(alone.cautions) and alone.verdict is None
    assert (
        "B has only 1"
        in validate(panel, three.take((three.y == "A") | (np.arange(60) == 1))).cautions[0]
    )


def test_patients_widen_the_interval(panel):
    data = cohort(seed=1)
    each, few = (
        validate(panel, d).findings["held_out"]
        for d in (data, replace(data, groups=np.arange(60) % 6))
    )
    assert few["low"] < each["low"] - 0.1


def test_the_threshold_makes_the_calls_that_are_scored():
    frozen, data = Panel.fit(cohort(), 1, positive="B", specificity=0.97), cohort(n=200, seed=1)
    expected = balanced_accuracy_score(data.y, frozen.predict(data)["predicted"])
    assert validate(frozen, data).findings["held_out"]["score"] == pytest.approx(expected)


def test_survival_and_numbers_are_scored_by_their_own_measures():
    frozen, data = Panel.fit(cohort("value"), 5), cohort("value", seed=1)
    expected = r2_score(data.value, frozen.predict(data)["predicted"])
    assert validate(frozen, data).summary.loc["panel", "r2"] == pytest.approx(expected)
    frozen, data = Panel.fit(cohort("survival"), 5), cohort("survival", seed=1)
    risk, time = frozen.predict(data)["risk"].to_numpy(), data.time.to_numpy()
    pairs = data.event.to_numpy()[:, None] & (time[:, None] < time)
    result = validate(frozen, data)
    assert result.summary.loc["panel", "c_index"] == pytest.approx(
        (risk[:, None] > risk)[pairs].mean()
    )
    assert (np.sign(result.genes["here"]) == np.sign(result.genes["in training"])).mean() >= 0.8
    with pytest.raises(GeneselError, match="`time` and `event`"):
        validate(frozen, cohort())


def test_cohorts_and_genes_are_told_apart():
    odd = cohort(seed=3, shift=0.3)
    parts = {"a": cohort(), "b": cohort(seed=2, shift=0.3), "odd": odd.shuffled(0)}
    result = genesel.evaluate(genesel.combine(parts), ["panel"], n_genes=4, n_jobs=1)
    table, calls = by_cohort(result), result.predictions.set_index("sample")
    for name, data in parts.items():
        expected = balanced_accuracy_score(data.y, calls.loc[data.X.index, "predicted"])
        assert table.loc[name, "balanced_accuracy"] == pytest.approx(expected)
    assert table.loc["All cohorts", "samples"] == 180
    genes = gene_consistency(result)
    expected = parts["a"].X[genes.index].corrwith(parts["a"].y == "B")
    np.testing.assert_allclose(genes["a"], expected, atol=0.1)
    assert genes["odd"].abs().max() < 0.35 and genes["agree"].between(2 / 3, 1).all()
    assert [label.get_text() for label in plots.consistency(genes).get_yticklabels()] == list(
        genes.index
    )
    assert plots.forest(table, 0.5).get_yticklabels()[2].get_text() == "odd (n = 60)"


@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_the_notebook_scores_a_saved_panel_on_a_file(kind, tmp_path):
    frozen, new = Panel.fit(cohort(kind), 4), cohort(kind, seed=1)
    frozen.save(tmp_path / "panel.json")
    known = (
        {"label": new.y.str.lower()}
        if kind == "classes"
        else {"time": new.time, "event": new.event}
    )
    new.X.assign(**known).to_csv(tmp_path / "new.csv")
    files = {"panel": str(tmp_path / "panel.json"), "dataset": str(tmp_path / "new.csv")}
    page = run_notebook("validate", files | {name: name for name in known}, tmp_path / "out")
    expected = validate(frozen, replace(new, covariates=None))
    summary = pd.read_csv(tmp_path / "out/summary.csv", index_col="method")
    pd.testing.assert_frame_equal(summary, expected.summary, check_dtype=False)
    for words in (expected.finding, expected.support.partition(", ")[2], expected.advice):
        assert words in page.read_text(encoding="utf-8")
    assert frozen.checksum in json.dumps(json.loads((tmp_path / "out/run.json").read_text()))


@pytest.mark.parametrize("scale", ["log", "counts", "linear", "ct"])
def test_one_of_several_training_cohorts_is_recognised(scale):
    first = cohort()
    X = {"log": first.X, "counts": np.rint(2**first.X), "linear": 2**first.X, "ct": 36 - first.X}
    first = replace(first, X=X[scale], scale=scale)
    frozen = Panel.fit(genesel.combine({"a": first, "b": cohort(seed=2, shift=0.5)}), 6)
    assert validate(frozen, first).seen.all()


def test_one_class_has_no_roc_curve():
    new = cohort(seed=1)
    result = validate(Panel.fit(cohort(), 3), new.take(new.y == "A"))
    assert genesel.evaluation.diagnostics.roc_curves(result, "panel") is None


def test_a_class_that_is_often_missed_is_named_though_the_panel_works():
    data = cohort(n=600, classes=3)
    data = replace(data, X=data.X.drop(columns=GENES[12:18]))  # which alone tell C from A
    result = validate(Panel.fit(data.take(range(300))), data.take(range(300, 600)))
    assert result.verdict == "supported" and "told apart only in part" in " ".join(result.cautions)
