"""The tables that TRIPOD+AI and REMARK ask for, for every kind of outcome."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.linear_model import LogisticRegression

from ..cohorts.covariates import as_text, common_levels, is_number
from ..dataset import Dataset
from ..engine.result import Evaluation
from ..errors import GeneselError
from ..outcomes.intervals import Z
from ..outcomes.risk_sets import RiskSets

SMALLEST_SUBGROUP = 15
_FEW_VALUES = 5  # a number with no more, such as a grade, is listed value by value


def patients_table(data: Dataset) -> pd.DataFrame:
    """A paper's first table: the outcome and covariates, in all and by cohort or else by class."""
    split = data.y if data.cohorts is None else data.cohorts
    parts = [] if split is None else [(str(k), split == k) for k in split.drop_duplicates()]
    parts = [("All", np.ones(len(data.X), dtype=bool)), *parts]
    columns = [pd.Series(dict(_described(data, np.asarray(rows))), name=k) for k, rows in parts]
    return pd.concat(columns, axis=1).fillna("–").rename_axis("Characteristic")


def _described(data: Dataset, rows: np.ndarray) -> Iterator[tuple[str, str]]:
    def share(mask: Any) -> str:
        return f"{np.sum(mask[rows]):,} ({np.mean(mask[rows]):.0%})"

    yield "Samples", f"{rows.sum():,}"
    if data.groups is not None:
        yield "Patients", f"{data.groups[rows].nunique():,}"
    if data.time is not None and data.event is not None:
        yield "Events", share(data.event)
        yield "Time to the event or censoring, median (IQR)", _quartiles(data.time[rows])
        yield "Follow-up without an event, median (IQR)", _quartiles(data.time[rows & ~data.event])
    elif data.value is not None:
        yield f"Outcome: {data.value.name or 'value'}, median (IQR)", _quartiles(data.value[rows])
    elif data.y is not None and data.cohorts is not None:
        yield from ((f"Class: {name}", share(data.y == name)) for name in np.unique(data.y))
    for name, column in pd.DataFrame(data.covariates).items():
        if _is_continuous(column):
            yield f"{name}, median (IQR)", _quartiles(column[rows])
        else:
            yield from ((title, share(mask)) for title, mask in _levels(name, column))
        if column.isna().any():
            yield f"{name}: missing", share(column.isna())


def _quartiles(values: pd.Series) -> str:
    quartiles = values.astype(float).quantile([0.5, 0.25, 0.75])
    median, low, high = (f"{q:,.0f}" if abs(q) >= 100 else f"{q:.3g}" for q in quartiles)
    return f"{median} ({low} to {high})" if values.notna().any() else "–"


def _is_continuous(column: pd.Series) -> bool:
    return is_number(column) and column.nunique() > _FEW_VALUES


def _levels(name: object, column: pd.Series) -> Iterator[tuple[str, pd.Series]]:
    """Levels that are too rare to learn from are put together, so that none names a patient."""
    text = as_text(column)
    common = sorted(common_levels(text))
    yield from ((f"{name}: {level}", text.isin([level])) for level in common)
    if (rare := text.notna() & ~text.isin(common)).any():
        yield f"{name}: rarer levels", rare


def left_out_table(data: Dataset) -> pd.DataFrame:
    """How many samples of the source were left out for each reason. `data.left_out` names them."""
    reasons = pd.Series(list(data.left_out.values()), dtype=str, name="reason")
    return reasons.value_counts().rename("samples").reset_index()


def subgroups(result: Evaluation, method: str = "panel") -> pd.DataFrame:
    """The held-out score within each level of a covariate, and each half of a number.

    Nothing is refitted. Subgroups that are too small to score are left out.
    """
    outcome, given, rows = result.outcome, result.held_out_predictions(method), {}
    for title, mask in _subgroups(result.data):
        inside = mask.to_numpy()
        own, resampling = outcome.take(inside), result.resampling.take(inside)
        if len(set(resampling.patients)) >= SMALLEST_SUBGROUP and can_score(own, resampling):
            score, low, high, *_ = own.estimates(given[:, inside], resampling).values()
            rows[title] = (inside.sum(), score, low, high)
    columns = ["samples", outcome.headline, "low", "high"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="subgroup"), columns)


