"""Which gene each id stands for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import pandas as pd

from ..dataset import Dataset, source_id
from ..errors import GeneselError, check_choice, listing
from .id_types import ID_TYPES, column_types, id_types
from .probe_map import read_probe_map, split_genes
from .resolver import IDENTITY, Resolver
from .species import HUMAN, species_name
from .tables import Match, joined

Genes: TypeAlias = Dataset | pd.DataFrame | Iterable[Any]
# Somewhere to learn the ids' genes from: its name, each id's cell of names, and each name's kind.
_Source = tuple[str, Sequence[Sequence[str]], dict[str, str]]

_UNNAMED = {
    "number": "numbers that were not read as Entrez ids, as they may be probes, clones or "
    "columns (set id_type to 'entrez' if they are Entrez ids, or give a probe map)",
    "placeholder": "numbered placeholder names, which stand for no known gene",
}
_FOREIGN = (
    "The symbols do not look human, so the human tables were not used for them. Set species, or "
    "set id_type to 'symbol' if they are human."
)


def resolve(
    ids: Genes, species: str | int = HUMAN, probe_map: Any = None, id_type: str | None = None
) -> pd.DataFrame:
    """Find the gene behind each id. Human ids never go to MyGene.info; other species' do.

    Parameters
    ----------
    ids, species, probe_map, id_type
        As for `annotate`. A table that this function returned is passed through.

    Returns
    -------
    DataFrame
        A row per id, in order. `symbol`, `entrez` and `name` are missing unless `status` is
        "resolved"; an "ambiguous" id has its genes in `candidates`. `resolved_by` says how.
    """
    if isinstance(ids, pd.DataFrame) and {"id", "entrez"} <= set(ids.columns):
        return ids
    species, typed = species_name(species), not isinstance(ids, Dataset | pd.DataFrame)
    resolver = Resolver(species, foreign=False if id_type else None, typed=typed)
    given, info, platform = _parts(ids)
    probe_map = None if isinstance(probe_map, str) and not probe_map else probe_map
    names = [source_id(gene).strip() for gene in given]
    if id_type:
        check_choice("id_type", id_type, ID_TYPES)
        kinds = dict.fromkeys(names, id_type)
    else:
        on_array = bool(platform) and "seq" not in platform.lower()
        kinds = id_types(names, resolver.is_human, typed, on_array or probe_map is not None)
    found = _first_matches(resolver, _sources(resolver, names, kinds, info, probe_map))
    if resolver.foreign:
        kinds |= {name: "foreign" for name, kind in kinds.items() if kind == "symbol"}
        resolver.notes.append(_FOREIGN)
    rows = [resolver.identity(*found.get(row, ())) for row in range(len(names))]
    table = pd.DataFrame(rows, columns=IDENTITY, dtype=object)
    table["id_type"] = pd.Series(map(kinds.get, names), dtype=object)
    # What the file calls a gene is worth showing even if no table knows that name.
    table["description"] = pd.Series(info.get("description") or info.get("symbol"), dtype=object)
    table = table.mask(table == "").assign(species=species).astype(object)
    table.insert(0, "id", pd.Series(given, dtype=object))
    table.attrs["notes"] = tuple(dict.fromkeys(resolver.notes))
    return table


def listed_ids(ids: Any) -> list[str]:
    """One id or several, as text. A missing one is empty: NAN is an alias of SCN11A."""
    listed = [ids] if pd.api.types.is_scalar(ids) else ids
    return ["" if pd.isna(gene) is True else str(gene) for gene in listed]


def _parts(ids: Genes) -> tuple[list[str], dict[str, list[str]], str]:
    """The ids, what their source says of them, and its platform."""
    if not isinstance(ids, Dataset):
        return listed_ids(ids), {}, ""
    known = pd.DataFrame(ids.gene_info).filter(["entrez", "symbol", "description"])
    info = {name: listed_ids(column.tolist()) for name, column in known.items()}
    return ids.X.columns.tolist(), info, ids.platform


def _sources(
    resolver: Resolver, names: list[str], kinds: dict[str, str], info: dict, probe_map: Any
) -> Iterator[_Source]:
    """From the surest source to the least sure. One without a name leaves that to the match."""

    def column(how: str, cells: Sequence[Sequence[str]], kind: str) -> _Source:
        return how, cells, column_types([name for cell in cells for name in cell], kind)

    if probe_map is not None:
        for kind, cells in read_probe_map(probe_map, names).items():
            yield column("probe map", cells, kind)
    if "entrez" in info:
        yield column("entrez column", list(map(split_genes, info["entrez"])), "entrez")
    if "symbol" in info:
        yield "", [(name,) if kinds[name] == "ensembl" else () for name in names], kinds
        yield column("symbol column", list(map(split_genes, info["symbol"])), "symbol")
    yield "", [(name,) for name in names], kinds
    yield column("symbol", [split_genes(name) if "//" in name else () for name in names], "symbol")
    if "description" in info and resolver.is_human and not resolver.foreign:
        titles = zip(names, info["description"], strict=True)
        sought = [() if kinds[name] == "control" else (title,) for name, title in titles]
        yield "title", sought, dict.fromkeys(info["description"], "title")


def _first_matches(resolver: Resolver, sources: Iterable[_Source]) -> dict[int, Match]:
    """By row, the match from the first source that gives one."""
    found: dict[int, Match] = {}
    for how, cells, kinds in sources:
        rest = {row: cell for row, cell in enumerate(cells) if cell and row not in found}
        known = resolver.match({name: kinds[name] for cell in rest.values() for name in cell})
        for row, cell in rest.items():
            if matches := [known[name] for name in cell if name in known]:
                genes, ways = zip(*matches, strict=True)
                found[row] = joined(genes), how or ways[0]
    return found


def species_of(identities: pd.DataFrame) -> str:
    return identities["species"].iloc[0] if len(identities) else HUMAN


def best_names(identities: pd.DataFrame) -> pd.Series:
    """Each gene's symbol or, failing that, its id."""
    return identities["symbol"].where(identities["symbol"].notna(), identities["id"])


