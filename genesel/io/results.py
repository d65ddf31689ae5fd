"""The CSV files that genesel writes: safe to open in a spreadsheet, and read back unchanged."""

import io
import re
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from ..storage import atomic_path
from .files import blaming
from .table import levels_of

# A spreadsheet runs a cell that opens with one of these, and shows it as text after an apostrophe.
# Text that already looks guarded gets one more, so that removing one is always right.
_FORMULA = r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])"
_NEEDS_GUARD = re.compile(_FORMULA)
_GUARDED = re.compile("'" + _FORMULA)
# Where the separator is a semicolon or a tab, a spreadsheet starts a new cell within ours.
_INNER_START = re.compile(r"""(?<=[;\t\r\n])(?=['" ]*[=+\-@])""")
_INNER_GUARD = re.compile(r"""(?<=[;\t\r\n])'(?=['" ]*[=+\-@])""")
# Quotes also tell `read_csv` that "001", "True" and "" are text.
_NEEDS_QUOTES = re.compile(r'[,"\r\n]|^\s*(?:[\d.]|inf|nan|true|false|$)', re.IGNORECASE)
_QUOTED = re.compile(r'"([^"]*(?:""[^"]*)*)"')
_HEADER = re.compile(r'(?:"[^"]*"|[^"\n])*')
# From version 3.1 pandas reads floats exactly, and warns of this option.
_PANDAS = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EXACT_FLOATS = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
_TEXT_MARK = "\ue000"


def unguard(cell: str) -> str:
    if "'" not in cell:
        return cell
    return _INNER_GUARD.sub("", cell[1:] if _GUARDED.match(cell) else cell)


def write_csv(frame: pd.DataFrame, path: str | Path | TextIO, index: bool = False) -> None:
    """Write a table whole or not at all, with no text that a spreadsheet would run."""
    parts = [*(levels_of(frame.index) if index else ()), *frame.items()]
    rows = zip(*([name, *column.tolist()] for name, column in parts), strict=True)
    lines = (",".join(map(_cell, row)) + "\n" for row in rows)
    if not isinstance(path, str | Path):
        path.writelines(lines)
        return
    with atomic_path(path) as scratch:
        scratch.write_bytes(for_excel("".join(lines)))


def for_excel(text: str) -> bytes:
    """UTF-8, with the byte-order mark without which Excel garbles "×". Plain ASCII needs none."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _cell(value: Any) -> str:
    if isinstance(value, int | float | np.number | np.bool_):
        return "" if value != value else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    text = _INNER_START.sub("'", str(value))
    text = "'" + text if _NEEDS_GUARD.match(text) else text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def read_csv(path: str | Path, **options: Any) -> pd.DataFrame:
    """Read back a table of `write_csv`. The options are those of `pandas.read_csv`."""
    with blaming(path):
        text = Path(path).read_bytes().decode("utf-8-sig", "replace")
    header = _HEADER.match(text)
    start = header.end() if header else 0
    marked = text[:start] + _QUOTED.sub(rf'"{_TEXT_MARK}\1"', text[start:])
    exact = {"keep_default_na": False, "na_values": [""], "skip_blank_lines": False} | _EXACT_FLOATS
    frame = pd.read_csv(io.StringIO(marked, newline=""), **exact | {"low_memory": False} | options)
    frame = frame.rename(index=_restored, columns=_restored)
    frame.index.names = [_restored(name) for name in frame.index.names]
    return frame.apply(lambda cells: cells.map(_restored) if cells.dtype.kind == "O" else cells)


def _restored(cell: Any) -> Any:
    return unguard(cell.removeprefix(_TEXT_MARK)) if isinstance(cell, str) else cell
