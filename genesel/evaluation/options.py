"""Checks, before the long work, of what only the steps after it will use."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError, check_count, option
from ..genes.gene_sets import BUILT_IN, load_gene_sets
from ..genes.identifiers import species_of
from ..outcomes.survival import check_horizon
from ..panel.prevalence import class_shares
from ..panel.threshold import Threshold


def check_options(
    data: Dataset,
    identities: pd.DataFrame,
    gene_sets: str | Path = "go",
    permutations: int | None = None,
    prevalence: Any = None,
    horizon: float | None = None,
    **cut_off: Any,
) -> None:
    """Refuse now what the steps after `evaluate` would refuse."""
    if str(gene_sets).lower() not in BUILT_IN:
        load_gene_sets(gene_sets, species_of(identities))
    if permutations is not None:
        check_count(option("permutations"), permutations, 0)
    if horizon is not None and data.time is not None:
        check_horizon(horizon, data.time.max(), data.time_unit)
    Threshold.asked(data.outcome, **cut_off)
    if (positive := cut_off.get("positive")) is not None:
        class_shares(data.labels.astype(str).value_counts(), prevalence, str(positive))
    elif prevalence is not None:
        raise GeneselError(
            f"{option('prevalence')} is for predictive values. Name the class to detect with "
            f"{option('positive')}, or give the prevalence when you predict."
        )
