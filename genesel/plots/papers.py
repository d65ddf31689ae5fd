"""The papers' figures, and ours beside them."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

from . import style
from .style import HELD_OUT, INK, MUTED, SEARCH_LABEL, SEARCH_SCORE


def published_agreement(cells: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Our `search_score` and `held_out` accuracy against the `published` figure of each cell."""
    ax = style.axes(ax, (6.4, 4.4))
    ax.axline((1, 1), slope=1, color=MUTED, linewidth=1)
    theirs = cells["published"]
    ax.plot(theirs, cells["held_out"], "o", color=HELD_OUT, ms=4, alpha=0.6, label="Held-out")
    ours = cells["search_score"]
    ax.plot(theirs, ours, "D", color=SEARCH_SCORE, ms=3.5, alpha=0.7, label=SEARCH_LABEL)
    style.score_axis(ax.xaxis, "Published accuracy")
    style.score_axis(ax.yaxis, "Our accuracy")
    return style.legend_above(ax)


def relieff_weights(weights: Any, cut: int, ax: Axes | None = None) -> Axes:
    """ReliefF's weights from the highest down, and where the pool ends."""
    ax = style.axes(ax, (6.8, 3.0))
    ranks = np.arange(len(weights)) + 1
    ax.plot(ranks, np.sort(weights)[::-1], color=style.method_color("relieff"), lw=2)
    ax.axvline(cut, color=INK, linestyle="--", linewidth=1, label=f"The best {cut:,} genes")
    ax.set(xlabel="Rank of the gene", ylabel="ReliefF weight")
    ax.legend()
    return ax


def ga_generations(history: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The `best` and the `mean` search score in each `generation`."""
    ax = style.axes(ax)
    for column, label, line in (("best", "Best individual", "-"), ("mean", "Population mean", ":")):
        ax.plot(history["generation"], history[column], line, color=SEARCH_SCORE, label=label)
    ax.set(xlabel="Generation", ylabel=SEARCH_LABEL)
    ax.set_ylim(min(history["mean"].min(), 0.95) - 0.01, 1.003)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    ax.legend()
    return ax


def ga_frequencies(genes: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The genes' `frequency` in the GA from the highest down, and the same for `no_signal`."""
    ax = style.axes(ax, (6.8, 3.2))
    ranks = np.arange(len(genes)) + 1
    for column, label, color in (
        ("no_signal", "Shuffled labels", style.method_color("random")),
        ("frequency", "True labels", style.method_color("relieff-ga")),
    ):
        ax.plot(ranks, np.sort(genes[column])[::-1], ".-", color=color, markersize=4, label=label)
    return _shares_by_count(ax, "Rank by frequency", "Individuals holding the gene")


def search_curves(curves: Mapping[str, np.ndarray], ax: Axes | None = None) -> Axes:
    """Named searches' scores with 1, 2, ... genes, with a dot at each answer."""
    ax = style.axes(ax)
    for (name, scores), line in zip(curves.items(), cycle(["-", "--", ":"])):
        dot: dict[str, Any] = {"marker": "o", "markevery": [int(np.argmax(scores))]}
        ax.plot(np.arange(len(scores)) + 1, scores, linestyle=line, label=style.plain(name), **dot)
    return _shares_by_count(ax, "Genes", SEARCH_LABEL)


def _shares_by_count(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set(xscale="log", xlabel=xlabel)
    counts = np.outer(10 ** np.arange(5), [1, 2, 5]).ravel().tolist()
    ax.xaxis.set_major_locator(FixedLocator(counts))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_locator(NullLocator())
    style.score_axis(ax.yaxis, ylabel)
    ax.legend()
    return ax
