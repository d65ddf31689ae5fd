"""Moving a panel to the platform of a few samples, with their outcomes or without."""

from collections import Counter
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..errors import GeneselError, counted, in_words
from ..genes import resolve
from ..outcomes.blocks import DOZEN
from ..preprocessing import levels_lost
from ..preprocessing.logs import row_medians
from ..preprocessing.recipe import Recipe
from .envelope import DRIFT, wild_values
from .intake import Intake
from .matching import described
from .model import LinearModel
from .parts import GENE_LISTS, Parts
from .provenance import record, seen_before
from .ranges import REACH

AnyPanel = TypeVar("AnyPanel", bound=Parts)
_CONTRARY = (
    "In the calibration samples the genes run against their direction in training. Check those "
    "samples' outcomes, and that any Ct or delta Ct values were declared as such."
)


def calibrated(panel: AnyPanel, bridge: Any, prevalence: Any) -> AnyPanel:
    """`Panel.calibrate`: check the samples, move the panel, and record what was done."""
    link, provenance = panel.model.link, dict(panel.provenance)
    intake = Intake.of(panel, link.in_own_terms(bridge)).narrowed()
    labelled, before = bool(intake.data.outcome_columns) and not prevalence, dict[str, Any]()
    if labelled and _remembers(intake):
        before = provenance["calibration"]
        intake = _without_repeats(intake, before)
    intake.check_samples(True, unfit := intake.unfit)
    intake = intake.take(unfit == "") if any(unfit) else intake
    data, y = intake.data, None
    if labelled:
        link.check_bridge(data)
        y, assumed = link.outcomes(data), ""
    else:
        data, assumed = data.without_outcome(), link.assumed(prevalence)
    if len(data.X) < (2 if labelled else DOZEN):
        raise GeneselError(
            "Calibration takes at least two samples whose outcome is known, and three a class is "
            f"better. Without outcomes it takes {DOZEN}. {data.name} has {len(data.X)}."
        )

    made = record(data, intake.reading.raw[:, : len(panel.markers)])
    made["samples"] = dict(Counter(before.get("samples")) + Counter(made["samples"]))
    made["sample_hashes"] = f"{before.get('sample_hashes', '')} {made['sample_hashes']}".strip()
    made |= {"parent": panel.checksum, "scale": intake.reading.scale, "labelled": labelled}
    made["origin"] = provenance.get("calibration", {}).get("origin", panel.checksum)
    made |= {"left_out": dict(Counter(unfit[unfit != ""].tolist())), "assumed": assumed}
    made["adds"] = bool(before)
    if isinstance(inputs := provenance["inputs"], dict):
        provenance["inputs"] = sorted(inputs.values())
    cautions = [each for each in provenance.get("cautions", ()) if each != _CONTRARY]
    if dead := in_words(np.array(panel.wells, dtype=object)[intake.dead]):
        cautions.append(f"The panel does without {dead}: there was no signal in calibration.")
    if y is not None and np.vdot(intake.scores, (own := link.targets(y)) - own.mean(axis=0)) < 0:
        cautions.append(_CONTRARY)
    provenance |= {"calibration": made, "cautions": cautions}
    return replace(moved(panel, intake, y, prevalence), provenance=provenance, **_genes(intake))


def _remembers(intake: Intake) -> bool:
    """Whether the last calibration's samples still show how this platform behaves."""
    return bool(np.any(intake.panel.model.taught)) and not intake.is_elsewhere


def _unchanged(model: LinearModel, logs: np.ndarray, y: Any) -> np.ndarray:
    """A mask of the genes that lie where earlier calibrations put them, within two errors.

    To forget a sound gene's level costs little, and to pool two lots of primer costs much.
    """
    gaps = logs - model.levels - model.link.targets(y) @ model.effects
    gaps = pd.DataFrame(gaps - row_medians(gaps)[:, None] * model.zero_sum).mean().to_numpy()
    gaps = gaps - np.nanmedian(gaps) * model.zero_sum
    errors = model.spreads * np.sqrt(1 / len(logs) + 1 / np.ravel(model.taught)[0])
    return ~(np.abs(gaps) > 2 * np.hypot(errors, DRIFT))


