"""Side-by-side measurement."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float | None = None


@dataclass(frozen=True)
class Row:
    """One job on one input, ours beside a peer or baseline."""

    job: str
    input: str
    ours: Cost
    peer_name: str = ""
    peer: Cost | None = None
    target: float | None = None  # the least acceptable peer time ÷ our time

    @property
    def ratio(self) -> float | None:
        return self.peer.seconds / self.ours.seconds if self.peer else None


def measure(
    work: Callable[[], object],
    *,
    per: float = 1,
    budget: float = 0.3,
    warm: bool = True,
    memory: bool = True,
    clock: Callable[[], float] = time.process_time,
) -> Cost:
    """The least time that `work` takes in `budget` seconds of trying, divided by `per`.

    Peak memory is traced during the warm-up call, so it slows no timed one. It covers Python,
    NumPy and numba allocations.
    """
    peak = None
    if warm:
        if memory:
            tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1] / 1e6 if memory else None
        tracemalloc.stop()
    gc.collect()
    times: list[float] = []
    while sum(times) < budget:
        start = clock()
        work()
        times.append(clock() - start)
    return Cost(min(times) / per, peak)
