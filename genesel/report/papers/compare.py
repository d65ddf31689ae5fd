"""The comparison report's overview: the answer, the verdicts, and the methods head to head."""

from collections.abc import Sequence

import pandas as pd

from ...papers import comparison, verdicts
from ...papers.datasets import PAPERS
from ...papers.results import FOLDER, Results
from ...plots.papers import plot_agreement
from ...storage import PACKAGE
from ..page import Page
from .shared import UNITS, dataset_labels, points, show_cautions, show_table

COMMITTED = PACKAGE.parent / "reports" / "reproduction"
_HEADLINES = {
    ("relieff-ga", 1): "of Table 1 that have the paper's own data and a working, single classifier",
    ("mice", 3): "of Table 3 that were run",
}
METHODS_TEXT = (
    "This page only reads the tables of finished runs; each run's own report gives its methods. "
    "A verdict rests on held-out accuracy alone. Differences are taken within each fold, averaged "
    "over the classifiers (for ReliefF + GA: all but the RBF and sigmoid kernels, which fail on "
    "raw values) and then over the datasets. Their 95% interval is the widest of "
    "Nadeau and Bengio's corrected t within datasets, Student's t between datasets, and the rule "
    "of three. A measure supports or contradicts a claim only if its interval excludes no "
    "difference. The genes count as not overfitted if the interval of the gap lies below 3 "
    "points. No classifier always wins if each is beaten on some dataset, with Bonferroni's "
    "correction over its rivals and the datasets."
)


def read_runs(folders: Sequence[str] | str) -> Results:
    """The runs below some folders; with none, the committed reproduction if it is at hand."""
    if not folders:
        return Results.read([COMMITTED] if (COMMITTED / FOLDER).is_dir() else [])
    return Results.read([folders] if isinstance(folders, str) else folders)


def show_answer(page: Page, results: Results) -> None:
    """How well the published figures are reproduced, and what held-out samples say of them."""
    runs = results["runs"]
    if runs.empty:
        page.caution(
            "**There are no runs to compare.** Make some with `genesel reproduce`, and give their "
            "folder as `runs`. Only the published figures are shown below."
        )
        return
    lines = [
        f"**{PAPERS[row['paper']]}.** Of the {row['cells']} cells {cells}, {row['reached']} reach "
        "the published figure less 3 points. Their search scores average "
        f"{row['search_score']:.1%}, and the same procedures classify **{row['held_out']:.1%}** "
        "of held-out samples correctly."
        for row in comparison.agreement(results.principal()).to_dict("records")
        if (cells := _HEADLINES.get((row["paper"], row["table"])))
    ]
    evidence = verdicts.evidence(results)
    backed = set(evidence.loc[evidence["verdict"] == verdicts.SUPPORTED, "claim"])
    items = [
        f"- {claim}: **{verdict}**."
        + " One of its parts is supported." * (claim in backed and verdict != verdicts.SUPPORTED)
        for claim, verdict in verdicts.verdicts(evidence).items()
    ]
    lines.append("\n".join(items))
    if any(lines):
        page.answer("\n\n".join(lines))
    show_cautions(page, results)


def show_runs(page: Page, results: Results) -> None:
    """Which runs were read, and which of the papers' datasets have none."""
    runs = results["runs"]
    show_table(
        page,
        runs.assign(data=dataset_labels(runs), paper=runs["paper"].map(PAPERS)),
        "paper data samples genes classes",
        "The runs. One that bears no name from its paper has no published figures.",
        "runs",
        paper=("Protocol", "text"),
        samples=("Samples", "n"),
        genes=("Genes", "n"),
        classes=("Classes", "n"),
    )
    if results.seconds:
        minutes = sum(results.seconds.values()) / 60
        page.say("Their searches took {minutes:.1f} minutes of processor time.", minutes=minutes)
    for paper, rows in comparison.missing_rows(results).groupby("paper", sort=False):
        names = ", ".join(rows["row"] + rows["reason"].map(lambda why: why and f" ({why})"))
        page.say("Missing from {paper}: {names}.", paper=paper, names=names)
    searched = results["scores"].query("method == 'ga-network'")["dataset"]
    ga = results.of("relieff-ga")["runs"]["dataset"]
    if len(without := ga[~ga.isin(searched)]):
        page.say("No network, for want of gene ids: {names}.", names=", ".join(without))


