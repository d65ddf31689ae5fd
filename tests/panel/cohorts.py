"""Simulated cohorts whose genes have levels of their own, as measured ones do."""

from dataclasses import replace

import numpy as np
import pandas as pd

from genesel import Dataset

GENES = [f"g{j}" for j in range(60)]
LEVELS = np.random.default_rng(99).uniform(6, 13, len(GENES))
EFFECTS = np.r_[np.tile([1.0, -1.0], 6), np.zeros(len(GENES) - 12)]


def cohort(kind="classes", n=60, seed=0, shift=0.0, classes=2, **fields):
    """Twelve genes follow the outcome. Each gene is moved by a draw with deviation `shift`."""
    rng = np.random.default_rng(seed)
    codes = np.arange(n) % classes
    cause = 2.0 * (codes == 1) - 1 if kind == "classes" else rng.normal(size=n)
    X = LEVELS + np.outer(cause, EFFECTS) * 0.7 + rng.normal(0, 0.6, (n, len(GENES)))
    X[codes == 2, 12:18] += 2 * EFFECTS[:6]
    X += rng.normal(0, 0.3, (n, 1)) + shift * rng.normal(size=len(GENES))
    X = pd.DataFrame(X, [f"patient_{seed}_{i}" for i in range(n)], GENES)
    outcome = {
        "classes": {"y": np.array(list("ABC"))[codes]},
        "value": {"value": 50 + 10 * cause + rng.normal(0, 3, n)},
        "survival": {
            "time": rng.exponential(40 * np.exp(-1.5 * cause)),
            "event": rng.random(n) < 0.8,
        },
    }[kind]
    known = {"age": 60 + 5 * cause + rng.normal(0, 8, n), "stage": rng.choice(["I", "II"], n)}
    fields = {"scale": "log", "covariates": pd.DataFrame(known, X.index)} | fields
    return Dataset(X, **outcome | fields)


def accuracy(calls, data):
    return np.mean(calls["predicted"].to_numpy() == data.y.to_numpy())


def p(calls):
    return calls.filter(regex="^p_").to_numpy(dtype=float)


def pushed(panel, data):
    """The panel's genes, with every sample moved towards class B."""
    push = 1.5 * np.sign(panel.model.effects[1]) * (-1 if data.scale == "ct" else 1)
    return replace(data, X=data.X[panel.genes] + push)
