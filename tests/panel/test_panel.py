from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit

import genesel
from benchmarks.counts import counts
from genesel import Dataset, GeneselError, Panel, PanelClassifier, Preprocessor
from tests.panel.cohorts import accuracy, cohort, p

KINDS = ["classes", "survival", "value"]


def censored(data, limit=7.0):
    return replace(data, X=data.X.where(limit < data.X))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        *((cohort(kind), {}) for kind in KINDS),
        (cohort(classes=3), {"include": ["g40"], "exclude": ["g0"]}),
        (cohort(), {"reference_genes": ["g50", "g51"]}),
        (cohort(), {"normalise": True}),
        (cohort(), {"normalise": False}),
        (censored(cohort(), 8), {}),
    ],
)
def test_it_predicts_exactly_what_evaluate_scores(data, options):
    result = genesel.evaluate(data, ["panel"], 2, 1, n_jobs=1, n_genes=6, **options)
    held = result.folds[0] == 0
    calls = Panel.fit(data.take(~held), 6, **options).predict(data.take(held), skip_refused=True)
    scored = result.held_out_predictions("panel")[0, held]
    name = {"classes": "p_A", "survival": "risk", "value": "predicted"}[data.outcome.kind]
    np.testing.assert_allclose(calls[name], scored[:, 0], rtol=1e-9)


def test_its_genes_alone_give_the_estimators_probabilities(panel, new):
    data = cohort()
    expected = PanelClassifier(8, zero_sum=True).fit(data.X, data.y).predict_proba(new.X)
    calls = panel.predict(new.X[panel.genes])
    home = (calls["platform"] == "as in training").to_numpy()
    assert len(panel.genes) == 8 and home.mean() > 0.85
    np.testing.assert_allclose(p(calls)[home], expected[home])


def test_the_whole_profile_remains_a_choice(golub):
    train = test = golub[0]
    frozen = Panel.fit(train, 4, normalise=True)
    expected = Preprocessor().fit(train.X, train.y).set_output(transform="pandas").transform(test.X)
    scores = frozen.model.scores(expected[frozen.genes]) @ [-1, 1]
    np.testing.assert_allclose(frozen.predict(test)["score"], scores)
    with pytest.raises(GeneselError, match="needs the whole profile"):
        frozen.predict(test.X[frozen.genes])


@pytest.mark.parametrize("references", [5, ["g50", "g51"]])
def test_reference_genes_are_among_the_genes_to_measure(references, new):
    frozen = Panel.fit(cohort(), 4, reference_genes=references)
    assert frozen.genes == [gene.id for gene in frozen.markers + frozen.references]
    assert references in (len(frozen.references), frozen.genes[4:])
    few = new.X[frozen.genes]
    for table in (few, few.T, few + 1):
        np.testing.assert_allclose(p(frozen.predict(table)), p(frozen.predict(new)))
    with pytest.raises(GeneselError, match="missing"):
        frozen.predict(few.iloc[:, :-1])


def test_one_gene_is_taken_as_measured(new):
    frozen = Panel.fit(cohort(), n_genes=1)
    assert accuracy(frozen.predict(new.X[frozen.genes]), new) > 0.75
    with pytest.raises(GeneselError, match="far from the training level"):
        frozen.predict(replace(new, X=new.X + 6))


def test_a_samples_overall_level_cancels(panel, new, leukaemia, golub):
    brighter = replace(new, X=new.X.add(np.linspace(-3, 3, len(new.X)), axis=0))
    np.testing.assert_allclose(p(panel.predict(brighter)), p(panel.predict(new)))
    for factor in (12, 0.001):
        scaled = Dataset(golub[1].X[leukaemia.genes] * factor, scale="linear")
        np.testing.assert_allclose(p(leukaemia.predict(scaled)), p(leukaemia.predict(golub[1])))


@pytest.mark.parametrize(
    "make",
    [
        lambda: genesel.load("shipp-bundled"),
        lambda: Dataset(*counts(depth=4)),
        lambda: censored(cohort()),
        lambda: cohort("survival"),
        lambda: cohort("value"),
    ],
)
def test_a_reloaded_panel_says_the_same_singly_or_together(make, tmp_path):
    data = make()
    before = Panel.fit(data, n_genes=9, covariates=data.covariates is not None)
    before.save(tmp_path / "panel.json")
    after = Panel.load(tmp_path / "panel.json")
    expected = before.predict(data)
    singly = pd.concat([after.predict(data.take([row])) for row in range(8)], ignore_index=True)
    pd.testing.assert_frame_equal(singly, expected[:8], check_exact=True)
    backwards = replace(data, X=data.X.iloc[:, ::-1], gene_info=None)
    pd.testing.assert_frame_equal(after.predict(backwards), expected, check_exact=True)
    assert after.checksum == before.checksum


