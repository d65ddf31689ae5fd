"""New samples against a panel's ranges: which wells fail, who is refused, and each score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import GeneselError, counted, in_words, listing, option
from ..outcomes.blocks import DOZEN
from ..preprocessing.scale import SCALE_WORDS
from .assay import ALONE, FLOORED
from .origin import Origin, too_few
from .ranges import FAINT, REACH_OF_ALL, most_out

ELSEWHERE = (
    "By scale, ids or pattern, this is another platform or laboratory, "
    "where all scores may be off by one amount. Calibrate the panel here."
)
SEE_COLUMN = "See the column left_out."


@dataclass(frozen=True, eq=False)
class Intake(Origin):
    """A sample's score is its own, but for any gene that has failed across the file."""

    @property
    def is_wide(self) -> bool:
        """Whether only gross faults count, as they do where the ranges were not measured."""
        return self.is_elsewhere or not self.panel.has_ranges

    @cached_property
    def drifted(self) -> np.ndarray:
        """A mask of the genes that are `dead`, or that have moved against the others as a whole.

        On another platform any gene may have, and leaving it out does more harm than good.
        """
        if not self._is_a_plate or self.is_wide:
            return self.dead
        return self.dead | self._strays

    @cached_property
    def _rest(self) -> np.ndarray:
        """`wells`, from the genes that have not drifted."""
        raw = self.reading.raw.copy()
        raw[:, np.flatnonzero(self.drifted)] = np.nan
        return self.panel.assay.wells(raw, self.reading.scale, self.absent | self.drifted)

    @cached_property
    def failed(self) -> np.ndarray:
        """A mask of the wells that are out of range. Across a `barrier` the ranges mean nothing."""
        failed = self.panel.assay.failed(
            self.reading.raw, self.reading.scale, self._rest, self.is_wide
        )
        return failed & (not self.barrier)

    @cached_property
    def checked(self) -> np.ndarray:
        """The wells that a call rests on; the others are NaN."""
        return np.where(self.failed, np.nan, self._rest)

    @property
    def table(self) -> pd.DataFrame:
        """`Panel.check`."""
        assay, raw, genes = self.panel.assay, self.reading.raw, self.panel.wells
        raw, silent = raw[:, : len(genes)], ~assay.signal(raw, self.reading.scale)
        faults = {
            "no signal in any sample": self.dead,
            "drifted in all samples": self.drifted,
            "undetermined": self.failed & silent & ~np.isnan(raw) & (self.reading.scale == "ct"),
            "out of range": self.failed,
            "blank": np.isnan(self.checked),
        }
        columns = {
            "sample": self.data.X.index.to_numpy()[:, None],
            "gene": np.array([gene.name for gene in genes], dtype=object),
            "measured": raw,
            "x": np.where(self.drifted, self.wells, self._rest),
            "usual x": self.panel.usual,
            **dict(zip(("lowest x", "highest x"), assay.ranges.ends(self.is_wide), strict=True)),
            "status": np.select(list(faults.values()), list(faults), "in range"),
        }
        whole = {name: np.broadcast_to(each, raw.shape) for name, each in columns.items()}
        return pd.DataFrame({name: each[:, ~self.absent].ravel() for name, each in whole.items()})

    @property
    def left_out(self) -> list[str]:
        """For each sample, the genes that were measured but take no part."""
        names = np.array([gene.name for gene in self.panel.wells], dtype=object)
        return [", ".join(names[row]) for row in np.isnan(self.checked) & ~self.absent]

    @cached_property
    def scores(self) -> np.ndarray:
        """The equation, in which a gene that is left out stands at its usual level.

        Across a `barrier` the genes are first centred, without the outcome, so that they can rank.
        """
        logs = self.checked[:, : len(levels := self.panel.model.levels)]
        return self._scored(
            logs - pd.DataFrame(logs).mean().to_numpy() + levels if self.barrier else logs,
            self.covariates,
        )

    @cached_property
    def predictions(self) -> np.ndarray:
        """The model's output for every sample, refused or not."""
        panel, model = self.panel, self.panel.model
        if self.barrier or not panel.earlier:
            return model.linked(self.scores, self.is_elsewhere)
        logs = self.checked[:, : len(model.levels)]
        logs = np.where(np.isnan(logs).all(axis=1, keepdims=True), model.levels, logs)
        declared = self._is_declared_elsewhere
        return panel.earlier.predict(self.reading, logs, self.covariates, declared)

    @property
    def calls(self) -> np.ndarray:
        """Each sample's class, as a place among the panel's. The score alone decides it."""
        panel = self.panel
        at_home = panel.model.linked(self.scores, panel.assay.pooled)
        return panel.model.link.calls(self.predictions if panel.earlier else at_home)

    @cached_property
    def unfit(self) -> np.ndarray:
        """Why each sample is of no use on any platform, or ""."""
        panel, assay, reading = self.panel, self.panel.assay, self.reading
        blank = ~assay.signal(reading.raw, reading.scale)[:, : len(panel.markers)].any(axis=1)
        blank |= np.isnan(self.logs).mean(axis=1) > assay.most_blank
        refusals = {"most of the panel's genes have no value": blank}
        levels = assay.levels(reading.raw, reading.scale)
        if assay.normalised_by not in ALONE:
            short = too_few(reading.raw[:, assay.normalisers]) | np.isnan(levels)
            refusals["too few of the genes that normalise have a value"] = short
        if not self.barrier:  # across one, the training samples are no yardstick
            refusals |= reading.breaches()
        if reading.scale in FLOORED:
            least = (
                np.nanmedian(levels) - REACH_OF_ALL if self.is_wide else assay.ranges.least_level
            )
            faint = ~(reading.logs[:, : assay.n_wells] > FAINT) & ~self.absent & ~self.dead
            refusals[assay.too_faint] = ~(levels >= least) & faint.any(axis=1)
        refusals |= panel.encoder.impossible(self.data.covariates) if panel.encoder else {}
        return np.select(list(refusals.values()), list(refusals), "")

    @cached_property
    def reasons(self) -> np.ndarray:
        """Why each sample is refused, or ""."""
        out = self.failed | self.drifted
        markers, references = np.split(out, [len(self.panel.markers)], axis=1)
        many = markers.sum(axis=1) > most_out(np.sum(~self.absent[: len(markers.T)]))
        lost = np.isnan(self.checked[:, : len(markers.T)])  # blank or failed
        many |= lost.mean(axis=1) > self.panel.assay.most_blank
        many |= references.sum(axis=1) > len(references.T) / 2
        return np.where(many & (self.unfit == ""), "too many genes are out of range", self.unfit)

    def doubt(self, prevalence: Any) -> str:
        """Why the file's calls cannot be trusted as a whole, or nothing."""
        scores, model = self.scores[self.reasons == ""], self.panel.model
        if not self.is_elsewhere or len(scores) < DOZEN:
            return ""
        counts = model.link.moved_cut_off(model, scores, prevalence)
        return counts and (
            f"{self.data.name} comes from another platform or laboratory, and the panel would call "
            f"{counts}. Either its cut-off has moved here, or these samples are a very different "
            "mix of classes than was expected. The values alone cannot tell which."
        )

    def check_samples(self, skip: bool, reasons: np.ndarray | None = None) -> None:
        """It is an error if any sample is refused, unless `skip` and they are few.

        When half of a file is refused, the rest has probably only slipped past the same checks.
        """
        reasons, ids = self.reasons if reasons is None else reasons, self.data.X.index
        refused = int(np.count_nonzero(reasons))
        few = refused < len(ids) / 2
        if not refused or (skip and few):
            return
        named = [
            f"{why} in {listing(ids[reasons == why], 20)}" for why in sorted({*reasons} - {""})
        ]
        message = f"{refused:,} of {len(ids):,} samples cannot be called: {'; '.join(named)}. "
        message += "Check those samples, and whether they are on a different scale or unit."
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
        if self.is_elsewhere:
            notes.append(ELSEWHERE)
        names = np.array(panel.wells, dtype=object)
        for mask, fault in (
            (self.dead, "no signal in any"),
            (self.drifted & ~self.dead, "shifted against the other genes in the average"),
        ):
            if mask.any():
                notes.append(
                    f"Left out of every call, having {fault} sample: {in_words(names[mask])}. "
                    "Check the assay, and calibrate again if it has changed."
                )
        if absent := [gene for gene, found in genes if gene.copies and not found]:
            notes.append(
                f"This platform lacks {in_words(absent)}, so samples were judged on the other "
                f"{counted(sum(bool(found) for _, found in genes), 'gene')}."
            )
        if several := [gene for gene, found in genes if len(found) > 1]:
            notes.append(f"Of several columns for {in_words(several)}, the strongest was taken.")
        gaps = (np.isnan(self.checked) & ~self.absent & ~self.drifted)[self.reasons == ""]
        if gaps.any():
            notes.append(
                f"Left out as blank or out of range: {counted(gaps.sum(), 'well')} of "
                f"{in_words(names[gaps.any(axis=0)])}, in "
                f"{counted(gaps.any(axis=1).sum(), 'sample')}. {SEE_COLUMN}"
            )
        return notes + (panel.encoder.notes(data.covariates) if panel.encoder else [])
