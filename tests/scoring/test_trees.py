from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from math import isqrt

import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.ensemble import RandomForestClassifier

import genesel
from genesel import SubsetScorer
from genesel._kernels.trees import gene_order, mix
from genesel.scoring import make_classifier, trees

NAMES = ["tree", "bagging", "forest"]


def plain_tree(engine, mask, weights, seed, sample):
    """The class shares in a sample's leaf, by exact arithmetic and with nothing kept."""
    X, y = engine.problem.X, engine.problem.y

    def totals(side):
        return np.bincount(y, weights * side, engine.problem.n_classes).astype(int)

    def impurity(side):
        counts = totals(side).tolist()
        return sum(counts) - Fraction(sum(count**2 for count in counts), sum(counts))

    row, start = gene_order(np.uint64(seed), trees.N_SHUFFLES, len(mask))
    order = [gene for gene in engine.genes.shuffles[row, start : start + len(mask)] if mask[gene]]
    draws = isqrt(len(order)) if engine.root_of_genes else len(order)
    splits = []
    for tried, gene in enumerate(order if impurity(True) else []):
        if splits and tried >= draws:
            break
        values = np.unique(X[weights > 0, gene])
        for threshold in values[:-1] / 2 + values[1:] / 2:
            right = X[:, gene] > threshold
            splits.append((impurity(right) + impurity(~right), tried, threshold))
    if not splits:
        return totals(True) / weights.sum()
    _, tried, threshold = min(splits)
    right = X[:, order[tried]] > threshold
    child = mix(np.uint64((int(seed) + 1 + int(right[sample])) % 2**64))
    return plain_tree(engine, mask, weights * (right == right[sample]), child, sample)


def voters(engine):
    """Each tree's weights and seed, and the samples it votes on."""
    weights, seeds, starts, held_out = engine.trees
    return zip(weights, seeds, np.split(held_out, starts[1:-1]), strict=True)


def plain_predictions(engine, mask):
    votes = np.zeros((len(engine.problem.y), engine.problem.n_classes))
    for weights, seed, held in voters(engine):
        for sample in held:
            votes[sample] += plain_tree(engine, mask, weights, seed, sample)
    return votes.argmax(axis=1)


