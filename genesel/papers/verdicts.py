"""What held-out samples say of each claim that the papers make."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..evaluation import Evaluation
from .published import AUTHORS, FACTS

MARGIN = 0.03  # the least difference in accuracy that we count as useful
SUPPORTED, CONTRADICTED, NO_GAIN = "supported", "contradicted", "no useful gain"
UNDECIDED = "these data cannot tell"
# The other two kernels fail on raw values, and the ensembles are too slow to repeat.
JUDGED = ("tree", "1nn", "3nn", "5nn", "svm-linear", "svm-poly")
_MICE_CLASSIFIERS = ("lda", "qda", "knn", "svm-linear")
_MRMR = ("mrmr-d", "mrmr-q")
_RATIO, _GAP = "MICE's genes over mRMR's", "Their 10-fold check minus held-out accuracy"
_DUEL = " against "
_DUELS = "Classifiers that another clearly beats on some dataset"
CLAIMS = FACTS["claims"]


def contrast(result: Evaluation, first: Sequence[str], second: Sequence[str]) -> dict[str, float]:
    """The mean held-out accuracy of some pipelines less that of others, paired by sample."""
    return _estimate(result, _correct(result, first) - _correct(result, second))


def _correct(result: Evaluation, names: Sequence[str]) -> np.ndarray:
    """The share of the pipelines that call each sample rightly, shaped (repeats, samples)."""
    calls = np.array([result.held_out_predictions(name).argmax(axis=2) for name in names])
    return np.mean(calls == result.outcome.strata, axis=0)


def _estimate(result: Evaluation, values: np.ndarray) -> dict[str, float]:
    n_samples = values.shape[1]
    error, freedom = result.resampling.error((values - values.mean()) / n_samples)
    return {"difference": values.mean(), "error": error, "freedom": freedom, "samples": n_samples}


def contrasts(result: Evaluation, ten_fold: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each measure that one dataset's grid allows, with its standard error."""

    def names(methods: Sequence[str], classifiers: Sequence[str]) -> list[str]:
        return [f"{method}/{classifier}" for method in methods for classifier in classifiers]

    def shared(*methods: str) -> list[str]:
        allowed = _MICE_CLASSIFIERS if "mice" in methods else JUDGED
        return [each for each in allowed if set(names(methods, [each])) <= set(result.methods)]

    def log_genes(pipelines: list[str]) -> np.ndarray:
        sizes = [[len(fit.genes) for fit in result.fits(name)] for name in pipelines]
        return np.log(sizes).mean(axis=0)

    rows = {}
    for measure, claim in CLAIMS.items():
        if (first := claim.get("first")) and (both := shared(first, *claim["second"])):
            rows[measure] = contrast(result, names([first], both), names(claim["second"], both))
    for one, other in permutations(shared("ga"), 2):
        rows[f"{one}{_DUEL}{other}"] = contrast(result, [f"ga/{one}"], [f"ga/{other}"])
    if both := shared("mice", *_MRMR):
        ratios = log_genes(names(["mice"], both)) - log_genes(names(_MRMR, both))
        error, freedom = result.resampling.fold_error(ratios)
        rows[_RATIO] = {"difference": ratios.mean(), "error": error, "freedom": freedom}
    if ten_fold is not None and (both := shared("mice")):
        checked = ten_fold.set_index("classifier").loc[both, "ten_fold"]
        rows[_GAP] = _estimate(result, checked.mean() - _correct(result, names(["mice"], both)))
    columns = ["difference", "error", "freedom", "samples"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="measure"), columns).reset_index()


