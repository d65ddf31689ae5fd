"""Time to an event, right-censored, scored by Harrell's C."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..errors import GeneselError, counted, option
from .base import DRIFT, Expected, Outcome, Titled
from .disclosure import enough
from .intervals import Resampling, wilson_interval
from .risk_sets import RiskSets, relative_hazard, survival_array

RISK_GROUPS = ("low", "intermediate", "high")  # thirds of the training samples
FEWEST_EVENTS = 10
DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
# Years, months and days that people quote, each with the step of the grid that goes through it.
_ROUND_TIMES = {1.0: 0.25, 2: 0.5, 3: 0.5, 5: 1, 10: 2, 12: 3, 24: 6, 36: 6, 60: 12, 120: 24}
_ROUND_TIMES |= {180: 30, 365: 182.5, 730: 182.5, 1095: 365, 1825: 365, 3650: 730}
_OWN_LEVEL = 3  # training samples from which a block has a mean risk of its own
_OWN_BASELINE = 20  # and a baseline


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """`y` has the fields event and time. The first column of predictions is the risk.

    A method may give its log hazard ratio as a second column. `held_out` makes the columns the
    risk, its percentile among the training samples, and the cumulative hazard at some times.
    """

    kind, headline, title, noun = "survival", "c_index", "C-index", "outcome"
    rising = "a worse outcome"
    introduction = "the time to an event, with"
    scoring = ("pairs", "wilson", "horizon")
    ranking, ranking_title, useful, ratio = headline, title, 0.6, "hazard ratio"

    unit: str = ""  # of the times, if known
    event_name: str = "event"
    patients: np.ndarray | None = None  # a code for each sample's; without, each is a patient
    given: tuple[float, np.ndarray] | None = None  # a `horizon` and `hazard_times`; see `at`

    @classmethod
    def of(cls, time: np.ndarray, event: np.ndarray, blocks: Any = None, **known: Any) -> Self:
        return cls(survival_array(time, event), blocks, **known)

    def take(self, rows: Any) -> Self:
        patients = None if self.patients is None else self.patients[rows]
        return replace(super().take(rows), patients=patients)

    @property
    def strata(self) -> np.ndarray:
        return np.unique(self.y["event"], return_inverse=True)[1]

    @cached_property
    def targets(self) -> np.ndarray:
        """The null model's martingale residuals, within blocks."""
        return RiskSets(self.y, self.blocks).residuals()[:, None]

    @property
    def target_names(self) -> list[str]:
        return ["risk"]

    @property
    def task(self) -> str:
        event = "the event" if self.event_name == "event" else self.event_name
        return f"predict the time to {event} ({self.describe()})"

    @property
    def inseparable(self) -> bool:
        return self.blocks is not None and not self._has_pairs(self.blocks)

    @cached_property
    def horizon(self) -> float:
        """A round time that a quarter of the samples outlast, with some events still to come."""
        if self.given:
            return self.given[0]
        time = self.y["time"]
        events = time[self.y["event"]] if self.y["event"].any() else time
        limit = min(np.quantile(time, 0.75), np.quantile(events, 0.9))
        one_digit = Context(1, ROUND_DOWN).create_decimal(f"{limit:.12g}")
        return float(max((t for t in _ROUND_TIMES if t <= limit < 3 * t), default=one_digit))

    def grid(self, patients: np.ndarray, horizon: float) -> np.ndarray:
        """Round times from 0, with the events of five patients or more between any two.

        Past the horizon, it ends while five patients are still followed. So a curve on it gives
        away nobody's time, nor the longest follow-up.
        """
        time, event, kept = self.y["time"], self.y["event"], [0.0]
        step = _ROUND_TIMES.get(horizon, horizon / 2) or 1
        # Only a step with an event in it can be kept, but for one that is stretched to the horizon.
        ends = np.ceil(time[event] / step - 1e-9).clip(1) * step
        for end in np.union1d(ends, horizon).round(12):
            if kept[-1] >= horizon and not enough(patients[time >= end]):
                break
            if end and enough(patients[event & (time <= end) & (time > (kept[-1] or -1))]):
                kept.append(end)
            elif end == horizon and kept[-1]:
                kept[-1] = end
        return np.array(kept)

    def baseline(
        self, log_hazard: np.ndarray, patients: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What a panel may store: the `grid`, and at each time the cumulative hazard at risk zero.

        Between the times, the hazard is a straight line. With fewer than five events in all, which
        `check_folds` refuses, there is no grid, and one step goes to the horizon.
        """
        if len(times := self.grid(patients, self.horizon)) < 2:
            times = np.array([0, self.horizon])
        return times, RiskSets(self.y).cumulative_hazard(log_hazard, times) * (times > 0)

    @cached_property
    def hazard_times(self) -> np.ndarray:
        """Where held-out hazards are kept, for any horizon. These times never leave the run."""
        if self.given:
            return self.given[1]
        time, event = self.y["time"], self.y["event"]
        spread = np.quantile(time[event] if event.any() else time, np.linspace(0, 1, 17)[1:])
        return np.unique([0, *spread, self.horizon, time.max()])

    def describe(self) -> str:
        patients = np.arange(len(self.y)) if self.patients is None else self.patients
        events = counted(len(set(patients[self.y["event"]])), self.event_name)
        return f"{events} among {counted(len(set(patients)), 'patient')}"

    def check_folds(self, patients: np.ndarray, n_folds: int) -> None:
        events = len(np.unique(patients[self.y["event"]]))
        if not events:
            raise GeneselError(
                f"There are no events: every sample is censored. Check {option('event')}."
            )
        if events < FEWEST_EVENTS:
            raise GeneselError(
                f"There are too few events to learn from: {counted(events, 'patient')} had one, "
                f"and it takes at least {FEWEST_EVENTS}."
            )
        if events < 2 * n_folds:
            raise GeneselError(
                f"There are too few events for {n_folds} folds, which take two each: {events} "
                f"patients had one. Use {option('folds', events // 2)}."
            )
        if not self._has_pairs(None):
            raise GeneselError(
                f"No patient is known to outlast another, as every event is at the last time, "
                f"{self.y['time'].max():g}. Check {option('time')}."
            )

    def check_given_folds(self, patients: np.ndarray, folds: np.ndarray) -> None:
        self.check_folds(patients, 2)
        if not self._has_pairs(folds):
            raise GeneselError(
                "The C-index compares patients of one fold, and these folds hold no two that can "
                f"be compared, as when one is left out at a time. Use {option('folds', 5)}."
            )

    def _has_pairs(self, blocks: np.ndarray | None) -> bool:
        return bool(RiskSets(self.y, blocks).concordance(np.zeros(len(self.y)))[1].any())

    def _pairs(
        self, predictions: np.ndarray, folds: np.ndarray | None, both: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pairs share a fold, since two models' risks are on different scales, and a block."""
        cells = self.blocks if folds is None else folds + (folds.max() + 1) * self.block_codes
        return RiskSets(self.y, cells).concordance(predictions[:, 0], both)

    def score(self, predictions: np.ndarray, folds: np.ndarray | None = None) -> float:
        """The share of pairs in which the higher risk had the event first; a half with no pair."""
        right, pairs = self._pairs(predictions, folds, both=False)
        return float(right.sum() / pairs.sum()) if pairs.any() else self.chance

    def influence(self, predictions: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        right, pairs = self._pairs(predictions, folds, both=True)
        total = max(pairs.sum(), 1)
        own = 2 * (right - pairs * right.sum() / total) / total
        if folds is None:
            return own
        # A fold holds both ends of its pairs, so its sum would count each of them twice.
        return own - np.bincount(folds, own)[folds] / np.bincount(folds)[folds] / 2

    def estimates(self, predictions: np.ndarray, resampling: Resampling) -> dict[str, float]:
        """The interval is never narrower than that of a share with two trials to each event.

        Folds that train on each other's patients can double the variance, so there it is one.
        """
        score, influence = self.repeated(predictions, resampling.folds)
        pairs = self._pairs(predictions[0], resampling.folds[0], both=False)[1]
        if not pairs.any():
            return self._with_ends(self.headline, score, 0.0, 1.0)
        crossed = resampling.n_folds > 1 and not resampling.by_cohort
        trials = len(np.unique(resampling.patients[pairs > 0])) * (1 if crossed else 2)
        margin = resampling.margin(influence)
        ends = resampling.share_interval(score, trials, margin, self.chance)
        return self._with_ends(self.headline, score, *ends)

    def held_out(
        self, predictions: np.ndarray, trained: Self, fitted: Callable[[], np.ndarray], split: Any
    ) -> np.ndarray:
        """Cut-offs and baselines come from the training samples, of the same block if it has any.

        A risk on a scale of the method's own becomes a log hazard by Cox's model on those samples.
        """
        train, test = split.train, split.test  # a tested patient's other samples are in neither
        given = np.zeros((len(test), predictions.shape[1]))
        given[test], given[train] = predictions, fitted()
        sizes = np.bincount(blocks := self.block_codes, train)
        for column in given.T:
            own = np.bincount(blocks, column * train) / np.maximum(sizes, 1)
            column -= np.where(sizes >= _OWN_LEVEL, own, column[train].mean())[blocks]
        risk, log_hazard = given[:, 0], given[:, -1]
        if given.shape[1] == 1:
            scaled = risk / (risk[train].std() or 1.0)
            slope = RiskSets(trained.y, trained.blocks).cox(scaled[train, None], penalty=0.1)[0]
            log_hazard = slope * scaled

        baselines = np.empty((len(predictions), len(self.hazard_times)))
        sources = np.where(sizes >= _OWN_BASELINE, np.arange(len(sizes)), -1)[blocks[test]]
        for source in np.unique(sources):
            rows = (blocks[train] == source) | (source < 0)
            baseline = RiskSets(trained.y[rows]).cumulative_hazard
            baselines[sources == source] = baseline(log_hazard[train][rows], self.hazard_times)
        ordered = np.sort(risk[train])
        ranks = np.searchsorted(ordered, risk[test]) + np.searchsorted(ordered, risk[test], "right")
        hazards = relative_hazard(log_hazard[test])[:, None] * baselines
        return np.column_stack([predictions[:, 0], ranks / (2 * len(ordered)), hazards])

    def survival(self, held_out: np.ndarray, horizon: float) -> np.ndarray:
        """Each sample's predicted chance of no event by the horizon, from `held_out`'s columns."""
        times = self.hazard_times
        is_short = times[-1] < self.y["time"].max() and self.given
        check_horizon(
            horizon, times[-1], self.unit, "panel's baseline" if is_short else "follow-up"
        )
        shares = [np.interp(horizon, times, knot) for knot in np.eye(len(times))]
        return np.exp(-held_out[:, 2:] @ shares)

    def by_horizon(self, horizon: float) -> tuple[np.ndarray, np.ndarray]:
        """Whether each sample had the event by the horizon, and its weight.

        That is 0 if it was censored before, or else 1 over its chance of being followed so long.
        Each block has its own chances if all are followed to the horizon.
        """
        from scipy import stats  # slow to import, and reading a file does not need it

        time, event = self.y["time"], self.y["event"]
        check_horizon(horizon, time.max(), self.unit)
        happened, weights = event & (time <= horizon), np.zeros(len(time))
        blocks = self.block_codes
        blocks = blocks * np.isin(blocks, blocks[time >= horizon]).all()
        earlier = np.nextafter(np.minimum(time, horizon), -1)
        for block in np.unique(blocks):
            rows = blocks == block
            # At a tied time the event comes first, so that sample could not have been censored.
            ends = np.where(happened, earlier, time)[rows]
            followed = stats.ecdf(stats.CensoredData.right_censored(ends, event[rows])).sf
            weights[rows] = 1 / followed.evaluate(earlier[rows])
        return happened, weights * (happened | (time >= horizon))

    @staticmethod
    def characteristics(data: Any) -> tuple[Titled, Titled]:
        unit = f" ({data.time_unit})" * bool(data.time_unit)
        times = {f"Time to the event or censoring{unit}": data.time}
        times[f"Follow-up without an event{unit}"] = data.time.mask(data.event)
        return times, {f"{data.event_name.capitalize()}s": data.event}

    def to_confirm(self, given: np.ndarray, scores: dict, shares: Any, positive: Any) -> dict:
        return {self.title: ("c_index", scores["c_index"], self.y["event"].mean())}

    def at(self, link: Any) -> Self:
        horizon = link.horizon if link.horizon <= self.y["time"].max() else self.horizon
        times = self.hazard_times.clip(max=max(link.times[-1], horizon))  # it knows none later
        return replace(self, given=(horizon, np.union1d(times, horizon)))

    def adopted(self, predictions: np.ndarray, source: Self, ranking: np.ndarray) -> np.ndarray:
        times = source.hazard_times * DAYS_IN.get(source.unit or self.unit, 1)
        times /= DAYS_IN.get(self.unit or source.unit, 1)
        hazards = [np.interp(self.hazard_times, times, row) for row in predictions[:, 2:]]
        return np.c_[ranking[:, 0], predictions[:, 1], hazards]

    def drift(self, predictions: np.ndarray, resampling: Resampling) -> str:
        """Either the mean risk is off, or a group has twice the third that it was made to hold."""
        if self.horizon <= self.y["time"].max():
            found = self.expected(predictions, None, None, None)
            (seen, _, high), due = found.means(resampling)
            if abs(seen - due) > max(high - seen, DRIFT):
                return f"it expects a {found.what} of {due:.0%}, where {seen:.0%} is observed"
        groups, sizes = np.unique(self.table(predictions[0])["risk_group"], return_counts=True)
        crowded = wilson_interval(share := sizes.max() / len(self.y), len(self.y))[0] > 2 / 3
        how = f"it puts {share:.0%} of the patients at {groups[sizes.argmax()]} risk"
        return how if crowded else ""

    def linear(self, predictions: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(predictions[..., -1:], 1e-300))

    def linear_names(self, positive: object = None) -> dict[int, str]:
        return {0: "Log hazard"}

    def regress(self, X: np.ndarray, blocks: np.ndarray, column: int) -> np.ndarray:
        slopes, covariance = RiskSets(self.y, blocks).cox(X)
        return np.array([slopes, covariance.diagonal()])

    def expected(
        self, predictions: np.ndarray, positive: object, shares: Any, horizon: float | None
    ) -> Expected:
        horizon = self.horizon if horizon is None else horizon
        risks = np.array([1 - self.survival(each, horizon) for each in predictions])
        happened, weights = self.by_horizon(horizon)
        what = f"risk by {moment(horizon, self.unit)}"
        everyone = np.full(len(weights), 1 / len(weights))
        return Expected(what, risks, happened, weights / weights.sum(), everyone)

    @staticmethod
    def unfit_model(model: Any) -> str:
        plain = type(model).__module__.startswith("sklearn.") and not hasattr(model, "estimator")
        return "a survival model, such as genesel.LassoRegressor" * plain

    def table(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        columns = {"time": self.y["time"], "event": self.y["event"], "risk": predictions[:, 0]}
        if predictions.shape[1] > 2:
            columns["risk_group"] = risk_groups(predictions[:, 1])
        return columns


def risk_groups(risk: np.ndarray, cut_offs: Any = (1 / 3, 2 / 3)) -> np.ndarray:
    """The name of each sample's group. A risk on a cut-off is intermediate.

    The default cut-offs are for risks that are given as percentiles.
    """
    return np.array(RISK_GROUPS)[(risk >= cut_offs[0]).astype(int) + (risk > cut_offs[1])]


def moment(time: float, unit: str) -> str:
    """`36 months`, or `time 36` where the unit is not known."""
    return f"{time:g} {unit[:-1] if time == 1 else unit}" if unit else f"time {time:g}"


def check_horizon(horizon: float, last: float, unit: str = "", span: str = "follow-up") -> None:
    """Refuse a time about which the follow-up says nothing."""
    if not (isinstance(horizon, int | float | np.number) and 0 < horizon <= last):
        raise GeneselError(
            f"{option('horizon')} must be a time above 0 and within the {span}, which ends at "
            f"{last:g}, not {horizon!r}. It is in {unit or 'the unit of the times'}."
        )
