"""Filters, through their public classes.

fast-select's mRMR builds a genes × genes matrix, so it is left out above 10,000 genes.
"""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numba
import numpy as np
from scipy.stats import zscore
from sklearn.feature_selection import f_classif

import genesel
from genesel.selection.ftest import f_scores

from .harness import Cost, Row, measure
from .inputs import cases, simulated

DATASETS = ("alon", "golub", "gordon")
MOST_GENES_PAIRED = 10_000
os.environ.update(POLARS_MAX_THREADS="1", RAYON_NUM_THREADS="1")

briefly = partial(measure, budget=0.1)
once = partial(measure, budget=0.2, warm=False)


def fast_select_relieff(X: np.ndarray, y: np.ndarray) -> Cost | None:
    if not find_spec("fast_select"):
        return None
    from fast_select import ReliefF

    warnings.filterwarnings("ignore", "n_neighbors", module="fast_select")
    peer = ReliefF(200, n_neighbors=5, discrete_limit=0, backend="cpu", n_jobs=1)
    peer.fit(X[:, :200].copy(order="K"), y)  # compiles
    return once(lambda: peer.fit(X, y))


def fast_select_mrmr(X: np.ndarray, y: np.ndarray) -> Cost | None:
    """Cutting into levels is not charged to the peer."""
    if not find_spec("fast_select") or X.shape[1] > MOST_GENES_PAIRED:
        return None
    from fast_select import mRMR

    levels, peer = np.digitize(zscore(X), [-1, 1]), mRMR(20, "MID", backend="cpu")
    peer.fit(levels[:, :200].copy(order="K"), y)  # compiles
    return once(lambda: peer.fit(levels, y))


def mrmrs_fcq(X: np.ndarray, y: np.ndarray) -> Cost | None:
    """Conversion to Polars is not charged to the peer."""
    if not find_spec("mrmrs"):
        return None
    import polars
    from mrmrs import mrmr

    table, labels = polars.DataFrame(X, orient="row"), polars.Series(y)
    return once(lambda: mrmr(table, labels, 20, "classification"))


def scikit_learn_f(X: np.ndarray, y: np.ndarray) -> Cost:
    return briefly(lambda: f_classif(X, y))


# Each job: our call, the peer's name and cost, and the target.
JOBS = {
    "ReliefF": (genesel.ReliefF().fit, "fast-select", fast_select_relieff, 2),
    "mRMR, three levels": (genesel.MRMR(20, "mid").fit, "fast-select", fast_select_mrmr, 100),
    "mRMR, F-test": (genesel.MRMR(20, "fcq").fit, "mrmrs", mrmrs_fcq, 5),
    "F-test": (f_scores, "f_classif", scikit_learn_f, None),
}


def inputs() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name in DATASETS:
        data = genesel.load(name)
        yield name, data.X.to_numpy(), np.unique(data.y, return_inverse=True)[1]
    for name, arguments in cases():
        yield name, *simulated(*arguments)


def rows() -> Iterator[Row]:
    numba.set_num_threads(1)  # or fast-select is charged for idle threads that spin
    for job, (fit, peer_name, peer_cost, target) in JOBS.items():
        fit(*simulated(8, 40))  # loading the kernels is not part of a fit's memory
        for name, X, y in inputs():
            ours, peer = briefly(partial(fit, X, y)), peer_cost(X, y)
            yield Row(job, name, ours, peer_name if peer else "", peer, target)
