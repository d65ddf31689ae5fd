"""Figures of one method's held-out predictions."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .style import HELD_OUT, MUTED, axes, class_colors, legend_beside, plain


def confusion_matrix(counts: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """True classes (rows) by calls (columns), shaded by the share of each true class."""
    side = min(6.8, 2.2 + 0.5 * len(counts))
    ax = axes(ax, (side + 0.6, side))
    names = [plain(name) for name in counts.index]
    sns.heatmap(
        counts.div(counts.sum(axis=1), axis=0),
        annot=counts.map(lambda count: f"{count:.1f}".removesuffix(".0") if count else ""),
        fmt="",
        cmap=sns.light_palette(HELD_OUT, as_cmap=True),
        vmin=0,
        vmax=1,
        cbar=False,
        square=True,
        linewidths=1,
        xticklabels=names,
        yticklabels=names,
        ax=ax,
    )
    if max(map(len, names)) > 5:
        ax.set_xticklabels(names, rotation=40, ha="right", rotation_mode="anchor")
    ax.tick_params(length=0)
    ax.tick_params(axis="y", rotation=0)
    ax.set(xlabel="Called", ylabel="True class")
    return ax


def _unit_square(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    ax = axes(ax, (5.6, 3.6))
    ax.plot([0, 1], [0, 1], color=MUTED, linestyle=":")
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return ax


def roc(curves: pd.DataFrame, classes: Iterable[Any], ax: Axes | None = None) -> Axes:
    """Sensitivity against false positives, a line for each class in `curves`."""
    ax, colors = _unit_square(ax, "False positive rate", "Sensitivity"), class_colors(classes)
    for name, curve in curves.groupby("class", sort=False):
        label = f"{plain(name)} (AUC {curve['auc'].iloc[0]:.2f})"
        ax.plot(curve["false_positive_rate"], curve["sensitivity"], color=colors[name], label=label)
    return legend_beside(ax)


def calibration_curve(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How often a stated probability came true. A point's area shows its share of predictions."""
    ax = _unit_square(ax, "Probability stated", "How often it was true")
    ax.plot(table["stated"], table["observed"], color=HELD_OUT, linewidth=1)
    areas = 12 + 400 * table["share"]
    ax.scatter(table["stated"], table["observed"], s=areas, color=HELD_OUT, clip_on=False)
    return ax
