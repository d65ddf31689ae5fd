"""The human reference tables. Each is read when first needed, and once a process."""

import gzip
from collections.abc import Iterable, Set
from functools import cache
from itertools import compress, count
from operator import is_not
from pathlib import Path
from typing import Any

import numpy as np

from ..storage import shipped

GENES = "human_genes"
SOURCE = "NCBI Gene, 2022-09-12 (bundled)"

# By upper-case id, its Entrez ids joined by "|": so a "|" in an answer means ambiguous.
Lookup = dict[str, str]


def reference_file(name: str) -> Path:
    return shipped("data") / "reference" / name


class Table:
    """A tab-separated table without quoting, kept as bytes.

    Making a string of every cell would take longer than all the rest of `annotate`.
    """

    def __init__(self, name: str) -> None:
        content = gzip.decompress(reference_file(f"{name}.tsv.gz").read_bytes())
        self._header = content[: content.index(b"\n")].decode().split("\t")
        self._bytes = np.frombuffer(content, dtype=np.uint8)
        self._ends = np.flatnonzero(self._bytes <= ord("\n")).astype(np.int32)

    def text(self, column: str, rows: Any = slice(None)) -> str:
        """Some cells of a column, each followed by a tab."""
        width = len(self._header)
        place = width + self._header.index(column)
        ends = self._ends[place::width][rows]
        lengths = ends - self._ends[place - 1 : -1 : width][rows]
        stops = np.cumsum(lengths, dtype=np.int32)
        positions = np.repeat(ends + 1 - stops, lengths)
        positions += np.arange(len(positions), dtype=np.int32)
        picked = self._bytes.take(positions)
        picked[stops - 1] = ord("\t")
        return picked.tobytes().decode()

    def cells(self, column: str, rows: Any = slice(None)) -> list[str]:
        return self.text(column, rows).split("\t")[:-1]


@cache
def table(name: str) -> Table:
    return Table(name)


@cache
def _keys(name: str, column: str) -> tuple[list[str], np.ndarray]:
    """The upper-case ids in a column, where "|" parts those of one cell, and the row of each."""
    text = table(name).text(column).upper()
    if "|" not in text:
        keys = text.split("\t")[:-1]
        return keys, np.arange(len(keys))
    letters = np.frombuffer(text.encode(), dtype=np.uint8)
    ends = np.flatnonzero((letters == ord("\t")) | (letters == ord("|")))
    ends_row, filled = letters[ends] == ord("\t"), np.diff(ends, prepend=-1) > 1
    keys = list(filter(None, text.replace("|", "\t").split("\t")))
    return keys, (np.cumsum(ends_row) - ends_row)[filled]


def find(name: str, column: str, wanted: Set[str]) -> Lookup:
    """The genes of those wanted ids that a column of a table has; "" if it gives them none."""
    keys, rows = _keys(name, column)
    # One pass over the column is several times quicker than building an index of it.
    hits = list(compress(count(), map(wanted.__contains__, keys)))
    ids, genes = list(map(keys.__getitem__, hits)), table(name).cells("entrez", rows[hits])
    found: Lookup = {}
    repeats = list(map(is_not, map(found.setdefault, ids, genes), genes))
    for id_, gene in zip(compress(ids, repeats), compress(genes, repeats), strict=True):
        if gene not in found[id_].split("|"):
            found[id_] += f"|{gene}"
    return found


def joined(answers: Iterable[str]) -> str:
    """Several answers of a lookup as one, each gene once."""
    return "|".join(dict.fromkeys(gene for genes in answers if genes for gene in genes.split("|")))


@cache
def entrez_numbers() -> np.ndarray:
    """Of every human gene, in the table's order, which is ascending."""
    return np.fromstring(table(GENES).text("entrez"), dtype=np.int64, sep="\t")


def rows_of(numbers: np.ndarray) -> np.ndarray:
    """The row of each Entrez id in the gene table, or -1."""
    known, order = entrez_numbers(), np.argsort(numbers)
    rows = np.empty(len(numbers), dtype=np.int64)
    rows[order] = np.searchsorted(known[:-1], numbers[order])
    return np.where(known[rows] == numbers, rows, -1)
