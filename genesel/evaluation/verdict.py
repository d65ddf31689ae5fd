"""Whether predictions beat chance, be they from many folds or from one frozen model."""

from dataclasses import replace

import numpy as np

from ..outcomes import Outcome, Resampling
from .controls import SIGNIFICANCE, Control


def verdict(
    outcome: Outcome,
    predictions: np.ndarray,
    resampling: Resampling,
    shuffled: Control | None = None,
) -> str:
    """One word for predictions shaped (repeats, samples, width).

    It is "supported", "weak" or "chance" as all of the `checks` pass, some or none. It is
    "calibrate" if the samples are ranked well but the cut-off or scale moved: once recalibrated
    the predictions pass every check, score above their own interval as given, and more than
    double their lead over chance.
    """
    moved, control = recalibrated(outcome, predictions, shuffled)
    score, _, high = outcome.interval(predictions, resampling.observed)
    attainable = outcome.repeated(moved, resampling.folds)[0]
    lost = attainable > max(high, 2 * score - outcome.chance)
    if lost and all(checks(outcome, moved, resampling, control)):
        return "calibrate"
    passed = checks(outcome, predictions, resampling, shuffled)
    return "supported" if all(passed) else "weak" if any(passed) else "chance"


def checks(
    outcome: Outcome,
    predictions: np.ndarray,
    resampling: Resampling,
    shuffled: Control | None = None,
) -> list[bool]:
    """Whether the interval for the cohorts at hand beats chance, and whether any shuffles do."""
    passed = [outcome.interval(predictions, resampling.observed)[1] > outcome.chance]
    # Too few shuffles cannot reach significance, whatever the data.
    if shuffled and 1 / (len(shuffled.runs) + 1) <= SIGNIFICANCE:
        passed.append(shuffled.p_value <= SIGNIFICANCE)
    return passed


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
