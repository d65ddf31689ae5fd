"""Finished runs beside the published tables, and beside each other. Nothing is searched here."""

import numpy as np
import pandas as pd
from scipy import stats

from . import published
from .datasets import PAPERS, ROWS
from .relieff_ga import WORKING
from .results import CELL, RUN, Results
from .verdicts import fold_differences, pooled

TOLERANCE = 0.03
# The classifiers of ReliefF + GA and of MICE that correspond.
COUNTERPARTS = {"svm-linear": "svm-linear", "3nn": "knn"}


def published_cells() -> pd.DataFrame:
    """The papers' tables of accuracy, in columns that cannot be taken for ours."""
    names = {"n_genes": "published_genes", "sd": "published_sd"}
    return published.table("accuracies").rename(columns=names)


def cells(results: Results, paper: str, table: int | None = None) -> pd.DataFrame:
    """Our scores for a paper, each with the published one (or NaN) and the difference.

    MICE's Table 4 repeats cells of its Table 3, so it is given only when asked for.
    """
    theirs = published_cells()
    theirs = theirs[(theirs["table"] == table) if table else (theirs["table"] != 4)]
    own = results.of(paper)
    ours = own["runs"][[*RUN, "row", "provenance"]].merge(own["scores"], on=RUN)
    both = ours.merge(theirs, on=["paper", "row", *CELL], how="inner" if table else "left")
    both["difference"] = both["ten_fold" if table == 4 else "search_score"] - both["published"]
    return _in_order(both, "row", paper)


def _in_order(table: pd.DataFrame, column: str, paper: str) -> pd.DataFrame:
    """Sorted by "row" or "classifier" as the paper's tables are, with any other rows last."""
    printed = published_cells().query("paper == @paper")[column].unique()
    place = {name: index for index, name in enumerate(printed)}
    return table.sort_values(column, key=lambda names: names.map(place), kind="stable")


def missing_rows(results: Results) -> pd.DataFrame:
    """The papers' datasets that no run covers, with what may stand in the way."""
    done = set(map(tuple, results["runs"][["paper", "row"]].to_numpy()))
    found = []
    for row in (row for row in ROWS if (row.paper, row.label) not in done):
        reason = "" if row.bundled else "no bundled copy" if row.dataset else "needs your own file"
        found.append((PAPERS[row.paper], row.label, reason))
    return pd.DataFrame(found, columns=["paper", "row", "reason"])


def agreement(results: Results) -> pd.DataFrame:
    """For each published table, how many of its cells our search score comes within reach of."""
    ga, mice = cells(results, "relieff-ga"), cells(results, "mice")
    ga = ga[ga["classifier"].isin(WORKING) & ~ga["provenance"].str.contains("stand-in")]
    parts = {
        **{("relieff-ga", table): ga[ga["table"] == table] for table in (1, 2, 3)},
        ("mice", 3): mice[mice["table"] == 3],
        ("mice", 4): cells(results, "mice", 4),
    }
    rows = [
        {
            "paper": paper,
            "table": table,
            "cells": len(part),
            "reached": int((part["difference"].round(4) >= -TOLERANCE).sum()),
            "within": int((part["difference"].round(4).abs() <= TOLERANCE).sum()),
            "median_difference": part["difference"].median(),
            "search_score": part["ten_fold" if table == 4 else "search_score"].mean(),
            "held_out": part["held_out"].mean(),
        }
        for (paper, table), part in parts.items()
        if len(part)
    ]
    return pd.DataFrame(rows)


def averages(results: Results, by: str) -> pd.DataFrame:
    """The first paper's Figures 9 (`by="row"`) and 10 (`by="classifier"`).

    The columns that start with `paired_` average only the cells that have a held-out accuracy.
    """
    found = cells(results.principal(), "relieff-ga")
    found = found[found["table"].isin([1, 2])]
    scores = ["published", "search_score"]
    every = found.groupby([by, "method"], sort=False)[scores].mean()
    paired = found.dropna(subset="held_out").groupby([by, "method"])[[*scores, "held_out"]].mean()
    return _in_order(every.join(paired.add_prefix("paired_")).reset_index(), by, "relieff-ga")


