"""What training samples looked like, so that samples on another scale are refused."""

from dataclasses import dataclass

import numpy as np

from ..preprocessing.recipe import Recipe, positive_logs, row_medians
from ..selection.discriminant import Discriminant

FEWEST_LANDMARKS = 20
_SPREAD_MARGIN = 1.25  # natural logs differ from logs to base 2 by 1.44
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
            return cls(levels, np.zeros(3), np.zeros(3), farthest, dimmest)
        traits = _traits(logs, levels)
        (low_shift, low_spread, _), (shift, spread, scatter) = np.nanquantile(
            traits, [0, 1], axis=0
        )
        # A trait of few genes varies more from sample to sample.
        slack = 1 + 2 / np.sqrt(len(levels))
        lowest = [low_shift - 2 * scatter, low_spread / _SPREAD_MARGIN / slack, 0]
        highest = [
            shift + 2 * scatter,
            spread * _SPREAD_MARGIN * slack,
            scatter * _SCATTER_MARGIN * slack,
        ]
        return cls(levels, np.array(lowest), np.array(highest), farthest, dimmest)

    def breaches(
        self, measured: Measured, recipe: Recipe, model: Discriminant
    ) -> dict[str, np.ndarray]:
        """For each way in which a sample can be off the scale, a mask of those that are."""
        distances = _remoteness(recipe.apply(measured.markers, measured.references), model)
        return {
            "the values look logged": self._look_logged(measured, distances, recipe, model),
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
        logs = positive_logs(landmarks, recipe.scale)
        known = np.count_nonzero(~np.isnan(landmarks), axis=1)
        enough = known >= max(FEWEST_LANDMARKS, len(self.levels) / 2)
        traits = _traits(logs, self.levels)
        low, high = (traits < self.lowest).T & enough, (traits > self.highest).T & enough
        shifted = (low[0] | high[0]) & (not len(recipe.levels))
        negative = (np.count_nonzero(landmarks < 0, axis=1) > known / 3) & enough
        return {
            "many values are negative, as logs or z-scores are": negative & (recipe.scale != "log"),
            "genes span a far narrower range than in training": low[1],
            "genes span a far wider range than in training": high[1],
            "genes do not keep the levels that they had in training": high[2],
            "all genes lie far above or below their training level": shifted,
        }


def _spread(logs: np.ndarray) -> np.ndarray:
    return row_medians(np.abs(logs - row_medians(logs)[:, None]))


def _traits(logs: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each sample's shift from the usual levels, its spread, and its scatter about them."""
    shift = row_medians(logs - levels)
    return np.column_stack([shift, _spread(logs), _spread(logs - levels)])


def _remoteness(logs: np.ndarray, model: Discriminant) -> np.ndarray:
    """How many standard deviations the typical panel gene lies from the nearest class."""
    deviations = np.sqrt(np.diagonal(model.covariances, axis1=1, axis2=2).mean(axis=0))
    return np.min([row_medians(np.abs(logs - mean) / deviations) for mean in model.means], axis=0)
