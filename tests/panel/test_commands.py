import errno
import io

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from genesel import Panel
from genesel.cli import main
from tests.panel.cohorts import accuracy, cohort, p, pushed


@pytest.fixture(autouse=True)
def files(panel, new, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GENESEL_COMMAND", "")
    panel.save("panel.json")
    new.X.rename_axis("sample").to_csv("new.csv")
    (36 - new.X[panel.genes]).rename_axis("sample").to_csv("card.csv")
    new.covariates.assign(kind=new.y).rename_axis("sample").to_csv("sheet.csv")


def run(command):
    return main(command.split())


def test_predict_prints_calls_and_says_what_they_assume(panel, new, capsys):
    assert run("predict panel.json new.csv --prevalence B=0.1") == 0
    shown = capsys.readouterr()
    np.testing.assert_allclose(p(pd.read_csv(io.StringIO(shown.out))), p(panel.predict(new)))
    assert "equal classes" in shown.err and "B 10%" in shown.err


def test_ct_values_need_their_scale(new, capsys):
    assert run("predict panel.json card.csv --skip-refused") == 1
    assert "--scale" in capsys.readouterr().err
    assert run("predict panel.json card.csv --scale ct --out calls.csv") == 0
    assert accuracy(pd.read_csv("calls.csv"), new) > 0.95
    assert "another platform" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["predict", "calibrate --samples sheet.csv --label kind"])
@pytest.mark.parametrize("target", ["panel.json", "new.csv", "sheet.csv", "book.xlsx", "."])
def test_out_never_destroys_a_file(command, target, new, tmp_path, capsys):
    (tmp_path / "book.xlsx").write_bytes(b"PK a workbook")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(f"{command} panel.json new.csv --out {target}") == 1
    assert "will not replace" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("target", ["book.xlsx#Counts", "calls.xlsx"])
def test_predictions_do_not_pass_for_a_workbook(target, tmp_path, capsys):
    assert run(f"predict panel.json new.csv --out {target}") == 1
    assert "CSV" in capsys.readouterr().err and not (tmp_path / target).exists()


def test_earlier_predictions_are_set_aside(new, tmp_path):
    new.X.rename(lambda name: f"{name}é").rename_axis("sample").to_csv("new.csv")
    assert run("predict panel.json new.csv --out calls.csv") == 0
    first = (tmp_path / "calls.csv").read_text()
    for _ in range(2):
        assert run("predict panel.json card.csv --scale ct --out calls.csv") == 0
    assert (tmp_path / "calls-earlier-1.csv").read_text() == first
    assert (tmp_path / "calls.csv").read_text() != first


def test_every_sample_gets_a_row_or_a_reason(new, capsys):
    table = new.X[:12].T.rename_axis("gene")
    table.columns = ["Start", "End", "Max", "Total", "blank", *table.columns[5:]]
    table.assign(blank=np.nan).to_csv("odd.csv")
    assert run("predict panel.json odd.csv --out calls.csv") == 0
    calls = pd.read_csv("calls.csv", index_col="sample")
    assert set(calls.index) == set(table.columns)
    assert (calls["predicted"].isna() == calls["refused"].notna()).all()
    assert pd.isna(calls.loc["blank", "predicted"]) and "blank" in capsys.readouterr().err


def test_one_sample_of_the_panels_genes_is_enough(panel, new):
    one = new.X[panel.genes][:1]
    for table in (one.rename_axis("sample"), one.T.rename_axis("gene")):
        table.to_csv("one.csv")
        assert run("predict panel.json one.csv --out calls.csv") == 0
        np.testing.assert_allclose(p(pd.read_csv("calls.csv")), p(panel.predict(one)))


def test_calibrate_writes_a_new_panel_from_controls_alone(new):
    controls = new.y[new.y == "A"][:5]
    controls.rename_axis("sample").to_frame("kind").to_csv("controls.csv")
    assert run("calibrate panel.json card.csv --scale ct --samples controls.csv --label kind") == 0
    assert Panel.load("panel-calibrated.json").provenance["calibration"]["samples"] == {"A": 5}
    assert run("predict panel-calibrated.json card.csv --out calls.csv") == 0
    assert accuracy(pd.read_csv("calls.csv"), new) > 0.95


def test_a_panel_with_covariates_reads_them_from_the_sheet(new, capsys):
    frozen = Panel.fit(cohort("survival"), 4, covariates=True)
    frozen.save("risk.json")
    assert run("predict risk.json new.csv") == 1
    assert "needs each patient's age" in capsys.readouterr().err
    assert run("predict risk.json new.csv --samples sheet.csv --out calls.csv") == 0
    np.testing.assert_allclose(pd.read_csv("calls.csv")["risk"], frozen.predict(new)["risk"])


