import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import genesel
from genesel import MICE, MRMR, SubsetScorer
from genesel.scoring import make_classifier
from tests.papers.small import small_mice


@pytest.fixture(scope="module")
def nci60():
    data = genesel.load("nci60")
    return data, small_mice(data)


def prepared():
    return [SelectKBest(lambda X, y: X.var(axis=0), k=2000), StandardScaler()]


def test_held_out_calls_equal_those_of_a_plain_pipeline(nci60):
    data, results = nci60
    calls = results.predictions.query("method == 'mice' and classifier == 'lda'")
    pipeline = make_pipeline(*prepared(), MICE("lda", max_features=4), make_classifier("lda"))
    folds = PredefinedSplit(calls["fold"])
    expected = cross_val_predict(pipeline, data.X.to_numpy(), data.y.to_numpy(), cv=folds)
    assert calls["predicted"].tolist() == expected.tolist()
    cell = results["scores"].query("method == 'mice' and classifier == 'lda'").iloc[0]
    assert cell["held_out"] == pytest.approx(np.mean(expected == data.y), abs=1e-6)
    assert cell["held_out_low"] < cell["held_out"] < cell["held_out_high"]


@pytest.mark.parametrize(("method", "criterion"), [("mrmr-d", "mid"), ("mrmr-q", "miq")])
def test_mrmr_reports_its_shortest_best_prefix(nci60, method, criterion):
    data, results = nci60
    X = make_pipeline(*prepared()).fit_transform(data.X.to_numpy(), data.y)
    order = MRMR(4, criterion=criterion).fit(X, data.y).order_
    masks = [np.isin(np.arange(2000), order[:size]) for size in range(1, 5)]
    scores = SubsetScorer("qda", X, data.y.to_numpy()).score(masks)
    cell = results["scores"].query("method == @method and classifier == 'qda'").iloc[0]
    assert cell["search_score"] == pytest.approx(scores.max(), abs=1e-6)
    assert cell["n_genes"] == scores.argmax() + 1


def test_every_table_of_the_paper_is_filled(nci60):
    _, results = nci60
    assert results["pool_sizes"]["threshold"].tolist() == [i / 10 for i in range(1, 10)]
    assert results["scores"][["search_score", "held_out"]].notna().sum().tolist() == [12, 12]
    mice = results["scores"].query("method == 'mice'").set_index("classifier")
    assert (mice["ten_fold"] - mice["search_score"]).abs().max() < 0.15
    assert (
        results["chosen_genes"].groupby("classifier").size().to_dict() == mice["n_genes"].to_dict()
    )
    shuffled = results["searches"].query("split == 'shuffled'")
    assert shuffled["classifier"].tolist() == ["lda", "1nn"]
    assert shuffled["search_score"].max() < mice["search_score"].min()
