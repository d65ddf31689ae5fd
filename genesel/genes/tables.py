"""The human reference tables. Each is read when first needed, and once a process."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from ..storage import shipped

SOURCE = "NCBI Gene, 2022-09-12 (bundled)"

# Every lookup gives Entrez ids joined by "|", so a "|" in its answer means ambiguous.
Lookup = dict[str, str]


def reference_file(name: str) -> Path:
    return shipped("data") / "reference" / name


def _columns(name: str, columns: list[str]) -> list[list[str]]:
    table = pd.read_csv(
        reference_file(name), sep="\t", usecols=columns, dtype=object, na_filter=False
    )
    return [table[column].tolist() for column in columns]


def lookup_of(names: Iterable[str], genes: Iterable[str]) -> Lookup:
    """Each name's gene; or all of them, where a name comes with several."""
    found: Lookup = {}
    for name, gene in zip(names, genes, strict=True):
        if found.setdefault(name, gene) != gene:
            found[name] = joined([found[name], gene])
    return found


def joined(answers: Iterable[str]) -> str:
    """Several answers of a lookup as one, each gene once."""
    return "|".join(dict.fromkeys(gene for genes in answers if genes for gene in genes.split("|")))


def _inverted(cells: list[str], genes: list[str]) -> Lookup:
    owners = [
        gene for cell, gene in zip(cells, genes, strict=True) if cell for _ in cell.split("|")
    ]
    return lookup_of("|".join(filter(None, cells)).upper().split("|"), owners)


@cache
def human_genes() -> dict[str, list[str]]:
    columns = ["entrez", "symbol", "name", "aliases", "ensembl"]
    return dict(zip(columns, _columns("human_genes.tsv.gz", columns), strict=True))


@cache
def rows() -> dict[str, int]:
    """The row of `human_genes` for each Entrez id."""
    entrez = human_genes()["entrez"]
    return dict(zip(entrez, range(len(entrez)), strict=True))


@cache
def entrez_numbers() -> np.ndarray:
    return np.sort(np.fromiter(map(int, human_genes()["entrez"]), dtype=np.int64))


@cache
def symbols() -> Lookup:
    """By official symbol, in upper case."""
    return lookup_of(map(str.upper, human_genes()["symbol"]), human_genes()["entrez"])


@cache
def aliases() -> Lookup:
    """By alias or former symbol, in upper case."""
    return _inverted(human_genes()["aliases"], human_genes()["entrez"])


@cache
def ensembl() -> Lookup:
    return _inverted(human_genes()["ensembl"], human_genes()["entrez"])


@cache
def accessions() -> Lookup:
    return lookup_of(*_columns("genbank_to_entrez.tsv.gz", ["accession", "entrez"]))


@cache
def titles() -> Lookup:
    """By old UniGene title, in lower case and with only its letters and digits."""
    return lookup_of(*_columns("unigene_title_to_entrez.tsv.gz", ["title_key", "entrez"]))


@cache
def probes(chip: str) -> Lookup:
    """By probe set id, in upper case."""
    names, genes = _columns(f"probes_{chip}.tsv.gz", ["probe", "entrez"])
    return lookup_of(map(str.upper, names), genes)
