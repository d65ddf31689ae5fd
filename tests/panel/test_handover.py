import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.special import expit, softmax

import genesel
from genesel import Dataset, Panel
from genesel.io import read_matrix
from tests.panel.cohorts import cohort, p

SCALES = {
    "log": lambda X: X,
    "ct": lambda X: 37 - X,
    "counts": lambda X: np.rint(2**X),
    "tpm": lambda X: 2**X / 8,
    "linear": lambda X: 2**X * 3,
}
SCORES = {"classes": "score", "survival": "risk", "value": "predicted"}


def on(scale, data):
    return replace(data, X=SCALES[scale](data.X), scale=scale)


def by_hand(sheet, x):
    """The scores that a laboratory gets from the printed weights."""
    weights = sheet.equation.round(4).rename(lambda term: term.partition(" (")[0])
    return x.assign(constant=1)[weights.index] @ weights


def stated(sheet, shares):
    """The probabilities that the sheet's own sentence gives."""
    least, rest = re.search(r"is ([\d.]+) \+ ([\d.]+) [×/]", " ".join(sheet.decision)).groups()
    return float(least) + float(rest) * shares


def printed(sheet):
    """The page's words, and its first table by each row's name."""
    page = BeautifulSoup(sheet.render(page=True), "html.parser")
    rows = page.table.select("tbody tr")
    cells = [{c["data-label"]: c.text for c in row.select("td[data-label]")} for row in rows]
    table = pd.DataFrame(cells, [next(row.th.strings) for row in rows])
    return " ".join(page.text.split()), table.replace("−", "-", regex=True).astype(float)


def with_faults(frozen, data):
    """A plate in which each of the first samples has its own mishap."""
    X, ct = data.X[frozen.genes].copy(), data.scale == "ct"
    nothing, wild = (40, 12) if ct else (0, 25 if data.scale == "log" else 10**7)
    for row in range(6):
        X.iloc[row, row], X.iloc[6 + row, row], X.iloc[12 + row, -1 - row] = nothing, np.nan, wild
    X.iloc[18, :5], X.iloc[19, 1:] = wild, np.nan
    X.iloc[20] = np.minimum(X.iloc[20] + 9, 40) if ct else X.iloc[20] // (1 + 99 * (nothing == 0))
    X.iloc[20] = data.X[frozen.genes].iloc[20] if data.scale == "log" else X.iloc[20]
    return replace(data, X=X)


def test_the_equation_of_a_calibrated_card_gives_the_calls(panel):
    data = cohort(seed=2, shift=1)
    card = Dataset(36 - data.X[panel.genes], data.y, name="the card", scale="ct", platform="TLDA")
    moved = panel.calibrate(card.take(range(6)))
    sheet, calls = moved.handover(), moved.predict(card)
    words = printed(sheet)[0]
    assert "40 − Ct" in words and "Call B if the score is above 0" in words
    assert "for Ct values, measured on TLDA as in the card" in words
    scores = by_hand(sheet, 40 - card.X)["score"]
    np.testing.assert_allclose(stated(sheet, expit(scores)), calls["p_B"], atol=0.005)
    assert sheet.equation["score"][:-1].sum() == pytest.approx(0, abs=1e-9)
    assert sheet.genes["usual value"].between(20, 33).all()


def test_the_sheet_says_that_centred_values_are_ratios(new):
    centred = replace(new, X=new.X - new.X.mean())
    assert "for log ratios or z-scores" in printed(Panel.fit(centred, 4).handover())[0]


def test_three_classes_have_a_score_each():
    data = cohort(classes=3)
    frozen = Panel.fit(data, 9)
    found = softmax(by_hand(frozen.handover(), data.X), axis=1)
    np.testing.assert_allclose(
        stated(frozen.handover(), found), p(frozen.predict(data)), atol=0.005
    )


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


