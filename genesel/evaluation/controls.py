"""What the same procedure scores with nothing to find: shuffled labels, and random genes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import check_count
from ..methods import METHODS
from ..selection.panel_classifier import PanelClassifier
from .folds import derived_seed, patient_codes
from .metrics import balanced_accuracy
from .nested import Split, fold_splits
from .result import Evaluation
from .runner import Runner
from .study import Study


@dataclass(frozen=True, eq=False)
class Control:
    """A method's held-out balanced accuracy beside a control's, on the first repeat's folds."""

    observed: float
    scores: np.ndarray

    @property
    def matches(self) -> int:
        """How many control runs did as well."""
        return int(np.sum(self.scores >= self.observed - 1e-9))

    @property
    def p_value(self) -> float:
        """The share of control runs that did as well, counting the observed run as one."""
        return (1 + self.matches) / (1 + len(self.scores))


def permutation_test(
    result: Evaluation, method: str, permutations: int | None = None, runner: Runner | None = None
) -> Control:
    """Repeat preprocessing, selection, tuning and prediction on shuffled labels.

    `permutations` is 99 by default, or 39 above 200 samples.
    """
    count = result.study.settings.budget.permutations if permutations is None else permutations
    check_count("permutations", count)
    observed, patients = _first_repeat(result, method), patient_codes(result.data)
    labellings = [
        shuffled_labels(
            result.study.y, patients, result.folds[0], derived_seed(result.random_state, 0, 0, i)
        )
        for i in range(count)
    ]
    shared = (result.study, method, fold_splits(result.folds[:1], result.random_state))
    scores = (runner or Runner()).map(_score_labelling, shared, labellings, "Shuffling the labels")
    return Control(observed, np.array(scores))


def shuffled_labels(
    y: np.ndarray, patients: np.ndarray, folds: np.ndarray, seed: int
) -> np.ndarray:
    """Labels dealt again within each fold, so that the folds stay stratified.

    Patients with one class swap it, whole, among themselves. A patient with several classes,
    such as tumour and normal, has them shuffled among their own samples. Folds that hold one
    class, as under leave-one-out, offer nothing to swap, so they are dealt together.
    """
    rng = np.random.default_rng(seed)
    uniform = pd.Series(y).groupby(folds).transform("nunique").to_numpy() == 1
    table = pd.DataFrame({"y": y, "fold": np.where(uniform, -1, folds)}).groupby(patients)
    label, fold = table["y"].first().to_numpy(copy=True), table["fold"].first().to_numpy()
    mixed = table["y"].nunique().to_numpy() > 1
    label[~mixed] = _shuffled_within(label[~mixed], fold[~mixed], rng)
    return np.where(mixed[patients], _shuffled_within(y, patients, rng), label[patients])


def _shuffled_within(
    values: np.ndarray, blocks: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    shuffled = np.empty_like(values)
    shuffled[np.argsort(blocks, kind="stable")] = values[
        np.lexsort((rng.random(len(values)), blocks))
    ]
    return shuffled


def _score_labelling(shared: tuple[Study, str, list[Split]], labels: np.ndarray) -> float:
    study, method, splits = shared
    return float(
        balanced_accuracy(labels, held_out_calls(replace(study, y=labels), method, splits))
    )


def held_out_calls(study: Study, method: str, splits: list[Split]) -> np.ndarray:
    """The class that a method gives each test sample, or -1 for a sample that no split tests."""
    calls = np.full(len(study.y), -1)
    for split in splits:
        seen = np.unique(study.y[split.train])
        if len(seen) == 1:
            calls[split.test] = seen[0]
        elif len(seen):
            training = study.training(split.train, split.seed)
            choice = METHODS[method].fit(training)
            given = choice.probabilities(training.preprocess(study.X[split.test]))
            calls[split.test] = seen[given.argmax(axis=1)]
    return calls


def random_panels(
    result: Evaluation, method: str, panels: int = 99, runner: Runner | None = None
) -> Control:
    """Score panels of random genes, as many in each fold as the method chose there.

    A random panel keeps its genes from fold to fold, and uses `PanelClassifier`'s classifier.
    """
    check_count("panels", panels)
    splits = fold_splits(result.folds[:1], result.random_state)
    sizes = [len(outcome.genes) for outcome in result.outcomes(method)[: len(splits)]]
    shared = (result.study, panels, result.random_state)
    jobs = list(zip(splits, sizes, strict=True))
    parts = (runner or Runner()).map(_random_panel_calls, shared, jobs, "Trying random genes")
    calls = np.empty((panels, len(result.study.y)), dtype=int)
    for split, part in zip(splits, parts, strict=True):
        calls[:, split.test] = part
    return Control(_first_repeat(result, method), balanced_accuracy(result.study.y, calls))


def _random_panel_calls(shared: tuple[Study, int, int], job: tuple[Split, int]) -> np.ndarray:
    (study, panels, seed), (split, size) = shared, job
    training = study.training(split.train, split.seed)
    unseen, rng = training.preprocess(study.X[split.test]), np.random.default_rng(seed)
    calls = []
    for _ in range(panels):
        genes = rng.permutation(study.X.shape[1])[training.columns].argsort()[:size]
        model = PanelClassifier(size).fit(training.log[:, genes], study.y[split.train])
        calls.append(model.predict(unseen[:, genes]))
    return np.array(calls)


def _first_repeat(result: Evaluation, method: str) -> float:
    return float(balanced_accuracy(result.study.y, result.probabilities(method)[0].argmax(axis=1)))
