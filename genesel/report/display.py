"""How a notebook shows a table or an Axes that carries a caption; see `plots/captions.py`."""

from dataclasses import replace
from typing import Any

import pandas as pd
from IPython.display import display

from ..dataset import Displayed
from ..outcomes.intervals import enough_digits
from ..plots.captions import is_public
from . import shown
from .session import SESSION


def register(shell: Any) -> None:
    """Have a kernel show captioned values, and nothing for None. It shows all others as before."""
    formatter = shell.display_formatter.ipython_display_formatter
    formatter.for_type(type(None), lambda _: None)  # from a step that does not apply
    formatter.for_type(pd.DataFrame, _show_table)
    formatter.for_type(Displayed, lambda result: _show_table(getattr(result, "table", None)))
    formatter.for_type("matplotlib.axes._axes.Axes", lambda ax: _show_figure([ax]))
    formatter.for_type("matplotlib.figure.Figure", lambda figure: _show_figure(figure.axes))
    formatter.for_type("genesel.evaluation.evidence.Conclusion", _show_conclusion)
    formatter.for_type("genesel.evaluation.manuscript.Manuscript", _show_manuscript)


def _show_conclusion(it: Any) -> None:
    box = "Verdict: **{it.verdict}**\n\n**{it.finding}**\n\n{details}"
    cautions = shown.caution(it.findings["cautions"], public=True)
    display(shown.answer(box, it=it, details=it.details, public=True) + cautions)


def _show_manuscript(it: Any) -> None:
    display(shown.methods(it.text, it.references, public=True))


def _show_figure(axes: list[Any]) -> None:
    if len(captioned := [ax for ax in axes if hasattr(ax, "shown")]) != 1:
        raise NotImplementedError  # which tells IPython to show it in the usual way
    ax = captioned[0]
    name = _own_name(ax, "figures", ax.shown["name"])
    figure: Any = shown.figure(ax, ax.caption, name, public=ax.shown["public"])
    display(replace(figure, marks=ax.shown["marks"]))


def _show_table(frame: Any) -> None:
    entry = getattr(frame, "attrs", {}).get("shown", {})
    if "headings" not in entry:
        raise NotImplementedError
    name, caption = _own_name(frame, "tables", entry["name"]), frame.attrs["caption"]
    if frame.empty:
        if none := entry.get("empty"):
            display(shown.text("{it}", it=f"{caption} {none}", public=is_public(frame)))
        return
    headings, notes = entry["headings"], entry.get("notes", {})
    columns, added = list(frame), [c for c in frame if c not in entry["columns"]]
    if entry.get("only") and set(entry["columns"]) <= set(columns):  # else the user has picked them
        columns = [c for c in headings if c in frame] + added
    columns = [c for c in columns if c not in notes or frame[c].notna().any()]
    worded = frame[columns].rename(index=entry.get("rows", {}), columns=headings)
    table = shown.table(
        worded.rename_axis(index=headings),
        " ".join([caption, *(notes[c] for c in columns if c in notes)]),
        name,
        public=is_public(frame),
        formats={headings[c]: form for c, form in _formats(frame[columns], entry).items()},
        links={headings[c]: frame[to] for c, to in entry.get("links", {}).items() if to in frame},
        **{key: entry[key] for key in ("index", "most_rows") if key in entry},
    )
    display(replace(table, stamp=SESSION.stamp(frame)))  # type: ignore[type-var]


def _formats(frame: pd.DataFrame, entry: dict[str, Any]) -> dict[str, str]:
    """By column. The two ends of an interval are written like the estimate before them."""
    numbers = [c for c in frame.select_dtypes("float") if c in entry["headings"]]
    formats = {c: form for c in numbers if (form := entry.get("formats", {}).get(c))}
    for three in zip(numbers, numbers[1:], numbers[2:], strict=False):
        if three[0] in formats and three[1].endswith("low"):
            rows = frame[list(three)].assign(none=entry.get("no_effect", float("nan"))).to_numpy()
            formats |= dict.fromkeys(three, enough_digits(formats[three[0]], *rows))
    return formats


def _own_name(value: Any, folder: str, name: str) -> str:
    """The name of a value's file, which must not replace that of one that a variable still holds.

    Beside `slope`, a second such table `mine` is saved as `calibration_slope_mine`. With no
    variable, as `slope.describe()` has, it is a passing look and is shown in the usual way.
    """
    variables = SESSION.variables
    own = next((key for key in variables if variables[key] is value), "")
    holder, first = SESSION.holders.get((folder, name), ("", None))
    if holder not in variables or variables[holder] is not first or first is value:
        SESSION.holders[folder, name] = own, value
        return name
    if not own:
        raise NotImplementedError
    return f"{name}_{own}"
