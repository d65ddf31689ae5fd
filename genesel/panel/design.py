"""What is known of the training samples besides their genes and their outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..dataset import align
from ..errors import GeneselError
from ..outcomes.blocks import centred_within, codes_of


@dataclass(frozen=True, eq=False)
class Design:
    """Samples are compared within their block, and beyond their covariates.

    Attributes
    ----------
    patients, blocks : arrays of codes
        A block is a batch of a cohort.
    covariates : array of shape (samples, covariates)
    has_levels : boolean array
        False for ratios and z-scores, which show how a gene changes but not how bright it is.
    n_cohorts : int
    """

    patients: np.ndarray
    blocks: np.ndarray
    covariates: np.ndarray
    has_levels: np.ndarray
    n_cohorts: int

    @classmethod
    def of(
        cls,
        X: Any,
        groups: Any = None,
        *,
        batches: Any = None,
        cohorts: Any = None,
        covariates: Any = None,
        ratios: Any = None,
    ) -> Self:
        """Check the arguments of a panel's `fit`. Those with an index are joined to X's by it."""
        n = len(X)

        def each(values: Any, what: str, default: np.ndarray) -> np.ndarray:
            values = default if values is None else np.asarray(align(values, X, what))
            if values.shape[:1] != (n,):
                raise GeneselError(f"{what} must have one entry for each of the {n:,} samples.")
            return values

        none = np.zeros(n, dtype=bool)
        cohorts = codes_of(each(cohorts, "cohorts", none))
        return cls(
            codes_of(each(groups, "groups", np.arange(n))),
            codes_of(cohorts, each(batches, "batches", none)),
            numeric_covariates(each(covariates, "covariates", np.empty((n, 0)))),
            ~each(ratios, "ratios", none).astype(bool),
            int(cohorts.max()) + 1,
        )

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(
            self.patients[rows],
            pd.factorize(self.blocks[rows])[0],
            self.covariates[rows],
            self.has_levels[rows],
            self.n_cohorts,
        )

    @cached_property
    def levelled(self) -> np.ndarray:
        """A mask of the samples that the genes' usual levels are read from."""
        return self.has_levels | ~self.has_levels.any()

    @cached_property
    def solver(self) -> np.ndarray:
        """The matrix that gives least-squares slopes on the covariates, within blocks."""
        within = centred_within(self.covariates - self.covariates[0], self.blocks)
        lengths = np.linalg.norm(within, axis=0)
        lengths[lengths < 1e-8] = np.inf
        return np.linalg.pinv(within / lengths, 1e-8) / lengths[:, None]

    @property
    def freedom(self) -> int:
        """The degrees of freedom that the blocks and covariates leave."""
        return len(self.blocks) - self.blocks.max() - 1 - self.covariates.shape[1]

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Each column less what the blocks and the covariates explain."""
        if self.covariates.size:
            values = values - self.covariates @ (self.solver @ values)
        return centred_within(values, self.blocks)


def numeric_covariates(covariates: Any) -> np.ndarray:
    """A matrix of samples × covariates."""
    try:
        matrix = np.asarray(covariates, dtype=np.float64)
    except (TypeError, ValueError):
        matrix = np.array([np.nan])
    if not np.isfinite(matrix).all():
        raise GeneselError("covariates must be numbers without gaps. Code and impute them first.")
    return matrix[:, None] if matrix.ndim == 1 else matrix
