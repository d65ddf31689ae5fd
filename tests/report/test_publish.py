import json
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import genesel
from genesel import GeneselError, report
from genesel.evaluation import gather_evidence
from genesel.io import read_csv
from genesel.report.folder import RunFolder
from genesel.report.parameters import portable
from genesel.report.privacy import names_samples
from genesel.report.publish import publish
from tests.panel.cohorts import cohort
from tests.report.notebooks import GENE, all_text, contents

VERSION_1 = Path(__file__).parent / "run_v1"  # as release 0.1 wrote it, less report.html


def test_sample_ids_and_values_are_left_out_unless_asked_for(hostile_run, tmp_path):
    whole = publish([hostile_run], tmp_path, with_samples=True)
    assert not any(whole.left_out.values())
    assert all(private in all_text(tmp_path) for private in (b"patient_7", b"7654.25"))

    site = publish([hostile_run], tmp_path)
    assert not any(private in all_text(tmp_path) for private in (b"patient_", b"7654"))
    assert site.left_out[hostile_run.name] == [
        "figures/samples.svg",
        "predictions.csv",
        "report.ipynb",
        "tables/values.csv",
        "5 parts of the page",
    ]
    assert "predictions.csv" in str(site)
    assert "predictions.csv" in site.index.read_text(encoding="utf-8")
    assert (tmp_path / hostile_run.name / "tables/genes.csv").is_file()


def test_files_added_or_changed_after_the_run_are_not_published(hostile_run, tmp_path):
    run = shutil.copytree(hostile_run, tmp_path / "run")
    for name in ("tables/genes.csv", "tables/added.csv"):
        (run / name).write_text("patient_9")
    site = publish([run], tmp_path / "site")
    assert b"patient_9" not in all_text(tmp_path / "site")
    assert "tables/genes.csv (changed or removed since the run)" in site.left_out["run"]


def test_a_notebook_edited_after_the_run_is_not_published(hostile_run, tmp_path):
    run = shutil.copytree(hostile_run, tmp_path / "run")
    notebook = (run / "report.ipynb").read_text()
    (run / "report.ipynb").write_text(notebook.replace("## Findings", "## A private note"))
    site = publish([run], tmp_path / "site")
    assert b"private note" not in all_text(tmp_path / "site")
    assert "report.ipynb (changed or removed since the run)" in site.left_out["run"]


def index_text(site):
    return " ".join(
        BeautifulSoup(site.index.read_bytes(), "html.parser").main.get_text(" ").split()
    )


def edited(run, folder, **changes):
    record = json.loads((shutil.copytree(run, folder) / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | changes))
    return record


def test_the_index_says_what_each_run_found(hostile_run, tmp_path):
    record = edited(hostile_run, tmp_path / "runs/made")
    found = record["findings"] | {"training_samples": True}
    cohort = {"name": "new", "samples": 20, "genes": 2}
    edited(hostile_run, tmp_path / "runs/test", notebook="validate", findings=found, dataset=cohort)
    (tmp_path / "runs/half/.unfinished").mkdir(parents=True)
    site = publish([tmp_path / "runs"], tmp_path / "site")
    made, test = index_text(site).split("Test of a saved panel")
    assert "weak evidence" in made
    assert "held-out samples: 90% (95% interval 80% to 95%); chance 50%" in made
    assert f"1 gene: {GENE}" in made
    assert "Mind the gap." in made
    assert "Mind the gap." in (tmp_path / "site/made/report.html").read_text(encoding="utf-8")
    assert "on samples that trained the panel, so too high: 90%" in test
    compared = read_csv(tmp_path / "site/comparison.csv")
    assert compared[["run", "n_genes"]].to_numpy().tolist() == [["made", 7], ["made", 10]]
    assert "half is not a finished run" in str(site)


def test_no_folder_is_named(hostile_run, tmp_path):
    parameters = {"dataset": "smith_lab/book.xlsx#Counts", "classes": ["ER+/HER2-"]}
    command = "genesel notebook smith_lab/hostile.ipynb"
    edited(hostile_run, tmp_path / "run", parameters=parameters, command=command)
    publish([tmp_path / "run"], tmp_path / "site")
    text = all_text(tmp_path / "site")
    assert b"smith_lab" not in text
    assert all(kept in text for kept in (b"dataset=book.xlsx#Counts", b"ER+/HER2-"))


def test_a_sites_runs_can_be_published_again(hostile_run, tmp_path):
    first = publish([hostile_run], tmp_path / "first")
    second = publish([tmp_path / "first"], tmp_path / "second")
    assert index_text(first).split("What is left")[0] == index_text(second).split("What is left")[0]
    pages = [site.index.parent / hostile_run.name / "report.html" for site in (first, second)]
    assert (
        pages[0].read_text(encoding="utf-8").split() == pages[1].read_text(encoding="utf-8").split()
    )


def test_runs_are_found_at_any_depth_once_each_and_compared(hostile_run, tmp_path):
    for place in ("a/run", "a/deep/er", "b/run"):
        shutil.copytree(hostile_run, tmp_path / place)
    for _ in range(2):  # the second time, the site itself lies among the runs
        site = publish(
            [tmp_path / "a", tmp_path / "a/run", tmp_path / "b/run"], tmp_path / "a/site"
        )
        assert list(site.left_out) == ["deep/er", "run", "run-2"]
    compared = read_csv(tmp_path / "a/site/comparison.csv")
    assert compared["method"].tolist() == ["panel", GENE] * 3
    assert compared["balanced_accuracy"].tolist() == [0.9, 0.5] * 3


