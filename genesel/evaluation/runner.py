"""Runs independent pieces of work: in parallel, with progress, and never twice."""

import copy
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from ..errors import GeneselError
from .checkpoints import Checkpoints

_BAR = "{desc}: {n_fmt}/{total_fmt} {bar:20} {elapsed} gone, {remaining} left"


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
        Whether to show a bar on standard error.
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

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence[Any], label: str
    ) -> list[Any]:
        """`function(shared, job)` for each job, in order, on one thread each."""
        saved = Checkpoints(self.checkpoints, function, shared) if self.checkpoints else None
        results = saved.finished(jobs) if saved else {}
        waiting = [(index, job) for index, job in enumerate(jobs) if index not in results]
        with tqdm(
            desc=label,
            total=len(jobs),
            initial=len(results),
            disable=not self.progress,
            file=sys.stderr,
            bar_format=_BAR,
            mininterval=1,
            smoothing=0,
        ) as bar:
            if waiting:
                parcel = (_DaskParcel if self.scheduler else _Parcel)(function, shared)
                with self._backend(parcel, len(waiting)), _as_finished(parcel, waiting) as finished:
                    for index, result in finished:
                        results[index] = result
                        if saved:
                            saved.keep(jobs[index], result)
                        bar.update()
        return [results[index] for index in range(len(jobs))]

    @contextmanager
    def _backend(self, parcel: "_Parcel", n_waiting: int) -> Iterator[None]:
        if self.scheduler:
            with (
                _connect(self.scheduler) as client,
                parallel_config("dask", n_jobs=-1, client=client, scatter=[parcel]),
            ):
                yield
        else:
            with parallel_config(
                "loky",
                n_jobs=effective_n_jobs(self.n_jobs) if n_waiting > 1 else 1,
                inner_max_num_threads=1,
                initializer=_die_with_parent,
                initargs=(os.getpid(),),
            ):
                yield


@dataclass(frozen=True, eq=False)
class _Parcel:
    """What all jobs share, as one object that Dask sends to each worker once."""

    function: Callable[[Any, Any], Any]
    shared: Any


class _DaskParcel(_Parcel):
    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays arrive unaligned in Dask's receive buffer, where sums round differently.
        self.__dict__.update(copy.deepcopy(state))


@contextmanager
def _as_finished(parcel: _Parcel, jobs: list[tuple[int, Any]]) -> Iterator[Iterator[Any]]:
    parallel = Parallel(return_as="generator_unordered", batch_size=1)
    finished = parallel(delayed(_run)(parcel, *job) for job in jobs)
    try:
        yield finished
    finally:
        # After a failure, joblib's warning about cancelled jobs would bury the cause.
        with warnings.catch_warnings(action="ignore"):
            finished.close()


def _run(parcel: _Parcel, index: int, job: Any) -> tuple[int, Any]:
    with _thread_pools().limit(limits=1):
        return index, parcel.function(parcel.shared, job)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _die_with_parent(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers, so they watch for it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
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
