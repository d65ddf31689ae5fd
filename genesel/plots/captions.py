"""A table that carries its caption, and hands it on to the figure that is drawn from it.

The words are in `data/captions.toml`. A table keeps its own in `attrs`, and so stays an ordinary
DataFrame through any sorting or filtering. `report/display.py` shows it in a notebook.
"""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

import pandas as pd

from ..storage import facts


def captioned(table: Any, entry: str, public: bool = True, **words: Any) -> Any:
    """The table, with the caption of an entry of `captions.toml`, whose fields `words` fill.

    It may be published only if both the entry and `public` say so.
    """
    shown = {"name": entry} | facts("captions")[entry]
    table.attrs["caption"] = shown.pop("caption").format(**words)
    if "headings" in shown:
        headings = shown["headings"].items()
        shown["headings"] = {key.format(**words): text.format(**words) for key, text in headings}
    shown |= {"name": shown["name"].format(**words), "public": bool(public and shown.get("public"))}
    table.attrs["shown"] = shown | {"columns": list(map(str, pd.DataFrame(table).columns))}
    return table


def is_public(table: Any) -> bool:
    """Whether a captioned table may be published. A column that was added could hold anything."""
    shown = table.attrs["shown"]
    return shown["public"] and set(map(str, pd.DataFrame(table).columns)) <= set(shown["columns"])


def marks_of(figure: Any) -> set[Any]:
    """What a matplotlib figure draws from data. Restyling it adds none."""
    parts = ([*ax.lines, *ax.collections, *ax.images, *ax.patches] for ax in figure.axes)
    return set().union(*parts)


def passes_none(function: Any) -> Any:
    """Let a function give None if an argument that it needs is None: a step that does not apply."""
    needed = sum(each.default is each.empty for each in signature(function).parameters.values())

    @wraps(function)
    def call(*args: Any, **options: Any) -> Any:
        return None if any(each is None for each in args[:needed]) else function(*args, **options)

    return call


def with_caption(plot: Callable[..., Any]) -> Callable[..., Any]:
    """Let a plot's Axes take the caption of its table. With no table or no rows, it gives None."""

    @wraps(plot)
    def draw(*args: Any, **options: Any) -> Any:
        table, *_ = given = [*args, *options.values()]
        attrs = getattr(table, "attrs", {})
        if "shown" in attrs and table.empty:
            return None
        earlier = [marks_of(each.figure) for each in given if hasattr(each, "has_data")]
        ax = plot(*args, **options)
        if "shown" in attrs:
            marks = marks_of(ax.figure).difference(*earlier)
            ax.caption = attrs["caption"]
            ax.shown = dict(name=attrs["shown"]["name"], public=is_public(table), marks=marks)
        return ax

    return passes_none(draw)
