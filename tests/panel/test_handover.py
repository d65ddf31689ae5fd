import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.special import expit, softmax

import genesel
from genesel import Dataset, Panel
from tests.panel.cohorts import cohort, p


def by_hand(sheet, x):
    """The scores that a laboratory gets from the printed weights."""
    weights = sheet.equation.round(4).rename(lambda term: term.partition(" (")[0])
    return x.assign(constant=1)[weights.index] @ weights


def stated(sheet, shares):
    """The probabilities that the sheet's own sentence gives."""
    least, rest = re.search(r"is ([\d.]+) \+ ([\d.]+) ×", " ".join(sheet.decision)).groups()
    return float(least) + float(rest) * shares


def factors(sheet, calls):
    """What the sheet says to multiply each sample's score by."""
    factor = float(re.search(r"multiply the score by ([\d.]+)", " ".join(sheet.decision))[1])
    return np.where(calls["platform"] == "another platform", factor, 1)


def test_the_equation_of_a_calibrated_card_gives_the_calls(panel):
    data = cohort(seed=2, shift=1)
    card = Dataset(36 - data.X[panel.genes], data.y, scale="ct")
    moved = panel.calibrate(card.take(range(6)))
    sheet, calls = moved.handover(), moved.predict(card)
    assert (
        "40 − Ct" in sheet.conversion[0] and "Call B if the score is above 0" in sheet.decision[0]
    )
    scores = by_hand(sheet, 40 - card.X)["score"]
    np.testing.assert_allclose(
        stated(sheet, expit(factors(sheet, calls) * scores)), calls["p_B"], atol=0.005
    )
    assert sheet.equation["score"][:-1].sum() == pytest.approx(0, abs=1e-9)
    assert sheet.genes["usual value"].between(20, 33).all()


def test_three_classes_have_a_score_each():
    data = cohort(classes=3)
    frozen = Panel.fit(data, 9)
    calls = frozen.predict(data)
    found = softmax(
        factors(frozen.handover(), calls)[:, None] * by_hand(frozen.handover(), data.X), axis=1
    )
    np.testing.assert_allclose(stated(frozen.handover(), found), p(calls), atol=0.005)


@pytest.mark.parametrize(("kind", "column"), [("value", "predicted"), ("survival", "risk")])
def test_covariates_are_in_their_own_units(kind, column):
    data = cohort(kind, n=50)
    frozen = Panel.fit(data, 4, covariates=True)
    stages = {f"stage is {s}": 1.0 * (data.covariates["stage"] == s) for s in ("I", "II")}
    x = data.X.assign(age=data.covariates["age"], **stages)
    found = by_hand(frozen.handover(), x)["score"]
    np.testing.assert_allclose(found, frozen.predict(data)[column], atol=0.01)


@pytest.mark.parametrize("options", [{}, {"reference_genes": 3}, {"normalise": False}])
def test_the_worked_example_is_what_predict_says(golub, options):
    for data in (golub[0], cohort()):
        frozen = Panel.fit(data, 5, positive=data.y.iloc[0], specificity=0.8, **options)
        sheet = frozen.handover()
        measured = np.r_[sheet.example["measured"][:5], sheet.genes["usual value"][5:]]
        call = frozen.predict(pd.DataFrame([measured], columns=frozen.genes)).iloc[0]
        assert call[list(sheet.result)].to_dict() == pytest.approx(sheet.result)
        score = sheet.example.loc["sum", "adds to score"]
        assert score == pytest.approx(call["score"])
        assert stated(sheet, expit(score)) == pytest.approx(call[f"p_{data.y.iloc[0]}"], abs=1e-3)


def test_a_panel_from_several_cohorts_has_an_equation_with_the_same_calls(new):
    frozen = Panel.fit(genesel.combine({"a": cohort(), "b": cohort(seed=2, shift=1)}), 2)
    scores = by_hand(frozen.handover(), new.X)["score"].to_numpy()
    assert ((scores > 0) == (frozen.predict(new)["predicted"] == "B")).all()
    total = frozen.handover().example.loc["sum", "adds to score"]
    sheet = frozen.handover()
    factor = factors(sheet, {"platform": "another platform"})
    assert "every sample" in sheet.decision[-1]
    assert sheet.result["p_B"] == pytest.approx(stated(sheet, expit(factor * total)), abs=1e-3)


