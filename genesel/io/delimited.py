"""Tables with no format of their own: finding the header, and the rows and columns of text."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import Any

from ..errors import GeneselError, listing, option
from . import names as vocabulary
from .cells import Grid, Line, cells_of, cleaned, trimmed
from .names import ANY_IDS, HEADINGS, bare, folded, is_clinical
from .numbers import BELOW_DETECTION, NO_ROWS, is_missing, is_number_like, mostly_numbers, read_rows
from .table import Hints, Table, margin

_NOT_VALUES = ANY_IDS | vocabulary.GENE_ANNOTATION | HEADINGS["remarks"]
_FOOTNOTE = re.compile(r"[^\t ]+ [^\t]*")  # words in the first cell, and nothing else
NO_VALUES = "The table has no expression values. If it is a sample sheet, pass it as {}."


def read_delimited(top: Grid, hints: Hints) -> Table:
    lower = top.rows[len(top.rows) // 2 :]  # below any titles
    lengths = Counter(len(trimmed(row)) for row in lower)
    width = max(lengths, key=lambda length: (lengths[length], length))
    some = list(enumerate(zip_longest(*lower, fillvalue="")))[:width]
    some = some[:50] + some[50 :: width // 100 + 1]
    numeric = [at for at, cells in some if _are_numbers(cells)]
    if not numeric and width == 1 and top.rows[1:]:
        raise GeneselError(
            f"The table has no expression values: it has one column, which starts with "
            f"{listing(top.rows[0][:1])}. Separate its cells by tabs, commas, semicolons or spaces."
        )
    if not numeric:
        raise GeneselError(NO_VALUES.format(option("samples")) if top.rows[1:] else NO_ROWS)
    header, start = _find_header(top, numeric, hints) if hints.header else (None, 0)
    body = top.rows[start:]
    if header is None and hints.header:
        raise GeneselError(
            f"The table has no header row: it starts with {listing(body[0][:3])}, so its columns "
            "have no gene or sample names. Add a row of names, or number the columns from "
            f"0 with {option('header', False)}; the last is then the label '{width - 1}'."
        )
    names = _names(header, body, width, hints) if header else list(map(str, range(width)))
    cells = [column[1:] for column in zip_longest(names, *body[:30], fillvalue="")][: len(names)]
    text, ids = sort_columns(names, cells, hints)
    numeric = sorted(set(range(len(names))) - set(text))
    if not numeric or (not hints.orientation and _is_sheet(names, numeric, cells[ids or 0])):
        raise GeneselError(NO_VALUES.format(option("samples")))
    grid = top.below(start, least=numeric[-1] + 1)
    footnotes = []
    while grid.lines and _FOOTNOTE.fullmatch(grid.lines[-1][1].strip()):
        footnotes.append(grid.lines.pop()[1].strip())
    grid.lines, facts = _without_text_rows(grid.lines, numeric, ids, hints)
    table = read_rows(grid, names, text, ids, hints)
    table.note("Last rows with no values, taken as footnotes", footnotes[::-1])
    # Full rows above the header, such as one of classes, are text about the columns too.
    above = [row + [""] * len(names) for row in top.rows[: max(start - 1, 0)]]
    named = [(row[ids or 0] or "top row", [row[at] for at in numeric]) for row in above]
    table.columns = margin(table.columns.index, [fact for fact in named if all(fact[1])] + facts)
    table.orientation, table.only_genes = None, False
    return table


def _without_text_rows(lines: list[Line], numeric: list[int], ids: int | None, hints: Hints) -> Any:
    """The rows of values, and the name and cells of each row of text."""
    first, last, kept, facts = numeric[0], numeric[-1], [], []
    for number, line in lines:
        head = line.split("\t", max(first, ids or 0) + 1) + [""] * ((ids or 0) + first)
        if _FOOTNOTE.fullmatch(line.rstrip()) and line.count("\t") < last:
            continue  # a title within the table: a row with no values still has its cells
        name = "" if ids is None else cleaned([head[ids]])[0]
        is_asked_for = bool(hints.wanted) and folded(name) in hints.wanted
        if (is_asked_for or not is_number_like(head[first])) and line.count("\t") >= last:
            cells = list(map(cells_of(line).__getitem__, numeric))
            if is_asked_for or (not hints.must_be_numbers(name) and _is_text(cells)):
                facts.append((name or f"line {number}", cells))
                continue
        kept.append((number, line))
    return kept, facts


def _are_numbers(cells: Sequence[str]) -> bool:
    return any(map(is_number_like, cells)) and mostly_numbers(cells)


def _is_text(cells: list[str]) -> bool:
    """Whether a row holds words, such as classes or units, and not numbers with a slip."""
    present = [cell for cell in cells if not is_missing(cell)]
    is_error = any(cell.startswith("#") for cell in present)
    return len(present) > 1 and not is_error and not mostly_numbers(present, 0.1)


def _is_sheet(names: list[str], places: list[int], ids: Sequence[str]) -> bool:
    """Whether a table is mostly clinical columns, with nothing that looks like a gene."""
    numeric = [names[at] for at in places]
    if 4 * len(numeric) > 3 * len(names) or not any(map(is_clinical, set(names) - set(numeric))):
        return False
    wordy = sum(vocabulary.is_wordy(name) or is_clinical(name) for name in numeric)
    has_genes = vocabulary.look_like_genes(numeric) or vocabulary.look_like_genes(ids)
    return 2 * wordy > len(numeric) and not (has_genes or vocabulary.look_like_samples(numeric))


def _find_header(top: Grid, numeric: list[int], hints: Hints) -> tuple[list[str] | None, int]:
    """The header's cells, and the row after it."""

    def over_numbers(row: list[str]) -> list[str]:
        return [row[at] for at in numeric if at < len(row) and row[at]]

    def is_data(row: list[str]) -> bool:
        cells = over_numbers(row)
        is_fact = folded(row[0]) in hints.wanted or is_clinical(row[0])
        return _are_numbers(cells) and not (is_fact and len(set(cells)) < len(cells))

    def distinct(at: int) -> int:
        return len(set(over_numbers(top.rows[at])))

    rows = top.rows
    # A title may hold a number too, such as a year, but it does not fill the row.
    full = [at for at, row in enumerate(rows) if 2 * len(trimmed(row)) > numeric[-1] + 1]
    first = next((at for at in full if is_data(rows[at])), len(rows) - 1)
    above = [at for at in full if at < first and 2 * (distinct(at) + 1) >= len(numeric)]
    # Names that repeat are a header still, and are refused as such.
    above = above or [at for at in full if at < first and bare(rows[at][0]) in ANY_IDS | {""}]
    if above:
        best = max(above, key=lambda at: (distinct(at), _names_a_column(rows[at], hints), at))
        if distinct(best) >= distinct(first) or not _names_a_column(rows[first], hints):
            return rows[best], best + 1
    if _is_numeric_header(rows[first], rows[first + 1 :], hints):
        return rows[first], first + 1
    if len(trimmed(top.comment)) > numeric[-1]:
        return top.comment, 0
    return None, first


