"""Figures that compare methods, and a method with its controls."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from . import style
from .style import HELD_OUT, MARKERS, METRICS, MUTED, Titles


def accuracy_by_size(
    sizes: pd.DataFrame,
    chance: float,
    ax: Axes | None = None,
    *,
    titles: Titles = None,
    ceiling: float | None = None,
) -> Axes:
    """The held-out score against the number of genes, a line for each method."""
    ax, metric = style.axes(ax, (7.2, 3.8)), style.headline(sizes)
    for index, (name, curve) in enumerate(sizes.groupby("method", sort=False)):
        line: dict[str, Any] = {"lw": 2.8, "zorder": 3} if name == "panel" else {"lw": 1.2}
        line |= {"marker": MARKERS[index % len(MARKERS)], "color": style.method_color(name)}
        title = style.plain((titles or {}).get(name, name))
        ax.plot(curve.set_index("n_genes")[metric].sort_index(), label=title, **line)
    if ceiling is not None:
        ax.axhline(ceiling, color="black", linestyle="--", lw=1, label="Ridge on every gene")
    ax.axhline(chance, color=MUTED, linestyle=":", label="Guessing")
    ticks = sorted(set(sizes["n_genes"]))
    ax.set(xscale="log", xlabel="Genes in the panel")
    labelled = ticks if len(ticks) < 8 else [*ticks[::2], ticks[-1]]  # more would touch on a phone
    ax.set_xticks(ticks, [str(tick) * (tick in labelled) for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    style.score_axis(ax.yaxis, *METRICS[metric])
    return style.legend_beside(ax)


def control_scores(
    scores: np.ndarray,
    observed: float,
    label: str,
    ax: Axes | None = None,
    *,
    metric: str = "balanced_accuracy",
) -> Axes:
    """The scores of a control's runs, with the real score as a line."""
    ax = style.axes(ax, (6.8, 2.2))
    ax.hist(scores, bins=25, color=MUTED, alpha=0.75, edgecolor="white", label=label)
    ax.axvline(observed, color=HELD_OUT, linewidth=2.5, label="The real run")
    ax.set(ylabel="Runs")
    ax.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    style.score_axis(ax.xaxis, *METRICS[metric])
    return style.legend_above(ax)


def draw(result: Any, ax: Axes | None = None) -> Axes:
    """The figure of a result that has a `plot` of its own, such as a control."""
    return result.plot(ax)


def learning_curve(curve: pd.DataFrame, chance: float, ax: Axes | None = None) -> Axes:
    """The held-out score against the number of training patients, with 95% intervals."""
    ax, metric = style.axes(ax, (6.8, 3.0)), style.headline(curve)
    ax.vlines(curve.index, curve[f"{metric}_low"], curve[f"{metric}_high"], HELD_OUT)
    ax.plot(curve[metric], marker="o", color=HELD_OUT)
    ax.axhline(chance, color=MUTED, linestyle=":", label="Guessing")
    ax.set(xlabel="Patients to learn from", xticks=curve.index, xlim=(0, None))
    style.score_axis(ax.yaxis, *METRICS[metric])
    return style.legend_above(ax)
