"""Selection bias: the score that a search maximised, beside the held-out one."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from . import style
from .style import GRID, HELD_OUT, INK, MUTED, SEARCH_LABEL, SEARCH_SCORE, Titles


def search_against_held_out(
    summary: pd.DataFrame, ax: Axes | None = None, *, titles: Titles = None
) -> Axes:
    """The accuracy that each search maximised, beside its accuracy on unseen samples."""
    searched = summary.dropna(subset="search_score").rename(titles or {})
    ax = _gaps(searched, "accuracy", style.axes(ax, (6.8, 1.4 + 0.5 * len(searched))))
    ax.set_xlim(min(0.8, searched[["accuracy", "search_score"]].min(axis=None) - 0.05), 1.01)
    for column, color, lift in (("accuracy", HELD_OUT, -15), ("search_score", SEARCH_SCORE, 6)):
        label: dict[str, Any] = {"textcoords": "offset points", "color": color, "ha": "center"}
        for place, value in enumerate(searched[column]):
            ax.annotate(f"{value:.0%}", (value, place), (0, lift), **label)
    return style.legend_above(ax)


def plot_shuffles(scores: pd.DataFrame, chance: float, ax: Axes | None = None) -> Axes:
    """The search score against the held-out score, for each way of labelling the samples.

    `scores` has a row for each labelling, and the columns search_score and balanced_accuracy.
    """
    ax = _gaps(scores, "balanced_accuracy", ax)
    ax.axvline(chance, color=MUTED, linestyle=":", label="Guessing")
    ax.set(xlim=(0, 1.02), xlabel="Score")
    return style.legend_above(ax)


def published_scores(
    table: pd.DataFrame, majority: float | None = None, ax: Axes | None = None
) -> Axes:
    """A line for each row of `table`: its `published`, `search_score` and `held_out` accuracy.

    The index labels the lines. `held_out_low` and `held_out_high` are drawn if present.
    """
    ax, places = _gaps(table, "held_out", ax), np.arange(len(table))
    if majority is not None:
        ax.axvline(majority, color=MUTED, linestyle=":", label="Largest class")
    if table["published"].notna().any():
        ring: dict[str, Any] = {"markerfacecolor": "none", "markersize": 11, "color": INK}
        ax.plot(table["published"], places, "o", label="Published", **ring)
    if "held_out_low" in table:
        ax.hlines(places, table["held_out_low"], table["held_out_high"], HELD_OUT, linewidth=1)
    return style.legend_above(ax)


def _gaps(table: pd.DataFrame, held_out: str, ax: Axes | None) -> Axes:
    ax, places = style.rows(ax, table.index), np.arange(len(table))
    ax.hlines(places, table[held_out], table["search_score"], GRID, linewidth=5, zorder=1)
    ax.plot(table[held_out], places, "o", color=HELD_OUT, markersize=8, label="Held-out")
    ax.plot(table["search_score"], places, "D", color=SEARCH_SCORE, ms=5, label=SEARCH_LABEL)
    style.score_axis(ax.xaxis, "Accuracy")
    return ax
