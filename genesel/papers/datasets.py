"""Which of our datasets stands for which row of the papers' tables."""

from dataclasses import dataclass, replace

import numpy as np

from ..catalogue import DATASETS, load
from ..dataset import Dataset
from ..errors import check_count
from .published import FACTS

STAND_IN_PER_CLASS = 10
OVARY = ((253, 15_154), [91, 162])  # its shape, and the sizes of its classes


@dataclass(frozen=True)
class Row:
    """A dataset as a paper names it, with its full and its bundled copy in the catalogue."""

    paper: str
    label: str
    dataset: str | None = None
    bundled: str | None = None
    stand_in: bool = False


ROWS = tuple(Row(**row) for row in FACTS["rows"])


def find_row(data: Dataset) -> Row | None:
    """The row that the data stand for: only its own values, with its own labels, will do.

    The ovary set has no copy here, so its shape identifies it.
    """
    if (data.X.shape, sorted(data.labels.value_counts())) == OVARY:
        return next(row for row in ROWS if row.dataset is None)
    name = data.name.removesuffix(f"-first{STAND_IN_PER_CLASS}")
    for row in ROWS:
        # A user's file may bear the name of a dataset, but not its citation.
        if name in (row.dataset, row.bundled) and data.citation == DATASETS[name].citation:
            own = first_of_each_class(load(name), STAND_IN_PER_CLASS if row.stand_in else None)
            same_classes = np.array_equal(own.labels.factorize()[0], data.labels.factorize()[0])
            if same_classes and own.X.equals(data.X):
                return row
    return None


def as_published(data: Dataset) -> Dataset:
    """The data for a search score. In their own data, the papers take each sample for a patient."""
    return replace(data, groups=data.X.index.to_series()) if find_row(data) else data


def provenance(data: Dataset) -> str:
    """How far the data are a paper's own, in a few words; empty if they are."""
    row = find_row(data)
    if row is None:
        return "in neither paper"
    if row.dataset is None:
        return "own file, matched by shape"
    marks = {"bundled copy": data.name != row.dataset, "stand-in": row.stand_in}
    return ", ".join(mark for mark, applies in marks.items() if applies)


def first_of_each_class(data: Dataset, count: int | None) -> Dataset:
    """The first `count` samples of each class, as in the prostate stand-in. None keeps all."""
    if count is None:
        return data
    check_count("per_class", count, 2)
    kept = data.take(data.labels.groupby(data.labels).cumcount() < count)
    note = f"Only the first {count} samples of each class are used."
    return replace(kept, name=f"{data.name}-first{count}", notes=(*data.notes, note))