def test_a_higher_risk_is_worse_and_a_value_is_in_its_units():
    test = cohort("survival", seed=1)
    calls = Panel.fit(cohort("survival"), 6).predict(test)
    assert calls["risk"].corr(pd.Series(test.time.to_numpy()), method="spearman") < -0.5
    assert calls.groupby("risk_group")["risk"].mean().idxmax() == "high"
    test = cohort("value", seed=1)
    calls = Panel.fit(cohort("value"), 6).predict(test)
    assert np.abs(calls["predicted"] - test.value.to_numpy()).mean() < 5


def test_covariates_are_used_only_when_asked_for(panel, new):
    older = replace(new, covariates=new.covariates.assign(age=90))
    np.testing.assert_array_equal(p(panel.predict(older)), p(panel.predict(new)))
    both = Panel.fit(cohort(), 3, covariates=True)
    assert both.predict(older)["p_B"].mean() > both.predict(new)["p_B"].mean()
    with pytest.raises(GeneselError, match="also needs each sample's age"):
        both.predict(new.X)


def test_probabilities_are_given_at_the_prevalence_too(new):
    data = cohort(n=120)
    frozen = Panel.fit(data.take((data.y == "A") | (np.arange(120) < 40)), 2)
    asked = [(None, 0.25), (0.1, 0.1), (["A=0.6"], 0.4), ({"A": 0.7, "B": 0.3}, 0.3)]
    for prevalence, share in asked:
        calls = frozen.predict(new, prevalence=prevalence)
        odds = calls["p_B"] / calls["p_A"] * share / (1 - share)
        np.testing.assert_allclose(calls["at_prevalence_B"], odds / (1 + odds))
        assert "equal classes" in calls["note"][0] and f"B {share:.0%}" in calls["note"][0]


@pytest.mark.parametrize(
    ("prevalence", "message"),
    [
        (0.1, "whose share"),
        ("B=10", "between 0 and 1"),
        ("B=few", "between 0 and 1"),
        ({"A": 0.2, "B": 0.2}, "add up to 1"),
        ("C=0.1", "Unknown class"),
    ],
)
def test_an_unclear_prevalence_is_refused(panel, new, prevalence, message):
    with pytest.raises(GeneselError, match=message):
        panel.predict(new, prevalence=prevalence)


def test_the_threshold_is_frozen_and_used(tmp_path):
    test, plain = cohort(n=400, seed=1), Panel.fit(cohort(n=200), 1)
    Panel.fit(cohort(n=200), 1, positive="B", sensitivity=0.97).save(tmp_path / "panel.json")
    keen = Panel.load(tmp_path / "panel.json")
    calls, ill = keen.predict(test), (test.y == "B").to_numpy()
    assert ((calls["p_B"] >= keen.threshold.cutoff) == (calls["predicted"] == "B")).all()
    found = [(each["predicted"][ill] == "B").mean() for each in (plain.predict(test), calls)]
    assert found[0] < 0.92 < found[1]


def test_the_verdict_and_cautions_reach_the_output(new, tmp_path):
    findings = {"verdict": "confounded", "cautions": ["The batch follows the class."]}
    Panel.fit(cohort(), 4, provenance=findings).save(tmp_path / "panel.json")
    frozen = Panel.load(tmp_path / "panel.json")
    calls = frozen.predict(new)
    assert set(calls["verdict"]) == {"confounded"}
    for text in (" ".join(calls.attrs["notes"]), repr(frozen), frozen.handover()._repr_html_()):
        assert "Do not rely" in text and "The batch follows the class." in text


def test_undetected_genes_are_put_at_the_limit():
    def on_off(seed):
        data = cohort(n=80, seed=seed)
        X = data.X.iloc[:, 12:].copy()
        X.iloc[::2, :3] = np.nan
        return replace(data, X=X)

    frozen, test = Panel.fit(on_off(0), 4), on_off(1)
    assert accuracy(frozen.predict(test), test) > 0.95
    controls = test.take(test.y == "A")
    assert accuracy(frozen.predict(controls), controls) > 0.95


def test_a_few_blanks_are_borne_and_many_refused(panel, new):
    X = new.X.copy()
    X.loc[X.index[0], panel.genes[3]] = np.nan
    calls = panel.predict(X)
    assert 0 < abs(calls["p_A"][0] - panel.predict(new)["p_A"][0]) < 0.2
    assert calls["left_out"][0] == panel.genes[3] and "1 well of" in " ".join(calls.attrs["notes"])
    with pytest.raises(GeneselError, match="has no values for"):
        panel.predict(X.assign(**dict.fromkeys(panel.genes, np.nan)))
    X.loc[X.index[0], panel.genes[3:]] = np.nan
    with pytest.raises(GeneselError, match=f"no value in '{X.index[0]}'"):
        panel.predict(X)


