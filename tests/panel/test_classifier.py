from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from genesel import GeneselError, PanelClassifier
from genesel.panel import search
from tests.simulated import planted


def arrays(**options):
    data = planted(**options)
    return data.X.to_numpy().copy(), np.unique(data.y, return_inverse=True)[1]


@pytest.mark.parametrize("n_genes", [None, 10])
def test_scikit_learn_contract(n_genes):
    check_estimator(PanelClassifier(n_genes), on_skip=None)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_path_equals_a_search_that_inverts_every_matrix(n_classes):
    rng = np.random.default_rng(0)
    means, residuals = rng.normal(size=(n_classes, 25)), rng.normal(size=(12, 25))
    covariance = 0.05 * residuals.T @ residuals + 0.4 * np.eye(25)

    def bound(genes):
        gaps = [(a - b)[genes] for a, b in combinations(means, 2)]
        inverse = np.linalg.inv(covariance[np.ix_(genes, genes)])
        return sum(np.exp(-gap @ inverse @ gap / 8) for gap in gaps)

    path = [0]
    while len(path) < 8:
        path.append(min(set(range(25)) - set(path), key=lambda gene: bound([*path, gene])))
    assert search.greedy_path(means, residuals, 0.05, 0.4, 1, 8, residuals[:0]).tolist() == path


def test_stages_equal_separate_fits():
    X, y = arrays(classes=3)
    sizes = [1, 7, 30]
    stages = PanelClassifier().fit(X, y).staged_predict_proba(X, sizes)
    for size, stage in zip(sizes, stages, strict=True):
        np.testing.assert_allclose(stage, PanelClassifier(size).fit(X, y).predict_proba(X))


def test_planted_genes_are_found_by_name_in_any_order_and_unit():
    data = planted(n=80, genes=3000, classes=3)
    fitted = PanelClassifier(6).fit(data.X, data.y)
    assert set(fitted.genes_) == {f"g{i}" for i in range(6)}
    other = PanelClassifier(6).fit(1e6 + 0.01 * data.X.iloc[:, ::-1], data.y.iloc[::-1])
    assert other.genes_.tolist() == fitted.genes_.tolist()


def test_one_very_distinct_class_does_not_crowd_out_a_hard_pair():
    X, y = arrays(n=90, genes=4000, classes=3, effect=0)
    X[y == 0, 2000:] += 6
    X[y == 1, :2] += 2
    assert {0, 1} <= set(PanelClassifier(3).fit(X, y).order_)


def test_a_copy_of_a_chosen_gene_gives_way_to_a_new_one():
    X, y = arrays(n=400, effect=0)
    X[:, :2] += np.outer(y, [2, 1.5])
    X[:, 2] = X[:, 0]
    assert PanelClassifier(2).fit(X, y).order_[1] == 1


def test_a_rare_class_is_called_as_readily_as_a_common_one():
    rng = np.random.default_rng(0)
    y = (np.arange(4200) % 10 == 0).astype(int)
    X = rng.normal(size=(4200, 50)) + np.outer(y, np.arange(50) < 3) * 1.5
    right = PanelClassifier(3).fit(X[:200], y[:200]).predict(X[200:]) == y[200:]
    assert min(right[y[200:] == code].mean() for code in (0, 1)) > 0.8


def test_thirty_classes_get_enough_genes():
    y = np.arange(600) % 30
    X = np.random.default_rng(0).normal(size=(600, 100)) + 7 * np.eye(30, 100)[y]
    assert PanelClassifier().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.9


@pytest.mark.parametrize("effect", [0, 1.5])
def test_stated_confidence_is_near_the_accuracy(effect):
    X, y = arrays(n=1060, genes=1000, effect=effect)
    given = PanelClassifier(5).fit(X[:60], y[:60]).predict_proba(X[60:])
    assert abs(given.max(axis=1).mean() - np.mean(given.argmax(axis=1) == y[60:])) < 0.12


def test_the_size_follows_the_signal_up_to_the_cap():
    X, y = arrays(n=300, effect=0)
    strong, diffuse = X + np.outer(y, np.arange(60) < 1) * 9, X + 0.7 * y[:, None]
    assert len(PanelClassifier().fit(strong, y).order_) == 16
    assert len(PanelClassifier().fit(diffuse, y).order_) > 16
    assert len(PanelClassifier(max_genes=4).fit(diffuse, y).order_) <= 4


@pytest.mark.parametrize("n_genes", [None, 4])
def test_forced_genes_lead_and_banned_ones_stay_out(n_genes):
    data = planted()
    fitted = PanelClassifier(n_genes, include=["g50", "g40"], exclude=["g0", "g1", "g2"])
    assert fitted.fit(data.X, data.y).genes_[:3].tolist() == ["g50", "g40", "g3"]
    assert not {"g0", "g1", "g2"} & set(fitted.genes_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_genes", [None, 3])
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 1], [0, 0, 1, 1, 2]])
def test_tiny_classes_and_constant_genes_fit(n_genes, y):
    X = np.column_stack([np.full(len(y), 0.1), np.multiply(y, 10), np.zeros(len(y))])
    fitted = PanelClassifier(n_genes).fit(X, y)
    assert fitted.order_[0] == 1
    assert fitted.predict(X).tolist() == y
    assert np.isfinite(fitted.fit(0 * X, y).predict_proba(X)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_genes": 0}, "n_genes must be"),
        ({"n_genes": 5000}, "at most 1,000"),
        ({"n_genes": 5, "max_genes": 3}, "above max_genes"),
        ({"n_genes": 1, "include": [0, 1]}, "at most 1"),
    ],
)
def test_bad_sizes_are_named(options, message):
    with pytest.raises(GeneselError, match=message):
        PanelClassifier(**options).fit(*arrays())


def test_numeric_gene_ids_are_kept_as_names():
    X = pd.DataFrame([[5.0, 0.0], [1.0, 0.1], [4.9, 1.0], [1.1, 1.1]], columns=[7157, 1956])
    assert list(PanelClassifier(n_genes=1).fit(X, list("aabb")).genes_) == [1956]
