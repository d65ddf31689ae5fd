"""Text, worksheets and DataFrames in one form: lines of unquoted cells between tabs."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from ..errors import GeneselError
from .results import unguard
from .table import as_text

Line = tuple[int, str]  # its number from 1, and its text

_COMMENT = re.compile(r' *"?#|```')
# Where instruments keep their table: QuantStudio, GenomeStudio, a run's sample sheet, and RCC.
_SECTION = re.compile(r'"?(\[(Results|(Sample|Group) \w+ Profile|Data)\]|<Code_Summary>)[\s",;]*')
_SECTION_END = re.compile(r'"?(\[[A-Z][\w ]+\]|</Code_Summary>)[\s",;]*')


@dataclass
class Grid:
    lines: list[Line]
    separator: str = "\t"  # the file's own
    comment: list[str] = field(default_factory=list)  # the last above the lines may be the header
    least: int | None = None  # the cells that a row must have, if its last may be left off

    @classmethod
    def of_lines(cls, lines: list[str]) -> "Grid":
        """The table in a text file."""
        start = next((at + 1 for at, line in enumerate(lines) if _SECTION.fullmatch(line)), 0)
        ends = (at for at in range(start, len(lines)) if _SECTION_END.fullmatch(lines[at]))
        end = next(ends, None) if start else None
        if start and "<" in lines[start - 1] and end is None:
            raise GeneselError("The RCC file is truncated: its counts have no closing line.")
        if hint := re.fullmatch(r'"?sep=([^"])"?[,;\s]*', lines[0]):
            start = start or 1
        separator = hint[1] if hint else likeliest_separator(lines[start:end])
        return cls.without_comments(unquoted(lines, separator, start, end), separator)

    @classmethod
    def without_comments(cls, lines: Iterable[Line], separator: str = "\t") -> "Grid":
        """`#1` may start a header, and `#A1` a row that is as wide as the one before."""
        grid = cls([], separator)
        for number, line in lines:
            is_data = not is_blank(line)
            if _COMMENT.match(line) and grid.lines:
                is_full = line.count("\t") >= grid.lines[-1][1].count("\t")
                is_data = is_full and bool(re.match(r" *#[^\s#][^\t]*\t\s*\S", line))
                # Under its titles, SDS heads the numbers of its wells "#".
                cells, before = cells_of(line), trimmed(cells_of(grid.lines[-1][1]))
                is_data |= cells[0] == "#" and len(trimmed(cells)) > max(len(before), 3)
            elif _COMMENT.match(line):
                is_data = not grid.comment and bool(re.match(r" *#\d", line))
                grid.comment = [] if is_data else cells_of(line.lstrip("# "))
            if is_data:
                grid.lines.append((number, line))
        if not grid.lines:
            raise GeneselError("The file is empty: it has no header and no values.")
        return grid

    @cached_property
    def rows(self) -> list[list[str]]:
        """The first rows, by which the table is judged. Wide ones tell more, so fewer will do."""
        width = self.lines[:10][-1][1].count("\t") + 1
        return [cells_of(line) for _, line in self.lines[: 10 + min(100, 30_000 // width)]]

    def rows_from(self, start: int) -> Iterator[tuple[int, list[str]]]:
        return ((number, cells_of(line)) for number, line in self.lines[start:])

    def below(self, start: int, least: int | None = None) -> "Grid":
        return Grid(self.lines[start:], self.separator, least=least)

    def fitted(self, width: int) -> Iterator[str]:
        """The lines with `width` cells each."""
        for number, line in self.lines:
            count = line.count("\t") + 1
            kept, *beyond = line.rsplit("\t", max(count - width, 0))
            fault = f"Line {number:,} has {count:,} cells, but the header has {width:,}."
            if count < min(self.least or width, width):
                raise GeneselError(f"{fault} The file may be truncated, or a cell is lost.")
            if "".join(beyond).strip():
                raise GeneselError(f"{fault} A name or decimal comma may hold the separator.")
            yield kept + "\t" * (width - count)


def unquoted(lines: list[str], separator: str, start: int, end: int | None) -> Iterator[Line]:
    """The filled lines, with tabs between their cells. A quoted cell may run over several."""
    numbered = enumerate(lines[start:end], start + 1)
    for number, line in numbered:
        quoted, plain = "", line
        if '"' in line:
            # Only R's row names are quoted, as a rule, so the numbers after them are spared.
            cut = -1 if line.count('"') % 2 else line.find(separator, line.rfind('"'))
            quoted, plain = (line, "") if cut < 0 or separator == " " else (line[:cut], line[cut:])
            more = () if plain or line.lstrip()[0] == "#" else (text for _, text in numbered)
            parts = (part + "\n" for part in chain([quoted.strip(" ")], more))
            cells = next(csv.reader(parts, delimiter=separator, skipinitialspace=True))
            if more and any("\n" in c[:-1] and c.count(separator) >= len(cells) - 1 for c in cells):
                raise GeneselError(f"A quotation mark on line {number:,} is not closed.")
            quoted = joined(cells)
        if separator == " ":
            plain = "\t".join(plain.split())
        elif separator != "\t":
            plain = plain.replace("\t", " ").replace(separator, "\t")
        if not is_blank(quoted + plain):
            yield number, quoted + plain


def likeliest_separator(lines: list[str]) -> str:
    """Tabs are never there by chance. Of the others, the true one cuts most lines alike."""
    filled = (line for line in lines if not (is_blank(line) or _COMMENT.match(line)))
    top = [re.sub(r'"[^"]*"', "", line) for line in islice(filled, 100)]

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in top)
        return max((counts[n] + (n > 1 and counts[n - 1] > 0) for n in counts if n), default=0)

    best = max(";,", key=agreement)
    common = (mark for mark in ("\t", best) if 2 * sum(mark in line for line in top) >= len(top))
    return next(common, max(best, " ", key=agreement))


def joined(cells: Iterable[object]) -> str:
    texts = (as_text(cell).replace("\t", " ") for cell in cells)
    return "\t".join(texts).replace("\n", " ").replace("\r", " ")


def cleaned(cells: Sequence[str]) -> list[str]:
    """Cells without stray spaces, or the apostrophe that guards text in our own files."""
    if not "".join(cells).isascii():
        cells = [unicodedata.normalize("NFC", cell).replace("\u200b", "") for cell in cells]
    return [unguard(cell.replace("\xa0", " ").strip()) for cell in cells]


def cells_of(line: str) -> list[str]:
    return cleaned(line.split("\t"))


def trimmed(cells: list[str]) -> list[str]:
    """Cells without the empty ones at their end."""
    return cells[: next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)]


def is_blank(line: str) -> bool:
    return not line.lstrip(' \t,;"\xa0')


def first_line(lines: list[str]) -> str:
    """The line that shows a file's format."""
    return next((line for line in lines if not is_blank(line) and line.lstrip()[:1] != "%"), "")
