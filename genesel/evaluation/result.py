"""The result of `evaluate`, as tidy tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import check_choice
from .folds import patient_codes
from .metrics import balanced_accuracy, estimates
from .stability import nogueira_index
from .study import Study


@dataclass(frozen=True)
class Outcome:
    """One method in one fold."""

    genes: np.ndarray  # columns of the whole matrix, best first
    search_score: float
    probabilities: np.ndarray  # held-out samples × classes
    calls_by_size: dict[int, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What each method chose, and how well that classified samples it had not seen.

    Read it through `summary`, `predictions`, `genes`, `selections` and `sizes`. Scores run from
    0 to 1, and all are held-out but `search_score`.
    """

    data: Dataset
    study: Study
    folds: np.ndarray  # each sample's fold, shaped (repeats, samples)
    random_state: int
    final: dict[str, Outcome]  # fitted on all samples
    held_out: list[dict[str, Outcome]]  # by repeat, then fold

    @property
    def methods(self) -> list[str]:
        return list(self.final)

    @property
    def classes(self) -> np.ndarray:
        return np.unique(self.data.labels.to_numpy())

    @property
    def chance(self) -> float:
        """The balanced accuracy of guessing."""
        return 1 / len(self.classes)

    @property
    def n_folds(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "methods": self.methods,
            "folds": self.n_folds,
            "repeats": len(self.folds),
            "random_state": self.random_state,
            **self.study.settings.controls(self.data.X.columns),
        }

    def beats_chance(self, method: str) -> bool:
        """Whether the 95% interval of a method's balanced accuracy lies above chance."""
        return bool(self.summary.loc[method, "balanced_accuracy_low"] > self.chance)

    def outcomes(self, method: str) -> list[Outcome]:
        check_choice("evaluated method", method, self.methods)
        return [fold[method] for fold in self.held_out]

    def probabilities(self, method: str) -> np.ndarray:
        """Held-out class probabilities, shaped (repeats, samples, classes)."""
        return self._in_sample_order([outcome.probabilities for outcome in self.outcomes(method)])

    def _in_sample_order(self, parts: list[np.ndarray]) -> np.ndarray:
        stacked = np.concatenate(parts)
        by_fold = stacked.reshape(*self.folds.shape, *stacked.shape[1:])
        places = np.argsort(np.argsort(self.folds, axis=1, kind="stable"), axis=1)
        return by_fold[np.arange(len(places))[:, np.newaxis], places]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each method.

        `balanced_accuracy`, `accuracy`, `auc`, `mcc` and `stability` each have a 95% interval in
        `_low` and `_high`. `n_genes` is the mean size over folds, and `final_genes` the size on
        all samples. `search_score` is the optimistic accuracy that a wrapper maximised on all
        samples, as the papers report it.
        """
        rows, patients = {}, patient_codes(self.data)
        growth = self.n_folds / (self.n_folds - 1)
        for method in self.methods:
            chosen = [outcome.genes for outcome in self.outcomes(method)]
            row = estimates(self.study.y, self.probabilities(method), self.folds, patients, growth)
            row["n_genes"] = float(np.mean([len(genes) for genes in chosen]))
            row["final_genes"] = len(self.final[method].genes)
            row["search_score"] = self.final[method].search_score
            stability = nogueira_index(chosen, self.data.X.shape[1])
            row["stability"], row["stability_low"], row["stability_high"] = stability
            rows[method] = row
        return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="method"))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each method, repeat and sample, with a `p_` column for each class."""
        repeats, classes, tables = len(self.folds), self.classes, []
        for method in self.methods:
            given = self.probabilities(method).reshape(-1, len(classes))
            columns = {
                "method": method,
                "repeat": np.repeat(np.arange(repeats), len(self.data.X)),
                "fold": self.folds.ravel(),
                "sample": np.tile(self.data.X.index, repeats),
                "label": np.tile(classes[self.study.y], repeats),
                "predicted": classes[given.argmax(axis=1)],
            }
            by_class = {f"p_{name}": column for name, column in zip(classes, given.T, strict=True)}
            tables.append(pd.DataFrame(columns | by_class))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def selections(self) -> pd.DataFrame:
        """A row for each gene that a method chose in a fold."""
        names = self.data.X.columns.to_numpy()
        rows = [
            (method, *divmod(index, self.n_folds), gene, rank)
            for method in self.methods
            for index, outcome in enumerate(self.outcomes(method))
            for rank, gene in enumerate(names[outcome.genes], start=1)
        ]
        return pd.DataFrame(rows, columns=["method", "repeat", "fold", "gene", "rank"])

    def frequencies(self, method: str) -> pd.Series:
        """For every gene, the share of folds in which a method chose it."""
        chosen = np.concatenate([outcome.genes for outcome in self.outcomes(method)])
        counts = np.bincount(chosen, minlength=self.data.X.shape[1])
        return pd.Series(counts / len(self.held_out), self.data.X.columns, name="frequency")

    @cached_property
    def genes(self) -> pd.DataFrame:
        """The genes that each method chooses from all samples, with their selection frequency."""
        tables = []
        for method, outcome in self.final.items():
            shares = self.frequencies(method).iloc[outcome.genes]
            ranks = np.arange(1, len(shares) + 1)
            columns = {"gene": shares.index, "rank": ranks, "frequency": shares.to_numpy()}
            tables.append(pd.DataFrame({"method": method} | columns))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """Held-out balanced accuracy at fixed numbers of genes, for methods that rank them."""
        rows = []
        for method in self.methods:
            folds = [outcome.calls_by_size for outcome in self.outcomes(method)]
            for size in sorted(set.intersection(*map(set, folds))):
                calls = self._in_sample_order([fold[size] for fold in folds])
                rows.append((method, size, balanced_accuracy(self.study.y, calls).mean()))
        return pd.DataFrame(rows, columns=["method", "n_genes", "balanced_accuracy"])

    def _headline(self) -> pd.DataFrame:
        names = {
            "balanced_accuracy": "held-out balanced accuracy",
            "balanced_accuracy_low": "95% from",
            "balanced_accuracy_high": "to",
            "n_genes": "genes",
            "search_score": "search score (optimistic)",
        }
        return self.summary[list(names)].rename(columns=names).round(3)

    def __repr__(self) -> str:
        title = f"Evaluation of {self.data.name}: {len(self.folds)} × {self.n_folds} folds"
        return f"{title}\n{self._headline().to_string(na_rep='')}"

    def _repr_html_(self) -> str:
        return str(self._headline().to_html(na_rep="", border=0))
