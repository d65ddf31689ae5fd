"""Values that once gave a confident wrong answer, through `evaluate` and `Panel`."""

import numpy as np
import pandas as pd
import pytest

import genesel
from benchmarks.counts import counts
from genesel import Dataset, GeneselError, Panel, Preprocessor
from genesel.dataset import SCALES
from genesel.engine.settings import Settings
from genesel.preprocessing import levels_lost, to_log

Y = np.arange(60) % 2
HOUSEKEEPERS = ["ACTB", "Gapdh", "B2M-Hs99999907_m1"]


def scores(data, methods=("panel", "f-test"), **options):
    result = genesel.evaluate(data, list(methods), folds=3, repeats=1, n_jobs=1, **options)
    return result.summary["balanced_accuracy"][list(methods)].to_numpy()


def changes(data, **options):
    """Each gene's log2 change from class 0 to class 1, as `evaluate` preprocesses it."""
    steps = Settings.of(data, **options).preprocessor()
    logs = steps.fit_transform(data.X.to_numpy(), Y)
    change = logs[Y == 1].mean(axis=0) - logs[Y == 0].mean(axis=0)
    return pd.Series(change, data.X.columns[steps.support_])


def per_million(X):
    return 1e6 * X / X.sum(axis=1, keepdims=True)


def tpm(X):
    return per_million(X / np.random.default_rng(0).lognormal(0.7, 0.7, X.shape[1]))


DIVIDED = {
    "CPM": per_million,
    "TPM": tpm,
    "log2 CPM": lambda X: np.log2(per_million(X) + 1),
    "log10 TPM": lambda X: np.log10(tpm(X) + 1).round(3),
    "voom": lambda X: np.log2(1e6 * (X + 0.5) / (X.sum(axis=1, keepdims=True) + 1)),
}


@pytest.mark.parametrize("form", DIVIDED)
def test_depth_is_not_biology_once_divided_out(form):
    cohorts = [counts(depth=4, seed=seed) for seed in range(3)]
    found = np.mean([scores(Dataset(DIVIDED[form](X), y)) for X, y in cohorts], axis=0)
    assert (found < 0.6).all()
    X, y = cohorts[0]
    steps = Preprocessor().fit(DIVIDED[form](X), y)
    reads = X[y == 0].mean(axis=0)
    assert steps.support_[reads > 300].all() and not steps.support_[reads < 3].any()


def test_a_numpy_false_turns_normalisation_off():
    assert not Preprocessor(normalise=np.False_).fit(*counts(depth=4)).normalised_by_


def test_cohorts_are_joined_by_sample_id():
    X, y = counts(depth=4)
    table, cohorts = pd.DataFrame(per_million(X)), pd.Series(y).sample(frac=1, random_state=0)
    assert Preprocessor().fit(table, y).depths_differ_
    assert not Preprocessor().fit(table, y, cohorts).depths_differ_
    with pytest.raises(GeneselError, match="cohorts has shape"):
        Preprocessor().fit(table, y, y[1:])


def test_markers_survive_a_difference_in_depth():
    X, y = counts(depth=4)
    X[:, 0] = np.random.default_rng(0).poisson(400 * y)  # off in the shallow class
    assert (scores(Dataset(DIVIDED["log2 CPM"](X), y)) > 0.9).all()


def test_equal_depths_cost_no_gene():
    X, y = counts()
    steps = Preprocessor().fit(DIVIDED["log2 CPM"](X), y)
    assert not steps.depths_differ_ and steps.support_[X.any(axis=0)].all()


def test_markers_that_reach_the_floor_are_not_depth():
    rng = np.random.default_rng(0)
    X = rng.normal(9, 1.5, 30) + rng.normal(size=(60, 30))
    X[:, :5] = rng.normal(4.5, 1, (60, 5)) + 2 * Y[:, None]
    assert Preprocessor().fit(np.maximum(X, 6), Y).support_[:5].all()


def card(moved=28, housekeepers=(), loading=0.0, genes=40):
    """Log2 amounts: the first genes double in class 1, and the last may be housekeepers."""
    rng = np.random.default_rng(0)
    logs = rng.uniform(8, 11, genes) + rng.normal(0, 0.25, (60, genes))
    logs[:, :moved] += Y[:, None]
    logs[:, genes - len(housekeepers) :] += 5
    logs += (rng.normal(0, 0.3, 60) + loading * Y)[:, None]
    names = [f"gene{i}" for i in range(genes - len(housekeepers))]
    return pd.DataFrame(logs, columns=[*names, *housekeepers])


