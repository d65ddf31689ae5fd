"""A Validation in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..errors import counted, in_words, listing
from .applied import cohort_rows
from .by_cohort import reversed_cohorts
from .planning import validation_plan

_FINDINGS = {
    "supported": "Supported: {subject} works on these patients.",
    "calibrate": "Calibrate before use: {subject} ranks these patients well, but {drift}.",
    "weak": "Too small to say: this study shows neither that {subject} works nor that it fails.",
    "faint": "Weak: {subject} does better than guessing here, but by too little to be useful.",
    "chance": "Failed: on these patients {subject} is no better than chance.",
    "seen": "No verdict: {subject} has met some of these samples before.",
    "alike": "No verdict: every patient here has the same {noun}.",
}
_ADVICE = {
    "supported": "Next, use it on patients like these, with the assay unchanged.",
    "signature": "Next, freeze it with this laboratory's cut-off (genesel calibrate).",
    "calibrate": "Next, calibrate it {again}on this laboratory's samples (genesel calibrate), and "
    "test the result on other patients.",
    "weak": "Next, test it on more patients: about {size:,} like these would give its {measure} "
    "to within 0.05.",
    "faint": "More patients would not change that. Look for a stronger panel.",
    "chance": "Do not use it on patients like these. Check the cohort's {noun} and scale; if they "
    "are right, choose a new panel, with this cohort among those that it learns from.",
    "seen": "Next, test it on samples that took no part in making it.",
    "alike": "Next, test it on a cohort in which the {noun} varies.",
}


def _case(result: Any) -> str:
    """The verdict, with the two kinds of "weak" and of None told apart."""
    if not result.verdict:
        return "seen" if result.seen.any() else "alike"
    outcome = result.outcome
    is_faint = result.summary.loc["panel", f"{outcome.ranking}_high"] < outcome.useful
    return "faint" if result.verdict == "weak" and is_faint else result.verdict


def _subject(result: Any) -> str:
    size = result.summary.loc["panel", "n_genes"]
    return f"this {size}-gene {'panel' if result.panel else 'signature'}"


def finding(result: Any) -> str:
    """The verdict in a sentence."""
    case, drifts = _case(result), result.drifts.items() if result.verdict else ()
    drift = "; ".join(f"in {name} " * bool(name) + how for name, how in drifts)
    return _FINDINGS[case].format(subject=_subject(result), drift=drift, noun=result.outcome.noun)


def advice(result: Any) -> str:
    """What to do next."""
    case, outcome, size, measure = _case(result), result.outcome, 0, ""
    if case == "weak":
        *_, (measure, size) = validation_plan(result)["within_5_points"].items()
    case = "signature" if case == "supported" and not result.panel else case
    was_calibrated = result.panel and result.panel.assay.calibrated
    again = "again, with more patients, " * bool(
        was_calibrated and not result.intake.elsewhere.any()
    )
    return _ADVICE[case].format(noun=outcome.noun, size=size, measure=measure, again=again)


def support(result: Any) -> str:
    """The figures behind the verdict, with any refused samples."""
    frozen, outcome = result.summary.loc["panel"], result.outcome
    opening = f"On {counted(len(result.data.X), 'sample')} of {result.data.name}, "
    opening += "training samples included, " * bool(result.seen.any())
    if np.isnan(frozen[outcome.headline]):
        text = [f"{opening}it makes no call until it is calibrated."]
    else:
        score, chance = _in_words(result, "panel"), outcome.format(result.chance)
        text = [f"{opening}its {outcome.title} is {score}; guessing gives {chance}."]
    if refused := int(frozen["refused"]):
        text.append(_refusals(result, refused))
    ranks = frozen.filter(regex=f"^{outcome.ranking}")
    if (needs_scale := outcome.ranking != outcome.headline) and ranks.notna().all():
        text.append("Its {} is {:.2f} ({:.2f} to {:.2f}).".format(outcome.ranking_title, *ranks))
    if "new samples only" in result.summary.index:
        text.append(f"The new samples alone give {_in_words(result, 'new samples only')}.")
    if "calibrated" in result.methods and needs_scale and result.verdict == "calibrate":
        each = " of each class" * outcome.makes_calls
        text.append(
            f"After calibration on {counted(result.bridge, 'patient')}{each}, who are then left "
            f"out, the {outcome.title} is {_in_words(result, 'calibrated')}."
        )
    return " ".join(text)


def comparisons(result: Any) -> list[str]:
    """A sentence for each rival, and what the score adds to any covariates."""
    if not result.verdict:
        return []
    text, title = [], result.outcome.ranking_title
    for other, *figures, _ in result.leads.itertuples():
        lead = "{:+z.2f} ({:+z.2f} to {:+z.2f})".format(*figures).replace("-", "−")
        text.append(f"Its {title} less that of {other} is {lead}.")
    return text + ([result.added.sentence] if result.added else [])


def history(result: Any) -> str:
    """What the panel's own study said, which this validation now tests."""
    if not result.panel:
        return "The signature's weights are as given. Its cut-off was set in folds of this cohort."
    made = result.panel.provenance
    text = [
        f"The panel was made from {sum(made['samples'].values()):,} samples of {made['dataset']}."
    ]
    if held_out := made.get("held_out"):
        score = result.outcome.format(held_out["score"])
        text.append(f"There, its held-out {result.outcome.title} was {score}.")
    if made.get("verdict"):
        text.append(f"That study's verdict was {made['verdict']!r}.")
    return " ".join([*text, *(f"It cautioned: {each}" for each in made.get("cautions", ()))])


