"""A checked request to evaluate, as the arrays that workers need."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Dataset, source_id
from ..errors import GeneselError, check_choice, check_count, listing
from ..genes import translate
from ..methods import METHODS
from ..training import Budget, Settings, Training
from .folds import patient_codes


@dataclass(frozen=True, eq=False)
class Study:
    X: np.ndarray
    y: np.ndarray  # codes of the sorted classes
    groups: np.ndarray | None
    settings: Settings

    @classmethod
    def of(
        cls,
        data: Dataset,
        n_genes: int | None,
        max_genes: int | None,
        include: Any,
        exclude: Any,
        reference_genes: int,
        normalise: bool | None,
    ) -> "Study":
        """Check the data against the controls of `evaluate`."""
        if not isinstance(data, Dataset):
            raise GeneselError(
                f"This takes a Dataset, not {type(data).__name__}. "
                "Make one with genesel.load, genesel.read or genesel.Dataset(X, y)."
            )
        codes = np.unique(data.labels.to_numpy(), return_inverse=True)[1]
        settings = Settings(
            Budget.for_cohort(len(data.X)),
            data.scale,
            n_genes,
            max_genes,
            _gene_columns(data, include, "include"),
            _gene_columns(data, exclude, "exclude"),
            reference_genes,
            normalise,
        )
        _check_controls(data, settings)
        groups = None if data.groups is None else patient_codes(data)
        return cls(data.X.to_numpy(), codes, groups, settings)

    def training(self, rows: np.ndarray, seed: int) -> Training:
        """Everything that a method may see: the samples of a boolean mask, and no others."""
        groups = None if self.groups is None else pd.factorize(self.groups[rows])[0]
        X = self.X if rows.all() else self.X[rows]
        return Training(X, self.y[rows], groups, self.settings, seed)

    def for_all_classes(self, probabilities: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Probabilities with a zero for each class that the training `rows` lacked."""
        full = np.zeros((*probabilities.shape[:-1], self.y.max() + 1))
        full[..., np.unique(self.y[rows])] = probabilities
        return full


def checked_methods(methods: str | Iterable[str]) -> tuple[str, ...]:
    """Method names, each once, from a list or from text with commas."""
    names = methods.replace(",", " ").split() if isinstance(methods, str) else list(methods)
    if not names:
        raise GeneselError(f"No method was given. Choose from: {', '.join(METHODS)}.")
    for name in names:
        check_choice("method", name, METHODS)
    return tuple(dict.fromkeys(names))


def _gene_columns(data: Dataset, genes: Any, parameter: str) -> tuple[int, ...]:
    """The columns of `include` or `exclude`, whose genes are named by id or by symbol.

    Banning a gene bans every probe of it. A gene that is forced in must be one column.
    """
    if genes is None:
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
    if both := sorted(set(settings.include) & set(settings.exclude)):
        raise GeneselError(
            f"These genes are in both include and exclude: {listing(data.X.columns[both])}."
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
    available = data.X.shape[1] - len(settings.exclude)
    if (settings.n_genes or 0) > available:
        raise GeneselError(
            f"n_genes is {settings.n_genes}, but there are {available} to choose from."
        )
