"""A file of new samples as a panel sees it: the file is judged first, then each sample."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError, counted, in_words, listing, option
from ..preprocessing.logs import row_medians
from ..preprocessing.scale import SCALE_WORDS
from . import matching, scales
from .assay import ALONE, plain_logs
from .matching import Match
from .parts import Parts
from .provenance import seen_before
from .scales import Reading

_ENOUGH_OF_A_PROFILE = 100  # genes
_FOREIGN_BY_CHANCE = 0.2  # the most of a file from the training platform that looks otherwise


@dataclass(frozen=True, eq=False)
class Intake:
    """Nothing that is computed for a sample depends on the others, but whether it is refused."""

    panel: Parts
    data: Dataset
    match: Match
    reading: Reading

    @classmethod
    def of(cls, panel: Parts, data: Any) -> Self:
        """Find the genes and the scale, or refuse the file."""
        needed = (*panel.markers, *panel.references)
        data = matching.oriented(data, needed)
        match = matching.find(needed, panel.landmarks, data)
        _check_genes(panel, data, match)
        raw = matching.values_of(data, match)
        _check_values(panel, data, match, raw)
        reading = scales.read(panel.assay, raw, data)
        reading.check_scale(data.name)
        return cls(panel, data, match, reading)

    def take(self, rows: np.ndarray) -> Self:
        reading = replace(self.reading, raw=self.reading.raw[rows])
        return replace(self, data=self.data.take(rows), reading=reading)

    def for_panel(self, panel: Parts) -> Self:
        """The same samples before a panel of the same genes."""
        return replace(self, panel=panel, reading=replace(self.reading, assay=panel.assay))

    @cached_property
    def absent(self) -> np.ndarray:
        """A mask of the panel's genes that this platform lacks."""
        return np.array([not found for found in self.match.columns[: len(self.panel.markers)]])

    @property
    def strongest_columns(self) -> list[int]:
        """For each gene, the position of its brightest column in the file, or −1."""
        signal = self.data.X.mean().fillna(0) * (-1 if self.reading.scale == "ct" else 1)
        best = [signal[found].idxmax() if found else None for found in self.match.columns]
        return self.data.X.columns.get_indexer(best).tolist()

    @cached_property
    def logs(self) -> np.ndarray:
        return self.panel.assay.logs(self.reading.raw, self.reading.scale, self.absent)

    @property
    def comparable(self) -> np.ndarray:
        """`logs`, for comparing genes: a level that was set by the markers follows the outcome."""
        assay, reading = self.panel.assay, self.reading
        if assay.normalised_by != "panel":
            return self.logs
        if self.panel.is_relative:
            gaps = pd.DataFrame(self.logs - self.panel.model.levels)
            return self.logs - gaps.mean(axis=1).to_numpy()[:, None]
        own = assay.steps(reading.scale)
        raw = reading.logs if own.scale == "log" else reading.raw
        logs = self.logs + np.nan_to_num(own.shifts(raw))[:, None]
        if self.data.X.shape[1] < matching.PROFILE:
            return logs
        profile = pd.DataFrame(plain_logs(self.data.X.to_numpy(), reading.scale))
        return logs - row_medians((profile - profile.mean()).to_numpy())[:, None]

    @cached_property
    def covariates(self) -> np.ndarray | None:
        encoder = self.panel.encoder
        return encoder.transform(self.data.covariates) if encoder else None

    @cached_property
    def barrier(self) -> str:
        """Why no call can be made before calibration, or nothing."""
        return self.reading.barrier(self.data.name)

    @property
    def _is_declared_elsewhere(self) -> bool:
        return _declares_another_platform(self.panel, self.data) or self.match.other_probes

    @cached_property
    def elsewhere(self) -> np.ndarray:
        """A mask of the samples that seem to come from another platform."""
        assay, reading = self.panel.assay, self.reading
        # The few samples of a calibration give only a rough pattern, so it takes plain evidence.
        plainly = assay.calibrated and not self.panel.earlier
        foreign = assay.is_foreign(reading.raw, reading.scale, plainly)
        return foreign | self._is_declared_elsewhere

    @cached_property
    def scores(self) -> np.ndarray:
        """The equation, in which a gene without a value stands at its usual level.

        Across a `barrier` the genes are first centred, without the outcome, so that they can rank.
        """
        model, logs = self.panel.model, self.logs
        if self.barrier:
            logs = logs - pd.DataFrame(logs).mean().to_numpy() + model.levels
        return model.scores(np.where(np.isnan(logs), model.levels, logs), self.covariates)

    @cached_property
    def predictions(self) -> np.ndarray:
        """The model's output for every sample, refused or not."""
        panel, assay, model = self.panel, self.panel.assay, self.panel.model
        if self.barrier or not panel.earlier:
            return model.linked(self.scores, self.elsewhere | assay.pooled)
        logs = np.where(np.isnan(self.logs).all(axis=1, keepdims=True), model.levels, self.logs)
        declared = self._is_declared_elsewhere or assay.pooled
        return panel.earlier.predict(logs, self.covariates, declared, self.elsewhere)

    @property
    def calls(self) -> np.ndarray:
        """Each sample's class, as a place among the panel's. The score alone decides it."""
        panel = self.panel
        at_home = panel.model.linked(self.scores, panel.assay.pooled)
        return panel.model.link.calls(self.predictions if panel.earlier else at_home)

    @cached_property
    def seen(self) -> np.ndarray:
        """A mask of the samples that trained or calibrated the panel."""
        panel, reading = self.panel, self.reading
        if "sample_hashes" in panel.provenance:
            return seen_before(
                panel.provenance, reading.raw[:, : len(panel.markers)], reading.scale
            )
        # A version 1 panel knows its training samples only together, by their means.
        codes, means = (
            panel.model.link.outcomes(self.data),
            panel.model.levels + panel.model.effects,
        )
        own = pd.DataFrame(self.logs).groupby(codes).mean().reindex(range(len(means)))
        return np.full(len(codes), np.allclose(own, means, rtol=0, atol=1e-3))

    @cached_property
    def reasons(self) -> np.ndarray:
        """Why each sample is refused, or ""."""
        panel, assay, raw = self.panel, self.panel.assay, self.reading.raw
        blank = np.isnan(raw[:, : len(panel.markers)])
        # Undetected genes have a value by now. Where there are any, other blanks are common too.
        failed = np.isnan(self.logs).mean(axis=1) > (0.75 if assay.undetected.any() else 0.5)
        refusals = {"most of the panel's genes have no value": failed | blank.all(axis=1)}
        if assay.normalised_by not in ALONE:
            given = raw[:, assay.normalisers]
            short = _too_few(given) | np.isnan(assay.steps(self.reading.scale).shifts(given))
            refusals["too few of the genes that normalise have a value"] = short
        if not self.barrier:  # across one, the training samples are no yardstick
            refusals |= self.reading.breaches()
        return np.select(list(refusals.values()), list(refusals), "")

    def check_samples(self, skip: bool) -> None:
        """It is an error if any sample is refused, unless `skip` and they are few.

        When half of a file is refused, the rest has probably only slipped past the same checks.
        """
        reasons, ids = self.reasons, self.data.X.index
        refused = int(np.count_nonzero(reasons))
        few = refused < len(ids) / 2
        if not refused or (skip and few):
            return
        named = [
            f"{why} in {listing(ids[reasons == why], 20)}" for why in sorted({*reasons} - {""})
        ]
        message = f"{refused:,} of {len(ids):,} samples cannot be called: {'; '.join(named)}. "
        message += "They are incomplete, or on a different scale from the training data."
        if few:
            rest = counted(len(ids) - refused, "sample")
            message += f" To call the other {rest}, add {option('skip_refused', True)}."
        elif skip:
            message += " Half of the samples or more are refused, which is too many to skip."
        raise GeneselError(message)

    @property
    def notes(self) -> list[str]:
        """What was done to the file, in sentences that name no sample."""
        panel, data, scale, notes = self.panel, self.data, self.reading.scale, []
        genes = list(zip(panel.markers, self.match.columns, strict=False))
        if panel.assay.is_other_scale(scale):
            notes.append(
                f"The panel is for {SCALE_WORDS[panel.assay.scale]}, and these are "
                f"{SCALE_WORDS[scale]}, so they were converted."
            )
        if self.elsewhere.mean() > _FOREIGN_BY_CHANCE:
            notes.append(
                f"By scale, ids or pattern, this looks like another platform or laboratory "
                f"({self.elsewhere.sum():,} of {counted(len(data.X), 'sample')}), where all scores "
                "may be off by one amount. Calibrate the panel there on a few samples whose "
                "outcome is known."
            )
        if absent := [gene for gene, found in genes if gene.copies and not found]:
            notes.append(
                f"This platform lacks {in_words(absent)}, so samples were judged on the other "
                f"{counted(sum(~self.absent), 'gene')}."
            )
        if several := [gene for gene, found in genes if len(found) > 1]:
            notes.append(f"Of several columns for {in_words(several)}, the strongest was taken.")
        if gaps := np.isnan(self.logs[self.reasons == ""][:, ~self.absent]).any(axis=1).sum():
            notes.append(f"Judged without a gene that was blank: {counted(gaps, 'sample')}.")
        return notes + (panel.encoder.notes(data.covariates) if panel.encoder else [])


