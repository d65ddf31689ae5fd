"""Lines into cells: separators, quotes and comments."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from ..errors import GeneselError
from .files import Line
from .results import unguard

# "#12" is a sample and "#N/A" a failed look-up.
_COMMENT = re.compile(r'\s*"?#(?!\d|N/A|NAME\?|REF!)|```')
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


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def is_blank(line: str) -> bool:
    return not line.lstrip(' \t,;"\xa0')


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
        elif not head and (is_comment(line) or (comment and line.startswith("#"))):
            comment = line
        elif head or not is_blank(line):
            head.append((number, line))
            size += len(line) + 1
            enough = size > _PREVIEW_CHARACTERS and len(head) >= _FEWEST_LINES
            if enough or len(head) >= _PREVIEW_LINES:
                break
    if not head:
        raise GeneselError("The file is empty: it has no header and no values.")
    dialect = dialect or _likeliest_dialect([line for _, line in head if _has_content(line)])
    rows, starts = [], []
    remaining = iter(head)
    first_number = head[0][0]
    for number, line in remaining:
        if _has_content(line):
            starts.append(number - first_number)
            rows.append([clean(cell) for cell in dialect.split(line, remaining)])
    heading = dialect.split(comment.lstrip("# ")) if comment else []
    return Preview(dialect, rows, heading, size / len(head), head, starts, lines)


def _has_content(line: str) -> bool:
    return not is_blank(line) and not is_comment(line)


def _likeliest_dialect(lines: list[str]) -> Dialect:
    """Tabs are never there by chance. Of the others, the true one cuts most lines alike."""
    unquoted = [re.sub(r'"[^"]*"', "", line) if '"' in line else line for line in lines]
    if 2 * sum("\t" in line for line in unquoted) >= len(lines):
        return Dialect("\t")

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in unquoted)
        return max((counts[n] + (n > 1 and counts[n - 1] > 0) for n in counts if n), default=0)

    best = max(";,", key=agreement)
    is_common = 2 * sum(best in line for line in unquoted) >= len(lines)
    return Dialect(best if is_common or agreement(" ") <= agreement(best) else " ")
