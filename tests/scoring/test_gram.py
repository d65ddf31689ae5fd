import tracemalloc

import numpy as np
import pytest

from genesel import SubsetScorer
from genesel.errors import GeneselError
from genesel.scoring import CLASSIFIERS, gram
from genesel.scoring.engine import Problem

NAMES = [name for name in CLASSIFIERS if name.endswith("nn") or name.startswith("svm")]


class Recorder(gram.GramEngine):
    """Keeps the matrices that it is asked to classify."""

    def __init__(self, X, products):
        super().__init__(Problem(X, np.arange(len(X)) % 2, np.arange(len(X)), 0), products)
        self.seen = []

    def classify(self, sums, sizes):
        n = len(self.problem.y)
        self.seen += zip(sums[:, :n, :n].copy(), sizes, strict=True)
        return np.zeros((len(sums), n))

    def assert_saw(self, masks):
        for (sums, size), mask in zip(self.seen, masks, strict=True):
            X = self.problem.X[:, mask]
            assert size == mask.sum()
            if self.products:
                np.testing.assert_allclose(sums, X @ X.T, rtol=0, atol=1e-11 * sums.max())
            else:
                np.testing.assert_allclose(sums, ((X[:, np.newaxis] - X) ** 2).sum(2), rtol=1e-11)


@pytest.mark.parametrize("products", [False, True])
@pytest.mark.parametrize("shape", [(3, 1), (8, 64), (9, 65), (21, 700), (270, 5)])
def test_matrices_equal_numpy(shape, products):
    rng = np.random.default_rng(0)
    engine, masks = Recorder(rng.normal(size=shape), products), rng.random((3, shape[1])) < 0.6
    engine.predict(masks)
    engine.assert_saw(masks)


@pytest.mark.parametrize("name", NAMES)
def test_every_way_in_gives_the_same_scores(name):
    rng = np.random.default_rng(1)
    scorer = SubsetScorer(name, rng.normal(size=(25, 450)).round(1), np.arange(25) % 3)
    for base in ([], [4], [9, 4, 300]):
        masks = np.eye(450, dtype=bool)[:150]
        masks[:, base] = True
        assert np.array_equal(scorer.score_additions(base, range(150)), scorer.score(masks))


@pytest.mark.parametrize("name", ["knn", "svm-rbf"])
def test_memory_does_not_grow_with_the_number_of_subsets(name):
    X = np.random.default_rng(0).normal(size=(400, 40))
    scorer = SubsetScorer(name, X, np.arange(400) % 2, 5)
    scorer.score_additions([0], [1])
    tracemalloc.start()
    scorer.score_additions([0], range(1, 40))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * 8 * 400**2


def test_too_many_samples_are_refused():
    with pytest.raises(GeneselError, match="at most 20,000"):
        SubsetScorer("1nn", np.zeros((20_001, 1)), np.arange(20_001) % 2)
