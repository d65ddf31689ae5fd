"""Workbooks, turned into lines of text so that they are read like any other table."""

import io
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ..errors import GeneselError, check_choice, listing
from .cells import Dialect, Preview, preview
from .files import Line, open_bytes, suffix
from .names import folded
from .numbers import is_number_like
from .table import as_text

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TABS = Dialect("\t")


def split_worksheet(source: str | Path) -> tuple[Path, str | None]:
    """The path, and the worksheet if one is named as in `book.xlsx#Counts`."""
    path = Path(source).expanduser()
    book, _, worksheet = str(path).rpartition("#")
    if book.lower().endswith(SUFFIXES) and not path.exists():
        return Path(book), worksheet
    return path, None


def matrix_worksheet(path: Path, name: str | None) -> Preview:
    """The named worksheet, or else the one with by far the most numbers."""
    sheets = _worksheets(path, name)
    numbers = {title: _count_numbers(sheet) for title, sheet in sheets.items()}
    most = max(numbers.values())
    sheet = _only(
        path, sheets, [title for title, n in numbers.items() if n == most or 2 * n > most]
    )
    return preview(_lines(_rows(path, sheet)), _TABS)


def samples_worksheet(path: Path, name: str | None, wanted: Collection[str]) -> Preview:
    """The named worksheet, or else the one with the wanted columns or with the most text."""
    sheets = _worksheets(path, name)
    words = {
        title: [cell for cell in _top(sheet) if cell and not is_number_like(cell)]
        for title, sheet in sheets.items()
    }
    titles = [title for title in sheets if set(wanted) & set(map(folded, words[title]))]
    sheet = _only(path, sheets, titles or [max(sheets, key=lambda title: len(words[title]))])
    return preview(_lines(_rows(path, sheet)), _TABS)


def _rows(path: Path, sheet: Any) -> Iterable[list[Any]]:
    """A class typed once, in a cell merged over its samples, holds for them all."""
    if not (_lists_merges(path) and sheet.merged_cell_ranges):
        return sheet.iter_rows(preserve_errors=True)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        # What spreads sideways from the first column is a title or a footnote.
        end = left + 1 if left <= sheet.start[1] else right + 1
        for row in rows[top : bottom + 1]:
            row[left:end] = rows[top][left : left + 1] * len(row[left:end])
    return rows


def _only(path: Path, sheets: dict[str, Any], titles: list[str]) -> Any:
    if len(titles) > 1:
        raise GeneselError(
            f"Any of the worksheets {listing(titles)} could be meant. "
            f"Name one after the path, as in '{path.name}#{titles[0]}'."
        )
    return sheets[titles[0]]


def _worksheets(path: Path, name: str | None) -> dict[str, Any]:
    try:
        with open_bytes(path) as file:
            book = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if name is not None:
            check_choice("worksheet", name, book.sheet_names)
            titles = [name]
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=_lists_merges(path))
            for title in titles
        }
    except CalamineError as error:
        raise GeneselError(
            f"The file is not a workbook that can be read ({error}). Save the table as CSV "
            "or, if it is text already, end its name in .txt."
        ) from None
    if not any(sheet.height for sheet in sheets.values()):
        raise GeneselError("The workbook is empty: it has no header and no values.")
    return {title: sheet for title, sheet in sheets.items() if sheet.height}


def _lists_merges(path: Path) -> bool:
    return suffix(path) != ".ods"


def _top(sheet: Any) -> list[str]:
    return [as_text(cell) for row in sheet.to_python(nrows=20) for cell in row[:200]]


def _count_numbers(sheet: Any) -> float:
    cells = _top(sheet)
    return sheet.height * sheet.width * sum(map(is_number_like, cells)) / len(cells)


def _lines(rows: Iterable[list[Any]]) -> Iterator[Line]:
    for number, row in enumerate(rows, 1):
        cells = (" ".join(as_text(getattr(cell, "value", cell)).splitlines()) for cell in row)
        yield number, _TABS.join(cells)
