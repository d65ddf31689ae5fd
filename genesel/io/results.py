"""The CSV files that genesel writes: safe to open in a spreadsheet, and read back unchanged."""

import csv
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ..storage import atomic_path

# A spreadsheet runs a cell that opens with one of these, and shows it as text after an apostrophe.
# Text that already looks guarded gets one more, so that removing one is always right.
_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r\n])"
_NEEDS_GUARD = re.compile(_FORMULA)
_GUARDED = re.compile("'" + _FORMULA)
# Columns that hold names even when every name is a number.
_NAMES = ("sample", "gene", "id", "label", "predicted", "symbol", "entrez", "group", "batch")


def guard(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and _NEEDS_GUARD.match(cell) else cell


def unguard(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and _GUARDED.match(cell) else cell


def write_csv(frame: pd.DataFrame, path: str | Path, index: bool = False) -> None:
    """Write a table whole or not at all, with no text that a spreadsheet would run."""
    with atomic_path(path) as scratch:
        _map_text(frame, guard).to_csv(scratch, index=index, quoting=csv.QUOTE_MINIMAL)


def read_csv(path: str | Path, **options: Any) -> pd.DataFrame:
    """Read a file of `write_csv`. The options are those of `pandas.read_csv`."""
    defaults = {
        "keep_default_na": False,
        "na_values": [""],
        "float_precision": "round_trip",
        "dtype": dict.fromkeys(_NAMES, str),
    }
    return _map_text(pd.read_csv(path, **defaults | options), unguard)


def _map_text(frame: pd.DataFrame, change: Any) -> pd.DataFrame:
    frame = frame.rename(index=change, columns=change)
    frame.index.names = [change(name) for name in frame.index.names]
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(position, frame.iloc[:, position].map(change))
    return frame
