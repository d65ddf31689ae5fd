"""The result of `evaluate`, as tidy tables."""

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import GeneselError, check_choice
from ..outcomes import Outcome, Resampling
from ..plots.captions import captioned
from .folds import fold_splits, in_sample_order
from .runner import Runner
from .stability import nogueira_index
from .study import Fit, Study, fit_methods
from .training import Training

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What each method chose, and how well that predicted samples it had not seen.

    Read it through `summary`, `predictions`, `genes`, `selections` and `sizes`. All scores are
    held-out but `search_score`.
    """

    data: Dataset  # as given; `study.data` also has the patients that were recognised
    study: Study
    folds: np.ndarray  # each sample's fold, shaped (repeats, samples)
    design: str  # the folds were "drawn" or "given", or are the "cohorts"; or it was "frozen"
    random_state: int
    final: dict[str, Fit]  # on all samples
    held_out: list[dict[Any, Fit]]  # by repeat, then fold
    notes: tuple[str, ...] = ()
    n_jobs: int | None = 1
    # What the statistics take where they are given none.
    positive: Any = None
    prevalence: Any = None

    @property
    def methods(self) -> list[str]:
        return list(self.final)

    @property
    def titles(self) -> dict[str, str]:
        """Each method's name for readers."""
        return {name: method.title for name, method in self.study.methods.items()}

    @cached_property
    def outcome(self) -> Outcome:
        return self.data.outcome

    @cached_property
    def resampling(self) -> Resampling:
        return Resampling(self.folds, self.study.data.patients, self.design == "cohorts")

    @property
    def classes(self) -> np.ndarray:
        return np.unique(self.data.labels.to_numpy())

    @property
    def chance(self) -> float:
        """The headline score of guessing."""
        return self.outcome.chance

    @property
    def n_folds(self) -> int:
        return self.resampling.n_folds

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "methods": self.methods,
            "folds": self.n_folds,
            "repeats": len(self.folds),
            "random_state": self.random_state,
            **self.study.settings.controls(self.data.X.columns),
        }

    def describe(self) -> str:
        """How samples were held out, in words."""
        if self.design == "cohorts":
            return f"each of {self.n_folds} cohorts left out in turn; intervals are for one more"
        return f"{len(self.folds)} × {self.n_folds} folds"

    def captioned(self, table: Any, entry: str, method: str = "", **words: Any) -> Any:
        """`plots.captions.captioned`, with the fields `metric`, `design` and `method`."""
        words |= {"metric": self.outcome.title, "design": self.describe()}
        return captioned(table, entry, method=self.titles.get(method), **words)

    def _check(self, method: str) -> None:
        if method not in self.methods:  # a name may be a number
            check_choice("evaluated method", method, list(map(str, self.methods)))

    def headline(self, method: str) -> tuple[float, float, float]:
        """A method's headline score, and the ends of its 95% interval."""
        if method not in self.summary.index:
            self._check(method)
        row, name = self.summary.loc[method], self.outcome.headline
        return float(row[name]), float(row[f"{name}_low"]), float(row[f"{name}_high"])

    def headline_record(self, method: str) -> dict[str, Any]:
        """The same as plain data, with the score's name and that of guessing."""
        figures = dict(zip(("score", "low", "high"), self.headline(method), strict=True))
        return {"metric": self.outcome.headline, **figures, "chance": self.chance}

    def beats_chance(self, method: str) -> bool:
        """Whether a method's 95% interval for these cohorts lies above chance."""
        return self.scores_among(method)[f"{self.outcome.headline}_low"] > self.chance

    def fits(self, method: str) -> list[Fit]:
        """A method in each fold."""
        self._check(method)
        return [fold[method] for fold in self.held_out]

    def held_out_predictions(self, method: str) -> np.ndarray:
        """Class probabilities, risks or values, shaped (repeats, samples, width)."""
        return in_sample_order([fit.predictions for fit in self.fits(method)], self.folds)

    def stated(self, method: str) -> np.ndarray:
        """`held_out_predictions` as the method gives them, before any cut-off of its own."""
        return self.held_out_predictions(method)

    def ranking(self, method: str) -> np.ndarray:
        """What orders the samples: `stated`, or a signature's own scores, alike in every fold."""
        own: Any = [fit.ranking for fit in self.fits(method)]
        return self.stated(method) if own[0] is None else in_sample_order(own, self.folds)

    def linear(self, method: str) -> np.ndarray:
        """The scores that a regression on the method takes, with a column for each target."""
        is_fixed = self.fits(method)[0].ranking is not None
        return self.ranking(method) if is_fixed else self.outcome.linear(self.stated(method))

    @property
    def clinical(self) -> "Evaluation":
        """The result that has the models with covariates."""
        return self

    def is_barred(self, method: str = "panel", rows: Any = slice(None)) -> bool:
        """Whether a frozen method can only rank some of these samples until it is calibrated."""
        return False

    def usable(self, method: str = "panel") -> str:
        """The method, or "calibrated" in its place if it can only rank until it is."""
        stands_in = method == "panel" and self.is_barred() and "calibrated" in self.methods
        return "calibrated" if stands_in else method

    def _estimates(self, method: str, rows: Any, resampling: Resampling) -> dict[str, float]:
        outcome = self.outcome.take(rows)
        found = outcome.estimates(self.held_out_predictions(method)[:, rows], resampling)
        if self.fits(method)[0].ranking is not None:
            ranked = outcome.estimates(self.ranking(method)[:, rows], resampling)
            found |= {name: ranked[name] for name in ranked if name.startswith(outcome.ranking)}
        return found

    def scores_among(self, method: str, rows: Any = slice(None)) -> dict[str, float]:
        """A method's scores and their intervals among some of these samples, and their number."""
        resampling = self.resampling.observed.take(rows)
        return self._estimates(method, rows, resampling) | {"samples": len(resampling.patients)}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each method, led by `balanced_accuracy`, `c_index` or `r2`.

        Scores and `stability` have a 95% interval in `_low` and `_high`. `n_genes` is the mean
        size over folds, and `final_genes` the size on all samples. `search_score` is the
        optimistic accuracy that a wrapper maximised on all samples, as the papers report it.
        """
        rows = {}
        for method in self.methods:
            chosen = [fit.genes for fit in self.fits(method)]
            row = self._estimates(method, slice(None), self.resampling)
            row["n_genes"] = float(np.mean([len(genes) for genes in chosen]))
            row["final_genes"] = len(self.final[method].genes)
            row["search_score"] = self.final[method].search_score
            stability = nogueira_index(chosen, self.data.X.shape[1])
            row["stability"], row["stability_low"], row["stability_high"] = stability
            rows[method] = row
        return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="method"))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each method, repeat and sample, with its outcome and what was predicted."""
        return pd.concat(map(self.predictions_of, self.methods), ignore_index=True)

    def predictions_of(self, method: str) -> pd.DataFrame:
        """One method's rows of `predictions`."""
        tables = [
            pd.DataFrame(
                {"method": method, "repeat": repeat, "fold": self.folds[repeat]}
                | {"sample": self.data.X.index, **self.outcome.table(given)}
            )
            for repeat, given in enumerate(self.held_out_predictions(method))
        ]
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def selections(self) -> pd.DataFrame:
        """A row for each gene that a method chose in a fold."""
        names = self.data.X.columns.to_numpy()
        rows = [
            (method, *divmod(index, self.n_folds), gene, rank)
            for method in self.methods
            for index, fit in enumerate(self.fits(method))
            for rank, gene in enumerate(names[fit.genes], start=1)
        ]
        return pd.DataFrame(rows, columns=["method", "repeat", "fold", "gene", "rank"])

    def frequencies(self, method: str) -> pd.Series:
        """For every gene, the share of folds in which a method chose it."""
        chosen = np.concatenate([fit.genes for fit in self.fits(method)])
        counts = np.bincount(chosen, minlength=self.data.X.shape[1])
        return pd.Series(counts / len(self.held_out), self.data.X.columns, name="frequency")

    @cached_property
    def genes(self) -> pd.DataFrame:
        """The genes that each method chooses from all samples, with their selection frequency."""
        tables = []
        for method, fit in self.final.items():
            shares = self.frequencies(method).iloc[fit.genes]
            ranks = np.arange(1, len(shares) + 1)
            columns = {"gene": shares.index, "rank": ranks, "frequency": shares.to_numpy()}
            tables.append(pd.DataFrame({"method": method} | columns))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def _sized(self) -> list[dict[Any, Fit]]:
        if self.study.sizes:
            return self.held_out
        jobs = [
            (split, tuple(self.methods)) for split in fold_splits(self.folds, self.random_state)
        ]
        return Runner(self.n_jobs).map(fit_methods, replace(self.study, sizes=True), jobs, "")

    def _score(self, by_fold: list[np.ndarray]) -> float:
        given = in_sample_order(by_fold, self.folds)
        return float(np.mean([*map(self.outcome.score, given, self.folds)]))

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """The held-out score at fixed numbers of genes, for methods that rank them."""
        rows = []
        for method in self.methods:
            folds = [fold[method].by_size for fold in self._sized]
            for size in sorted(set.intersection(*map(set, folds))):
                rows.append((method, size, self._score([fold[size] for fold in folds])))
        table = pd.DataFrame(rows, columns=["method", "n_genes", self.outcome.headline])
        return self.captioned(table, "sizes", ceiling=self.outcome.format(self.ceiling))

    @property
    def ceiling(self) -> float:
        """The held-out score of a ridge regression on every gene, to set beside `sizes`."""
        return self._score([fold[None].predictions for fold in self._sized])

    @cached_property
    def training(self) -> Training:
        """All the samples, as the final fits saw them."""
        return self.study.training(np.ones(len(self.data.X), dtype=bool), self.random_state)

    def can_freeze(self, method: str) -> bool:
        """Whether a method ends in an equation on its own genes, which `freeze` can keep."""
        self._check(method)
        return bool(self.study.methods[method].freeze)

    def freeze(self, method: str = "panel", **options: Any) -> Any:
        """A method's fit on all samples as a Panel: the very genes and equation that were scored.

        The options are `Panel.fit`'s `positive`, `sensitivity`, `specificity`, `provenance` and
        `identities`. `Evidence.freeze` adds the verdict.
        """
        self._check(method)
        chosen = self.study.methods[method]
        if not chosen.freeze:
            raise GeneselError(
                f"{method!r} cannot be frozen: it needs each sample's whole profile, and has no "
                "equation for a laboratory. Only 'panel', 'panel+covariates' and a Signature's "
                "weights can."
            )
        return chosen.freeze(
            self.final[method].equation, self.data.fingerprint, self.training, chosen.fit, **options
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each method's held-out score with its interval, best first."""
        from ..plots import method_scores

        ranked = self.summary.sort_values(self.outcome.headline, ascending=False, kind="stable")
        return method_scores(self.captioned(ranked, "methods"), self.chance, ax, titles=self.titles)

    def _brief(self) -> pd.DataFrame:
        name = self.outcome.headline
        names = {
            name: f"held-out {self.outcome.title}",
            f"{name}_low": "95% from",
            f"{name}_high": "to",
            "n_genes": "genes",
            "search_score": "search score (optimistic)",
        }
        return self.summary[list(names)].rename(columns=names).dropna(axis=1, how="all").round(3)

    def __repr__(self) -> str:
        title = f"Evaluation of {self.data.name}: {self.describe()}"
        return "\n".join([title, self._brief().to_string(na_rep=""), *self.notes])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"{self._brief().to_html(na_rep='', border=0)}{notes}"
