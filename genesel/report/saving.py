"""The one step that writes a notebook's results into a run folder."""

import os
import platform
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import escape

from .. import __version__
from ..catalogue import DATASETS
from ..dataset import Dataset
from ..errors import GeneselError, counted, in_words
from ..io import write_csv
from ..plots.captions import marks_of
from ..storage import sha256
from .folder import RECORD, check_replaceable, is_inside, replacing, write_record
from .notebook import RUNNING_NOTEBOOK, SHIPPED, read_cells, repeat_command
from .parameters import named_paths, plain, portable
from .privacy import names_samples, smallest_group
from .session import SESSION, Kept, dataset_of, mixture, only_assigns
from .shown import Figure, Text, flat

_NO_FOLDER = "Nothing was written. To save the results, set `out` to a folder."
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "matplotlib")


class Saved(Text):
    """What was written. A notebook shows it, and a report does not."""

    kind = "saved"


def save(
    out: str | Path | None,
    notebook: str,
    result: Any = None,
    *,
    public: Mapping[str, Any] | None = None,
    private: Mapping[str, Any] | None = None,
    findings: Mapping[str, Any] | None = None,
    steps: Sequence[Any] = (),
) -> Saved:
    """Write a run folder: these files, the named tables and figures shown so far, and `run.json`.

    It refuses if any of them was made from other data, or with other parameters, than `result`.

    Parameters
    ----------
    out : str, Path or None
        The folder. With "" or None, nothing is written.
    notebook : str
        The notebook's name. A folder that holds another notebook's run is refused.
    result : Dataset, or a result that has one as `data`
    public, private : mapping
        Files by name: a DataFrame, text, bytes, a Path to copy, or something with `save(path)`.
        None is skipped. `genesel publish` takes only the public ones.
    findings : mapping
        The answer for the terminal and a site's index, such as `evidence.findings`.
    steps : list
        Estimators, fits, panels, tables and results, in the order that the notebook makes them,
        after the name of any variable that holds a choice as text. It also refuses if one has
        changed since a later one, or a table or figure below it, was made.
    """
    if not out:
        return Saved(False, escape(_NO_FOLDER))
    out = Path(out).expanduser()
    given = {name: Kept(content, True) for name, content in (public or {}).items()}
    given |= {name: Kept(content, False) for name, content in (private or {}).items()}
    running, data = os.environ.get(RUNNING_NOTEBOOK), dataset_of(result)
    # The command runs each cell once, in order.
    files = SESSION.files | given if running else SESSION.one_run(result, given, steps)
    files = {name: kept for name, kept in files.items() if kept.content is not None}
    if data:
        _check_fingerprints(result, given, findings)
        SESSION.check_data(result)
    if running not in SHIPPED:  # which restyle nothing, and need not draw twice
        files = {name: _restyled(kept) for name, kept in files.items()}
    source = running or _as_run(notebook)
    # The cells of a shipped notebook pass on every parameter as it is.
    parameters = SESSION.parameters if source in SHIPPED else _as_computed(result)
    notebook = Path(running or notebook).stem
    record = {"notebook": notebook} | _record(source, parameters, data, findings)
    check_replaceable(out, notebook, parameters)
    with replacing(out) as staging:
        for name, kept in files.items():
            _write(kept.content, name, staging)
        write_record(staging, record, [name for name in files if _is_public(files[name], data)])
    parts = sorted(name for name in files if not name.startswith(("tables/", "figures/")))
    for kind in ("table", "figure"):
        if n := sum(name.startswith(f"{kind}s/") for name in files):
            parts.append(counted(n, kind))
    return Saved(False, escape(f"Wrote {in_words([*parts, RECORD])} to {out}."))


def _record(source: str, parameters: dict[str, Any], data: Any, findings: Any) -> dict[str, Any]:
    """What `run.json` says of a run, whose code is in the notebook `source`."""
    if data and data.cautions:  # they must reach a site, whatever the notebook shows
        cautions = dict.fromkeys([*(findings or {}).get("cautions", ()), *data.cautions])
        findings = {**(findings or {}), "cautions": list(cautions)}
    named = {path.name: sha256(path) for path in named_paths(parameters) if path.is_file()}
    recorded = portable(parameters)
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "dataset": _described(data) if data else None,
        "parameters": recorded,
        "seed": recorded.get("seed"),
        "inputs": {**named, **(data.sources if data else {})},
        "versions": {"genesel": __version__, "Python": platform.python_version()}
        | {library: version(library) for library in _LIBRARIES},
        "command": repeat_command(source, recorded),
        "findings": plain(findings),
    }


