"""`evaluate`: the whole of each method, repeated inside every outer fold."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..dataset import Dataset
from ..errors import GeneselError, check_count
from ..genes import load_network
from ..methods import CURVE_SIZES, DEFAULT_METHODS, METHODS, NETWORK_METHOD
from ..selection.network import ColumnNetwork
from .folds import derived_seed, outer_folds
from .result import Evaluation, Outcome
from .runner import Runner
from .study import Study, checked_methods

# Fits × samples × (genes + 20 samples) at which a run takes roughly ten minutes of one core.
_LONG_RUN = 5e10


@dataclass(frozen=True)
class Split:
    """Boolean masks of the samples to train on and to predict."""

    train: np.ndarray
    test: np.ndarray
    seed: int


def evaluate(
    data: Dataset,
    methods: str | Iterable[str] | None = None,
    folds: Any = 5,
    repeats: int | None = None,
    random_state: int = 0,
    n_jobs: int | None = -1,
    *,
    n_genes: int | None = None,
    max_genes: int | None = None,
    include: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    reference_genes: int = 0,
    normalise: bool | None = None,
    network: Any = None,
    runner: Runner | None = None,
) -> Evaluation:
    """Measure how well each method's genes classify samples that it never saw.

    Preprocessing, selection and tuning are fitted afresh in every fold, on folds that all
    methods share and that keep each patient's samples together.

    Parameters
    ----------
    data : Dataset
    methods : list of str
        Names in `genesel.methods.METHODS`. The default is all but "relieff-ga-network".
    folds : int, None, array of shape (samples,) or splitter, default 5
        A number of stratified folds, or one fixed partition, which is run once: None to leave
        out each patient in turn, or each sample's fold.
    repeats : int or None
        How often to draw the folds. None is 5, or fewer above 200 samples.
    random_state : int, default 0
    n_jobs : int, default -1
        Processes; -1 is one for each core. It never changes the result.
    n_genes : int or None
        The exact size for the panel and the rankings, and a cap for the searches. With None the
        panel and the searches choose their size, and rankings keep 10.
    max_genes : int or None
        A cap for every method.
    include, exclude : list of str
        Genes, by id or symbol, forced into, or banned from, every method's choice.
    reference_genes : int, default 0
        Normalise each sample by this many stable genes in place of its whole profile.
    normalise : bool or None
        Whether to bring samples to a common level. None follows `Preprocessor`'s rule.
    network : path, ColumnNetwork or None
        Interactions for "relieff-ga-network". None is the bundled human BioGRID.
    runner : Runner or None
        In place of `n_jobs`, for a cluster, saved progress or a progress bar.

    Returns
    -------
    Evaluation
    """
    study = Study.of(data, n_genes, max_genes, include, exclude, reference_genes, normalise)
    names = checked_methods(DEFAULT_METHODS if methods is None else methods)
    check_count("random_state", random_state, 0)
    runner = runner or Runner(n_jobs, progress=_in_notebook())
    repeats = study.settings.budget.repeats if repeats is None else repeats
    partitions = outer_folds(data, folds, repeats, random_state)
    if NETWORK_METHOD in names:
        settings = replace(study.settings, network=_network_over(data, network))
        study = replace(study, settings=settings)

    everyone = np.ones(len(data.X), dtype=bool)
    splits = [Split(everyone, ~everyone, random_state), *fold_splits(partitions, random_state)]
    fits, (n_samples, n_columns) = len(splits) * len(names), data.X.shape
    if fits * n_samples * (n_columns + 20 * n_samples) > _LONG_RUN:
        print(
            f"This is a long run: {fits:,} fits on {data.X.size:,} values. "
            "Fewer methods or repeats, or more cores, shorten it.",
            file=sys.stderr,
        )
    final, *held_out = runner.map(fit_methods, (study, names), splits, "Selecting in each fold")
    return Evaluation(data, study, partitions, random_state, final, held_out)


def _in_notebook() -> bool:
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython() is not None


def _network_over(data: Dataset, network: Any) -> ColumnNetwork:
    if not isinstance(network, ColumnNetwork):
        network = load_network(network).for_genes(data)
    if not network.usable:
        raise GeneselError(network.describe())
    return network


def fold_splits(partitions: np.ndarray, random_state: int) -> list[Split]:
    """A split for each fold of each repeat, in that order."""
    return [
        Split(row != fold, row == fold, derived_seed(random_state, repeat, fold))
        for repeat, row in enumerate(partitions)
        for fold in range(row.max() + 1)
    ]


def fit_methods(shared: tuple[Study, tuple[str, ...]], split: Split) -> dict[str, Outcome]:
    """Fit each method on a split's training samples, and predict its test samples."""
    study, names = shared
    if len(np.unique(study.y[split.train])) < 2:
        raise GeneselError("One fold leaves a single class to train on. Use stratified folds.")
    training = study.training(split.train, split.seed)
    settings = study.settings
    largest = min(len(training.columns), settings.max_genes or max(CURVE_SIZES))
    sizes = [size for size in CURVE_SIZES if len(settings.include) <= size <= largest]
    unseen = training.preprocess(study.X[split.test]) if split.test.any() else None
    outcomes = {}
    for name in names:
        choice = METHODS[name].fit(training)
        probabilities, by_size = np.empty((0, study.y.max() + 1)), {}
        if unseen is not None:
            probabilities = study.for_all_classes(choice.probabilities(unseen), split.train)
            if choice.by_size and sizes:
                staged = study.for_all_classes(choice.by_size(unseen, sizes), split.train)
                by_size = dict(zip(sizes, staged.argmax(axis=-1), strict=True))
        genes = training.columns[choice.genes]
        outcomes[name] = Outcome(genes, choice.search_score, probabilities, by_size)
    return outcomes
