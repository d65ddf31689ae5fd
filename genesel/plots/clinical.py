"""The benefit of acting on a model."""

import pandas as pd
from matplotlib.axes import Axes

from .style import MUTED, PALETTE, axes, legend_beside, plain, score_axis

_DEFAULTS = {"Treat all": "--", "Treat none": ":"}


def decision_curve(curves: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Net benefit against the risk at which one would act. The highest line is the best policy."""
    ax = axes(ax)
    for index, (name, curve) in enumerate(curves.items()):
        style = _DEFAULTS.get(str(name))
        color = MUTED if style else PALETTE[index % len(PALETTE)]
        ax.plot(curve, linestyle=style or "-", color=color, label=plain(name))
    top = max(curves.max(axis=None), 0.01)
    # Past the last threshold at which anything does good, the lines only wander about zero.
    useful = curves.index[curves.max(axis=1) > top / 20]
    ax.set(xlim=(0, min(max([0.2, *useful]) + 0.1, 0.95)), ylim=(-top / 5, top * 1.1))
    ax.set_ylabel("Net benefit per patient")
    score_axis(ax.xaxis, "Risk at which one would act")
    return legend_beside(ax)
