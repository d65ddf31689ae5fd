"""The sections of a report that say what the chosen genes are, do, and do together."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError
from ..genes import Network, annotate, coverage, enrich, load_network, resolve
from ..genes.change import class_changes
from ..genes.gene_sets import BUILT_IN, typical_processes
from ..genes.identifiers import Genes, rows_for, species_of
from ..genes.species import HUMAN
from ..plots.genes import plot_enrichment, plot_interactions
from ..plots.style import class_colors
from .page import Page

NCBI_GENE = "https://www.ncbi.nlm.nih.gov/gene/"
FDR = 0.05
MOST_TERMS = 12
MOST_DRAWN = 45  # genes in the drawing of interactions

Chosen: TypeAlias = pd.DataFrame | Iterable[str]


def show_genes(
    page: Page,
    data: Dataset,
    frequencies: pd.Series,
    values: pd.DataFrame,
    identities: pd.DataFrame | None = None,
    scale: str | None = None,
    most: int = 20,
    name: str = "genes",
    sources: bool = True,
) -> pd.DataFrame:
    """Show what the first `most` chosen genes are; save and return a row for every one.

    Parameters
    ----------
    frequencies : Series
        By gene id, best first: the share of selections that held the gene.
    values : DataFrame of shape (samples, genes)
        Log-scale values of at least those genes, indexed like `data.X`.
    identities : DataFrame, optional
        `resolve(data, ...)`, where a species, probe map or id type must be given.
    scale : str, optional
        The preprocessor's `scale_`. Fold changes are given unless the data came as logs, whose
        base is unknown.
    sources : bool
        Whether to explain the columns and name the sources. Turn it off for a page's later tables.
    """
    identities = resolve(data) if identities is None else identities
    annotation = annotate(identities, genes=frequencies.index)
    changes = class_changes(values[annotation["id"]], data.labels).reset_index(drop=True)
    if (scale or data.scale or "log") != "log":
        changes["fold_change"] = np.exp2(changes["log_change"])
    table = annotation.rename(columns={"id": "gene"}).drop(columns=["id_type", "species"])
    numbers = changes.assign(frequency=frequencies.to_numpy(dtype=float))
    table = pd.concat([table.iloc[:, :4], numbers, table.iloc[:, 4:]], axis=1)
    if species_of(identities) == HUMAN and (lacking := table["go_process"].isna()).any():
        genes = table.loc[lacking, "entrez"].dropna().tolist()
        processes = typical_processes(genes) if genes else {}
        table["go_process"] = table["go_process"].where(~lacking, table["entrez"].map(processes))
    table["link"] = [NCBI_GENE + id_ if isinstance(id_, str) else None for id_ in table["entrez"]]
    table.attrs = {"classes": data.labels.unique().tolist()}  # so that each keeps its colour
    page.save(table, f"tables/{name}.csv", per_sample=False)

    top = table.head(most)
    page.table(
        _readable(top),
        _caption(table, most, name) + (_columns_explained(table, data) if sources else ""),
        formats={"Chosen": "{:.0%}"},
        links={"Gene": top["link"]},
    )
    if not sources:
        return table
    used = annotation["source"].dropna().unique()
    named = f"Gene information is from {' and '.join(used)}. " if len(used) else ""
    notes = annotation.attrs["notes"]
    unsaid = [note for note in notes if note not in identities.attrs.get("notes", ())]
    page.say(
        "{named}{notes} In the whole matrix, {coverage}",
        named=named,
        notes=" ".join(unsaid),
        coverage=coverage(identities),
    )
    return table


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """The table in a biologist's words, without columns that would say nothing."""
    genes = table.astype(object).where(table.notna(), "").to_dict("records")
    columns = {
        "Gene": [gene["symbol"] or gene["gene"] for gene in genes],
        "Measured as": [g["gene"] if g["symbol"] not in ("", g["gene"]) else "" for g in genes],
        "Chosen": table["frequency"].tolist(),
        "Change": list(map(_change, genes)),
        "What it is": list(map(_about, genes)),
    }
    said = {title: [np.nan if cell == "" else cell for cell in c] for title, c in columns.items()}
    return pd.DataFrame(said).dropna(axis=1, how="all") if genes else pd.DataFrame(said)


def _about(gene: dict[Any, Any]) -> str:
    if gene["status"] == "ambiguous":
        return f"Ambiguous: it may be any of {gene['candidates']}."
    name = gene["name"] or gene["description"]
    if gene["resolved_by"] == "title":
        name = f"Probably {name} (matched by its title)"
    processes = gene["go_process"] and f"GO: {gene['go_process']}"
    return ". ".join(filter(None, [name, gene["summary"] or processes]))


def _change(gene: dict[Any, Any]) -> str:
    if gene["direction"] == "unchanged":
        return "none"
    size = abs(gene["log_change"])
    if "fold_change" not in gene:
        amount = f"{size:,.2f}"
    else:
        amount = f"{2**size:,.{0 if 2**size >= 10 else 1 if 2**size >= 1.1 else 2}f}×"
    return f"{amount} {gene['direction']} in {gene['class']}"


def _caption(table: pd.DataFrame, most: int, name: str) -> str:
    if len(table) > most:
        return f"The first {most} of {len(table):,} genes; tables/{name}.csv has them all."
    return "The chosen genes."


def _columns_explained(table: pd.DataFrame, data: Dataset) -> str:
    against = "the other class" if data.labels.nunique() == 2 else "the other classes' average"
    size = "ratio of geometric means" if "fold_change" in table else "difference of mean logs"
    return (
        " “Chosen” is the share of selections that held the gene. “Change” is the "
        f"{size}, against {against}; the genes were picked on these samples, so expect less in "
        f"new ones."
    )


