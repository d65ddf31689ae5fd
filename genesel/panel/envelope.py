"""The pattern of a panel's genes in training, against which new samples are judged."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..preprocessing.logs import row_medians

_SHIFT = 1.0  # log2: how far a gene usually moves between platforms
_TAIL_DEGREES = 8  # of Student's t, so that one wild value decides nothing
_LEAST_VARIANCE = 0.05
_ANY_LEVEL = 100.0
_FOREIGN_ODDS = 0.5  # natural log
_WILD = 6.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Envelope:
    """A factor model of log2 values that were not normalised.

    Attributes
    ----------
    levels : array of shape (genes,)
    factors : array of shape (factors, genes)
        The directions in which genes vary together, as they do with the class.
    variances : array of shape (genes,)
        What each gene varies besides.
    """

    levels: np.ndarray
    factors: np.ndarray
    variances: np.ndarray

    @classmethod
    def around(cls, logs: np.ndarray, n_factors: int) -> Self:
        """The envelope of some samples, widened as far as they are few."""
        known, (n, genes) = ~np.isnan(logs), logs.shape
        levels = np.nansum(logs, axis=0) / np.maximum(known.sum(axis=0), 1)
        gaps = np.nan_to_num(logs - levels)
        overall = gaps.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
        gaps = (gaps - overall * known) / np.sqrt(n)
        kept = max(min(n_factors, genes - 2, n // 4), 0)
        _, sizes, directions = np.linalg.svd(gaps, full_matrices=False)
        factors = sizes[:kept, None] * directions[:kept]
        rest = (gaps**2).sum(axis=0) - (factors**2).sum(axis=0)
        variances = (rest + rest.mean()) / 2 * genes / max(genes - kept - 1, 1) * (1 + 10 / n)
        factors = np.vstack([np.full(genes, overall.std()), factors])
        return cls(levels, factors, variances + _LEAST_VARIANCE)

    def moved_to(self, logs: np.ndarray, stretch: float) -> Self:
        """On the platform of a few samples, perhaps of one class, which vary `stretch` as much."""
        theirs, factors = self.around(logs, 0), stretch * self.factors
        # What they vary beyond the classes' differences may be the platform's own noise.
        spare = theirs.variances / (1 + 10 / len(logs)) - (factors[1:] ** 2).sum(axis=0)
        variances = np.maximum(stretch**2 * self.variances, spare) * (1 + 2 / len(logs))
        return type(self)(theirs.levels, np.vstack([1.5 * factors, theirs.factors]), variances)

    @property
    def without_levels(self) -> tuple[Self, Self]:
        """What the same samples would look like as log ratios, and as z-scores."""
        spreads = np.sqrt(self.variances + (self.factors**2).sum(axis=0))
        ratios = replace(self, levels=0 * self.levels)
        scaled = {"factors": self.factors / spreads, "variances": self.variances / spreads**2}
        return ratios, replace(ratios, **scaled)

    def offsets(self, logs: np.ndarray) -> np.ndarray:
        """How far each sample lies above the training level, with 1 as the most to expect."""
        together = np.sum(self.factors.mean(axis=1) ** 2) + self.variances.mean() / len(self.levels)
        return row_medians(logs - self.levels) / (3 * np.sqrt(together) + 1)

    def fit(self, logs: np.ndarray) -> np.ndarray:
        """Each sample's log likelihood at any overall level, on this platform or another."""
        return np.logaddexp(self._judged(logs, 0)[0], self._judged(logs, _SHIFT)[0])

    def is_foreign(self, logs: np.ndarray, plainly: bool = False) -> np.ndarray:
        """Whether shifts in the genes, as between platforms, explain each sample better."""
        odds = self._judged(logs, _SHIFT)[0] - self._judged(logs, 0)[0]
        return odds > (np.log(20) if plainly else _FOREIGN_ODDS)

    def has_moved(self, logs: np.ndarray) -> bool:
        """`is_foreign` for the samples together, which shows smaller shifts."""
        steadier = replace(self, variances=self.variances * (1 + 4 / len(logs)) / 5)
        return bool(steadier.is_foreign(row_medians(logs.T)[None])[0])

    def distances(self, logs: np.ndarray) -> np.ndarray:
        """In standard deviations a gene, allowing for another platform's shifts."""
        return self._judged(logs, _SHIFT)[1]

    def _judged(self, logs: np.ndarray, shift: float) -> tuple[np.ndarray, np.ndarray]:
        """Log likelihoods, but for a constant, and distances, from each sample's known genes.

        By Woodbury's identity the work is linear in the genes, whatever is blank.
        """
        known, variances = ~np.isnan(logs), self.variances + shift**2
        factors = np.vstack([np.full(len(variances), _ANY_LEVEL), self.factors])
        gaps = logs - self.levels
        gaps = np.nan_to_num(gaps - row_medians(gaps)[:, None])
        inner = np.einsum("ng,fg,hg->nfh", known / variances, factors, factors)
        inner += np.eye(len(factors))
        along = (gaps / variances) @ factors.T
        shared = (along * np.linalg.solve(inner, along[..., None])[..., 0]).sum(axis=1)
        squares = np.maximum((gaps**2 / variances).sum(axis=1) - shared, 0)
        volume = known @ np.log(variances) + np.linalg.slogdet(inner)[1]
        free = np.maximum(known.sum(axis=1) - 1, 1)
        tails = (_TAIL_DEGREES + free) * np.log1p(squares / _TAIL_DEGREES)
        return -(volume + tails) / 2, np.sqrt(squares / free)


def wild_values(logs: np.ndarray, codes: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """A mask of the values far from those of like samples, as a failed well's is.

    Among a few samples one of these would set its gene's level. It takes three to tell.
    """
    gaps = np.full(logs.shape, np.nan)
    for code in np.unique(codes):
        if len(own := logs[codes == code]) > 2:
            own = own - row_medians(own - row_medians(own.T))[:, None]
            gaps[codes == code] = np.abs(own - row_medians(own.T)) / spreads
    # This platform may be noisier than the first in all of its genes.
    usual = row_medians(np.where(gaps > 1e-9, gaps, np.nan).reshape(1, -1))
    return gaps > _WILD * np.fmax(usual, 1)
