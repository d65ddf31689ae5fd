"""Which samples had the event. A word outranks a digit, and an open sense is asked about."""

import re

import pandas as pd

from ..errors import GeneselError, listing, option
from .names import WORDS, bare, words_of
from .numbers import is_missing, present, to_number

_HAPPENED = re.compile(f"({WORDS['death'].pattern}|{WORDS['relapse'].pattern}|event)+")
_DIGITS = {"1": True, "true": True, "t": True, "0": False, "false": False, "f": False}
_ANSWERS = {"yes": True, "y": True, "no": False, "n": False}
_ENDPOINT = re.compile(r"(free )?survival(?=.*(event|status))")  # only names what is counted
_LEGEND = re.compile(r"(\d) ?[=:] ?([a-z][a-z /-]*)", re.IGNORECASE)  # as in "death (1=yes, 0=no)"


def _word(text: str) -> bool | None:
    key = bare(text)
    if _HAPPENED.fullmatch(re.sub("^no[nt]?", "", key)):
        return not key.startswith("no")
    return False if WORDS["no_event"].fullmatch(key) else None


def _senses(cells: set[str], heading: str) -> dict[str, bool | None]:
    """Whether each cell is the event, or None where that is open. A cell may be like `1:DEAD`.

    A digit follows the custom that 1 is the event, unless the heading, another cell's word or
    unknown words of its own cast doubt on it. A yes answers the heading, which must name an event.
    """
    legend = dict(_LEGEND.findall(heading))
    if legend and cells <= legend.keys():
        senses = _senses({f"{c}:{legend[c]}" for c in cells}, _LEGEND.sub("", heading))
        return {cell[0]: sense for cell, sense in senses.items()}
    title = " ".join(words_of(heading))
    said = {cell: bare(cell).lstrip("0123456789") for cell in cells}
    words = {cell: _word(said[cell]) for cell in cells}
    digits = {cell: _DIGITS.get(_code(re.split("[:=]", cell)[0])) for cell in cells}
    is_reversed = any({words[cell], digits[cell]} == {True, False} for cell in cells)
    if is_reversed or WORDS["open_heading"].search(_ENDPOINT.sub("", title)):
        return words
    answers = _ANSWERS if title == "status" or _HAPPENED.search(title) else {}
    plain = {c: d for c, d in digits.items() if _code(c) in _DIGITS or _ANSWERS.get(said[c]) == d}
    coded = {cell: answers.get(said[cell], plain.get(cell)) for cell in cells}
    return coded | {cell: word for cell, word in words.items() if word is not None}


def _code(cell: str) -> str:
    """One spelling for 1, 1.00 and 1,0, and for words in any case."""
    number = to_number(cell.replace(",", "."))
    return cell.strip().casefold() if number is None else f"{number:g}"


def events(cells: pd.Series, named: str) -> pd.Series:
    """1 for the event, 0 for censored and NaN for unknown. `named` may hold the event's codes."""
    known, column = present(cells), str(cells.name)
    counts = known.value_counts().sort_index()
    holds = f"{column!r} holds {listing(counts.index, 10) or 'nothing'}"
    senses = _senses(set(known), column)
    blanks = cells[cells.map(is_missing)]
    if named.strip():
        found = set(map(_code, senses))
        codes = set(map(_code, [named] if _code(named) in found else named.split("+")))
        if absent := codes - found:
            raise GeneselError(f"No sample has {listing(sorted(absent))}: {holds}.")
        senses = {cell: _code(cell) in codes for cell in senses}
        if all(senses.values()):  # a flag, which is set for the event and otherwise left blank
            known, senses = pd.concat([known, blanks]), senses | dict.fromkeys(blanks, False)
    elif len(blanks) and set(senses.values()) == {True}:
        flag = option("event", f"{column}={'+'.join(counts.index)}")
        raise GeneselError(
            f"{holds} and {len(blanks):,} blank(s), so no sample is censored. To count the blanks "
            f"as censored, use {flag}. If they are not known, write 'unknown' in them."
        )
    elif None in senses.values():
        offers = [f"{option('event', f'{column}={c}')} ({n:,} events)" for c, n in counts.items()]
        raise GeneselError(
            f"{holds}, and it is not plain which means the event. Name it after the column, as "
            f"in {' or '.join(offers[:5])}; all other samples are then censored."
            + " If blanks are the events, fill them in."
            * (len(counts) == 1 and len(blanks) > 0)
        )
    if not any(senses.values()):
        raise GeneselError(f"There are no events, as every sample is censored: {holds}.")
    return known.map(senses).astype(float).reindex(cells.index)


def event_name(cells: pd.Series) -> str:
    """What an event is called: a death if these, its cells, or their heading speak only of that."""
    text = " ".join(words_of(f"{cells.name} {' '.join(set(cells))}"))
    is_death = WORDS["death"].search(text) or re.search(r"vital|alive|living|surviv|\bos\b", text)
    is_other = WORDS["relapse"].search(text) or re.search(r"free|\b(\w*fs|[dp]fi)\b", text)
    return "event" if is_other or not is_death or False in map(_word, set(cells)) else "death"


def refuse_event_as_class(text: pd.DataFrame, label: str) -> None:
    """A patient lost after a month and one who lived ten years are not one class."""
    found = set(present(text[label]))
    is_flag = found == {"1", "2"} or set(_senses(found, "status").values()) == {True, False}
    is_vital = any(bare(cell).lstrip("01") in ("dead", "deceased") for cell in found)
    if not (is_flag and (is_vital or WORDS["event_heading"].fullmatch(bare(label)))):
        return
    beside = [
        name
        for name, cells in text.items()
        if WORDS["time_heading"].search(bare(str(name)))
        and not re.search(r"(?<![a-z])age|birth", str(name).lower())
        and sum(to_number(c.replace(",", ".")) is not None for c in set(present(cells))) > 3
    ]
    if beside:
        time = max(map(str, beside), key=lambda name: bare(name)[:2] == bare(label)[:2])
        raise GeneselError(
            f"{label!r} marks an event, and {time!r} gives a time. As classes, they would ignore "
            f"censoring: patients who left early would count as free of the event. For survival, "
            f"use {option('time', time)} and {option('event', label)} in place of "
            f"{option('label')}. To take them as classes anyway, add "
            f"{option('classes', ','.join(sorted(found)))}."
        )
