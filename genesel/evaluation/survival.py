"""Survival curves, hazard ratios and accuracy at a horizon.

These take a table with a row for each patient: `time`, `event`, and as each needs `risk`,
`risk_group` and `survival_at_<horizon>`. Patients are compared within any `block` and `fold`.
The unit of time is `attrs["unit"]`, which is handed on to the tables that are drawn. Given None
for a table, as where the outcome is no survival, they give None.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..engine.result import Evaluation
from ..errors import GeneselError, listing, option
from ..outcomes import Outcome, Survival
from ..outcomes.disclosure import FEWEST, enough
from ..outcomes.intervals import Z, wilson_interval
from ..outcomes.risk_sets import RiskSets
from ..outcomes.survival import RISK_GROUPS, check_horizon, moment, risk_groups
from ..plots.captions import captioned, passes_none
from ..selection.regression import checked_outcome
from .controls import Control, Run

_SURVIVAL = "survival_at_"
_EVENTS_PER_GROUP = 15


def risk_table(
    result: Evaluation, method: str = "panel", horizon: float | None = None
) -> pd.DataFrame:
    """Each patient's held-out risk, risk group and predicted survival, in the first repeat.

    The groups' cut-offs and the baseline hazard come from each fold's training samples. A patient
    with several samples is represented by the first. Where cohorts are left out in turn, or a
    frozen panel's risks have drifted, the groups are thirds of each cohort: shared cut-offs would
    sort the laboratories, and not the patients.
    """
    outcome = _survival(result.outcome)
    horizon = outcome.horizon if horizon is None else horizon
    given = result.held_out_predictions(method)[0]
    table = _table(Run(outcome, result.folds[0], given, [])).set_axis(result.data.X.index)
    table[f"{_SURVIVAL}{horizon:g}"] = outcome.survival(given, horizon)
    table.attrs["unit"] = outcome.unit
    table = table[~pd.Index(result.resampling.patients).duplicated()].rename_axis("sample")
    cohorts = result.data.cohorts
    if result.design == "cohorts" or (method == "panel" and getattr(result, "drifts", None)):
        risks = table.assign(cohort=cohorts).groupby(["cohort", "fold"], dropna=False)["risk"]
        places = (risks.rank() - 0.5) / risks.transform("size")
        table["risk_group"] = risk_groups(places.to_numpy())
        table.attrs["groups"] = " The groups are thirds of each cohort, not set by fixed cut-offs."
    return _captioned(table, table, "risk_table", horizon)


def _captioned(table: pd.DataFrame, made: pd.DataFrame, entry: str, horizon: float = 0) -> Any:
    unit = made.attrs["unit"] = table.attrs.get("unit", "")
    words = {"horizon": moment(horizon, unit), "column": f"{_SURVIVAL}{horizon:g}"}
    words["groups"] = table.attrs.get("groups", "")
    return captioned(made, entry, public=True, unit=unit.capitalize() or "Time", **words)


def _survival(outcome: Outcome) -> Survival:
    if not isinstance(outcome, Survival):
        raise GeneselError(
            f"This takes survival data: give {option('time')} and {option('event')}."
        )
    return outcome


def _table(run: Run) -> pd.DataFrame:
    blocks = {} if run.outcome.blocks is None else {"block": run.outcome.blocks}
    return pd.DataFrame({"fold": run.folds} | blocks | run.outcome.table(run.predictions))


@passes_none
def kaplan_meier(table: pd.DataFrame, by: str = "risk_group", coarse: bool = False) -> pd.DataFrame:
    """A row for each group and time: survival with a 95% interval, and the numbers at risk.

    `coarse` is for publishing. It keeps only the survival at round times, each after five more of
    the group's patients had the event and while five are still followed. A group may have none.

    Examples
    --------
    >>> table = pd.DataFrame({"time": [1, 2, 3, 4], "event": [1, 0, 1, 0], "risk_group": "low"})
    >>> kaplan_meier(table)["survival"].tolist()
    [0.75, 0.75, 0.375, 0.375]
    """
    outcome, (names, codes) = _outcome(table), _groups(table, by)
    groups = [outcome.take(codes == code) for code in range(len(names))]
    curves = [_coarse(own, outcome.horizon) if coarse else _curve(own.y) for own in groups]
    stacked = pd.concat(curves, keys=names, names=["group", None])
    entry = "survival_by_group" if coarse else "risk_groups"
    return _captioned(table, stacked.reset_index(0).reset_index(drop=True), entry)


def _coarse(group: Survival, horizon: float) -> pd.DataFrame:
    patients, curve = np.arange(len(group.y)), _curve(group.y)
    times = [t for t in group.grid(patients, horizon)[1:] if enough(patients[group.y["time"] >= t])]
    rows = np.searchsorted(curve["time"], times, side="right") - 1
    return curve.loc[rows, "time":"high"].assign(time=np.array(times))


def _curve(y: np.ndarray) -> pd.DataFrame:
    curve = stats.ecdf(stats.CensoredData.right_censored(y["time"], ~y["event"])).sf
    with warnings.catch_warnings():  # there is no interval where survival is 0 or 1
        warnings.simplefilter("ignore", RuntimeWarning)
        ends = curve.confidence_interval(method="log-log")
    times, places, leaving = np.unique(y["time"], return_inverse=True, return_counts=True)
    events = np.bincount(places, y["event"]).astype(int)
    steps = {"survival": curve, "low": ends.low, "high": ends.high}
    table = pd.DataFrame({"time": times} | {k: step.evaluate(times) for k, step in steps.items()})
    at_risk = leaving[::-1].cumsum()[::-1]
    return table.assign(at_risk=at_risk, events=events, censored=leaving - events)


@passes_none
def hazard_ratios(table: pd.DataFrame, by: str = "risk_group") -> pd.DataFrame:
    """Cox's hazard ratio of each group to the first, and of one standard deviation of `risk`.

    Each has a 95% interval. A group without an event has no ratio.
    """
    outcome, (names, codes) = _outcome(table), _groups(table, by)
    y, rows = outcome.y, np.full((len(names), 2), np.nan)
    events = np.bincount(codes, y["event"]).astype(int)
    if events[0]:
        kept, others = events[codes] > 0, np.flatnonzero(events)[1:]
        blocks = _cells(table, "block")[kept]
        rows[others] = _cox(RiskSets(y[kept], blocks), codes[kept, None] == others)
        rows[0] = 0, np.nan
    counts = {"patients": np.bincount(codes), "events": events}
    if "risk" in table:
        cells, risk = _cells(table, "block", "fold"), pd.Series(_numbers(table, "risk"))
        risk -= risk.groupby(cells).transform("mean")
        spread = (risk**2).groupby(_cells(table, "fold")).transform("mean") ** 0.5
        scaled = (risk / spread.where(spread > 0, 1)).to_numpy()
        rows = np.r_[rows, _cox(RiskSets(y, cells), scaled[:, None])]
        names = [*names, "per standard deviation of risk"]
        counts = {name: np.r_[each, each.sum()] for name, each in counts.items()}
    logs, margins = rows[:, 0], _quantile(table) * rows[:, 1]
    ratios = {"hazard_ratio": logs, "low": logs - margins, "high": logs + margins}
    columns = counts | {name: np.exp(values) for name, values in ratios.items()}
    return _captioned(table, pd.DataFrame(columns, pd.Index(names, name="group")), "hazard_ratios")


def _cox(risk_sets: RiskSets, X: np.ndarray) -> np.ndarray:
    """Log hazard ratios beside their standard errors; NaN where the data leave one unbounded."""
    weights, covariance = risk_sets.cox(X.astype(float))
    errors = np.sqrt(np.abs(np.diagonal(covariance)))
    return np.where(errors[:, None] < 10, np.c_[weights, errors], np.nan)


def log_rank(table: pd.DataFrame, by: str = "risk_group") -> tuple[float, float]:
    """The log-rank χ² and its textbook p-value, for groups that were made without these outcomes.

    That suits a frozen panel on a new cohort. For cross-validation, see `shuffled_log_rank`.
    """
    excess, covariance = _excess_events(table, by)
    freedom = np.linalg.matrix_rank(covariance, 1e-8, hermitian=True)
    chi2 = float(excess @ np.linalg.pinv(covariance, 1e-10, hermitian=True) @ excess)
    return (chi2, float(stats.chi2.sf(chi2, freedom))) if freedom else (0.0, 1.0)


def shuffled_log_rank(shuffles: Control) -> float:
    """The share of runs whose risk groups part as clearly as the real run's, in the right order.

    `shuffles` is the result of `permutation_test`. The statistic is the log-rank test for trend.
    """
    _survival(shuffles.real.outcome)
    trends = np.array([_trend(_table(run)) for run in (shuffles.real, *shuffles.runs)])
    return float(np.mean(trends >= trends[0] - 1e-9))


@passes_none
def trend_test(shuffles: Control) -> pd.DataFrame:
    """`shuffled_log_rank` as a table of one row."""
    row = {"shuffles": len(shuffles.runs), "p_value": shuffled_log_rank(shuffles)}
    return captioned(pd.DataFrame([row]), "trend_test")


def _trend(table: pd.DataFrame) -> float:
    excess, covariance = _excess_events(table, "risk_group")
    steps = np.array([RISK_GROUPS.index(name) for name in _groups(table, "risk_group")[0]])
    return float(steps @ excess / np.sqrt(max(steps @ covariance @ steps, 1e-8)))


def _excess_events(table: pd.DataFrame, by: str) -> tuple[np.ndarray, np.ndarray]:
    """Each group's events beyond its share of those at risk, and their covariance."""
    y, (names, codes), blocks = _outcome(table).y, _groups(table, by), _cells(table, "block")
    excess, covariance = np.bincount(codes, y["event"]), np.zeros((len(names),) * 2)
    for block in range(blocks.max() + 1):
        own = y[blocks == block]
        times, places = np.unique(own["time"], return_inverse=True)
        leaving = np.zeros((len(times), len(names)))
        np.add.at(leaving, (places, codes[blocks == block]), 1)
        at_risk, events = leaving[::-1].cumsum(axis=0)[::-1], np.bincount(places, own["event"])
        totals = at_risk.sum(axis=1)
        shares, spread = at_risk / totals[:, None], events * (totals - events)
        spread /= np.maximum(totals - 1, 1)
        excess -= events @ shares
        covariance += np.diag(spread @ shares) - (shares.T * spread) @ shares
    return excess, covariance


