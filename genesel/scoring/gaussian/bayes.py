"""Naive Bayes: each fold's moments of each gene are computed once for all subsets."""

import numpy as np

from ..._kernels.gaussian import bayes_deviances
from ..engine import packed
from .base import GaussianEngine
from .models import SMOOTHING


class BayesEngine(GaussianEngine):
    def subset_deviances(self, masks: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(masks.any(axis=0))
        return self._deviances(used, np.arange(0), *packed(masks.take(used, axis=1)))

    def addition_deviances(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        used = np.concatenate([base, candidates])
        in_base, genes = np.split(np.arange(len(used)), [len(base)])
        return self._deviances(used, in_base, genes, np.arange(len(candidates) + 1))

    def _deviances(self, used: np.ndarray, *subsets: np.ndarray) -> np.ndarray:
        values, out = self.values(used), self.unknown(len(subsets[-1]) - 1)
        for fold in self.folds:
            _, scatter, points = self.moments(values, fold)
            variances = scatter / np.maximum(fold.counts, 1)[:, np.newaxis]
            shares, means = fold.counts / fold.counts.sum(), points[len(fold.held) :]
            floors = SMOOTHING * shares @ (variances + (means - shares @ means) ** 2)
            out[fold.held] = bayes_deviances(variances, points, floors, subsets).transpose(1, 2, 0)
        return out