def _refusals(result: Any, refused: int) -> str:
    if result.classes is None:
        return f"It refused {counted(refused, 'sample')}, which that leaves out."
    counts = result.classes[["refused", "samples"]].itertuples()
    by_class = in_words(f"{some} of {size} {name}" for name, some, size in counts)
    return f"It refused {by_class}, and a refusal counts as a wrong call."


def cautions(result: Any) -> list[str]:
    """What limits the answer. No sample is named."""
    data, outcome, found = result.data, result.outcome, []
    cohorts = pd.Series(data.name, data.X.index) if data.cohorts is None else data.cohorts
    if odd := reversed_cohorts(outcome, result.ranking("panel"), data.patients, cohorts):
        found.append(
            f"The predictions are reversed in {in_words(odd)}. That cohort probably codes the "
            f"{outcome.noun} the other way round, or has its values upside down, as Ct is. Check "
            "its outcomes and scale before anything else."
        )
    for name, rows in (
        cohort_rows(data).items() if result.verdict and data.cohorts is not None else ()
    ):
        if len(np.unique(outcome.y[rows])) > 1 and name not in odd:
            high = result.scores_among("panel", rows)[f"{outcome.ranking}_high"]
            found += [f"In {name} it ranks the patients too poorly to be useful."] * bool(
                high < outcome.useful
            )
    found = [*_overlaps(result), *found, *_class_cautions(result), *result.notes]
    if not result.intake:
        return found
    # Whether to calibrate is the verdict's to say: it was measured here, and these only guess.
    barriers = [
        part.barrier.partition(". No call")[0] + "."
        for part in result.applied["panel"].parts
        if part.barrier
    ]
    notes = [note for note in result.intake.notes if "calibrat" not in note.casefold()]
    return [*dict.fromkeys(barriers), *found, *notes]


def _overlaps(result: Any) -> Iterator[str]:
    for name, applied in result.applied.items():
        made, digests = applied.intake.panel.provenance, list(result.data.sources.values())
        inputs = made["inputs"].values() if isinstance(made["inputs"], dict) else made["inputs"]
        subject = "The panel" if name == "panel" else f"The rival {name}"
        if seen := applied.intake.seen.sum():
            yield (
                f"{subject} was trained or calibrated on {seen:,} of these samples, so their "
                "score is optimistic and is no validation."
            )
        # The last of several files holds labels or gene ids, which distinct cohorts may share.
        elif "sample_hashes" not in made and set(inputs) & set(digests[:-1] or digests):
            yield (
                f"{subject} was trained on {made['dataset']}, which shares a source with this "
                "cohort. Unless it holds other samples, the score is optimistic and is no "
                "validation."
            )


def _class_cautions(result: Any) -> list[str]:
    cautions = []
    if result.intake and (unknown := ~result.scored & result.applied["panel"].called).any():
        others = result.intake.data.y[unknown]
        cautions.append(
            f"The panel never saw {listing(others.unique())}, so it calls them something else. "
            f"Not scored: {counted(len(others), 'sample')}."
        )
    return cautions + result.outcome.shortfalls()


def _in_words(result: Any, row: str) -> str:
    return "{} (95% interval {} to {})".format(*map(result.outcome.format, result.headline(row)))


def methods_text(result: Any) -> str:
    """The paragraph for a paper."""
    rivals = [
        name for name in result.methods if name not in (*result.applied, "panel", "calibrated")
    ]
    text = [history(result)]
    if panel := result.panel:
        made = panel.provenance
        text = [
            f"The panel was made from {sum(made['samples'].values()):,} samples of "
            f"{made['dataset']} with genesel {made['genesel']}. {panel.needs()} It was applied "
            "to each new sample alone, with nothing refitted."
        ]
    optional = {
        "Patients were compared only within their cohort and batch.": result.outcome.blocks
        is not None,
        f"Calibration was tried on {len(result.folds)} random draws of patients in each cohort "
        "that had enough, and scored on the other patients.": "calibrated" in result.methods,
        f"For {in_words(rivals)}, a signature's cut-off or another method's model was fitted by "
        "cross-validation within each cohort.": rivals,
        "The score was adjusted for the covariates by regression among patients who had them all, "
        "and its gain over them was found by cross-validation.": result.added,
    }
    return " ".join([*text, *filter(optional.get, optional), "Intervals count patients."])
