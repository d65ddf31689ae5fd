import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from genesel import GeneticSelector, SubsetScorer
from genesel.errors import GeneselError
from genesel.selection.genetic import Breeder, _judged


def noise(n_genes=60):
    values = np.random.default_rng(0).normal(size=(40, n_genes))
    return pd.DataFrame(values, columns=[f"g{i}" for i in range(n_genes)]), np.arange(40) % 2


def breeder(n_free=200, n_forced=0, room=None, crossover=0.0, mutation=0.0):
    rng = np.random.default_rng(0)
    settings = GeneticSelector(crossover_rate=crossover, mutation_rate=mutation)
    return Breeder(rng, n_free, n_forced, room or n_free, settings)


@pytest.fixture
def scored(monkeypatch):
    """Every population that the search has scored."""
    populations, score = [], SubsetScorer.score

    def record(scorer, masks):
        populations.append(masks.copy())
        return score(scorer, masks)

    monkeypatch.setattr(SubsetScorer, "score", record)
    return populations


def test_passes_scikit_learn_checks():
    check_estimator(GeneticSelector(population_size=6, generations=2), on_skip=None)


def test_founders_hold_half_of_the_genes():
    assert breeder().founders(500).mean() == pytest.approx(0.5, abs=0.01)


def test_tournaments_of_two_favour_the_fitter():
    children = breeder(4).children(np.eye(4, dtype=bool), np.arange(4.0), 20_000)
    assert children.mean(axis=0) == pytest.approx(np.array([1, 3, 5, 7]) / 16, abs=0.01)


def test_crossover_swaps_one_stretch_between_two_parents():
    parents = np.array([[False] * 200, [True] * 200])
    children = breeder(crossover=0.6).children(parents, np.zeros(2), 10_000)
    cuts = np.count_nonzero(np.diff(children), axis=1)
    assert cuts.max() == 2
    assert np.mean(cuts > 0) == pytest.approx(0.6 / 2, abs=0.02)  # half of all couples differ
    assert np.ptp(children[::2].astype(int) + children[1::2], axis=1).max() == 0


@pytest.mark.parametrize("rate", [0, 0.05, 0.7, 1])
def test_mutation_flips_each_free_bit_independently(rate):
    parents = np.array([[True, False] * 10 + [True]])
    flips = breeder(20, 1, mutation=rate).children(parents, np.zeros(1), 20_000) != parents
    assert flips.mean(axis=0) == pytest.approx([rate] * 20 + [0], abs=0.012)
    assert flips.sum(axis=1).var() == pytest.approx(20 * rate * (1 - rate), rel=0.05)


def test_under_a_cap_mutation_exchanges_about_one_gene():
    parents = (np.arange(1000) < 8)[np.newaxis]
    children = breeder(1000, room=10, mutation=0.05).children(parents, np.zeros(1), 4000)
    assert 8 - children[:, :8].sum(axis=1).mean() == pytest.approx(0.8, abs=0.05)
    assert children[:, 8:].sum(axis=1).mean() == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("classifier", ["1nn", "svm-linear", "lda"])
def test_the_search_improves_and_reports_its_answer_truly(classifier):
    X, y = noise(500 if classifier != "lda" else 20)
    selector = GeneticSelector(classifier, population_size=30, generations=15).fit(X, y)
    history = selector.history_
    assert history["generation"].tolist() == list(range(16))
    assert history["best"].is_monotonic_increasing
    assert history["mean"].iloc[-1] > history["mean"].iloc[0] + 0.03
    assert selector.search_score_ == history["best"].iloc[-1]
    assert selector.search_score_ == SubsetScorer(classifier, X, y).score(selector.get_support())
    assert len(selector.order_) == history["n_genes"].iloc[-1]
    assert (np.diff(selector.frequencies_[selector.order_]) <= 0).all()


