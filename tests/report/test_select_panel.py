"""`genesel run` on a user's files, from the terminal to the site."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import genesel
from genesel.cli import main
from genesel.evaluation import check_options
from genesel.io import read_csv
from tests.report.notebooks import all_text
from tests.simulated import planted

HOSTILE_CLASS = "<script>alert(1)</script> $x$"
HOSTILE_GENE = "=**gene**<img src=x>"
QUICK = ("--label", "subtype", "--folds", 3, "--repeats", 1, "--jobs", 1)


def command(*words):
    """What it printed, once it has succeeded."""
    with redirect_stdout(printed := io.StringIO()):
        status = main([str(word) for word in words])
    assert status == 0
    return printed.getvalue()


def run_on(home, X, sheet, *options):
    X.T.to_csv(home / "values.tsv", sep="\t")
    pd.DataFrame(sheet, X.index).iloc[::-1].to_csv(home / "sheet.csv")
    files = (home / "values.tsv", "--samples", home / "sheet.csv", "--out", home / "out")
    return home / "out", command("run", *files, *QUICK, *options)


def page_of(folder, name="report.html"):
    return BeautifulSoup((folder / name).read_text(encoding="utf-8"), "html.parser")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Counts, patients as their own batches, covariates, a cut-off and hostile names."""
    data, rng = planted(48, 300, classes=3, effect=3), np.random.default_rng(0)
    genes = [HOSTILE_GENE, *data.X.columns[1:]]
    counts = pd.DataFrame(rng.poisson(2 ** (data.X + 8)), data.X.index, genes)
    sheet = {
        "subtype": data.y.replace("A", HOSTILE_CLASS),
        "patient": [f"donor{i // 3}" for i in range(48)],
        "age": rng.normal(60, 9, 48),
    }
    options = [
        *("--group", "patient", "--batch", "patient", "--covariates", "age"),
        *("--methods", "mice", "--permutations", 0, "--positive", "B", "--sensitivity", 0.8),
        *("--exclude", "g1", "--include", HOSTILE_GENE, "--n-genes", 8),
    ]
    return run_on(tmp_path_factory.mktemp("study"), counts, sheet, *options)


def test_the_report_opens_with_the_computed_answer(run):
    page = page_of(run[0])
    opening = page.select_one(".answer").get_text()
    panel = read_csv(run[0] / "summary.csv").set_index("method").loc["panel"]
    assert "8 genes can tell" in opening
    assert f"balanced accuracy is {panel['balanced_accuracy']:.0%}" in opening
    assert HOSTILE_CLASS in opening and HOSTILE_GENE in opening
    assert not page.select("main script")
    assert all(image["src"].startswith("data:") and image["alt"] for image in page.select("img"))


def test_the_saved_panel_is_the_one_that_was_evaluated(run):
    genes = read_csv(run[0] / "genes.csv").query("method == 'panel'")["gene"]
    assert list(genesel.Panel.load(run[0] / "panel.json").genes) == list(genes)
    assert HOSTILE_GENE in set(genes) and "g1" not in set(genes)


def test_the_run_folder_is_whole(run):
    record = json.loads((run[0] / "run.json").read_text())
    assert set(record["inputs"]) == {"values.tsv", "sheet.csv"}
    assert {"figures/heatmap.svg", "tables/batches.csv", "report.ipynb"} <= set(record["files"])
    assert len(read_csv(run[0] / "predictions.csv")) == 4 * 48


def test_covariates_and_a_cut_off_are_answered_whatever_the_methods(run):
    folder, printed = run
    assert "panel+covariates" in set(read_csv(folder / "summary.csv")["method"])
    assert '"supported"' in (folder / "panel-with-covariates.json").read_text()
    assert "With the cut-off for B" in printed


def test_patients_who_are_batches_stay_off_the_site(run, tmp_path):
    command("publish", run[0], "--out", tmp_path)
    assert "donor11" in page_of(run[0]).get_text()
    assert b"donor11" not in all_text(tmp_path)


def test_a_confounded_verdict_and_its_cautions_reach_every_reader(tmp_path):
    data, number = planted(80, 200, effect=0), np.arange(80)
    plate = np.where(number % 10 < 2, 1 - number % 2, number % 2)
    X = 8 + data.X + np.outer(plate, np.random.default_rng(0).normal(0, 1.5, 200))
    options = ("--batch", "plate", "--methods", "f-test", "--permutations", 19, "--scale", "log")
    out, printed = run_on(tmp_path, X, {"subtype": data.y, "plate": plate}, *options)
    command("publish", out, "--out", tmp_path / "site")
    with redirect_stderr(said := io.StringIO()):
        called = command("predict", out / "panel.json", tmp_path / "values.tsv", "--scale", "log")
    assert read_csv(out / "tables/genes_panel.csv")["By luck"].median() > 0.05
    places = {
        "terminal": printed,
        "summary": (out / "summary.csv").read_text(),
        "panel": (out / "panel.json").read_text(),
        "predict": called + said.getvalue(),
        "methods": " ".join(
            p.get_text() for p in page_of(out).find(id="methods").find_all_next("p")
        ),
        "index": page_of(tmp_path / "site", "index.html").get_text(),
        "published": page_of(tmp_path / "site" / "out").get_text(),
    }
    for place, text in places.items():
        assert "confounded" in text.lower() and "The batch follows the class" in text, place


def test_a_bad_option_fails_before_the_long_work(tmp_path, capsys):
    assert main(["run", "--gene-sets", "absent.gmt", "--jobs", "1", "--out", str(tmp_path)]) == 1
    said = capsys.readouterr().err
    assert "absent.gmt" in said and "Selecting" not in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "C", "sensitivity": 0.9}, "Unknown positive class"),
        ({"positive": "A", "sensitivity": 90}, "between 0 and 1"),
        ({"positive": "A", "sensitivity": 0.9, "prevalence": 5}, "between 0 and 1"),
        ({"prevalence": 0.1}, "for predictive values"),
        ({"permutations": -1}, "at least 0"),
    ],
)
def test_the_options_of_later_steps_are_checked(options, message):
    data = planted()
    with pytest.raises(genesel.GeneselError, match=message):
        check_options(data, genesel.genes.resolve(data), **options)
