"""A panel that knows when it is wrong: its ranges, what it withholds, and when it stops."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from genesel import Dataset, GeneselError, Panel, plots, validate
from genesel.panel.origin import Origin
from genesel.panel.ranges import Ranges
from tests.panel.cohorts import LEVELS, accuracy, cohort, pushed


def card(seed, n=60, kind="classes"):
    data = cohort(kind, n, seed)
    return replace(data, X=37 - data.X, scale="ct", name="card")


@pytest.fixture(scope="module")
def on_card():
    return Panel.fit(card(0), 10)


def spoilt(data, rows, genes, change):
    X = data.X.copy()
    X.loc[X.index[rows], genes] = change(X.loc[X.index[rows], genes])
    return replace(data, X=X)


def test_sound_plates_raise_few_alarms(on_card):
    plates = [on_card.predict(card(seed, n=12)) for seed in range(1, 41)]
    calls = pd.concat(plates)
    assert (calls["platform"] == "as in training").all()
    assert (calls["left_out"] != "").mean() < 0.03


@pytest.mark.parametrize("ct", [40, 14, np.nan])
def test_a_failed_well_is_named_and_adds_nothing(on_card, ct):
    plate, gene = card(1), on_card.genes[0]
    sound, failed = on_card.predict(plate), spoilt(plate, [5], gene, lambda _: ct)
    calls = on_card.predict(failed)
    assert calls["left_out"][5] == gene and gene in " ".join(calls.attrs["cautions"])
    assert calls["predicted"].equals(sound["predicted"])
    assert calls["score"].drop(5).equals(sound["score"].drop(5))
    assert on_card.explain(failed).iloc[5][gene] == 0
    wells = on_card.check(failed).set_index(["sample", "gene"])["status"]
    assert wells[plate.X.index[5], gene] == {40: "undetermined", 14: "out of range"}.get(
        ct, "blank"
    )


@pytest.mark.parametrize("change", [lambda ct: 40, lambda ct: np.nan, lambda ct: ct + 2])
def test_a_gene_that_dies_or_drifts_is_named_and_left_out_of_every_call(on_card, change):
    for gene in on_card.genes:
        plate = spoilt(card(1), slice(None), gene, change)
        calls = on_card.predict(plate)
        assert calls["left_out"].str.contains(gene).all() and accuracy(calls, plate) > 0.95
        assert any("every call" in note and gene in note for note in calls.attrs["notes"])


def test_a_plate_of_one_class_has_not_drifted(on_card):
    plate = card(1)
    for name in "AB":
        calls = on_card.predict(plate.take(plate.y == name))
        assert (calls["left_out"] != "").mean() < 0.1 and (calls["predicted"] == name).all()


def test_a_gene_that_is_off_in_one_class_has_not_failed():
    def switched(seed):
        data = card(seed)
        return spoilt(data, (data.y == "A").to_numpy(), "g20", lambda _: 40)

    frozen, plate = Panel.fit(switched(0), 6, include=["g20"]), switched(1)
    for data in (plate, plate.take(plate.y == "A")):
        calls = frozen.predict(data)
        assert not calls["left_out"].str.contains("g20").any() and accuracy(calls, data) > 0.95


def test_a_sample_with_too_little_rna_gets_no_call_and_a_dilute_one_does(on_card):
    for cycles, reason in ((8, "there is too little RNA"), (2, "")):
        plate = spoilt(card(1), [3], slice(None), lambda ct, by=cycles: (ct + by).clip(upper=40))
        assert on_card.predict(plate, skip_refused=True)["refused"][3] == reason


def test_a_sample_with_a_third_of_its_wells_out_gets_no_call(on_card):
    for count, reason in ((3, ""), (4, "too many genes are out of range")):
        plate = spoilt(card(1), [3], on_card.genes[:count], lambda _: 40)
        assert on_card.predict(plate, skip_refused=True)["refused"][3] == reason


@pytest.mark.parametrize("age", [999, -999, 60 * 365])
def test_an_impossible_covariate_gets_no_call(age):
    frozen, new = Panel.fit(cohort("survival"), 4, covariates=True), cohort("survival", seed=1)
    new.covariates.iloc[2, 0] = age
    with pytest.raises(GeneselError, match=f"age is not between .* in '{new.X.index[2]}'"):
        frozen.predict(new)


def test_a_range_is_three_deviations_beyond_each_class():
    rng, groups = np.random.default_rng(0), np.arange(4000) % 2
    logs = rng.normal(size=(4000, 3)) + np.outer(groups, [0, 2, -4])
    ranges = Ranges.around(logs, logs > -99, 0 * groups, groups)
    np.testing.assert_allclose([ranges.low, ranges.high], [[-3, -3, -7], [3, 5, 3]], atol=0.15)


def test_a_moved_cut_off_stops_the_file_and_provisional_marks_its_rows(panel):
    away = pushed(panel, card(1))
    with pytest.raises(GeneselError, match=r"cut-off has moved.*`calibrate`.*provisional=True"):
        panel.predict(away)
    calls = panel.predict(away, provisional=True)
    assert calls["provisional"].all() and "provisional" in calls.attrs["notes"][0]
    assert "provisional" not in panel.predict(card(1))  # another platform, with its cut-off intact
    assert len(panel.predict(away.take(range(11)))) == 11  # too few to show it


def test_a_file_of_one_class_goes_on_once_its_mix_is_declared(panel):
    healthy = card(1).take(range(0, 60, 2))
    with pytest.raises(GeneselError, match="different mix"):
        panel.predict(healthy)
    assert set(panel.predict(healthy, prevalence={"B": 0.02})["predicted"]) == {"A"}


def test_promises_are_withheld_on_another_platform():
    keen, plate = Panel.fit(cohort(), 2, positive="B", sensitivity=0.99), card(1)
    keen = replace(
        keen,
        model=replace(
            keen.model, link=replace(keen.model.link, threshold=replace(keen.threshold, cutoff=0.1))
        ),
    )
    calls = keen.predict(plate)
    assert ((calls["score"] > 0) == (calls["predicted"] == "B")).all()
    assert (calls["p_B"][calls["predicted"] == "A"] > 0.1).any()
    assert "does not hold here" in " ".join(calls.attrs["notes"])

    risk, plate = Panel.fit(cohort("survival"), 6), card(1, kind="survival")
    for frozen, given in ((risk, False), (risk.calibrate(plate.without_outcome()), True)):
        calls = frozen.predict(plate)
        assert calls["risk"].notna().all()
        assert (calls.filter(regex="risk_group|survival").notna() == given).all(axis=None)


@pytest.mark.parametrize("size", [1, 9, 60])
def test_a_panel_of_ratios_calls_no_other_study_whatever_the_files_size(size):
    def ratios(seed, shift):
        reference = LEVELS + np.random.default_rng(shift).normal(size=len(LEVELS))
        data = cohort(seed=seed)
        return replace(data, X=data.X - reference, scale="ratio")

    frozen, train = Panel.fit(ratios(0, 0), 10), cohort()
    scored = Panel.fit(
        replace(train, X=(train.X - train.X.mean()) / train.X.std(), scale="ratio"), 10
    )
    for made, other in ((frozen, ratios(1, 1)), (scored, cohort(seed=1))):
        for first in range(0, 60 - size + 1, 10):
            with pytest.raises(GeneselError, match="scale"):
                made.predict(other.take(range(first, first + size)), provisional=True)
    assert accuracy(frozen.predict(ratios(1, 0)), ratios(1, 0)) > 0.95


@pytest.mark.parametrize(
    ("kind", "column"), [("classes", "score"), ("survival", "risk"), ("value", "predicted")]
)
def test_what_the_genes_and_covariates_add_makes_the_score(kind, column):
    frozen, new = Panel.fit(cohort(kind), 5, covariates=True), cohort(kind, seed=1)
    parts = frozen.explain(new)
    assert list(parts) == [*frozen.genes, *frozen.covariates] and parts.index.equals(new.X.index)
    np.testing.assert_allclose(
        parts.sum(axis=1) + parts.attrs["usual"], frozen.predict(new)[column]
    )


def test_the_figures_show_every_well_and_every_reason(on_card):
    plate = spoilt(card(1, n=6), [2], on_card.genes[3], lambda _: 40)
    sound, failed = plots.ranges(on_card.check(plate)).lines
    assert (len(sound.get_xdata()), len(failed.get_xdata())) == (59, 1)
    assert round(failed.get_ydata()[0]) == 3
    ax = plots.contributions(on_card.explain(Dataset(plate.X[:1], scale="ct")))
    assert [label.get_text() for label in ax.get_xticklabels()] == on_card.genes
    assert "Red speaks for B" in ax.caption


def test_a_dilute_sample_whose_wells_are_all_bright_is_called():
    bright = Panel.fit(replace(card(0), X=card(0).X - 6), 10)
    plate = spoilt(replace(card(1), X=card(1).X - 6), [3], slice(None), lambda ct: ct + 6)
    assert accuracy(bright.predict(plate), plate) > 0.95


def test_a_range_is_never_narrower_than_an_assay_can_repeat():
    logs = np.random.default_rng(0).normal(9, 0.01, (40, 3))
    ranges = Ranges.around(logs, logs > 0, np.zeros(40), np.arange(40) % 2)
    assert not ranges.outside(logs + 0.5, elsewhere=False).any()


def test_one_sample_of_the_panels_own_platform_is_hardly_ever_taken_for_a_stranger():
    frozen, new = Panel.fit(cohort(n=30), 5), cohort(n=200, seed=1)
    assert np.mean([Origin.of(frozen, new.take([row])).is_elsewhere for row in range(200)]) < 0.02


def test_blank_and_failed_wells_count_together(on_card):
    plate = spoilt(card(1), [3], on_card.genes[:3], lambda _: 40)
    plate = spoilt(plate, [3], on_card.genes[3:6], lambda _: np.nan)
    assert on_card.predict(plate, skip_refused=True)["refused"][3]


def test_a_mistyped_ct_is_a_failed_well_and_not_another_scale(on_card):
    plate = spoilt(card(1, n=1), [0], on_card.genes[0], lambda _: 251)
    assert on_card.predict(plate)["left_out"][0] == on_card.genes[0]


def test_z_scores_that_were_not_declared_call_only_their_own_studys_genes():
    first, second = (
        replace(d, X=(d.X - d.X.mean()) / d.X.std(), scale=None) for d in (cohort(), cohort(seed=1))
    )
    rest = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 1000))).add_prefix("other")
    first, second = (
        replace(d, X=d.X.join(rest.set_axis(d.X.index)), gene_info=None) for d in (first, second)
    )
    frozen = Panel.fit(first, 10)
    assert accuracy(frozen.predict(second), second) > 0.9
    with pytest.raises(GeneselError, match="one study's ratios"):
        frozen.predict(second.X[frozen.genes])


def test_a_validation_names_a_dead_gene_too(on_card):
    gene = on_card.genes[0]
    cautions = validate(on_card, spoilt(card(1), slice(None), gene, lambda _: 40)).cautions
    assert any("every call" in caution and gene in caution for caution in cautions)