def test_a_full_disk_leaves_the_earlier_predictions_where_they_were(tmp_path, monkeypatch, capsys):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert run("predict panel.json new.csv --out calls.csv") == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("genesel.io.results._cell", full)
    assert run("predict panel.json new.csv --out calls.csv") == 1
    assert "Free some space" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_stopped_file_is_settled_without_labels_and_gets_a_new_sheet(
    panel, new, tmp_path, capsys
):
    (36 - pushed(panel, new).X[panel.genes]).rename_axis("sample").to_csv("card.csv")
    assert run("predict panel.json card.csv --scale ct --out calls.csv") == 1
    assert "--provisional" in capsys.readouterr().err and not (tmp_path / "calls.csv").exists()
    assert run("predict panel.json card.csv --scale ct --provisional --out calls.csv") == 0
    assert pd.read_csv("calls.csv")["provisional"].all()
    for mistake in ("", "--prevalence B=0.5 --samples sheet.csv --label kind"):
        assert run(f"calibrate panel.json card.csv --scale ct {mistake}") == 1
        assert "--prevalence" in capsys.readouterr().err
    assert run("calibrate panel.json card.csv --scale ct --prevalence B=0.4 --out card.json") == 0
    assert "40 − Ct" in (tmp_path / "card-sheet.html").read_text(encoding="utf-8")
    assert "Samples" in pd.ExcelFile("card-sheet.xlsx", "calamine").sheet_names
    assert run("predict card.json card.csv --out calls.csv") == 0
    assert accuracy(pd.read_csv("calls.csv"), new) > 0.9


def test_predict_writes_a_page_that_names_the_failed_well(panel, new, tmp_path):
    X = new.X[panel.genes][:8].copy()
    X.iloc[3, 2] = 1.0
    X.rename_axis("sample").to_csv("plate.csv")
    assert run("predict panel.json plate.csv --report new.csv") == 1
    assert run("predict panel.json plate.csv --out calls.csv --report calls.html") == 0
    page = (tmp_path / "calls.html").read_text(encoding="utf-8")
    calls, failed = (
        [[cell.text for cell in row.select("td")][:2] for row in table.select("tbody tr")]
        for table in BeautifulSoup(page, "html.parser").select("table")[:2]
    )
    assert calls == pd.read_csv("calls.csv")[["sample", "predicted"]].values.tolist()
    assert failed == [[X.index[3], panel.genes[2]]]
    headings = [cell.text for cell in BeautifulSoup(page, "html.parser").table.select("th")]
    assert headings[:3] == ["Sample", "Predicted", "Left out"] and "note" not in headings


def test_the_transfer_notebook_saves_the_panel_of_the_users_cohorts(new, tmp_path):
    study = cohort(seed=4)
    study.X.assign(kind=study.y).rename_axis("sample").to_csv("study.csv")
    (36 - new.X.iloc[:, :40]).rename_axis("sample").to_csv("lab.csv")
    given = "dataset=study.csv label=kind new_dataset=lab.csv new_samples=sheet.csv new_scale=ct"
    asked = "scale=log plate=lab.csv positive=B sensitivity=0.9"
    assert run(f"notebook transfer {given} {asked} --out run") == 0
    saved = Panel.load("run/panel.json")
    assert saved.classes == ("A", "B") and saved.assay.scale == "ct" and saved.threshold.samples
    assert saved.checksum[:12] in (tmp_path / "run/handover.html").read_text(encoding="utf-8")
    assert accuracy(pd.read_csv("run/calls.csv"), new) > 0.85


@pytest.mark.parametrize(("ct", "warned"), [(27, True), (38, False), ("Undetermined", False)])
def test_a_water_control_that_amplified_is_pointed_out(panel, new, capsys, ct, warned):
    wells = (36 - new.X[panel.genes][:3]).stack().rename_axis(["Sample Name", "Target Name"])
    table = wells.rename("CT").astype(object).reset_index()
    table.loc[len(table)] = "NTC", panel.genes[1], ct
    table.rename_axis("Well").to_csv("plate.csv")
    assert run("predict panel.json plate.csv") == 0
    notes = [line for line in capsys.readouterr().err.splitlines() if "contamination" in line]
    assert [panel.genes[1] in note for note in notes] == [True] * warned
