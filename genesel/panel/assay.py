"""From what a laboratory measures to the values that a panel's model takes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..engine.training import Training
from ..preprocessing import levels_lost, to_log
from ..preprocessing.depth import by_class
from ..preprocessing.logs import UNLOGGED, row_medians
from ..preprocessing.recipe import Recipe
from .envelope import Envelope
from .file import with_arrays

ALONE = ("panel", "nothing")  # the ways to normalise that take no further gene
DYNAMIC_RANGE = 256  # an intensity this far below a sample's median counts as undetected


@dataclass(frozen=True, eq=False)
class Assay:
    """Each sample is treated alone. Its columns are the panel's genes, then any that normalise.

    Attributes
    ----------
    scale : str
        Of the platform that the panel was trained on, or calibrated to.
    has_levels : bool
        False if that platform gives ratios or z-scores.
    normalised_by : {"panel", "references", "profile", "nothing"}
        Which genes set a sample's level. Under "panel" the model's weights sum to zero, so the
        level matters only for what is near the floor.
    recipe : Recipe
    undetected, limits : arrays
        For each gene of the panel, whether a blank is too little RNA to detect, and the log2
        value that stands for that. A sample with any other blank is judged on its other genes.
    envelope : Envelope
    pooled : bool
        Whether the panel comes from several cohorts, and so is at home in no one laboratory.
    calibrated : bool
    """

    scale: str
    has_levels: bool
    normalised_by: str
    recipe: Recipe
    undetected: np.ndarray
    limits: np.ndarray
    envelope: Envelope
    pooled: bool = False
    calibrated: bool = False

    @classmethod
    def of(
        cls, training: Training, markers: np.ndarray, normalised_by: str, usual: np.ndarray
    ) -> Self:
        """The assay of some columns, whose `usual` log2 values are the model's levels."""
        steps, data = training.preprocessor, training.data
        own, recipe = steps.conversion(markers), replace(steps.recipe_, thin_to=None)
        if normalised_by in ALONE:
            levels = usual if normalised_by == "panel" else np.empty(0)
            recipe = Recipe(own.scale, levels, own.floor, own.offset)
        ratios = without_levels(training)
        rows = ratios if ratios.all() else ~ratios
        raw = data.X.to_numpy()[np.ix_(rows, measured(training, markers, normalised_by))]
        n_factors = training.outcome.targets.shape[1]
        return cls(
            steps.scale_,
            not ratios.all(),
            normalised_by,
            recipe,
            own.undetected,
            own.limits,
            Envelope.around(plain_logs(raw, steps.scale_, recipe), n_factors),
            data.cohorts is not None and data.cohorts.nunique() > 1,
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parts = with_arrays(stored)
        parts["recipe"] = Recipe(**with_arrays(stored["recipe"]))
        parts["envelope"] = Envelope(**with_arrays(stored["envelope"]))
        return cls(**parts)

    @property
    def normalisers(self) -> slice:
        first = 0 if self.normalised_by == "panel" else len(self.limits)
        return slice(first, first + len(self.recipe.levels))

    def is_other_scale(self, scale: str) -> bool:
        """Whether a scale alone shows another platform. "linear" and "log" are broad words."""
        pair = {scale, self.scale}
        broad = pair <= {"log", "ratio"} or ("linear" in pair and pair <= set(UNLOGGED))
        return len(pair) > 1 and not broad

    def is_foreign(self, raw: np.ndarray, scale: str, plainly: bool = False) -> np.ndarray:
        """Whether each sample's own values show that it comes from another platform."""
        logs = plain_logs(raw, scale, self.recipe).copy()
        logs[:, len(self.limits) :] = np.nan
        return self.envelope.is_foreign(logs, plainly)

    def steps(self, scale: str) -> Recipe:
        """The recipe for values on a scale. Its floor is for unlogged values only."""
        recipe = self.recipe
        if scale == recipe.scale:
            return recipe
        if {scale, recipe.scale} <= set(UNLOGGED):
            return replace(recipe, thin_to=None)
        return Recipe("log", recipe.levels)

    def logs(self, raw: np.ndarray, scale: str, absent: np.ndarray | bool = False) -> np.ndarray:
        """The panel's genes in log2 at the training level. `absent` genes were never measured."""
        recipe = self.steps(scale)
        raw = plain_logs(raw, scale) if recipe.scale == "log" else raw
        logs = recipe.apply(raw[:, : len(self.limits)], raw[:, self.normalisers])
        return np.where(
            np.isnan(logs) & self.undetected & np.logical_not(absent), self.limits, logs
        )


def measured(training: Training, markers: np.ndarray, normalised_by: str) -> np.ndarray:
    """The columns of the whole matrix that an Assay reads."""
    return markers if normalised_by in ALONE else np.r_[markers, training.preprocessor.references_]


def without_levels(training: Training) -> np.ndarray:
    """A mask of the training samples that are ratios or z-scores."""

    def judge() -> np.ndarray:
        data, scale = training.data, training.preprocessor.scale_
        if data.cohorts is not None and data.cohort_scales:
            return (data.cohorts.map(dict(data.cohort_scales)) == "ratio").to_numpy()
        X, lost = data.X.to_numpy(), np.zeros(len(data.X), dtype=bool)
        for rows in by_class(np.arange(len(X)), lost if data.cohorts is None else data.cohorts):
            lost[rows] = levels_lost(X[rows], scale, data.scale == "log")
        return lost

    return training.once("without levels", judge, label_free=True)


def plain_logs(raw: np.ndarray, scale: str, recipe: Recipe | None = None) -> np.ndarray:
    """Log2 values, not normalised. The floor of intensities is that of a `recipe` that takes
    them as they are, and otherwise depends on no other sample and on no unit.
    """
    if scale != "linear":
        return to_log(raw, scale)
    if recipe and recipe.scale == scale and not len(recipe.levels):
        return to_log(raw, scale, (recipe.floor, recipe.offset))
    usual = np.nan_to_num(row_medians(np.where(raw > 0, raw, np.nan)), nan=1)
    return np.log2(np.maximum(raw, usual[:, None] / DYNAMIC_RANGE))