def awkward_problem(seed, n_samples=14):
    """Tied values, repeated samples and genes, a constant gene and rare classes."""
    rng = np.random.default_rng(seed)
    n_genes = rng.choice([3, 12, 40])
    y = rng.permutation(np.r_[0, 1, rng.integers(2 + seed % 4, size=n_samples - 2)])
    X = rng.normal(size=(n_samples, n_genes)) + y[:, None] * rng.random(n_genes)
    X = (X * rng.choice([0.7, 2, 1e4])).round()
    X[:, 0], X[:, 1], X[0] = 7, X[:, 2], X[1]
    masks = rng.random((4, n_genes)) < [[0.02], [0.2], [0.5], [1]]
    masks[np.arange(4), rng.integers(n_genes, size=4)] = True
    folds = [None, 3, np.arange(n_samples) // 2, rng.integers(8, size=n_samples)][seed // 4 % 4]
    return X, y, folds, masks


def noisy_problem(n_samples=40, n_genes=60):
    rng = np.random.default_rng(0)
    y = np.arange(n_samples) % 3
    X = rng.normal(size=(n_samples, n_genes)) + 0.3 * y[:, None]
    return X, y, rng.random((30, n_genes)) < rng.uniform(0.15, 0.7, (30, 1))


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("name", NAMES)
def test_equals_a_plain_reference(name, seed, monkeypatch):
    monkeypatch.setattr(trees, "N_TREES", 4)
    X, y, folds, masks = awkward_problem(seed, 14 if name == "tree" else 10)
    engine = SubsetScorer(name, X, y, folds, random_state=seed).engine
    expected = [plain_predictions(engine, mask) for mask in masks]
    np.testing.assert_array_equal(engine.predict(masks), expected)


@pytest.mark.parametrize("name", NAMES)
def test_deep_trees_equal_the_reference(name, monkeypatch):
    """Their small nodes sort their own samples, here over two words of bits and with ties."""
    monkeypatch.setattr(trees, "N_TREES", 1)
    X, y, _ = noisy_problem(80, 4)
    engine, mask = SubsetScorer(name, X.round(), y, folds=2).engine, np.ones(4, dtype=bool)
    np.testing.assert_array_equal(engine.predict(mask[None])[0], plain_predictions(engine, mask))


def test_tree_equals_the_reference_on_raw_intensities():
    data = genesel.load("armstrong-bundled")
    engine = SubsetScorer("tree", data.X.iloc[::3, :24], data.y.iloc[::3], folds=4).engine
    mask = np.arange(24) % 2 == 0
    np.testing.assert_array_equal(engine.predict(mask[None])[0], plain_predictions(engine, mask))


@pytest.mark.parametrize("name", NAMES)
def test_subsets_without_any_ranked_gene(name):
    """The genes that fill each node's ranking are all missing from the subset."""
    X, y, _ = noisy_problem(12, 30)
    X[:, :20] += 9 * y[:, None]
    mask = np.arange(30) >= 20
    engine = SubsetScorer(name, X, y, folds=2).engine
    engine.predict(np.ones((1, 30), dtype=bool))
    np.testing.assert_array_equal(engine.predict(mask[None])[0], plain_predictions(engine, mask))


def test_tree_equals_scikit_learn_where_no_genes_can_tie():
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=50)
    X = (3 * rng.normal(size=(50, 6)) + 2 * y[:, None]).round()
    ours = SubsetScorer("tree", X, y, folds=5)
    plain = SubsetScorer(make_classifier("tree"), X, y, folds=5)
    for mask in np.eye(6, dtype=bool):
        np.testing.assert_array_equal(ours.predict(mask), plain.predict(mask))


@pytest.mark.parametrize("name", NAMES)
def test_agrees_with_scikit_learn_in_distribution(name, monkeypatch):
    """Over seeds, each sample gets each label as often. A lone tree hides no bias in a vote."""
    monkeypatch.setattr(trees, "N_TREES", 1)
    data = genesel.load("khan-bundled")
    X, y = data.X.to_numpy()[::3, :100], data.y.factorize()[0][::3]
    held, mask, seeds = np.arange(len(y)) % 2 == 0, np.arange(100) % 2 == 0, 400
    ours = [SubsetScorer(name, X, y, held, seed).predict(mask)[held] for seed in range(seeds)]
    train, test = X[~held][:, mask], X[held][:, mask]
    if name == "tree":
        fitted = [make_classifier(name, seed).fit(train, y[~held]) for seed in range(seeds)]
    else:
        fitted = make_classifier(name).set_params(n_estimators=seeds).fit(train, y[~held])
    theirs = [tree.predict(test) for tree in fitted]
    a, b = (
        np.eye(y.max() + 1)[np.array(calls, dtype=int)].mean(axis=0) for calls in (ours, theirs)
    )
    assert (b.max(axis=1) < 0.9).sum() >= 3, "the seed must matter for this to test anything"
    standard_error = np.sqrt((a + b) * (2 - a - b) / 2 / seeds)
    assert (np.abs(a - b) <= 4 * standard_error).all()


@pytest.mark.parametrize("name", ["bagging", "forest"])
def test_shared_trees_vote_as_a_refitted_ensemble_does(name):
    X, y, _ = noisy_problem(18, 9)
    mask, seeds = np.ones(9, dtype=bool), range(20)
    ours = np.array([SubsetScorer(name, X, y, random_state=seed).predict(mask) for seed in seeds])
    clear = 0
    for sample in range(0, 18, 2):
        train = np.arange(18) != sample
        model = make_classifier(name).fit(X[train], y[train])
        second, first = np.sort(model.predict_proba(X[[sample]])[0])[-2:]
        if first - second > 0.25:
            clear += 1
            assert (ours[:, sample] == model.predict(X[[sample]])).mean() >= 0.8
    assert clear >= 3


