import io
import json
import os
import signal
import subprocess
import sys
import time

import papermill
import psutil
import pytest
from bs4 import BeautifulSoup

from genesel import GeneselError
from genesel.cli import main
from genesel.report.run import run_notebook
from tests.report.notebooks import contents, write_notebook

# Saves a piece, then fails or waits as `dataset` says, unless the piece is there already.
RESUMING = """\
import os, pathlib, subprocess, sys, time
piece = pathlib.Path(checkpoints, "piece")
if piece.exists():
    pathlib.Path(out, "result.txt").write_text(piece.read_text())
else:
    piece.parent.mkdir()
    piece.write_text(f"from seed {seed}")
    pathlib.Path(out, "half.txt").touch()
    if dataset == "full":
        raise OSError(28, "No space left on device")
    worker = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(90)"])
    print(os.getpid(), worker.pid, file=sys.stderr, flush=True)
    time.sleep(90)"""


def test_no_file_holds_progress_or_a_local_path(hostile_run):
    files = contents(hostile_run)
    assert {"report.html", "report.ipynb", "run.json", "figures/classes.svg"} <= set(files)
    for name, content in files.items():
        for private in ("private_place", ".unfinished", "halfway /", sys.prefix):
            assert private.encode() not in content, name
    record = json.loads(files["run.json"])
    assert (
        record["command"]
        == "genesel notebook hostile.ipynb dataset=counts.tsv 'classes=[]' seed=0 n_genes=null"
    )
    assert set(record["files"]) == set(files) - {"run.json"}


def test_the_page_puts_the_answer_first_and_drops_what_does_not_apply(hostile_run):
    page = BeautifulSoup((hostile_run / "report.html").read_bytes(), "html.parser")
    parts = [part.get_text()[:11] for part in page.select("main h2, main .answer")]
    assert parts == ["The gene is", "Findings", "Findings", "Repeat this"]
    assert [formula["display"] for formula in page.select("math")] == ["inline", "block"]
    assert page.select_one("p code").get_text() == "$c$"
    assert [link["href"] for link in page.select("main p a")] == [
        "tables/genes.csv",
        "predictions.csv",
    ]


def test_an_unknown_parameter_is_refused_before_anything_starts(tmp_path):
    notebook = write_notebook(tmp_path / "a.ipynb")
    with pytest.raises(GeneselError, match=r"parameter 'sed'\. Did you mean 'seed'"):
        run_notebook(notebook, {"sed": 1}, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_plain_papermill_refuses_an_unknown_parameter_too(tmp_path):
    notebook = write_notebook(tmp_path / "a.ipynb", "from genesel import report")
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'seed'"):
        papermill.execute_notebook(notebook, None, {"sed": 1}, progress_bar=False)


def test_plain_papermill_saves_and_shows_progress(tmp_path):
    work = (
        "from genesel.evaluation import Runner\nRunner(1, progress=True).map(max, 0, [1], 'Work')"
    )
    setup, save = "from genesel import report", "report.save(out, 'a')"
    notebook = write_notebook(tmp_path / "a.ipynb", setup, work, save)
    given, said = {"seed": 2, "out": str(tmp_path / "run")}, io.StringIO()
    papermill.execute_notebook(notebook, None, given, progress_bar=False, stderr_file=said)
    assert "Work: 1/1" in said.getvalue()
    recorded = json.loads((tmp_path / "run/run.json").read_text())["parameters"]
    assert recorded == {"dataset": "", "classes": [], "seed": 2, "n_genes": None}


def test_a_cells_message_is_the_commands_message(tmp_path, capsys):
    source = "from genesel.errors import *\nraise GeneselError('One class only.')"
    notebook = write_notebook(tmp_path / "a.ipynb", source)
    assert main(["notebook", str(notebook), "--out", str(tmp_path / "run")]) == 1
    assert capsys.readouterr() == ("", "genesel: error: One class only.\n")
    assert not (tmp_path / "run").exists()


def test_a_run_continues_after_a_full_disk(tmp_path):
    notebook, out = write_notebook(tmp_path / "a.ipynb", RESUMING), tmp_path / "run"
    with pytest.raises(GeneselError, match=r"^[^\n]*No space left on device[^\n]*$"):
        run_notebook(notebook, {"dataset": "full", "seed": 1}, out)
    assert list(contents(out)) == [".unfinished/checkpoints/piece"]
    run_notebook(notebook, {"dataset": "full", "seed": 2}, out)
    assert {path.name for path in out.iterdir()} == {
        "report.html",
        "report.ipynb",
        "result.txt",
        "run.json",
    }
    assert (out / "result.txt").read_text() == "from seed 1"


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_no_process_and_continues(tmp_path, stop):
    notebook, out = write_notebook(tmp_path / "a.ipynb", RESUMING), tmp_path / "run"
    with subprocess.Popen(
        [sys.executable, "-m", "genesel", "notebook", notebook, "seed=1", "--out", out],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        started = [int(pid) for pid in command.stderr.readline().split()]  # arrives live
        assert len(started) == 2
        command.send_signal(getattr(signal, stop))
        said = command.stderr.read()
    if stop == "SIGINT":
        assert command.returncode == 130
        assert said.strip() == "genesel: interrupted. The same command continues the work."
    deadline = time.monotonic() + 30
    while any(map(is_running, started)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, started))
    run_notebook(notebook, {}, out)
    assert (out / "result.txt").read_text() == "from seed 1"
    assert not (out / "half.txt").exists()


def test_a_killed_kernel_is_one_message(tmp_path):
    notebook = write_notebook(tmp_path / "a.ipynb", "import os\nos._exit(9)")
    with pytest.raises(GeneselError, match="was killed"):
        run_notebook(notebook, {}, tmp_path / "run")
