"""What the three engines share: folds, priors, and the way from deviances to predictions."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ..._kernels.moments import class_moments
from ..engine import Engine, Problem
from .models import GaussianClassifier, first_best

BLOCK = 2**18  # deviances computed at a time
MIN_BLOCK = 256  # subsets, so that work on their base is shared however many samples there are


@dataclass(frozen=True)
class Fold:
    held: np.ndarray
    counts: np.ndarray  # training samples of each class


def packed(subsets: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns in use, each subset's positions among them end to end, and where each starts."""
    columns = np.concatenate(subsets)
    used = np.bincount(columns) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[columns], np.cumsum([0, *map(len, subsets)])


class GaussianEngine(Engine):
    """Predicts from *deviances* of shape (samples, classes, subsets).

    A deviance is −2 log density, up to a constant, of a sample under a class fitted to the other
    folds. Where rounding leaves a shortcut in doubt it is NaN, and that fold is refitted.
    """

    def __init__(self, problem: Problem, model: GaussianClassifier) -> None:
        super().__init__(problem)
        self.model = type(model)
        self.whole = Fold(np.empty(0, dtype=np.int64), np.bincount(problem.y))
        counts = np.tile(self.whole.counts, (problem.n_folds, 1))
        np.subtract.at(counts, (problem.folds, problem.y), 1)
        self.folds = [Fold(np.flatnonzero(problem.folds == i), row) for i, row in enumerate(counts)]
        self.counts = counts[problem.folds]
        with np.errstate(divide="ignore"):  # a class that a fold removes is never predicted
            self.log_priors = np.log(self.counts / self.counts.sum(axis=1, keepdims=True))

    @abstractmethod
    def subset_deviances(self, subsets: list[np.ndarray]) -> np.ndarray:
        """Deviances for each array of columns."""

    @abstractmethod
    def addition_deviances(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Deviances for each candidate joined to the base, which does not hold it."""

    def predict(self, masks: np.ndarray) -> np.ndarray:
        predicted = np.empty((len(masks), len(self.problem.y)), dtype=np.int64)
        for block in self._blocks(len(masks)):
            subsets = [np.flatnonzero(mask) for mask in masks[block]]
            for i, folds in self._decide(self.subset_deviances(subsets), predicted[block]):
                self._refit(subsets[i], folds, predicted[block][i])
        return predicted

    def predict_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        if not set(base.tolist()).isdisjoint(candidates.tolist()) or len(set(base)) < len(base):
            return super().predict_additions(base, candidates)  # a gene counts once
        predicted = np.empty((len(candidates), len(self.problem.y)), dtype=np.int64)
        for block in self._blocks(len(candidates)):
            genes = candidates[block]
            for i, folds in self._decide(self.addition_deviances(base, genes), predicted[block]):
                self._refit(np.append(base, genes[i]), folds, predicted[block][i])
        return predicted

    def values(self, columns: np.ndarray) -> np.ndarray:
        return self.problem.X.take(columns, axis=1)

    def moments(self, values: np.ndarray, fold: Fold) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return class_moments(values, self.problem.y, fold.held, len(fold.counts))

    def unknown(self, n_subsets: int) -> np.ndarray:
        return np.full((*self.counts.shape, n_subsets), np.nan)

    def _blocks(self, n_subsets: int) -> list[slice]:
        size = max(BLOCK // self.counts.size, MIN_BLOCK)
        return [slice(start, start + size) for start in range(0, n_subsets, size)]

    def _decide(self, deviances: np.ndarray, out: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Fill out (subsets, samples), and list the subsets in doubt, each with its folds."""
        scores = self.log_priors[:, :, np.newaxis] - deviances / 2
        out[:] = first_best(scores).T
        doubtful = np.isnan(scores).any(axis=1)
        subsets = np.flatnonzero(doubtful.any(axis=0)).tolist()
        return [(i, np.unique(self.problem.folds[doubtful[:, i]])) for i in subsets]

    def _refit(self, columns: np.ndarray, folds: np.ndarray, out: np.ndarray) -> None:
        values = self.values(columns)
        for fold in folds:
            held = self.problem.folds == fold
            model = self.model().fit_checked(values[~held], self.problem.y[~held])
            out[held] = model.classes_[first_best(model.log_joint(values[held]))]
