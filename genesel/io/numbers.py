"""Cells into numbers, parsed by pandas. The body of every table comes through here."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from ..errors import GeneselError, option
from .cells import Grid, cells_of, cleaned
from .files import check_size
from .names import is_gap
from .table import NUMBERED, Hints, Table, margin

UNDETECTED = 1e300  # stands for a well without a Ct until the run's last cycle is known
NO_ROWS = "The table has a header but no rows or columns of expression values."
_BLOCK_CELLS = 100_000
BELOW_DETECTION = re.compile(r"(?i)n\.?d\.?|not detected|> ?[345]\d")  # among values known as Ct
_NO_CT = {"undetermined", "undet", "undet.", "undetected", "no ct", "no cq", "no amp"}
GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", "<NA>", "?", ".", "-"]
_MISSING = {cell.lower() for cell in GAPS} | _NO_CT | {"--"}
# Also what was meant as a number, such as "<5" or "12 kg", so that it is reported, not skipped.
_NUMBER_LIKE = re.compile(
    r"[<>~(]?[-+−]?(?:[.,]?\d[\d.,\s']*(?:e[-+]?\d+)?(?:[%)-]| [a-zµ/]{1,4})?|inf(?:inity)?)",
    re.IGNORECASE,
)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d*)?"),
}
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number_like(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(cell))


def mostly_numbers(cells: Iterable[str], share: float = 0.5) -> bool:
    """Whether at least that share of the cells present are numbers; true if none is present."""
    present = [cell for cell in cells if not is_missing(cell)]
    return sum(map(is_number_like, present)) >= share * len(present)


def to_number(cell: str, decimal: str = ".") -> float | None:
    """The value of one cell: NaN if it is missing, None if it is not a number."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if is_missing(cell):
        return np.nan
    if _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal}]", "", cell)
    elif "_" in cell or (decimal == "," and "." in cell):
        return None
    try:
        return float(cell.replace(decimal, "."))
    except ValueError:
        return None


def decimal_mark(cells: Sequence[str], separator: str, given: str | None = None) -> str:
    """The decimal mark that the cells show, or the `given` one if they could be read either way."""
    numbers = [cell for cell in cells if is_number_like(cell)]
    marked = [cell for cell in numbers if "." in cell or "," in cell]
    plain = [cell for cell in marked if not _EITHER_WAY.fullmatch(cell)]
    if plain or not marked:
        return "," if 2 * sum(to_number(cell) is None for cell in plain) > len(plain) else "."
    if given:
        return given
    # All are like 1.234 or 1,234. Thousands would leave the numbers below 1,000 unmarked.
    whole = sum(bool(cell.strip("-0")) for cell in set(numbers) - set(marked))
    if separator == ";" and all("," in cell for cell in marked):
        return ","
    enough = 1 if separator == ";" or len(marked) >= 20 else 3
    if whole < enough and all("." in cell for cell in marked):
        return "."
    raise GeneselError(
        f"In numbers such as {marked[0]!r}, the mark may be a decimal one or may group thousands. "
        f"Name the decimal mark with {option('decimal', '.')} or {option('decimal', ',')}, or save "
        "the numbers with a decimal point and no grouping."
    )


def present(cells: pd.Series) -> pd.Series:
    """The cells of a sheet's column that are not gaps. Only as a class is NA or ND no gap."""
    return cells[[not (is_missing(c) or is_gap(c) or c.lower() == "nd") for c in cells]]


def check_cells(cells: pd.Series, values: pd.Series, what: str) -> pd.Series:
    """The `values` read from the cells that are present, with NaN for gaps. All must be finite."""
    if len(bad := values.index[~np.isfinite(values)]):
        raise GeneselError(
            f"The column {cells.name!r} must hold {what}, but sample {bad[0]!r} has "
            f"{cells[bad[0]][:40]!r}. Correct it, or leave it empty if it is not known."
        )
    return values.reindex(cells.index).rename(cells.name)


