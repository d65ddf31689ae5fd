import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import genesel
from genesel.cli import main
from genesel.evaluation import Runner, gather_evidence
from genesel.io import read_csv
from genesel.report import Page
from genesel.report import page as page_module
from genesel.report.select_panel import answer, manuscript
from genesel.report.select_panel.plan import plan_run
from tests.simulated import patient_effect, planted

HOSTILE_CLASS = "<script>alert(1)</script> $x$"
HOSTILE_GENE = "=**gene**<img src=x>"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The command on a user's files: counts, patients, batches and hostile names."""
    home, data = tmp_path_factory.mktemp("study"), planted(48, 300, classes=3, effect=3)
    counts = np.random.default_rng(0).poisson(2 ** (data.X + 8))
    genes = [HOSTILE_GENE, *data.X.columns[1:]]
    pd.DataFrame(counts, data.X.index, genes).T.to_csv(home / "counts.tsv", sep="\t")
    number = np.arange(48)
    sheet = {
        "subtype": data.y.replace("A", HOSTILE_CLASS),
        "patient": [f"p{i % 24}" for i in number],
        "site": np.where(number % 2, "north", "south"),
    }
    pd.DataFrame(sheet).iloc[::-1].to_csv(home / "sheet.csv")
    words = [
        *("run", home / "counts.tsv", "--samples", home / "sheet.csv", "--out", home / "out"),
        *[
            "--label",
            "subtype",
            "--group",
            "patient",
            "--batch",
            "site",
            "--folds",
            "3",
            "--repeats",
            "2",
        ],
        *("--permutations", 19, "--jobs", 1, "--exclude", "g1", "--include", HOSTILE_GENE),
    ]
    assert not main([str(word) for word in words])
    return home / "out"


def test_the_report_opens_with_the_computed_answer(run):
    page = BeautifulSoup((run / "report.html").read_text(), "html.parser")
    opening = page.select_one(".answer").get_text()
    panel = read_csv(run / "summary.csv").set_index("method").loc["panel"]
    assert f"{panel['final_genes']:.0f} genes can tell" in opening
    assert f"balanced accuracy is {panel['balanced_accuracy']:.0%}" in opening
    assert HOSTILE_CLASS in opening and HOSTILE_GENE in opening
    assert not page.select("script, .caution")
    assert all(image["src"].startswith("data:") and image["alt"] for image in page.select("img"))
    assert "Leaving one batch out" in page.get_text()


def test_the_saved_panel_is_the_one_that_was_evaluated(run):
    genes = read_csv(run / "genes.csv").query("method == 'panel'")["gene"]
    assert list(genesel.Panel.load(run / "panel.json").genes) == list(genes)
    assert genes.iloc[0] == HOSTILE_GENE


def test_the_run_folder_is_whole(run):
    record = json.loads((run / "run.json").read_text())
    assert set(record["inputs"]) == {"counts.tsv", "sheet.csv"}
    assert {"figures/heatmap.svg", "tables/batches.csv", "report.ipynb"} <= set(record["files"])
    assert len(read_csv(run / "predictions.csv")) == 9 * 2 * 48


@pytest.fixture
def first_lines(monkeypatch):
    def of(data, permutations=0, rivals=()):
        shown, size = [], {} if rivals else {"n_genes": 3}
        result = genesel.evaluate(data, ["panel", *rivals], repeats=2, n_jobs=1, **size)
        evidence = gather_evidence(result, "panel", permutations, Runner(1))
        page = Page()
        monkeypatch.setattr(
            page_module, "display", lambda html, **_: shown.append(html["text/html"])
        )
        answer.show_answer(page, evidence, data.X.columns.to_series())
        return BeautifulSoup("".join(shown), "html.parser").get_text().strip()

    return of


def test_noise_is_called_chance(first_lines):
    assert first_lines(planted(effect=0), 19).startswith("No better than chance.")


def test_too_few_shuffles_leave_the_verdict_to_the_interval(first_lines):
    assert first_lines(planted(), 3).startswith("3 genes can tell A and B apart")


def test_a_confounded_batch_comes_first(first_lines):
    text = first_lines(planted(batches=np.arange(40) % 2))
    assert text.startswith("Batch alone predicts the class, so what follows may be technical")
    assert "wholly in one batch" in text


def test_a_batch_that_predicts_less_than_the_genes_is_put_in_proportion(first_lines):
    order = np.arange(120)
    text = first_lines(planted(n=120, effect=4, batches=(order % 2) ^ (order < 30)))
    assert text.startswith("Batch alone predicts the class in part")
    assert "wholly in one batch" not in text


def test_a_batch_that_cannot_be_left_out_is_not_scored(first_lines):
    text = first_lines(planted(groups=np.arange(40) // 2, batches=np.arange(40) % 2))
    assert "No batch can be left out" in text and "nan" not in text


def test_one_distinct_class_among_four_is_a_partial_success(first_lines):
    y, X = np.arange(80) % 4, np.random.default_rng(0).normal(size=(80, 50))
    X[y == 0, :3] += 6
    assert "apart only in part" in first_lines(genesel.Dataset(X, y, scale="log"))


def test_a_signal_too_diffuse_for_a_panel_is_not_called_noise(first_lines):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 3000)) + 0.42 * np.outer(y, rng.choice([-1, 1], 3000))
    text = first_lines(genesel.Dataset(X, y, scale="log"), rivals=["relieff-ga"])
    assert "ReliefF + GA does clearly better" in text
    assert not text.startswith("No better than chance")


def test_confounded_depth_comes_first(first_lines):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    counts = rng.poisson(np.outer(np.where(y, 10, 1), rng.lognormal(3, 1, 300)))
    text = first_lines(genesel.Dataset(counts, y, scale="counts"))
    assert text.startswith("Sequencing depth alone predicts")
    assert "10.0-fold" in text


def test_ungrouped_patients_are_brought_up(first_lines):
    data = patient_effect(copies=2)
    data = replace(data, sample_info=data.groups.to_frame("donor"))
    assert "patient id" not in first_lines(data)
    text = first_lines(replace(data, groups=None))
    assert "'donor' looks like a patient id" in text
    assert "Near-duplicate samples: 24 pairs" in text


def test_the_methods_paragraph_follows_the_run():
    result = genesel.evaluate(patient_effect(), ["panel", "mrmr"], 3, 2, 7, 1, max_genes=4)
    text = manuscript.methods_text(gather_evidence(result, "panel", 2, Runner(1)))
    for fact in ("2 repeats of stratified 3-fold", "seed 7", "cut at 4 genes", "2 permutations"):
        assert fact in text
    assert "MICE" not in text


def test_a_network_that_holds_few_genes_is_not_pretended():
    plan = plan_run(planted(), ["relieff-ga-network"], "human", "", "", "", "go")
    assert plan.methods == ["panel"]
    assert not plan.widening.usable
