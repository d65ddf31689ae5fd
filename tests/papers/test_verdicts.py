import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier

import genesel
from genesel.papers import verdicts
from genesel.papers.results import Results

GAIN = "ReliefF + GA minus ReliefF alone"
GAP = "Their 10-fold check minus held-out accuracy"


def found(differences, error=0.002, measure=GAIN, samples=1000):
    facts = {"error": error, "freedom": 14, "samples": samples, "measure": measure}
    return pd.DataFrame({"difference": differences, **facts})


@pytest.mark.parametrize(
    ("measure", "difference", "error", "verdict"),
    [
        (GAIN, 0.05, 0.01, "supported"),
        (GAIN, -0.05, 0.01, "contradicted"),
        (GAIN, 0.005, 0.01, "no useful gain"),
        (GAIN, 0.015, 0.01, "these data cannot tell"),
        (GAP, 0.005, 0.01, "supported"),
        (GAP, 0.05, 0.01, "contradicted"),
        (GAP, 0.02, 0.02, "these data cannot tell"),
        ("MICE's genes over mRMR's", -0.7, 0.1, "supported"),
        ("MICE's genes over mRMR's", 0.7, 0.1, "contradicted"),
    ],
)
def test_each_verdict_follows_from_the_interval_and_the_margin(measure, difference, error, verdict):
    assert verdicts.evidence(found([difference], error, measure))["verdict"].tolist() == [verdict]


def test_a_difference_of_accuracies_stays_within_100_points():
    wide = found([0.08], error=0.9)
    assert list(verdicts.pooled(wide).values()) == [0.08, -1, 1]
    assert verdicts.pooled(wide.assign(samples=np.nan))["high"] > 1  # the log of a ratio


def test_the_interval_is_the_widest_of_three():
    within = verdicts.pooled(found([0.1] * 4, error=0.02))
    assert within["high"] == pytest.approx(0.1 + 0.01 * stats.t.isf(0.025, 56))
    gains = [0.0, 0.1, 0.3, 0.05]
    between = verdicts.pooled(found(gains))
    expected = stats.ttest_1samp(gains, 0).confidence_interval()
    assert (between["low"], between["high"]) == pytest.approx(expected)
    agreeing = verdicts.pooled(found([0.0, 0.0], error=0, samples=50))
    assert agreeing["high"] == pytest.approx(3 / 100, rel=0.01)


@pytest.mark.parametrize(
    ("leads", "verdict"),
    [([0.2, -0.2], "supported"), ([0.2, 0.2], "contradicted"), ([0.2, 0], verdicts.UNDECIDED)],
)
def test_no_classifier_wins_only_if_each_is_beaten_somewhere(leads, verdict):
    one_way = found(leads, measure="1nn against tree")
    duels = pd.concat([one_way, found(-np.array(leads), measure="tree against 1nn")])
    assert verdicts.evidence(duels)["verdict"].tolist() == [verdict]


def test_a_contrast_is_the_engines_paired_difference():
    X, y = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) % 2
    grid = {"ga/1nn": genesel.make_classifier("1nn"), "relieff/1nn": DummyClassifier()}
    data = genesel.Dataset(X + y[:, None], y, scale="log")
    result = genesel.evaluate(data, grid, repeats=2, n_jobs=1, preprocess=False)
    ours = verdicts.evidence(verdicts.contrasts(result)).iloc[0]
    engines = genesel.evaluation.paired_differences(result).iloc[0]
    figures = ["difference", "low", "high"]
    assert ours["measure"] == GAIN
    assert ours[figures].tolist() == pytest.approx(engines[figures].tolist())


def test_the_stand_in_and_second_copies_stay_out_of_the_verdicts():
    runs = pd.DataFrame(
        [
            ("golub-bundled", "Leukemia", "bundled copy"),
            ("golub", "Leukemia", ""),
            ("singh20", "Prostate", "stand-in"),
            ("mine", "", "in neither paper"),
        ],
        columns=["dataset", "row", "provenance"],
    )
    results = Results(runs=runs.assign(paper="relieff-ga"))
    assert results.principal(stand_in=False)["runs"]["dataset"].tolist() == ["golub"]
    assert results.principal()["runs"]["dataset"].tolist() == ["golub", "singh20"]
