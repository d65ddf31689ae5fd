"""The papers' notebooks, at a size that a test can afford."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import genesel
from genesel.papers.datasets import find_row
from genesel.papers.results import Results
from genesel.papers.steps import ZScores

from .cells import cells_run

ONCE = {"repeats": 1, "shuffles": 1, "folds": 3}
SMALL_GA = {"population_size": 6, "generations": 3, "runs": 2, **ONCE}


@pytest.fixture(scope="module")
def ga(tmp_path_factory):
    classifiers = ["1nn", "svm-linear", "svm-rbf"]
    out = tmp_path_factory.mktemp("ga") / "run"
    return cells_run(
        "relieff_ga", dataset="notterman-bundled", classifiers=classifiers, out=out, **SMALL_GA
    )


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """A user's file: 20 patients measured twice, and nothing to find."""
    rng = np.random.default_rng(0)
    X = rng.normal(8, 1, (20, 60)).repeat(2, axis=0) + rng.normal(0, 0.05, (40, 60))
    table = pd.DataFrame(X).add_prefix("g").add_prefix("s", axis=0)
    sheet = pd.DataFrame({"class": list("aabb" * 10), "who": np.arange(40) // 2}, table.index)
    folder = tmp_path_factory.mktemp("noise")
    table.T.to_csv(folder / "values.csv")
    sheet.to_csv(folder / "sheet.csv")
    files = {"dataset": str(folder / "values.csv"), "samples": str(folder / "sheet.csv")}
    return files | {"label": "class", "group": "who", "scale": "log"}


def test_search_scores_are_the_papers_leave_one_out_on_raw_values(ga):
    data, cells = ga["data"], ga["cells"].set_index(["method", "classifier"])
    pool = genesel.ReliefF(data.X.shape[1] // 10).fit_transform(data.X, data.y)
    plain = cross_val_score(KNeighborsClassifier(1), pool, data.y, cv=LeaveOneOut()).mean()
    assert cells.loc[("relieff", "1nn"), "search_score"] == pytest.approx(plain, abs=1e-6)
    # Only if a sample's pair stays in training does the other class always win.
    assert cells.loc[("relieff", "svm-rbf"), ["search_score", "held_out"]].tolist() == [0, 0.5]
    assert cells.loc[("pca", "1nn"), "pool_size"] == len(data.y) - 1
    assert cells.loc[("ga", "1nn"), "runs"] == 2


def test_only_runs_that_give_nothing_but_their_score_stop_early(ga):
    for fits in (ga["searched"][0], ga["result"].final):
        assert len(fits["ga/svm-linear"].estimator[-2].history_) == 4
    assert ga["searched"][1]["ga/svm-linear"].estimator[-2].stop_at == 1


def test_compare_reads_a_saved_run_and_says_what_limits_it(ga):
    found = cells_run("compare", runs=[ga["out"]])
    (agreed,) = found["agreement"].query("method == 'ga'").itertuples()
    own = ga["cells"].query("method == 'ga' and classifier != 'svm-rbf'")
    assert (agreed.cells, agreed.held_out) == (2, pytest.approx(own["held_out"].mean()))
    assert [caution.split()[0] for caution in found["cautions"]] == ["No", "Reduced", "Bundled"]


def test_compare_shows_the_published_tables_without_a_run(tmp_path):
    found = cells_run("compare", runs=[tmp_path])
    assert found["evidence"].empty
    assert found["table_3"]["published"].count() == 84


@pytest.mark.parametrize(
    ("name", "options"),
    [("mice", {"max_genes": 1, **ONCE}), ("relieff_ga", {"classifiers": ["1nn"], **SMALL_GA})],
)
def test_a_users_patients_stay_together_in_searches_folds_and_shuffles(noise, name, options):
    run = cells_run(name, **noise, **options)
    assert run["cells"]["published"].isna().all()
    assert run["cells"]["held_out"].mean() < 0.7
    assert run["cells"].query("method != 'mice'")["search_score"].max() < 0.95
    (fits,) = run["on_noise"]
    neighbours = next(fit for cell, fit in fits.items() if cell.endswith("1nn")).estimator[-1]
    assert (neighbours.codes_[::2] == neighbours.codes_[1::2]).all()
    assert (neighbours.codes_ != run["data"].outcome.strata).any()
    assert run["shuffled"]["highest"].max() < 0.95


def test_the_mice_notebooks_steps_choose_what_the_selector_does():
    small = {"dataset": "khan-bundled", "per_class": 6, "folds": 2}
    run = cells_run("mice", **ONCE | small, preprocess=False, top_variance=40)
    data = run["data"]
    X = data.X[data.X.var().nlargest(40).index]
    plain = genesel.MICE("svm-linear").fit(zscore(X), data.y)
    assert list(run["ids"]) == list(X.columns[plain.order_])
    assert run["example"].iloc[:, 1:].sum().is_monotonic_increasing
    assert run["example"].iloc[:, 1].sum() < run["example"].iloc[:, -1].sum()


def test_only_a_papers_own_values_and_labels_stand_for_its_row():
    golub = genesel.load("golub-bundled")
    assert find_row(golub).label == "Leukemia"
    assert find_row(genesel.load("golub-bundled", label="split")) is None
    assert find_row(golub.shuffled(0)) is None
    assert find_row(genesel.load("singh-bundled")).paper == "mice"


def test_copies_of_a_run_count_once_and_different_runs_are_refused(ga, tmp_path):
    cells_run("compare", runs=[ga["out"]], out=tmp_path / "copy")
    assert len(Results.read([tmp_path, ga["out"]])["runs"]) == 1
    scores = tmp_path / "copy/results/scores.csv"
    pd.read_csv(scores).assign(held_out=0.5).to_csv(scores, index=False)
    with pytest.raises(genesel.GeneselError, match="different runs of relieff-ga"):
        Results.read([tmp_path, ga["out"]])


def test_z_scores_equal_scikit_learns():
    X = pd.DataFrame(np.random.default_rng(0).normal(5, 3, (9, 4))).add_prefix("g").assign(flat=0.1)
    ours = ZScores().fit(X[:6]).transform(X)
    np.testing.assert_allclose(ours, StandardScaler().fit(X[:6]).transform(X), atol=1e-12)


def test_a_relabelled_dataset_is_preprocessed_widened_and_not_compared():
    run = cells_run(
        "relieff_ga", dataset="golub-bundled", label="split", classifiers=["1nn"], **SMALL_GA
    )
    pools = run["cells"].set_index("method")["pool_size"]
    assert run["X"].std(ddof=0).to_numpy() == pytest.approx(1)
    assert pools["ga"] < pools["ga-network"] == pools["ga-random"]
    assert run["cells"]["published"].isna().all()
    assert "published" not in run["findings"]["answer"]


CHANGES = [
    ('"naive-bayes"', "naive-bayes", "Naive Bayes"),
    ('"3nn"', "3nn", "3-NN"),
    ('genesel.make_classifier("naive-bayes")', "NaiveBayes", "NaiveBayes"),
]


@pytest.mark.parametrize(("typed", "key", "title"), CHANGES)
def test_a_classifier_changed_in_mices_step_reaches_tables_captions_and_answer(typed, key, title):
    small = {"dataset": "khan-bundled", "per_class": 6, "top_variance": 12, "max_genes": 2}
    edit = 'ForwardSelector("lda"', f"ForwardSelector({typed}"
    run = cells_run("mice", edit, **ONCE | small, preprocess=False, ten_fold_repeats=2)
    assert run["side_by_side"].loc[title].notna().all()
    assert key in set(run["checks"]["classifier"]) & set(run["shuffled"]["classifier"])
    assert list(run["ids"]) == list(run["pool"].columns[run["forward"].order_])
    assert f"MICE ({title}) reaches" in run["findings"]["answer"]
    for caption in (f"MICE's genes ({title})", f"search score of {title} as"):
        assert caption in " ".join(run["shown"])


@pytest.mark.parametrize(("typed", "key", "title"), CHANGES)
def test_a_classifier_changed_in_the_gas_step_reaches_tables_captions_and_answer(
    noise, typed, key, title
):
    edit = '"1nn", population_size', f"{typed}, population_size"
    run = cells_run("relieff_ga", edit, **noise, **SMALL_GA, classifiers=["1nn"])
    assert list(run["grid_of_theirs"].index) == ["1-NN", title]
    assert run["grid_of_theirs"].notna().all(axis=None)
    assert list(run["shuffled"]["classifier"]) == [key]
    assert f"ReliefF + GA ({title}) reaches" in run["findings"]["answer"]
    for caption in (f"One run with {title}", f"most often, with {title}"):
        assert caption in " ".join(run["shown"])
