"""Every experiment of the two papers: one notebook run for each dataset, then their comparison."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..catalogue import DATASETS, open_dataset
from ..errors import GeneselError, check_choice, listing
from ..evaluation import Runner
from ..papers.datasets import ROWS, STAND_IN_PER_CLASS, Row, find_row
from ..papers.published import AUTHORS, FACTS
from .batch import Run, carry_out
from .notebook import Notebook
from .run import run_notebook
from .terminal import tell

PIECES = ".pieces"


def reproduce(
    paper: str | None = None,
    datasets: Sequence[str] | None = None,
    bundled: bool = False,
    quick: bool = False,
    out: str | Path = "reports/papers",
    n_jobs: int = -1,
    scheduler: str | None = None,
) -> Path:
    """Run the papers' experiments, and give the path of the page that compares them.

    The same call continues after an interruption, and repeats a finished dataset only if its
    data, parameters or code have changed. If some datasets fail, the others are still run and
    compared, and a GeneselError names the failures at the end.

    Parameters
    ----------
    paper : {"relieff-ga", "mice"}, optional
        By default each dataset runs under its own paper, and any other under both.
    datasets : list of catalogue names or files, optional
        By default the papers' own.
    bundled : bool, default False
        Use the bundled copies, and skip datasets that have none.
    quick : bool, default False
        A much smaller search, labelled as such.
    out : str or Path, default "reports/papers"
        Holds a folder for each run, and `comparison`.
    n_jobs, scheduler
        As in `Runner`.
    """
    if paper is not None:
        check_choice("paper", paper, AUTHORS)
    Runner(n_jobs, scheduler)  # refuses a bad value once, and not in every notebook
    root = Path(out)
    if root.is_file():
        raise GeneselError(f"The output folder {root} is a file. Choose another name.")
    runs, failed = _planned(paper, datasets, bundled, quick)
    for run in runs:
        pieces = (root / PIECES / run.folder).resolve()
        run.parameters.update(n_jobs=n_jobs, scheduler=scheduler or "", checkpoints=pieces)
    failed += carry_out(runs, root)

    # What earlier calls finished in this folder is compared too, unless it is out of date.
    usual = [run for name in _default_names(None) for run in _runs_for(name, None, bundled, quick)]
    latest = {run.folder: run for run in (*usual, *runs)}
    done = [root / name for name, run in latest.items() if run.is_finished(root)]
    comparison = root / _comparison(bundled, quick)
    if done:
        tell("Comparing the runs.")
        run_notebook("compare", {"runs": done}, comparison)
    if failed:
        rest = f" The others are compared in {comparison / 'report.html'}." if done else ""
        raise GeneselError(f"These failed, for the reasons above: {listing(failed, 20)}.{rest}")
    return comparison / "report.html"


def _planned(
    paper: str | None, datasets: Sequence[str] | None, bundled: bool, quick: bool
) -> tuple[list[Run], list[str]]:
    """The runs to make, and the names that are neither a dataset nor a readable file."""
    names = [datasets] if isinstance(datasets, str) else datasets or _default_names(paper)
    if not datasets and paper != "relieff-ga":
        tell("Skipping Ovary, which has no copy here: give its file with --datasets.")
    runs: dict[str, Run] = {}
    failed = []
    for name in map(str, names):
        try:
            if not (own := _runs_for(name, paper, bundled, quick)):
                tell(f"Skipping {name}: it has no bundled copy.")
            elif (copy := own[0].parameters["dataset"]) != name:
                tell(f"Using {copy} for {name}.")
            for run in own:
                if runs.setdefault(run.folder, run).parameters != run.parameters:
                    raise GeneselError(f"Another file has the same name as {name}. Rename one.")
        except GeneselError as error:
            if len(names) == 1:
                raise
            tell(str(error))
            failed.append(name)
    if not runs and not failed:
        raise GeneselError("Nothing is left to run: these datasets have no bundled copy.")
    return sorted(runs.values(), key=lambda run: run.notebook.name != "relieff_ga"), failed


def _comparison(bundled: bool, quick: bool) -> str:
    return f"comparison{'-bundled' * bundled}{'-quick' * quick}"


def _default_names(paper: str | None) -> list[str]:
    return [row.dataset for row in ROWS if row.dataset and paper in (None, row.paper)]


def _runs_for(name: str, paper: str | None, bundled: bool, quick: bool) -> list[Run]:
    """A dataset's runs; none if it needs a bundled copy and has none.

    A quick run has a folder of its own, so that it never replaces a full one.
    """
    copy, rows = name, [row for row in ROWS if name in (row.dataset, row.bundled)]
    if name not in DATASETS:
        rows = list(filter(None, [find_row(open_dataset(name))]))
    elif bundled and not DATASETS[name].bundled:
        copy = (rows and rows[0].bundled) or f"{name}-bundled"
        if copy not in DATASETS:
            return []
    own: Sequence[Row | None] = [row for row in rows if row.paper == paper] or rows
    runs = []
    for row in own or [None]:
        given: dict[str, Any] = {"dataset": copy, "back_to": _comparison(bundled, quick)}
        place = copy if copy in DATASETS else f"file-{Path(copy).name}"
        if row and row.stand_in and copy == row.bundled:
            given["per_class"] = STAND_IN_PER_CLASS
            place += f"-first{STAND_IN_PER_CLASS}"
        for each in [paper] if paper else [row.paper] if row else AUTHORS:
            notebook, search = Notebook(each.replace("-", "_")), FACTS["quick" if quick else "full"]
            runs.append(Run(notebook, given | search[each], f"{each}-{place}{'-quick' * quick}"))
    return runs
