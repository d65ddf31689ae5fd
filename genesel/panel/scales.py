"""Whether new values are on the scale that they are taken to be on.

One rule judges that. Each thing that the values might be turns them into log2 in its own way, and
so gives them a likelihood under the training `Envelope`. By Bayes' rule, the likeliest wins.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..dataset import Dataset
from ..errors import GeneselError, option
from ..preprocessing.logs import UNLOGGED, row_medians
from ..preprocessing.scale import LARGEST_LOG, SCALE_WORDS
from .assay import Assay, plain_logs

BELIEF = np.log(20)  # log odds: a scale is named rightly, and is the panel's own, 19 times in 20
_LARGEST_RATIO = 10  # intensities may be negative too, but then others are far above this


@dataclass(frozen=True)
class Kind:
    """Something that values may be.

    Attributes
    ----------
    words : str
    scale : str
        Under which a user would declare such values, if there is one.
    factor : float
        That turns their differences into log2.
    middle, spread : float
        Of a sample's median value, over all the platforms that give such values.
    """

    words: str
    scale: str
    factor: float
    middle: float
    spread: float


LOG = Kind("look logged", "log", 1, 8, 4)
CT = Kind("look like Ct values", "ct", -1, 27, 5)
DELTA_CT = Kind("look like delta Ct values", "ct", -1, 6, 6)  # up to 20 against 18S
LOG10 = Kind("look like logs to base 10", "log", float(np.log2(10)), 2.4, 1.2)
NATURAL = Kind("look like natural logs", "log", float(1 / np.log(2)), 5.5, 2.8)
BASE_2 = Kind(
    "look like logs to base 2, unlike those of calibration", "log", 1 / LOG10.factor, 8, 4
)
RATIO = Kind("look like z-scores or ratios", "ratio", 1, 0, 1)
RAW = Kind("are not logged", "linear", 1, 6, 6)  # the last three are those of their logs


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
    def flat(self) -> np.ndarray:
        """A mask of the samples in which five genes or more all have one value."""
        same = np.fmax.reduce(self.logs, axis=1) == np.fmin.reduce(self.logs, axis=1)
        return same & (np.count_nonzero(~np.isnan(self.raw), axis=1) > 4)

    def _likelihood(self, kind: Kind) -> np.ndarray:
        """The log likelihood of each sample's size and pattern, if its values are of that kind.

        It is that of the raw values, so it takes the slope of their conversion.
        """
        envelope, count = self.assay.envelope, np.count_nonzero(~np.isnan(self.raw), axis=1)
        values = self.logs if kind is RAW else np.clip(self.raw, -1e6, 1e6)
        middle = np.nan_to_num(row_medians(values))
        size = -(((middle - kind.middle) / kind.spread) ** 2) / 2 - np.log(kind.spread)
        if kind is RATIO:
            return size + np.maximum(*(other.fit(values) for other in envelope.without_levels))
        if kind in self._stated and not self.assay.is_other_scale(self.scale):
            size = np.logaddexp(size, BELIEF - np.nan_to_num(envelope.offsets(self.logs)) ** 2)
        slope = (count - 1) * np.log(abs(kind.factor))
        if kind is RAW:
            slope = -count * np.log(np.log(2)) - np.log(2) * np.nansum(values, axis=1)
        return size + envelope.fit(kind.factor * values) + slope

    @property
    def _stated(self) -> list[Kind]:
        return [RAW] if self.scale in UNLOGGED else [CT, DELTA_CT] if self.scale == "ct" else [LOG]

    @cached_property
    def doubts(self) -> dict[Kind, np.ndarray]:
        """For each sample, the log odds of each other Kind against the stated one."""
        assay, raw, scale = self.assay, self.raw, self.scale
        own = np.max([self._likelihood(kind) for kind in self._stated], axis=0)
        # Natural logs are like a platform that squeezes the scale, which a zero sum withstands.
        squeezed = scale == "log" and assay.normalised_by != "panel"
        others = [LOG, CT, LOG10] + ([DELTA_CT, RATIO] + [NATURAL] * squeezed) * assay.has_levels
        others += [BASE_2] * (assay.calibrated and scale == assay.scale == "log")
        doubts = {kind: self._likelihood(kind) - own for kind in others if kind not in self._stated}
        # Among Ct values, a single one of 251 is a slip of the hand.
        largest = row_medians(raw) if scale == "ct" else np.fmax.reduce(np.abs(raw), axis=1)
        large = (largest > 2 * LARGEST_LOG) & (np.abs(assay.envelope.levels).max() < LARGEST_LOG)
        whole = (scale == "counts") & ~(raw % 1 > 0).any(axis=1)
        doubts = {k: np.where(large | whole | self.flat, -np.inf, v) for k, v in doubts.items()}
        if scale in UNLOGGED:
            signed = (raw < 0).any(axis=1) & (largest < _LARGEST_RATIO)
            return doubts | {RATIO: np.where(signed, np.inf, doubts.get(RATIO, -np.inf))}
        return doubts | {RAW: np.where(large, np.inf, -np.inf)}

    def likeliest(self, margin: float) -> np.ndarray:
        """For each sample, the Kind that beats the stated one by those log odds, or None."""
        odds = np.array([np.full(len(self.raw), margin), *self.doubts.values()])
        return np.array([None, *self.doubts])[np.nan_to_num(odds, nan=-np.inf).argmax(axis=0)]

    def misreading(self, declared: bool = True) -> Kind | None:
        """The same for the file, if most of its samples have one.

        The user's word speaks for the stated scale, and a level unlike that of training against it.
        """
        unlike = self.is_far and not self.assay.is_other_scale(self.scale)
        kinds = [kind for kind in self.likeliest(BELIEF * (declared - unlike)) if kind]
        return max(kinds, key=kinds.count) if len(kinds) > len(self.raw) / 2 else None

    @property
    def are_ratios(self) -> bool:
        return self.scale == "ratio" or (self.scale == "log" and self.misreading() is RATIO)

    @property
    def is_far(self) -> bool:
        """Whether the values are much larger or smaller than in training."""
        offsets = np.abs(self.assay.envelope.offsets(self.logs))
        return bool(np.nanmedian(offsets) > 1 + 1 / len(self.raw))

    def breaches(self) -> dict[str, np.ndarray]:
        """For each way in which one sample of a sound file can be off the scale, a mask."""
        level = row_medians(self.logs)
        apart, kinds = np.abs(level - np.nanmedian(level)) > 3, self.likeliest(2 * BELIEF)
        misread = {f"the values {kind.words}": apart & (kinds == kind) for kind in self.doubts}
        return misread | {"every gene has the same value": self.flat}


def read(assay: Assay, raw: np.ndarray, data: Dataset) -> Reading:
    """The values on their declared scale, or on the panel's own, unless they belie that.

    Other bases of logs, and ratios, pass as logs here, as a calibration can take them.
    """
    reading = Reading(assay, raw, data.scale or assay.scale)
    kind = reading.misreading(declared=bool(data.scale))
    if not kind or reading.scale == "ratio":
        return reading
    if not data.scale and kind is RAW:
        return Reading(assay, raw, "linear")
    if not data.scale:
        raise GeneselError(
            f"{data.name} may be on a different scale: the panel was trained on "
            f"{SCALE_WORDS[assay.scale]}, and these values do not show what they are. Say so with "
            f"{option('scale')}: log (to base 2), ct, counts, tpm, linear or ratio."
        )
    if reading.scale == "log" and kind.scale in ("log", "ratio"):
        return reading
    raise GeneselError(
        f"{data.name} is on a different scale: it was taken for {SCALE_WORDS[reading.scale]}, but "
        f"its values {kind.words}. The panel was trained on {SCALE_WORDS[assay.scale]}. If they "
        f"are {SCALE_WORDS[kind.scale]}, say {option('scale', kind.scale)}."
    )
