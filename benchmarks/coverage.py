"""Do the intervals cover the truth, and does the permutation test hold its level?

python -m benchmarks.coverage
python -m benchmarks.coverage pooled [studies] [method]
python -m benchmarks.coverage numbers [studies] [method]

The truth is the score, on fresh samples, of the method fitted to the whole simulated study. For
pooled cohorts those samples are from one more laboratory.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from genesel import Dataset, evaluate
from genesel.evaluation import Runner, by_cohort
from genesel.evaluation.controls import permutation_test
from genesel.methods import METHODS

FRESH_SAMPLES = 4000
COHORTS = 150
# class sizes, genes, effect in standard deviations, repeats, permutations
DESIGNS = [
    ((30, 30), 1000, 0.0, 5, 19),
    *(((30, 30), 1000, effect, 5, 0) for effect in (0.5, 0.8, 1.2, 2.0)),
    ((15, 15), 1000, 1.2, 5, 0),
    ((15, 15, 15, 15), 1000, 1.2, 5, 0),
    ((50, 10), 1000, 0.0, 5, 19),
    ((50, 10), 1000, 1.2, 5, 0),
    ((92, 8), 1000, 1.6, 5, 0),
    ((40, 14, 6), 1000, 1.6, 5, 0),
]


@dataclass(frozen=True)
class Trial:
    truth: float
    estimate: float
    covered: bool
    width: float
    rejected: bool


def cohort(rng: np.random.Generator, sizes: Sequence[int], genes: int, effect: float) -> Dataset:
    """Five genes are raised in each class."""
    y, X = np.repeat(np.arange(len(sizes)), sizes), 8 + rng.standard_normal((sum(sizes), genes))
    for code in range(len(sizes)):
        X[y == code, 5 * code : 5 * code + 5] += effect
    return Dataset(X, y, scale="log")


def trial(design: tuple[Sequence[int], int, float, int, int], seed: int) -> Trial:
    sizes, genes, effect, repeats, permutations = design
    rng = np.random.default_rng(seed)
    data = cohort(rng, sizes, genes, effect)
    result = evaluate(data, ["panel"], repeats=repeats, random_state=seed, n_jobs=1)
    final = METHODS["panel"].fit(result.study.training(np.ones(len(data.X), dtype=bool), seed))
    fresh = cohort(rng, [FRESH_SAMPLES // len(sizes)] * len(sizes), genes, effect)
    truth = fresh.outcome.score(final.predict(fresh))
    estimate, low, high = result.headline("panel")
    p_value = (
        permutation_test(result, "panel", permutations, Runner(1)).p_value if permutations else 1
    )
    return Trial(truth, estimate, low <= truth <= high, high - low, p_value <= 0.05)


def laboratories(
    rng: np.random.Generator, kind: str, sizes: Sequence[int], effect: float, drift: float
) -> Dataset:
    """Six of 200 genes follow the outcome. By `drift`, each laboratory shifts every gene, and
    measures each of the six more or less well.
    """
    labs = np.repeat(np.arange(len(sizes)), sizes)
    ill = np.arange(len(labs)) % 2
    risk = 2.0 * ill - 1 if kind == "classes" else rng.normal(size=len(labs))
    X = rng.normal(size=(len(labs), 200)) + rng.normal(8, drift, (len(sizes), 200))[labs]
    strengths = rng.lognormal(0, drift / 2, (len(sizes), 1)) * rng.normal(1, drift, (len(sizes), 6))
    X[:, :6] += effect * risk[:, None] * strengths[labs] * (-1) ** np.arange(6)
    time, end = rng.exponential(np.exp(-1.5 * risk)), rng.exponential(3, len(labs))
    outcome = {
        "classes": {"y": ill},
        "survival": {"time": np.minimum(time, end), "event": time <= end},
        "value": {"value": risk + 0.4 * rng.normal(size=len(labs))},
    }[kind]
    return Dataset(X, scale="log", cohorts=labs if len(sizes) > 1 else None, **outcome)


def next_laboratory(
    kind: str, sizes: Sequence[int], effect: float, drift: float, method: str, seed: int
) -> dict[str, float]:
    """One study of one repeat. "ranking" is the F-test, or its like for survival and numbers."""
    method = {"ranking": "f-test" if kind == "classes" else "univariate"}.get(method, method)
    data = laboratories(np.random.default_rng(seed), kind, sizes, effect, drift)
    result = evaluate(data, [method], repeats=1, random_state=seed, n_jobs=1)
    training = result.study.training(np.ones(len(data.X), dtype=bool), seed)
    final = result.study.methods[method].fit(training)
    fresh = laboratories(np.random.default_rng([seed, 1]), kind, [1000], effect, drift)
    if len(sizes) > 1:
        fresh = replace(fresh, cohorts=np.full(1000, len(sizes)))
    truth, (score, low, high) = fresh.outcome.score(final.predict(fresh)), result.headline(method)
    shown = low if len(sizes) == 1 else by_cohort(result, method).iloc[-1, 2]
    found = {"true": truth, "estimated": score, "width": high - low}
    return found | {"covered": low <= truth <= high, "beats chance": shown > result.chance}


def tabulate(designs: Sequence[tuple], studies: int, method: str) -> None:
    for number, design in enumerate(designs):
        seeds = range(10_000 * number, 10_000 * number + studies)
        means = pd.DataFrame([next_laboratory(*design, method, seed) for seed in seeds]).mean()
        print(*design, means.round(2).to_dict(), flush=True)


def pooled(studies: int = 100, method: str = "ranking") -> None:
    signals = [(0.6, 0.5), (0.0, 0.5)]
    designs = product(signals, ("classes", "survival", "value"), (2, 3, 4))
    tabulate([(kind, [40] * k, *signal) for signal, kind, k in designs], studies, method)


def numbers(studies: int = 100, method: str = "ranking") -> None:
    designs = product((30, 80), (0.0, 0.3, 0.5, 1.0))
    tabulate([("value", [size], effect, 0.0) for size, effect in designs], studies, method)


def single() -> None:
    print("| Class sizes | Effect | True | Estimated | Width | Covered | p ≤ 0.05 |")
    print("| --- " * 7 + "|")
    for design in DESIGNS:
        trials = Runner().map(trial, design, range(COHORTS), "")
        columns = ((t.truth, t.estimate, t.width, t.covered, t.rejected) for t in trials)
        cells = [f"{mean:.1%}" for mean in np.mean(list(columns), axis=0)]
        cells[-1] = cells[-1] if design[-1] else ""
        print(
            "|",
            " | ".join(map(str, [" + ".join(map(str, design[0])), design[2], *cells])),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    mode = {"single": single, "pooled": pooled, "numbers": numbers}[[*sys.argv, "single"][1]]
    mode(*map(int, sys.argv[2:3]), *sys.argv[3:])
