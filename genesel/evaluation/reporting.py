"""The tables that TRIPOD+AI and REMARK ask for, for every kind of outcome."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..cohorts.covariates import as_text, common_levels, is_number
from ..dataset import Dataset
from ..engine.result import Evaluation
from ..outcomes.base import Expected, Titled
from ..outcomes.blocks import codes_of
from ..outcomes.disclosure import quantiles, too_few
from ..outcomes.intervals import Z
from ..panel.prevalence import class_shares, plain_shares
from ..plots.captions import captioned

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
    table = pd.DataFrame(rows, [name for name, _ in parts]).T.rename_axis("Characteristic")
    return captioned(table, "patients", public=not complete)


def _characteristics(data: Dataset, complete: bool) -> Iterator[tuple[Titled, Titled]]:
    """For the outcome and each covariate: its numbers, and a mask for each of its levels."""
    yield data.outcome_kind.characteristics(data)
    for name, column in pd.DataFrame(data.covariates).items():
        gaps = {f"{name}: missing": column.isna()} if column.isna().any() else {}
        if _is_continuous(column):
            yield {str(name): column}, gaps
        elif complete:
            text = as_text(column)
            yield {}, {f"{name}: {k}": text.isin([k]) for k in sorted({*text.dropna()})} | gaps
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
    return captioned(reasons.value_counts().rename("samples").reset_index(), "left_out")


def subgroups(result: Evaluation, method: str = "panel") -> pd.DataFrame:
    """The held-out score within each level of a covariate, and each half of a number.

    Nothing is refitted. Subgroups that are too small to score are left out.
    """
    outcome, given, rows = result.outcome, result.held_out_predictions(method), {}
    for title, mask in () if result.is_barred(method) else _subgroups(result.data):
        inside = mask.to_numpy()
        own, resampling = outcome.take(inside), result.resampling.observed.take(inside)
        if len(set(resampling.patients)) >= SMALLEST_SUBGROUP and can_score(own, resampling):
            rows[title] = (inside.sum(), *own.interval(given[:, inside], resampling))
    columns = ["samples", outcome.headline, "low", "high"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="subgroup"), columns)
    return result.captioned(table, "subgroups", method)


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


def calibration_slope(
    result: Evaluation, method: str = "panel", *, positive: object = None
) -> pd.DataFrame:
    """The slope of the outcome on the held-out prediction within blocks, with a 95% interval.

    1 is right; below it, predictions are too extreme. The scale is the log odds of each class, the
    log hazard, or the number itself. Classes that the predictions separate fully have no slope.
    """
    outcome, rows = result.outcome, {}
    given = outcome.linear(result.stated(method))
    names = outcome.linear_names(result.positive if positive is None else positive)
    for column, name in () if result.is_barred(method) else names.items():
        rows[name] = regression(result, given[..., [column]], column)[0]
    table = pd.DataFrame(rows, ["slope", "low", "high"]).T.dropna().rename_axis("prediction")
    return result.captioned(table, "calibration_slope", method)


def regression(
    result: Evaluation, terms: np.ndarray, column: int, rows: Any = slice(None)
) -> np.ndarray:
    """Each term's slope and its 95% interval, from terms shaped (repeats, samples, terms)."""
    outcome, resampling = result.outcome.take(rows), result.resampling.take(rows)
    blocks = codes_of(outcome.usable_blocks)
    everyone = np.ones(len(blocks))
    # Folds train on each other, which can double the variance, and a patient's samples may agree.
    widening = min(result.n_folds, 2) * len(blocks) / resampling.effective_patients(everyone)
    slopes, variances = np.mean([outcome.regress(X[rows], blocks, column) for X in terms], axis=0)
    return slopes[:, None] + np.outer(np.sqrt(widening * np.abs(variances)), [0, -Z, Z])


def shares_of(result: Evaluation, positive: object, prevalence: Any) -> Any:
    """What gives the classes' shares from their sizes: at a prevalence, or as they are."""
    positive = result.positive if positive is None else str(positive)
    prevalence = result.prevalence if prevalence is None else prevalence
    return partial(class_shares, prevalence=prevalence, positive=positive)


def expected(
    result: Evaluation, method: str, positive: object, prevalence: Any, horizon: Any = None
) -> Expected | None:
    """`Outcome.expected` for a method, or None if it makes no call."""
    if result.is_barred(method):
        return None
    positive = result.positive if positive is None else positive
    shares = shares_of(result, positive, prevalence)
    found = result.outcome.expected(result.stated(method), positive, shares, horizon)
    if found and result.outcome.makes_calls and (plain_shares(prevalence) or result.prevalence):
        return found._replace(what=f"{found.what}, with patients reweighted to the prevalence")
    return found


def observed_and_expected(
    result: Evaluation,
    method: str = "panel",
    *,
    positive: object = None,
    prevalence: Any = None,
    horizon: float | None = None,
) -> pd.DataFrame | None:
    """Whether predictions are right on average, with 95% intervals.

    The rows are the observed and expected risk of the `positive` class or of the event by the
    `horizon`, their ratio, and the calibration intercept: what must be added to every log odds
    for the two to agree, so that 0 is right. For a number they are the two means and their gap.
    The result is None for classes with no `positive`.
    """
    if not (found := expected(result, method, positive, prevalence, horizon)):
        return None
    ends, due = found.means(result.resampling)
    ends = ends.clip(0, 1) if result.outcome.predicts_risks else ends
    means = {f"Observed {found.what}": ends[0], f"Expected {found.what}": due}
    rows: dict[str, Any] = {name: [mean, np.nan, np.nan] for name, mean in means.items()}
    rows |= {"Observed / expected": ends / due} if result.outcome.predicts_risks else {}
    rows["Intercept"] = [result.outcome.intercept(found, end) for end in ends]
    table = pd.DataFrame(rows, ["estimate", "low", "high"]).T.rename_axis("measure")
    return result.captioned(table, "observed_and_expected", method)
