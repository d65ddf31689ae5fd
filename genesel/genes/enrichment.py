"""Which gene sets hold more of the chosen genes than chance would put there."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import false_discovery_control, hypergeom

from ..dataset import Dataset
from ..preprocessing import Preprocessor, infer_scale
from .gene_sets import load_gene_sets
from .identifiers import Genes, best_names, listed_ids, resolve, rows_for, species_of
from .keys import find_keys, gene_keys
from .species import HUMAN

SMALLEST_SET = 3  # in measured genes
# Two terms are near-identical if they share this much of their chosen genes (Jaccard index), and
# this much of the smaller term lies in the larger.
SHARED_CHOSEN, SHARED_MEMBERS = 0.6, 0.5


def enrich(
    genes: Iterable[Any],
    background: Genes,
    gene_sets: str | Path = "go",
    species: str | int = HUMAN,
) -> pd.DataFrame:
    """Test gene sets for over-representation among the chosen genes.

    The test is the one-sided hypergeometric, corrected by Benjamini and Hochberg over every set
    with at least three measured genes. Probes of one gene count once.

    Parameters
    ----------
    genes : list of ids
        The chosen genes, all among `background`.
    background : list of ids, Dataset, or a table from `resolve`
        The genes that could have been chosen. Of a Dataset, those that preprocessing keeps: a
        gene that is never detected would make every expressed process look enriched.
    gene_sets : "go", "hallmark" or the path of a GMT file

    Returns
    -------
    DataFrame
        A row for each set that holds a chosen gene, smallest `p_value` first: `term`, `name`,
        `overlap`, `size` (measured genes), `expected`, `fold_enrichment`, `p_value`, `fdr`,
        `genes`, and `similar`, the near-identical terms folded into it. `attrs` has the counts
        `chosen`, `background` and `tested`, and the collection's `title`.
    """
    identities, genes = resolve(background, species), listed_ids(genes)
    if isinstance(background, Dataset):
        identities = identities[_could_be_chosen(background) | identities["id"].isin(genes)]
    sets = load_gene_sets(gene_sets, species_of(identities))
    columns = find_keys(identities, sets.column_of)
    in_sets, resolved = columns >= 0, identities["entrez"].notna().to_numpy()
    # Unidentified ids could be in no set, unless the file itself goes by such ids.
    by_name = (in_sets & ~resolved).sum() > (in_sets & resolved).sum()
    counted = in_sets | resolved | by_name
    # The file's genes go by their columns, and the others by numbers below zero.
    columns[~in_sets] = -1 - pd.factorize(np.array(gene_keys(identities[~in_sets]), object))[0]
    chosen = rows_for(identities[["id", "symbol"]].assign(column=columns, counted=counted), genes)
    chosen = chosen[chosen["counted"]].drop_duplicates("column")
    n_chosen, n_measured = len(chosen), len(pd.unique(columns[counted]))
    chosen = chosen[chosen["column"] >= 0]

    members = sets.members[:, np.flatnonzero(np.bincount(columns[in_sets]))]
    hits = sets.members[:, chosen["column"].to_numpy()]
    table = sets.terms.assign(overlap=hits.sum(axis=1), size=members.sum(axis=1))
    table = _tested(table[table["size"] >= SMALLEST_SET], n_chosen, n_measured)
    ranked = table[table["overlap"] > 0].sort_values(["p_value", "size"])
    folded, labels = _folded(ranked.index.to_numpy(), members, hits), best_names(chosen).to_numpy()
    names = sets.terms["name"].to_numpy()
    shown = table.loc[list(folded)].reset_index(drop=True)
    shown["genes"] = [", ".join(labels[np.sort(_row(hits, term))]) for term in folded]
    shown["similar"] = ["; ".join(names[others]) for others in folded.values()]
    shown.attrs = dict(title=sets.title, chosen=n_chosen, background=n_measured, tested=len(table))
    return shown


def _tested(sets: pd.DataFrame, n_chosen: int, n_measured: int) -> pd.DataFrame:
    """Sets with an `overlap` and a `size`, and how unlikely that is."""
    # Thousands of sets share a few hundred pairs of counts.
    pairs, pair_of = np.unique(sets[["overlap", "size"]], axis=0, return_inverse=True)
    p_values = hypergeom.sf(pairs[:, 0] - 1, n_measured, pairs[:, 1], n_chosen)[pair_of.ravel()]
    expected = sets["size"] * n_chosen / max(n_measured, 1)
    sets = sets.assign(expected=expected, fold_enrichment=sets["overlap"] / expected)
    return sets.assign(p_value=p_values, fdr=false_discovery_control(p_values))


def _could_be_chosen(data: Dataset) -> np.ndarray:
    """A mask of the genes that preprocessing keeps."""
    strata = data.outcome.strata if data.outcome_columns else None
    X = data.X.to_numpy()
    if not (np.fmax.reduce(X) > np.fmin.reduce(X)).any():  # one sample says nothing of that
        return np.ones(X.shape[1], dtype=bool)
    return Preprocessor(data.scale or infer_scale(X)).fit(X, strata, data.cohorts).support_


def _row(table: sparse.csr_array, row: int) -> np.ndarray:
    return table.indices[table.indptr[row] : table.indptr[row + 1]]


def _folded(
    order: np.ndarray, members: sparse.csr_array, hits: sparse.csr_array
) -> dict[int, list[int]]:
    """Each leading set, best first, with the later ones that are near-identical to it."""
    sizes, chosen = np.diff(members.indptr), hits[order].toarray()
    overlaps, free, folded = chosen.sum(axis=1), np.ones(len(order), dtype=bool), {}
    for place, leader in enumerate(order.tolist()):
        if not free[place]:
            continue
        free[place] = False
        shared = chosen[:, chosen[place]].sum(axis=1)
        alike = free & (shared >= SHARED_CHOSEN * (overlaps + overlaps[place] - shared))
        for other in np.flatnonzero(alike):
            common = np.isin(_row(members, order[other]), _row(members, leader)).sum()
            free[other] = common < SHARED_MEMBERS * min(sizes[order[other]], sizes[leader])
        folded[leader] = order[alike & ~free].tolist()
    return folded
