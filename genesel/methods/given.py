"""What `evaluate` takes as a method: a shortcut, an estimator or a list of genes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ..dataset import Dataset, source_id
from ..engine.training import Fitted, Method, Training
from ..errors import GeneselError, check_choice, counted, listing
from ..genes import translate
from ..scoring import make_classifier
from .pipelines import Piped
from .selected import of_genes
from .shortcuts import default_methods, shortcuts


@dataclass(frozen=True)
class GeneList:
    """Genes that were chosen beforehand, weighted afresh by the plain model."""

    columns: tuple[int, ...]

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
    methods = default_methods(data) if methods is None else methods
    if isinstance(methods, str):
        methods = methods.replace(",", " ").split()
    if not isinstance(methods, Mapping):
        methods = _named([methods] if hasattr(methods, "fit") else list(methods))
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
        elif not isinstance(method, Method):
            columns, note = _columns(name, method, data)
            method = Method(str(name), GeneList(columns), "a fixed list of genes was used")
            notes += note
        resolved[name if np.isscalar(name) else str(name)] = method
    return resolved, notes


def _named(methods: list[Any]) -> dict[str, Any]:
    names = [each if isinstance(each, str) else type(each).__name__ for each in methods]
    own = [name for name, each in zip(names, methods, strict=True) if not isinstance(each, str)]
    if len(set(own)) < len(own):
        raise GeneselError("Name your own methods in a dict, as in {'mine': pipeline}.")
    return dict(zip(names, methods, strict=True))


def _predicts(estimator: Any) -> bool:
    return hasattr(estimator, "predict") or not hasattr(estimator, "transform")


def _columns(name: str, genes: Any, data: Dataset) -> tuple[tuple[int, ...], list[str]]:
    """Every column that measures one of the genes. Most of them must be there."""
    if not np.iterable(genes):
        raise GeneselError(
            f"The method {name!r} must be a scikit-learn estimator, a method's name or a list of "
            f"genes, not {genes!r}."
        )
    wanted, ids = list(dict.fromkeys(map(str, genes))), data.X.columns
    copies = ids.groupby(ids.map(source_id))
    others = [gene for gene in wanted if gene not in ids]
    probes = {gene: list(copies.get(gene, [gene])) for gene in wanted}
    probes |= translate(others, data) if others else {}
    absent = [gene for gene in wanted if not probes[gene]]
    lacks = f"{data.name} lacks {len(absent)} of the {counted(len(wanted), 'gene')} of {name!r}"
    if 2 * len(absent) >= len(wanted):
        raise GeneselError(f"{lacks}: {listing(absent)}. Its ids look like {listing(ids[:3])}.")
    columns = ids.get_indexer([probe for gene in wanted for probe in probes[gene]])
    note = [f"{lacks}, which is scored without {listing(absent, 20)}."] if absent else []
    return tuple(dict.fromkeys(columns.tolist())), note
