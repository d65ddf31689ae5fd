"""Forest plots: a row for each score, with its 95% interval."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..errors import counted
from . import style
from .style import HELD_OUT, METRICS, MUTED, Titles, headline, method_color, plain, rows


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


def plot_runs(scores: pd.DataFrame, metric: str, titles: dict[str, str]) -> Axes:
    """A held-out score and its interval, for each run and method.

    `scores` has the columns run, method, <metric>, <metric>_low and <metric>_high.
    """
    places, runs = scores["run"].factorize()
    # A line for each method of a run, and two between runs.
    height = pd.Series(places, scores.index).rank(method="first") + 2 * places
    ax = style.axes(None, (7.2, 1.0 + 0.13 * (len(scores) + 2 * len(runs))))
    markers = style.class_markers(scores["method"])
    for method, own in scores.groupby("method", sort=False):
        marks = {"marker": markers[method], "label": plain(titles.get(str(method), method))}
        _intervals(ax, own, metric, height[own.index], method_color(str(method)), s=25, **marks)
    ax.set_yticks(height.groupby(places).mean(), map(plain, runs))
    for _, span in list(height.groupby(places))[1::2]:
        ax.axhspan(span.min() - 1.5, span.max() + 1.5, color="#f5f7fa", zorder=0)
    ax.set(xlim=(None, 1.01), ylim=(height.max() + 1.5, -0.5))
    ax.tick_params(axis="y", length=0)
    return style.legend_beside(ax)


def _intervals(
    ax: Axes, table: pd.DataFrame, metric: str, places: Any, color: Any, **marks: Any
) -> None:
    """A table's `<metric>` at some heights, on lines from `<metric>_low` to `<metric>_high`."""
    ax.hlines(places, table[f"{metric}_low"], table[f"{metric}_high"], color)
    ax.scatter(table[metric], places, color=color, zorder=3, **marks)
    style.score_axis(ax.xaxis, *METRICS[metric])


def _forest(
    table: pd.DataFrame,
    chance: float | None,
    ax: Axes | None,
    color: Any = HELD_OUT,
    notes: list[str] | None = None,
) -> Axes:
    """A row's note is a template for its score and the two ends."""
    ax, metric = rows(ax, table.index), headline(table)
    _intervals(ax, table, metric, np.arange(len(table)), color, s=55)
    for place, ends in enumerate(table[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy()):
        note = notes[place] if notes else "{} ({} to {})"
        text = note.format(*(METRICS[metric][1].format(x=end) for end in ends))
        ax.annotate(text, (1.01, place), xycoords=ax.get_yaxis_transform(), va="center")
    if chance is not None:
        ax.axvline(chance, color=MUTED, linestyle=":")
        ax.annotate("guessing", (chance, ax.get_ylim()[1]), color=MUTED, ha="center", va="bottom")
    ax.set_xlim(right=min(ax.get_xlim()[1], 1.01))
    return ax
