"""Many runs from one YAML file."""

import hashlib
import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import GeneselError, check_choice, listing
from ..storage import sha256, shipped
from .folder import PAGE, is_intact, read_record
from .parameters import (
    declared,
    described,
    find_notebook,
    from_text,
    main_notebook,
    named_paths,
    portable,
    run_name,
)
from .run import run_notebook
from .yaml_text import parse_yaml, read_yaml


@dataclass(frozen=True)
class Run:
    """A notebook with its parameters, and its folder among those of other runs."""

    notebook: Path
    parameters: dict[str, Any]
    folder: str


def run_batch(path: str | Path, out: str | Path | None = None, again: bool = False) -> list[Path]:
    """Carry out the runs of a batch file, one after another, and give their reports.

    The whole file is checked first. A run that fails does not stop the others. Unless `again` is
    set, one that is already finished with the same inputs, parameters and code is kept.
    """
    path, here = Path(path), Path.cwd()
    batch, anchors = read_yaml(path)
    if not isinstance(batch, dict) or not isinstance(batch.get("runs"), list) or not batch["runs"]:
        raise GeneselError(f"{path} needs a list called `runs`, such as `runs: [dataset: nci60]`.")
    for key in set(batch) - anchors:  # such as `base: &base`, for `<<: *base`
        check_choice("batch key", key, ("out", "defaults", "runs"))
    root = Path(out) if out else path.parent / str(batch.get("out") or "reports")
    with chdir(path.parent):  # paths in the file are relative to it
        runs = _planned(batch["runs"], batch.get("defaults") or {})
        failed = carry_out(runs, here / root, again)
    if failed:
        raise GeneselError(
            f"{len(failed)} of {len(runs)} runs failed, for the reasons above: {listing(failed)}. "
            f"The other {len(runs) - len(failed)} are in {root}."
        )
    return [root / run.folder / PAGE for run in runs]


def carry_out(runs: Sequence[Run], root: Path, again: bool = False) -> list[str]:
    """Make the runs that are not finished yet, or all `again`, and name those that fail."""
    failed = []
    for number, run in enumerate(runs, 1):
        folder, key = root / run.folder, run_key(run.notebook, run.parameters)
        kept = not again and is_finished(folder, key)
        say(f"[{number}/{len(runs)}] {run.folder}{': already finished' * kept}")
        try:
            if not kept:
                run_notebook(run.notebook, run.parameters, folder, key=key)
        except GeneselError as error:
            say(str(error))
            failed.append(run.folder)
    return failed


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def parse_settings(notebook: str, settings: Sequence[str]) -> dict[str, Any]:
    """A notebook's parameters from words such as `dataset=khan` and `methods=[mice, mrmr]`."""
    path = find_notebook(notebook)
    known, given = described(path), {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise GeneselError(f"Write each parameter as NAME=VALUE, not {setting!r}.")
        is_text = not text.startswith(("[", "{")) or (
            name != "dataset" and name in known and known[name].types == {"str"}
        )
        given[name] = text if is_text else parse_yaml(text, name)[0]
    return from_text(path, given)


def _planned(entries: list[Any], defaults: Any) -> list[Run]:
    for entry in (defaults, *entries):
        if not isinstance(entry, dict):
            raise GeneselError(f"Expected `name: value` lines in the batch file, not {entry!r}.")
        if "out" in entry:
            raise GeneselError("`out` belongs at the top of the file; a run may have a `folder`.")
    runs: dict[str, Run] = {}
    known = {"notebook": None}
    for entry in entries:
        for run in _expanded(entry, defaults):
            if runs.setdefault(run.folder.casefold(), run) is not run:
                raise GeneselError(
                    f"Two runs would write to {run.folder!r}. Give one of them its own `folder`."
                )
            known |= declared(run.notebook)
    for name in defaults:
        check_choice("parameter in `defaults`", name, known)
    return list(runs.values())


def _expanded(entry: Mapping[str, Any], defaults: Mapping[str, Any]) -> list[Run]:
    """An entry's runs: one for each of its datasets. A list within the list is pooled."""
    given = dict(entry)
    name = given.pop("notebook", None) or defaults.get("notebook")
    name = name or main_notebook({**defaults, **given})
    notebook, folder = find_notebook(str(name)), given.pop("folder", None)
    if folder and (Path(str(folder)).anchor or ".." in Path(str(folder)).parts):
        raise GeneselError(f"The folder {folder!r} must lie inside the batch's `out`.")
    given = {key: defaults[key] for key in declared(notebook) if key in defaults} | given
    several = isinstance(given.get("dataset"), list)
    runs = []
    for each in [given | {"dataset": one} for one in given["dataset"]] if several else [given]:
        parameters = from_text(notebook, each)
        usual = run_name(notebook, parameters)
        place = f"{folder}/{usual}" if folder and several else str(folder or usual)
        runs.append(Run(notebook, parameters, place))
    return runs


def run_key(notebook: Path, parameters: Mapping[str, Any]) -> str:
    """A digest of all that decides a run's result, for `run_notebook` to record."""
    from ..evaluation import code_version

    files = [notebook]
    for path in (shipped("data"), *named_paths(parameters)):
        files += sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    parts = [__version__, code_version(), portable(parameters), *map(sha256, files)]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def is_finished(folder: Path, key: str) -> bool:
    """Whether a folder holds the intact results of the run with this key."""
    with suppress(GeneselError):
        record = read_record(folder)
        files = record["files"]
        return record.get("key") == key and all(is_intact(folder, name, record) for name in files)
    return False
