"""What else is known of a patient, as numbers that a model can take."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..errors import GeneselError, counted, in_words, listing, option
from ..outcomes.disclosure import FEWEST, enough, patients_in, quantiles

MOST_LEVELS = 100
_PATIENTS_PER_BEND = 60
_MOST_BENDS = 3


@dataclass(frozen=True)
class Term:
    """A number, its excess over a `knot`, or 1 for a `level`; less `mean`, over `spread`."""

    covariate: str
    level: str | None = None
    knot: float | None = None
    mean: float = 0.0
    spread: float = 1.0

    @property
    def name(self) -> str:
        if self.level is not None:
            return f"{self.covariate} is {self.level}"
        return self.covariate if self.knot is None else f"max({self.covariate} − {self.knot:g}, 0)"

    def raw(self, column: pd.Series) -> np.ndarray:
        """Before centring and scaling, with NaN for gaps."""
        if self.level is not None:
            return np.where(column.isna(), np.nan, column.isin([self.level]))
        values = column.to_numpy(dtype=float)
        return values if self.knot is None else np.maximum(values - self.knot, 0)


@dataclass(frozen=True)
class Encoder:
    """Covariates as z-scored columns without gaps, by rules learnt from training samples.

    A number's effect may bend at up to three quantiles, as the patients allow. Text is compared
    with its commonest level. A gap, or a level of fewer than five training patients, counts as the
    average patient: the terms are stored in a panel, so none may describe fewer.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [40, 50, 60] * 4, "nodes": ["no", "yes"] * 6})
    >>> encoder = Encoder.fit(table)
    >>> encoder.names
    ['age', 'nodes is yes']
    >>> encoder.transform(pd.DataFrame({"age": [np.nan], "nodes": ["yes"]}))
    array([[0., 1.]])
    """

    terms: tuple[Term, ...]
    levels: Mapping[str, list[str]]  # of each covariate that is text, commonest first
    limits: Mapping[str, list[float]]  # of each that is a number; see `plausible_range`

    @classmethod
    def fit(cls, table: pd.DataFrame | None, patients: np.ndarray | None = None) -> Self:
        """`patients` has each sample's patient. Without it, each sample is one."""
        if table is None or table.empty:
            raise GeneselError(
                f"The data have no covariates. Name the sheet's columns with "
                f"{option('covariates', ['age', 'stage'])}."
            )
        patients = np.arange(len(table)) if patients is None else np.asarray(patients)
        terms, levels, limits = [], {}, {}
        for name, given in table.rename(columns=str).items():
            if is_number(given):
                column = _numbers(given)
                limits[name] = plausible_range(column.to_numpy())
                candidates = [Term(name, knot=knot) for knot in [None, *_knots(column, patients)]]
            else:
                levels[name] = common_levels(as_text(given), patients)
                column = _among(given, levels[name])
                candidates = [Term(name, level) for level in levels[name][1:]]
            for term in candidates:
                if _varies(values := term.raw(column), patients):
                    # Exact moments would let a rare level's few patients be counted.
                    spread = float(f"{np.nanstd(values):.1g}")
                    mean = round(float(np.nanmean(values)), -int(np.floor(np.log10(spread))))
                    terms.append(replace(term, mean=mean, spread=spread))
        if not terms:
            raise GeneselError(
                f"The covariates ({listing(table)}) say nothing: each is blank, the same for all, "
                f"or has no two levels with {FEWEST} training patients. Leave them out."
            )
        return cls(tuple(terms), levels, limits)

    @property
    def covariates(self) -> list[str]:
        """The columns that `transform` needs."""
        return list(dict.fromkeys(term.covariate for term in self.terms))

    @property
    def names(self) -> list[str]:
        """What each column of `transform` is."""
        return [term.name for term in self.terms]

    def transform(self, table: pd.DataFrame | None) -> np.ndarray:
        """An array of shape (samples, terms)."""
        known = dict(self._columns(table))
        scaled = [(t.raw(known[t.covariate]) - t.mean) / t.spread for t in self.terms]
        return np.nan_to_num(np.transpose(scaled))

    def impossible(self, table: pd.DataFrame | None) -> dict[str, np.ndarray]:
        """For each number, words and a mask for the samples in which it cannot be right."""
        return {
            "{} is not between {:g} and {:g}".format(name, *self.limits[name]): (
                column.notna() & ~column.between(*self.limits[name])
            ).to_numpy()
            for name, column in self._columns(table)
            if name in self.limits
        }

    def notes(self, table: pd.DataFrame | None) -> list[str]:
        """Sentences on the samples whose covariates were taken as the average patient's."""
        unknown = {name: f", or none of {listing(levels)}," for name, levels in self.levels.items()}
        return [
            f"{name} is blank{unknown.get(name, '')} in {counted(gaps, 'sample')}, which "
            "took the average of the training samples."
            for name, column in self._columns(table)
            if (gaps := int(column.isna().sum()))
        ]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        terms = tuple(Term(**term) for term in stored["terms"])
        return cls(terms, dict(stored["levels"]), dict(stored["limits"]))

    def _columns(self, table: pd.DataFrame | None) -> Iterator[tuple[str, pd.Series]]:
        table = pd.DataFrame(table).rename(columns=str)
        if absent := [name for name in self.covariates if name not in table]:
            raise GeneselError(
                f"This model also needs each sample's {in_words(absent)}. Pass a sample sheet, "
                f"with {option('covariates', self.covariates)}."
            )
        for name in self.covariates:
            given = table[name]
            yield name, _among(given, self.levels[name]) if name in self.levels else _numbers(given)


