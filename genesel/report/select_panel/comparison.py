"""The main report's sections that compare methods."""

import pandas as pd

from ...evaluation import Evaluation
from ...evaluation.comparison import corrected_winner, paired_differences
from ...methods import title
from ...plots import evaluation as plots
from ..page import Page
from .answer import in_words

_COLUMNS = {
    "balanced_accuracy": ("Balanced accuracy, %", 100, 0),
    "accuracy": ("Accuracy, %", 100, 0),
    "auc": ("AUC", 1, 2),
    "mcc": ("MCC", 1, 2),
}


def _with_interval(row: pd.Series, column: str, factor: int, digits: int) -> str:
    value, low, high = (
        f"{factor * row[column + end]:z.{digits}f}".replace("-", "−")
        for end in ("", "_low", "_high")
    )
    return f"{value} ({low}{' to ' if '−' in low else '–'}{high})"


def show_methods(page: Page, result: Evaluation) -> None:
    """Every method's held-out scores."""
    summary = result.summary.sort_values("balanced_accuracy", ascending=False, kind="stable")
    page.figure(
        plots.method_scores(summary, result.chance),
        f"Held-out balanced accuracy over {len(result.folds)} × {result.n_folds} folds, with 95% "
        "intervals, and the average number of genes that each method used.",
        "methods",
    )
    table = pd.DataFrame({"Method": summary.index.map(title), "Genes": summary["n_genes"]})
    for column, (heading, *style) in _COLUMNS.items():
        table[heading] = summary.apply(_with_interval, axis=1, args=(column, *style))
    table["Stability"] = summary["stability"]
    page.table(
        table,
        "Held-out scores with 95% intervals. AUC is 0.5 and MCC is 0 for guessing. Stability "
        "(Nogueira's index) is 1 if every fold picks the same genes and 0 if they pick at random.",
        formats={"Genes": "{:.1f}", "Stability": "{:z.2f}"},
        index=False,
    )


def show_differences(page: Page, result: Evaluation, method: str) -> None:
    """One method against each other, and the best score corrected for being the best."""
    if len(result.methods) < 2:
        return
    pairs = paired_differences(result)
    page.save(pairs, "tables/paired_differences.csv", per_sample=False)
    pairs = pairs[pairs["method"] == method]
    rivals = pairs["other"].map(title)
    beaten, ahead = list(rivals[pairs["low"] > 0]), list(rivals[pairs["high"] < 0])
    winner, corrected = corrected_winner(result)
    sentences = [
        "The highest score is {best:.1%}, for {winner}. The best of {count} is partly lucky: "
        "corrected for that choice, it is **{corrected:.1%}**."
    ]
    if beaten:
        sentences.append("The panel is clearly ahead of {beaten}.")
    if ahead:
        sentences.append("The panel is clearly behind {ahead}.")
    if len(beaten) + len(ahead) < len(pairs):
        rest = "the rest" if beaten or ahead else "any other method"
        sentences.append(f"These data cannot tell the panel from {rest}.")
    page.say(
        " ".join(sentences),
        best=result.summary.loc[winner, "balanced_accuracy"],
        winner=title(winner),
        count=len(result.methods),
        corrected=corrected,
        beaten=in_words(beaten),
        ahead=in_words(ahead),
    )
    points = {"difference": "Panel's lead", "low": "95% from", "high": "to"}
    table = (100 * pairs[list(points)]).rename(columns=points)
    page.table(
        pd.concat([rivals.rename("Against"), table, pairs["p_value"].rename("p")], axis=1),
        "Differences in balanced accuracy on the same folds, in percentage points, not adjusted "
        "for the number of comparisons.",
        formats=dict.fromkeys(points.values(), lambda gap: f"{gap:+z.1f}".replace("-", "−"))
        | {"p": lambda p: f"{p:.3f}" if p >= 0.001 else "< 0.001"},
        index=False,
    )


def show_search_scores(page: Page, result: Evaluation) -> None:
    """What the wrappers' own scores promise, against what they deliver."""
    searched = result.summary.dropna(subset="search_score")
    if searched.empty:
        page.say("No method in this run maximises a search score.")
        return
    gaps = 100 * (searched["search_score"] - searched["accuracy"])
    page.say(
        "Here the search score, less the held-out accuracy, is {gaps}.",
        gaps=in_words([f"{gap:z.1f} points for {title(name)}" for name, gap in gaps.items()]),
    )
    page.figure(
        plots.search_against_held_out(result.summary),
        "The search score on all samples, as the papers report it, and the accuracy of the same "
        "procedure on samples that it never saw. Both are plain accuracy.",
        "search_score",
    )


def show_sizes(page: Page, result: Evaluation) -> None:
    """Held-out accuracy against panel size."""
    if result.sizes.empty:
        page.say("The genes forced in leave no smaller panel to try.")
        return
    page.save(result.sizes, "tables/sizes.csv", per_sample=False)
    page.figure(
        plots.accuracy_by_size(result.sizes, result.chance),
        "Held-out balanced accuracy at fixed panel sizes. The highest point of a curve is "
        "optimistic, because it is picked after the fact.",
        "sizes",
    )
