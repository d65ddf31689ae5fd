"""Ten-gene panels on other cohorts: `python -m benchmarks.transfer COHORTS [family ...]`.

COHORTS is a folder with a `manifest.json` and a folder of cohorts for each family. Every method
chooses among the genes that the cohorts share. A refusal counts as guessing. Every method is
calibrated on the same labelled samples, and in pooled cohorts chooses its genes within cohorts.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import genesel
from genesel import Dataset
from genesel.cohorts import combine
from genesel.genes import resolve
from genesel.preprocessing import scale_of, to_log
from genesel.selection.ftest import f_scores

SIZE = 10
BRIDGES = 5  # draws of three samples a class
FEWEST_SHARED = 150
# The constants were set on the first families. The second decided which refinements stay.
TUNED = ("breast", "colorectal", "prostate", "tb")
CONSULTED = ("kidney-rejection", "lupus", "pam50")
SCALES = {"log": "log", "Ct": "ct", "linear": None}  # any other has lost its levels


def families(folder: Path) -> dict[str, dict[str, Dataset]]:
    """The cohorts that have classes, by family."""
    found: dict[str, dict[str, Dataset]] = {}
    for entry in json.loads((folder / "manifest.json").read_text())["cohorts"]:
        if entry.get("labels"):
            stem = folder / entry["family"] / entry["cohort"]
            found.setdefault(entry["family"], {})[entry["cohort"]] = genesel.read(
                f"{stem}.tsv.gz",
                samples=f"{stem}.samples.csv",
                label="label",
                scale=SCALES.get(entry["scale"], "ratio"),
            )
    return found


def error(truth: np.ndarray, calls: np.ndarray) -> float:
    return 100 * float(pd.Series(calls != truth).groupby(truth).mean().mean())


Scorer = Callable[[np.ndarray], np.ndarray]  # from samples to a column or more of scores


def within(values: np.ndarray, cohorts: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Without each cohort's shift from the others, which is the mean over its classes."""
    shifts = pd.DataFrame(values).groupby([cohorts, y]).mean().groupby(level=0).mean()
    return values - (shifts - shifts.mean()).loc[cohorts].to_numpy()


