"""What all selectors share: checks of their input, and genes forced in or banned."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..dataset import align
from ..errors import GeneselError, listing


def training_data(
    estimator: BaseEstimator, X: Any, y: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Finite float64 values, class codes and classes. Labels with an index are joined by it."""
    X, y = validate_data(estimator, X, align(y, X, "labels"), dtype=np.float64)
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise GeneselError(
            f"Every sample is in one class, {listing(classes)}. "
            "Telling classes apart takes at least two."
        )
    return X, codes.astype(np.int64), classes


def controlled_genes(estimator: Any, cap: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The columns forced in by `estimator.include`, and a mask of those still free to choose.

    `include` and `exclude` hold gene names or column numbers. Call after `training_data`.
    """
    forced = _columns(estimator, "include")
    banned = _columns(estimator, "exclude")
    names = getattr(estimator, "feature_names_in_", np.arange(estimator.n_features_in_))
    if len(both := np.intersect1d(forced, banned)):
        raise GeneselError(f"These genes are in both include and exclude: {listing(names[both])}.")
    if cap is not None and len(forced) > cap:
        raise GeneselError(f"include forces {len(forced)} genes in, but at most {cap} are allowed.")
    if len(banned) == len(names):
        raise GeneselError("exclude bans every gene.")
    free = np.ones(len(names), dtype=bool)
    free[forced] = free[banned] = False
    return forced, free


def _columns(estimator: Any, parameter: str) -> np.ndarray:
    genes = getattr(estimator, parameter)
    if genes is None:
        return np.empty(0, dtype=np.int64)
    genes = list(dict.fromkeys([genes] if isinstance(genes, str) else genes))
    column_of: dict[Any, int] = {i: i for i in range(estimator.n_features_in_)}
    column_of |= {name: i for i, name in enumerate(getattr(estimator, "feature_names_in_", ()))}
    if unknown := [gene for gene in genes if gene not in column_of]:
        raise GeneselError(f"{parameter} names genes that X does not have: {listing(unknown)}.")
    return np.array([column_of[gene] for gene in genes], dtype=np.int64)


class Selector(SelectorMixin, BaseEstimator):
    """A supervised selector whose `fit` sets `order_`: the chosen columns, best first."""

    order_: np.ndarray

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "order_")
        support = np.zeros(self.n_features_in_, dtype=bool)
        support[self.order_] = True
        return support

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
