"""Human ids to Entrez ids, from the bundled tables and the downloadable probe maps."""

import re
from collections.abc import Callable, Set
from functools import cache, partial
from pathlib import Path

from . import tables
from .deadline import fetched
from .probe_map import read_probe_map
from .tables import Lookup

# A way to look upper-case ids up, and its name in the column "resolved_by".
Step = tuple[str, Callable[[Set[str]], Lookup]]

_CHIP_MAPS = {"Hu6800": "affy_hugenefl.csv", "U133 Plus 2": "affy_hg_u133_plus_2.csv"}
_U133_PROBE = re.compile(r"(?:2\d{5}|15\d{5})_")
_HU6800_PROBE = re.compile(r"([A-Z]\d{5}|[A-Z]{2}\d{6})[_-]|HG\d+-HT")

official_symbols = partial(tables.find, tables.GENES, "symbol")
u95_probes = partial(tables.find, "probes_hgu95av2", "probe")
_aliases = partial(tables.find, tables.GENES, "aliases")
_accessions = partial(tables.find, "genbank_to_entrez", "accession")
_u133a_probes = partial(tables.find, "probes_hgu133a", "probe")


def _through(keys: dict[str, str], find: Callable[[Set[str]], Lookup]) -> Lookup:
    """Look each id up by another key."""
    found = find(set(keys.values())) if keys else {}
    return {name: found[key] for name, key in keys.items() if key in found}


def _any_symbols(names: Set[str]) -> Lookup:
    return _aliases(names) | official_symbols(names)


def _dotted_symbols(names: Set[str]) -> Lookup:
    """R turns HLA-DRA into HLA.DRA."""
    return _through({name: name.replace(".", "-") for name in names if "." in name}, _any_symbols)


def _titles(descriptions: Set[str]) -> Lookup:
    keys = {text: re.sub("[^A-Z0-9]", "", text) for text in descriptions}
    return _through(keys, partial(tables.find, "unigene_title_to_entrez", "title_key"))


def _accessions_in_probes(probes: Set[str]) -> Lookup:
    # An _rna2 or _cds3 probe measures just one of the genes on its accession.
    whole = (probe for probe in probes if not re.search("_(RNA|CDS|XPT)", probe))
    keys = {probe: m[1] for probe in whole if (m := _HU6800_PROBE.match(probe)) and m[1]}
    return _through(keys, _accessions)


class HumanTables:
    """`steps` has, for each kind of id, the lookups to try in turn."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        # An official symbol wins over another gene's alias.
        by_name: list[Step] = [
            ("symbol", official_symbols),
            ("alias", _aliases),
            ("symbol", _dotted_symbols),
        ]
        self.steps: dict[str, list[Step]] = {
            "symbol": by_name,
            "entrez": [("entrez", partial(tables.find, tables.GENES, "entrez"))],
            "ensembl": [("ensembl", partial(tables.find, tables.GENES, "ensembl"))],
            "accession": [("accession", _accessions), *by_name],
            "title": [("title", _titles)],
            "probe": [
                ("probe", _u133a_probes),
                ("probe", u95_probes),
                ("probe", self._plus2_probes),
                ("probe", self._hu6800_probes),
                ("probe", partial(tables.find, "probes_hu6800", "probe")),
                ("accession in probe id", _accessions_in_probes),
            ],
        }

    def _plus2_probes(self, probes: Set[str]) -> Lookup:
        # Those that U133A lists without a gene are no sign that the chip is a Plus 2.
        beyond = set(filter(_U133_PROBE.match, probes)) - _u133a_probes(probes).keys()
        return self._downloaded("U133 Plus 2") if beyond else {}

    def _hu6800_probes(self, probes: Set[str]) -> Lookup:
        return self._downloaded("Hu6800") if any(map(_HU6800_PROBE.match, probes)) else {}

    def _downloaded(self, chip: str) -> Lookup:
        if path := fetched(_CHIP_MAPS[chip]):
            return _chip_map(path)
        self.notes.append(
            f"The full {chip} probe map is a download that was not available, so only the "
            "bundled part of it was used."
        )
        return {}


@cache
def _chip_map(path: Path) -> Lookup:
    symbols = read_probe_map(path)["symbol"]
    genes = _any_symbols({name.upper() for names in symbols.values() for name in names})
    return {
        probe: tables.joined(genes.get(name.upper(), "") for name in names)
        for probe, names in symbols.items()
    }
