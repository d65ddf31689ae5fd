"""Which samples had the event. A word outranks a digit, and an open sense is asked about."""

import re

import pandas as pd

from ..errors import GeneselError, counted, listing, option
from .names import WORDS, bare, words_of
from .numbers import present, to_number

_HAPPENED = re.compile(f"({WORDS['death'].pattern}|{WORDS['relapse'].pattern}|event)+")
_DIGITS = {"1": True, "true": True, "t": True, "0": False, "false": False, "f": False}
_ANSWERS = {"yes": True, "y": True, "no": False, "n": False}
_ENDPOINT = re.compile(r"(free )?survival(?=.*(event|status))")  # only names what is counted


def _word(text: str) -> bool | None:
    key = bare(text)
    if _HAPPENED.fullmatch(re.sub("^no[nt]?", "", key)):
        return not key.startswith("no")
    return False if WORDS["no_event"].fullmatch(key) else None


def _senses(cells: set[str], heading: str) -> dict[str, bool | None]:
    """Whether each cell is the event, or None where that is open. A cell may be like `1:DEAD`.

    A digit follows the custom that 1 is the event, unless the heading or another cell's word casts
    doubt on it. A yes answers the heading, so that must name an event.
    """
    title = " ".join(words_of(heading))
    parts = {c: re.fullmatch(r"(?:(\d) ?[:=] ?)?(.*?)(?:\.0)?", c.lower()) for c in cells}
    words = {cell: _word(cell.lstrip("0123456789")) for cell in cells}
    digits = {cell: _DIGITS.get(part[1] or part[2]) for cell, part in parts.items() if part}
    is_reversed = any({words[cell], digits[cell]} == {True, False} for cell in cells)
    is_open = is_reversed or WORDS["open_heading"].search(_ENDPOINT.sub("", title))
    is_question = title == "status" or _HAPPENED.search(title)
    for cell, part in parts.items():
        if part and words[cell] is None and not is_open:
            words[cell] = _ANSWERS[part[2]] if is_question and part[2] in _ANSWERS else digits[cell]
    return words


def events(cells: pd.Series, named: str) -> pd.Series:
    """1 for the event, 0 for censored and NaN for unknown. `named` may hold the event's codes."""
    known, column = present(cells), str(cells.name)
    counts = known.value_counts().sort_index()
    holds = f"{column!r} holds {listing(counts.index, 10) or 'nothing'}"
    senses = _senses(set(known), column)
    if whole := named.strip().casefold():
        keys = {cell: cell.casefold().removesuffix(".0") for cell in senses}
        codes = {whole} if whole in keys.values() else {c.strip() for c in whole.split("+")}
        if absent := codes - set(keys.values()):
            raise GeneselError(f"No sample has {listing(sorted(absent))}: {holds}.")
        senses = {cell: keys[cell] in codes for cell in senses}
    elif None in senses.values():
        offers = (
            f"{option('event', f'{column}={c}')} ({counted(n, 'event')})"
            for c, n in counts[:5].items()
        )
        raise GeneselError(
            f"{holds}, and it is not plain which means the event. Name it after the column, as "
            f"in {' or '.join(offers)}; all other samples are then censored."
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
