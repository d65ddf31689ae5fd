"""`evaluate`: the whole of each method, repeated inside every outer fold."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..cohorts.patients import with_patients
from ..dataset import Dataset
from ..engine.folds import Split, design_folds, fold_splits
from ..engine.result import Evaluation
from ..engine.runner import Runner
from ..engine.settings import Settings
from ..engine.study import Fit, Study, fit_methods
from ..errors import GeneselError, check_count, in_words, listing
from ..genes import load_network
from ..methods.gene_lists import GeneList
from ..methods.given import resolve_methods
from ..methods.shortcuts import CEILING, METHODS, NETWORK_METHOD
from ..methods.signature import Published, wrong_way
from ..selection.network import ColumnNetwork
from .by_cohort import reversed_cohorts


def evaluate(
    data: Dataset,
    methods: Any = None,
    folds: Any = "auto",
    repeats: int | None = None,
    random_state: int = 0,
    n_jobs: int | None = -1,
    *,
    sizes: bool = False,
    runner: Runner | None = None,
    **controls: Any,
) -> Evaluation:
    """Measure how well each method's genes predict the outcome of samples that it never saw.

    Preprocessing, selection and tuning are fitted afresh in every fold, on folds that all
    methods share and that keep each patient's samples together. With batches or cohorts, genes
    are chosen and scored within them.

    Parameters
    ----------
    data : Dataset
    methods : dict or list
        By name: a scikit-learn estimator or pipeline, a shortcut such as "panel" or "mice", or a
        fixed list of genes. An estimator gets a DataFrame of log values, named by gene and not
        z-scored. The default is every shortcut but "relieff-ga-network".
    folds : "auto", int, None, array of shape (samples,) or splitter
        A number of stratified folds; "auto" is 5, or leaves each cohort out if there are several.
        None leaves out each patient in turn. A splitter may be a repeated one.
    repeats : int or None
        How often to draw a number of folds. None is 5, or fewer above 200 samples.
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
    measurable : list of str, path, Dataset or None
        What the next platform can measure. No method may choose another gene.
    reference_genes : int or list of str, default 0
        Normalise each sample by these genes, or by this many stable ones.
    normalise : bool or None
        Whether to bring samples to a common level. None follows `Preprocessor`'s rule.
    preprocess : bool, default True
        With False, estimators get the values as read.
    network : path, ColumnNetwork or None
        Interactions for "relieff-ga-network". None is the bundled human BioGRID.
    sizes : bool, default False
        Score other panel sizes in the same pass. Otherwise `result.sizes` takes a second one.
    runner : Runner or None
        In place of `n_jobs`, for a cluster, saved progress or a progress bar.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import genesel
    >>> data = genesel.load("golub-bundled")
    >>> result = evaluate(data, {"top": "f-test", "known": ["CST3", "ZYX"]}, n_jobs=1)
    >>> list(result.summary["final_genes"])
    [10, 2]
    """
    study = _study(data, methods, random_state, **controls)
    grouped, note = with_patients(data)
    study = replace(study, data=grouped, sizes=sizes)
    runner = runner or Runner(n_jobs, progress=_in_notebook())
    repeats = study.settings.budget.repeats if repeats is None else repeats
    design, partitions = design_folds(data, grouped, folds, repeats, random_state)
    splits = [_everyone(data, random_state), *fold_splits(partitions, random_state)]
    jobs = [(split, tuple(study.methods)) for split in splits]
    final, *held_out = runner.map(fit_methods, study, jobs, "Selecting in each fold")
    result = Evaluation(data, study, partitions, design, random_state, final, held_out)
    notes = filter(None, [note, *_on_given_genes(result)])
    return replace(result, notes=tuple(notes), n_jobs=runner.n_jobs)


def _on_given_genes(result: Evaluation) -> Iterator[str]:
    """Notes on the genes that a list or a signature does without, and on a reversed signature."""
    data = result.data
    for name, method in result.study.methods.items():
        if not isinstance(method.fit, GeneList):
            continue
        yield from method.fit.notes
        if isinstance(method.fit, Published) and (odd := reversed_cohorts(result, name)):
            yield wrong_way(name, in_words(odd), result.outcome)
        if lost := method.fit.unused(result.final[name].genes):
            where = data.name if data.cohorts is None else in_words(data.cohorts.unique())
            yield (
                f"In {where}, {name!r} is scored without {listing(lost, 20)}. A plain list leaves "
                "out genes that are barely detected, constant, mostly missing or excluded."
            )


def fit_all(
    data: Dataset,
    methods: Any = None,
    *,
    random_state: int = 0,
    runner: Runner | None = None,
    **controls: Any,
) -> dict[str, Fit]:
    """Fit each method on all samples, with nothing held out. The options are `evaluate`'s."""
    study = _study(data, methods, random_state, **controls)
    jobs = [(_everyone(data, random_state), (name,)) for name in study.methods]
    fits = (runner or Runner()).map(fit_methods, study, jobs, "Selecting on all samples")
    return {name: fit for part in fits for name, fit in part.items()}


def _study(
    data: Dataset,
    methods: Any,
    seed: int,
    preprocess: bool = True,
    network: Any = None,
    **controls: Any,
) -> Study:
    settings = Settings.of(data, preprocess=preprocess, **controls)
    resolved = resolve_methods(methods, data)
    check_count("random_state", seed, 0)
    if any(method.fit is METHODS[NETWORK_METHOD].fit for method in resolved.values()):
        if not isinstance(network, ColumnNetwork):
            network = load_network(network).for_genes(data)
        if not network.usable:
            raise GeneselError(network.describe())
        settings = replace(settings, network=network)
    return Study(data, settings, resolved, preprocess, ceiling=CEILING)


def _everyone(data: Dataset, seed: int) -> Split:
    everyone = np.ones(len(data.X), dtype=bool)
    return Split(everyone, ~everyone, seed)


def _in_notebook() -> bool:
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython() is not None
