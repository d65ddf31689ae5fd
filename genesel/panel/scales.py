"""Whether new values are on the scale that they are taken to be on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..dataset import Dataset
from ..errors import GeneselError, option
from ..preprocessing.logs import UNLOGGED, levels_lost, row_medians
from ..preprocessing.scale import LARGEST_LOG, LEAST_USUAL_CT, SCALE_WORDS, some_rows
from .assay import Assay, plain_logs
from .matching import PROFILE

_RAW = "are not logged"
_LOG = "look logged"
_CT = "look like Ct values"
_LOG10 = "look like logs to base 10"
_NATURAL = "look like natural logs"
_BASES = {_LOG10: np.log2(10), _NATURAL: 1 / np.log(2)}
_RATIO = "look like z-scores or ratios"
_PLAIN = 5.0  # natural log of the odds from which a reading is beyond doubt
_FAR = 6.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Reading:
    """Some samples' raw values for an Assay, taken to be on one scale.

    A few genes show their scale by their size and, better, by their pattern: a gene that was
    brighter than another in training mostly is so on any platform.
    """

    assay: Assay
    raw: np.ndarray
    scale: str

    @cached_property
    def logs(self) -> np.ndarray:
        return plain_logs(self.raw, self.scale, self.assay.recipe)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.abs(self.assay.envelope.offsets(self.logs))

    @cached_property
    def _flat(self) -> np.ndarray:
        same = np.fmax.reduce(self.logs, axis=1) == np.fmin.reduce(self.logs, axis=1)
        return same & (np.count_nonzero(~np.isnan(self.raw), axis=1) > 4)

    @cached_property
    def _odds(self) -> dict[str, np.ndarray]:
        """By how much each other reading fits each sample's pattern better, in log odds."""
        envelope, raw = self.assay.envelope, np.clip(self.raw, -1e6, 1e6)
        # Each likelihood is of the raw values, so it takes the slope of its conversion.
        free, stated = np.count_nonzero(~np.isnan(raw), axis=1) - 1, envelope.fit(self.logs)
        if self.scale in UNLOGGED:
            stated -= free * np.log(np.log(2) * np.exp2(np.nan_to_num(row_medians(self.logs))))
        # Natural logs are like a platform that squeezes the scale, which a zero sum withstands.
        squeezed = self.scale == "log" and self.assay.normalised_by != "panel"
        fits = {
            name: envelope.fit(raw * _BASES[name]) + free * np.log(_BASES[name])
            for name in (_BASES if squeezed and self.assay.has_levels else [_LOG10])
        }
        if self.scale not in ("log", "ratio"):
            fits[_LOG] = envelope.fit(raw)
        if self.scale != "ct":
            fits[_CT] = envelope.fit(-raw)
        if self.assay.has_levels and self.scale != "ct":  # delta Ct lies about zero too
            fits[_RATIO] = np.maximum(*(other.fit(raw) for other in envelope.without_levels))
        return {name: fit - stated for name, fit in fits.items()}

    @cached_property
    def doubts(self) -> dict[str, np.ndarray]:
        """The odds, with what the values' size adds. Above zero, that reading is the likelier."""
        raw, unlogged, never = self.raw, self.scale in UNLOGGED, -np.inf
        middle, top = row_medians(raw), np.fmax.reduce(raw, axis=1)
        negatives = (raw < 0).sum(axis=1) / np.maximum((~np.isnan(raw)).sum(axis=1), 1)
        # A quiet sample's ratios are small in any base, so those take several samples.
        in_base_10 = negatives == 0 if self.assay.has_levels else len(raw) > 2
        usual = max(np.median(self.assay.envelope.levels), 1)
        priors = {
            _LOG: np.where(middle < LEAST_USUAL_CT, 0 if unlogged else -2, never),
            _CT: np.where(middle >= LEAST_USUAL_CT, 3, -6 if self.assay.has_levels else never),
            _LOG10: np.where(in_base_10 & (middle < 4) & (top < 7), -1, never),
            _NATURAL: np.where(np.abs(middle * _BASES[_NATURAL] / usual - 1) < 0.15, -1, never),
            _RATIO: np.where(np.abs(middle) < 2, np.where(negatives > 0, 0, -2), never),
        }
        as_trained = (self.scale == self.assay.scale) & (self._offsets < 1)
        possible = (top <= LARGEST_LOG) & ((raw % 1 > 0).any(axis=1) | (self.scale != "counts"))
        possible &= ~self._flat
        possible &= ~(as_trained & self.assay.calibrated)  # a few samples give no sure pattern
        doubts = {
            name: np.where(possible, odds + priors[name] - 4 * as_trained, never)
            for name, odds in self._odds.items()
        }
        if unlogged:
            signed = (negatives > 0.15) & (np.fmax.reduce(np.abs(raw), axis=1) < 10)
            doubts[_RATIO] = np.where(signed, np.inf, doubts.get(_RATIO, never))
        elif np.abs(self.assay.envelope.levels).max() < LARGEST_LOG / 2:
            largest = middle if self.scale == "ct" else top  # a Ct of 251 is a slip of the hand
            doubts[_RAW] = np.where(largest > 2 * LARGEST_LOG, np.inf, never)
        return doubts

    @property
    def shows_its_scale(self) -> bool:
        """Whether the values are as large as in training, or plainly have its pattern."""
        near = np.nanmedian(self._offsets) < 1
        if self.assay.has_levels and np.nanmedian(self.raw) < 2:  # as z-scores are
            near &= np.median(self.assay.envelope.shifted(self.logs)) < 0.5
        if self.assay.has_levels and _CT in self._odds:  # delta Ct is as large as log2 values
            near &= np.median(self._odds[_CT]) < 1
        return bool(near or np.median(np.max(list(self._odds.values()), axis=0)) < -_PLAIN)

    @cached_property
    def misreading(self) -> str:
        """The other reading that most of the file fits better, if there is one."""
        if np.mean(np.max(list(self.doubts.values()), axis=0) > 0) <= 0.5:
            return ""
        return max(self.doubts, key=lambda key: np.clip(self.doubts[key], 0, 50).mean())

    @property
    def are_ratios(self) -> bool:
        return self.scale == "ratio" or (self.scale == "log" and self.misreading == _RATIO)

    def check_scale(self, name: str) -> None:
        """Refuse a file that is on another scale. What calibration can mend is a `barrier`."""
        reason = self.misreading
        mendable = self.scale == "ratio" or (self.scale == "log" and reason in (_RATIO, *_BASES))
        if mendable or not reason:
            return
        advice = {
            _RAW: f"{option('scale', 'linear')}, or counts or tpm",
            _LOG: f"{option('scale', 'log')} if they are logs",
            _CT: f"{option('scale', 'ct')} if higher means less RNA",
            _LOG10: f"{option('scale', 'log')} if they are logs",
            _RATIO: f"{option('scale', 'ratio')} if they are, and calibrate the panel",
        }
        raise GeneselError(
            f"{name} is on a different scale: it was taken for {SCALE_WORDS[self.scale]}, but "
            f"its values {reason}. The panel was trained on {SCALE_WORDS[self.assay.scale]}. "
            f"Say {advice[reason]}."
        )

    @property
    def is_far(self) -> bool:
        """Whether the values are much larger or smaller than in training."""
        return bool(np.nanmedian(self._offsets) > 1 + 1 / len(self.raw))

    @property
    def fault(self) -> str:
        """The `misreading` in words, with its remedy if it is the base of the logs."""
        base = _BASES.get(self.misreading)
        return f"its values {self.misreading}" + (f" (× {base:.3f} gives base 2)" if base else "")

    def breaches(self) -> dict[str, np.ndarray]:
        """For each way in which one sample of a sound file can be off the scale, a mask."""
        raw, level = self.raw, row_medians(self.logs)
        apart = np.abs(level - np.nanmedian(level)) > 3
        if self.scale in UNLOGGED:  # where all values are small, no sample stands out by that
            apart &= np.nanmedian(np.fmax.reduce(raw, axis=1)) > LARGEST_LOG
        ranked = sorted(self.doubts, key=lambda key: -np.clip(self.doubts[key][apart], 0, 50).sum())
        misread = {f"the values {name}": apart & (self.doubts[name] > _PLAIN) for name in ranked}
        return misread | {"every gene has the same value": self._flat}