def test_tied_genes_win_equally_often():
    """Three genes split the training samples perfectly, and each sends its own sample astray."""
    y = np.r_[np.arange(8) % 2, 0, 0, 0]
    X = np.vstack([np.tile(y[:8, None], 3), np.eye(3)])
    folds, mask = np.arange(11) >= 8, np.ones(3, dtype=bool)
    wins = sum(SubsetScorer("tree", X, y, folds, seed).predict(mask)[8:] for seed in range(150))
    assert wins.sum() == 150
    assert chisquare(wins).pvalue > 0.001


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "folds",
    [
        None,
        5,
        np.arange(40) // 2,
        np.r_[np.arange(20), np.arange(20) // 2 + 20] % 27,
        np.arange(40) > 0,
    ],
)
def test_every_sample_has_its_votes_from_trees_that_never_saw_its_fold(name, folds):
    X, y, _ = noisy_problem()
    engine = SubsetScorer(name, X, y, folds).engine
    fold_of, n_votes = engine.problem.folds, np.zeros(40)
    for weights, _, held in voters(engine):
        n_votes[held] += 1
        for sample in held:
            mates = fold_of == fold_of[sample]
            assert not weights[mates].any()
            assert weights.sum() == (~mates).sum()
    assert (n_votes == (1 if name == "tree" else RandomForestClassifier().n_estimators)).all()


@pytest.mark.parametrize("name", NAMES)
def test_a_patients_labels_and_other_samples_do_not_change_its_call(name):
    X, y, masks = noisy_problem()
    patients = np.arange(40) // 2
    before = SubsetScorer(name, X, y, patients).engine.predict(masks)
    X[1], y[:2] = -X[1], 2
    after = SubsetScorer(name, X, y, patients).engine.predict(masks)
    np.testing.assert_array_equal(before[:, 0], after[:, 0])
    assert (before != after).any()


def test_leave_one_out_shares_its_trees():
    X, y, _ = noisy_problem(72)
    assert len(SubsetScorer("bagging", X, y).engine.trees.seeds) < 400


@pytest.mark.parametrize("name", NAMES)
def test_the_cache_is_bounded_and_changes_no_answer(name, monkeypatch):
    X, y, masks = noisy_problem()
    roomy = SubsetScorer(name, X, y).engine
    expected = roomy.predict(masks)
    np.testing.assert_array_equal(roomy.predict(masks[::-1].copy())[::-1], expected)

    monkeypatch.setattr(trees, "CACHE_BYTES", 60_000)
    monkeypatch.setattr(trees, "BATCH", 7)
    cramped = SubsetScorer(name, X, y).engine
    np.testing.assert_array_equal(cramped.predict(masks), expected)
    (cache,) = cramped._idle_caches
    assert cache.nodes.nbytes + cache.splits.nbytes + cache.table.nbytes <= 60_000
    assert roomy._idle_caches[0].counters[0] > 2 * len(cache.nodes)


def test_threads_may_share_a_scorer():
    X, y, masks = noisy_problem()
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(SubsetScorer("forest", X, y).score, masks))
    np.testing.assert_array_equal(np.ravel(scores), SubsetScorer("forest", X, y).score(masks))


@pytest.mark.parametrize("name", NAMES)
def test_a_forward_step_equals_its_masks(name, monkeypatch):
    monkeypatch.setattr(trees, "BATCH", 7)
    X, y, _ = noisy_problem(20, 20)
    masks = np.eye(20, dtype=bool)[2:] | (np.arange(20) < 2)
    scorer = SubsetScorer(name, X, y)
    np.testing.assert_array_equal(scorer.score_additions([0, 1], range(2, 20)), scorer.score(masks))
