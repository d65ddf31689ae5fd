"""Forest plots: a row for each score, with its 95% interval."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..errors import counted
from .style import HELD_OUT, METRICS, MUTED, Titles, headline, method_color, rows, score_axis


def method_scores(
    summary: pd.DataFrame, chance: float, ax: Axes | None = None, *, titles: Titles = None
) -> Axes:
    """Each method's held-out score with its 95% interval, and its number of genes."""
    notes = [f"{{0}} with {counted(round(size), 'gene')}" for size in summary["n_genes"]]
    colors = list(map(method_color, summary.index))
    return _forest(summary.rename(titles or {}), chance, ax, colors, notes)


def score_intervals(
    table: pd.DataFrame, ax: Axes | None = None, *, chance: float | None = None
) -> Axes:
    """A forest plot of held-out scores, with the 95% interval from `low` to `high`."""
    ends = {end: f"{headline(table)}_{end}" for end in ("low", "high")}
    return _forest(table.rename(columns=ends), chance, ax)


def forest(table: pd.DataFrame, chance: float, ax: Axes | None = None) -> Axes:
    """`by_cohort`'s table: a row for each cohort, and one for them all."""
    names = [f"{name} (n = {size:,})" for name, size in table["samples"].items()]
    return _forest(table.set_axis(names), chance, ax, notes=["{}"] * len(names))


def draw_intervals(
    ax: Axes, table: pd.DataFrame, metric: str, places: Any, color: Any, **marks: Any
) -> None:
    """A table's `<metric>` at some heights, on lines from `<metric>_low` to `<metric>_high`."""
    ax.hlines(places, table[f"{metric}_low"], table[f"{metric}_high"], color)
    ax.scatter(table[metric], places, color=color, zorder=3, **marks)
    score_axis(ax.xaxis, *METRICS[metric])


def _forest(
    table: pd.DataFrame,
    chance: float | None,
    ax: Axes | None,
    color: Any = HELD_OUT,
    notes: list[str] | None = None,
) -> Axes:
    """A row's note is a template for its score and the two ends."""
    ax, metric = rows(ax, table.index), headline(table)
    draw_intervals(ax, table, metric, np.arange(len(table)), color, s=55)
    for place, ends in enumerate(table[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy()):
        note = notes[place] if notes else "{} ({} to {})"
        text = note.format(*(METRICS[metric][1].format(x=end) for end in ends))
        ax.annotate(text, (1.01, place), xycoords=ax.get_yaxis_transform(), va="center")
    if chance is not None:
        ax.axvline(chance, color=MUTED, linestyle=":")
        ax.annotate("guessing", (chance, ax.get_ylim()[1]), color=MUTED, ha="center", va="bottom")
    ax.set_xlim(right=min(ax.get_xlim()[1], 1.01))
    return ax
