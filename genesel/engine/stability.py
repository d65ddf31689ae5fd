"""How far the choice of genes repeats from fold to fold."""

from collections.abc import Sequence

import numpy as np

from ..outcomes.intervals import Z


def nogueira_index(selections: Sequence[np.ndarray], n_genes: int) -> tuple[float, float, float]:
    """Nogueira, Sechidis and Brown's stability, and the ends of its 95% interval.

    It is 1 when every selection is the same, and about 0 when they are drawn at random.
    """
    n_runs = len(selections)
    shares = np.bincount(np.concatenate(selections), minlength=n_genes) / n_runs
    sizes = np.array([len(genes) for genes in selections]) / n_genes
    size = sizes.mean()
    if size in (0, 1):  # there was no choice to make
        return np.nan, np.nan, np.nan
    chance = size * (1 - size)
    index = 1 - n_runs / (n_runs - 1) * np.mean(shares * (1 - shares)) / chance
    overlaps = np.array([shares[genes].sum() for genes in selections]) / n_genes
    influence = overlaps - sizes * size + index / 2 * (2 * size * sizes - sizes - size + 1)
    margin = Z * 2 * np.std(influence / chance) / np.sqrt(n_runs)
    return index, index - margin, min(1.0, index + margin)
