"""Ids of any kind to genes of one species: human from the tables, others from MyGene.info."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from . import tables
from .human import HumanTables
from .id_types import shapes
from .mygene_client import Answer, MyGene
from .species import HUMAN

_LONG_LIST = 50  # symbols, from which the share that match says something
# For a kind of id: the kind that it is looked up as, and how it loses its version or wrapping.
_UNWRAP: dict[str, tuple[str, Callable[[str], str]]] = {
    "entrez": ("entrez", lambda name: name.removesuffix(".0").partition("_")[0]),
    "pair": ("entrez", lambda name: re.split(r"[|(]", name)[-1].rstrip(")")),
    "ensembl": ("ensembl", lambda name: name.partition(".")[0].partition("_")[0].partition("|")[0]),
    "accession": ("accession", lambda name: name.partition(".")[0]),
    "tair": ("tair", lambda name: name.partition(".")[0]),
    "R probe": ("probe", lambda name: name[1:]),
}


def texts(values: Iterable[Any]) -> np.ndarray:
    """An array of strings."""
    return np.fromiter(values, dtype=object)


class Matches:
    """For each id: its Entrez ids joined by "|", and how they were found. "" if they were not."""

    def __init__(self, n_ids: int) -> None:
        self.genes, self.how = np.full((2, n_ids), "", dtype=object)

    @property
    def open(self) -> np.ndarray:
        return self.genes == ""

    def record(self, positions: np.ndarray, genes: Iterable[str], how: Any) -> np.ndarray:
        """Take the answers for some ids, and give back the positions of those that got none."""
        answers = texts(genes)
        found = answers != ""
        self.genes[positions[found]] = answers[found]
        self.how[positions[found]] = how if isinstance(how, str) else how[found]
        return positions[~found]


def _by_kind(names: np.ndarray, kinds: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each kind to look up and where it is. Its ids are unwrapped in place."""
    for kind in sorted(set(kinds)):
        positions = np.flatnonzero(kinds == kind)
        if kind in _UNWRAP:
            kind, unwrap = _UNWRAP[kind]
            names[positions] = texts(map(unwrap, names[positions]))
        yield kind, positions


def _are_foreign(matched: np.ndarray, n_symbols: int, typed: bool) -> bool:
    """Whether symbols that match human ones, in some letter case, belong to another species.

    Human symbols are in capitals, a mouse's are like Irgm1, and a fish's like tp53, which is also
    how people type a human one. Yeast's are in capitals too, but few of a long list match at all.
    """
    spelling = re.compile(r"[A-Z].*[a-z].*" if typed else r".*[a-z].*")
    unlike = np.mean([bool(spelling.fullmatch(name.replace("orf", ""))) for name in matched])
    return bool(unlike > 0.5 or (n_symbols >= _LONG_LIST and len(matched) < n_symbols / 3))


class Resolver:
    """Looks ids up, and remembers what it learnt of their genes.

    `foreign` says that symbols are some other species', though `species` is human, the default.
    With None, the first symbols that match decide it. `typed` marks a plain list of ids.
    """

    def __init__(self, species: str, foreign: bool | None = False, typed: bool = True) -> None:
        self.foreign, self._typed = foreign, typed
        self.is_human = species == HUMAN
        self.mygene = MyGene(species)
        self.tables = HumanTables()
        self._named: dict[str, tuple[str, str]] = {}

    def match(self, names: Iterable[str], kinds: np.ndarray) -> Matches:
        """The genes of each id, without MyGene.info if they are human."""
        if not self.is_human:
            return self.ask(names, kinds)
        names = texts(names)
        terms, matches = texts(map(str.upper, names)), Matches(len(kinds))
        for kind, rest in _by_kind(terms, kinds):
            steps = self.tables.steps.get(kind, [])
            if kind == "accession" and len(rest) < np.sum(kinds == "symbol") / 20:
                steps = [*steps[1:], steps[0]]  # a few among many symbols are likelier aliases
            for how, find in steps:
                rest = matches.record(rest, map(find, terms[rest]), how)
        by_name = (matches.how == "symbol") | (matches.how == "alias")
        if self.foreign is None and by_name.any():
            self.foreign = _are_foreign(names[by_name], np.sum(kinds == "symbol"), self._typed)
        if self.foreign:
            matches.genes[by_name] = matches.how[by_name] = ""
        return matches

    def match_cells(self, cells: list[list[str]], kind: str) -> list[str]:
        """The Entrez ids in each cell of a column that is known to name genes."""
        names = list(dict.fromkeys(name for cell in cells for name in cell))
        kinds = shapes([name.upper() for name in names], kind == "symbol" or None)
        if kind in ("entrez", "any"):
            kinds[kinds == "number"] = "entrez"
        genes = dict(zip(names, self.match(names, kinds).genes, strict=True))
        if kind == "entrez" and not self.is_human:  # the column's word is enough
            given = {name: name.removesuffix(".0") for name in names if not genes[name]}
            genes |= {name: id_ for name, id_ in given.items() if re.fullmatch(r"[1-9]\d*", id_)}
        return [tables.joined(genes[name] for name in cell) for cell in cells]

    def ask(self, names: Iterable[str], kinds: np.ndarray) -> Matches:
        """The genes of each id, according to MyGene.info."""
        terms, matches = texts(names), Matches(len(kinds))
        for kind, positions in _by_kind(terms, kinds):
            answers = self.mygene.find(terms[positions], kind)
            found = {term: self._genes_of(term, answer) for term, answer in answers.items()}
            genes = (found.get(term, "") for term in terms[positions])
            matches.record(positions, genes, "MyGene.info")
        return matches

    def _genes_of(self, term: str, answer: Answer) -> str:
        # In the fly, dl and Dl are different genes. The best hits are chosen before those without
        # an Entrez id are dropped, or another gene's alias would take the place of such a gene.
        exact = [gene for gene in answer.genes if gene["symbol"] == term]
        official = [gene for gene in answer.genes if gene["symbol"].upper() == term.upper()]
        best = exact or official or answer.genes
        genes = [gene for gene in best if re.fullmatch(r"\d{1,15}", gene["entrez"])]
        self._named |= {gene["entrez"]: (gene["symbol"], gene["name"]) for gene in genes}
        return tables.joined(gene["entrez"] for gene in genes)

    def described(self, entrez: Iterable[str]) -> pd.DataFrame:
        """The symbol and name of each gene; missing where unknown."""
        entrez, fields = pd.Index(texts(entrez)), ["symbol", "name"]
        asked = pd.DataFrame(list(self._named.values()), list(self._named), fields, dtype=object)
        found = (tables.genes()[fields] if self.is_human else asked).reindex(entrez)
        found = found.where(found.notna(), asked.reindex(entrez).to_numpy())
        return found.where(found != "")
