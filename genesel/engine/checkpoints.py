"""Finished pieces of work on disk, keyed by data, parameters and code."""

import dataclasses
import hashlib
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

from ..errors import GeneselError
from ..storage import PACKAGE, atomic_path, facts, sha256

_PRESENTATION = {"plots", "report", "cli"}
_NUMERICAL_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")


@cache
def code_version() -> str:
    """A hash of the source, gene lists and library versions that can change a number."""
    digest = hashlib.sha256(" ".join(map(version, _NUMERICAL_LIBRARIES)).encode())
    digest.update(repr(facts("genes")).encode())
    for path in sorted(PACKAGE.rglob("*.py")):
        if path.relative_to(PACKAGE).parts[0] not in _PRESENTATION:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def digest(value: Any) -> str:
    """A hash that is the same in every process, and changes with the code of users' estimators."""
    return str(_Hasher().hash(value))


class Checkpoints:
    """The saved results of the jobs that share a key."""

    def __init__(self, folder: str | Path, key: str) -> None:
        self.folder, self.key = Path(folder), (code_version(), key)

    def finished(self, jobs: Sequence[Any]) -> dict[int, bytes]:
        """Results by position in `jobs`. A piece that a power cut left damaged is not finished."""
        results = {}
        for index, job in enumerate(jobs):
            with suppress(OSError):
                saved = self._path(job).read_bytes()
                if hashlib.sha256(saved[32:]).digest() == saved[:32]:
                    results[index] = saved[32:]
        return results

    def keep(self, job: Any, content: bytes) -> None:
        try:
            with atomic_path(self._path(job)) as scratch:
                scratch.write_bytes(hashlib.sha256(content).digest() + content)
        except OSError as error:
            raise GeneselError(
                f"Cannot save progress in {self.folder}: {error.strerror}. "
                "Mend that and run the same command again; finished work is kept."
            ) from None

    def _path(self, job: Any) -> Path:
        return self.folder / f"{digest((self.key, job))}.piece"


class _Hasher(NumpyHasher):
    """joblib's hash knows code only by its name, which outlives an edit to a notebook's cell."""

    def __init__(self) -> None:
        super().__init__()
        self._described: set[int] = set()

    def memoize(self, obj: Any) -> None:
        if not isinstance(obj, tuple):  # whether equal tuples are one object varies between runs
            super().memoize(obj)

    def save(self, obj: Any) -> None:
        super().save(obj if type(obj) is str else self._essence(obj))

    def _essence(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType):
            name = f"{obj.__module__}.{obj.__qualname__}"
            is_new = id(obj) not in self._described
            self._described.add(id(obj))
            return (name, _definition(obj)) if is_new else name
        if isinstance(obj, CodeType):
            return obj.co_code, obj.co_consts, obj.co_names
        if isinstance(obj, ModuleType):
            return obj.__name__, _source_hash(obj.__name__)
        if isinstance(obj, frozenset):
            return sorted(map(digest, obj))
        if isinstance(obj, property | cached_property | staticmethod | classmethod):
            return tuple(getattr(obj, part, None) for part in ("fget", "func", "__func__"))
        is_ours = type(obj).__module__.startswith("genesel.")
        if is_ours and dataclasses.is_dataclass(obj) and not hasattr(obj, "get_params"):
            # Not what it has cached, which depends on what ran before. An estimator counts whole.
            return type(obj), [getattr(obj, field.name) for field in dataclasses.fields(obj)]
        return obj


def _definition(code: Any) -> Any:
    """What a class or a function does: its file or, if it has none, its parts."""
    if code.__module__ != "__main__" and "<" not in code.__qualname__:
        return _source_hash(code.__module__)
    if isinstance(code, type):
        members = {
            name: member
            for name, member in vars(code).items()
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        return code.__bases__, members
    used = {name: code.__globals__[name] for name in _names(code.__code__) & set(code.__globals__)}
    closure = [cell.cell_contents for cell in code.__closure__ or ()]
    return code.__code__, code.__defaults__, code.__kwdefaults__, closure, used


def _names(code: CodeType) -> set[str]:
    inner = (_names(part) for part in code.co_consts if isinstance(part, CodeType))
    return set(code.co_names).union(*inner)


def _source_hash(module: str) -> str:
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return sha256(path) if path.suffix == ".py" and path.is_file() else ""
