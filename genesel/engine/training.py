"""What a method sees of one fold, and what it hands back."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError
from ..outcomes.blocks import block_means, codes_of, effects_within
from ..preprocessing import Preprocessor
from .settings import Settings

CURVE_SIZES = (2, 3, 5, 7, 10, 15, 20, 30, 50, 100)
_FOLLOWS_THE_OUTCOME = ("_levelled", "adjusted")


class Training:
    """One fold's training samples. Work that methods share is done once, when first asked for.

    With `preprocess=False`, `log` is the values as read.
    """

    def __init__(
        self, data: Dataset, settings: Settings, seed: int = 0, preprocess: bool = True
    ) -> None:
        self.settings, self.seed, self.preprocessed = settings, seed, preprocess
        self._label_free: dict[Any, Any] = {}
        self._learn(data)

    def _learn(self, data: Dataset) -> None:
        self.data, self.outcome = data, data.outcome
        self.groups = None if data.groups is None else data.patients
        self.blocks = None if self.outcome.inseparable else self.outcome.blocks
        self._shared: dict[Any, Any] = {}

    def relabelled(self, data: Dataset) -> "Training":
        """The same samples and preprocessing with a shuffled outcome."""
        other = copy(self)
        for name in _FOLLOWS_THE_OUTCOME:
            vars(other).pop(name, None)
        other._learn(data)
        return other

    def once(self, key: Any, work: Callable[[], Any], *, label_free: bool = False) -> Any:
        """`work()`, which all methods that give this key share; if `label_free`, shuffles too."""
        done = self._label_free if label_free else self._shared
        if key not in done:
            done[key] = work()
        return done[key]

    @cached_property
    def preprocessor(self) -> Preprocessor:
        values = self.data.X.to_numpy()
        return self.settings.preprocessor().fit(values, self.outcome.strata, self.data.cohorts)

    @cached_property
    def columns(self) -> np.ndarray:
        """The columns of the whole matrix that may be chosen."""
        allowed = self.settings.allowed(self.data.X.shape[1])
        columns = np.flatnonzero(allowed & (self.preprocessor.support_ if self.preprocessed else 1))
        if not len(columns):
            raise GeneselError("No gene is left to choose from after filtering and exclude.")
        return columns

    @property
    def include(self) -> list[int]:
        """The forced genes, as positions in `columns`."""
        return np.searchsorted(self.columns, self.settings.include).tolist()

    @cached_property
    def names(self) -> pd.Index:
        return self.data.X.columns[self.columns]

    @cached_property
    def log(self) -> np.ndarray:
        """Normalised log values of `columns`."""
        return self._logs(self.data)

    def _logs(self, data: Dataset) -> np.ndarray:
        values, kept = data.X.to_numpy(), self.columns
        if self.preprocessed:
            values = self.preprocessor.transform(values)
            kept = np.searchsorted(np.flatnonzero(self.preprocessor.support_), kept)
        return values if len(kept) == values.shape[1] else values[:, kept]

    def leveller(self, own: np.ndarray) -> Callable[[np.ndarray, Dataset], np.ndarray]:
        """What removes from any samples' values the shift of their block.

        The shifts are those of the training samples' `own` values, beyond what their outcomes
        explain and beyond luck. A block that training did not see is left as it is. A training
        sample's shift comes from the other patients alone, as a test sample's does: otherwise a
        model would learn from cleaner values than it meets, most of all in small batches.
        """
        if (blocks := self.blocks) is None or not self.preprocessed:
            return lambda values, data: values
        sizes, targets = np.bincount(blocks)[:, None], self.outcome.targets
        left = own - targets @ effects_within(targets, own, blocks)
        left -= left.mean(axis=0)
        totals = block_means(left, blocks) * sizes
        between = np.sum(totals**2 / sizes, axis=0)
        noise = (np.einsum("ij,ij->j", left, left) - between) / max(len(own) - len(sizes) - 1, 1)
        real = np.sum((totals / sizes) ** 2, axis=0) / (len(sizes) - 1) - noise * np.mean(1 / sizes)
        # A block's mean is shrunk as if it had so many more samples, all without a shift.
        prior = (np.abs(noise) + 1e-12) / np.maximum(real, 1e-24)
        shifts = np.vstack([totals / (sizes + prior), np.zeros(own.shape[1])])
        row_of = {name: row for row, name in enumerate(dict.fromkeys(self.data.block_names))}
        cells = codes_of(blocks, self.data.patients)
        alike = np.bincount(cells)[cells, None]
        others = totals[blocks] - block_means(left, cells)[cells] * alike
        others /= sizes[blocks] - alike + prior

        def levelled(values: np.ndarray, data: Dataset) -> np.ndarray:
            if data is self.data:
                return values - others
            return values - shifts[[row_of.get(name, -1) for name in data.block_names] or -1]

        return levelled

    @cached_property
    def _levelled(self) -> Callable[[np.ndarray, Dataset], np.ndarray]:
        return self.leveller(self.log)

    @cached_property
    def adjusted(self) -> np.ndarray:
        """`log` without the shifts between batches and cohorts, so that genes vie within them."""
        return self._levelled(self.log, self.data)

    def preprocess(self, data: Dataset) -> np.ndarray:
        """Any samples, treated as `adjusted` was."""
        if data is self.data:
            return self.adjusted
        key = ("logs", id(data))  # the entry holds the data, so the id stays theirs
        logs = self.once(key, lambda: (data, self._logs(data)), label_free=True)[1]
        return self.once(key, lambda: self._levelled(logs, data))


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted method. Any object with `columns` and `predict` will do in its place."""

    columns: np.ndarray  # of the whole matrix, best first
    predict: Callable[[Dataset], np.ndarray]
    predict_by_size: Callable[[Dataset, Sequence[int]], Sequence[np.ndarray]] | None = None
    search_score: float = np.nan
    estimator: Any = None
    equation: Any = None  # what its Method's `freeze` takes
    rank: Callable[[Dataset], np.ndarray] | None = None  # scores that owe nothing to the fit


@dataclass(frozen=True)
class Method:
    """A way from a fold's training samples to genes and predictions, with words for a report."""

    title: str
    fit: Callable[[Training], Any]
    description: str
    citation: str = ""
    freeze: Callable[..., Any] | None = None  # from its equation and Training to a Panel