ASSAYS = {"counts": lambda logs: np.exp2(logs).round(), "ct": lambda logs: 38 - logs}


@pytest.mark.parametrize("scale", ASSAYS)
@pytest.mark.parametrize("moved", [20, 28, 35])
def test_an_assay_that_cannot_tell_what_moved_asks(scale, moved):
    data = Dataset(ASSAYS[scale](card(moved)), Y, scale=scale)
    for call in (
        lambda: genesel.evaluate(data, ["f-test"], n_jobs=1),
        lambda: Panel.fit(data, reference_genes=3),
    ):
        with pytest.raises(GeneselError, match=r"cannot tell.*reference_genes"):
            call()
    for answer in ({"reference_genes": ["gene38", "gene39"]}, {"normalise": False}):
        found = changes(data, **answer)
        assert (found[:moved] > 0.6).all() and (found[moved:].abs() < 0.4).all()


@pytest.mark.parametrize("scale", ASSAYS)
@pytest.mark.parametrize("housekeepers", [(), HOUSEKEEPERS])
def test_a_panel_of_an_assay_calls_but_gives_only_relative_directions(scale, housekeepers):
    data = Dataset(ASSAYS[scale](card(28, housekeepers)), Y, scale=scale)
    trained = np.arange(60) % 3 > 0
    panel = Panel.fit(data.take(trained), n_genes=6)
    result = genesel.validate(panel, data.take(~trained))
    assert result.summary.loc["panel", "balanced_accuracy"] > 0.9
    doubled = data.X.columns.get_indexer(panel.genes) < 28
    roles = panel.handover().genes["expression"]
    absolute = roles.str.startswith("higher") & ~roles.str.contains("relative to")
    assert set(roles[absolute]) <= {"higher in 1"} and doubled[absolute].all()
    assert not housekeepers or (absolute == doubled).all()
    assert set(roles[~absolute & roles.str.startswith("higher") & ~doubled]) <= {
        "higher in 0, relative to most of the assay's genes"
    }
    assert set(result.genes["relative to"]) == {"the other genes"}
    for side in ("in training", "here"):
        assert np.allclose(result.genes[side], doubled - doubled.mean(), atol=0.3)


@pytest.mark.parametrize("moved", [2, 28])
def test_a_noisy_assay_asks_if_many_genes_move(moved):
    asked = 0
    for seed in range(10):
        logs = card(moved) + np.random.default_rng(seed).normal(0, 1.1, (60, 40))
        try:
            changes(Dataset(ASSAYS["counts"](logs), Y))
        except GeneselError:
            asked += 1
    assert asked == 0 if moved == 2 else asked >= 8


def test_shares_of_an_assay_total_ask_too():
    data = Dataset(per_million(np.exp2(card(210, genes=300).to_numpy())), Y)
    with pytest.raises(GeneselError, match="cannot tell"):
        scores(data)


@pytest.mark.parametrize("scale", ASSAYS)
def test_a_few_markers_need_no_question(scale):
    assert (changes(Dataset(ASSAYS[scale](card(4)), Y, scale=scale))[:4] > 0.6).all()


@pytest.mark.parametrize("scale", ASSAYS)
@pytest.mark.parametrize("stable", [0, 3])
def test_housekeepers_anchor_an_assay(scale, stable):
    data = Dataset(ASSAYS[scale](card(28, HOUSEKEEPERS, loading=-2.5)), Y, scale=scale)
    found = changes(data, reference_genes=stable)
    assert (found[:28] > 0.7).all() and (found[28:].abs() < 0.3).all()
    assert found.index.isin(HOUSEKEEPERS).any() == (not stable)
    chosen = genesel.evaluate(data, ["f-test"], 3, 1, n_jobs=1, reference_genes=stable)
    assert (chosen.final["f-test"].genes < 28).all()


def test_housekeepers_that_disagree_are_no_anchor():
    logs = card(4, ["ACTB", "GAPDH"])
    logs["GAPDH"] += 2 * Y
    with pytest.raises(GeneselError, match="ACTB and GAPDH move against"):
        scores(Dataset(38 - logs, Y, scale="ct"))


