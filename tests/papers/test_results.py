from dataclasses import replace

import pandas as pd
import pytest

from genesel import GeneselError
from genesel.papers import comparison
from genesel.papers.results import Results
from tests.papers.small import saved, small_ga, small_mice
from tests.simulated import planted

# A name that looks like a number, and genes that look like a formula and a missing value.
DATA = replace(d := planted(), name="007", X=d.X.rename(columns={"g0": "=1+1", "g1": "NA"}))


@pytest.fixture(scope="module")
def both():
    return small_ga(DATA, classifiers=("3nn", "svm-linear")), small_mice(DATA)


def test_tables_come_back_unchanged_and_a_copy_counts_once(both, tmp_path):
    for name, results in (("ga", both[0]), ("mice", both[1])):
        saved(results, tmp_path / name)
    saved(Results.read([tmp_path]), tmp_path / "comparison")
    read = Results.read([tmp_path, tmp_path / "ga"])
    assert len(read["runs"]) == 2
    for paper, results in zip(("relieff-ga", "mice"), both, strict=True):
        for name in (name for name, table in results.tables.items() if len(table)):
            again = read.of(paper)[name].reset_index(drop=True)
            pd.testing.assert_frame_equal(again, results[name], check_dtype=False)


def test_two_different_runs_of_a_dataset_are_refused(both, tmp_path):
    saved(both[1], tmp_path / "first")
    saved(small_mice(DATA, seed=1), tmp_path / "second")
    with pytest.raises(
        GeneselError, match=r"first and .*second hold different runs of mice on 007"
    ):
        Results.read([tmp_path])


def test_unfinished_runs_are_not_read_and_damaged_ones_are_named(both, tmp_path):
    saved(both[1], tmp_path / ".unfinished")
    assert Results.read([tmp_path])["runs"].empty
    (saved(both[1], tmp_path) / "results/scores.csv").write_text("paper,dataset\n")
    with pytest.raises(GeneselError, match=r"scores\.csv is missing, or not as genesel wrote it"):
        Results.read([tmp_path])
    with pytest.raises(GeneselError, match="no folder"):
        Results.read([tmp_path / "absent"])


def test_the_methods_meet_only_on_the_same_folds(both, tmp_path):
    ga = saved(both[0], tmp_path / "ga")
    together = Results.read([ga, saved(both[1], tmp_path / "mice")])
    table = comparison.head_to_head(together)
    assert table["classifier"].tolist() == ["svm-linear", "3nn"]
    gap = table["ga_held_out"] - table["mice_held_out"]
    assert table["difference"].tolist() == pytest.approx(gap.tolist(), abs=1e-5)
    overlap = comparison.overlap(together).iloc[0]
    assert 0 < overlap["in_subset"] <= overlap["in_pool"] <= overlap["mice_genes"]

    apart = Results.read([ga, saved(small_mice(DATA, seed=1), tmp_path / "other")])
    assert comparison.head_to_head(apart).empty


def test_a_bundled_copy_does_not_count_beside_the_full_data():
    runs = pd.DataFrame(
        [
            ("relieff-ga", "golub-bundled", "Leukemia", "bundled copy"),
            ("relieff-ga", "golub", "Leukemia", ""),
            ("relieff-ga", "mine", "", "in neither paper"),
            ("mice", "golub", "", ""),
        ],
        columns=["paper", "dataset", "row", "provenance"],
    )
    assert Results({"runs": runs}).principal()["runs"].index.tolist() == [1, 3]
