"""Classes, patients and batches from the text about samples."""

import re
from collections import Counter
from collections.abc import Callable

import pandas as pd

from ..dataset import label_choices
from ..errors import GeneselError, check_choice, listing, option
from .names import barcode_type, bare, file_stem, folded, is_gap, plain
from .table import Table

_GENOTYPE = re.compile(r"(([a-z])/?\2)+", re.IGNORECASE)
_LOOSE_END = re.compile(r"(?<=\w)\.$|(?<=\d)\.0$")
_REPLICATE = re.compile(r"[\s_.,#-]*((?<![a-z])(rep(licate)?|r)[\s_.-]*)?\d+$", re.IGNORECASE)


class AbsentColumn(GeneselError):
    """The sheet lacks a `column`, or it is empty. Of several cohorts, one may lack a covariate."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


def prefixes(samples: pd.DataFrame) -> dict[str, list]:
    """Classes that are only in the samples' names or titles: `Tumor 27`, `WT_rep1`, a barcode."""
    found: dict[str, list] = {
        "name_prefix": [_REPLICATE.sub("", file_stem(name)) for name in samples.index],
        "title_prefix": [_REPLICATE.sub("", file_stem(name)) for name in samples.get("title", [])],
        "barcode_type": list(map(barcode_type, samples.index)),
    }
    most = (len(samples) + 1) // 2
    return {k: cells for k, cells in found.items() if all(cells) and 1 < len(set(cells)) <= most}


def find_column(samples: pd.DataFrame, name: str, purpose: str) -> str:
    """The column that an option names, whatever its case, spaces or punctuation."""
    for form in (str, folded, bare):
        if len(found := [column for column in samples if form(column) == form(name)]) == 1:
            if (samples.get(f"{found[0]}#2", samples[found[0]]) != samples[found[0]]).any():
                raise GeneselError(f"Two different columns are named {name!r}. Rename one.")
            return found[0]
    columns = "" if samples.empty else f"The columns are {listing(samples, 30)}. "
    advice = label_choices(samples) if purpose == "label" or samples.empty else ""
    fault = f"There is no column {name!r} for {option(purpose)}."
    raise AbsentColumn(f"{fault} {columns}{advice}", name)


def unify(table: Table, column: str, *, are_classes: bool) -> None:
    """Spell each of a column's values in one way, its commonest; gaps become empty.

    Classes that differ in case stay apart if both are common, or are genotypes like AA and Aa.
    """
    cells = ["" if is_gap(cell) else cell for cell in table.rows[column]]
    counts = Counter(cells)
    commonest: dict[str, str] = {}
    spellings: dict[str, list[str]] = {}
    for cell, count in counts.most_common():
        first = commonest.setdefault(_class_key(cell), cell)
        is_common = count > 1 and 4 * count >= counts[first]
        is_apart = are_classes and (is_common or _GENOTYPE.fullmatch(cell))
        key = _LOOSE_END.sub("", plain(cell if is_apart else first))
        spellings.setdefault(key, []).append(cell)
    usual = {cell: group[0] for group in spellings.values() for cell in group}
    table.rows[column] = [usual[cell] for cell in cells]
    for group in (group for group in spellings.values() if len(group) > 1):
        advice = f"All are taken as {group[0]!r}."
        table.note(f"Values of {column!r} that differ only in case, spaces or form", group, advice)
    apart = {name for name in usual.values() if commonest[_class_key(name)] != name}
    table.note(f"In {column!r}, set apart from another class by case alone", sorted(apart))


def _class_key(cell: str) -> str:
    return _LOOSE_END.sub("", folded(cell))


def choose_classes(table: Table, column: str, classes: list[str] | str) -> None:
    """Keep the named classes, merging `B+C` and renaming by `Name=B+C`; or drop those like `-D`."""
    cells = table.rows[column].tolist()
    present = {_class_key(cell): cell for cell in cells}
    terms = [classes] if isinstance(classes, str) else classes

    def is_class(text: str) -> bool:
        return _class_key(text) in present

    def is_valid(term: str) -> bool:
        return all(map(is_class, _parse(term.strip(), is_class)[1]))

    named: list[str] = []
    new: dict[str, str] = {}
    for term in (part for typed in terms for part in _split(typed, ",", is_valid)):
        name, members = _parse(term.strip(), is_class)
        members = [m for m in members if m in cells or not (m and is_gap(m))]
        for member in members:
            check_choice("class", present.get(_class_key(member), member), sorted(set(cells)))
        members = [m if m in cells else present[_class_key(m)] for m in members]
        named += members
        new |= {} if name is None else dict.fromkeys(members, name or "+".join(members))
    if twice := [name for name, count in Counter(named).items() if count > 1]:
        raise GeneselError(f"`classes` names {listing(twice)} more than once.")
    new = new or {cell: cell for cell in cells if cell not in named}
    if len(set(new.values())) < 2:
        counts = ", ".join(f"{name} {count}" for name, count in Counter(cells).most_common())
        raise GeneselError(f"`classes` must leave at least two classes. There are: {counts}")
    for name in dict.fromkeys(new.values()):
        if (members_of := [old for old in new if new[old] == name]) != [name]:
            table.notes.append(f"The class {name!r} is made of {listing(members_of, 10)}.")
    others = listing(dict.fromkeys(cell for cell in cells if cell not in new), 10)
    table.rows[column] = [new.get(cell, cell) for cell in cells]
    note = f"Samples of {others} left out, as `classes` asks"
    table.drop_rows((c not in new for c in cells), note, "of a class not asked for")


def _parse(term: str, is_class: Callable[[str], bool]) -> tuple[str | None, list[str]]:
    """The name given to a term's classes (None to drop them), and those classes."""
    if not is_class(term) and term.startswith("-"):
        return None, _split(term[1:], "+", is_class)
    members = _split(term, "+", is_class)
    name, equals, rest = term.partition("=")
    if equals and "," not in name and not all(map(is_class, members)):
        return name.strip(), _split(rest, "+", is_class)
    return "", members


def _split(text: str, mark: str, is_whole: Callable[[str], bool]) -> list[str]:
    """Split at a mark, except where it is part of a class's name, as in `ER+` or `CD14+ cells`."""
    pieces, parts = text.split(mark), []
    while pieces:
        ends = range(len(pieces), 0, -1)
        end = next((end for end in ends if is_whole(mark.join(pieces[:end]))), 1)
        parts.append(mark.join(pieces[:end]).strip())
        pieces = pieces[end:]
    return [part for part in parts if part] or [text]
