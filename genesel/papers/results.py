"""Every number of the papers' experiments, as tidy tables that any number of runs can share."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError
from ..evaluation.folds import patient_codes
from ..evaluation.metrics import estimates
from ..io import read_csv
from .datasets import find_row, provenance
from .splits import Search, Split

FOLDER = "results"
TIMES = "seconds.json"
RUN = ["paper", "dataset"]
CELL = ["method", "classifier"]
# The columns of each table, after those of RUN. docs/papers.md explains them.
COLUMNS = {
    "runs": "row provenance reduced samples patients genes classes majority preprocessing network "
    "settings folds_key",
    "scores": "method classifier runs pool_size n_genes search_score search_sd population_mean "
    "ten_fold ten_fold_sd held_out held_out_low held_out_high held_out_genes "
    "held_out_balanced held_out_balanced_low held_out_balanced_high",
    "searches": "method classifier split number run pool_size n_genes search_score "
    "population_mean ten_fold ten_fold_sd tested correct unconverged",
    "ranking": "rank weight",
    "generations": "classifier generation best mean",
    "pool_genes": "gene relieff_rank frequency no_signal in_svm_subset",
    "named_genes": "named symbol gene relieff_rank frequency_rank frequency in_network_pool",
    "pool_sizes": "threshold pool_size",
    "curves": "method classifier n_genes search_score",
    "chosen_genes": "classifier rank gene frequency",
}
_TEXT = ("dataset", "row", "provenance", "preprocessing", "network", "folds_key", "gene")
_ESSENTIAL = ("runs", "scores", "searches")
_DIGITS = 6


@dataclass(frozen=True, repr=False)
class Results:
    """The tables of one run or of many. `results["scores"]` has a row for each published cell.

    `seconds` is each run's processor time; it stays out of the tables, which are thus the same
    every time. `predictions` holds sample ids, so only a run that was just computed has it.
    """

    tables: Mapping[str, pd.DataFrame]
    seconds: Mapping[str, float] = field(default_factory=dict)
    predictions: pd.DataFrame | None = None

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name in self.tables:
            return self.tables[name]
        return pd.DataFrame(columns=[*RUN, *COLUMNS[name].split()])

    def __repr__(self) -> str:
        runs = ", ".join(f"{paper} on {name}" for paper, name in self["runs"][RUN].to_numpy())
        return f"Results of {runs or 'no run'}"

    def of(self, paper: str) -> "Results":
        """The runs of one paper's protocol."""
        return Results({name: t[t["paper"] == paper] for name, t in self.tables.items()})

    def principal(self) -> "Results":
        """One run for each dataset of a paper, so that no patient counts twice in an average.

        The full copy is preferred. Other datasets count only if a paper has none of its own.
        """
        runs = self["runs"].sort_values(
            "provenance", key=lambda marks: marks.map(len), kind="stable"
        )
        own = runs[runs["row"] != ""].drop_duplicates(["paper", "row"])
        kept = pd.concat([own, runs[~runs["paper"].isin(own["paper"])]])
        return Results({name: _only(table, _runs_in(kept)) for name, table in self.tables.items()})

    @classmethod
    def read(cls, folders: Iterable[str | Path]) -> "Results":
        """The runs in or below some folders. Several copies of one run count once."""
        parts: dict[str, list[pd.DataFrame]] = {}
        seen: dict[tuple[str, str], tuple[Path, list[str]]] = {}
        seconds: dict[str, float] = {}
        for folder in _result_folders(folders):
            names = [n for n in COLUMNS if n in _ESSENTIAL or (folder / f"{n}.csv").exists()]
            tables = {name: _read_table(folder, name) for name in names}
            new = []
            for run in _runs_in(tables["runs"]):
                content = [_as_text(_only(tables[name], [run])) for name in ("runs", "scores")]
                first, known = seen.setdefault(run, (folder, content))
                if first == folder:
                    new.append(run)
                elif known != content:
                    raise GeneselError(
                        f"{first.parent} and {folder.parent} hold different runs of {run[0]} on "
                        f"{run[1]}. Compare one of them at a time."
                    )
            for name, table in tables.items():
                if len(kept := _only(table, new)):
                    parts.setdefault(name, []).append(kept)
            with suppress(OSError, ValueError):  # the times are only for information
                seconds = json.loads((folder / TIMES).read_bytes()) | seconds
        merged = {name: pd.concat(found, ignore_index=True) for name, found in parts.items()}
        return cls(merged, seconds)


def _as_text(table: pd.DataFrame) -> str:
    """The same whether a column was read as whole numbers or not."""
    return table.to_csv(index=False, float_format="%.10g")


def _runs_in(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[RUN])


