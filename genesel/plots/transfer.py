"""Figures of a panel away from home: gene by gene."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .style import MUTED, class_colors, class_markers, legend_beside, plain, rows


def _dots(table: pd.DataFrame, label: str, ax: Axes | None) -> Axes:
    ax, places = rows(ax, table.index), np.arange(len(table))
    ax.axvline(0, color=MUTED, linestyle=":")
    ax.grid(axis="y")
    colors, markers = class_colors(table), class_markers(table)
    for name, values in table.items():
        ax.plot(values.to_numpy(), places, markers[name], color=colors[name], label=plain(name))
    ax.set_xlabel(plain(label))
    return legend_beside(ax)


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
    return _dots(table[["in training", "here"]], label, ax)
