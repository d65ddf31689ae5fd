import shutil
from pathlib import Path

import pytest

from genesel import GeneselError
from genesel.io import read_csv
from genesel.report.publish import publish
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


def test_folders_that_are_no_runs_or_would_be_overwritten_are_refused(hostile_run, tmp_path):
    with pytest.raises(GeneselError, match="holds no finished run"):
        publish([tmp_path / "absent"], tmp_path / "site")
    assert not (tmp_path / "site").exists()
    run = shutil.copytree(hostile_run, tmp_path / "run")
    for out in (run, tmp_path):
        with pytest.raises(GeneselError, match="Choose another"):
            publish([run], out)
    assert contents(run) == contents(hostile_run)


def test_a_run_folder_of_format_1_still_opens(tmp_path):
    site = publish([VERSION_1], tmp_path)
    assert site.left_out == {"run_v1": ["predictions.csv", "report.ipynb", "1 part of the page"]}
    assert "The answer is 90%." in (tmp_path / "run_v1/report.html").read_text(encoding="utf-8")
    assert "90%<br>80–95<br>1 gene<" in site.index.read_text(encoding="utf-8")