def _without_repeats(intake: Intake, before: dict[str, Any]) -> Intake:
    reading = intake.reading
    repeats = seen_before(before, reading.raw[:, : len(intake.panel.markers)], reading.scale)
    if repeats.all():
        raise GeneselError(
            f"The panel was already calibrated on these {counted(len(repeats), 'sample')}. To "
            "do that afresh, calibrate the panel that it was made from."
        )
    return intake.take(~repeats)


def _genes(intake: Intake) -> dict[str, Any]:
    """The panel's genes as this platform names them. It does without those that it lacks."""
    identities, places = resolve(intake.data), np.array(intake.strongest_columns)
    places[np.flatnonzero(intake.dead)] = -1
    measured = iter(places)
    return {
        name: tuple(
            described(identities, [place], [gene.role])[0]
            if place >= 0
            else replace(gene, copies=0)
            for gene, place in zip(getattr(intake.panel, name), measured, strict=False)
        )
        for name in GENE_LISTS
    }


def moved(panel: AnyPanel, intake: Intake, y: Any, prevalence: Any = None) -> AnyPanel:
    """The panel with the equation and the ranges of this platform. y is None without outcomes."""
    old, model, reading, genes = panel.assay, panel.model, intake.reading, len(panel.markers)
    groups = np.zeros(len(reading.raw), dtype=int) if y is None else model.link.groups(y)
    again = y is not None and _remembers(intake)
    # Without outcomes, a gene may lie as far from the other samples as its classes do.
    spreads = model.spreads + np.ptp(model.effects, axis=0) / REACH * (y is None)
    raw, unused = reading.raw.copy(), np.tile(intake.dead, (len(groups), 1))
    raw[:, np.flatnonzero(intake.dead)] = np.nan
    old = old.with_limits(raw, reading.scale, groups)
    logs = old.wells(raw, reading.scale, intake.absent | intake.dead)[:, :genes]
    unused[:, :genes] |= wild_values(logs, groups, spreads)
    plain, logs = reading.logs.copy(), np.where(unused[:, :genes], np.nan, logs)
    plain[:, : old.n_wells][unused] = raw[:, : old.n_wells][unused] = np.nan
    # Where no other gene sets the level, the usual values become this platform's own.
    lift = np.nanmedian(plain - logs) if old.normalised_by == "panel" and not again else 0.0
    start = model if again else replace(model, taught=0.0)
    kept = _unchanged(model, logs, y) if again else np.zeros(genes, dtype=bool)
    new, recipe = start.calibrated(logs + lift, y, intake.covariates, prevalence, kept), old.recipe
    if old.normalised_by == "panel":
        recipe = Recipe(recipe.scale, new.levels, recipe.floor * 2**lift, recipe.offset * 2**lift)
    stretch, known = float(np.median(new.spreads / model.spreads)), old.envelope.samples * again
    lost = reading.are_ratios or levels_lost(raw, reading.scale, intake.data.scale == "log")
    assay = replace(
        old,
        scale=reading.scale,
        has_levels=not lost,
        recipe=replace(recipe, thin_to=None),
        limits=old.limits + new.levels - model.levels,
        envelope=old.envelope.moved_to(plain, stretch, new.effects, known, kept),
        pooled=False,
        calibrated=True,
    )
    theirs = assay.ranges_of(raw, reading.scale, groups, unused | intake.absent)
    result = replace(panel, model=new, assay=assay, platform=intake.data.platform, earlier=None)
    # The fewer the samples, the less sure the new levels and spreads, and the wider the ranges.
    stretch *= (1 + 1 / (len(raw) + known)) / (1 + 1 / known if known else 1)
    # The samples' own ranges take over as they grow many, if they have every kind of outcome.
    trust = len(raw) / (len(raw) + DOZEN) * (y is None or len(set(groups)) == len(model.effects))
    ranges = old.ranges.moved(panel.usual, result.usual, stretch, theirs, trust)
    return replace(result, assay=replace(assay, ranges=ranges))
