"""Whether depth passes for biology, and how often samples are taken for one patient's.

python -m benchmarks.pitfalls [folder of cohorts]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import genesel
from genesel.cohorts.patients import with_patients

from .counts import counts


def forms(X: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    per_length = X / np.random.default_rng([seed, 1]).lognormal(0.7, 0.7, X.shape[1])
    cpm, tpm = (1e6 * part / part.sum(axis=1, keepdims=True) for part in (X, per_length))
    return {"counts": X, "CPM": cpm, "TPM": tpm, "log2 CPM": np.log2(cpm + 1)}


def depth_alone() -> pd.DataFrame:
    """Held-out balanced accuracy, %, where the classes differ only in depth."""
    rows = []
    for depth in (4, 10):
        for seed in range(100, 110):
            X, y = counts(depth=depth, seed=seed)
            for form, values in forms(X, seed).items():
                data = genesel.Dataset(values, y)
                result = genesel.evaluate(data, ["panel", "f-test"], repeats=1, n_jobs=1)
                scores = 100 * result.summary["balanced_accuracy"]
                rows += [(form, depth, method, score) for method, score in scores.items()]
    table = pd.DataFrame(rows, columns=["values", "depth", "method", "score"])
    return table.pivot_table("score", "values", ["depth", "method"], ["mean", "sem"]).round(1)


def joined_samples(folder: Path) -> pd.DataFrame:
    """In real cohorts, the samples that are joined to another by their expression alone."""
    rows = {}
    for path in sorted(folder.glob("*/*.tsv.gz")):
        values = pd.read_csv(path, sep="\t", index_col=0).T.to_numpy()
        patients = with_patients(genesel.Dataset(values))[0].patients
        rows[path.name] = len(patients), len(patients) - len(set(patients))
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["samples", "joined"])
    return pd.concat([table, table.sum().to_frame("all").T])


if __name__ == "__main__":
    print(depth_alone())
    if sys.argv[1:]:
        print(joined_samples(Path(sys.argv[1])))
