"""Telling values below the detection limit from measurements that failed."""

import numpy as np
from scipy.stats import binom, kendalltau

from .logs import LAST_CYCLE
from .tally import Tally

_CHANCE = 0.001
_USUAL_LIMITS = {"ct": LAST_CYCLE - 35.0}  # a single molecule shows at about cycle 35


def judge_blanks(tally: Tally, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """For each gene, whether a blank means undetected, and the log2 value that stands for that.

    Failures strike bright and dim genes alike, and every class of a gene alike. So blanks are
    undetected where they gather in the dim genes, or in one class of a gene.
    """
    seen = tally.known > 0
    undetected, lowest, limit = np.zeros(len(seen), dtype=bool), tally.lowest, None
    if tally.blanks[:, seen].any():
        undetected = _gather_in_a_class(tally)
        if (limit := _detection_limit(tally)) is not None:
            undetected |= _exceed_failures(tally)
            lowest = np.fmin(lowest, limit)
    limit = _USUAL_LIMITS.get(scale) if limit is None else limit
    if limit is not None:
        undetected |= tally.mean - 3 * tally.spread < limit
    # What is cut off a bell curve lies, on average, about one standard deviation beyond the cut.
    spread = np.median(tally.spread[seen] if seen.any() else 0)
    return undetected & seen, np.nan_to_num(lowest - spread)


def _detection_limit(tally: Tally) -> float | None:
    """Where the values of often blank genes stop, if those are the dim genes."""
    seen = tally.known > 0
    blanks, mean = tally.blanks.sum(axis=0)[seen], tally.mean[seen]
    if np.ptp(blanks) == 0 or np.ptp(mean) == 0:
        return None
    often = blanks >= blanks.max() / 2
    dim = np.mean(mean[~often] > np.median(mean[often])) > 0.8 if not often.all() else True
    if not (dim and kendalltau(blanks, mean, alternative="less").pvalue < 0.01):
        return None
    return float(np.median(tally.lowest[seen][often]))


def _exceed_failures(tally: Tally) -> np.ndarray:
    """Genes with more blanks than the rate of failure, seen in the brighter genes, explains."""
    blanks, n = tally.blanks.sum(axis=0), tally.sizes.sum()
    brighter = (tally.known > 0) & (tally.mean >= np.median(tally.mean[tally.known > 0]))
    rate = max(np.median(blanks[brighter]), 1) / n
    return binom.sf(blanks - 1, n, rate) < _CHANCE


def _gather_in_a_class(tally: Tally) -> np.ndarray:
    """Genes with more blanks in some class than the gene, or that class's samples, usually have."""
    sizes, n = tally.sizes[:, None], tally.sizes.sum()
    of_class = tally.blanks[:, tally.known > 0].mean(axis=1, keepdims=True) / sizes
    rate = np.maximum(of_class, tally.blanks.sum(axis=0) / n)
    error = np.sqrt(sizes * rate * (1 - rate) * (1 - sizes / n))
    # In a class of poorer samples some gene is bound to have many failures, and at the limit they
    # would mark the class. There it takes more than chance could give among all the genes.
    poorer = of_class > 1.25 * np.average(of_class, axis=0, weights=tally.sizes)
    by_chance = binom.sf(tally.blanks - 1, sizes, of_class) > 0.01 / tally.blanks.shape[1]
    return ((tally.blanks - sizes * rate - 0.5 > 2.5 * error) & ~(poorer & by_chance)).any(axis=0)
