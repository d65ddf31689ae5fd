"""The one decorator for compiled code."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.core import event

COMPILE_NOTICE = "genesel is compiling its kernels. Later runs reuse them if it can save them."


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a serial function that frees the GIL, cached on disk where a folder is writable.

    numba does not notice when a callee in another file changes, so kernels that call each other
    share a file.
    """
    if function is None:
        return partial(kernel, **options)
    compiler = partial(numba.njit, nogil=True, error_model="numpy", **options)  # noqa: TID251
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # neither the package nor the home folder is writable
        return compiler()(function)


class _CompileNotice(event.Listener):
    """Says once why the first run pauses."""

    given = False

    def on_start(self, started: event.Event) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith(__package__)
        if ours and not self.given:
            self.given = True
            print(COMPILE_NOTICE, file=sys.stderr, flush=True)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
