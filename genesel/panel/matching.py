"""Finding a panel's genes in a new file, under the same ids or those of another platform."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Dataset, source_id
from ..errors import GeneselError
from ..genes import resolve, translate

# Two such ids of one gene are two assays, whose values differ.
_ASSAY_IDS = ("probe", "accession")
PROFILE = 200  # genes: a file with fewer is an assay that was made for the panel


@dataclass(frozen=True)
class Gene:
    """A measured gene as its platform names it. Text is empty where unknown."""

    id: str
    id_type: str
    entrez: str
    symbol: str
    copies: int  # how many columns had this id; 0 if a calibrated panel does without the gene
    role: str = ""  # how it follows the outcome; see `gene_roles`

    @property
    def name(self) -> str:
        return self.symbol or self.id

    def __str__(self) -> str:
        return f"{self.id} ({self.symbol})" if self.symbol not in ("", self.id) else self.id


@dataclass(frozen=True, eq=False)
class Match:
    """For each of some genes, the columns of a file that measure it."""

    columns: list[list[str]]
    renamed: bool  # most go by other ids
    other_probes: bool  # and those name other assays of the genes


def described(
    identities: pd.DataFrame, columns: Iterable[int], roles: Iterable[str] | None = None
) -> tuple[Gene, ...]:
    """Some rows of `resolve`'s table. A match by title is too unsure to carry to another file."""
    copies = Counter(map(source_id, identities["id"]))
    table = identities.iloc[list(columns)][["id", "id_type", "entrez", "symbol", "resolved_by"]]
    rows = zip(
        table.astype(object).fillna("").to_numpy(),
        repeat("") if roles is None else roles,
        strict=False,
    )
    return tuple(
        Gene(name, kind, "" if how == "title" else entrez, symbol, copies[source_id(name)], role)
        for (name, kind, entrez, symbol, how), role in rows
    )


def oriented(data: Any, genes: Sequence[Gene]) -> Dataset:
    """A Dataset with genes in columns. In a small table, only the ids show which way is up."""
    if isinstance(data, pd.DataFrame):
        data = Dataset(data)
    if not isinstance(data, Dataset):
        raise GeneselError(
            f"A panel finds its genes by id, so it takes a Dataset or a DataFrame, "
            f"not {type(data).__name__}. Read a file with genesel.io.read_matrix."
        )
    in_rows, in_columns = (named(genes, ids) for ids in data.X.axes)
    if in_columns == 0 and in_rows > len(genes) / 2:
        return Dataset(data.X.T, name=data.name, scale=data.scale)
    return data


def named(genes: Sequence[Gene], ids: pd.Index) -> int:
    """How many of the genes are among some ids, by their own id or their symbol."""
    known = set(map(str, ids))
    return sum(gene.id in known or (gene.symbol or gene.id) in known for gene in genes)


def find(needed: Sequence[Gene], optional: Sequence[Gene], data: Dataset) -> Match:
    """The columns of the needed genes, then of the optional ones.

    Other ids are tried only if a needed gene is not there under its own. On the training chip,
    another probe does not stand in for a missing one.
    """
    genes, copies = (*needed, *optional), dict[str, list[str]]()
    for column in data.X.columns.tolist():
        copies.setdefault(source_id(column), []).append(column)
    columns = []
    for gene in genes:
        same = copies.get(source_id(gene.id), []) if gene.copies else []
        columns.append(same if len(same) > gene.copies else [gene.id] * (gene.id in same))
    own = [bool(found) for gene, found in zip(needed, columns, strict=False) if gene.copies]
    lacking = [i for i, gene in enumerate(genes) if gene.copies and gene.entrez and not columns[i]]
    renamed, other_probes = bool(np.mean(own) < 0.5), False
    if all(own) or not lacking:
        return Match(columns, renamed, other_probes)

    numbered = len(copies) < PROFILE and np.mean([gene.entrez in copies for gene in needed]) > 0.5
    identities = resolve(data, id_type="entrez" if numbered else None)
    kinds = dict(zip(identities["id"], identities["id_type"], strict=True))
    wanted = pd.DataFrame([vars(genes[i]) for i in lacking])
    matches = translate(wanted[["id", "entrez"]], identities)
    for i in lacking:
        gene = genes[i]
        one_of_several = not renamed and (gene.id_type in _ASSAY_IDS or gene.copies > 1)
        barred = gene.id_type if one_of_several else ""
        columns[i] = [name for name in matches[gene.id] if kinds[name] != barred]
        other_probes |= renamed and any(kinds[name] in _ASSAY_IDS for name in columns[i])
    return Match(columns, renamed, other_probes)


def values_of(data: Dataset, match: Match) -> np.ndarray:
    """A column for each gene: NaN if it is absent, and the strongest signal if it has several."""
    names = [name for found in match.columns for name in found]
    sign = -1 if data.scale == "ct" else 1
    given = sign * data.X.to_numpy()[:, data.X.columns.get_indexer(names)]
    values = np.full((len(given), len(match.columns)), np.nan)
    owners = np.repeat(np.arange(len(match.columns)), list(map(len, match.columns)))
    np.fmax.at(values.T, owners, given.T)
    return sign * values
