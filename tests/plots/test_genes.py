from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from genesel.plots.genes import plot_enrichment, plot_interactions


def test_bars_show_the_false_discovery_rate():
    table = pd.DataFrame({"name": ["a", "b"], "fdr": [0.001, 0.1], "overlap": 2, "size": 5})
    ax = plot_enrichment(table)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([3, 1])
    assert ax.patches[0].get_facecolor() != ax.patches[1].get_facecolor()
    plt.close(ax.figure)


@pytest.mark.parametrize(
    "pairs",
    [
        [(0, 1)],
        [(0, leaf) for leaf in range(1, 40)],
        list(combinations(range(15), 2)),
        [(2 * i, 2 * i + 1) for i in range(20)],
    ],
)
def test_every_gene_is_drawn_apart_from_the_others(pairs):
    ax = plot_interactions(pd.DataFrame(pairs, columns=["gene_a", "gene_b"]).astype(str))
    places = ax.collections[0].get_offsets()
    assert len(ax.lines) == len(pairs) and len(ax.texts) == len(places) == len(np.unique(pairs))
    assert pdist(places).min() > 0.3
    plt.close(ax.figure)
