"""The user's choice of outcome, patients, batches and covariates, applied to a table of samples."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ..dataset import label_candidates, label_choices
from ..errors import GeneselError, listing, option
from . import events, follow_up, labels, tissue
from .names import WORDS, bare, folded, words_of
from .numbers import as_numbers, numbers, present
from .table import Hints, Table, with_gaps
from .tidy import set_aside_copies, set_aside_outcome

OUTCOMES = {"label", "time", "event", "value"}
_NAMES = {"label": "y", "group": "groups", "batch": "batches", "cohorts": "cohorts"}
FIELDS = _NAMES | {name: name for name in ("time", "event", "value", "covariates")}
_SEVERAL = ("time", "covariates")


def settle_options(asked: dict[str, Any], samples: Any) -> Any:
    """Leave only names of columns in `asked`. Series among them become the sheet, returned."""
    kinds = {"label" if name == "classes" else name for name in asked} & OUTCOMES
    if kinds not in (set(), {"label"}, {"value"}, {"time", "event"}):
        raise GeneselError(
            f"Name one outcome: {option('label')} for classes, or {option('value')} for a number. "
            f"Survival takes both {option('time')}, the length of follow-up, and "
            f"{option('event')}, whether it ended in the event."
        )
    if not isinstance(classes := asked.get("classes", ""), str):
        if not isinstance(classes, Iterable) or isinstance(classes, Mapping):
            raise GeneselError(f"`classes` must be a list like ['A', 'Rest=B+C'], not {classes!r}.")
        asked["classes"] = list(map(str, classes))
    given = []
    for name in [name for name in asked if name in FIELDS]:
        column = asked[name]
        if samples is None and isinstance(column, pd.Series | pd.DataFrame):
            if len(twice := column.index[column.index.duplicated()]):
                raise GeneselError(f"Sample ids repeat in the index of `{name}`: {listing(twice)}.")
            given.append(column.to_frame(name) if isinstance(column, pd.Series) else column)
            column = given[-1].columns if name == "covariates" else name
        is_list = name in _SEVERAL and isinstance(column, list | tuple | pd.Index)
        if not (is_list or isinstance(column, str | int)):
            raise GeneselError(
                f"`{name}` must be the name of a column, not a {type(column).__name__}. "
                "Without `samples`, it may also be a Series indexed by sample id."
            )
        asked[name] = list(dict.fromkeys(map(str, column))) if is_list else str(column)
    return pd.concat(given, axis=1, sort=False).rename_axis("sample") if given else samples


def named(asked: dict[str, Any], name: str, columns: Iterable[str] = ()) -> list[str]:
    """What an option names. Commas and `=` divide it, unless a column is called just that.

    An event's heading ends at one of its `=`. Until the columns are known, it may be any.
    """
    given = asked.get(name, [])
    if not isinstance(given, str):
        return given
    ends = [at for at, mark in enumerate(given) if mark == "=" and name == "event"]
    headings = [given, *(given[:end] for end in reversed(ends))]
    found = [heading for heading in headings if folded(heading) in map(folded, columns)]
    if name in _SEVERAL and not found:
        return list(dict.fromkeys(filter(None, map(str.strip, given.split(","))))) or [given]
    return found[:1] or (headings[-1:] if list(columns) else headings)


def apply_design(table: Table, hints: Hints, has_outcome: bool, has_sheet: bool) -> dict[str, Any]:
    """Keep the samples that have the outcome, and give the Dataset's fields that describe them."""
    replaced = OUTCOMES if OUTCOMES & hints.asked.keys() or not has_outcome else ()
    asked = {name: own for name, own in table.own.items() if name not in replaced} | hints.asked
    offered = table.rows.assign(**labels.prefixes(table.rows))
    is_open = has_outcome and not OUTCOMES & asked.keys()
    if is_open and (has_sheet or "classes" in asked or label_candidates(table.rows)):
        raise GeneselError(f"No label column was named. {label_choices(offered)}")
    columns = {
        name: [labels.find_column(offered, column, name) for column in found]
        for name in FIELDS
        if (found := named(asked, name, table.rows))
    }
    outcome = {column for name in OUTCOMES for column in columns.get(name, [])}
    if both := outcome.intersection(columns.get("covariates", [])):
        raise GeneselError(f"{listing(both)} is the outcome, so it cannot be a covariate.")
    unused = [c for c in offered if not (is_open or c in table.rows or [c] in columns.values())]
    table.rows = offered.drop(columns=unused)
    for name in ("label", "group", "batch", "covariates"):
        for column in columns.get(name, []) if name != "label" or name in hints.asked else ():
            labels.unify(table, column, are_classes=name in ("label", "covariates"))
    parts = _outcome(table, columns, hints)
    for values in parts.values():
        if values.isna().all():
            raise GeneselError(f"The column {values.name!r} is empty for every sample.")
        reason, unknown = f"no {values.name!r}", values[table.rows.index].isna()
        table.drop_rows(unknown, f"Unlabelled samples left out, with {reason}", reason)
    for name in sorted(parts.keys() - {"y"}):
        set_aside_outcome(table, parts[name])
    if "label" in columns:
        _classes(table, columns["label"][0], hints.asked)
    text = table.rows
    # A Dataset's own numbers and covariates stay as they are: as text, they might read otherwise.
    parts |= {name: table.facts[name] for name in columns if name not in hints.asked | _NAMES}
    parts = {name: values.reindex(text.index) for name, values in parts.items()}
    for name in columns.keys() & _NAMES:
        parts[_NAMES[name]] = with_gaps(text[columns[name][0]])
    if hints.time_unit and "time" in parts:
        if table.facts["time_unit"] not in ("", hints.time_unit):
            raise GeneselError(f"The times have another unit. Leave out {option('time_unit')}.")
        table.facts["time_unit"] = hints.time_unit
    if "covariates" in columns and "covariates" not in parts:
        known = {name: _covariate(table, name, hints.decimal) for name in columns["covariates"]}
        parts["covariates"] = pd.DataFrame(known)
    return dict.fromkeys(FIELDS.values()) | parts


