"""What held-out samples say of each claim that the papers make."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..evaluation.metrics import corrected_t
from .mice import CLASSIFIERS as MICE_CLASSIFIERS
from .mice import MRMR_CRITERIA
from .relieff_ga import CONTROLLED, ENSEMBLES, WORKING
from .results import Results

SUPPORTED, CONTRADICTED, UNDECIDED = "supported", "contradicted", "these data cannot tell"
OVERFIT_TOLERANCE = 0.03
JUDGED = (*WORKING, *ENSEMBLES)
FOLD = ["dataset", "number"]
NETWORK = "The network helps"
TWO_STEPS = "Two steps beat ReliefF or PCA alone"
NO_WINNER = "No classifier always wins"
BEATS_MRMR = "MICE beats mRMR with fewer genes"
NOT_OVERFITTED = "MICE's genes are not overfitted"
# A claim, its measure, the method that should win, the one that should lose, the classifiers.
_CONTRASTS = (
    (NETWORK, "Network minus expression alone", "ga-network", "ga", JUDGED),
    (NETWORK, "Network minus as many random genes", "ga-network", "ga-random", CONTROLLED),
    (TWO_STEPS, "ReliefF + GA minus ReliefF alone", "ga", "relieff", JUDGED),
    (TWO_STEPS, "ReliefF + GA minus PCA", "ga", "pca", JUDGED),
    (BEATS_MRMR, "MICE minus mRMR", "mice", tuple(MRMR_CRITERIA), MICE_CLASSIFIERS),
)
Side = tuple[str | Sequence[str], Sequence[str]]  # methods and classifiers to average over


class Estimate(NamedTuple):
    difference: float
    low: float
    high: float


def fold_differences(
    searches: pd.DataFrame, first: Side, second: Side, measure: str = "accuracy"
) -> pd.DataFrame:
    """In each fold of each dataset, the mean `measure` of one side less that of the other."""
    folds = searches[searches["split"] == "fold"]
    folds = folds.assign(
        accuracy=folds["correct"] / folds["tested"],
        log_genes=np.log(folds["n_genes"].astype(float)),
    )
    means = [
        folds[folds["method"].isin(np.atleast_1d(methods)) & folds["classifier"].isin(classifiers)]
        .groupby(FOLD)[[measure, "tested"]]
        .mean()
        for methods, classifiers in (first, second)
    ]
    return means[0].assign(value=means[0][measure] - means[1][measure]).dropna().reset_index()


def pooled(differences: pd.DataFrame, alpha: float = 0.05, counts: bool = True) -> Estimate:
    """The mean over datasets of a difference between folds, with a cautious interval.

    The interval is the widest of three: Nadeau and Bengio's corrected t within the datasets;
    Student's t between them; and, if the measure `counts` samples, the rule of three, since
    folds that all agree would otherwise leave it no width.
    """
    datasets = [part for _, part in differences.groupby("dataset")]
    means = np.array([np.average(part["value"], weights=part["tested"]) for part in datasets])
    within = [corrected_t(part["value"].to_numpy(dtype=float)[np.newaxis]) for part in datasets]
    errors, freedoms = np.array(within).T
    margins = [-np.log(alpha) / differences["tested"].sum() if counts else 0.0]
    if variance := np.sum(errors**2):
        freedom = variance**2 / np.sum(errors**4 / freedoms)  # Welch and Satterthwaite's
        margins.append(np.sqrt(variance) / len(means) * stats.t.isf(alpha / 2, freedom))
    if len(means) > 1:
        margins.append(stats.sem(means) * stats.t.isf(alpha / 2, len(means) - 1))
    return Estimate(means.mean(), means.mean() - max(margins), means.mean() + max(margins))


def evidence(results: Results) -> pd.DataFrame:
    """A row for each measure that bears on a claim, with its interval and what it says."""
    results = results.principal()
    rows = [*_contrasts(results["searches"]), *_no_winner(results), *_mice_genes(results)]
    order = [NETWORK, TWO_STEPS, NO_WINNER, BEATS_MRMR, NOT_OVERFITTED]
    rows.sort(key=lambda row: order.index(row["claim"]))
    columns = ["claim", "measure", "unit", "datasets", *Estimate._fields, "verdict"]
    return pd.DataFrame(rows, columns=columns)


def verdicts(found: pd.DataFrame) -> pd.Series:
    """For each claim in `evidence`: contradicted by any measure, or supported by all of them."""

    def combined(parts: pd.Series) -> str:
        if (parts == CONTRADICTED).any():
            return CONTRADICTED
        return SUPPORTED if (parts == SUPPORTED).all() else UNDECIDED

    return found.groupby("claim", sort=False)["verdict"].agg(combined)


def _contrasts(searches: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for claim, measure, first, second, classifiers in _CONTRASTS:
        differences = fold_differences(searches, (first, classifiers), (second, classifiers))
        if len(differences):
            found = pooled(differences)
            yield _row(claim, measure, "points", differences, found, found.low > 0, found.high < 0)


def _no_winner(results: Results) -> Iterator[dict[str, Any]]:
    """Supported if every classifier is clearly beaten somewhere, allowing for the many looks."""
    searches = results["searches"].query("method == 'ga' and split == 'fold'")
    searches = searches[searches["classifier"].isin(JUDGED)]
    names, datasets = searches["classifier"].unique(), searches["dataset"].unique()
    if len(names) < 2 or len(datasets) < 2:
        return
    alpha = 0.05 / (len(datasets) * (len(names) - 1))
    wins = []
    for first, second in permutations(names, 2):
        differences = fold_differences(searches, ("ga", [first]), ("ga", [second]))
        for _, part in differences.groupby("dataset"):
            wins.append((first, second, pooled(part, alpha).low > 0))
    clear = pd.DataFrame(wins, columns=["winner", "loser", "clear"])
    beaten = clear.groupby("loser")["clear"].any()
    unbeatable = clear.groupby("winner")["clear"].all().any()
    yield {
        "claim": NO_WINNER,
        "measure": f"Classifiers, of {len(names)}, that another clearly beats on some dataset",
        "unit": "count",
        "datasets": len(datasets),
        "difference": beaten.sum(),
        "verdict": _verdict(beaten.all(), unbeatable),
    }


def _mice_genes(results: Results) -> Iterator[dict[str, Any]]:
    searches, mice = results["searches"], ("mice", MICE_CLASSIFIERS)
    ratios = fold_differences(searches, mice, (tuple(MRMR_CRITERIA), MICE_CLASSIFIERS), "log_genes")
    if ratios.empty:
        return
    found = Estimate(*np.exp(pooled(ratios, counts=False)))
    measure = "MICE's number of genes over mRMR's"
    yield _row(BEATS_MRMR, measure, "ratio", ratios, found, found.high < 1, found.low > 1)

    claimed = results["scores"].query("method == 'mice'").groupby("dataset")["ten_fold"].mean()
    gaps = fold_differences(searches, mice, mice)
    gaps["value"] = gaps["dataset"].map(claimed) - gaps["accuracy"]
    found, limit = pooled(gaps), OVERFIT_TOLERANCE
    measure = "10-fold accuracy of the chosen genes minus held-out accuracy"
    yield _row(NOT_OVERFITTED, measure, "points", gaps, found, found.high < limit, found.low > 0)


def _row(
    claim: str,
    measure: str,
    unit: str,
    differences: pd.DataFrame,
    found: Estimate,
    supported: bool,
    contradicted: bool,
) -> dict[str, Any]:
    about = {"claim": claim, "measure": measure, "unit": unit, **found._asdict()}
    datasets = differences["dataset"].nunique()
    return about | {"datasets": datasets, "verdict": _verdict(supported, contradicted)}


def _verdict(supported: bool, contradicted: bool) -> str:
    return SUPPORTED if supported else CONTRADICTED if contradicted else UNDECIDED
