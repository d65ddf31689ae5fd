"""Runs a notebook through papermill into a run folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .folder import PAGE, RECORD, RunFolder, check_replaceable, replacing, write_record
from .kernel import running_kernel
from .notebook import Notebook
from .parameters import portable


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
    notebook, out = Notebook(name), Path(out).expanduser()
    given = notebook.checked(parameters)
    check_replaceable(out, notebook.name, given)
    with replacing(out) as staging:
        checkpoints = given.get("checkpoints") or str(staging.resolve().with_name("checkpoints"))
        ours = {"out": str(staging.resolve()), "checkpoints": checkpoints}
        injected = given | {each: ours[each] for each in ours if each in notebook.defaults}
        with running_kernel(notebook, notebook.defaults | given) as kernel:
            # This process, the kernel and its workers each take seconds over imports. They overlap.
            from .execute import execute, write_report

            executed = execute(notebook.path, injected, kernel)

        saved = RunFolder(staging) if (staging / RECORD).exists() else None
        record = saved.record if saved else dict(notebook=notebook.name, parameters=portable(given))
        write_report(executed, portable(given), record, staging)
        record |= {"key": key} if key else {}
        write_record(staging, record, saved.shareable if saved else ())
    return out / PAGE
