"""The outer folds that all methods share."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Dataset, align
from ..errors import GeneselError, check_count
from ..scoring import fold_codes

_SMALLEST_CLASS = 3


def patient_codes(data: Dataset) -> np.ndarray:
    """A number from 0 for each sample's patient. Without groups, each sample is a patient."""
    return np.arange(len(data.X)) if data.groups is None else pd.factorize(data.groups)[0]


def patients_per_class(data: Dataset) -> pd.Series:
    """How many independent units each class has, in the order of the sorted classes."""
    return pd.Series(patient_codes(data)).groupby(data.labels.to_numpy()).nunique()


def derived_seed(*keys: int) -> int:
    """A seed of its own for each combination of whole numbers."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1)[0] >> 1)


def outer_folds(data: Dataset, folds: Any, repeats: int, random_state: int) -> np.ndarray:
    """Each sample's fold in each repeat, as an array of shape (repeats, samples).

    `folds` is a number of stratified folds that keep patients together, or one fixed partition
    in any form that `fold_codes` takes.
    """
    labels = data.labels.to_numpy()
    if not isinstance(folds, Integral):
        return fold_codes(align(folds, data.X, "folds"), labels, data.groups)[np.newaxis]
    check_count("folds", folds, 2)
    check_count("repeats", repeats)
    _check_class_sizes(data, int(folds))
    seeds = (derived_seed(random_state, repeat) for repeat in range(repeats))
    return np.array([fold_codes(folds, labels, data.groups, seed) for seed in seeds])


def _check_class_sizes(data: Dataset, folds: int) -> None:
    sizes = patients_per_class(data)
    needed = max(folds, _SMALLEST_CLASS)
    small = sizes[sizes < needed]
    if small.empty:
        return
    unit = "samples" if data.groups is None else "patients"
    named = ", ".join(f"{str(name)!r} has {size}" for name, size in small.head(10).items())
    more = f" and {len(small) - 10} more" if len(small) > 10 else ""
    fewer = f"Use --folds {small.min()}. Or drop" if small.min() >= _SMALLEST_CLASS else "Drop"
    raise GeneselError(
        f"Some classes are too small for {folds} folds, which take {needed} {unit} of each class: "
        f"{named}{more}. {fewer} them by listing the classes to keep (--classes A B), "
        f"or merge them (--classes A B+C)."
    )