def test_a_few_refused_samples_can_be_skipped(leukaemia, golub):
    X = golub[1].X.copy()
    whole = leukaemia.predict(X)
    X.iloc[1], X.iloc[4], X.iloc[6] = np.log2(X.iloc[1]), np.nan, 0
    with pytest.raises(GeneselError, match=r"other 31 samples, add .*skip"):
        leukaemia.predict(X)
    calls = leukaemia.predict(X, skip_refused=True)
    assert calls["sample"].tolist() == X.index.tolist()
    assert calls.loc[[1, 4, 6], ["predicted", "p_ALL", "at_prevalence_AML"]].isna().all(axis=None)
    assert "logged" in calls["refused"][1] and "no value" in calls["refused"][4]
    rest = calls[calls["refused"] == ""].drop(columns="refused")
    pd.testing.assert_frame_equal(rest, whole.drop([1, 4, 6]), check_dtype=False)
    X.iloc[12:] = np.nan
    with pytest.raises(GeneselError, match="too many to skip"):
        leukaemia.predict(X, skip_refused=True)


def test_skipping_keeps_numeric_classes_whole():
    data = cohort()
    frozen = Panel.fit(replace(data, y=(data.y == "B").astype(int)), n_genes=3)
    X = data.X.copy()
    X.iloc[0] = np.nan
    assert set(map(str, frozen.predict(X, skip_refused=True)["predicted"][1:])) == {"0", "1"}


@pytest.mark.parametrize("name", ["golub", "singh"])
def test_the_two_classic_test_sets(downloads, name):
    train = genesel.load(name)
    if name == "golub":
        first = train.sample_info["split"] == "train"
        train, test = train.take(first), train.take(~first)
    else:
        test = genesel.load("singh-test")
    frozen = Panel.fit(train)
    summary = genesel.validate(frozen, test).summary
    assert summary.loc["panel", "auc"] > 0.97
    assert summary.loc["calibrated", "balanced_accuracy"] > 0.9
    # Singh's cut-off does not travel to his second cohort, so that file must be stopped.
    if name == "singh":
        with pytest.raises(GeneselError, match="cut-off has moved"):
            frozen.predict(test)
        frozen = frozen.calibrate(test.without_outcome(), prevalence={"Tumor": 0.7})
    assert balanced_accuracy_score(test.y, frozen.predict(test)["predicted"]) > 0.9


def test_a_patients_samples_share_the_inner_folds_that_set_the_threshold():
    data = cohort(n=30, seed=4)
    X = pd.concat([data.X, data.X + 0.01 * cohort(n=30, seed=5).X.to_numpy()], ignore_index=True)
    twice = Dataset(X, np.r_[data.y, data.y], scale="log")
    asked = {"positive": "B", "sensitivity": 0.9}
    declared = Panel.fit(replace(twice, groups=np.arange(60) % 30), 3, **asked)
    assert Panel.fit(twice, 3, **asked).threshold == declared.threshold


def test_a_panel_of_several_cohorts_predicts_exactly_what_evaluate_scores():
    data = genesel.combine({str(seed): cohort(n=30, seed=seed, shift=0.3) for seed in range(3)})
    result = genesel.evaluate(data, ["panel"], n_jobs=1, n_genes=4)
    held = result.folds[0] == 0
    calls = Panel.fit(data.take(~held), 4).predict(data.take(held))
    np.testing.assert_allclose(p(calls), result.held_out_predictions("panel")[0, held])


def test_a_batch_that_follows_the_class_chooses_no_gene():
    data = cohort(n=100)
    batches = (data.y == "B").to_numpy() ^ (np.arange(100) < 20)
    X = data.X + 4 * np.outer(batches, np.arange(60) >= 50)
    frozen = Panel.fit(replace(data, X=X, batches=batches), 4)
    assert max(int(gene[1:]) for gene in frozen.genes) < 50


@pytest.mark.parametrize("joined", ["cohorts", "batches"])
def test_a_fold_from_another_laboratory_is_not_held_to_the_first_ones_ranges(joined):
    first, second = cohort("value"), cohort("value", seed=1, shift=2)
    data = genesel.combine({"a": first, "b": second})
    if joined == "batches":
        data = Dataset(data.X, value=data.value, batches=data.cohorts, scale="log")
    folds = PredefinedSplit(np.repeat([0, 1], 60))
    result = genesel.evaluate(data, ["panel"], folds, n_jobs=1, n_genes=10)
    plain = Panel.fit(data.take(range(60)), 10)
    expected = plain.model.scores(data.X[plain.genes][60:].to_numpy())
    np.testing.assert_allclose(result.held_out_predictions("panel")[0, 60:], expected)
