"""LDA. Leave-one-out downdates one factor of all the samples; otherwise each fold has its own."""

import numpy as np

from ..._kernels.gaussian import standardised_moments
from ..engine import Problem
from .base import Fold, GaussianEngine
from .factor import Factor, full_rank_distances
from .models import LDA

MEMORY = 2**25  # numbers kept between forward steps; past it, factors are made afresh


class LDAEngine(GaussianEngine):
    def __init__(self, problem: Problem, model: LDA) -> None:
        super().__init__(problem, model)
        # The most genes for which a downdate can leave the covariance invertible.
        self.downdate_up_to = (
            min(fold.rank for fold in self.folds) if problem.n_folds == len(problem.y) else 0
        )
        self._kept: dict[bytes, tuple[list[int], Factor]] = {}

    def subset_deviances(self, masks: np.ndarray) -> np.ndarray:
        out = self.unknown(len(masks))
        for i, genes in enumerate(map(np.flatnonzero, masks)):
            if len(genes) <= self.downdate_up_to:
                out[:, :, i : i + 1] = self._left_out(genes[:-1], genes[-1:])
        if len(rest := self._unsettled(out)):
            out[:, :, rest] = self._subsets_by_fold(masks[rest])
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
        factor = self._factor(self.whole, base.tolist(), self.values(base))
        # The pseudo-inverse depends on the scale of the genes, which differs between folds.
        if not (factor.room > 0 and len(factor.basis) == len(base)):
            return self.unknown(len(candidates))
        Z, means = self._standardised(self.values(candidates), self.whole)
        return factor.left_out(Z, means, self.problem.y)

    def _additions_by_fold(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        out, genes = self.unknown(len(candidates)), base.tolist()
        base_values, values = self.values(base), self.values(candidates)
        for fold in self.folds:
            if (factor := self._factor(fold, genes, base_values)).room > 0:
                Z, points = self._standardised(values, fold)
                out[fold.held] = factor.additions(Z, points, len(fold.held), fold.rank)
        return out

    def _subsets_by_fold(self, masks: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(masks.any(axis=0))
        out, values, masks = self.unknown(len(masks)), self.values(used), masks.take(used, axis=1)
        for fold in self.folds:
            Z, points = map(np.asfortranarray, self._standardised(values, fold))
            y, varies = np.delete(self.problem.y, fold.held), np.any(Z, axis=0)
            about = len(fold.held), np.equal.outer(y, y).astype(float), fold.rank
            for i, genes in enumerate(map(np.flatnonzero, masks & varies)):
                out[fold.held, :, i] = full_rank_distances(Z[:, genes], points[:, genes], *about)
        return out

    def _standardised(self, values: np.ndarray, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
        return standardised_moments(values, self.problem.y, fold.held, len(fold.counts))

    def _factor(self, fold: Fold, genes: list[int], values: np.ndarray) -> Factor:
        """A fold's factor of some genes, extended from its last one if that was a step ago."""
        known, factor = self._kept.pop(fold.held.tobytes(), ([], None))
        if factor and genes and known == genes[:-1] and factor.room > 0:
            factor = factor.extended(*self._standardised(values[:, -1:].copy(), fold), fold.rank)
        elif not factor or known != genes:
            factor = Factor.of(*self._standardised(values, fold))
        size = factor.basis.size + factor.inverse.size
        if size * len(self._kept) < MEMORY or fold is self.whole:
            self._kept[fold.held.tobytes()] = genes, factor
        return factor
