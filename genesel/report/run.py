"""Runs a notebook through papermill into a run folder."""

import builtins
import logging
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import GeneselError
from .folder import NOTEBOOK, PAGE, RECORD, RunFolder, check_replaceable, replacing, write_record
from .kernel import running_kernel
from .notebook import RUNNING_NOTEBOOK, SHIPPED, Notebook, read_cells
from .parameters import portable

_EXPORT = f"{__package__}.export"
# Collecting garbage would walk again and again through all that the imports and figures made.
_FIRST = (
    "import gc; gc.disable(); from genesel.evaluation import Runner; gc.freeze(); gc.enable(); "
    "gc.set_threshold(700, 10, 100); Runner({!r}).start()"
)


def run_notebook(
    name: str | Path, parameters: Mapping[str, Any], out: str | Path, *, key: str = ""
) -> Path:
    """Run a notebook, and put its report and result files into a folder.

    An earlier run in that folder is replaced only once this one has succeeded. After a failure
    or an interruption, the same call continues from the pieces that were finished.

    Parameters
    ----------
    name : str or Path
        The name of a shipped notebook, such as "select_panel", or the path of any notebook.
    parameters : mapping
        Values for names in the notebook's `parameters` cell.
    out : str or Path
        The run folder.
    key : str, optional
        Kept in `run.json`, for the caller to recognise the run by.

    Returns
    -------
    Path
        The report, `report.html` in `out`.
    """
    notebook, out = Notebook(name), Path(out)
    given = notebook.checked(parameters)
    check_replaceable(out, notebook.name, given)
    with replacing(out) as staging:
        checkpoints = given.get("checkpoints") or str(staging.resolve().with_name("checkpoints"))
        ours = {"out": str(staging.resolve()), "checkpoints": checkpoints}
        executed = _execute(notebook, given | {k: ours[k] for k in ours if k in notebook.defaults})

        saved = RunFolder(staging) if (staging / RECORD).exists() else None
        record = saved.record if saved else dict(notebook=notebook.name, parameters=portable(given))
        _write_report(executed, portable(given), record, staging)
        write_record(
            staging, record | {"key": key} if key else record, saved.shareable if saved else ()
        )
    return out / PAGE


def _write_report(
    executed: Any, parameters: Mapping[str, Any], record: Mapping[str, Any], folder: Path
) -> None:
    """Write the notebook and its page, free of progress, warnings and local paths."""
    import nbformat
    from papermill.translators import translate_parameters

    from .export import is_shown, report_html, without_dead_links

    executed.metadata.pop("papermill", None)
    for cell in executed.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.source = translate_parameters("python3", "python", parameters)
        if cell.cell_type == "code":
            cell.outputs = list(filter(is_shown, cell.outputs))
    nbformat.write(executed, folder / NOTEBOOK)
    html = report_html(read_cells(folder / NOTEBOOK), record, files=[])
    # A page of another run, such as a comparison, may be yet to come.
    html = without_dead_links(html, lambda link: link.endswith(PAGE) or (folder / link).is_file())
    (folder / PAGE).write_text(html, encoding="utf-8")


def _execute(notebook: Notebook, parameters: dict[str, Any]) -> Any:
    is_shipped = notebook.path in SHIPPED.values()
    variables = {RUNNING_NOTEBOOK: notebook.name if is_shipped else str(notebook.path)}
    # This process, the kernel and its workers each take seconds over imports. They overlap.
    wanted = notebook.defaults | parameters
    n_jobs = 1 if wanted.get("scheduler") else wanted.get("n_jobs", 1)
    first = _FIRST.format(n_jobs) * is_shipped
    with running_kernel(variables, first) as kernel, ThreadPoolExecutor(1) as background:
        import nbformat
        import papermill
        from nbclient.exceptions import DeadKernelError

        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        try:
            return papermill.execute_notebook(
                nbformat.read(notebook.path, as_version=4),
                None,
                parameters,
                kernel_name="python3",
                language="python",
                km=kernel,
                progress_bar=False,
                request_save_on_cell_execute=False,
                stderr_file=sys.stderr,
                on_notebook_start=lambda **_: background.submit(import_module, _EXPORT),
            )
        except papermill.PapermillExecutionError as error:
            raise _explained(error, notebook.path) from None
        except DeadKernelError:
            raise GeneselError(
                f"The process running {notebook.path.name} was killed, most often for lack of "
                "memory. Run it again to continue, with fewer jobs at once (--jobs 1)."
            ) from None


def _explained(error: Any, notebook: Path) -> GeneselError:
    kind = getattr(builtins, error.ename, None)
    trace = import_module(_EXPORT).without_colors("\n".join(error.traceback))
    # A subclass has its own name, but shows itself as a GeneselError.
    if trace.startswith("GeneselError:") or (kind and issubclass(kind, OSError | MemoryError)):
        return GeneselError(error.evalue or "There is not enough memory.")
    return GeneselError(f"{notebook.name} failed unexpectedly:\n{trace}")
