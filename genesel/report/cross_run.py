"""The cross-run comparison on a published site's index."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib as mpl
import pandas as pd

from ..io import read_csv, write_csv
from ..plots.runs import plot_runs
from ..plots.style import use_style
from . import figures, markup

_SCORES = ["balanced_accuracy", "balanced_accuracy_low", "balanced_accuracy_high"]


def compare(summaries: Mapping[str, Path], site: Path) -> str:
    """HTML that compares the runs' `summary.csv` files, also saved as `comparison.csv`.

    It is empty if no run has a held-out balanced accuracy for each of its methods.
    """
    tables = {run: read_csv(path, dtype={"method": str}) for run, path in summaries.items()}
    usable = [
        table.filter(["method", *_SCORES, "n_genes"]).assign(run=run)
        for run, table in tables.items()
        if {"method", *_SCORES} <= set(table) and len(table) and table["method"].is_unique
    ]
    if not usable:
        return ""
    scores = pd.concat(usable, ignore_index=True)
    scores = scores.reindex(columns=["run", "method", *_SCORES, "n_genes"])
    write_csv(scores, site / "comparison.csv")
    with mpl.rc_context():
        use_style()
        svg = figures.to_svg(plot_runs(scores))
    figure = figures.to_html(
        svg,
        "Held-out balanced accuracy of each method in each run, with its 95% interval.",
        "A dot and an interval for each run and method; the table below has the numbers.",
    )
    cells = scores.assign(text=[_cell(row) for _, row in scores.iterrows()])
    wide = cells.pivot(index="run", columns="method", values="text")
    wide = wide.loc[scores["run"].unique(), scores["method"].unique()]
    caption = "Held-out balanced accuracy, its 95% interval, and the average number of genes."
    return figure + markup.table(wide.reset_index(names="Run", allow_duplicates=True), caption)


def _cell(row: pd.Series) -> str:
    score, low, high = (100 * row[name] for name in _SCORES)
    size = f"{row['n_genes']:,.0f}"
    genes = "" if size == "nan" else f"\n{size} gene{'' if size == '1' else 's'}"
    return f"{score:.0f}%\n{low:.0f}–{high:.0f}{genes}"
