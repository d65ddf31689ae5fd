"""Where one method's held-out predictions go right and wrong."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import auc, roc_curve

from ..engine.result import Evaluation
from ..errors import GeneselError
from ..outcomes import Classes
from ..outcomes.blocks import small_ones_merged
from ..outcomes.intervals import wilson_interval
from ..selection.rivals import z_scores


def _classes(result: Evaluation) -> Classes:
    if not isinstance(result.outcome, Classes):
        raise GeneselError(f"This is for classes, but the outcome is {result.outcome.describe()}.")
    return result.outcome


def confusion(result: Evaluation, method: str, rows: Any = slice(None)) -> pd.DataFrame:
    """Samples of each true class (rows) by their call (columns), averaged over repeats."""
    classes = _classes(result).classes
    calls = result.held_out_predictions(method)[:, rows].argmax(axis=2)
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (np.broadcast_to(result.outcome.strata[rows], calls.shape), calls), 1)
    table = pd.DataFrame(counts / len(calls), classes, classes)
    return result.captioned(table, "confusion", method)


def per_class(result: Evaluation, method: str) -> pd.DataFrame:
    """Each class's sensitivity, with Wilson's interval over patients, and its specificity.

    Samples are weighted as in the headline, so that a batch earns nothing here either.
    """
    outcome, rows = _classes(result), []
    calls = result.held_out_predictions(method).argmax(axis=2)
    for code, name in zip(*[np.unique(each) for each in (outcome.strata, outcome.y)], strict=True):
        member, called = outcome.strata == code, (calls == code).mean(axis=0)
        own, others = (
            weights if (weights := outcome.natural_weights * part).any() else part * 1.0
            for part in (member, ~member)
        )
        sensitivity = np.average(called, weights=own)
        ends = wilson_interval(sensitivity, result.resampling.effective_patients(own))
        specificity = 1 - called @ others / (others.sum() or np.nan)
        rows.append((name, member.sum(), sensitivity, *ends, specificity))
    columns = ["class", "samples", "sensitivity", "low", "high", "specificity"]
    return result.captioned(pd.DataFrame(rows, columns=columns), "per_class", method)


def roc_curves(result: Evaluation, method: str, positive: object = None) -> pd.DataFrame | None:
    """Each class against the rest, averaged over repeats. Two make one curve, the `positive`'s.

    A curve is the mean of those of the cohorts and batches, with the small ones merged. None if
    the samples are all of one class.
    """
    outcome, given = _classes(result), result.ranking(method)
    second = 1 if positive is None else outcome.code_of(positive)
    classes, tables = outcome.classes, []
    blocks = small_ones_merged(outcome.usable_blocks)
    grid, weights = np.linspace(0, 1, 201), outcome.natural_weights
    parts = [(blocks == block) & (weights > 0) for block in np.unique(blocks)]
    for code in [second] if len(classes) == 2 else range(len(classes)):
        member, heights, areas, shares = outcome.strata == code, [], [], []
        for rows, risks in product(parts, given[..., code]):
            if 0 < member[rows].sum() < rows.sum():
                x, y, _ = roc_curve(member[rows], risks[rows], sample_weight=weights[rows])
                heights.append(np.interp(grid, x, y))
                areas.append(auc(x, y))
                shares.append(outcome.weights[rows].sum())
        if not shares:
            continue
        curve = {
            "class": classes[code],
            "auc": np.average(areas, weights=shares),
            "false_positive_rate": np.r_[0, grid],
            "sensitivity": np.r_[0, np.average(heights, 0, shares)],
        }
        tables.append(pd.DataFrame(curve))
    return result.captioned(pd.concat(tables, ignore_index=True), "roc", method) if tables else None


def calibration(result: Evaluation, method: str, bins: int = 5) -> pd.DataFrame:
    """Stated against observed probability, with classes weighted equally as the models assume."""
    outcome, given = _classes(result), result.stated(method)
    weights = np.broadcast_to(outcome.weights[:, np.newaxis], given.shape).ravel()
    happened = np.broadcast_to(outcome.targets, given.shape).ravel()
    slots = np.minimum((given.ravel() * bins).astype(int), bins - 1)
    sums = {"stated": given.ravel() * weights, "observed": happened * weights, "weight": weights}
    totals = pd.DataFrame(sums).groupby(slots).sum().query("weight > 0")
    table = totals[["stated", "observed"]].div(totals["weight"], axis=0)
    table["share"] = totals["weight"] / weights.sum()
    return result.captioned(table.reset_index(drop=True), "calibration", method)


def predictions_of(result: Evaluation, method: str) -> pd.DataFrame:
    """`Evaluation.predictions_of`, with a caption."""
    return result.captioned(result.predictions_of(method), "predicted", method)


def often_wrong(result: Evaluation, method: str) -> pd.DataFrame:
    """The samples that were misclassified in most repeats: candidates for a wrong label."""
    classes, truth = _classes(result).classes, result.outcome.strata
    given = result.held_out_predictions(method)
    wrong = (given.argmax(axis=2) != truth).mean(axis=0)
    mean = given.mean(axis=0)
    is_label = result.outcome.targets == 1
    columns = {
        "sample": result.data.X.index,
        "label": classes[truth],
        "called": classes[np.where(is_label, -1, mean).argmax(axis=1)],
        "share_wrong": wrong,
        "probability_of_label": mean[is_label],
    }
    table = pd.DataFrame(columns)[wrong > 0.5].sort_values(
        "probability_of_label", ignore_index=True
    )
    return result.captioned(table, "often_wrong", method)


def substitutes(result: Evaluation, method: str, log: pd.DataFrame, most: int = 3) -> pd.DataFrame:
    """For each chosen gene, the unchosen genes that follow it most closely over all samples."""
    names = result.data.X.columns
    chosen = names[result.final[method].genes]
    Z = z_scores(log.to_numpy())[0]
    candidates = np.flatnonzero(~log.columns.isin(chosen))
    frequencies, rows = result.frequencies(method), []
    for gene in chosen.intersection(log.columns, sort=False):
        correlations = (Z[:, log.columns.get_loc(gene)] @ Z)[candidates] / len(Z)
        for best in np.argsort(-np.abs(correlations), kind="stable")[:most]:
            other = log.columns[candidates[best]]
            rows.append((gene, other, correlations[best], frequencies[other]))
    table = pd.DataFrame(rows, columns=["gene", "substitute", "correlation", "frequency"])
    return result.captioned(table, "substitutes")
