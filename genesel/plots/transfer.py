"""Figures of a panel away from home: gene by gene."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from . import style
from .style import GRID, INK, MUTED, plain, rows

_FAILED = "#b3261e"


def _dots(table: pd.DataFrame, label: str, ax: Axes | None) -> Axes:
    ax, places = rows(ax, table.index), np.arange(len(table))
    ax.axvline(0, color=MUTED, linestyle=":")
    ax.grid(axis="y")
    colors, markers = style.class_colors(table), style.class_markers(table)
    for name, values in table.items():
        ax.plot(values.to_numpy(), places, markers[name], color=colors[name], label=plain(name))
    ax.set_xlabel(plain(label))
    return style.legend_beside(ax)


def _against(table: pd.DataFrame, label: str) -> tuple[pd.DataFrame, str]:
    """The first column says what each gene is set against: once if that is the same for all."""
    against = table.iloc[:, 0]
    if against.nunique() == 1:
        return table, f"{label} {against.iloc[0]}"
    names = [f"{gene} ({name})" for gene, name in against.items()]
    return table.set_axis(names), f"{label} the class in brackets"


def consistency(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`gene_consistency`'s table. A sound gene has all of its points on one side of zero."""
    table, label = _against(table, "Correlation with")
    return _dots(table.iloc[:, 1:-1], label, ax)


def gene_effects(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`Validation.genes`: each gene's effect in a new cohort beside its effect in training."""
    table, label = _against(table, table.columns[0].capitalize())
    ax = _dots(table[["in training", "here"]], label, ax)
    if "relative to" in table:
        ax.set_xlabel(f"{ax.get_xlabel()},\nrelative to the panel's other genes")
    return ax


def ranges(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """`Panel.check`: a mark for each well, on its gene's range."""
    gaps = table[["x", "lowest x", "highest x"]].sub(table["usual x"], axis=0)
    codes, genes = pd.MultiIndex.from_frame(table[["gene", "usual x"]]).factorize()
    ax, (_, low, high) = rows(ax, genes.get_level_values(0)), gaps.groupby(codes).first().T.values
    low, high = np.clip([low, high], -20, 20)
    ax.barh(range(len(genes)), high - low, 0.7, low, color=GRID)
    places = codes + np.linspace(-0.25, 0.25, len(codes))
    sound = (table["status"] == "in range").to_numpy()
    ax.plot(gaps["x"][sound], places[sound], ".", color=INK, alpha=0.6, label="In range")
    ax.plot(gaps["x"][~sound], places[~sound], "x", color=_FAILED, label="Left out")
    ax.set_xlabel("Less RNA than usual ← log2 → more")
    ax.use_sticky_edges = False
    return style.legend_above(ax)
