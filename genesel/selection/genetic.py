"""A genetic algorithm over subsets of genes (Hijazi and Chan)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..dataset import align
from ..errors import check_count
from ..scoring import SubsetScorer, fold_codes
from ..scoring.scorer import seed_from
from .base import Selector, check_share, controlled_genes, training_data
from .ftest import f_order

SIZE_COST = 1e-12  # for each gene: too little to outweigh one sample, so it only breaks ties


@dataclass(frozen=True)
class Breeder:
    """Makes individuals: rows of `n_free` searched bits, at most `room` on, then forced ones."""

    rng: np.random.Generator
    n_free: int
    n_forced: int
    room: int
    settings: "GeneticSelector"

    @property
    def density(self) -> float:
        """The share of bits that are on when nothing selects."""
        return min(0.5, self.room / self.n_free) if self.room else 0.0

    def founders(self, count: int) -> np.ndarray:
        population = np.ones((count, self.n_free + self.n_forced), dtype=bool)
        population[:, : self.n_free] = self.rng.random((count, self.n_free)) < self.density
        # A search must have something to score, however small the pool or the population.
        empty = np.flatnonzero(~population.any(axis=1))
        population[empty, self.rng.integers(population.shape[1], size=len(empty))] = True
        self._trim(population)
        return population

    def children(self, population: np.ndarray, fitness: np.ndarray, count: int) -> np.ndarray:
        rivals = self.rng.integers(len(population), size=(count, self.settings.tournament_size))
        children = population[rivals[np.arange(count), fitness[rivals].argmax(axis=1)]]
        cuts = self.rng.integers(self.n_free + 1, size=(count // 2, 2))
        cuts[self.rng.random(len(cuts)) >= self.settings.crossover_rate] = 0
        for pair, (start, stop) in enumerate(np.sort(cuts).tolist()):
            between = children[2 * pair : 2 * pair + 2, start:stop]
            between[:] = between[::-1]
        if self.settings.prefer_small and self.room:
            self._shed(children)
        elif self.density == 0.5:
            self._flip(children, self.settings.mutation_rate)
        elif self.room and self.settings.mutation_rate:
            self._exchange(children)
        self._trim(children)
        return children

    def _exchange(self, children: np.ndarray) -> None:
        """Mutation under a cap: a full subset loses as many genes as it gains, one or more.

        Equal odds for every bit would swamp a small subset, and a lower rate breeds mostly clones.
        """
        loss = max(self.settings.mutation_rate, 1 / self.room)
        held = self._held(children)
        self._flip(children, loss * self.density / (1 - self.density))
        children[held] = self.rng.random(len(held[0])) >= loss

    def _shed(self, children: np.ndarray) -> None:
        """Mutation towards small subsets: each child loses up to half its genes, and gains one.

        Flipping every bit with equal odds would pull each subset back to half of the genes.
        """
        rows, genes = self._held(children)
        loss = self.rng.random(len(children)) / 2
        children[rows, genes] = self.rng.random(len(rows)) >= loss[rows]
        self._flip(children, min(1 / self.n_free, 0.5))

    def _held(self, population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns of the free bits that are on; several times faster than `nonzero`."""
        return np.divmod(np.flatnonzero(population[:, : self.n_free]), self.n_free)

    def _flip(self, children: np.ndarray, rate: float) -> None:
        """Flip each free bit with probability `rate`, drawing the gaps rather than every bit."""
        done, bits = 0, len(children) * self.n_free
        while rate > 0 and done < bits:
            waits = self.rng.standard_exponential(int(1.02 * rate * (bits - done)) + 64)
            scale = -1 / np.log1p(-rate) if rate < 1 else 0.0
            places = done - 1 + np.cumsum(np.minimum(waits * scale, bits).astype(int) + 1)
            children[np.divmod(places[places < bits], self.n_free)] ^= True
            done = places[-1] + 1

    def _trim(self, population: np.ndarray) -> None:
        """Drop random genes from individuals over the cap."""
        if self.room < self.n_free:
            rows, genes = self._held(population)
            shuffled = np.argsort(rows + self.rng.random(len(rows)) / 2)
            surplus = shuffled[np.arange(len(rows)) - np.searchsorted(rows, rows) >= self.room]
            population[rows[surplus], genes[surplus]] = False


def _judged(codes: np.ndarray, groups: Any, most: int, seed: int) -> np.ndarray:
    """The rows of at most about `most` samples: whole patients, and at least two of each class."""
    if most >= len(codes):
        return np.arange(len(codes))
    patients = fold_codes(None, codes, groups)
    luck = np.random.default_rng(seed).permutation(len(codes))[patients]
    places = pd.Series(luck).groupby(codes)
    drawn = (places.rank(pct=True) <= most / len(codes)) | (places.rank(method="dense") <= 2)
    return np.flatnonzero(np.isin(patients, patients[drawn.to_numpy()]))


