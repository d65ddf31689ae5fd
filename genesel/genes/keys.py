"""Matching the genes of a network or gene set file with measured ones.

A gene's keys are its Entrez id and "name:" before each upper-case name. Names let a file match a
matrix that uses the same ids when neither can be resolved, as with a mouse offline.
"""

import numpy as np
import pandas as pd

from ..dataset import source_id
from .id_types import id_types
from .resolver import Resolver
from .species import HUMAN


def keys_of_names(
    names: list[str], species: str, id_type: str | None
) -> tuple[dict[str, int], np.ndarray, list[str]]:
    """Number the genes that a file names: the number for each key and each name, and notes."""
    if id_type == "entrez":
        return {name: gene for gene, name in enumerate(names)}, np.arange(len(names)), []
    kinds = id_types(names, species == HUMAN, typed=True, numbers_are_probes=False)
    resolver = Resolver(species)
    found = resolver.ask(kinds) if id_type == "protein" else resolver.match(kinds)
    entrez = {name: genes for name, (genes, _) in found.items() if "|" not in genes}
    own = [_key(name, kinds[name]) for name in names]
    numbers, keys = pd.factorize(np.array(list(map(entrez.get, names, own)), dtype=object))
    number_of = dict(zip([*own, *keys], [*numbers.tolist(), *range(len(keys))], strict=True))
    return number_of, numbers, resolver.notes if id_type == "protein" else []


def _key(name: str, kind: str = "") -> str:
    return ("" if kind == "entrez" else "name:") + source_id(name).strip().upper()


def gene_keys(identities: pd.DataFrame) -> list[str]:
    """One key for each row: its Entrez id if it has one."""
    rows = identities[["entrez", "id", "id_type"]].to_numpy().tolist()
    return [gene if isinstance(gene, str) else _key(name, kind) for gene, name, kind in rows]


def find_keys(identities: pd.DataFrame, number_of: dict[str, int]) -> np.ndarray:
    """The file's number for the gene of each row, or -1."""
    numbers = np.array([number_of.get(key, -1) for key in gene_keys(identities)], dtype=np.int64)
    if not (n_names := sum(key.startswith("name:") for key in number_of)):
        return numbers
    for column in ("symbol", "id"):
        rest = np.flatnonzero((numbers < 0) & identities[column].notna())
        numbers[rest] = [number_of.get(_key(name), -1) for name in identities[column].iloc[rest]]
    # A column that is merely numbered F2 is not the clotting factor, unless the file counts too.
    counted = (identities["id_type"] == "placeholder") & identities["entrez"].isna()
    if (numbers[counted] >= 0).sum() <= n_names / 2:
        numbers[counted] = -1
    return numbers