def test_a_run_with_another_inside_it_stays_intact_on_the_site(hostile_run, tmp_path):
    for place in ("run", "run/inner"):
        shutil.copytree(hostile_run, tmp_path / place)
    publish([tmp_path / "run"], tmp_path / "site")
    outer = RunFolder(tmp_path / "site/run")
    assert all(map(outer.is_intact, outer.files))


def test_folders_that_are_no_runs_or_would_be_overwritten_are_refused(hostile_run, tmp_path):
    with pytest.raises(GeneselError, match="holds no finished run"):
        publish([tmp_path / "absent"], tmp_path / "site")
    assert not (tmp_path / "site").exists()
    run = shutil.copytree(hostile_run, tmp_path / "run")
    for out in (run, tmp_path):
        with pytest.raises(GeneselError, match="Choose another"):
            publish([run], out)
    shutil.copytree(hostile_run, tmp_path / "group/run/inner")
    with pytest.raises(GeneselError, match="would write into the run"):
        publish([tmp_path / "group"], tmp_path)
    assert contents(run) == contents(hostile_run)


def test_a_run_folder_of_format_1_still_opens(tmp_path):
    site = publish([VERSION_1], tmp_path)
    assert site.left_out == {"run_v1": ["predictions.csv", "report.ipynb", "1 part of the page"]}
    assert "The answer is 90%." in (tmp_path / "run_v1/report.html").read_text(encoding="utf-8")
    assert "90% 80% to 95% 1 gene" in index_text(site)


def test_a_released_validation_keeps_its_answer_and_cautions_and_is_not_held_out(tmp_path):
    site = publish([VERSION_1.with_name("validation_v1")], tmp_path)
    page = (tmp_path / "validation_v1/report.html").read_text(encoding="utf-8")
    for said in ("98.9%", "the panel was trained on", "genes were filtered on all samples"):
        assert said in index_text(site)
        assert said in page
    assert page.count("genesel validate panel.json golub-bundled") == 1
    assert not (tmp_path / "comparison.csv").exists()
    assert b"S017" not in all_text(tmp_path)


def saved(folder, notebook, result, **parts):
    return report.save(folder, notebook, result, findings=result.findings, **parts)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A run with covariates, and validations of its panel: as it is, and calibrated twice."""
    runs = tmp_path_factory.mktemp("runs")
    data = genesel.load("breast-unc", covariates=["age"])
    methods = ["panel", "covariates", "panel+covariates"]
    result = genesel.evaluate(data, methods, repeats=1, n_jobs=1)
    evidence = gather_evidence(result, permutations=0)
    panel, new = evidence.freeze(), genesel.load("breast-stanford")
    saved(runs / "our #1", "select_panel", evidence, private={"panel.json": panel})
    moved = panel.calibrate(new.take(np.arange(12))).calibrate(new.take(np.arange(12, 20)))
    for name, tested in (("plain", panel), ("deep/calibrated", moved)):
        saved(runs / name, "validate", genesel.validate(tested, new.take(np.arange(20, 113))))
    return runs, evidence


def test_a_card_says_whether_the_genes_add_to_covariates(study, tmp_path):
    runs, evidence = study
    assert (evidence.verdict, evidence.added.adds) == ("supported", True)
    text = index_text(publish([runs], tmp_path))
    assert text.count("supported adds to covariates") == text.count(evidence.added.sentence) == 1
    assert "added" not in evidence.freeze().provenance


def test_a_card_says_when_random_genes_do_as_well(tmp_path):
    data = cohort(n=80)
    X = data.X + np.outer(data.y == "B", np.tile([2.0, -2.0], 30))
    result = genesel.evaluate(replace(data, X=X), ["panel"], repeats=1, n_jobs=1)
    evidence = gather_evidence(result, permutations=0)
    assert evidence.verdict == "supported" and evidence.random.p_value > 0.05
    saved(tmp_path / "run", "select_panel", evidence)
    assert evidence.support in index_text(publish([tmp_path / "run"], tmp_path / "site"))


def test_a_count_of_under_five_is_private_under_a_longer_heading():
    few, enough = (pd.DataFrame({"Events by then": [n, 20]}) for n in (4, 5))
    assert names_samples("", few) and not names_samples("", enough)


def test_a_class_with_a_slash_is_no_folder():
    asked = {"positive": "ER+/HER2-", "prevalence": ["ER+/HER2-=0.2"]}
    assert portable(asked, False) == asked


def makers(page):
    links = BeautifulSoup(page.read_bytes(), "html.parser").select(".byline a")
    return [(page.parent / unquote(link["href"])).resolve() for link in links]


def test_every_validation_links_to_its_panels_run_while_that_is_on_the_site(study, tmp_path):
    first = publish([study[0]], tmp_path / "first").index
    second = publish([first.parent], tmp_path / "second").index
    for index in (first, second):
        maker = (index.parent / "our #1/report.html").resolve()
        assert makers(index) == [maker, maker]
        assert makers(maker) == []
        for name in ("plain", "deep/calibrated"):
            assert makers(index.parent / name / "report.html") == [maker]
    publish([first.parent / "plain"], tmp_path / "alone")
    assert "was chosen in" not in (tmp_path / "alone/plain/report.html").read_text(encoding="utf-8")
