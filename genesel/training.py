"""What a method sees of one fold, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .errors import GeneselError
from .preprocessing import Preprocessor
from .selection.network import ColumnNetwork
from .selection.relieff import ReliefF

LARGE_COHORT = 200
HUGE_COHORT = 2000
RANKED_GENES = 10


@dataclass(frozen=True)
class Budget:
    """How hard to search. The defaults are the papers' own, and suit up to 200 samples."""

    repeats: int = 5
    permutations: int = 99
    inner_folds: int | None = None
    population: int = 100
    generations: int = 100
    genetic_pool: int | None = None
    mice_pool: int | None = None

    @classmethod
    def for_cohort(cls, n_samples: int) -> "Budget":
        """Leave-one-out searches grow with the square of the cohort, which needs them less."""
        if n_samples <= LARGE_COHORT:
            return cls()
        return cls(
            repeats=2 if n_samples <= HUGE_COHORT else 1,
            permutations=39,
            inner_folds=5,
            population=30,
            generations=15,
            genetic_pool=500,
            mice_pool=30,
        )

    def describe(self) -> str:
        """The rule in words, or nothing where the papers' settings hold."""
        if self.inner_folds is None:
            return ""
        return (
            f"With more than {LARGE_COHORT} samples, searches use {self.inner_folds} inner folds "
            f"in place of leave-one-out, the genetic algorithm runs {self.population} subsets for "
            f"{self.generations} generations on ReliefF's best {self.genetic_pool} genes at most, "
            f"and MICE's pool stops at {self.mice_pool} genes. Unless set, repeats fall to "
            f"{self.repeats} and label shuffles to {self.permutations}."
        )


@dataclass(frozen=True)
class Settings:
    """What holds for every method and fold. Genes are columns of the whole matrix."""

    budget: Budget
    scale: str | None = None
    n_genes: int | None = None
    max_genes: int | None = None
    include: tuple[int, ...] = ()
    exclude: tuple[int, ...] = ()
    reference_genes: int = 0
    normalise: bool | None = None
    network: ColumnNetwork | None = None

    @property
    def cap(self) -> int | None:
        """The most genes that any method may use."""
        return self.n_genes or self.max_genes

    @property
    def ranked_genes(self) -> int:
        """How many genes a plain ranking keeps."""
        size = self.n_genes or min(RANKED_GENES, self.max_genes or RANKED_GENES)
        return max(size, len(self.include))

    def controls(self, ids: pd.Index) -> dict[str, Any]:
        """What the user asked of the genes, for a record of the run."""
        return {
            "n_genes": self.n_genes,
            "max_genes": self.max_genes,
            "include": list(ids[list(self.include)]),
            "exclude": list(ids[list(self.exclude)]),
            "reference_genes": self.reference_genes,
            "normalise": self.normalise,
        }

    def preprocessor(self) -> Preprocessor:
        return Preprocessor(
            self.scale,
            normalise=self.normalise,
            reference_genes=self.reference_genes,
            keep=list(self.include),
        )


class Training:
    """One fold's training samples, preprocessed. Work that methods share is done once."""

    def __init__(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, settings: Settings, seed: int
    ) -> None:
        self.y = np.unique(y, return_inverse=True)[1]
        self.groups, self.settings, self.seed = groups, settings, seed
        self.preprocessor = settings.preprocessor().fit(X, self.y)
        measured = np.flatnonzero(self.preprocessor.support_)
        self._allowed = ~np.isin(measured, settings.exclude)
        self.columns = measured[self._allowed]
        if not len(self.columns):
            raise GeneselError("No gene is left to choose from after filtering and exclude.")
        self.include = np.searchsorted(self.columns, settings.include).tolist()
        self.log = self.preprocess(X)

    def preprocess(self, X: np.ndarray) -> np.ndarray:
        """Log-scale values of `columns`, for any samples."""
        values = self.preprocessor.transform(X)
        return values if self._allowed.all() else values[:, self._allowed]

    def standardise(self, log: np.ndarray, genes: Any) -> np.ndarray:
        """Some genes of `preprocess`'s output, z-scored as the training samples were."""
        own = self.log[:, genes]
        spread = own.std(axis=0)
        scaled = log[:, genes] - own.mean(axis=0)
        scaled /= np.where(spread > 1e-12, spread, 1.0)
        return scaled

    @cached_property
    def scaled(self) -> np.ndarray:
        return self.standardise(self.log, slice(None))

    @cached_property
    def relieff_order(self) -> np.ndarray:
        """Every gene, best first."""
        return ReliefF(len(self.columns)).fit(self.log, self.y).order_

    def forced_first(self, order: np.ndarray) -> np.ndarray:
        """A ranking with the forced genes moved to its head."""
        return np.concatenate([self.include, order[~np.isin(order, self.include)]]).astype(int)


@dataclass(frozen=True)
class Choice:
    """A fitted method. Its functions take the output of `Training.preprocess`."""

    genes: np.ndarray  # positions in Training.columns, best first
    probabilities: Callable[[np.ndarray], np.ndarray]
    search_score: float = np.nan
    by_size: Callable[[np.ndarray, Sequence[int]], np.ndarray] | None = None
