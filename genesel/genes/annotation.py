"""What each gene is and does."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import source_id
from . import tables
from .identifiers import Genes, resolve, rows_for, species_of
from .resolver import IDENTITY, Resolver
from .species import HUMAN

DETAILS = ("summary", "pathways", "go_process", "go_function", "go_component")
MOST_DETAILED = 2_000


def annotate(
    ids: Genes,
    species: str | int = HUMAN,
    probe_map: Any = None,
    id_type: str | None = None,
    genes: Iterable[Any] | None = None,
) -> pd.DataFrame:
    """Say which gene each id is, and what it does.

    Human ids are resolved from bundled tables. MyGene.info, when it answers, resolves the rest
    and adds current names, summaries, pathways and GO terms. It is sent gene ids only.

    Parameters
    ----------
    ids : list of ids, Dataset, or a table from `resolve`
        Symbols, aliases, Entrez or Ensembl ids, accessions or Affymetrix probe sets.
    species : str or int
        A common name such as "mouse", or an NCBI taxon id.
    probe_map : path, DataFrame or mapping, optional
        The genes of your probes: two columns, or a GEO platform table.
    id_type : {"symbol", "entrez", "ensembl", "accession", "probe", "none"}, optional
        What the ids are. By default this is judged from all of them together.
    genes : list of ids, optional
        Return only these of `ids`. Details are fetched for the first 2,000 genes returned.

    Returns
    -------
    DataFrame
        A row per id, in order: the columns of `resolve`, then `summary`, `pathways`,
        `go_process`, `go_function`, `go_component` and `source`.

    Examples
    --------
    >>> annotate(["M27891_at", "tp53"])[["id", "symbol", "entrez"]]
              id symbol entrez
    0  M27891_at   CST3   1471
    1       tp53   TP53   7157
    """
    identities = resolve(ids, species, probe_map, id_type)
    table = identities.reset_index(drop=True) if genes is None else rows_for(identities, genes)
    resolver = Resolver(species_of(identities))
    table[[*DETAILS, "source"]] = pd.DataFrame(np.nan, table.index, [*DETAILS, "source"], object)
    if resolver.is_human:
        rest = table["status"] == "unresolved"
        table.loc[~rest, "source"] = tables.SOURCE
        names = table["id"][rest].map(source_id).map(str.strip)
        known = resolver.ask(dict(zip(names, table["id_type"][rest], strict=True)))
        _fill(table, names, {name: resolver.identity(*known[name]) for name in known}, IDENTITY)
    table.loc[table["resolved_by"] == "MyGene.info", "source"] = "MyGene.info"
    found = table["entrez"].dropna().unique().tolist()
    _fill(table, table["entrez"], resolver.mygene.details(found[:MOST_DETAILED]))
    if len(found) > MOST_DETAILED and not resolver.notes:
        resolver.notes.append(f"Summaries were fetched for the first {MOST_DETAILED:,} genes only.")
    table.attrs["notes"] = tuple(dict.fromkeys([*table.attrs.get("notes", ()), *resolver.notes]))
    return table


def _fill(table: pd.DataFrame, keys: pd.Series, rows: dict, columns: Any = None) -> None:
    """Put the cells of `rows[key]` in each key's row of the table, but no empty ones."""
    newer = pd.DataFrame.from_dict(rows, "index", object, columns).reindex(keys)
    table.update(newer.mask(newer == "").set_axis(keys.index))
