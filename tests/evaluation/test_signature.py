from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import genesel
from genesel import GeneselError, Panel, Signature
from genesel.cli import main
from genesel.methods import by_name, read_method
from tests.panel.cohorts import accuracy, cohort

WEIGHTS = pd.Series({"g0": 0.5, "g1": -0.2, "g20": 1.0})  # a poor choice, which a refit would mend
BALANCED = pd.Series({"g0": 0.7, "g2": 0.3, "g1": -1.0})


def scored(data, **methods):
    return genesel.evaluate(data, methods, repeats=1, n_jobs=1)


def ratios(panel):
    weights = pd.Series(panel.model.weights[-1], panel.genes)
    return (weights / weights["g0"]).to_dict()


def test_weights_are_scored_as_published_and_a_list_is_refitted():
    data = cohort()
    summary = scored(
        data,
        given=Signature(WEIGHTS.to_dict(), "B"),
        turned=Signature(-WEIGHTS, "B"),
        other=Signature(-WEIGHTS, "A"),
        refitted=list(WEIGHTS.index),
    ).summary
    plain = roc_auc_score(data.y, data.X[WEIGHTS.index] @ WEIGHTS)
    np.testing.assert_allclose(summary["auc"][:3], [plain, 1 - plain, plain])
    assert summary.loc["refitted", "auc"] > plain + 0.05
    assert summary.loc["turned", "balanced_accuracy"] < 0.5


def test_a_rule_gets_each_samples_log2_values():
    data = cohort()
    gap = data.X["g0"] - data.X["g1"]
    rule = Signature(lambda g: g["g0"] - g["g1"] > gap.median(), "B", genes=["g0", "g1"])
    plain = roc_auc_score(data.y, gap > gap.median())
    linear = replace(data, X=2**data.X, scale="tpm")
    assert scored(data, rule=rule).summary.loc["rule", "auc"] == pytest.approx(plain)
    assert genesel.validate(rule, linear).summary.loc["panel", "auc"] == pytest.approx(plain, 0.03)
    with pytest.raises(GeneselError, match="no equation"):
        rule.calibrate(data)


def test_a_higher_score_is_a_worse_outcome_or_a_higher_number():
    data = cohort("survival")
    risk, time = (data.X[BALANCED.index] @ BALANCED).to_numpy(), data.time.to_numpy()
    pairs = data.event.to_numpy()[:, None] & (time[:, None] < time)
    found = genesel.validate(Signature(BALANCED), data).summary.loc["panel", "c_index"]
    assert found == pytest.approx((risk[:, None] > risk)[pairs].mean())
    data = cohort("value")
    found = genesel.validate(Signature(BALANCED), data).summary.loc["panel", "correlation"]
    assert found == pytest.approx(data.value.corr(data.X[BALANCED.index] @ BALANCED))


@pytest.mark.parametrize("weights", [WEIGHTS, BALANCED])
def test_freezing_and_calibrating_keep_the_weights(weights, tmp_path):
    data, signature = cohort(), Signature(weights, "B")
    scored(data, it=signature).freeze("it").save(tmp_path / "panel.json")
    frozen, new = Panel.load(tmp_path / "panel.json"), cohort(seed=1, shift=1.5)
    for panel in (frozen, signature.calibrate(data), frozen.calibrate(new.take(range(8)))):
        assert ratios(panel) == pytest.approx((weights / weights["g0"]).to_dict())
        assert set(weights.index) == set(panel.genes) and "g0" in panel.handover()._repr_html_()
    whole = frozen.predict(data).query("left_out == ''").set_index("sample")["score"]
    assert len(whole) > 55 and whole.corr(data.X[weights.index] @ weights) == pytest.approx(1)


def test_absent_genes_are_named_and_too_many_are_an_error():
    data = cohort()
    result = genesel.validate(Signature(BALANCED.to_dict() | {"NOSUCH": 0.1}, "B"), data)
    assert "scored without 'NOSUCH'" in " ".join(result.cautions)
    for signature in (
        Signature({"g0": 1, "g1": -1, "NOSUCH": 5}, "B"),
        Signature(lambda g: g.sum(), "B", ["g0", "g1", "NOSUCH"]),
    ):
        with pytest.raises(GeneselError, match="cannot be scored without 'NOSUCH'"):
            scored(data, it=signature)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: WEIGHTS.to_dict(), "Weights need a direction"),
        (lambda: Signature(WEIGHTS, "C"), "Unknown positive class"),
        (lambda: Signature(["g0", "g1"], "B"), "weights by gene"),
        (lambda: Signature(lambda g: 0, "B"), "with its `genes`"),
        (lambda: Signature({"g0": "up", "g1": 1}, "B"), "one number as its weight: see 'g0'"),
    ],
)
def test_weights_are_never_dropped_in_silence(make, message):
    with pytest.raises(GeneselError, match=message):
        scored(cohort(), it=make())


@pytest.mark.parametrize(
    "text",
    [
        "gene,weight\ng0,0.5\ng1,-1\n",
        "g0\t0.5\r\ng1\t−1\r\n",
        "\ufeffGen;Gewicht\ng0;0,5\ng1;-1\n\n",
        "symbol,log2 fold\ng0,0.5\ng1,-1",
        "g0,,0.5,\ng1,,-1,\n",
        "# from table 2\ng0 0.5\ng1 -1",
    ],
)
def test_a_file_of_two_columns_is_a_signature(text, tmp_path):
    (tmp_path / "s.csv").write_text(text, encoding="utf-8")
    assert read_method(tmp_path / "s.csv", "B").weights.to_dict() == {"g0": 0.5, "g1": -1}


def test_a_file_of_one_column_is_a_list_and_hides_no_other_method(tmp_path):
    for name in ("mine.txt", "mrmr.txt"):
        (tmp_path / name).write_text("gene\ng0\ng1\n")
    named = by_name(["panel", str(tmp_path / "mine.txt"), str(tmp_path / "mrmr.txt"), "mrmr"])
    assert named["panel"] == "panel" and named["mine"] == ["g0", "g1"] and len(named) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty|no genes"),
        ("g0,1\ng1,\n", "'g1'"),
        ("g0,1\ng0,2\n", "'g0'"),
        ("a,1,2", "column"),
    ],
)
def test_a_bad_file_is_named(text, message, tmp_path):
    (tmp_path / "s.csv").write_text(text)
    with pytest.raises(GeneselError, match=f"s.csv.*({message})"):
        read_method(tmp_path / "s.csv", "B")


def test_the_command_freezes_a_file_of_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, new = cohort(), cohort(seed=1)
    BALANCED.to_csv("s.csv", header=False)
    data.X.assign(label=data.y).to_csv("data.csv")
    words = "calibrate s.csv data.csv --label label --scale log --positive B --out panel.json"
    assert main(words.split()) == 0
    assert accuracy(Panel.load("panel.json").predict(new), new) > 0.9
