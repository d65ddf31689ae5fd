from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import genesel
from genesel import Dataset, GeneselError, evaluate
from genesel.engine.settings import Budget, Settings
from genesel.engine.training import Training
from genesel.evaluation import outer_folds
from genesel.methods import default_methods
from genesel.methods.shortcuts import CEILING
from tests.simulated import patient_effect, planted


@pytest.fixture(scope="module")
def result():
    return evaluate(planted(45, classes=3), folds=3, repeats=2, n_jobs=1)


def test_the_ceiling_calls_as_a_plain_ridge_classifier_does():
    data, new = (planted(60, 900, 3, effect=1.5, seed=seed) for seed in (0, 1))
    training = Training(data.take(np.r_[:40, 42:60:3]), Settings.of(data))
    plain = make_pipeline(StandardScaler(), RidgeClassifier(900, class_weight="balanced"))
    calls = plain.fit(training.log, training.outcome.strata).predict(training.preprocess(new))
    assert (CEILING.fit(training).predict(new).argmax(axis=1) == calls).all()


def test_planted_genes_are_found_and_classify(result):
    informed = result.summary.drop("random")
    assert list(result.summary.index) == default_methods(result.data)
    assert (informed["balanced_accuracy"] > 0.7).all()
    assert result.summary.loc["random", "balanced_accuracy"] < informed["balanced_accuracy"].min()
    assert set(result.genes.query("method == 'f-test' and rank <= 6")["gene"]) == {
        f"g{i}" for i in range(6)
    }


def test_only_wrappers_have_a_search_score(result):
    assert list(result.summary["search_score"].dropna().index) == ["mice", "relieff-ga"]


def test_summary_follows_from_the_predictions(result):
    table = result.predictions
    assert table.groupby(["method", "repeat", "sample"]).size().eq(1).all()
    assert len(table) == len(result.methods) * 2 * 45
    assert (table["label"].to_numpy() == result.data.y[table["sample"]].to_numpy()).all()
    assert table.groupby(["repeat", "sample"])["fold"].nunique().eq(1).all()
    for method, rows in table.groupby("method"):
        scores = [
            (
                metrics.balanced_accuracy_score(part["label"], part["predicted"]),
                metrics.accuracy_score(part["label"], part["predicted"]),
                metrics.roc_auc_score(part["label"], part.filter(like="p_"), multi_class="ovr"),
                metrics.matthews_corrcoef(part["label"], part["predicted"]),
            )
            for _, part in rows.groupby("repeat")
        ]
        reported = result.summary.loc[method, ["balanced_accuracy", "accuracy", "auc", "mcc"]]
        np.testing.assert_allclose(reported, np.mean(scores, axis=0))


def test_frequencies_follow_from_the_selections(result):
    counts = result.selections.groupby(["method", "gene"]).size() / 6
    final = result.genes.set_index(["method", "gene"])["frequency"]
    np.testing.assert_allclose(final, counts.reindex(final.index, fill_value=0))


def test_size_curve_passes_through_the_headline(result):
    curve = result.sizes.set_index(["method", "n_genes"])["balanced_accuracy"]
    assert curve["mrmr", 10] == pytest.approx(result.summary.loc["mrmr", "balanced_accuracy"])


def test_the_size_curve_is_the_same_in_one_pass_or_two(result):
    at_once = evaluate(result.data, ["panel", "mrmr"], folds=3, repeats=2, n_jobs=1, sizes=True)
    later = result.sizes.query("method in ['panel', 'mrmr']")
    pd.testing.assert_frame_equal(at_once.sizes, later.reset_index(drop=True))


def test_shuffled_labels_give_chance_while_search_scores_soar():
    golub = genesel.load("golub-bundled").take(np.arange(0, 72, 2))
    runs = []
    for seed in range(10):
        labels = np.random.default_rng(seed).permutation(golub.y)
        shuffled = Dataset(golub.X.iloc[:, :600], labels, scale=golub.scale)
        runs.append(evaluate(shuffled, folds=3, repeats=1, random_state=seed, n_jobs=1).summary)
    mean = sum(runs) / len(runs)
    assert mean["balanced_accuracy"].between(0.4, 0.6).all()
    assert (mean.loc[["mice", "relieff-ga"], "search_score"] > 0.8).all()