def sure_genes(identities: pd.DataFrame) -> pd.Series:
    """Each row's Entrez id, or "" if it has none or was matched by its title alone."""
    sure = identities["entrez"].notna() & (identities.get("resolved_by") != "title")
    return identities["entrez"].astype(str).str.removesuffix(".0").where(sure, "")


def rows_for(identities: pd.DataFrame, genes: Iterable[Any]) -> pd.DataFrame:
    """The rows of some ids, in the order given."""
    wanted, table = listed_ids(genes), identities.drop_duplicates("id")
    if len(absent := pd.Index(wanted).difference(table["id"], sort=False)):
        raise GeneselError(f"These genes are not among the measured ones: {listing(absent)}.")
    return table.iloc[pd.Index(table["id"]).get_indexer(wanted)].reset_index(drop=True)


def coverage(identities: pd.DataFrame) -> str:
    """In words: how many ids name exactly one gene, and why others do not."""
    total, status = len(identities), Counter(identities["status"])
    counts = f"{status['resolved']:,} of {total:,} ids ({status['resolved'] / max(total, 1):.0%})"
    words = [f"{counts} name exactly one gene."]
    if status["ambiguous"]:
        words.append(f"Ids that match several genes: {status['ambiguous']:,}.")
    if by_title := (identities["resolved_by"] == "title").sum():
        words.append(f"The match of {by_title:,} rests on their title alone, which is less sure.")
    unresolved = Counter(identities.loc[identities["status"] == "unresolved", "id_type"])
    for kind, reason in _UNNAMED.items():
        # A description shows that numbers are clones, with no need to suggest otherwise.
        if unresolved[kind] > 1 and not (kind == "number" and by_title):
            words.append(f"There are {unresolved[kind]:,} {reason}.")
    return " ".join([*words, *identities.attrs.get("notes", ())])


def translate(wanted: Genes, available: Genes, species: str | int = HUMAN) -> dict[str, list[str]]:
    """For each wanted id, the available ids that stand for the same gene.

    Either side is a list of ids, a Dataset, or a table with "id" and "entrez". Ambiguous ids
    and matches by title are not sure enough, and give an empty list.

    Examples
    --------
    >>> translate(["M27891_at", "ZYX"], ["ENSG00000101439", "TP53"])
    {'M27891_at': ['ENSG00000101439'], 'ZYX': []}
    """
    asked, offered = resolve(wanted, species), resolve(available, species)
    ids_of: dict[str, list[str]] = {}
    for name, gene in zip(offered["id"], sure_genes(offered), strict=True):
        ids_of.setdefault(gene, []).append(name)
    genes = zip(asked["id"], sure_genes(asked), strict=True)
    return {name: list(ids_of.get(gene, ())) if gene else [] for name, gene in genes}
