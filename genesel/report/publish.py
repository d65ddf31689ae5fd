"""Finished runs as a static website.

A published page is built anew from the notebook's prose and the outputs that it marked as public,
and files are copied on the same rule. Each folder of a site is itself a run that can be published.
"""

import fnmatch
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup

from ..errors import GeneselError, counted
from ..outcomes.disclosure import too_few
from ..panel.file import read as read_panel
from .export import body_of, content, facts, is_shown, outputs_of, report_html, unlink_dead
from .findings import executed_cells, findings_of
from .folder import NOTEBOOK, PAGE, RECORD, RunFolder, check_replaceable, replacing, write_record
from .notebook import Cell, repeat_command
from .parameters import portable
from .site_index import PANEL_MARKS, maker_of, write_index
from .templates import render

Runs = dict[str, RunFolder]

_SITE = "publish"  # in place of a notebook's name, in the site's own run.json
_FIELDS = ("notebook", "finished", "dataset", "seed", "versions")  # of a run's record, published
_TOO_FEW = (
    "A class or cohort has fewer than five patients, or fewer than five had an event. Only the "
    "overall result is published: read the run's own report, and its cautions, before using it."
)


@dataclass(frozen=True)
class Site:
    """A published site: its first page, what was left out of each run, and the folders skipped."""

    index: Path
    left_out: dict[str, list[str]]
    skipped: list[str]

    def __str__(self) -> str:
        left_out = {run: ", ".join(parts) for run, parts in self.left_out.items() if parts}
        lines = [f"Left out of {run}: {parts}." for run, parts in left_out.items()]
        return "\n".join([*lines, *self.skipped, f"Site: {self.index}"])


def publish(
    folders: Iterable[str | Path],
    out: str | Path = "site",
    title: str = "Gene selection reports",
    with_samples: bool = False,
) -> Site:
    """Make a static site of finished runs, with an index that says what each found.

    Parameters
    ----------
    folders : iterable of str or Path
        Run folders, or folders that hold runs at any depth.
    out : str or Path
        The site's folder. An earlier site there is replaced; other files stay.
    with_samples : bool
        Publish everything, sample ids and sample-level data included.
    """
    out, skipped = Path(out), list[str]()
    check_replaceable(out, _SITE, {})
    earlier = RunFolder(out).files if (out / RECORD).exists() else {}
    runs = _find_runs(folders, {(out / name).resolve() for name in earlier}, skipped)
    for place in {part for name in runs for part in (Path(name), *Path(name).parents[:-1])}:
        if (out / place / RECORD).exists() and (place / RECORD).as_posix() not in earlier:
            raise GeneselError(
                f"The site would write into the run {out / place}. Choose another --out."
            )
    records, left_out = {}, {}
    with replacing(out) as site:
        for name, run in runs.items():
            records[name], left_out[name] = _publish_run(run, site / name, with_samples)
        for name in reversed(runs):  # a run lists the files of any run inside it
            _finish_run(site, name, records, with_samples)
        write_index(site, records, title=title, left_out=left_out, with_samples=with_samples)
        (site / ".nojekyll").touch()  # GitHub Pages then serves the files as they are
        write_record(site, {"notebook": _SITE}, ())
    return Site(out / "index.html", left_out, skipped)


def _find_runs(folders: Iterable[str | Path], own: set[Path], skipped: list[str]) -> Runs:
    """The runs by their place on the site, where those of one folder keep their arrangement."""
    runs: Runs = {}
    for given in map(Path, folders):
        if not (found := _runs_in(given, own, skipped)):
            raise GeneselError(" ".join([f"{given} holds no finished run.", *skipped]))
        new = [run for run in found if not any(run.path.samefile(r.path) for r in runs.values())]
        for copy in count(1):
            top = given.resolve().name
            prefix = f"{top}-{copy}" if copy > 1 else top if found[0].path == given else ""
            named = {(prefix / run.path.relative_to(given)).as_posix(): run for run in new}
            if set(map(str.casefold, runs)).isdisjoint(map(str.casefold, named)):
                runs |= named
                break
    return runs


def _runs_in(given: Path, own: set[Path], skipped: list[str]) -> list[RunFolder]:
    """The runs below a folder, but for the copies in the site that is about to be replaced."""
    signs = (path for name in RunFolder.SIGNS for path in given.rglob(name))
    found = []
    for folder in sorted({path.parent for path in signs if path.resolve() not in own}):
        try:
            if not any(part.startswith(".") for part in folder.relative_to(given).parts):
                found.append(RunFolder(folder))
        except GeneselError as error:
            skipped.append(f"Skipped: {error}")
    return [run for run in found if run.record["notebook"] != _SITE]


