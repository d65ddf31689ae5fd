"""Genes that were named beforehand: read from a file, found in a Dataset and weighted afresh."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..dataset import Dataset, source_id
from ..engine.training import Fitted, Training
from ..errors import GeneselError, counted, listing
from ..genes import translate
from ..io import read_text
from ..io.cells import Grid, cleaned
from .selected import BestGenes, fit_best

_HEADINGS = ("gene", "genes", "symbol", "id", "probe")


def read_genes(path: Path) -> list[str] | pd.Series:
    """A file's one column of genes, or its two of genes and weights. A heading is optional."""
    grid = Grid.of_lines(read_text(path).split("\n"))
    table = pd.DataFrame([cleaned(cells) for _, cells in grid.rows_from(0)])
    table = pd.DataFrame(table.loc[:, table.fillna("").ne("").any()].to_numpy())
    if table.shape[1] not in (1, 2):
        raise GeneselError("It must have a column of genes, and at most one more, of weights.")
    if table.shape[1] == 1:
        return list(table[0][int(table.iat[0, 0].casefold() in _HEADINGS) :])
    weights = table.set_index(0)[1].str.replace(",", ".").str.replace("−", "-")
    return weights.iloc[int(str(weights.iloc[0])[:1].isalpha()) :]


def called(name: str) -> str:
    """A method's name in a message. "panel" is that of whatever is put to the test."""
    return "the signature" if name == "panel" else repr(name)


@dataclass(frozen=True, eq=False)
class GeneList:
    """Genes that were named beforehand. As a method, the plain model weighs all their probes."""

    probes: dict[str, list[int]]  # the columns that measure each gene that is there
    notes: list[str]  # on the others

    def __call__(self, training: Training) -> Fitted:
        return fit_listed(training, pd.unique(np.concatenate(list(self.probes.values()))))

    def unused(self, chosen: np.ndarray) -> list[str]:
        """The genes that have none of their columns among the chosen."""
        return [gene for gene, own in self.probes.items() if not np.isin(own, chosen).any()]


def find_genes(name: str, weights: pd.Series, data: Dataset, every: bool = False) -> GeneList:
    """It takes `every` gene of the weights, or else more than half of them and of their weight."""
    wanted, ids = list(weights.index), data.X.columns
    copies = ids.groupby(ids.map(source_id))
    others = [gene for gene in wanted if gene not in ids]
    probes = {gene: list(copies.get(gene, [gene])) for gene in wanted}
    probes |= translate(others, data) if others else {}
    absent, sizes = [gene for gene in wanted if not probes[gene]], weights.abs()
    among = f"{counted(len(wanted), 'gene')} of {called(name)}"
    lacks = f"{data.name} lacks {len(absent)} of the {among}"
    half_gone = 2 * len(absent) >= len(wanted) or 2 * sizes[absent].sum() >= sizes.sum()
    if half_gone or (every and absent):
        raise GeneselError(
            f"{lacks}, and it cannot be scored without {listing(absent, 20)}. "
            f"Its ids look like {listing(ids[:3])}."
        )
    found = {gene: ids.get_indexer(probes[gene]).tolist() for gene in wanted if probes[gene]}
    note = f"{lacks}, which is scored without {listing(absent, 20)}."
    return GeneList(found, [note] if absent else [])


def fit_listed(training: Training, columns: np.ndarray) -> Fitted:
    """The plain model on those of some columns of the whole matrix that may be chosen."""
    if not len(usable := columns[np.isin(columns, training.columns)]):
        raise GeneselError(
            f"None of {listing(training.data.X.columns[columns])} can be used: "
            "they are barely detected, constant, mostly missing or excluded."
        )
    return fit_best(training, BestGenes(np.searchsorted(training.columns, usable)))
