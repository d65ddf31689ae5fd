"""Hijazi and Chan's protocol: ReliefF's top tenth, then a genetic algorithm."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from ..dataset import Dataset
from ..errors import check_choice, check_count
from ..evaluation import Runner
from ..genes import load_network, resolve
from ..genes.identifiers import species_of
from ..genes.species import HUMAN
from ..selection.genetic import GeneticSelector
from ..selection.network import ColumnNetwork
from ..selection.relieff import ReliefF
from .ga_tables import Outcome, generations, named_genes, pool_genes, thinned
from .results import Results, tabulate
from .splits import (
    Search,
    Split,
    Values,
    leave_one_out,
    make_splits,
    observed,
    predict_held_out,
    seed_for,
)

NEIGHBORS = ("1nn", "3nn", "5nn")
SVMS = ("svm-linear", "svm-poly", "svm-rbf", "svm-sigmoid")
ENSEMBLES = ("bagging", "forest")
CLASSIFIERS = ("tree", *NEIGHBORS, *SVMS, *ENSEMBLES)
WORKING = ("tree", *NEIGHBORS, "svm-linear", "svm-poly")  # the other kernels fail on raw values
CONTROLLED = (*NEIGHBORS, "svm-linear")
# Each method's pool of genes, and the classifiers that the protocol tries on it.
METHODS = {
    "ga": ("relieff", CLASSIFIERS),
    "ga-network": ("network", CLASSIFIERS),
    "ga-random": ("random", CONTROLLED),
    "ga-scaled": ("relieff", SVMS),
    "ga-no-signal": ("relieff", NEIGHBORS),
    "pca": ("all", CLASSIFIERS),
    "relieff": ("relieff", CLASSIFIERS),
    "pca-scaled": ("all", SVMS),
    "relieff-scaled": ("relieff", SVMS),
}


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's, except for one run of each ensemble in place of ten."""

    classifiers: tuple[str, ...] = CLASSIFIERS
    population_size: int = 100
    generations: int = 100
    runs: int = 10
    ensemble_runs: int = 1
    ensembles_held_out: bool = False
    min_evidence: int = 2
    folds: int = 5
    shuffles: int = 5
    preprocess: bool | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        names = [self.classifiers] if isinstance(self.classifiers, str) else self.classifiers
        for name in names:
            check_choice("classifier", name, CLASSIFIERS)
        chosen = tuple(name for name in CLASSIFIERS if name in names)
        object.__setattr__(self, "classifiers", chosen or CLASSIFIERS)
        for name in ("population_size", "generations", "runs", "ensemble_runs", "min_evidence"):
            check_count(name, getattr(self, name))

    @property
    def reduced(self) -> bool:
        """Whether the search is smaller than the paper's."""
        budget = ("population_size", "generations", "runs")
        return any(getattr(self, name) < getattr(Settings, name) for name in budget)


class Job(NamedTuple):
    method: str
    classifier: str
    split: int
    run: int


@dataclass(frozen=True)
class Shared:
    """What every job needs. How many jobs there are is left out, so more reuse the saved ones."""

    X: np.ndarray
    splits: list[Split]
    pools: list[dict[str, np.ndarray]]
    population_size: int
    generations: int
    seed: int


