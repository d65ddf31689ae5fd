"""Simulated RNA-seq."""

import numpy as np


def counts(n=60, genes=1500, depth=1, dispersion=0.1, median=20, seed=0):
    """Counts and labels of two classes that differ only in that one is `depth` times deeper."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    sizes = np.where(y, depth, 1) * rng.lognormal(0, 0.15, n)
    means = np.outer(sizes, median * rng.lognormal(0, 2, genes))
    if dispersion:
        means *= rng.gamma(1 / dispersion, dispersion, means.shape)
    return rng.poisson(means).astype(float), y
