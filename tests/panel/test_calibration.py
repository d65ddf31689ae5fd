"""Calibration without labels, a cut-off that travels, and outcomes that cannot be right."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from genesel import GeneselError, Panel
from tests.panel.cohorts import accuracy, cohort, pushed


@pytest.fixture(scope="module")
def keen():
    return Panel.fit(cohort(n=120), 3, positive="B", sensitivity=0.9)


@pytest.mark.parametrize("share", [0.15, 0.5, 0.85])
def test_a_rough_prevalence_stands_in_for_labels(panel, share):
    data = pushed(panel, cohort(n=200, seed=1))
    places = np.arange(200) // 2
    mixed = data.take(np.where(data.y == "B", places < 100 * share, places < 100 * (1 - share)))
    moved = panel.calibrate(mixed.X, prevalence={"B": share + 0.08})
    assert accuracy(panel.predict(data, provisional=True), data) < 0.7
    assert accuracy(moved.predict(data), data) > 0.95
    assert not moved.provenance["calibration"]["labelled"]


def test_without_labels_it_takes_a_dozen_samples(panel, new):
    assert panel.calibrate(new.X[:12], {"B": 0.5}).assay.calibrated
    with pytest.raises(GeneselError, match="it takes 12"):
        panel.calibrate(new.X[:11], {"B": 0.5})


@pytest.mark.parametrize(("kind", "column"), [("value", "predicted"), ("survival", "risk")])
def test_risks_and_numbers_are_calibrated_without_outcomes(kind, column):
    frozen, home = Panel.fit(cohort(kind), 6), cohort(kind, n=80, seed=3)
    away = replace(home, X=home.X[frozen.genes] + 2 * np.sign(frozen.model.weights[0]))
    expected, moved = frozen.predict(home)[column], frozen.calibrate(away.without_outcome())
    before, after = (np.abs(it.predict(away)[column] - expected).mean() for it in (frozen, moved))
    assert after < before / 5


def test_a_rough_rate_of_events_sets_the_survival():
    frozen, new = Panel.fit(cohort("survival"), 6), cohort("survival", seed=1)
    calls = frozen.calibrate(new.X, prevalence=0.2).predict(new)
    assert calls.filter(like="survival_at").mean(axis=None) == pytest.approx(0.8, abs=0.01)


def test_the_cut_off_is_placed_afresh_and_keeps_its_promise(keen):
    found, best, kept = [], [], []
    for seed in range(1, 31):
        data = cohort(n=306, seed=seed, shift=1.5)
        moved, rest = keen.calibrate(data.take(range(6))), data.take(range(6, 306))
        calls, ill = moved.predict(rest, True, provisional=True), (rest.y == "B").to_numpy()
        positive, scores = calls["predicted"] == "B", calls["score"].astype(float)
        found.append([positive[ill].mean(), 1 - positive[~ill].mean()])
        best.append(np.mean(scores[~ill] < scores[ill].quantile(0.1)))
        kept.append(found[-1][0] >= moved.threshold.least)
    sensitivity, specificity = np.mean(found, axis=0)
    assert sensitivity > 0.88 and specificity > np.mean(best) - 0.1 and np.mean(kept) > 0.85


def test_a_second_calibration_remembers_the_first_and_is_surer(keen, tmp_path):
    data = cohort(n=40, seed=1, shift=1.5)
    keen.calibrate(data.take(range(6))).save(tmp_path / "first.json")
    first = Panel.load(tmp_path / "first.json")
    second, at_once = first.calibrate(data.take(range(4, 40))), keen.calibrate(data)
    assert second.provenance["calibration"]["samples"] == {"A": 20, "B": 20}
    np.testing.assert_allclose(
        np.diff(second.model.levels), np.diff(at_once.model.levels), atol=0.1
    )
    assert first.threshold.least < second.threshold.least < 0.9
    assert "samples of each class would raise" in first.threshold.describe()
    with pytest.raises(GeneselError, match="already calibrated"):
        second.calibrate(data.take(range(6)))


def test_a_calibration_on_another_platform_starts_afresh(keen):
    first = keen.calibrate(cohort(n=40, seed=1, shift=1.5))
    data = cohort(seed=2)
    card = replace(data, X=36 - data.X, scale="ct")
    moved = first.calibrate(card.take(range(6)))
    assert moved.provenance["calibration"]["samples"] == {"A": 3, "B": 3}
    assert accuracy(moved.predict(card), card) > 0.85


def test_a_gene_that_is_dead_in_calibration_is_done_without(panel, new):
    card = replace(new, X=(36 - new.X).assign(**{panel.genes[0]: 40}), scale="ct")
    moved = panel.calibrate(card.take(range(6)))
    assert moved.genes == panel.genes[1:] and panel.genes[0] in moved.cautions[-1]
    assert accuracy(moved.predict(card.X[moved.genes]), card) > 0.9


def test_outcomes_in_another_unit_or_with_a_code_for_unknown_are_refused():
    new = cohort("survival", seed=1)
    with pytest.raises(GeneselError, match="unit"):
        Panel.fit(cohort("survival"), 4).calibrate(replace(new, time=new.time * 30.4))
    new = cohort("value", n=10, seed=1)
    coded = replace(new, value=new.value.mask(np.arange(10) == 4, -999))
    with pytest.raises(GeneselError, match=f"{new.X.index[4]}.* -999"):
        Panel.fit(cohort("value"), 4).calibrate(coded)


def test_a_few_unfit_samples_are_left_out_of_a_calibration_and_counted(panel, new):
    cycles = 36 - new.X[panel.genes]
    cycles.iloc[:2] = (cycles.iloc[:2] + 12).clip(upper=40)
    moved = panel.calibrate(replace(new, X=cycles, scale="ct"), {"B": 0.4})
    assert moved.calibration == (
        "Calibrated on 58 samples of data, with no outcomes, assuming A 60% and B 40%. "
        "Left out: 2 because there is too little RNA."
    )


def test_one_sample_of_each_class_places_a_cut_off_by_the_training_spread(keen):
    cleared = []
    for seed in range(1, 11):
        data = cohort(n=102, seed=seed, shift=1.5)
        calls = keen.calibrate(data.take(range(2))).predict(data, True, provisional=True)
        cleared.append(np.mean(calls["predicted"][(data.y == "A").to_numpy()] == "A"))
    assert np.mean(cleared) > 0.4


def test_forty_events_move_the_baseline_most_of_the_way():
    frozen, new = Panel.fit(cohort("survival", n=200), 6), cohort("survival", n=100, seed=1)
    hazards = [
        frozen.calibrate(replace(new, time=new.time * by)).model.link.hazards for by in (1, 3)
    ]
    assert hazards[1][-1] / hazards[0][-1] < 0.5


def test_a_new_lot_of_one_primer_is_learnt_afresh_and_the_rest_is_remembered(panel):
    data = cohort(n=100, seed=1, shift=1)
    first = panel.calibrate(data.take(range(30)))
    for place, gene in enumerate(panel.genes):
        lot = replace(data, X=data.X.assign(**{gene: data.X[gene] - 2}))
        second = first.calibrate(lot.take(range(30, 36)))
        moves = second.model.levels - first.model.levels
        assert moves[place] - np.median(moves) == pytest.approx(-2, abs=0.7)
        assert second.provenance["calibration"]["samples"] == {"A": 18, "B": 18}
        assert (second.predict(lot.take(range(36, 100)))["left_out"] != "").mean() < 0.1


def test_many_samples_bring_the_ranges_close_to_their_own(panel):
    data = cohort(n=100, seed=1, shift=1)
    own, moved = Panel.fit(data, 8, include=panel.genes), panel.calibrate(data)
    widths = [np.median(it.assay.ranges.high - it.assay.ranges.low) for it in (own, moved)]
    assert widths[1] < 1.1 * widths[0]


@pytest.mark.parametrize("change", [lambda t: t * 30, lambda t: t / 30])
def test_times_that_belie_their_declared_unit_are_refused(change):
    frozen, new = (
        Panel.fit(cohort("survival", time_unit="months"), 4),
        cohort("survival", seed=1, time_unit="months"),
    )
    with pytest.raises(GeneselError, match="Check the unit"):
        frozen.calibrate(replace(new, time=change(new.time)))


@pytest.mark.parametrize("size", [3, 8])
def test_samples_in_another_base_are_not_pooled_with_an_earlier_calibration(size):
    moved = Panel.fit(cohort(seed=0), size).calibrate(cohort(n=6, seed=20))
    later = cohort(n=6, seed=40)
    assert moved.calibrate(later).provenance["calibration"]["adds"]
    in_base_10 = replace(later, X=later.X * np.log10(2), scale="log")
    assert not moved.calibrate(in_base_10).provenance["calibration"]["adds"]


def test_a_gene_with_two_columns_is_calibrated_on_the_one_that_is_read_later():
    frozen, data = Panel.fit(cohort(), n_genes=4), cohort(n=100, seed=1)
    X, rng = data.X[frozen.genes], np.random.default_rng(0)
    dimmer = X.iloc[:, :1] - 0.2 + rng.normal(0, 0.5, (100, 1))
    once, twice = replace(data, X=X), replace(data, X=pd.concat([X, dimmer], axis=1))
    scores = (frozen.calibrate(each).predict(each, True)["score"] for each in (once, twice))
    np.testing.assert_allclose(*scores)
