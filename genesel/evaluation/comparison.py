"""Methods against each other, on the folds that they share."""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ..engine.result import Evaluation
from ..methods.shortcuts import WITH_COVARIATES

NEARLY = 0.02  # of the headline score
CLEARLY_FEWER = 2 / 3  # of the genes: a smaller saving is not worth another assay


def _influences(result: Evaluation, ranks: bool = False) -> dict[str, tuple[float, np.ndarray]]:
    score = result.outcome.ranked if ranks else result.outcome.repeated
    given = result.ranking if ranks else result.held_out_predictions
    return {method: score(given(method), result.folds) for method in result.methods}


def scores(result: Evaluation) -> pd.DataFrame:
    """`result.summary` for readers: by the methods' titles, with the best first."""
    ranked = result.summary.sort_values(result.outcome.headline, ascending=False, kind="stable")
    return result.captioned(ranked.rename(result.titles), "scores")


def search_scores(result: Evaluation) -> pd.DataFrame:
    """The rows of `scores` for the methods that maximise a search score."""
    return result.captioned(scores(result).dropna(subset="search_score"), "search_score")


def leads(result: Evaluation, method: str = "panel") -> pd.DataFrame:
    """One method's rows of `paired_differences`, with the lead named by its score."""
    own = paired_differences(result).query("method == @method").set_index("other")
    table = own.rename(index=result.titles, columns={"difference": result.outcome.headline})
    winner, score = corrected_winner(result)
    words = {"winner": result.titles[winner], "corrected": result.outcome.format(score)}
    return result.captioned(table, "paired_differences", method, **words)


def with_ends(result: Evaluation, gap: Any, margin: Any) -> np.ndarray:
    """A difference and its interval's ends. Scores that are shares differ by 1 at most."""
    most = 1 if result.outcome.predicts_risks else np.inf
    return np.clip([gap, gap - margin, gap + margin], -most, most)


def paired_differences(result: Evaluation, ranks: bool = False) -> pd.DataFrame:
    """Each method's headline score less each other's, with a 95% interval.

    With `ranks` it is the AUC, C-index or correlation, which owe nothing to a cut-off.
    The intervals and p-values are not adjusted for the number of pairs. Where cohorts were left
    out in turn, they are for those cohorts.
    """
    scored, rows = _influences(result, ranks), []
    for method, other in permutations(result.methods, 2):
        (score, influence), (other_score, other_influence) = scored[method], scored[other]
        gap = score - other_score
        either = np.broadcast_to(influence - other_influence, result.folds.shape)  # frozen: one row
        error, freedom = result.resampling.observed.error(either)
        margin = error * special.stdtrit(freedom, 0.975)
        p_value = 2 * special.stdtr(freedom, -abs(gap) / error) if error else float(gap == 0)
        rows.append((method, other, *with_ends(result, gap, margin), p_value))
    return pd.DataFrame(rows, columns=["method", "other", "difference", "low", "high", "p_value"])


def clearly_better(result: Evaluation, method: str) -> str | None:
    """The best of the methods whose intervals put them above both this one and chance, if any.

    Those that use covariates are no rivals: `added_value` compares them.
    """
    ahead = paired_differences(result).query("other == @method and low > 0")
    rivals = ahead.sort_values("difference")["method"][::-1]
    return next((k for k in rivals if k not in WITH_COVARIATES and result.beats_chance(k)), None)


def corrected_winner(result: Evaluation, draws: int = 1000) -> tuple[str, float]:
    """The best-scoring method, and its score corrected for having been picked.

    This is Tsamardinos's bootstrap: pick the winner on resampled patients, and score it on
    those left out. Scores on part of the patients come from their influence, with no refitting.
    """
    patients, scored = result.resampling.patients, _influences(result)
    scores = np.array([score for score, _ in scored.values()])
    pulls = np.array([np.bincount(patients, each.mean(axis=0)) for _, each in scored.values()])
    n_patients, rng = pulls.shape[1], np.random.default_rng(result.random_state)
    drawn = rng.multinomial(n_patients, np.full(n_patients, 1 / n_patients), draws)
    winners = (scores + drawn @ pulls.T).argmax(axis=1)
    left_out = (drawn == 0) / np.maximum((drawn == 0).mean(axis=1, keepdims=True), 1e-9)
    corrected = np.mean(scores[winners] + (left_out * pulls[winners]).sum(axis=1))
    # The correction is for optimism, so sampling noise may not raise the score.
    return result.methods[scores.argmax()], float(min(scores.max(), corrected))


def smaller_panel(result: Evaluation, method: str = "panel") -> tuple[int, float] | None:
    """The fewest genes that score within `NEARLY` of the method itself, and what to expect of them.

    That is their held-out score, but no more than the headline: the size is picked after the
    fact, from a curve that in few samples or cohorts swings by luck.
    """
    curve = result.sizes[result.sizes["method"] == method].set_index("n_genes")
    scores = curve[result.outcome.headline][curve.index < (size := len(result.final[method].genes))]
    headline = result.headline(method)[0]
    # Every larger size must do too, so that one lucky point on the curve is not picked.
    good = scores[scores[::-1].cummin()[::-1] >= headline - NEARLY]
    good = good[good.index <= CLEARLY_FEWER * size]
    return (int(good.index[0]), min(float(good.iloc[0]), headline)) if len(good) else None
