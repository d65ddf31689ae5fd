"""Whether predictions beat chance, be they from many folds or from one frozen model."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..outcomes import Outcome, Resampling
from .controls import SIGNIFICANCE, Control

SMALL = 30  # samples: in fewer, one or two lucky patients can carry the score


def verdict(
    outcome: Outcome,
    predictions: np.ndarray,
    resampling: Resampling,
    shuffled: Control | None = None,
) -> str:
    """One word for predictions shaped (repeats, samples, width).

    It is "supported", "weak" or "chance" as both the interval for these cohorts and the shuffles
    beat chance, one of them or neither. It is
    "calibrate" if the samples are ranked well but the cut-off or scale moved: once recalibrated
    the predictions pass every check, score above their own interval as given, and more than
    double their lead over chance.
    """
    moved, control = recalibrated(outcome, predictions, shuffled)
    score, low, high = outcome.interval(predictions, resampling.observed)
    if outcome.repeated(moved, resampling.folds)[0] > max(high, 2 * score - outcome.chance):
        beats_chance = outcome.interval(moved, resampling.observed)[1] > outcome.chance
        if all(_checks(beats_chance, control)):
            return "calibrate"
    passed = _checks(low > outcome.chance, shuffled)
    return "supported" if all(passed) else "weak" if any(passed) else "chance"


def _checks(beats_chance: bool, shuffled: Control | None) -> list[bool]:
    """That of the interval, and that of the shuffles unless too few could reach significance."""
    if shuffled and 1 / (len(shuffled.runs) + 1) <= SIGNIFICANCE:
        return [beats_chance, shuffled.p_value <= SIGNIFICANCE]
    return [beats_chance]


def recalibrated(
    outcome: Outcome, predictions: np.ndarray, shuffled: Control | None
) -> tuple[np.ndarray, Control | None]:
    """The predictions, and those of every shuffled run, after `Outcome.recalibrated`."""
    if shuffled:
        real, *runs = (
            replace(run, predictions=run.outcome.recalibrated(run.predictions))
            for run in (shuffled.real, *shuffled.runs)
        )
        shuffled = replace(shuffled, real=real, runs=runs)
    return np.array([outcome.recalibrated(each) for each in predictions]), shuffled


def frozen_verdict(outcome: Outcome, scores: Any, drifted: bool) -> str:
    """The same words for one frozen model, from a row of `summary` and whether it has `drift`.

    Its ranking comes first, as no calibration can mend that. It is "chance" if the interval holds
    guessing and rules out a `useful` score. To rank well, the score must be useful and the whole
    interval nearer to that than to guessing, or in a small study all useful. Such a model is
    "calibrate" if it drifted, and "supported" if its calls or values beat chance too.
    """
    score, low, high = (scores[outcome.ranking + end] for end in ("", "_low", "_high"))
    if not (low > outcome.unranked or high >= outcome.useful):
        return "chance"
    halfway = (outcome.unranked + outcome.useful) / 2
    if score < outcome.useful or low < (outcome.useful if scores["samples"] < SMALL else halfway):
        return "weak"
    if drifted:
        return "calibrate"
    return "supported" if scores[f"{outcome.headline}_low"] > outcome.chance else "weak"