def _names_a_column(row: list[str], hints: Hints) -> bool:
    edges = row[:10] + row[-10:]
    return any(bare(cell) in _NOT_VALUES or folded(cell) in hints.wanted for cell in edges)


def _is_numeric_header(row: list[str], below: list[list[str]], hints: Hints) -> bool:
    """Whether a row of numbers is ids, such as 001 or Entrez ids, and not values."""
    cells = trimmed(row)[1:]
    if _names_a_column(row, hints) or not row[0]:
        return True
    if not cells or len(set(cells)) < len(cells) or not below:
        return False
    if all(bare(cell) in hints.sample_ids for cell in cells):
        return True
    is_short = all(len(other) == len(row) + 1 for other in below)
    fractions = [cell for other in below[:5] for cell in other[1:50] if "." in cell]
    are_whole = all(cell.isdigit() for cell in cells)
    stands_out = are_whole and len(cells) > 3 and len(fractions) > min(len(cells), 49)
    return stands_out or (is_short and (are_whole or is_number_like(row[0])))


def _names(header: list[str], body: list[list[str]], width: int, hints: Hints) -> list[str]:
    """The name of each column. R's write.table gives the row names no heading."""
    names = trimmed(header)
    heads_ids = bare(names[0]) in vocabulary.GENE_IDS | vocabulary.SAMPLE_IDS | {"id"}
    may_be_short = bool(names[0]) and not heads_ids
    if len(names) == width - 1 and may_be_short:
        return ["", *names]
    if len(names) == width - 1:
        raise GeneselError(f"The header has {width - 1:,} names for {width:,} columns. Name each.")
    # Missing values at the ends of rows can hide that they are longer than the header.
    is_short = names == header and {len(row) for row in body} == {len(names) + 1}
    if not (may_be_short and is_short) or bare(names[0]) in ANY_IDS:
        return names
    if any(row[-1] for row in body) or hints.must_be_numbers(names[0]):
        return ["", *names]
    raise GeneselError(
        f"The rows end in an empty cell that the header lacks, so {names[0]!r} may be the heading "
        "of the ids or of the first values. Name the column of ids 'id'."
    )


