"""The comparison report's detail: each published table and figure beside ours."""

import pandas as pd

from ...papers import comparison, published
from ...papers.datasets import rows_of
from ...papers.relieff_ga import CLASSIFIERS, ENSEMBLES
from ...papers.results import RUN, Results
from ...plots.papers import plot_scores
from ..page import Page
from . import mice, relieff_ga
from .shared import CLASSIFIER_NAMES, METHOD_NAMES, UNITS, dataset_labels, show_table

_SHORT = CLASSIFIER_NAMES | {"svm-poly": "Poly. SVM", "svm-sigmoid": "Sigm. SVM"}
_LINES = {
    "published": "Published",
    "search_score": "Search score",
    "difference": "Difference",
    "held_out": "Held-out",
}


def _cells(results: Results, paper: str, table: int, method: str) -> pd.DataFrame:
    """Every cell of a published table in its order, with our runs of it if there are any."""
    ours = comparison.cells(results, paper, table)
    theirs = comparison.published_cells().query("paper == @paper and table == @table")
    keys = ["row", "method", "classifier"]
    cells = theirs.merge(ours.drop(columns=theirs.columns.difference(keys)), on=keys, how="left")
    cells = cells[cells["method"] == method].fillna({"dataset": "not run", "provenance": ""})
    place = [row.label for row in rows_of(paper)].index
    cells = cells.assign(data=dataset_labels(cells), place=cells["row"].map(place))
    ordered = cells.sort_values(["place", "dataset"], kind="stable", ignore_index=True)
    return ordered.drop(columns="place")


def show_grid(page: Page, results: Results, table: int, method: str) -> None:
    """A table of the first paper: some lines for each dataset, a column for each classifier."""
    cells = _cells(results, "relieff-ga", table, method)
    page.save(cells, f"tables/ga-table-{table}-{method}.csv", per_sample=False)
    blocks = []
    for (row, dataset, marks), part in cells.groupby(["row", "dataset", "provenance"], sort=False):
        values = part.set_index("classifier").reindex(CLASSIFIERS)[list(_LINES)].astype(float)
        block = (100 * values.T.dropna(how="all")).round(2).rename(index=_LINES, columns=_SHORT)
        # The dataset's names and caveats take a line each, which keeps the table narrow.
        lead = [
            row,
            str(dataset).partition("-")[0],
            *str(marks).replace(" copy", "").split(", "),
            "",
        ]
        blocks.append(block.set_index([pd.Index(lead[: len(block)]), block.index]))
    grid = pd.concat(blocks).rename_axis(["Dataset", "Figure"])
    runs = cells.loc[cells["classifier"].isin(ENSEMBLES), "runs"].dropna().unique()
    single = " Bagging and forest are single runs." * (list(runs) == [1] and table < 3)
    page.table(
        grid,
        f"Table {table}: {METHOD_NAMES[method]}. {UNITS}{single}",
        formats=dict.fromkeys(grid.columns, lambda value: f"{value:z.2f}".replace("-", "−")),
    )


def show_controls(page: Page, results: Results) -> None:
    """Our additions to the first paper's tables: random genes, and scaled values."""
    cells = comparison.cells(results, "relieff-ga")
    cells = cells.assign(data=dataset_labels(cells))
    controlled = cells.query("method == 'ga-random'")[["dataset", "classifier"]]
    pools = cells.merge(controlled).query("method in ('ga', 'ga-network', 'ga-random')")
    means = pools.groupby(["data", "method"], sort=False)[["pool_size", "search_score", "held_out"]]
    show_table(
        page,
        means.mean().reset_index(),
        "data method pool_size search_score held_out",
        "The network against a pool of the same size widened with random genes, in %: the mean "
        "over the nearest-neighbour rules and the linear SVM.",
        "random-control",
    )
    scaled = relieff_ga.scaled_beside_raw(cells)
    if len(scaled):
        scores = ["search_score_raw", "search_score", "held_out_raw", "held_out"]
        means = scaled.groupby(["method", "classifier"], sort=False)[scores].mean()
        page.say("The next table is the mean over the datasets.")
        relieff_ga.show_scaled_table(page, means.reset_index(), "method classifier")


