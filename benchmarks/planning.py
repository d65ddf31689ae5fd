"""Whether a learning curve can be extended: `python -m benchmarks.planning COHORTS`.

It draws studies from the large cohorts, and forecasts from each one's learning curve what
twice the patients would score. The truth is the score, on the cohort's other patients, of a panel
from the study and as many patients again.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import genesel
from genesel import Dataset, evaluation
from genesel.engine.folds import Split
from genesel.engine.study import Fold

from .prognosis import cohorts, read

LARGE, STUDIES, TESTED = 300, (50, 100, 200, 400), 100


def large_cohorts(folder: Path) -> Iterator[tuple[str, Dataset]]:
    for column, outcome in (("label", ["label"]), ("event", ["time", "event"])):
        for _, stem, sheet, scale in cohorts(folder, {column}):
            if sheet[column].count() >= LARGE:
                yield f"{stem.name}, {column}", read(stem, scale, **{key: key for key in outcome})


def forecast(curve: pd.Series, patients: int) -> float:
    """The last score, and the rise of a − b / n from there: the law that levels off soonest."""
    slope = -np.polyfit(1 / curve.index.to_numpy(), curve, 1)[0]
    return curve.iloc[-1] + max(slope, 0) * (1 / curve.index[-1] - 1 / patients)


def forecasts(folder: Path, draws: int) -> None:
    rows = []
    for name, data in large_cohorts(folder):
        for size in (size for size in STUDIES if 2 * size + TESTED <= len(data.X)):
            for seed in range(draws):
                places = np.random.default_rng([size, seed]).permutation(len(data.X))
                try:
                    result = genesel.evaluate(
                        data.take(places < size), ["panel"], n_jobs=1, repeats=2
                    )
                except genesel.GeneselError:  # too few events, or too small a class
                    continue
                curve = evaluation.learning_curve(result)[data.outcome.headline]
                whole = type(result.study)(data, result.study.settings, result.study.methods)
                split = Split(places < 2 * size, places >= 2 * size, seed)
                given = Fold(whole, split).fit("panel").predictions
                truth = data.outcome.take(split.test).score(given)
                errors = np.array([curve.iloc[-1], forecast(curve, 2 * size)]) - truth
                rows.append((name, size, *100 * errors))
    table = pd.DataFrame(rows, columns=["cohort", "patients", "no change", "forecast"])
    errors = table[["no change", "forecast"]]
    gain = errors.abs().diff(axis=1)["forecast"]
    print(errors.abs().groupby(table["cohort"]).mean().round(2))
    print(errors.abs().groupby(table["patients"]).mean().round(2))
    print(pd.DataFrame({"mean error": errors.abs().mean(), "bias": errors.mean()}).round(2))
    print(f"{len(table)} studies; forecast less no change {gain.mean():+.2f} ± {gain.sem():.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", type=Path)
    parser.add_argument("--draws", type=int, default=20)
    options = parser.parse_args()
    forecasts(options.cohorts, options.draws)
