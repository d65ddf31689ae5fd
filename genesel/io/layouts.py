"""Tables that pipelines and instruments write, described as data for one reader."""

import re
from collections import Counter
from itertools import zip_longest

import numpy as np

from ..errors import GeneselError, listing
from .cells import Grid, cells_of, trimmed
from .names import ANY_IDS, HEADINGS, LAYOUTS, TOTALS, bare, folded, words_of
from .numbers import is_number_like, read_rows
from .table import GENES_IN_ROWS, SAMPLES_IN_ROWS, Hints, Table, margin

_STRANDED = 0.8  # the share of reads on one strand, above which a library is stranded


def _column(names: list[str], *patterns: str) -> int | None:
    found = (at for p in patterns for at, name in enumerate(names) if re.fullmatch(p, name, re.I))
    return next(found, None)


def find_layout(grid: Grid) -> tuple[str, list[str], int] | None:
    """The program that wrote a table, if it is a known one, its header, and the row after that."""
    first = trimmed(grid.rows[0])
    for at, row in enumerate(map(trimmed, grid.rows)):
        if row[:1] == ["N_unmapped"] and len(row) == 4 and (not at or len(first) < 3):
            return "STAR", LAYOUTS["STAR"]["header"], at
        is_words = len(row) > 1 and not any(map(is_number_like, row[1:3]))
        for program, layout in LAYOUTS.items() if is_words or at == 0 else ():
            marks = layout.get("marks", [])
            if marks and all(_column(row[:60], mark) is not None for mark in marks):
                return program, row, at + 1
    # HTSeq may put attributes between the ids and the counts. Its closing rows leave them blank.
    last = cells_of(grid.lines[-1][1])
    width = len(trimmed(grid.rows[-1]))
    is_closed = last[0].startswith("__") and not any(last[1:-1]) and width > 1
    is_counts = 1 < len(first) == width < 4 and bare(first[0]) not in ANY_IDS | {""}
    numbers = [at for at in range(1, len(first)) if is_counts and is_number_like(first[at])]
    if is_closed or numbers == [width - 1]:
        gene, symbol, count = LAYOUTS["HTSeq"]["header"]
        attributes = [symbol, *[""] * width][: width - 2]
        return "HTSeq", [gene, *attributes, count], int(not is_number_like("".join(first[-1:])))
    return None


def read_layout(grid: Grid, program: str, names: list[str], start: int, hints: Hints) -> Table:
    """The table, with an empty name for a sample that only its file names."""
    layout, names = LAYOUTS[program], _completed(names, grid.rows, start, hints)
    taken = layout.get("tpm" if hints.scale == "tpm" else "values", layout["values"])
    found: dict = {at: re.fullmatch(taken, name, re.IGNORECASE) for at, name in enumerate(names)}
    values = (at for at in found if found[at] and folded(names[at]) not in hints.wanted)
    samples = {at: "".join(found[at].groups("")) for at in values}
    body, kind = grid.below(start), _column(names, *layout.get("classes", []))
    if kind is not None:  # rows without a class are about the samples
        unclassed = re.compile(rf"([^\t]*\t){{{kind}}} *(\t|$)")
        body.lines = [line for line in body.lines if not unclassed.match(line[1])]
    table = read_rows(body, names, found.keys() - samples, _column(names, *layout["ids"]), hints)
    table.scale = layout.get("scale", "counts") or None
    table.orientation = SAMPLES_IN_ROWS if "samples" in layout else GENES_IN_ROWS
    if program == "HTSeq" and table.rows.index[-1][:2] != "__" and np.modf(table.values)[0].any():
        table.scale = None  # a list of one sample's values, from any source
    elif program != "STAR":
        table.notes.append(f"Read as {program} output, from {listing(table.columns.index, 2)}.")
    if kind is not None:
        table.rows.index.name, classes = "symbol", table.rows.get(names[kind], [])
        if any(re.fullmatch(r"Endogenous\ds", name) for name in classes):
            raise GeneselError("A PlexSet file holds eight samples. Export a table from nSolver.")
        table.drop_rows((re.fullmatch(layout["aside"], c, re.I) for c in classes), layout["why"])
    elif re.match(r"ENS[A-Z]*T\d|[NX][MR]_\d", table.rows.index[0]):
        table.rows = table.rows.rename(lambda gene: gene.partition("|")[0])  # GENCODE packs more
        table.notes.append(
            "The rows are transcripts, and are not summed: each counts as a gene of its own. "
            "For genes, use the program's table of genes, or sum them with tximport."
        )
    table.columns = margin(samples.values())
    return table


def _completed(names: list[str], rows: list[list[str]], start: int, hints: Hints) -> list[str]:
    """A header with the headings that it lacks.

    NanoString's programs name the samples further up, by file and by id, and leave the header
    empty there or put totals in it. R gives its row names no heading.
    """
    above = [trimmed(row) for row in rows[:start] if bare(row[0]) in ("filename", "sampleid")]
    ids = max(above, key=lambda row: (len(set(row)), sum(map(hints.is_listed, row))), default=[])
    pairs = zip_longest(names, ids, fillvalue="")
    names = [own if own and not is_number_like(own) else other or own for own, other in pairs]
    is_short = {len(trimmed(row)) for row in rows[start:][:5]} == {len(names) + 1}
    return ["", *names] if is_short else names


def choose_strand(tables: list[Table]) -> None:
    """STAR counts three ways. All samples get the same, and unstranded counts suit any library."""
    if (ways := list(tables[0].columns.index)) != LAYOUTS["STAR"]["header"][1:]:
        return
    genes = (table.values[[bare(g) not in TOTALS for g in table.rows.index]] for table in tables)
    sums = np.array([np.nansum(counts[:, 1:], axis=0) for counts in genes])
    is_stranded = (sums > _STRANDED * sums.sum(axis=1, keepdims=True)).all(axis=0)
    at = int(is_stranded.argmax()) + 1 if is_stranded.any() else 0
    forward = sums[:, 0] / np.maximum(sums.sum(axis=1), 1)
    for table in tables:
        table.values, table.columns = table.values[:, [at]], margin([""])
    tables[0].notes.append(
        f"Read as STAR output, from its column {at + 2} ({ways[at]}), as {forward.min():.0%} to "
        f"{forward.max():.0%} of a sample's reads are on the forward strand."
    )


def refuse_measures(samples: list[str]) -> None:
    """Refuse columns such as `TPM` and `FPKM`, or `S1_count` and `S1_TPM`, that pass as samples."""
    common = HEADINGS["measures"] | HEADINGS["measure_qualifiers"]
    measured = [name for name in samples if not HEADINGS["measures"].isdisjoint(words_of(name))]
    owners = {name: tuple(w for w in words_of(name) if w not in common) for name in measured}
    counts = Counter(owners.values())
    shared = [name for name, owner in owners.items() if counts[owner] > 1]
    if 2 * len(shared) >= len(samples):
        raise GeneselError(
            f"The columns {listing(shared)} are different measures of one sample, not samples, in "
            "a layout that is not known. Keep the gene ids and one measure for each sample."
        )
