"""Do the intervals cover the truth, and does the permutation test hold its level?

Run as `python -m benchmarks.coverage`. The truth is the balanced accuracy, on 4,000 fresh samples,
of the panel fitted to the whole simulated cohort.
"""

from dataclasses import dataclass

import numpy as np

from genesel import Dataset, evaluate
from genesel.evaluation import Runner
from genesel.evaluation.controls import permutation_test
from genesel.evaluation.metrics import balanced_accuracy
from genesel.methods import METHODS

FRESH_SAMPLES = 4000
COHORTS = 200
# samples, genes, classes, effect in standard deviations, repeats, permutations
DESIGNS = [
    (60, 1000, 2, 0.0, 5, 19),
    *((60, 1000, 2, effect, 5, 0) for effect in (0.5, 0.8, 1.2, 2.0)),
    (30, 1000, 2, 1.2, 5, 0),
    (60, 1000, 4, 1.2, 5, 0),
]


@dataclass(frozen=True)
class Trial:
    truth: float
    estimate: float
    covered: bool
    width: float
    rejected: bool


def cohort(
    rng: np.random.Generator, n: int, genes: int, classes: int, effect: float
) -> tuple[np.ndarray, np.ndarray]:
    """Five genes are raised in each class."""
    y, X = np.arange(n) % classes, rng.standard_normal((n, genes))
    for code in range(classes):
        X[y == code, 5 * code : 5 * code + 5] += effect
    return X, y


def trial(design: tuple[int, int, int, float, int, int], seed: int) -> Trial:
    n, genes, classes, effect, repeats, permutations = design
    rng = np.random.default_rng(seed)
    data = Dataset(*cohort(rng, n, genes, classes, effect), scale="log")
    result = evaluate(data, ["panel"], repeats=repeats, random_state=seed, n_jobs=1)
    training = result.study.training(np.ones(n, dtype=bool), seed)
    X, y = cohort(rng, FRESH_SAMPLES, genes, classes, effect)
    given = METHODS["panel"].fit(training).probabilities(training.preprocess(X))
    truth = float(balanced_accuracy(y, given.argmax(axis=1)))
    estimate, low, high = result.summary.filter(like="balanced_accuracy").iloc[0]
    p_value = (
        permutation_test(result, "panel", permutations, Runner(1)).p_value if permutations else 1
    )
    return Trial(truth, estimate, low <= truth <= high, high - low, p_value <= 0.05)


def main() -> None:
    print("| Samples | Classes | Effect | True | Estimated | Width | Covered | p ≤ 0.05 |")
    print("| --- " * 8 + "|")
    for design in DESIGNS:
        trials = Runner().map(trial, design, range(COHORTS), "")
        columns = ((t.truth, t.estimate, t.width, t.covered, t.rejected) for t in trials)
        cells = [f"{mean:.1%}" for mean in np.mean(list(columns), axis=0)]
        cells[-1] = cells[-1] if design[-1] else ""
        print("|", " | ".join(map(str, [design[0], *design[2:4], *cells])), "|", flush=True)


if __name__ == "__main__":
    main()
