"""From a score to a risk group and a chance of survival."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from ...dataset import Dataset
from ...errors import GeneselError, option
from ...outcomes.risk_sets import relative_hazard
from ...outcomes.survival import moment, risk_groups
from .base import BRIDGE_PRIOR, Link, target_spread

_OTHER_UNIT = 9  # months and years, the nearest units that sheets often use, are twelvefold apart
RATE_PRIOR = 8  # events: that many show a rate as surely as cohorts' rates agree, to about 35%


@dataclass(frozen=True, eq=False)
class SurvivalLink(Link):
    """The score is the risk, a log hazard ratio, and survival is exp(−H(t) × exp(risk)).

    Attributes
    ----------
    times, hazards : arrays
        The cumulative hazard H of the average training patient, whose risk is zero.
    cut_offs : array of shape (2,)
        The risks that part the training samples into thirds.
    horizon : float
        The time at which `table` gives survival.
    spread : float
        Of the training samples' martingale residuals.
    unit : str
        Of the times, or empty if it is not known.
    """

    kind, noun, fields, bridge = "survival", "survival", ("time", "event"), 20

    times: np.ndarray
    hazards: np.ndarray
    cut_offs: np.ndarray
    horizon: float
    spread: float
    unit: str = ""

    @classmethod
    def fit(
        cls, outcome: Any, scores: np.ndarray, patients: np.ndarray, **found: float
    ) -> tuple[Self, float]:
        risks = scores[:, 0] - scores.mean()
        times, hazards = outcome.baseline(risks, patients)
        cut_offs = np.quantile(risks, [1 / 3, 2 / 3])
        link = cls(times, hazards, cut_offs, outcome.horizon, target_spread(outcome))
        return link, -float(scores.mean())

    def named(self, outcome: Any) -> Self:
        return replace(self, unit=outcome.unit)

    @property
    def rising(self) -> str:
        return "a higher risk"

    def in_own_terms(self, data: Dataset) -> Dataset:
        """A cohort with its times in the panel's unit.

        Where either unit is unknown they are taken to be the same, unless the times are far off.
        """
        if not isinstance(data, Dataset) or data.time is None:
            return data
        if not (data.time_unit and self.unit):
            self._check_unit(data.time.median(), data.name)
        return data.in_unit(self.unit)

    def check_bridge(self, data: Dataset) -> None:
        """Even a unit that was named may be wrong, and would move every patient's survival."""
        self._check_unit(float(np.median(self.outcomes(data)["time"])), data.name)

    def _check_unit(self, median: float, name: str) -> None:
        if not 1 / _OTHER_UNIT < median / self.horizon < _OTHER_UNIT:
            remedy = f"Check the unit, and name it with {option('time_unit')}"
            raise GeneselError(
                f"The panel predicts survival at {moment(self.horizon, self.unit)}, but the median "
                f"time in {name} is {median:g}. "
                f"{remedy if self.unit else 'Give the times in the unit of the training data'}."
            )

    def _events(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each sample's events, and those expected of the average training patient."""
        expected = np.interp(y["time"], self.times, self.hazards)
        return y["event"] & (y["time"] <= self.times[-1]), expected

    def targets(self, y: np.ndarray) -> np.ndarray:
        events, expected = self._events(y)
        surprises = events - expected
        # A surprise that many samples share is their population's, and not their genes'.
        surprises -= surprises.mean() * expected.sum() / (expected.sum() + BRIDGE_PRIOR)
        return surprises[:, None] / self.spread

    def assumed(self, prevalence: Any) -> str:
        share = f"a share of {np.ravel(prevalence)[0]}" if prevalence else "the study's share"
        return f"that {share} of them have the event by {moment(self.horizon, self.unit)}"

    def calibrated(
        self, model: Any, scores: np.ndarray, y: Any, prevalence: Any
    ) -> tuple[Self, float]:
        """The baseline moves towards the samples' rate of events, by more the more they have.

        Without outcomes it stays, or moves to a `prevalence`: the share of events by the horizon.
        """
        if y is None:
            factor = self._factor_for(scores[:, 0], prevalence) if prevalence else 1.0
            return replace(self, hazards=self.hazards * factor), 0.0
        events, usual = self._events(y)
        expected = usual @ relative_hazard(scores[:, 0])
        factor = (events.sum() + RATE_PRIOR) / (expected + RATE_PRIOR)
        return replace(self, hazards=self.hazards * factor), 0.0

    def _factor_for(self, risks: np.ndarray, prevalence: Any) -> float:
        share = pd.to_numeric(np.ravel(prevalence), errors="coerce")
        if len(share) != 1 or not 0 < share[0] < 1:
            raise GeneselError(
                f"For survival, {option('prevalence')} is the share of patients with the event by "
                f"{moment(self.horizon, self.unit)}, such as 0.3, not {prevalence!r}."
            )
        hazards = self._hazard * relative_hazard(risks)
        return brentq(lambda factor: 1 - np.exp(-factor * hazards).mean() - share[0], 0, 1e9)

    def predict(self, scores: np.ndarray, sureness: Any = 1.0) -> np.ndarray:
        """Two columns: the risk, and the log hazard ratio that survival is taken from."""
        return np.c_[scores, scores * sureness]

    def held_out(self, predictions: np.ndarray, calls: np.ndarray, outcome: Any) -> np.ndarray:
        thirds = (np.searchsorted(self.cut_offs, predictions[:, 0]) + 0.5) / 3
        baseline = np.interp(outcome.hazard_times, self.times, self.hazards)
        return np.c_[predictions[:, 0], thirds, relative_hazard(predictions[:, 1:]) * baseline]

    @property
    def _hazard(self) -> float:
        return float(np.interp(self.horizon, self.times, self.hazards))

    def _table(self, predictions: np.ndarray, at_home: bool) -> pd.DataFrame:
        table = pd.DataFrame({"risk": predictions[:, 0]})
        survival = np.exp(-self._hazard * relative_hazard(predictions[:, 1]))
        table["risk_group"] = risk_groups(predictions[:, 0], self.cut_offs) if at_home else None
        table[f"survival_at_{self.horizon:g}"] = survival if at_home else np.nan
        withheld = (
            "The risk ranks these patients among themselves. Risk groups and survival are left "
            "blank until the panel is calibrated here."
        )
        table.attrs["notes"] = [] if at_home else [withheld]
        return table

    def heading(self, column: str) -> str:
        return f"No event by {moment(self.horizon, self.unit)}"

    def describe(self, at_home: bool = True) -> list[str]:
        (low, high), hazard, then = self.cut_offs, self._hazard, moment(self.horizon, self.unit)
        if not at_home:
            return ["The score is the risk, higher being worse. It only ranks your patients."]
        return [
            "The score is the risk: the log hazard ratio to the average training patient. "
            f"Below {low:.4f} it is low, above {high:.4f} high, and between them intermediate.",
            f"The chance of no event by {then} is exp(−{hazard:.4g} × exp(score)).",
        ]

    def formulas(self, scores: list[str], names: list[str]) -> dict[str, str]:
        (low, high), (risk,) = self.cut_offs, scores
        return {
            "risk_group": f'IF({risk}<{low},"low",IF({risk}<={high},"intermediate","high"))',
            f"survival_at_{self.horizon:g}": f"EXP(-{self._hazard}*EXP({risk}))",
        }
