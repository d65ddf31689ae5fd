"""NCBI GEO's series matrix and GDS SOFT files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..errors import GeneselError
from .cells import Dialect, trimmed
from .files import Line, check_size, open_lines
from .rows import Layout, read_rows
from .table import GENES_IN_ROWS, Axis, Table

_TABS = Dialect("\t")
_FIRST_LINE = re.compile(r'"?(!Series_|!Sample_|!series_matrix|\^(DATABASE|DATASET|SERIES))')
_Facts = dict[str, dict[str, str]]  # by field, then by sample


def is_geo(first_line: str) -> bool:
    return bool(_FIRST_LINE.match(first_line))


def read_geo(path: Path) -> Table:
    # Submitters' prose is not always UTF-8, and users cannot be asked to mend a public record.
    with open_lines(path, errors="backslashreplace") as lines:
        head = _head(lines)
        header = trimmed(_TABS.split(next(lines, (0, ""))[1]))
        if not header:
            raise GeneselError("The GEO file is truncated: its table has no header.")
        is_dataset = head[-1].startswith("!dataset")
        text = [
            at
            for at, name in enumerate(header)
            if at == 0 or (is_dataset and not name.startswith("GSM"))
        ]
        if declared := _first(head, r"!(?:Sample_data_row_count|dataset_feature_count)\D+(\d+)"):
            check_size(int(declared), len(header) - len(text))
        table = read_rows(_body(lines), Layout(header, text, decimal="."))
    facts = _subsets(head) if is_dataset else _characteristics(head, table.columns.ids)
    samples = table.columns.ids
    about_samples = {name: [known.get(s, "") for s in samples] for name, known in facts.items()}
    about_genes = dict(table.rows.text)
    if "IDENTIFIER" in about_genes and "Gene symbol" not in about_genes:
        about_genes["symbol"] = about_genes.pop("IDENTIFIER")
    if "Gene ID" in about_genes:
        about_genes["entrez"] = about_genes.pop("Gene ID")
    return replace(
        table,
        rows=Axis(table.rows.ids, about_genes),
        columns=Axis(samples, about_samples),
        orientation=GENES_IN_ROWS,
        only_genes=True,
        platform=_first(head, r"!(?:Sample_platform_id|dataset_platform)\W+(GPL\d+)"),
    )


def _head(lines: Iterator[Line]) -> list[str]:
    head = []
    for _, line in lines:
        head.append(line)
        if line.startswith(("!series_matrix_table_begin", "!dataset_table_begin")):
            return head
        if line.startswith(("^SAMPLE", "^PLATFORM")):
            raise GeneselError("This is a GEO family file. Use the series matrix file instead.")
    raise GeneselError("The GEO file has no table of expression values. It may be truncated.")


def _body(lines: Iterator[Line]) -> Iterator[Line]:
    for count, (number, line) in enumerate(lines):
        if line.startswith(("!series_matrix_table_end", "!dataset_table_end")):
            if count == 0:
                raise GeneselError(
                    "The GEO file's table is empty: it describes the samples but has no expression "
                    "values. For RNA-seq, GEO keeps those in the series' supplementary files. Read "
                    "one of them, and pass this file as `samples` (--samples) for the labels."
                )
            return
        yield number, line
    raise GeneselError("The GEO file is truncated: its table has no closing line.")


def read_geo_samples(path: Path) -> dict[str, list[str]]:
    """What a series matrix says of its samples, for use as a sample sheet."""
    with open_lines(path, errors="backslashreplace") as lines:
        head = _head(lines)
        samples = [name for name in _TABS.split(next(lines, (0, ""))[1]) if name.startswith("GSM")]
    facts = _subsets(head) if head[-1].startswith("!dataset") else _characteristics(head, samples)
    about = {name: [known.get(sample, "") for sample in samples] for name, known in facts.items()}
    return {"geo_accession": samples} | about


def _first(head: list[str], pattern: str) -> str:
    return next((found[1] for line in head if (found := re.match(pattern, line))), "")


def _characteristics(head: list[str], samples: list[str]) -> _Facts:
    rows = [_TABS.split(line) for line in head if line.lstrip('"').startswith("!Sample_")]
    order = next((cells for key, *cells in rows if key == "!Sample_geo_accession"), samples)
    facts: _Facts = {}
    for key, *cells in rows:
        field = key.removeprefix("!Sample_").removesuffix("_ch1")
        for sample, cell in zip(order, cells, strict=False):
            if field in ("title", "source_name", "source_name_ch2", "description"):
                facts.setdefault(field, {}).setdefault(sample, cell)
            elif field.startswith("characteristics") and cell:
                # Each cell names its own field: a sample that lacks one shifts the others up.
                name, colon, value = cell.partition(":")
                if not colon:
                    name, value = "characteristics", cell
                known = facts.setdefault(name.strip() + field.removeprefix("characteristics"), {})
                known[sample] = "; ".join(filter(None, [known.get(sample), value.strip()]))
    return facts


def _subsets(head: list[str]) -> _Facts:
    facts: _Facts = {}
    subset: dict[str, str] = {}
    for line in head:
        key, _, value = (part.strip() for part in line.partition("="))
        if key.startswith("#GSM"):
            title = value.partition(": ")[2].partition("; src:")[0]
            facts.setdefault("title", {})[key[1:]] = title
        elif key in ("!subset_description", "!subset_sample_id", "!subset_type"):
            subset[key] = value
        if len(subset) == 3:
            for sample in subset["!subset_sample_id"].split(","):
                known = facts.setdefault(subset["!subset_type"], {})
                known[sample.strip()] = subset["!subset_description"]
            subset = {}
    return facts
