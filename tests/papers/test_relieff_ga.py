from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genesel
from genesel import GeneselError, GeneticSelector
from genesel.evaluation import Runner
from genesel.papers import comparison, relieff_ga
from tests.papers.small import small_ga
from tests.simulated import planted

TABLE_3 = ["1nn", "3nn", "5nn", "svm-linear", "svm-poly", "svm-rbf", "svm-sigmoid"]
# Measured with plain NumPy and scikit-learn: ReliefF alone for each of TABLE_3, then the RBF
# kernel on z-scores, then the polynomial kernel after PCA.
MEASURED = {
    "armstrong": [97.22, 97.22, 94.44, 95.83, 95.83, 38.89, 38.89, 95.83, 80.56],
    "golub": [95.83, 95.83, 95.83, 98.61, 97.22, 65.28, 65.28, 100, 80.56],
    "notterman": [97.22, 97.22, 97.22, 97.22, 97.22, 0, 0, 97.22, 94.44],
    "shipp": [97.40, 98.70, 97.40, 96.10, 97.40, 75.32, 75.32, 97.40, 89.61],
}


class OnlyAllSamples(Runner):
    """Leaves out the GA and the held-out folds."""

    def map(self, function, shared, jobs, label):
        wanted = [job for job in jobs if job.split == 0 and not job.method.startswith("ga")]
        return super().map(function, shared, wanted, label)


@pytest.mark.parametrize("name", MEASURED)
def test_table_3_equals_the_plain_measurements(name, downloads):
    settings = relieff_ga.Settings(classifiers=TABLE_3, folds=2, shuffles=1)
    results = relieff_ga.run(genesel.load(name), settings, OnlyAllSamples(n_jobs=1))
    scores = 100 * results["scores"].set_index(["method", "classifier"])["search_score"]
    cells = [("relieff", each) for each in TABLE_3]
    cells += [("relieff-scaled", "svm-rbf"), ("pca", "svm-poly")]
    assert scores[cells].tolist() == pytest.approx(MEASURED[name], abs=0.005)


@pytest.fixture(scope="module")
def golub():
    return small_ga(genesel.load("golub-bundled"))


def test_every_search_score_has_a_held_out_accuracy_and_the_right_published_one(golub):
    cells = comparison.cells(golub, "relieff-ga").set_index(["method", "classifier"]).sort_index()
    assert cells["held_out"].drop("ga-no-signal").between(0.5, 1).all()
    assert cells.loc[("ga", "1nn"), "published"] == pytest.approx(0.9874)
    assert cells.loc[("ga-network", "svm-linear"), "published"] == pytest.approx(0.9972)
    assert np.isnan(cells.loc[("ga-random", "1nn"), "published"])
    assert golub["runs"].loc[0, ["row", "provenance", "reduced"]].tolist() == [
        *("Leukemia", "bundled copy", True)
    ]


def test_the_control_is_as_large_as_the_networks_pool_in_every_fold(golub):
    sizes = golub["searches"].query("split == 'fold'").pivot_table("pool_size", "number", "method")
    assert (sizes["ga"] == 1868 // 10).all()
    assert (sizes["ga-network"] > sizes["ga"]).all()
    assert sizes["ga-network"].nunique() > 1
    assert sizes["ga-random"].equals(sizes["ga-network"])


def test_the_papers_genes_are_found_by_symbol(golub):
    named = golub["named_genes"].set_index("named")
    assert list(named.index) == ["TCF3", "FLT3", "ANPEP"]
    assert named.loc["ANPEP", "gene"] == "M22324_at"
    assert pd.isna(named.loc["TCF3", "gene"])  # the bundled copy lacks its probes
    pool = golub["pool_genes"].set_index("gene")
    assert (named.loc["ANPEP", "relieff_rank"] <= len(pool)) == ("M22324_at" in pool.index)


def test_stopping_at_a_perfect_score_changes_no_search_score(golub, monkeypatch):
    def never_stopping(**options):
        return GeneticSelector(**options | {"stop_at": None})

    monkeypatch.setattr(relieff_ga, "GeneticSelector", never_stopping)
    whole = small_ga(genesel.load("golub-bundled"))["searches"]
    assert (whole["search_score"] == 1).any()
    assert whole["search_score"].equals(golub["searches"]["search_score"])


def test_a_classifiers_results_do_not_depend_on_which_others_run(golub):
    alone = small_ga(genesel.load("golub-bundled"), classifiers="svm-linear")["scores"]
    among = golub["scores"].query("classifier == 'svm-linear'").reset_index(drop=True)
    pd.testing.assert_frame_equal(alone, among)


def test_planted_genes_are_held_more_often_than_any_without_signal():
    data = planted(n=60, genes=200, effect=1.5)
    results = small_ga(data, classifiers=relieff_ga.NEIGHBORS, population_size=30, generations=20)
    genes = results["pool_genes"].set_index("gene")
    assert genes["frequency"].idxmax() in ("g0", "g1", "g2", "g3")
    assert genes["frequency"].max() > genes["no_signal"].max()


def test_without_gene_ids_the_network_is_skipped_and_the_reason_kept():
    results = small_ga(planted())
    assert set(results["scores"]["method"]) == {"ga", "ga-no-signal", "pca", "relieff"}
    assert "cannot be used" in results["runs"].loc[0, "network"]


@pytest.mark.parametrize("requested", [False, True])
def test_ensembles_are_held_out_on_request(requested):
    results = small_ga(planted(n=12), classifiers="forest", folds=2, ensembles_held_out=requested)
    cell = results["scores"].set_index("method").loc["ga"]
    assert cell["runs"] == 1
    assert pd.notna(cell["held_out"]) == requested


def test_users_data_are_scaled_unless_they_say_otherwise():
    data = planted(effect=4)
    loud = replace(data, X=data.X.assign(g59=data.X["g59"] * 1e4))

    def held_out(**settings):
        scores = small_ga(loud, classifiers="1nn", **settings)["scores"]
        return scores.set_index("method").loc["pca", "held_out"]

    assert held_out() > 0.8 > 0.7 > held_out(preprocess=False)


def test_scaling_revives_the_rbf_kernel_after_every_selection():
    scores = small_ga(genesel.load("shipp-bundled"), classifiers="svm-rbf")["scores"]
    held_out = scores.set_index("method")["held_out"]
    assert held_out[["ga", "pca", "relieff"]].tolist() == pytest.approx([58 / 77] * 3, abs=1e-6)
    assert held_out[["ga-scaled", "pca-scaled", "relieff-scaled"]].min() > 58 / 77


def test_a_solver_that_hits_its_limit_is_recorded(monkeypatch):
    assert not small_ga(planted())["searches"]["unconverged"].any()
    monkeypatch.setattr("genesel.scoring.svm.STEPS_PER_SAMPLE", 0)
    searches = small_ga(planted())["searches"]
    assert set(searches.loc[searches["unconverged"], "classifier"]) == {"svm-linear"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"classifiers": ["lda"]}, "Unknown classifier 'lda'"), ({"runs": 0}, "runs must be")],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(GeneselError, match=message):
        relieff_ga.Settings(**settings)
