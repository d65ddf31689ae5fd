"""Partitions of the samples into folds."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..errors import GeneselError, check_count

_SPLIT = list | tuple | range | set | np.ndarray | pd.Index | pd.Series


def fold_codes(folds: Any, y: np.ndarray, groups: Any = None, seed: int = 0) -> np.ndarray:
    """A fold number from 0 for each sample.

    `folds` is None (leave one sample out, or one patient where `groups` is given), a number of
    stratified folds that keep patients together, a fold label for each sample, a scikit-learn
    splitter, or a list of held-out rows (numbers or masks) or of (train, test) pairs.
    """
    patients = np.arange(len(y)) if groups is None else _per_sample(groups, len(y), "groups")
    if folds is None:
        codes = patients
    elif isinstance(folds, Integral):
        check_count("The number of folds", folds, 2)
        codes = _stratified(int(folds), np.unique(y, return_inverse=True)[1], patients, seed)
    else:
        codes = _given(folds, y, groups)
        if len(np.unique(patients * len(y) + codes)) > patients.max() + 1:
            raise GeneselError(
                "These folds put samples of one patient in different folds. "
                "Pass a number of folds, which keeps patients together."
            )
    if codes.max() == 0:
        raise GeneselError(
            "Cross-validation needs at least two folds, but there is 1 sample or fold."
        )
    return codes


def _given(folds: Any, y: np.ndarray, groups: Any) -> np.ndarray:
    if hasattr(folds, "split") and not isinstance(folds, str):
        try:
            folds = list(folds.split(np.empty((len(y), 1)), y, groups))
        except (TypeError, ValueError) as error:
            raise GeneselError(f"The splitter {folds!r} cannot make folds here: {error}") from None
    if isinstance(folds, Iterator) or (isinstance(folds, np.ndarray) and folds.ndim == 2):
        folds = list(folds)
    if isinstance(folds, list | tuple) and folds and isinstance(folds[0], _SPLIT):
        return _from_splits(folds, len(y))
    if np.isscalar(folds):
        raise GeneselError(
            "folds must be None (leave one out), a whole number, each sample's fold or a "
            f"splitter, not {folds!r}."
        )
    return _per_sample(folds, len(y), "folds", sort=True)


def _per_sample(labels: Any, n_samples: int, what: str, sort: bool = False) -> np.ndarray:
    if np.shape(labels) != (n_samples,) or pd.isna(np.asarray(labels)).any():
        raise GeneselError(f"{what} must give one value for each of the {n_samples} samples.")
    return pd.factorize(np.asarray(labels), sort=sort)[0].astype(np.int64)


def _from_splits(splits: Any, n_samples: int) -> np.ndarray:
    held = [rows for split in splits if len(rows := _held_out(list(split), n_samples))]
    rows = np.concatenate(held or [np.empty(0)])
    if not np.array_equal(np.sort(rows), np.arange(n_samples)):
        raise GeneselError("The folds must hold out every sample exactly once, by row number.")
    return np.repeat(np.arange(len(held)), [len(part) for part in held])[np.argsort(rows)]


def _held_out(split: list[Any], n_samples: int) -> np.ndarray:
    """The rows that a mask, a list of rows or a (train, test) pair holds out."""
    if len(split) == 2 and isinstance(split[0], _SPLIT):
        train, test = (_held_out(list(part), n_samples) for part in split)
        if not np.array_equal(np.sort(np.append(train, test)), np.arange(n_samples)):
            raise GeneselError("Each fold must train on all the samples that it does not hold out.")
        return test
    rows = np.asarray(split)
    return np.flatnonzero(rows) if rows.dtype == bool else rows


def _stratified(n_folds: int, y: np.ndarray, patients: np.ndarray, seed: int) -> np.ndarray:
    """Deal patients, largest first, to the fold that has least of their classes.

    StratifiedGroupKFold does the same job in time quadratic in the number of patients.
    """
    counts = np.zeros((patients.max() + 1, y.max() + 1))
    np.add.at(counts, (patients, y), 1)
    shares = counts / counts.sum(axis=0)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    filled = np.zeros((min(n_folds, len(counts)), counts.shape[1]))
    sizes = np.zeros(len(filled))
    fold_of = np.empty(len(counts), dtype=np.int64)
    for patient in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        fold = np.lexsort((sizes, (filled @ shares[patient]).round(12)))[0]
        fold_of[patient] = fold
        filled[fold] += shares[patient]
        sizes[fold] += counts[patient].sum()
    return fold_of[patients]
