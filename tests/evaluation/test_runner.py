import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from genesel import GeneselError, evaluate
from genesel.evaluation import Runner, checkpoints
from tests.simulated import planted

CALLS = []


def scaled(factor, job):
    if job == "fail":
        raise KeyboardInterrupt
    CALLS.append(job)
    return factor * job


def test_finished_pieces_are_reused_and_stale_or_damaged_ones_are_not(tmp_path, monkeypatch):
    def computed(factor, jobs):
        CALLS.clear()
        assert runner.map(scaled, factor, jobs, "") == [factor * job for job in jobs]
        return list(CALLS)

    runner = Runner(1, checkpoints=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        runner.map(scaled, 2, [1, 2, "fail"], "")
    assert computed(2, [1, 2, 3]) == [3]
    for piece in tmp_path.iterdir():
        piece.write_bytes(piece.read_bytes()[:-1])
    assert computed(2, [1]) == [1]
    assert computed(5, [1]) == [1]
    monkeypatch.setattr(checkpoints, "code_version", lambda: "next")
    assert computed(5, [1]) == [1]


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch):
    def full(path, content):
        raise OSError(28, "No space left on device")

    runner = Runner(1, checkpoints=tmp_path)
    runner.map(scaled, 2, [1], "")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        with pytest.raises(GeneselError, match="No space left on device"):
            runner.map(scaled, 2, [1, 2], "")
    CALLS.clear()
    assert (runner.map(scaled, 2, [1, 2], ""), CALLS) == ([2, 4], [2])


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_run_leaves_no_worker_and_continues_to_the_same_result(tmp_path):
    script = (
        "import sys, genesel.evaluation as e, tests.simulated as s;"
        "runner = e.Runner(2, checkpoints=sys.argv[1]);"
        "e.evaluate(s.planted(), ['random'], repeats=12, runner=runner)"
    )
    run = subprocess.Popen([sys.executable, "-c", script, tmp_path], cwd=Path(__file__).parents[2])
    wait_until(lambda: any(tmp_path.glob("*.piece")))
    workers = psutil.Process(run.pid).children()
    run.kill()
    run.wait()
    saved = len(list(tmp_path.glob("*.piece")))
    assert workers and saved < 61
    wait_until(lambda: not any(map(is_alive, workers)), 60)

    resumed = evaluate(planted(), ["random"], repeats=12, runner=Runner(1, checkpoints=tmp_path))
    assert len(list(tmp_path.glob("*.piece"))) == 61
    fresh = evaluate(planted(), ["random"], repeats=12, n_jobs=1)
    pd.testing.assert_frame_equal(resumed.predictions, fresh.predictions, check_exact=True)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as started:
        yield started


def test_dask_gives_the_same_result(cluster):
    options = {"methods": ["panel", "mice", "relieff-ga"], "folds": 3, "repeats": 2}
    remote = evaluate(planted(), runner=Runner(scheduler=cluster.scheduler_address), **options)
    local = evaluate(planted(), n_jobs=1, **options)
    pd.testing.assert_frame_equal(remote.predictions, local.predictions, check_exact=True)


def test_each_worker_gets_the_matrix_once_and_one_may_die(cluster, tmp_path):
    def work(matrix, job):
        if job == 10 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.02)
        return matrix[job].sum(), os.getpid(), matrix.ctypes.data

    matrix = np.random.default_rng(0).random((30, 10_000))
    results = Runner(scheduler=cluster.scheduler_address).map(work, matrix, range(30), "")
    sums, workers, addresses = zip(*results, strict=True)
    assert (tmp_path / "died").exists()
    assert list(sums) == [row.sum() for row in matrix]
    assert len(set(zip(workers, addresses, strict=True))) == len(set(workers)) > 1


def test_a_bad_scheduler_address_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(GeneselError, match="No Dask scheduler answers at 'nonsense:"):
        Runner(scheduler="nonsense://127.0.0.1:1").map(scaled, 2, [1], "")
