"""Many runs from one YAML file."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import GeneselError, check_choice, listing
from ..storage import sha256, shipped
from .folder import PAGE, RunFolder, is_inside
from .notebook import Notebook, main_notebook
from .parameters import named_paths, portable
from .run import run_notebook
from .terminal import tell
from .yaml_text import parse_yaml

_LARGEST_FILE = 1_000_000  # bytes


@dataclass(frozen=True)
class Run:
    """A notebook with its parameters, and its folder among those of other runs."""

    notebook: Notebook
    parameters: dict[str, Any]
    folder: str

    def key(self) -> str:
        """A digest of all that decides the result, for `run_notebook` to record."""
        from ..evaluation import code_version

        files = [self.notebook.path]
        for path in (shipped("data"), *named_paths(self.parameters)):
            files += sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
        parts = [__version__, code_version(), portable(self.parameters), *map(sha256, files)]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def is_finished(self, root: Path) -> bool:
        """Whether its folder holds the intact results of this very run."""
        with suppress(GeneselError):
            found = RunFolder(root / self.folder)
            return found.record.get("key") == self.key() and all(map(found.is_intact, found.files))
        return False


def run_batch(path: str | Path, out: str | Path | None = None, again: bool = False) -> list[Path]:
    """Carry out the runs of a batch file, one after another, and give their reports.

    The whole file is checked first. A run that fails does not stop the others. Unless `again` is
    set, one that is already finished with the same inputs, parameters and code is kept.
    """
    from ..io import blaming, read_text

    path, here = Path(path), Path.cwd()
    with blaming(path):
        text = read_text(path, _LARGEST_FILE)
    batch, anchors = parse_yaml(text, str(path))
    if not isinstance(batch, dict) or not isinstance(batch.get("runs"), list) or not batch["runs"]:
        raise GeneselError(f"{path} needs a list called `runs`, such as `runs: [dataset: nci60]`.")
    for key in set(batch) - anchors:  # such as `base: &base`, for `<<: *base`
        check_choice("batch key", key, ("out", "defaults", "runs"))
    root = Path(out or path.parent / Path(str(batch.get("out") or "reports")).expanduser())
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
        kept = not again and run.is_finished(root)
        tell(f"[{number}/{len(runs)}] {run.folder}{': already finished' * kept}")
        try:
            if not kept:
                run_notebook(run.notebook.path, run.parameters, root / run.folder, key=run.key())
        except GeneselError as error:
            tell(str(error))
            failed.append(run.folder)
    return failed


def parse_settings(notebook: Notebook, settings: Sequence[str]) -> dict[str, Any]:
    """Texts by name, from words such as `dataset=khan` and `methods=[mice, mrmr]`."""
    known, given = notebook.parameters, {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise GeneselError(f"Write each parameter as NAME=VALUE, not {setting!r}.")
        is_text = not text.startswith(("[", "{")) or (
            name != "dataset" and name in known and known[name].types == {"str"}
        )
        given[name] = text if is_text else parse_yaml(text, name)[0]
    return given


def _planned(entries: list[Any], defaults: Any) -> list[Run]:
    for entry in (defaults, *entries):
        if not isinstance(entry, dict):
            raise GeneselError(f"Expected `name: value` lines in the batch file, not {entry!r}.")
        if "out" in entry:
            raise GeneselError("`out` belongs at the top of the file; a run may have a `folder`.")
    runs: dict[str, Run] = {}
    for run in (run for entry in entries for run in _expanded(entry, defaults)):
        if runs.setdefault(Path(run.folder).as_posix().casefold(), run) is not run:
            raise GeneselError(
                f"Two runs would write to {run.folder!r}. Give one its own `folder`."
            )
    known = dict.fromkeys(name for run in runs.values() for name in run.notebook.parameters)
    for name in defaults:
        check_choice("parameter in `defaults`", name, ["notebook", *known])
    return list(runs.values())


def _expanded(entry: Mapping[str, Any], defaults: Mapping[str, Any]) -> list[Run]:
    """An entry's runs: one for each of its datasets. A list within the list is pooled."""
    given = dict(entry)
    name = given.pop("notebook", None) or defaults.get("notebook")
    notebook = Notebook(str(name or main_notebook({**defaults, **given})))
    if (folder := given.pop("folder", None)) and not is_inside(str(folder)):
        raise GeneselError(f"The folder {folder!r} must lie inside the batch's `out`.")
    given = {key: defaults[key] for key in notebook.parameters if key in defaults} | given
    several = isinstance(given.get("dataset"), list)
    if several and not given["dataset"]:
        raise GeneselError("A run has an empty list as its `dataset`. Name one, or remove the run.")
    runs = []
    for each in [given | {"dataset": one} for one in given["dataset"]] if several else [given]:
        parameters = notebook.from_text(each)
        usual = notebook.folder_for(parameters)
        place = f"{folder}/{usual}" if folder and several else str(folder or usual)
        runs.append(Run(notebook, parameters, place))
    return runs
