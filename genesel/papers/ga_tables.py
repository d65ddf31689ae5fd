"""The tables that only ReliefF + GA has: the ranking, the generations and the genes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..dataset import Dataset
from . import published
from .datasets import find_row
from .splits import Search

CURVE_POINTS = 300


class Outcome(NamedTuple):
    """A search, with the GA's history and gene frequencies if it ran to its last generation."""

    search: Search
    history: pd.DataFrame | None
    frequencies: np.ndarray | None


def thinned(weights: pd.Series) -> pd.DataFrame:
    """Enough points to draw the sorted weights, closest together where the curve is steepest."""
    ranks = np.unique(np.ceil(np.linspace(1e-6, 1, CURVE_POINTS) ** 2 * len(weights)).astype(int))
    return pd.DataFrame({"rank": ranks, "weight": weights.to_numpy()[ranks - 1]})


def generations(outcomes: list[Outcome]) -> pd.DataFrame:
    """The best and the mean fitness in each generation, averaged over a classifier's runs."""
    histories = [
        history.assign(classifier=search.classifier)
        for search, history, _ in outcomes
        if history is not None and search.method == "ga"
    ]
    if not histories:
        return pd.DataFrame()
    by_generation = pd.concat(histories).groupby(["classifier", "generation"], sort=False)
    return by_generation.mean().reset_index()


def pool_genes(data: Dataset, pool: np.ndarray, outcomes: list[Outcome]) -> pd.DataFrame:
    """ReliefF's pool, with how often the GA held each gene with the true and with shuffled labels.

    Both frequencies come from the same classifiers, and from equally many runs.
    """
    on_all = [outcome for outcome in outcomes if outcome.search.split.kind == "all"]
    paired = {search.classifier for search, *_ in on_all if search.method == "ga-no-signal"}
    table = pd.DataFrame({"gene": data.X.columns[pool], "relieff_rank": np.arange(len(pool)) + 1})
    for column, method in (("frequency", "ga"), ("no_signal", "ga-no-signal")):
        runs = [
            frequencies
            for search, _, frequencies in on_all
            if search.method == method and search.classifier in paired and frequencies is not None
        ]
        table[column] = np.mean(runs, axis=0) if runs else np.nan
    for search, *_ in on_all:
        if (search.method, search.classifier, search.facts["run"]) == ("ga", "svm-linear", 0):
            table["in_svm_subset"] = np.isin(pool, search.genes).astype(int)
    return table


def named_genes(
    data: Dataset,
    identities: pd.DataFrame,
    weights: pd.Series,
    pools: dict[str, np.ndarray],
    genes: pd.DataFrame,
) -> pd.DataFrame:
    """Where each gene that the paper names stands here, by the probe that ReliefF ranks highest."""
    row, named = find_row(data), published.table("relieff_ga_genes")
    if not row or row.paper != "relieff-ga":
        return pd.DataFrame()
    probes = pd.DataFrame(
        {
            "symbol": identities["symbol"].to_numpy()[weights.index],
            "gene": data.X.columns[weights.index],
            "relieff_rank": np.arange(len(weights)) + 1,
        }
    )
    if "network" in pools:
        probes["in_network_pool"] = weights.index.isin(pools["network"]).astype(int)
    ranked = genes[["gene", "frequency"]].assign(
        frequency_rank=genes["frequency"].rank(ascending=False, method="min")
    )
    best = probes.dropna(subset="symbol").drop_duplicates("symbol").astype({"symbol": str})
    best = best.merge(ranked, on="gene", how="left")
    return named[named["row"] == row.label].merge(best, on="symbol", how="left")
