"""Ids of any kind to genes of one species: human from the tables, others from MyGene.info."""

import re
from functools import cache
from operator import itemgetter

import numpy as np

from . import tables
from .mygene_client import MyGene
from .species import HUMAN
from .tables import Match

IDENTITY = ["symbol", "entrez", "name", "status", "resolved_by", "candidates"]
_LONG_LIST = 50  # symbols, from which the share that match say something
# For a kind of id: the kind that it is looked up as, and its version or wrapping.
_WRAPPED = {
    "entrez": ("entrez", re.compile(r"\.0$|_.*")),
    "stated entrez": ("entrez", re.compile(r"\.0$")),
    "pair": ("entrez", re.compile(r".*[|(]|\)")),
    "ensembl": ("ensembl", re.compile(r"[._|].*")),
    "accession": ("accession", re.compile(r"\..*")),
    "tair": ("tair", re.compile(r"\..*")),
    "R probe": ("probe", re.compile("^.")),
}


class Resolver:
    """Looks ids up, and remembers what it learnt of their genes and what went wrong.

    `foreign` says that symbols are some other species', though `species` is human, the default.
    With None, the first symbols that match decide it. `typed` marks a plain list of ids.
    """

    def __init__(self, species: str, foreign: bool | None = False, typed: bool = True) -> None:
        self.foreign, self._typed, self.is_human = foreign, typed, species == HUMAN
        self.notes: list[str] = []
        self.mygene = MyGene(species, self.notes)
        self._named: dict[str, tuple[str, str]] = {}

    def match(self, kinds: dict[str, str]) -> dict[str, Match]:
        """Given each id's kind, the genes of those that have any. Human ids stay on the machine."""
        if not self.is_human:
            return self.ask(kinds)
        found, chips = {}, cache(self._chip_map)
        for name, kind in kinds.items():
            answers = tables.answers(*_unwrapped(name.upper(), kind), chips)
            if match := next(filter(itemgetter(0), answers), None):
                found[name] = match
        by_name = {name for name, (_, how) in found.items() if how in ("symbol", "alias")}
        if self.foreign is None and by_name:
            self.foreign = self._are_foreign(by_name, list(kinds.values()).count("symbol"))
        return {name: found[name] for name in found.keys() - by_name} if self.foreign else found

    def ask(self, kinds: dict[str, str]) -> dict[str, Match]:
        """The same, according to MyGene.info."""
        terms, found = {name: _unwrapped(name, kind) for name, kind in kinds.items()}, {}
        hits = self.mygene.find(terms.values())
        for name, (term, kind) in terms.items():
            # In the fly, dl and Dl are different genes. The best hits are chosen before those
            # without an Entrez id are dropped, or an alias would take the place of such a gene.
            genes = hits.get((term, kind), [])
            exact = [gene for gene in genes if gene["symbol"] == term]
            official = [gene for gene in genes if gene["symbol"].upper() == term.upper()]
            if best := [gene for gene in exact or official or genes if gene["entrez"].isdecimal()]:
                self._named |= {gene["entrez"]: (gene["symbol"], gene["name"]) for gene in best}
                found[name] = tables.joined(gene["entrez"] for gene in best), "MyGene.info"
            elif kinds[name] == "stated entrez" and int(term):  # a column's word is enough
                found[name] = term, "entrez"
        return found

    def identity(self, genes: str = "", how: str = "") -> tuple[str, ...]:
        """A match, or none, as the cells of `IDENTITY`."""
        if "|" in genes:
            symbols = (self._described(gene)[0] or gene for gene in genes.split("|"))
            return "", "", "", "ambiguous", how, ", ".join(symbols)
        symbol, name = self._described(genes)
        return symbol, genes, name, "resolved" if genes else "unresolved", how, ""

    def _described(self, gene: str) -> tuple[str, str]:
        return (self.is_human and tables.names().get(gene)) or self._named.get(gene, ("", ""))

    def _chip_map(self, chip: str) -> dict[str, str]:
        if not (genes := tables.chip_map(chip)):
            self.notes.append(
                f"The full {chip} probe map is a download that was not available, so only the "
                "bundled part of it was used."
            )
        return genes

    def _are_foreign(self, matched: set[str], n_symbols: int) -> bool:
        """Whether symbols that match human ones, in some letter case, belong to another species.

        Human symbols are in capitals, a mouse's are like Irgm1, and a fish's like tp53, which is
        also how people type a human one. Yeast's are in capitals too, but few of a long list match.
        """
        spelling = re.compile(r"[A-Z].*[a-z].*" if self._typed else r".*[a-z].*")
        unlike = np.mean([bool(spelling.fullmatch(name.replace("orf", ""))) for name in matched])
        return bool(unlike > 0.5 or (n_symbols >= _LONG_LIST and len(matched) < n_symbols / 3))


def _unwrapped(name: str, kind: str) -> tuple[str, str]:
    kind, wrapping = _WRAPPED.get(kind, (kind, None))
    return wrapping.sub("", name) if wrapping else name, kind
