"""NCBI GEO's series matrix and GDS SOFT files."""

import re
from collections import Counter, defaultdict

from ..errors import GeneselError, option
from .cells import Grid, cleaned, trimmed, unquoted
from .numbers import read_rows
from .table import Hints, Table, margin

GEO = re.compile(r'"?(!Series_|!Sample_|!series_matrix|\^(DATABASE|DATASET|SERIES))')
_TABLE_MARK = re.compile(r'"?!(series_matrix|dataset)_table_(begin|end)')
# Submitters pack several characteristics into a cell: "age: 50; sex: F", or "age=50, sex=F".
_NEXT_FIELD = {
    ":": re.compile(r";\s*(?=[^\W\d][^;,:]{0,60}:)|,\s*(?=[^\W\d][^;,:]{0,60}: )"),
    "=": re.compile(r"[;,]\s*(?=[^\W\d][^;,=]{0,60}=)"),
}
_Facts = dict[str, dict[str, str]]  # by field, then by sample


def read_geo(lines: list[str]) -> Table:
    start, header = _header(lines)
    end = next((at for at in range(start, len(lines)) if _TABLE_MARK.match(lines[at])), None)
    if end is None:
        raise GeneselError("The GEO file is truncated: its table has no closing line.")
    grid = Grid(list(unquoted(lines, "\t", start, end)))
    if not grid.lines:
        raise GeneselError(
            "The GEO file's table is empty: it describes the samples but has no expression values. "
            "For RNA-seq, GEO keeps those in the series' supplementary files. Read one of them, "
            f"and pass this file as {option('samples')} for the labels."
        )
    about = read_geo_samples(lines)
    samples = about.pop("geo_accession")
    text = {0, *(at for at, name in enumerate(header) if name not in samples)}
    table = read_rows(grid, header, text, 0, Hints(decimal="."))
    renamed = {"Gene ID": "entrez"} | ({} if "Gene symbol" in header else {"IDENTIFIER": "symbol"})
    table.rows = table.rows.rename(columns=renamed)
    table.columns = margin(samples, about.items())
    found = re.search(r"!(?:Sample|dataset)_platform\w*\W+(GPL\d+)", "".join(lines[:start]))
    table.facts["platform"] = found[1] if found else ""
    return table


def read_geo_samples(lines: list[str]) -> dict[str, list[str]]:
    """What the file says of its samples, which may serve as a sample sheet."""
    start, header = _header(lines)
    head, is_dataset = "\n".join(lines[: start - 2]), "dataset" in lines[start - 2]
    samples = [name for name in header[1:] if name.startswith("GSM") or not is_dataset]
    facts = _subsets(head) if is_dataset else _characteristics(head, samples)
    about = {name: [known.get(sample, "") for sample in samples] for name, known in facts.items()}
    return {"geo_accession": samples} | about


def _header(lines: list[str]) -> tuple[int, list[str]]:
    """Where the table's rows start, and its header."""
    for at, line in enumerate(lines[:-1]):
        if line.startswith(("^SAMPLE", "^PLATFORM")):
            raise GeneselError("This is a GEO family file. Use the series matrix file instead.")
        if _TABLE_MARK.match(line) and (header := trimmed(_cells(lines[at + 1]))):
            return at + 2, header
    raise GeneselError("The GEO file has no table of expression values. It may be truncated.")


def _cells(line: str) -> list[str]:
    """GEO quotes each cell, and does not escape the quotes within one."""
    return cleaned([cell.strip().removeprefix('"').removesuffix('"') for cell in line.split("\t")])


def _characteristics(head: str, samples: list[str]) -> _Facts:
    # A line that does not start with "!" is the rest of a cell with a line break in it.
    lines = re.sub(r'\n(?!"?!)', " ", head).split("\n")
    rows = [_cells(line) for line in lines if line.lstrip('"').startswith("!Sample_")]
    order = next((cells for key, *cells in rows if key == "!Sample_geo_accession"), samples)
    facts: _Facts = {}
    seen: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for key, *cells in rows:
        field = key.removeprefix("!Sample_").removesuffix("_ch1")
        if not field.startswith(("title", "source_name", "description", "characteristics")):
            continue
        seen[field] += 1
        row_name = field if seen[field] == 1 else f"{field} {seen[field]}"
        for sample, cell in zip(order, cells, strict=False):
            # Each cell names its own field: a sample that lacks one shifts the others up.
            plain = [("", cell.removeprefix("Library name:"))]
            for name, value in _fields(cell) if field.startswith("characteristics") else plain:
                name = name + field.removeprefix("characteristics") if name else row_name
                known = facts.setdefault(spelling.setdefault(name.casefold(), name), {})
                known[sample] = "; ".join(filter(None, [known.get(sample), value.strip()]))
    return {name: known for name, known in facts.items() if any(known.values())}


def _fields(cell: str) -> list[tuple[str, str]]:
    """The names and values in a cell of characteristics. Text without a key has no name."""
    mark = ":" if ":" in cell else "="
    parts = [part.partition(mark) for part in _NEXT_FIELD[mark].split(cell)]
    return [(name.strip(), value) if found else ("", name) for name, found, value in parts]


def _subsets(head: str) -> _Facts:
    titles = dict(re.findall(r"^#(GSM\d+) *=[^:\n]*: (.*?)(?:; src:.*)?$", head, re.MULTILINE))
    facts = {"title": titles} if titles else {}
    for block in head.split("^SUBSET")[1:]:
        subset = defaultdict(str, re.findall(r"!subset_(\w+) *= *(.*\S)", block))
        samples = map(str.strip, subset["sample_id"].split(","))
        facts.setdefault(subset["type"], {}).update(dict.fromkeys(samples, subset["description"]))
    return facts
