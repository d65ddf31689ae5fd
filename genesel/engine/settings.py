"""What the user asks of the genes, and how hard to search."""

from collections.abc import Sized
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..dataset import Dataset, source_id
from ..errors import GeneselError, check_count, listing
from ..genes import resolve, translate
from ..genes.identifiers import best_names
from ..genes.measurable import measurable_columns
from ..preprocessing import Preprocessor, scale_of
from ..preprocessing.anchor import check_anchored
from ..preprocessing.references import BROAD_PROFILE
from ..selection.network import ColumnNetwork

LARGE_COHORT = 200
HUGE_COHORT = 2000
RANKED_GENES = 10


@dataclass(frozen=True)
class Budget:
    """How hard to search. The defaults are the papers' own, and suit up to 200 samples."""

    repeats: int = 5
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
            f"{self.repeats}."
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
    reference_genes: int | tuple[int, ...] = 0
    normalise: bool | None = None
    network: ColumnNetwork | None = None
    measurable: tuple[int, ...] | None = None
    symbols: tuple[str, ...] = ()  # of a targeted assay's genes, to find its housekeepers

    @classmethod
    def of(
        cls,
        data: Dataset,
        *,
        n_genes: int | None = None,
        max_genes: int | None = None,
        include: Any = None,
        exclude: Any = None,
        measurable: Any = None,
        reference_genes: Any = 0,
        normalise: bool | None = None,
        preprocess: bool = True,
        directions: bool = True,
    ) -> Self:
        """Check the controls of `evaluate` and `Panel.fit` against the data.

        What the values cannot settle is asked here, once, and not in the middle of some fold.
        Without `directions`, no gene will be said to go up or down, so it matters which genes hold
        still only if some are to be the references.
        """
        if not isinstance(data, Dataset):
            raise GeneselError(
                f"This takes a Dataset, not {type(data).__name__}. "
                "Make one with genesel.load, genesel.read or genesel.Dataset(X, y)."
            )
        targeted = data.X.shape[1] < BROAD_PROFILE and preprocess
        unset = measurable is None or (isinstance(measurable, str | list) and not measurable)
        settings = cls(
            Budget.for_cohort(len(data.X)),
            data.scale,
            n_genes,
            max_genes,
            _gene_columns(data, include, "include"),
            _gene_columns(data, exclude, "exclude"),
            _references(data, reference_genes),
            normalise,
            measurable=None if unset else _positions(measurable_columns(data, measurable)),
            symbols=tuple(best_names(resolve(data))) if targeted else (),
        )
        _check_controls(data, settings)
        scale = preprocess and scale_of(data.X.to_numpy(), data.scale, settings.symbols)
        if scale == "ct" or (targeted and scale == "log"):  # which way is up is settled once
            settings = replace(settings, scale=scale)
        if targeted and data.outcome_columns and (directions or settings.reference_genes):
            X, strata = data.X.to_numpy(), data.outcome.strata
            check_anchored(
                settings.preprocessor().fit(X, strata, data.cohorts), X, strata, data.blocks
            )
        return settings

    def allowed(self, n_columns: int) -> np.ndarray:
        """A mask of the columns that a method may choose."""
        columns = np.arange(n_columns)
        on_platform = self.measurable is None or np.isin(columns, self.measurable)
        return ~np.isin(columns, self.exclude) & on_platform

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
        named = self.reference_genes
        return {
            "n_genes": self.n_genes,
            "max_genes": self.max_genes,
            "include": list(ids[list(self.include)]),
            "exclude": list(ids[list(self.exclude)]),
            "measurable": None if self.measurable is None else len(self.measurable),
            "reference_genes": list(ids[list(named)]) if isinstance(named, tuple) else named,
            "normalise": self.normalise,
        }

    def preprocessor(self) -> Preprocessor:
        return Preprocessor(
            self.scale,
            normalise=self.normalise,
            reference_genes=self.reference_genes,
            keep=list(self.include),
            symbols=self.symbols or None,
            measurable=self.measurable,
        )


def _positions(mask: np.ndarray) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())


def _references(data: Dataset, genes: Any) -> int | tuple[int, ...]:
    """A number of stable genes to find, or the columns of the named ones."""
    if genes is None or isinstance(genes, Sized):
        return _gene_columns(data, genes, "reference_genes") or 0
    check_count("reference_genes", genes, 0)
    return int(genes)


def _gene_columns(data: Dataset, genes: Any, parameter: str) -> tuple[int, ...]:
    """The columns of genes that are named by id or by symbol.

    Banning a gene bans every probe of it. A gene that is forced in must be one column.
    """
    if genes is None or (isinstance(genes, str) and not genes):
        return ()
    names = list(dict.fromkeys(map(str, [genes] if np.isscalar(genes) else genes)))
    ids = data.X.columns
    unknown = [name for name in names if name not in ids]
    matches = translate(unknown, data) if unknown else {}
    if absent := [name for name in unknown if not matches[name]]:
        raise GeneselError(
            f"{parameter} names genes that {data.name} does not have: {listing(absent)}. "
            f"Its gene ids look like {listing(ids[:3])}."
        )
    for name, probes in matches.items():
        if parameter == "include" and len(probes) > 1:
            raise GeneselError(f"{name!r} is measured by {listing(probes)}. Include one of those.")
    found = [probe for name in names for probe in matches.get(name, [name])]
    if parameter == "exclude" and found:
        found += list(ids[ids.map(source_id).isin(found)])
    return tuple(dict.fromkeys(ids.get_indexer(found).tolist()))


def _check_controls(data: Dataset, settings: Settings) -> None:
    """Refuse sizes and gene lists that contradict each other, before any work starts."""
    named = settings.reference_genes if isinstance(settings.reference_genes, tuple) else ()
    for name, columns in (("exclude", settings.exclude), ("reference_genes", named)):
        if len(both := data.X.columns[sorted(set(settings.include) & set(columns))]):
            raise GeneselError(f"These genes are in both include and {name}: {listing(both)}.")
    needed = {*settings.include, *named}
    if settings.measurable is not None and (absent := sorted(needed - set(settings.measurable))):
        raise GeneselError(
            f"These genes are asked for, but are not measurable: {listing(data.X.columns[absent])}."
        )
    for name, size in (("n_genes", settings.n_genes), ("max_genes", settings.max_genes)):
        if size is not None:
            check_count(name, size)
            if len(settings.include) > size:
                raise GeneselError(
                    f"include forces {len(settings.include)} genes in, but {name} is {size}."
                )
    if settings.n_genes and settings.max_genes and settings.n_genes > settings.max_genes:
        raise GeneselError(f"n_genes is {settings.n_genes}, above max_genes, {settings.max_genes}.")
    available = settings.allowed(data.X.shape[1]).sum()
    if (settings.n_genes or 0) > available:
        raise GeneselError(
            f"n_genes is {settings.n_genes}, but there are {available} to choose from."
        )
