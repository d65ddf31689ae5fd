from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genesel
from genesel import Dataset, Preprocessor, evaluate
from genesel.evaluation import Runner, design
from genesel.evaluation.quality import Overview
from tests.simulated import patient_effect, planted


def evaluated(data):
    return evaluate(data, ["panel"], repeats=1, n_jobs=1, n_genes=3)


def overview(data):
    return Overview(data, Preprocessor(data.scale).fit(data.X.to_numpy(), data.y.to_numpy()))


def test_a_batch_that_is_the_class_is_found():
    result = evaluated(planted(batches=np.arange(40) % 2))
    assert design.batch_alone(result) == design.Confounder(1.0, True)
    assert design.leave_one_batch_out(result, "panel", Runner(1))[0] == 0


def test_a_balanced_batch_is_not_blamed():
    result = evaluated(planted(batches=np.arange(40) // 10))
    assert not design.batch_alone(result).predicts_class
    pooled, table = design.leave_one_batch_out(result, "panel", Runner(1))
    assert pooled == pytest.approx(table["accuracy"].mean())
    assert pooled > 0.85


@pytest.mark.parametrize("ratio", [1, 10])
def test_depth_is_blamed_only_when_it_differs(ratio):
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    depths = np.where(y, ratio, 1) * rng.lognormal(0, 0.2, 40)
    data = Dataset(rng.poisson(np.outer(depths, rng.lognormal(3, 1, 300))), y, scale="counts")
    assert design.depth_alone(evaluated(data)).predicts_class == (ratio > 1)


def test_patient_columns_are_told_from_other_columns():
    data, number = planted(), np.arange(40)
    sheet = {
        "Donor ID": number // 2,
        "origin": [f"P{i:02}" for i in number // 2],
        "patient": number,
        "patient age": number // 2 + 40,
        "stage": [f"T{i}" for i in number % 4],
    }
    described = replace(data, sample_info=pd.DataFrame(sheet, index=data.X.index))
    assert design.patient_columns(described) == ["Donor ID", "origin"]


def test_a_copied_sample_and_an_outlier_are_named():
    data, rng = planted(genes=200), np.random.default_rng(1)
    X = data.X.copy()
    X.loc["s8"] = X.loc["s2"] + 0.1 * rng.normal(size=200)
    X.loc["s5"] += 3 * rng.normal(size=200)
    X.iloc[7, :20] = np.nan
    seen = overview(replace(data, X=X))
    assert seen.near_duplicates[["sample", "twin"]].to_numpy().tolist() == [["s2", "s8"]]
    assert list(seen.samples.query("outlying").index) == ["s5"]
    assert seen.samples["missing"]["s7"] == pytest.approx(0.1)


def test_twins_are_found_when_every_sample_has_one():
    assert len(overview(patient_effect(copies=2)).near_duplicates) == 24


@pytest.mark.parametrize("name", ["golub-bundled", "armstrong-bundled", "nci60"])
def test_ordinary_cohorts_have_no_twins(name):
    assert overview(genesel.load(name)).near_duplicates.empty


def test_khans_two_repeated_samples_are_found():
    data = genesel.load("khan-bundled")
    pairs = overview(data).near_duplicates[["sample", "twin"]].to_numpy()
    assert len(pairs) == 2
    assert all(np.corrcoef(data.X.loc[pair])[0, 1] > 0.98 for pair in pairs)


def test_true_and_false_are_classes_like_any_other():
    data = planted()
    distances = overview(replace(data, y=data.y == "B")).samples["distance"]
    pd.testing.assert_series_equal(distances, overview(data).samples["distance"])
