"""Lines into cells: separators, quotes and comments."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ..errors import GeneselError
from .files import Line, open_lines
from .results import unguard

_COMMENT = re.compile(r'\s*"?#|```')
_HASH_ID = re.compile(r'\s*"?#[^\s#]')
_NUMBERED = re.compile(r'\s*"?#\d')  # a header may start with the sample "#1"
_PREVIEW_LINES, _PREVIEW_CHARACTERS, _FEWEST_LINES = 100, 200_000, 10


@dataclass(frozen=True)
class Dialect:
    separator: str = "\t"
    quote: str = '"'

    def split(self, line: str, following: Iterable[Line] = ()) -> list[str]:
        """The cells of a line. A quoted line break takes its sequel from `following`."""
        if self.quote not in line:
            cells = line.split(None if self.separator == " " else self.separator)
            return [cell.strip() for cell in cells]
        text = chain([line.strip(" ")], (more for _, more in following))
        reader = csv.reader(
            (part + "\n" for part in text),
            delimiter=self.separator,
            quotechar=self.quote,
            skipinitialspace=True,
        )
        cells = next(reader)
        for cell in cells:
            if "\n" in cell[:-1] and cell.count(self.separator) >= len(cells) - 1 > 0:
                raise GeneselError(
                    f"A quotation mark is not closed on its line, at {cell[:30]!r}. Remove it."
                )
        return [cell.strip() for cell in cells]

    def is_row(self, line: str, width: int) -> bool:
        """Whether a line below the header holds data. `#A1` and `#N/A` are ids in a full row."""
        if not _COMMENT.match(line):
            return not is_blank(line)
        cells = self.split(line) if _HASH_ID.match(line) else []
        return len(cells) >= width and any(cells[1:])

    def join(self, cells: Iterable[str]) -> str:
        mark = self.quote
        return self.separator.join(
            mark + cell.replace(mark, 2 * mark) + mark
            if self.separator in cell or mark in cell
            else cell
            for cell in cells
        )


def clean(cell: str) -> str:
    """A text cell without stray spaces, or the apostrophe that guards it in our own files."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u200b", "")
    return unguard(cell.strip())


def cleaned(cells: list[str]) -> list[str]:
    """`clean` for many cells, which seldom need more than stripping."""
    text = "".join(cells)
    return list(map(str.strip if text.isascii() and "'" not in text else clean, cells))


def is_blank(line: str) -> bool:
    return not line.lstrip(' \t,;"\xa0')


def first_line(path: Path) -> str:
    """The line that shows a file's format. Its own reader judges the encoding."""
    with open_lines(path, errors="replace") as lines:
        return next((line for _, line in lines if not is_blank(line) and line[0] != "%"), "")


def trimmed(cells: list[str]) -> list[str]:
    """Cells without the empty ones at their end."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


@dataclass(frozen=True)
class Preview:
    """The first rows of a table, and the means to read on from any of them."""

    dialect: Dialect
    rows: list[list[str]]
    comment: list[str]  # the cells of the last comment above the rows, which may be the header
    line_length: float
    _lines: list[Line]
    _starts: list[int]
    _rest: Iterator[Line]

    def lines_from(self, row: int) -> Iterator[Line]:
        start = self._starts[row] if row < len(self._starts) else len(self._lines)
        return chain(self._lines[start:], self._rest)


def preview(lines: Iterator[Line], dialect: Dialect | None = None) -> Preview:
    """Look at the top of a table, finding its separator unless that is known."""
    head: list[Line] = []
    comment, size = "", 0
    for number, line in lines:
        if not head and (hint := re.fullmatch(r'"?sep=(.)"?[,;\s]*', line)):
            dialect = Dialect(hint[1])
        elif not head and _COMMENT.match(line) and (comment or not _NUMBERED.match(line)):
            comment = line
        elif head or not is_blank(line):
            head.append((number, line))
            size += len(line) + 1
            enough = size > _PREVIEW_CHARACTERS and len(head) >= _FEWEST_LINES
            if enough or len(head) >= _PREVIEW_LINES:
                break
    if not head:
        raise GeneselError("The file is empty: it has no header and no values.")
    dialect = dialect or _likeliest_dialect([line for _, line in head])
    rows: list[list[str]] = []
    starts = []
    remaining = iter(head)
    first_number = head[0][0]
    for number, line in remaining:
        if not rows or dialect.is_row(line, len(trimmed(rows[-1]))):
            starts.append(number - first_number)
            rows.append(cleaned(dialect.split(line, remaining)))
    heading = dialect.split(comment.lstrip("# ")) if comment else []
    return Preview(dialect, rows, heading, size / len(head), head, starts, lines)


def _likeliest_dialect(lines: list[str]) -> Dialect:
    """Tabs are never there by chance. Of the others, the true one cuts most lines alike."""
    lines = [line for line in lines if not is_blank(line) and not _COMMENT.match(line)]
    unquoted = [re.sub(r'"[^"]*"', "", line) if '"' in line else line for line in lines]
    if 2 * sum("\t" in line for line in unquoted) >= len(lines):
        return Dialect("\t")

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in unquoted)
        return max((counts[n] + (n > 1 and counts[n - 1] > 0) for n in counts if n), default=0)

    best = max(";,", key=agreement)
    is_common = 2 * sum(best in line for line in unquoted) >= len(lines)
    return Dialect(best if is_common or agreement(" ") <= agreement(best) else " ")
