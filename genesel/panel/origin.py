"""A file of new samples as a whole: its genes, its scale, and whether it is from elsewhere."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError, listing, option
from ..preprocessing.logs import row_medians
from ..preprocessing.scale import SCALE_WORDS
from . import matching, scales
from .assay import plain_logs
from .envelope import Envelope
from .matching import Match
from .parts import Parts
from .provenance import has_same_genes, seen_before, shares_source
from .ranges import most_out
from .scales import Reading

ELSEWHERE_ODDS = np.log(10)  # the log odds from which a pattern shows another platform, or its own
_ENOUGH_OF_A_PROFILE = 100  # genes


@dataclass(frozen=True, eq=False)
class Origin:
    """What a file is to a panel, before any one sample is judged."""

    panel: Parts
    data: Dataset
    match: Match
    reading: Reading

    @classmethod
    def of(cls, panel: Parts, data: Any) -> Self:
        """Find the genes and the scale, or refuse the file."""
        needed = panel.wells
        data = matching.oriented(data, needed)
        match = matching.find(needed, panel.landmarks, data)
        _check_genes(panel, data, match)
        raw = matching.values_of(data, match)
        _check_values(panel, data, raw)
        return cls(panel, data, match, scales.read(panel.assay, raw, data))

    def take(self, rows: np.ndarray) -> Self:
        reading = replace(self.reading, raw=self.reading.raw[rows])
        return replace(self, data=self.data.take(rows), reading=reading)

    def for_panel(self, panel: Parts) -> Self:
        """The same samples before a panel of the same genes."""
        return replace(self, panel=panel, reading=replace(self.reading, assay=panel.assay))

    @cached_property
    def absent(self) -> np.ndarray:
        """A mask of the panel's genes, and then its reference genes, that this platform lacks."""
        return np.array([not found for found in self.match.columns[: self.panel.assay.n_wells]])

    @property
    def strongest_columns(self) -> list[int]:
        """For each gene, the position of its brightest column in the file, or −1."""
        signal = self.data.X.mean().fillna(0) * (-1 if self.reading.scale == "ct" else 1)
        best = [signal[found].idxmax() if found else None for found in self.match.columns]
        return self.data.X.columns.get_indexer(best).tolist()

    def narrowed(self) -> Self:
        """With each gene read from its brightest column alone, as a calibrated panel reads it."""
        names = [[self.data.X.columns[at]] if at >= 0 else [] for at in self.strongest_columns]
        match = replace(self.match, columns=names)
        raw = matching.values_of(self.data, match)
        return replace(self, match=match, reading=replace(self.reading, raw=raw))

    @cached_property
    def wells(self) -> np.ndarray:
        """The same genes in log2, without the sample's level, and not yet checked."""
        return self.panel.assay.wells(self.reading.raw, self.reading.scale, self.absent)

    @property
    def logs(self) -> np.ndarray:
        return self.wells[:, : len(self.panel.markers)]

    @property
    def comparable(self) -> np.ndarray:
        """`logs`, for comparing genes: a level that was set by the markers follows the outcome."""
        assay, reading = self.panel.assay, self.reading
        if assay.normalised_by != "panel":
            return self.logs
        if self.panel.is_relative:
            gaps = pd.DataFrame(self.logs - self.panel.model.levels)
            return self.logs - gaps.mean(axis=1).to_numpy()[:, None]
        logs = self.logs + np.nan_to_num(assay.levels(reading.raw, reading.scale))[:, None]
        if self.data.X.shape[1] < matching.PROFILE:
            return logs
        profile = pd.DataFrame(plain_logs(self.data.X.to_numpy(), reading.scale))
        return logs - row_medians((profile - profile.mean()).to_numpy())[:, None]

    @cached_property
    def covariates(self) -> np.ndarray | None:
        encoder = self.panel.encoder
        return encoder.transform(self.data.covariates) if encoder else None

    @property
    def _is_declared_elsewhere(self) -> bool:
        declared = _declares_another_platform(self.panel, self.data) or self.match.other_probes
        return declared or self.panel.assay.pooled

    @property
    def _is_a_plate(self) -> bool:
        """It takes three samples to tell a fault of a gene from that of a well."""
        return len(self.data.X) > 2

    @cached_property
    def dead(self) -> np.ndarray:
        """A mask of the genes that have no signal in any sample, though they are seldom off."""
        assay, reading = self.panel.assay, self.reading
        silent = ~assay.signal(reading.raw, reading.scale).any(axis=0)
        return silent & ~self.absent & ~assay.ranges.may_be_off & self._is_a_plate

    @cached_property
    def _mean(self) -> tuple[Envelope, np.ndarray]:
        """`Envelope.of_mean`, without the odd well that is far out on any platform."""
        assay, reading = self.panel.assay, self.reading
        wild = assay.ranges.outside(self.wells, elsewhere=True)
        wild &= wild.mean(axis=0) < 0.5
        logs = np.where(wild | self.dead, np.nan, reading.logs[:, : assay.n_wells])
        return assay.envelope.of_mean(logs)

    @cached_property
    def _strays(self) -> np.ndarray:
        envelope, mean = self._mean
        return envelope.strays(mean)

    @cached_property
    def is_elsewhere(self) -> bool:
        """Whether the file comes from another platform or laboratory than the panel's own."""
        assay = self.panel.assay
        if self._is_declared_elsewhere or self._strange or self.barrier:
            return True
        outside = assay.ranges.outside(self.wells, False)
        # A plate that has shifted as a whole must not hide behind the wells that this put out.
        wild = assay.ranges.outside(self.wells, self._is_a_plate)
        sound = ~wild & ~self._strays & ~self.dead
        if outside.sum(axis=1).max() > most_out(assay.n_wells) and self._odds > -ELSEWHERE_ODDS:
            return True
        # Covariates say nothing of the platform, so every sample gets the usual ones.
        usual = np.tile(self.panel.model.covariate_means, (len(sound), 1))
        return self.panel.model.is_beyond(self._scored(np.where(sound, self.wells, np.nan), usual))

    @property
    def _is_another_study(self) -> bool:
        """Each study takes its ratios against its own reference, and values may not show it."""
        panel, (envelope, mean) = self.panel, self._mean
        if panel.earlier or panel.assay.calibrated:  # the first must call what it always did
            return False
        if self.seen.any() or shares_source(panel.provenance, self.data):
            return False
        same_genes = has_same_genes(panel.provenance, self.data)
        if not same_genes and self.data.X.shape[1] >= matching.PROFILE:
            return True
        # Values that were declared as logs may be centred by chance, as simulated ones are.
        if panel.assay.scale != "ratio" and (same_genes or panel.provenance.get("scale", "log")):
            return False
        # The pattern must be plainly the panel's own, which that of z-scores never is.
        own = envelope.fit(mean) - envelope.without_levels[0].fit(mean)
        return min(own[0], -self._odds) < ELSEWHERE_ODDS

    @cached_property
    def barrier(self) -> str:
        """Why no call can be made before calibration, or nothing."""
        assay, reading = self.panel.assay, self.reading
        # Two-colour ratios may be declared as logs in training, and as ratios later.
        if assay.has_levels and reading.are_ratios and (reading.is_far or self._strange):
            why = "these are ratios or z-scores, which have lost the levels that the panel compares"
        elif kind := reading.misreading():
            why = f"its values {kind.words}"
            why += f" (× {kind.factor:.3f} gives base 2)" * (kind.factor > 1)
        elif not assay.has_levels and (reading.is_far or self._strange or self._is_another_study):
            why = "the panel was made for one study's ratios or z-scores, and these seem not to be"
        elif assay.normalised_by == "nothing" and (
            reading.is_far or assay.is_other_scale(reading.scale)
        ):
            why = "the panel takes values as they are, and these lie far from the training level"
        else:
            return ""
        return (
            f"{self.data.name} is on a different scale from the training data: {why}. No call is "
            "made until the panel is moved to this platform (`calibrate`)."
        )

    @cached_property
    def _odds(self) -> float:
        envelope, mean = self._mean
        return envelope.odds_elsewhere(mean)

    @property
    def _strange(self) -> bool:
        """A file is taken to be at home until that is plainly false, or a gene has strayed."""
        return self._odds > (0 if self._is_a_plate and self._strays.any() else ELSEWHERE_ODDS)

    def _scored(self, wells: np.ndarray, covariates: np.ndarray | None) -> np.ndarray:
        model = self.panel.model
        logs = wells[:, : len(model.levels)]
        return model.scores(np.where(np.isnan(logs), model.levels, logs), covariates)

    @cached_property
    def seen(self) -> np.ndarray:
        """A mask of the samples that trained or calibrated the panel."""
        panel, reading = self.panel, self.reading
        if "sample_hashes" in panel.provenance:
            return seen_before(
                panel.provenance, reading.raw[:, : len(panel.markers)], reading.scale
            )
        if not self.data.outcome_columns:
            return np.zeros(len(reading.raw), dtype=bool)
        # A version 1 panel knows its training samples only together, by their classes' means.
        codes, means = (
            panel.model.link.outcomes(self.data),
            panel.model.levels + panel.model.effects,
        )
        own = pd.DataFrame(self.logs).groupby(codes).mean().reindex(range(len(means)))
        return np.full(len(codes), np.allclose(own, means, rtol=0, atol=1e-3))


