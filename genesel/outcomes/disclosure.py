"""The one rule for all that leaves a run's folder: nothing describes fewer than five patients.

`patients` is always each sample's patient, so that more samples of one patient count for nothing.
"""

from typing import Any

import numpy as np
import pandas as pd

FEWEST = 5


def too_few(count: Any) -> Any:
    """Whether so many patients may not be described. A count of none describes nobody."""
    return (count > 0) & (count < FEWEST)


def enough(patients: Any) -> bool:
    """Whether the samples of these patients may be described together."""
    return len(set(patients)) >= FEWEST


def patients_in(patients: np.ndarray, *columns: pd.Series) -> pd.Series:
    """How many patients have each level of a column, or each combination of several."""
    return pd.Series(patients).groupby([column.to_numpy() for column in columns]).nunique()


def quantiles(values: pd.Series, patients: np.ndarray, shares: Any) -> np.ndarray:
    """Quantiles of the patients, each the mean of the five nearest, and so nobody's own value.

    They are rounded to two digits of the spread, and NaN unless five patients lie beyond each.

    >>> quantiles(pd.Series(np.arange(21.0) ** 2), np.arange(21), [0.1, 0.5])
    array([ nan, 100.])
    """
    ordered = np.sort(values.astype(float).groupby(patients).mean().dropna())
    found = np.full(len(shares), np.nan)
    for place, share in enumerate(shares):
        if min(share, 1 - share) * len(ordered) >= FEWEST:
            start = round(share * len(ordered) - FEWEST / 2)
            digits = 1 - int(np.floor(np.log10(ordered.std() or 1)))
            found[place] = round(ordered[start : start + FEWEST].mean(), digits)
    return found
