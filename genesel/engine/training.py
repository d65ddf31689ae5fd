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
from ..preprocessing import Preprocessor
from .settings import Settings

CURVE_SIZES = (2, 3, 5, 7, 10, 15, 20)
_FOLLOWS_THE_OUTCOME = ("_levelled", "adjusted", "scaled")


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
        data = self.data
        return self.settings.preprocessor().fit(
            data.X.to_numpy(), self.outcome.strata, data.cohorts
        )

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
        explain and beyond luck. A block that training did not see is left as it is.
        """
        if self.blocks is None or not self.preprocessed:
            return lambda values, data: values
        members = (self.blocks == np.arange(self.blocks.max() + 1)[:, None]).astype(float)
        averaging, targets = members / members.sum(axis=1, keepdims=True), self.outcome.targets
        usual = averaging @ targets
        within, means = targets - usual[self.blocks], averaging @ own
        effects = np.linalg.pinv(within, 1e-8) @ own
        shifts = means - usual @ effects
        shifts -= members.mean(axis=1) @ shifts
        residuals = own - means[self.blocks] - within @ effects
        shifts *= _reliability(shifts, residuals, members.sum(axis=1))
        shifts = np.vstack([shifts, np.zeros(own.shape[1])])
        row_of = {name: row for row, name in enumerate(dict.fromkeys(self.data.block_names))}
        return lambda values, data: values - shifts[[row_of.get(n, -1) for n in data.block_names]]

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

    def standardise(self, values: np.ndarray, genes: Any) -> np.ndarray:
        """Some genes of `preprocess`'s output, z-scored as the training samples were."""
        own = self.adjusted[:, genes]
        spread = own.std(axis=0)
        scaled = values[:, genes] - own.mean(axis=0)
        scaled /= np.where(spread > 1e-12, spread, 1.0)
        return scaled

    @cached_property
    def scaled(self) -> np.ndarray:
        return self.standardise(self.adjusted, slice(None))

    def forced_first(self, order: np.ndarray) -> np.ndarray:
        """A ranking with the forced genes moved to its head."""
        return np.concatenate([self.include, order[~np.isin(order, self.include)]]).astype(int)


def _reliability(shifts: np.ndarray, residuals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The share of each shift that is not luck: a small batch's mean is mostly its own samples."""
    noise = np.einsum("ij,ij->j", residuals, residuals) / max(len(residuals) - len(sizes) - 1, 1)
    luck = noise / sizes[:, np.newaxis]
    real = np.maximum(np.sum(shifts**2, axis=0) / (len(sizes) - 1) - luck.mean(axis=0), 0)
    return real / np.maximum(real + luck, 1e-300)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted method. Any object with `columns` and `predict` will do in its place."""

    columns: np.ndarray  # of the whole matrix, best first
    predict: Callable[[Dataset], np.ndarray]
    predict_by_size: Callable[[Dataset, Sequence[int]], Sequence[np.ndarray]] | None = None
    search_score: float = np.nan
    estimator: Any = None


@dataclass(frozen=True)
class Method:
    """A way from a fold's training samples to genes and predictions, with words for a report."""

    title: str
    fit: Callable[[Training], Any]
    description: str
    citation: str = ""
