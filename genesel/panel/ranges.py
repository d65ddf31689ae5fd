"""Reference ranges, as a laboratory has them: simple enough to check by hand, well by well."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..outcomes.blocks import block_means
from .model import PLATFORM_SHIFT

REACH = 3.0  # standard deviations to each side of a class's mean
# Without classes, the outcome and the noise may each be that far out.
REACH_OF_ALL = REACH * np.sqrt(2)
FURTHEST_SHIFT = 6 * PLATFORM_SHIFT  # shifts between platforms have long tails
LEAST_VARIANCE = 0.05  # in log2: no assay repeats itself better
FAINT = 5.0  # in log2 above nothing: a Ct of 35, or 32 reads
USUALLY_DETECTED = 0.9  # in every class; a gene that is seen less often may be truly off


def most_out(genes: int) -> int:
    """How many of a sample's genes may fail. With over a third, the sample is at fault."""
    return genes // 3


@dataclass(frozen=True, eq=False)
class Ranges:
    """Where each gene lies against the others, in log2, whatever the outcome.

    Attributes
    ----------
    low, high : arrays of shape (genes,)
        For the panel's genes and then any reference genes, once the sample's level is removed.
    detected : array of shape (genes,)
        The share of samples with a signal, in the class where that is least.
    least_level : float
        A sample whose level is lower has far less RNA than any that the panel has seen.
    """

    low: np.ndarray
    high: np.ndarray
    detected: np.ndarray
    least_level: float

    @classmethod
    def around(
        cls, logs: np.ndarray, signal: np.ndarray, levels: np.ndarray, groups: np.ndarray
    ) -> Self:
        """From samples' values, a mask of those with a `signal`, their levels and their classes.

        A class of few samples, or of hardly any spread, is given that of the typical gene.
        """
        groups, known = np.unique(groups, return_inverse=True)[1], ~np.isnan(logs)
        counts = block_means(1.0 * known, groups) * (sizes := np.bincount(groups)[:, None])
        shares = np.where(counts > 0, counts, np.nan) / sizes
        means = block_means(np.nan_to_num(logs), groups) / shares
        squares = block_means(np.nan_to_num(logs - means[groups]) ** 2, groups) * sizes
        pooled = squares.sum(axis=0) / (counts - 1).clip(0).sum(axis=0).clip(1)
        least = np.maximum(pooled, max(np.median(pooled), LEAST_VARIANCE))
        variances = np.maximum(squares / (counts - 1).clip(1), least) * (1 + 1 / counts.clip(1))
        # In a panel of one or two genes, a well that is out by chance would cost the call.
        narrow = len(sizes) > 1 and most_out(logs.shape[1]) > 0
        reach = (REACH if narrow else REACH_OF_ALL) * np.sqrt(variances)
        levels = np.nan_to_num(levels)
        return cls(
            np.fmin.reduce(means - reach),
            np.fmax.reduce(means + reach),
            block_means(1.0 * signal, groups).min(axis=0),
            float(levels.mean() - REACH_OF_ALL * max(levels.std(), 1)),
        )

    @property
    def may_be_off(self) -> np.ndarray:
        return self.detected < USUALLY_DETECTED

    def ends(self, elsewhere: bool) -> tuple[np.ndarray, np.ndarray]:
        """`low` and `high`; far wider on another platform, where every gene may have shifted."""
        middle = (self.high + self.low) / 2
        reach = np.hypot((self.high - self.low) / 2, FURTHEST_SHIFT * elsewhere)
        return middle - reach, middle + reach

    def outside(self, logs: np.ndarray, elsewhere: bool) -> np.ndarray:
        """A mask of the values out of range."""
        low, high = self.ends(elsewhere)
        return (logs < low) | (logs > high)

    def moved(self, old: Any, new: Any, stretch: float, theirs: Self, trust: float) -> Self:
        """About the `new` usual values, and drawn towards `theirs`, which it always holds."""
        low, high = (new + stretch * (end - old) for end in (self.low, self.high))
        return type(self)(
            np.fmin(low + trust * np.nan_to_num(theirs.low - low), theirs.low),
            np.fmax(high + trust * np.nan_to_num(theirs.high - high), theirs.high),
            np.minimum(self.detected, theirs.detected),
            theirs.least_level,
        )


ANY_VALUE = Ranges(np.array([-1e6]), np.array([1e6]), np.zeros(1), -1e6)
