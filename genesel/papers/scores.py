"""A grid of pipelines as the cells of a paper's table. Its names are "method/classifier"."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..engine.study import Fit
from ..errors import check_count
from ..evaluation import Evaluation
from ..scoring import SubsetScorer, fold_codes
from .comparison import cells
from .published import FACTS, TITLES, title
from .results import CELL, Results

Runs = Sequence[Mapping[str, Fit]]  # what `fit_all` gave, once for each run
_HELD_OUT = {
    "accuracy": "held_out",
    "accuracy_low": "held_out_low",
    "accuracy_high": "held_out_high",
    "n_genes": "held_out_genes",
}
_REDUCED = "Reduced run: the search was smaller than the paper's."


def table(runs: Runs, *results: Evaluation) -> pd.DataFrame:
    """For each cell: the mean search score of the runs on all samples, and the held-out accuracy.

    Sizes and the GA's population mean come from the first run, which must not stop early.
    """
    found = pd.DataFrame.from_dict({name: _sizes(fit) for name, fit in runs[0].items()}, "index")
    found = found.join(_searched(runs, runs="count", search_score="mean", search_sd="std"))
    held_out = pd.concat([result.summary for result in results] or [pd.DataFrame()])
    return _by_cell(found.join(held_out.reindex(columns=list(_HELD_OUT)).rename(columns=_HELD_OUT)))


def _searched(runs: Runs, /, **statistics: str) -> pd.DataFrame:
    """For each cell, some statistics of its search scores over the runs."""
    scores = pd.DataFrame([{name: fit.search_score for name, fit in run.items()} for run in runs])
    return pd.DataFrame({name: scores.agg(each) for name, each in statistics.items()})


def _sizes(fit: Fit) -> dict[str, float]:
    search = fit.estimator[-2]
    sizes = {"pool_size": search.n_features_in_, "n_genes": len(search.order_)}
    if hasattr(search, "history_"):
        sizes["population_mean"] = search.history_["mean"].iloc[-1]
    return sizes


def _by_cell(named: pd.DataFrame) -> pd.DataFrame:
    pairs = [name.partition("/")[::2] for name in named.index]
    return named.set_axis(pd.MultiIndex.from_tuples(pairs, names=CELL)).reset_index()


def shuffled(runs: Runs, data: Dataset) -> pd.DataFrame:
    """For each cell, the search scores of runs on shuffled labels."""
    check_count("shuffles", len(runs))
    found = _searched(runs, shuffles="count", mean="mean", highest="max")
    return _by_cell(found).assign(majority=majority(data))


def majority(data: Dataset) -> float:
    """The accuracy of always naming the largest class."""
    return float(data.labels.value_counts(normalize=True).max())


def ten_fold(fits: Mapping[str, Fit], data: Dataset, repeats: int, seed: int = 0) -> pd.DataFrame:
    """Bala and Agrawal's Table 4: 10-fold accuracy of genes chosen on these same samples."""
    check_count("ten_fold_repeats", repeats, 2)
    codes, found = data.outcome.strata, {}
    draws = [fold_codes(10, codes, data.groups, seed + repeat) for repeat in range(repeats)]
    for name, fit in fits.items():
        X, classifier = fit.estimator[:-1].transform(data.X), fit.estimator[-2].classifier
        genes = np.ones(X.shape[1], dtype=bool)
        scores = [SubsetScorer(classifier, X, data.y, folds).score(genes)[0] for folds in draws]
        found[name] = {"ten_fold": np.mean(scores), "ten_fold_sd": np.std(scores, ddof=1)}
    return _by_cell(pd.DataFrame.from_dict(found, "index"))


def summary(result: Evaluation, name: str) -> pd.DataFrame:
    """Each method's held-out scores with the classifier of one cell, for a site's index."""
    own = _by_cell(result.summary.rename_axis(None))
    own = own[own.pop("classifier") == name.partition("/")[2]]
    return own.replace({"method": TITLES}).set_index("method")


def findings(data: Dataset, results: Results, name: str) -> dict[str, Any]:
    """One cell's answer, for the head of the page, the terminal and a site's index."""
    method, classifier = name.split("/")
    run = results["runs"].iloc[0]
    cautions = [text for mark, text in FACTS["cautions"].items() if mark in run["provenance"]]
    cautions += [*data.cautions, *[_REDUCED] * bool(run["reduced"])]
    cell = cells(results, run["paper"]).set_index(CELL).loc[method, classifier]
    printed = "" if pd.isna(cell["published"]) else f" (published: {cell['published']:.1%})"
    role = "standing in for the" if "stand-in" in run["provenance"] else "the"
    theirs = f", {role} paper's {run['row']} set" if run["row"] else ""
    answer = (
        f"On {data.name}{theirs}, {title(method)} ({title(classifier)}) reaches "
        f"a search score of {cell['search_score']:.1%}{printed}. On held-out samples its accuracy "
        f"is {cell['held_out']:.1%} (95% interval {cell['held_out_low']:.0%} to "
        f"{cell['held_out_high']:.0%}). Naming the largest class scores {majority(data):.0%}."
    )
    ends = {"score": cell["held_out"], "low": cell["held_out_low"], "high": cell["held_out_high"]}
    held_out = {"metric": "accuracy", **ends, "chance": majority(data)}
    return {"answer": answer, "held_out": held_out, "cautions": cautions}
