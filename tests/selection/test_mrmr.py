import numpy as np
import pytest
from scipy.stats import entropy, zscore
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

import genesel
from genesel import MRMR, GeneselError
from genesel.selection import ftest


def three_levels(X):
    return np.digitize(zscore(X), [-1, 1])


def information(a, b):
    joint = np.bincount(3 * a + b, minlength=3 * a.max() + 3).reshape(-1, 3)
    return (entropy(joint.sum(0)) + entropy(joint.sum(1)) - entropy(joint.ravel())) / np.log(2)


def plain_mrmr(X, y, size, criterion, include=()):
    f = f_classif(X, y)[0]
    levels = three_levels(X).T
    relevance = f if criterion == "fcq" else np.array([information(y, gene) for gene in levels])

    def redundancy(chosen):
        if criterion == "fcq":
            return np.abs(np.corrcoef(X.T)[chosen]).clip(0.001)
        return [information(levels[chosen], gene) for gene in levels]

    order = list(include)
    redundancies = [redundancy(gene) for gene in order]
    while len(order) < size:
        merit = relevance.copy()
        if order:
            mean = np.mean(redundancies, axis=0)
            merit = merit - mean if criterion == "mid" else merit / mean
        merit[order] = -np.inf
        order.append(np.lexsort((f, merit.round(9)))[-1])
        redundancies.append(redundancy(order[-1]))
    return order


def correlated_genes(n_samples, n_classes, n_genes=25):
    rng = np.random.default_rng(n_samples)
    y = np.r_[np.arange(n_classes), rng.binomial(n_classes - 1, 0.4, n_samples - n_classes)]
    X = rng.normal(size=(n_samples, 3)) @ rng.normal(size=(3, n_genes))
    return X + rng.normal(size=X.shape) + y[:, None] * rng.normal(size=n_genes), y


@pytest.mark.parametrize("criterion", ["mid", "miq", "fcq"])
@pytest.mark.parametrize(
    ("n_samples", "n_classes", "include"), [(17, 2, []), (64, 3, [4]), (300, 5, [7, 0, 3])]
)
def test_equals_a_plain_reference(criterion, n_samples, n_classes, include):
    X, y = correlated_genes(n_samples, n_classes)
    order = MRMR(6, criterion, include=include).fit(X, y).order_
    assert list(order) == plain_mrmr(X, y, 6, criterion, include)


@pytest.mark.parametrize("order", ["C", "F"])
def test_correlations_are_exact_where_sixteen_bits_cannot_tell(order):
    X, y = correlated_genes(200, 2, 10)
    X = np.tile(X, 15) + 1e-4 * np.random.default_rng(0).normal(size=(200, 150))
    X = np.array(X, order=order)
    assert list(MRMR(12, "fcq").fit(X + 1e3, y).order_) == plain_mrmr(X, y, 12, "fcq")


def test_relevance_is_scikit_learns_mutual_information(monkeypatch):
    monkeypatch.setattr(ftest, "CACHED_VALUES", 1)
    X, y = correlated_genes(70, 3, 140)
    expected = [mutual_info_score(y, gene) / np.log(2) for gene in three_levels(X).T]
    np.testing.assert_allclose(MRMR().fit(X, y).relevance_, expected, atol=1e-12)


@pytest.mark.parametrize("criterion", ["mid", "miq"])
def test_ties_between_levels_do_not_go_by_column(criterion):
    data = genesel.load("khan-bundled")
    X, y = data.X.to_numpy()[::6], data.y.to_numpy()[::6]
    forward = MRMR(30, criterion).fit(X, y)
    assert len(np.unique(forward.relevance_.round(9))) < X.shape[1] / 4
    backward = MRMR(30, criterion).fit(X[:, ::-1], y)
    np.testing.assert_array_equal(forward.order_, X.shape[1] - 1 - backward.order_)


@pytest.mark.parametrize("criterion", ["mid", "miq", "fcq"])
def test_a_gene_that_is_on_in_exactly_half_the_samples_is_found(criterion):
    X, y = np.random.default_rng(0).normal(size=(20, 9)), np.arange(20) % 2
    X[:, 6] = 0.1 + 0.7 * y
    assert MRMR(3, criterion).fit(X, y).order_[0] == 6


def test_an_unknown_criterion_lists_the_choices():
    with pytest.raises(GeneselError, match="mid, miq, fcq"):
        MRMR(criterion="MID").fit(np.eye(2), [0, 1])