def _outcome(table: Table, columns: dict, hints: Hints) -> dict[str, pd.Series]:
    if "value" in hints.asked:
        return {"value": numbers(table.rows[columns["value"][0]], hints.decimal)}
    if not hints.asked.get("time"):
        return {"y": with_gaps(table.rows[columns["label"][0]])} if "label" in columns else {}
    tissue.leave_out_normals(table, columns.get("covariates", []))
    text = table.rows
    cells, heading = text[columns["event"][0]], named(hints.asked, "event", text)[0]
    event = events.events(cells, hints.asked["event"][len(heading) + 1 :])
    kind = events.event_name(cells[event == 1])
    names = follow_up.time_columns(columns["time"], list(text), kind == "death")
    time, unit = follow_up.follow_up(text[names], event, hints.decimal)
    source = f"in {cells.name!r}, and follow-up is taken from {listing(names)}"
    table.notes.append(f"The event is {listing(cells[event == 1].unique())} {source}.")
    table.drop_rows(time < 0, "Samples left out for a negative time", "a negative time")
    table.facts |= {"time_unit": unit, "event_name": kind}
    return {"event": event, "time": time}


def _covariate(table: Table, name: str, decimal: str | None) -> pd.Series:
    """Numbers or categories, with NaN for gaps."""
    cells = table.rows[name]
    known = cells[cells.str.lower().eq("none") | cells.index.isin(present(cells).index)]
    if known.empty:
        raise labels.AbsentColumn(f"The covariate {name!r} is empty for every sample.", name)
    values = as_numbers(cells, decimal)
    # Grades 1, 2 and "3+" are categories, but neither ages nor fifty other numbers are.
    if values.count() < len(known) and values.nunique() <= (0 if "age" in words_of(name) else 10):
        return known.astype(str).reindex(cells.index)
    bounds = cells.map(lambda cell: WORDS["bound"].sub("", cell))
    table.note(f"Values of {name!r} taken at their bound", cells[cells != bounds].unique())
    return numbers(bounds, decimal)


def _classes(table: Table, label: str, asked: dict[str, Any]) -> None:
    if "label" in asked and not asked.get("classes"):
        events.refuse_event_as_class(table.rows, label)
    doubtful = sorted({cell for cell in table.rows[label] if bare(cell) in ("na", "nan")})
    advice = f"If it means unknown, empty those cells, or name the others with {option('classes')}."
    table.note("Taken as a class", doubtful, advice)
    set_aside_copies(table, label)
    if asked.get("classes"):
        labels.choose_classes(table, label, asked["classes"])
