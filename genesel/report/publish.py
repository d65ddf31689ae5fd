"""Finished runs as a static website.

Nothing is searched for sample ids. A published page is built anew from the notebook's prose and
the outputs that a Page showed as free of sample-level data, and files are copied on the same rule.
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
import pandas as pd
from markupsafe import Markup

from ..errors import GeneselError, counted
from . import markup
from .cross_run import compare
from .export import render, report_html
from .folder import (
    RECORD,
    check_replaceable,
    is_intact,
    read_record,
    replacing,
    shareable_files,
    write_record,
)

_SITE = "publish"  # in place of a notebook's name, in the site's own run.json
_PAGE = "report.html"


@dataclass(frozen=True)
class Site:
    """A published site: its first page, and the files left out of each run."""

    index: Path
    left_out: dict[str, list[str]]

    def __str__(self) -> str:
        lines = [
            f"Left out of {run}: {', '.join(files)}."
            for run, files in self.left_out.items()
            if files
        ]
        return "\n".join([*lines, f"Site: {self.index}"])


def publish(
    folders: Iterable[str | Path],
    out: str | Path = "site",
    title: str = "Gene selection reports",
    with_samples: bool = False,
) -> Site:
    """Make a static site of finished runs, with an index that compares them.

    Parameters
    ----------
    folders : iterable of str or Path
        Run folders, or folders that hold runs at any depth.
    out : str or Path
        The site's folder. An earlier site there is replaced; other files stay.
    with_samples : bool
        Publish everything, sample ids and sample-level data included.
    """
    out, runs = Path(out), _find_runs(folders)
    check_replaceable(out, _SITE, {})
    for name, folder in runs.items():
        if (out / name).resolve() == folder.resolve():
            raise GeneselError(f"The site would overwrite the run {folder}. Choose another --out.")
    records = {name: read_record(folder) for name, folder in runs.items()}
    with replacing(out) as site:
        left_out = {
            name: _copy_files(folder, records[name], site / name, with_samples)
            for name, folder in runs.items()
        }
        pages = {site / name / _PAGE for name in runs}
        for name, folder in runs.items():
            left_out[name] += _write_page(folder, records[name], site, name, pages, with_samples)
        summaries = {name: path for name in runs if (path := site / name / "summary.csv").exists()}
        comparison = compare(summaries, site)
        sections = [
            ("runs", "Runs"),
            ("comparison", "Comparison"),
            ("left-out", "What is left out"),
        ]
        index = render(
            "index.html.j2",
            title=title,
            contents=[each for each in sections if comparison or each[0] != "comparison"],
            runs=Markup(_runs_table(records)),
            comparison=Markup(comparison),
            left_out=left_out,
            with_samples=with_samples,
        )
        (site / "index.html").write_text(index, encoding="utf-8")
        (site / ".nojekyll").touch()  # GitHub Pages then serves the files as they are
        write_record(site, {"notebook": _SITE}, ())
    return Site(out / "index.html", left_out)


def _find_runs(folders: Iterable[str | Path]) -> dict[str, Path]:
    """The runs by their place on the site, where those of one folder keep their arrangement."""
    runs: dict[str, Path] = {}
    for given in map(Path, folders):
        found = [
            path.parent
            for path in sorted(given.rglob(RECORD), key=lambda path: path.parent.parts)
            if not any(part.startswith(".") for part in path.relative_to(given).parts)
            and read_record(path.parent)["notebook"] != _SITE
        ]
        if not found:
            raise GeneselError(f"{given} holds no finished run: there is no {RECORD} of one in it.")
        top = given.resolve().name if given in found else ""
        new = [path for path in found if not any(map(path.samefile, runs.values()))]
        taken = {name.casefold() for name in runs}
        for copy in count(1):
            prefix = top if copy == 1 else f"{given.resolve().name}-{copy}"
            named = {(prefix / path.relative_to(given)).as_posix(): path for path in new}
            if taken.isdisjoint(name.casefold() for name in named):
                runs |= named
                break
    return runs


def _copy_files(folder: Path, record: dict[str, Any], to: Path, with_samples: bool) -> list[str]:
    """Copy what may be published, and name the rest."""
    left_out = []
    to.mkdir(parents=True, exist_ok=True)
    for name in record["files"]:
        if name == _PAGE:
            continue
        if not with_samples and name not in shareable_files(record):
            left_out.append(name)
        elif not is_intact(folder, name, record):
            left_out.append(f"{name} (changed or removed since the run)")
        else:
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, to / name)
    return left_out


def _write_page(
    folder: Path, record: dict[str, Any], site: Path, name: str, pages: set[Path], whole: bool
) -> list[str]:
    """Write a run's page, and say what it lacks."""
    notebook = nbformat.v4.new_notebook()  # plain papermill leaves none in the folder
    if "report.ipynb" in record["files"]:
        try:
            notebook = nbformat.read(folder / "report.ipynb", as_version=4)
        except (ValueError, nbformat.ValidationError):
            raise GeneselError(f"{folder / 'report.ipynb'} is damaged. Repeat the run.") from None
    withheld = 0 if whole else _withhold(notebook)
    target, known = site / name, {page.resolve() for page in pages}
    html = report_html(
        notebook,
        record,
        lambda link: (target / link).is_file() or (target / link).resolve() in known,
        home="../" * len(Path(name).parts) + "index.html",
        files=[file for file in record["files"] if (target / file).is_file()],
    )
    (target / _PAGE).write_text(html, encoding="utf-8")
    return [f"{counted(withheld, 'part')} of the page"] if withheld else []


def _withhold(notebook: Any) -> int:
    """Drop the code, and put a notice in place of each output that is not known to be safe."""
    withheld = 0
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        cell.source = ""
        for place, output in enumerate(cell.outputs):
            facts = output.get("metadata", {}).get("genesel", {})
            if facts.get("per_sample", True):
                withheld += 1
                kind = facts["kind"] if facts.get("kind") in ("figure", "table") else "passage"
                notice = f"A {kind} that may show single samples is left out of this page."
                html = {"text/html": f'<p class="left-out">{notice}</p>'}
                cell.outputs[place] = nbformat.v4.new_output("display_data", html)
    return withheld


def _runs_table(records: dict[str, dict[str, Any]]) -> str:
    rows = []
    for name, record in records.items():
        data = record.get("dataset") or {}
        classes = ", ".join(f"{label} ({n})" for label, n in data.get("classes", {}).items())
        rows.append(
            {
                "Run": name,
                "Notebook": record["notebook"],
                "Dataset": data.get("name"),
                "Samples": data.get("samples"),
                "Genes": data.get("genes"),
                "Classes": classes or None,
                "Finished": record.get("finished", "")[:10] or None,
            }
        )
    counts = dict.fromkeys(("Samples", "Genes"), "{:,.0f}")
    links = {"Run": [f"./{quote(name)}/{_PAGE}" for name in records]}
    return markup.table(pd.DataFrame(rows), "Each name opens that run's report.", counts, links)
