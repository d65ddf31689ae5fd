"""What `evaluate` takes as a method: a shortcut, an estimator, a signature or a list of genes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..dataset import Dataset
from ..engine.training import Fitted, Method, Training
from ..errors import GeneselError, check_choice, listing
from ..io import blaming
from ..panel import Panel
from ..scoring import make_classifier
from .gene_lists import probes_of, read_genes
from .pipelines import Piped
from .selected import of_genes
from .shortcuts import default_methods, shortcuts
from .signature import Signature


@dataclass(frozen=True)
class GeneList:
    """Genes that were chosen beforehand, weighted afresh by the plain model."""

    columns: tuple[int, ...]
    genes: tuple[str, ...] = ()  # the name by which each column was asked for

    def unused(self, chosen: np.ndarray) -> list[str]:
        """The genes that have none of their columns among the chosen."""
        used = np.array(self.genes)[np.isin(self.columns, chosen)]
        return [gene for gene in dict.fromkeys(self.genes) if gene not in used]

    def __call__(self, training: Training) -> Fitted:
        columns = np.array(self.columns)[np.isin(self.columns, training.columns)]
        if not len(columns):
            raise GeneselError(
                f"None of {listing(training.data.X.columns[list(self.columns)])} can be used: "
                "they are barely detected, constant, mostly missing or excluded."
            )
        return of_genes(training, np.searchsorted(training.columns, columns))


def _selected(selector: Any, training: Training) -> Fitted:
    """A selector with no model after it gets its own classifier, or else the plain model."""
    last = selector[-1] if hasattr(selector, "steps") else selector
    if hasattr(last, "classifier"):
        model = make_classifier(last.classifier, training.seed)
        return Piped(make_pipeline(selector, model))(training)
    chosen = Piped(make_pipeline(selector, FunctionTransformer()))(training)
    return GeneList(tuple(chosen.columns))(training)


def resolve_methods(methods: Any, data: Dataset) -> tuple[dict[str, Method], list[str]]:
    """What `evaluate` was given as Methods by name, and notes on genes that were not found."""
    methods = as_mapping(default_methods(data) if methods is None else methods)
    known, notes, resolved = shortcuts(data), [], dict[Any, Method]()
    if not methods:
        raise GeneselError(f"No method was given. Choose from: {', '.join(known)}.")
    for name, method in methods.items():
        if isinstance(method, str):
            check_choice("method", method, known)
            method = known[method] if name == method else replace(known[method], title=str(name))
        elif isinstance(method, type):
            raise GeneselError(f"{name!r} is a class. Give an instance: {method.__name__}().")
        elif hasattr(method, "get_params"):
            fit = Piped(method) if _predicts(method) else partial(_selected, method)
            method = Method(str(name), fit, "the authors' own estimator was fitted")
        elif isinstance(method, Signature) or _has_weights(method):
            signature = method if isinstance(method, Signature) else Signature(method)
            method, note = signature.method(name, data)
            notes += note
        elif not isinstance(method, Method):
            listed, note = _gene_list(name, method, data)
            method = Method(str(name), listed, "a fixed list of genes was used")
            notes += note
        resolved[name if np.isscalar(name) else str(name)] = method
    return resolved, notes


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
    """Methods by name, from a mapping, a list, one method, or shortcuts in one text."""
    if isinstance(methods, Mapping):
        return dict(methods)
    if isinstance(methods, str):
        methods = methods.replace(",", " ").split()
    methods = [methods] if hasattr(methods, "fit") or not np.iterable(methods) else list(methods)
    names = [each if isinstance(each, str) else type(each).__name__ for each in methods]
    own = [name for name, each in zip(names, methods, strict=True) if not isinstance(each, str)]
    if len(set(own)) < len(own):
        raise GeneselError("Name your own methods in a dict, as in {'mine': pipeline}.")
    return dict(zip(names, methods, strict=True))


def _predicts(estimator: Any) -> bool:
    return hasattr(estimator, "predict") or not hasattr(estimator, "transform")


def _gene_list(name: str, genes: Any, data: Dataset) -> tuple[GeneList, list[str]]:
    """Every column that measures one of the genes. Most of them must be there."""
    if not np.iterable(genes):
        raise GeneselError(
            f"The method {name!r} must be a scikit-learn estimator, a method's name, a Signature "
            f"or a list of genes, not {genes!r}."
        )
    probes, notes = probes_of(name, pd.Series(dict.fromkeys(map(str, genes), 1.0)), data)
    named = {column: gene for gene, own in probes.items() for column in own}
    return GeneList(tuple(named), tuple(named.values())), notes
