"""The report on ReliefF + GA for one dataset."""

import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ...dataset import Dataset
from ...papers import comparison
from ...papers.relieff_ga import ENSEMBLES, WORKING
from ...papers.results import Results
from ...papers.verdicts import fold_differences, pooled
from ...plots.papers import plot_frequencies, plot_generations, plot_relieff, plot_scores
from ..page import Page
from .shared import (
    ANSWERED,
    CLASSIFIER_NAMES,
    UNITS,
    held_out_method,
    points,
    show_annotated,
    show_cautions,
    show_table,
    treatment,
)

AS_PUBLISHED = "As in the paper, the values were used as they are, with no logarithm or scaling."
TOP_GENES = 15
_SCALED = ("ga", "relieff", "pca")
_SCORES = "published search_score difference held_out interval"


def _cells(results: Results, *methods: str) -> pd.DataFrame:
    cells = comparison.cells(results, "relieff-ga")
    cells = cells[cells["method"].isin(methods)]
    orders = {"method": methods, "classifier": tuple(CLASSIFIER_NAMES)}
    return cells.sort_values(list(orders), key=lambda names: names.map(orders[names.name].index))


def show_answer(page: Page, results: Results) -> None:
    """The held-out accuracy, then what the search claimed."""
    run, cells = results["runs"].iloc[0], _cells(results, "ga")
    working = cells[cells["classifier"].isin(WORKING)]
    cells = working if len(working) else cells
    shuffled = comparison.shuffled(results)["mean"].iloc[0]
    held_out = (
        "On {name}, the genes of ReliefF + GA classify **{held_out:.1%}** of held-out samples "
        "correctly (95% interval {held_out_low:.0%} to {held_out_high:.0%}). "
    )
    page.answer(
        (held_out if cells["held_out"].notna().any() else "")
        + "The search score, which is the figure that the paper reports and is optimistic, is "
        "{search_score:.1%}"
        + ("; the paper has {published:.1%}" if run["row"] else "")
        + ". With shuffled labels the search still scores {shuffled:.1%} (1-NN), where the "
        "largest class is {majority:.1%}.\n\nThe figures are means over: {classifiers}. An answer "
        "holds about {n_genes:,.0f} genes.",
        name=run["dataset"],
        shuffled=shuffled,
        majority=run["majority"],
        classifiers=", ".join(cells["classifier"].map(CLASSIFIER_NAMES)),
        **cells[ANSWERED].mean(),
    )
    show_cautions(page, results)
    page.figure(
        plot_scores(_by_classifier(_cells(results, "ga")), run["majority"]),
        "ReliefF + GA on expression alone. Bars are 95% intervals of the held-out accuracy.",
        "scores",
    )


