import tracemalloc

import numpy as np
import pytest
from scipy.stats import zscore

import genesel
from genesel import MICE, GeneselError, SubsetScorer
from genesel.methods import METHODS
from genesel.selection.mice import Determinants, MICEPool


def mice_pool(X, y, threshold=0.5, ridge=0.5):
    return MICEPool(threshold, ridge=ridge).fit(X, y).order_


def correlated(n_samples=24, n_genes=40, seed=0):
    """Unequal classes, and genes that share a factor to very different degrees."""
    rng = np.random.default_rng(seed)
    y = np.digitize(np.arange(n_samples), [3, n_samples // 2])
    own = rng.standard_normal((n_samples, n_genes)) * rng.uniform(0.02, 1, n_genes)
    return own + rng.standard_normal((n_samples, 1)) + y[:, None] * rng.random(n_genes) / 2, y


def log_determinant(values, ridge):
    covariance = np.atleast_2d(np.cov(values.T))
    return np.linalg.slogdet(covariance + ridge * np.eye(len(covariance)))[1]


def plain_pool(X, y, threshold, ridge):
    """Equations 4, 12, 13 and 17 of the paper, with every determinant computed afresh."""
    X = zscore(X, ddof=1)

    def information(genes):
        within = [np.mean(y == c) * log_determinant(X[y == c][:, genes], ridge) for c in set(y)]
        return (log_determinant(X[:, genes], ridge) - sum(within)) / 2

    def entropy(genes):
        return (len(genes) * np.log(2 * np.pi * np.e) + log_determinant(X[:, genes], 0)) / 2

    def independent(genes):
        if np.linalg.matrix_rank(X[:, genes]) < len(genes) or (joint := entropy(genes)) <= 0:
            return False
        apart = sum(entropy([gene]) for gene in genes)
        return (apart - joint) / ((len(genes) - 1) * joint) <= threshold

    pool, left = [], list(range(X.shape[1]))
    while left:
        pool.append(max(left, key=lambda gene: information([*pool, gene])))
        left = [gene for gene in left if gene != pool[-1] and independent([*pool, gene])]
    return pool


@pytest.mark.parametrize("ridge", [0.5, 1e-6])
def test_incremental_determinants_equal_slogdet(ridge):
    X, y = correlated()
    members = [np.arange(24), np.arange(24), *(np.flatnonzero(y == c) for c in range(3))]
    ridges = np.array([0, *[ridge] * 4])
    determinants = Determinants(1e4 + 300 * X, members, ridges)
    Z = zscore(X, ddof=1)
    for size in range(23):
        found = determinants.of_set[:, None] + np.log(determinants.pivots()[:, [size, 39]])
        expected = [
            [log_determinant(Z[rows][:, [*range(size), gene]], added) for gene in (size, 39)]
            for rows, added in zip(members, ridges, strict=True)
        ]
        np.testing.assert_allclose(found, expected, atol=1e-5)
        determinants.add(size)


@pytest.mark.parametrize(("threshold", "ridge"), [(0.5, 0.5), (0.1, 0.5), (0.9, 0.01), (0.2, 2)])
def test_pool_equals_the_papers_equations(threshold, ridge):
    X, y = correlated(seed=int(10 * threshold))
    assert mice_pool(X, y, threshold, ridge).tolist() == plain_pool(X, y, threshold, ridge)


def test_pool_ignores_units_and_column_order():
    X, y = correlated()
    rng = np.random.default_rng(1)
    order = rng.permutation(40)
    changed = (X * 10 ** rng.uniform(-3, 4, 40) + 100)[:, order]
    np.testing.assert_array_equal(order[mice_pool(changed, y)], mice_pool(X, y))


def test_pool_holds_no_copy_or_constant_gene_and_survives_a_class_of_one():
    X = np.random.default_rng(0).standard_normal((12, 5))
    pool = mice_pool(np.c_[np.full(12, 0.1), X, 2 * X + 1], np.r_[2, np.arange(11) % 2])
    assert 0 not in pool
    assert sorted((pool - 1) % 5) == [0, 1, 2, 3, 4]


def test_max_pool_cuts_the_same_pool_short():
    X, y = correlated()
    np.testing.assert_array_equal(MICE(max_pool=3).fit(X, y).pool_, mice_pool(X, y)[:3])


def test_phase_two_breaks_ties_by_pool_order():
    X, y = np.random.default_rng(0).standard_normal((20, 30)), np.arange(20) % 2
    mice, scorer, ties = MICE().fit(X, y), SubsetScorer("lda", X, y), 0
    for step, gene in enumerate(mice.path_):
        left = mice.pool_[~np.isin(mice.pool_, mice.path_[:step])]
        scores = scorer.score_additions(mice.path_[:step], left)
        assert gene == left[scores.argmax()]
        ties += gene != left[scores == scores.max()].min()
    assert ties


@pytest.mark.parametrize(
    ("dataset", "percent", "n_genes"),
    [("alon", 95.16, 18), ("khan", 100, 6), ("golub", 100, 4), ("singh", 98.04, 3)],
)
def test_matches_a_plain_implementation_on_real_data(downloads, dataset, percent, n_genes):
    data = genesel.load(dataset)
    mice = MICE().fit(zscore(data.X.to_numpy()), data.y.to_numpy())
    assert len(mice.pool_) == len(data.y) - 1
    assert (round(100 * mice.search_score_, 2), len(mice.order_)) == (percent, n_genes)


def test_needs_less_memory_than_half_the_matrix():
    X, y = np.random.default_rng(0).standard_normal((300, 10_000)), np.arange(300) % 3
    mice = MICE(cv=5, max_pool=20, max_features=3).fit(X[:, :30], y)  # loads the kernels
    tracemalloc.start()
    mice.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize(
    "parameters", [{"ridge": 0}, {"threshold": -1}, {"threshold": np.nan}, {"max_pool": 0}]
)
def test_bad_parameters(parameters):
    with pytest.raises(GeneselError, match=f"{next(iter(parameters))} must be"):
        MICE(**parameters).fit(*correlated())


def test_a_large_cohort_is_not_searched_to_the_end_of_its_pool():
    X, y = np.random.default_rng(0).normal(size=(160, 400)), np.arange(160) % 2
    selector = MICE(cv=2).fit(X, y)
    assert len(selector.path_) == len(selector.order_) + 100 < len(selector.pool_)


def test_the_methods_text_gives_the_defaults():
    assert f"threshold {MICE().threshold}, ridge {MICE().ridge}" in METHODS["mice"].description
