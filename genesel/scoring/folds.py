"""Partitions of the samples into folds."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..errors import GeneselError, check_count


def fold_codes(folds: Any, y: np.ndarray, groups: Any = None, seed: int = 0) -> np.ndarray:
    """A fold number from 0 for each sample.

    `folds` is None (leave one sample out, or one patient where `groups` is given), a number of
    stratified folds that keep patients together, a fold label for each sample, a scikit-learn
    splitter, or a list of held-out index arrays or (train, test) pairs.
    """
    patients = np.arange(len(y)) if groups is None else _per_sample(groups, len(y), "groups")
    if folds is None:
        codes = patients
    elif isinstance(folds, Integral):
        check_count("The number of folds", folds, 2)
        codes = _stratified(int(folds), np.unique(y, return_inverse=True)[1], patients, seed)
    elif hasattr(folds, "split") and not isinstance(folds, str):
        codes = _from_splits(list(folds.split(np.empty((len(y), 1)), y, groups)), len(y))
    elif isinstance(folds, list | tuple) and folds and not np.isscalar(folds[0]):
        codes = _from_splits(folds, len(y))
    else:
        codes = _per_sample(folds, len(y), "folds")
    if codes.max() == 0:
        raise GeneselError(
            "Cross-validation needs at least two folds, but there is 1 sample or fold."
        )
    return codes


def _per_sample(labels: Any, n_samples: int, what: str) -> np.ndarray:
    if np.shape(labels) != (n_samples,) or pd.isna(np.asarray(labels)).any():
        raise GeneselError(f"{what} must give one value for each of the {n_samples} samples.")
    return pd.factorize(np.asarray(labels))[0].astype(np.int64)


def _from_splits(splits: Any, n_samples: int) -> np.ndarray:
    held = [split if np.isscalar(split[0]) else split[1] for split in splits]
    rows = np.concatenate(held)
    if not np.array_equal(np.sort(rows), np.arange(n_samples)):
        raise GeneselError("The folds must hold out every sample exactly once.")
    return np.repeat(np.arange(len(held)), [len(part) for part in held])[np.argsort(rows)]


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
