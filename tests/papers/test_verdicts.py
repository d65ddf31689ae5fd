"""Verdicts on made-up folds whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from genesel.papers import verdicts
from genesel.papers.results import Results
from genesel.papers.verdicts import CONTRADICTED, SUPPORTED, UNDECIDED

GA = ["ga", "ga-network", "ga-random", "pca", "relieff"]
MICE = ["mice", "mrmr-d", "mrmr-q"]


def judged(accuracy, genes=lambda method: 10, ten_fold=0.8, tested=2000):
    """`accuracy(dataset, method, classifier)` is the truth behind each fold."""
    rng = np.random.default_rng(0)
    searches = pd.DataFrame(
        {
            "paper": "mice" if method in MICE else "relieff-ga",
            "dataset": dataset,
            "method": method,
            "classifier": classifier,
            "split": "fold",
            "number": fold,
            "n_genes": genes(method),
            "tested": tested,
            "correct": rng.binomial(tested, accuracy(dataset, method, classifier)),
        }
        for dataset in "abcd"
        for method in GA + MICE
        for classifier in (("lda", "knn") if method in MICE else ("1nn", "svm-linear"))
        for fold in range(5)
    )
    runs = searches[["paper", "dataset"]].drop_duplicates().assign(row="", provenance="")
    scores = searches.assign(ten_fold=ten_fold)
    results = Results({"runs": runs, "searches": searches, "scores": scores})
    return verdicts.verdicts(verdicts.evidence(results)).to_dict()


def test_small_data_with_no_differences_decide_nothing():
    found = judged(lambda *cell: 0.8, tested=10)
    assert len(found) == 5
    assert set(found.values()) == {UNDECIDED}


@pytest.mark.parametrize(("shift", "expected"), [(0.1, SUPPORTED), (-0.1, CONTRADICTED)])
@pytest.mark.parametrize(
    ("favoured", "claim"),
    [("ga-network", verdicts.NETWORK), ("ga", verdicts.TWO_STEPS), ("mice", verdicts.BEATS_MRMR)],
)
def test_a_clear_difference_decides_a_claim(favoured, claim, shift, expected):
    found = judged(
        lambda dataset, method, classifier: 0.8 + shift * (method == favoured),
        genes=lambda method: 5 if method == "mice" else 20,
    )
    assert found[claim] == expected


def test_a_gain_that_random_genes_also_give_is_not_the_networks():
    wider = ("ga-network", "ga-random")
    found = judged(lambda dataset, method, classifier: 0.8 + 0.1 * (method in wider))
    assert found[verdicts.NETWORK] == UNDECIDED


def test_mice_must_also_use_fewer_genes():
    found = judged(
        lambda dataset, method, classifier: 0.8 + 0.1 * (method == "mice"),
        genes=lambda method: 20 if method == "mice" else 5,
    )
    assert found[verdicts.BEATS_MRMR] == CONTRADICTED


@pytest.mark.parametrize(("wins_on", "expected"), [("ab", SUPPORTED), ("abcd", CONTRADICTED)])
def test_no_classifier_always_wins(wins_on, expected):
    found = judged(lambda dataset, _, name: 0.6 + 0.3 * ((name == "1nn") == (dataset in wins_on)))
    assert found[verdicts.NO_WINNER] == expected


@pytest.mark.parametrize(("ten_fold", "expected"), [(0.8, SUPPORTED), (0.9, CONTRADICTED)])
def test_overfitting_is_the_gap_to_held_out(ten_fold, expected):
    assert judged(lambda *cell: 0.8, ten_fold=ten_fold)[verdicts.NOT_OVERFITTED] == expected


def test_folds_that_all_agree_still_leave_an_interval():
    folds = pd.DataFrame({"dataset": "a", "value": [0.0] * 5, "tested": 20})
    assert verdicts.pooled(folds) == pytest.approx((0, -0.03, 0.03), abs=1e-4)


def test_datasets_that_disagree_widen_the_interval():
    folds = pd.DataFrame(
        {"dataset": list("aabbcc"), "value": np.repeat([0.3, 0, 0], 2), "tested": 999}
    )
    assert verdicts.pooled(folds).low < 0
