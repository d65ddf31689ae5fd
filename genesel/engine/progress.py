"""A progress bar: drawn in a notebook, and as text on standard error elsewhere."""

import io
import os
import sys
from html import escape
from typing import Any

from tqdm import tqdm

from .._kernels.jit import is_first_run

_COUNTS = "{desc}: {n_fmt}/{total_fmt}"
_TIMES = "{elapsed} gone, {remaining} left{postfix}"


def progress_bar(label: str, total: int, done: int, shown: bool) -> tqdm:
    options = {"desc": label, "total": total, "initial": done, "mininterval": 1, "smoothing": 0}
    if shown and is_first_run():
        options["postfix"] = "compiling for the first run"
    if shown and (jupyter := _jupyter()):
        return _NotebookBar(jupyter, file=io.StringIO(), **options)
    return tqdm(disable=not shown, bar_format=f"{_COUNTS} {{bar:20}} {_TIMES}", **options)


def _jupyter() -> Any:
    """IPython, if someone is looking at its notebook and not at papermill's terminal."""
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    if not (shell and hasattr(shell, "kernel")) or os.environ.get("GENESEL_NOTEBOOK"):
        return None
    by_papermill = any(cell.startswith("# Parameters\n") for cell in shell.user_ns.get("In", ()))
    return None if by_papermill else ipython


class _NotebookBar(tqdm):
    """The browser's own bar, which needs no widgets."""

    def __init__(self, jupyter: Any, **options: Any) -> None:
        self._output, self._is_drawn = jupyter.display.DisplayHandle(), False
        super().__init__(bar_format=f"{_COUNTS}, {_TIMES}", **options)

    def display(self, *_: Any, **__: Any) -> None:
        bar = f'<progress value="{self.n}" max="{self.total}"></progress> {escape(str(self))}'
        draw = self._output.update if self._is_drawn else self._output.display
        facts = {"genesel": {"kind": "progress"}}
        draw({"text/html": bar, "text/plain": str(self)}, raw=True, metadata=facts)
        self._is_drawn = True
