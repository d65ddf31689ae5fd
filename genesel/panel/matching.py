"""Finding a panel's genes in a new file, under the same ids or another type of id."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from ..dataset import Dataset, source_id
from ..errors import GeneselError, listing
from ..genes import resolve, translate

# Two such ids of one gene are two assays, whose values cannot stand in for each other.
_ASSAY_IDS = ("probe", "accession")


@dataclass(frozen=True)
class Gene:
    """A measured gene as the training data named it. Text is empty where unknown."""

    id: str
    id_type: str
    entrez: str
    symbol: str
    copies: int  # how many training columns had this id

    def __str__(self) -> str:
        return f"{self.id} ({self.symbol})" if self.symbol not in ("", self.id) else self.id


def training_genes(identities: pd.DataFrame, columns: Iterable[int]) -> tuple[Gene, ...]:
    """Some rows of `resolve`'s table. A match by title is too unsure to carry to another file."""
    copies = Counter(map(source_id, identities["id"]))
    table = identities.iloc[list(columns)][["id", "id_type", "entrez", "symbol", "resolved_by"]]
    return tuple(
        Gene(name, kind, "" if how == "title" else entrez, symbol, copies[source_id(name)])
        for name, kind, entrez, symbol, how in table.astype(object).fillna("").to_numpy()
    )


def candidates(
    needed: Sequence[Gene], optional: Sequence[Gene], data: Dataset
) -> dict[str, list[str]]:
    """For each gene's id, the columns of `data` that may be it.

    Other types of id are tried only if a needed gene is not there under its own.
    """
    copies: dict[str, list[str]] = {}
    for column in data.X.columns:
        copies.setdefault(source_id(column), []).append(column)
    found = {}
    for gene in (*needed, *optional):
        same = copies.get(source_id(gene.id), [])
        found[gene.id] = same if len(same) > gene.copies else [gene.id] * (gene.id in same)
    lacking = [gene for gene in (*needed, *optional) if not found[gene.id] and gene.entrez]
    if lacking and not all(found[gene.id] for gene in needed):
        identities = resolve(data)
        kinds = dict(zip(identities["id"], identities["id_type"], strict=True))
        wanted = pd.DataFrame(
            [(gene.id, gene.entrez) for gene in lacking], columns=["id", "entrez"]
        )
        matches = translate(wanted, identities)
        for gene in lacking:
            one_of_several = gene.id_type in _ASSAY_IDS or gene.copies > 1
            found[gene.id] = [
                name
                for name in matches[gene.id]
                if not (one_of_several and kinds[name] == gene.id_type)
            ]
    return found


def check_found(needed: Sequence[Gene], found: dict[str, list[str]], data: Dataset) -> None:
    """Refuse data that lack a needed gene, or hold it twice."""
    if absent := [gene for gene in needed if not found[gene.id]]:
        raise GeneselError(
            f"{len(absent)} of the {len(needed)} genes that the panel needs are missing from "
            f"{data.name}: {listing(absent, 20)}. Its ids look like {listing(data.X.columns[:3])}. "
            "If they are there under other ids, rename them. Otherwise measure them, or choose a "
            "new panel without them (--exclude)."
        )
    for gene in needed:
        if len(found[gene.id]) > 1:
            raise GeneselError(
                f"The panel's gene {str(gene)!r} could be any of {listing(found[gene.id])} in "
                f"{data.name}. Keep the one that was measured as in training, and drop the rest."
            )