def _declares_another_platform(panel: Parts, data: Dataset) -> bool:
    names = {data.platform, panel.platform}
    return panel.assay.is_other_scale(data.scale or panel.assay.scale) or len(names - {""}) > 1


def _check_genes(panel: Parts, data: Dataset, match: Match) -> None:
    """Another chip may lack up to half of the panel. An assay that was made for it may not."""
    needed = panel.wells
    lacking = np.array([not found for found in match.columns[: len(needed)]])
    absent = [gene for gene, lacks in zip(needed, lacking, strict=True) if lacks and gene.copies]
    other_chip = data.X.shape[1] >= matching.PROFILE and (
        match.renamed or _declares_another_platform(panel, data)
    )
    own, references = np.split(lacking, [len(panel.markers)])
    enough = own.mean() <= 0.5 and (~own).sum() > 1 and references.sum() <= len(references) / 2
    if absent and not (other_chip and enough):
        raise GeneselError(
            f"{len(absent)} of the {len(panel.genes)} genes that the panel needs are missing from "
            f"{data.name}: {listing(absent, 20)}. Its ids look like {listing(data.X.columns[:3])}. "
            "If they are there under other ids, rename them. Otherwise measure them, or choose a "
            f"new panel from the genes that this platform has ({option('measurable')})."
        )


def _check_values(panel: Parts, data: Dataset, raw: np.ndarray) -> None:
    if np.isnan(raw[:, : len(panel.markers)]).all():
        raise GeneselError(
            f"{data.name} has no values for {listing(panel.markers)}. "
            f"Measure them, or choose a new panel without them ({option('exclude')})."
        )
    if panel.needs_profile and too_few(raw[:, panel.assay.normalisers]).all():
        raise GeneselError(f"Cannot normalise {data.name}: it has too few genes. {panel.needs()}")
    if data.scale in ("counts", "tpm") and np.fmin.reduce(raw, axis=None) < 0:
        raise GeneselError(
            f"{data.name} is on a different scale from {SCALE_WORDS[data.scale]}: some values are "
            f"negative. Say {option('scale', 'log')} if they are logs to base 2."
        )


def too_few(normalisers: np.ndarray) -> np.ndarray:
    known = np.count_nonzero(~np.isnan(normalisers), axis=1)
    return known < min(normalisers.shape[1] / 2, _ENOUGH_OF_A_PROFILE)
