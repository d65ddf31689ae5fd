"""A folder of count files, one for each sample, as htseq-count writes them."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import GeneselError, listing
from .cells import preview
from .delimited import read_delimited
from .files import blaming, check_size, open_lines
from .hints import Hints
from .table import GENES_IN_ROWS, Axis, Table

_COUNT_LINE = re.compile(r"[^\t]+(\t[^\t]*)?\t\d+\s*")


def count_files(folder: Path) -> list[Path]:
    return [path for path in _visible_files(folder) if _holds_counts(path)]


def read_folder(folder: Path) -> Table:
    paths = count_files(folder)
    if not paths:
        raise GeneselError(
            "The folder has no HTSeq count files, which have a gene id, a tab and a count on "
            "each line. To read one table, give the path of its file."
        )
    first = _read_one(paths[0])
    genes = first.rows.ids
    check_size(len(paths), len(genes))
    values, samples = np.empty((len(paths), len(genes))), []
    for row, path in enumerate(paths):
        table = _read_one(path) if row else first
        values[row] = table.values[_order(table.rows.ids, genes, path, paths[0]), 0]
        samples.append(table.columns.ids[0])
    others = [path.name for path in _visible_files(folder) if path not in paths]
    return Table(
        values.T,
        first.rows,
        Axis(samples),
        orientation=GENES_IN_ROWS,
        only_genes=True,
        scale="counts",
        notes=(f"Files left out as they hold no counts: {listing(others)}.",) if others else (),
    )


def _visible_files(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))


def _holds_counts(path: Path) -> bool:
    """Whether the first line is a count. Sheets have a header there, and binary files no line."""
    with blaming(path.name), suppress(UnicodeDecodeError, GeneselError), open_lines(path) as lines:
        return bool(_COUNT_LINE.fullmatch(next((line for _, line in lines if line.strip()), "")))
    return False


def _read_one(path: Path) -> Table:
    with blaming(path.name), open_lines(path) as lines:
        table = read_delimited(preview(lines), Hints(header=False), path)
        if table.values.shape[1] != 1:
            raise GeneselError("The file has several columns of numbers, where one is expected.")
        return table


def _order(ids: list[str], genes: list[str], path: Path, first: Path) -> slice | list[int]:
    if ids == genes:
        return slice(None)
    position = {gene: at for at, gene in enumerate(ids)}
    differing = sorted(position.keys() ^ set(genes))
    if differing or not len(position) == len(ids) == len(genes):
        raise GeneselError(
            f"{first.name} has {len(genes):,} rows and {path.name} has {len(ids):,}, and their "
            f"genes differ ({listing(differing) or 'some repeat'}). One is truncated, or was "
            "counted against another annotation."
        )
    return [position[gene] for gene in genes]
