"""Ids of any kind to genes of one species: human from the tables, others from MyGene.info."""

import re
from collections import defaultdict

from . import human, tables
from .human import NO_MATCH, Match
from .id_types import shapes
from .mygene_client import Answer, MyGene
from .species import HUMAN

_CORES = {
    "entrez": re.compile(r"0*(\d+)(?:\.0|_AT)?", re.IGNORECASE),
    "pair": re.compile(r".*[|(](\d+)\)?"),
    "ensembl": re.compile(r"(ENS[A-Z]*\d+).*", re.IGNORECASE),
    "accession": re.compile(r"(.+)\.\d+"),
    "R probe": re.compile(r"X(.*)", re.IGNORECASE),
}
_LOOKED_UP_AS = {"pair": "entrez", "R probe": "probe"}


def core(name: str, id_type: str) -> str:
    """An id without its version or other wrapping."""
    match = _CORES[id_type].fullmatch(name) if id_type in _CORES else None
    return match[1] if match else name


class Resolver:
    """Looks ids up, and remembers what it learnt of their genes."""

    def __init__(self, species: str) -> None:
        self.is_human = species == HUMAN
        self.mygene = MyGene(species)
        self.probes = human.Probes()
        self._named: dict[str, tuple[str, str]] = {}

    def match(self, names: list[str], kinds: list[str]) -> list[Match]:
        """The genes of each id, without MyGene.info if they are human."""
        if not self.is_human:
            return self.ask(names, kinds)
        lookups = human.BY_TYPE | {"probe": self.probes.match}
        lookups |= {wrapped: lookups[kind] for wrapped, kind in _LOOKED_UP_AS.items()}
        return [
            lookups[kind](core(name.upper(), kind)) if kind in lookups else NO_MATCH
            for name, kind in zip(names, kinds, strict=True)
        ]

    def match_cells(self, cells: list[list[str]], kind: str) -> list[str]:
        """The Entrez ids in each cell of a column that is known to name genes."""
        names = list(dict.fromkeys(name for cell in cells for name in cell))
        numbers = "entrez" if kind in ("entrez", "any") else "number"
        spelt = shapes([name.upper() for name in names], kind == "symbol" or None)
        kinds = [numbers if shape == "number" else shape for shape in spelt]
        genes = {name: m[0] for name, m in zip(names, self.match(names, kinds), strict=True)}
        if kind == "entrez" and not self.is_human:  # the column's word is enough
            given = {name: core(name, kind) for name in names if not genes[name]}
            genes |= {name: id_ for name, id_ in given.items() if id_.isdecimal() and id_ != "0"}
        return [tables.joined(genes[name] for name in cell) for cell in cells]

    def ask(self, names: list[str], kinds: list[str]) -> list[Match]:
        """The genes of each id, according to MyGene.info."""
        terms: dict[str, dict[int, str]] = defaultdict(dict)
        for position, (name, kind) in enumerate(zip(names, kinds, strict=True)):
            terms[_LOOKED_UP_AS.get(kind, kind)][position] = core(name, kind)
        matches = [NO_MATCH] * len(names)
        for kind, asked in terms.items():
            answers = self.mygene.find(asked.values(), kind)
            for position, term in asked.items():
                if term in answers and (genes := self._genes_of(term, answers[term])):
                    matches[position] = genes, "MyGene.info"
        return matches

    def _genes_of(self, term: str, answer: Answer) -> str:
        genes = [gene for gene in answer.genes if gene["entrez"]]
        self._named |= {gene["entrez"]: (gene["symbol"], gene["name"]) for gene in genes}
        official = [gene for gene in genes if gene["symbol"].upper() == term.upper()]
        return tables.joined(gene["entrez"] for gene in official or genes)

    def symbols_and_names(self, entrez: list[str]) -> list[tuple[str, str]]:
        """Of each gene; empty where unknown."""
        if not self.is_human:
            return [self._named.get(gene, NO_MATCH) for gene in entrez]
        symbols, names = tables.human_genes()["symbol"], tables.human_genes()["name"]
        return [
            self._named.get(gene, NO_MATCH) if row is None else (symbols[row], names[row])
            for gene, row in zip(entrez, map(tables.rows().get, entrez), strict=True)
        ]
