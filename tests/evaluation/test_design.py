"""Batches, depth and other technical facts must not pass for biology."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from genesel import Dataset, GeneselError, evaluate, gather_evidence
from genesel.evaluation import Overview, Runner, by_cohort, permutation_test
from genesel.evaluation.design import _numbers, is_technical
from genesel.evaluation.verdict import verdict as verdict_of
from genesel.outcomes import Resampling, Value
from tests.simulated import planted

BATCH = np.where(np.arange(80) % 10 < 2, 1 - np.arange(80) % 2, np.arange(80) % 2)  # 80:20


def evidence(data, permutations=19, method="panel"):
    result = evaluate(data, {"panel": method}, repeats=1, n_jobs=1)
    return gather_evidence(result, permutations=permutations, runner=Runner(1))


def batched(effect, seed=0, batch=BATCH):
    data = planted(80, 200, effect=effect, seed=seed)
    shifts = np.random.default_rng(seed).normal(0, 1.5, 200)
    return replace(data, X=data.X + np.outer(batch, shifts), batches=batch)


def test_a_batch_does_not_pass_for_the_class():
    found = [evidence(batched(0, seed), 0 if seed else 19) for seed in range(4)]
    assert [each.verdict for each in found] == ["confounded"] * 4
    assert np.mean([each.result.headline("panel")[0] for each in found]) < 0.6
    assert found[0].summary.loc["panel", "verdict"] == found[0].findings["verdict"]
    assert "within batches" in found[0].findings["cautions"][0]


@pytest.mark.parametrize("method", ["panel", "f-test", LogisticRegression()])
def test_a_real_signal_across_unbalanced_batches_is_supported(method):
    found = evidence(batched(3), method=method)
    assert found.verdict == "supported"
    assert set(found.genes[:3]) <= {"g0", "g1", "g2", "g3"}
    assert found.across_batches["balanced_accuracy"].notna().all()


def test_knowing_the_batch_earns_exactly_chance():
    for labels in (np.arange(80) % 2, np.where(BATCH, np.arange(80) % 2, np.arange(80) % 3)):
        outcome = Dataset(np.zeros((80, 1)), labels, batches=BATCH).outcome
        by_batch = np.eye(labels.max() + 1)[BATCH]
        assert outcome.score(by_batch) == pytest.approx(outcome.chance)
        assert outcome.metrics(by_batch)[2] == 0.5


def test_shuffles_stay_within_batches():
    data = batched(0)
    shuffled = data.shuffled(1)
    assert not shuffled.y.equals(data.y)
    assert pd.crosstab(shuffled.y, BATCH).equals(pd.crosstab(data.y, BATCH))
    for run in evidence(data, 25, "f-test").shuffled.runs:
        assert pd.crosstab(run.outcome.y, BATCH).to_numpy().tolist() == [[32, 8], [8, 32]]


def test_shuffles_in_small_batches_keep_none_of_the_signal():
    data = planted(120, 20, batches=np.arange(120) // 6)
    result = evaluate(data, ["f-test"], repeats=1, n_jobs=1)
    shuffled = permutation_test(result, "f-test", 5, Runner(1))
    assert np.mean([run.outcome.y == data.y for run in shuffled.runs]) < 0.58


def test_small_batches_that_shift_nothing_cost_little():
    def score(batches):
        studies = (planted(60, 100, 2, 1.2, seed, batches=batches) for seed in range(6))
        return np.mean(
            [evaluate(s, "f-test", 5, 1, n_jobs=1).headline("f-test")[0] for s in studies]
        )

    assert score(np.arange(60) // 4) > score(None) - 0.07


def test_a_batch_that_is_the_class_is_confounded_however_high_the_score():
    found = evidence(batched(3, batch=np.arange(80) % 2), 0)
    assert found.verdict == "confounded"
    assert found.finding.startswith("Confounded")
    assert found.across_batches["balanced_accuracy"].isna().all()


def test_a_score_that_rests_on_a_few_samples_says_so():
    found = evidence(batched(3, batch=np.where(np.arange(80) < 70, np.arange(80) % 2, 2)), 0)
    assert any("rests on 10 of the 80 samples" in caution for caution in found.cautions)


def test_a_balanced_batch_is_not_blamed():
    assert evidence(batched(3, batch=np.arange(80) // 40), 0).cautions == []
    assert evidence(batched(0, batch=np.arange(80) // 40)).verdict == "chance"


@pytest.mark.parametrize(("effect", "verdict"), [(0, "confounded"), (4, "supported")])
def test_an_undeclared_batch_is_pointed_out(effect, verdict):
    data, number = batched(effect), np.arange(80)
    sheet = {
        "plate": BATCH,
        "smoker": np.where(number % 10 > 7, 1 - number % 2, number % 2),  # shapes nothing
        "subtype": number % 4,  # a finer class
    }
    found = evidence(replace(data, batches=None, sample_info=pd.DataFrame(sheet, data.X.index)))
    assert found.verdict == verdict
    (caution,) = (caution for caution in found.cautions if "sheet" in caution)
    assert caution.startswith("In the sheet, 'plate' goes") and "`batch='plate'`" in caution


def test_several_columns_make_one_caution_and_an_outcome_is_in_none():
    names = ["grade", "ward", "dss_event", "OS", "vitalStatus", "gross"]
    data = batched(4)
    sheet = pd.DataFrame(dict.fromkeys(names, BATCH), data.X.index)
    (caution,) = evidence(replace(data, batches=None, sample_info=sheet), 0).cautions
    assert [name for name in names if repr(name) in caution] == ["grade", "ward", "gross"]


@pytest.mark.parametrize("shared", [False, True])
def test_the_verdict_says_when_random_genes_do_as_well(shared):
    data, rng = planted(80, 200, effect=3), np.random.default_rng(0)
    X = data.X + shared * np.outer(data.y == "B", rng.choice([-3, 3], 200))
    conclusion = evidence(replace(data, X=X), 0).conclusion()
    assert conclusion.verdict == "supported" + ", but random genes do about as well" * shared
    assert ("Random genes can do" in conclusion.findings["answer"]) == shared
    assert conclusion.findings["verdict"] == "supported"


def test_technical_names_are_known_however_they_are_written():
    assert all(map(is_technical, ["ScanDate", "PlateID", "seq_run", "Reagent lot", "FlowCell"]))
    assert not any(map(is_technical, ["label", "metastatic", "ploidy", "prepubertal", "update"]))
    assert not any(map(is_technical, ["date_of_death", "LastFollowUpDate", "primary_site"]))


def from_sources(name, count, size, effect=0, crossed=False):
    """Each source has a profile of its own, and one class unless they are `crossed`."""
    source = np.arange(count * size) // size if crossed else np.arange(count * size) % count
    data = planted(count * size, 200, effect=effect)
    X = data.X + np.random.default_rng(1).normal(0, 0.7, (count, 200))[source]
    return replace(data, X=X, sample_info=pd.DataFrame({name: source}, X.index))


@pytest.mark.parametrize("method", ["panel", "f-test"])
@pytest.mark.parametrize("sources", [("cell_line", 6, 15), ("Litter ID", 10, 8)])
def test_sources_are_held_out_whole_whatever_their_size(sources, method):
    found = evidence(from_sources(*sources), 0, method)
    assert found.verdict == "chance" and repr(sources[0]) in " ".join(found.cautions)
    folds = pd.Series(found.result.folds[0], found.result.data.X.index)
    assert (folds.groupby(found.result.data.sample_info[sources[0]]).nunique() == 1).all()
    assert evidence(from_sources(*sources, effect=6), 0, method).verdict == "supported"


@pytest.mark.parametrize("method", ["panel", "f-test"])
def test_sources_too_few_to_hold_out_are_judged_within(method):
    found = evidence(from_sources("donor", 4, 15), 0, method)
    assert found.verdict == "confounded" and "'donor'" in found.finding
    found = evidence(from_sources("donor", 4, 15, 3, crossed=True), 0, method)
    assert found.verdict == "supported" and "too few sources" in " ".join(found.cautions)


def test_a_number_that_is_fixed_by_six_cell_lines_is_confounded():
    data = from_sources("cell_line", 6, 15)
    data = replace(data, y=None, value=data.sample_info["cell_line"].rename("dose") ** 2)
    assert evidence(data, 0).verdict == "confounded"


@pytest.mark.parametrize("method", ["panel", "f-test"])
@pytest.mark.parametrize("style", [None, "%Y-%m-%d", "%d/%m/%Y"])
@pytest.mark.parametrize(("effect", "verdict"), [(0, "confounded"), (4, "supported")])
def test_numbers_and_dates_are_tested_as_trends(effect, verdict, style, method):
    data, rng = planted(120, 200, effect=effect), np.random.default_rng(1)
    trend = 2.0 * (data.y == "B") + rng.normal(size=120)
    dates = pd.Timestamp("2020-03-01") + pd.to_timedelta((40 * trend).round(), "D")
    sheet = {"processing_date": dates.dt.strftime(style)} if style else {"RIN": 6 + trend}
    X = data.X + np.outer(trend, rng.normal(size=200) * (np.arange(200) > 150))
    found = evidence(replace(data, X=X, sample_info=pd.DataFrame(sheet)), 0, method)
    assert found.verdict == verdict and repr(*sheet) in " ".join(found.cautions)


@pytest.mark.parametrize("style", ["%d/%m/%Y", "%d %m %Y", "%Y %m %d", "%d %b %y", "%d%b%y"])
def test_dates_of_any_style_are_a_trend_in_days(style):
    dates = pd.Series(pd.to_datetime(["2021-03-25", "2021-04-02", None]))
    days = _numbers(dates.dt.strftime(style))
    np.testing.assert_array_equal(days - days[0], [0, 8, np.nan])


def test_a_trend_in_one_gene_is_found_through_the_predictions():
    data, rng = planted(160, 2000, effect=0), np.random.default_rng(1)
    trend = 2.0 * (data.y == "B") + rng.normal(size=160)
    data = replace(data, X=data.X.assign(g0=data.X["g0"] / 4 + trend))
    assert evidence(data, 0, ["g0"]).verdict == "supported"
    known = replace(data, sample_info=trend.to_frame("RIN"))
    assert evidence(known, 0, ["g0"]).verdict == "confounded"


COHORTS = np.array(["north", "south"])[np.arange(80) // 40]


def test_two_cohorts_support_a_panel_but_say_little_of_the_next():
    found = evidence(planted(80, effect=1.5, cohorts=COHORTS), method="f-test")
    low = by_cohort(found.result, "panel").at["All cohorts", "balanced_accuracy_low"]
    assert found.verdict == "supported" and found.result.headline("panel")[1] < low
    assert f"interval {low:.0%} to" in found.support and "next laboratory" in found.support
    assert not any("reversed" in caution for caution in found.cautions)


@pytest.mark.parametrize(("effect", "verdict"), [(3, "calibrate"), (0, "chance")])
def test_a_cut_off_that_moved_is_told_from_chance(effect, verdict):
    data = planted(80, effect=effect, cohorts=COHORTS)
    moved = replace(data, X=data.X.assign(g1=data.X["g1"] + 6 * (COHORTS == "south")))
    assert evidence(moved, method=["g1"]).verdict == verdict


def test_one_frozen_fold_gets_the_same_verdicts():
    value, noise = np.random.default_rng(0).normal(size=(2, 1, 60, 1))
    outcome, once = Value(value.ravel(), None), Resampling(np.zeros((1, 60), int), np.arange(60))
    given = (value + noise / 3, value + noise / 3 + 5, noise)
    found = [verdict_of(outcome, each, once) for each in given]
    assert found == ["supported", "calibrate", "chance"]


@pytest.mark.parametrize("method", ["panel", "f-test"])
def test_opposite_codes_are_named(method):
    data = planted(80, cohorts=COHORTS)
    swapped = data.y.where(COHORTS == "north", data.y.map({"A": "B", "B": "A"}))
    found = evidence(replace(data, y=swapped), 0, method)
    assert found.verdict == "chance"
    assert "code the class in opposite ways" in " ".join(found.cautions)


@pytest.mark.parametrize("method", ["panel", "univariate"])
def test_cohorts_whose_numbers_lie_far_apart_are_compared_within(method):
    data = planted(80, effect=0, cohorts=COHORTS)
    value = 2 * (data.X["g0"] - data.X["g1"]) + np.where(COHORTS == "north", 10, 50)
    assert evidence(replace(data, y=None, value=value), 0, method).verdict == "supported"


def test_cohorts_are_left_out_in_turn_and_cannot_pass_for_a_class():
    data = replace(batched(0), batches=None, cohorts=np.array(["x", "y"])[BATCH])
    result = evaluate(data, ["f-test"], n_jobs=1)
    assert result.folds.tolist() == [BATCH.tolist()]
    assert not result.beats_chance("f-test")
    with pytest.raises(GeneselError, match="must vary within at least two"):
        evaluate(replace(data, cohorts=data.y), ["f-test"])


@pytest.mark.parametrize("ratio", [1, 10])
def test_depth_is_blamed_only_when_it_differs(ratio):
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    depths = np.where(y, ratio, 1) * rng.lognormal(0, 0.2, 40)
    data = Dataset(rng.poisson(np.outer(depths, rng.lognormal(3, 1, 300))), y, scale="counts")
    assert ("Sequencing depth" in " ".join(evidence(data, 0).cautions)) == (ratio > 1)


def test_the_answer_names_the_reference_genes_that_must_be_measured_too():
    result = evaluate(planted(), ["panel"], 2, 3, n_jobs=1, reference_genes=["g50", "g51"])
    assert "reference g50 and g51" in gather_evidence(result, "panel", 0, Runner(1)).finding


def test_an_outlier_is_named():
    data = planted(genes=200)
    X = data.X.copy()
    X.loc["s5"] += 3 * np.random.default_rng(1).normal(size=200)
    X.iloc[7, :20] = np.nan
    samples = Overview.of(replace(data, X=X)).samples
    assert list(samples.query("outlying").index) == ["s5"]
    assert samples["missing"]["s7"] == pytest.approx(0.1)


def test_true_and_false_are_classes_like_any_other():
    data = planted()
    distances = Overview.of(replace(data, y=data.y == "B")).samples["distance"]
    pd.testing.assert_series_equal(distances, Overview.of(data).samples["distance"])


@pytest.mark.parametrize("method", ["panel", "f-test"])
def test_genes_that_follow_only_the_batch_lose_to_weaker_true_markers(method):
    data = planted(80, 200, effect=1.3)
    X = data.X + np.outer(BATCH, np.r_[np.zeros(100), np.resize([20, -20], 100)])
    result = evaluate(replace(data, X=X, batches=BATCH), [method], repeats=1, n_jobs=1, n_genes=3)
    assert set(result.genes["gene"]) <= {"g0", "g1", "g2", "g3"}