def wilcoxon_tests(results: Results) -> pd.DataFrame:
    """The first paper's four rank-sum tests and their paired form, on its cells and on ours."""
    theirs = published.table("accuracies").query("paper == 'relieff-ga'")
    ours = cells(results.principal(), "relieff-ga").dropna(subset="published")
    sources = {"published": theirs, "search_score": ours, "held_out": ours}
    rows = []
    for test in published.table("relieff_ga_tests").itertuples():
        for figure, source in sources.items():
            wide = source.pivot(index=["row", "classifier"], columns="method", values=figure)
            pairs = wide.reindex(columns=[test.first, test.second]).dropna().to_numpy(dtype=float)
            if len(pairs):
                stated = {"stated": test.p_value, "stated_higher": test.wins}
                names = {"first": test.first, "second": test.second, "figure": figure}
                rows.append(
                    names | _tests(*pairs.round(4).T) | (stated if source is theirs else {})
                )
    return pd.DataFrame(rows)


def _tests(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    differences = (first - second).round(4)
    differ = differences.any()
    return {
        "cells": len(first),
        "higher": (differences > 0).sum(),
        "lower": (differences < 0).sum(),
        "rank_sum": stats.mannwhitneyu(first, second, method="asymptotic").pvalue if differ else 1,
        "signed_rank": stats.wilcoxon(differences[differences != 0]).pvalue if differ else 1,
    }


def literature(results: Results) -> pd.DataFrame:
    """The second paper's Table 5, with our best MICE result under the paper's own."""
    ours = cells(results.principal(), "mice").query("method == 'mice' and row != ''")
    best = ours.sort_values(["search_score", "n_genes"], ascending=[False, True])
    columns = ["row", "classifier", "search_score", "n_genes", "held_out"]
    theirs = published.table("mice_literature")
    is_own = theirs["method"] == "MICE"
    added = best.drop_duplicates("row")[columns].assign(method="MICE, reproduced")
    table = pd.concat([theirs[is_own], added, theirs[~is_own]], ignore_index=True)
    return _in_order(table, "row", "mice")


def shuffled(results: Results) -> pd.DataFrame:
    """The search scores reached on shuffled labels, beside the share of the largest class."""
    searches = results["searches"].query("split == 'shuffled'")
    scores = searches.groupby([*RUN, *CELL], sort=False)["search_score"]
    summary = scores.agg(shuffles="size", mean="mean", highest="max").reset_index()
    return summary.merge(results["runs"][[*RUN, "row", "provenance", "majority"]], on=RUN)


def shared_datasets(results: Results) -> list[str]:
    """The datasets on which both protocols ran with the same values, labels and folds."""
    papers = results["runs"].groupby(["dataset", "folds_key"], sort=False)["paper"].nunique()
    return [dataset for dataset, _ in papers[papers == len(PAPERS)].index]


def head_to_head(results: Results) -> pd.DataFrame:
    """ReliefF + GA and MICE on the same folds, with the paired difference in held-out accuracy."""
    scores = results["scores"].set_index(["dataset", *CELL]).sort_index()
    rows = []
    for dataset in shared_datasets(results):
        searches = results["searches"][results["searches"]["dataset"] == dataset]
        for own, counterpart in COUNTERPARTS.items():
            pair = {"ga": (dataset, "ga", own), "mice": (dataset, "mice", counterpart)}
            if pair["ga"] not in scores.index:
                continue
            row = {"dataset": dataset, "classifier": own}
            for method, cell in pair.items():
                found = scores.loc[cell, ["search_score", "held_out", "n_genes"]]
                row |= found.add_prefix(f"{method}_").to_dict()
            differences = fold_differences(searches, ("ga", [own]), ("mice", [counterpart]))
            rows.append(row | pooled(differences)._asdict())
    return pd.DataFrame(rows)


def overlap(results: Results) -> pd.DataFrame:
    """How many of MICE's genes ReliefF's pool and the GA's answer hold, with the linear SVM."""
    genes = results["runs"].drop_duplicates("dataset").set_index("dataset")["genes"]
    chosen = results["chosen_genes"].query("classifier == 'svm-linear'")
    rows = []
    for dataset in shared_datasets(results):
        pool = results["pool_genes"][results["pool_genes"]["dataset"] == dataset]
        subset = pool.loc[pool["in_svm_subset"] == 1, "gene"]
        mice = chosen.loc[chosen["dataset"] == dataset, "gene"]
        if len(subset):
            rows.append(
                {
                    "dataset": dataset,
                    "mice_genes": len(mice),
                    "ga_genes": len(subset),
                    "in_pool": mice.isin(pool["gene"]).sum(),
                    "in_subset": mice.isin(subset).sum(),
                    "by_chance": len(mice) * len(subset) / genes[dataset],
                }
            )
    return pd.DataFrame(rows)