@passes_none
def at_horizon(table: pd.DataFrame, horizon: float | None = None) -> pd.DataFrame:
    """How well the event by a horizon is predicted, with 95% intervals.

    The rows are `auc`; `brier`, the mean squared error of the predicted chance; `brier_reference`,
    that of giving everyone their block's own rate; and the `observed` and `predicted` share of
    events. Patients are weighted for censoring. Without predicted survival there is only `auc`.
    """
    outcome, horizon = _outcome(table), _horizon(table, horizon)
    happened, weights = outcome.by_horizon(horizon)
    rows = {"auc": _auc(table, happened, weights)}
    if (column := f"{_SURVIVAL}{horizon:g}") in table:
        chance, blocks = 1 - _numbers(table, column), _cells(table, "block")
        rates = np.bincount(blocks, weights * happened) / np.bincount(blocks, weights).clip(1e-12)
        errors = {"brier": happened - chance, "brier_reference": happened - rates[blocks]}
        averaged = {name: each**2 for name, each in errors.items()} | {"observed": happened}
        for name, values in averaged.items():
            mean = np.average(values, weights=weights)
            margin = Z * np.linalg.norm(weights * (values - mean)) / weights.sum()
            rows[name] = mean, max(mean - margin, 0), min(mean + margin, 1)
        rows["predicted"] = chance.mean(), np.nan, np.nan
    scores = pd.DataFrame.from_dict(rows, "index", columns=["estimate", "low", "high"])
    scores = scores.assign(horizon=horizon).rename_axis("measure")
    return _captioned(table, scores, "horizon", horizon)


