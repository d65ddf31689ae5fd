"""A Validation in words, from the sentences of `data/validation.toml`."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..errors import counted, in_words, listing
from ..outcomes.intervals import enough_digits
from ..panel.intake import ELSEWHERE, SEE_COLUMN
from ..panel.provenance import shares_source
from ..storage import facts
from .by_cohort import by_cohort, cohort_rows, reversed_cohorts
from .planning import validation_plan
from .reporting import calibration_slope, expected


def _say(result: Any, part: str, key: str, *figures: Any, **fields: Any) -> str:
    outcome = result.outcome
    fields |= {"noun": outcome.noun, "metric": outcome.title, "ranking": outcome.ranking_title}
    text = facts("validation")[part][key].format(*figures, **fields)
    return re.sub(r"(?<=[ (])-(?=0\.)", "−", text)


def _ranking(result: Any) -> pd.Series:
    """The score that needs no cut-off, and the ends of its interval."""
    return result.summary.loc["panel"].filter(regex=f"^{result.outcome.ranking}")


def _case(result: Any) -> str:
    """The verdict, or the kind of it that needs other words."""
    if not result.verdict:
        return "seen" if result.seen.any() else "alike"
    (score, low, high), outcome = _ranking(result), result.outcome
    if high < outcome.unranked and reversed_cohorts(result, "panel"):
        return "backwards"
    if result.verdict == "weak" and low > outcome.unranked and score < outcome.useful:
        return "faint" if high < outcome.useful else "modest"
    return result.verdict


def finding(result: Any) -> str:
    """The verdict in a sentence."""
    size, drifts = result.summary.loc["panel", "n_genes"], result.drifts if result.verdict else {}
    subject = f"{size}-gene {'panel' if result.panel else 'signature'}"
    drift = "; ".join(f"in {name} " * bool(name) + how for name, how in drifts.items())
    useful = result.outcome.useful
    return _say(result, "findings", _case(result), useful, subject=subject, drift=drift)


def advice(result: Any) -> str:
    """What to do next."""
    if (case := _case(result)) == "weak" and len(plan := validation_plan(result)):
        return _say(result, "advice", "planned", plan["within_5_points"].iloc[-1], plan.index[-1])
    if case == "calibrate" and result.panel.assay.calibrated and not result.intake.is_elsewhere:
        case = "again"
    return _say(result, "advice", "signature" if case == "supported" and not result.panel else case)


def support(result: Any) -> str:
    """The figures behind the verdict, with any refused samples."""
    frozen, outcome, text = result.summary.loc["panel"], result.outcome, []

    def add(key: str, row: str, *figures: float, **fields: Any) -> None:
        score = "{} (95% interval {} to {})".format(*map(outcome.format, result.headline(row)))
        text.append(_say(result, "support", key, *figures, score=score, **fields))

    cohort = {"samples": counted(len(result.data.X), "sample"), "name": result.data.name}
    key = "barred" if np.isnan(frozen[outcome.headline]) else "score"
    add(key, "panel", chance=outcome.format(result.chance), **cohort)
    if frozen["refused"] and result.classes is None:
        add("left_out", "panel", refused=counted(int(frozen["refused"]), "sample"))
    elif frozen["refused"]:
        counts = result.classes[["refused", "samples"]].itertuples()
        add("refused", "panel", by_class=in_words(f"{k} of {n} {name}" for name, k, n in counts))
    if (needs_scale := outcome.ranking != outcome.headline) and _ranking(result).notna().all():
        add("ranking", "panel", *_ranking(result))
    states_risks = result.panel and not needs_scale and result.verdict != "calibrate"
    if states_risks and (risk := expected(result, "panel", None, None)):
        (seen, *_), due = risk.means(result.resampling)
        add("risks", "panel", due, seen, what=risk.what)
    if result.panel and result.verdict in ("supported", "calibrate"):
        for slope in calibration_slope(result).query("low > 1 or high < 1").to_numpy()[:1]:
            add("slope", "panel", *slope, fault="cautious" if slope[0] > 1 else "extreme")
    if "new samples only" in result.summary.index:
        add("new", "new samples only")
    if "calibrated" in result.methods and needs_scale and result.verdict == "calibrate":
        each = " of each class" * outcome.makes_calls
        add("calibrated", "calibrated", bridge=counted(result.bridge, "patient") + each)
    return " ".join(text)


def comparisons(result: Any) -> list[str]:
    """A sentence for each rival, and what the score adds to any covariates."""
    if not result.verdict:
        return []
    scores, text = result.summary[result.outcome.ranking], []
    for name, *lead in result.leads[["difference", "low", "high"]].itertuples():
        figures = map(enough_digits("{:z.2f}", [*lead, 0]).format, lead)
        text.append(_say(result, "support", "rival", scores[name], *figures, other=name))
    return text + ([result.added.sentence] if result.added else [])


def _origin(result: Any) -> list[str]:
    """Where the panel was made, and where it was calibrated if it was."""
    if not result.panel:
        return [_say(result, "history", "signature")]
    made = result.panel.provenance
    return [
        _say(result, "history", key, **record | {"samples": sum(record["samples"].values())})
        for key, record in (("made", made), ("calibrated", made.get("calibration")))
        if record
    ]


def history(result: Any) -> str:
    """What the panel's own study said, which this validation now tests."""
    made, (first, *later) = result.panel.provenance if result.panel else {}, _origin(result)
    score = (held_out := made.get("held_out")) and result.outcome.format(held_out["score"])
    said = {"score": score, "verdict": made.get("verdict"), "cautions": made.get("cautions")}
    text = [_say(result, "history", key, **said) for key in said if said[key]]
    # The rest of a caution is advice for that study's own run.
    text += [f"“{each.partition('. ')[0].rstrip('.')}.”" for each in made.get("cautions", ())]
    return " ".join([first, *text, *later])


