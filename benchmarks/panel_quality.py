"""Balanced error of small panels beside the peers': `python -m benchmarks.panel_quality`.

All methods share folds and preprocessing. The peers get z-scored genes and a class-weighted
logistic regression. Needs the `peers` dependency group and the downloadable datasets.
"""

import argparse
import os
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

import genesel
from genesel.evaluation import outer_folds
from genesel.evaluation.metrics import balanced_accuracy
from genesel.selection.baselines import elastic_net_order, svm_rfe_order
from genesel.selection.ftest import f_scores

from .counts import counts

os.environ.update(POLARS_MAX_THREADS="1", RAYON_NUM_THREADS="1")

NINE = ("alon", "golub3", "armstrong", "shipp", "singh", "gordon", "khan", "nci60", "tcga-crc")
SIZES = (5, 10, 20)
OURS, MATCHED = "genesel panel", "genesel's genes, logistic regression"

Chooser = Callable[[np.ndarray, np.ndarray], list[np.ndarray]]  # the columns at each size


def _heads(order: np.ndarray) -> list[np.ndarray]:
    return [order[:size] for size in SIZES]


def _mrmr(Z: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    import polars
    from mrmrs import mrmr

    table = polars.DataFrame(Z, schema=[str(column) for column in range(Z.shape[1])], orient="row")
    chosen = mrmr(table, polars.Series(y), max(SIZES), "classification")
    return _heads(np.array([int(feature.name) for feature in chosen]))


def _abess(Z: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    import abess

    kind = abess.LogisticRegression if y.max() == 1 else abess.MultinomialRegression
    weights = compute_sample_weight("balanced", y)
    fits = (kind(support_size=[size]).fit(Z, y, sample_weight=weights) for size in SIZES)
    return [np.flatnonzero(np.reshape(fit.coef_, (Z.shape[1], -1)).any(axis=1)) for fit in fits]


PEERS: dict[str, Chooser] = {
    "F-test": lambda Z, y: _heads(np.argsort(-f_scores(Z, y))),
    "mRMR": _mrmr,
    "SVM-RFE": lambda Z, y: _heads(svm_rfe_order(Z, y)),
    "elastic net": lambda Z, y: _heads(elastic_net_order(Z, y, max(SIZES))),
    "abess": _abess,
}


def fold_calls(train: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Each method's calls on preprocessed samples: an array of shape (methods, sizes, samples)."""
    panels = [genesel.PanelClassifier(size).fit(train, y) for size in SIZES]
    calls = [[panel.predict(test) for panel in panels]]
    centre, spread = train.mean(axis=0), train.std(axis=0)
    Z, unseen = (train - centre) / spread, (test - centre) / spread
    logistic = LogisticRegression(class_weight="balanced", solver="newton-cholesky")
    for subsets in ([p.order_ for p in panels], *(choose(Z, y) for choose in PEERS.values())):
        calls.append([logistic.fit(Z[:, genes], y).predict(unseen[:, genes]) for genes in subsets])
    return np.array(calls)


def errors(data: genesel.Dataset, repeats: int, seed: int) -> pd.DataFrame:
    """Held-out balanced error in %, a row per method and a column per size."""
    X, y = data.X.to_numpy(), np.unique(data.labels, return_inverse=True)[1]
    methods = [OURS, MATCHED, *PEERS]
    calls = np.empty((len(methods), len(SIZES), repeats, len(y)), dtype=int)
    for repeat, folds in enumerate(outer_folds(data, 5, repeats, seed)):
        for fold in range(5):
            test = folds == fold
            steps = genesel.Preprocessor(data.scale).fit(X[~test], y[~test])
            calls[:, :, repeat, test] = fold_calls(
                steps.transform(X[~test]), y[~test], steps.transform(X[test])
            )
    return pd.DataFrame(100 * (1 - balanced_accuracy(y, calls).mean(axis=2)), methods, SIZES)


def report(tables: dict[str, pd.DataFrame]) -> None:
    mean = sum(tables.values()) / len(tables)
    best = mean.loc[list(PEERS)].min()
    print(f"\nMean balanced error, %, by number of genes\n{mean.round(1)}\n")
    for size in SIZES:
        lead = 1 - mean.at[OURS, size] / best[size]
        print(f"At {size} genes: {lead:.1%} below the best peer's {best[size]:.1f}")


def demonstrations(seeds: int = 20) -> None:
    """Default panels on two cohorts that were collected apart from their training samples."""
    golub = genesel.load("golub")
    first = (golub.sample_info["split"] == "train").to_numpy()
    pairs = {
        "golub 38 → 34": (golub.take(first), golub.take(~first)),
        "singh → singh-test": (genesel.load("singh"), genesel.load("singh-test")),
    }
    for name, (train, test) in pairs.items():
        for references in (0, 5):
            runs = []
            for seed in range(seeds):
                panel = genesel.Panel.fit(train, reference_genes=references, random_state=seed)
                right = test.labels == panel.predict(test)["predicted"].to_numpy()
                runs.append((len(panel.genes), right.groupby(test.labels).mean().mean()))
            sizes, scores = np.transpose(runs)
            print(
                f"{name}, {references} reference genes: {sizes[0]:.0f} genes, {scores[0]:.1%}; "
                f"over {seeds} seeds {sizes.min():.0f} to {sizes.max():.0f} genes, "
                f"{scores.min():.1%} to {scores.max():.1%}, "
                f"{np.sum((sizes <= 10) & (scores >= 0.9))} reach 90% with at most 10"
            )


def depth_leak(cohorts: int = 10) -> None:
    """Held-out balanced accuracy on counts whose classes differ only in sequencing depth."""
    methods = ("panel", "mice", "f-test", "svm-rfe")
    for depth, dispersion in product((1, 4, 10), (0, 0.1)):
        cohort = partial(counts, depth=depth, dispersion=dispersion)
        scores = [
            genesel.evaluate(
                genesel.Dataset(*cohort(seed=seed)), methods, repeats=1, n_jobs=1
            ).summary["balanced_accuracy"]
            for seed in range(cohorts)
        ]
        print(f"{depth}×, dispersion {dispersion}:", (sum(scores) / cohorts).round(3).to_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=NINE)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--demonstrations", action="store_true", help="the two external cohorts")
    parser.add_argument("--depth", action="store_true", help="the sequencing-depth control")
    options = parser.parse_args()
    with threadpool_limits(1):
        if options.demonstrations or options.depth:
            (depth_leak if options.depth else demonstrations)()
            return
        tables = {}
        for name in options.datasets:
            tables[name] = errors(genesel.load(name), options.repeats, options.seed)
            print(f"\n{name}\n{tables[name].round(1)}", flush=True)
        report(tables)


if __name__ == "__main__":
    main()
