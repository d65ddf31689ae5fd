import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

from genesel.engine.folds import Split
from genesel.errors import GeneselError
from genesel.outcomes import Resampling, Survival, Value
from genesel.outcomes.risk_sets import RiskSets, survival_array
from tests.survival.made_up import PATIENTS, R, Y, followed

BLOCKS, RISK = PATIENTS["block"].to_numpy(), PATIENTS[["risk"]].to_numpy()
GENES = PATIENTS.filter(regex=r"^g\d").to_numpy()


def one_fold(n, patients=None):
    return Resampling(np.zeros((1, n), int), np.arange(n) if patients is None else patients)


def test_cox_with_ties_and_strata_is_as_in_r():
    risk_sets = RiskSets(Y, BLOCKS)
    weights, covariance = risk_sets.cox(GENES[:, :3])
    assert_allclose(weights, R["coefficients"], atol=1e-6)
    assert_allclose(np.sqrt(np.diag(covariance)), R["errors"], atol=1e-5)
    assert_allclose(risk_sets.residuals(GENES[:, :3] @ weights), R["residuals"], atol=1e-5)
    assert_allclose(risk_sets.score_tests(GENES) ** 2, R["score_tests"])


def test_ridge_offset_and_baseline_are_as_in_r():
    assert_allclose(RiskSets(Y).cox(GENES[:, :2], 10, GENES[:, 2])[0], R["ridge"], atol=1e-6)
    assert_allclose(RiskSets(Y).cumulative_hazard(RISK[:, 0], [1, 5, 10, 15]), R["baseline"])


def test_cox_stays_finite_on_constant_repeated_and_perfect_columns():
    X = np.c_[np.ones(80), GENES[:, 0], GENES[:, 0]]
    weights, alone = RiskSets(Y).cox(X)[0], RiskSets(Y).cox(X[:, 1:2])[0]
    assert_allclose([weights[0], weights[1:].sum()], [0, alone[0]], atol=1e-5)
    y = survival_array(np.arange(30.0), np.ones(30))
    assert 0 < RiskSets(y).cox(-y["time"][:, None])[0][0] < np.inf


def test_c_index_and_its_error_are_as_in_r():
    outcome = Survival(Y, BLOCKS)
    found = outcome.score(RISK), np.linalg.norm(outcome.influence(RISK))
    assert_allclose(found, R["concordance"])


