import json
from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.preprocessing import scale as standardised
from sklearn.utils.estimator_checks import check_estimator

from genesel.errors import GeneselError
from genesel.outcomes.risk_sets import RiskSets, survival_array
from genesel.panel.estimators import PanelRegressor
from genesel.panel.model import LinearModel
from genesel.selection.regression import Likelihood
from genesel.selection.rivals import LassoRegressor, RidgeRegressor, UnivariateRegressor
from tests.survival.made_up import PATIENTS, R, Y, followed, outcome, study

both_kinds = pytest.mark.parametrize("kind", ["survival", "value"])
GENES = PATIENTS.filter(regex=r"^g\d").to_numpy()
Z = (GENES - GENES.mean(axis=0)) / GENES.std(axis=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator", [PanelRegressor(zero_sum=False), LassoRegressor(), UnivariateRegressor(1)]
)
def test_scikit_learns_contract(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize(("name", "l1_ratio"), [("lasso", 1.0), ("elastic_net", 0.5)])
def test_the_cox_lasso_is_glmnets(name, l1_ratio):
    likelihood = Likelihood(survival_array(PATIENTS["untied"], PATIENTS["event"]))
    weights = LassoRegressor(l1_ratio=l1_ratio)._solve(Z, likelihood, 0.1, np.zeros(8))
    assert_allclose(weights / GENES.std(axis=0), R[name], atol=3e-3)


def test_the_cox_lasso_stops_at_its_size_and_at_an_optimum_over_all_genes():
    X, y = study("survival", 80, 600)
    fit = LassoRegressor(7).fit(X, y)
    assert len(fit.order_) == np.count_nonzero(fit.coef_) == 7
    assert set(fit.order_[:2]) == {0, 1}
    pull = RiskSets(y).residuals(fit.predict(X)) @ X / X.std(axis=0) / (80 * fit.alpha_)
    assert_allclose(pull[fit.order_], np.sign(fit.coef_[fit.order_]), atol=0.02)
    assert np.abs(pull).max() < 1.02


def test_a_ridge_on_more_genes_than_samples_is_the_plain_one():
    X, y = study("survival", 30, 50)
    expected = RiskSets(y).cox(standardised(X), 50)[0] / X.std(axis=0)
    assert_allclose(RidgeRegressor().fit(X, y).coef_, expected, atol=1e-6)


def test_the_rivals_for_a_number_are_scikit_learns():
    y = PATIENTS["time"].to_numpy(float)
    fit = LassoRegressor(4, l1_ratio=0.5).fit(Z, y)
    net = ElasticNet(fit.alpha_, l1_ratio=0.5, tol=1e-8).fit(Z, y / y.std())
    assert_allclose(fit.predict(Z), net.predict(Z) * y.std(), atol=1e-2)
    assert_allclose(RidgeRegressor().fit(GENES, y).predict(GENES), Ridge(10).fit(Z, y).predict(Z))
    assert_allclose(UnivariateRegressor().fit(GENES, y).z_, np.corrcoef(y, Z.T)[0, 1:] * 80**0.5)


@both_kinds
@pytest.mark.parametrize("estimator", [PanelRegressor, LassoRegressor, UnivariateRegressor])
def test_the_markers_are_found_and_higher_is_worse(kind, estimator):
    X, y = study(kind, 600, 300)
    X[:, 5] = 3.0
    fit = estimator(4).fit(X[:120], y[:120])
    assert set(fit.order_[:2]) == {0, 1} and 5 not in fit.order_
    assert fit.score(X[120:], y[120:]) > (0.74 if kind == "survival" else 0.55)


@both_kinds
def test_a_samples_level_changes_neither_the_panel_nor_its_prediction(kind):
    X, y = study(kind)
    lifted = X + np.random.default_rng(1).normal(0, 3, (len(X), 1))
    fit, other = PanelRegressor().fit(X, y), PanelRegressor().fit(lifted, y)
    assert len(fit.order_) == 10 and fit.model_.weights.sum() == pytest.approx(0, abs=1e-12)
    assert_allclose(fit.predict(lifted), fit.predict(X), atol=1e-9)
    assert_allclose(other.predict(X), fit.predict(X), atol=1e-6)


@both_kinds
@pytest.mark.parametrize(("n", "steepest"), [(100, 1.6), (400, 1.2)])  # few samples: cautious
def test_the_score_is_calibrated_on_new_samples_and_flat_on_noise(kind, n, steepest):
    slopes, spreads = [], []
    for seed in range(6):
        X, y = study(kind, 1100, 200, 0.7, seed)
        scores = PanelRegressor().fit(X[:n], y[:n]).predict(X[n:])
        slopes.append(Likelihood(y[n:]).fit(scores[:, None], 0)[0])
        spreads.append(PanelRegressor().fit(X[-n:], y[:n]).predict(X).std())
    assert 0.9 < np.mean(slopes) < steepest
    assert min(spreads) > 0 and np.mean(spreads) < 0.16


@both_kinds
@pytest.mark.parametrize("block", ["batches", "cohorts"])
def test_a_gene_that_marks_a_worse_block_is_not_a_marker(kind, block):
    rng, blocks = np.random.default_rng(0), np.arange(160) % 2
    X = rng.normal(size=(160, 40))
    y = outcome(kind, X[:, 0] - X[:, 1] + 4 * blocks, rng)
    X[:, 2] += 5 * blocks
    assert set(PanelRegressor(2).fit(X, y, **{block: blocks}).order_) == {0, 1}
    assert 2 in PanelRegressor(2).fit(X, y).order_


@pytest.mark.parametrize("shared", ["groups", "batches"])
def test_inner_folds_are_not_fooled_by_copies_or_by_tiny_batches(shared):
    spreads = []
    for seed in range(4):
        X, y = study("value", 120, 300, 0, seed)
        codes = np.arange(120) // 3
        X, y = (X[codes], y[codes]) if shared == "groups" else (X, y)
        spreads.append(PanelRegressor().fit(X, y, **{shared: codes}).predict(X).std())
    assert np.mean(spreads) < 0.2


@both_kinds
def test_genes_are_chosen_for_what_they_add_to_covariates(kind):
    rng = np.random.default_rng(0)
    X, age = rng.normal(size=(300, 40)), rng.normal(60, 10, 300)
    y = outcome(kind, 0.15 * (age - 60) + 0.6 * (X[:, 0] - X[:, 1]), rng)
    X[:, 2] += age / 3
    assert 2 in PanelRegressor(2).fit(X, y).order_
    fit = PanelRegressor(2).fit(X, y, covariates=age)
    assert set(fit.order_) == {0, 1}
    assert fit.model_.weights[0, 2] == pytest.approx(0.15, abs=0.03)
    equation = np.c_[X[:, fit.order_], age] @ fit.model_.weights[0] + fit.model_.intercepts
    assert_allclose(fit.predict(X, age), equation)
    with pytest.raises(GeneselError, match="1 covariate"):
        fit.predict(X)


@both_kinds
def test_staged_panels_are_those_of_a_fit_and_obey_include_and_exclude(kind):
    X, y = study(kind)
    options = {"include": [9, 4], "exclude": [0]}
    fit = PanelRegressor(**options).fit(X, y)
    assert len(fit.order_) == 12 and list(fit.order_[:2]) == [9, 4] and 0 not in fit.order_
    assert len(PanelRegressor(max_genes=6, **options).fit(X, y).order_) == 6
    (columns, model), five = fit.staged(5), PanelRegressor(5, **options).fit(X, y)
    assert_array_equal(columns, five.order_)
    assert_allclose(model.weights, five.model_.weights)


def test_an_excluded_gene_cannot_guide_the_panel():
    X, y = study("value")
    changed = np.c_[y, X[:, 1:]]
    first, second = (PanelRegressor(exclude=[0], zero_sum=False).fit(x, y) for x in (X, changed))
    assert_allclose(first.model_.weights, second.model_.weights)


@pytest.fixture(scope="module", params=["survival", "value"])
def fitted(request):
    """A model, and 2,000 new samples of its genes with their outcomes."""
    X, y = study(request.param, 2400)
    fit = PanelRegressor(6).fit(X[:400], y[:400])
    return fit.model_, X[400:, fit.order_], y[400:]


def test_a_model_survives_json_and_rounds_one_sample_as_many(fitted):
    model, values, _ = fitted
    fields = json.loads(json.dumps(asdict(model), default=np.ndarray.tolist, allow_nan=False))
    loaded, values = LinearModel.from_json(fields, model.link.kind), values[:6]
    assert_array_equal(
        np.vstack([loaded.predict(row[None]) for row in values]), model.predict(values)
    )


def test_calibration_undoes_each_genes_shift_even_from_the_best_patients_alone(fitted):
    model, values, y = fitted
    moved = values + np.array([3, -2, 1, 0, 4, -1])
    errors = []
    for best in np.argsort(-y["time"] if y.dtype.names else y)[:300].reshape(10, 30).T:
        bridge = np.where(np.eye(10, 6, dtype=bool), np.nan, moved[best])
        errors.append(model.calibrated(bridge, y[best]).predict(moved) - model.predict(values))
    assert abs(np.mean(model.predict(moved) - model.predict(values))) > 3
    assert abs(np.mean(errors)) < 0.5


def test_survival_at_the_horizon_is_the_true_one_and_groups_are_thirds():
    X, y = study("survival", 1500, 20)
    fit = PanelRegressor(2).fit(X, y)
    model, values = fit.model_, X[:, fit.order_]
    given, truth = model.predict(values), np.exp(-model.horizon * np.exp(X[:, 0] - X[:, 1]))

    def table(model, values):
        given = model.predict(values)
        return model.link.table(model.scores(values), given, model.link.calls(given))

    def survival(model, values):
        return table(model, values)[f"survival_at_{model.horizon:g}"]

    assert np.abs(survival(model, values) - truth).mean() < 0.025
    assert table(model, values)["risk_group"].value_counts().tolist() == [500] * 3
    elsewhere = model.predict(values, elsewhere=True)
    assert_array_equal(elsewhere[:, 0], given[:, 0])
    assert elsewhere[:, 1].std() < 0.8 * given[:, 1].std()
    sicker = followed(X[:, 0] - X[:, 1] + 1, np.random.default_rng(1))
    moved = model.calibrated(values, sicker)
    assert np.abs(survival(moved, values) - truth**np.e).mean() < 0.04


def test_an_outcome_table_is_joined_by_sample_id():
    X, y = PATIENTS.filter(regex=r"^g\d"), PATIENTS[["time", "event"]]
    fit = PanelRegressor(2).fit(X, y[::-1])
    assert sorted(fit.genes_) == ["g1", "g2"]
    assert_allclose(fit.predict(X), PanelRegressor(2).fit(GENES, Y).predict(GENES))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (survival_array(Y["time"], np.zeros(80)), "no events"),
        (survival_array(-Y["time"], Y["event"]), "0 or more"),
        (PATIENTS[["time", "event"]] + 1, "True or False"),
        (PATIENTS["risk_group"].to_numpy(), "must be numbers"),
        (np.r_[np.nan, np.ones(79)], "missing"),
        (Y[:70], "80 samples"),
    ],
)
def test_a_bad_outcome_is_refused(y, message):
    with pytest.raises(GeneselError, match=message):
        PanelRegressor().fit(GENES, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "estimator", [PanelRegressor(3), LassoRegressor(3), UnivariateRegressor(3)]
)
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones((80, 4)), Y),
        (GENES, np.ones(80)),
        (GENES[:, [0] * 6], Y),
        (GENES, survival_array(np.ones(80), np.ones(80))),
        (GENES, survival_array(np.arange(80), np.arange(80) == 3)),
        (GENES[:3], np.arange(3.0)),
    ],
)
def test_degenerate_data_give_finite_predictions(estimator, X, y):
    assert np.isfinite(estimator.fit(X, y).predict(X)).all()
    assert len(estimator.order_) <= 3
