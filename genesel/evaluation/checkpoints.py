"""Finished pieces of work on disk, keyed by data, parameters and code version."""

import hashlib
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

from ..errors import GeneselError
from ..storage import PACKAGE, atomic_path

_PRESENTATION = {"plots", "report", "cli.py"}
_NUMERICAL_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")


@cache
def code_version() -> str:
    """A hash of the source and the library versions that can change a number."""
    digest = hashlib.sha256(" ".join(map(version, _NUMERICAL_LIBRARIES)).encode())
    for path in sorted(PACKAGE.rglob("*.py")):
        if path.relative_to(PACKAGE).parts[0] not in _PRESENTATION:
            digest.update(path.read_bytes())
    return digest.hexdigest()


class Checkpoints:
    """The saved results of one function on one shared input."""

    def __init__(self, folder: str | Path, function: Callable[..., Any], shared: Any) -> None:
        self.folder = Path(folder)
        self.key = joblib.hash((code_version(), function.__module__, function.__name__, shared))

    def finished(self, jobs: Sequence[Any]) -> dict[int, Any]:
        """Results by position in `jobs`. A piece that a power cut left damaged is not finished."""
        results = {}
        for index, job in enumerate(jobs):
            with suppress(OSError):
                saved = self._path(job).read_bytes()
                if hashlib.sha256(saved[32:]).digest() == saved[:32]:
                    results[index] = pickle.loads(saved[32:])
        return results

    def keep(self, job: Any, result: Any) -> None:
        content = pickle.dumps(result)
        try:
            with atomic_path(self._path(job)) as scratch:
                scratch.write_bytes(hashlib.sha256(content).digest() + content)
        except OSError as error:
            raise GeneselError(
                f"Cannot save progress in {self.folder}: {error.strerror}. "
                "Mend that and run the same command again; finished work is kept."
            ) from None

    def _path(self, job: Any) -> Path:
        return self.folder / f"{joblib.hash((self.key, job))}.piece"
