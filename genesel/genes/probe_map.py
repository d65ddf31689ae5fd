"""A user's own table of probes and their genes, or a GEO platform table."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import GeneselError, listing
from ..storage import facts
from .text import BLANKS, Row, fault, rows

# Column names, in lower case and with only their letters and digits.
_PROBE_COLUMN = re.compile(r"id(ref)?|(affy|ilmn|clone|reporter|transcriptcluster|\w*probe)\w*")
_GENE_COLUMNS = facts("genes")["probe_map_columns"]
_BETWEEN_GENES = re.compile(r"\s*(?:/{2,}|[|,;])\s*")


def split_genes(cell: str) -> list[str]:
    """The gene ids in a cell such as `DDR1 /// MIR4640`."""
    parts = [cell] if cell.isalnum() else _BETWEEN_GENES.split(cell.strip())
    return [part for part in parts if part.upper() not in BLANKS]


def read_probe_map(source: Any, ids: list[str]) -> dict[str, list[list[str]]]:
    """For each kind of gene id that a map has, best first: the genes that it gives each of `ids`.

    `source` is a file, a DataFrame or a mapping of probe to gene. Its column of probes is the one
    that holds the `ids`, whatever its name and place.
    """
    wanted = list(map(_probe, ids))
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(source.items(), columns=["probe", "gene"], dtype=object)
        source = source.explode("gene", ignore_index=True)
    if isinstance(source, pd.DataFrame):
        source = source if isinstance(source.index, pd.RangeIndex) else source.reset_index()
        cells = [source.columns, *source.itertuples(index=False)]
        path = Path("The probe map")
        table = [(line, list(map(str, row))) for line, row in enumerate(cells, start=1)]
    else:
        path, table = Path(source), list(_table_rows(Path(source)))
    body, probe, columns = _layout(path, table, set(wanted))
    found: dict[str, dict[str, list[str]]] = {kind: {} for kind in columns}
    for row in body:
        for kind, column in columns.items():
            cell = row[column]
            if kind == "assignment":  # NM_001 // SYMBOL // title // band // Entrez /// ...
                fields = [part.split(" // ") for part in cell.split(" /// ")]
                cell = "|".join(part[1] for part in fields if len(part) > 1)
            found[kind].setdefault(_probe(row[probe]), []).extend(split_genes(cell))
    if not any(genes.get(name) for genes in found.values() for name in wanted):
        raise GeneselError(
            f"The probe map gives a gene for none of the ids ({listing(ids, 3)}). Its probes are: "
            f"{listing(row[probe] for row in body[:3]) or 'none'}. Is it for another platform?"
        )
    return {kind: [genes.get(name, []) for name in wanted] for kind, genes in found.items()}


def _probe(name: str) -> str:
    return name.strip().upper().removesuffix(".0")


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


def _layout(
    path: Path, table: list[Row], ids: set[str]
) -> tuple[list[list[str]], int, dict[str, int]]:
    """The rows below the header, the column of probes, and the column of each kind of gene id."""
    if not table:
        raise GeneselError(f"{path.name} holds no probes.")
    for position, (_, header) in enumerate(head := table[:50]):
        if not (_gene_columns(header) and sum(map(bool, header)) > 1):
            continue
        below = table[position + 1 :]
        if below and all(len(cells) == len(header) + 1 for _, cells in below):
            header = ["", *header]  # R's write.table gives row names no heading
        body = list(_checked(path, below, len(header)))
        probe = _probe_column(header, body, ids)
        if genes := _gene_columns([*header[:probe], "", *header[probe + 1 :]]):
            return body, probe, genes
    if max(len(cells) for _, cells in head) != 2:
        raise fault(
            path,
            head[0][0],
            "no column is named for genes. Give two columns, probe and gene, or a header with "
            "one of 'Gene Symbol', 'ENTREZ_GENE_ID', 'Ensembl' or 'GB_ACC'.",
        )
    return list(_checked(path, table, 2)), 0, {"any": 1}


def _probe_column(header: list[str], body: list[list[str]], ids: set[str]) -> int:
    def merit(column: int) -> tuple[int, bool, bool]:
        held = len(ids.intersection(_probe(cells[column]) for cells in body))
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
