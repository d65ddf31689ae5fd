"""Scores of held-out predictions, with intervals that allow for cross-validation."""

import numpy as np
from scipy import special, stats

METRICS = ("balanced_accuracy", "accuracy", "auc", "mcc")
_Z = float(stats.norm.ppf(0.975))


def balanced_accuracy(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The mean sensitivity of the classes present, along the last axis of `predicted`."""
    sizes = np.bincount(truth)
    weights = 1 / (sizes[truth] * np.count_nonzero(sizes))
    return np.clip(((predicted == truth) @ weights).round(12), 0, 1)


def all_metrics(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The `METRICS` of one set of predictions. AUC is the mean of each class against the rest."""
    n_samples, n_classes = probabilities.shape
    predicted = probabilities.argmax(axis=1)
    sizes = np.bincount(truth, minlength=n_classes).astype(float)
    calls = np.bincount(predicted, minlength=n_classes).astype(float)
    right = np.count_nonzero(predicted == truth)

    ranks = stats.rankdata(probabilities, axis=0)[np.arange(n_samples), truth]
    wins = np.bincount(truth, ranks, n_classes) - sizes * (sizes + 1) / 2
    pairs = sizes * (n_samples - sizes)
    auc = np.mean(wins[pairs > 0] / pairs[pairs > 0]) if pairs.any() else np.nan

    spread = np.sqrt((n_samples**2 - calls @ calls) * (n_samples**2 - sizes @ sizes))
    mcc = (right * n_samples - sizes @ calls) / spread if spread else 0.0
    return np.array([balanced_accuracy(truth, predicted), right / n_samples, auc, mcc])


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `n` independent trials."""
    centre = (share + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    half = _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


def corrected_t(fold_scores: np.ndarray) -> tuple[float, int]:
    """Nadeau and Bengio's standard error for scores of shape (repeats, folds), and its freedom.

    Training sets overlap, so more repeats cannot shrink it to nothing.
    """
    scores = fold_scores[np.isfinite(fold_scores)]
    if len(scores) < 2:
        return 0.0, 1
    inflation = 1 / len(scores) + 1 / (fold_scores.shape[1] - 1)
    return float(np.sqrt(inflation * scores.var(ddof=1))), len(scores) - 1


def t_margin(fold_scores: np.ndarray) -> float:
    """Half the width of the corrected t's 95% interval."""
    error, freedom = corrected_t(fold_scores)
    return float(error * stats.t.ppf(0.975, freedom))


def per_fold(truth: np.ndarray, probabilities: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The `METRICS` of each fold, shaped (repeats, folds, metrics)."""
    return np.array(
        [
            [all_metrics(truth[row == k], given[row == k]) for k in range(row.max() + 1)]
            for given, row in zip(probabilities, folds, strict=True)
        ]
    )


def estimates(
    truth: np.ndarray,
    probabilities: np.ndarray,
    folds: np.ndarray,
    patients: np.ndarray,
    growth: float = 1.0,
) -> dict[str, float]:
    """Each metric, pooled within a repeat and averaged over repeats, with `_low` and `_high`.

    The interval is the envelope of the corrected t and of Wilson's, counting patients.
    `probabilities` is shaped (repeats, samples, classes). The upper end allows for a final model
    that learns from `growth` times as many samples as those behind `probabilities`.
    """
    pooled = np.mean([all_metrics(truth, given) for given in probabilities], axis=0)
    by_fold = per_fold(truth, probabilities, folds)
    balanced = _effective_patients(1 / np.bincount(truth)[truth], patients)
    plain = _effective_patients(np.ones(len(truth)), patients)
    # At chance, an AUC varies 4/3 as much as a balanced accuracy does.
    trials = (balanced, plain, 0.75 * balanced, balanced)
    guesses = (1 / probabilities.shape[2], np.bincount(truth).max() / len(truth), 0.5, 0.5)
    result = {}
    for index, name in enumerate(METRICS):
        span = 2 if name == "mcc" else 1  # MCC runs from −1, and is mapped to a share
        share = min(1.0, (pooled[index] + span - 1) / span)
        low, high = wilson_interval(share, trials[index])
        margin = t_margin(by_fold[..., index]) / span
        low, high = max(0.0, min(low, share - margin)), min(1.0, max(high, share + margin))
        if growth > 1:
            high = _with_more_samples(high, guesses[index], growth)
        result[name] = pooled[index]
        result[f"{name}_low"] = min(pooled[index], span * low - (span - 1))
        result[f"{name}_high"] = max(pooled[index], span * high - (span - 1))
    return result


def _with_more_samples(share: float, chance: float, growth: float) -> float:
    """On the probit scale, a weak signal's lead over chance grows as the root of the cohort."""
    lead = special.ndtri(share) - special.ndtri(chance)
    return max(share, special.ndtr(special.ndtri(chance) + lead * np.sqrt(growth)))


def _effective_patients(weights: np.ndarray, patients: np.ndarray) -> float:
    """Kish's effective size of a weighted mean, where a patient's samples may all agree."""
    totals = np.bincount(patients, weights)
    return float(totals.sum() ** 2 / (totals @ totals))
