"""A frozen panel on a labelled Dataset, each of whose cohorts is a laboratory of its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..outcomes import Outcome
from ..outcomes.blocks import effects_within
from ..panel.intake import Intake
from ..panel.links.base import target_spread
from .by_cohort import cohort_rows

DRAWS = 20


def sample_order(masks: Iterable[np.ndarray]) -> np.ndarray:
    """What puts rows that were stacked mask by mask back in the samples' order."""
    return np.argsort(np.concatenate(list(map(np.flatnonzero, masks))))


@dataclass(frozen=True, eq=False)
class Applied:
    """Arrays have a row for each of the `intake`'s samples, scored or not."""

    intake: Intake

    @cached_property
    def rows(self) -> list[np.ndarray]:
        return list(cohort_rows(self.intake.data).values())

    @cached_property
    def parts(self) -> list[Intake]:
        return [self.intake if rows.all() else self.intake.take(rows) for rows in self.rows]

    def each(self, name: str, parts: list[Intake] | None = None) -> np.ndarray:
        """An Intake's array of that name, with every cohort judged alone."""
        stacked = np.concatenate([getattr(part, name) for part in parts or self.parts])
        return stacked[sample_order(self.rows)]

    @cached_property
    def called(self) -> np.ndarray:
        return self.each("reasons") == ""

    @cached_property
    def barred(self) -> np.ndarray:
        """A mask of the samples that can be ranked, but get no call before calibration."""
        return np.select(self.rows, [bool(part.barrier) for part in self.parts], False)

    def held_out(self, outcome: Outcome, scored: Any, parts: Any = None) -> np.ndarray:
        """The predictions for the `scored` samples, whose outcome this is."""
        parts, calls = parts or self.parts, np.where(self.called, self.each("calls", parts), -1)
        given = self.each("predictions", parts)[scored]
        found = [p.panel.model.link.held_out(given, calls[scored], outcome) for p in parts]
        return np.select([rows[scored, None] for rows in self.rows], found)

    def calibrated(
        self, outcome: Outcome, scored: Any, codes: np.ndarray, size: int, seed: int
    ) -> list[np.ndarray]:
        """`held_out` after each draw of patients to calibrate on, in every cohort that has enough.

        A patient who calibrated is scored by the first calibration that they had no part in.
        `codes` says whose each scored sample is.
        """
        panel: Any = self.intake.panel
        y, rng = panel.model.link.outcomes(self.intake.data), np.random.default_rng(seed)
        patients, usable = np.full(len(y), -1), scored & self.called
        patients[scored] = codes
        draws = [self._bridges(y, patients, rows & usable, size, rng) for rows in self.rows]
        left = [part for part, own in zip(self.parts, draws, strict=True) if not own.any()]
        if len(left) == len(draws) or any(part.barrier for part in left):
            return []

        def moved(part: Intake, rows: np.ndarray, drawn: np.ndarray) -> Intake:
            if not drawn.any():
                return part
            return part.for_panel(panel.moved(part.take(drawn[rows]), y[drawn]))

        tried = (list(map(moved, self.parts, self.rows, each)) for each in zip(*draws, strict=True))
        given = np.array([self.held_out(outcome, scored, parts) for parts in tried])
        drawn = np.any(draws, axis=0)[:, scored]
        spare = given[drawn.argmin(axis=0), np.arange(drawn.shape[1])]
        return list(np.where(drawn[..., None], spare, given))

    def _bridges(
        self, y: np.ndarray, patients: np.ndarray, usable: np.ndarray, size: int, rng: Any
    ) -> np.ndarray:
        """Masks of the samples of `size` patients, of each class if any; empty if too few."""
        codes = self.intake.panel.model.link.groups(y)
        pools = [np.unique(patients[usable & (codes == code)]) for code in np.unique(codes[usable])]
        varies = len(np.unique(y[usable])) > 1
        if not (varies and min(map(len, pools)) >= 1.5 * size and size * len(pools) > 1):
            return np.zeros((DRAWS, len(y)), dtype=bool)
        drawn = ([rng.choice(pool, size, replace=False) for pool in pools] for _ in range(DRAWS))
        return np.array([np.isin(patients, each) & usable for each in drawn])

    def table(self, prevalence: Any) -> pd.DataFrame:
        """`predict`'s columns, with nothing withheld but across a barrier."""
        panel: Any = self.intake.panel
        tables = [panel.calls(part, prevalence) for part in self.parts]
        for place, part in enumerate(self.parts):
            if part.barrier:
                reason = "no call is made before calibration"
                tables[place] = tables[place][["sample"]].assign(refused=reason)
        return pd.concat(tables).iloc[sample_order(self.rows)].reset_index(drop=True)

    def genes(self, scored: np.ndarray) -> pd.DataFrame:
        """Each gene's effect here beside its effect in training, and its shift, in log2.

        The effect is the gap between the classes in which the gene was highest and lowest, or
        the change that goes with one standard deviation of the outcome.
        """
        panel, rows = self.intake.panel, scored & self.called
        data, link = self.intake.data.take(rows), panel.model.link
        outcome = link.outcome_of(data)
        logs = pd.DataFrame(self.each("comparable")[rows])
        targets, then = outcome.targets / target_spread(outcome), panel.effects
        now = effects_within(targets, (logs - logs.mean()).fillna(0).to_numpy(), outcome.blocks)
        now[~targets.any(axis=0)], now[:, logs.isna().all()] = np.nan, np.nan
        expected = link.targets(link.outcomes(data)) @ then
        shifts = (logs - expected).mean() - panel.model.levels
        shifts -= shifts.median() * (panel.assay.normalised_by == "panel")
        names = outcome.target_names
        table: dict[str, Any] = {"log2 change with": f"one standard deviation of {names[0]}"}
        if len(then) > 1:
            ends = then.argsort(axis=0)[[0, -1]]
            ends = np.sort(ends, axis=0) if len(then) == 2 else ends
            then, now = (np.diff(np.take_along_axis(each, ends, 0), axis=0) for each in (then, now))
            table = {"log2 change in": [f"{names[high]} over {names[low]}" for low, high in ends.T]}
        table |= {"relative to": "the other genes"} if panel.is_relative else {}
        table |= {"in training": then[0], "here": now[0], "shift": shifts.to_numpy()}
        return pd.DataFrame(table, pd.Index([g.symbol or g.id for g in panel.markers], name="gene"))
