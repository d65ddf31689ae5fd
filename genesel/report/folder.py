"""Run folders: their `run.json`, and replacing one run by the next without losing anything.

A folder is a finished run when it holds `run.json`, which lists the run's files. Work in
progress stays in its `.unfinished` subfolder.
"""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..errors import GeneselError
from ..storage import atomic_path, sha256
from .parameters import named_paths
from .terminal import tell

FORMAT_VERSION = 1
RECORD = "run.json"
PAGE, NOTEBOOK = "report.html", "report.ipynb"
UNFINISHED = ".unfinished"
_LARGEST_RECORD = 10_000_000  # bytes; a site of a thousand runs takes half
_LOCK_ATTEMPTS = 50
_USUAL_FILES = ("summary.csv", "genes.csv", "predictions.csv", "panel.json", "tables", "figures")


class RunFolder:
    """A finished run at `path`: its `record`, which is its `run.json`, and the `files` it lists."""

    SIGNS = (RECORD, PAGE, UNFINISHED)  # by which a folder looks like a run, finished or not

    def __init__(self, path: Path) -> None:
        self.path, self.record = path, _read_record(path / RECORD)
        self.files: dict[str, Any] = self.record["files"]
        # Those that were declared free of sample ids and sample-level values.
        self.shareable = [name for name, entry in self.files.items() if not entry["per_sample"]]

    def is_intact(self, name: str) -> bool:
        """Whether a file is there, and still as the run wrote it."""
        file = self.path / name
        return name in self.files and file.is_file() and sha256(file) == self.files[name]["sha256"]


def _read_record(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise GeneselError(f"{path.parent} is not a finished run: it has no {RECORD}.")
    if path.stat().st_size > _LARGEST_RECORD:
        raise GeneselError(f"{path} is over {_LARGEST_RECORD // 10**6} MB: no run's record is.")
    fault = "is damaged, or was not written by genesel."
    with suppress(ValueError, RecursionError, AttributeError, KeyError, TypeError):
        record = json.loads(path.read_bytes())
        if (found := record["format_version"]) > FORMAT_VERSION:
            fault = (
                f"has format {found}, and genesel reads up to {FORMAT_VERSION}. Upgrade genesel."
            )
        elif outside := [name for name in record["files"] if not is_inside(name)]:
            fault = f"lists a file outside its folder, {outside[0]!r}."
        elif isinstance(record["notebook"], str) and all(
            {"sha256", "per_sample"} <= entry.keys() for entry in record["files"].values()
        ):
            return record
    raise GeneselError(f"{path} {fault}")


def write_record(folder: Path, record: dict[str, Any], shareable: Collection[str]) -> None:
    """Write `run.json`, listing every file of `folder` with its hash."""
    files = {
        name: {"sha256": sha256(folder / name), "per_sample": name not in shareable}
        for name in _files(folder)
    }
    whole = {"format_version": FORMAT_VERSION, **record, "files": files}
    with atomic_path(folder / RECORD) as scratch:
        scratch.write_text(json.dumps(whole, indent=2) + "\n", encoding="utf-8")


def check_replaceable(out: Path, notebook: str, parameters: Mapping[str, Any]) -> None:
    """Refuse an output folder where this run would displace its own input or other work."""
    earlier = _read_record(out / RECORD) if (out / RECORD).exists() else {"files": {}}
    if earlier.get("notebook", notebook) != notebook:
        raise GeneselError(
            f"{out} holds the results of {earlier['notebook']}, which those of {notebook} "
            "would replace. Choose another output folder."
        )
    results = {(out / name).resolve() for name in (*_USUAL_FILES, NOTEBOOK, *earlier["files"])}
    for path in named_paths(parameters):
        if path.is_file() and path.resolve() in results:
            raise GeneselError(
                f"A result would take the place of the input {path}. Choose another output folder."
            )


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """An empty folder whose files, `run.json` among them, enter `out` if the block succeeds.

    Its sibling `checkpoints` outlives a failure. Another process that wants `out` waits.
    """
    if out.exists() and not out.is_dir():
        raise GeneselError(f"The output folder {out} is a file. Choose another name.")
    work = out / UNFINISHED
    made = [folder for folder in (work, out, *out.parents) if not folder.exists()]
    try:
        with _locked(work / "lock", out):
            staging = work / "staging"
            _move_in(out)  # a finished run that was killed on its way in
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                yield staging
                staging.rename(work / "ready")
                _move_in(out)
                shutil.rmtree(work / "checkpoints", ignore_errors=True)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    finally:
        _remove_empty([work / "checkpoints", work, *made])


@contextmanager
def _locked(path: Path, out: Path) -> Iterator[None]:
    lock = FileLock(path)
    for attempt in count():
        try:
            lock.acquire(timeout=1 if attempt == 0 else -1)
            break
        except Timeout:
            tell(f"Waiting for another run that is writing to {out}.")
        except (FileNotFoundError, FileExistsError):  # a run that ended just removed the folder
            if attempt > _LOCK_ATTEMPTS:
                raise
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()


def _move_in(out: Path) -> None:
    """Move the finished files into `out`. If this is cut short, calling it again completes it."""
    work = out / UNFINISHED
    ready = work / "ready"
    if (ready / RECORD).is_file():
        if (out / RECORD).exists():  # while files are swapped, this is no finished run
            (out / RECORD).replace(work / RECORD)
        if (work / RECORD).exists():
            for name, entry in RunFolder(work).files.items():
                if (out / name).is_file() and sha256(out / name) == entry["sha256"]:
                    (out / name).unlink()
                    _remove_empty(out / folder for folder in Path(name).parents[:-1])
                _keep_aside(out / name)
            (work / RECORD).unlink()  # before any new file arrives
        for name in [*_files(ready), RECORD]:
            for parent in reversed(Path(name).parents[:-1]):
                if (out / parent).is_symlink() or not (out / parent).is_dir():
                    _keep_aside(out / parent)
            _keep_aside(out / name)
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (ready / name).replace(out / name)
    shutil.rmtree(ready, ignore_errors=True)


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _keep_aside(path: Path) -> None:
    """Rename a file that genesel did not write, or that was edited since."""
    if path.exists() or path.is_symlink():
        names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        tell(f"{path} was not as genesel wrote it, so it is kept as {kept.name}.")


def _files(folder: Path) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in names if name != RECORD)


def is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
