"""Figures with a mark for each sample."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.patches import Patch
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
    for name, color in colors.items():
        x, y = scores[(labels == name).to_numpy()].to_numpy().T
        size = 45 if len(scores) < 300 else 14
        style = {"color": color, "marker": markers[name], "s": size, "alpha": 0.85}
        sns.scatterplot(x=x, y=y, label=plain(name), legend=False, ax=ax, **style)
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


def heatmap(values: pd.DataFrame, labels: pd.Series, ax: Axes | None = None) -> Axes:
    """Z-scored genes (rows) by samples (columns), grouped by class."""
    ax, colors = axes(ax, (7.2, 1.5 + 0.24 * values.shape[1])), class_colors(labels)
    place = labels.map({name: index for index, name in enumerate(colors)}).to_numpy()
    scaled = (values - values.mean()) / values.std().replace(0, 1)
    scaled = scaled.iloc[np.argsort(place, kind="stable")]
    peaks = scaled.groupby(np.sort(place)).mean().idxmax()
    scaled = scaled.iloc[:, np.argsort(peaks.to_numpy(), kind="stable")]
    sns.heatmap(
        scaled.T,
        cmap="vlag",
        vmin=-2.5,
        vmax=2.5,
        xticklabels=False,
        yticklabels=[plain(name) for name in scaled.columns],
        cbar_kws={"label": "z-score", "aspect": 12, "pad": 0.02, "ticks": [-2, 0, 2]},
        rasterized=True,
        ax=ax,
    )
    edges = np.r_[0, np.bincount(place).cumsum()]
    ax.barh(-0.45, np.diff(edges), 0.6, left=edges[:-1], color=list(colors.values()))
    ax.vlines(edges[1:-1], -0.8, values.shape[1], color="white", linewidth=2)
    ax.set(xlabel="Samples", ylabel="", ylim=(values.shape[1], -0.8))
    ax.tick_params(axis="y", length=0, rotation=0)
    patches = [Patch(color=color, label=plain(name)) for name, color in colors.items()]
    ax.legend(handles=patches, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderpad=0)
    return ax
