"""Human ids to Entrez ids, from the bundled tables and the downloadable probe maps.

Each table is read when it is first needed, and once a process.
"""

import gzip
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import pandas as pd

from ..storage import shipped
from .deadline import fetched

GENES = "human_genes"
SOURCE = "NCBI Gene, 2022-09-12 (bundled)"
_CHIP_MAPS = {"Hu6800": "affy_hugenefl.csv", "U133 Plus 2": "affy_hg_u133_plus_2.csv"}
_U133_PROBE = re.compile(r"(?:2\d{5}|15\d{5})_")
_HU6800_PROBE = re.compile(r"([A-Z]\d{5}|[A-Z]{2}\d{6})[_-]|HG\d+-HT")

# An id's Entrez ids joined by "|", so that a "|" means ambiguous, and how they were found.
Match = tuple[str, str]


def answers(name: str, kind: str, chips: Callable[[str], dict[str, str]]) -> Iterator[Match]:
    """What each table says of an upper-case id, surest first. `chips` is like `chip_map`."""
    if kind in ("entrez", "ensembl"):
        yield lookup(GENES, kind).get(name, ""), kind
    if kind == "accession":
        yield accession(name), kind
    if kind in ("symbol", "accession"):
        yield lookup(GENES, "symbol").get(name, ""), "symbol"
        yield lookup(GENES, "aliases").get(name, ""), "alias"
        yield _named(name.replace(".", "-")), "symbol"  # R turns HLA-DRA into HLA.DRA
    if kind == "title":
        title = re.sub("[^A-Z0-9]", "", name)
        yield lookup("unigene_title_to_entrez", "title_key").get(title, ""), kind
    if kind == "probe":
        yield lookup("probes_hgu133a", kind).get(name, ""), kind
        yield lookup("probes_hgu95av2", kind).get(name, ""), kind
        if parts := _HU6800_PROBE.match(name):
            yield chips("Hu6800").get(name, ""), kind
        # Those that U133A lists without a gene are no sign that the chip is a Plus 2.
        elif _U133_PROBE.match(name) and name not in lookup("probes_hgu133a", kind):
            yield chips("U133 Plus 2").get(name, ""), kind
        yield lookup("probes_hu6800", kind).get(name, ""), kind
        # An _rna2 or _cds3 probe measures just one of the genes on its accession.
        if parts and parts[1] and not re.search("_(RNA|CDS|XPT)", name):
            yield accession(parts[1]), "accession in probe id"


def joined(answers: Iterable[str]) -> str:
    """Several answers as one, each gene once."""
    return "|".join(dict.fromkeys("|".join(filter(None, answers)).split("|")))


def reference_file(name: str) -> Path:
    return shipped("data") / "reference" / name


def _read(name: str) -> pd.DataFrame:
    path = reference_file(f"{name}.tsv.gz")
    return pd.read_csv(path, sep="\t", dtype=object, na_filter=False, quoting=3)


@cache
def genes() -> pd.DataFrame:
    """Every human gene, by Entrez id in ascending order."""
    return _read(GENES).set_index("entrez", drop=False)


@cache
def names() -> dict[str, tuple[str, str]]:
    """The symbol and name of every human gene, by Entrez id."""
    table = genes()[["entrez", "symbol", "name"]].to_numpy().T
    return {gene: (symbol, name) for gene, symbol, name in zip(*table, strict=True)}


@cache
def lookup(name: str, column: str) -> dict[str, str]:
    """The genes of each upper-case id in a column of a table; "" if it gives an id none."""
    table = genes() if name == GENES else _read(name)
    if column == "symbol":  # a few, such as HBD, also name a locus that has no transcript
        table = table[~table["symbol"].duplicated(keep=False) | (table["type"] != "unknown")]
    found: dict[str, str] = {}
    for cell, gene in zip(table[column].tolist(), table["entrez"].tolist(), strict=True):
        for key in filter(None, cell.upper().split("|")):
            found[key] = joined([found[key], gene]) if key in found else gene
    return found


def accession(name: str) -> str:
    """The genes on an accession. Its table is long and sorted, so it is searched, not indexed."""
    lines = _accessions()
    own = lines[bisect(lines, f"{name}\t") : bisect(lines, f"{name}\n")]
    return joined(line.partition("\t")[2] for line in own)


@cache
def _accessions() -> list[str]:
    packed = reference_file("genbank_to_entrez.tsv.gz").read_bytes()
    return gzip.decompress(packed).decode().splitlines()[1:]


def _named(name: str) -> str:
    return lookup(GENES, "symbol").get(name) or lookup(GENES, "aliases").get(name, "")


def chip_map(chip: str) -> dict[str, str]:
    """The genes of a chip's probes; empty if its download is not to be had."""
    return _read_chip_map(path) if (path := fetched(_CHIP_MAPS[chip])) else {}


@cache
def _read_chip_map(path: Path) -> dict[str, str]:
    rows = (line.split(",") for line in path.read_text().upper().splitlines()[1:])
    return {probe: joined(map(_named, symbols.split("///"))) for probe, symbols in rows}
