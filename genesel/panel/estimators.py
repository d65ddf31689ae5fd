"""The panel as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..dataset import align
from ..errors import GeneselError, check_count
from ..outcomes import Classes, Outcome
from ..selection.base import controlled_genes, training_data
from ..selection.regression import Regressor, outcome_of
from .design import Design, numeric_covariates
from .model import LinearModel
from .screen import Screen
from .stages import Stages

LARGEST_PANEL = 1000


@dataclass(eq=False, repr=False)
class _PanelEstimator(BaseEstimator):
    """What the classifier and the regressor share, which is all but the reading of y."""

    n_genes: int | None = None
    _: KW_ONLY
    zero_sum: bool = False
    max_genes: int | None = None
    include: Any = None
    exclude: Any = None

    def _read(self, X: Any, y: Any) -> tuple[np.ndarray, Outcome]:
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        batches: Any = None,
        cohorts: Any = None,
        covariates: Any = None,
        ratios: Any = None,
        memo: dict[str, Screen] | None = None,
    ) -> Self:
        """Choose genes and fit.

        Samples of one group (patient) count once as evidence, and share an inner fold. Samples
        are compared within `batches` and `cohorts`, and genes are chosen for what they add to
        `covariates`, a matrix of numbers. `ratios` marks samples that have lost their genes'
        levels, as z-scores have. Fits that differ only in y may share a dict, `memo`, to save work.
        """
        self._check_sizes()
        with config_context(assume_finite=bool(memo)):  # an earlier fit has checked
            values, outcome = self._read(X, y)
        named = isinstance(X, pd.DataFrame)
        forced, free = controlled_genes(self, self.n_genes or self.max_genes)
        if self.zero_sum and len(forced) + free.sum() < 2:
            raise GeneselError("Weights that sum to zero take two genes; there is 1 feature(s).")
        memo = {} if memo is None else memo
        if memo:  # the many fits that share a memo repay a copy that lies gene by gene
            memo["screen"].X = np.asfortranarray(memo["screen"].X)
        else:
            known = dict(batches=batches, cohorts=cohorts, covariates=covariates, ratios=ratios)
            design = Design.of(X if named else values, groups, **known)
            memo["screen"] = Screen(values, design, bool(self.zero_sum), forced, free)
        screen = memo["screen"]
        if screen.design.blocks.any():
            outcome = replace(outcome, blocks=screen.design.blocks)
        self.stages_ = Stages(screen, outcome, self.n_genes or 0)
        size = self.n_genes or self.stages_.size(self.max_genes or LARGEST_PANEL)
        self.order_, self.model_ = self.staged(size)
        self.genes_ = X.columns.to_numpy()[self.order_] if named else self.order_.copy()
        return self

    def _check_sizes(self) -> None:
        for name, size in (("n_genes", self.n_genes), ("max_genes", self.max_genes)):
            if size is None:
                continue
            check_count(name, size)
            if size > LARGEST_PANEL:
                raise GeneselError(f"{name} must be at most {LARGEST_PANEL:,}, not {size:,}.")
            if self.zero_sum and size < 2:
                raise GeneselError(f"{name} must be at least 2 for the weights to sum to zero.")
        if self.n_genes and self.max_genes and self.n_genes > self.max_genes:
            raise GeneselError(f"n_genes is {self.n_genes}, above max_genes of {self.max_genes}.")

    def staged(self, size: int) -> tuple[np.ndarray, LinearModel]:
        """The columns and model that a fit with this `n_genes` gives."""
        check_is_fitted(self, "stages_", msg="Other sizes take a fresh fit: a pickle keeps one.")
        check_count("Each size", size)
        if size < (n_forced := len(self.stages_.screen.forced)):
            raise GeneselError(f"include forces {n_forced} genes in, which is more than {size}.")
        return self.stages_.panel(max(size, 1 + bool(self.zero_sum)))

    def _predictions(self, X: Any, covariates: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        values = validate_data(self, X, reset=False)[:, self.order_]
        if covariates is not None:
            covariates = numeric_covariates(align(covariates, X, "covariates"))
        return self.model_.predict(values, covariates)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the stages, which hold the training samples."""
        return {name: part for name, part in super().__getstate__().items() if name != "stages_"}


class PanelClassifier(ClassifierMixin, _PanelEstimator):
    """Chooses a few genes, each for the classes still hardest to tell apart, and classifies.

    X holds log2 values; genes need not be z-scored. Classes weigh equally whatever their sizes,
    so probabilities are those for a population in which all are equally common.

    Parameters
    ----------
    n_genes : int, optional
        The exact size, forced genes included; all genes if there are fewer. By default 16, or
        three for each class if that is more, and up to 50 where inner folds show a clear gain.
    zero_sum : bool, default False
        Whether the weights sum to zero, so that X need not be normalised and a new sample needs
        only the panel's genes. `Panel` freezes such a panel by default.
    max_genes : int, optional
        A cap on the size.
    include, exclude : list of gene names or column numbers, optional
        Genes that the panel starts from, and genes never chosen.

    Attributes
    ----------
    order_ : array
        The panel's columns, in the order of choice.
    genes_ : array
        Their names, or the columns where X has no names.
    classes_ : array
    model_ : LinearModel
        The equation, which takes the values of `order_`.
    stages_ : Stages
        The screen and the search, to look into.

    Examples
    --------
    >>> X = [[0.0, 5.0], [0.1, 1.0], [1.0, 4.9], [1.1, 1.1]]
    >>> PanelClassifier(n_genes=1).fit(X, list("aabb")).genes_
    array([0])
    """

    def _read(self, X: Any, y: Any) -> tuple[np.ndarray, Outcome]:
        values, codes, self.classes_ = training_data(self, X, y)
        return values, Classes.of(codes)

    def staged_predict_proba(self, X: Any, sizes: Sequence[int]) -> np.ndarray:
        """What panels of these sizes would say: an array of shape (sizes, samples, classes)."""
        stages, values = list(map(self.staged, sizes)), validate_data(self, X, reset=False)
        return np.array([model.predict(values[:, columns]) for columns, model in stages])

    def predict_proba(self, X: Any, covariates: Any = None) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        return self._predictions(X, covariates)

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """The most probable class."""
        best = self._predictions(X, covariates).argmax(axis=1)
        return self.classes_[best]


@dataclass(eq=False, repr=False)
class PanelRegressor(_PanelEstimator, Regressor):
    """The same method as `PanelClassifier`, for a number or the time to an event.

    y is a number, or for survival a structured array of (event, time), or a DataFrame with those
    two columns. The parameters and attributes are the classifier's, but `zero_sum` is True by
    default, and the usual size is ten.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(60, 50))
    >>> sorted(PanelRegressor(2).fit(X, X[:, 3] - X[:, 7]).genes_.tolist())
    [3, 7]
    """

    zero_sum: bool = field(default=True, kw_only=True)

    def _read(self, X: Any, y: Any) -> tuple[np.ndarray, Outcome]:
        values, y = self._training_data(X, y)
        return values, outcome_of(y)

    def predict(self, X: Any, covariates: Any = None) -> np.ndarray:
        """The number, or the risk: the log hazard ratio to the average training patient."""
        return self._predictions(X, covariates)[:, 0]
