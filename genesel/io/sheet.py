"""Sample sheets, read as text so that every id and class stays as it was typed."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import GeneselError
from . import excel, genepattern, geo
from .cells import Grid, cells_of, first_line, trimmed
from .files import MAX_SMALL_BYTES, blaming, read_text, suffix
from .names import ANY_IDS, bare, is_clinical
from .table import NUMBERED, levels_of, margin

# R quotes all text, so its NA without quotes is missing, and a class named "NA" is not.
_FROM_R = re.compile(r'"[^"]*"(?:([,;\t ])"[^"]*")+')
_SIBLINGS = {"clinical_patient": "clinical_sample", "clinical_sample": "clinical_patient"}


def read_sheets(source: Any, wanted: Collection[str]) -> tuple[pd.DataFrame, list[Path]]:
    """The sheet, and its files. cBioPortal has one of patients and one of samples, side by side."""
    sheet = read_sheet(source, wanted)
    if isinstance(source, pd.DataFrame):
        return sheet, []
    path = excel.split_worksheet(source)[0]
    other = path.with_name(re.sub("|".join(_SIBLINGS), lambda m: _SIBLINGS[m[0]], path.name))
    if other == path or "PATIENT_ID" not in sheet or not other.is_file():
        return sheet, [path]
    more = read_sheet(other, {"patient_id"})
    if "PATIENT_ID" in more:
        sheet = sheet.merge(more, "left", "PATIENT_ID", suffixes=("", f" ({other.stem})"))
    return sheet.fillna(""), [path, other]


def read_sheet(source: Any, wanted: Collection[str]) -> pd.DataFrame:
    """Columns of text. The classes of a CLS file, which has no ids, have a `NUMBERED` index."""
    if isinstance(source, pd.DataFrame):
        is_unset = source.index.name is None and source.index.equals(pd.RangeIndex(len(source)))
        ids = [] if is_unset and source.shape[1] > 1 else levels_of(source.index)
        return margin(range(len(source)), [*ids, *source.items()])
    if not isinstance(source, str | Path):
        raise GeneselError(f"`samples` must be a path, DataFrame or Series, not {type(source)}.")
    path, worksheet = excel.split_worksheet(source)
    with blaming(path):
        if suffix(path) in excel.SUFFIXES:
            return _columns(excel.samples_worksheet(path, worksheet, wanted), wanted)
        lines = read_text(path, MAX_SMALL_BYTES).split("\n")
        first = first_line(lines)
        if geo.GEO.match(first):
            return pd.DataFrame(geo.read_geo_samples(lines), dtype=object)
        if suffix(path) == ".cls" or genepattern.CLS.fullmatch(first):
            return pd.DataFrame({"class": genepattern.read_cls(lines)}).rename_axis(NUMBERED)
        if from_r := _FROM_R.fullmatch(first):
            bare_na = re.compile(rf'("[^"]*")|(?<={from_r[1]})NA(?={from_r[1]}|$)')
            lines = [bare_na.sub(lambda found: found[1] or '""', line) for line in lines]
        return _columns(Grid.of_lines(lines), wanted)


def _columns(top: Grid, wanted: Collection[str]) -> pd.DataFrame:
    if _has_samples_in_columns(top.rows):
        return margin(range(len(top.rows[0]) - 1), ((row[0], row[1:]) for row in top.rows))
    header, start = _find_header(top, wanted)
    rows = [row for _, row in top.rows_from(start)]
    if not rows:
        raise GeneselError("The sample sheet has a header but no samples.")
    names = trimmed(header)
    fitting = [row for row in rows if len(trimmed(row)) <= len(names)]
    if len(fitting) < len(rows) and all(len(row) > len(header) for row in fitting):
        # R gives row names no heading. If the ids have one, it is the last column that has none.
        names = [*names, ""] if bare(names[0]) in ANY_IDS else ["", *names]
    lines = top.below(start, least=1).fitted(max(len(names), len(header)))
    gap = "NA" if top.comment and "PATIENT_ID" in header else ""  # as cBioPortal defines it
    cells = zip(*(["" if c == gap else c for c in cells_of(line)] for line in lines), strict=True)
    columns = [pair for pair in zip(names, cells, strict=False) if pair[0] or any(pair[1])]
    return margin(range(len(rows)), columns)


def _has_samples_in_columns(rows: list[list[str]]) -> bool:
    """Whether the headings run down the side: one for the ids, and others such as `class`."""
    corner, *side = (row[0] for row in rows)
    is_flat = 1 < len(rows) < min(len(rows[0]), 10) and len(set(map(len, rows))) == 1
    runs_down = any(map(is_clinical, side)) and not any(map(is_clinical, rows[0][1:]))
    return is_flat and runs_down and bare(corner) in ANY_IDS | {""}


def _find_header(top: Grid, wanted: Collection[str]) -> tuple[list[str], int]:
    """The header's cells, and the row after it."""
    filled = [sum(map(bool, row)) for row in top.rows]
    usual = Counter(filled[len(filled) // 2 :]).most_common(1)[0][0]
    rows = [(row, at + 1) for at, row in enumerate(top.rows) if filled[at] > (usual > 2)]
    full = [(row, after) for row, after in rows if filled[after - 1] >= max(usual - 1, 2)]
    commented = [(top.comment, 0)] if len(top.comment) >= usual > 1 else []
    keys = set(map(bare, wanted)) - {""}
    by_name = (r for r in full + rows + commented if keys & set(map(bare, r[0])))
    by_sense = (r for r in full[:3] if any(bare(c) in ANY_IDS or is_clinical(c) for c in r[0]))
    return next(chain(by_name, by_sense, full), (top.rows[0], 1))
