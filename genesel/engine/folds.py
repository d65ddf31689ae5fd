"""The outer folds that all methods share."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Dataset, align
from ..errors import GeneselError, check_count
from ..scoring import fold_codes

FOLDS = 5


@dataclass(frozen=True)
class Split:
    """Boolean masks of the samples to train on and to predict."""

    train: np.ndarray
    test: np.ndarray
    seed: int


def derived_seed(*keys: int) -> int:
    """A seed of its own for each combination of whole numbers."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1)[0] >> 1)


def design_folds(
    data: Dataset, grouped: Dataset, folds: Any, repeats: int, random_state: int
) -> tuple[str, np.ndarray]:
    """Whether the folds are "drawn", "given" or the "cohorts", and `outer_folds`' array.

    `grouped` is the data with the patients that were recognised.
    """
    if isinstance(folds, str) and folds == "auto":
        if data.cohorts is not None and data.cohorts.nunique() > 1:
            return "cohorts", _cohort_folds(data)
        # The user could not know how few the recognised patients are.
        counts = range(FOLDS, 1, -1) if grouped is not data else ()
        folds = next((k for k in counts if data.outcome.can_fold(grouped.patients, k)), FOLDS)
    if folds is None or isinstance(folds, Integral):
        design = "given" if folds is None else "drawn"
        return design, outer_folds(grouped, folds, repeats, random_state)
    # The user could not know of those patients, so each follows their first sample.
    first = np.unique(grouped.patients, return_index=True)[1][grouped.patients]
    moved = outer_folds(data, folds, repeats, random_state)[:, first]
    return "given", np.array([fold_codes(row, row) for row in moved])


def _cohort_folds(data: Dataset) -> np.ndarray:
    codes = pd.factorize(data.cohorts, sort=True)[0]
    varied = pd.Series(data.outcome.strata).groupby(codes).nunique() > 1
    if varied.sum() < 2:
        raise GeneselError(
            f"To leave one cohort out, the {data.outcome.noun} must vary within at least two, but "
            f"it does in {varied.sum()}. What differs only between cohorts cannot be told from "
            "their laboratories' differences."
        )
    data.outcome.check_given_folds(data.patients, codes)
    return codes[np.newaxis]


def outer_folds(data: Dataset, folds: Any, repeats: int, random_state: int) -> np.ndarray:
    """Each sample's fold in each repeat, as an array of shape (repeats, samples).

    `folds` is a number of stratified folds that keep patients together, a scikit-learn splitter,
    repeated or not, or one fixed partition in any form that `fold_codes` takes.
    """
    outcome = data.outcome
    if not isinstance(folds, Integral):
        parts = _repeats(folds, data) if hasattr(folds, "get_n_splits") else [folds]
        given = [
            fold_codes(align(part, data.X, "folds"), outcome.strata, data.groups) for part in parts
        ]
        for row in given:
            outcome.check_given_folds(data.patients, row)
        return np.array(given)
    check_count("folds", folds, 2)
    check_count("repeats", repeats)
    outcome.check_folds(data.patients, int(folds))
    return np.array(
        [drawn_folds(data, int(folds), derived_seed(random_state, i)) for i in range(repeats)]
    )


def drawn_folds(data: Dataset, n_folds: int, seed: int) -> np.ndarray:
    return fold_codes(n_folds, data.outcome.strata, data.groups, seed)


def _repeats(splitter: Any, data: Dataset) -> list[Any]:
    """A repeated splitter's splits, a list for each repeat."""
    if not hasattr(splitter, "n_repeats"):
        return [splitter]
    try:
        splits = list(splitter.split(data.X, data.outcome.strata))
    except ValueError as error:
        raise GeneselError(f"The splitter {splitter!r} cannot make folds here: {error}") from None
    size = len(splits) // splitter.n_repeats
    return [splits[start : start + size] for start in range(0, len(splits), size)]


def fold_splits(partitions: np.ndarray, random_state: int) -> list[Split]:
    """A split for each fold of each repeat, in that order."""
    return [
        Split(row != fold, row == fold, derived_seed(random_state, repeat, fold))
        for repeat, row in enumerate(partitions)
        for fold in range(row.max() + 1)
    ]


def in_sample_order(parts: list[np.ndarray], partitions: np.ndarray) -> np.ndarray:
    """The rows that `fold_splits`' splits predicted, shaped (repeats, samples, ...)."""
    stacked = np.concatenate(parts)
    by_fold = stacked.reshape(*partitions.shape, *stacked.shape[1:])
    places = np.argsort(np.argsort(partitions, axis=1, kind="stable"), axis=1)
    return by_fold[np.arange(len(places))[:, np.newaxis], places]
