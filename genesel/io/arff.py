"""Weka's ARFF: a row per sample, with the class as a nominal attribute."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from ..errors import GeneselError, listing
from .cells import Dialect, is_blank
from .files import Line, count_rows
from .names import SAMPLE_IDS, bare, folded
from .rows import Layout, read_rows
from .table import SAMPLES_IN_ROWS, Table

_ATTRIBUTE = re.compile(
    r"""@attribute\s+(?:'((?:[^'\\]|\\.)*)'|"([^"]*)"|([^\s{]+))\s*(\S.*)""", re.IGNORECASE
)


def is_arff(first_line: str) -> bool:
    return first_line.lstrip().lower().startswith("@relation")


def read_arff(all_lines: Iterator[Line], wanted: Collection[str], path: Path) -> Table:
    lines = (
        (number, line.strip())
        for number, line in all_lines
        if not is_blank(line) and not line.lstrip().startswith("%")
    )
    names, kinds = _attributes(lines)
    first = next(lines, None)
    if first is None or not names:
        raise GeneselError("The ARFF file has no expression values after @data. Is it truncated?")
    if first[1].startswith("{"):
        raise GeneselError("Sparse ARFF is not read. Save it dense (Weka's SparseToNonSparse).")
    id_names = SAMPLE_IDS | {"id"}
    ids = next((at for at, name in enumerate(names) if bare(name) in id_names), None)
    text = [
        at
        for at, (name, kind) in enumerate(zip(names, kinds, strict=True))
        if not kind.startswith(("numeric", "real", "integer"))
        or at == ids
        or folded(name) in wanted
    ]
    length = count_rows(path, max(len(names) - len(text), 1), len(first[1]))
    quote = '"' if '"' in first[1] or any('"' in kinds[at] for at in text) else "'"
    dialect = Dialect("," if "," in first[1] else "\t", quote)
    table = read_rows(chain([first], lines), Layout(names, text, ids, dialect, ".", None, length))
    about = {
        name: ["" if cell == "?" else cell for cell in cells]
        for name, cells in table.rows.text.items()
    }
    nominal = [names[at] for at in text if kinds[at].startswith("{") and at != ids]
    for at in text:
        if names[at] in nominal:
            _check_declared(names[at], about[names[at]], kinds[at], quote)
    classes = [name for name in nominal if len(nominal) == 1 or bare(name).endswith("class")]
    return replace(
        table,
        rows=replace(table.rows, text=about),
        orientation=SAMPLES_IN_ROWS,
        label=classes[0] if len(classes) == 1 else None,
    )


def _check_declared(name: str, cells: list[str], kind: str, quote: str) -> None:
    declared = Dialect(",", quote).split(kind[1:].rpartition("}")[0])
    known = {"", *map(folded, declared)}
    if strange := sorted({cell for cell in cells if folded(cell) not in known}):
        raise GeneselError(
            f"The attribute {name!r} holds {listing(strange)}, which is not a class that the "
            "header declares. The file may be truncated."
        )


def _attributes(lines: Iterator[Line]) -> tuple[list[str], list[str]]:
    names, kinds = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.match(line):
            names.append(re.sub(r"\\(.)", r"\1", found[1] or found[2] or found[3] or ""))
            kinds.append(found[4].lower())
        elif not is_arff(line):
            raise GeneselError(f"Line {number:,} is not an ARFF attribute: {line[:40]!r}.")
    return names, kinds
