"""Faults of study design that can pass for a biological signal."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from ..dataset import Dataset
from ..engine.folds import Split, derived_seed
from ..engine.result import Evaluation
from ..engine.runner import Runner
from ..engine.study import Fold, Study
from .quality import Overview

_FOLLOWS = 0.01  # the p-value under which a fact follows the outcome
_SHAPES = 0.001  # and under which it shapes the expression
_TECHNICAL = re.compile(
    r"batch|plate|study|cohort|series|dataset|hospital|institut|platform|instrument|sequencer|"
    r"scanner|operator|flow.?cell|laborator|technician|machine|protocol|extraction|processing|"
    r"(?<![a-z])(site|cent(er|re)|lab|run|lane|chip|slide|date|kit|lot|pool|prep|tss)(id)?(?![a-z])"
)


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


def _shapes(patterns: np.ndarray, facts: np.ndarray, known: np.ndarray) -> bool:
    """Whether the facts explain one of the patterns of expression beyond what is known."""
    without, both = _basis(known), _basis(np.c_[known, facts])
    added, left = both.shape[1] - without.shape[1], len(patterns) - 1 - both.shape[1]
    if added < 1 or left < 1:
        return False
    before, after = (
        np.sum((patterns - basis @ (basis.T @ patterns)) ** 2, axis=0) for basis in (without, both)
    )
    ratios = np.maximum(before - after, 0) / added / np.maximum(after / left, 1e-12)
    return bool(special.fdtrc(added, left, ratios).min() * len(ratios) < _SHAPES)


def steady_genes(overview: Overview, genes: list[str]) -> list[str]:
    """Those of the genes that normalise the samples, or that do not follow the outcome."""
    data, steps = overview.data, overview.training.preprocessor
    references = [] if steps.normalised_by_ == "profile" else data.X.columns[steps.references_]
    values = overview.log.reindex(columns=genes).fillna(0).to_numpy()
    values = values - values.mean(axis=0)
    targets = _basis(replace(data.outcome, blocks=None).targets)
    explained = np.sum((targets.T @ values) ** 2, axis=0) / np.sum(values**2, axis=0).clip(1e-12)
    follow = special.chdtrc(targets.shape[1], (data.patients.max() + 1) * explained) < 0.05
    return list(pd.Index(genes)[~follow | pd.Index(genes).isin(references)])


def is_technical(column: str) -> bool:
    return bool(_TECHNICAL.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", column).lower()))


def hidden_batches(overview: Overview) -> dict[str, np.ndarray]:
    """Undeclared columns of the sheet that shape the expression and follow the outcome, as codes.

    One that fixes the outcome is usually a finer diagnosis, and counts only by a technical name.
    """
    data, found = overview.data, {}
    if data.sample_info is None:
        return {}
    parts = (data.y, data.groups, data.batches, data.cohorts, data.time, data.event, data.value)
    declared = {part.name for part in parts if part is not None}
    declared |= set() if data.covariates is None else set(data.covariates)
    targets = data.outcome.targets
    blocks = np.zeros(len(targets)) if data.blocks is None else data.blocks
    for name, column in data.sample_info.items():
        codes, levels = pd.factorize(column.astype(object), use_na_sentinel=False)
        if name in declared or not 1 < len(levels) <= min(len(codes) / 3, 200):
            continue
        facts = indicators(codes)
        if column.isna().mean() > 0.2 or not follows_outcome(data, facts):
            continue
        if _basis(np.c_[facts, targets]).shape[1] < len(levels):
            renamed = data.y is not None and column.astype(str).equals(data.y.astype(str))
            suspect = is_technical(str(name)) and not renamed
        else:
            suspect = _shapes(overview.patterns, facts, np.c_[targets, indicators(blocks)])
        if suspect:
            found[str(name)] = codes
    return found


def holds_within(result: Evaluation, method: str, codes: np.ndarray) -> bool:
    """Whether the held-out predictions still beat chance among samples that share a code."""
    known = result.outcome.blocks
    blocks = codes if known is None else pd.factorize(known * len(codes) + codes)[0]
    outcome = replace(result.outcome, blocks=blocks)
    if outcome.inseparable:
        return False
    scores = outcome.estimates(result.held_out_predictions(method), result.resampling)
    return scores[f"{outcome.headline}_low"] > outcome.chance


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
    scores = (runner or Runner()).map(_score_split, result.study, jobs, "Leaving batches out")
    table = pd.DataFrame({"batch": batches, "samples": np.bincount(codes)})
    return table.assign(**{outcome.headline: pd.Series(scores, list(splits), dtype=float)})


def _score_split(study: Study, job: tuple[str, Split]) -> float:
    fold = Fold(study, job[1])
    predictions = fold.held_out(study.methods[job[0]].fit(fold.training).predict)
    return fold.whole.take(job[1].test).score(predictions)