def _publish_run(run: RunFolder, target: Path, whole: bool) -> tuple[dict[str, Any], list[str]]:
    """Copy what may be published and write the page. Gives the public record, and what it lacks."""
    shown, public, left_out = _public_record(run), run.shareable, []
    if brief := not whole and _has_small_group(run.record):
        shown, public = _in_brief(shown), [file for file in public if file == "summary.csv"]
    target.mkdir(parents=True, exist_ok=True)
    for file in run.files:
        if file == PAGE and not (file in public and run.is_intact(file)):
            continue
        if (whole or file in public or file == NOTEBOOK) and not run.is_intact(file):
            left_out.append(f"{file} (changed or removed since the run)")
        elif whole or file in public:
            (target / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(run.path / file, target / file)
        else:
            left_out.append(file)
    if not (target / PAGE).exists():  # as it does, if the run was published before
        cells = [] if brief else executed_cells(run)
        if not whole and (withheld := _withhold(cells)):
            left_out.append(f"{counted(withheld, 'part')} of the page")
        files = [file for file in run.files if (target / file).is_file()]
        if cells:  # tables and figures are downloaded from where they stand
            files = [file for file in files if not file.startswith(("tables/", "figures/"))]
        html = report_html(
            body_of(cells), shown, home=True, files=files, unsaid=_unsaid(shown, cells)
        )
        (target / PAGE).write_text(html, encoding="utf-8")
    return shown, left_out


def _finish_run(site: Path, name: str, records: dict[str, dict[str, Any]], whole: bool) -> None:
    """Once every run is in place, links between them can be made and checked."""
    target, root = site / name, "../" * len(Path(name).parts)
    page: Any = BeautifulSoup((target / PAGE).read_text(encoding="utf-8"), "html.parser")
    page.select_one("a.home")["href"] = f"{root}index.html"
    for earlier in page.select("header .maker"):
        earlier.decompose()
    link = render("maker.html.j2", root=root, maker=maker_of(name, records))
    page.header.append(BeautifulSoup(link, "html.parser"))
    unlink_dead(page.main, lambda link: (target / link).is_file())
    (target / PAGE).write_text(str(page), encoding="utf-8")
    names = [path.relative_to(target).as_posix() for path in target.rglob("*")]
    write_record(target, records[name], () if whole else names)


def _public_record(run: RunFolder) -> dict[str, Any]:
    """The record without the names of folders."""
    record = run.record
    parameters = portable(record.get("parameters", {}), keep_relative=False)
    shown = {field: record[field] for field in _FIELDS if field in record}
    if words := shlex.split(record.get("command", "")):
        own = words[1] == "notebook" and words[2].endswith(".ipynb")
        shown["command"] = repeat_command(record["notebook"] + ".ipynb" * own, parameters)
    return shown | {
        "parameters": parameters,
        "inputs": {Path(name).name: hashed for name, hashed in record.get("inputs", {}).items()},
        "panels": record.get("panels") or _panel_marks(run),
        "findings": findings_of(run),
    }


def _panel_marks(run: RunFolder) -> list[str]:
    """The hash and the checksum of each panel that a run saved, by which validations name it."""
    marks = [run.record.get("panel_sha256")]  # in a site of release 0.2
    for name in fnmatch.filter(run.files, "panel*.json"):
        marks.append(run.files[name]["sha256"])
        with suppress(GeneselError):
            marks.append(read_panel(run.path / name)["checksum"])
    return list(filter(None, marks))


def _has_small_group(record: dict[str, Any]) -> bool:
    data = record.get("dataset") or {}
    sizes = [data.get("smallest_group", 0), data.get("samples", 0)]
    # Nothing can be learnt from so few, so only a validation of them has results about patients.
    if too_few(sizes[1]) and record["notebook"] != "validate":
        return False
    return any(map(too_few, [*sizes, *data.get("classes", {}).values()]))


def _in_brief(record: dict[str, Any]) -> dict[str, Any]:
    """A record without its groups. Nearly every part of a page describes each class."""
    data = {name: record["dataset"][name] for name in ("name", "samples", "genes")}
    overall = ("verdict", "held_out", "genes", "training_samples") * (not too_few(data["samples"]))
    overall += PANEL_MARKS
    found = {name: found for name, found in record["findings"].items() if name in overall}
    return record | {"dataset": data, "findings": found | {"answer": "", "cautions": [_TOO_FEW]}}


def _withhold(cells: list[Cell]) -> int:
    """Drop the code, and put a notice in place of each output that is not marked as public."""
    withheld = 0
    for cell in cells:
        if cell["cell_type"] != "code":
            continue
        cell["source"], cell["outputs"] = "", list(filter(is_shown, cell["outputs"]))
        for place, output in enumerate(cell["outputs"]):
            if facts(output)["per_sample"]:
                withheld += 1
                kind = {"figure": "A figure", "table": "A table"}.get(facts(output)["kind"])
                notice = f"{kind or 'An output'} that may show single samples is left out here."
                html = f'<p class="left-out">{notice}</p>'
                cell["outputs"][place] = {"data": {"text/html": html}}
    return withheld


def _unsaid(record: dict[str, Any], cells: list[Cell]) -> dict[str, Any]:
    """The findings that the page would otherwise lack."""
    said, found = " ".join(" ".join(map(content, outputs_of(cells))).split()), record["findings"]
    cautions = [each for each in found["cautions"] if " ".join(each.split()) not in said]
    return {"answer": "" if said else found.get("answer"), "cautions": cautions}
