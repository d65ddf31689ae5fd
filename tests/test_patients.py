import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genesel
from genesel import Dataset
from genesel.cohorts.patients import with_patients


def noise(patients, r=0.7, genes=400, seed=0):
    """Samples of one patient correlate at r. The class is the patient's, and means nothing."""
    rng, patients = np.random.default_rng(seed), np.asarray(patients)
    shared, own = rng.normal(size=(2, len(patients), genes))
    X = 8 + np.sqrt(r) * shared[patients] + np.sqrt(1 - r) * own
    return Dataset(X, patients % 2, scale="log")


def found(data):
    return with_patients(data)[0].patients.tolist()


@pytest.mark.parametrize(
    ("patients", "r"),
    [
        (np.arange(60) // 2, 0.7),
        (np.arange(60) // 2, 0.35),
        (np.arange(60) // 5, 0.7),
        (np.r_[0, 0, 0, 1, 1, 2:40], 0.6),
    ],
)
def test_replicates_are_found(patients, r):
    assert found(noise(patients, r)) == patients.tolist()


@pytest.mark.parametrize("runs", [np.arange(60) % 2, np.random.default_rng(0).integers(4, size=60)])
def test_replicates_are_found_across_undeclared_runs(runs):
    data = noise(np.arange(60) // 2)
    shifts = np.random.default_rng(1).normal(0, 2, (4, 400))
    assert found(replace(data, X=data.X + shifts[runs])) == (np.arange(60) // 2).tolist()


def test_undeclared_pairs_score_chance_and_are_disclosed():
    cohorts = [noise(np.arange(60) // 2, 0.9, seed=seed) for seed in range(4)]
    results = [genesel.evaluate(data, ["f-test"], repeats=1, n_jobs=1) for data in cohorts]
    assert np.mean([r.summary.loc["f-test", "balanced_accuracy"] for r in results]) < 0.6
    assert (results[0].folds[:, ::2] == results[0].folds[:, 1::2]).all()
    assert "60 samples evidently come from 30 patients" in " ".join(results[0].notes)


def test_replicates_across_declared_groups_and_batches():
    data = noise(np.arange(40) // 2)
    shifts = np.random.default_rng(1).normal(0, 3, (2, 400))[np.arange(40) % 2]
    data = replace(data, X=data.X + shifts, batches=np.arange(40) % 2, groups=np.r_[0, 1, 1, 3:40])
    assert found(data) == [0, 0, *(np.arange(38) // 2)]


@pytest.mark.parametrize(("n", "size"), [(60, 15), (60, 30), (10, 5), (8, 4), (300, 20)])
def test_subtypes_are_not_patients(n, size):
    data = noise(np.arange(n) // size, 0.8)
    assert with_patients(replace(data, y=None))[1] == ""


def test_small_classes_are_not_patients():
    classes = np.arange(60) // 5
    assert with_patients(replace(noise(classes, 0.8), y=classes))[1] == ""


@pytest.mark.parametrize("genes", [5, 20, 60, 1000])
def test_unrelated_samples_stay_apart(genes):
    for seed in range(5):
        data = noise(np.arange(40), genes=genes, seed=seed)
        assert with_patients(data) == (data, "")


@pytest.mark.parametrize("name", ["golub-bundled", "armstrong-bundled", "breast-unc"])
def test_real_patients_stay_apart(name):
    assert with_patients(genesel.load(name))[1] == ""


def test_the_closest_of_many_pairs_on_few_genes_is_seldom_taken_for_a_patient():
    cohorts = [Dataset(np.random.default_rng(seed).normal(8, 1, (120, 30))) for seed in range(40)]
    assert sum(bool(with_patients(data)[1]) for data in cohorts) <= 2


def test_barcodes():
    data = noise(np.arange(8))
    ids = [
        "TCGA-A1-0001-01A",
        "TCGA.A1.0001.11A",
        *(f"TCGA-A1-{i:04}-01" for i in range(2, 7)),
        "x",
    ]
    joined, note = with_patients(Dataset(data.X.set_axis(ids), data.y.to_numpy()))
    assert joined.patients.tolist() == [0, *range(7)]
    assert "barcodes" in note and "TCGA" not in note


@pytest.mark.parametrize("gap", ["NA", None, "not reported", "[Not Available]"])
def test_a_sheet_column_of_patients(gap):
    sheet = pd.DataFrame({"Patient ID": [*"aabcdefg", gap, gap], "case": [*"xyzxyzxyzx"]})
    assert found(replace(noise(np.arange(10)), sample_info=sheet)) == [0, *range(9)]


def test_memory_grows_with_the_matrix_and_not_with_the_pairs():
    data = noise(np.arange(4000) // 2, 0.97, genes=100)
    tracemalloc.start()
    patients = found(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert patients[::2] == patients[1::2] and max(patients) > 1900
    assert peak < 10 * data.X.to_numpy().nbytes  # all pairs would take 60 times
