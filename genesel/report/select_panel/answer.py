"""The first lines of the main report: what the evidence supports, and what may undermine it."""

from typing import Any

import pandas as pd

from ...dataset import Dataset
from ...errors import counted, listing
from ...evaluation import Evaluation, Evidence
from ...evaluation.comparison import clearly_better
from ...evaluation.design import patient_columns
from ...evaluation.diagnostics import per_class
from ...methods import title
from ..page import Page

_NAMED_GENES = 12
_RECOGNISED = 0.7  # with any class's sensitivity under this, classes are told apart only in part
_OPENINGS = {
    "supported": "**{count} can tell {classes} apart:** {genes}.",
    "partial": "**{count} can tell {classes} apart only in part:** {genes}. The class that is "
    "missed most, {weakest}, is recognised {sensitivity:.0%} of the time.",
    "weak": "**The evidence is weak.** The panel for telling {classes} apart has {count} "
    "({genes}), but these data do not show clearly that it beats guessing.",
    "chance": "**No better than chance.** These data do not show that the panel tells {classes} "
    "apart. Its genes are only what the search returned; do not read meaning into them.",
    "outdone": "**A small panel does no better than chance here, but another method can tell "
    "{classes} apart.** Do not read meaning into the panel's genes.",
}
_HELD_OUT = (
    "On samples that took no part in choosing its genes, the panel's balanced accuracy is "
    "**{score}** (95% interval {low:.0%} to {high:.0%}); guessing gives {chance:.0%}."
)
_SHUFFLES = " {matched} of {runs} runs on shuffled labels did as well (p = {p:.2g})."
_TOO_FEW = " With so few samples, even a perfect score can be luck."
_RIVAL = "**{rival} does clearly better:** {rival_score}, with {rival_count} on average."


def in_words(items: list[str], most: int = _NAMED_GENES) -> str:
    """`A, B and C`, or the first few and a count of the rest."""
    shown = items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _percent(share: float) -> str:
    """A score short of perfect is not rounded up to it."""
    return f"{min(share, 0.999):.1%}" if 0.995 <= share < 1 else f"{share:.0%}"


def show_answer(page: Page, evidence: Evidence, names: pd.Series) -> None:
    """The verdict on the recommended method, then the papers' methods. `names` is by gene id."""
    _show_verdict(page, evidence, names)
    _show_cautions(page, evidence)
    result = evidence.result
    for method, row in result.summary.dropna(subset="search_score").iterrows():
        page.say(
            "**{method}** chooses {count} ({genes}). Its held-out balanced accuracy is {score} "
            "({low:.0%} to {high:.0%}); its own, optimistic, search score is {search}.",
            method=title(method),
            search=_percent(row["search_score"]),
            **_facts(result, method, names, most=6),
        )


def _facts(result: Evaluation, method: str, names: pd.Series, most: int) -> dict[str, Any]:
    row, genes = result.summary.loc[method], list(names.iloc[result.final[method].genes])
    return {
        "count": counted(len(genes), "gene"),
        "genes": in_words(genes, most),
        "score": _percent(row["balanced_accuracy"]),
        "low": row["balanced_accuracy_low"],
        "high": row["balanced_accuracy_high"],
    }


def _show_verdict(page: Page, evidence: Evidence, names: pd.Series) -> None:
    result, verdict = evidence.result, evidence.verdict
    classes = [str(name) for name in result.classes]
    sensitivities = per_class(result, evidence.method)["sensitivity"]
    values: dict[str, Any] = _facts(result, evidence.method, names, _NAMED_GENES) | {
        "classes": in_words(classes) if len(classes) <= 4 else f"the {len(classes)} classes",
        "chance": result.chance,
        "weakest": classes[sensitivities.argmin()],
        "sensitivity": sensitivities.min(),
    }
    rival = clearly_better(result, evidence.method)
    if verdict == "supported" and sensitivities.min() < _RECOGNISED:
        verdict = "partial"
    elif verdict == "chance" and rival:
        verdict = "outdone"
    paragraphs = [_OPENINGS[verdict], _HELD_OUT]
    if control := evidence.shuffled:
        paragraphs[-1] += _SHUFFLES
        if verdict == "weak" and control.observed == 1:
            paragraphs[-1] += _TOO_FEW
        values.update(
            matched=control.matches or "None", runs=len(control.scores), p=control.p_value
        )
    if rival:
        paragraphs.append(_RIVAL)
        score, size = result.summary.loc[rival, ["balanced_accuracy", "n_genes"]]
        count = counted(round(size), "gene")
        values.update(rival=title(rival), rival_score=_percent(score), rival_count=count)
    page.answer("\n\n".join(filter(None, [_confounding(evidence), *paragraphs])), **values)


def _confounding(evidence: Evidence) -> str:
    """The opening line, if a technical fact predicts the class."""
    facts = {"batch": evidence.batch, "sequencing depth": evidence.depth}
    scores = {name: f.balanced_accuracy for name, f in facts.items() if f and f.predicts_class}
    if not scores:
        return ""
    subject = " and ".join(scores).capitalize()
    verb = "each predict" if len(scores) > 1 else "alone predicts"
    doubt = ", so what follows may be technical and not biological"
    if max(scores.values()) < evidence.result.summary.loc[evidence.method, "balanced_accuracy_low"]:
        doubt = " in part, though less well than the genes do, so some of this may be technical"
    return f"**{subject} {verb} the class{doubt}.**"


def across_batches(data: Dataset, score: float) -> str:
    """The leave-one-batch-out score in a sentence."""
    if pd.isna(score):
        return "No batch can be left out and tested, as every patient has a sample in each."
    text = f"Leaving one batch out at a time, and choosing genes on the others, gives {score:.0%}."
    if (pd.Series(data.batches).groupby(data.labels).nunique() == 1).any():
        text += " A class that lies wholly in one batch cannot be learned then, and is all missed."
    return text


def _show_cautions(page: Page, evidence: Evidence) -> None:
    data = evidence.result.data
    if evidence.batch and evidence.across_batches and evidence.batch.predicts_class:
        page.caution(
            "Knowing only a sample's **batch** gives {alone:.0%} balanced accuracy, where "
            "guessing gives {chance:.0%}. {across} "
            "Batch can be told from biology only where classes are processed together.",
            alone=evidence.batch.balanced_accuracy,
            chance=evidence.result.chance,
            across=across_batches(data, evidence.across_batches[0]),
        )
    if evidence.depth and evidence.depth.predicts_class:
        depths = data.X.sum(axis=1).groupby(data.labels).median()
        page.caution(
            "Knowing only a sample's **sequencing depth** gives {alone:.0%} balanced accuracy, "
            "where guessing gives {chance:.0%}. "
            "The classes' median library sizes differ up to {fold:.1f}-fold. Normalisation removes "
            "most of that, but classes that were sequenced apart may differ in other ways too.",
            fold=depths.max() / depths.min(),
            alone=evidence.depth.balanced_accuracy,
            chance=evidence.result.chance,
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