def sort_columns(
    names: Sequence[str], cells: Sequence[Sequence[str]], hints: Hints
) -> tuple[list[int], int | None]:
    """The columns that are not expression values, and the one that holds the rows' ids."""
    first = next((at for at, column in enumerate(cells) if any(column)), 0)

    def is_text(at: int) -> bool:
        name, column = names[at], cells[at]
        if not name:
            return at <= first or not any(column) or not mostly_numbers(column)
        if folded(name) in hints.wanted:
            return True
        if bare(name) in _NOT_VALUES or (at == first and bare(name) in HEADINGS["donors"]):
            return not hints.is_listed(name)
        if hints.scale == "ct":
            column = [cell for cell in column if not BELOW_DETECTION.fullmatch(cell)]
        is_plain = all(map(is_number_like, column[-4:])) and not is_clinical(name)
        if is_plain or (at != first and hints.must_be_numbers(name)):
            return False
        return not mostly_numbers(column, 1 if is_clinical(name) else 0.3)

    text = [at for at in range(len(names)) if is_text(at)]
    if first not in text and _are_id_numbers(names[first], *cells[first : first + 50]):
        text = sorted([first, *text])
    fitness = {at: _id_fitness(names[at], cells[at], at == first, hints) for at in text}
    candidates = [at for at in text if fitness[at] and any(cells[at])]
    return text, max(candidates, key=fitness.__getitem__, default=None)


def _are_id_numbers(name: str, cells: Sequence[str], *beside: Sequence[str]) -> bool:
    """Whether a first column is whole numbers that count up, or that stand among fractions."""
    if len(set(cells)) < max(len(cells), 4) or not all(cell.isdecimal() for cell in cells):
        return False
    counts_up = len(cells) >= 8 and all(int(one) < int(other) for one, other in pairwise(cells))
    among_fractions = bool(beside) and not any("".join(column).isdecimal() for column in beside)
    is_value = vocabulary.look_like_genes([name]) or vocabulary.look_like_samples([name])
    return (counts_up or among_fractions) and not is_value


def _id_fitness(name: str, cells: Sequence[str], is_first: bool, hints: Hints) -> int:
    """How likely a column of text is to hold the ids: 0 for not at all."""
    key = bare(name)
    present = [cell for cell in cells if not is_missing(cell)]
    is_unique = len(set(present)) == len(present)
    if key in vocabulary.SAMPLE_IDS and (is_first or is_unique) and len(present) == len(cells):
        return 7
    if is_first and not name and all(cell.isdecimal() for cell in cells):
        return 2  # row numbers, unless there is nothing better
    if key in ANY_IDS:
        return 6 if is_first else 4 + (key in vocabulary.GENE_IDS) - (key in HEADINGS["entrez"])
    if key in _NOT_VALUES:
        return int(is_first and key in HEADINGS["descriptions"])
    if key in HEADINGS["donors"] and is_unique and len(present) == len(cells):
        return 3
    if folded(name) in hints.wanted or is_clinical(name):
        return int(is_unique and (is_first or not mostly_numbers(cells)))
    return 6 if is_first else 3 if 2 * len(set(present)) > len(cells) else 0
