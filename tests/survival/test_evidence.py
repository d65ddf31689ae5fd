import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import genesel
from genesel.errors import GeneselError
from genesel.evaluation import Runner, check_options, gather_evidence, permutation_test
from genesel.evaluation.controls import Control, Run
from genesel.evaluation.survival import (
    at_horizon,
    hazard_ratios,
    horizon_calibration,
    kaplan_meier,
    log_rank,
    risk_table,
    shuffled_log_rank,
)
from genesel.outcomes import Survival
from genesel.outcomes.risk_sets import RiskSets
from genesel.selection.rivals import LassoRegressor
from tests.panel.cohorts import cohort
from tests.survival.made_up import PATIENTS, R, Y, dataset, followed, study

POOLED = PATIENTS.drop(columns="block")


def evaluate(data, methods, **options):
    return genesel.evaluate(data, methods, repeats=1, n_jobs=1, normalise=False, **options)


@pytest.fixture(scope="module")
def result():
    data = dataset(*study("survival", 150), groups=np.minimum(np.arange(150), 147))
    return evaluate(data, {"panel": "panel", "mine": LassoRegressor(3)})


def test_kaplan_meier_is_as_in_r():
    curve = kaplan_meier(PATIENTS.assign(all=1), "all").set_index("time").loc[[1, 5, 10, 15]]
    found = curve[["survival", "low", "high", "at_risk"]].to_numpy().T.ravel()
    assert_allclose(found, R["kaplan_meier"])


def test_hazard_ratios_and_the_log_rank_test_are_as_in_r():
    ratios = hazard_ratios(PATIENTS)
    found = ratios.loc[["intermediate", "high"], "hazard_ratio":].to_numpy()
    assert_allclose(found.T.ravel(), R["hazard_ratios"], rtol=1e-4)
    assert ratios.at["low", "hazard_ratio"] == 1
    assert_allclose(log_rank(PATIENTS), [*R["log_rank"], *np.exp(-R["log_rank"] / 2)])


def test_cross_validation_widens_hazard_ratios_and_ignores_each_folds_scale():
    folded = PATIENTS.assign(fold=np.arange(80) % 2)
    plain, wide = (hazard_ratios(table).loc["high"] for table in (PATIENTS, folded))
    assert wide["hazard_ratio"] == plain["hazard_ratio"] and wide["low"] < 0.7 * plain["low"]
    rescaled = folded.assign(risk=(folded["risk"] + 5) * (1 + 9 * folded["fold"]))
    pd.testing.assert_frame_equal(hazard_ratios(rescaled), hazard_ratios(folded))
    pd.testing.assert_frame_equal(at_horizon(rescaled), at_horizon(folded))


def test_a_group_without_events_or_a_lone_group_has_no_ratio():
    spared = PATIENTS.assign(event=PATIENTS["event"] * (PATIENTS["risk_group"] != "high"))
    assert hazard_ratios(spared)["hazard_ratio"].isna().tolist() == [False, False, True, False]
    lone = PATIENTS.assign(risk_group="high", risk=1.0)
    assert_array_equal(hazard_ratios(lone)["hazard_ratio"], [1, np.nan])
    assert log_rank(lone) == (0, 1)


def test_the_brier_score_is_as_in_r():
    survival = np.exp(-R["baseline"][2] * np.exp(POOLED["risk"]))
    scores = at_horizon(POOLED.assign(survival_at_10=survival))["estimate"]
    usual = R["kaplan_meier"][2]
    assert_allclose(scores[["brier", "observed"]], [*R["brier"], 1 - usual])
    assert scores["brier_reference"] == pytest.approx(usual * (1 - usual))


def test_the_auc_is_scikit_learns_with_censoring_weights():
    happened, weights = Survival(Y, None).by_horizon(8)
    expected = roc_auc_score(happened, POOLED["risk"], sample_weight=weights)
    assert at_horizon(POOLED, 8)["estimate"].to_dict() == {"auc": pytest.approx(expected)}


def test_measures_at_a_horizon_see_through_heavy_censoring():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=20_000)
    chance = 1 - np.exp(-np.exp(risk))
    table = pd.DataFrame(followed(risk, rng, 0.6)).assign(risk=risk, survival_at_1=1 - chance)
    auc = roc_auc_score(
        np.repeat([1, 0], 20_000), [*risk, *risk], sample_weight=[*chance, *1 - chance]
    )
    scores = at_horizon(table)
    for name, truth in {"auc": auc, "brier": np.mean(chance * (1 - chance))}.items():
        assert truth - 0.03 < scores.at[name, "low"] < truth < scores.at[name, "high"]
    groups = horizon_calibration(table)
    assert len(groups) == 10
    assert_allclose(groups["observed"], groups["predicted"], atol=0.05)
    assert ((groups["low"] < groups["observed"]) & (groups["observed"] <= groups["high"])).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: at_horizon(PATIENTS, 1000), "within the follow-up"),
        (lambda: at_horizon(PATIENTS, 0), "above 0"),
        (lambda: horizon_calibration(PATIENTS, 5), "survival_at_5"),
        (lambda: kaplan_meier(PATIENTS.assign(time=np.nan)), "'time' is blank"),
        (lambda: log_rank(PATIENTS.assign(event=PATIENTS["event"] + 1)), "True or False"),
    ],
)
def test_a_bad_table_or_horizon_is_refused(call, message):
    with pytest.raises(GeneselError, match=message):
        call()


