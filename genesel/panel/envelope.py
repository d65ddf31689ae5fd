"""The pattern of a panel's genes in training, against which new samples are judged."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from ..preprocessing.logs import row_medians
from .model import PLATFORM_SHIFT
from .ranges import LEAST_VARIANCE

DRIFT = 0.25  # in log2: how far a gene moves between a laboratory's own runs
FALSE_ALARMS = 0.05  # the share of sound files in which a gene may be said to have drifted
_SHIFT = 1.0  # in log2: a gene's move between platforms, beside a stretch of the scale
_TAIL_DEGREES = 8  # of Student's t, so that one wild value decides nothing
_ANY_LEVEL = 100.0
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
    samples : int
        Behind the levels.
    """

    levels: np.ndarray
    factors: np.ndarray
    variances: np.ndarray
    samples: int = 30  # what a file that does not say is taken to have had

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
        return cls(levels, factors, variances + LEAST_VARIANCE, n)

    def moved_to(
        self, logs: np.ndarray, stretch: float, effects: np.ndarray, known: int, kept: np.ndarray
    ) -> Self:
        """On the platform of a few samples, perhaps of one class, which vary `stretch` as much.

        `effects` are the genes' there, and `known` samples of that platform were met before.
        Those still show the levels of the genes that are `kept`.
        """
        theirs, factors, n = self.around(logs, 0), stretch * self.factors, len(logs)
        # What they vary beyond the classes' differences may be the platform's own noise.
        spare = theirs.variances / (1 + 10 / n) - (factors[1:] ** 2).sum(axis=0)
        variances = np.maximum(stretch**2 * self.variances, spare) * (1 + 2 / (n + known))
        effects = np.pad(effects, [(0, 0), (0, len(variances) - effects.shape[1])])
        before = known * np.pad(kept, (0, len(variances) - len(kept)), constant_values=True)
        usual = self.levels + np.median((theirs.levels - self.levels)[before > 0]) if known else 0
        levels = (n * theirs.levels + before * usual) / (n + before)
        return type(self)(
            levels, np.vstack([factors, effects, theirs.factors]), variances, n + known
        )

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
        return np.logaddexp(self._judged(logs, 0), self._judged(logs, _SHIFT))

    def shifted(self, logs: np.ndarray) -> np.ndarray:
        """The log odds that each sample, taken alone, comes from another platform."""
        return self._judged(logs, _SHIFT) - self._judged(logs, 0)

    def of_mean(self, logs: np.ndarray) -> tuple[Self, np.ndarray]:
        """The envelope of the mean of these samples' first genes, and that mean as one row.

        The factors are not averaged away, since a file may hold any mix of outcomes.
        """
        genes, known = slice(logs.shape[1]), np.count_nonzero(~np.isnan(logs), axis=0)
        gaps = logs - self.levels[genes]
        gaps = np.nansum(gaps - row_medians(gaps)[:, None], axis=0) / np.where(known, known, np.nan)
        variances = self.variances[genes] * (1 / known.clip(1) + 1 / self.samples) + DRIFT**2
        own = type(self)(self.levels[genes], self.factors[:, genes], variances)
        return own, (own.levels + gaps)[None]

    def strays(self, row: np.ndarray) -> np.ndarray:
        """A mask of the genes that lie far from where the others put them, found worst first.

        Up to a fifth of the genes may stray; with more, nothing shows which ones are right.
        """
        known, gaps = ~np.isnan(row[0]), np.nan_to_num(row[0] - self.levels)
        factors = np.vstack([np.full(len(gaps), _ANY_LEVEL), self.factors])
        noise = np.where(known, self.variances, _ANY_LEVEL**4)
        inverse, found = np.linalg.inv(factors.T @ factors + np.diag(noise)), ~known
        for _ in range(round(known.sum() / 5)):
            surprises = np.abs(inverse @ gaps) / np.sqrt(np.diagonal(inverse).clip(1e-12)) * ~found
            if surprises[worst := surprises.argmax()] < -ndtri(FALSE_ALARMS / 2 / known.sum()):
                break
            inverse = inverse - np.outer(inverse[worst], inverse[worst]) / inverse[worst, worst]
            found[worst] = True
        return found & known

    def odds_elsewhere(self, row: np.ndarray) -> float:
        """The log odds of another platform, against this one with any `strays` at fault."""
        strays = self.strays(row)
        faults = strays.sum() * np.log(len(strays))
        home = self._judged(row, 2 * PLATFORM_SHIFT * strays) - faults
        return float((self._judged(row, PLATFORM_SHIFT) - home)[0])

    def _judged(self, logs: np.ndarray, shift: float | np.ndarray) -> np.ndarray:
        """Log likelihoods, but for a constant, from each sample's known genes.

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
        return -(volume + tails) / 2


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
