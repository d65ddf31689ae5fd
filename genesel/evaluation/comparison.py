"""Methods against each other, on the folds that they share."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy import stats

from .folds import patient_codes
from .metrics import corrected_t, per_fold
from .result import Evaluation


def paired_differences(result: Evaluation) -> pd.DataFrame:
    """Each method's balanced accuracy less each other's, by the corrected t over folds.

    A few folds can agree by luck, so the standard error is never less than that over patients.
    The intervals and p-values are not adjusted for the number of pairs.
    """
    truth, patients = result.study.y, patient_codes(result.data)
    by_fold = {
        method: per_fold(truth, result.probabilities(method), result.folds)[..., 0]
        for method in result.methods
    }
    right = dict(zip(result.methods, _share_right(result), strict=True))
    pooled, rows = result.summary["balanced_accuracy"], []
    for method, other in permutations(result.methods, 2):
        gap = pooled[method] - pooled[other]
        error, freedom = corrected_t(by_fold[method] - by_fold[other])
        error = max(error, _error_over_patients(right[method] - right[other], truth, patients))
        margin = error * stats.t.ppf(0.975, freedom)
        p_value = 2 * stats.t.sf(abs(gap) / error, freedom) if error else 1.0
        rows.append((method, other, gap, gap - margin, gap + margin, p_value))
    return pd.DataFrame(rows, columns=["method", "other", "difference", "low", "high", "p_value"])


def clearly_better(result: Evaluation, method: str) -> str | None:
    """The best of the methods whose intervals put them above both this one and chance, if any."""
    pairs = paired_differences(result)
    ahead = pairs[(pairs["other"] == method) & (pairs["low"] > 0)].sort_values("difference")
    return next(filter(result.beats_chance, ahead["method"][::-1]), None)


def _share_right(result: Evaluation) -> np.ndarray:
    """The share of repeats in which each sample was called right, shaped (methods, samples)."""
    calls = np.array([result.probabilities(method).argmax(axis=2) for method in result.methods])
    return (calls == result.study.y).mean(axis=1)


def _error_over_patients(gaps: np.ndarray, truth: np.ndarray, patients: np.ndarray) -> float:
    """McNemar's standard error, for a mean of `gaps` in which classes weigh equally."""
    sizes = np.bincount(truth)
    return float(np.linalg.norm(np.bincount(patients, gaps / (sizes[truth] * len(sizes)))))


def corrected_winner(result: Evaluation, draws: int = 1000) -> tuple[str, float]:
    """The best-scoring method, and its balanced accuracy corrected for having been picked.

    This is Tsamardinos's bootstrap: pick the winner on resampled patients, and score it on
    those left out. Nothing is refitted.
    """
    truth, patients = result.study.y, patient_codes(result.data)
    right = _share_right(result)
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