@pytest.mark.parametrize("scale", [None, "counts"])
def test_a_held_out_sample_never_changes_its_fold(scale):
    data = planted(30, effect=1)
    values = np.round(2 ** (data.X + 7))
    folds = np.arange(30) // 2 % 3
    X, y = values.copy(), data.y.copy()
    X.iloc[0] = np.where(np.arange(60) % 5, X.iloc[0] * np.arange(60) ** 2, np.nan)
    y.iloc[0] = "B"
    before, after = (
        evaluate(Dataset(*pair, scale=scale), folds=folds, n_jobs=1)
        for pair in ((values, data.y), (X, y))
    )
    for table, query in (
        ("selections", "fold == 0"),
        ("predictions", "fold == 0 and sample != 's0'"),
    ):
        pd.testing.assert_frame_equal(
            *(getattr(run, table).query(query).reset_index(drop=True) for run in (before, after))
        )
    assert not before.selections.equals(after.selections)


@pytest.mark.parametrize("declared", [True, False])
def test_a_patient_effect_gives_chance_declared_or_not(declared):
    cohorts = (patient_effect(seed=seed) for seed in range(6))
    runs = (data if declared else replace(data, groups=None) for data in cohorts)
    results = [evaluate(data, ["panel", "mice"], 3, 1, n_jobs=1) for data in runs]
    assert (
        (sum(each.summary["balanced_accuracy"] for each in results) / 6).between(0.38, 0.62).all()
    )
    assert ("kept in one fold" in repr(results[0])) != declared


def test_recognised_patients_stay_together_in_given_folds():
    data = patient_effect()
    splitter = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
    result = evaluate(replace(data, groups=None), ["f-test"], splitter, n_jobs=1)
    assert (pd.DataFrame(result.folds.T).groupby(data.groups).nunique() == 1).all(axis=None)


