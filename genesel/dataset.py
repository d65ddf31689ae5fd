"""The Dataset and its checks."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import KW_ONLY, dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from .errors import GeneselError, check_choice, listing, option
from .outcomes import Classes, Outcome, Survival, Value
from .outcomes.survival import DAYS_IN

SCALES = ("counts", "tpm", "linear", "log", "ct", "ratio")
LEAST_USUAL_CT = 17  # no RNA-seq, array or delta Ct has a median log2 value this high
_OUTCOMES = {"y": "labels", "time": "times", "event": "events", "value": "values"}
_COLUMNS = _OUTCOMES | {"groups": "groups", "batches": "batches", "cohorts": "cohorts"}
_TABLES = ("sample_info", "covariates")


class Displayed:
    """A result that a notebook shows as its own short text."""

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'


def distinct_ids(ids: Iterable[object]) -> list[str]:
    """Gene ids made unique: the second `A` becomes `A#2`, the third `A#3`."""
    names = [str(name) for name in ids]
    taken, copies = set(names), Counter[str]()
    for position in np.flatnonzero(pd.Index(names, dtype=object).duplicated()):
        name = names[position]
        while names[position] in taken:
            copies[name] += 1
            names[position] = f"{name}#{copies[name] + 1}"
    return names


def source_id(gene: str) -> str:
    """The id that the source had for a gene, without the suffix of `distinct_ids`."""
    return re.sub(r"#\d+$", "", gene) if "#" in gene else gene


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
    sheet = f"a sample sheet with {option('samples')}"
    if not candidates:
        return f"Pass {sheet}, and name its column of classes with {option('label')}."
    lines = [
        f"  {name!r}: " + ", ".join(f"{value} {count}" for value, count in counts.items())
        for name, counts in list(candidates.items())[:most]
    ]
    if len(candidates) > most:
        lines.append(f"  and {listing(list(candidates)[most:], 100)}")
    return "\n".join([f"Name one of these with {option('label')}, or pass {sheet}:", *lines])


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Displayed):
    """An expression matrix with what is known about its samples and genes.

    A Series or table of the samples is joined to X by its index; an array is in row order.

    Parameters
    ----------
    X : DataFrame of shape (samples, genes)
        Values as the source has them; NaN where missing. Repeated gene ids become `ID#2`, ...
    y, groups, batches : Series, array or None
        Class, patient and batch of each sample.
    scale : {"counts", "tpm", "linear", "log", "ct", "ratio"} or None
        What the values are. With None, preprocessing infers it from the training samples.
    gene_info : DataFrame or None
        A row per gene, in X's order, with any of "symbol", "entrez" and "description".
    sample_info : DataFrame or None
        The sample sheet, a row per sample.
    notes : tuple of str
        What was changed or left out on reading, in words for the report.
    sources : mapping
        The SHA-256 of each input file, by file name.
    time, event : Series, array or None
        In place of `y`: the time of follow-up, and whether it ended in the event. Timedeltas
        become days.
    time_unit : {"days", "weeks", "months", "years", ""}
        The unit of `time`, if it is known.
    event_name : str, default "event"
        What one event is called in a report, such as "death".
    value : Series, array or None
        In place of `y`: a number to predict.
    covariates : DataFrame or None
        What else is known of each patient, as numbers or text, with NaN for gaps.
    cohorts, cohort_scales
        Each sample's cohort, and the scale that each cohort was read on; see `combine`.
    cautions : tuple of str
        What may flatter any score on these data. Unlike notes, they name no sample.
    left_out : mapping
        Why each sample of the source is not here, by sample id.
    reading : mapping
        The options that the data were read with.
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
    _: KW_ONLY
    time: pd.Series | None = None
    event: pd.Series | None = None
    time_unit: str = ""
    event_name: str = "event"
    value: pd.Series | None = None
    covariates: pd.DataFrame | None = None
    cohorts: pd.Series | None = None
    cohort_scales: Mapping[str, str] = field(default_factory=dict)
    cautions: tuple[str, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        checked = {"X": (X := _checked_matrix(self.X))}
        if self.time_unit:
            check_choice("time_unit", self.time_unit, DAYS_IN)
        if self.time is not None and np.ndim(self.time) == 1:
            vars(self).update(_counted_time(self.time, self.time_unit))
        for name, what in _COLUMNS.items():
            if (values := getattr(self, name)) is not None:
                checked[name] = _checked_column(align(values, self.X, what), X.index, what)
        for name in _TABLES:
            if (table := getattr(self, name)) is not None:
                table = pd.DataFrame(align(table, self.X, name))
                checked[name] = _with_index(table, X.index, name, "samples")
        if self.gene_info is not None:
            checked["gene_info"] = _with_index(self.gene_info, X.columns, "gene_info", "genes")
        if "y" in checked and checked["y"].dtype == float and (checked["y"] % 1).any():
            checked["y"] = checked["y"].astype(str)  # scikit-learn takes no fraction for a class
        if self.scale is not None:
            check_choice("scale", self.scale, SCALES)
        vars(self).update(checked | _checked_outcome(checked))

    @property
    def labels(self) -> pd.Series:
        """The labels, for work that needs at least two classes."""
        if self.y is None:
            advice = label_choices(self.sample_info)
            raise GeneselError(f"{self.name} has no class labels. {advice}")
        if self.y.nunique() < 2:
            raise GeneselError(
                f"Every sample is in one class, {listing(self.y.unique())}. "
                "Telling classes apart takes at least two."
            )
        return self.y

    @property
    def outcome(self) -> Outcome:
        """What is to be predicted: `Survival`, `Value` or, failing those, `Classes`."""
        if self.time is not None and self.event is not None:
            time, event = self.time.to_numpy(), self.event.to_numpy()
            known = dict(unit=self.time_unit, event_name=self.event_name, patients=self.patients)
            return Survival.of(time, event, self.blocks, **known)
        if self.value is not None:
            return Value(self.value.to_numpy(), self.blocks)
        return Classes.of(self.labels.to_numpy(), self.blocks)

    @property
    def outcome_kind(self) -> type[Outcome]:
        """The class of `outcome`, which this gives even where there is nothing to predict."""
        return Survival if self.time is not None else Classes if self.value is None else Value

    @property
    def outcome_columns(self) -> dict[str, pd.Series]:
        """What is known of the outcome, by field. Labels beside a time or a number are not it."""
        known = self._present(_OUTCOMES)
        return {name: part for name, part in known.items() if name != "y" or len(known) == 1}

    @property
    def patients(self) -> np.ndarray:
        """A number from 0 for each sample's patient. Without groups, each sample is a patient."""
        return np.arange(len(self.X)) if self.groups is None else pd.factorize(self.groups)[0]

    @property
    def block_names(self) -> list[tuple[Any, ...]]:
        """Each sample's cohort and batch; empty where neither is known."""
        parts = [part for part in (self.cohorts, self.batches) if part is not None]
        return list(zip(*parts, strict=True))

    @property
    def blocks(self) -> np.ndarray | None:
        """A number from 0 for each batch of each cohort, or None if there is only one."""
        codes = {name: code for code, name in enumerate(dict.fromkeys(self.block_names))}
        return np.array([codes[name] for name in self.block_names]) if len(codes) > 1 else None

    @property
    def fingerprint(self) -> str:
        """A hash of the values, ids, outcome and design: of all that can change a result."""
        parts = [getattr(self, name) for name in (*_COLUMNS, "covariates")]
        words = [self.scale, self.X.columns.tolist(), self.X.index.tolist()]
        words += [None if part is None else part.to_numpy().tolist() for part in parts]
        digest = hashlib.sha256(repr(words).encode())
        for row in self.X.to_numpy():  # a row at a time, so that the matrix is never copied
            digest.update(row.tobytes())
        return digest.hexdigest()

    def take(self, rows: Any) -> "Dataset":
        """The same data for some samples, chosen by position or by a boolean mask."""
        places = np.arange(len(self.X))[np.asarray(rows)] if np.size(rows) else np.arange(0)
        if not len(places) or not pd.Index(places).is_unique:
            raise GeneselError("Take at least one sample, and none twice: ids must be unique.")
        values = self.X.to_numpy()[places]
        X = pd.DataFrame(values, self.X.index[places], self.X.columns, copy=False)
        parts = self._present([*_COLUMNS, *_TABLES])
        return self._with(X=X, **{name: part.iloc[places] for name, part in parts.items()})

    def in_unit(self, unit: str) -> "Dataset":
        """The same data with times in this unit. Times of an unknown unit are taken to be in it."""
        if self.time is None or not unit:
            return self
        check_choice("time_unit", unit, DAYS_IN)
        factor = DAYS_IN[self.time_unit or unit] / DAYS_IN[unit]
        time = self.time if factor == 1 else (self.time * factor).round(9).rename(unit)
        return self._with(time=time, time_unit=unit)

    def shuffled(self, seed: int = 0, within: np.ndarray | None = None) -> "Dataset":
        """The same data with the outcome dealt again, so that there is nothing to find.

        Outcomes stay inside their batch and cohort, and inside each code of `within`. A patient
        with one outcome swaps it whole; one with several, such as tumour and normal, has them
        shuffled among their own samples.
        """
        source = self.outcome.shuffle(self.patients, np.random.default_rng(seed), within)
        return self.with_outcome_of(self, source)

    def with_outcome_of(self, other: "Dataset", rows: Any = slice(None)) -> "Dataset":
        """These samples with the outcomes that some rows of a Dataset have, in order."""
        parts = other._present(_OUTCOMES).items()
        return self._with(**{name: part.iloc[rows].set_axis(self.X.index) for name, part in parts})

    def without_outcome(self) -> "Dataset":
        """What a model may see of the samples that it predicts."""
        return self._with(**dict.fromkeys([*_OUTCOMES, "sample_info"]))

    def _present(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: part for name in names if (part := getattr(self, name)) is not None}

    def _with(self, **parts: Any) -> "Dataset":
        """`replace` for parts that were checked already, as checks read the whole matrix."""
        changed = copy(self)
        vars(changed).update(parts)
        return changed

    def __repr__(self) -> str:
        facts = {"size": f"{self.X.shape[0]:,} samples × {self.X.shape[1]:,} genes"}
        if self.y is not None:
            facts["classes"] = ", ".join(f"{k} {n}" for k, n in self.y.value_counts().items())
        if self.time is not None or self.value is not None:
            facts["outcome"] = self.outcome.describe()
        for name, part in self._present(["groups", "batches", "cohorts"]).items():
            facts["patients" if name == "groups" else name] = str(part.nunique())
        facts["time in"] = self.time_unit if self.time is not None else ""
        if self.covariates is not None:
            facts["covariates"] = ", ".join(map(str, self.covariates))
        facts |= {"scale": self.scale or "", "platform": self.platform, "source": self.citation}
        lines = (f"  {name}: {text}" for name, text in facts.items() if text)
        return "\n".join([f"Dataset {self.name}", *lines])


def _with_index(table: pd.DataFrame, index: pd.Index, name: str, unit: str) -> pd.DataFrame:
    if len(table) != len(index):
        raise GeneselError(f"X has {len(index):,} {unit}, but {name} has {len(table):,} rows.")
    return table.set_axis(index)


def _counted_time(time: Any, unit: str) -> dict[str, Any]:
    """Timedeltas as numbers with a unit, as pandas would count them, and dates, in nanoseconds."""
    kind = pd.api.types.infer_dtype(time)
    if kind.startswith("date"):
        raise GeneselError("The times are dates. Subtract each patient's start date from them.")
    if not kind.startswith("timedelta"):
        return {}
    unit = unit or "days"
    return {"time": pd.to_timedelta(time) / pd.Timedelta(days=DAYS_IN[unit]), "time_unit": unit}


def _checked_outcome(parts: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Times and values as finite numbers, and events as True or False."""
    if ("time" in parts) != ("event" in parts) or {"time", "value"} <= set(parts):
        raise GeneselError(
            f"Give {option('time')} together with {option('event')}, or {option('value')} alone."
        )
    numbers = {}
    for name, allowed, rule in (
        ("time", lambda time: time.between(0, np.inf, "left"), "numbers, zero or more"),
        ("event", lambda event: event.isin([0, 1]), "1 for the event and 0 for censored"),
        ("value", np.isfinite, "numbers"),
    ):
        if name in parts:
            numbers[name] = pd.to_numeric(parts[name], errors="coerce").astype(float)
            if len(bad := parts[name][~allowed(numbers[name])]):
                raise GeneselError(
                    f"The {_COLUMNS[name]} must be {rule}, but sample {listing(bad.index[:1])} "
                    f"has {listing(bad[:1])}."
                )
    return numbers | ({"event": numbers["event"] == 1} if "event" in numbers else {})


def _checked_matrix(values: Any) -> pd.DataFrame:
    if len(shape := np.shape(values)) != 2 or 0 in shape:
        raise GeneselError(f"X must be a table of samples × genes; its shape is {shape}.")
    table = pd.DataFrame(values, copy=False)
    try:
        matrix = table.to_numpy(dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise GeneselError(f"X must hold numbers only: {error}.") from None
    if len(repeated := table.index[table.index.duplicated()].unique()):
        raise GeneselError(f"Sample ids must be unique, but these repeat: {listing(repeated)}.")
    # By the extremes, so that no mask of the whole matrix is made.
    if np.isinf([np.fmin.reduce(matrix, axis=None), np.fmax.reduce(matrix, axis=None)]).any():
        rows, columns = np.nonzero(np.isinf(matrix))
        raise GeneselError(
            f"X has {len(rows):,} infinite value(s), the first in sample "
            f"{str(table.index[rows[0]])!r}, gene {str(table.columns[columns[0]])!r}. "
            "The log of zero is the usual cause: pass the values from before the log."
        )
    return pd.DataFrame(matrix, table.index, distinct_ids(table.columns.tolist()), copy=False)


def _checked_column(values: Any, samples: pd.Index, what: str) -> pd.Series:
    if (shape := np.shape(values)) != (len(samples),):
        raise GeneselError(f"X has {len(samples):,} samples, but the {what} have shape {shape}.")
    cells = np.asarray(values, dtype=object).tolist()
    column = pd.Series(cells, samples, name=getattr(values, "name", None))
    if column.isna().any():
        raise GeneselError(
            f"The {what} are missing for {listing(samples[column.isna()])}. "
            "Fill them in, or drop those samples."
        )
    # Mixed types cannot be sorted into classes.
    return column.astype(str) if column.dtype == object else column
