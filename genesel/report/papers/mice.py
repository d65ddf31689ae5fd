"""The report on MICE for one dataset."""

import json

import matplotlib.pyplot as plt
import pandas as pd

from ...dataset import Dataset
from ...papers import comparison, published
from ...papers.mice import CLASSIFIERS, METHODS, MRMR_GENES
from ...papers.results import Results
from ...plots.papers import plot_gene_curves, plot_scores
from ..page import Page
from .shared import (
    ANSWERED,
    CLASSIFIER_NAMES,
    METHOD_NAMES,
    UNITS,
    dataset_labels,
    held_out_method,
    show_annotated,
    show_cautions,
    show_table,
    treatment,
)

AS_PUBLISHED = "As in the paper, each gene was z-scored, with no other preprocessing."
TABLE_3 = "published published_genes search_score n_genes difference held_out interval"
TABLE_4 = "classifier published published_sd ten_fold ten_fold_sd difference held_out interval"
MOST_GENES = 20


def _cells(results: Results) -> pd.DataFrame:
    cells = comparison.cells(results, "mice")
    return cells.sort_values("classifier", key=lambda n: n.map(CLASSIFIERS.index), kind="stable")


def show_answer(page: Page, results: Results) -> None:
    """The held-out accuracy, then what the search claimed."""
    run, cells = results["runs"].iloc[0], _cells(results)
    is_mice = cells["method"] == "mice"
    page.answer(
        "On {name}, MICE's genes classify **{held_out:.1%}** of held-out samples correctly (95% "
        "interval {held_out_low:.0%} to {held_out_high:.0%}), and mRMR's {mrmr:.1%}. MICE's search "
        "score, which is the figure that the paper reports and is optimistic, is {search_score:.1%}"
        + "; the paper has {published:.1%}"
        * bool(run["row"])
        + ". With shuffled labels the search still scores {shuffled:.1%} (LDC), where the largest "
        "class is {majority:.1%}.\n\nThe figures are means over the four classifiers. On average "
        "MICE chooses {n_genes:.0f} genes, and mRMR {mrmr_genes:.0f}.",
        name=run["dataset"],
        mrmr=cells.loc[~is_mice, "held_out"].mean(),
        mrmr_genes=cells.loc[~is_mice, "n_genes"].mean(),
        shuffled=comparison.shuffled(results)["mean"].iloc[0],
        majority=run["majority"],
        **cells.loc[is_mice, ANSWERED].mean(),
    )
    show_cautions(page, results)
    labels = cells["classifier"].map(CLASSIFIER_NAMES) + ", " + cells["method"].map(METHOD_NAMES)
    page.figure(
        plot_scores(cells.set_index(labels), run["majority"]),
        "Each classifier with each selection. Bars are 95% intervals of the held-out accuracy.",
        "scores",
    )


def show_pool_sizes(page: Page, results: Results) -> None:
    """The paper's Table 2, at every threshold that it tried."""
    runs = results.of("mice")["runs"]
    sizes = results["pool_sizes"].pivot(index="dataset", columns="threshold", values="pool_size")
    table = runs.merge(published.table("mice_pools"), on="row", how="left")
    table = table.join(sizes.rename(columns=str), on="dataset")
    thresholds = {str(threshold): (f"T {threshold:g}", "n") for threshold in sizes}
    show_table(
        page,
        table.assign(data=dataset_labels(table)),
        f"data samples pool_size {' '.join(thresholds)}",
        "Genes in the pool after phase 1, at each threshold T. The paper's Table 2 is for T 0.5.",
        "mice-table-2",
        samples=("Samples", "n"),
        pool_size=("Published", "n"),
        **thresholds,
    )
    full = sizes.eq(table.set_index("dataset")["samples"] - 1, axis=0)
    page.say(
        "{full} of these {count} pools hold exactly one gene fewer than there are samples. Such a "
        "pool was ended by its covariance turning singular, and not by the threshold.",
        full=full.sum(axis=None) if full.any(axis=None) else "None",
        count=full.size,
    )


