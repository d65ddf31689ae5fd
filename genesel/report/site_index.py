"""A site's first page: what each run found, and the methods of all runs side by side."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd

from ..errors import counted
from ..io import read_csv, write_csv
from ..methods.shortcuts import METHODS
from ..outcomes import BY_HEADLINE, Classes
from ..papers.verdicts import in_words
from ..plots.intervals import plot_runs
from ..plots.style import use_style
from ..storage import facts
from .export import page
from .shown import Shown, figure, table

_MOST_METHODS = 15  # a paper's grid of methods has its own comparison
PANEL_MARKS = ("panel_checksum", "panel_parent")  # in the findings of a validation
_VALIDATIONS = ("validate", "transfer")


def write_index(site: Path, records: Mapping[str, dict[str, Any]], **variables: Any) -> None:
    """Write `index.html` and `comparison.csv` for the runs that are in `site`."""
    scores = {name: _scores(site / name, record) for name, record in records.items()}
    contents, comparison = [("runs", "What each run found"), ("left-out", "What is left out")], []
    if compared := {name: each for name, each in scores.items() if len(each)}:
        everything = pd.concat(compared, names=["run", None]).reset_index("run")
        write_csv(everything, site / "comparison.csv")
        contents.insert(1, ("comparison", "The methods compared"))
        for metric in everything.columns.intersection(list(BY_HEADLINE)):
            comparison += _compared(everything.dropna(subset=metric).reset_index(), metric)
    runs = [_card(site, name, records) for name in records]
    html = page("index.html.j2", contents=contents, runs=runs, comparison=comparison, **variables)
    (site / "index.html").write_text(html, encoding="utf-8")


def maker_of(name: str, records: Mapping[str, dict[str, Any]]) -> str | None:
    """The other run that chose the panel which this one tests, be it calibrated since."""
    marks = {*records[name]["inputs"].values(), *map(records[name]["findings"].get, PANEL_MARKS)}
    return next((run for run in records if run != name and marks & {*records[run]["panels"]}), None)


def _card(site: Path, name: str, records: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    record = records[name]
    return {
        "name": name,
        "kind": facts("site")["kinds"].get(record["notebook"], record["notebook"]),
        "record": record,
        "found": record["findings"],
        "score": _score_in_words(record),
        "maker": maker_of(name, records),
        "claims": _claims(site / name / "verdicts.csv") if record["notebook"] == "compare" else "",
    }


def _claims(path: Path) -> str:
    if not path.exists():
        return ""
    judged = read_csv(path)
    words = in_words(judged.assign(claim=judged["by"] + ": " + judged["claim"]))
    return _html(table(words, "The verdicts on the papers' claims.", "verdicts"))


def _score_in_words(record: dict[str, Any]) -> str:
    found = record["findings"]
    scores: Any = found.get("held_out") or {}
    metric, numbers = scores.get("metric"), [scores.get(n) for n in ("score", "low", "high")]
    if metric not in BY_HEADLINE or None in numbers:
        return ""
    where = "on new samples" if record["notebook"] in _VALIDATIONS else "on held-out samples"
    where += ", after calibration" * bool(found.get("after_calibration"))
    if found.get("training_samples"):
        where = "on samples that trained the panel, so too high"
    score, low, high = map(text := BY_HEADLINE[metric].format, numbers)
    title = BY_HEADLINE[metric].title[0].upper() + BY_HEADLINE[metric].title[1:]
    chance = "" if scores.get("chance") is None else f"; chance {text(scores['chance'])}"
    return f"{title} {where}: {score} (95% interval {low} to {high}){chance}."


def _scores(folder: Path, record: dict[str, Any]) -> pd.DataFrame:
    """A run's cross-validated scores, with the size of the gene list that its report gives."""
    if record["notebook"] in _VALIDATIONS or not (folder / "summary.csv").exists():
        return pd.DataFrame()
    summary = read_csv(folder / "summary.csv", dtype={"method": str})
    for metric in BY_HEADLINE:
        columns = ["method", metric, f"{metric}_low", f"{metric}_high"]
        if set(columns) <= set(summary) and len(summary) <= _MOST_METHODS:
            sizes = summary.get("final_genes", summary.get("n_genes"))
            return summary[columns].assign(n_genes=sizes).drop_duplicates("method")
    return pd.DataFrame()


def _compared(scores: pd.DataFrame, metric: str) -> list[str]:
    what = f"Held-out {BY_HEADLINE[metric].title} of each method in each run, with its 95% interval"
    titles = {name: method.title for name, method in METHODS.items()}
    titles = titles if metric == Classes.headline else {}
    with mpl.rc_context():
        use_style()
        drawn = _html(figure(plot_runs(scores, metric, titles), f"{what}.", f"comparison-{metric}"))
    cells = scores.assign(text=[_cell(row, metric) for _, row in scores.iterrows()])
    wide = cells.pivot(index="run", columns="method", values="text")
    wide = wide.loc[scores["run"].unique(), scores["method"].unique()].rename_axis("Run")
    caption = f"{what}, and the number of genes that it chose from all samples."
    return [drawn, _html(table(wide.rename(columns=titles), caption))]


def _html(shown: Shown | None) -> str:
    return shown.rendered()[0] if shown else ""


def _cell(row: pd.Series, metric: str) -> str:
    ends = row[[metric, f"{metric}_low", f"{metric}_high"]]
    score, low, high = map(BY_HEADLINE[metric].format, ends)
    genes = "" if pd.isna(row["n_genes"]) else "\n" + counted(round(row["n_genes"]), "gene")
    return f"{score}\n{low} to {high}{genes}"
