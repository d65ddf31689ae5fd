"""Figures of held-out predictions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..outcomes.survival import moment
from .style import HELD_OUT, MUTED, PALETTE, axes, class_colors, legend_beside, plain, score_axis

_SHARES = (-0.03, 1.03)  # limits that leave room for a line along an edge
_POLICIES = {"Treat all": "--", "Treat none": ":"}


def _square(ax: Axes, xlabel: str, ylabel: str, limits: Any, percent: bool = True) -> Axes:
    """One scale on both axes, with the line on which they agree."""
    ax.axline((limits[0], limits[0]), slope=1, color=MUTED, linestyle=":")
    ax.set(xlabel=xlabel, ylabel=ylabel, xlim=limits, ylim=limits, aspect="equal")
    for axis in (ax.xaxis, ax.yaxis) if percent else ():
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return ax


def roc(curves: pd.DataFrame, classes: Iterable[Any], ax: Axes | None = None) -> Axes:
    """Sensitivity against false positives, a line for each class in `curves`."""
    ax = _square(axes(ax, (5.6, 3.6)), "False positive rate", "Sensitivity", _SHARES)
    colors = class_colors(classes)
    for name, curve in curves.groupby("class", sort=False):
        label = f"{plain(name)} (AUC {curve['auc'].iloc[0]:.2f})"
        ax.plot(curve["false_positive_rate"], curve["sensitivity"], color=colors[name], label=label)
    return legend_beside(ax)


def calibration_curve(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """How often a stated probability came true. A point's area shows its share of predictions."""
    ax = _square(axes(ax, (5.6, 3.6)), "Probability stated", "How often it was true", _SHARES)
    ax.plot(table["stated"], table["observed"], color=HELD_OUT, linewidth=1)
    areas = 12 + 400 * table["share"]
    ax.scatter(table["stated"], table["observed"], s=areas, color=HELD_OUT, clip_on=False)
    return ax


def horizon_calibration(groups: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Observed against predicted events, from the table of `evaluation.horizon_calibration`."""
    ax, top = axes(ax, (4.2, 4.0)), min(1.0, np.nanmax(groups[["predicted", "high"]]) + 0.05)
    by = plain(moment(groups["horizon"].iloc[0], groups.attrs.get("unit", "")))
    _square(ax, f"Predicted events by {by}", "Observed (Kaplan–Meier)", (0, top))
    ax.vlines(groups["predicted"], groups["low"], groups["high"], HELD_OUT, linewidth=1)
    ax.plot(groups["predicted"], groups["observed"], "o", color=HELD_OUT, clip_on=False)
    return ax


def predicted_values(predictions: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each sample's number against its prediction, from the columns `value` and `predicted`.

    Given `result.predictions`, it draws the first method's first repeat.
    """
    for name in sorted({"method", "repeat"} & set(predictions.columns)):
        predictions = predictions[predictions[name] == predictions[name].iloc[0]]
    ax, points = axes(ax, (4.2, 4.0)), predictions[["predicted", "value"]].to_numpy(dtype=float)
    low, high = np.nanmin(points), np.nanmax(points)
    margin = 0.04 * (high - low or 1)
    ax.scatter(points[:, 0], points[:, 1], s=16, color=HELD_OUT, alpha=0.6, linewidths=0)
    return _square(ax, "Predicted", "Observed", (low - margin, high + margin), percent=False)


def decision_curve(curves: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Net benefit against the risk at which one would act. The highest line is the best policy."""
    ax = axes(ax)
    for index, (name, curve) in enumerate(curves.items()):
        style = _POLICIES.get(str(name))
        color = MUTED if style else PALETTE[index % len(PALETTE)]
        ax.plot(curve, linestyle=style or "-", color=color, label=plain(name))
    top = max(curves.max(axis=None), 0.01)
    # Past the last threshold at which anything does good, the lines only wander about zero.
    useful = curves.index[curves.max(axis=1) > top / 20]
    ax.set(xlim=(0, min(max([0.2, *useful]) + 0.1, 0.95)), ylim=(-top / 5, top * 1.1))
    ax.set_ylabel("Net benefit per patient")
    score_axis(ax.xaxis, "Risk at which one would act")
    return legend_beside(ax)
