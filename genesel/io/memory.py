"""DataFrames, AnnData and Datasets that are already in memory, and AnnData's .h5ad files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import GeneselError
from .columns import sort_columns
from .files import check_size, open_bytes
from .hints import Hints
from .names import folded
from .numbers import mostly_numbers, to_number
from .table import SAMPLES_IN_ROWS, Axis, Table, as_text, named_text


def text_of(frame: pd.DataFrame) -> dict[str, list[str]]:
    cells = [[as_text(cell) for cell in column.tolist()] for _, column in frame.items()]
    return named_text([as_text(name) for name in frame.columns], cells)


def from_frame(frame: pd.DataFrame, hints: Hints) -> Table:
    check_size(*frame.shape)
    if frame.empty:
        raise GeneselError(f"The DataFrame has no values: its shape is {frame.shape}.")
    rows, corner = _axis(frame.index)
    columns, _ = _axis(frame.columns)
    top = frame.head(30).to_numpy(dtype=object).T
    # Sorting and filtering leave row numbers in the index, in any order and with gaps.
    has_ids = bool(corner) or frame.index.dtype.kind not in "iu"
    # The index stands first, as it would in a file.
    text, ids = sort_columns(
        ["sample" if has_ids else "", *columns.ids],
        [rows.ids[:30], *([as_text(cell) for cell in column] for column in top)],
        hints,
    )
    text = [at - 1 for at in text if at]
    about = text_of(frame.iloc[:, text].set_axis([columns.ids[at] for at in text], axis=1))
    index = rows.ids
    if ids and not has_ids:
        corner = list(about)[text.index(ids - 1)]
        index = about.pop(corner)
    numeric = sorted(set(range(len(columns.ids))) - set(text))
    block = frame.iloc[:, numeric] if text else frame
    table = Table(np.empty(0), Axis(index, rows.text | about), columns.take(numeric), corner)
    if all(dtype.kind in "iufb" for dtype in set(block.dtypes)):
        values = block.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
        return Table(values, table.rows, table.columns, corner)
    return _from_objects(block, table, hints)


def _axis(index: pd.Index) -> tuple[Axis, str]:
    """An index and the name of its ids. Of several levels, the most varied holds the ids."""
    cells = [[as_text(cell) for cell in index.get_level_values(at)] for at in range(index.nlevels)]
    levels = named_text([as_text(name) for name in index.names], cells)
    name = max(levels, key=lambda level: len(set(levels[level])))
    return Axis(levels.pop(name), levels), name


def _from_objects(block: pd.DataFrame, margins: Table, hints: Hints) -> Table:
    """Columns of objects: numbers kept as text, or a row of classes among the genes."""
    values, kept, about = [], [], {}
    for at, row in enumerate(block.to_numpy(dtype=object)):
        name, cells = margins.rows.ids[at], [as_text(cell) for cell in row]
        numbers = [to_number(cell) for cell in cells]
        is_words = None in numbers and len(cells) > 1 and not mostly_numbers(cells, 0.1)
        if (is_words and not hints.must_be_numbers(name)) or folded(name) in hints.wanted:
            about[name] = cells
        elif None in numbers:
            column = numbers.index(None)
            raise GeneselError(
                f"Row {name!r}, column {margins.columns.ids[column]!r}, holds "
                f"{cells[column][:40]!r}, which is not a number."
            )
        else:
            values.append(np.array(numbers))
            kept.append(at)
    matrix = np.reshape(values, (len(kept), block.shape[1]))
    return Table(
        matrix,
        margins.rows.take(kept),
        Axis(margins.columns.ids, margins.columns.text | about),
        margins.corner,
    )


def from_anndata(data: Any) -> Table:
    check_size(*data.shape)
    if data.X is None:
        raise GeneselError(
            "The AnnData has no expression values in X. Put one of its layers there."
        )
    matrix = data.X[:]
    matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    return Table(
        np.array(matrix, dtype=np.float64),
        Axis(list(data.obs_names), text_of(data.obs)),
        Axis(list(data.var_names), text_of(data.var)),
        orientation=SAMPLES_IN_ROWS,
        only_genes=True,
    )


def read_h5ad(path: Path) -> Table:
    try:
        import anndata
        import h5py
    except ImportError:
        raise GeneselError(
            "Reading .h5ad needs anndata, which is missing: pip install 'genesel[h5ad]'."
        ) from None
    try:
        with open_bytes(path) as file, h5py.File(file) as store:
            matrix = store.get("X")
            if matrix is not None:
                sparse_shape = matrix.attrs.get("shape", matrix.attrs.get("h5sparse_shape"))
                rows, columns = matrix.shape if sparse_shape is None else sparse_shape
                check_size(int(rows), int(columns))
        with open_bytes(path) as file:
            data = anndata.read_h5ad(file)
    except (KeyError, TypeError, AttributeError) as error:
        raise GeneselError(f"The file is not AnnData that can be read ({error}).") from None
    return from_anndata(data)