def _ids(genes: Chosen) -> list[str]:
    return list(genes["gene"] if isinstance(genes, pd.DataFrame) else genes)


def show_enrichment(
    page: Page,
    background: Genes,
    genes: Chosen,
    gene_sets: str | Path = "go",
    name: str = "enrichment",
) -> None:
    """Show the gene sets that the chosen genes are enriched in, against the measured genes.

    `background` is a Dataset or a table from `resolve`; `genes` are ids, or `show_genes`' table.
    """
    identities = resolve(background)
    # A gene that is often chosen may have missed the filter that was fitted on all samples.
    measured = set(identities["id"])
    ids = [gene for gene in _ids(genes) if gene in measured]
    try:
        table = enrich(ids, identities, gene_sets)
    except GeneselError as error:
        if str(gene_sets).lower() not in BUILT_IN:
            raise
        page.say("Enrichment was not tested. {why}", why=error)
        return
    facts = table.attrs
    if facts["chosen"] < 2 or not facts["tested"]:
        page.say(
            "Enrichment was not tested: too few of the genes could be matched with {title}.",
            title=facts["title"],
        )
        return
    page.save(table, f"tables/{name}.csv", per_sample=False)
    enriched = table[(table["fdr"] < FDR) & (table["overlap"] > 1)]
    method = (
        "The {chosen:,} identified genes were compared with {background:,} measured ones, in "
        "{tested:,} sets of {title}. "
    )
    if enriched.empty:
        finding = "**No set is enriched** at a false discovery rate of {fdr:.0%}."
        finding += " With so few genes, that is usual." if facts["chosen"] < 30 else ""
        top = table[(table["fdr"] < 0.5) & (table["overlap"] > 1)].head(MOST_TERMS // 2)
    else:
        finding = (
            "**{count:,} {verb} enriched** at a false discovery rate of {fdr:.0%}, counting "
            "near-identical sets once. Genes that rise and fall together tend to be chosen "
            "together, so read this as a description of the list, not as proof of a mechanism."
        )
        top = enriched.head(MOST_TERMS)
    verb = "set is" if len(enriched) == 1 else "sets are"
    page.say(method + finding, count=len(enriched), verb=verb, fdr=FDR, **facts)
    if len(top):
        page.figure(
            plot_enrichment(top, FDR),
            f"{'The most enriched sets' if len(enriched) else 'The nearest misses'}. Beside each "
            "bar: how many of the set's measured genes were chosen. The dotted line is a false "
            f"discovery rate of {FDR:.0%}.",
            name,
        )
    if len(enriched):
        titles = {"name": "Set", "fold_enrichment": "Over chance", "fdr": "FDR", "genes": "Genes"}
        page.table(
            top[list(titles)].rename(columns=titles),
            f"The chosen genes in those sets; tables/{name}.csv has every set.",
            formats={"Over chance": "{:,.1f}×", "FDR": "{:.2g}"},
            index=False,
        )


def show_interactions(
    page: Page,
    measured: Genes,
    genes: Chosen,
    network: Network | str | Path | None = None,
    min_evidence: int = 2,
    name: str = "interactions",
) -> None:
    """Draw the known interactions among the chosen genes, and save them all.

    `measured` is a Dataset or a table from `resolve`. `genes` are ids, best first, or
    `show_genes`' table, which also colours each gene by the class that it stands out in.
    """
    identities = resolve(measured)
    if not isinstance(network, Network):
        if not network and species_of(identities) != HUMAN:
            page.say("No interactions are drawn: the bundled network is human.")
            return
        network = load_network(network, species_of(identities))
    chosen = rows_for(identities, _ids(genes))
    if isinstance(genes, pd.DataFrame):
        chosen = chosen.assign(symbol=genes["symbol"].to_numpy(), entrez=genes["entrez"].to_numpy())
    edges, labels = network.among(chosen, min_evidence)
    found = labels.nunique()
    counted = f" with at least {min_evidence} records" * ("records" in edges and min_evidence > 1)
    if found < 2:
        page.say(
            "No interactions are drawn: fewer than two of the genes are in {source}.",
            source=network.name,
        )
        return
    page.say(
        "Among the {found:,} chosen genes that it holds, {source} has {count} direct "
        "{noun}{counted}.",
        found=found,
        source=network.name,
        count=f"{len(edges):,}" if len(edges) else "no",
        noun="interaction" if len(edges) == 1 else "interactions",
        counted=counted,
    )
    if edges.empty:
        return
    page.save(edges, f"tables/{name}.csv", per_sample=False)
    # Rows come in the order in which a growing list of the best genes would gain them.
    n_genes = (~pd.Series(edges[["gene_a", "gene_b"]].to_numpy().ravel()).duplicated()).cumsum()
    drawn = edges[n_genes.to_numpy()[1::2] <= MOST_DRAWN]
    caption = "Known interactions among the chosen genes; genes without one are left out."
    if len(drawn) < len(edges):
        caption += f" Only the best-ranked genes are drawn; tables/{name}.csv has every pair."
    if "records" in edges:
        caption += " A thicker line has more records. Much-studied genes have more of both."
    changes = colors = None
    if isinstance(genes, pd.DataFrame):
        changes = genes.set_axis(labels)[~labels.duplicated().to_numpy()].dropna(subset="class")
        colors = class_colors(genes.attrs.get("classes", changes["class"]))
    page.figure(plot_interactions(drawn, changes, colors), caption, name)