def can_score(outcome: Any, resampling: Any) -> bool:
    """Whether some of the samples have every class, or enough events, for a score of their own."""
    try:
        outcome.check_folds(resampling.patients, 2)
    except GeneselError:
        return False
    return bool(np.ptp(outcome.targets, axis=0).all())


def _subgroups(data: Dataset) -> Iterator[tuple[str, pd.Series]]:
    for name, column in pd.DataFrame(data.covariates).items():
        if _is_continuous(column):
            median = column.median()
            yield f"{name}: up to {median:g}", (column <= median).fillna(False).astype(bool)
            yield f"{name}: over {median:g}", (column > median).fillna(False).astype(bool)
        else:
            yield from _levels(name, column)


def calibration_slope(result: Evaluation, method: str = "panel") -> pd.DataFrame:
    """The slope of the outcome on the held-out prediction within blocks, with a 95% interval.

    1 is right; below it, predictions are too extreme. The scale is the log odds of each class, the
    log hazard, or the number itself. Classes that the predictions separate fully have no slope.
    """
    outcome, rows = result.outcome, {}
    pooled = outcome.blocks is None or outcome.inseparable
    blocks: Any = np.zeros(len(outcome.y), dtype=int) if pooled else outcome.blocks
    given = result.held_out_predictions(method)
    # Folds train on each other, which can double the variance, and a patient's samples may agree.
    widening = np.sqrt(2 * len(blocks) / result.resampling.effective_patients(np.ones(len(blocks))))
    for name, fits in _SLOPES[outcome.kind](outcome, given, blocks):
        slope, variance = np.mean(fits, axis=0)
        rows[name] = slope + np.array([0, -Z, Z]) * widening * np.sqrt(variance)
    return pd.DataFrame(rows, ["slope", "low", "high"]).T.dropna().rename_axis("prediction")


Slopes = Iterator[tuple[str, list[tuple[float, float]]]]


def _within(values: np.ndarray, blocks: np.ndarray, weights: Any = 1.0) -> np.ndarray:
    weights = np.broadcast_to(weights, len(values))
    return values - (np.bincount(blocks, weights * values) / np.bincount(blocks, weights))[blocks]


def _logistic_slopes(outcome: Any, given: np.ndarray, blocks: np.ndarray) -> Slopes:
    def fit(odds: np.ndarray, member: np.ndarray) -> tuple[float, float]:
        if odds[member].min() >= odds[~member].max() or odds[member].max() <= odds[~member].min():
            return np.nan, np.nan
        X = np.c_[odds, np.eye(blocks.max() + 1)[blocks]]
        model = LogisticRegression(C=1e6, fit_intercept=False, solver="newton-cholesky")
        weights = model.fit(X, member).predict_proba(X).prod(axis=1) + 1e-12
        return model.coef_[0, 0], 1 / (weights @ _within(odds, blocks, weights) ** 2)

    log_odds = special.logit(np.clip(given, 1e-6, 1 - 1e-6))
    for code in [1] if len(outcome.classes) == 2 else range(len(outcome.classes)):
        fits = [fit(each[:, code], outcome.strata == code) for each in log_odds]
        yield f"Log odds of {outcome.classes[code]}", fits


def _cox_slopes(outcome: Any, given: np.ndarray, blocks: np.ndarray) -> Slopes:
    log_hazards = np.log(np.maximum(given[..., -1:], 1e-300))
    fits = (RiskSets(outcome.y, blocks).cox(each) for each in log_hazards)
    yield "Log hazard", [(slope[0], variance[0, 0]) for slope, variance in fits]


def _linear_slopes(outcome: Any, given: np.ndarray, blocks: np.ndarray) -> Slopes:
    def fit(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        spread = x @ x or np.nan
        slope = x @ y / spread
        return slope, np.sum((x * (y - slope * x)) ** 2) / spread**2

    yield "Value", [fit(_within(each[:, 0], blocks), _within(outcome.y, blocks)) for each in given]


_SLOPES: dict[str, Callable[..., Slopes]] = {
    "classes": _logistic_slopes,
    "survival": _cox_slopes,
    "value": _linear_slopes,
}
