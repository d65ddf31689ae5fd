"""A limit on the whole of a network call. Socket timeouts cover neither DNS nor a slow drip."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from .. import catalogue
from ..errors import GeneselError

Result = TypeVar("Result")

DOWNLOAD_SECONDS = 4.0
_failed_downloads: set[str] = set()


def within(seconds: float, work: Callable[[], Result]) -> Result:
    """The result of `work`, or TimeoutError. Abandoned work never delays the process's exit."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(timeout=seconds)


def fetched(file_name: str) -> Path | None:
    """A download that a run can do without: tried once a process, and only briefly."""
    path = catalogue.cached(file_name)
    if path is None and file_name not in _failed_downloads:
        try:
            return within(DOWNLOAD_SECONDS, lambda: catalogue.fetch(file_name))
        except (GeneselError, TimeoutError):
            _failed_downloads.add(file_name)
    return path
