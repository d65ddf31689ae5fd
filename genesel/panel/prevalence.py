"""From probabilities for equally common classes to those in a population."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import GeneselError, check_choice, option


def class_shares(sizes: pd.Series, prevalence: Any, positive: str | None = None) -> pd.Series:
    """Each class's share: in the study of these `sizes`, or as `prevalence` has it.

    That is a mapping or a list such as ["AML=0.1"], and the other classes divide the rest as in
    the study. A bare number is the share of the `positive` class, or of the rarer of two.
    """
    prevalence = plain_shares(prevalence)
    given = pd.Series(_by_class(sizes, prevalence, positive), dtype=float)
    others = sizes.drop(given.index)
    rest = 1 - given.sum()
    if not given.between(0, 1, "neither").all() or (
        rest <= 0 if len(others) else abs(rest) > 0.011
    ):
        raise GeneselError(
            f"{option('prevalence')} takes shares between 0 and 1 that add up to 1 over all "
            f"classes, such as {sizes.idxmin()}=0.05, not {prevalence!r}."
        )
    shares = given.combine_first(rest * others / others.sum())[sizes.index]
    return shares / shares.sum()


def plain_shares(prevalence: Any) -> Any:
    """Shares from pandas or NumPy in Python's own types, which can say whether they are empty."""
    if isinstance(prevalence, np.generic | np.ndarray):
        return prevalence.tolist()
    return prevalence.to_dict() if isinstance(prevalence, pd.Series) else prevalence


def _by_class(sizes: pd.Series, prevalence: Any, positive: str | None) -> dict[str, float]:
    if prevalence in (None, "", []):
        return {}
    if isinstance(prevalence, Mapping):
        pairs = list(prevalence.items())
    else:
        words = prevalence if isinstance(prevalence, list | tuple) else [prevalence]
        pairs = [str(word).rpartition("=")[::2] for word in words]
    if len(pairs) == 1 and pairs[0][0] == "":
        if positive is None and (len(sizes) > 2 or sizes.nunique() == 1):
            example = f"{sizes.idxmin()}={pairs[0][1]}"
            raise GeneselError(f"Say whose share that is, as in {option('prevalence', example)}.")
        pairs = [(positive or sizes.idxmin(), pairs[0][1])]
    for name, _ in pairs:
        check_choice("class", str(name), list(sizes.index))
    return {str(name): pd.to_numeric(share, errors="coerce") for name, share in pairs}


def at_shares(probabilities: np.ndarray, shares: pd.Series) -> np.ndarray:
    """Bayes' rule."""
    weighted = probabilities * shares.to_numpy()
    return weighted / weighted.sum(axis=1, keepdims=True)
