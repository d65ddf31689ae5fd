"""What both protocols promise of their held-out folds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genesel
from genesel import Dataset, GeneselError
from genesel.papers.datasets import ROWS, find_row, first_of_each_class, provenance
from genesel.papers.splits import make_splits
from tests.papers.small import small_ga, small_mice
from tests.simulated import patient_effect, planted

PROTOCOLS = pytest.mark.parametrize(("run", "method"), [(small_ga, "ga"), (small_mice, "mice")])


@pytest.mark.parametrize("preprocess", [False, True])
@pytest.mark.parametrize("run", [small_ga, small_mice])
def test_a_held_out_sample_changes_nothing_for_the_rest_of_its_fold(run, preprocess):
    data = genesel.load("singh-bundled").take(np.arange(0, 102, 2))
    options = {"preprocess": preprocess} | ({"top_variance": 100} if run is small_mice else {})
    before = run(data, **options)
    first = before.predictions.iloc[0]
    X = data.X.copy()
    X.loc[first["sample"]] = 50 * X.loc[first["sample"]].to_numpy()[::-1]
    after = run(replace(data, X=X), **options)

    own_fold = f"split == 'fold' and number == {first['fold']}"
    searched = [
        each["searches"].query(own_fold).drop(columns="correct") for each in (before, after)
    ]
    pd.testing.assert_frame_equal(*searched)
    mates = f"fold == {first['fold']} and sample != '{first['sample']}'"
    assert before.predictions.query(mates).equals(after.predictions.query(mates))
    assert not before["searches"]["search_score"].equals(after["searches"]["search_score"])


@PROTOCOLS
def test_search_scores_leave_out_a_sample_but_folds_keep_patients_together(run, method):
    data = patient_effect(patients=30, genes=200)
    results = run(data)
    scores = results["scores"].query("method == @method")
    assert scores["search_score"].max() > 0.95
    assert scores["held_out"].mean() < 0.7
    folds = results.predictions["fold"].to_numpy()[: len(data.X)]
    assert pd.Series(folds).groupby(data.groups.to_numpy()).nunique().max() == 1


def test_both_protocols_get_the_same_folds_from_the_same_seed():
    data = planted()
    ga, mice, reseeded = small_ga(data), small_mice(data), small_mice(data, seed=1)
    folds = [each.predictions["fold"].head(40).tolist() for each in (ga, mice, reseeded)]
    keys = [each["runs"].loc[0, "folds_key"] for each in (ga, mice, reseeded)]
    assert folds[0] == folds[1] != folds[2]
    assert keys[0] == keys[1] != keys[2]


def test_missing_values_are_imputed_or_refused():
    data = planted()
    holed = replace(data, X=data.X.mask(np.eye(*data.X.shape, dtype=bool)))
    assert small_mice(holed)["scores"]["held_out"].min() > 0.8
    with pytest.raises(GeneselError, match="missing values"):
        make_splits(holed, 3, 1, False, 0)


@pytest.mark.parametrize("row", [row for row in ROWS if row.bundled], ids=lambda row: row.dataset)
def test_bundled_copies_are_recognised_and_marked(row):
    data = first_of_each_class(genesel.load(row.bundled), 10 if row.stand_in else None)
    assert find_row(data) == row
    assert ("bundled" in provenance(data)) == (row.bundled != row.dataset)
    assert ("stand-in" in provenance(data)) == row.stand_in


def test_other_data_are_not_taken_for_a_papers():
    golub = genesel.load("golub-bundled")
    assert find_row(Dataset(golub.X, golub.y, name="golub")) is None
    assert find_row(golub.take(np.arange(70))) is None
