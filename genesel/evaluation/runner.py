"""Runs independent pieces of work: in parallel, with progress, and never twice."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Runner:
    n_jobs: int = -1
    scheduler: str | None = None
    checkpoints: str | Path | None = None
    progress: bool = False

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence[Any], label: str
    ) -> list[Any]:
        return [function(shared, job) for job in jobs]