@dataclass(eq=False, repr=False)
class GeneticSelector(Selector):
    """Evolves subsets of genes towards the best cross-validated accuracy.

    The defaults are the paper's. Its fitness has no size term, so without `prefer_small` or
    `max_features` the answer holds about half of the genes. Filter them first, as with `ReliefF`.

    Parameters
    ----------
    classifier : str or scikit-learn classifier, default "1nn"
    population_size : int, default 100
    generations : int, default 100
        Rounds of breeding after the random generation 0.
    tournament_size : int, default 2
        Each parent is the fittest of this many individuals, drawn at random.
    elite_share : float, default 0.1
        The fittest share of each generation, which lives on unchanged.
    crossover_rate : float, default 0.6
        The probability that two parents swap the genes between two random points.
    mutation_rate : float, default 0.05
        The probability that each bit of a child flips. With `max_features` under half of the
        genes, a child instead exchanges this share of its genes, and at least one on average.
    prefer_small : bool, default False
        Of equally accurate individuals the smaller is the fitter, so the search goes on after a
        perfect score. Mutation then drops up to half of a child's genes, and adds one on average.
    patience : int or None, default None
        Stop after this many generations in a row without a better or a smaller answer.
    stop_at : float or None, default None
        Stop once the search score reaches this; 1.0 stops at a perfect score.
    max_features : int or None, default None
        No individual ever holds more genes than this, forced ones included.
    max_samples : int or None, default None
        Judge fitness on about this many samples, drawn once by class and patient. The time of
        nearest neighbours and SVMs grows with the square of their number.
    include, exclude : list of gene names or column numbers, optional
        Genes in every individual, and genes in none.
    cv : None, int, array or splitter, default None
        The folds of the fitness; None leaves out one sample, or one patient.
    random_state : int, default 0

    Attributes
    ----------
    order_ : array of int
        The columns of the fittest individual (the smallest, on a tie): forced genes, then the
        rest by falling frequency.
    search_score_ : float
        Its accuracy. The search maximised this, so it is optimistic.
    history_ : DataFrame
        A row per "generation": "best" and "mean" fitness, and the best individual's "n_genes".
    frequencies_ : array of shape (genes,)
        The share of individuals, over all generations, that held each gene.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(30, 20))
    >>> X[15:, 7] += 9
    >>> GeneticSelector(max_features=1).fit(X, [0] * 15 + [1] * 15).order_
    array([7])
    """

    classifier: str | BaseEstimator = "1nn"
    _: KW_ONLY
    population_size: int = 100
    generations: int = 100
    tournament_size: int = 2
    elite_share: float = 0.1
    crossover_rate: float = 0.6
    mutation_rate: float = 0.05
    prefer_small: bool = False
    patience: int | None = None
    stop_at: float | None = None
    max_features: int | None = None
    max_samples: int | None = None
    cv: Any = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Run the search. Samples that share a value of `groups` are held out together."""
        self._check_parameters()
        groups, cv = align(groups, X, "groups"), align(self.cv, X, "folds")
        X, codes, classes = training_data(self, X, y)
        forced, is_free = controlled_genes(self, self.max_features)
        seed = seed_from(self.random_state)
        # Chance acts on positions, so give the genes an order that X's columns do not set.
        ranked = f_order(X, codes)
        free = ranked[is_free[ranked]]
        columns = np.concatenate([free, forced])
        folds = fold_codes(cv, codes, groups, seed)
        rows = _judged(codes, groups, self.max_samples or len(X), seed)
        values = X[np.ix_(rows, columns)]
        scorer = SubsetScorer(self.classifier, values, classes[codes[rows]], folds[rows], seed)
        room = min(len(columns), self.max_features or len(columns)) - len(forced)
        breeder = Breeder(np.random.default_rng(seed), len(free), len(forced), room, self)
        best, shares = self._evolve(scorer, breeder)
        self.frequencies_ = np.zeros(X.shape[1])
        self.frequencies_[columns] = shares
        chosen = free[best[: len(free)]]
        by_frequency = np.argsort(-self.frequencies_[chosen], kind="stable")
        self.order_ = np.concatenate([forced, chosen[by_frequency]])
        return self

    def _evolve(self, scorer: SubsetScorer, breeder: Breeder) -> tuple[np.ndarray, np.ndarray]:
        """The best individual of the run, and the share of all individuals holding each gene."""
        n_elites = min(round(self.elite_share * self.population_size), self.population_size - 1)
        population = breeder.founders(self.population_size)
        fitness = scorer.score(population)
        counts = np.zeros(population.shape[1], dtype=np.int64)
        history: list[tuple[int, float, float, int]] = []
        record, found = (-1.0, 0), 0
        while True:
            generation, sizes = len(history), population.sum(axis=1, dtype=np.int32)
            counts += population.sum(axis=0, dtype=np.int32)
            leader = np.lexsort((sizes, -fitness))[0]
            history.append((generation, fitness[leader], fitness.mean(), sizes[leader]))
            if sizes[leader] and (standing := (fitness[leader], -sizes[leader])) > record:
                best, record, found = population[leader], standing, generation
            reached = self.stop_at is not None and record[0] >= self.stop_at
            if reached or generation == self.generations or generation - found == self.patience:
                break
            merit = fitness - SIZE_COST * sizes if self.prefer_small else fitness
            elites = np.argsort(-merit, kind="stable")[:n_elites]
            children = breeder.children(population, merit, len(population) - n_elites)
            population = np.concatenate([population[elites], children])
            fitness = np.concatenate([fitness[elites], scorer.score(children)])
        self.search_score_ = float(record[0])
        self.history_ = pd.DataFrame(history, columns=["generation", "best", "mean", "n_genes"])
        return best, counts / (len(history) * len(population))

    def _check_parameters(self) -> None:
        check_count("population_size", self.population_size, 2)
        check_count("generations", self.generations, 0)
        check_count("tournament_size", self.tournament_size)
        for name, least in (("max_features", 1), ("patience", 1), ("max_samples", 2)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        shares = ["elite_share", "crossover_rate", "mutation_rate"]
        for name in shares if self.stop_at is None else [*shares, "stop_at"]:
            check_share(name, getattr(self, name))