def show_agreement(page: Page, results: Results) -> None:
    """The published cells against ours, counted and drawn."""
    results = results.principal()
    table = comparison.agreement(results)
    if table.empty:
        page.say("No run has a published figure to compare with.")
        return
    show_table(
        page,
        table.assign(source=table["paper"].map(PAPERS) + ", Table " + table["table"].astype(str)),
        "source cells reached within median_difference search_score held_out",
        "Agreement with the published tables. For ReliefF + GA the count leaves out the prostate "
        f"stand-in, the RBF and sigmoid kernels, and bagging and forest. {UNITS}",
        "agreement",
        source=("Table", "text"),
        cells=("Cells", "n"),
        reached=("At most 3 below", "n"),
        within=("Within 3", "n"),
        median_difference=("Median difference", "points"),
        search_score=("Mean search score", "%"),
        held_out=("Mean held-out", "%"),
    )
    cells = pd.concat(comparison.cells(results, paper) for paper in PAPERS)
    page.figure(
        plot_agreement(cells.dropna(subset="published")),
        "Every cell of the first paper's Tables 1 to 3 and the second's Table 3. A point on the "
        "line equals the published figure.",
        "agreement",
    )


def show_verdicts(page: Page, results: Results) -> None:
    """The measures behind each verdict."""
    table = verdicts.evidence(results)
    if table.empty:
        page.say("No claim can be tested without runs.")
        return
    forms = {"points": points, "ratio": "{:.2f}×".format, "count": "{:.0f}".format}
    rows = list(table.itertuples())
    page.save(table, "verdicts.csv", per_sample=False)
    show_table(
        page,
        table.assign(
            value=[forms[row.unit](row.difference) for row in rows],
            bounds=[
                f"{forms[r.unit](r.low)} to {forms[r.unit](r.high)}" if r.unit != "count" else None
                for r in rows
            ],
        ),
        "claim measure datasets value bounds verdict",
        "The held-out evidence for each claim. Differences are in points of accuracy.",
        "evidence",
        claim=("Claim", "text"),
        measure=("Measure", "text"),
        datasets=("Datasets", "n"),
        value=("Found", "text"),
        bounds=("95% interval", "text"),
        verdict=("Verdict", "text"),
    )


def show_head_to_head(page: Page, results: Results) -> None:
    """ReliefF + GA against MICE, wherever both ran on the same folds."""
    table = comparison.head_to_head(results)
    if table.empty:
        page.say("No dataset has runs of both methods on the same folds.")
        return
    bounds = table["low"].map(points) + " to " + table["high"].map(points)
    show_table(
        page,
        table.assign(data=table["dataset"], bounds=bounds),
        "data classifier ga_n_genes mice_n_genes ga_search_score mice_search_score ga_held_out "
        "mice_held_out difference bounds",
        "The two methods on the same samples and folds. The difference is in held-out accuracy, "
        f"GA less MICE. Beside 3-NN stands MICE's KNN, which chooses its k. {UNITS}",
        "head-to-head",
        bounds=("95% interval", "text"),
        **{
            f"{method}_{column}": (f"{name} {title}", form)
            for method, name in (("ga", "GA"), ("mice", "MICE"))
            for column, title, form in (
                ("n_genes", "genes", "n"),
                ("search_score", "search score", "%"),
                ("held_out", "held-out", "%"),
            )
        },
    )
    show_table(
        page,
        comparison.overlap(results).rename(columns={"dataset": "data"}),
        "data mice_genes ga_genes in_pool in_subset by_chance",
        "The genes that MICE and the GA's first run have in common, with the linear SVM.",
        "overlap",
        mice_genes=("MICE's genes", "n"),
        ga_genes=("The GA's genes", "n"),
        in_pool=("MICE's in ReliefF's pool", "n"),
        in_subset=("In both answers", "n"),
        by_chance=("Expected by chance", "{:.2f}"),
    )