def _restyled(kept: Kept) -> Kept:
    """A figure as it stands now, unless its Axes have since been cleared for another."""
    if not isinstance(figure := kept.shown, Figure):
        return kept
    if figure.marks and not figure.marks & marks_of(figure.ax.figure):
        return kept
    _, files, public = figure.rendered()
    return replace(kept, content=next(iter(files.values())), public=public)


def _check_fingerprints(
    result: Any, files: Mapping[str, Kept], findings: Mapping[str, Any] | None
) -> None:
    """Refuse findings or a panel from other data or genes than the result's.

    A panel that was calibrated, or that the result puts to the test, is from elsewhere by design.
    """
    records = {"the findings": findings or {}}
    for name, kept in files.items():
        made = getattr(kept.content, "provenance", None)
        is_tested = kept.content is getattr(result, "panel", None)
        if isinstance(made, Mapping) and "calibration" not in made and not is_tested:
            records[name] = made
    allowed = (None, dataset_of(result).fingerprint)
    if others := [name for name, made in records.items() if made.get("fingerprint") not in allowed]:
        raise mixture(f"{in_words(others)} came from other data than the result")
    columns = dataset_of(result).X.columns
    scored = [list(columns[fit.genes]) for fit in getattr(result, "final", {}).values()]
    others = [name for name, made in records.items() if made.get("gene_ids") not in [None, *scored]]
    if scored and others:
        raise mixture(f"{in_words(others)} has other genes than those that the result scored")


def _as_computed(result: Any) -> dict[str, Any]:
    """The notebook's parameters; but where the result was given another value, that value."""
    parameters, data = SESSION.parameters, dataset_of(result)
    if data is None:
        return parameters
    used = {**data.reading, **getattr(result, "parameters", {})}
    used["seed"] = used.get("random_state", parameters.get("seed"))
    if data.name in DATASETS and data.citation and parameters.get("dataset"):
        used["dataset"] = data.name
    # A result has these in another form than a notebook takes: as a count, or with more added.
    apart = {"measurable", "methods"}
    if getattr(result, "design", "drawn") != "drawn":
        apart.add("folds")
    # What it was not given may have gone into its methods, as `max_genes` does in `mice`.
    given = {key for key in used if isinstance(used[key], str | Real | list) and used[key] != []}
    return parameters | {name: used[name] for name in (given - apart) & parameters.keys()}


def _as_run(notebook: str) -> str:
    """A shipped notebook's name; or, if the kernel ran other code than it has, the copy's file."""
    names = set(SESSION.parameters)
    if not (names and (path := SHIPPED.get(notebook))):
        return notebook
    code = [cell["source"] for cell in read_cells(path) if cell["cell_type"] == "code"]
    shipped, run = (
        {source.strip() for source in sources if not set() < set(only_assigns(source)) <= names}
        for sources in (code, filter(str.strip, SESSION.cells))
    )
    if run == shipped:
        return notebook
    return Path(os.environ.get("JPY_SESSION_NAME") or notebook).with_suffix(".ipynb").name


def _write(content: Any, name: str, folder: Path) -> None:
    if not is_inside(name):
        raise GeneselError(f"The result {name!r} would lie outside the run's folder.")
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pd.DataFrame | pd.Series):
        write_csv(flat(pd.DataFrame(content)), path)
    elif isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif isinstance(content, Path):
        shutil.copyfile(content, path)
    elif hasattr(content, "save"):
        content.save(path)
    else:
        raise GeneselError(f"{name} must be a table, text or a Path, not {type(content).__name__}.")


def _is_public(kept: Kept, data: Dataset | None) -> bool:
    if isinstance(kept.content, pd.DataFrame | pd.Series):
        return kept.public and not names_samples("", flat(pd.DataFrame(kept.content)), data)
    is_text = isinstance(kept.content, str)
    return kept.public and not (is_text and names_samples(kept.content, data=data))


def _described(data: Dataset) -> dict[str, Any]:
    counts = {} if data.y is None else data.y.value_counts().sort_index()
    return {
        "name": data.name,
        "samples": data.X.shape[0],
        "genes": data.X.shape[1],
        "classes": {str(name): int(count) for name, count in counts.items()},
        "outcome": data.outcome.describe() if data.outcome_columns else None,
        "smallest_group": smallest_group(data),
        "fingerprint": data.fingerprint,
    }
