"""The first lines of the main report: what the evidence supports, and what may undermine it."""

from typing import Any

import pandas as pd

from ...errors import listing
from ...evaluation import Evidence
from ...evaluation.design import patient_columns
from ...methods import title
from ..page import Page

_NAMED_GENES = 12
_OPENINGS = {
    "supported": "**{count} can tell {classes} apart:** {genes}.",
    "weak": "**The evidence is weak.** The best attempt to tell {classes} apart uses {count} "
    "({genes}), but these data do not show clearly that it beats guessing.",
    "chance": "**No better than chance.** No panel was found that tells {classes} apart. The genes "
    "listed below are what the search returned; do not read meaning into them.",
}


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def in_words(items: list[str], most: int = _NAMED_GENES) -> str:
    """`A, B and C`, or the first few and a count of the rest."""
    shown = items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def show_answer(page: Page, evidence: Evidence, names: pd.Series) -> None:
    """The verdict on the recommended method, then the papers' methods. `names` is by gene id."""
    result = evidence.result
    row = result.summary.loc[evidence.method]
    genes = list(names.iloc[result.final[evidence.method].genes])
    classes = [str(name) for name in result.classes]
    template = _OPENINGS[evidence.verdict] + (
        "\n\nOn samples that took no part in choosing the genes, balanced accuracy is "
        "**{score:.0%}** (95% interval {low:.0%} to {high:.0%}); guessing gives {chance:.0%}."
    )
    shuffles: dict[str, Any] = {}
    if control := evidence.shuffled:
        matched = round(control.p_value * (len(control.scores) + 1)) - 1
        shuffles = {"matched": matched or "None", "runs": len(control.scores), "p": control.p_value}
        template += " {matched} of {runs} runs on shuffled labels did as well (p = {p:.2g})."
    if confounders := _confounders(evidence):
        template = (
            f"**{' and '.join(confounders).capitalize()} alone predicts the class, so what follows "
            "may be technical and not biological.**\n\n" + template
        )
    page.answer(
        template,
        count=counted(len(genes), "gene"),
        genes=in_words(genes),
        classes=in_words(classes) if len(classes) <= 4 else f"the {len(classes)} classes",
        score=row["balanced_accuracy"],
        low=row["balanced_accuracy_low"],
        high=row["balanced_accuracy_high"],
        chance=result.chance,
        **shuffles,
    )
    _show_cautions(page, evidence)
    for method, row in result.summary.dropna(subset="search_score").iterrows():
        genes = list(names.iloc[result.final[method].genes])
        page.say(
            "**{method}** chooses {count} ({genes}). Its held-out balanced accuracy is {score:.0%} "
            "({low:.0%} to {high:.0%}); its own, optimistic, search score is {search:.0%}.",
            method=title(method),
            count=counted(len(genes), "gene"),
            genes=in_words(genes, 6),
            score=row["balanced_accuracy"],
            low=row["balanced_accuracy_low"],
            high=row["balanced_accuracy_high"],
            search=row["search_score"],
        )


def _confounders(evidence: Evidence) -> list[str]:
    facts = {"batch": evidence.batch, "sequencing depth": evidence.depth}
    return [name for name, fact in facts.items() if fact and fact.predicts_class]


def _show_cautions(page: Page, evidence: Evidence) -> None:
    data = evidence.result.data
    if evidence.batch and evidence.across_batches and evidence.batch.predicts_class:
        page.caution(
            "Knowing only a sample's **batch** gives {alone:.0%} balanced accuracy. When each "
            "batch is predicted from the others, the panel gives {across:.0%}. Only classes "
            "that are processed together can separate batch from biology.",
            alone=evidence.batch.balanced_accuracy,
            across=evidence.across_batches[0],
        )
    if evidence.depth and evidence.depth.predicts_class:
        page.caution(
            "Knowing only a sample's **sequencing depth** gives {alone:.0%} balanced accuracy. "
            "Normalisation removes most of that, but the classes were not sequenced alike and may "
            "differ in other technical ways.",
            alone=evidence.depth.balanced_accuracy,
        )
    if data.groups is not None:
        return
    if columns := patient_columns(data):
        page.caution(
            "The sample sheet's column {columns} looks like a **patient id**, with several samples "
            "for one patient. If it is, these scores are too high: run again with `--group`.",
            columns=listing(columns),
        )
    if len(twins := evidence.overview.near_duplicates):
        page.caution(
            "**Near-duplicate samples:** {pairs}, listed under The data. A sample whose twin is in "
            "the training set is too easy to classify, so these scores may be too high. Drop the "
            "copies, or name each sample's patient with `--group`.",
            pairs=counted(len(twins), "pair"),
        )