def _by_classifier(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.set_index(cells["classifier"].map(CLASSIFIER_NAMES))


def show_ranking(page: Page, results: Results) -> None:
    """The paper's Figure 6."""
    cut = len(results["pool_genes"])
    page.figure(
        plot_relieff(results["ranking"], cut),
        "ReliefF's weights on all samples, and the 10% cut (the paper's Figure 6).",
        "relieff",
    )


def show_generations(page: Page, results: Results) -> None:
    """The paper's Figure 8, for its two classifiers if they were run."""
    history = results["generations"]
    run = list(history["classifier"].unique())
    names = [name for name in ("tree", "svm-linear") if name in run] or run[:2]
    if not names:
        return
    figure, panels = plt.subplots(1, len(names), figsize=(7.2, 3), layout="constrained")
    for name, ax in zip(names, np.atleast_1d(panels), strict=True):
        plot_generations(history[history["classifier"] == name], CLASSIFIER_NAMES[name], ax)
    page.figure(
        figure,
        "The GA across generations, averaged over its runs (the paper's Figure 8).",
        "generations",
    )


def show_expression(page: Page, results: Results) -> None:
    """The paper's Table 1."""
    cells = _cells(results, "ga")
    unmeasured = (cells["classifier"].isin(ENSEMBLES) & cells["held_out"].isna()).any()
    advice = " Set ensembles_held_out to test bagging and forest too." * int(unmeasured)
    show_table(
        page,
        cells,
        f"classifier runs n_genes population_mean {_SCORES} held_out_balanced",
        "ReliefF + GA on expression alone (the paper's Table 1). The search score is the mean of "
        f"each run's best; the population mean is that of the last generation. {UNITS}{advice}",
        "table-1",
    )


def show_network(page: Page, results: Results) -> None:
    """The paper's Table 2 and our control, or why there are none."""
    page.say("{network}", network=results["runs"]["network"].iloc[0])
    cells, control = _cells(results, "ga-network"), _cells(results, "ga-random")
    if cells.empty:
        page.caution("The experiment with the network was skipped.")
        return
    page.say(
        "The network widens the pool from {before:,} to {after:,.0f} genes.",
        before=len(results["pool_genes"]),
        after=cells["pool_size"].iloc[0],
    )
    caption = f"With the network (the paper's Table 2). {UNITS}"
    show_table(page, cells, f"classifier runs n_genes {_SCORES}", caption, "table-2")
    if control.empty:
        return
    caption = "The control: a pool of the same size, widened with random genes, in %."
    show_table(page, control, f"classifier runs n_genes {_SCORES}", caption, "random-control")
    names = list(control["classifier"])
    gain = pooled(
        fold_differences(results["searches"], ("ga-network", names), ("ga-random", names))
    )
    page.say(
        "On held-out samples, the network less the control is {difference} points (95% interval "
        "{low} to {high}), averaged over these classifiers.",
        difference=points(gain.difference),
        low=points(gain.low),
        high=points(gain.high),
    )


def show_single_steps(page: Page, results: Results) -> None:
    """The paper's Table 3."""
    cells = _cells(results, "pca", "relieff")
    caption = f"PCA, and ReliefF alone (the paper's Table 3). {UNITS}"
    show_table(page, cells, f"method classifier {_SCORES}", caption, "table-3")


def show_scaled(page: Page, results: Results) -> None:
    """Each SVM on raw values beside the same on z-scores."""
    table = scaled_beside_raw(_cells(results, *(f"{m}-scaled" for m in _SCALED), *_SCALED))
    if table.empty:
        page.say("There is nothing to compare: this run has no SVM on unscaled values.")
        return
    show_scaled_table(page, table, "method classifier")


def scaled_beside_raw(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells of the scaled methods, with the raw ones' scores as `..._raw`."""
    keys = ["dataset", "method", "classifier"]
    scaled = cells[cells["method"].isin([f"{method}-scaled" for method in _SCALED])]
    scaled = scaled.assign(method=[name.removesuffix("-scaled") for name in scaled["method"]])
    raw = cells[[*keys, "search_score", "held_out"]]
    return scaled.merge(raw, on=keys, suffixes=("", "_raw")) if len(scaled) else scaled


def show_scaled_table(page: Page, table: pd.DataFrame, leading: str) -> None:
    """Show what `scaled_beside_raw` gives, after the `leading` columns."""
    show_table(
        page,
        table,
        f"{leading} search_score_raw search_score held_out_raw held_out",
        "The SVMs on raw values and on z-scores, in %. The principal components of z-scores are "
        "brought to a mean variance of 1.",
        "scaled",
        search_score_raw=("Search score, raw", "%"),
        search_score=("Search score, scaled", "%"),
        held_out_raw=("Held-out, raw", "%"),
        held_out=("Held-out, scaled", "%"),
    )


def show_top_genes(page: Page, data: Dataset, results: Results, identities: pd.DataFrame) -> None:
    """The genes that the GA held most often, against what it gives with no signal."""
    genes = results["pool_genes"].sort_values("frequency", ascending=False, kind="stable")
    if genes["frequency"].isna().all():
        page.say("Genes are counted over the nearest-neighbour runs, and this run has none.")
        return
    ceiling = genes["no_signal"].max()
    page.say(
        "With shuffled labels, the most frequent gene is in {ceiling:.1%} of all individuals. "
        "**With the true labels, {count:,} of the {pool:,} genes exceed that.** Chance alone "
        "could have raised any of the others as high.",
        ceiling=ceiling,
        count=(genes["frequency"] > ceiling).sum(),
        pool=len(genes),
    )
    page.figure(
        plot_frequencies(genes),
        "How often each gene was held, over all generations of the nearest-neighbour runs, and "
        "in as many runs on the same pool with shuffled labels.",
        "frequencies",
    )
    symbols = identities.set_index("id")["symbol"]
    top = genes.assign(
        no_signal=np.sort(genes["no_signal"])[::-1], symbol=genes["gene"].map(symbols)
    )
    show_table(
        page,
        top.head(TOP_GENES),
        "gene symbol frequency no_signal relieff_rank",
        "The most frequent genes, in % of individuals, each beside the frequency that the gene of "
        "the same rank has with shuffled labels.",
        "top-genes",
        gene=("Measured as", "text"),
        symbol=("Gene", "text"),
        frequency=("Frequency", "%"),
        no_signal=("With no signal", "%"),
        relieff_rank=("ReliefF rank", "n"),
    )
    frequencies = genes.set_index("gene")["frequency"].head(TOP_GENES)
    show_annotated(page, data, frequencies, identities, TOP_GENES)


def show_named_genes(page: Page, named: pd.DataFrame) -> None:
    """Where the genes that the paper names stand in our runs."""
    if named.empty:
        page.say("The paper names no genes for these data.")
        return
    renamed = named["named"].str.upper() != named["symbol"]
    show_table(
        page,
        named.assign(
            named=named["named"].mask(renamed, named["named"] + " (" + named["symbol"] + ")"),
            gene=named["gene"].fillna("").replace("", "not found"),
            in_network_pool=named["in_network_pool"].map({1: "yes", 0: "no"}),
        ),
        "data named gene relieff_rank frequency_rank frequency in_network_pool",
        "The genes that the paper names as its most frequent, each by the probe that ReliefF "
        "ranks highest. A gene outside ReliefF's top tenth has no frequency.",
        "named-genes",
        named=("Named gene", "text"),
        gene=("Measured as", "text"),
        relieff_rank=("ReliefF rank", "n"),
        frequency_rank=("Rank by frequency", "n"),
        frequency=("Frequency, %", "%"),
        in_network_pool=("In the network's pool", "text"),
    )


def methods_text(results: Results) -> str:
    """The methods paragraph, from the run's own settings."""
    run = results["runs"].iloc[0]
    settings = json.loads(run["settings"])
    network = (
        " The pool was also widened by every gene with a direct interaction with it (at least "
        "{min_evidence} records, where the source counts them), and as a control by as many "
        "random genes."
    )
    search = (
        "ReliefF (5 neighbours, Manhattan distance) kept the top tenth of the genes. A genetic "
        "algorithm with {population_size} individuals and {generations} generations (tournaments "
        "of 2, 10% elites, two-point crossover with probability 0.6, mutation of 0.05 a bit) "
        "searched that pool, in {runs} run(s) for each classifier and {ensemble_runs} for bagging "
        "and forest. Runs whose best individual alone is used stopped at a perfect score."
    ) + network * (not _cells(results, "ga-network").empty)
    return (
        f"{treatment(run, AS_PUBLISHED)} {search.format(**settings)}\n\n{held_out_method(settings)}"
    )
