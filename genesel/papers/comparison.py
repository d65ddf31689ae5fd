"""Finished runs beside the published tables. Nothing is searched here."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu, wilcoxon

from . import published
from .datasets import ROWS
from .published import AUTHORS, FACTS, TITLES
from .results import CELL, RUN, Results
from .verdicts import JUDGED, MARGIN

# The columns of these tables for readers. Those that are shares are shown as percentages.
SHARES, _POINTS = FACTS["headings"]["shares"], FACTS["headings"]["points"]
_HEADINGS = SHARES | _POINTS | FACTS["headings"]["others"]
FORMATS = dict.fromkeys(SHARES.values(), "{:.1%}") | dict.fromkeys(_POINTS.values(), "{:+z.1f}")
# The accuracies of a cell, each with its number of genes.
_FIGURES = {"published": "published_genes", "search_score": "n_genes", "held_out": None}


def readable(table: pd.DataFrame, columns: str = "") -> pd.DataFrame:
    """Some columns under readers' headings, without those that are empty. Show it with FORMATS."""
    shown = table.reindex(columns=columns.split() or table.columns).dropna(axis=1, how="all")
    shown = shown.replace({"method": TITLES, "classifier": TITLES, "paper": AUTHORS})
    shown = shown.assign(**{name: 100 * shown[name] for name in _POINTS if name in shown})
    plain = {name: name.replace("_", " ").capitalize() for name in shown}
    return shown.rename(columns=plain | _HEADINGS).reset_index(drop=True)


def cells(results: Results, paper: str, table: int | None = None) -> pd.DataFrame:
    """Our scores for a paper, each with the published one (or NaN) and the difference.

    With a `table`, only its cells are given, and all of them. MICE's Table 4 repeats cells of its
    Table 3, so it is given only when asked for.
    """
    apart = {"n_genes": "published_genes", "sd": "published_sd"}  # never to be taken for ours
    theirs = published.table("accuracies").rename(columns=apart).query("paper == @paper")
    theirs = theirs[(theirs["table"] == table) if table else (theirs["table"] != 4)]
    runs = results["runs"].loc[results["runs"]["paper"] == paper, [*RUN, "row", "provenance"]]
    ours = runs.merge(results["scores"], on=RUN)
    both = ours.merge(theirs, on=["paper", "row", *CELL], how="right" if table else "left")
    figure = both.get("ten_fold" if table == 4 else "search_score", np.nan)
    return both.assign(difference=figure - both["published"])


def side_by_side(
    found: pd.DataFrame, rows: str = "classifier", columns: str = "row", *, genes: bool = False
) -> pd.DataFrame:
    """`cells` laid out as the papers print them. `legend` says what each entry holds."""

    def entry(cell: dict[Any, Any]) -> str:
        parts = []
        for name, size in _FIGURES.items():
            count = f" ({cell[size]:.0f})" if genes and pd.notna(cell.get(size)) else ""
            parts.append("–" if pd.isna(cell[name]) else f"{100 * cell[name]:.1f}{count}")
        return " / ".join(parts[0 if found["published"].notna().any() else 1 :])

    names = found.replace({"method": TITLES, "classifier": TITLES})
    if "dataset" in found:  # data that are in neither paper go by their own name
        names["row"] = found["row"].mask(found["row"] == "", found["dataset"])
    names["entry"] = [entry(cell) for cell in found.to_dict("records")]
    wide = names.pivot(index=rows, columns=columns, values="entry")
    wide = wide.reindex(index=names[rows].unique(), columns=names[columns].unique())
    return wide.rename_axis(index=_HEADINGS.get(rows, rows.capitalize()), columns=None)


def legend(found: pd.DataFrame) -> str:
    theirs = "published / " if found["published"].notna().any() else ""
    return f"Each entry is {theirs}our search score / held-out accuracy, in percent."


