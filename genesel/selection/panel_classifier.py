"""A small gene panel and its classifier, chosen together."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..dataset import align
from ..errors import GeneselError, check_count
from ..scoring.folds import fold_codes
from .base import controlled_genes, training_data
from .panel_search import POOL, Pool, fold_moments

STURDY = 5  # a smaller panel is easily lucky, so it must equal the best error outright


class PanelClassifier(ClassifierMixin, BaseEstimator):
    """Chooses a few genes, each for the classes still hardest to tell apart, and classifies.

    X holds log-scale values; genes need not be z-scored. Classes weigh equally whatever their
    sizes, so probabilities are those for a population in which all are equally common.

    Parameters
    ----------
    n_genes : int, optional
        The exact size, forced genes included; all genes if there are fewer. By default, the
        smallest size whose inner balanced error is within one standard error of the best. Fewer
        than five genes must equal the best.
    max_genes : int, optional
        A cap on the size. By default 10 to 20 genes as the cohort grows from 50 samples to 100,
        or three for each class if that is more; forced genes come on top.
    include, exclude : list of gene names or column numbers, optional
        Genes that the panel starts from, and genes never chosen.
    cv : int, fold labels, splitter or None, default 5
        The inner folds that choose the size; see `scoring.fold_codes`.
    random_state : int, default 0
        Seeds the inner folds.

    Attributes
    ----------
    order_ : array
        The panel's columns, in the order of choice.
    genes_ : array
        Their names, or the columns where X has no names.
    classes_ : array
    discriminant_ : Discriminant
        Each class's mean and covariance over the panel.

    Examples
    --------
    >>> X = [[0.0, 5.0], [0.1, 1.0], [1.0, 4.9], [1.1, 1.1]]
    >>> PanelClassifier(n_genes=1).fit(X, list("aabb")).genes_
    array([0])
    """

    def __init__(
        self,
        n_genes: int | None = None,
        *,
        max_genes: int | None = None,
        include: Any = None,
        exclude: Any = None,
        cv: Any = 5,
        random_state: int = 0,
    ) -> None:
        self.n_genes = n_genes
        self.max_genes = max_genes
        self.include = include
        self.exclude = exclude
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Choose genes and fit. Samples of one group (patient) share an inner fold."""
        self._check_sizes()
        groups, cv = align(groups, X, "groups"), align(self.cv, X, "folds")
        names = X.columns.to_numpy() if isinstance(X, pd.DataFrame) else None
        X, codes, self.classes_ = training_data(self, X, y)
        forced, free = controlled_genes(self, self.n_genes or self.max_genes)
        folds = np.zeros(len(X), dtype=np.int64)
        if self.n_genes is None:
            folds = fold_codes(cv, codes, groups, self.random_state)
        whole, parts = fold_moments(X, codes, folds)
        self._pool = Pool(X, codes, np.arange(len(X)), whole, forced, free)

        size = self.n_genes
        if size is None:
            cap = self.max_genes or default_cap(len(X), len(self.classes_)) + len(forced)
            largest = min(cap, len(self._pool.columns))
            calls = np.empty((largest, len(X)), dtype=np.int64)
            for fold, part in enumerate(parts):
                rest, test = whole - part, np.flatnonzero(folds == fold)
                pool = Pool(X, codes, np.flatnonzero(folds != fold), rest, forced, free)
                genes, model = pool.panel(largest)
                best = model.staged_probabilities(X[np.ix_(test, genes)]).argmax(axis=2)
                calls[:, test] = np.flatnonzero(rest.counts)[best]
            patients = fold_codes(None, codes, groups)
            size = smallest_good_size(calls, codes, patients, max(len(forced), 1))
        self.order_, self.discriminant_ = self._pool.panel(size)
        self.genes_ = self.order_.copy() if names is None else names[self.order_]
        return self

    def staged_predict_proba(self, X: Any, sizes: Sequence[int]) -> np.ndarray:
        """What panels of these sizes would say: an array of shape (sizes, samples, classes).

        Each equals a fit with that `n_genes` on the same training data.
        """
        check_is_fitted(self)
        for size in sizes:
            _check_size("Each size", size)
        genes, model = self._pool.panel(max(sizes))
        stages = model.staged_probabilities(validate_data(self, X, reset=False)[:, genes])
        return stages[np.minimum(sizes, len(genes)) - 1]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`."""
        check_is_fitted(self)
        values = validate_data(self, X, reset=False)[:, self.order_]
        return self.discriminant_.probabilities(values)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _check_sizes(self) -> None:
        for name in ("n_genes", "max_genes"):
            if getattr(self, name) is not None:
                _check_size(name, getattr(self, name))
        if self.n_genes and self.max_genes and self.n_genes > self.max_genes:
            raise GeneselError(f"n_genes is {self.n_genes}, above max_genes of {self.max_genes}.")


def default_cap(n_samples: int, n_classes: int) -> int:
    """Five samples a gene: in a small cohort, luck decides among the larger sizes."""
    return max(min(max(n_samples // 5, 10), 20), 3 * n_classes)


def _check_size(name: str, size: int) -> None:
    check_count(name, size)
    if size > POOL:
        raise GeneselError(f"{name} must be at most {POOL:,} for a panel, not {size:,}.")


def smallest_good_size(
    calls: np.ndarray, codes: np.ndarray, patients: np.ndarray, smallest: int
) -> int:
    """The smallest size whose balanced error is within one standard error of the lowest.

    `calls` holds each size's held-out classes. The standard error counts patients, not samples.
    """
    wrong = calls[smallest - 1 :] != codes
    counts = np.bincount(codes)
    weights = 1 / (counts[codes] * len(counts))
    errors = wrong @ weights
    best = wrong[errors.argmin()]
    surprises = (best - (np.bincount(codes, best) / counts)[codes]) * weights
    margin = np.linalg.norm(np.bincount(patients, surprises))
    sizes = np.arange(smallest, len(calls) + 1)
    return int(sizes[np.argmax(errors <= errors.min() + margin * (sizes >= STURDY) + 1e-12)])
