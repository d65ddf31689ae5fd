"""The Dataset and its checks."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from .errors import GeneselError, check_choice, listing

SCALES = ("counts", "tpm", "linear", "log")
_COPY_SUFFIX = re.compile(r"#\d+$")


def distinct_ids(ids: Iterable[object]) -> list[str]:
    """Gene ids made unique: the second `A` becomes `A#2`, the third `A#3`."""
    names = [str(name) for name in ids]
    taken = set(names)
    if len(taken) == len(names):
        return names
    copies: dict[str, int] = {}
    for position, name in enumerate(names):
        copies[name] = copies.get(name, 0) + 1
        if copies[name] > 1:
            while f"{name}#{copies[name]}" in taken:
                copies[name] += 1
            names[position] = f"{name}#{copies[name]}"
    return names


def source_id(gene: str) -> str:
    """The id that the source had for a gene, without the suffix of `distinct_ids`."""
    return _COPY_SUFFIX.sub("", gene) if "#" in gene else gene


def align(values: Any, X: Any, what: str) -> Any:
    """Per-sample values in the order of X's rows: by id when both have an index."""
    if not (isinstance(values, pd.Series | pd.DataFrame) and isinstance(X, pd.DataFrame)):
        return values
    if values.index.equals(X.index):
        return values
    lacking, extra = X.index.difference(values.index), values.index.difference(X.index)
    if len(lacking) or len(extra) or values.index.has_duplicates:
        raise GeneselError(
            f"The index of the {what} does not match the rows of X. "
            f"Only in X: {listing(lacking) or 'none'}. "
            f"Only in the {what}: {listing(extra) or 'none'}. "
            f"Index the {what} by sample id, each once, or pass an array in row order."
        )
    return values.loc[X.index]


