"""Methods against each other, on the folds that they share."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy import stats

from .folds import patient_codes
from .metrics import corrected_t, per_fold, t_margin
from .result import Evaluation


def paired_differences(result: Evaluation) -> pd.DataFrame:
    """Each method's balanced accuracy less each other's, by the corrected t over folds.

    The intervals and p-values are not adjusted for the number of pairs.
    """
    by_fold = {
        method: per_fold(result.study.y, result.probabilities(method), result.folds)[..., 0]
        for method in result.methods
    }
    pooled, rows = result.summary["balanced_accuracy"], []
    for method, other in permutations(result.methods, 2):
        gap, gaps = pooled[method] - pooled[other], by_fold[method] - by_fold[other]
        (error, freedom), margin = corrected_t(gaps), t_margin(gaps)
        p_value = 2 * stats.t.sf(abs(gap) / error, freedom) if error else float(gap == 0)
        rows.append((method, other, gap, gap - margin, gap + margin, p_value))
    return pd.DataFrame(rows, columns=["method", "other", "difference", "low", "high", "p_value"])


def corrected_winner(result: Evaluation, draws: int = 1000) -> tuple[str, float]:
    """The best-scoring method, and its balanced accuracy corrected for having been picked.

    This is Tsamardinos's bootstrap: pick the winner on resampled patients, and score it on
    those left out. Nothing is refitted.
    """
    truth, patients = result.study.y, patient_codes(result.data)
    right = np.array(
        [(result.probabilities(m).argmax(axis=2) == truth).mean(axis=0) for m in result.methods]
    )
    n_patients, rng = patients.max() + 1, np.random.default_rng(result.random_state)
    drawn = rng.multinomial(n_patients, np.full(n_patients, 1 / n_patients), draws)[:, patients]

    def sensitivities(weights: np.ndarray) -> np.ndarray:
        """Shaped (classes, draws, methods); NaN where a draw has none of a class."""
        classes = [truth == code for code in range(truth.max() + 1)]
        with np.errstate(invalid="ignore"):
            return np.array(
                [
                    weights[:, c] @ right[:, c].T / weights[:, c].sum(axis=1, keepdims=True)
                    for c in classes
                ]
            )

    winners = np.nansum(sensitivities(drawn), axis=0).argmax(axis=1)
    left_out = sensitivities(drawn == 0)[:, np.arange(draws), winners]
    pooled = result.summary["balanced_accuracy"]
    # The correction is for optimism, so sampling noise may not raise the score.
    return pooled.idxmax(), min(pooled.max(), float(np.nanmean(left_out, axis=1).mean()))