def test_directions_are_the_genes_own_and_names_stay_text(tmp_path):
    data, tag = cohort(), "<script>alert(1)</script>"
    rest = pd.DataFrame(np.random.default_rng(0).normal(9, 0.6, (60, 1000)), data.X.index)
    profile = data.X.rename(columns={"g0": tag}).join(rest.add_prefix("other"))
    named = replace(data, X=profile, y=data.y + tag, name=tag)
    sheet = Panel.fit(named, 4, include=[tag, "g1", "g55"]).handover()
    roles = sheet.genes.set_index("id")["expression"]
    assert (roles[tag], roles["g1"]) == (f"higher in B{tag}", f"higher in A{tag}")
    assert "balances" in roles["g55"]
    sheet.save(tmp_path / "sheet.html")
    page = (tmp_path / "sheet.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script" in page and "patient_" not in page


@pytest.mark.parametrize("kind", ["classes", "survival", "value"])
@pytest.mark.parametrize("calibrated", [False, True])
def test_the_sheet_and_predict_agree_on_undetermined_and_blank_wells(kind, calibrated):
    def as_ct(data):
        return replace(data, X=37 - data.X, scale="ct")

    frozen, card = Panel.fit(as_ct(cohort(kind)), 10), as_ct(cohort(kind, seed=1, shift=calibrated))
    frozen = frozen.calibrate(card.take(range(30))) if calibrated else frozen
    wells = card.X[frozen.genes].copy()
    for row in range(10):
        wells.iloc[row, row], wells.iloc[10 + row, row] = 40, np.nan
    sheet, calls = frozen.handover(), frozen.predict(Dataset(wells, scale="ct"))
    assert "undetermined" in sheet.conversion[0] and "x if blank" in sheet.conversion[1]
    x, genes = 40 - wells, sheet.genes.set_index("id")
    level = (x - genes["usual x"]).median(axis=1)
    x = x.fillna(
        pd.DataFrame(np.add.outer(level.to_numpy(), genes["x if blank"].to_numpy()), *x.axes)
    )
    scores = x.assign(constant=1) @ sheet.equation["score"].set_axis([*x, "constant"])
    column = {"classes": "score", "survival": "risk", "value": "predicted"}[kind]
    np.testing.assert_allclose(scores, calls[column], atol=1e-8)
    assert kind != "classes" or ((scores.to_numpy() > 0) == (calls["predicted"] == "B")).all()


def test_the_sheets_steps_for_intensities_give_the_scores_of_predict(golub):
    frozen = Panel.fit(golub[0])
    sheet, values = frozen.handover(), golub[1].X[frozen.genes]
    floor, offset = map(float, re.search(r"max\(v, (.+)\) \+ (.+)\)", sheet.conversion[1]).groups())
    level = (np.log2(values[values > 0]) - sheet.genes["usual x"].to_numpy()).median(axis=1)
    x = np.log2(values.div(2**level, axis=0).clip(floor) + offset)
    np.testing.assert_allclose(
        by_hand(sheet, x)["score"], frozen.predict(values)["score"], atol=0.02
    )


def test_the_printed_sheet_serves_large_blank_and_unknown_covariates():
    def with_platelets(data):
        known = data.covariates.assign(platelets=data.covariates.pop("age") * 4000)
        return replace(data, covariates=known.drop(columns="age", errors="ignore"))

    frozen, new = (
        Panel.fit(with_platelets(cohort()), 4, covariates=True),
        with_platelets(cohort(seed=1)),
    )
    new.covariates.loc[new.X.index[:5], "stage"] = "IIIb"
    new.covariates.loc[new.X.index[3:9], "platelets"] = np.nan
    page = BeautifulSoup(frozen.handover()._repr_html_(), "html.parser")
    _, weights, gaps, _ = (
        [[c.text for c in row.select("td")] for row in t.select("tbody tr")]
        for t in page.select("table")
    )
    x, stage = new.X.assign(constant=1), new.covariates["stage"]
    for term, levels, blank in gaps:
        name = term.removeprefix("max(").split()[0]
        knot = float(term.split()[2].rstrip(",")) if "max" in term else 0
        known = (
            (stage == term.split()[-1]).where(stage.isin(levels.split(", ")))
            if levels
            else (new.covariates[name] - knot).clip(0)
        )
        x[term] = known.astype(float).fillna(float(blank))
    scores = sum(x[term] * float(weight) for term, weight in weights)
    np.testing.assert_allclose(scores, frozen.predict(new)["score"], atol=0.01)
