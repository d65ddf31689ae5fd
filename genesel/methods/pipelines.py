"""Any scikit-learn estimator as a method: fitted on a fold, with its genes traced."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

from ..dataset import Dataset
from ..engine.training import Fitted, Training
from ..errors import GeneselError
from ..preprocessing import Preprocessor


def fit_estimator(estimator: Any, training: Training) -> Fitted:
    """An estimator gets a DataFrame of the fold's log values, named by gene.

    A pipeline that holds its own Preprocessor gets the values as read. Leading steps that
    several pipelines have in common are fitted once.
    """
    *leading, (name, last) = steps = _steps(estimator)
    if hasattr(last, "__sklearn_tags__") and (wanted := training.outcome.unfit_model(last)):
        raise GeneselError(
            f"{type(last).__name__} cannot predict this outcome, {training.outcome.describe()}. "
            f"End the pipeline with {wanted}."
        )
    as_read = any(isinstance(step, Preprocessor) for _, step in leading)
    allowed = np.flatnonzero(training.settings.allowed(training.data.X.shape[1]))
    columns = allowed if as_read else training.columns
    names, named = training.data.X.columns[columns], _may_need_names(steps[0][1])

    def values(data: Dataset) -> Any:
        X = data.X.to_numpy()[:, columns] if as_read else training.preprocess(data).view()
        X.flags.writeable = False  # other methods read them too
        return pd.DataFrame(X, data.X.index, names, copy=False) if named else X

    X, fitted = values(training.data), []
    key: tuple[Any, ...] = (as_read,)
    for label, step in leading:
        key = (*key, _identity(step))
        _, transformer, X = training.once(key, partial(_transformed, step, X, training))
        fitted.append((label, transformer))
    model = _fresh(last, training)
    model.fit(*_private(model, X, training.outcome.y), **_groups(model, training))
    whole = Pipeline([*fitted, (name, model)]) if fitted else model

    def predict(data: Dataset) -> np.ndarray:
        return training.outcome.predict(whole, values(data).copy())

    used = _used(whole, names.to_numpy(dtype=object))
    scores = [getattr(step, "search_score_", None) for _, step in _steps(whole)]
    searched = next((score for score in scores[::-1] if score is not None), np.nan)
    return Fitted(columns[used], predict, search_score=searched, estimator=whole)


def _steps(estimator: Any, subclasses: bool = False) -> list[tuple[str, Any]]:
    """A pipeline's steps, flattened. Subclasses may resample between steps, so they stay whole."""
    if not (isinstance(estimator, Pipeline) if subclasses else type(estimator) is Pipeline):
        return [("", estimator)]
    return [
        ("-".join(filter(None, [name, inner])), step)
        for name, part in estimator.steps
        if part not in (None, "passthrough")
        for inner, step in _steps(part, subclasses)
    ]


def _may_need_names(step: Any) -> bool:
    """scikit-learn's own steps take a second to check a wide DataFrame, and few use its names."""
    parts = step.get_params(deep=False).values()
    return (
        not type(step).__module__.startswith("sklearn.")
        or isinstance(step, FunctionTransformer)
        or hasattr(step, "_sklearn_output_config")
        or get_config()["transform_output"] != "default"
        or any(isinstance(part, list) or hasattr(part, "fit") for part in parts)
    )


def _private(step: Any, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
    """Users' own code gets copies, which it may change: other methods read the originals."""
    is_theirs = _may_need_names(step) and not type(step).__module__.startswith("genesel.")
    return (X.copy(), y.copy()) if is_theirs else (X, y)


def _identity(step: Any) -> tuple[Any, ...]:
    """Equal only for steps that must give the same fit."""
    plain = (str, int, float, type(None))
    parameters = [
        (name, type(value), value if isinstance(value, plain) else id(value))
        for name, value in step.get_params(deep=False).items()
    ]
    return type(step), repr(getattr(step, "_sklearn_output_config", "")), *parameters


def _fresh(step: Any, training: Training) -> Any:
    """An unfitted copy that repeats itself, and that works on a copy of its input."""
    step = clone(step)
    for name, value in step.get_params().items():
        own = name.rpartition("__")[2]
        if own == "random_state" and value is None:
            step.set_params(**{name: training.seed})
        elif own in ("copy", "copy_X") and value is False:
            step.set_params(**{name: True})
    if isinstance(step, Preprocessor) and step.scale is None:
        step.set_params(scale=training.data.scale)
    return step


def _groups(step: Any, training: Training) -> dict[str, Any]:
    if "Group" in type(getattr(step, "cv", None)).__name__:
        return {"groups": training.data.patients}
    takes = training.groups is not None and has_fit_parameter(step, "groups")
    return {"groups": training.groups} if takes else {}


def _transformed(step: Any, X: Any, training: Training) -> tuple[Any, Any, Any]:
    """A step, which is kept so that the ids in its key stay its own; its fit; and its output."""
    fresh, outcome = _fresh(step, training), training.outcome
    y = outcome.strata if isinstance(step, Preprocessor) else outcome.y
    fit = getattr(fresh, "fit_transform", lambda *a, **k: fresh.fit(*a, **k).transform(a[0]))
    return step, fresh, fit(*_private(fresh, X, y), **_groups(fresh, training))


def _used(estimator: Any, names: np.ndarray) -> np.ndarray:
    """The positions of the genes that a fitted estimator needs, best first where it ranks them."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not isinstance(estimator, Pipeline):
        return _needed(estimator, len(names))
    *leading, (_, last) = _steps(estimator, subclasses=True)
    ranked = kept = np.arange(len(names))
    for _, step in leading:
        if (passed := _passed(step, names[kept])) is None:  # mixed, as by PCA: all are needed
            return ranked
        order = kept[step.order_] if hasattr(step, "order_") else ranked
        kept = kept[passed]
        ranked = order[np.isin(order, kept)]
    needed = kept[_used(last, names[kept])]
    return ranked if len(needed) == len(kept) and not hasattr(last, "order_") else needed


def _passed(step: Any, names: np.ndarray) -> np.ndarray | None:
    """The input behind each output of a transformer, or None if its outputs are not genes."""
    if hasattr(step, "get_support"):
        return step.get_support(indices=True)
    if not hasattr(step, "get_feature_names_out"):
        return np.arange(len(names))
    outputs = pd.Index(step.get_feature_names_out(names))
    for spelling in (outputs, outputs.str.split("__").str[-1]):  # a ColumnTransformer's prefixes
        if ((places := pd.Index(names).get_indexer(spelling)) >= 0).all():
            return places
    return None


def _needed(model: Any, width: int) -> np.ndarray:
    if hasattr(model, "order_"):
        return model.order_
    if hasattr(model, "get_support"):
        return model.get_support(indices=True)
    weights = getattr(model, "coef_", None)
    if weights is None:
        with suppress(AttributeError, NotImplementedError):  # as in scikit-survival's forest
            weights = model.feature_importances_
    elif hasattr(model, "alphas_") and np.shape(weights) == (width, np.size(model.alphas_)):
        weights = weights[:, -1]  # a whole path, which predicts with its last penalty
    if not isinstance(weights, np.ndarray) or weights.shape[-1:] != (width,):
        return np.arange(width)
    sizes = np.abs(weights.reshape(-1, width)).sum(axis=0)
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
