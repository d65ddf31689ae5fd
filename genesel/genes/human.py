"""Human ids to Entrez ids, from the bundled tables and the downloadable probe maps."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from . import tables
from .deadline import fetched
from .probe_map import read_probe_map

# Entrez ids joined by "|", and how they were found; both are empty for an unknown id.
Match = tuple[str, str]
NO_MATCH = ("", "")

_CHIP_MAPS = {"Hu6800": "affy_hugenefl.csv", "U133 Plus 2": "affy_hg_u133_plus_2.csv"}
_U133_PROBE = re.compile(r"(?:2\d{5}|15\d{5})_")
_HU6800_PROBE = re.compile(r"([A-Z]\d{5}|[A-Z]{2}\d{6})[_-]|HG\d+-HT")


def _match(genes: str | None, how: str) -> Match:
    return (genes, how) if genes else NO_MATCH


def by_symbol(name: str) -> Match:
    """An official symbol wins over another gene's alias."""
    if genes := tables.symbols().get(name):
        return genes, "symbol"
    if genes := tables.aliases().get(name):
        return genes, "alias"
    # R turns HLA-DRA into HLA.DRA.
    return by_symbol(name.replace(".", "-")) if "." in name else NO_MATCH


def by_entrez(name: str) -> Match:
    return (name, "entrez") if name in tables.rows() else NO_MATCH


def by_ensembl(name: str) -> Match:
    return _match(tables.ensembl().get(name), "ensembl")


def by_accession(name: str) -> Match:
    genes = tables.accessions().get(name)
    return (genes, "accession") if genes else by_symbol(name)


def by_title(description: str) -> Match:
    return _match(tables.titles().get(re.sub("[^a-z0-9]", "", description.lower())), "title")


BY_TYPE: dict[str, Callable[[str], Match]] = {
    "symbol": by_symbol,
    "entrez": by_entrez,
    "ensembl": by_ensembl,
    "accession": by_accession,
}


class Probes:
    """Affymetrix probe sets. A chip's full map is fetched only when one of its probes needs it."""

    def __init__(self) -> None:
        self._maps: dict[str, dict[str, list[str]]] = {}

    @property
    def notes(self) -> list[str]:
        return [
            f"The full {chip} probe map is a download that was not available, so only the "
            "bundled part of it was used."
            for chip, found in self._maps.items()
            if not found
        ]

    def match(self, probe: str) -> Match:
        if _U133_PROBE.match(probe):
            genes = tables.probes("hgu133a").get(probe)
            return _match(
                self._downloaded("U133 Plus 2", probe) if genes is None else genes, "probe"
            )
        if not (hu6800 := _HU6800_PROBE.match(probe)):
            newer = tables.probes("hgu133a").get(probe)
            return _match(newer or tables.probes("hgu95av2").get(probe), "probe")
        if genes := self._downloaded("Hu6800", probe) or tables.probes("hu6800").get(probe, ""):
            return genes, "probe"
        # An _rna2 or _cds3 probe measures one of several genes on its accession.
        if hu6800[1] and not re.search("_(RNA|CDS|XPT)", probe):
            return _match(tables.accessions().get(hu6800[1]), "accession in probe id")
        return NO_MATCH

    def _downloaded(self, chip: str, probe: str) -> str:
        if chip not in self._maps:
            path = fetched(_CHIP_MAPS[chip])
            self._maps[chip] = _chip_symbols(path) if path else {}
        return tables.joined(by_symbol(name.upper())[0] for name in self._maps[chip].get(probe, ()))


@cache
def _chip_symbols(path: Path) -> dict[str, list[str]]:
    return read_probe_map(path)["symbol"]
