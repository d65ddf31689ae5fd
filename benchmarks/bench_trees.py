"""Trees, bagging and forests, per subset.

A whole GA run includes its operators and every node's first ranking. scikit-learn is timed on a
few folds of one subset, and the rest are extrapolated.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import genesel
from genesel.scoring import make_classifier

from .harness import Cost, Row, measure
from .inputs import SIZES, cases, simulated
from .subsets import DATASETS, PEER, half_masks, mean_row, peer_cost, pool

TARGETS = {"tree": 2_000, "bagging": 1_000, "forest": 1_000}
SUBSETS_IN_A_RUN = 100 + 100 * 90  # elites are not scored again

once = partial(measure, budget=1e-9, warm=False)


def refitting(classifier: str, X: np.ndarray, y: np.ndarray) -> Cost:
    half = X[:, half_masks(1, X.shape[1])[0]]
    return peer_cost(make_classifier(classifier), half, y, 20 if classifier == "tree" else 1)


def whole_run(classifier: str, name: str) -> Row:
    X, y = pool(name, scaled=False)
    ours = once(lambda: genesel.GeneticSelector(classifier).fit(X, y), per=SUBSETS_IN_A_RUN)
    return Row(f"{classifier}, whole GA run", name, ours, PEER, refitting(classifier, X, y))


def first_generation(classifier: str, name: str, X: np.ndarray, y: np.ndarray) -> Row:
    """The worst case, since no node is known yet."""
    masks = half_masks(100, X.shape[1])
    ours = once(lambda: genesel.SubsetScorer(classifier, X, y).score(masks), per=len(masks))
    return Row(f"{classifier}, first 100 subsets", name, ours, PEER, refitting(classifier, X, y))


def rows() -> Iterator[Row]:
    genesel.GeneticSelector("tree", generations=1).fit(*simulated(8, 40))  # loads the kernels
    for classifier, target in TARGETS.items():
        runs = [whole_run(classifier, name) for name in DATASETS]
        yield mean_row(runs, target)
        for name, arguments in cases(SIZES[:1]):
            yield first_generation(classifier, name, *simulated(*arguments))
