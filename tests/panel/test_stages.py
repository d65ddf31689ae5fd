"""The panel's stages against plain references, and each constant against its absence."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

from genesel import PanelClassifier
from genesel.outcomes import Classes, Value
from genesel.panel import links, model, screen, search, stages
from genesel.panel.design import Design
from genesel.panel.screen import Screen
from genesel.panel.stages import Stages
from tests.panel.test_zero_sum import cohort, fit


def screened(X, **design):
    return Screen(X, Design.of(X, **design), False, np.empty(0, int), np.ones(X.shape[1], bool))


def test_effects_equal_least_squares_on_any_subset():
    X, y = cohort(n=60, genes=20)
    rng = np.random.default_rng(0)
    batches, ages, rows = rng.integers(0, 3, 60), rng.normal(size=60) + y, rng.random(60) < 0.8
    (pool,) = screened(X, batches=batches, covariates=ages).pools(np.eye(2)[y], [rows], 0)
    slopes = np.linalg.lstsq(np.c_[y, ages, np.eye(3)[batches]][rows], X[rows])[0]
    assert_allclose(pool.effects[1] - pool.effects[0], slopes[0])


@pytest.mark.parametrize("genes", [15, 90])
def test_the_many_gene_score_is_a_ridge_regression(genes):
    X, y = cohort(n=40, genes=genes)
    Z, target = stats.zscore(X), y - y.mean()
    expected = Ridge(screen.RIDGE * genes).fit(Z, target).predict(Z)
    assert_allclose(screened(Z).many_gene_score(target), expected, atol=1e-8)


def test_markers_are_benjamini_and_hochbergs():
    X, y = cohort(n=90, genes=3000, classes=3, effect=1.2)
    tests = stats.f_oneway(*(X[y == code] for code in range(3)))
    (pool,) = screened(X).pools(np.eye(3)[y], [np.ones(90, bool)], 0)
    expected = np.flatnonzero(stats.false_discovery_control(tests.pvalue) <= 0.05)
    assert 5 < len(expected) < 20 and pool.columns[pool.is_marker].tolist() == expected.tolist()


def test_an_inner_folds_scores_owe_nothing_to_its_own_outcomes(monkeypatch):
    X, y = cohort(n=50, genes=2000)
    value, folds = y + np.random.default_rng(0).normal(size=50), np.arange(50) % 5
    changed = value.copy()
    changed[folds == 0] = value[folds == 0][::-1]
    monkeypatch.setattr(stages, "_inner_folds", lambda *_: folds)
    first, second = (Stages(screened(X), Value(v, None)).held_out(10) for v in (value, changed))
    assert_allclose(first[folds == 0], second[folds == 0])
    assert not np.allclose(first, second)


def test_a_patients_samples_share_an_inner_fold():
    X, y = cohort(n=60)
    found = Stages(screened(X, groups=np.arange(60) // 4), Classes.of(y))
    assert all(len({*pool.rows[4 * i : 4 * i + 4]}) == 1 for pool in found.pools for i in range(15))
    assert len(found.pools) == 6


def error(X, y, n, n_genes=10, shift=0.0):
    """Of a panel from the first n samples on the others, whose genes each move at random."""
    noise = shift * np.random.default_rng(1).normal(size=X[n:].shape)
    return 1 - fit(X[:n], y[:n], n_genes).score(X[n:] + noise, y[n:])


def slight_beside_large_changes(seed):
    X, y = cohort(n=1060, effect=2, seed=seed)
    X[:, 10:] = 9 + 0.3 * (X[:, 10:] - X[:, 10:].mean(axis=0))
    X[:, 10:40] += np.outer(y, np.resize([0.8, -0.8], 30))
    return error(X, y, 60, 6, shift=1)


def few_samples_and_lucky_variances(seed):
    X, y = cohort(n=1010, genes=2000, effect=0, seed=seed)
    X[:, :40] += np.outer(y, np.resize([1.6, -1.6], 40))
    return error(8 * X, y, 10)


def markers_that_move_together(seed):
    """The share of the panel that is noise."""
    X, y = cohort(n=60, genes=2000, effect=0, seed=seed)
    disease = y + np.random.default_rng(seed + 50).normal(size=60)
    X[:, :100] += np.outer(disease, np.resize([0.5, -0.5], 100))
    return np.mean(fit(X, y, 10).order_ >= 100)


def chance_correlations(seed):
    X, y = cohort(n=1040, genes=500, effect=0, seed=seed)
    X[:, :20] += np.outer(y, np.resize([1.1, -1.1], 20))
    return error(4 * X, y, 40)


def a_lone_marker(seed):
    X, y = cohort(n=1060, genes=2000, effect=0, seed=seed)
    X[:, 0] += 2 * y
    return error(X, y, 60, 16)


def markers_that_fill_the_pool(seed):
    X, y = cohort(n=260, genes=4000, effect=0, seed=seed)
    X[:, :1100] -= 3 * y[:, None]
    return error(X, y, 60, 6)


def dim_genes_that_the_assay_misses(seed):
    X, y = cohort(n=1200, effect=0, seed=seed)
    X[:, :8] += np.repeat([2, 9], 4) - X[:, :8].mean(axis=0)
    X[:, :8] += np.outer(y, [2, -2, 2, -2, 1.6, -1.6, 1.6, -1.6])
    X[200:] = X[200:].clip(5)
    return error(X, y, 200, 4)


def a_rare_class_that_is_erratic_in_some_genes(seed):
    X, _ = cohort(n=2300, effect=0, seed=seed)
    y, rng = 1 * (np.arange(2300) % 10 == 0), np.random.default_rng(seed)
    X[:, :8] += np.outer(y, [2.6, -2.6, 2.6, -2.6, 1.7, -1.7, 1.7, -1.7])
    X[:, :4] += y[:, None] * rng.normal(0, 4, (2300, 4))
    called = fit(X[:300], y[:300], 4).predict(X[300:])
    return np.mean([np.mean(called[y[300:] == code] != code) for code in (0, 1)])


def controls_alone_where_effects_are_smaller(seed):
    X, y = cohort(n=1200, effect=3, seed=seed)
    fitted, (new, _) = fit(X[:200], y[:200]), cohort(n=1200, effect=1.7, seed=seed + 9)
    values = new[:, fitted.order_]
    moved = fitted.model_.calibrated(values[:20:2], y[:20:2])
    return np.mean(moved.predict(values).argmax(axis=1) != y)


def two_samples_that_happen_to_agree(seed):
    X, y = cohort(n=1200, effect=2, seed=seed)
    fitted = fit(X[:200], y[:200])
    values = X[200:, fitted.order_]
    moved = fitted.model_.calibrated(values[[0, 0]] + 1e-3 * values[1:3], y[[0, 0]])
    return np.mean(moved.predict(values).argmax(axis=1) != y[200:])


def many_weak_markers(seed):
    X, y = cohort(n=1200, genes=1000, effect=0, seed=seed)
    X[:, :60] += np.outer(y, np.resize([0.55, -0.55], 60))
    return error(X, y, 300, None)


@pytest.mark.parametrize(
    ("module", "constant", "neutral", "study"),
    [
        (screen, "SHIFT", 0.0, slight_beside_large_changes),
        (screen, "MODERATION", 0.0, few_samples_and_lucky_variances),
        (screen, "RIDGE", 1e-6, markers_that_move_together),
        (screen, "LEAST_SHARE", 1.0, a_lone_marker),
        (screen, "STEADY", 0, markers_that_fill_the_pool),
        (search, "CORRELATION_PRIOR", 1e-3, chance_correlations),
        (screen, "ASSAY_RANGE", 99, dim_genes_that_the_assay_misses),
        (search, "RARE", 1e9, a_rare_class_that_is_erratic_in_some_genes),
        (stages, "WORTH_MORE_GENES", np.inf, many_weak_markers),
        (model, "RETAINED", 1.0, controls_alone_where_effects_are_smaller),
        (model, "SCALE_PRIOR", 1e-9, two_samples_that_happen_to_agree),
    ],
)
def test_each_constant_pays(module, constant, neutral, study, monkeypatch):
    with_it = np.mean([study(seed) for seed in range(4)])
    monkeypatch.setattr(module, constant, neutral)
    assert with_it < np.mean([study(seed) for seed in range(4)]) - 0.02


def test_a_few_outcomes_hardly_move_a_predicted_numbers_mean_and_many_do():
    link = links.ValueLink(0.0, 1.0, [-9, 9])
    moves = [link.calibrated(None, np.zeros((n, 1)), np.ones(n), None)[1] for n in (3, 300)]
    assert moves[0] < 0.15 and moves[1] > 0.85


def test_the_surest_calls_allow_for_wrong_labels():
    X, y = cohort(n=4200, effect=3)
    noisy = np.where(np.random.default_rng(0).random(4200) < 0.04, 1 - y, y)
    fitted = fit(X[:200], noisy[:200], None)
    given = fitted.predict_proba(X[200:])
    sure, wrong = given.max(axis=1) > 0.9, given.argmax(axis=1) != noisy[200:]
    assert sure.mean() > 0.8 and given.max() < 0.99
    assert wrong[sure].mean() == pytest.approx(1 - given.max(axis=1)[sure].mean(), abs=0.025)
    bare = replace(fitted.model_, link=replace(fitted.model_.link, strays=0.0))
    assert np.median(bare.predict(X[200:, fitted.order_]).max(axis=1)) > 0.99


def test_a_panel_from_several_cohorts_spreads_its_weights_more_evenly():
    X, y = cohort(n=200, effect=2)
    X[:, 0] = 9 + 2 * y + 0.1 * np.random.default_rng(1).normal(size=200)
    sources = np.arange(200) // 100
    fits = (fit(X, y, **{name: sources}) for name in ("batches", "cohorts"))
    at_home, pooled = (np.abs(each.model_.weights[0]) for each in fits)
    assert pooled.max() / pooled.sum() < at_home.max() / at_home.sum() - 0.02


def test_free_weights_are_the_default():
    X, y = cohort(effect=0)
    X[:, :6] += 2 * y[:, None]
    assert PanelClassifier(6).fit(X, y).model_.weights[1].min() > 0
