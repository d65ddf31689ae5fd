"""`PanelClassifier` with `zero_sum` set, and its model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from genesel import GeneselError, PanelClassifier
from genesel.panel.search import greedy_path


def cohort(n=80, genes=300, classes=2, effect=1.5, seed=0):
    """Genes with levels of their own. Each class raises three and lowers the next three."""
    y, levels = np.arange(n) % classes, np.random.default_rng(99).uniform(7, 11, genes)
    X = levels + np.random.default_rng(seed).normal(size=(n, genes))
    for code in range(1, classes):
        X[y == code, 6 * code - 6 : 6 * code] += effect * np.repeat([1, -1], 3)
    return X, y


def fit(X, y, n_genes=6, **design):
    return PanelClassifier(n_genes, zero_sum=True).fit(X, y, **design)


def accuracy(model, values, y, **options):
    return np.mean(model.predict(values, **options).argmax(axis=1) == y)


@pytest.mark.parametrize("zero_sum", [True, False])
def test_scikit_learn_contract(zero_sum):
    excused = (
        {"check_classifiers_train": "two features less their level are one"} if zero_sum else {}
    )
    check_estimator(
        PanelClassifier(zero_sum=zero_sum), on_skip=None, expected_failed_checks=excused
    )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_samples_level_cancels_in_the_fit_and_the_call(classes, elsewhere):
    X, y = cohort(classes=classes)
    lifted = X + np.random.default_rng(1).normal(0, 5, (len(X), 1)) + 3 * y[:, None]
    plain, other = fit(X, y, 8), fit(lifted, y, 8)
    np.testing.assert_array_equal(plain.order_, other.order_)
    np.testing.assert_allclose(plain.model_.weights.sum(axis=1), 0, atol=1e-10)
    np.testing.assert_allclose(
        plain.model_.predict(X[:, plain.order_], elsewhere=elsewhere),
        other.model_.predict(lifted[:, plain.order_], elsewhere=elsewhere),
        atol=1e-9,
    )


def test_the_path_with_shared_drifts_equals_a_search_that_inverts_every_matrix():
    rng = np.random.default_rng(0)
    gap, residuals, drifts = (rng.normal(size=(rows, 25)) for rows in (1, 12, 2))
    ridge = rng.uniform(0.2, 2, 25)
    covariance = 0.05 * residuals.T @ residuals + np.diag(ridge) + drifts.T @ drifts

    def distance(genes):
        return gap[0, genes] @ np.linalg.solve(covariance[np.ix_(genes, genes)], gap[0, genes])

    path = []
    while len(path) < 8:
        path.append(max(set(range(25)) - set(path), key=lambda gene: distance([*path, gene])))
    assert greedy_path(np.r_[gap, 0 * gap], residuals, 0.05, ridge, 0, 8, drifts).tolist() == path


@pytest.mark.parametrize("block", ["batches", "cohorts"])
def test_a_block_that_follows_the_class_does_not_pass_for_it(block):
    X, y = cohort(n=200)
    blocks = np.where(np.arange(200) < 40, 1 - y, y)
    X += np.outer(blocks, np.random.default_rng(2).normal(0, 2, 300) * (np.arange(300) >= 6))
    assert set(fit(X, y).order_) != set(range(6))
    within = fit(X, y, **{block: blocks})
    assert set(within.order_) == set(range(6))

    X[:, :6] += np.outer(blocks, [1, 1, 1, -1, -1, -1])
    model = PanelClassifier(zero_sum=True, include=range(6), n_genes=6)
    effects = model.fit(X, y, **{block: blocks}).model_.effects
    assert np.abs(effects[1] - effects[0]).mean() == pytest.approx(1.5, abs=0.25)


def test_classes_that_never_share_a_batch_are_not_told_apart():
    X, y = cohort(n=70)
    np.testing.assert_allclose(fit(X, y, batches=y).predict_proba(X), 0.5)


def test_calls_withstand_the_shift_between_known_batches():
    X, y = cohort(n=1200)
    batches = np.arange(1200) // 2 % 2
    X[:, :3] += 4 * batches[:, None]
    fitted = fit(X[:200], y[:200], batches=batches[:200])
    assert fitted.score(X[200:], y[200:]) > 0.79  # 82% from the three unshifted markers


def test_ratio_cohorts_teach_differences_but_not_levels():
    X, y = cohort(n=200)
    ratios, expected = np.arange(200) >= 20, X.mean(axis=0)
    X[ratios] -= expected
    fitted = fit(X, y, cohorts=ratios, ratios=ratios)
    assert set(fitted.order_) == set(range(6))
    np.testing.assert_allclose(fitted.model_.levels, expected[fitted.order_], atol=0.6)


def test_genes_are_chosen_for_what_they_add_to_covariates():
    X, y = cohort(n=1400, effect=0.9)
    grade = 2 * y + np.random.default_rng(1).normal(size=1400)
    X[:, 10:16] += np.outer(grade, [1, -1, 1, -1, 1, -1])
    assert set(fit(X[:400], y[:400]).order_) & set(range(10, 16))
    fitted = fit(X[:400], y[:400], covariates=1000 + 50 * grade[:400])
    assert set(fitted.order_) == set(range(6))
    # The best possible is 93%, against 84% from the covariate and 86% from these genes.
    assert np.mean(fitted.predict(X[400:], 1000 + 50 * grade[400:]) == y[400:]) > 0.91
    with pytest.raises(GeneselError, match=r"1 covariate"):
        fitted.predict(X)


@pytest.mark.filterwarnings("error")
def test_constant_repeated_and_perfect_covariates_fit():
    X, y = cohort()
    covariates = np.c_[np.full(80, 0.1), y, y]
    assert (fit(X, y, covariates=covariates).predict(X, covariates) == y).all()


def test_lucky_genes_do_not_drown_a_lone_marker():
    X, y = cohort(n=1060, genes=2000, effect=0)
    X[:, 0] += 3 * y
    fitted = fit(X[:60], y[:60], None)
    assert fitted.score(X[60:], y[60:]) > 0.9  # the best possible is 93%
    assert fitted.predict_proba(X[60:]).max(axis=1).mean() > 0.8


def test_replicates_do_not_make_noise_look_certain():
    X, y = cohort(n=1020, genes=1000, effect=0)
    patients = np.repeat(np.arange(20), 4)

    def confidence(rows, **design):
        return fit(X[rows], y[rows], **design).predict_proba(X[20:]).max(axis=1).mean()

    assert (
        confidence(patients, groups=patients) < confidence(slice(20)) + 0.1 < confidence(patients)
    )


def test_genes_that_only_follow_a_covariate_get_no_credit_for_it():
    X, y = cohort(n=1400, genes=10, effect=0)
    grade = 2 * y + np.random.default_rng(1).normal(size=1400)
    X += np.outer(grade, np.resize([2, -2], 10))
    fitted = fit(X[:400], y[:400], covariates=grade[:400])
    assert np.mean(fitted.predict(X[400:], grade[400:]) == y[400:]) > 0.81  # the best is 84%
    model = fitted.model_
    scores = model.scores(X[400:, fitted.order_], grade[400:])[:, 0]
    assert np.corrcoef(scores, -grade[400:])[0, 1] ** 2 > 0.97


def test_a_stretched_scale_moves_the_cut_off_less(monkeypatch):
    X, y = cohort(n=1100, effect=0)
    X[:, :12] += np.repeat([5, 0, 0, -1], 3) - X[:, :12].mean(axis=0) + 8
    X[:, :12] += np.outer(y, np.repeat([2.2, 2, -2, -2.2], 3))

    def error():
        fitted = fit(X[:100], y[:100])
        return 1 - accuracy(fitted.model_, 0.6 * X[100:, fitted.order_], y[100:], elsewhere=True)

    guarded = error()
    monkeypatch.setattr("genesel.panel.search.STRETCH", 0)
    assert guarded < error() - 0.15


def test_sure_calls_are_seldom_wrong_on_platforms_that_shift_each_gene():
    X, y = cohort(n=1100, effect=2)
    fitted, rng = fit(X[:100], y[:100]), np.random.default_rng(0)
    values = X[100:, fitted.order_] + rng.normal(0, 2, (1000, 6))

    def wrong_if_sure(elsewhere):
        given = fitted.model_.predict(values, elsewhere=elsewhere)
        return np.mean((given.argmax(axis=1) != y[100:])[given.max(axis=1) > 0.9])

    assert wrong_if_sure(True) < 0.1 < wrong_if_sure(False)


@pytest.mark.parametrize(("effect", "shared"), [(0, 0), (1.5, 0), (0, 1.5), (4.5, 3)])
def test_stated_confidence_is_near_the_accuracy(effect, shared):
    X, y = cohort(n=1060, genes=1000, effect=0)
    disease = effect * y + shared * np.random.default_rng(1).normal(size=1060)
    X[:, :20] += np.outer(disease, np.resize([1, -1], 20))
    given = fit(X[:60], y[:60], None).predict_proba(X[60:])
    assert abs(given.max(axis=1).mean() - np.mean(given.argmax(axis=1) == y[60:])) < 0.08


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("bridge", ["each class", "controls", "with blanks"])
def test_calibration_recovers_a_platform_with_other_levels_and_units(classes, bridge):
    X, y = cohort(n=1200, classes=classes, effect=2.5)
    fitted, rng = fit(X[:200], y[:200], 10), np.random.default_rng(0)
    values = 0.3 * X[:, fitted.order_] + rng.normal(0, 3, 10) + rng.normal(0, 3, (1200, 1))
    values[:, 0] += 10
    rows = np.flatnonzero(y == 0)[100:106] if bridge == "controls" else 204 + np.arange(3 * classes)
    given = values[rows]
    if bridge == "with blanks":
        given[:, 9] = given[0, 1] = given[1, 2] = np.nan
        values[:, 9] = 99  # a gene that the platform lacks gets no weight
    moved = fitted.model_.calibrated(given, y[rows])
    assert accuracy(fitted.model_, values[300:], y[300:]) < 0.8
    assert accuracy(moved, values[300:], y[300:]) > 0.93
    assert moved.predict(values[300:]).max(axis=1).mean() > 0.85


def test_calibration_learns_that_a_gene_has_stopped_working():
    X, y = cohort(n=600)
    fitted = fit(X[:200], y[:200])
    values = X[200:, fitted.order_]
    values[:, 0] = np.random.default_rng(0).normal(size=400)
    weights = np.abs(fitted.model_.calibrated(values, y[200:]).weights[0])
    assert weights[0] < weights[1:].min() / 2


def test_calibration_does_not_take_a_covariates_effect_for_the_platforms():
    X, y = cohort(n=600)
    ages = np.random.default_rng(0).normal(size=600)
    X[:, 0] += ages
    fitted = fit(X[:300], y[:300], covariates=ages[:300])
    old = 300 + np.flatnonzero(ages[300:] > 1)
    moved = fitted.model_.calibrated(X[old][:, fitted.order_], y[old], ages[old])
    np.testing.assert_allclose(moved.levels, fitted.model_.levels, atol=0.5)


def test_stages_equal_separate_fits():
    X, y = cohort(classes=3)
    sizes, fitted = [2, 7, 30], fit(X, y, None)
    for size, stage in zip(sizes, fitted.staged_predict_proba(X, sizes), strict=True):
        np.testing.assert_allclose(stage, fit(X, y, size).predict_proba(X))


@pytest.mark.parametrize(
    ("n", "classes", "cap", "size"),
    [(40, 2, None, 16), (80, 8, None, 24), (40, 2, 5, 5)],
)
def test_the_default_size_follows_a_rule(n, classes, cap, size):
    fitted = PanelClassifier(zero_sum=True, max_genes=cap).fit(*cohort(n, 60, classes, effect=0))
    assert len(fitted.order_) == size


def test_a_large_cohort_gets_more_genes_only_where_they_help():
    X, y = cohort(n=2800, genes=2000, effect=0)
    weak, strong = (X + effect * np.outer(y, np.arange(2000) < 20) for effect in (0.42, 4))
    large = fit(weak[:800], y[:800], None)
    assert len(large.order_) >= 40
    assert (
        large.score(weak[800:], y[800:])
        > fit(weak[:800], y[:800], 16).score(weak[800:], y[800:]) + 0.04
    )
    assert len(fit(strong[:800], y[:800], None).order_) == 16


def test_many_weak_markers_are_found_in_a_large_cohort():
    X, y = cohort(n=2800, genes=2000, effect=0)
    X[:, :20] += np.outer(y, np.resize([0.42, -0.42], 20))
    assert fit(X[:800], y[:800], None).score(X[800:], y[800:]) > 0.78  # the best possible is 83%


@pytest.mark.parametrize("zero_sum", [False, True])
def test_a_pickle_does_not_grow_with_the_samples(zero_sum):
    fits = (PanelClassifier(5, zero_sum=zero_sum).fit(*cohort(n)) for n in (40, 400))
    assert len({len(pickle.dumps(fitted)) for fitted in fits}) == 1


def test_the_design_is_joined_to_the_samples_by_id():
    X, y = cohort()
    table = pd.DataFrame(X, [f"s{i}" for i in range(80)]).add_prefix("g")
    design = {"batches": pd.Series(np.arange(80) // 30, table.index), "covariates": table[["g9"]]}
    backwards = {name: values.iloc[::-1] for name, values in design.items()}
    np.testing.assert_allclose(*(fit(table, y, **d).model_.weights for d in (design, backwards)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 1], [0, 0, 1, 1, 2]])
def test_tiny_classes_and_constant_genes_fit(y):
    X = np.column_stack([np.full(len(y), 0.1), np.multiply(y, 10), np.zeros(len(y))])
    assert fit(X, y).predict(X).tolist() == y
    np.testing.assert_allclose(fit(0 * X, y).predict_proba(X), 1 / len(set(y)))


@pytest.mark.parametrize(
    ("n_genes", "design", "message"),
    [
        (1, {}, "at least 2"),
        (4, {"batches": [1, 2]}, "batches"),
        (4, {"covariates": np.full(80, np.nan)}, "without gaps"),
        (4, {"covariates": ["old"] * 80}, "must be numbers"),
    ],
)
def test_bad_arguments_are_named(n_genes, design, message):
    with pytest.raises(GeneselError, match=message):
        fit(*cohort(), n_genes, **design)
