"""The tables that a run leaves in `results/`, for `compare` to read."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError
from ..io import read_csv
from .datasets import find_row, provenance
from .published import FACTS

FOLDER = "results"
RUN, CELL = ["paper", "dataset"], ["method", "classifier"]
# The columns that `compare` needs of each table, after those of RUN. docs/papers.md explains them.
COLUMNS = FACTS["results"]
_TEXT = dict.fromkeys(["dataset", "row", "provenance"], str)


class Results(dict[str, pd.DataFrame]):
    """Tables by name, of one run or of many. Each starts with `paper` and `dataset`."""

    def __missing__(self, name: str) -> pd.DataFrame:
        return pd.DataFrame(columns=[*RUN, *COLUMNS[name].split()])

    def __repr__(self) -> str:
        runs = ", ".join(f"{paper} on {name}" for paper, name in self["runs"][RUN].to_numpy())
        return f"Results of {runs or 'no run'}: {', '.join(self)}"

    @classmethod
    def of(cls, paper: str, data: Dataset, reduced: bool = False, **tables: pd.DataFrame) -> Self:
        """One run's tables. `reduced` says that its search was smaller than the paper's."""
        row, (samples, genes) = find_row(data), data.X.shape
        about = {"row": row.label if row and row.paper == paper else "", "reduced": reduced}
        about |= {"provenance": provenance(data), "samples": samples, "genes": genes}
        tables["runs"] = pd.DataFrame([about | {"classes": data.labels.nunique()}])
        run = pd.DataFrame({"paper": [paper], "dataset": [data.name]})
        return cls({name: run.merge(t.round(6), "cross") for name, t in tables.items() if len(t)})

    @property
    def files(self) -> dict[str, pd.DataFrame]:
        """The tables by their paths in a run folder."""
        tables = {name: t.drop(columns="folder", errors="ignore") for name, t in self.items()}
        return {f"{FOLDER}/{name}.csv": table for name, table in tables.items()}

    @classmethod
    def read(cls, folders: Iterable[str | Path]) -> Self:
        """The runs in or below some folders, with the `folder` of each. Copies count once."""
        kept: dict[tuple[str, str], Results] = {}
        parts = [_tables(folder) for folder in _run_folders(folders)]
        for part in sorted(parts, key=lambda part: len(part["runs"])):  # a run's own folder first
            for paper, name in part["runs"][RUN].to_numpy():
                run = part._only(pd.DataFrame([(paper, name)], columns=RUN))
                first = kept.setdefault((paper, name), run)
                figures = ["search_score", "held_out"]
                if not first["scores"][figures].equals(run["scores"][figures]):
                    one, other = (each["runs"]["folder"][0] for each in (first, run))
                    raise GeneselError(
                        f"{one} and {other} hold different runs of {paper} on {name}. "
                        "Compare one of them at a time."
                    )
        found = {name: [run[name] for run in kept.values() if len(run[name])] for name in COLUMNS}
        return cls({name: pd.concat(t, ignore_index=True) for name, t in found.items() if t})

    def principal(self, stand_in: bool = True) -> "Results":
        """One run for each dataset of a paper, so that no patient counts twice in an average.

        The full copy is preferred. Other datasets count only if a paper has none of its own.
        """
        runs = self["runs"].sort_values("provenance", key=lambda s: s.map(len), kind="stable")
        runs = runs if stand_in else runs[~runs["provenance"].str.contains("stand-in")]
        own = runs[runs["row"] != ""].drop_duplicates(["paper", "row"])
        return self._only(pd.concat([own, runs[~runs["paper"].isin(own["paper"])]]))

    def _only(self, runs: pd.DataFrame) -> "Results":
        return Results({name: table.merge(runs[RUN]) for name, table in self.items()})


def _run_folders(folders: Iterable[str | Path]) -> list[Path]:
    found = []
    for folder in (Path(name).expanduser() for name in folders):
        if not folder.is_dir():
            raise GeneselError(f"There is no folder {folder} to read runs from.")
        for path in sorted(folder.rglob(f"{FOLDER}/runs.csv")):
            if not any(part.startswith(".") for part in path.relative_to(folder).parts):
                found.append(path.parents[1].resolve())
    return list(dict.fromkeys(found))


def _tables(folder: Path) -> Results:
    tables = Results()
    for name, columns in COLUMNS.items():
        if (path := folder / FOLDER / f"{name}.csv").exists() or name == "scores":
            try:
                table = read_csv(path, converters=_TEXT)
            except (OSError, ValueError) as error:
                raise GeneselError(f"{path} cannot be read: {error}") from None
            if lacking := {*RUN, *columns.split()} - set(table):
                raise GeneselError(f"{path} is not as genesel wrote it: it lacks {min(lacking)!r}.")
            tables[name] = table
    tables["runs"]["folder"] = folder
    return tables
