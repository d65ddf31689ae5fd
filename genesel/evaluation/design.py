"""Faults of study design that can pass for a biological signal."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from ..cohorts.patients import COLUMNS, sources
from ..dataset import Dataset
from ..engine.folds import Split, derived_seed
from ..engine.result import Evaluation
from ..engine.runner import Runner
from ..io.follow_up import as_days
from .added_value import conditional_test
from .controls import SIGNIFICANCE, predict_split
from .quality import Overview

_FOLLOWS = 0.01  # the p-value under which a fact follows the outcome
_SHAPES = 0.001  # and under which it shapes the expression
_TECHNICAL = "{technical}|(?<![a-z])({technical_words})(id)?(?![a-z])".format(**COLUMNS)
_MOST_BLANK = 0.2  # a column with more blanks is not judged


def _basis(columns: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the same space, less the constant."""
    vectors, lengths, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    return vectors[:, lengths > 1e-8 * max(lengths.max(initial=0), 1e-4)]


def indicators(values: object) -> np.ndarray:
    return pd.get_dummies(np.asarray(values)).to_numpy(float)


def follows_outcome(data: Dataset, facts: np.ndarray) -> bool:
    """Whether numbers known of each sample predict the outcome, by the score test.

    For indicators and classes that is Pearson's chi-squared. Patients count, not samples.
    """
    first, second = _basis(facts), _basis(replace(data.outcome, blocks=None).targets)
    if not (first.size and second.size):
        return False
    statistic = (data.patients.max() + 1) * np.sum((first.T @ second) ** 2)
    return bool(special.chdtrc(first.shape[1] * second.shape[1], statistic) < _FOLLOWS)


def _shapes(patterns: np.ndarray, facts: np.ndarray, known: np.ndarray, level: float) -> bool:
    """Whether the facts explain one of the patterns of expression beyond what is known."""
    without, both = _basis(known), _basis(np.c_[known, facts])
    added, left = both.shape[1] - without.shape[1], len(patterns) - 1 - both.shape[1]
    if added < 1 or left < 1:
        return False
    before, after = (
        np.sum((patterns - basis @ (basis.T @ patterns)) ** 2, axis=0) for basis in (without, both)
    )
    ratios = np.maximum(before - after, 0) / added / np.maximum(after / left, 1e-12)
    return bool(special.fdtrc(added, left, ratios).min() * len(ratios) < level)


def is_technical(column: str) -> bool:
    """Whether a name is the laboratory's. A date of death, or a tumour's site, is the patient's."""
    return _says(column, _TECHNICAL) and not _says(column, COLUMNS["clinical"])


def _says(column: str, pattern: str) -> bool:
    return bool(re.search(pattern, re.sub("(?<=[a-z])(?=[A-Z])", " ", column).lower()))


def _numbers(column: pd.Series) -> pd.Series:
    """A column of numbers or dates as numbers, with NaN for all else."""
    text = column.astype(str).fillna("")
    days = as_days(text, day_first=text.str.match(r"(1[3-9]|[23]\d)\D").any())
    numbers = pd.to_numeric(text, errors="coerce").replace([np.inf, -np.inf], np.nan)
    return days if days.count() > numbers.count() else numbers


def _readings(column: pd.Series, source: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A column as a trend and as levels, where it can be either: its facts, and their rows."""
    numbers = _numbers(column)
    if not source and numbers.nunique() > 2 and numbers.isna().mean() <= _MOST_BLANK:
        trend = pd.concat([numbers, numbers.rank()], axis=1)
        trend = (trend - trend.mean()) / trend.std()
        yield trend.fillna(0).to_numpy(), numbers.notna().to_numpy()
    codes, levels = pd.factorize(column.astype(object), use_na_sentinel=False)
    if source or (len(levels) <= min(len(codes) / 3, 200) and column.isna().mean() <= _MOST_BLANK):
        yield indicators(codes), np.ones(len(codes), dtype=bool)


def hidden_batches(overview: Overview, predictions: np.ndarray) -> dict[str, bool]:
    """Undeclared columns of the sheet that shape the expression and follow the outcome.

    Each is given with whether the predictions, (repeats, samples, width), hold beyond it.
    A column that fixes the outcome is usually a finer diagnosis. It counts by a technical name, or
    if it cuts every class into sets that differ in expression, as cell lines would.
    """
    data = overview.data
    found: dict[str, bool] = {}
    parts = (data.y, data.groups, data.batches, data.cohorts, *data.outcome_columns.values())
    declared = {part.name for part in parts if part is not None} | {*pd.DataFrame(data.covariates)}
    outcome, named, shared = data.outcome, sources(data), split_sources(data)
    scores = predictions.mean(axis=0)[:, : outcome.targets.shape[1]]
    scores = scores - scores.mean(axis=0)
    blocks = indicators(outcome.block_codes)
    for name, column in pd.DataFrame(data.sample_info).items():
        renamed = data.y is not None and column.astype(str).equals(data.y.astype(str))
        if name in declared or renamed or (str(name) in named and str(name) not in shared):
            continue
        source, technical = str(name) in shared, is_technical(str(name))
        if _says(str(name), COLUMNS["outcomes"]) and not (source or technical):
            continue
        for facts, rows in _readings(column, source):
            fixes = _basis(np.c_[facts, outcome.targets]).shape[1] == _basis(facts).shape[1]
            if not (follows_outcome(data, facts) or (source and fixes)):
                continue
            known = np.c_[outcome.targets, blocks]
            # A technical fault may sway the predictions, yet touch too few genes to be a pattern.
            sways = technical and (fixes or _shapes(scores, facts, known, SIGNIFICANCE))
            cuts = (outcome.targets.T @ facts > 0).sum(axis=1).min() > 1
            shapes = (cuts or not fixes) and _shapes(overview.patterns, facts, known, _SHAPES)
            if source or sways or shapes:
                given = (scores, outcome.targets, np.c_[facts, blocks], facts[:, :1], data.patients)
                p_value = 1 if fixes else conditional_test(*(each[rows] for each in given))
                holds = p_value <= SIGNIFICANCE / 2  # one-sided, as the interval's lower end is
                found[str(name)] = found.get(str(name), True) and holds
    return found


def split_sources(data: Dataset) -> list[str]:
    """Columns that name the samples' sources, where those were too few to hold out whole."""
    return [
        name
        for name, codes in sources(data).items()
        if pd.Series(data.patients).groupby(codes).nunique().loc[0:].max() > 1
    ]


def leave_one_batch_out(
    result: Evaluation, method: str, runner: Runner | None = None
) -> pd.DataFrame:
    """The headline score in each batch when genes are chosen on the others.

    Patients of that batch also leave the training batches. A batch is not scored if the outcome
    does not vary both in it and in the rest.
    """
    patients, outcome = result.resampling.patients, result.outcome
    codes, batches = pd.factorize(result.data.batches, sort=True)
    splits = {}
    for code in range(len(batches)):
        test = codes == code
        train = ~np.isin(patients, patients[test])
        if all(len(np.unique(outcome.strata[rows])) > 1 for rows in (train, test)):
            splits[code] = Split(train, test, derived_seed(result.random_state, code))
    jobs = [(method, split) for split in splits.values()]
    given = (runner or Runner()).map(predict_split, result.study, jobs, "Leaving batches out")
    scores = [outcome.take(codes == k).score(each) for k, each in zip(splits, given, strict=True)]
    table = pd.DataFrame({"batch": batches, "samples": np.bincount(codes)})
    return table.assign(**{outcome.headline: pd.Series(scores, list(splits), dtype=float)})
