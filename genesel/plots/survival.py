"""Kaplan–Meier curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .style import MUTED, axes, class_colors, plain

_RISK_COLORS = {"low": "#0072b2", "intermediate": "#997700", "high": "#882255"}
_LINE_HEIGHT = 13  # points


def survival_curves(curves: pd.DataFrame, ax: Axes | None = None, *, unit: str = "") -> Axes:
    """Kaplan–Meier curves with their 95% bands, and the numbers at risk beneath.

    `curves` is the table of `evaluation.kaplan_meier`. Ticks on a curve mark censored patients.
    A coarse table is drawn as points joined by lines, with no numbers at risk.
    """
    groups = dict(list(curves.groupby("group", sort=False)))
    ax, last = axes(ax, (6.8, 3.8 + 0.18 * len(groups))), max(curves["time"], default=0) or 1.0
    named = set(groups) <= set(_RISK_COLORS)
    colors = _RISK_COLORS if named else class_colors(groups)
    ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, last))
    ticks = ticks[(ticks >= 0) & (ticks <= last)]
    step: Any = "post" if "at_risk" in curves else None
    if step:
        _beneath(ax, "At risk", None, 0, MUTED)
    for row, (name, curve) in enumerate(groups.items(), start=1):
        color, times = colors[name], np.r_[0, curve["time"]]
        label = plain(f"{name} risk".capitalize() if named else name)
        line: dict[str, Any] = {"drawstyle": "steps-post"} if step else {"marker": "o"}
        ax.plot(times, np.r_[1, curve["survival"]], color=color, label=label, **line)
        low, high = (np.r_[1, curve[end].fillna(curve["survival"])] for end in ("low", "high"))
        ax.fill_between(times, low, high, step=step, color=color, alpha=0.1, linewidth=0)
        if not step:
            continue
        censored = curve[curve["censored"] > 0]
        ax.plot(censored["time"], censored["survival"], "|", color=color, markersize=4)
        _beneath(ax, plain(name), None, row, color)
        at_risk = np.r_[curve["at_risk"], 0][np.searchsorted(curve["time"], ticks)]
        for tick, count in zip(ticks, at_risk, strict=True):
            _beneath(ax, f"{count:,}", tick, row, color)
    ax.set(xlim=(0, 1.02 * last), ylim=(0, 1.02), xticks=ticks)
    unit = unit or curves.attrs.get("unit", "").capitalize() or "Time"
    ax.set(xlabel=plain(unit), ylabel="Without the event")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower left")
    return ax


def _beneath(ax: Axes, text: str, time: float | None, row: int, color: str) -> None:
    """A cell of the table under the axis. With no time, it is a row's name."""
    ax.annotate(
        text,
        (time or 0, 0),
        (-18 if time is None else 0, -34 - _LINE_HEIGHT * row),
        xycoords=ax.get_xaxis_transform(),
        textcoords="offset points",
        ha="right" if time is None else "center",
        color=color,
        fontsize="small",
        annotation_clip=False,
    )
