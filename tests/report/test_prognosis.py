import json
import re

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import genesel
from benchmarks.clinical import study
from genesel.cli import main


def run(folder, data, outcome, *options):
    """`genesel run` on a table and a sheet. It gives the run's folder and the report's text."""
    ids = [f"patient-{number}" for number in data.X.index]
    data.X.set_axis(ids).add_prefix("g").T.to_csv(folder / "table.csv", index_label="gene")
    data.covariates.assign(**outcome).set_axis(ids).to_csv(folder / "sheet.csv", index_label="id")
    files = [folder / "table.csv", "--samples", folder / "sheet.csv", "--out", folder / "run"]
    quick = "--scale log --methods univariate --repeats 1 --permutations 19 --n-jobs 1"
    assert not main(["run", *map(str, files), *quick.split(), *options])
    page = BeautifulSoup((folder / "run/report.html").read_text("utf-8"), "html.parser")
    for code in page.select("details, script, style, nav"):
        code.decompose()
    return folder / "run", " ".join(page.get_text().split())


@pytest.fixture(scope="module")
def survival(tmp_path_factory):
    data = study("survival", 0, genes=400, own=1.5, gaps=0.1)
    sheet = {"months": 12 * data.time, "status": data.event.map({True: "Dead", False: "Alive"})}
    options = ["--time", "months", "--event", "status", "--covariates", "age", "nodes"]
    return run(tmp_path_factory.mktemp("survival"), data, sheet, *options, "--horizon", "7")


def test_the_answer_comes_first_and_says_whether_the_genes_add(survival):
    folder, text = survival
    opening = text[: text.index("The outcome is the time")]
    summary = pd.read_csv(folder / "summary.csv", index_col="method")
    assert f"C-index is {summary.loc['panel', 'c_index']:.2f}" in opening
    assert "Those genes add to age and nodes" in opening
    assert summary.loc["panel", "verdict"] == "supported"
    deaths = study("survival", 0, genes=400, own=1.5, gaps=0.1).event.sum()
    assert f"time to death ({deaths} deaths among 150 patients)" in opening


def test_times_carry_their_unit(survival):
    assert re.search(r"The event by [\d.]+ months", survival[1]) and "by time" not in survival[1]
    assert "Follow-up without an event (months)" in survival[1]


def test_the_report_and_the_saved_panels_share_the_horizon_that_was_asked_for(survival):
    folder, text = survival
    assert "Observed risk by 7 months" in text and "survival_at_7 (months)" in text
    for name in ("panel.json", "panel-with-covariates.json"):
        assert genesel.Panel.load(folder / name).model.horizon == 7


def test_each_groups_risk_at_the_horizon_can_be_quoted(survival):
    risks = pd.read_csv(survival[0] / "tables/risk_by_group.csv", index_col="Risk group")
    observed = risks.filter(regex=r"Observed risk by [\d.]+ months").squeeze()
    assert list(observed.sort_values().index) == ["low", "intermediate", "high"]
    assert all(f"{share:.0%}" in survival[1] for share in observed)


def test_the_usual_recipe_finds_a_signal_in_noise_and_the_held_out_one_does_not(survival):
    found = re.search(r"log-rank p of (\S+), .*? interval (\S+) to (\S+)\)", survival[1])
    p_value, low, high = map(float, found.groups())
    assert p_value < 0.001 and low < 0.5 < high


def test_the_saved_files_agree(survival):
    folder, _ = survival
    genes = pd.read_csv(folder / "genes.csv").groupby("method")["gene"].agg(list)
    assert genesel.Panel.load(folder / "panel.json").genes == genes["panel"]
    combined = genesel.Panel.load(folder / "panel-with-covariates.json")
    assert combined.genes == genes["panel+covariates"]
    assert len(pd.read_csv(folder / "predictions.csv").query("method == 'panel'")) == 150
    assert "Those genes add to" in json.dumps(json.loads((folder / "run.json").read_text("utf-8")))


def test_a_number_gets_its_report_from_the_same_notebook(tmp_path, capfd):
    data = study("value", 0, patients=80, genes=60, own=1.5)
    folder, text = run(tmp_path, data, {"ic50": data.value}, "--value", "ic50")
    score = pd.read_csv(folder / "summary.csv", index_col="method").loc["panel", "r2"]
    assert score > 0.3 and f"R² is {score:.2f}" in text and "Slope (1 is ideal)" in text
    for section in ("Risk groups", "usual recipe", "add anything", "do good", "for everyone"):
        assert section not in text
    assert "with covariates" not in text and "Warning" not in capfd.readouterr().err


def test_the_published_page_has_survival_by_risk_group_at_round_times(survival, tmp_path):
    assert not main(["publish", str(survival[0]), "--out", str(tmp_path)])
    table = pd.read_csv(tmp_path / "run/tables/survival_by_group.csv")
    assert set(table["Risk"]) == {"low", "intermediate", "high"}
    assert not (table["Months"] % 0.25).any()
    figures = {path.stem for path in (tmp_path / "run/figures").iterdir()}
    assert "survival_by_group" in figures and "risk_groups" not in figures
