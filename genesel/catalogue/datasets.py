"""The catalogue's entries, and opening a dataset by name or by path."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError, check_choice
from ..io import read, read_matrix
from ..storage import facts, sha256, shipped
from . import studies
from .downloads import DOWNLOADS, cached, fetch


@dataclass(frozen=True)
class Entry:
    """What is known of a dataset without loading it.

    `files` are its downloads, and `label` is its column of classes where some samples lack one.
    """

    title: str
    citation: str
    platform: str
    scale: str
    samples: int
    genes: int
    classes: int
    label: str = ""
    files: Sequence[str] = ()
    notes: Sequence[str] = ()
    cautions: Sequence[str] = ()

    @property
    def bundled(self) -> bool:
        return not self.files


DATASETS = {name: Entry(**fields) for name, fields in facts("catalogue").items()}


def load(name: str, **reading: Any) -> Dataset:
    """A public dataset, with its values as the source has them.

    Parameters
    ----------
    name : str
        One of the names that `genesel datasets` lists. `nci60`, the `breast-` cohorts and the
        names ending in `-bundled` need no network. The others are downloaded once, into
        GENESEL_DATA or the user's cache.
    **reading
        Options of `read`, to take another outcome or covariates from the dataset's sheet.

    Examples
    --------
    >>> load("golub-bundled").X.shape
    (72, 1868)
    >>> int(load("breast-unc", time="months", event="event", covariates=["age"]).event.sum())
    35
    """
    check_choice("dataset", name, DATASETS)
    entry = DATASETS[name]
    if entry.bundled:
        stem = name.removesuffix("-bundled").replace("golub3", "golub")
        folder = shipped("data") / "datasets"
        files = [folder / f"{stem}.tsv.gz", folder / f"{stem}.samples.csv"]
    else:
        files = [fetch(file_name) for file_name in entry.files]
    data = getattr(studies, name.replace("-", "_"), studies.bundled)(*files)
    samples = pd.Index([str(sample) for sample in data.X.index], name="sample")
    data = replace(
        data,
        X=data.X.set_axis(samples),
        y=None if data.y is None else data.y.set_axis(samples).astype(str).rename("label"),
        groups=None if data.groups is None else data.groups.set_axis(samples).rename("patient"),
        sample_info=None if data.sample_info is None else data.sample_info.set_axis(samples),
        name=name,
        scale=entry.scale,
        citation=entry.citation,
        platform=entry.platform,
        notes=tuple(entry.notes),
        cautions=tuple(entry.cautions),
        sources={path.name: sha256(path) for path in files},
    )
    # A cohort's samples that lack the class may still have the outcome that is asked for.
    if entry.label and reading.keys().isdisjoint({"label", "time", "event", "value"}):
        reading["label"] = entry.label
    return read(data, **reading) if reading else data


def listing() -> pd.DataFrame:
    """A row per dataset, indexed by name: its size, and whether it needs a download."""
    entries = list(DATASETS.values())
    table = pd.DataFrame(entries, pd.Index(DATASETS, name="name"))
    table["status"] = list(map(_status, entries))
    return table[["title", "samples", "genes", "classes", "status", "citation"]]


def _status(entry: Entry) -> str:
    if entry.bundled:
        return "bundled"
    if all(map(cached, entry.files)):
        return "downloaded"
    return f"to download ({sum(DOWNLOADS[name].size for name in entry.files) / 1e6:.1f} MB)"


def open_samples(dataset: Any, **reading: Any) -> Dataset:
    """Like `open_dataset`, for samples whose outcome is not known."""
    return open_dataset(dataset, read_matrix, **reading)


def open_dataset(dataset: Any, reader: Any = read, **reading: Any) -> Dataset:
    """A dataset of the catalogue, or else what `genesel.read` makes of a file.

    The options are those of `read`, and an empty one counts as unset. A name wins over a file of
    the same name, which `./name` reaches.
    """
    options = {
        key: value
        for key, value in reading.items()
        if value is not None and not (isinstance(value, str | list | tuple) and not value)
    }
    if options.get("header") is True:
        del options["header"]
    if not isinstance(dataset, str):
        return reader(dataset, **options)
    if dataset in DATASETS:
        return load(dataset, **options)
    path = Path(dataset).expanduser()
    if not dataset or (not path.exists() and path.name == dataset and not path.suffix):
        try:
            check_choice("dataset", dataset, DATASETS)
        except GeneselError as error:
            raise GeneselError(f"{error} No file has that name either.") from None
    return reader(path, **options)