def test_a_patient_in_two_cohorts_never_trains_for_their_own_test():
    data = patient_effect(60, copies=2)
    shared = np.where(np.arange(120) < 80, np.arange(120) % 2, data.groups // 2 % 2)
    result = evaluate(replace(data, cohorts=shared), {"it": KNeighborsClassifier(1)}, n_jobs=1)
    assert result.folds.tolist() == [shared.tolist()]
    assert result.headline("it")[0] < 0.7


@pytest.mark.parametrize("method", ["relieff-ga", "mice"])
def test_patients_stay_together_in_the_inner_folds(method):
    data = patient_effect(40, genes=15)
    fit = evaluate(replace(data, groups=None), [method], 2, 1, n_jobs=1).final[method]
    values, classifier = (
        StandardScaler().fit_transform(data.X.iloc[:, fit.genes]),
        fit.estimator[0].selector_.classifier,
    )

    def accuracy(folds):
        scorer = genesel.SubsetScorer(classifier, values, data.y.to_numpy(), folds)
        return scorer.score(np.ones(len(fit.genes), dtype=bool))[0]

    assert accuracy(None) > accuracy(data.groups.to_numpy()) == pytest.approx(fit.search_score)


def test_outer_folds_are_stratified_and_keep_patients_together():
    data = patient_effect(patients=30)
    folds = outer_folds(data, 5, 3, 0)
    for row in folds:
        assert pd.Series(row).groupby(data.groups).nunique().eq(1).all()
        assert (pd.crosstab(row, data.y) == 9).all(axis=None)
    assert len(np.unique(folds, axis=0)) == 3


def test_result_depends_on_neither_n_jobs_nor_other_methods(result):
    methods = ["relieff-ga", "random", "panel"]
    parallel = evaluate(result.data, methods, folds=3, repeats=2, n_jobs=2)
    pd.testing.assert_frame_equal(parallel.summary, result.summary.loc[methods], check_exact=True)


def test_cap_forced_and_banned_genes_hold_for_every_method():
    run = evaluate(
        planted(), folds=2, repeats=1, n_jobs=1, max_genes=4, include=["g50"], exclude=["g0", "g1"]
    )
    for _, genes in run.selections.groupby(["method", "fold"])["gene"]:
        assert len(genes) <= 4
        assert "g50" in set(genes)
        assert not {"g0", "g1"} & set(genes)
    assert run.sizes["n_genes"].max() <= 4


def test_genes_are_controlled_by_symbol_and_a_ban_covers_every_probe():
    data = genesel.load("golub-bundled")
    twice = Dataset(pd.concat([data.X, data.X[["X95735_at"]]], axis=1), data.y)
    options = {"methods": ["f-test"], "folds": 2, "repeats": 1, "n_jobs": 1}
    run = evaluate(twice, include=["CFD"], exclude=["cst3", "X95735_at"], **options)
    assert run.parameters["include"] == ["M84526_at"]
    assert run.parameters["exclude"] == ["M27891_at", "X95735_at", "X95735_at#2"]
    with pytest.raises(GeneselError, match="'ZYX' is measured by 'X95735_at', 'X95735_at#2'"):
        evaluate(twice, include=["ZYX"], **options)


def test_network_widens_the_pool_or_says_why_not():
    options = {
        "methods": ["relieff-ga", "relieff-ga-network"],
        "folds": 2,
        "repeats": 1,
        "n_jobs": 1,
    }
    final = evaluate(genesel.load("golub-bundled"), **options).final
    sizes = {name: fit.estimator[0].selector_.n_features_in_ for name, fit in final.items()}
    assert sizes["relieff-ga-network"] > 1.5 * sizes["relieff-ga"]
    with pytest.raises(GeneselError, match="network"):
        evaluate(genesel.load("khan-bundled"), **options)


def test_the_default_ga_evolves_to_a_small_set():
    result = evaluate(genesel.load("golub-bundled"), ["relieff-ga"], repeats=1, n_jobs=1)
    assert len(result.final["relieff-ga"].estimator[0].selector_.history_) > 10
    assert result.summary.loc["relieff-ga", "n_genes"] < 20


def test_large_cohorts_get_the_reduced_budget():
    run = evaluate(planted(210, genes=40), ["mice", "relieff-ga"], folds=2, n_jobs=1)
    assert run.parameters["repeats"] == Budget.for_cohort(210).repeats < Budget().repeats
    assert "inner folds" in run.study.settings.budget.describe()
    assert (run.summary["balanced_accuracy"] > 0.9).all()


@pytest.mark.parametrize(("n", "genes", "folds"), [(6, 50, 3), (6, 50, 2), (20, 4, 5)])
def test_tiny_studies_run(n, genes, folds):
    summary = evaluate(planted(n, genes, effect=8), folds=folds, repeats=1, n_jobs=1).summary
    assert summary.filter(like="accuracy").notna().all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["mise"]}, "Unknown method 'mise'. Did you mean 'mice'"),
        ({"methods": []}, "No method"),
        ({"folds": 1}, "folds must be"),
        ({"folds": 2.5}, "folds must"),
        ({"folds": 21}, "too small for 21 folds.*'A' has 20.*folds=20.*classes="),
        ({"repeats": 0}, "repeats must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"include": ["TP53"]}, "include names genes.*'TP53'"),
        ({"include": ["g1"], "exclude": ["g1"]}, "both include and exclude"),
        ({"include": ["g1", "g2"], "max_genes": 1}, "forces 2 genes"),
        ({"n_genes": 5, "max_genes": 3}, "above max_genes"),
        ({"n_genes": 61}, "60 to choose from"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(GeneselError, match=message):
        evaluate(planted(), **options)


def test_bad_data_is_named():
    data = planted()
    with pytest.raises(GeneselError, match="one class"):
        evaluate(data.take(data.y == "A"))
    with pytest.raises(GeneselError, match="takes a Dataset"):
        evaluate(data.X)
    with pytest.raises(GeneselError, match="one patient in different folds"):
        evaluate(patient_effect(), folds=np.arange(72) % 2)


def test_an_exact_size_caps_the_searches_below_max_genes():
    run = evaluate(planted(effect=0), ["mice", "relieff-ga"], 2, 1, 0, 1, n_genes=2, max_genes=9)
    assert run.selections["rank"].max() <= 2


def test_given_folds_keep_their_numbers():
    folds = 2 - np.arange(40) % 3
    run = evaluate(planted(), ["f-test"], folds, n_jobs=1, include=None)
    assert list(run.predictions["fold"]) == list(folds)


@pytest.mark.parametrize(("genes", "normalise"), [(300, None), (1200, False)])
def test_a_logged_list_of_mostly_markers_keeps_its_signal_where_it_is(genes, normalise):
    data, markers = planted(genes=genes, effect=0), 2 * genes // 3
    X = data.X + np.random.default_rng(0).uniform(4, 12, genes)
    X.iloc[1::2, :markers] += 1.5
    run = evaluate(replace(data, X=X), ["f-test"], repeats=1, n_jobs=1, normalise=normalise)
    assert set(run.selections["gene"]) <= set(X.columns[:markers])