@pytest.mark.parametrize("method", ["panel", "mine"])
def test_any_method_gets_held_out_groups_and_survival_for_each_patient(result, method):
    table = risk_table(result, method, horizon=0.5)
    assert len(table) == 148
    assert hazard_ratios(table).at["high", "low"] > 2
    scores = at_horizon(table)["estimate"]
    assert scores["brier"] < 0.85 * scores["brier_reference"]
    assert scores["predicted"] == pytest.approx(scores["observed"], abs=0.05)


@pytest.mark.parametrize("kind", ["survival", "value"])
def test_no_prediction_sees_its_own_folds_outcomes(kind):
    X, y = study(kind, 60)
    folds = np.arange(60) % 3
    changed = y.copy()
    changed[folds == 0] = y[folds == 0][::-1]
    first, second = (
        evaluate(dataset(X, each), None, folds=folds).held_out_predictions for each in (y, changed)
    )
    for method in ("panel", "lasso", "elastic-net", "univariate", "random"):
        assert_allclose(first(method)[0, folds == 0], second(method)[0, folds == 0])
        assert not np.allclose(first(method)[0, folds == 1], second(method)[0, folds == 1])


def test_the_shuffled_log_rank_test_finds_a_signal(result):
    assert shuffled_log_rank(permutation_test(result, "mine", 4)) == 1 / 5


def test_groups_in_the_wrong_order_are_not_significant():
    def run(risk):
        ranks = pd.Series(risk).rank(pct=True)
        return Run(Survival(Y, None), np.zeros(80, int), np.c_[risk, ranks, risk], [])

    residuals, rng = RiskSets(Y).residuals(), np.random.default_rng(0)
    runs = [run(rng.normal(size=80)) for _ in range(9)]
    p_values = [shuffled_log_rank(Control("", run(sign * residuals), runs)) for sign in (1, -1)]
    assert p_values == [0.1, 1]


def test_any_regressor_is_scored_and_drawn_for_a_number():
    result = evaluate(dataset(*study("value", 150, 10)), {"mine": LinearRegression()})
    assert 0.5 < result.summary.at["mine", "r2"] < 0.75
    points = genesel.plots.predicted_values(result.predictions).collections[0].get_offsets()
    plt.close()
    assert_allclose(points, result.predictions[["predicted", "value"]])
    with pytest.raises(GeneselError, match="survival data"):
        risk_table(result, "mine")


def test_the_figure_gives_the_numbers_at_risk_and_keeps_names_as_text():
    table = PATIENTS.assign(arm=np.where(PATIENTS["block"], r"$\bad{$", "_control"))
    ax = genesel.plots.survival_curves(kaplan_meier(table, "arm"))
    ax.figure.canvas.draw()
    plt.close()
    shown = [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()]
    times = [table["time"][table["block"] == block] for block in (1, 0)]
    assert shown == [(own >= tick).sum() for own in times for tick in ax.get_xticks()]
    assert len(ax.get_legend().get_texts()) == 2


def test_the_calibration_figure_draws_its_table(result):
    groups = horizon_calibration(risk_table(result))
    points = genesel.plots.horizon_calibration(groups).lines[-1].get_xydata()
    plt.close()
    assert_allclose(points, groups[["predicted", "observed"]])


def test_a_frozen_horizon_stays_within_the_baseline():
    data = dataset(*study("survival"))
    evidence = gather_evidence(evaluate(data, ["panel"]), permutations=0, runner=Runner(1))
    link, last = evidence.freeze().model.link, data.time.max()
    first, second = (
        np.log(evidence.freeze(horizon=time).predict(data)[f"survival_at_{time:g}"])
        for time in link.times[1:3]
    )
    assert_allclose(first / second, link.hazards[1] / link.hazards[2])
    assert evidence.freeze(horizon=last).model.horizon == link.times[-1] < last
    with pytest.raises(GeneselError, match="within the follow-up"):
        check_options(data, evidence.identities, horizon=2 * last)


@pytest.mark.parametrize("part", ["batches", "cohorts"])
def test_a_patient_may_have_samples_in_two_batches_or_cohorts(part):
    data = cohort("survival", n=90)
    rows = np.r_[np.arange(90), np.arange(10)]
    data = genesel.Dataset(
        data.X.to_numpy()[rows] + np.random.default_rng(0).normal(0, 0.1, (100, data.X.shape[1])),
        time=data.time.to_numpy()[rows],
        event=data.event.to_numpy()[rows],
        groups=rows,
        scale="log",
        **{part: np.where(np.arange(100) < 50, "first", "second")},
    )
    result = genesel.evaluate(data, ["univariate"], repeats=1, n_jobs=1)
    evidence = genesel.gather_evidence(result, "univariate", 0, Runner(1))
    assert result.headline("univariate")[0] > 0.65
    assert part == "cohorts" or evidence.batches["c_index"].min() > 0.65