def read(assay: Assay, raw: np.ndarray, data: Dataset) -> Reading:
    """The values on their declared scale, or on the one that they show."""
    if data.scale:
        return Reading(assay, raw, data.scale)
    own = Reading(assay, raw, assay.scale)
    if np.nanmedian(np.fmax.reduce(raw, axis=1)) > LARGEST_LOG:
        unlogged = _RAW in own.doubts and np.mean(own.doubts[_RAW] > 0) > 0.5
        return Reading(assay, raw, "linear") if unlogged else own
    if levels_lost(data.X.to_numpy(), "log") and assay.has_levels and own.misreading == _RATIO:
        return Reading(assay, raw, "ratio")
    if not (own.shows_its_scale or (assay.scale == "log" and _is_log2_profile(data))):
        raise GeneselError(
            f"{data.name} may be on a different scale: the panel was trained on "
            f"{SCALE_WORDS[assay.scale]}, and these values do not show what they are. Say so with "
            f"{option('scale')}: log (to base 2), ct, counts, tpm, linear or ratio."
        )
    return own


def _is_log2_profile(data: Dataset) -> bool:
    """The brightest genes of a profile pass 12 in no other base, and its median is no Ct."""
    middle, bright = np.nanquantile(some_rows(data.X.to_numpy(), 10), [0.5, 0.999])
    return data.X.shape[1] >= PROFILE and 2 < middle < 12 < bright < 25