def test_the_sheet_of_several_cohorts_promises_no_more_than_predict(new):
    pooled = genesel.combine({"a": cohort(), "b": cohort(seed=2, shift=1)})
    frozen = Panel.fit(pooled, 2, positive="B", sensitivity=0.99)
    sheet = frozen.handover()
    scores = by_hand(sheet, new.X)["score"].to_numpy()
    assert ((scores > 0) == (frozen.predict(new)["predicted"] == "B")).all()
    assert sheet.decision == ["The likeliest class is B if the score is above 0, and A otherwise."]
    assert "Calibrate the panel before" in printed(sheet)[0] and list(sheet.result) == ["predicted"]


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


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("trained_on", ["ct", "log"])
def test_the_printed_steps_agree_with_predict_on_failed_wells(kind, trained_on):
    frozen = Panel.fit(on(trained_on, cohort(kind)), 10)
    card = on("ct", cohort(kind, seed=1, shift=trained_on != "ct"))
    frozen = frozen if trained_on == "ct" else frozen.calibrate(card.take(range(30, 60)))
    plate, (words, table) = with_faults(frozen, card), printed(frozen.handover())
    calls, genes = frozen.predict(plate, skip_refused=True), table.drop("constant")
    y = 40 - plate.X
    level = (y[y > 0] - genes["usual x"]).median(axis=1)
    x = y.sub(level, axis=0)
    failed = (x < genes["lowest x"]) | (x > genes["highest x"]) | (y == 0)
    x = x.mask(failed).fillna(genes["usual x"])
    most, blank = map(int, re.search(r"more than (\d+) of .* more than (\d+) are", words).groups())
    least, faint = re.search(r"level is below −([\d.]+) .* Ct of (\d+)", words).groups()
    refused = (failed.sum(axis=1) > most) | (y.isna().sum(axis=1) > blank)
    refused |= (level < -float(least)) & (int(faint) <= plate.X).any(axis=1)
    assert refused.tolist() == (calls["refused"] != "").tolist() and refused.sum() == 3
    scores = (x.assign(constant=1) @ table["weight"]).mask(refused)
    np.testing.assert_allclose(scores, calls[SCORES[kind]].astype(float), atol=0.01)


def test_the_printed_steps_for_intensities_give_the_scores_of_predict(golub):
    frozen = Panel.fit(golub[0], 8)
    (words, table), values = printed(frozen.handover()), golub[0].X[frozen.genes]
    floor, offset = map(float, re.search(r"max\(v, (\S+)\) \+ ([\d.]+)\)", words).groups())
    genes = table.drop("constant").set_axis(frozen.genes)
    level = (np.log2(values[values > 0]) - genes["usual x"]).median(axis=1)
    x = np.log2(values.div(2**level, axis=0).clip(floor) + offset)
    x = x[(x >= genes["lowest x"]) & (x <= genes["highest x"])].fillna(genes["usual x"])
    scores = x @ genes["weight"] + table.loc["constant", "weight"]
    np.testing.assert_allclose(scores, frozen.predict(values)["score"], atol=0.01)


def with_platelets(data):
    known = data.covariates.assign(platelets=data.covariates["age"] * 4000).drop(columns="age")
    return replace(data, covariates=known)


@pytest.mark.parametrize("kind", SCORES)
def test_the_printed_sheet_serves_large_blank_and_unknown_covariates(kind):
    frozen = Panel.fit(with_platelets(cohort(kind)), 4, covariates=True)
    new = with_platelets(cohort(kind))
    new.covariates.loc[new.X.index[:5], "stage"] = "IIIb"
    new.covariates.loc[new.X.index[3:9], "platelets"] = np.nan
    table, stage = printed(frozen.handover())[1], new.covariates["stage"]
    genes = table[:4]
    x = new.X[genes.index].sub((new.X - genes["usual x"]).median(axis=1), axis=0)
    x = x[(x >= genes["lowest x"]) & (x <= genes["highest x"])].fillna(genes["usual x"])
    x["constant"] = 1
    for term in table.index[4:-1]:
        knot = float(term.split()[2].rstrip(",")) if "max" in term else 0
        known = (new.covariates["platelets"] - knot).clip(0)
        known = (stage == term.split()[-1]).where(stage != "IIIb") if "stage" in term else known
        x[term] = known.astype(float).fillna(table.loc[term, "usual x"])
    scores = x[table.index] @ table["weight"]
    np.testing.assert_allclose(scores, frozen.predict(new)[SCORES[kind]], atol=0.01)


def spreadsheet_cases():
    def moved(scale, kind="classes", **options):
        card = on(scale, cohort(kind, seed=1, shift=1))
        return Panel.fit(cohort(kind), 9, **options).calibrate(card.take(range(30, 60))), card

    def at_home(scale, kind="classes", classes=2, **options):
        train, test = (on(scale, cohort(kind, seed=seed, classes=classes)) for seed in (0, 1))
        return Panel.fit(train, 9, **options), test

    yield from (moved(scale) for scale in SCALES)
    yield from (at_home(scale) for scale in SCALES)
    yield moved("ct", "survival", covariates=True)
    yield moved("ct", positive="A", specificity=0.9)
    yield at_home("ct", "value", reference_genes=3)
    yield at_home("log", normalise=False)
    yield at_home("ct", classes=3)
    yield at_home("counts", classes=3, positive="C", sensitivity=0.99)
    yield Panel.fit(as_delta(cohort()), 9), as_delta(cohort(seed=1))
    off = as_delta(cohort())
    off = replace(off, X=off.X.assign(g0=off.X["g0"].mask(off.y == "A")))
    yield Panel.fit(off, 9, include=["g0"]), as_delta(cohort(seed=1))


