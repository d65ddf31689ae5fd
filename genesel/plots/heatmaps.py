"""Tables as coloured cells."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .style import HELD_OUT, axes, class_colors, plain

_MOST_NAMED = 96  # samples


def confusion_matrix(counts: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """True classes (rows) by calls (columns), shaded by the share of each true class."""
    side = min(6.8, 2.2 + 0.5 * len(counts))
    ax, shares = axes(ax, (side + 0.6, side)), counts.div(counts.sum(axis=1), axis=0)
    texts = counts.map(lambda count: f"{count:.1f}".removesuffix(".0") if count else "")
    shades = dict(cmap=sns.light_palette(HELD_OUT, as_cmap=True), vmin=0, vmax=1, cbar=False)
    _cells(shares, ax, annot=texts, fmt="", square=True, linewidths=1, **shades)
    if max(len(str(name)) for name in counts) > 5:
        ax.set_xticklabels(map(plain, counts), rotation=40, ha="right", rotation_mode="anchor")
    ax.set(xlabel="Called", ylabel="True class")
    return ax


def heatmap(values: pd.DataFrame, labels: pd.Series, ax: Axes | None = None) -> Axes:
    """Z-scored genes (rows) by samples (columns), grouped by class."""
    ax, colors = axes(ax, (7.2, 1.5 + 0.24 * values.shape[1])), class_colors(labels)
    place = labels.map({name: index for index, name in enumerate(colors)}).to_numpy()
    scaled = (values - values.mean()) / values.std().replace(0, 1)
    peaks = scaled.groupby(place).mean().idxmax().to_numpy()
    scaled = scaled.iloc[np.argsort(place, kind="stable"), np.argsort(peaks, kind="stable")]
    bar = {"label": "z-score", "aspect": 12, "ticks": [-2, 0, 2]}
    _signed(scaled.T, ax, 2.5, bar, xticklabels=False)
    edges = np.r_[0, np.bincount(place).cumsum()]
    ax.barh(-0.45, np.diff(edges), 0.6, left=edges[:-1], color=list(colors.values()))
    ax.vlines(edges[1:-1], -0.8, values.shape[1], color="white", linewidth=2)
    ax.set(xlabel="Samples", ylim=(values.shape[1], -0.8))
    patches = [Patch(color=color, label=plain(name)) for name, color in colors.items()]
    ax.legend(handles=patches, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderpad=0)
    return ax


def contributions(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`Panel.explain`: a row for each sample that was called, from the highest score down."""
    shown = table.dropna(how="all").rename(columns=table.attrs.get("names", {}))
    shown = shown.iloc[np.argsort(-shown.sum(axis=1).to_numpy())]
    ax = axes(ax, (6.8, 1.6 + 0.22 * min(len(shown), _MOST_NAMED)))
    numbers = dict(
        annot=shown.shape[1] <= 16 and len(shown) <= 24, fmt="z.1f", annot_kws={"size": 7}
    )
    most, bar = shown.abs().max(axis=None), {"label": "Adds to the score"}
    _signed(shown, ax, most, bar, yticklabels=len(shown) <= _MOST_NAMED, **numbers)
    ax.tick_params(labelsize=8)
    return ax


def _signed(table: pd.DataFrame, ax: Axes, most: Any, bar: dict[str, Any], **more: Any) -> None:
    """From blue at `-most` to red at `most`, with a colour bar."""
    scale = dict(cmap="vlag", vmin=-most, vmax=most, cbar_kws=bar | {"pad": 0.02})
    _cells(table, ax, rasterized=True, **scale, **more)


def _cells(table: pd.DataFrame, ax: Axes, **options: Any) -> None:
    named = table.rename(index=plain, columns=plain).rename_axis(index=None, columns=None)
    sns.heatmap(named, ax=ax, **{"xticklabels": True, "yticklabels": True} | options)
    ax.tick_params(length=0)
    ax.tick_params(axis="y", rotation=0)
