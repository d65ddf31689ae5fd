"""What a reader is told, and what it gives back before samples and genes are told apart."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import distinct_ids
from ..errors import listing
from .names import bare, file_stem, has_gene_form, look_like_samples

GENES_IN_ROWS, SAMPLES_IN_ROWS = ORIENTATIONS = ("genes-in-rows", "samples-in-rows")
NUMBERED = "(row number)"  # heads the positions that stand in where a source has no ids


@dataclass
class Hints:
    """What the caller has said, which settles what a table leaves open."""

    scale: str | None = None
    orientation: str | None = None
    decimal: str | None = None
    header: bool = True
    layer: str | None = None
    cells: str | None = None
    asked: dict[str, Any] = field(default_factory=dict)  # `label`, `group` and the like
    wanted: Collection[str] = ()  # the folded names of the columns that the source must supply
    sample_ids: Collection[str] = ()  # bare ids from the sample sheet
    time_unit: str | None = None

    def is_listed(self, name: str) -> bool:
        return bool(self.sample_ids) and bare(file_stem(name)) in self.sample_ids

    def must_be_numbers(self, name: str) -> bool:
        """Whether a name is so plainly a gene's or a sample's that text under it is a fault."""
        return self.is_listed(name) or has_gene_form(name) or look_like_samples([name])


@dataclass
class Table:
    """A block of numbers. Its margins are indexed by id, and hold text about rows and columns."""

    values: np.ndarray
    rows: pd.DataFrame
    columns: pd.DataFrame
    orientation: str | None = GENES_IN_ROWS
    only_genes: bool = True  # the format keeps all else apart, so names need no scrutiny
    own: dict[str, Any] = field(default_factory=dict)  # its own `label`, `group` and the like
    scale: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # other fields of the Dataset
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # why, by sample

    def transpose(self) -> None:
        self.values, self.rows, self.columns = self.values.T, self.columns, self.rows

    def note(self, what: str, names: Iterable[str], advice: str = "", most: int = 10) -> None:
        """Count and list the names, if there are any."""
        if names := list(names):
            self.notes.append(f"{what} ({len(names):,}): {listing(names, most)}. {advice}".strip())

    def drop_rows(self, marks: Iterable[object], why: str, reason: str = "") -> None:
        """Leave out the rows marked true, with a note. Samples are each owed a `reason`."""
        if (dropped := np.fromiter(map(bool, marks), bool)).any():
            self.note(why, self.rows.index[dropped].unique())
            self.left_out |= {name: reason for name in self.rows.index[dropped] if reason}
            self.values, self.rows = self.values[~dropped], self.rows.take(np.flatnonzero(~dropped))

    def drop_columns(self, marks: Iterable[object], why: str) -> None:
        self.transpose()
        self.drop_rows(marks, why)
        self.transpose()


def margin(ids: Iterable, text: Iterable[tuple[Any, Sequence]] = (), name: str = "") -> Any:
    """Columns of text indexed by id, with repeated headings kept apart."""
    columns = [(as_text(heading), list(map(as_text, cells))) for heading, cells in text]
    headings = distinct_ids(heading for heading, _ in columns)
    index = pd.Index(list(map(as_text, ids)), dtype=object, name=name)
    return pd.DataFrame({h: columns[at][1] for at, h in enumerate(headings)}, index, dtype=object)


def as_text(value: object) -> str:
    """A cell of a workbook or DataFrame as a person would have typed it."""
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return str(value).strip()


def levels_of(index: pd.Index) -> list[tuple[Any, pd.Index]]:
    return [(name, index.get_level_values(at)) for at, name in enumerate(index.names)]


def with_gaps(text: Any) -> Any:
    """A column or table of text, with NaN for its empty cells."""
    return text.astype(str).where(text != "")
