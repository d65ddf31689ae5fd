"""From a file of any kind, a DataFrame or a Dataset to its Table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError
from . import arff, excel, genepattern, geo, layouts, qpcr, single_cell
from .cells import Grid, first_line, joined
from .delimited import read_delimited, sort_columns
from .design import FIELDS
from .files import check_size, read_text, suffix
from .names import ADVICE, bare, file_stem
from .table import Hints, Table, as_text, levels_of, margin


def read_file(path: Path, worksheet: str | None, hints: Hints) -> Table:
    if (kind := suffix(path)) in ADVICE:
        raise GeneselError(f"This format is not read. {ADVICE[kind]}")
    if kind == ".h5ad":
        return single_cell.read_h5ad(path, hints)
    if kind in excel.SUFFIXES:
        table = read_grid(excel.matrix_worksheet(path, worksheet), hints)
    else:
        lines = read_text(path).split("\n")
        first = first_line(lines)
        if geo.GEO.match(first):
            return geo.read_geo(lines)
        if genepattern.GCT.fullmatch(first):
            return genepattern.read_gct(lines, hints)
        if kind == ".res":
            return genepattern.read_res(lines, hints)
        if first.lstrip().lower().startswith("@relation"):
            return arff.read_arff(lines, hints)
        table = read_grid(Grid.of_lines(lines), hints)
        table.scale = table.scale or stated_scale(first, path)
    layouts.choose_strand([table])
    if list(table.columns.index) == [""]:
        table.columns = margin([sample_name(path)])
    return table


def read_grid(grid: Grid, hints: Hints) -> Table:
    if wells := qpcr.list_wells(grid):
        return qpcr.join_plates([wells])
    found = layouts.find_layout(grid)
    return layouts.read_layout(grid, *found, hints) if found else read_delimited(grid, hints)


def sample_name(path: Path) -> str:
    """The name of a file's one sample, which is that of its folder if the file has none."""
    stem = file_stem(path.name)
    return path.resolve().parent.name if stem in ("", "quant", "abundance") else stem


def stated_scale(first: str, path: Path) -> str | None:
    """The scale, where the program that wrote the table makes it plain."""
    # salmon's counts are fractions, so they cannot be told from TPM by their values.
    found = re.match(r"salmonmerged(?!.*log).*?(tpm|counts)", bare(path.name))
    return "counts" if first.startswith("# Program:featureCounts") else found[1] if found else None


def from_dataset(data: Dataset, hints: Hints, has_outcome: bool) -> Table:
    """Its outcome and design join the text about the samples, and stand unless others are asked."""
    rows = margin(data.X.index, pd.DataFrame(data.sample_info).items())
    genes = margin(data.X.columns, pd.DataFrame(data.gene_info).items())
    table = Table(data.X.to_numpy(), rows, genes, scale=hints.scale or data.scale)
    table.facts = dict(vars(data))
    table.notes, table.left_out = list(data.notes), dict(data.left_out)
    for name, field in FIELDS.items():
        if has_outcome and (values := getattr(data, field)) is not None:
            frame = values if name == "covariates" else values.to_frame(values.name or name)
            text = margin(rows.index, (frame.astype(int) if name == "event" else frame).items())
            for column in text.columns.difference(rows.columns if name in hints.asked else []):
                rows[column] = text[column]
            table.own[name], table.facts[field] = list(text), values.set_axis(rows.index)
    return table


def from_frame(frame: pd.DataFrame, hints: Hints) -> Table:
    check_size(frame.size)
    if frame.empty:
        raise GeneselError(f"The DataFrame has no values: its shape is {frame.shape}.")
    rows, columns = _margin(frame.index), _margin(frame.columns).rename_axis("")
    # Sorting and filtering leave row numbers in the index, in any order and with gaps.
    has_ids = bool(rows.index.name) or frame.index.dtype.kind not in "iu"
    top = [list(map(as_text, column)) for column in frame.head(30).to_numpy(dtype=object).T]
    # The index stands first, as it would in a file.
    headings = ["sample" if has_ids else "", *columns.index]
    text, ids = sort_columns(headings, [list(rows.index[:30]), *top], hints)
    numeric = sorted(set(range(frame.shape[1])) - {at - 1 for at in text})
    block = frame.iloc[:, numeric]
    is_known = qpcr.well_columns(headings[1:]) or layouts.find_layout(Grid([(0, joined(headings))]))
    if is_known or not numeric or any(dtype.kind not in "iufb" for dtype in set(block.dtypes)):
        # A program's table, numbers kept as text, or a row of classes: read as a file would be.
        header = [rows.index.name or "id" * has_ids, *columns.index, *rows]
        body = np.column_stack([rows.index, frame.to_numpy(dtype=object), rows])
        lines = [*([name, *cells] for name, cells in columns.items()), header, *body]
        return read_grid(Grid([(0, joined(line)) for line in lines]), hints)
    about = {at: (headings[at], frame.iloc[:, at - 1]) for at in text if at}
    name, labels = about.pop(ids) if ids and not has_ids else (rows.index.name, rows.index)
    rows = margin(labels, [*rows.items(), *about.values()], name)
    values = block.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    return Table(values, rows, columns.take(numeric), orientation=None, only_genes=False)


def _margin(index: pd.Index) -> pd.DataFrame:
    """Of an index's several levels, the most varied holds the ids."""
    levels = margin(range(len(index)), levels_of(index))
    return levels.set_index(levels.nunique().idxmax())