def cautions(result: Any) -> list[str]:
    """What limits the answer. No sample is named."""
    found = [_say(result, "cautions", key, **fields) for key, fields in _doubts(result)]
    if result.verdict == "supported":
        found += result.outcome.cautions(result.held_out_predictions("panel"), True)
    found += [*result.outcome.shortfalls(), *result.notes, *result.data.cautions]
    if not result.intake:
        return found
    # Whether to calibrate is the verdict's to say: it was measured here, and these only guess.
    barriers = {part.barrier.partition(" No call")[0]: 0 for part in result.applied["panel"].parts}
    return list(dict.fromkeys([*filter(None, barriers), *found, *_intake_notes(result)]))


def _intake_notes(result: Any) -> Iterator[str]:
    """What was done to every cohort's file, and then in one caution what was done to some."""
    parts, cohorts = result.applied["panel"].parts, cohort_rows(result.intake.data)
    found: dict[str, list[str]] = {}
    for name, part in zip(cohorts, parts, strict=True):
        for note in part.notes:
            found.setdefault(note, []).append(name)
    found.pop(ELSEWHERE, None)
    shared = [note for note in found if len(found[note]) == len(parts)]
    own = " ".join(f"In {in_words(found[note])}: {note}" for note in found if note not in shared)
    for note in filter(None, [*shared, own]):
        # A page shows no table of these patients' calls.
        where = f" {_say(result, 'cautions', 'wells')}" * (SEE_COLUMN in note)
        yield note.replace(f" {SEE_COLUMN}", "") + where


def _doubts(result: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    data, outcome = result.data, result.outcome
    for name, applied in result.applied.items():
        made = applied.intake.panel.provenance
        subject = "The panel" if name == "panel" else f"The rival {name}"
        if seen := applied.intake.seen.sum():
            yield "seen", {"subject": subject, "seen": seen}
        elif "sample_hashes" not in made and shares_source(made, data):
            yield "source", {"subject": subject, "dataset": made["dataset"]}
        if odd := reversed_cohorts(result, name):  # a signature's is among the `notes`
            yield "reversed", {"subject": subject, "cohorts": in_words(odd)}
    if result.verdict not in (None, "chance") and (table := by_cohort(result)) is not None:
        poor = table[:-1].query(f"{outcome.ranking}_high < {outcome.useful}").index
        poor = poor.difference(reversed_cohorts(result, "panel"))
        yield from [("poor", {"cohorts": in_words(poor)})] * bool(len(poor))
    if result.intake and (unknown := ~result.scored & result.applied["panel"].called).any():
        y = result.intake.data.y[unknown]
        yield "unknown", {"classes": listing(y.unique()), "samples": counted(len(y), "sample")}


def methods_text(result: Any) -> str:
    """The paragraph for a paper."""
    rivals = [k for k in result.methods if k not in (*result.applied, "panel", "calibrated")]
    applies = {
        "panel": result.panel,
        "blocks": result.outcome.blocks is not None and not result.outcome.inseparable,
        "calibrated": "calibrated" in result.methods,
        "rivals": rivals,
        "covariates": result.added,
        "intervals": True,
    }
    fields = {"needs": result.panel and result.panel.needs(), "draws": len(result.folds)}
    fields["rivals"] = in_words(rivals)
    text = [_say(result, "methods", key, **fields) for key in applies if applies[key]]
    return " ".join([*_origin(result), *text])
