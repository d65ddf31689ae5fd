"""A Validation in words."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import counted, in_words, listing
from .by_cohort import reversed_cohorts

_FEW_SAMPLES = 5


def answer(result: Any) -> str:
    """The result in a few sentences, with any refused samples."""
    frozen, title = result.summary.loc["panel"], result.outcome.title
    opening = f"On {counted(len(result.data.X), 'sample')} of {result.data.name}, "
    opening += "training samples included, " * bool(result.seen.any())
    subject = f"this {len(result.panel.genes)}-gene panel"
    chance = result.outcome.format(result.chance)
    if np.isnan(frozen[result.outcome.headline]):
        text = [f"{opening}{subject} makes no call until it is calibrated."]
    else:
        score = _in_words(result, "panel")
        text = [f"{opening}the {title} of {subject} is {score}; guessing gives {chance}."]
    if refused := int(frozen["refused"]):
        text.append(_refusals(result, refused))
    for key, words in (("auc", "AUC"), ("correlation", "correlation with the truth")):
        if np.isfinite(frozen.get(key, np.nan)):
            text.append(f"Its {words} is {frozen[key]:.2f}.")
    if "new samples only" in result.summary.index:
        text.append(f"The new samples alone give {_in_words(result, 'new samples only')}.")
    # An offset changes no rank, and so no score of a risk.
    if "calibrated" in result.methods and "risk" not in result.predictions:
        each = " of each class" * bool(result.panel.classes)
        text.append(
            f"After calibration on {counted(result.bridge, 'patient')}{each}, who are then left "
            f"out, the {title} is {_in_words(result, 'calibrated')}."
        )
    return " ".join(text)


def _refusals(result: Any, refused: int) -> str:
    if result.classes is None:
        return f"It refused {counted(refused, 'sample')}, which that leaves out."
    counts = result.classes[["refused", "samples"]].itertuples()
    by_class = in_words(f"{some} of {size} {name}" for name, some, size in counts)
    return f"It refused {by_class}, and a refusal counts as a wrong call."


def cautions(result: Any) -> list[str]:
    """What limits the answer. No sample is named."""
    panel, data, made = result.panel, result.intake.data, result.panel.provenance
    found = [result.intake.barrier] if result.intake.barrier else []
    inputs = made["inputs"].values() if isinstance(made["inputs"], dict) else made["inputs"]
    # The last of several files holds labels or gene ids, which distinct cohorts may share.
    digests = list(data.sources.values())
    if seen := result.seen.sum():
        found.append(
            f"The panel was trained or calibrated on {seen:,} of these samples, so "
            "their score is optimistic and is no validation."
        )
    elif "sample_hashes" not in made and set(inputs) & set(digests[:-1] or digests):
        found.append(
            f"This cohort shares a source with the panel's training data, {made['dataset']}. "
            "Unless it holds other samples, the score is optimistic and is no validation."
        )
    whole = pd.Series(data.name, result.data.X.index)
    given = result.held_out_predictions("panel")
    if reversed_cohorts(result.outcome, given, result.data.patients, whole):
        found.append(
            f"The predictions are reversed. This cohort probably codes the {result.outcome.noun} "
            "the other way round, or has its values upside down, as Ct is. Check its labels and "
            "scale before any calibration."
        )
    inherited = [f"From the panel's own study: {caution}" for caution in panel.cautions]
    return [*found, *_class_cautions(result), *result.intake.notes, *inherited]


def _class_cautions(result: Any) -> list[str]:
    if not result.panel.classes:
        return []
    names = pd.Index(result.panel.classes)
    sizes = pd.Series(result.outcome.targets.sum(axis=0, dtype=int), names)
    cautions = []
    if len(others := result.intake.data.y[~result.scored]):
        cautions.append(
            f"The panel never saw {listing(others.unique())}, so it calls them something else. "
            f"Not scored: {counted(len(others), 'sample')}."
        )
    if len(absent := names[sizes == 0]):
        cautions.append(f"This cohort has no sample of {listing(absent)}.")
    if len(sizes := sizes[sizes > 0]) == 1:
        cautions.append("With one class only, this is a sensitivity: false alarms go unseen.")
    elif sizes.min() < _FEW_SAMPLES:
        cautions.append(
            f"{sizes.idxmin()} has only {counted(sizes.min(), 'sample')}, yet weighs as much "
            "as any class, so the score is rough."
        )
    return cautions


def _in_words(result: Any, row: str) -> str:
    return "{} (95% interval {} to {})".format(*map(result.outcome.format, result.headline(row)))


def methods_text(result: Any) -> str:
    """The paragraph for a paper."""
    made = result.panel.provenance
    text = (
        f"The panel was chosen on {sum(made['samples'].values()):,} samples of "
        f"{made['dataset']} with genesel {made['genesel']}. {result.panel.needs()} It was "
        "applied to each new sample alone, with nothing refitted. Intervals count patients."
    )
    return text + ("calibrated" in result.methods) * (
        f" Calibration was tried on {len(result.folds)} random draws of patients, and scored on "
        "the other patients."
    )