@pytest.mark.parametrize("seed", range(20))
def test_c_index_counts_the_pairs_that_share_a_fold_and_a_block(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(30, 140)
    time, risk, event, folds, blocks = (rng.integers(most, size=n) for most in (9, 6, 2, 3, 2))
    pairs = (time[:, None] < time) | (time[:, None] == time) & (event == 0)
    pairs &= (event[:, None] == 1) & (folds[:, None] == folds) & (blocks[:, None] == blocks)
    right = pairs * (np.sign(risk[:, None] - risk) + 1) / 2
    score, outcome = right.sum() / pairs.sum(), Survival.of(time, event, blocks)
    surprises = (right - score * pairs) / pairs.sum()
    assert outcome.score(risk[:, None], folds) == pytest.approx(score)
    influence = outcome.influence(risk[:, None], folds)
    assert_allclose(np.bincount(folds, influence), np.bincount(folds, surprises.sum(1)), atol=1e-12)
    for fold in range(3):
        extra = (influence - surprises.sum(axis=0) - surprises.sum(axis=1))[folds == fold]
        assert np.ptp(extra) < 1e-12


def test_a_perfect_ranking_of_few_events_keeps_a_wide_interval():
    outcome = Survival.of(np.arange(100.0), np.arange(100) < 5)
    scores = outcome.estimates(-outcome.y["time"][None, :, None], one_fold(100))
    assert scores["c_index"] == 1
    assert 0.6 < scores["c_index_low"] < 0.8


def test_no_comparable_pair_gives_chance_and_claims_nothing():
    outcome = Survival(Y, np.arange(80))
    assert outcome.inseparable and not Survival(Y, BLOCKS).inseparable
    assert list(outcome.estimates(RISK[None], one_fold(80)).values()) == [0.5, 0, 1]


@pytest.mark.parametrize("kind", ["survival", "value"])
def test_copies_of_a_patient_do_not_narrow_the_interval(kind):
    outcome = Survival(Y, None) if kind == "survival" else Value(GENES[:, 0], None)
    rows = np.tile(np.arange(80), 4)
    once = outcome.estimates(RISK[None] / 2, one_fold(80))
    copied = outcome.take(rows).estimates(RISK[None, rows] / 2, one_fold(320, rows))
    assert copied == pytest.approx(once)


@pytest.mark.parametrize(
    ("time", "events", "folds", "message"),
    [
        (np.arange(40.0), 0, 5, "no events"),
        (np.arange(40.0), 9, 3, "too few events.*9 patients"),
        (np.arange(40.0), 12, 10, "folds=6"),
        (np.ones(40), 40, 5, "outlast"),
    ],
)
def test_too_little_follow_up_is_refused(time, events, folds, message):
    with pytest.raises(GeneselError, match=message):
        Survival.of(time, np.arange(40) < events).check_folds(np.arange(40), folds)


@pytest.mark.parametrize(("unit", "horizon"), [(1, 5), (12, 60), (365, 1825), (1e4, 60_000)])
def test_the_default_horizon_is_a_round_time_in_the_datas_units(unit, horizon):
    assert Survival.of(np.linspace(0, 9, 91) * unit, np.ones(91)).horizon == pytest.approx(
        horizon, rel=0.02
    )


def test_censoring_weights_reproduce_kaplan_meier_with_ties():
    happened, weights = Survival(Y, None).by_horizon(10)
    assert weights.mean() == pytest.approx(1)
    assert np.mean(weights * ~happened) == pytest.approx(R["kaplan_meier"][2])
    by_block = Survival(Y, BLOCKS).by_horizon(10)[1]
    assert_allclose(by_block[:50], Survival(Y[:50], None).by_horizon(10)[1])


def held_out(outcome, given, test):
    split = Split(~test, test, 0)
    return outcome.held_out(given[test], outcome.take(~test), lambda: given[~test], split)


def test_each_block_has_its_own_baseline_and_cut_offs_for_a_risk_on_any_scale():
    rng = np.random.default_rng(0)
    risk, blocks, test = rng.normal(size=6000), np.arange(6000) % 2, np.arange(6000) < 1000
    outcome = Survival(followed(risk + blocks, rng), blocks)
    given = held_out(outcome, (300 * risk - 900 * blocks)[:, None], test)
    truth = np.exp(-0.4 * np.exp(risk + blocks))[test]
    assert np.abs(outcome.survival(given, 0.4) - truth).max() < 0.03
    groups = outcome.take(test).table(given)["risk_group"]
    expected = np.select([risk[test] < -0.43, risk[test] > 0.43], ["low", "high"], "intermediate")
    assert np.mean(groups == expected) > 0.96


def test_a_methods_own_log_hazard_is_not_fitted_again():
    test = np.arange(80) < 20
    hazards = held_out(Survival(Y, None), np.c_[RISK, RISK / 10], test)[:, -1]
    assert_allclose(np.diff(np.log(hazards)), np.diff(RISK[test, 0]) / 10, atol=1e-12)


def test_cut_offs_and_baselines_ignore_the_other_held_out_samples():
    test, changed = np.arange(80) % 4 == 0, RISK.copy()
    changed[4::4] += 5
    before, after = (held_out(Survival(Y, BLOCKS), risk, test)[0] for risk in (RISK, changed))
    assert_allclose(before, after)


def test_r2_is_scikit_learns_and_knowing_the_block_earns_nothing():
    value = GENES[:, 0] + 10 * BLOCKS
    assert Value(value, None).score(RISK) == pytest.approx(r2_score(value, RISK))
    assert Value(value, BLOCKS).score(10.0 * BLOCKS[:, None]) == pytest.approx(0)


def test_r2s_influence_is_the_effect_of_leaving_a_sample_out():
    value, predicted = np.random.default_rng(0).normal(size=(2, 2000))
    outcome, predicted = Value(value + predicted, None), predicted[:, None]
    without = [outcome.take(np.arange(2000) != row) for row in range(5)]
    scores = [each.score(np.delete(predicted, row, 0)) for row, each in enumerate(without)]
    changes = outcome.score(predicted) - np.array(scores)
    assert_allclose(outcome.influence(predicted)[:5], changes, rtol=0.02, atol=1e-6)


@pytest.mark.parametrize("kind", ["survival", "value"])
def test_intervals_of_a_fixed_model_cover_its_score(kind):
    rng = np.random.default_rng(0)
    risk = rng.normal(size=(9000, 1))
    if kind == "survival":  # four in five are censored
        outcome = Survival(followed(risk[:, 0], rng, 0.2), None)
    else:
        outcome = Value(risk[:, 0] + rng.normal(size=9000), None)
    parts = np.arange(9000).reshape(-1, 90)
    found = [outcome.take(rows).estimates(risk[None, rows], one_fold(90)) for rows in parts]
    _, low, high = np.transpose([list(each.values())[:3] for each in found])
    assert np.mean((low < outcome.score(risk)) & (outcome.score(risk) < high)) >= 0.9
    assert np.mean(high - low) < 0.35


@pytest.mark.parametrize(
    ("value", "message"), [(np.ones(20), "nothing to predict"), (np.arange(9.0), "too few")]
)
def test_a_number_that_cannot_be_learnt_is_refused(value, message):
    with pytest.raises(GeneselError, match=message):
        Value(value, None).check_folds(np.arange(len(value)), 5)


def test_a_number_at_its_ceiling_in_most_samples_is_still_stratified():
    assert Value(np.minimum(np.arange(20.0), 5), None).strata.sum() == 15


def test_cross_validation_widens_the_c_indexs_interval_by_about_root_two():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=(1, 1000, 1))
    outcome, patients = Survival(followed(risk.ravel() / 2, rng), None), np.arange(1000)
    folds = np.array([rng.permutation(1000) % 5 for _ in range(10)])
    frozen = outcome.estimates(risk, one_fold(1000))
    crossed = outcome.estimates(np.repeat(risk, 10, axis=0), Resampling(folds, patients))
    below = [each["c_index"] - each["c_index_low"] for each in (frozen, crossed)]
    assert 1.3 < below[1] / below[0] < 1.55


