"""A method, and each of its genes, cohort by cohort."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..dataset import Dataset
from ..engine.result import Evaluation
from ..genes import resolve
from ..genes.identifiers import best_names
from ..outcomes import Outcome


def cohort_rows(data: Dataset) -> dict[Any, np.ndarray]:
    """A mask for each cohort, or one of all samples under None."""
    if data.cohorts is None:
        return {None: np.ones(len(data.X), dtype=bool)}
    return {name: (data.cohorts == name).to_numpy() for name in data.cohorts.unique()}


def by_cohort(result: Evaluation, method: str = "panel") -> pd.DataFrame | None:
    """The held-out score in each cohort and in all, with 95% intervals. None without cohorts.

    The last row is for these cohorts. The interval in `summary` is for the next laboratory.
    """
    if (cohorts := result.data.cohorts) is None:
        return None
    table = scores_by(result, method, cohorts).rename_axis("cohort")
    table.loc["All cohorts"] = pd.Series(result.scores_among(method))
    return result.captioned(table.astype({"samples": int}), "cohorts", method)


def scores_by(result: Evaluation, method: str, parts: pd.Series) -> pd.DataFrame:
    """The headline score and the ranking's, in each part where the outcome varies."""
    rows = {}
    for name in parts.unique():
        own = (parts == name).to_numpy()
        varies = len(np.unique(result.outcome.y[own])) > 1
        scores = result.scores_among(method, own) if varies else {}
        rows[str(name)] = {"samples": own.sum()} | scores
    table = pd.DataFrame(rows.values(), list(rows))
    return table.filter(regex=f"^(samples$|{result.outcome.headline}|{result.outcome.ranking})")


def reversed_cohorts(result: Evaluation, method: str) -> list[str]:
    """The cohorts in which a method's predictions clearly run the wrong way.

    That is a negative correlation of their ranks with a target, at a one-sided 2.5% for all
    cohorts and targets together, with the variance doubled as cohorts train on each other.
    """
    outcome, cohorts, found = result.outcome, cohort_rows(result.data), []
    scores = pd.DataFrame(result.ranking(method).mean(axis=0)[:, : outcome.targets.shape[1]])
    limit = special.ndtri(0.025 / len(cohorts) / scores.shape[1])
    for name, rows in cohorts.items():
        own = correlations(scores[rows].rank().to_numpy(), outcome.take(rows)).diagonal()
        if (own * np.sqrt(len(set(result.resampling.patients[rows])) / 2) < limit).any():
            found.append(str(result.data.name if name is None else name))
    return sorted(found)


def gene_consistency(result: Evaluation, method: str = "panel") -> pd.DataFrame | None:
    """Each chosen gene's correlation with the outcome in each cohort. None without cohorts.

    `agree` is the share of cohorts in which it runs the same way as in all together. The genes
    were chosen on these cohorts, so expect less of them in the next.
    """
    if result.data.cohorts is None:
        return None
    training, genes, outcome = result.training, result.final[method].genes, result.outcome
    genes = genes[np.isin(genes, training.columns)]  # a signature may read one that was set aside
    logs = training.log[:, np.searchsorted(training.columns, genes)]
    overall = correlations(logs, outcome)
    two_classes = overall.shape[1] == 2
    column = np.ones(len(genes), dtype=int) if two_classes else np.abs(overall).argmax(axis=1)
    own = (np.arange(len(genes)), column)
    parts = cohort_rows(result.data).items()
    table = pd.DataFrame({str(k): correlations(logs[r], outcome.take(r))[own] for k, r in parts})
    agree = (np.sign(table).eq(np.sign(overall[own]), axis=0)).where(table.notna()).mean(axis=1)
    targets = np.asarray(outcome.target_names)[column]
    table.insert(0, "correlation with", targets, allow_duplicates=True)
    table.insert(table.shape[1], "agree", agree.astype(float), allow_duplicates=True)
    table.index = pd.Index(best_names(resolve(result.data)).iloc[genes], name="gene")
    return result.captioned(table, "consistency", method)


def correlations(logs: np.ndarray, outcome: Outcome) -> np.ndarray:
    """Of each gene with each of the outcome's targets, within blocks, over its known values."""
    genes, targets = (
        (table - table.groupby(outcome.block_codes).transform("mean")).fillna(0).to_numpy()
        for table in map(pd.DataFrame, (logs, outcome.targets))
    )
    lengths = np.sqrt((genes**2).sum(axis=0)[:, None] * (~np.isnan(logs.T) @ targets**2))
    return genes.T @ targets / np.where(lengths > 1e-9, lengths, np.nan)
