"""Choosing a panel on training samples: what `evaluate` scores, and what `freeze` keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..cohorts.covariates import Encoder
from ..dataset import Dataset
from ..engine.training import Fitted, Training
from .assay import ALONE, Assay, measured, without_levels
from .estimators import PanelClassifier, PanelRegressor
from .model import LinearModel
from .ranges import most_out


@dataclass(frozen=True, eq=False)
class Equation:
    """A fitted panel. It predicts from raw values as a `Panel` does, but never refuses."""

    columns: np.ndarray  # of the whole matrix: the genes that are weighted
    measured: np.ndarray  # the same, then any that normalise
    assay: Assay
    model: LinearModel
    encoder: Encoder | None
    batches: frozenset[Any] = frozenset()  # those of the training samples

    def predict(self, data: Dataset) -> np.ndarray:
        assay, raw = self.assay, data.X.to_numpy()[:, self.measured]
        wells, genes = assay.wells(raw, assay.scale), slice(len(self.columns))
        strange = data.batches is not None and self.batches.isdisjoint(data.batches)
        wide = assay.pooled or data.cohorts is not None or strange
        failed = assay.failed(raw, assay.scale, wells, wide)
        # Where a Panel would refuse the sample or widen its ranges, this widens them.
        if (many := failed.sum(axis=1) > most_out(assay.n_wells)).any():
            failed[many] = assay.failed(raw, assay.scale, wells, True)[many]
        unusable = np.isnan(wells) | failed
        return self.model.predict(
            np.where(unusable[:, genes], self.model.levels, wells[:, genes]),
            self.encoder.transform(data.covariates) if self.encoder else None,
            elsewhere=assay.pooled,
        )


def fit_panel(training: Training, covariates: bool = False) -> Fitted:
    """With `covariates`, genes are chosen for what they add to the Dataset's covariates."""
    settings, data, way = training.settings, training.data, _normalised_by(training)
    encoder = Encoder.fit(data.covariates, data.patients) if covariates else None
    estimator: Any = training.outcome.either(PanelClassifier, PanelRegressor)(
        settings.n_genes,
        zero_sum=way == "panel",
        max_genes=settings.max_genes,
        include=training.include,
    )
    estimator.fit(
        _as_measured(training) if way in ALONE else training.log,
        training.outcome.y,
        training.groups,
        batches=training.blocks,
        cohorts=None
        if training.blocks is None or data.cohorts is None
        else data.cohorts.to_numpy(),
        covariates=encoder and encoder.transform(data.covariates),
        ratios=without_levels(training),
        memo=training.once(("panel", covariates, training.blocks is None), dict, label_free=True),
    )

    batches = frozenset(() if data.batches is None else data.batches)

    def equation(order: np.ndarray, model: LinearModel) -> Equation:
        model = replace(model, link=model.link.named(training.outcome))
        columns = training.columns[order]
        assay = Assay.of(training, columns, way, model.levels)
        return Equation(columns, measured(training, columns, way), assay, model, encoder, batches)

    def by_size(data: Dataset, sizes: Sequence[int]) -> list[np.ndarray]:
        estimator.stages_.paths(max(sizes))
        return [equation(*estimator.staged(size)).predict(data) for size in sizes]

    own = equation(estimator.order_, estimator.model_)
    return Fitted(own.columns, own.predict, by_size, estimator=estimator, equation=own)


def _as_measured(training: Training) -> np.ndarray:
    """The log2 values of the genes that may be chosen, not normalised."""

    def convert() -> np.ndarray:
        raw, columns = training.data.X.to_numpy(), training.columns
        raw = raw if len(columns) == raw.shape[1] else raw.take(columns, axis=1)
        return training.preprocessor.conversion(columns).apply(raw)

    return training.once("as measured", convert, label_free=True)


def _normalised_by(training: Training) -> str:
    settings = training.settings
    if settings.reference_genes:
        return "references"
    if settings.normalise is not None:
        return "profile" if settings.normalise else "nothing"
    one_gene = 1 in (settings.cap, len(training.columns))  # has no other to be compared with
    return "nothing" if one_gene else "panel"