def show_accuracies(page: Page, results: Results) -> None:
    """The paper's Table 3."""
    caption = f"The best score, and the fewest genes that reach it (the paper's Table 3). {UNITS}"
    columns = f"classifier method {TABLE_3} held_out_balanced"
    show_table(page, _cells(results), columns, caption, "table-3")


def show_curves(page: Page, results: Results) -> None:
    """The paper's Figure 1."""
    curves = results["curves"]
    figure, panels = plt.subplots(
        2, 2, figsize=(7.2, 5.4), sharex=True, sharey=True, layout="constrained"
    )
    for name, ax in zip(CLASSIFIERS, panels.flat, strict=True):
        plot_gene_curves(curves[curves["classifier"] == name], CLASSIFIER_NAMES[name], ax)
        ax.label_outer()
    entries = panels[0, 0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper right", ncols=len(METHODS))
    page.figure(
        figure,
        "The search score as genes are added (the paper's Figure 1). A dot marks each method's "
        "answer. MICE stops at a perfect score or at the end of its pool.",
        "curves",
    )


def show_ten_fold(page: Page, results: Results) -> None:
    """The paper's Table 4."""
    cells = comparison.cells(results, "mice", 4)
    if cells.empty:
        cells = results["scores"].query("method == 'mice'")
    caption = f"Repeated 10-fold accuracy of MICE's genes (the paper's Table 4). {UNITS}"
    show_table(page, cells, TABLE_4, caption, "table-4")


def show_chosen_genes(
    page: Page, data: Dataset, results: Results, identities: pd.DataFrame
) -> None:
    """MICE's genes for each classifier, then what those genes are."""
    chosen = results["chosen_genes"]
    names = chosen["gene"].map(identities.set_index("id")["symbol"]).fillna(chosen["gene"])
    lists = chosen.assign(genes=names).groupby("classifier", sort=False)
    show_table(
        page,
        lists.agg(genes=("genes", ", ".join), again=("frequency", "mean")).reset_index(),
        "classifier genes again",
        "MICE's genes on all samples, in the order chosen. The last column is how often a "
        "held-out fold's own search chose the same gene.",
        "panels",
        genes=("Genes", "text"),
        again=("Chosen again", "{:.0%}"),
    )
    page.say("Below, the selections are those of the four classifiers on all samples.")
    by_gene = chosen.groupby("gene", sort=False)["rank"].agg(["size", "min"])
    ordered = by_gene.sort_values(["size", "min"], ascending=[False, True], kind="stable")
    show_annotated(page, data, ordered["size"] / len(CLASSIFIERS), identities, MOST_GENES)


def as_published(results: Results) -> str:
    """How the paper treats the values of this dataset."""
    count = json.loads(results["runs"]["settings"].iloc[0])["top_variance"]
    return AS_PUBLISHED + (f" The {count:,} genes of highest variance were kept." if count else "")


def methods_text(results: Results) -> str:
    """The methods paragraph, from the run's own settings."""
    run = results["runs"].iloc[0]
    settings = json.loads(run["settings"])
    cap = settings["max_genes"]
    return (
        f"{treatment(run, as_published(results))} MICE's first phase (threshold "
        f"{settings['threshold']:g}, ridge {settings['ridge']:g}) built a pool, which forward "
        f"selection searched{f' for up to {cap} genes' if cap else ''} with linear and quadratic "
        "discriminant analysis, k nearest neighbours (k chosen for each subset) and a linear SVM. "
        "mRMR ranked genes cut into three levels at the mean ± one standard deviation, and the "
        f"best prefix of up to {cap or MRMR_GENES} genes was kept. MICE's genes were also scored "
        f"by {settings['ten_fold_repeats']} repeats of 10-fold cross-validation.\n\n"
        f"{held_out_method(settings)}"
    )
