"""Which gene each id stands for."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..dataset import Dataset, source_id
from ..errors import GeneselError, check_choice, listing
from .id_types import ID_TYPES, id_types
from .probe_map import read_probe_map, split_genes
from .resolver import Matches, Resolver, texts
from .species import HUMAN, species_name

Genes: TypeAlias = Dataset | pd.DataFrame | Iterable[Any]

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
        kinds = np.full(len(names), id_type, dtype=object)
    else:
        on_array = bool(platform) and "seq" not in platform.lower()
        kinds = id_types(names, resolver.is_human, typed, on_array or probe_map is not None)
    matches = _matches(resolver, names, kinds, info, probe_map)
    if resolver.foreign:
        kinds[kinds == "symbol"] = "foreign"
    # What the file calls a gene is worth showing even if no table knows that name.
    described = info.get("description") or info.get("symbol") or [""] * len(given)
    table = pd.DataFrame(
        {
            "id": texts(given),
            **gene_columns(resolver, matches),
            "id_type": kinds,
            "description": _or_missing(texts(described)),
            "species": species,
        },
        dtype=object,
    )
    notes = [*resolver.tables.notes, *resolver.mygene.notes, *[_FOREIGN] * bool(resolver.foreign)]
    table.attrs["notes"] = tuple(dict.fromkeys(notes))
    return table


def listed_ids(ids: Any) -> list[str]:
    """One id or several, as text. A missing one is empty: NAN is an alias of SCN11A."""
    listed = [ids] if isinstance(ids, str | int) else ids
    return ["" if pd.isna(gene) is True else str(gene) for gene in listed]


def _parts(ids: Genes) -> tuple[list[str], dict[str, list[str]], str]:
    """The ids, what their source says of them, and its platform."""
    if not isinstance(ids, Dataset):
        return listed_ids(ids), {}, ""
    known = {} if ids.gene_info is None else ids.gene_info
    info = {
        column: known[column].astype(object).where(known[column].notna(), "").map(str).tolist()
        for column in ("entrez", "symbol", "description")
        if column in known
    }
    return ids.X.columns.tolist(), info, ids.platform


def _matches(
    resolver: Resolver,
    names: list[str],
    kinds: np.ndarray,
    info: dict[str, list[str]],
    probe_map: Any,
) -> Matches:
    """Each id's first answer, from the surest source to the least sure."""
    matches = Matches(len(names))

    def from_column(cells: list[list[str]], kind: str, how: str) -> None:
        positions = np.flatnonzero(matches.open & np.fromiter(map(bool, cells), dtype=bool))
        matches.record(positions, resolver.match_cells([cells[i] for i in positions], kind), how)

    def from_ids(ids: list[str], kinds: np.ndarray, where: np.ndarray | bool = True) -> None:
        positions = np.flatnonzero(matches.open & where)
        found = resolver.match(texts(ids)[positions], kinds[positions])
        matches.record(positions, found.genes, found.how)

    if probe_map is not None:
        columns = read_probe_map(probe_map, names)
        if not any(name.upper() in genes for genes in columns.values() for name in names):
            probes = [probe for genes in columns.values() for probe in genes]
            raise GeneselError(
                f"The probe map gives a gene for none of the ids ({listing(names, 3)}). "
                f"Its probes are: {listing(probes[:3]) or 'none'}. Is it for another platform?"
            )
        for kind, genes in columns.items():
            from_column([genes.get(name.upper(), []) for name in names], kind, "probe map")
    if "entrez" in info:
        from_column(list(map(split_genes, info["entrez"])), "entrez", "entrez column")
    if "symbol" in info:
        from_ids(names, kinds, kinds == "ensembl")
        from_column(list(map(split_genes, info["symbol"])), "symbol", "symbol column")
    from_ids(names, kinds)
    if "//" in "".join(names):
        from_column([split_genes(n) if "//" in n else [] for n in names], "symbol", "symbol")
    if "description" in info and resolver.is_human and not resolver.foreign:
        from_ids(info["description"], np.full_like(kinds, "title"), kinds != "control")
    return matches


def _or_missing(values: np.ndarray) -> np.ndarray:
    return np.where(values == "", np.nan, values)


def gene_columns(resolver: Resolver, matches: Matches) -> dict[str, np.ndarray]:
    """The columns of `resolve` that follow from each id's match."""
    several = np.array(["|" in genes for genes in matches.genes], dtype=bool)
    single = ~(several | matches.open)
    entrez = np.where(single, matches.genes, np.nan)
    symbol, name = resolver.described(entrez).to_numpy(object).T
    known = resolver.described(set("|".join(matches.genes[several]).split("|")))
    symbol_of = known["symbol"].dropna().to_dict()
    candidates = np.full(len(single), np.nan, dtype=object)
    candidates[several] = [
        ", ".join(symbol_of.get(gene, gene) for gene in genes.split("|"))
        for genes in matches.genes[several]
    ]
    return {
        "symbol": symbol,
        "entrez": entrez,
        "name": name,
        "status": texts(["unresolved", "resolved", "ambiguous"])[single + 2 * several],
        "resolved_by": _or_missing(matches.how),
        "candidates": candidates,
    }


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
    wanted = listed_ids(genes)
    table = identities.drop_duplicates("id")
    positions = pd.Index(table["id"]).get_indexer(wanted)
    if (positions < 0).any():
        absent = [gene for gene, position in zip(wanted, positions, strict=True) if position < 0]
        raise GeneselError(f"These genes are not among the measured ones: {listing(absent)}.")
    return table.iloc[positions].reset_index(drop=True)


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