def as_numbers(cells: pd.Series, decimal: str | None) -> pd.Series:
    """The cells that are present as numbers, with NaN for those that are text."""
    cells = present(cells)
    mark = decimal_mark(cells.tolist(), ",", decimal)  # a sheet need not be saved as its matrix is
    return pd.Series([to_number(cell, mark) for cell in cells], cells.index, float)


def numbers(cells: pd.Series, decimal: str | None) -> pd.Series:
    """A sheet's column that must hold numbers, with NaN for gaps."""
    return check_cells(cells, as_numbers(cells, decimal), "numbers")


def read_rows(
    grid: Grid, names: Sequence[str], text: Iterable[int], ids: int | None, hints: Hints
) -> Table:
    """The table under a header of `names`. The columns that are not `text` hold numbers."""
    text = sorted(text, reverse=True)
    numeric = sorted(set(range(len(names))) - set(text))
    if not (grid.lines and numeric):
        raise GeneselError(NO_ROWS)
    check_size(len(grid.lines) * len(numeric))
    rows, about = [], []
    for line in grid.fitted(len(names)):
        cells = line.split("\t", text[0] + 1 if text else 0)
        about.append([cells.pop(at) for at in text])
        rows.append("\t".join(cells))
    columns = dict(zip(text, map(cleaned, zip(*about, strict=True)), strict=True))
    labels = range(len(rows)) if ids is None else columns.pop(ids)
    facts = [(names[at], columns[at]) for at in sorted(columns) if names[at]]
    side = margin(labels, facts, NUMBERED if ids is None else names[ids])
    decimal = hints.decimal or decimal_mark(list(islice(_marked(rows), 2_000)), grid.separator)
    values, step = np.empty((len(rows), len(numeric))), _BLOCK_CELLS // len(numeric) + 1
    for start in range(0, len(rows), step):
        numbers = _parsed("\t".join(rows[start : start + step]), decimal, hints.scale)
        if isinstance(numbers, list) and None in numbers:
            row, at = divmod(start * len(numeric) + numbers.index(None), len(numeric))
            number, name, cell = grid.lines[row][0], side.index[row], cells_of(rows[row])[at]
            place = f"Line {number:,} (row {name!r})" if number else f"Row {name!r}"
            raise GeneselError(
                f"{place}, column {names[numeric[at]]!r}, holds {cell[:40]!r}, which is not a "
                "number. Correct it, or leave it empty if the value is missing."
            )
        values[start : start + step] = np.reshape(numbers, (-1, len(numeric)))
    return Table(values, side, margin(names[at] for at in numeric))


def _marked(rows: list[str]) -> Iterator[str]:
    """The rows with a point or comma, and a little of the first, which may show whole numbers."""
    for at, row in enumerate(rows):
        if (is_marked := "." in row or "," in row) or at < 3:
            yield from (cell for cell in cells_of(row)[: None if is_marked else 20] if cell != "0")


def _parsed(cells: str, decimal: str, scale: str | None) -> np.ndarray | list:
    """The numbers between tabs, with None for any other text."""
    # pandas pays for each column, so it is handed one: the tab serves as its line end.
    column = pd.read_csv(
        io.BytesIO(f"value\t{cells}\t".encode(errors="replace")),
        sep="\0",
        lineterminator="\t",
        quoting=csv.QUOTE_NONE,
        decimal=decimal,
        na_values=GAPS,
        keep_default_na=False,
        skip_blank_lines=False,
        low_memory=False,
    )["value"]
    if column.dtype.kind in "iuf":
        return column.to_numpy()
    # There are grouped thousands, words for no Ct, or a fault.
    words = cells_of(cells.lower())
    no_ct = _NO_CT.union(filter(BELOW_DETECTION.fullmatch, words) if scale == "ct" else ())
    return [UNDETECTED if word in no_ct else to_number(word, decimal) for word in words]
