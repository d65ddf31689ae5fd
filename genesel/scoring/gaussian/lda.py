"""LDA. Leave-one-out downdates one factor of all the samples; otherwise each fold has its own."""

import numpy as np

from ..._kernels import lda
from ..._kernels.lda import LIMIT, Factor
from ..engine import Problem
from .base import Fold, GaussianEngine, packed
from .models import LDA, thin_svd

MEMORY = 2**25  # numbers kept between forward steps; past it, factors are made afresh


class LDAEngine(GaussianEngine):
    def __init__(self, problem: Problem, model: LDA) -> None:
        super().__init__(problem, model)
        ranks = [lda.max_rank(fold.counts) for fold in self.folds]
        # The most genes for which a downdate can leave the covariance invertible.
        self.downdate_up_to = min(ranks) if problem.n_folds == len(problem.y) else 0
        self._kept: dict[int, tuple[list[int], Factor]] = {}

    def subset_deviances(self, subsets: list[np.ndarray]) -> np.ndarray:
        out = self.unknown(len(subsets))
        for i, genes in enumerate(subsets):
            if len(genes) <= self.downdate_up_to:
                out[:, :, i : i + 1] = self._left_out(genes[:-1], genes[-1:])
        if len(rest := self._unsettled(out)):
            out[:, :, rest] = self._subsets_by_fold([subsets[i] for i in rest])
        return out

    def addition_deviances(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        if len(base) >= self.downdate_up_to:
            return self._additions_by_fold(base, candidates)
        out = self._left_out(base, candidates)
        if len(rest := self._unsettled(out)):
            out[:, :, rest] = self._additions_by_fold(base, candidates[rest])
        return out

    def _unsettled(self, deviances: np.ndarray) -> np.ndarray:
        """The subsets in doubt, unless refitting their folds is less work than a pass over all."""
        doubts = np.isnan(deviances[:, 0]).sum(axis=0)
        return np.flatnonzero(doubts if doubts.sum() >= len(self.folds) else [])

    def _left_out(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        basis, *_, trace = factor = self._factor(self.whole, base.tolist(), self.values(base))
        # The pseudo-inverse depends on the scale of the genes, which differs between folds.
        if not (trace < LIMIT and len(basis) == len(base)):
            return self.unknown(len(candidates))
        Z, points = self._standardised(self.values(candidates), self.whole)
        return lda.left_out_distances(factor, Z, points, self.problem.y, self.whole.counts)

    def _additions_by_fold(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        out, genes = self.unknown(len(candidates)), base.tolist()
        base_values, values = self.values(base), self.values(candidates)
        for fold in self.folds:
            *_, trace = factor = self._factor(fold, genes, base_values)
            if trace < LIMIT:
                Z, points = self._standardised(values, fold)
                out[fold.held] = lda.addition_distances(factor, Z, points, fold.counts)
        return out

    def _subsets_by_fold(self, subsets: list[np.ndarray]) -> np.ndarray:
        used, genes, starts = packed(subsets)
        out, values = self.unknown(len(subsets)), self.values(used)
        for fold in self.folds:
            Z_t, points_t = (np.ascontiguousarray(a.T) for a in self._standardised(values, fold))
            y = np.delete(self.problem.y, fold.held)
            out[fold.held] = lda.subset_distances(Z_t, points_t, (genes, starts), y, fold.counts)
        return out

    def _standardised(self, values: np.ndarray, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
        Z, scatter, points = self.moments(values, fold)
        lda.standardise(Z, scatter, points)
        return Z, points

    def _factor(self, fold: Fold, genes: list[int], values: np.ndarray) -> Factor:
        """A fold's factor of some genes, extended from its last one if that was a step ago."""
        key = int(fold.held[0]) if len(fold.held) else -1
        known, factor = self._kept.pop(key, ([], None))
        if factor is None or known != genes:
            if factor is not None and known == genes[:-1] and factor[-1] < LIMIT:
                last = self._standardised(values[:, -1:].copy(), fold)
                factor = lda.extend(factor, *last)
            else:
                factor = _factorise(*self._standardised(values, fold))
        size = factor[0].size + factor[1].size
        if size * len(self._kept) < MEMORY or fold is self.whole:
            self._kept[key] = genes, factor
        return factor


def _factorise(Z: np.ndarray, points: np.ndarray) -> Factor:
    left, spreads, axes = thin_svd(Z)
    rank = np.count_nonzero(spreads**2 > lda.IN_SPAN)
    weights = spreads[:rank] ** -2.0
    images = points @ axes[:rank].T / spreads[:rank]
    return left[:, :rank].T.copy(), np.diag(weights), images, weights.sum()
