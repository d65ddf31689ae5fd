"""What the three engines share: folds, priors, and the way from deviances to predictions."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from ..._kernels.gaussian import class_moments
from ..engine import Engine, Problem, batches
from .models import GaussianClassifier, first_best

BLOCK = 2**18  # deviances computed at a time
MIN_BLOCK = 256  # subsets, so that work on their base is shared however many samples there are


class Fold(NamedTuple):
    held: np.ndarray
    counts: np.ndarray  # training samples of each class
    rank: int  # the most directions that their deviations can span


class GaussianEngine(Engine):
    """Predicts from *deviances* of shape (samples, classes, subsets).

    A deviance is −2 log density, up to a constant, of a sample under a class fitted to the other
    folds. Where rounding leaves a shortcut in doubt it is NaN, and that fold is refitted.
    """

    def __init__(self, problem: Problem, model: GaussianClassifier) -> None:
        super().__init__(problem)
        self.model = type(model)
        self.whole = self._fold(np.zeros(len(problem.y), dtype=bool))
        self.folds = [self._fold(problem.folds == code) for code in range(problem.n_folds)]
        self.counts = np.array([fold.counts for fold in self.folds])[problem.folds]
        with np.errstate(divide="ignore"):  # a class that a fold removes is never predicted
            self.log_priors = np.log(self.counts / self.counts.sum(axis=1, keepdims=True))

    @abstractmethod
    def addition_deviances(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Deviances for each candidate joined to the base, which does not hold it."""

    def subset_deviances(self, masks: np.ndarray) -> np.ndarray:
        """Deviances for each row of a boolean array."""
        subsets = map(np.flatnonzero, masks)
        return np.dstack([self.addition_deviances(genes[:-1], genes[-1:]) for genes in subsets])

    def predict(self, masks: np.ndarray) -> np.ndarray:
        parts = map(self.subset_deviances, self._blocks(masks))
        predicted = np.concatenate([*map(self._decide, parts)])
        for row in np.flatnonzero(predicted.min(axis=1) < 0):
            self._refit(np.flatnonzero(masks[row]), predicted[row])
        return predicted

    def predict_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        if not set(base.tolist()).isdisjoint(candidates.tolist()) or len(set(base)) < len(base):
            return super().predict_additions(base, candidates)  # a gene counts once
        parts = (self.addition_deviances(base, block) for block in self._blocks(candidates))
        predicted = np.concatenate([*map(self._decide, parts)])
        for row in np.flatnonzero(predicted.min(axis=1) < 0):
            self._refit(np.append(base, candidates[row]), predicted[row])
        return predicted

    def values(self, columns: np.ndarray) -> np.ndarray:
        return self.problem.X.take(columns, axis=1)

    def moments(self, values: np.ndarray, fold: Fold) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return class_moments(values, self.problem.y, fold.held, len(fold.counts))

    def unknown(self, n_subsets: int) -> np.ndarray:
        return np.full((*self.counts.shape, n_subsets), np.nan)

    def _fold(self, held: np.ndarray) -> Fold:
        counts = np.bincount(self.problem.y[~held], minlength=self.problem.n_classes)
        return Fold(np.flatnonzero(held), counts, int(counts.sum() - np.count_nonzero(counts)))

    def _blocks(self, subsets: np.ndarray) -> list[np.ndarray]:
        return batches(subsets, max(BLOCK // self.counts.size, MIN_BLOCK))

    def _decide(self, deviances: np.ndarray) -> np.ndarray:
        """Class codes of shape (subsets, samples), with −1 for those in doubt."""
        deviances *= -0.5
        deviances += self.log_priors[:, :, np.newaxis]
        return first_best(deviances).T

    def _refit(self, columns: np.ndarray, predicted: np.ndarray) -> None:
        """Settle the folds that one subset's predictions leave in doubt."""
        values = self.values(columns)
        for code in np.unique(self.problem.folds[predicted < 0]):
            held = self.problem.folds == code
            model = self.model().fit_checked(values[~held], self.problem.y[~held])
            predicted[held] = model.classes_[first_best(model.log_joint(values[held]))]
