"""The main report's sections on the genes that the methods chose."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from ...errors import counted
from ...evaluation import Evidence
from ...evaluation.diagnostics import substitutes
from ...genes import Network, annotate
from ...genes.gene_sets import BUILT_IN
from ...methods import title
from ...plots.samples import heatmap
from ..genes import show_enrichment, show_genes, show_interactions
from ..page import Page
from .answer import in_words

_HEATMAP_GENES = 30
_OFTEN_CHOSEN = 100
_STABILITY_WORDS = ((0.75, "high"), (0.4, "moderate"), (-float("inf"), "low"))


@dataclass(frozen=True, eq=False)
class ChosenGenes:
    """The genes of every method in a run, with what is known of them."""

    evidence: Evidence
    identities: pd.DataFrame  # from `genes.resolve`

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each method's each gene, with its annotation: `genes.csv`."""
        chosen = self.evidence.result.genes
        known = annotate(self.identities, genes=chosen["gene"].unique())
        columns = ["id", "symbol", "entrez", "name", "status", "resolved_by", "summary"]
        return chosen.merge(known[columns].rename(columns={"id": "gene"}), on="gene", how="left")

    @cached_property
    def names(self) -> pd.Series:
        """For each gene id, its symbol where one is known."""
        symbols = self.identities.set_index("id")["symbol"]
        symbols.update(self.table.drop_duplicates("gene").set_index("gene")["symbol"])
        return symbols.fillna(symbols.index.to_series())

    def _frequencies(self, method: str) -> pd.Series:
        result = self.evidence.result
        return result.frequencies(method).iloc[result.final[method].genes]

    def _show(self, page: Page, method: str, shares: pd.Series, most: int) -> None:
        overview = self.evidence.overview
        scale, name = overview.preprocessor.scale_, f"genes_{method}"
        show_genes(
            page,
            overview.data,
            shares,
            overview.log,
            self.identities,
            scale,
            most,
            name,
            sources=method == self.evidence.method,
        )

    def show_panel(self, page: Page) -> None:
        """What each gene of the recommended panel is, and its expression in every sample."""
        evidence = self.evidence
        shares = self._frequencies(evidence.method)
        self._show(page, evidence.method, shares, most=len(shares))
        genes = shares.index[:_HEATMAP_GENES]
        page.figure(
            heatmap(
                evidence.overview.log[genes].set_axis(self._labels(genes), axis=1),
                evidence.result.data.labels,
            ),
            "The panel in every sample: red is above the gene's mean and blue below. The genes "
            "were picked on these very samples, so the contrast is flattering.",
            "heatmap",
            per_sample=True,
        )

    def _labels(self, genes: pd.Index) -> list[str]:
        """Symbols, with the id where two probes share one."""
        names = self.names[genes]
        return list(names.where(~names.duplicated(keep=False), names + " (" + genes + ")"))

    def show_substitutes(self, page: Page) -> None:
        """How stable the choice is, and what could stand in for each gene."""
        result, method = self.evidence.result, self.evidence.method
        row = result.summary.loc[method]
        if pd.isna(row["stability"]):
            page.say("The panel holds every gene, so there is none to stand in.")
            return
        page.say(
            "The choice of genes has **{word}** stability: {index:.2f} ({low:.2f} to {high:.2f}) "
            "on a scale from 0 for random picks to 1 for the same genes in every fold.",
            word=next(word for least, word in _STABILITY_WORDS if row["stability"] >= least),
            index=row["stability"],
            low=row["stability_low"],
            high=row["stability_high"],
        )
        pairs = substitutes(result, method, self.evidence.overview.log)
        if pairs.empty:
            return
        page.save(pairs, "tables/substitutes.csv", per_sample=False)
        rows = []
        for gene, group in pairs.groupby("gene", sort=False):
            labels = self._labels(pd.Index([gene, *group["substitute"]]))
            offers = zip(labels[1:], group["correlation"], strict=True)
            shown = (f"{name} {'−' if r < 0 else '+'}{abs(r):.2f}" for name, r in offers)
            rows.append((labels[0], ", ".join(shown)))
        page.table(
            pd.DataFrame(rows, columns=["If this fails", "Closest substitutes, and correlation"]),
            "Only a correlation near +1 or −1 makes a good substitute. It needs a new fit: run "
            "again with --include and --exclude.",
        )

    def show_searches(self, page: Page, most: int = 10) -> None:
        """The genes of the papers' methods, the most often chosen first."""
        result = self.evidence.result
        panel = self._frequencies(self.evidence.method).index
        for method in result.summary.dropna(subset="search_score").index:
            shares = self._frequencies(method).sort_values(ascending=False, kind="stable")
            shared = self._labels(panel.intersection(shares.index))
            page.say(
                "**{method}** chooses {count}, with {shared} in common with the panel.",
                method=title(method),
                count=counted(len(shares), "gene"),
                shared=in_words(shared) or "none",
            )
            self._show(page, method, shares, most)

    def show_biology(
        self, page: Page, gene_sets: str | Path, network: Network | str | Path | None
    ) -> None:
        """Enrichment and interactions of the genes that methods chose again and again."""
        own_files = network or str(gene_sets).lower() not in BUILT_IN
        if self.identities["entrez"].isna().all() and not own_files:
            page.say("The ids name no known genes, so no pathway or interaction can be looked up.")
            return
        result = self.evidence.result
        informed = [method for method in result.methods if method != "random"]
        shares = pd.concat(map(result.frequencies, informed), axis=1).mean(axis=1)
        often = shares[shares > 0].nlargest(_OFTEN_CHOSEN).index
        page.say(
            "A panel is too short to reveal a pathway, so this section uses the {count} "
            "chosen most often over all folds and methods.",
            count=counted(len(often), "gene"),
        )
        show_enrichment(page, self.identities, often, gene_sets)
        show_interactions(page, self.identities, often, network)
