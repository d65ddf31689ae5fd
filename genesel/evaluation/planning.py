"""Whether more patients would help, and how many a validation needs."""

from dataclasses import replace
from math import ceil
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..engine.folds import Split, fold_splits, in_sample_order
from ..engine.result import Evaluation
from ..engine.runner import Runner
from ..engine.settings import LARGE_COHORT
from ..errors import GeneselError, option
from ..outcomes.intervals import Z
from .comparison import with_ends
from .controls import predict_split
from .reporting import shares_of

_SHARES = (0.25, 0.5)  # of each fold's training patients
_FEWEST = 3  # that are kept of each class, with and without an event, or half of a number
_MOST_HOPED = 0.95  # a perfect score would need no patients at all


def learning_curve(
    result: Evaluation, method: str = "panel", runner: Runner | None = None
) -> pd.DataFrame:
    """The held-out score against the number of training patients, with 95% intervals.

    The method is fitted again on a quarter and on half of each fold's training patients, and
    tested on the same folds. The last row is the result itself. `gain` is the paired rise from the
    row before, and `attrs["caption"]` says what the last one means. Nothing is forecast: on real
    cohorts, extending the curve did no better than assuming no change.
    """
    if result.design == "frozen":
        raise GeneselError("A frozen panel learns nothing. Give this the result of `evaluate`.")
    outcome, patients = result.outcome, result.resampling.patients
    folds = result.folds[: 1 if len(patients) > LARGE_COHORT else 2]
    shared = replace(result.resampling, folds=folds).observed
    runner = runner or Runner(result.n_jobs)
    splits, found = fold_splits(folds, result.random_state), {}
    for share in (*_SHARES, 1):
        smaller = [_thinned(result, split, share) for split in splits]
        size = round(np.mean([len(set(patients[split.train])) for split in smaller]))
        if share == 1:
            found[size] = result.held_out_predictions(method), result.resampling.observed
        else:
            jobs = [(method, split) for split in smaller]
            parts = runner.map(predict_split, result.study, jobs, "Learning from fewer patients")
            found[size] = in_sample_order(parts, folds), shared
    name, scores = outcome.headline, [outcome.interval(*each) for each in found.values()]
    columns = [name, f"{name}_low", f"{name}_high"]
    table = pd.DataFrame(scores, pd.Index(found, name="patients"), columns)
    pulls = [outcome.repeated(each[: len(folds)], shared.folds)[1] for each, _ in found.values()]
    margin = [np.nan, *map(shared.margin, np.diff(pulls, axis=0))]
    table[["gain", "gain_low", "gain_high"]] = with_ends(result, table[name].diff(), margin).T
    return result.captioned(table, "learning_curve", method, sentence=_trend(table, outcome))


def _thinned(result: Evaluation, split: Split, share: float) -> Split:
    """A share of the training patients of each stratum and cohort. Smaller shares lie within it."""
    patients, cohorts = result.resampling.patients, result.data.cohorts
    cells = {"stratum": result.outcome.strata, "cohort": 0 if cohorts is None else cohorts.array}
    table = pd.DataFrame(cells, patients)[split.train]
    table = table[~table.index.duplicated()].sample(frac=1, random_state=split.seed)
    groups = table.groupby(list(cells))
    kept = groups.cumcount() < np.maximum(share * groups["stratum"].transform("size"), _FEWEST)
    return replace(split, train=split.train & np.isin(patients, table.index[kept]))


def _trend(curve: pd.DataFrame, outcome: Any) -> str:
    if len(curve) < 2:
        return "The study is too small to learn from a part of it."
    score, *_, gain, low, high = curve.iloc[-1]
    meaning = "These data cannot show whether more patients would help."
    if score >= _MOST_HOPED:
        meaning = "Little is left to gain from more patients."
    elif low > 0:
        meaning = "It was still rising, so more patients would probably help."
    return (
        "From {} to {} training patients, the {} changed by {} (95% interval {} to {}). {}"
    ).format(*curve.index[-2:], outcome.title, *outcome.format_apart(gain, low, high), meaning)


def validation_size(
    *,
    sensitivity: float | None = None,
    specificity: float | None = None,
    auc: float | None = None,
    c_index: float | None = None,
    r2: float | None = None,
    prevalence: float | None = None,
    margin: float = 0.05,
) -> int:
    """The patients for which each score's 95% interval reaches about `margin` to either side.

    That is z² v / margin², where v / n is the variance of the score in n patients. For a
    sensitivity s at prevalence p, v = s (1 − s) / p, as Buderer has it, and likewise for a
    specificity. For an AUC, v is Hanley and McNeil's, with Newcombe's equal weight on both
    classes. For R² it is 4 R² (1 − R²)². For C it is 4 C (1 − C) / 9p, which is Kendall's
    variance where nobody is censored and C is a half.

    Parameters
    ----------
    sensitivity, specificity, auc, c_index, r2 : float, optional
        What the panel is expected to score. With several, the largest need is given.
    prevalence : float
        The share of the validation's patients who are positive, or who have the event.
    margin : float, default 0.05

    Examples
    --------
    >>> validation_size(sensitivity=0.9, specificity=0.8, prevalence=0.2, margin=0.05)
    692
    """
    scores = dict(sensitivity=sensitivity, specificity=specificity, auc=auc, c_index=c_index, r2=r2)
    if not (asked := {name: score for name, score in scores.items() if score is not None}):
        raise GeneselError(f"Give the score to expect, such as {option('auc', 0.8)}.")
    all_count = set(asked) == {"r2"} or (prevalence == 1 and set(asked) == {"c_index"})
    shares = asked | {"margin": margin} | ({} if all_count else {"prevalence": prevalence})
    for name, share in shares.items():
        if not (isinstance(share, Real) and 0 < float(share) < 1):
            raise GeneselError(f"{option(name)} must lie between 0 and 1, not {share!r}.")
    p = prevalence or 1
    factors = {
        "sensitivity": lambda s: 1 / p,
        "specificity": lambda s: 1 / (1 - p),
        "auc": lambda a: ((1 - a) / (2 - a) + a / (1 + a)) / (2 * p * (1 - p)),
        "c_index": lambda c: 4 / (9 * p),
        "r2": lambda r: 4 * (1 - r),
    }
    variance = max(s * (1 - s) * factors[name](s) for name, s in asked.items())
    return ceil(variance * (Z / margin) ** 2)


def validation_plan(
    result: Evaluation, method: str = "panel", *, positive: object = None, prevalence: Any = None
) -> pd.DataFrame:
    """`validation_size` at a method's held-out scores, for margins of 0.10 and of 0.05.

    The patients are a mix like the study's, or have the `positive` class at its `prevalence`.
    """
    method, positive = result.usable(method), result.positive if positive is None else positive
    given, scores = result.held_out_predictions(method), result.scores_among(method)
    shares, rows = shares_of(result, positive, prevalence), {}
    wanted = result.outcome.to_confirm(given, scores, shares, positive)
    for title, (name, score, share) in wanted.items():
        if np.isfinite(score) and share != 0:
            hoped = {name: np.clip(score, 1 - _MOST_HOPED, _MOST_HOPED), "prevalence": share}
            rows[title] = [score, *(validation_size(**hoped, margin=each) for each in (0.1, 0.05))]
    columns = ["expected", "within_10_points", "within_5_points"]
    table = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("measure")
    return result.captioned(table, "validation_plan")
