"""What training samples looked like, so that samples on another scale are refused."""

from dataclasses import dataclass

import numpy as np

from ..preprocessing.recipe import Recipe, positive_logs, row_medians
from ..selection.discriminant import Discriminant

FEWEST_LANDMARKS = 20
_SPREAD_MARGIN = 1.25  # natural logs differ from logs to base 2 by 1.44
_DIM_MARGIN = 1.75  # unlogged values have no base to mistake, and a dim scan widens their logs
_SCATTER_MARGIN = 1.4
_FAR = 6.0  # standard deviations
_LARGEST_LOGGED = 30


@dataclass(frozen=True, eq=False)
class Measured:
    """Samples' values as given, for the genes of each role. NaN where there is none."""

    markers: np.ndarray
    references: np.ndarray
    landmarks: np.ndarray

    @property
    def brightest(self) -> np.ndarray:
        return np.fmax.reduce(np.hstack([self.markers, self.references]), axis=1)


@dataclass(frozen=True, eq=False)
class Envelope:
    """Limits that every training sample keeps, with a margin for a new laboratory.

    Landmarks are well-measured genes. Unless the panel normalises by them, they are optional.
    """

    levels: np.ndarray  # each landmark's usual log value
    lowest: np.ndarray  # of each of `_traits`
    highest: np.ndarray
    farthest: float  # of `_remoteness`
    dimmest: float  # of a sample's largest needed value

    @classmethod
    def around(cls, measured: Measured, recipe: Recipe, model: Discriminant) -> "Envelope":
        """The limits of the training samples."""
        logs = positive_logs(measured.landmarks, recipe.scale)
        levels = row_medians(logs.T)
        distances = _remoteness(recipe.apply(measured.markers, measured.references), model)
        farthest = float(max(_FAR, 1.5 * np.nanmax(distances)))
        dimmest = float(np.nanmin(measured.brightest) / 2)
        if len(levels) < FEWEST_LANDMARKS:
            return cls(levels, np.empty(0), np.empty(0), farthest, dimmest)
        traits = _traits(measured.landmarks, levels, recipe.scale)
        low, high = np.nanquantile(traits, [0, 1], axis=1)
        slack = 1 + 2 / np.sqrt(len(levels))  # a trait of few genes varies more between samples
        wider = _SPREAD_MARGIN * slack
        limits = [
            (low[0] - 2 * high[2], high[0] + 2 * high[2]),
            (low[1] / wider, high[1] * (wider if recipe.scale == "log" else _DIM_MARGIN * slack)),
            (0, high[2] * _SCATTER_MARGIN * slack),
            (low[3] / 10, high[3] + 0.3),
        ]
        lowest, highest = np.transpose(limits)
        return cls(levels, lowest, highest, farthest, dimmest)

    def breaches(
        self, measured: Measured, recipe: Recipe, model: Discriminant
    ) -> dict[str, np.ndarray]:
        """For each way in which a sample can be off the scale, a mask of those that are."""
        distances = _remoteness(recipe.apply(measured.markers, measured.references), model)
        logged = self._look_logged(measured, distances, recipe, model)
        return {
            "the values are so small that they look logged": logged,
            **self._profile_breaches(measured.landmarks, recipe),
            "the panel's genes lie far from every class": distances > self.farthest,
            "no reference gene is above zero": np.isnan(recipe.shifts(measured.references)),
        }

    def _look_logged(
        self, measured: Measured, distances: np.ndarray, recipe: Recipe, model: Discriminant
    ) -> np.ndarray:
        """Small values that are dimmer than any in training, or fit far better un-logged."""
        small = (measured.brightest < _LARGEST_LOGGED) & (recipe.scale != "log")
        markers, references = measured.markers[small], measured.references[small]
        logged = measured.brightest[small] < self.dimmest
        if len(self.levels) >= FEWEST_LANDMARKS:
            # Dividing by a thousand makes values small too, but leaves their ratios.
            spread = _spread(positive_logs(measured.landmarks[small], recipe.scale))
            logged &= ~(spread > _spread(self.levels[None]) / 2)
        fractional = (markers % 1 > 0).any(axis=1)
        undone = _remoteness(recipe.apply(np.exp2(markers), np.exp2(references)), model)
        small[small] = logged | (fractional & (distances[small] > np.maximum(2 * undone, 1.5)))
        return small

    def _profile_breaches(self, landmarks: np.ndarray, recipe: Recipe) -> dict[str, np.ndarray]:
        if len(self.levels) < FEWEST_LANDMARKS:
            return {}
        known = np.count_nonzero(~np.isnan(landmarks), axis=1)
        enough = known >= max(FEWEST_LANDMARKS, len(self.levels) / 2)
        traits = _traits(landmarks, self.levels, recipe.scale)
        low, high = (
            (traits < self.lowest[:, None]) & enough,
            (traits > self.highest[:, None]) & enough,
        )
        logged, as_given = recipe.scale == "log", not len(recipe.levels)
        return {
            "many values are negative, as logs or z-scores are": high[3] & (not logged),
            "hardly a value is negative, as if not logged": low[3] & logged & as_given,
            "genes span a far narrower range than in training": low[1],
            "genes span a far wider range than in training": high[1],
            "genes do not keep the levels that they had in training": high[2],
            "all genes lie far from their training level": (low[0] | high[0]) & as_given,
        }


def _spread(logs: np.ndarray) -> np.ndarray:
    return row_medians(np.abs(logs - row_medians(logs)[:, None]))


def _traits(landmarks: np.ndarray, levels: np.ndarray, scale: str) -> np.ndarray:
    """Four rows: each sample's shift, spread, scatter about the levels, and share below zero."""
    logs = positive_logs(landmarks, scale)
    negative = (landmarks < 0).sum(axis=1) / np.maximum((~np.isnan(landmarks)).sum(axis=1), 1)
    return np.array([row_medians(logs - levels), _spread(logs), _spread(logs - levels), negative])


def _remoteness(logs: np.ndarray, model: Discriminant) -> np.ndarray:
    """How many standard deviations the typical panel gene lies from the nearest class."""
    deviations = np.sqrt(np.diagonal(model.covariances, axis1=1, axis2=2).mean(axis=0))
    return np.min([row_medians(np.abs(logs - mean) / deviations) for mean in model.means], axis=0)
