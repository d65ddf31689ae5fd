"""The papers' figures, and ours beside them."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator, PercentFormatter

from .style import HELD_OUT, INK, MUTED, SEARCH_SCORE, axes, method_color, plain

_SEARCH_LABEL = "Search score (optimistic)"
_PERCENT = PercentFormatter(1, decimals=0)
# A name, the method whose colour it takes, and a line that tells the two forms of mRMR apart.
_CURVES = {
    "mice": ("MICE", "mice", "-"),
    "mrmr-d": ("mRMR_d", "mrmr", "-"),
    "mrmr-q": ("mRMR_q", "mrmr", ":"),
}


def plot_scores(table: pd.DataFrame, majority: float | None = None, ax: Axes | None = None) -> Axes:
    """A line for each row of `table`: its `published`, `search_score` and `held_out` accuracy.

    The index labels the lines. `held_out_low` and `held_out_high` are drawn if present.
    """
    ax = axes(ax, (6.8, 1.2 + 0.27 * len(table)))
    rows = np.arange(len(table))
    if majority is not None:
        ax.axvline(majority, color=MUTED, linestyle=":", label="Largest class")
    if table["published"].notna().any():
        ring: dict[str, Any] = {"markerfacecolor": "none", "markersize": 10, "color": INK}
        ax.plot(table["published"], rows, "o", label="Published", **ring)
    ax.plot(
        table["search_score"], rows, "D", color=SEARCH_SCORE, ms=5, label=_SEARCH_LABEL, zorder=4
    )
    if "held_out_low" in table:
        ax.hlines(rows, table["held_out_low"], table["held_out_high"], HELD_OUT, alpha=0.4, lw=2)
    ax.plot(table["held_out"], rows, "o", color=HELD_OUT, label="Held-out")
    ax.set_yticks(rows, [plain(label) for label in table.index])
    ax.set(ylim=(len(table) - 0.4, -0.6), xlabel="Accuracy")
    ax.xaxis.set_major_formatter(_PERCENT)
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    ax.grid(axis="y")
    _legend_above(ax)
    return ax


def plot_agreement(cells: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Our `search_score` and `held_out` accuracy against the `published` figure of each cell."""
    ax = axes(ax, (6.4, 4.4))
    ax.axline((1, 1), slope=1, color=MUTED, linewidth=1)
    theirs = cells["published"]
    ax.plot(theirs, cells["held_out"], "o", color=HELD_OUT, ms=4, alpha=0.6, label="Held-out")
    ours = cells["search_score"]
    ax.plot(theirs, ours, "D", color=SEARCH_SCORE, ms=3.5, alpha=0.7, label=_SEARCH_LABEL)
    ax.set(xlabel="Published accuracy", ylabel="Our accuracy")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_PERCENT)
        axis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    _legend_above(ax)
    return ax


def plot_relieff(ranking: pd.DataFrame, cut: int, ax: Axes | None = None) -> Axes:
    """ReliefF's `weight` against `rank`, and where the pool ends."""
    ax = axes(ax, (6.8, 3.0))
    ax.plot(ranking["rank"], ranking["weight"], color=method_color("relieff"), linewidth=2)
    ax.axvline(cut, color=INK, linestyle="--", linewidth=1, label=f"The top {cut:,} genes")
    ax.set(xlabel="Rank of the gene", ylabel="ReliefF weight")
    ax.legend()
    return ax


def plot_generations(history: pd.DataFrame, title: str = "", ax: Axes | None = None) -> Axes:
    """The `best` and the `mean` search score in each `generation`."""
    ax = axes(ax)
    for column, label, line in (("best", "Best individual", "-"), ("mean", "Population mean", ":")):
        ax.plot(history["generation"], history[column], line, color=SEARCH_SCORE, label=label)
    ax.set(xlabel="Generation", ylabel=_SEARCH_LABEL, title=title)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    ax.legend()
    return ax


def plot_frequencies(genes: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The genes' `frequency` in the GA from the highest down, and the same for `no_signal`."""
    ax = axes(ax, (6.8, 3.2))
    ranks = np.arange(len(genes)) + 1
    for column, label, color in (
        ("no_signal", "Shuffled labels", method_color("random")),
        ("frequency", "True labels", method_color("relieff-ga")),
    ):
        ax.plot(ranks, np.sort(genes[column])[::-1], ".-", color=color, markersize=4, label=label)
    ax.set(xlabel="Rank by frequency", ylabel="Individuals holding the gene")
    _counts_on_log_axis(ax)
    ax.yaxis.set_major_formatter(_PERCENT)
    ax.legend()
    return ax


def plot_gene_curves(curves: pd.DataFrame, title: str = "", ax: Axes | None = None) -> Axes:
    """Each `method`'s `search_score` against `n_genes`, with a dot at its answer."""
    ax = axes(ax)
    for method, (label, like, line) in _CURVES.items():
        curve = curves[curves["method"] == method]
        best = [int(curve["search_score"].argmax())]
        style: dict[str, Any] = {"color": method_color(like), "marker": "o", "markevery": best}
        ax.plot(curve["n_genes"], curve["search_score"], linestyle=line, label=label, **style)
    ax.set(xlabel="Genes", ylabel=_SEARCH_LABEL, title=title)
    _counts_on_log_axis(ax)
    ax.yaxis.set_major_formatter(_PERCENT)
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return ax


def _counts_on_log_axis(ax: Axes) -> None:
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(
        FixedLocator(np.outer(10 ** np.arange(5), [1, 2, 5]).ravel().tolist())
    )
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_locator(NullLocator())


def _legend_above(ax: Axes) -> None:
    ax.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=4, handletextpad=0.3, columnspacing=1.2
    )