def run(
    data: Dataset,
    settings: Settings | None = None,
    runner: Runner | None = None,
    network: str | None = None,
    identities: pd.DataFrame | None = None,
) -> Results:
    """Every experiment of the paper on one dataset, each also inside held-out folds.

    Parameters
    ----------
    data : Dataset
    settings : Settings, optional
    runner : Runner, optional
        Where the work runs and its pieces are kept.
    network : path, optional
        A file for `load_network`, in place of the bundled BioGRID.
    identities : DataFrame, optional
        What `genes.resolve` makes of the genes, if its defaults will not do.
    """
    settings, runner = settings or Settings(), runner or Runner()
    X = data.X.to_numpy()
    splits = make_splits(
        data, settings.folds, settings.shuffles, settings.preprocess, settings.seed
    )
    rankings = [_rank(X, split) for split in splits]
    pools = [{"relieff": ranks.index.to_numpy()[: max(1, len(ranks) // 10)]} for ranks in rankings]
    identities = resolve(data) if identities is None else identities
    note = "The bundled network is human, and these genes are not."
    if network or species_of(identities) == HUMAN:
        edges = load_network(network or None, species_of(identities)).for_genes(identities)
        note = edges.describe()
        for pool, ranks, split in zip(pools, rankings, splits, strict=True):
            if edges.usable and split.kind != "shuffled":
                pool |= _widened(edges, pool["relieff"], ranks.index, split, settings)
    shared = Shared(X, splits, pools, settings.population_size, settings.generations, settings.seed)
    outcomes = runner.map(_search, shared, _jobs(shared, settings), f"ReliefF + GA on {data.name}")
    genes = pool_genes(data, pools[0]["relieff"], outcomes)
    return tabulate(
        "relieff-ga",
        data,
        settings,
        splits,
        [outcome.search for outcome in outcomes],
        note,
        ranking=thinned(rankings[0]),
        generations=generations(outcomes),
        pool_genes=genes,
        named_genes=named_genes(data, identities, rankings[0], pools[0], genes),
    )


def _treated(X: np.ndarray, split: Split, scaled: bool = False) -> Values:
    values = split.values(X)
    return values.z_scored() if scaled or split.preprocessor else values


def _rank(X: np.ndarray, split: Split) -> pd.Series:
    """ReliefF's weights, best first, indexed by the dataset's columns."""
    values = _treated(X, split)
    weights = ReliefF(n_neighbors=5).fit(values.train, split.y).scores_
    return pd.Series(weights, index=values.columns).sort_values(ascending=False, kind="stable")


def _widened(
    edges: ColumnNetwork, pool: np.ndarray, kept: pd.Index, split: Split, settings: Settings
) -> dict[str, np.ndarray]:
    """The pool with its neighbours among the kept genes, and with as many random ones instead."""
    allowed = np.isin(np.arange(len(edges.nodes)), kept)
    seed = seed_for(settings.seed, "control", split.kind, split.number)
    return {
        name: edges.widen(pool, settings.min_evidence, name == "random", seed, allowed)
        for name in ("network", "random")
    }


def _jobs(shared: Shared, settings: Settings) -> list[Job]:
    """The slow ensembles come first, so that no worker is left with one at the end."""
    jobs = []
    for method, (pool, classifiers) in METHODS.items():
        already_scaled = method.endswith("-scaled") and shared.splits[0].preprocessor
        if already_scaled or (pool != "all" and pool not in shared.pools[0]):
            continue
        for classifier in (name for name in classifiers if name in settings.classifiers):
            ensemble = classifier in ENSEMBLES
            runs = settings.ensemble_runs if ensemble else settings.runs
            jobs += [
                Job(method, classifier, 0, run) for run in range(runs if _is_ga(method) else 1)
            ]
            if method != "ga-no-signal" and (settings.ensembles_held_out or not ensemble):
                jobs += _once_per_split(shared, "fold", method, classifier)
    jobs += _once_per_split(shared, "shuffled", "ga", "1nn")
    return sorted(jobs, key=lambda job: not (job.classifier in ENSEMBLES and _is_ga(job.method)))


def _once_per_split(shared: Shared, kind: str, method: str, classifier: str) -> list[Job]:
    splits = enumerate(shared.splits)
    return [Job(method, classifier, index, 0) for index, split in splits if split.kind == kind]


def _is_ga(method: str) -> bool:
    return method.startswith("ga")


def _search(shared: Shared, job: Job) -> Outcome:
    split = shared.splits[job.split]
    seed = seed_for(shared.seed, job.method, job.classifier, split.kind, split.number, job.run)
    history = frequencies = None
    with observed() as facts:
        values = _pool_values(shared, job)
        facts |= {"run": job.run, "pool_size": len(values.columns)}
        if _is_ga(job.method):
            selector = _evolved(shared, job, values.train, seed)
            values = values.take(np.sort(selector.order_))
            facts["search_score"] = selector.search_score_
            if selector.stop_at is None:
                history, frequencies = selector.history_, selector.frequencies_
                facts["population_mean"] = history["mean"].iloc[-1]
        else:
            facts["search_score"] = leave_one_out(job.classifier, values.train, split.y, seed)
        facts["n_genes"] = len(values.columns)
        predicted = predict_held_out(job.classifier, values, split, seed)
    search = Search(job.method, job.classifier, split, facts, values.columns, predicted)
    return Outcome(search, history, frequencies)


def _pool_values(shared: Shared, job: Job) -> Values:
    """The method's pool of genes, or every principal component."""
    split, scaled = shared.splits[job.split], job.method.endswith("-scaled")
    values = _treated(shared.X, split, scaled)
    if (pool := METHODS[job.method][0]) != "all":
        return values.take(np.searchsorted(values.columns, shared.pools[job.split][pool]))
    components = PCA(min(len(values.train) - 1, len(values.columns)), svd_solver="full")
    values = values.through(components.fit(values.train))
    # A few components hold the variance of all genes, which the kernels' gamma does not expect.
    spread = (values.train.std() or 1) if scaled or split.preprocessor else 1
    return Values(values.train / spread, values.test / spread, values.columns)


def _evolved(shared: Shared, job: Job, X: np.ndarray, seed: int) -> GeneticSelector:
    split = shared.splits[job.split]
    no_signal = job.method == "ga-no-signal"
    # Only these runs are read for more than their best individual.
    whole = (no_signal or job.method == "ga") and split.kind == "all"
    return GeneticSelector(
        classifier=job.classifier,
        population_size=shared.population_size,
        generations=shared.generations,
        stop_at=None if whole and job.classifier not in ENSEMBLES else 1.0,
        random_state=seed,
    ).fit(X, np.random.default_rng(seed).permutation(split.y) if no_signal else split.y)
