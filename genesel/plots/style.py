"""One look for every figure, and users' text made safe for matplotlib."""

import re
import zlib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..storage import facts

Titles = Mapping[str, str] | None  # what readers call each method

INK = "#1f2933"
MUTED = "#616e7c"
GRID = "#e4e7eb"
HELD_OUT = "#17456e"
SEARCH_SCORE = "#d55e00"
SEARCH_LABEL = "Search score (optimistic)"
METRICS = {
    "balanced_accuracy": ("Held-out balanced accuracy", "{x:.0%}"),
    "c_index": ("Held-out C-index", "{x:.2f}"),
    "r2": ("Held-out R²", "{x:z.2f}"),
}

PALETTE = tuple(facts("style")["palette"])
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f\ufffe\uffff]")


def use_style() -> None:
    """Give later figures the look of genesel's reports."""
    mpl.rcParams.update(facts("style")["matplotlib"])
    mpl.rcParams["axes.prop_cycle"] = plt.cycler(color=PALETTE)


def axes(ax: Axes | None = None, size: tuple[float, float] = (6.8, 3.6)) -> Axes:
    """`ax` itself, or the Axes of a new figure of `size` inches."""
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def rows(ax: Axes | None, names: Collection[Any]) -> Axes:
    """Axes with the names down their side, at the heights 0, 1, ... from the top."""
    ax = axes(ax, (6.8, 1.0 + 0.33 * len(names)))
    ax.set_yticks(range(len(names)), map(plain, names))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return ax


def headline(columns: Collection[str]) -> str:
    """The held-out score that a table has."""
    return next(name for name in METRICS if name in columns)


def score_axis(axis: Any, label: str, form: str = "{x:.0%}") -> None:
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axis.set_major_formatter(form)
    axis.set_label_text(label)
    axis.grid(True)


def legend_beside(ax: Axes) -> Axes:
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def legend_above(ax: Axes) -> Axes:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, handletextpad=0.3, columnspacing=1)
    return ax


def class_colors(classes: Iterable[Any]) -> dict[Any, str]:
    """A colour for each class, whatever order the classes come in.

    Past twelve classes colours repeat, and `class_markers` tells them apart.
    """
    return _assigned(classes, PALETTE)


def class_markers(classes: Iterable[Any]) -> dict[Any, str]:
    """A marker for each class, so that a figure also reads in grey."""
    return _assigned(classes, MARKERS)


def method_color(name: str) -> str:
    """The colour that a method has in every figure."""
    own = facts("style")["methods"].get(name)
    return own or PALETTE[zlib.crc32(name.encode()) % len(PALETTE)]


def plain(text: object) -> str:
    """Text that matplotlib draws as it is, never as a formula."""
    safe = _UNPRINTABLE.sub(" ", str(text)).replace("$", r"\$")
    # A legend drops labels that start with an underscore.
    return f" {safe}" if safe.startswith("_") else safe


def _assigned(classes: Iterable[Any], choices: tuple[str, ...]) -> dict[Any, str]:
    ordered = sorted(set(classes), key=str)
    return {name: choices[place % len(choices)] for place, name in enumerate(ordered)}
