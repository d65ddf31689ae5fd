"""What a cut-off achieves on held-out samples, and whether acting on the model does good."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Displayed
from ..engine.folds import Split, fold_splits
from ..engine.result import Evaluation
from ..engine.runner import Runner
from ..engine.study import Fold, Study
from ..errors import GeneselError, option
from ..outcomes import Classes
from ..outcomes.intervals import wilson_interval
from ..panel.threshold import Threshold
from .added_value import MODELS
from .reporting import expected


@dataclass(frozen=True, eq=False, repr=False)
class OperatingPoint(Displayed):
    """`table` has the held-out sensitivity, specificity and predictive values, with intervals."""

    asked: Threshold | None  # None for the calls as the method makes them
    prevalence: float
    cutoffs: np.ndarray  # shaped (repeats, folds), and empty if none was asked for
    table: pd.DataFrame
    positive: str

    @property
    def request(self) -> dict[str, Any]:
        """The same as options of `freeze`."""
        need = {self.asked.measure: self.asked.needed} if self.asked else {}
        return {"positive": self.positive} | need

    @property
    def sentence(self) -> str:
        asked, rows = self.asked, self.table.itertuples(index=False)
        found, cleared, positive, negative = (
            "not defined" if np.isnan(row[0]) else "{} ({} to {})".format(*map(Classes.format, row))
            for row in rows
        )
        opening = f"For {self.positive}"
        if asked:
            need = f"{100 * asked.needed:g}% {asked.measure}"
            opening = f"With the cut-off for {self.positive} chosen inside each fold for {need}"
        return (
            f"{opening}, held-out sensitivity is {found} and specificity {cleared}. Where "
            f"{100 * self.prevalence:.3g}% of patients are {self.positive}, the positive "
            f"predictive value is {positive} and the negative {negative}."
        )

    def __repr__(self) -> str:
        return self.sentence


def operating_point(
    result: Evaluation,
    method: str = "panel",
    *,
    positive: object = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: Any = None,
    runner: Runner | None = None,
) -> OperatingPoint | None:
    """Choose a cut-off inside every fold, as `Panel.fit` does, and apply it to held-out samples.

    With `positive` alone, the calls are scored as the method makes them, which is all that a
    frozen panel allows. `prevalence` is the share of the positive class where the test will be
    used, by default its share of the study. The result is None if no class is named, or if
    the samples are all of it or none.
    """
    outcome, resampling, cutoffs = result.outcome, result.resampling, np.empty((0, 0))
    positive = result.positive if positive is None else positive
    asked = Threshold.asked(outcome, positive, sensitivity, specificity)
    if not (outcome.makes_calls and (found := expected(result, method, positive, prevalence))):
        return None
    member, weights, given = found.observed, found.weights, result.held_out_predictions(method)
    column, prevalence = outcome.strata[member.argmax()], float(weights @ member)
    if member.all():
        return None
    right = (given.argmax(axis=2) == column) == member
    if asked and result.design == "frozen":
        raise GeneselError(f"A frozen cut-off cannot be moved. Give {option('positive')} alone.")
    if asked:
        jobs = [(split, method, asked) for split in fold_splits(result.folds, result.random_state)]
        chosen = (runner or Runner()).map(_cutoff, result.study, jobs, "Choosing cut-offs")
        cutoffs = np.reshape(chosen, (len(given), -1))
        right = (given[..., column] >= np.take_along_axis(cutoffs, result.folds, axis=1)) == member

    rates = []
    for own in (weights * member, weights * ~member):
        share = np.average(right.mean(axis=0), weights=own)
        low, high = wilson_interval(share, resampling.effective_patients(own))
        margin = resampling.margin((right - share) * own / own.sum())
        rates.append(np.clip([share, min(low, share - margin), max(high, share + margin)], 0, 1))
    detected, cleared = rates
    with np.errstate(invalid="ignore"):
        rows = {
            "sensitivity": detected,
            "specificity": cleared,
            "positive predictive value": _predictive(detected, cleared, prevalence),
            "negative predictive value": _predictive(cleared, detected, 1 - prevalence),
        }
    table = pd.DataFrame(rows, ["held_out", "low", "high"]).T.rename_axis("measure")
    point = OperatingPoint(asked, prevalence, cutoffs, table, str(positive))
    result.captioned(table, "operating_point", method, sentence=point.sentence)
    return point


def _cutoff(study: Study, job: tuple[Split, str, Threshold]) -> float:
    split, method, asked = job
    return asked.fit(Fold(study, split).training, study.methods[method].fit).cutoff


def _predictive(own: np.ndarray, other: np.ndarray, share: float) -> np.ndarray:
    """Bayes's rule. It rises with both rates, so their intervals' ends give its own."""
    return own * share / (own * share + (1 - other) * (1 - share))


def decision_curve(
    result: Evaluation,
    method: str | None = None,
    *,
    positive: object = None,
    prevalence: Any = None,
    horizon: float | None = None,
) -> pd.DataFrame | None:
    """Net benefit per patient of acting on held-out risks, by the risk at which one would act.

    It is true positives less false positives × threshold / (1 − threshold), for the `method`,
    the panel and any covariates' models; or for every method, if none is named and none is "panel".
    The risk is of the `positive` class, or of the event by the `horizon`.
    A validation's models are refitted to its cohort, so the score alone is refitted too, beside
    the panel as given. The result is None for a number, and for classes with no `positive`.
    """
    names = [method or "panel"] if method or "panel" in result.methods else result.methods
    own = expected(result, result.usable(names[0]), positive, prevalence, horizon)
    if not (own and result.outcome.predicts_risks and np.ptp(1 * own.observed)):
        return None
    thresholds, curves = np.arange(1, 96) / 100, {}
    gains = np.where(own.observed, 1, -(thresholds / (1 - thresholds))[:, None]) * own.weights
    horizon = horizon or getattr(result.outcome, "horizon", None)
    sources = {title: (result.clinical, name) for name, title in MODELS.items()}
    if result.clinical is not result:
        sources = {f"{title}, refitted here": each for title, each in sources.items()}
    others = [name for name in names if (result, name) not in sources.values()]
    sources = {result.titles[result.usable(name)]: (result, name) for name in others} | sources
    for title, (source, name) in sources.items():
        if name in source.methods and (
            found := expected(source, source.usable(name), positive, prevalence, horizon)
        ):
            acted = found.predicted[:, None] >= thresholds[:, None]
            curves[title] = (acted * gains).sum(axis=2).mean(axis=0)
    curves |= {"Treat all": gains.sum(axis=1), "Treat none": 0 * thresholds}
    table = pd.DataFrame(curves, pd.Index(thresholds, name="threshold"))
    return result.captioned(table, "decision_curve", what=own.what)
