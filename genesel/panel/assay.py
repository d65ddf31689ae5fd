"""From what a laboratory measures to the values that a panel's model takes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..engine.training import Training
from ..preprocessing import levels_lost, to_log
from ..preprocessing.depth import by_class
from ..preprocessing.logs import LAST_CYCLE, UNLOGGED, row_medians
from ..preprocessing.recipe import Recipe, positive_logs
from ..preprocessing.scale import LEAST_USUAL_CT, some_rows
from .envelope import Envelope
from .file import with_arrays
from .links import LINKS
from .ranges import ANY_VALUE, FAINT, REACH, Ranges

ALONE = ("panel", "nothing")  # the ways to normalise that take no further gene
FLOORED = ("ct", "counts")  # scales on which a faint sample loses its dim genes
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
    ranges : Ranges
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
    ranges: Ranges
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
        targets, scale = training.outcome.targets[rows], steps.scale_
        envelope = Envelope.around(plain_logs(raw, scale, recipe), targets.shape[1])
        pooled = data.cohorts is not None and data.cohorts.nunique() > 1
        known = (scale, not ratios.all(), normalised_by, recipe, own.undetected, own.limits)
        assay = cls(*known, envelope, ANY_VALUE, pooled)
        groups = LINKS[training.outcome.kind].groups(training.outcome.strata[rows])
        ranges = assay.ranges_of(raw, scale, groups)
        # A gene that only cohorts of ratios measured has no level, and so no range to speak of.
        low, high = np.fmax(ranges.low, ANY_VALUE.low), np.fmin(ranges.high, ANY_VALUE.high)
        return replace(assay, ranges=replace(ranges, low=low, high=high))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        parts = with_arrays(stored)
        parts["recipe"] = Recipe(**with_arrays(stored["recipe"]))
        parts["envelope"] = Envelope(**with_arrays(stored["envelope"]))
        parts["ranges"] = Ranges(**with_arrays(stored["ranges"]))
        return cls(**parts)

    @property
    def normalisers(self) -> slice:
        first = 0 if self.normalised_by == "panel" else len(self.limits)
        return slice(first, first + len(self.recipe.levels))

    @property
    def is_delta(self) -> bool:
        """Whether it takes delta Ct: low values, of which none comes near the last cycle."""
        low = LAST_CYCLE - np.median(self.envelope.levels) < LEAST_USUAL_CT
        return self.scale == "ct" and bool(low and self.ranges.low.min() > FAINT)

    def is_other_scale(self, scale: str) -> bool:
        """Whether a scale alone shows another platform. "linear" and "log" are broad words."""
        pair = {scale, self.scale}
        broad = pair <= {"log", "ratio"} or ("linear" in pair and pair <= set(UNLOGGED))
        return len(pair) > 1 and not broad

    def steps(self, scale: str) -> Recipe:
        """The recipe for values on a scale. Its floor is for unlogged values only."""
        recipe = self.recipe
        if scale == recipe.scale:
            return recipe
        if {scale, recipe.scale} <= set(UNLOGGED):
            return replace(recipe, thin_to=None)
        return Recipe("ct" if scale == "ct" else "log", recipe.levels)

    @property
    def n_wells(self) -> int:
        """How many genes a laboratory measures: the panel's, and any reference genes."""
        return self.normalisers.stop if self.normalised_by == "references" else len(self.limits)

    @property
    def most_blank(self) -> float:
        """The share of a sample's genes that may be blank; more where blanks are common."""
        return 0.75 if self.undetected.any() else 0.5

    @property
    def too_faint(self) -> str:
        """Why a sample far below the usual level gets no call."""
        return "there is too little RNA" + ", or these are not delta Ct values" * self.is_delta

    def _read(self, raw: np.ndarray, scale: str) -> tuple[Recipe, np.ndarray]:
        recipe = self.steps(scale)
        return recipe, plain_logs(raw, scale) if recipe.scale == "log" else raw

    def levels(self, raw: np.ndarray, scale: str) -> np.ndarray:
        """How far each sample lies above the usual level, in log2; NaN if nothing shows it."""
        recipe, values = self._read(raw, scale)
        return recipe.shifts(values[:, self.normalisers])

    def wells(self, raw: np.ndarray, scale: str, absent: np.ndarray | bool = False) -> np.ndarray:
        """Those genes in log2 at the usual level. `absent` genes were never measured."""
        recipe, values = self._read(raw, scale)
        logs = recipe.apply(values[:, : self.n_wells], values[:, self.normalisers])
        rest = (0, self.n_wells - len(self.limits))
        undetected = np.isnan(logs) & np.pad(self.undetected, rest) & np.logical_not(absent)
        return np.where(undetected, np.pad(self.limits, rest), logs)

    def signal(self, raw: np.ndarray, scale: str) -> np.ndarray:
        """A mask of the wells in which anything was detected."""
        return ~np.isnan(positive_logs(raw[:, : self.n_wells], scale))

    def ranges_of(
        self, raw: np.ndarray, scale: str, groups: np.ndarray, unused: Any = False
    ) -> Ranges:
        """From samples in groups of one outcome, but for any wells that are `unused`."""
        signal = self.signal(raw, scale) | unused
        return Ranges.around(
            self.wells(raw, scale, unused), signal, self.levels(raw, scale), groups
        )

    def with_limits(self, raw: np.ndarray, scale: str, groups: np.ndarray) -> Self:
        """Where a gene is blank in a whole class of these samples, and only there, it is off."""
        logs = pd.DataFrame(self.wells(raw, scale)[:, : len(self.limits)])
        blank = logs.isna().groupby(groups)
        off = (blank.all() & (blank.count() > 1)).any() & blank.any().eq(blank.all()).all()
        off &= logs.notna().any()
        limits = np.where(off, logs.min() - REACH, self.limits)
        return replace(self, undetected=self.undetected | off.to_numpy(), limits=limits)

    def failed(self, raw: np.ndarray, scale: str, wells: np.ndarray, elsewhere: bool) -> np.ndarray:
        """A mask of the wells that are out of range, or undetermined though the gene is never off.

        A count of zero is a measurement. Another platform has its own limit of detection, so
        there an undetermined well has failed only if the gene was expected to be far brighter.
        """
        failed = self.ranges.outside(wells, elsewhere)
        if scale == "ct":
            silent = ~(self.signal(raw, scale) | self.ranges.may_be_off | np.isnan(wells))
            failed |= silent & (self.ranges.outside(wells, False) | (not elsewhere))
        return failed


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
            lost[rows] = levels_lost(X[some_rows(rows, 100)], scale, data.scale == "log")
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
