"""Small datasets with a known truth."""

import numpy as np
import pandas as pd

from genesel import Dataset


def planted(n=40, genes=60, classes=2, effect=2.5, seed=0, **fields):
    """Log-scale noise in which genes g0, g1, ... are each raised in one class, two for each."""
    y = np.arange(n) % classes
    X = np.random.default_rng(seed).normal(size=(n, genes))
    for gene in range(2 * classes):
        X[y == gene % classes, gene] += effect
    frame = pd.DataFrame(X, [f"s{i}" for i in range(n)], [f"g{j}" for j in range(genes)])
    return Dataset(frame, np.array(list("ABCDEFGHIJ"))[y], **{"scale": "log"} | fields)


def patient_effect(patients=24, copies=3, genes=80, seed=0):
    """Several close samples from each patient, and no class signal."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(patients), copies)
    X = rng.normal(size=(patients, genes))[groups] + 0.2 * rng.normal(size=(len(groups), genes))
    return Dataset(X, np.array(["A", "B"])[groups % 2], groups, scale="log")