def _declares_another_platform(panel: Parts, data: Dataset) -> bool:
    names = {data.platform, panel.platform}
    return panel.assay.is_other_scale(data.scale or panel.assay.scale) or len(names - {""}) > 1


def _check_genes(panel: Parts, data: Dataset, match: Match) -> None:
    """Another chip may lack up to half of the panel. An assay that was made for it may not."""
    needed = (*panel.markers, *panel.references)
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


def _check_values(panel: Parts, data: Dataset, match: Match, raw: np.ndarray) -> None:
    own = zip(
        panel.markers,
        match.columns,
        np.isnan(raw).all(axis=0),
        panel.assay.undetected,
        strict=False,
    )
    empty = [gene for gene, found, blank, undetected in own if found and blank and not undetected]
    if (empty and len(raw) > 2) or np.isnan(raw[:, : len(panel.markers)]).all():
        raise GeneselError(
            f"{data.name} has no values for {listing(empty or panel.markers)}. "
            f"Measure them, or choose a new panel without them ({option('exclude')})."
        )
    if panel.needs_profile and _too_few(raw[:, panel.assay.normalisers]).all():
        raise GeneselError(f"Cannot normalise {data.name}: it has too few genes. {panel.needs()}")
    if data.scale in ("counts", "tpm") and np.fmin.reduce(raw, axis=None) < 0:
        raise GeneselError(
            f"{data.name} is on a different scale from {SCALE_WORDS[data.scale]}: some values are "
            f"negative. Say {option('scale', 'log')} if they are logs to base 2."
        )


def _too_few(normalisers: np.ndarray) -> np.ndarray:
    known = np.count_nonzero(~np.isnan(normalisers), axis=1)
    return known < min(normalisers.shape[1] / 2, _ENOUGH_OF_A_PROFILE)
