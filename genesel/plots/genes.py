"""Enriched gene sets, and the interactions among chosen genes."""

import textwrap

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .style import INK, MUTED, PALETTE, axes, plain, rows

_SPACING = 0.72  # inches between interacting genes
_WIDTH = 6.8


def plot_enrichment(
    table: pd.DataFrame, level: float = 0.05, ax: Axes | None = None, *, most: int | None = None
) -> Axes:
    """A bar for each of `enrich`'s first rows: the longer, the less likely to be chance."""
    table = table.iloc[:most]
    names = [textwrap.fill(name, 44, max_lines=2, placeholder=" …") for name in table["name"]]
    ax = rows(ax, names)
    lengths = -np.log10(table["fdr"].clip(lower=1e-300).to_numpy())
    colors = [PALETTE[0] if fdr < level else "#cbd2d9" for fdr in table["fdr"]]
    bars = ax.barh(range(len(table)), lengths, color=colors, height=0.62)
    counts = [f"{k} of {n}" for k, n in zip(table["overlap"], table["size"], strict=True)]
    ax.bar_label(bars, counts, padding=4, color=MUTED, fontsize=9)
    ax.tick_params(axis="y", labelsize=9)
    ax.axvline(-np.log10(level), color=INK, linestyle=":", linewidth=1)
    ax.set_xlim(0, 1.2 * max(lengths.max(initial=0), -np.log10(level)))
    ax.set_xlabel("−log10 false discovery rate")
    return ax


def plot_interactions(edges: pd.DataFrame, ax: Axes | None = None, *, most: int = 45) -> Axes:
    """Draw the pairs `gene_a`, `gene_b` of a table's first rows, up to `most` genes.

    More `records` make a thicker line.
    """
    n_genes = (~pd.Series(edges[["gene_a", "gene_b"]].to_numpy().ravel()).duplicated()).cumsum()
    edges = edges[n_genes.to_numpy()[1::2] <= most]
    graph = nx.Graph(zip(edges["gene_a"], edges["gene_b"], strict=True))
    places = _layout(graph)
    extent = np.max(list(places.values()), axis=0)
    ax = axes(ax, size=(_WIDTH, min(9.0, extent[1] + 0.8)))
    records = edges["records"] if "records" in edges else np.ones(len(edges))
    for a, b, count in zip(edges["gene_a"], edges["gene_b"], records, strict=True):
        width = min(0.8 + 0.6 * np.log2(count), 4)
        ax.plot(*np.transpose([places[a], places[b]]), color="#b8c1ca", linewidth=width, zorder=1)
    x, y = np.transpose(list(places.values()))
    ax.scatter(x, y, s=110, color=PALETTE[0], edgecolors="white", zorder=2)
    backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 0.4}
    for gene, (x, y) in places.items():
        name = plain(gene if len(gene) <= 20 else f"{gene[:19]}…")
        ax.text(x, y - 0.11, name, ha="center", fontsize=8.5, bbox=backing)
    spare = max(_WIDTH - extent[0], 0.8) / 2
    ax.set(xlim=(-spare, extent[0] + spare), ylim=(extent[1] + 0.25, -0.4))
    ax.set_axis_off()
    return ax


def _layout(graph: nx.Graph) -> dict[str, np.ndarray]:
    """Places in inches: each connected group laid out alone, then all packed into rows."""
    places: dict[str, np.ndarray] = {}
    left = top = row_height = 0.0
    for group in sorted(map(sorted, nx.connected_components(graph)), key=len, reverse=True):
        links = nx.to_numpy_array(graph, group)  # in a fixed order, so that the drawing is too
        points = np.array(list(nx.kamada_kawai_layout(nx.Graph(links)).values()))
        points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long way across
        lengths = np.linalg.norm(points[:, None] - points, axis=2)
        points = _spread(points * _SPACING / lengths[links > 0].mean())
        points -= points.min(axis=0)
        width, height = points.max(axis=0)
        if left and left + width > _WIDTH - 0.8:
            left, top, row_height = 0.0, top + row_height + 0.6, 0.0
        places |= dict(zip(group, points + np.array([left, top]), strict=True))
        left, row_height = left + width + _SPACING, max(row_height, height)
    return places


def _spread(points: np.ndarray) -> np.ndarray:
    """Push apart genes that are too close for their labels, which are wider than tall."""
    room = np.array([0.66, 0.42])
    points = points / room
    for _ in range(100):
        gaps = points[:, None] - points
        distances = np.linalg.norm(gaps, axis=2, keepdims=True)
        points = points + 0.4 * (gaps * np.maximum(1 - distances, 0) / (distances + 1e-9)).sum(1)
    return points * room