def as_delta(data):
    return replace(data, X=13 - data.X, scale="ct")


def test_a_delta_ct_sample_with_an_undetermined_well_is_called_alone_as_on_its_plate():
    frozen, plate = Panel.fit(as_delta(cohort()), 9), as_delta(cohort(seed=1)).X.astype(object)
    plate.loc[plate.index[0], frozen.genes[0]] = "Undetermined"
    alone, among = (
        frozen.predict(read_matrix(rows, scale="ct", orientation="samples-in-rows")).iloc[0]
        for rows in (plate[frozen.genes][:1], plate[frozen.genes])
    )
    assert alone["left_out"] == among["left_out"] == frozen.genes[0]
    assert alone["score"] == pytest.approx(among["score"])
    words = printed(frozen.handover())[0]
    assert "for delta Ct" in words and "undetermined counts as blank" in words


def test_a_panel_that_was_calibrated_in_base_10_keeps_to_it():
    logs = cohort(seed=1, shift=1)
    tens = replace(logs, X=logs.X * np.log10(2))
    moved = Panel.fit(cohort(), 9).calibrate(tens.take(range(6)))
    assert "for logs to the base used in calibration" in printed(moved.handover())[0]
    assert (moved.predict(tens)["predicted"] == tens.y.to_numpy()).mean() > 0.9
    with pytest.raises(genesel.GeneselError, match="base 2, unlike those of calibration"):
        moved.predict(logs)


def test_a_sample_with_no_signal_at_all_is_refused_as_such():
    frozen, plate = Panel.fit(on("ct", cohort()), 9), on("ct", cohort(seed=1))
    plate = replace(
        plate, X=plate.X.mask(plate.X.index.to_series() == plate.X.index[0], 40, axis=0)
    )
    assert "have no value" in frozen.predict(plate, skip_refused=True)["refused"][0]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice to work out formulas")
def test_the_spreadsheets_formulas_give_what_predict_gives(tmp_path):
    expected = []
    for number, (frozen, data) in enumerate(spreadsheet_cases()):
        plate, path = with_faults(frozen, data), tmp_path / f"{number}.xlsx"
        plate.covariates.iloc[21:25] = [[999, "I"], [np.nan, "II"], [60, "IIIb"], [55, None]]
        wells = plate.X.astype(object).mask((plate.X == 40) & (data.scale == "ct"), "Undetermined")
        read = read_matrix(wells, scale=data.scale, orientation="samples-in-rows")
        expected.append(frozen.predict(replace(plate, X=read.X), skip_refused=True))
        frozen.handover().save(path)
        book = openpyxl.load_workbook(path)
        for row, values in enumerate(wells.join(plate.covariates[frozen.covariates]).itertuples()):
            for column, value in enumerate(values):
                book["Samples"].cell(row + 2, column + 1, None if pd.isna(value) else value)
        book.save(path)
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    files = sorted(tmp_path.glob("*.xlsx"))
    subprocess.run([*command, "--convert-to", "csv", "--outdir", tmp_path, *files], check=True)
    for number, calls in enumerate(expected):
        found = pd.read_csv(tmp_path / f"{number}.csv")
        assert found[60:].isna().all(axis=None)
        found = found[:60].rename(columns={"score": "risk"} if "risk" in calls else {})
        called = (calls["refused"] == "").to_numpy()
        assert found["no call, because"].isna().tolist() == called.tolist(), number
        assert found["left out"][called].fillna("").tolist() == calls["left_out"][called].tolist()
        shared = found.columns.intersection(calls.columns)
        assert len(shared) > 1
        for name in shared:
            own = calls[name][called].tolist()
            assert found[name][called].tolist() == pytest.approx(own, abs=1e-3), (number, name)


def test_users_text_is_never_a_formula(tmp_path):
    data, text = cohort(), '=1+1"#{}\x07'
    named = replace(data, X=data.X.rename(columns={"g0": text}), y=text + data.y, name=text)
    named.covariates["stage"] = text + named.covariates["stage"]
    Panel.fit(named, 4, include=[text], covariates=True).handover().save(tmp_path / "sheet.xlsx")
    cells = [c for page in openpyxl.load_workbook(tmp_path / "sheet.xlsx") for r in page for c in r]
    kinds = [cell.data_type for cell in cells if "1+1" in str(cell.value)]
    assert len(kinds) > 5 and set(kinds) == {"s"}


def test_the_score_speaks_for_the_positive_class_even_with_no_cut_off(new):
    frozen = Panel.fit(cohort(), 4, positive="A")
    calls = frozen.predict(new)
    assert ((calls["score"] > 0) == (calls["predicted"] == "A")).all()
    assert frozen.handover().decision[0].startswith("Call A if the score is above 0")
