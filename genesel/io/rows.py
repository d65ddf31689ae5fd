"""The body of a text table, read in blocks into one array. Every text format comes through here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ..errors import GeneselError
from .cells import Dialect, clean, cleaned, trimmed
from .digits import parse_short
from .files import Line, check_size
from .hints import Hints
from .names import folded
from .numbers import decimal_mark, is_missing, mostly_numbers, parse_block, to_number
from .table import Axis, Table, named_text

_BLOCK_CHARACTERS = 1 << 19
_CELLS_TO_JUDGE = 2_000


@dataclass(frozen=True)
class Layout:
    """Which columns hold what. Those that are not text hold numbers."""

    names: Sequence[str]
    text: Sequence[int]  # ascending, and including the ids
    ids: int | None = 0
    dialect: Dialect = Dialect()  # noqa: RUF009 (frozen)
    decimal: str | None = None
    hints: Hints | None = None  # given where rows of text and footnotes may stand among the rest
    expected_rows: int = 0  # to make room for; there may prove to be more or fewer


@dataclass(slots=True)
class _Row:
    line: int
    text: list[str]  # not yet cleaned
    numbers: str


def read_rows(lines: Iterator[Line], layout: Layout) -> Table:
    """The table that the lines below a header hold."""
    # Once glibc has freed a buffer this large it keeps smaller ones for reuse. Otherwise it hands
    # the parser's back after every block, and fetching them again takes a quarter of the time.
    np.empty(32 * _BLOCK_CHARACTERS, np.uint8)
    body = _Body(layout)
    block: list[_Row] = []
    size = 0
    for row in body.split(lines):
        block.append(row)
        size += len(row.numbers) + 1
        if size > body.block_characters:
            body.add(block)
            block, size = [], 0
    body.add(block)
    return body.table()


class _Body:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.dialect, self.decimal = layout, layout.dialect, layout.decimal
        self.numeric = sorted(set(range(len(layout.names))) - set(layout.text))
        if not self.numeric:
            raise GeneselError("The table has no columns of expression values.")
        self.id_cell = None if layout.ids is None else layout.text.index(layout.ids)
        # One array from the start, as joining blocks would double the memory.
        self.values = np.empty((layout.expected_rows, len(self.numeric)))
        self.short_misses = 0
        self.block_characters = _BLOCK_CHARACTERS
        self.length = 0
        # By column, as a list for each row would keep the garbage collector busy.
        self.text: list[list[str]] = [[] for _ in layout.text]
        self.text_rows: list[tuple[str, list[str]]] = []

    def split(self, lines: Iterator[Line]) -> Iterator[_Row]:
        """Each row's text cells, and its numbers still in one string."""
        separator, quote = self.dialect.separator, self.dialect.quote
        before, after = self.numeric[0], len(self.layout.names) - 1 - self.numeric[-1]
        text_is_at_edges = before + after == len(self.layout.text)
        loose_ends = (separator, " ")
        for number, line in lines:
            if not (line[:1].isalnum() or self.dialect.is_row(line, self.numeric[-1] + 1)):
                continue
            text = line.split(separator, before)
            numbers = text.pop()
            if after:
                numbers, *last = numbers.rsplit(separator, after)
                text += last
            is_plain = (
                text_is_at_edges
                and len(text) == before + after
                and line[-1] not in loose_ends
                and not (separator == " " and ("  " in line or line[0] == " "))
            )
            if is_plain and quote in line:
                is_paired = quote not in numbers or numbers.count(quote) % 2 == 0
                is_plain = is_paired and _are_simply_quoted(text, quote)
                text = [cell.strip(quote) for cell in text]
            if is_plain:
                yield _Row(number, text, numbers)
            elif row := self._split_carefully(number, self.dialect.split(line, lines)):
                yield row

    def _split_carefully(self, number: int, cells: list[str]) -> _Row | None:
        width, filled = len(self.layout.names), trimmed(cells)
        if self.layout.hints and len(filled) == 1 and " " in filled[0]:
            return None  # a footnote
        if len(filled) > width or len(cells) <= self.numeric[-1]:
            raise self._wrong_length(number, len(cells))
        cells += [""] * (width - len(cells))
        numbers = self.dialect.join([cells[column] for column in self.numeric])
        return _Row(number, [cells[column] for column in self.layout.text], numbers)

    def add(self, rows: list[_Row]) -> None:
        if (hints := self.layout.hints) and hints.wanted:
            rows = [row for row in rows if not self._is_wanted_as_text(row, hints)]
        if not rows:
            return
        check_size(self.length + len(rows), len(self.numeric))
        numbers = [row.numbers for row in rows]
        self.decimal = self.decimal or self._decimal_mark(numbers)
        values = self._parse(numbers)
        if values is not None:
            self._append(rows, values)
        else:
            for row in rows:
                self._add_cell_by_cell(row)

    def _append(self, rows: list[_Row], values: np.ndarray) -> None:
        start, end = self.length, self.length + len(rows)
        if end > len(self.values):
            self.values.resize((end + start // 8, len(self.numeric)), refcheck=False)
        self.values[start:end] = values
        self.length = end
        for at, column in enumerate(self.text):
            column += [row.text[at] for row in rows]

    def _parse(self, rows: list[str]) -> np.ndarray | None:
        width, decimal = len(self.numeric), self.decimal or "."
        # After a few misses the table is evidently not one of short numbers.
        if self.short_misses < 3:
            values = parse_short(rows, width, self.dialect.separator, decimal)
            if values is not None:
                self.short_misses = 0
                return values
            self.short_misses += 1
        elif self.decimal:
            self.block_characters = 2 * _BLOCK_CHARACTERS  # pandas has a cost for each call
        return parse_block(rows, width, self.dialect, decimal)

    def _decimal_mark(self, rows: list[str]) -> str | None:
        separator, quote = self.dialect.separator, self.dialect.quote
        marked = (
            self.dialect.split(row)
            for row in rows
            if "." in row or ("," in row and (separator != "," or quote in row))
        )
        cells = (cell for cell in chain.from_iterable(marked) if cell != "0")
        return decimal_mark(list(islice(cells, _CELLS_TO_JUDGE)), separator)

    def _is_wanted_as_text(self, row: _Row, hints: Hints) -> bool:
        is_wanted = folded(self._name(row)) in hints.wanted
        if is_wanted:
            self.text_rows.append((self._name(row), self._cells(row)))
        return is_wanted

    def _add_cell_by_cell(self, row: _Row) -> None:
        cells = self._cells(row)
        values = [to_number(cell, self.decimal or ".") for cell in cells]
        if None not in values:
            self._append([row], np.array([values]))
        elif (
            (hints := self.layout.hints)
            and _is_text(cells)
            and not hints.must_be_numbers(self._name(row))
        ):
            self.text_rows.append((self._name(row) or f"line {row.line}", cells))
        else:
            at = values.index(None)
            name = f" (row {self._name(row)!r})" if self._name(row) else ""
            raise GeneselError(
                f"Line {row.line:,}{name}, column {self.layout.names[self.numeric[at]]!r}, holds "
                f"{cells[at][:40]!r}, which is not a number. Correct it, or leave it empty if "
                "the value is missing."
            )

    def _cells(self, row: _Row) -> list[str]:
        cells = self.dialect.split(row.numbers)
        width = len(self.numeric)
        if len(cells) < width or len(trimmed(cells)) > width:
            raise self._wrong_length(row.line, len(cells) + len(row.text))
        return cleaned(cells[:width])

    def _name(self, row: _Row) -> str:
        return "" if self.id_cell is None else clean(row.text[self.id_cell])

    def _wrong_length(self, line: int, cells: int) -> GeneselError:
        width = len(self.layout.names)
        cause = (
            "The file may be truncated, or a cell is lost."
            if cells < width
            else "A name or a decimal comma may hold the separator without being in quotes."
        )
        return GeneselError(
            f"Line {line:,} has {cells:,} cells, but the header has {width:,}. {cause}"
        )

    def table(self) -> Table:
        if not self.length:
            raise GeneselError("The table has a header but no rows of expression values.")
        self.values.resize((self.length, len(self.numeric)), refcheck=False)
        names = self.layout.names
        margin = dict(zip(self.layout.text, map(cleaned, self.text), strict=True))
        ids = None if self.layout.ids is None else margin.pop(self.layout.ids)
        margin = {column: cells for column, cells in margin.items() if names[column]}
        text = named_text([names[column] for column in margin], list(margin.values()))
        return Table(
            self.values,
            Axis.of_length(self.length, text) if ids is None else Axis(ids, text),
            Axis(
                [names[column] for column in self.numeric],
                named_text([name for name, _ in self.text_rows], [c for _, c in self.text_rows]),
            ),
            corner="" if self.layout.ids is None else names[self.layout.ids],
        )


def _are_simply_quoted(cells: list[str], quote: str) -> bool:
    quoted = (cell for cell in cells if quote in cell)
    return all(cell[0] == quote == cell[-1] and cell.count(quote) == 2 for cell in quoted)


def _is_text(cells: list[str]) -> bool:
    """Whether a row holds words, such as classes or units, and not numbers with a slip."""
    present = [cell for cell in cells if not is_missing(cell)]
    is_error = any(cell.startswith("#") for cell in present)
    return len(present) > 1 and not is_error and not mostly_numbers(present, 0.1)
