"""A user's own table of probes and their genes, or a GEO platform table."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import GeneselError
from ..storage import facts
from .text import BLANKS, Row, fault, rows

# For each kind of gene id, best first: each upper-case probe's genes.
ProbeMap = dict[str, dict[str, list[str]]]

# Column names, in lower case and with only their letters and digits.
_PROBE_COLUMN = re.compile(r"id(ref)?|(affy|ilmn|clone|reporter|transcriptcluster|\w*probe)\w*")
_GENE_COLUMNS = facts("genes")["probe_map_columns"]
_BETWEEN_GENES = re.compile(r"\s*(?:/{2,}|[|,;])\s*")


def split_genes(cell: object) -> list[str]:
    """The gene ids in a cell such as `DDR1 /// MIR4640`."""
    text = str(cell).strip()
    parts = [text] if text.isalnum() else _BETWEEN_GENES.split(text)
    return [part for part in parts if part.upper() not in BLANKS]


def read_probe_map(
    source: str | Path | pd.DataFrame | pd.Series | Mapping[Any, Any], ids: Collection[str] = ()
) -> ProbeMap:
    """The genes of each probe, from a file, a DataFrame or a mapping of probe to gene.

    The column of probes is the one that holds the `ids`, whatever its name and place.
    """
    if isinstance(source, Mapping | pd.Series):
        return _collected(([str(probe), gene] for probe, gene in source.items()), 0, {"any": 1})
    if isinstance(source, pd.DataFrame):
        table = source if isinstance(source.index, pd.RangeIndex) else source.reset_index()
        path = Path("The probe map")
        cells = chain([table.columns], table.itertuples(index=False))
        return _from_rows(path, enumerate(([str(c) for c in row] for row in cells), 1), ids)
    return _from_rows(Path(source), _table_rows(Path(source)), ids)


def _table_rows(path: Path) -> Iterator[Row]:
    """The rows of a plain table, or those between the markers of a SOFT file's platform table."""
    for number, cells in rows(path):
        if cells[0].lower() == "!platform_table_end":
            return
        if not cells[0].startswith(("#", "!", "^")) or (any(cells[1:]) and _gene_columns(cells)):
            yield number, cells


def _plain(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def _gene_columns(header: list[str]) -> dict[str, int]:
    names = list(map(_plain, header))
    return {
        kind: columns[0]
        for kind, pattern in _GENE_COLUMNS.items()
        if (columns := [i for i, name in enumerate(names) if re.fullmatch(pattern, name)])
    }


def _from_rows(path: Path, lines: Iterator[Row], ids: Collection[str]) -> ProbeMap:
    if not (table := list(lines)):
        raise GeneselError(f"{path.name} holds no probes.")
    head = table[:50]
    for position, (_, header) in enumerate(head):
        if not (_gene_columns(header) and sum(map(bool, header)) > 1):
            continue
        below = table[position + 1 :]
        if below and all(len(cells) == len(header) + 1 for _, cells in below):
            header = ["", *header]  # R's write.table gives row names no heading
        body = list(_checked(path, below, len(header)))
        probe = _probe_column(header, body, {name.upper() for name in ids})
        if genes := _gene_columns([*header[:probe], "", *header[probe + 1 :]]):
            return _collected(body, probe, genes)
    if max(len(cells) for _, cells in head) != 2:
        raise fault(
            path,
            head[0][0],
            "no column is named for genes. Give two columns, probe and gene, or a header with "
            "one of 'Gene Symbol', 'ENTREZ_GENE_ID', 'Ensembl' or 'GB_ACC'.",
        )
    return _collected(_checked(path, table, 2), 0, {"any": 1})


def _probe_column(header: list[str], body: list[list[str]], ids: set[str]) -> int:
    def merit(column: int) -> tuple[int, bool, bool]:
        held = len(ids.intersection(cells[column].upper() for cells in body))
        named = bool(_PROBE_COLUMN.fullmatch(_plain(header[column])))
        # Row numbers may equal a few numeric probes by chance.
        return held * (2 if named else 1), named, not _gene_columns([header[column]])

    return max(range(len(header)), key=merit)


def _checked(path: Path, table: Iterable[Row], width: int) -> Iterator[list[str]]:
    for number, cells in table:
        if any(cells[width:]):
            raise fault(
                path,
                number,
                f"found {len(cells)} columns where the table has {width}, so it is unclear which "
                "holds the gene. Name every column, and put /// between a probe's genes.",
            )
        yield cells + [""] * (width - len(cells))


def _collected(table: Iterable[list[Any]], probe: int, columns: dict[str, int]) -> ProbeMap:
    found: ProbeMap = {kind: {} for kind in columns}
    for cells in table:
        for kind, column in columns.items():
            cell = cells[column]
            if kind == "assignment":  # NM_001 // SYMBOL // title // band // Entrez /// ...
                fields = [part.split(" // ") for part in cell.split(" /// ")]
                cell = "|".join(part[1] for part in fields if len(part) > 1)
            if genes := split_genes(cell):
                name = cells[probe].strip().upper().removesuffix(".0")
                found[kind].setdefault(name, []).extend(genes)
    return found
