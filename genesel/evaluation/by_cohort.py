"""A method, and each of its genes, cohort by cohort."""

import numpy as np
import pandas as pd
from scipy import special

from ..engine.result import Evaluation
from ..genes import resolve
from ..outcomes import Outcome, Resampling


def by_cohort(result: Evaluation, method: str = "panel") -> pd.DataFrame | None:
    """The held-out score in each cohort and in all, with 95% intervals. None without cohorts.

    The last row is for these cohorts. The interval in `summary` is for the next laboratory.
    """
    if (cohorts := result.data.cohorts) is None:
        return None
    given, rows = result.held_out_predictions(method), {}
    for name in cohorts.unique():
        own = (cohorts == name).to_numpy()
        outcome, rows[str(name)] = result.outcome.take(own), {"samples": own.sum()}
        if len(np.unique(outcome.y)) > 1:
            folds = np.array([pd.factorize(row[own])[0] for row in result.folds])
            resampling = Resampling(folds, result.resampling.patients[own])
            rows[str(name)] |= outcome.estimates(given[:, own], resampling)
    together = result.outcome.estimates(given, result.resampling.observed)
    rows["All cohorts"] = {"samples": len(cohorts)} | together
    table = pd.DataFrame(rows.values(), pd.Index(list(rows), name="cohort"))
    return table.filter(regex=f"^(samples$|{result.outcome.headline}|auc$)")


def reversed_cohorts(
    outcome: Outcome, predictions: np.ndarray, patients: np.ndarray, cohorts: pd.Series
) -> list[str]:
    """The cohorts in which predictions, (repeats, samples, width), clearly run the wrong way.

    That is a negative correlation of their ranks with a target, at a one-sided 2.5% for all
    cohorts and targets together, with the variance doubled as cohorts train on each other.
    """
    scores, found = pd.DataFrame(predictions.mean(axis=0)[:, : outcome.targets.shape[1]]), []
    limit = special.ndtri(0.025 / cohorts.nunique() / scores.shape[1])
    for name, rows in cohorts.groupby(cohorts.to_numpy()).indices.items():
        own = correlations(scores.iloc[rows].rank().to_numpy(), outcome.take(rows)).diagonal()
        if (own * np.sqrt(len(set(patients[rows])) / 2) < limit).any():
            found.append(str(name))
    return found


def gene_consistency(result: Evaluation, method: str = "panel") -> pd.DataFrame | None:
    """Each chosen gene's correlation with the outcome in each cohort. None without cohorts.

    `agree` is the share of cohorts in which it runs the same way as in all together. The genes
    were chosen on these cohorts, so expect less of them in the next.
    """
    if (cohorts := result.data.cohorts) is None:
        return None
    training = result.study.training(np.ones(len(cohorts), dtype=bool), result.random_state)
    genes, outcome = result.final[method].genes, result.outcome
    logs = training.log[:, np.searchsorted(training.columns, genes)]
    overall = correlations(logs, outcome)
    two_classes = overall.shape[1] == 2
    column = np.ones(len(genes), dtype=int) if two_classes else np.abs(overall).argmax(axis=1)
    own = (np.arange(len(genes)), column)
    parts = {str(name): (cohorts == name).to_numpy() for name in cohorts.unique()}
    table = pd.DataFrame(
        {name: correlations(logs[rows], outcome.take(rows))[own] for name, rows in parts.items()}
    )
    agree = (np.sign(table).eq(np.sign(overall[own]), axis=0)).where(table.notna()).mean(axis=1)
    targets = np.asarray(outcome.target_names)[column]
    table.insert(0, "correlation with", targets, allow_duplicates=True)
    table.insert(table.shape[1], "agree", agree.astype(float), allow_duplicates=True)
    named = resolve(result.data).iloc[genes]
    return table.set_axis(pd.Index(named["symbol"].fillna(named["id"]), name="gene"))


def correlations(logs: np.ndarray, outcome: Outcome) -> np.ndarray:
    """Of each gene with each of the outcome's targets, within blocks, over its known values."""
    blocks = np.zeros(len(logs)) if outcome.blocks is None else outcome.blocks
    genes, targets = (
        (table - table.groupby(blocks).transform("mean")).fillna(0).to_numpy()
        for table in map(pd.DataFrame, (logs, outcome.targets))
    )
    lengths = np.sqrt((genes**2).sum(axis=0)[:, None] * (~np.isnan(logs.T) @ targets**2))
    return genes.T @ targets / np.where(lengths > 1e-9, lengths, np.nan)
