"""The human reference tables. Each is read when first needed, and once a process."""

import zlib
from collections.abc import Iterable, Set
from functools import cache
from itertools import compress, filterfalse
from operator import is_not
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..storage import shipped

GENES = "human_genes"
SOURCE = "NCBI Gene, 2022-09-12 (bundled)"
_LISTS = ("aliases", "ensembl")  # columns in which "|" parts the ids of one cell
_GZIP = 16 + zlib.MAX_WBITS
_HASH_BITS = 20

# By upper-case id, its Entrez ids joined by "|": so a "|" in an answer means ambiguous.
Lookup = dict[str, str]


def reference_file(name: str) -> Path:
    return shipped("data") / "reference" / name


class Table:
    """A tab-separated table without quoting, kept as bytes.

    Making a string of every cell would take longer than all the rest of `annotate`.
    """

    def __init__(self, name: str) -> None:
        packed = reference_file(f"{name}.tsv.gz").read_bytes()
        size = int.from_bytes(packed[-4:], "little")  # from gzip's trailer; it saves copying
        content = zlib.decompress(packed, wbits=_GZIP, bufsize=size)
        self._header = content[: content.index(b"\n")].decode().split("\t")
        self.bytes = np.frombuffer(content, dtype=np.uint8)
        self._ends = np.flatnonzero(self.bytes <= ord("\n"))

    def spans(self, column: str, rows: Any = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Where some cells of a column start and end."""
        width = len(self._header)
        place = width + self._header.index(column)
        return self._ends[place - 1 : -1 : width][rows] + 1, self._ends[place::width][rows]

    def text(self, starts: np.ndarray, ends: np.ndarray) -> str:
        """Some stretches of the table, each followed by a tab."""
        lengths = ends - starts + 1
        stops = np.cumsum(lengths)
        positions = np.repeat((ends + 1 - stops).astype(np.int32), lengths)
        positions += np.arange(len(positions), dtype=np.int32)
        picked = self.bytes.take(positions)
        picked[stops - 1] = ord("\t")
        return picked.tobytes().decode()

    def cells(self, column: str, rows: Any = slice(None)) -> list[str]:
        return self.text(*self.spans(column, rows)).split("\t")[:-1]


@cache
def table(name: str) -> Table:
    return Table(name)


def _hashes(letters: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Of the last eight letters of each id, in either case. Eight bytes must precede the first."""
    hashes = sliding_window_view(letters, 8).view("<u8")[:, 0][ends - 8]
    hashes |= 0x2020202020202020
    hashes >>= np.maximum(8 - (ends - starts), 0).astype(np.uint8) * 8
    hashes *= 0x9E3779B97F4A7C15  # Fibonacci hashing
    hashes >>= 64 - _HASH_BITS
    return hashes.view("<i8")


@cache
def _keys(name: str, column: str) -> tuple[np.ndarray, ...]:
    """The start, end, row and hash of each id in a column."""
    letters, (starts, ends) = table(name).bytes, table(name).spans(column)
    rows = np.arange(len(ends))
    if column in _LISTS:
        bars = np.flatnonzero(letters == ord("|"))
        bar_rows = np.searchsorted(starts, bars) - 1
        ours = (bar_rows >= 0) & (bars < ends[bar_rows])
        filled = starts < ends
        starts, ends, rows = (
            np.sort(np.concatenate([cells[filled], more[ours]]), kind="stable")
            for cells, more in ((starts, bars + 1), (ends, bars), (rows, bar_rows))
        )
    return starts, ends, rows, _hashes(letters, starts, ends)


def _candidates(name: str, column: str, wanted: Set[str]) -> tuple[list[str], np.ndarray]:
    """The wanted ids in a column and a few others, in upper case, and the row of each."""
    letters = np.frombuffer("\t".join([" " * 8, *wanted, ""]).encode(errors="replace"), np.uint8)
    tabs = np.flatnonzero(letters == ord("\t"))
    sought = np.zeros(2**_HASH_BITS, dtype=bool)
    sought[_hashes(letters, tabs[:-1] + 1, tabs[1:])] = True
    starts, ends, rows, hashes = _keys(name, column)
    near = np.flatnonzero(sought[hashes])
    return table(name).text(starts[near], ends[near]).upper().split("\t")[:-1], rows[near]


def find(name: str, column: str, wanted: Set[str]) -> Lookup:
    """The genes of those wanted ids that a column of a table has; "" if it gives them none."""
    ids, rows = _candidates(name, column, wanted)
    genes = table(name).cells("entrez", rows)
    found: Lookup = {}
    repeats = list(map(is_not, map(found.setdefault, ids, genes), genes))
    for id_, gene in zip(compress(ids, repeats), compress(genes, repeats), strict=True):
        if gene not in found[id_].split("|"):
            found[id_] += f"|{gene}"
    for other in list(filterfalse(wanted.__contains__, found)):
        del found[other]
    return found


def joined(answers: Iterable[str]) -> str:
    """Several answers of a lookup as one, each gene once."""
    return "|".join(dict.fromkeys(gene for genes in answers if genes for gene in genes.split("|")))


@cache
def entrez_numbers() -> np.ndarray:
    """Of every human gene, in the table's order, which is ascending."""
    genes = table(GENES)
    return np.fromstring(genes.text(*genes.spans("entrez")), dtype=np.int64, sep="\t")


def rows_of(numbers: np.ndarray) -> np.ndarray:
    """The row of each Entrez id in the gene table, or -1."""
    known, order = entrez_numbers(), np.argsort(numbers)
    rows = np.empty(len(numbers), dtype=np.int64)
    rows[order] = np.searchsorted(known[:-1], numbers[order])
    return np.where(known[rows] == numbers, rows, -1)
