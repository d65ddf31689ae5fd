"""A file or a folder for each sample, or a file for each qPCR plate, joined into one table."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import GeneselError, counted, listing
from ..storage import sha256
from . import excel, qpcr
from .cells import Grid
from .delimited import read_delimited
from .files import MAX_SMALL_BYTES, blaming, check_size, read_text, suffix
from .formats import sample_name, stated_scale
from .layouts import choose_strand, find_layout, read_layout, refuse_measures
from .names import ADVICE, GENE_IDS, HEADINGS, LAYOUTS, WORDS, bare
from .numbers import is_number_like
from .table import GENES_IN_ROWS, Hints, Table, margin


def read_folder(folder: Path, hints: Hints) -> Table:
    """The samples in a folder, with one hash of their files that names no sample."""
    paths = [p for depth in range(3) for p in sorted(folder.glob("[!.]*/" * depth + "[!.]*"))]
    paths = [path for path in paths if path.is_file() and not path.name.startswith("~$")]
    program, found = _sample_files(folder, paths, hints)
    files, tables = list(found), list(found.values())
    folders = [(*path.relative_to(folder).parts[:-1], "", "") for path in files]
    namings = [
        [sample_name(path) for path in files],
        *([parts[depth] for parts in folders] for depth in (0, 1)),
        [table.columns.index.name for table in tables],
    ]
    names = max(namings, key=lambda ids: (len(set(ids) - {""}), sum(map(hints.is_listed, ids))))
    if program == "qPCR":
        if len(set(names) - {""}) < len(files):
            names = [path.relative_to(folder).as_posix() for path in files]
        for name, plate in zip(names, tables, strict=True):
            plate.rows = plate.rows.assign(file=name)
        table = qpcr.join_plates(tables)
    else:
        choose_strand(tables)
        table = tables[0]
        table.values = np.array([_aligned(found, path, files[0]) for path in files]).T
        table.columns, table.orientation, table.only_genes = margin(names), GENES_IN_ROWS, True
    others = (path.relative_to(folder).as_posix() for path in paths if path not in found)
    table.note("Files left out as they are not the samples' values", others)
    digests = "".join(f"{n}\t{sha256(path)}\n" for n, path in zip(names, files, strict=True))
    sources = {counted(len(files), "file"): hashlib.sha256(digests.encode()).hexdigest()}
    table.facts = {"name": folder.resolve().name, "sources": sources}
    return table


def _sample_files(folder: Path, paths: list[Path], hints: Hints) -> tuple[str, dict[Path, Table]]:
    """The best layout nearest the top, and its tables. A damaged file beside those is an error."""
    kinds: dict[tuple[bool, str], dict[Path, Table]] = {}
    faults, genes, size = {}, pd.DataFrame(), 0
    for path in paths:
        try:
            with blaming(path.relative_to(folder)):
                found = _read_sample(path, hints)
        except GeneselError as error:
            faults[path], found = error, None
        if found:
            program, table = found
            # One copy of the genes serves all the files, or they would outweigh the values.
            genes = table.rows = genes if genes.equals(table.rows) else table.rows
            # Salmon writes genes beside transcripts in the same layout.
            kinds.setdefault((".genes." not in path.name, program), {})[path] = table
            check_size(size := size + len(table.values))
    if not kinds:
        raise GeneselError(
            "The folder has no qPCR plates, and no count files of HTSeq, featureCounts, STAR, GDC, "
            "Salmon, kallisto, RSEM or NanoString. To read one table, give the path of its file."
            + "".join(f"\nNot read: {fault}" for fault in list(faults.values())[:3])
        )
    depths = {kind: min(len(path.parts) for path in tables) for kind, tables in kinds.items()}
    best = min(kinds, key=lambda kind: (depths[kind], kind[0], list(LAYOUTS).index(kind[1])))
    program, tables, top = best[1], kinds[best], depths[best]
    beside = {(len(path.parts), suffix(path)) for path in tables}
    if damaged := [path for path in faults if (len(path.parts), suffix(path)) in beside]:
        raise faults[damaged[0]]
    # Further down, a file that has the name of a sample at the top is a copy. A plate's name
    # says nothing of its samples.
    taken = {sample_name(path) for path in tables if len(path.parts) == top and program != "qPCR"}
    copies = {path for path in tables if len(path.parts) > top and sample_name(path) in taken}
    return program, {path: table for path, table in tables.items() if path not in copies}


def _read_sample(path: Path, hints: Hints) -> tuple[str, Table] | None:
    """A file's layout and its table, or None if it is neither one sample's values nor a plate."""
    if suffix(path) in ADVICE or WORDS["other_file"].fullmatch(suffix(path)):
        return None
    is_book = suffix(path) in excel.SUFFIXES
    lines = [] if is_book else read_text(path, MAX_SMALL_BYTES).split("\n")
    grid = excel.matrix_worksheet(path, None) if is_book else Grid.of_lines(lines)
    if (wells := qpcr.list_wells(grid)) or is_book:
        return ("qPCR", wells) if wells else None
    first = grid.rows[0]
    if found := find_layout(grid):
        program, table = found[0], read_layout(grid, *found, hints)
    elif bare(first[0]) in GENE_IDS | HEADINGS["symbols"] and len(first) < 15:  # featureCounts
        program, table = "HTSeq", read_delimited(grid, Hints(orientation=GENES_IN_ROWS))
        table.scale = stated_scale(lines[0], path)
        refuse_measures(list(table.columns.index))
    else:
        return None
    if len(table.columns) > 1 and program != "STAR":
        return None
    heading = "" if is_number_like(first[-1]) else first[-1]
    own = next((line[3:] for line in lines[:20] if line.startswith("ID,")), heading)
    table.columns.index.name = own.strip()  # the name that the file itself gives the sample
    return program, table


def _aligned(tables: dict[Path, Table], path: Path, first: Path) -> np.ndarray:
    """A sample's values, in the order of the first sample's genes."""
    table, ids, genes = tables[path], tables[path].rows.index, tables[first].rows.index
    if ids.equals(genes):
        return table.values[:, 0]
    if len(differing := ids.symmetric_difference(genes)) or not (ids.is_unique and genes.is_unique):
        one, other = (f"{file.parent.name}/{file.name}" for file in (first, path))
        raise GeneselError(
            f"{one} has {len(genes):,} rows and {other} has {len(ids):,}, and their genes differ "
            f"({listing(differing) or 'some repeat'}). One is truncated, or was counted against "
            "another annotation."
        )
    return table.values[ids.get_indexer(genes), 0]