def _auc(table: pd.DataFrame, happened: np.ndarray, weights: np.ndarray) -> tuple[Any, Any, Any]:
    """The chance that a patient with the event by then has a higher risk than one without."""
    known = weights > 0
    happened, weights = happened[known], weights[known]
    cells, risk = _cells(table, "block", "fold")[known], _numbers(table, "risk")[known]
    right, pairs = np.zeros((2, len(risk)))
    for cell in np.unique(cells):
        for side, sign in ((happened, 1), (~happened, -1)):
            own, other = (cells == cell) & side, (cells == cell) & ~side
            order = np.argsort(sign * risk[other])
            ordered, below = sign * risk[other][order], np.r_[0, weights[other][order].cumsum()]
            ends = [np.searchsorted(ordered, sign * risk[own], end) for end in ("left", "right")]
            right[own] = weights[own] * below[ends].mean(axis=0)
            pairs[own] = weights[own] * below[-1]
    if not pairs.any():
        return np.nan, np.nan, np.nan
    auc = min(right.sum() / pairs.sum(), 1.0)
    margin = _quantile(table) * np.linalg.norm(2 * (right - auc * pairs) / pairs.sum())
    low, high = wilson_interval(auc, 3 / (1 / happened.sum() + 1 / (~happened).sum()))
    return auc, max(min(low, auc - margin), 0), min(max(high, auc + margin), 1)


