import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from genesel import GeneselError
from genesel.papers.results import Results
from genesel.report import batch
from genesel.report import reproduce as module
from genesel.report.folder import write_record
from genesel.report.reproduce import reproduce

from ..papers.cells import cells_run


@pytest.fixture
def notebooks(monkeypatch):
    """Stands in for papermill: records each run, and fails for the folders in `failing`."""

    class Recorder(dict):
        failing = ()

        def __call__(self, name, parameters, out, key=""):
            if out.name in self.failing:
                raise GeneselError("No luck.")
            self[out.name] = parameters
            out.mkdir(parents=True, exist_ok=True)
            write_record(out, {"notebook": str(name), "key": key}, ())

    recorder = Recorder()
    for user in (module, batch):
        monkeypatch.setattr(user, "run_notebook", recorder)
    return recorder


def test_the_full_plan_has_every_dataset_at_the_papers_settings(notebooks, tmp_path):
    assert reproduce(out=tmp_path) == tmp_path / "comparison/report.html"
    first = ["armstrong", "golub", "notterman", "shipp", "singh20"]
    second = ["alon", "khan", "golub3", "singh5966", "gordon", "nci60"]
    planned = [f"relieff-ga-{name}" for name in first] + [f"mice-{name}" for name in second]
    assert list(notebooks) == [*planned, "comparison"]
    assert notebooks["relieff-ga-golub"]["ensemble_runs"] == 10
    assert notebooks["mice-alon"]["back_to"] == "comparison"
    assert "generations" not in notebooks["relieff-ga-golub"]
    assert {folder.name for folder in notebooks["comparison"]["runs"]} == set(planned)


def test_bundled_copies_are_announced_and_alon_is_skipped(notebooks, tmp_path, capsys):
    reproduce(bundled=True, out=tmp_path)
    said = capsys.readouterr().err
    assert "Skipping alon: it has no bundled copy." in said
    assert "Using golub-bundled for golub." in said
    used = {run["dataset"] for run in notebooks.values() if "dataset" in run}
    assert all(name.endswith("-bundled") for name in used - {"nci60"})
    assert notebooks["relieff-ga-singh-bundled-first10"]["per_class"] == 10
    assert "per_class" not in notebooks["mice-singh-bundled"]
    with pytest.raises(GeneselError, match="no bundled copy"):
        reproduce(datasets=["alon"], bundled=True, out=tmp_path)


def test_a_failure_stops_no_other_dataset_and_only_it_is_repeated(notebooks, tmp_path):
    notebooks.failing = ("mice-alon",)
    with pytest.raises(GeneselError, match=r"'kahn', 'mice-alon'.*others are compared"):
        reproduce("mice", ["alon", "kahn", "nci60"], out=tmp_path)
    assert notebooks["comparison"]["runs"] == [tmp_path / "mice-nci60"]
    notebooks.clear()
    notebooks.failing = ()
    reproduce("mice", ["alon", "nci60"], out=tmp_path)
    assert list(notebooks) == ["mice-alon", "comparison"]


def test_a_finished_run_is_repeated_when_its_data_or_the_code_change(
    notebooks, tmp_path, monkeypatch
):
    table = tmp_path / "mine.arff"

    def repeated(last_value):
        header = "@relation r\n@attribute a real\n@attribute b real\n@attribute class {x,y}\n"
        table.write_text(f"{header}@data\n1,2,x\n3,4,x\n5,6,y\n7,{last_value},y\n")
        notebooks.clear()
        reproduce("mice", [table], out=tmp_path / "out")
        return "mice-file-mine.arff" in notebooks

    assert [repeated(8), repeated(8), repeated(9)] == [True, False, True]
    monkeypatch.setattr("genesel.evaluation.code_version", lambda: "newer")
    assert repeated(9)


def test_a_quick_run_neither_replaces_a_full_one_nor_is_compared_with_it(notebooks, tmp_path):
    reproduce("mice", ["nci60"], out=tmp_path)
    reproduce("mice", ["nci60"], quick=True, out=tmp_path)
    assert notebooks["comparison-quick"]["runs"] == [tmp_path / "mice-nci60-quick"]
    reproduce("mice", ["khan"], out=tmp_path)
    assert {run.name for run in notebooks["comparison"]["runs"]} == {"mice-nci60", "mice-khan"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paper": "ga"}, "Unknown paper"),
        ({"datasets": ["golob"]}, "Did you mean 'golub'"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_arguments_are_refused_before_anything_runs(notebooks, tmp_path, options, message):
    with pytest.raises(GeneselError, match=message):
        reproduce(**options, out=tmp_path)
    assert not notebooks


def test_a_killed_run_continues_to_the_same_results(tmp_path):
    out, name = tmp_path / "out", "mice-khan-bundled-quick"
    command = ["reproduce", "--quick", "--datasets", "khan-bundled", "--jobs", "1", "--out", out]
    process = subprocess.Popen([sys.executable, "-m", "genesel", *command])
    while not (pieces := list(out.glob(".pieces/*/*.piece"))):
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert not (out / name / "run.json").exists()
    written = pieces[0].stat().st_mtime_ns

    report = reproduce(datasets=["khan-bundled"], quick=True, out=out, n_jobs=1)
    assert pieces[0].stat().st_mtime_ns == written
    whole = cells_run("mice", dataset="khan-bundled", **module.FACTS["quick"]["mice"])["results"]
    for table, resumed in Results.read([out / name]).files.items():
        pd.testing.assert_frame_equal(resumed, whole.files[table], check_dtype=False)
    page = report.read_text(encoding="utf-8")
    assert "Reduced run" in page and "Bundled copy" in page
    assert "No run covers MLL (Hijazi and Chan)" in page
    assert f'href="../{name}/report.html"' in page
    assert 'href="../comparison-quick/report.html"' in (out / name / "report.html").read_text(
        "utf-8"
    )