def test_reference_genes_by_any_name_go_into_the_panel():
    data = Dataset(ASSAYS["counts"](card(28, ["ENSG00000075624", "ENSG00000111640"])), Y)
    panel = Panel.fit(data, n_genes=5, reference_genes=["ACTB", "GAPDH"])
    assert set(data.X.columns[-2:]) < set(panel.genes)
    with pytest.raises(GeneselError, match=r"reference_genes names .*'TBP'"):
        Panel.fit(data, reference_genes=["TBP"])
    data = Dataset(data.X.assign(gene0=np.arange(60) // 50), Y)
    with pytest.raises(GeneselError, match="mostly undetected: 'gene0'"):
        Panel.fit(data, reference_genes="gene0")


def test_undeclared_ct_is_read_the_right_way_up_or_asked_about():
    assert (changes(Dataset(38 - card(4, HOUSEKEEPERS), Y))[:4] > 0.7).all()
    undetermined = 38 - card(4)
    undetermined.iloc[::7, 20] = 40
    assert (changes(Dataset(undetermined, Y))[:4] > 0.6).all()
    delta = 10 - card(4, HOUSEKEEPERS)
    for values in (38 - card(4), (38 - card(4)).round(), delta):
        with pytest.raises(GeneselError, match=r"may be Ct values.*scale='ct'"):
            scores(Dataset(values, Y))
    assert (changes(Dataset(delta, Y, scale="ct"))[:4] > 0.7).all()


def test_high_logs_with_housekeepers_on_top_are_not_ct():
    assert (changes(Dataset(15 + card(4, HOUSEKEEPERS), Y))[:4] > 0.7).all()


def profile(seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(8, 2, 300) + rng.normal(size=(60, 300)), rng


@pytest.mark.parametrize("limit", ["of the instrument", "of each gene"])
def test_blanks_below_a_limit_are_markers(limit):
    X, rng = profile()
    X[:, :5] = rng.normal(4.5, 1, (60, 5)) + 3 * Y[:, None]
    X[np.less(X, 6 if limit == "of the instrument" else np.quantile(X, 0.4, axis=0))] = np.nan
    data = Dataset(X, Y, scale="log")
    assert (scores(data) > 0.88).all()
    panel, new = Panel.fit(data.take(np.arange(40))), data.take(np.arange(40, 60))
    assert (panel.predict(new)["predicted"] == Y[40:]).mean() >= 0.9


def test_a_failure_in_a_bright_gene_is_not_undetected():
    X, _ = profile()
    X[X < 6] = np.nan
    bright, dim = np.argsort(np.isnan(X).sum(axis=0) - np.nanmax(X, axis=0, initial=0))[[0, 250]]
    X[0, [bright, dim]] = np.nan
    steps = Preprocessor().fit(X, Y)
    filled = steps.conversion([bright, dim]).apply(np.full((1, 2), np.nan))[0]
    assert filled[0] == pytest.approx(np.nanmean(X[:, bright])) and 4.5 < filled[1] < 6
    row = pd.Series(steps.transform(X)[0], np.flatnonzero(steps.support_))
    np.testing.assert_allclose(row[[bright, dim]], filled)


def test_random_blanks_take_the_mean():
    X, rng = profile()
    X[rng.random(X.shape) < 0.1] = np.nan
    assert Preprocessor().fit(X, Y).undetected_.mean() < 0.02


@pytest.mark.parametrize("cause", ["failures", "less RNA", "less RNA, as Ct"])
def test_blanks_that_mark_a_poorer_class_are_not_biology(cause):
    found = []
    for seed in range(3):
        X, rng = profile(seed)
        if cause == "failures":
            X[rng.random(X.shape) < np.where(Y, 0.25, 0.02)[:, None]] = np.nan
        else:
            X += 2 * Y[:, None]
            X[X < 7] = np.nan
        data = (
            Dataset(np.nan_to_num(40 - X, nan=40), Y, scale="ct")
            if "Ct" in cause
            else Dataset(X, Y, scale="log")
        )
        found.append(scores(data, ["panel"], reference_genes=5 if "Ct" in cause else 0))
    assert np.mean(found) < 0.6


def test_to_log_rises_with_rna_and_keeps_blanks():
    values = np.array([[30.0, 20.0, np.nan]])
    for scale in SCALES:
        first, second, blank = to_log(values, scale)[0]
        assert (first < second) == (scale == "ct") and np.isnan(blank)


def test_lost_levels():
    X, _ = profile()
    centred = X - X.mean(axis=0)
    assert levels_lost(centred, "log") and levels_lost(np.exp2(centred), "linear")
    assert not levels_lost(X, "log") and not levels_lost(3 * X.mean(axis=0) - 24 + centred, "log")


@pytest.mark.parametrize("name", ["singh-bundled", "shipp-bundled"])
def test_reduced_arrays_are_normalised_by_their_profile(name):
    data = genesel.load(name)
    steps = Settings.of(data).preprocessor().fit(data.X.to_numpy(), data.y.values)
    assert steps.normalised_by_ == "profile"
