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
from ..errors import check_choice
from ..outcomes import Classes, Survival
from ..outcomes.intervals import wilson_interval
from ..panel.prevalence import at_shares, class_shares
from ..panel.threshold import Threshold
from .added_value import MODELS


@dataclass(frozen=True, eq=False, repr=False)
class OperatingPoint(Displayed):
    """`table` has the held-out sensitivity, specificity and predictive values, with intervals."""

    asked: Threshold
    prevalence: float
    cutoffs: np.ndarray  # shaped (repeats, folds)
    table: pd.DataFrame

    @property
    def sentence(self) -> str:
        asked, rows = self.asked, self.table.itertuples(index=False)
        found, cleared, positive, negative = (
            "not defined" if np.isnan(v) else f"{v:.0%} ({a:.0%} to {b:.0%})" for v, a, b in rows
        )
        return (
            f"With the cut-off for {asked.positive} chosen inside each fold for "
            f"{100 * asked.needed:g}% {asked.measure}, held-out sensitivity is {found} and "
            f"specificity {cleared}. Where {100 * self.prevalence:.3g}% of patients are "
            f"{asked.positive}, the positive predictive value is {positive} and the negative "
            f"{negative}."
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

    `prevalence` is the share of the positive class where the test will be used, by default its
    share of the study. The result is None if no operating point is asked for.
    """
    outcome, resampling = result.outcome, result.resampling
    if not (asked := Threshold.asked(outcome, positive, sensitivity, specificity)):
        return None
    given = result.held_out_predictions(method)[..., asked.column(outcome.target_names)]
    member, weights = _members(outcome, asked.positive)
    prevalence = float(_shares(outcome, prevalence, positive)[asked.positive])
    jobs = [(split, method, asked) for split in fold_splits(result.folds, result.random_state)]
    found = (runner or Runner()).map(_cutoff, result.study, jobs, "Choosing cut-offs")
    cutoffs = np.reshape(list(found), (len(given), -1))
    right = (given >= np.take_along_axis(cutoffs, result.folds, axis=1)) == member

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
    return OperatingPoint(asked, prevalence, cutoffs, table)


def _cutoff(study: Study, job: tuple[Split, str, Threshold]) -> float:
    split, method, asked = job
    return asked.fit(Fold(study, split).training, study.methods[method].fit).cutoff


def _predictive(own: np.ndarray, other: np.ndarray, share: float) -> np.ndarray:
    """Bayes's rule. It rises with both rates, so their intervals' ends give its own."""
    return own * share / (own * share + (1 - other) * (1 - share))


def decision_curve(
    result: Evaluation,
    *,
    positive: object = None,
    prevalence: Any = None,
    horizon: float | None = None,
) -> pd.DataFrame | None:
    """Net benefit per patient of acting on held-out risks, by the risk at which one would act.

    It is true positives less false positives × threshold / (1 − threshold), for the panel and
    any covariates' models. The risk is of the `positive` class, or of the event by the `horizon`.
    The result is None for a number, and for classes with no `positive`.
    """
    outcome = result.outcome
    given = {MODELS[m]: result.stated(m) for m in MODELS if m in result.methods}
    if isinstance(outcome, Survival):
        horizon = outcome.horizon if horizon is None else horizon
        risks = {m: [1 - outcome.survival(each, horizon) for each in given[m]] for m in given}
        member, weights = outcome.by_horizon(horizon)
    elif isinstance(outcome, Classes) and positive is not None:
        member, weights = _members(outcome, positive)
        shares = _shares(outcome, prevalence, positive)
        column, totals = outcome.strata[member][0], np.bincount(outcome.strata, weights)
        weights = weights * (shares.to_numpy() / totals)[outcome.strata]
        risks = {m: [at_shares(each, shares)[:, column] for each in given[m]] for m in given}
    else:
        return None
    thresholds = np.arange(1, 96) / 100
    odds = (thresholds / (1 - thresholds))[:, np.newaxis]
    gains = np.where(member, 1, -odds) * weights / weights.sum()
    acted = {name: np.array(each)[:, None] >= thresholds[:, None] for name, each in risks.items()}
    curves = {name: (each * gains).sum(axis=2).mean(axis=0) for name, each in acted.items()}
    curves |= {"Treat all": gains.sum(axis=1), "Treat none": 0 * thresholds}
    return pd.DataFrame(curves, pd.Index(thresholds, name="threshold"))


def _members(outcome: Any, positive: object) -> tuple[np.ndarray, np.ndarray]:
    """Who is of the class, and weights under which knowing a sample's batch earns nothing."""
    names = list(map(str, outcome.classes))
    check_choice("positive class", str(positive), names)
    member, weights = outcome.strata == names.index(str(positive)), outcome.natural_weights
    usable = np.bincount(outcome.strata, weights).all()
    return member, weights if usable else np.ones(len(member))


def _shares(outcome: Any, prevalence: Any, positive: object) -> pd.Series:
    sizes = pd.Series(np.bincount(outcome.strata), list(map(str, outcome.classes)))
    return class_shares(sizes, prevalence, str(positive))
