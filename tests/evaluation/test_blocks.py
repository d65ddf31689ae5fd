"""Batches, cohorts and a patient's several samples must not mislead a validation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genesel
from genesel import GeneselError, Panel, evaluation, validate
from genesel.outcomes import Classes, Value
from tests.panel.cohorts import cohort, pushed


@pytest.fixture(scope="module")
def panel():
    return Panel.fit(cohort(), n_genes=2)


@pytest.mark.parametrize("batches", [None, np.arange(60) % 2])
def test_a_constant_error_in_a_number_needs_calibration(batches):
    frozen, data = Panel.fit(cohort("value")), cohort("value", seed=1, batches=batches)
    assert validate(frozen, data).verdict == "supported"
    result = validate(frozen, replace(data, value=data.value + 20))
    gap = np.mean(data.value.to_numpy() + 20 - frozen.predict(data)["predicted"])
    assert result.verdict == "calibrate" and f"too low by {gap:.0f} " in result.finding


def test_recalibration_does_not_tell_a_sample_its_partners_outcome():
    rng, pairs = np.random.default_rng(0), np.arange(200) // 2
    y = np.arange(200) % 2
    scores = y + np.repeat(rng.normal(0, 3, 100), 2)  # right within each pair, and poor alone
    classes, value = Classes.of(y, pairs), Value(1.0 * y, pairs)
    assert classes.score(classes.recalibrated(np.c_[-scores, scores])) < 0.7
    assert np.abs(value.recalibrated(scores[:, None])[:, 0] - y).mean() > 0.3


@pytest.mark.parametrize("size", [2, 4, 6])
def test_small_batches_leave_the_slope_as_it_is(panel, size):
    data = cohort(n=600, seed=1)
    alone, batched = (
        evaluation.calibration_slope(validate(panel, each))["slope"].item()
        for each in (data, replace(data, batches=np.arange(600) // size))
    )
    assert batched == pytest.approx(alone, rel=0.02)


def test_a_score_that_only_knows_its_small_batch_has_no_slope():
    rng, batches = np.random.default_rng(0), np.arange(3000) // 6
    level = rng.normal(size=500)[batches]
    outcome = Classes.of(rng.random(3000) < 1 / (1 + np.exp(-2 * level)), batches)
    score = (level + rng.normal(0, 0.3, 3000))[:, None]
    assert outcome.regress(score, 0 * batches, 1)[0, 0] > 1.5
    assert abs(outcome.regress(score, batches, 1)[0, 0]) < 0.15


def test_a_batch_that_is_the_class_confounds_a_validation(panel):
    data = cohort(seed=1)
    result = validate(panel, replace(data, batches=data.y))
    assert result.verdict == "confounded" and "processed together" in result.answer
    assert "only within" not in result.methods_text
    two_of_three = replace(data, batches=np.arange(60) // 30)
    assert validate(Panel.fit(cohort(classes=3)), two_of_three).verdict != "confounded"


def test_a_validation_recognises_one_patients_samples(panel):
    data = cohort(n=72, seed=1)
    donors = pd.Series([f"d{i % 24}" for i in range(72)], data.X.index)
    found = validate(panel, replace(data, sample_info=donors.to_frame("donor")))
    declared = validate(panel, replace(data, groups=donors))
    pd.testing.assert_frame_equal(found.summary, declared.summary)
    assert any("24 patients" in caution for caution in found.cautions)


def test_the_roc_curve_of_pooled_cohorts_has_the_summarys_area(panel):
    one, other = cohort(seed=1), pushed(panel, cohort(n=40, seed=2))
    result = validate(panel, genesel.combine({"one": one, "other": other}))
    assert result.roc_curves["auc"].iloc[0] == pytest.approx(result.summary.loc["panel", "auc"])


def test_a_cohorts_dead_gene_is_named_with_the_cohort():
    frozen = Panel.fit(cohort(), n_genes=8)
    pooled = genesel.combine({"one": cohort(seed=1), "other": cohort(seed=2)})
    X = pooled.X.copy()
    X.loc[pooled.cohorts == "one", frozen.genes[0]] = np.nan
    pooled = replace(pooled, X=X)
    dead = [each for each in validate(frozen, pooled).cautions if "every call" in each]
    assert len(dead) == 1 and dead[0].startswith("In one:") and frozen.genes[0] in dead[0]


def test_no_risk_is_expected_past_the_end_of_the_panels_baseline():
    frozen, data = Panel.fit(cohort("survival")), cohort("survival", n=300, seed=1)
    last, result = frozen.model.link.times[-1], validate(frozen, data)
    assert 1.5 * last < data.time.max()
    assert evaluation.observed_and_expected(result, horizon=last) is not None
    with pytest.raises(GeneselError, match="panel's baseline"):
        evaluation.observed_and_expected(result, horizon=1.5 * last)


def test_a_gene_that_was_set_aside_does_not_take_its_neighbours_row():
    pooled = genesel.combine({"one": cohort(), "other": cohort(seed=1)})
    methods = {"own": genesel.Signature({"g0": 1, "g2": 1, "g5": -1}, positive="B")}
    result = genesel.evaluate(pooled, methods, exclude=["g2"], n_jobs=1)
    assert list(evaluation.gene_consistency(result, "own").index) == ["g0", "g5"]


def test_a_predictive_value_is_not_rounded_up_to_perfect(panel):
    result = validate(panel, cohort(n=200, seed=1), positive="B", prevalence=0.01)
    assert "negative 99.9%" in evaluation.operating_point(result).sentence
