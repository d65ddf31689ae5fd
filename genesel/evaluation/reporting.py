"""The tables that TRIPOD+AI and REMARK ask for, for every kind of outcome."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..cohorts.covariates import as_text, common_levels, is_number
from ..dataset import Dataset
from ..engine.result import Evaluation
from ..outcomes.disclosure import quantiles, too_few
from ..outcomes.intervals import Z

SMALLEST_SUBGROUP = 15
_FEW_VALUES = 5  # a number with no more, such as a grade, is listed value by value
_WITHHELD = "*"


def patients_table(data: Dataset, complete: bool = False) -> pd.DataFrame:
    """A paper's first table: the outcome and covariates, in all and by cohort or else by class.

    Unless it is `complete`, it may be published. Rare levels are pooled, and quartiles are those
    of `outcomes.disclosure.quantiles`. Where a count would describe fewer than five patients, a
    star stands for it and for those from which it could be worked out.
    """
    split = data.y if data.cohorts is None else data.cohorts
    parts = [] if split is None else [(str(k), split == k) for k in split.drop_duplicates()]
    parts = [("All", pd.Series(True, data.X.index)), *parts]
    patients, rows = data.patients, {}

    def hides(masks: Iterable[pd.Series], among: list[tuple[str, pd.Series]]) -> bool:
        counts = (len(set(patients[mask & part])) for mask in masks for _, part in among)
        return not complete and any(map(too_few, counts))

    def count(title: str, cells: list[str], masks: list[pd.Series]) -> None:
        """`masks` part the samples, so that each one's count follows from the others."""
        shown = 0 if hides(masks, parts[:1]) else 1 if hides(masks, parts) else len(parts)
        rows[title] = cells[:shown] + [_WITHHELD] * (len(parts) - shown)

    everyone = [parts[0][1]]
    count("Samples", [f"{part.sum():,}" for _, part in parts], everyone)
    if data.groups is not None:
        count("Patients", [f"{len(set(patients[part])):,}" for _, part in parts], everyone)
    for numbers, levels in _characteristics(data, complete):
        for title, values in numbers.items():
            cells = [_quartiles(values[part], patients[part], complete) for _, part in parts]
            rows[f"{title}, median (IQR)"] = cells
        masks = [*levels.values(), ~pd.DataFrame(levels, data.X.index).any(axis=1)]
        for title, mask in levels.items():
            cells = [f"{mask[part].sum():,} ({mask[part].mean():.0%})" for _, part in parts]
            count(title, cells, masks)
    return pd.DataFrame(rows, [name for name, _ in parts]).T.rename_axis("Characteristic")


Titled = dict[str, pd.Series]


def _characteristics(data: Dataset, complete: bool) -> Iterator[tuple[Titled, Titled]]:
    """For the outcome and each covariate: its numbers, and a mask for each of its levels."""
    if data.time is not None and data.event is not None:
        unit = f" ({data.time_unit})" * bool(data.time_unit)
        times = {f"Time to the event or censoring{unit}": data.time}
        times[f"Follow-up without an event{unit}"] = data.time.mask(data.event)
        yield times, {f"{data.event_name.capitalize()}s": data.event}
    elif data.value is not None:
        yield {f"Outcome: {data.value.name or 'value'}": data.value}, {}
    elif data.y is not None and data.cohorts is not None:
        yield {}, {f"Class: {name}": data.y == name for name in np.unique(data.y)}
    for name, column in pd.DataFrame(data.covariates).items():
        gaps = {f"{name}: missing": column.isna()} if column.isna().any() else {}
        if _is_continuous(column):
            yield {str(name): column}, gaps
        elif complete:
            text = as_text(column)
            yield {}, {f"{name}: {k}": text.isin([k]) for k in sorted(text.dropna())} | gaps
        else:
            yield {}, _levels(name, column, data.patients)


def _quartiles(values: pd.Series, patients: np.ndarray, complete: bool) -> str:
    shares = [0.5, 0.25, 0.75]
    exact = values.astype(float).quantile(shares)
    found = exact if complete else quantiles(values, patients, shares)
    if np.isnan(found).any():
        return _WITHHELD if values.notna().any() else "–"
    return "{:,.6g} ({:,.6g} to {:,.6g})".format(*found)


def _is_continuous(column: pd.Series) -> bool:
    return is_number(column) and column.nunique() > _FEW_VALUES


def _levels(name: object, column: pd.Series, patients: np.ndarray) -> Titled:
    """Rare levels and gaps are pooled, with the next rarest level if they are still too few."""
    text = as_text(column)
    common = common_levels(text, patients)
    rare = text.notna() & ~text.isin(common)
    joined = [common.pop()] if common and too_few(len(set(patients[~text.isin(common)]))) else []
    levels = {f"{name}: {level}": text.isin([level]) for level in sorted(common)}
    if rest := [*joined, *["other"] * int(rare.any()), *["missing"] * int(text.isna().any())]:
        levels[f"{name}: {' or '.join(rest)}"] = ~text.isin(common)
    return levels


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
        own, resampling = outcome.take(inside), result.resampling.observed.take(inside)
        if len(set(resampling.patients)) >= SMALLEST_SUBGROUP and can_score(own, resampling):
            score, low, high, *_ = own.estimates(given[:, inside], resampling).values()
            rows[title] = (inside.sum(), score, low, high)
    columns = ["samples", outcome.headline, "low", "high"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="subgroup"), columns)


def can_score(outcome: Any, resampling: Any) -> bool:
    """Whether some of the samples have every class, or enough events, for a score of their own."""
    return outcome.can_fold(resampling.patients, 2) and bool(np.ptp(outcome.targets, axis=0).all())


def _subgroups(data: Dataset) -> Iterator[tuple[str, pd.Series]]:
    for name, column in pd.DataFrame(data.covariates).items():
        if _is_continuous(column):
            median = quantiles(column, data.patients, [0.5])[0]
            yield f"{name}: up to {median:g}", (column <= median).fillna(False).astype(bool)
            yield f"{name}: over {median:g}", (column > median).fillna(False).astype(bool)
        else:
            yield from _levels(name, column, data.patients).items()


def calibration_slope(result: Evaluation, method: str = "panel") -> pd.DataFrame:
    """The slope of the outcome on the held-out prediction within blocks, with a 95% interval.

    1 is right; below it, predictions are too extreme. The scale is the log odds of each class, the
    log hazard, or the number itself. Classes that the predictions separate fully have no slope.
    """
    outcome, rows = result.outcome, {}
    pooled = outcome.blocks is None or outcome.inseparable
    blocks: Any = np.zeros(len(outcome.y), dtype=int) if pooled else outcome.blocks
    given = result.stated(method)
    # Folds train on each other, which can double the variance, and a patient's samples may agree.
    widening = np.sqrt(
        min(result.n_folds, 2)
        * len(blocks)
        / result.resampling.effective_patients(np.ones(len(blocks)))
    )
    for name, fits in outcome.calibration_slopes(given, blocks).items():
        slope, variance = np.mean(fits, axis=0)
        rows[name] = slope + np.array([0, -Z, Z]) * widening * np.sqrt(variance)
    return pd.DataFrame(rows, ["slope", "low", "high"]).T.dropna().rename_axis("prediction")