def cautions(results: Results) -> list[str]:
    """What limits a comparison: datasets without a run, and runs that are not the papers' own."""
    runs = results["runs"]
    done = set(map(tuple, runs[["paper", "row"]].to_numpy()))
    missing = [f"{r.label} ({AUTHORS[r.paper]})" for r in ROWS if (r.paper, r.label) not in done]
    reduced, bundled = runs["reduced"].astype(bool), runs["provenance"].str.contains("bundled")
    lists = {
        "No run covers": missing,
        "Reduced run, with a smaller search than the paper's:": list(runs["dataset"][reduced]),
        "Bundled copy, which may hold fewer genes:": list(runs["dataset"][bundled]),
    }
    return [f"{words} {', '.join(dict.fromkeys(each))}." for words, each in lists.items() if each]


def judged_cells(results: Results) -> pd.DataFrame:
    """The published cells that we can be held to: not the stand-in's, nor the failing kernels'."""
    results = results.principal(stand_in=False)
    ga = cells(results, "relieff-ga")
    checks = cells(results, "mice", 4).assign(search_score=lambda table: table.get("ten_fold"))
    found = pd.concat([ga[ga["classifier"].isin(JUDGED)], cells(results, "mice"), checks])
    return found.dropna(subset=["published", "search_score"]).astype({"table": int})


def agreement(results: Results) -> pd.DataFrame:
    """For each method of each published table, how many cells we come within the margin of."""
    found = judged_cells(results)
    gaps = found["difference"].astype(float).round(4)
    found = found.assign(cells=1, reached=gaps >= -MARGIN, within=gaps.abs() <= MARGIN)
    rules = dict.fromkeys(["cells", "reached", "within"], "sum")
    rules |= dict.fromkeys(_FIGURES, "mean")
    summary = found.groupby(["paper", "table", "method"]).agg(rules).reset_index()
    return summary.sort_values("paper", ascending=False, kind="stable")


def averages(results: Results, by: str) -> pd.DataFrame:
    """Hijazi and Chan's Figures 9 (`by="row"`) and 10 (`by="classifier"`)."""
    found = cells(results.principal(), "relieff-ga")
    found = found[found["table"].isin([1, 2])].dropna(subset="held_out")
    return found.groupby([by, "method"], sort=False)[list(_FIGURES)].mean().reset_index()


def wilcoxon_tests(results: Results) -> pd.DataFrame:
    """Hijazi and Chan's four rank-sum tests and their paired form, on their cells and on ours."""
    theirs = published.table("accuracies").query("paper == 'relieff-ga'")
    ours = cells(results.principal(), "relieff-ga").dropna(subset="published")
    rows = []
    for test in published.table("relieff_ga_tests").itertuples():
        for figure, source in {"published": theirs, "search_score": ours, "held_out": ours}.items():
            wide = source.pivot(index=["row", "classifier"], columns="method", values=figure)
            pairs = wide.reindex(columns=[test.first, test.second]).dropna().to_numpy(dtype=float)
            if len(pairs):
                about = {"first": TITLES[test.first], "second": TITLES[test.second]}
                stated = {"stated_p": test.p_value if source is theirs else np.nan}
                rows.append(about | {"cells_of": SHARES[figure]} | _tests(*pairs.T) | stated)
    return pd.DataFrame(rows)


def _tests(first: np.ndarray, second: np.ndarray) -> dict[str, float]:
    first, second = first.round(4), second.round(4)
    gaps = (first - second).round(4)
    differ = gaps.any()
    return {
        "first_higher": (gaps > 0).sum(),
        "first_lower": (gaps < 0).sum(),
        "rank_sum_p": mannwhitneyu(first, second, method="asymptotic").pvalue if differ else 1,
        "signed_rank_p": wilcoxon(gaps[gaps != 0]).pvalue if differ else 1,
    }


def literature(results: Results) -> pd.DataFrame:
    """Bala and Agrawal's Table 5, with our best MICE result under their own."""
    ours = cells(results.principal(), "mice").query("method == 'mice' and published.notna()")
    best = ours.sort_values(["search_score", "n_genes"], ascending=[False, True])
    added = best.drop_duplicates("row")[["row", "search_score", "n_genes", "held_out"]]
    theirs = published.table("mice_literature")
    own = theirs["method"] == "MICE"
    table = pd.concat([theirs[own], added.assign(method="MICE, reproduced"), theirs[~own]])
    return table.sort_values("row", kind="stable")
