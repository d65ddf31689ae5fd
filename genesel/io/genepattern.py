"""The formats of GenePattern and GSEA: GCT, RES and CLS."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ..errors import GeneselError, listing
from .cells import Dialect, is_blank, trimmed
from .files import Line, check_size
from .rows import Layout, read_rows
from .table import GENES_IN_ROWS, Axis, Table, named_text

_TABS = Dialect("\t")


def is_gct(first_line: str) -> bool:
    return bool(re.fullmatch(r'"?#1\.[23]"?\s*', first_line))


def is_cls(first_line: str) -> bool:
    return bool(re.fullmatch(r"\s*\d+\s+\d+\s+1\s*", first_line))


def read_gct(lines: Iterator[Line], decimal: str | None) -> Table:
    _, sizes, header = _top(lines, 3)
    numbers = sizes.replace('"', "").split()
    if len(numbers) not in (2, 4) or not all(number.isdecimal() for number in numbers):
        raise GeneselError(f"The second line of a GCT file gives its size, but is {sizes[:40]!r}.")
    # Version 1.2 has one column of descriptions and nothing about the samples.
    genes, samples, gene_fields, sample_fields = map(int, [*numbers, "1", "0"][:4])
    check_size(genes, samples)
    names = trimmed(_TABS.split(header))
    first = 1 + gene_fields
    _check_count("samples", samples, len(names) - first)
    fields = [_TABS.split(line) + [""] * len(names) for line in _top(lines, sample_fields)]
    table = read_rows(lines, Layout(names, range(first), decimal=decimal, expected_rows=genes))
    _check_count("genes", genes, len(table.values))
    about = named_text([row[0] for row in fields], [row[first : len(names)] for row in fields])
    return replace(
        table, columns=Axis(table.columns.ids, about), orientation=GENES_IN_ROWS, only_genes=True
    )


def read_res(lines: Iterator[Line], decimal: str | None) -> Table:
    """RES has the description before the id, and a presence call after each value."""
    header, _, count = (next(lines, (0, ""))[1] for _ in range(3))
    if not count.strip().isdecimal():
        raise GeneselError(f"The third line of a RES file counts its genes, but is {count[:40]!r}.")
    samples = trimmed(_TABS.split(header))[2::2]
    check_size(int(count), len(samples))
    names = ["description", "id", *(name for sample in samples for name in (sample, ""))]
    table = read_rows(lines, Layout(names, [0, *range(1, len(names), 2)], 1, decimal=decimal))
    _check_count("genes", int(count), len(table.values))
    return replace(table, orientation=GENES_IN_ROWS, only_genes=True)


def read_cls(lines: Iterator[Line]) -> list[str]:
    """The class of each sample, in the matrix's order."""
    sizes, heading = _top(lines, 2)
    if not is_cls(sizes) or not heading.lstrip().startswith("#"):
        raise GeneselError(
            "A CLS file of classes starts with a line such as '38 2 1', then one such as "
            "'# ALL AML'. Continuous CLS files hold no classes."
        )
    samples, count, _ = map(int, sizes.split())
    classes = heading.lstrip("# \t").split()
    labels = [label for _, line in lines for label in line.split()]
    _check_count("samples", samples, len(labels))
    _check_count("classes", count, len(classes))
    used = list(dict.fromkeys(labels))
    if set(used) <= set(classes):
        return labels
    _check_count("classes", count, len(used))
    # GenePattern takes a number as a place in the list of names; GSEA goes by first appearance.
    if all(label.isdecimal() for label in used) and used != sorted(used, key=int):
        raise GeneselError(
            f"The labels first appear in the order {listing(used)}, so programs disagree on which "
            f"is {classes[0]!r}. Write the class names in place of the numbers on the third line."
        )
    by_name = {name.casefold(): name for name in classes}
    meaning = dict(zip(used, classes, strict=True))
    return [by_name.get(label.casefold(), meaning[label]) for label in labels]


def _top(lines: Iterator[Line], count: int) -> list[str]:
    top = list(islice((line for _, line in lines if not is_blank(line)), count))
    if len(top) < count:
        raise GeneselError("The file is empty or truncated: it ends within its header.")
    return top


def _check_count(what: str, declared: int, found: int) -> None:
    if declared != found:
        raise GeneselError(
            f"The header declares {declared:,} {what}, but the file has {found:,}. "
            "It is truncated, or was edited without correcting the count."
        )