def plausible_range(values: np.ndarray) -> list[float]:
    """The values' range, as wide again to each side, in round numbers that are nobody's own.

    What was never negative stays so, and its lower end is widened on the log scale. A value
    beyond is a code such as 999, or is in another unit.

    >>> plausible_range(np.array([34, 61, 88]))
    [10.0, 150.0]
    """
    least, most = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
    span = most - least or 1.0
    low = least**2 / (most or 1) if least >= 0 else least - span
    step = 10 ** np.floor(np.log10(span))
    return [float(np.floor(low / step) * step), float(np.ceil((most + span) / step) * step)]


def is_number(column: pd.Series) -> bool:
    """Whether a covariate is a quantity. True and False, and pandas' categories, are levels."""
    return column.infer_objects().dtype.kind in "iuf"


def as_text(column: pd.Series) -> pd.Series:
    """Levels as text. Stage 2 is the same level whether a sheet was read as 2, 2.0 or "2"."""
    text = column.astype(object).map(lambda cell: str(cell).strip().removesuffix(".0"))
    return text.where(column.notna() & (text != ""))


def _among(column: pd.Series, levels: list[str]) -> pd.Series:
    text = as_text(column)
    return text.where(text.isin(levels))


def common_levels(text: pd.Series, patients: np.ndarray) -> list[str]:
    """The levels that enough patients have, commonest first."""
    counts = patients_in(patients, text).sort_values(ascending=False, kind="stable")
    if len(levels := counts.index[counts >= FEWEST].tolist()) > MOST_LEVELS:
        raise GeneselError(
            f"The covariate {text.name!r} has {len(levels):,} levels, and the limit is "
            f"{MOST_LEVELS}. Merge some, or leave it out."
        )
    return levels


def _numbers(column: pd.Series) -> pd.Series:
    given = column if is_number(column) else as_text(column)
    numbers = pd.to_numeric(given, errors="coerce").astype(float)
    if len(bad := column[given.notna() & ~np.isfinite(numbers)]):
        raise GeneselError(
            f"The covariate {column.name!r} must be a number or blank, but sample "
            f"{listing(bad.index[:1])} has {listing(bad[:1])}."
        )
    return numbers


def _knots(column: pd.Series, patients: np.ndarray) -> list[float]:
    bends = min(len(set(patients[column.notna()])) // _PATIENTS_PER_BEND, _MOST_BENDS)
    knots = quantiles(column, patients, np.arange(1, bends + 1) / (bends + 1))
    return sorted({float(knot) for knot in knots if enough(patients[column < knot])})


def _varies(values: np.ndarray, patients: np.ndarray) -> bool:
    """Whether enough patients differ from the usual value for a weight to be about none of them."""
    usual = pd.Series(values).groupby(patients).median().median()
    return enough(patients[np.abs(values - usual) > 0])
