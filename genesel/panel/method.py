"""Choosing a panel on training samples: what `evaluate` scores and `Panel.fit` freezes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..cohorts.covariates import Encoder
from ..dataset import Dataset
from ..engine.training import Training
from ..selection.panel_classifier import PanelClassifier
from ..selection.panel_regressor import PanelRegressor
from .assay import ALONE, Assay, measured, without_levels

_ESTIMATORS = {"classes": PanelClassifier, "survival": PanelRegressor, "value": PanelRegressor}


@dataclass(frozen=True)
class PanelMethod:
    """With `covariates`, genes are chosen for what they add to the Dataset's covariates."""

    covariates: bool = False

    def fit(self, training: Training) -> "FittedPanel":
        settings, data = training.settings, training.data
        normalised_by = _normalised_by(training)
        encoder = Encoder.fit(data.covariates, data.patients) if self.covariates else None
        design: dict[str, Any] = {"covariates": encoder and encoder.transform(data.covariates)}
        if training.blocks is not None:
            cohorts = None if data.cohorts is None else data.cohorts.factorize()[0]
            design |= {"batches": training.blocks, "cohorts": cohorts}
        estimator = _ESTIMATORS[training.outcome.kind](
            settings.n_genes,
            zero_sum=normalised_by == "panel",
            max_genes=settings.max_genes,
            include=training.include,
        )
        logs = _as_measured(training) if normalised_by in ALONE else training.log
        y, ratios = training.outcome.y, without_levels(training)
        if isinstance(estimator, PanelClassifier):
            design["memo"] = training.once("panel", dict, label_free=True)
        estimator.fit(logs, y, training.groups, ratios=ratios, **design)
        columns = training.columns[estimator.order_]
        return FittedPanel(training, normalised_by, encoder, estimator, columns, estimator.model_)


def _as_measured(training: Training) -> np.ndarray:
    """The log2 values of the genes that may be chosen, not normalised."""

    def convert() -> np.ndarray:
        raw = training.data.X.to_numpy().take(training.columns, axis=1)
        return training.preprocessor.conversion(training.columns).apply(raw)

    return training.once("as measured", convert, label_free=True)


def _normalised_by(training: Training) -> str:
    settings = training.settings
    if settings.reference_genes:
        return "references"
    if settings.normalise is not None:
        return "profile" if settings.normalise else "nothing"
    one_gene = 1 in (settings.cap, len(training.columns))  # has no other to be compared with
    return "nothing" if one_gene else "panel"


@dataclass(frozen=True, eq=False)
class FittedPanel:
    """A panel in one fold. It predicts from raw values as a `Panel` does, but never refuses."""

    training: Training
    normalised_by: str
    encoder: Encoder | None
    estimator: Any
    columns: np.ndarray  # of the whole matrix
    model: Any

    @cached_property
    def assay(self) -> Assay:
        return Assay.of(self.training, self.columns, self.normalised_by)

    def predict(self, data: Dataset) -> np.ndarray:
        assay, trained = self.assay, self.training.data
        raw = data.X.to_numpy()[:, measured(self.training, self.columns, assay.normalised_by)]
        elsewhere = assay.is_foreign(raw, assay.scale) | assay.pooled
        if data.cohorts is not None and trained.cohorts is not None:
            elsewhere |= ~data.cohorts.isin(trained.cohorts).to_numpy()
        covariates = self.encoder and self.encoder.transform(data.covariates)
        return predictions(self.model, assay.logs(raw, assay.scale), covariates, elsewhere)

    def predict_by_size(self, data: Dataset, sizes: Sequence[int]) -> list[np.ndarray]:
        """What the panels of other sizes would predict."""
        return [
            replace(self, columns=self.training.columns[order], model=model).predict(data)
            for order, model in map(self.estimator.staged, sizes)
        ]


def predictions(model: Any, logs: np.ndarray, covariates: Any, elsewhere: np.ndarray) -> np.ndarray:
    """A model's predictions, which allow for another platform in the samples of a mask."""
    given = model.predict(logs, covariates)
    if not elsewhere.any():
        return given
    return np.where(elsewhere[:, None], model.predict(logs, covariates, elsewhere=True), given)
