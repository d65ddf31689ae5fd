"""Figures with a mark for each sample."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from .style import axes, class_colors, class_markers, plain

_MOST_LEGEND_ENTRIES = 16


def _class_legend(ax: Axes, title: str, n_classes: int) -> None:
    if n_classes <= _MOST_LEGEND_ENTRIES:
        ax.legend(title=title, loc="upper left", bbox_to_anchor=(1, 1), alignment="left")


def components(
    scores: pd.DataFrame, labels: pd.Series, title: str = "Class", ax: Axes | None = None
) -> Axes:
    """The samples on two principal components, coloured by a label."""
    ax, colors, markers = axes(ax), class_colors(labels), class_markers(labels)
    dots: Any = dict(s=45 if len(scores) < 300 else 14, alpha=0.85, edgecolors="white", lw=0.5)
    for name, color in colors.items():
        x, y = scores[(labels == name).to_numpy()].to_numpy().T
        ax.scatter(x, y, color=color, marker=markers[name], label=plain(name), **dots)
    ax.set(xlabel=scores.columns[0], ylabel=scores.columns[1])
    _class_legend(ax, title, len(colors))
    return ax


def distributions(samples: pd.DataFrame, totals: bool, ax: Axes | None = None) -> Axes:
    """Each sample's total, or else its median and quartiles, grouped by class."""
    ax, colors, start = axes(ax, (6.8, 2.6)), class_colors(samples["label"]), 0
    column, quartiles = "total" if totals else "median", ["lower_quartile", "upper_quartile"]
    for name, color in colors.items():
        members = samples[samples["label"] == name].sort_values(column)
        places = start + np.arange(len(members))
        start += len(members)
        low, high = (0, members["total"]) if totals else members[quartiles].T.to_numpy()
        ax.vlines(places, low, high, color=color, alpha=0.45)
        ax.plot(places, members[column], ".", color=color, label=plain(name))
    if totals:
        ax.yaxis.set_major_formatter(EngFormatter())
    ax.set(xticks=[], xlabel="Samples", ylabel="Total count" if totals else "Value as read")
    _class_legend(ax, "Class", len(colors))
    return ax
