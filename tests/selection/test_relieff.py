import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import genesel
from genesel import GeneselError, ReliefF
from genesel.selection import relieff


def plain_relieff(X, y, k, metric="manhattan"):
    span = np.ptp(X, axis=0)
    X = (X - X.min(axis=0)) / np.where(span > 0, span, 1)
    distances = cdist(X, X, {"manhattan": "cityblock"}.get(metric, metric)).round(9)
    weights = np.zeros(X.shape[1])
    for i, own in enumerate(y):
        ranked = [j for j in np.argsort(distances[i], kind="stable") if j != i]
        for label in np.unique(y):
            if near := [j for j in ranked if y[j] == label][:k]:
                share = -1 if label == own else np.mean(y == label) / np.mean(y != own)
                weights += share * np.abs(X[near] - X[i]).mean(axis=0)
    return weights / len(y)


def test_matlabs_iris_weights():
    scores = ReliefF(n_neighbors=10).fit(*load_iris(return_X_y=True)).scores_
    np.testing.assert_allclose(scores, [0.1399, 0.1226, 0.3590, 0.3754], atol=2e-4)


@pytest.mark.parametrize("metric", relieff.METRICS)
@pytest.mark.parametrize("seed", range(24))
def test_equals_a_plain_reference_on_unbalanced_classes(seed, metric, monkeypatch):
    """With tied distances, repeated samples, a constant gene, tiny classes and several tiles."""
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(relieff, "TILE", rng.choice([8, 20, 512]))
    y = rng.permutation(np.repeat([0, 1, 2, 3], [rng.integers(5, 30), 9, 3, seed % 2]))
    X = rng.normal(size=(len(y), rng.choice([2, 7, 288, 600]))) + 0.3 * y[:, None]
    X = np.array((X * rng.choice([1, 1e4])).round(), order=rng.choice(["C", "F"]))
    X[:, 0], X[0] = 0.1, X[-1]
    k = rng.choice([1, 5, 7, 10**9])
    scores = ReliefF(n_neighbors=k, metric=metric).fit(X, y).scores_
    np.testing.assert_allclose(scores, plain_relieff(X, y, k, metric), atol=1e-12)


@pytest.mark.parametrize("large", [0, relieff.LARGE], ids=["single precision", "double"])
def test_equals_the_reference_on_real_data(large, monkeypatch):
    monkeypatch.setattr(relieff, "LARGE", large)
    data = genesel.load("khan-bundled")
    expected = plain_relieff(data.X.to_numpy(), data.y.to_numpy(), 5)
    fitted = ReliefF().fit(data.X, data.y)
    np.testing.assert_allclose(fitted.scores_, expected, atol=1e-12)
    np.testing.assert_array_equal(fitted.order_, np.argsort(-expected)[:200])


def test_finds_genes_that_matter_only_together():
    X = np.random.default_rng(0).normal(size=(200, 12))
    assert set(ReliefF(2).fit(X, X[:, 3] * X[:, 8] > 0).order_) == {3, 8}


def test_the_matrix_is_not_copied():
    X, y = np.random.default_rng(0).normal(size=(100, 20_000)), np.arange(100) % 2
    ReliefF().fit(X[:, :9], y)
    tracemalloc.start()
    ReliefF().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"metric": "euclidian"}, "Did you mean 'euclidean'"), ({"n_neighbors": 0}, "n_neighbors")],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(GeneselError, match=message):
        ReliefF(**parameters).fit(np.eye(2), [0, 1])