def rising_less_falling(train: np.ndarray, y: np.ndarray, cohorts: np.ndarray) -> Scorer:
    """The mean of the genes that rise most less that of those that fall most, by SAM's t.

    With more than two classes, each has its share of the genes against the rest.
    """
    values = within(train - np.median(train, axis=1, keepdims=True), cohorts, y)
    classes = [1] if y.max() == 1 else range(y.max() + 1)
    count, weights = -(-SIZE // (2 * len(classes))), np.zeros((train.shape[1], len(classes)))
    for column, code in enumerate(classes):
        own, rest = values[y == code], values[y != code]
        spread = np.sqrt(own.var(axis=0) + rest.var(axis=0))
        order = np.argsort((own.mean(axis=0) - rest.mean(axis=0)) / (spread + np.median(spread)))
        weights[order[:count], column], weights[order[-count:], column] = -1 / count, 1 / count
    return lambda samples: samples @ weights


def f_test(train: np.ndarray, y: np.ndarray, cohorts: np.ndarray) -> Scorer:
    """A class-weighted logistic regression on the ranks of the genes with the largest F."""
    ranks = within(rankdata(train, axis=1), cohorts, y)
    genes = np.argsort(-f_scores(ranks, y))[:SIZE]
    logistic = LogisticRegression(class_weight="balanced", solver="newton-cholesky")
    model = make_pipeline(StandardScaler(), logistic).fit(ranks[:, genes], y)
    return lambda samples: np.c_[model.decision_function(rankdata(samples, axis=1)[:, genes])]


def top_pairs(train: np.ndarray, y: np.ndarray, cohorts: np.ndarray) -> Scorer:
    """k-TSP: the votes of disjoint pairs, from the 50 genes that rise most and the 50 that fall."""
    ranks = rankdata(train, axis=1)
    even = within(ranks, cohorts, y)
    gaps = even[y == 1].mean(axis=0) - even[y == 0].mean(axis=0)
    order = np.argsort(np.sign(gaps) * f_scores(even, y))
    genes = np.union1d(order[:50], order[-50:])
    above = ranks[:, genes, None] > ranks[:, None, genes]
    scores = above[y == 1].mean(axis=0) - above[y == 0].mean(axis=0)
    scores += 1e-9 * (gaps[genes, None] - gaps[genes])  # ties go to the larger change in rank
    chosen = []
    for _ in range(SIZE // 2):
        pair = list(np.unravel_index(scores.argmax(), scores.shape))
        chosen.append(genes[pair])
        scores[pair] = scores[:, pair] = -np.inf
    first, second = np.transpose(chosen)
    return lambda samples: np.mean(samples[:, first] > samples[:, second], axis=1, keepdims=True)


PEERS = {"rising less falling": rising_less_falling, "F-test, ranks": f_test, "k-TSP": top_pairs}


def peers(train: np.ndarray, y: np.ndarray, cohorts: np.ndarray) -> dict[str, Scorer]:
    """k-TSP is for two classes only."""
    usable = [name for name in PEERS if name != "k-TSP" or y.max() == 1]
    return {name: PEERS[name](train, y, cohorts) for name in usable}


def peer_error(
    scorer: Scorer, known: np.ndarray, y: np.ndarray, test: np.ndarray, truth: np.ndarray
) -> float:
    """A sample is called the class whose known samples' mean score is nearest."""
    means = pd.DataFrame(scorer(known)).groupby(y).mean()
    distances = np.linalg.norm(scorer(test)[:, None] - means.to_numpy(), axis=2)
    return error(truth, means.index.to_numpy()[distances.argmin(axis=1)])


def logs(data: Dataset) -> pd.DataFrame:
    """For the peers: log2 values, with each blank at its gene's mean."""
    values = data.X.to_numpy()
    table = pd.DataFrame(to_log(values, scale_of(values, data.scale)), columns=data.X.columns)
    table = table.loc[:, table.notna().mean() > 0.5]
    return table.fillna(table.mean()) if table.isna().any(axis=None) else table


def as_frozen(panel: genesel.Panel, assay: Dataset) -> dict[str, float]:
    guessing = 1 - 1 / len(panel.classes)
    try:
        calls = panel.predict(assay, skip_refused=True, provisional=True)
    except genesel.GeneselError:
        return {"panel": 100 * guessing, "refused": 100, "sure": 0, "sure and wrong": 0}
    wrong = (calls["predicted"].to_numpy() != assay.labels.to_numpy()).astype(float)
    refused = calls["predicted"].isna().to_numpy()
    sure = calls.filter(regex="^p_").max(axis=1).to_numpy() > 0.9
    by_class = pd.Series(np.where(refused, guessing, wrong)).groupby(assay.labels.to_numpy()).mean()
    shares = {"panel": by_class, "refused": refused, "sure": sure, "sure and wrong": sure * wrong}
    return {name: 100 * float(np.mean(values)) for name, values in shares.items()}


def bridges(truth: np.ndarray) -> Iterator[np.ndarray]:
    """Masks of three samples a class, if every class has five."""
    generator = np.random.default_rng(0)
    for _ in range(BRIDGES if np.bincount(truth).min() >= 5 else 0):
        bridge = np.zeros(len(truth), dtype=bool)
        for code in np.unique(truth):
            bridge[generator.choice(np.flatnonzero(truth == code), 3, replace=False)] = True
        yield bridge


def calibrated(
    panel: genesel.Panel, assay: Dataset, scorers: dict[str, Scorer], new: np.ndarray
) -> dict[str, float]:
    """Each method's error on the samples that were not among the three of each class."""
    truth, errors = assay.outcome.strata, []
    for bridge in bridges(truth):
        given = new[bridge], truth[bridge], new[~bridge], truth[~bridge]
        row = {name: peer_error(scorer, *given) for name, scorer in scorers.items()}
        try:
            row["panel"] = as_frozen(panel.calibrate(assay.take(bridge)), assay.take(~bridge))[
                "panel"
            ]
        except genesel.GeneselError:
            row["panel"] = 100 - 100 / len(panel.classes)
        errors.append(row)
    return pd.DataFrame(errors).mean().add_prefix("calibrated ").to_dict()


@dataclass(frozen=True)
class Pair:
    """A panel from the first cohort, and its genes alone in the second, as on a small assay."""

    first: str
    second: str
    train: Dataset
    assay: Dataset
    panel: genesel.Panel
    logs: tuple[np.ndarray, np.ndarray]  # of all the shared genes, for the peers

    @property
    def has_levels(self) -> bool:
        return "ratio" not in (self.train.scale, self.assay.scale)


def paired(cohorts: dict[str, Dataset], **asked: object) -> Iterator[Pair]:
    """Each ordered pair whose first has 30 samples, and 6 in each shared class."""
    tables = {name: logs(data) for name, data in cohorts.items()}
    scales = {name: scale_of(data.X.to_numpy(), data.scale) for name, data in cohorts.items()}
    identities = {name: resolve(data) for name, data in cohorts.items()}
    for first, second in permutations(cohorts, 2):
        classes = set(cohorts[first].labels) & set(cohorts[second].labels)
        rows = [cohorts[name].labels.isin(classes).to_numpy() for name in (first, second)]
        train, test = cohorts[first].take(rows[0]), cohorts[second].take(rows[1])
        shared = tables[first].columns.intersection(tables[second].columns)
        sizes = train.labels.value_counts()
        if len(shared) < FEWEST_SHARED or sizes.sum() < 30 or sizes.min() < 6:
            continue
        panel = genesel.Panel.fit(
            train, SIZE, measurable=list(shared), identities=identities[first], **asked
        )
        names = [gene.id if gene.id in test.X else gene.symbol for gene in panel.markers]
        assay = Dataset(test.X.filter(names), test.y, scale=scales[second])
        X, new = tables[first][shared].to_numpy(), tables[second][shared].to_numpy()
        yield Pair(first, second, train, assay, panel, (X[rows[0]], new[rows[1]]))


def pairs(cohorts: dict[str, Dataset]) -> Iterator[dict[str, object]]:
    for pair in paired(cohorts):
        (X, new), y, truth = pair.logs, pair.train.outcome.strata, pair.assay.outcome.strata
        scorers = peers(X, y, 0 * y)
        row = {"first": pair.first, "second": pair.second}
        row |= calibrated(pair.panel, pair.assay, scorers, new)
        if pair.has_levels:
            row |= as_frozen(pair.panel, pair.assay)
            row |= {name: peer_error(each, X, y, new, truth) for name, each in scorers.items()}
        yield row


def left_out(cohorts: dict[str, Dataset]) -> Iterator[dict[str, object]]:
    """A row for each cohort with real levels, from training on the others."""
    kept = {name: data for name, data in cohorts.items() if data.scale != "ratio"}
    while len(kept) > 2 and _n_shared(kept) < FEWEST_SHARED:
        del kept[min(kept, key=lambda name: kept[name].X.shape[1])]
    if len(kept) < 3:
        return
    pooled = combine(kept)
    result = genesel.evaluate(pooled, ["panel"], n_genes=SIZE, n_jobs=1)
    calls = result.held_out_predictions("panel")[0].argmax(axis=1)
    X, y, sources = pooled.X.to_numpy(), pooled.outcome.strata, pooled.cohorts.to_numpy()
    for name in kept:
        test = sources == name
        scorers, given = (
            peers(X[~test], y[~test], sources[~test]),
            (X[~test], y[~test], X[test], y[test]),
        )
        theirs = {peer: peer_error(scorer, *given) for peer, scorer in scorers.items()}
        yield {"second": name, "panel": error(y[test], calls[test])} | theirs


def _n_shared(cohorts: dict[str, Dataset]) -> int:
    return len(set.intersection(*(set(data.X.columns) for data in cohorts.values())))


def show(title: str, rows: pd.DataFrame, columns: list[str]) -> None:
    rows = rows.reindex(columns=["family", *columns]).dropna(subset=columns[0])
    table, counts = rows.groupby("family").mean(), rows["family"].value_counts()
    roles = dict.fromkeys(TUNED, "tuned") | dict.fromkeys(CONSULTED, "consulted")
    means = table.groupby(lambda family: f"MEAN, {roles.get(family, 'untouched')}").mean()
    table = pd.concat([table, means, table.mean().to_frame("MEAN").T])
    if "sure" in table:
        table["wrong if sure"] = 100 * table.pop("sure and wrong") / table["sure"]
    print(f"\n{title}\n{table.round(1).assign(n=counts).to_string(na_rep='')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("families", nargs="*")
    parser.add_argument("--out", help="a CSV file for the pairs")
    options = parser.parse_args()
    found = families(options.folder)
    chosen = {name: found[name] for name in options.families or found}
    with threadpool_limits(1):
        singly, pooled = (
            pd.DataFrame(row | {"family": name} for name in chosen for row in rows(chosen[name]))
            for rows in (pairs, left_out)
        )
    if options.out:
        singly.to_csv(options.out, index=False)
    single = ["panel", *PEERS]
    print("Balanced error, %. Sure: above p = 0.9.")
    show("One sample, real levels", singly, [*single, "refused", "sure", "sure and wrong"])
    show(
        "Calibrated on three a class, all pairs", singly, [f"calibrated {name}" for name in single]
    )
    show("On qPCR", singly[singly["second"].str.contains("qpcr")], single)
    show("One cohort left out", pooled, single)


if __name__ == "__main__":
    main()
