"""Mahalanobis distances under one fold's pooled covariance, singular or not.

Z (training samples, genes) holds deviations from the class means, each gene scaled to length 1.
The points, held-out samples and then class means, are scaled alike.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from ..._kernels.gaussian import left_out_distances
from .models import TOLERANCE, thin_svd

IN_SPAN = 1e-20  # a gene whose squared length outside the basis is below this adds no direction
LIMIT = TOLERANCE**-2


@dataclass(frozen=True)
class Factor:
    """Z in a form that Greville's recursion can extend by a gene.

    The trace of `inverse` bounds 1 / (least singular value)². While it is under `LIMIT`, the
    estimator cuts off no direction that is kept here; otherwise a distance is NaN.
    """

    basis: np.ndarray  # (rank, training samples): orthonormal rows that span the genes
    inverse: np.ndarray  # (rank, rank): the inverse of Z Zᵀ in that basis
    images: np.ndarray  # (points, rank): the points, mapped so that distances are Euclidean

    @classmethod
    def of(cls, Z: np.ndarray, points: np.ndarray) -> Self:
        left, spreads, axes = thin_svd(Z)
        kept = spreads**2 > IN_SPAN
        images = points @ axes[kept].T / spreads[kept]
        return cls(left.T[kept], np.diag(spreads[kept] ** -2.0), images)

    @cached_property
    def room(self) -> float:
        """How much the trace may still grow."""
        return LIMIT - self.inverse.trace()

    def extended(self, Z: np.ndarray, points: np.ndarray, rank: int) -> "Factor":
        """The factor with the one gene of Z added. It has `rank` directions at most."""
        coordinates = self.basis @ Z
        gain, errors = self.inverse @ coordinates, points - self.images @ coordinates
        leverage = 1 + np.vdot(coordinates, gain)
        remainder = self._remainders(Z) if len(self.basis) < rank else Z[:0]
        if (outside := np.vdot(remainder, remainder)) <= IN_SPAN:
            pull = gain.T / leverage
            return Factor(self.basis, self.inverse - gain * pull, self.images + errors * pull)
        length, inverse = np.sqrt(outside), np.empty((len(gain) + 1,) * 2)
        inverse[:-1, :-1] = self.inverse
        inverse[-1] = inverse[:, -1] = np.append(-gain / length, leverage / outside)
        basis = np.vstack([self.basis, remainder.T / length])
        return Factor(basis, inverse, np.hstack([self.images, errors / length]))

    @np.errstate(divide="ignore", invalid="ignore")
    def additions(self, Z: np.ndarray, points: np.ndarray, n_held: int, rank: int) -> np.ndarray:
        """Distances of shape (held, classes, genes), for each gene of Z added on its own.

        No factor of these samples has more than `rank` directions.
        """
        coordinates = self.basis @ Z
        gains = self.inverse @ coordinates
        leverages = 1 + _dots(coordinates, gains)
        outside = np.zeros(Z.shape[1])
        if len(self.basis) < rank:
            outside = _dots(Z, Z) - _dots(coordinates, coordinates)
            if (small := outside * LIMIT < 1).any():  # a difference of squares cannot be trusted
                outside[small] = np.square(self._remainders(Z[:, small])).sum(axis=0)
        errors = _from_means(points - self.images @ coordinates, n_held)
        growth = errors**2 * np.where(leverages < self.room * outside, 1 / outside, np.nan)
        if (in_span := outside <= IN_SPAN).any():
            steps, pulls = errors / leverages, _from_means(self.images @ gains, n_held)
            growth = np.where(in_span, steps * (steps * _dots(gains, gains) + 2 * pulls), growth)
        return len(Z) * (_distances(self.images, n_held)[:, :, np.newaxis] + growth)

    @np.errstate(divide="ignore", invalid="ignore")
    def left_out(self, Z: np.ndarray, means: np.ndarray, y: np.ndarray) -> np.ndarray:
        """`additions` for all leave-one-out folds, from a full-rank factor of all samples."""
        coordinates = self.basis @ Z
        remainders = self.basis.T @ coordinates
        np.subtract(Z, remainders, out=remainders)
        per_square = np.where(Z.any(axis=0), 1 / _dots(remainders, remainders), 0)
        growth = (1 + _dots(coordinates, self.inverse @ coordinates)) * per_square
        least_kept = (self.inverse.trace() + growth) / LIMIT
        added = remainders, means - self.images @ coordinates, per_square, least_kept
        return left_out_distances(self.basis.T.copy(), self.images, added, y, np.bincount(y))

    def _remainders(self, Z: np.ndarray) -> np.ndarray:
        """What lies outside the basis, by Gram-Schmidt done twice."""
        for _ in range(2):
            Z = Z - self.basis.T @ (self.basis @ Z)
        return Z


def full_rank_distances(
    Z: np.ndarray, points: np.ndarray, n_held: int, alike: np.ndarray, rank: int
) -> np.ndarray | float:
    """Of shape (held, classes), or NaN, by inverting the smaller of Zᵀ Z and Z Zᵀ.

    Z Zᵀ is blind to the class indicators. Adding `alike`, which marks the pairs of one class,
    fills that null space and changes no distance.
    """
    if not Z.size:
        return 0.0
    wide = Z.shape[1] > rank
    root, failed = dpotrf((Z @ Z.T + alike if wide else Z.T @ Z).T, lower=True, overwrite_a=True)
    inverse = dtrtri(root, lower=True, overwrite_c=True)[0].T
    if failed or not np.vdot(inverse, inverse) < LIMIT:
        return np.nan
    images = points @ Z.T @ inverse @ inverse.T if wide else points @ inverse
    return len(Z) * _distances(images, n_held)


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)


def _from_means(points: np.ndarray, n_held: int) -> np.ndarray:
    """Each held-out sample less each class mean."""
    return points[:n_held, np.newaxis] - points[n_held:]


def _distances(images: np.ndarray, n_held: int) -> np.ndarray:
    offsets = _from_means(images, n_held)
    return np.vecdot(offsets, offsets)