def _only(table: pd.DataFrame, runs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    return table[_runs_in(table).isin(list(runs))]


def _result_folders(folders: Iterable[str | Path]) -> list[Path]:
    found = []
    for folder in (Path(name).expanduser() for name in folders):
        if not folder.is_dir():
            raise GeneselError(f"There is no folder {folder} to read runs from.")
        for path in sorted(folder.rglob(f"{FOLDER}/runs.csv")):
            if not any(part.startswith(".") for part in path.relative_to(folder).parts):
                found.append(path.parent.resolve())
    return list(dict.fromkeys(found))


def _read_table(folder: Path, name: str) -> pd.DataFrame:
    path, columns = folder / f"{name}.csv", [*RUN, *COLUMNS[name].split()]
    try:
        table = read_csv(path, usecols=columns, dtype=dict.fromkeys(_TEXT, str))
    except (OSError, ValueError) as error:
        raise GeneselError(f"{path} is missing, or not as genesel wrote it: {error}") from None
    return table.fillna(dict.fromkeys(_TEXT, ""))


def tabulate(
    paper: str,
    data: Dataset,
    settings: Any,
    splits: list[Split],
    searches: list[Search],
    network: str,
    **extras: pd.DataFrame,
) -> Results:
    """The results of one run: the tables that both protocols have, and `extras`."""
    truth, fold_of = splits[0].y, np.empty(len(data.X), dtype=np.int64)
    for split in splits:
        fold_of[split.test] = split.number
    calls: dict[tuple[str, str], np.ndarray] = {}
    for search in searches:
        if search.split.kind == "fold":
            cell = calls.setdefault((search.method, search.classifier), np.empty_like(truth))
            cell[search.split.test] = search.predicted
    searched = pd.DataFrame([_search_row(search, truth) for search in searches])
    searched = searched.reindex(columns=COLUMNS["searches"].split())
    row, preprocessor = find_row(data), splits[0].preprocessor
    about = {
        "row": row.label if row and row.paper == paper else "",
        "provenance": provenance(data),
        "reduced": settings.reduced,
        "samples": len(truth),
        "patients": patient_codes(data).max() + 1,
        "genes": data.X.shape[1],
        "classes": truth.max() + 1,
        "majority": np.bincount(truth).max() / len(truth),
        "preprocessing": preprocessor.describe() if preprocessor else "",
        "network": network,
        "settings": json.dumps(asdict(settings), default=int),
        "folds_key": _key(data.X.to_numpy(), truth, fold_of),
    }
    scores = _scores(searched, calls, truth, fold_of, patient_codes(data))
    tables = {"runs": pd.DataFrame([about]), "scores": scores, "searches": searched, **extras}
    return Results(
        {name: _labelled(table, name, paper, data.name) for name, table in tables.items()},
        {f"{paper} on {data.name}": round(sum(search.facts["seconds"] for search in searches), 1)},
        _predictions(data, calls, fold_of),
    )


def _search_row(search: Search, truth: np.ndarray) -> dict[str, Any]:
    split = search.split
    row = {"method": search.method, "classifier": search.classifier, **search.facts}
    if split.kind == "fold":
        row |= {"tested": len(split.test), "correct": np.sum(search.predicted == truth[split.test])}
    return row | {"split": split.kind, "number": split.number}


def _scores(
    searches: pd.DataFrame,
    calls: Mapping[tuple[str, str], np.ndarray],
    truth: np.ndarray,
    fold_of: np.ndarray,
    patients: np.ndarray,
) -> pd.DataFrame:
    """For each method and classifier: the mean over runs, and the pooled held-out accuracy."""
    runs = searches[searches["split"] == "all"].groupby(CELL, sort=False)
    scores = runs.mean(numeric_only=True).assign(
        runs=runs.size(),
        search_sd=runs["search_score"].std(),
        held_out_genes=searches[searches["split"] == "fold"].groupby(CELL)["n_genes"].mean(),
    )
    names = {
        column + end: metric + end
        for column, metric in (("held_out", "accuracy"), ("held_out_balanced", "balanced_accuracy"))
        for end in ("", "_low", "_high")
    }
    for cell, predicted in calls.items():
        certain = np.eye(truth.max() + 1)[predicted]
        found = estimates(truth, certain[np.newaxis], fold_of[np.newaxis], patients)
        for column, metric in names.items():
            scores.loc[cell, column] = found[metric]
    return scores.reset_index()


def _predictions(
    data: Dataset, calls: Mapping[tuple[str, str], np.ndarray], fold_of: np.ndarray
) -> pd.DataFrame:
    classes = np.unique(data.labels.to_numpy())
    samples = {"fold": fold_of, "sample": data.X.index, "label": data.labels.to_numpy()}
    tables = [
        pd.DataFrame({"method": method, "classifier": name, **samples, "predicted": classes[codes]})
        for (method, name), codes in calls.items()
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(samples).iloc[:0]


def _labelled(table: pd.DataFrame, name: str, paper: str, dataset: str) -> pd.DataFrame:
    columns = [*RUN, *COLUMNS[name].split()]
    labelled = table.assign(paper=paper, dataset=dataset).reindex(columns=columns)
    return labelled.reset_index(drop=True).round(_DIGITS)


def _key(*arrays: np.ndarray) -> str:
    """Equal for two runs only if they had the same values, labels and folds."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
