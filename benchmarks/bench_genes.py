"""Identifiers, network widening and enrichment, offline"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats

import genesel
from genesel.genes import network, resolve, tables

from .harness import Row, measure

N_IDS = 20_000
READING = "pandas, only reading the tables"
TWICE_THE_TIME = 0.5
GENES, BIOGRID = "human_genes.tsv.gz", "biogrid_human_entrez.tsv.gz"
# Probes that U133A lists without a gene are sought on the other chips.
PROBES = [f"probes_{chip}.tsv.gz" for chip in ("hgu133a", "hgu95av2", "hu6800")]


def read(*names: str) -> list[pd.DataFrame]:
    return [
        pd.read_csv(tables.reference_file(name), sep="\t", keep_default_na=False) for name in names
    ]


def from_cold(work: Callable[[], object]) -> None:
    """As in a new process: every table is read again."""
    for cached in (*vars(tables).values(), network._bundled):
        if hasattr(cached, "cache_clear"):
            cached.cache_clear()
    work()


def id_lists() -> dict[str, tuple[list[str], list[str]]]:
    """For each kind of id: a draw of them, and the tables that they need."""
    genes, probes, accessions = read(GENES, "probes_hgu133a.tsv.gz", "genbank_to_entrez.tsv.gz")
    names = pd.concat([genes["symbol"], genes["aliases"].str.split("|").explode()])
    sources = {
        "symbols and aliases": (names, []),
        "Entrez ids": (genes["entrez"].astype(str), []),
        "versioned Ensembl ids": (genes["ensembl"].str[:15] + ".1", []),
        "U133A probes": (probes["probe"], PROBES),
        "accessions": (accessions["accession"], ["genbank_to_entrez.tsv.gz"]),
    }
    return {
        kind: (ids[~ids.isin(["", ".1"])].sample(N_IDS, random_state=0).tolist(), [GENES, *files])
        for kind, (ids, files) in sources.items()
    }


def plain_enrichment(chosen: set[str], measured: set[str], sets: list[set[str]]) -> np.ndarray:
    counts = np.array([(len(genes & chosen), len(genes & measured)) for genes in sets])
    overlaps, sizes = counts[counts[:, 1] >= 3].T
    return stats.false_discovery_control(
        stats.hypergeom.sf(overlaps - 1, len(measured), sizes, len(chosen))
    )


def rows() -> Iterator[Row]:
    with patch.dict(os.environ, GENESEL_OFFLINE="1"):
        yield from _offline_rows()


def _offline_rows() -> Iterator[Row]:
    def beside_reading(job: str, name: str, work: Callable[[], object], files: list[str]) -> Row:
        ours = measure(partial(from_cold, work), budget=0.6, memory=False)
        peer = measure(partial(read, *files), budget=0.6, memory=False)
        return Row(f"{job}, reading included", name, ours, READING, peer, TWICE_THE_TIME)

    for kind, (ids, files) in id_lists().items():
        yield beside_reading("annotate", f"{N_IDS:,} {kind}", partial(genesel.annotate, ids), files)

    genes = read(GENES)[0].query("type == 'protein-coding'").head(N_IDS)
    symbols, pool = genes["symbol"].tolist(), np.arange(0, N_IDS, 10)
    name = f"{len(pool):,} of {N_IDS:,} symbols"
    yield beside_reading(
        "resolve and widen",
        name,
        lambda: genesel.load_network().for_genes(symbols).widen(pool),
        [GENES, BIOGRID],
    )
    laid = genesel.load_network().for_genes(symbols)
    yield Row("widen, in each further fold", name, measure(lambda: laid.widen(pool)))

    identities, entrez = resolve(symbols), genes["entrez"].astype(str).tolist()
    lines = pd.read_csv(tables.reference_file("go_bp_entrez.gmt.gz"), sep="\1", header=None)[0]
    sets = [set(line.split("\t")[2:]) for line in lines]
    for step in (1000, 40):
        plain = partial(plain_enrichment, set(entrez[::step]), set(entrez), sets)
        yield Row(
            "GO enrichment, with terms folded",
            f"{N_IDS // step} of {N_IDS:,} genes",
            measure(partial(genesel.enrich, symbols[::step], identities)),
            "Python sets and SciPy, not folded",
            measure(plain, memory=False),
        )
