import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from genesel import GeneselError, ReliefF, evaluate
from genesel._kernels.jit import kernel
from genesel.engine import checkpoints
from genesel.evaluation import Runner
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
    with monkeypatch.context() as context:
        context.setattr(Path, "write_bytes", full)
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
    place = {"cwd": Path(__file__).parents[2], "env": os.environ | {"TMPDIR": str(tmp_path)}}
    run = subprocess.Popen([sys.executable, "-c", script, tmp_path], **place)
    wait_until(lambda: any(tmp_path.glob("*.piece")))
    workers = psutil.Process(run.pid).children()
    run.kill()
    run.wait()
    saved = len(list(tmp_path.glob("*.piece")))
    assert workers and saved < 61
    wait_until(lambda: not any(map(is_alive, workers)), 60)
    assert not any(tmp_path.glob("genesel-*"))  # the workers' copy of the data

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
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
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


def test_a_scheduler_whose_workers_are_still_queued_is_waited_for(capsys):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 0,
        "processes": False,
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(host="127.0.0.1", **options) as queued:
        threading.Timer(1, queued.scale, [1]).start()
        assert Runner(scheduler=queued.scheduler_address).map(pow, 2, [3], "") == [8]
    assert "no worker yet" in capsys.readouterr().err


# As a notebook would define it: in `__main__`, leaning on a global.
OWN_CLASS = """
import sys
from sklearn.base import BaseEstimator
from genesel.evaluation import Runner

FACTOR = int(sys.argv[1])

class Mine(BaseEstimator):
    def fit(self, x):
        self.value_ = sum(FACTOR * each for each in [x] if "a" in {"a", "b", "c"})
        return self

def work(estimator, job):
    return type(estimator)().fit(job)

fitted = Runner(2, sys.argv[3] or None, sys.argv[2]).map(work, Mine(), [1, 2], "")
FACTOR = 100
print([(type(each) is Mine, each.value_) for each in fitted], Mine().fit(1).value_)
"""


def test_a_notebooks_own_class_travels_and_its_code_is_in_the_key(cluster, tmp_path):
    def pieces(script, factor, scheduler, expected):
        command = [sys.executable, "-c", script, str(factor), tmp_path, scheduler]
        values = [(True, expected), (True, 2 * expected)]
        assert subprocess.check_output(command, text=True).strip() == f"{values} 100"
        return len(list(tmp_path.glob("*.piece")))

    assert pieces(OWN_CLASS, 3, "", 3) == 2
    assert pieces(OWN_CLASS, 3, "", 3) == 2
    assert pieces(OWN_CLASS, 4, cluster.scheduler_address, 4) == 4


def test_the_key_follows_a_functions_body_and_closure():
    def made(factor):
        return lambda x: factor * x

    keys = [checkpoints.digest(each) for each in (made(1), made(1), made(2), lambda x: x + 1)]
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3


def test_a_selector_is_known_by_more_than_its_parameters():
    plain, named = ReliefF(), ReliefF().set_output(transform="pandas")
    assert checkpoints.digest(plain) == checkpoints.digest(ReliefF())
    assert checkpoints.digest(plain) != checkpoints.digest(named)


@dataclass(frozen=True, eq=False)
class Shared:
    matrix: np.ndarray


def test_calls_in_a_row_send_a_shared_input_once_and_a_killed_worker_is_one_message():
    def work(shared, job):
        if job < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        shared.__dict__.setdefault("opened", time.time_ns())
        return shared.matrix[job].sum(), os.getpid(), shared.opened

    shared = Shared(np.random.default_rng(0).random((4, 100_000)))
    results = [row for _ in range(3) for row in Runner(2).map(work, shared, range(4), "")]
    sums, workers, opened = zip(*results, strict=True)
    assert list(sums) == [row.sum() for row in shared.matrix] * 3
    assert len(set(opened)) == len(set(workers))
    with pytest.raises(GeneselError, match="worker process was killed"):
        Runner(2).map(work, shared, [-1, 0], "")


def test_what_cannot_be_sent_is_one_message():
    with pytest.raises(GeneselError, match="cannot be copied to a worker"):
        Runner(2).map(scaled, threading.Lock(), [1, 2], "")


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_kernel_cache_is_rebuilt(tmp_path, monkeypatch, suffix):
    source = tmp_path / "twice.py"
    source.write_text("def twice(x):\n    return 2 * x")
    module = module_from_spec(spec := spec_from_file_location("twice", source))
    spec.loader.exec_module(module)
    monkeypatch.setitem(sys.modules, "twice", module)
    first = kernel(module.twice)
    assert first(2) == 4
    (saved,) = Path(first.stats.cache_path).glob(f"*.{suffix}")
    saved.write_bytes(saved.read_bytes()[:40])
    assert kernel(module.twice)(3) == 6
    last = kernel(module.twice)
    assert last(4) == 8
    assert last.stats.cache_hits


def test_a_large_study_gives_no_warning_of_a_leak():
    script = """if True:
        import time, numpy
        from genesel.evaluation import Runner

        def hold(shared, job):
            time.kept = numpy.ones(45_000_000)
            time.sleep(shared)
            return job

        Runner(2).map(lambda shared, job: time.sleep(0.5), 0, range(4), "")
        print(Runner(2).map(hold, 1.1, range(4), ""))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[0, 1, 2, 3]\n", "")
