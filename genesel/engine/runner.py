"""Runs independent pieces of work: in parallel, with progress, and never twice."""

import gc
import os
import pickle
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from numbers import Integral
from pathlib import Path
from typing import Any

import cloudpickle
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import ThreadpoolController

from ..errors import GeneselError, option
from .checkpoints import Checkpoints, digest
from .parcels import FileParcel, Parcel, pack, remove_orphans
from .progress import progress_bar

# The hash and the parcel of the latest shared input, for as long as that input lives.
_LATEST: weakref.WeakKeyDictionary[Any, dict[Any, Any]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Runner:
    """Where work runs. Results never depend on any of these.

    Parameters
    ----------
    n_jobs : int, default -1
        Processes on this machine; -1 is one for each core.
    scheduler : str or None
        The address of a Dask scheduler to use in their place.
    checkpoints : path or None
        A folder that keeps each finished piece, so that a repeated call continues.
    progress : bool, default False
        Whether to show a bar.
    """

    n_jobs: int | None = -1
    scheduler: str | None = None
    checkpoints: str | Path | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.n_jobs == 0 or not isinstance(self.n_jobs, Integral | None):
            raise GeneselError(
                f"n_jobs must be a number of processes, or -1 for all cores, not {self.n_jobs!r}."
            )

    def start(self) -> None:
        """Start the workers in the background, so that they are ready for the first `map`."""
        jobs = range(effective_n_jobs(self.n_jobs))
        if len(jobs) > 1:
            threading.Thread(target=self.map, args=(max, 0, jobs, ""), daemon=True).start()

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence[Any], label: str
    ) -> list[Any]:
        """`function(shared, job)` for each job, in order, on one thread each.

        Calls in a row with one frozen dataclass as `shared` hash it and write it out only once.
        """
        saved = None
        if self.checkpoints:
            saved = Checkpoints(self.checkpoints, digest(function) + _once(digest, shared))
        results = {i: pickle.loads(r) for i, r in saved.finished(jobs).items()} if saved else {}
        waiting = [(index, job) for index, job in enumerate(jobs) if index not in results]
        with (
            progress_bar(label, len(jobs), len(results), self.progress) as bar,
            self._as_finished(function, shared, waiting) as finished,
        ):
            for index, result in finished:
                results[index] = result
                if saved:
                    saved.keep(jobs[index], pack(result))
                bar.set_postfix_str("", refresh=False)
                bar.update()
        return [results[index] for index in range(len(jobs))]

    @contextmanager
    def _as_finished(
        self, function: Callable[[Any, Any], Any], shared: Any, jobs: list[tuple[int, Any]]
    ) -> Iterator[Iterator[tuple[int, Any]]]:
        if not jobs or (not self.scheduler and 1 in (len(jobs), effective_n_jobs(self.n_jobs))):
            yield ((index, _run(function, shared, job)) for index, job in jobs)
            return
        with self._workers(shared) as parcel:
            parallel = Parallel(return_as="generator_unordered", batch_size=1)
            tasks = [cloudpickle.dumps((function, *job)) for job in jobs]
            finished = parallel(delayed(_run_packed)(parcel, task) for task in tasks)
            try:
                yield ((index, pickle.loads(packed)) for index, packed in finished)
            except Exception as error:
                if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
                    raise GeneselError(
                        "A worker process was killed, most often for lack of memory. Run this "
                        f"again with fewer at once, such as {option('n_jobs', 1)}."
                    ) from None
                raise
            finally:
                # After a failure, joblib's warning about cancelled jobs would bury the cause.
                with warnings.catch_warnings(action="ignore"):
                    finished.close()

    @contextmanager
    def _workers(self, shared: Any) -> Iterator[Parcel | FileParcel]:
        if self.scheduler:
            parcel = _once(Parcel, shared)
            with _connect(self.scheduler) as client:
                _wait_for_a_worker(client)
                with parallel_config("dask", n_jobs=-1, client=client, scatter=[parcel]):
                    yield parcel
        else:
            # joblib takes a worker's 300 MB of data for a leak. It replaces it, and loses nothing.
            warnings.filterwarnings("ignore", "A worker stopped while", module="joblib")
            with parallel_config(
                "loky",
                n_jobs=effective_n_jobs(self.n_jobs),
                inner_max_num_threads=1,
                initializer=_prepare_worker,
                initargs=(os.getpid(),),
            ):
                yield _once(FileParcel, shared)


def _once(make: Callable[[Any], Any], shared: Any) -> Any:
    """`make(shared)`, kept if `shared` is a frozen dataclass that is known by its identity."""
    traits = getattr(shared, "__dataclass_params__", None)
    is_fixed = traits and traits.frozen and not traits.eq
    if is_fixed and shared not in _LATEST:
        _LATEST.clear()
    made = _LATEST.setdefault(shared, {}) if is_fixed else {}
    try:
        return made.get(make) or made.setdefault(make, make(shared))
    except (TypeError, pickle.PicklingError) as error:
        raise GeneselError(
            f"A method holds something that cannot be copied to a worker or a checkpoint: {error}. "
            f"Open it inside `fit`, or use {option('n_jobs', 1)} and no checkpoints."
        ) from None


def _run(function: Callable[[Any, Any], Any], shared: Any, job: Any) -> Any:
    with _thread_pools().limit(limits=1):
        return function(shared, job)


def _run_packed(parcel: Parcel | FileParcel, task: bytes) -> tuple[int, bytes]:
    function, index, job = pickle.loads(task)
    return index, pack(_run(function, parcel.content, job))


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _prepare_worker(parent: int) -> None:
    """Import ahead of the first job. The collector need never look through what that makes."""
    _die_with_parent(parent)
    gc.disable()
    import_module(".study", __package__)
    gc.freeze()
    gc.enable()


def _die_with_parent(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers, so they watch for it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        remove_orphans()
        os._exit(1)

    if os.name == "posix":  # elsewhere, a launcher may stand between the two
        threading.Thread(target=watch, daemon=True).start()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise GeneselError("A scheduler needs Dask: pip install distributed") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise GeneselError(f"No Dask scheduler answers at {address!r}: {error}") from None


def _wait_for_a_worker(client: Any) -> None:
    """A cluster's workers may sit in its queue for hours. A task also wakes an adaptive one."""
    if not client.nthreads():
        print("The scheduler has no worker yet. Waiting for one.", file=sys.stderr, flush=True)
        client.submit(int, pure=False).result()
