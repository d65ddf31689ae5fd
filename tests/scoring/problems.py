"""Small, awkward, seeded problems for the engines that work from pairs of samples."""

import numpy as np

import genesel
from genesel.scoring import fold_codes

KINDS = ("normal", "integers", "duplicates", "constant", "raw", "offset")


def awkward_problem(kind, seed):
    """X, class codes and folds: leave-one-out, three, pairs, or a class to each fold."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    n, p, k = rng.integers(6, 22), rng.choice([1, 2, 3, 8, 60]), rng.integers(2, 5)
    if kind == "raw":
        p = 60  # on a few raw genes LIBSVM itself does not converge
    y = np.unique([0, 1, *rng.integers(k, size=n - 2)], return_inverse=True)[1]
    X = rng.normal(size=(n, p)) + rng.choice([0, 1, 3]) * rng.normal(size=(k, p))[y]
    if kind == "integers":
        X = X.round()
    elif kind == "duplicates":
        X[rng.integers(n, size=n // 3)] = X[rng.integers(n, size=n // 3)]
    elif kind == "constant":
        X[:, : (p + 1) // 2] = 3
    elif kind == "raw":
        X = np.exp(X / 2 + rng.normal(6, 1, p)).round()
    elif kind == "offset":
        X += 2
    return X, y, fold_codes([None, 3, np.arange(n) // 2, y][seed % 4], y)


def real_problem(name, n_genes=200, scaled=True):
    """The genes of highest variance in a bundled dataset."""
    data = genesel.load(name)
    X = data.X.to_numpy()
    X = X[:, np.argsort(-X.var(axis=0))[:n_genes]]
    return (X - X.mean(axis=0)) / X.std(axis=0) if scaled else X, data.y.to_numpy()