def pooled(datasets: pd.DataFrame, alpha: float = 0.05) -> dict[str, float]:
    """The mean of some datasets' `difference`, with the widest of three intervals.

    They are the engine's within datasets, Student's t between them, and the rule of three, since
    methods that agree on every sample would otherwise leave it no width.
    """
    differences, errors = datasets["difference"], datasets["error"]
    margins = [-np.log(alpha) / n if (n := datasets["samples"].sum()) else 0.0]
    if variance := (errors**2).sum():
        freedom = variance**2 / (errors**4 / datasets["freedom"]).sum()  # Welch and Satterthwaite's
        margins.append(np.sqrt(variance) / len(datasets) * stats.t.isf(alpha / 2, freedom))
    if len(datasets) > 1:
        margins.append(differences.sem() * stats.t.isf(alpha / 2, len(datasets) - 1))
    mean, most = differences.mean(), 1 if n else np.inf  # only accuracies have `samples`
    low, high = np.clip([mean - max(margins), mean + max(margins)], -most, most)
    return {"difference": mean, "low": low, "high": high}


def evidence(found: pd.DataFrame) -> pd.DataFrame:
    """A verdict on each claim, from the `contrasts` of one dataset or of many."""
    rows = [
        {"by": AUTHORS[claim["paper"]], "claim": claim["claim"], "measure": measure} | row
        for measure, claim in CLAIMS.items()
        for row in _judged(measure, found)
    ]
    columns = ["by", "claim", "verdict", "measure", "unit", "difference", "low", "high", "datasets"]
    return pd.DataFrame(rows, columns=columns).sort_values("by", ascending=False, kind="stable")


def _judged(measure: str, found: pd.DataFrame) -> Iterator[dict[str, Any]]:
    if measure == _DUELS:
        yield from _no_winner(found[found["measure"].str.contains(_DUEL)])
    elif len(datasets := found[found["measure"] == measure]):
        row, unit = pooled(datasets), "points"
        low, high = row["low"], row["high"]
        if measure == _RATIO:
            row, unit = {name: np.exp(value) for name, value in row.items()}, "times"
            rules = {SUPPORTED: high < 0, CONTRADICTED: low > 0}
        elif measure == _GAP:
            rules = {SUPPORTED: high < MARGIN, CONTRADICTED: low > 0}
        else:
            rules = {SUPPORTED: low > 0, CONTRADICTED: high < 0, NO_GAIN: high < MARGIN}
        yield {"verdict": _first(rules), "unit": unit, **row, "datasets": len(datasets)}


def _no_winner(duels: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Supported if every classifier is clearly beaten somewhere, allowing for the many looks."""
    if (n_datasets := duels["measure"].value_counts().max() if len(duels) else 0) < 2:
        return
    winners, losers = duels["measure"].str.split(_DUEL, expand=True).T.to_numpy()
    alpha = 0.05 / (n_datasets * (len(set(losers)) - 1))
    clear = pd.Series([pooled(duels.iloc[[i]], alpha)["low"] > 0 for i in range(len(duels))])
    beaten, unbeatable = clear.groupby(losers).any(), clear.groupby(winners).all()
    verdict = _first({SUPPORTED: beaten.all(), CONTRADICTED: unbeatable.any()})
    unit = f"of {len(beaten)}"
    yield {"verdict": verdict, "unit": unit, "difference": beaten.sum(), "datasets": n_datasets}


def _first(rules: dict[str, Any]) -> str:
    return next((verdict for verdict, holds in rules.items() if holds), UNDECIDED)


def in_words(judged: pd.DataFrame) -> pd.DataFrame:
    """`evidence` for readers, with each figure and its interval as a phrase."""

    def phrase(row: Any) -> str:
        if row.unit not in ("points", "times"):
            return f"{row.difference:.0f} {row.unit}"
        scale, form = (100, "+z.1f") if row.unit == "points" else (1, ".2f")
        mean, low, high = (format(scale * n, form) for n in (row.difference, row.low, row.high))
        return f"{mean} {row.unit} ({low} to {high})".replace("-", "−")

    words = judged[["claim", "verdict"]].rename(columns=str.capitalize).reset_index(drop=True)
    figures = [f"{row.measure}: {phrase(row)}" for row in judged.itertuples()]
    return words.assign(**{"Held-out evidence, with its 95% interval": figures})