def test_a_nearly_flat_prediction_that_fits_by_luck_does_not_beat_chance():
    value = np.random.default_rng(0).normal(size=80)
    folds = Resampling(np.tile(np.arange(80) % 5, (5, 1)), np.arange(80))
    scores = Value(value, None).estimates(np.tile(0.02 * value[:, None], (5, 1, 1)), folds)
    assert scores["r2_low"] < 0 < scores["r2"]


def test_a_nearly_flat_prediction_has_fishers_interval_with_the_variance_doubled():
    value = np.random.default_rng(0).normal(size=203)
    folds = Resampling(np.arange(203)[None] % 5, np.arange(203))
    scores = Value(value, None).estimates(0.05 * value[None, :, None], folds)
    root = np.tanh(np.arctanh(scores["r2"] ** 0.5) - 1.96 * np.sqrt(2 / 200))
    assert scores["r2_low"] == pytest.approx(root**2, abs=1e-4)


def test_a_good_r2_on_one_repeat_of_80_samples_has_a_useful_interval():
    rng, folds = np.random.default_rng(0), Resampling(np.arange(80)[None] % 5, np.arange(80))
    for _ in range(100):
        given = rng.normal(size=(1, 80, 1))
        outcome = Value(given.ravel() + rng.normal(0, 0.65, 80), None)
        score, low, high = outcome.interval(given, folds)
        assert score - 0.35 < low and high < 1


def test_a_number_is_described_without_any_patients_value():
    value = np.r_[np.linspace(40, 60, 49), 987.6]
    assert Value(value, None).describe() == "a number with mean 70 and standard deviation 130"
    assert Value(value[:4], None).describe() == "a number"


def test_folds_of_one_patient_are_refused():
    Survival(Y, None).check_given_folds(np.arange(80), BLOCKS)
    with pytest.raises(GeneselError, match="left out at a time"):
        Survival(Y, None).check_given_folds(np.arange(80), np.arange(80))
