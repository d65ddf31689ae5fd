"""Collections of gene sets: bundled GO, Hallmark by download, or any GMT file."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from .. import catalogue
from ..errors import GeneselError
from . import tables
from .deadline import fetched
from .keys import keys_of_names
from .species import HUMAN
from .text import fault, rows

BUILT_IN = ("go", "hallmark")
_HALLMARK = "h.all.v7.0.symbols.gmt"
_CODE = re.compile(r"[A-Za-z-]+[:_]?\d+")  # such as GO:0000002, which needs its description


@dataclass(frozen=True, eq=False)
class GeneSets:
    """`members` has a row for each set, and the column `column_of[key]` for each gene."""

    title: str
    terms: pd.DataFrame  # each set's `term` and `name`
    members: sparse.csr_array
    column_of: dict[str, int]


def load_gene_sets(source: str | Path, species: str) -> GeneSets:
    """Read "go", "hallmark" or the path of a GMT file."""
    if (name := str(source).lower()) not in BUILT_IN:
        path = Path(source).expanduser()
        if not path.exists():
            raise GeneselError(
                f"gene_sets must be 'go', 'hallmark' or a GMT file; there is no {str(path)!r}."
            )
        return _read_gmt(path, path.name, species, None)
    if species != HUMAN:
        raise GeneselError(f"The {name!r} gene sets are human. For {species}, give a GMT file.")
    if name == "go":
        return _go()
    if not (download := fetched(_HALLMARK)):
        raise GeneselError(
            "The Hallmark gene sets are a download that is not available now. Try again with a "
            f"network, or save {catalogue.DOWNLOADS[_HALLMARK].url} and give its path."
        )
    return _read_gmt(download, "MSigDB Hallmark v7.0", HUMAN, None)


@cache
def _go() -> GeneSets:
    path = tables.reference_file("go_bp_entrez.gmt.gz")
    return _read_gmt(path, "GO biological process (2022-07-01)", HUMAN, "entrez")


def _read_gmt(path: Path, title: str, species: str, id_type: str | None) -> GeneSets:
    line_of: dict[str, int] = {}
    terms, genes, ends = [], [], [0]
    for number, cells in rows(path, separator="\t"):
        if cells[0].startswith("#"):
            continue
        term, members = cells[0], list(filter(None, cells[2:]))
        if not (term and members):
            raise fault(
                path,
                number,
                "a GMT line holds a set's name, a description and its genes, separated by tabs, "
                f"but this one has no {'genes' if term else 'name'}.",
            )
        if line_of.setdefault(term, number) != number:
            raise fault(path, number, f"the set {term!r} is already on line {line_of[term]:,}.")
        if re.fullmatch(r"[^,]+,\d\.\d+", members[0]):  # Enrichr's weights
            members = [member.partition(",")[0] for member in members]
        if len(members) == 1 and re.search(r"[,; ]", members[0]):
            raise fault(path, number, f"the genes {members[0][:40]!r} need tabs between them.")
        terms.append((term, _name(term, cells[1])))
        genes += members
        ends.append(len(genes))
    if not genes:
        raise GeneselError(f"{path.name} holds no gene sets.")
    codes, distinct = pd.factorize(np.array(genes, dtype=object))
    column_of, columns, _ = keys_of_names(distinct.tolist(), species, id_type)
    table = sparse.csr_array((np.ones(len(codes), dtype=bool), columns[codes], ends))
    table.sum_duplicates()
    return GeneSets(title, pd.DataFrame(terms, columns=["term", "name"]), table, column_of)


def _name(term: str, description: str) -> str:
    if _CODE.fullmatch(term) and not re.fullmatch(r"(?i)https?:.*|n/?a|null|-?", description):
        return description
    return term.removeprefix("HALLMARK_").replace("_", " ")


def typical_processes(entrez: list[str], most: int = 3) -> dict[str, str]:
    """For want of a summary: the bundled GO processes that best stand for all of a gene's."""
    sets = _go()
    holders, found = sets.members.tocsc(), {}
    for gene in sets.column_of.keys() & entrez:
        terms = holders[:, [sets.column_of[gene]]].indices
        members = sets.members[terms].astype(np.float32)
        shared = (members @ members.T).toarray()
        sizes = shared.diagonal()
        likeness = shared / (sizes[:, None] + sizes - shared)
        # Each pick is the term most like those that earlier picks do not yet stand for.
        covered, picks = np.zeros(len(terms)), []
        for _ in range(min(most, len(terms))):
            picks.append(np.maximum(likeness - covered, 0).sum(axis=1).argmax())
            covered = np.maximum(covered, likeness[picks[-1]])
        found[gene] = "; ".join(sets.terms["name"].iloc[terms[picks]].unique())
    return found
