"""Which of a dataset's genes another platform has."""

from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..catalogue import DATASETS, open_dataset
from ..dataset import Dataset, source_id
from ..errors import GeneselError, listing
from ..io import blaming, excel, read_text
from ..io.cells import Grid, cleaned
from ..io.files import suffix
from .identifiers import resolve, translate

_COLUMNS_TRIED = 12


def measurable_columns(data: Dataset, platform: Any) -> np.ndarray:
    """A mask of the columns whose id, or whose gene under another id, the platform has.

    `platform` is a list of ids, a Dataset, a dataset's name, or a file: a list of ids, a table
    with a column of them, or an expression matrix. If it mostly uses the data's own ids, only
    those count, to the letter, so that the chosen ids can be looked up in its tables.
    """
    if isinstance(platform, list) and len(platform) == 1 and platform[0] not in data.X.columns:
        platform = platform[0]  # the command gives a file as a list of one word
    options = _ids_in(platform) if isinstance(platform, str | Path) else [platform]
    options = [ids if isinstance(ids, Dataset) else list(map(str, ids)) for ids in options]
    identities, own = resolve(data), data.X.columns.map(source_id).str.upper()

    def shared(ids: Any) -> np.ndarray:
        matches = translate(ids, identities)
        exact = data.X.columns.isin(list(matches))
        renamed = {
            tuple(found) for name, found in matches.items() if found and name not in data.X.columns
        }
        if exact.sum() > len(renamed):
            return exact
        same_gene = [column for columns in matches.values() for column in columns]
        same_id = own.isin([source_id(name).upper() for name in matches])
        return same_id | data.X.columns.isin(same_gene)

    found = max(map(shared, options), key=np.sum)
    if not found.any():
        theirs = options[0].X.columns if isinstance(options[0], Dataset) else options[0]
        raise GeneselError(
            f"measurable names no gene of {data.name}. Its ids look like {listing(theirs[:3])}, "
            f"and the data's like {listing(data.X.columns[:3])}."
        )
    return found


def _ids_in(source: str | Path) -> list[Any]:
    """The lists in a file that may be its ids: its leading columns and its first row."""
    path, worksheet = excel.split_worksheet(source)
    if source in DATASETS or not path.is_file() or suffix(path) == ".h5ad":
        return [open_dataset(source)]
    with blaming(path):
        if suffix(path) in excel.SUFFIXES:
            grid = excel.samples_worksheet(path, worksheet, ())
        else:
            grid = Grid.of_lines(read_text(path).split("\n"))
        values = pd.to_numeric(pd.Series(grid.rows[-1][1:]), errors="coerce").notna()
        if len(grid.rows) == 1 or values.sum() < 3 or values.mean() <= 0.5:
            rows = (cleaned(cells[:_COLUMNS_TRIED]) for _, cells in grid.rows_from(0))
            return [*zip_longest(*rows, fillvalue=""), grid.rows[0]]
    return [open_dataset(source)]
