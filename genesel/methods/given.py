"""What `evaluate` takes as a method: a shortcut, an estimator, a signature or a list of genes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..dataset import Dataset
from ..engine.training import Fitted, Method, Training
from ..errors import GeneselError, check_choice
from ..io import blaming
from ..panel import Panel
from ..scoring import make_classifier
from .gene_lists import find_genes, fit_listed, read_genes
from .pipelines import fit_estimator
from .shortcuts import default_methods, shortcuts
from .signature import Signature


def _selected(selector: Any, training: Training) -> Fitted:
    """A selector with no model after it gets its own classifier, or else the plain model."""
    last = selector[-1] if hasattr(selector, "steps") else selector
    if hasattr(last, "classifier"):
        model = make_classifier(last.classifier, training.seed)
        return fit_estimator(make_pipeline(selector, model), training)
    chosen = fit_estimator(make_pipeline(selector, FunctionTransformer()), training)
    return fit_listed(training, chosen.columns)


def resolve_methods(methods: Any, data: Dataset) -> dict[str, Method]:
    """What `evaluate` was given, as Methods by name."""
    if not (named := as_mapping(default_methods(data) if methods is None else methods)):
        raise GeneselError(f"No method was given. Choose from: {', '.join(shortcuts(data))}.")
    return {k if np.isscalar(k) else str(k): _as_method(k, each, data) for k, each in named.items()}


def _as_method(name: Any, given: Any, data: Dataset) -> Method:
    if isinstance(given, Method):
        return given
    if isinstance(given, str):
        check_choice("method", given, known := shortcuts(data))
        return known[given] if name == given else replace(known[given], title=str(name))
    if isinstance(given, type):
        raise GeneselError(f"{name!r} is a class. Give an instance: {given.__name__}().")
    if hasattr(given, "get_params"):
        selects = hasattr(given, "transform") and not hasattr(given, "predict")
        fit = partial(_selected if selects else fit_estimator, given)
        return Method(str(name), fit, "the authors' own estimator was fitted")
    if isinstance(given, Signature):
        return given.method(name, data)
    if not np.iterable(given):
        raise GeneselError(
            f"The method {name!r} must be a scikit-learn estimator, a method's name, a Signature "
            f"or a list of genes, not {given!r}."
        )
    genes = find_genes(name, pd.Series(dict.fromkeys(map(str, given), 1.0)), data)
    return Method(str(name), genes, "a fixed list of genes was used")


def read_method(path: str | Path, positive: object = None) -> Panel | Signature | list[str]:
    """A panel.json, a list of genes, or genes and the weights by which `positive` scores higher."""
    path = Path(path).expanduser()
    if path.suffix.lower() in (".json", ""):
        return Panel.load(path)
    with blaming(path):
        genes = read_genes(path)
        return genes if isinstance(genes, list) else Signature(genes, positive)


def by_name(methods: Iterable[str], positive: object = None) -> dict[str, Any]:
    """Shortcuts, and files for `read_method`, as `evaluate` and `validate` take them."""
    named, words = dict[str, Any](), list(methods)
    for word in words:
        name = (path := Path(word)).name.partition(".")[0]
        while path.suffix and name in ("panel", "calibrated", *words, *named):
            name = f"{path.parent.name or 'other'} {name}"
        named[name] = read_method(path, positive) if path.suffix else word
    return named


def _has_weights(method: Any) -> bool:
    """A Series of genes has a plain count for its index, and one of weights has the genes."""
    if isinstance(method, pd.Series):
        return method.dtype.kind in "if" and not isinstance(method.index, pd.RangeIndex)
    return isinstance(method, Mapping)


def as_mapping(methods: Any) -> dict[str, Any]:
    """Methods by name, from a mapping, a list, one method, or shortcuts in one text.

    Weights by gene become a Signature.
    """
    if isinstance(methods, Mapping):
        return {k: Signature(each) if _has_weights(each) else each for k, each in methods.items()}
    if isinstance(methods, str):
        methods = methods.replace(",", " ").split()
    methods = [methods] if hasattr(methods, "fit") or not np.iterable(methods) else list(methods)
    names = [each if isinstance(each, str) else type(each).__name__ for each in methods]
    own = [name for name, each in zip(names, methods, strict=True) if not isinstance(each, str)]
    if len(set(own)) < len(own):
        raise GeneselError("Name your own methods in a dict, as in {'mine': pipeline}.")
    return as_mapping(dict(zip(names, methods, strict=True)))
