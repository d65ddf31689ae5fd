import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import f_classif
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

from genesel import MICE, ForwardSelector, GeneselError, SubsetScorer

both = pytest.mark.parametrize("Selector", [ForwardSelector, MICE])


def noise(n_samples=30, n_genes=12, seed=0):
    X = np.random.default_rng(seed).standard_normal((n_samples, n_genes))
    return pd.DataFrame(X).add_prefix("g"), np.arange(n_samples) % 2


def planted():
    """Three classes that g7 and g31 tell apart only together."""
    X, _ = noise(45, 60)
    y = np.arange(45) % 3
    X["g7"] += 8 * (y == 1)
    X["g31"] += 8 * (y == 2)
    return X, y


@both
def test_estimator_checks(Selector):
    check_estimator(Selector(), on_skip=None)


@both
@pytest.mark.parametrize("classifier", ["lda", "qda", "naive-bayes", "3nn"])
def test_finds_planted_genes_and_stops_at_a_perfect_score(Selector, classifier):
    selector = Selector(classifier).fit(*planted())
    assert selector.get_feature_names_out().tolist() == ["g7", "g31"]
    assert selector.search_score_ == 1
    assert len(selector.path_) == 2


@pytest.mark.parametrize("classifier", ["lda", LinearDiscriminantAnalysis()])
def test_equals_a_plain_greedy_search(classifier):
    (X, y), folds = noise(n_genes=7), np.arange(30) % 3

    def accuracy(genes):
        model, cv = LinearDiscriminantAnalysis(), PredefinedSplit(folds)
        return np.mean(cross_val_predict(model, X.to_numpy()[:, genes], y, cv=cv) == y)

    path, by_f = [], np.argsort(-f_classif(X, y)[0])
    while left := [gene for gene in by_f if gene not in path]:
        path.append(max(left, key=lambda gene: accuracy([*path, gene])))
    scores = [accuracy(path[:size]) for size in range(1, 8)]
    selector = ForwardSelector(classifier, cv=folds).fit(X, y)
    assert selector.path_.tolist() == path
    assert selector.scores_.tolist() == scores
    assert selector.order_.tolist() == path[: scores.index(max(scores)) + 1]
    assert selector.search_score_ == max(scores)


@both
@pytest.mark.parametrize("classifier", ["lda", "1nn", "tree"])
def test_column_order_plays_no_part(Selector, classifier):
    X, y = noise(16, 60)
    first, second = (
        list(values.columns[Selector(classifier, max_features=4).fit(values, y).path_])
        for values in (X, X.iloc[:, ::-1])
    )
    assert first == second


def test_a_search_that_cannot_reach_a_perfect_score_gives_up():
    X, y = noise(20, 80)
    X.iloc[1] = X.iloc[0]  # one sample under both labels
    selector = ForwardSelector("1nn").fit(X, y)
    assert len(selector.path_) == len(selector.order_) + 50 < 80


def test_of_two_copies_the_earlier_column_is_chosen():
    X, y = planted()
    X["g3"] = X["g31"]
    assert sorted(ForwardSelector().fit(X, y).order_) == [3, 7]


@both
def test_cap_and_patience_cut_the_same_path_short(Selector):
    X, y = noise()
    whole = Selector().fit(X, y)
    assert Selector(max_features=3).fit(X, y).path_.tolist() == whole.path_[:3].tolist()
    patient = Selector(patience=2).fit(X, y)
    assert len(patient.path_) == len(patient.order_) + 2 < len(whole.path_)
    assert patient.path_.tolist() == whole.path_[: len(patient.path_)].tolist()


@both
def test_forced_genes_lead_and_banned_ones_stay_out(Selector):
    X, y = planted()
    selector = Selector(include=["g50", "g2"], exclude=["g7"], max_features=5).fit(X, y)
    assert selector.order_[:3].tolist() == [50, 2, 31]
    assert 7 not in selector.path_
    assert len(selector.path_) == 5
    assert selector.search_score_ == SubsetScorer("lda", X, y).score(selector.get_support())[0]


@both
def test_forced_genes_stay_even_where_they_add_nothing(Selector):
    X, y = planted()
    X["g0"], X["g1"] = 5.0, X["g7"]
    assert Selector(include=[7, 31, 0, 1]).fit(X, y).order_.tolist() == [7, 31, 0, 1]


@both
def test_constant_genes_are_never_chosen(Selector):
    X, y = noise()
    X[["g0", "g4"]] = 0.1
    assert sorted(Selector().fit(X, y).path_) == [1, 2, 3, *range(5, 12)]
    with pytest.raises(GeneselError, match="constant"):
        Selector().fit(X[["g0", "g4"]], y)


@both
@pytest.mark.parametrize("cv", [None, 5])
def test_folds_keep_patients_together(Selector, cv):
    X, y = noise()
    X, y = pd.concat([X, X], ignore_index=True), np.r_[y, y]
    shuffled = pd.Series(np.arange(60) % 30).sample(frac=1, random_state=0)
    assert Selector("1nn", max_features=1).fit(X, y).search_score_ == 1
    assert Selector("1nn", max_features=1, cv=cv).fit(X, y, groups=shuffled).search_score_ < 0.9


@both
@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_features": 0}, "max_features must be"),
        ({"patience": 1.5}, "patience must be"),
        ({"classifier": "ldc"}, "Unknown classifier 'ldc'"),
        ({"include": [0, 1], "max_features": 1}, "at most 1"),
    ],
)
def test_bad_parameters(Selector, parameters, message):
    with pytest.raises(GeneselError, match=message):
        Selector(**parameters).fit(*noise())
