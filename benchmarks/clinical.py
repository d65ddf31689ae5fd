"""How often genes are said to add to covariates, and what a cut-off achieves, in simulation.

python -m benchmarks.clinical added [studies] [kinds]
python -m benchmarks.clinical cutoff [studies]
"""

import sys

import numpy as np
import pandas as pd

import genesel
from genesel.evaluation import Runner, added_value, operating_point

KINDS = ("classes", "survival", "value")
# How the outcome depends on age (as a z-score) and on the nodes.
SHAPES = {
    "line": lambda age, nodes: age + nodes,
    "U": lambda age, nodes: age**2 + nodes,
    "step": lambda age, nodes: 2.0 * (age > 0.3) + nodes,
    "wave": lambda age, nodes: np.sin(3 * age),
    "interaction": lambda age, nodes: age * (2 * nodes - 1),
}
SCENARIOS = {
    "noise": {"mirrors": 0},
    **{f"mirror, {shape}": {"shape": shape} for shape in SHAPES},
    "mirror, 30% gaps": {"gaps": 0.3},
    "mirror, 3 samples a patient": {"copies": 3},
    "mirror, age recorded with error": {"error": 0.5},
    "real": {"own": 0.8},
    "real, 30% gaps": {"own": 0.8, "gaps": 0.3},
}


def study(
    kind: str,
    seed: int,
    *,
    patients: int = 150,
    genes: int = 100,
    shape: str = "line",
    mirrors: int = 10,
    own: float = 0.0,
    gaps: float = 0.0,
    copies: int = 1,
    error: float = 0.0,
) -> genesel.Dataset:
    """The first genes mirror the covariates' effect. The last five carry a signal of size `own`."""
    rng = np.random.default_rng(seed)
    age, hidden = rng.normal(size=(2, patients))
    nodes = rng.integers(2, size=patients)
    effect = SHAPES[shape](age, nodes)
    effect = (effect - effect.mean()) / effect.std()
    X = rng.normal(size=(patients, genes)) + 0.5 * rng.normal(size=(patients, 1))
    X[:, :mirrors] += 1.5 * effect[:, None] * (-1) ** np.arange(mirrors)
    X[:, -5:] += 1.5 * hidden[:, None] * (-1) ** np.arange(5)
    risk = effect + own * hidden
    time, end = rng.exponential(np.exp(-risk)), rng.uniform(0, 2.5, patients)
    outcome = {
        "classes": {"y": np.where(1.5 * risk + rng.logistic(size=patients) > 0.5, "ill", "well")},
        "survival": {"time": np.minimum(time, end), "event": time <= end},
        "value": {"value": risk + rng.normal(size=patients)},
    }[kind]
    covariates = pd.DataFrame({"age": 60 + 10 * age, "nodes": np.array(["no", "yes"])[nodes]})
    covariates.loc[rng.random(patients) < gaps, "age"] = np.nan
    rows = np.repeat(np.arange(patients), copies)
    X = 8 + X[rows] + 0.3 * rng.normal(size=(len(rows), genes))
    covariates["age"] += 10 * error * rng.normal(size=patients)
    return genesel.Dataset(
        X,
        groups=rows if copies > 1 else None,
        covariates=covariates.iloc[rows].reset_index(drop=True),
        scale="log",
        **{name: column[rows] for name, column in outcome.items()},
    )


def added(studies: int = 100, *kinds: str) -> None:
    for kind in kinds or KINDS:
        for name, scenario in SCENARIOS.items():
            found = []
            for seed in range(studies):
                data, methods = study(kind, seed, **scenario), ["covariates", "panel+covariates"]
                answer = added_value(genesel.evaluate(data, methods, repeats=2, n_jobs=1))
                found.append((answer.p_value <= 0.05, answer.adds))
            significant, adds = np.mean(found, axis=0)
            print(f"{kind:9}{name:28} p ≤ 0.05: {significant:4.0%}  adds: {adds:4.0%}", flush=True)


def cutoff(studies: int = 100) -> None:
    """The frozen panel on 3,000 fresh patients, against the report's held-out intervals."""
    for patients, measure in ((60, "sensitivity"), (150, "specificity")):
        achieved, covered = [], []
        for seed in range(studies):
            everyone = study("classes", seed, patients=patients + 3000, own=0.8)
            data, fresh = everyone.take(range(patients)), everyone.take(range(-3000, 0))
            asked = {"positive": "ill", measure: 0.9}
            result = genesel.evaluate(data, ["panel"], repeats=1, n_jobs=1)
            table = operating_point(result, runner=Runner(1), **asked).table.iloc[:2]
            calls = genesel.Panel.fit(data, **asked).predict(fresh, skip_refused=True)
            right = fresh.y == calls["predicted"].to_numpy()
            truth = right.groupby(fresh.y).mean()[["ill", "well"]].to_numpy()
            achieved.append((table.loc[measure, "held_out"], truth[table.index.get_loc(measure)]))
            covered.append((table["low"] <= truth) & (truth <= table["high"]))
        reported, true = np.mean(achieved, axis=0)
        print(
            f"{patients} patients, 90% {measure}: held-out {reported:.1%}, fresh {true:.1%}; "
            "intervals cover sensitivity {:.0%}, specificity {:.0%}".format(
                *np.mean(covered, axis=0)
            ),
            flush=True,
        )


if __name__ == "__main__":
    {"added": added, "cutoff": cutoff}[sys.argv[1]](*map(int, sys.argv[2:3]), *sys.argv[3:])