def label_candidates(info: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns of a sample sheet that could be classes, fullest first, with their counts."""
    counts = {str(name): column[column != ""].value_counts() for name, column in info.items()}
    usable = [name for name, n in counts.items() if 1 < len(n) <= 20 and n.max() > 1]
    return {name: counts[name] for name in sorted(usable, key=lambda name: -counts[name].sum())}


def label_choices(info: pd.DataFrame | None, most: int = 25) -> str:
    """Advice for a user who has yet to name the column of classes."""
    candidates = {} if info is None else label_candidates(info)
    sheet = "a sample sheet with `samples` (--samples)"
    if not candidates:
        return f"Pass {sheet}, and name its column of classes with `label` (--label)."
    lines = [
        f"  {name!r}: " + ", ".join(f"{value} {count}" for value, count in counts.items())
        for name, counts in list(candidates.items())[:most]
    ]
    if len(candidates) > most:
        lines.append(f"  and {listing(list(candidates)[most:], 100)}")
    return "\n".join([f"Name one of these with `label` (--label), or pass {sheet}:", *lines])


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """An expression matrix with what is known about its samples and genes.

    Parameters
    ----------
    X : DataFrame of shape (samples, genes)
        Values as the source has them; NaN where missing. Repeated gene ids become `ID#2`, ...
    y, groups, batches : Series, array or None
        Class, patient and batch of each sample. A Series is joined to X by its index.
    scale : {"counts", "tpm", "linear", "log"} or None
        What the values are. With None, preprocessing infers it from the training samples.
    gene_info : DataFrame or None
        A row per gene, in X's order, with any of "symbol", "entrez" and "description".
    sample_info : DataFrame or None
        The sample sheet, a row per sample. It is joined to X by its index.
    notes : tuple of str
        What was changed or left out on reading, in words for the report.
    sources : mapping
        The SHA-256 of each input file, by file name.
    """

    X: pd.DataFrame
    y: pd.Series | None = None
    groups: pd.Series | None = None
    batches: pd.Series | None = None
    name: str = "data"
    scale: str | None = None
    citation: str = ""
    platform: str = ""
    gene_info: pd.DataFrame | None = None
    sample_info: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        X = _checked_matrix(self.X)
        for attribute, what in (("y", "labels"), ("groups", "groups"), ("batches", "batches")):
            values = getattr(self, attribute)
            if values is not None:
                values = _checked_column(align(values, self.X, what), X.index, what)
                object.__setattr__(self, attribute, values)
        if self.sample_info is not None:
            object.__setattr__(self, "sample_info", align(self.sample_info, X, "sample_info"))
        object.__setattr__(self, "X", X)
        if self.gene_info is not None:
            if len(self.gene_info) != X.shape[1]:
                raise GeneselError(
                    f"X has {X.shape[1]:,} genes, but gene_info has {len(self.gene_info):,} rows."
                )
            object.__setattr__(self, "gene_info", self.gene_info.set_axis(X.columns))
        if self.scale is not None:
            check_choice("scale", self.scale, SCALES)

    @property
    def labels(self) -> pd.Series:
        """The labels, for work that needs at least two classes."""
        if self.y is None:
            raise GeneselError(
                f"{self.name} has no class labels. {label_choices(self.sample_info)}"
            )
        if self.y.nunique() < 2:
            raise GeneselError(
                f"Every sample is in one class, {listing(self.y.unique())}. "
                "Telling classes apart takes at least two."
            )
        return self.y

    def take(self, rows: Any) -> "Dataset":
        """The same data for some samples, chosen by position or by a boolean mask."""
        per_sample = ("X", "y", "groups", "batches", "sample_info")
        present = {name: part for name in per_sample if (part := getattr(self, name)) is not None}
        return replace(
            self, **{name: part.iloc[np.asarray(rows)] for name, part in present.items()}
        )

    def _facts(self) -> dict[str, str]:
        facts = {"size": f"{self.X.shape[0]:,} samples × {self.X.shape[1]:,} genes"}
        if self.y is not None:
            facts["classes"] = ", ".join(f"{k} {n}" for k, n in self.y.value_counts().items())
        for name, values in (("patients", self.groups), ("batches", self.batches)):
            if values is not None:
                facts[name] = str(values.nunique())
        known = {"scale": self.scale, "platform": self.platform, "source": self.citation}
        return facts | {name: text for name, text in known.items() if text}

    def __repr__(self) -> str:
        lines = (f"  {name}: {text}" for name, text in self._facts().items())
        return "\n".join([f"Dataset {self.name}", *lines])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def _checked_matrix(values: Any) -> pd.DataFrame:
    if np.ndim(values) != 2 or 0 in np.shape(values):
        raise GeneselError(
            f"X must be a table of samples × genes; its shape is {np.shape(values)}."
        )
    table = values if isinstance(values, pd.DataFrame) else pd.DataFrame(values, copy=False)
    try:
        matrix = table.to_numpy(dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise GeneselError(f"X must hold numbers only: {error}.") from None
    if table.index.has_duplicates:
        repeated = table.index[table.index.duplicated()].unique()
        raise GeneselError(f"Sample ids must be unique, but these repeat: {listing(repeated)}.")
    # In parts, so that no mask of the whole matrix is made.
    parts = np.nditer(matrix, ["external_loop", "buffered"], buffersize=1 << 16)
    if any(np.isinf(part).any() for part in parts):
        rows, columns = np.nonzero(np.isinf(matrix))
        raise GeneselError(
            f"X has {len(rows):,} infinite value(s), the first in sample "
            f"{str(table.index[rows[0]])!r}, gene {str(table.columns[columns[0]])!r}. "
            "The log of zero is the usual cause: pass the values from before the log."
        )
    return pd.DataFrame(
        matrix, index=table.index, columns=distinct_ids(table.columns.tolist()), copy=False
    )


def _checked_column(values: Any, samples: pd.Index, what: str) -> pd.Series:
    if np.shape(values) != (len(samples),):
        raise GeneselError(
            f"X has {len(samples):,} samples, but the {what} have shape {np.shape(values)}."
        )
    column = pd.Series(
        np.asarray(values, dtype=object).tolist(), index=samples, name=getattr(values, "name", None)
    )
    if column.isna().any():
        raise GeneselError(
            f"The {what} are missing for {listing(samples[column.isna()])}. "
            "Fill them in, or drop those samples."
        )
    # Mixed types cannot be sorted into classes.
    return column.astype(str) if column.dtype == object else column
