"""Whether a targeted assay can show which of its genes moved.

Most genes doubling and the rest halving give the same ratios between genes. Only genes known to
hold still, or a broad majority that does, tell the two apart.
"""

import numpy as np
import pandas as pd
from scipy.stats import binom, norm

from ..errors import GeneselError, in_words, option
from ..outcomes.blocks import centred_within
from .preprocessor import Preprocessor

_CLEAR_T, _LIKELY_T = 3.0, 2.0
_CLEAR_CHANGE = 0.5  # in log2


def check_anchored(
    steps: Preprocessor, X: np.ndarray, strata: np.ndarray, blocks: np.ndarray | None
) -> None:
    """Stop if the genes' directions would rest on a guess. `steps` is fitted to X."""
    if steps.normalise is not None or steps.normalised_by_ == "named":
        return
    advice = (
        f"Name genes that hold still with {option('reference_genes')}, or pass "
        f"{option('normalise', False)} if the samples are on a common level already."
    )
    if steps.housekeepers_.size:
        logs = steps.conversion(steps.housekeepers_).apply(X[:, steps.housekeepers_])
        moved = _moves(logs - np.median(logs - logs.mean(axis=0), axis=1)[:, None], strata, blocks)
        if moved.any(axis=0).mean() >= 0.5:
            names = in_words(steps.symbols_[column] for column in steps.housekeepers_)
            raise GeneselError(
                f"The housekeeping genes {names} move against one another with the outcome, so "
                f"the data cannot tell which genes went up and which went down. {advice}"
            )
        return
    if not (steps.normalised_by_ or steps.scale_ == "ct"):
        return
    # Counts and Ct come raw from an assay. Other values were mostly cut from a broad profile.
    thresholds = (_CLEAR_T, _LIKELY_T) if steps.scale_ in ("counts", "ct") else (_CLEAR_T,)
    logs, n_kept = steps.transform(X), steps.support_.sum()
    most = max(_one_way(_moves(logs, strata, blocks, t), t) for t in thresholds)
    if most >= max(2, n_kept * _share_allowed(steps, X, strata, blocks)):
        raise GeneselError(
            f"At least {most:,} of this assay's {n_kept:,} genes move one way with the outcome, "
            "and it has none of the usual housekeepers. The data cannot tell whether those genes "
            f"moved, or the others moved the other way. {advice} If you know that most genes do "
            f"not change, pass {option('normalise', True)}."
        )


def _one_way(moved: np.ndarray, t: float) -> int:
    """How many genes move one way by `t` standard errors, beyond those that may do so by luck."""
    most = max((moved == way).sum(axis=1).max() for way in (1, -1))
    return most - int(binom.ppf(0.9, moved.shape[1], norm.sf(t)))


def _share_allowed(
    steps: Preprocessor, X: np.ndarray, strata: np.ndarray, blocks: np.ndarray | None
) -> float:
    """The share of genes that may move one way before their median is no longer to be trusted."""
    if not steps.normalised_by_:
        return 0.5
    shifts = np.nan_to_num(steps.recipe_.shifts(X[:, steps.references_]))[:, None]
    totals = np.nansum(X, axis=1)
    # Counts, and shares of the assay's own total, have no level to hold the median against.
    relative = steps.scale_ == "counts" or totals.std() < 0.01 * abs(totals.mean())
    if not _moves(shifts, strata, blocks).any():
        return 0.25 if relative else np.inf
    explained = 1 - centred_within(shifts, strata).var() / shifts.var()
    return 0.1 if relative or explained > 0.5 else 0.25


def _moves(
    logs: np.ndarray, strata: np.ndarray, blocks: np.ndarray | None, t: float = _CLEAR_T
) -> np.ndarray:
    """By stratum and gene: 1 or -1 where it is clearly above or below the rest, within blocks."""
    members = centred_within(pd.get_dummies(strata).to_numpy(float), blocks)
    logs = centred_within(logs, blocks)
    weight = np.maximum((members**2).sum(axis=0), 1e-12)[:, None]
    change = members.T @ logs / weight
    unexplained = ((logs**2).sum(axis=0) - change**2 * weight) / max(len(logs) - 2, 1)
    clear = (change**2 * weight > t**2 * unexplained) & (np.abs(change) > _CLEAR_CHANGE)
    return np.sign(change) * clear
