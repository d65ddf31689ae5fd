"""Users' estimators and gene lists on the one engine."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import genesel
from genesel import Dataset, GeneselError, evaluate
from genesel.engine.runner import Runner
from genesel.evaluation import fit_all, paired_differences
from genesel.methods import METHODS, Method, Ranking
from tests.simulated import patient_effect, planted

QUICK = {"folds": 3, "repeats": 1, "n_jobs": 1}
MARKERS = {"g0", "g1", "g2", "g3"}


def top(k, model=None):
    return make_pipeline(StandardScaler(), SelectKBest(k=k), model or LogisticRegression())


def genes_of(method, data=None):
    return list(evaluate(data or planted(effect=4), {"it": method}, **QUICK).genes["gene"])


def test_a_pipeline_predicts_as_scikit_learn_does_on_the_same_folds():
    data = planted(effect=1)
    result = evaluate(data, {"mine": top(5), "ours": "f-test"}, preprocess=False, **QUICK)
    folds = PredefinedSplit(result.folds[0])
    expected = cross_val_predict(top(5), data.X, data.y, cv=folds, method="predict_proba")
    np.testing.assert_allclose(result.held_out_predictions("mine")[0], expected)
    assert list(result.summary.index) == ["mine", "ours"]
    assert len(paired_differences(result)) == 2


@pytest.mark.parametrize(
    "method",
    [
        top(4),
        top(4, SVC()),
        top(4, RidgeClassifier()),
        make_pipeline(make_pipeline(SelectKBest(k=20), "passthrough"), top(4)),
        make_pipeline(FunctionTransformer(np.negative), SelectKBest(k=4), PCA(2), SVC()),
        make_pipeline(make_column_transformer((StandardScaler(), sorted(MARKERS))), SVC()),
        GridSearchCV(top(4), {"logisticregression__C": [0.1, 1]}, cv=2),
        genesel.PanelClassifier(4),
        SelectKBest(k=4),
        sorted(MARKERS),
    ],
)
def test_the_genes_of_any_method_are_traced(method):
    result = evaluate(planted(effect=4), {"it": method}, **QUICK)
    assert set(result.genes["gene"]) == MARKERS
    assert result.summary.loc["it", ["balanced_accuracy", "auc"]].min() > 0.9


def test_a_sparse_model_needs_only_its_weighted_genes():
    lasso = LogisticRegression(l1_ratio=1, solver="liblinear", C=0.1)
    assert set() < set(genes_of(lasso)) <= MARKERS
    assert len(genes_of(make_pipeline(PCA(3), LogisticRegression()))) == 60
    assert genes_of(lasso.set_params(C=1e-4)) == []


def test_a_selector_ranks_its_genes_and_brings_its_search_score():
    data, search = planted(), genesel.ForwardSelector("lda", max_features=3)
    final = fit_all(data, {"it": search}, runner=Runner(1), preprocess=False)["it"]
    assert list(final.genes) == list(search.fit(data.X, data.y).order_)
    assert final.search_score == search.search_score_


def test_a_pipeline_with_its_own_preprocessor_gets_the_values_as_read():
    data = genesel.load("golub-bundled")
    methods = {"own": make_pipeline(genesel.Preprocessor(), top(5)), "ours": top(5)}
    result = evaluate(data, methods, **QUICK)
    np.testing.assert_allclose(*map(result.held_out_predictions, methods))


class Counting(TransformerMixin, BaseEstimator):
    fits = 0

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y=None):
        Counting.fits += 1
        return self

    def transform(self, X):
        return X


def test_equal_leading_steps_are_fitted_once_a_fold(monkeypatch):
    monkeypatch.setattr(Counting, "fits", 0)
    methods = {f"{s}{k}": make_pipeline(Counting(s), top(k)) for s in (0, 1) for k in (2, 3)}
    result = evaluate(planted(), methods, **QUICK)
    assert Counting.fits == 2 * 4
    assert list(result.summary["n_genes"]) == [2, 3, 2, 3]


def test_no_method_can_change_what_another_sees():
    in_place = make_pipeline(StandardScaler(copy=False), SVC())
    beside = evaluate(planted(), {"a": in_place, "b": KNeighborsClassifier()}, **QUICK)
    alone = evaluate(planted(), {"b": KNeighborsClassifier()}, **QUICK)
    pd.testing.assert_series_equal(beside.summary.loc["b"], alone.summary.loc["b"])


class Shifting(Counting):
    def transform(self, X):
        X.iloc[:, :] += np.arange(len(X))[:, np.newaxis]
        return X


def test_an_estimator_may_change_its_input_and_harms_no_other():
    scaler = StandardScaler().set_output(transform="pandas")
    methods = {
        "first": make_pipeline(Shifting(), SVC()),
        "later": make_pipeline(scaler, Shifting(), SVC()),
        "b": make_pipeline(scaler, KNeighborsClassifier()),
    }
    beside, alone = (evaluate(planted(), m, **QUICK) for m in (methods, {"b": methods["b"]}))
    np.testing.assert_array_equal(beside.held_out_predictions("b"), alone.held_out_predictions("b"))


def test_a_classifier_is_scored_by_its_own_cut_off():
    data, model = planted(effect=1), LogisticRegression(C=0.01)
    eager = FixedThresholdClassifier(model, threshold=0.42)
    result = evaluate(data, {"eager": eager, "plain": model}, preprocess=False, **QUICK)
    calls = result.predictions.groupby("method")["predicted"].agg(list)
    expected = cross_val_predict(eager, data.X, data.y, cv=PredefinedSplit(result.folds[0]))
    assert calls["eager"] == list(expected) != calls["plain"]
    assert result.summary["auc"].nunique() == 1


class Broken(BaseEstimator):
    def __init__(self, call="A"):
        self.call = call

    def fit(self, X, y):
        return self

    def predict(self, X):
        return [self.call] * len(X)

    def predict_proba(self, X):
        return np.full((len(X), 2), np.nan)


def test_methods_may_be_numbered_and_classes_may_be_fractions():
    data = replace(planted(), y=np.arange(40) % 2 + 0.5)
    result = evaluate(data, {5: top(5), ("top", 9): top(9), 0: "panel"}, **QUICK)
    assert list(result.summary.index) == [5, "('top', 9)", 0]
    assert result.summary.loc[5, "n_genes"] == 5
    assert genesel.gather_evidence(result, 0, 0, Runner(1)).verdict == "supported"


def test_unseeded_estimators_and_lambdas_repeat_at_any_n_jobs(monkeypatch):
    by_variance = Ranking(lambda training, size: np.argsort(-training.log.var(axis=0)))
    monkeypatch.setitem(METHODS, "variance", Method("Variance", by_variance, ""))
    forest = make_pipeline(FunctionTransformer(lambda X: X * 2), RandomForestClassifier(5))
    methods = {"forest": forest, "variance": "variance"}
    serial, parallel = (evaluate(planted(), methods, 3, 1, n_jobs=n).summary for n in (1, 2))
    pd.testing.assert_frame_equal(serial, parallel, check_exact=True)


def test_inner_searches_are_told_the_patients():
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=GroupKFold(3))
    methods = {"grid": search, "forward": genesel.ForwardSelector("1nn", max_features=10)}
    fits = fit_all(patient_effect(), methods, runner=Runner(1))
    assert fits["grid"].estimator.best_score_ < 0.8
    assert fits["forward"].search_score < 1


def test_a_repeated_splitter_gives_its_own_repeats():
    data, splitter = planted(), RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=1)
    result = evaluate(data, ["f-test"], folds=splitter, n_jobs=1)
    assert result.folds.shape == (3, 40)
    for index, (_, test) in enumerate(splitter.split(data.X, data.y)):
        assert list(np.flatnonzero(result.folds[index // 4] == index % 4)) == list(test)
    with pytest.raises(GeneselError, match="one patient in different folds"):
        evaluate(patient_effect(), ["f-test"], folds=splitter)


def test_a_signature_is_found_by_symbol_with_every_probe():
    golub = genesel.load("golub-bundled")
    twice = Dataset(pd.concat([golub.X, golub.X[["X95735_at"]]], axis=1), golub.y)
    result = evaluate(twice, {"published": ["zyx", "CST3", "NOSUCH1"]}, **QUICK)
    assert list(result.genes["gene"]) == ["X95735_at", "X95735_at#2", "M27891_at"]
    assert "'NOSUCH1'" in repr(result)


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"it": ["g1", "NOSUCH1"]}, "lacks 1 of the 2 genes of 'it'.* without 'NOSUCH1'"),
        ({"it": []}, "lacks 0 of the 0"),
        ({"it": 5}, "must be a scikit-learn estimator"),
        ({"it": SVC}, r"instance: SVC\(\)"),
        ({"it": Ridge()}, "End the pipeline with a classifier"),
        ({"it": Broken()}, "predictions hold NaN"),
        ({"it": Broken(0)}, "predicts '0', but the classes are 'A', 'B'"),
        ([SVC(), SVC(C=2)], "Name your own methods"),
        (["covariates"], "covariates"),
    ],
)
def test_bad_methods_are_named(methods, message):
    with pytest.raises(GeneselError, match=message):
        evaluate(planted(), methods, **QUICK)


def test_a_number_is_scored_by_r2():
    data = planted(60, effect=0)
    numbered = replace(data, y=None, value=2 * data.X["g7"] + data.X["g8"])
    summary = evaluate(numbered, {"true": ["g7", "g8"], "other": ["g1"]}, **QUICK).summary
    assert summary.loc["true", "r2"] > 0.95 > 0.1 > summary.loc["other", "r2"]


def test_a_regressor_is_refused_for_survival():
    data = replace(planted(), y=None, time=np.arange(40.0), event=np.arange(40) % 3 > 0)
    with pytest.raises(GeneselError, match="End the pipeline with a survival model"):
        evaluate(data, {"it": Ridge()}, **QUICK)
