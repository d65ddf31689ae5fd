"""Naive Bayes: each fold's moments of each gene are computed once for all subsets."""

import numpy as np

from ..._kernels.bayes import subset_deviances
from .base import GaussianEngine, packed
from .models import SMOOTHING, NaiveBayes


class BayesEngine(GaussianEngine):
    model = NaiveBayes

    def subset_deviances(self, subsets: list[np.ndarray]) -> np.ndarray:
        used, genes, starts = packed(subsets)
        return self._deviances(used, np.arange(0), genes, starts)

    def addition_deviances(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        used = np.concatenate([base, candidates])
        in_base, genes = np.split(np.arange(len(used)), [len(base)])
        return self._deviances(used, in_base, genes, np.arange(len(candidates) + 1))

    def _deviances(
        self, used: np.ndarray, base: np.ndarray, genes: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        values, out = self.values(used), self.unknown(len(starts) - 1)
        for fold in self.folds:
            _, scatter, points = self.moments(values, fold)
            subset_deviances(
                scatter, points, fold.counts, SMOOTHING, base, genes, starts, fold.held, out
            )
        return out
