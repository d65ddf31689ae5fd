"""The one place where methods meet folds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..dataset import Dataset
from ..errors import GeneselError
from ..outcomes import Outcome
from .folds import Split
from .settings import Settings
from .training import CURVE_SIZES, Method, Training


@dataclass(frozen=True)
class Fit:
    """What remains of one method in one fold."""

    genes: np.ndarray  # columns of the whole matrix, best first
    search_score: float = np.nan
    estimator: Any = None  # these two are kept only from the fit on all samples
    equation: Any = None
    predictions: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    by_size: dict[int, np.ndarray] = field(default_factory=dict)
    ranking: np.ndarray | None = None  # from `Fitted.rank`


@dataclass(frozen=True, eq=False)
class Study:
    """A checked request to evaluate: all that a worker needs."""

    data: Dataset
    settings: Settings
    methods: dict[str, Method]
    preprocess: bool = True
    sizes: bool = False  # whether to score other sizes, and beside them the `ceiling`
    ceiling: Method | None = None

    def training(self, rows: np.ndarray, seed: int) -> Training:
        """Everything that a method may see: the samples of a boolean mask, and no others."""
        data = self.data if rows.all() else self.data.take(rows)
        return Training(data, self.settings, seed, self.preprocess)


class Fold:
    """A split's training samples, and its test samples with their outcome hidden.

    A patient who is tested never trains, even with a sample from another cohort or batch.
    """

    def __init__(self, study: Study, split: Split) -> None:
        patients = study.data.patients
        split = replace(split, train=split.train & ~np.isin(patients, patients[split.test]))
        self.study, self.split = study, split
        self.whole: Outcome = study.data.outcome
        if len(np.unique(self.whole.y[split.train])) < 2:
            raise GeneselError(
                f"One fold leaves a single {self.whole.noun} to train on. Use stratified folds."
            )
        self.training = study.training(split.train, split.seed)

    @cached_property
    def unseen(self) -> Dataset:
        return self.study.data.take(self.split.test).without_outcome()

    def held_out(self, predict: Callable[[Dataset], np.ndarray]) -> np.ndarray:
        training, given = self.training, predict(self.unseen)
        if not np.isfinite(given).all():
            raise GeneselError("A method's predictions hold NaN or infinity, which has no score.")
        return self.whole.held_out(
            given, training.outcome, lambda: predict(training.data), self.split
        )

    def scorable(self, predictions: np.ndarray) -> np.ndarray:
        """Like `held_out`, with only what the headline score needs."""
        return self.whole.scorable(predictions, self.training.outcome)

    def fit(self, name: str) -> Fit:
        """Fit a method, and predict the test samples at its own size and at fixed ones."""
        try:
            fitted = self.study.methods[name].fit(self.training)
            found = (
                {"predictions": self.held_out(fitted.predict), "by_size": self._by_size(fitted)}
                if self.split.test.any()
                else {part: getattr(fitted, part, None) for part in ("estimator", "equation")}
            )
        except Exception as error:
            error.add_note(f"This happened in the method {name!r}.")
            raise
        searched = getattr(fitted, "search_score", np.nan)
        rank = getattr(fitted, "rank", None) if self.split.test.any() else None
        ranking = rank(self.unseen) if rank else None
        return Fit(np.asarray(fitted.columns), searched, ranking=ranking, **found)

    def _by_size(self, fitted: Any) -> dict[int, np.ndarray]:
        settings, training = self.study.settings, self.training
        largest = min(len(training.columns), settings.max_genes or max(CURVE_SIZES))
        sizes = [size for size in CURVE_SIZES if len(settings.include) <= size <= largest]
        staged = getattr(fitted, "predict_by_size", None)
        if not (sizes and self.study.sizes and staged):
            return {}
        return dict(zip(sizes, map(self.scorable, staged(self.unseen, sizes)), strict=False))


def fit_methods(study: Study, job: tuple[Split, tuple[str, ...]]) -> dict[Any, Fit]:
    """Each method's fit by its name; and under None, the ceiling's."""
    fold = Fold(study, job[0])
    fits: dict[Any, Fit] = {name: fold.fit(name) for name in job[1]}
    if study.sizes and study.ceiling and job[0].test.any():
        given = fold.scorable(study.ceiling.fit(fold.training).predict(fold.unseen))
        fits[None] = Fit(np.empty(0, dtype=int), predictions=given)
    return fits
