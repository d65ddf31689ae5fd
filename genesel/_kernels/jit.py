"""The one decorator for compiled code."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

_CACHE_FOLDERS: set[Path] = set()


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a serial function that frees the GIL, cached on disk where a folder is writable.

    numba does not notice when a callee in another file changes, so kernels that call each other
    share a file.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)  # noqa: TID251
    with suppress(RuntimeError):  # neither the package nor the home folder is writable
        compiled._cache = _Cache(function)
        _CACHE_FOLDERS.add(Path(compiled._cache.cache_path))
    return compiled


# For functions that allocate nothing: counting references to their arrays can double their time.
step = kernel(_nrt=False)


def is_first_run() -> bool:
    """Whether no compiled kernel has been saved yet."""
    return not any(any(folder.glob("*.nbi")) for folder in _CACHE_FOLDERS)


class _Cache(FunctionCache):
    """A cache that is damaged or full costs a compilation, and stops nothing."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)
