"""What all selectors share: checks of their input, and genes forced in or banned."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    check_X_y,
    has_fit_parameter,
    validate_data,
)

from ..dataset import align
from ..errors import GeneselError, listing


def training_values(estimator: BaseEstimator, X: Any) -> np.ndarray:
    """X as finite float64 values. The estimator learns the genes' names."""
    estimator._numeric_ids = _numeric_ids(X)
    try:
        validate_data(estimator, X, skip_check_array=True)
        # Given a DataFrame, scikit-learn would look at each column in turn.
        table = X.to_numpy(np.float64, na_value=np.nan) if isinstance(X, pd.DataFrame) else X
        values = check_array(table, dtype=np.float64, ensure_all_finite=False)
    except ValueError as error:
        raise GeneselError(str(error)) from None
    if not get_config()["assume_finite"]:
        _check_finite(values, X)
    return values


def training_data(
    estimator: BaseEstimator, X: Any, y: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Finite float64 values, class codes and classes. Labels with an index are joined by it."""
    values = training_values(estimator, X)
    y = align(y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y, X, "labels")
    if y is None:
        raise GeneselError("A selector requires y to be passed, but the target y is None.")
    if n_missing := np.count_nonzero(pd.isna(np.asarray(y))):
        raise GeneselError(
            f"{n_missing:,} label(s) are missing (NaN). Fill them in, or drop those samples."
        )
    try:
        _, labels = check_X_y(values, y, ensure_all_finite=False)
        if labels.dtype == object:  # scikit-learn takes only text in such an array
            labels = np.array(labels.tolist())
        check_classification_targets(labels)
    except ValueError as error:
        raise GeneselError(str(error)) from None
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise GeneselError(
            f"Every sample is in one class, {listing(classes)}. "
            "Telling classes apart takes at least two."
        )
    return values, codes.astype(np.int64), classes


def _numeric_ids(X: Any) -> list[str] | None:
    """Names such as Entrez ids, which scikit-learn drops and which must not pass for positions."""
    if not (isinstance(X, pd.DataFrame) and pd.api.types.is_integer_dtype(X.columns)):
        return None
    return None if X.columns.equals(pd.RangeIndex(X.shape[1])) else list(map(str, X.columns))


def _check_finite(values: np.ndarray, X: Any) -> None:
    with np.errstate(invalid="ignore", over="ignore"):
        if np.isfinite(values.sum()) or np.isfinite(values).all():
            return
    row, column = divmod(np.isfinite(values).argmin(), values.shape[1])
    sample, gene = (
        (X.index[row], X.columns[column]) if isinstance(X, pd.DataFrame) else (row, column)
    )
    where = f"the first in sample {listing([sample])}, gene {listing([gene])}"
    if np.isnan(values[row, column]):
        raise GeneselError(f"X has missing values (NaN), {where}. Impute them with Preprocessor.")
    raise GeneselError(f"X has infinite values, {where}. The log of zero is the usual cause.")


def check_share(name: str, value: Any) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise GeneselError(f"{name} must be a number from 0 to 1, not {value!r}.")


def check_at_least(name: str, value: Any, minimum: float) -> None:
    if not (isinstance(value, Real) and minimum <= float(value) < np.inf):
        raise GeneselError(f"{name} must be a number of at least {minimum:g}, not {value!r}.")


def controlled_genes(estimator: Any, cap: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The columns forced in by `estimator.include`, and a mask of those still free to choose.

    `include` and `exclude` hold gene names or, unless the names are numbers, column numbers.
    Call after `training_data`.
    """
    forced = _columns(estimator, "include")
    banned = _columns(estimator, "exclude")
    names = getattr(estimator, "feature_names_in_", np.arange(estimator.n_features_in_))
    if both := sorted(set(forced) & set(banned)):
        raise GeneselError(f"These genes are in both include and exclude: {listing(names[both])}.")
    if cap is not None and len(forced) > cap:
        raise GeneselError(f"include forces {len(forced)} genes in, but at most {cap} are allowed.")
    if len(banned) == len(names):
        raise GeneselError("exclude bans every gene.")
    free = np.ones(len(names), dtype=bool)
    free[forced] = free[banned] = False
    return forced, free


def _columns(estimator: Any, parameter: str) -> np.ndarray:
    if (genes := getattr(estimator, parameter)) is None:
        return np.empty(0, dtype=np.int64)
    genes = list(dict.fromkeys([genes] if np.isscalar(genes) else genes))
    if any(isinstance(gene, bool | np.bool_) for gene in genes):  # they would pass for 0 and 1
        raise GeneselError(f"{parameter} takes gene names or column numbers, not a boolean mask.")
    column_of: dict[Any, int] = {i: i for i in range(estimator.n_features_in_)}
    column_of |= {name: i for i, name in enumerate(getattr(estimator, "feature_names_in_", ()))}
    if estimator._numeric_ids:
        column_of = {name: i for i, name in enumerate(estimator._numeric_ids)}
        genes = list(dict.fromkeys(map(str, genes)))
    if unknown := [gene for gene in genes if gene not in column_of]:
        raise GeneselError(f"{parameter} names genes that X does not have: {listing(unknown)}.")
    return np.array([column_of[gene] for gene in genes], dtype=np.int64)


@dataclass(eq=False, repr=False, kw_only=True)
class Selector(SelectorMixin, BaseEstimator):
    """A supervised selector whose `fit` sets `order_`: the chosen columns, best first.

    Its parameters are the fields of a dataclass. `include` and `exclude` are for
    `controlled_genes`.
    """

    include: Any = None
    exclude: Any = None
    order_: np.ndarray = field(init=False)

    def transform(self, X: Any) -> Any:
        """The chosen columns, in X's order."""
        if not isinstance(X, pd.DataFrame):
            return super().transform(X)
        # Only these columns are read: scikit-learn would check each of thousands in turn.
        chosen = self.get_support()
        validate_data(self, X, skip_check_array=True, reset=False)
        return X.iloc[:, chosen].to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the chosen genes, in X's order."""
        check_is_fitted(self, "order_")
        return super().get_feature_names_out(self._numeric_ids or input_features)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "order_")
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class InOrder(TransformerMixin, BaseEstimator):
    """A pipeline step that passes on a selector's genes best first, and not in X's order.

    Examples
    --------
    >>> from genesel import ReliefF
    >>> X = pd.DataFrame({"noise": [5.0, 1.0, 4.9, 1.1], "marker": [0.0, 0.1, 1.0, 1.1]})
    >>> list(InOrder(ReliefF(2)).fit(X, list("aabb")).get_feature_names_out())
    ['marker', 'noise']
    """

    def __init__(self, selector: Selector) -> None:
        self.selector = selector

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        options = {"groups": groups} if has_fit_parameter(self.selector, "groups") else {}
        self.selector_ = clone(self.selector).fit(X, y, **options)
        self.order_ = self.selector_.order_
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self.selector_.transform(X))[:, self.order_.argsort().argsort()]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return self.selector_.get_feature_names_out(input_features)[self.order_.argsort().argsort()]
