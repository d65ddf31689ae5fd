"""How work travels to other processes and back, estimators defined in a notebook included."""

import io
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cached_property, lru_cache
from operator import attrgetter
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np

_LARGE = 1_000_000  # bytes of an array, from which workers share one copy
_SEEN: set[Path] = set()  # the parcels that this worker has opened


class Parcel:
    """What all jobs share, as bytes that Dask sends to each worker once and does not look into."""

    def __init__(self, content: Any) -> None:
        self._packed = cloudpickle.dumps(content)

    @cached_property
    def content(self) -> Any:
        return pickle.loads(self._packed)


class FileParcel:
    """The same for this machine: written once to a private folder, and read once by each worker."""

    def __init__(self, content: Any) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="genesel-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name)
        arrays: list[memoryview] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if is_large := buffer.raw().nbytes >= _LARGE:
                arrays.append(buffer.raw())
            return not is_large

        (self.folder / "rest").write_bytes(cloudpickle.dumps(content, 5, stays_inside))
        for number, array in enumerate(arrays):
            (self.folder / f"{number:09}.array").write_bytes(array)

    def __getstate__(self) -> dict[str, Any]:
        return {"folder": self.folder}

    @property
    def content(self) -> Any:
        return _opened(self.folder)


@lru_cache(maxsize=1)
def _opened(folder: Path) -> Any:
    _SEEN.add(folder)
    arrays = [np.memmap(path, mode="c") for path in sorted(folder.glob("*.array"))]
    return pickle.loads((folder / "rest").read_bytes(), buffers=arrays)


def remove_orphans() -> None:
    """Delete the parcels of a parent that was killed before it could."""
    for folder in list(_SEEN):
        shutil.rmtree(folder, ignore_errors=True)


def pack(result: Any) -> bytes:
    """A job's result for `pickle.loads`, in the process that asked for it or in a later one."""
    _ResultPickler(buffer := io.BytesIO()).dump(result)
    return buffer.getvalue()


class _ResultPickler(cloudpickle.Pickler):
    """Names a notebook's classes. A copy would replace them, cut off from its globals."""

    def reducer_override(self, obj: Any) -> Any:
        is_own = isinstance(obj, type | FunctionType) and obj.__module__ == "__main__"
        if is_own and "<" not in obj.__qualname__:
            return _from_notebook, (obj.__qualname__,)
        return super().reducer_override(obj)


def _from_notebook(name: str) -> Callable[..., Any]:
    return attrgetter(name)(sys.modules["__main__"])
