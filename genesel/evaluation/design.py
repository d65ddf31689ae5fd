"""Faults of study design that can pass for a biological signal."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..dataset import Dataset
from ..scoring.logistic import Logistic
from .controls import held_out_calls
from .folds import derived_seed, patient_codes
from .metrics import balanced_accuracy, estimates
from .nested import Split, fold_splits
from .result import Evaluation
from .runner import Runner
from .study import Study

_PATIENT_COLUMN = re.compile(
    r"(characteristics)?(bcr)?"
    r"(patient|subject|donor|individual|participant|person|case|mouse|animal|pair|pt)"
    r"(id|identifier|barcode|no|nr|number|code|name)?(ch1)?"
)


@dataclass(frozen=True)
class Confounder:
    """How well one technical fact, with no genes, predicts the class of held-out samples."""

    balanced_accuracy: float
    predicts_class: bool  # its 95% interval lies above chance


def batch_alone(result: Evaluation) -> Confounder:
    return _alone(result, pd.get_dummies(result.data.batches).to_numpy(float))


def depth_alone(result: Evaluation) -> Confounder:
    """For counts: sequencing depth, as the log of each sample's total."""
    return _alone(result, np.log2(1 + np.nansum(result.study.X, axis=1, keepdims=True)))


def _alone(result: Evaluation, facts: np.ndarray) -> Confounder:
    study = result.study
    given = np.empty((*result.folds.shape, len(result.classes)))
    for index, split in enumerate(fold_splits(result.folds, result.random_state)):
        centred = facts - facts[split.train].mean(axis=0)
        model = Logistic.fit(centred[split.train], study.y[split.train], C=100)
        predicted = study.for_all_classes(model.predict_proba(centred[split.test]), split.train)
        given[index // result.n_folds, split.test] = predicted
    scores = estimates(study.y, given, result.folds, patient_codes(result.data))
    return Confounder(scores["balanced_accuracy"], scores["balanced_accuracy_low"] > result.chance)


def leave_one_batch_out(
    result: Evaluation, method: str, runner: Runner | None = None
) -> tuple[float, pd.DataFrame]:
    """Balanced accuracy when each batch is predicted from the others, and a row for each batch.

    Patients of the held-out batch also leave the training batches. A batch that leaves no sample
    to train on is not scored, and with none scored the accuracy is NaN.
    """
    study, patients = result.study, patient_codes(result.data)
    codes, batches = pd.factorize(result.data.batches, sort=True)
    tests = [codes == code for code in range(len(batches))]
    splits = [
        Split(~np.isin(patients, patients[test]), test, derived_seed(result.random_state, code))
        for code, test in enumerate(tests)
    ]
    parts = (runner or Runner()).map(_batch_calls, (study, method), splits, "Leaving batches out")
    calls = np.max(parts, axis=0)
    tested = calls >= 0
    by_batch = [
        (batch, test.sum(), np.mean(calls[test] == study.y[test]) if tested[test].all() else np.nan)
        for batch, test in zip(batches, tests, strict=True)
    ]
    pooled = balanced_accuracy(study.y[tested], calls[tested]) if tested.any() else np.nan
    return float(pooled), pd.DataFrame(by_batch, columns=["batch", "samples", "accuracy"])


def _batch_calls(shared: tuple[Study, str], split: Split) -> np.ndarray:
    return held_out_calls(*shared, [split])


def patient_columns(data: Dataset) -> list[str]:
    """Columns of the sample sheet that look like patient ids, by their name or their values."""
    if data.sample_info is None:
        return []
    in_use = {series.name for series in (data.y, data.batches) if series is not None}
    found = []
    for name, column in data.sample_info.items():
        values = column.dropna().astype(str)
        counts = values[values != ""].value_counts()
        if name in in_use or len(counts) < 3 or counts.max() < 2:
            continue
        named = _PATIENT_COLUMN.fullmatch(re.sub(r"[^a-z0-9]", "", str(name).lower()))
        coded = counts.index.str.fullmatch(r"[A-Za-z][\w -]*\d\w*").all()
        if named or (coded and len(counts) >= len(column) / 5 and counts.median() >= 2):
            found.append(str(name))
    return found
