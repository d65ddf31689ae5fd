"""Bala and Agrawal's protocol: MICE against the two forms of mRMR."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..errors import check_count
from ..evaluation import Runner
from ..scoring import SubsetScorer
from ..selection.forward import forward_search
from ..selection.mice import RIDGE, THRESHOLD, mice_pool
from ..selection.mrmr import MRMR
from .datasets import find_row
from .results import Results, tabulate
from .splits import Search, Split, Values, make_splits, observed, predict_held_out, seed_for

CLASSIFIERS = ("lda", "qda", "knn", "svm-linear")
SHUFFLED_CLASSIFIERS = ("lda", "1nn")
MRMR_CRITERIA = {"mrmr-d": "mid", "mrmr-q": "miq"}
METHODS = ("mice", *MRMR_CRITERIA)
THRESHOLDS = tuple(tenth / 10 for tenth in range(1, 10))
MRMR_GENES = 100
NCI60_GENES = 2_000


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's. It has no ridge, and cuts only NCI60 by variance."""

    threshold: float = THRESHOLD
    ridge: float = RIDGE
    max_genes: int | None = None
    top_variance: int | None = None
    ten_fold_repeats: int = 10
    folds: int = 5
    shuffles: int = 5
    preprocess: bool | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_count("ten_fold_repeats", self.ten_fold_repeats, 2)
        for name in ("max_genes", "top_variance"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))

    @property
    def reduced(self) -> bool:
        """Whether the search is smaller than the paper's."""
        return self.max_genes is not None or self.ten_fold_repeats < Settings.ten_fold_repeats


@dataclass(frozen=True)
class Shared:
    X: np.ndarray
    splits: list[Split]
    settings: Settings


class Outcome(NamedTuple):
    """A search, and its score after each gene that it added."""

    search: Search
    curve: np.ndarray


def run(data: Dataset, settings: Settings | None = None, runner: Runner | None = None) -> Results:
    """Every experiment of the paper on one dataset, each also inside held-out folds.

    Parameters
    ----------
    data : Dataset
    settings : Settings, optional
    runner : Runner, optional
        Where the work runs and its pieces are kept.
    """
    settings, runner = settings or Settings(), runner or Runner()
    row = find_row(data)
    if row and row.label == "NCI60" and settings.top_variance is None:
        settings = replace(settings, top_variance=NCI60_GENES)
    splits = make_splits(
        data, settings.folds, settings.shuffles, settings.preprocess, settings.seed
    )
    shared = Shared(data.X.to_numpy(), splits, settings)
    jobs = [
        (method, index)
        for method in METHODS
        for index, split in enumerate(splits)
        if method == "mice" or split.kind != "shuffled"
    ]
    finished = runner.map(_search, shared, jobs, f"MICE on {data.name}")
    outcomes = [outcome for job in finished for outcome in job]
    sizes = runner.map(_pool_size, shared, THRESHOLDS, "Pool sizes")
    on_all = [outcome for outcome in outcomes if outcome.search.split.kind == "all"]
    return tabulate(
        "mice",
        data,
        settings,
        splits,
        [outcome.search for outcome in outcomes],
        "",
        pool_sizes=pd.DataFrame({"threshold": THRESHOLDS, "pool_size": sizes}),
        curves=pd.concat(_curve(outcome) for outcome in on_all),
        chosen_genes=_chosen_genes(data, [outcome.search for outcome in outcomes]),
    )


def _treated(shared: Shared, split: Split) -> Values:
    values = split.values(shared.X)
    if count := shared.settings.top_variance:
        by_variance = np.argsort(-values.train.var(axis=0), kind="stable")
        values = values.take(np.sort(by_variance[:count]))
    return values.z_scored()


def _pool_size(shared: Shared, threshold: float) -> int:
    split = shared.splits[0]
    return len(mice_pool(_treated(shared, split).train, split.y, threshold, shared.settings.ridge))


def _search(shared: Shared, job: tuple[str, int]) -> list[Outcome]:
    """One method on one split. Its classifiers share the first phase."""
    method, split, settings = job[0], shared.splits[job[1]], shared.settings
    with observed() as first_phase:
        values = _treated(shared, split)
        if method == "mice":
            order = mice_pool(values.train, split.y, settings.threshold, settings.ridge)
        else:
            ranker = MRMR(settings.max_genes or MRMR_GENES, criterion=MRMR_CRITERIA[method])
            order = ranker.fit(values.train, split.y).order_
    names = SHUFFLED_CLASSIFIERS if split.kind == "shuffled" else CLASSIFIERS
    outcomes = [_second_phase(method, name, values.take(order), split, settings) for name in names]
    outcomes[0].search.facts["seconds"] += first_phase["seconds"]
    return outcomes


def _second_phase(
    method: str, classifier: str, pool: Values, split: Split, settings: Settings
) -> Outcome:
    with observed() as facts:
        scorer = SubsetScorer(classifier, pool.train, split.y)
        if method == "mice":
            path, curve = forward_search(scorer, 0, settings.max_genes, None)
        else:
            path = np.arange(len(pool.columns))
            curve = scorer.score_prefixes(path)
        chosen = pool.take(path[: curve.argmax() + 1])
        facts |= {"run": 0, "pool_size": len(pool.columns), "n_genes": len(chosen.columns)}
        facts["search_score"] = curve.max()
        if method == "mice" and split.kind == "all":
            facts |= _ten_fold(classifier, chosen.train, split.y, settings)
        predicted = predict_held_out(classifier, chosen, split, settings.seed)
    return Outcome(Search(method, classifier, split, facts, chosen.columns, predicted), curve)


def _ten_fold(classifier: str, X: np.ndarray, y: np.ndarray, settings: Settings) -> dict[str, Any]:
    """The paper's Table 4. The genes were chosen on these same samples, so it is not held-out."""
    genes = np.ones(X.shape[1], dtype=bool)
    seeds = (seed_for(settings.seed, "ten-fold", i) for i in range(settings.ten_fold_repeats))
    scores = [SubsetScorer(classifier, X, y, 10, seed).score(genes)[0] for seed in seeds]
    return {"ten_fold": np.mean(scores), "ten_fold_sd": np.std(scores, ddof=1)}


def _curve(outcome: Outcome) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": outcome.search.method,
            "classifier": outcome.search.classifier,
            "n_genes": np.arange(len(outcome.curve)) + 1,
            "search_score": outcome.curve,
        }
    )


def _chosen_genes(data: Dataset, searches: list[Search]) -> pd.DataFrame:
    """MICE's genes for each classifier, with the share of held-out folds that chose each too."""
    tables = []
    for classifier in CLASSIFIERS:
        own = [s for s in searches if (s.method, s.classifier) == ("mice", classifier)]
        genes = own[0].genes
        again = [np.isin(genes, search.genes) for search in own if search.split.kind == "fold"]
        columns = {"rank": np.arange(len(genes)) + 1, "gene": data.X.columns[genes]}
        tables.append(
            pd.DataFrame({"classifier": classifier, **columns, "frequency": np.mean(again, axis=0)})
        )
    return pd.concat(tables)