def show_averages(page: Page, results: Results, by: str) -> None:
    """The first paper's Figure 9 (`by="row"`) or Figure 10 (`by="classifier"`)."""
    table = comparison.averages(results, by)
    if table.empty:
        return
    number, what = (9, "dataset") if by == "row" else (10, "classifier")
    stand_ins = {
        row.label: f"{row.label} stand-in" for row in rows_of("relieff-ga") if row.stand_in
    }
    names = table[by].replace(CLASSIFIER_NAMES | stand_ins)
    labels = names + table["method"].map({"ga": "", "ga-network": ", with the network"})
    partial = bool(((table["paired_search_score"] - table["search_score"]).abs() > 1e-9).any())
    paired = table.filter(like="paired_").rename(columns=lambda name: name.removeprefix("paired_"))
    page.figure(
        plot_scores(paired.fillna(table).set_index(labels)),
        f"Mean accuracy by {what} (Figure {number})."
        + " Only cells with a held-out accuracy are averaged." * partial,
        f"figure-{number}",
    )
    show_table(
        page,
        table.assign(label=labels),
        f"label published search_score {'paired_search_score ' * partial}paired_held_out",
        f"The means by {what} over all cells that were run, in %.",
        f"figure-{number}",
        label=(what.capitalize(), "text"),
        paired_search_score=("Search score, cells with a held-out figure", "%"),
        paired_held_out=("Held-out", "%"),
    )


def show_tests(page: Page, results: Results) -> None:
    """The first paper's Wilcoxon tests."""
    table = comparison.wilcoxon_tests(results)
    names = table[["first", "second"]].replace(METHOD_NAMES | {"ga": "GA", "ga-network": "Network"})
    show_table(
        page,
        table.assign(pair=names["first"] + " against " + names["second"]).replace(
            {"figure": _LINES}
        ),
        "pair figure cells stated_higher higher lower stated rank_sum signed_rank",
        "Two-sided Wilcoxon tests over the cells of Tables 1 to 3. GA is ReliefF + GA on "
        "expression alone.",
        "wilcoxon",
        pair=("Comparison", "text"),
        figure=("Figures", "text"),
        cells=("Cells", "n"),
        stated_higher=("Higher, in the paper", "n"),
        higher=("Higher", "n"),
        lower=("Lower", "n"),
        stated=("p in the paper", "p"),
        rank_sum=("p, rank-sum", "p"),
        signed_rank=("p, paired", "p"),
    )


def show_named_genes(page: Page, results: Results) -> None:
    """Where the genes that the first paper names stand in our runs."""
    named = results["named_genes"].merge(results["runs"], on=RUN)
    if len(named):
        relieff_ga.show_named_genes(page, named.assign(data=dataset_labels(named)))


def show_pools(page: Page, results: Results) -> None:
    """The second paper's Table 2."""
    if len(results["pool_sizes"]):
        mice.show_pool_sizes(page, results.principal())
    sizes = published.table("mice_pools")
    if len(rest := sizes[~sizes["row"].isin(results.of("mice")["runs"]["row"])]):
        listed = ", ".join(rest["row"] + " " + rest["pool_size"].astype(str))
        page.say("Published pools with no run here: {listed}.", listed=listed)


def show_mice_table(page: Page, results: Results, table: int, method: str) -> None:
    """One method's columns of the second paper's Table 3, or its Table 4."""
    columns = f"classifier {mice.TABLE_3}" if table == 3 else mice.TABLE_4
    what = METHOD_NAMES[method] if table == 3 else "repeated 10-fold accuracy of MICE's genes"
    cells = _cells(results, "mice", table, method)
    caption = f"Table {table}: {what}. {UNITS}"
    show_table(page, cells, f"data {columns}", caption, f"mice-table-{table}-{method}")


def show_literature(page: Page, results: Results) -> None:
    """The second paper's Table 5."""
    table = comparison.literature(results)
    cited = table["method"] + (" [" + table["reference"] + "]").fillna("")
    ours = (" (" + table["classifier"].map(CLASSIFIER_NAMES).astype("string") + ")").fillna("")
    show_table(
        page,
        table.assign(data=table["row"], cited=cited + ours),
        "data cited published search_score n_genes held_out",
        "Table 5, in %, with names and reference numbers as the paper prints them. Ours is the "
        "classifier with the highest search score, as in the paper. How the other studies "
        "measured accuracy was not checked.",
        "mice-table-5",
        cited=("Method", "text"),
        n_genes=("Genes", "{:g}"),
    )