def test_without_elites_the_best_of_the_whole_run_is_kept(scored):
    X, y = noise()
    selector = GeneticSelector(population_size=6, elite_share=0, mutation_rate=0.5).fit(X, y)
    assert selector.search_score_ == selector.history_["best"].max()
    assert selector.search_score_ > selector.history_["best"].iloc[-1]
    shares = np.concatenate(scored).mean(axis=0)
    np.testing.assert_allclose(np.sort(selector.frequencies_), np.sort(shares))


def test_a_capped_search_finds_genes_that_only_work_together():
    X, _ = noise(30)
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]] * 10)
    X[["g4", "g17"]] = X[["g4", "g17"]] / 5 + signs
    selector = GeneticSelector(max_features=2).fit(X, signs.prod(axis=1))
    assert selector.get_feature_names_out().tolist() == ["g4", "g17"]


@pytest.mark.parametrize("cap", [2, 3, 10, 45])
def test_no_individual_breaks_the_controls(scored, cap):
    X, y = noise()
    X["g0"] += 9 * y
    selector = GeneticSelector(generations=8, max_features=cap, include=["g9", 3], exclude="g0")
    selector.fit(X, y)
    assert np.concatenate(scored).sum(axis=1).max() <= cap
    assert selector.order_[:2].tolist() == [9, 3]
    assert selector.frequencies_[[9, 3, 0]].tolist() == [1, 1, 0]


@pytest.mark.parametrize("include", [None, ["g0"]])
def test_a_single_gene_is_chosen(include):
    for seed in range(8):
        selector = GeneticSelector(population_size=2, generations=1, random_state=seed)
        assert selector.set_params(include=include).fit(*noise(1)).order_.tolist() == [0]


def test_stops_at_a_perfect_score():
    X, y = noise()
    X["g0"] += 50 * y
    assert len(GeneticSelector(stop_at=1.0).fit(X, y).history_) == 1


def test_the_seed_sets_the_result_and_column_order_does_not():
    X, y = noise()

    def chosen(X, seed):
        return X.columns[
            GeneticSelector(generations=5, random_state=seed).fit(X, y).order_
        ].tolist()

    assert chosen(X, 0) == chosen(X.iloc[:, ::-1], 0) != chosen(X, 1)


def test_a_patient_is_held_out_whole():
    X, y = noise()
    X, y, patients = np.repeat(X, 2, axis=0), np.repeat(y, 2), np.arange(80) // 2
    selector = GeneticSelector(generations=0)
    assert selector.fit(X, y).search_score_ == 1
    assert selector.fit(X, y, groups=patients).search_score_ < 0.8


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("population_size", 1),
        ("generations", -1),
        ("tournament_size", 0),
        ("max_features", 0),
        ("mutation_rate", 5),
        ("elite_share", "10"),
        ("stop_at", 100),
        ("classifier", "2nn"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(GeneselError, match=name):
        GeneticSelector(**{name: value}).fit(*noise())


def test_preferring_small_sets_goes_on_after_a_perfect_score_and_stops_once_stalled():
    X, y = noise(200)
    X.iloc[:, :40] += 2.5 * y[:, np.newaxis]
    assert len(GeneticSelector(generations=30).fit(X, y).order_) > 60
    selector = GeneticSelector(prefer_small=True, patience=7).fit(X, y)
    history = selector.history_
    assert (history["best"] == 1).all()
    assert history["n_genes"].iloc[0] > 60
    assert len(selector.order_) <= 3
    assert history["n_genes"].idxmin() == len(history) - 1 - 7


def test_a_smaller_set_never_beats_a_more_accurate_one():
    history = GeneticSelector(prefer_small=True, generations=20).fit(*noise()).history_
    assert history["best"].is_monotonic_increasing


def test_a_large_cohort_is_judged_on_a_draw_that_holds_every_class():
    codes, patients = np.repeat([0, 1, 2], [1500, 494, 6]), np.arange(2000) // 2
    rows = _judged(codes, patients, 200, 0)
    assert np.bincount(codes[rows]) == pytest.approx([150, 49, 4], abs=2)
    assert set(np.unique(patients[rows], return_counts=True)[1]) == {2}
