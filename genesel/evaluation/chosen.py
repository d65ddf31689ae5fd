"""What the chosen genes are, and how they follow the outcome."""

from pathlib import Path

import pandas as pd

from ..errors import GeneselError, listing
from ..genes import annotate, enrich, load_network
from ..genes.gene_sets import BUILT_IN, typical_processes
from ..genes.identifiers import rows_for, species_of
from ..genes.species import HUMAN
from ..plots.captions import captioned, passes_none
from .evidence import Evidence

NCBI_GENE = "https://www.ncbi.nlm.nih.gov/gene/"


def gene_table(evidence: Evidence, *methods: str) -> pd.DataFrame:
    """A row for each gene that the methods, by default all, choose from all samples.

    `frequency` is the share of folds that chose the gene too, and `by_luck` the share of shuffled
    runs in which some gene was chosen as often. Only a `marker` has a direction. Changes are
    measured on the samples that chose the genes, so expect less in new ones. The table of
    one method has a caption.
    """
    chosen = evidence.result.genes
    chosen = chosen[chosen["method"].isin(methods)] if methods else chosen
    if chosen.empty:
        raise GeneselError(f"No gene was chosen by {listing(methods or evidence.result.methods)}.")
    own = chosen["frequency"][chosen["method"] == evidence.method]
    genes = list(chosen["gene"].unique())
    table = chosen.assign(by_luck=evidence.by_luck(own)).reset_index(drop=True)
    roles = pd.concat(map(evidence.roles, chosen["method"].unique()), ignore_index=True)
    table = table.join(described(evidence.identities, genes), on="gene").join(roles)
    if len(methods) != 1:
        return table
    name = methods[0] if methods[0] != "panel+covariates" else "with_covariates"
    return evidence.result.captioned(table, "genes", methods[0], name=name)


def expression(evidence: Evidence, genes: pd.DataFrame) -> pd.DataFrame:
    """The log values of the genes in some rows of `gene_table`, under their labels."""
    own = genes[genes["gene"].isin((log := evidence.overview.log).columns)]
    return captioned(log[own["gene"]].set_axis(own["label"], axis=1), "heatmap")


def described(identities: pd.DataFrame, genes: list[str]) -> pd.DataFrame:
    """By gene id: its annotation, with `label` and `about` for readers and a `link` to NCBI."""
    table = annotate(identities, genes=genes).set_index("id").drop(columns=["id_type", "species"])
    if species_of(identities) == HUMAN and (entrez := table["entrez"].dropna().tolist()):
        typical = table["entrez"].map(typical_processes(entrez))
        table["go_process"] = table["go_process"].where(table["go_process"].notna(), typical)
    rows = table.astype(object).where(table.notna(), "").reset_index().to_dict("records")
    labels = pd.Series([row["symbol"] or row["id"] for row in rows], table.index, dtype=str)
    return table.assign(
        label=labels.where(~labels.duplicated(keep=False), labels + " (" + table.index + ")"),
        about=list(map(_about, rows)),
        link=[NCBI_GENE + row["entrez"] if row["entrez"] else None for row in rows],
    )


def _about(gene: dict) -> str:
    if gene["status"] == "ambiguous":
        return f"Ambiguous: it may be any of {gene['candidates']}."
    name = gene["name"] or gene["description"]
    if gene["resolved_by"] == "title":
        name = f"Probably {name} (matched by its title)"
    processes = gene["go_process"] and f"GO: {gene['go_process']}"
    return ". ".join(filter(None, [name, gene["summary"] or processes]))


def often_chosen(evidence: Evidence, most: int = 100) -> list[str]:
    """The genes chosen most often over all folds, by every method that looks at the outcome."""
    result = evidence.result
    informed = [name for name in result.methods if name != "random"] or result.methods
    shares = sum(map(result.frequencies, informed), pd.Series(0.0, result.data.X.columns))
    shares = shares[evidence.overview.training.names]
    return list(shares[shares > 0].nlargest(most).index)


def enriched_sets(
    evidence: Evidence, genes: list[str], gene_sets: str | Path = "go"
) -> pd.DataFrame | None:
    """`enrich` against the genes that could have been chosen: not those that were filtered out.

    None if the built-in sets cannot be had for these genes.
    """
    background = evidence.identities.iloc[evidence.overview.training.columns]
    try:
        return enrich(genes, background, gene_sets)
    except GeneselError:
        if str(gene_sets).lower() not in BUILT_IN:
            raise
        return None


@passes_none
def significant(sets: pd.DataFrame, fdr: float = 0.05) -> pd.DataFrame | None:
    """The enriched sets that hold two of the genes or more. None if no set could be tested."""
    found = sets.query("fdr < @fdr and overlap > 1") if len(sets) else sets
    words = sets.attrs | {"fdr": 100 * fdr}
    return captioned(found, "enrichment", **words) if words["tested"] else None


def interactions(
    evidence: Evidence, genes: list[str], network: str | Path | None = None
) -> pd.DataFrame | None:
    """The known interactions among some genes; None without a network for their species."""
    identities = evidence.identities
    if not network and (species_of(identities) != HUMAN or identities["entrez"].isna().all()):
        return None
    known = load_network(network or None, species_of(identities))
    return captioned(known.among(rows_for(identities, genes)), "interactions")
