"""The views of a dataset that a protocol is run on, and what is recorded of each search."""

import time
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler

from ..dataset import Dataset
from ..errors import GeneselError, check_count
from ..evaluation import outer_folds
from ..evaluation.folds import derived_seed
from ..preprocessing import Preprocessor
from ..scoring import SubsetScorer, make_classifier
from .datasets import find_row


@dataclass(frozen=True)
class Values:
    """Training and held-out values, and the dataset's column behind each of their columns."""

    train: np.ndarray
    test: np.ndarray
    columns: np.ndarray

    def take(self, columns: np.ndarray) -> "Values":
        return Values(self.train[:, columns], self.test[:, columns], self.columns[columns])

    def through(self, fitted: Any) -> "Values":
        """The values after a fitted scikit-learn transformer."""
        train = fitted.transform(self.train)
        test = fitted.transform(self.test) if len(self.test) else train[:0]
        return Values(train, test, self.columns[getattr(fitted, "support_", slice(None))])

    def z_scored(self) -> "Values":
        return self.through(StandardScaler().fit(self.train))


@dataclass(frozen=True)
class Split:
    """Samples to search on, with the labels that the search sees, and samples held out from it.

    `kind` is "all" (the papers' protocol), "fold" or "shuffled".
    """

    kind: str
    number: int
    train: np.ndarray
    y: np.ndarray
    test: np.ndarray
    preprocessor: Preprocessor | None

    def values(self, X: np.ndarray) -> Values:
        values = Values(X[self.train], X[self.test], np.arange(X.shape[1]))
        return values.through(self.preprocessor) if self.preprocessor else values


@dataclass(frozen=True)
class Search:
    """One selection with one classifier: its row of the `searches` table, and what it found."""

    method: str
    classifier: str
    split: Split
    facts: dict[str, Any]
    genes: np.ndarray
    predicted: np.ndarray


def make_splits(
    data: Dataset, folds: int, shuffles: int, preprocess: bool | None, seed: int
) -> list[Split]:
    """All samples, then each held-out fold, then each shuffle of the labels.

    The folds depend on the data and the seed alone, so both protocols get the same ones.
    With `preprocess` None, only the papers' own datasets go without the usual preprocessing.
    """
    check_count("seed", seed, 0)
    check_count("folds", folds, 2)
    check_count("shuffles", shuffles)
    X, y = data.X.to_numpy(), np.unique(data.labels.to_numpy(), return_inverse=True)[1]
    preprocess = find_row(data) is None if preprocess is None else preprocess
    if not preprocess and np.isnan(X).any():
        raise GeneselError(
            f"{data.name} has missing values, for which the papers have no rule. "
            "Set preprocess to True to have them imputed."
        )

    def split(kind: str, number: int, labels: np.ndarray, held: np.ndarray) -> Split:
        train, test = np.flatnonzero(~held), np.flatnonzero(held)
        fitted = Preprocessor(data.scale).fit(X[train], labels[train]) if preprocess else None
        return Split(kind, number, train, labels[train], test, fitted)

    fold_of, nobody = outer_folds(data, folds, 1, seed)[0], np.zeros(len(y), dtype=bool)
    shufflers = (np.random.default_rng(seed_for(seed, "shuffle", i)) for i in range(shuffles))
    return [
        split("all", 0, y, nobody),
        *(split("fold", fold, y, fold_of == fold) for fold in range(fold_of.max() + 1)),
        *(split("shuffled", i, rng.permutation(y), nobody) for i, rng in enumerate(shufflers)),
    ]


def seed_for(seed: int, *purpose: object) -> int:
    """A seed of its own for each purpose, so that no piece of work depends on which others run."""
    return derived_seed(seed, zlib.crc32(" ".join(map(str, purpose)).encode()))


def leave_one_out(classifier: str, X: np.ndarray, y: np.ndarray, seed: int) -> float:
    """The accuracy of a classifier on every column of X."""
    scorer = SubsetScorer(classifier, X, y, random_state=seed)
    return float(scorer.score(np.ones(X.shape[1], dtype=bool))[0])


def predict_held_out(classifier: str, values: Values, split: Split, seed: int) -> np.ndarray:
    """The class codes given to a split's held-out samples, if it has any."""
    if not len(split.test):
        return split.test
    return make_classifier(classifier, seed).fit(values.train, split.y).predict(values.test)


@contextmanager
def observed() -> Iterator[dict[str, Any]]:
    """A search's facts. They gain its processor time, and whether a solver hit its limit."""
    facts: dict[str, Any] = {}
    started = time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield facts
    others = [each for each in caught if not issubclass(each.category, ConvergenceWarning)]
    for each in others:
        warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    facts |= {"seconds": time.process_time() - started, "unconverged": len(others) < len(caught)}
