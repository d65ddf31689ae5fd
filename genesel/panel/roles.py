"""Which of a panel's genes are markers, and which only balance them: decided here, once."""

import numpy as np
import pandas as pd

from ..cohorts.covariates import Encoder
from ..engine.training import Training
from ..preprocessing.references import BROAD_PROFILE
from .design import Design
from .links import target_spread
from .screen import Screen

BALANCING = "balances the markers"
UNPROVEN = "no clear change of its own"


def gene_roles(
    training: Training, columns: np.ndarray, encoder: Encoder | None = None, *, prior: bool = False
) -> pd.DataFrame:
    """By gene id, how some columns follow the outcome, within blocks and beyond any covariates.

    A `marker` changes by more than the luckiest of all the genes would (see `beyond_luck`). Only a
    marker is given a direction: in `role`, and with its size in `change`. Genes that were named
    beforehand, by `include` or as a `prior` list, were not picked from many, and are tested alone.
    """
    data, steps, outcome = training.data, training.preprocessor, training.outcome

    def test_all() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        covariates = encoder and encoder.transform(data.covariates)
        design = Design.of(data.X, training.groups, batches=training.blocks, covariates=covariates)
        free = ~np.isin(training.columns, columns if prior else training.settings.include)
        screen = Screen(training.log, design, False, np.flatnonzero(~free), free)
        everyone = np.ones(len(data.X), dtype=bool)
        (pool,) = screen.pools(outcome.targets / target_spread(outcome), [everyone], len(free))
        order = np.argsort(pool.columns)
        return pool.effects[:, order], np.sqrt(screen.squares / len(data.X)), pool.is_marker[order]

    places = np.searchsorted(training.columns, columns).clip(max=len(training.columns) - 1)
    tested = test_all() if prior else training.once(("roles", encoder is None), test_all)
    effects, spreads, marker = (
        each[..., places] * (training.columns[places] == columns) for each in tested
    )
    if steps.normalised_by_ != "profile":
        marker &= ~np.isin(columns, steps.references_)
    # Values that came as logs may have another base than 2, so they are given no fold change.
    table = outcome.changes(effects, spreads, steps.scale_ not in ("log", "ratio"))
    if steps.normalised_by_ == "profile" and data.X.shape[1] < BROAD_PROFILE:
        table[["role", "change"]] += ", relative to most of the assay's genes"  # all may have moved
    table.loc[~marker, ["role", "change"]] = BALANCING if marker.any() else UNPROVEN
    if "class" in table:
        table.loc[~marker, ["class", "direction"]] = None, "unchanged"
    return table.assign(marker=marker).set_axis(data.X.columns[columns])
