"""Executes a notebook in a running kernel, and writes it with its page."""

import builtins
import logging
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from papermill.translators import translate_parameters

from ..errors import GeneselError
from .export import body_of, is_shown, report_html, unlink_dead, without_colors
from .folder import NOTEBOOK, PAGE
from .notebook import read_cells


def execute(notebook: Path, parameters: dict[str, Any], kernel: Any) -> Any:
    """The notebook with its outputs. A failure that the user can mend is raised as its message."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    source = nbformat.read(notebook, as_version=4)
    where = {"km": kernel, "kernel_name": "python3", "language": "python"}
    quietly = dict(progress_bar=False, request_save_on_cell_execute=False, stderr_file=sys.stderr)
    try:
        return papermill.execute_notebook(source, None, parameters, **where, **quietly)
    except papermill.PapermillExecutionError as error:
        kind = getattr(builtins, error.ename, None)
        trace = without_colors("\n".join(error.traceback))
        # A subclass has its own name, but shows itself as a GeneselError.
        if trace.startswith("GeneselError:") or (kind and issubclass(kind, OSError | MemoryError)):
            raise GeneselError(error.evalue or "There is not enough memory.") from None
        raise GeneselError(f"{notebook.name} failed unexpectedly:\n{trace}") from None
    except DeadKernelError:
        raise GeneselError(
            f"The process running {notebook.name} was killed, most often for lack of memory. "
            "Run it again to continue, with fewer jobs at once (--jobs 1)."
        ) from None


def write_report(executed: Any, parameters: Mapping[str, Any], record: Any, folder: Path) -> None:
    """Write the notebook and its page, free of progress, warnings and local paths."""
    executed.metadata.pop("papermill", None)
    for cell in executed.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.source = translate_parameters("python3", "python", parameters)
        if cell.cell_type == "code":
            cell.outputs = list(filter(is_shown, cell.outputs))
    nbformat.write(executed, folder / NOTEBOOK)
    body = body_of(read_cells(folder / NOTEBOOK))
    # A page of another run, such as a comparison, may be yet to come.
    unlink_dead(body, lambda link: link.endswith(PAGE) or (folder / link).is_file())
    (folder / PAGE).write_text(report_html(body, record, files=[]), encoding="utf-8")
