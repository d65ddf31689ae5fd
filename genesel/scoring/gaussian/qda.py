"""QDA. Its ridge follows the subset's variance, so a step works in the base's eigenvectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._kernels.gaussian import bordered_forms
from ..engine import Problem
from .base import GaussianEngine
from .models import QDA, SHRINKAGE, centre, thin_svd, variances

OUTLIER = 1e-4  # a class that keeps less of its scatter without one sample is refitted


@dataclass(frozen=True)
class Density:
    """One fit of one class, and the samples that it judges.

    A sample judged by a fit that holds it is first taken out of it, in closed form.
    """

    label: int
    members: np.ndarray
    judged: np.ndarray

    @cached_property
    def inside(self) -> np.ndarray:
        """Of shape (judged, 1): whether each is a member."""
        return np.isin(self.judged, self.members)[:, np.newaxis]


class QDAEngine(GaussianEngine):
    def __init__(self, problem: Problem, model: QDA) -> None:
        super().__init__(problem, model)
        self.densities: list[Density] = []
        for label, count in enumerate(self.whole.counts):
            in_class = problem.y == label
            shared = np.ones(len(in_class), dtype=bool)
            for fold in self.folds:
                if fold.counts[label] == count or (len(fold.held) == 1 and count > 2):
                    continue
                shared[fold.held] = False
                if fold.counts[label]:
                    members = np.setdiff1d(np.flatnonzero(in_class), fold.held)
                    self.densities.append(Density(label, members, fold.held))
            if shared.any():
                members, judged = np.flatnonzero(in_class), np.flatnonzero(shared)
                self.densities.append(Density(label, members, judged))

    def addition_deviances(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        out = np.zeros((*self.counts.shape, len(candidates)))
        base_values, values = self.values(base), self.values(candidates)
        for density in self.densities:
            out[density.judged, density.label] = self._deviances(density, base_values, values)
        return out

    def _deviances(self, density: Density, base: np.ndarray, added: np.ndarray) -> np.ndarray:
        """Of shape (judged, candidates), from the values of the base and of the candidates."""
        base_mean, base_rows = centre(base[density.members])
        mean, rows = centre(added[density.members])
        base_offsets, offsets = base[density.judged] - base_mean, added[density.judged] - mean
        left, spreads, axes = thin_svd(base_rows)
        along = base_offsets @ axes.T
        outside = np.square(base_offsets - along @ axes).sum(axis=1)
        corners = np.square(rows).sum(axis=0)

        # Taking out a member at offset d takes κ d dᵀ from the scatter and leaves it at κ d.
        count, n_genes = len(rows) - density.inside, base.shape[1] + 1
        stretch = len(rows) / count
        kappa = stretch * density.inside
        whole_trace = corners + spreads @ spreads
        traces = whole_trace - kappa * (np.square(base_offsets).sum(axis=1)[:, None] + offsets**2)
        traces[traces < OUTLIER * whole_trace] = np.nan
        if (flat := whole_trace == 0).any():
            traces[:, flat] = count * self._overall_traces(density.judged, base, added[:, flat])

        # The covariance is (1 − shrinkage) / count × (scatter + ridge × I).
        ridges = traces * (SHRINKAGE / (1 - SHRINKAGE) / n_genes)
        borders = (left * spreads).T @ rows
        forms, logs = bordered_forms(spreads**2, along, outside, borders, corners, offsets, ridges)
        kept, unit = 1 - kappa * forms, (1 - SHRINKAGE) / count
        distances = forms / kept * (stretch**2 / unit)
        return distances + logs + np.log(kept) + n_genes * np.log(unit * ridges)

    def _overall_traces(
        self, judged: np.ndarray, base: np.ndarray, added: np.ndarray
    ) -> np.ndarray:
        """Summed variances of the training samples, for a class that has no spread of its own."""
        codes, position = np.unique(self.problem.folds[judged], return_inverse=True)
        traces = np.empty((len(codes), added.shape[1]))
        for trace, code in zip(traces, codes, strict=True):
            train = self.problem.folds != code
            trace[:] = variances(base[train]).sum() + variances(added[train])
        return np.where(traces > 0, traces, base.shape[1] + 1)[position]
