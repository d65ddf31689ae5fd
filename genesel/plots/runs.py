"""Finished runs side by side."""

import pandas as pd
from matplotlib.axes import Axes

from .intervals import draw_intervals
from .style import axes, class_markers, legend_beside, method_color, plain


def plot_runs(
    scores: pd.DataFrame, metric: str, xlabel: str, titles: dict[str, str], ax: Axes | None = None
) -> Axes:
    """A held-out score and its interval, for each run and method.

    `scores` has the columns run, method, <metric>, <metric>_low and <metric>_high.
    """
    places, runs = scores["run"].factorize()
    # A line for each method of a run, and two between runs.
    height = pd.Series(places, scores.index).rank(method="first") + 2 * places
    ax = axes(ax, (7.2, 1.0 + 0.13 * (len(scores) + 2 * len(runs))))
    markers = class_markers(scores["method"])
    for method, own in scores.groupby("method", sort=False):
        marks = {"marker": markers[method], "label": plain(titles.get(str(method), method))}
        draw_intervals(ax, own, metric, height[own.index], method_color(str(method)), s=25, **marks)
    ax.set_yticks(height.groupby(places).mean(), map(plain, runs))
    for _, span in list(height.groupby(places))[1::2]:
        ax.axhspan(span.min() - 1.5, span.max() + 1.5, color="#f5f7fa", zorder=0)
    ax.set(xlabel=xlabel, xlim=(None, 1.01), ylim=(height.max() + 1.5, -0.5))
    ax.tick_params(axis="y", length=0)
    return legend_beside(ax)