@passes_none
def horizon_calibration(table: pd.DataFrame, horizon: float | None = None) -> pd.DataFrame:
    """The predicted chance of the event by a horizon, beside the observed, in up to 10 groups."""
    horizon = _horizon(table, horizon)
    chance = 1 - _numbers(table, f"{_SURVIVAL}{horizon:g}")
    events = np.count_nonzero(_outcome(table).by_horizon(horizon)[0])
    n_groups = min(max(int(events) // _EVENTS_PER_GROUP, 3), 10, len(table) // FEWEST)
    shares = np.linspace(0, 1, n_groups + 1)[1:-1]
    groups = table.assign(risk_group=np.searchsorted(np.quantile(chance, shares), chance))
    risks = risk_by_group(groups, horizon).drop(columns="events").reset_index(drop=True)
    return _captioned(table, risks, "horizon_calibration", horizon)


@passes_none
def risk_by_group(
    table: pd.DataFrame, horizon: float | None = None, by: str = "risk_group"
) -> pd.DataFrame:
    """Each group's chance of the event by a horizon: as predicted, and as observed with its 95%
    interval. The observed chance is one less the Kaplan–Meier curve.
    """
    y, horizon, (names, codes) = _outcome(table).y, _horizon(table, horizon), _groups(table, by)
    check_horizon(horizon, y["time"].max(), table.attrs.get("unit", ""))
    chance, rows = 1 - _numbers(table, f"{_SURVIVAL}{horizon:g}"), []
    for code in range(len(names)):
        own = y[codes == code]
        past = _curve(own).query("time <= @horizon")[["survival", "high", "low"]].to_numpy()
        observed = 1 - past[-1] if len(past) else np.array([0, np.nan, np.nan])
        if own["time"].max() < horizon and observed[0] < 1:  # nobody was followed so long
            observed[:] = np.nan
        elif observed[0] in (0, 1):
            known = np.sum(own["event"] | (own["time"] >= horizon))
            observed[1:] = wilson_interval(observed[0], known)
        events = np.sum(own["event"] & (own["time"] <= horizon))
        rows.append((horizon, len(own), events, chance[codes == code].mean(), *observed))
    columns = ["horizon", "patients", "events", "predicted", "observed", "low", "high"]
    risks = pd.DataFrame(rows, pd.Index(names, name="group"), columns)
    return _captioned(table, risks, "risk_by_group", horizon)


def _quantile(table: pd.DataFrame) -> float:
    """Standard errors to each side. Folds train on each other, which can double a variance."""
    return Z * np.sqrt(2) if _cells(table, "fold").any() else Z


def _horizon(table: pd.DataFrame, horizon: float | None) -> float:
    if horizon is not None:
        return horizon
    given = [name for name in map(str, table.columns) if name.startswith(_SURVIVAL)]
    return float(given[0].removeprefix(_SURVIVAL)) if given else _outcome(table).horizon


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table or table.empty:
        raise GeneselError(
            f"This takes a table of patients with a column {name!r}. It has {len(table):,} rows, "
            f"and the columns {listing(table.columns, 10)}."
        )
    if (blank := table[name].isna()).any():
        raise GeneselError(f"{name!r} is blank for {listing(table.index[blank])}. Drop those rows.")
    return table[name]


def _numbers(table: pd.DataFrame, name: str) -> np.ndarray:
    return _column(table, name).to_numpy(dtype=float)


def _outcome(table: pd.DataFrame) -> Survival:
    y = pd.DataFrame({name: _column(table, name).to_numpy() for name in ("event", "time")})
    return Survival(checked_outcome(None, y), _cells(table, "block"), table.attrs.get("unit", ""))


def _cells(table: pd.DataFrame, *names: str) -> np.ndarray:
    keys = [name for name in names if name in table]
    if not keys:
        return np.zeros(len(table), dtype=int)
    return table.groupby(keys, dropna=False, observed=True).ngroup().to_numpy()


def _groups(table: pd.DataFrame, by: str) -> tuple[list[Any], np.ndarray]:
    """The groups' names, from low risk to high or else sorted, and each patient's place in them."""
    column = _column(table, by)
    names = list(pd.factorize(column, sort=True)[1])
    if set(names) <= set(RISK_GROUPS):
        names.sort(key=RISK_GROUPS.index)
    return names, pd.Index(names).get_indexer(column)
