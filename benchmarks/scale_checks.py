"""How often `predict` refuses a panel's ten genes: `python -m benchmarks.scale_checks COHORTS`.

A panel from three quarters of each cohort that has levels meets the other quarter, and every other
such cohort of its family: as they are, and on wrong scales that are declared as log2.
"""

import sys
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.transfer import FEWEST_SHARED, SIZE, families, logs
from genesel import Dataset, GeneselError, Panel

CHANGES = {
    "log2": lambda X: X,
    "Ct": lambda X: 36 - X,
    "z-scores": lambda X: (X - X.mean()) / X.std(),
    "log10": lambda X: X * np.log10(2),
    "delta Ct": lambda X: 3 - X.sub(X.mean(axis=1), axis=0),
}


def is_refused(panel: Panel, X: pd.DataFrame) -> bool:
    try:
        panel.predict(Dataset(X, scale="log"), provisional=True)
    except GeneselError:
        return True
    return False


def trials(cohorts: list[Dataset]) -> Iterator[tuple[str, str, bool, float]]:
    for train, test in permutations([data for data in cohorts if data.scale != "ratio"], 2):
        shared = train.X.columns.intersection(test.X.columns)
        if (
            len(shared) < FEWEST_SHARED
            or len(train.X) < 30
            or train.labels.value_counts().min() < 8
        ):
            continue
        held = np.arange(len(train.X)) % 4 == 0
        others = train.X.columns.difference(shared)
        panel = Panel.fit(train.take(~held), SIZE, exclude=others)
        for place, data in (("same cohort", train.take(held)), ("another cohort", test)):
            own = logs(Dataset(data.X[panel.genes], scale=data.scale))
            for name, change in CHANGES.items():
                X = change(own)
                singly = np.mean([is_refused(panel, X[row : row + 1]) for row in range(5)])
                yield name, place, is_refused(panel, X), float(singly)


if __name__ == "__main__":
    found = families(Path(sys.argv[1])).values()
    rows = [row for family in found for row in trials(list(family.values()))]
    table = pd.DataFrame(rows, columns=["values", "from", "file", "one sample"])
    print(f"% refused, over {len(rows) // (2 * len(CHANGES))} pairs of cohorts")
    print((100 * table.groupby(["values", "from"], sort=False).mean()).round().unstack())
