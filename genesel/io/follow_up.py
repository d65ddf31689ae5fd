"""The length of follow-up and its unit, from durations or from dates."""

from collections.abc import Sequence

import pandas as pd

from ..errors import GeneselError, listing, option
from ..outcomes.survival import DAYS_IN
from .names import WORDS, bare, words_of
from .numbers import check_cells, numbers, present

_DAY_OR_MONTH = r"^(\d\d?)[-/. ](\d\d?)[-/. ]"
_SAS = r"^(\d\d?)([A-Za-z]{3})(\d+):?"  # 29AUG05, or 29AUG2005:00:00:00
_SERIAL = r"\d{5}(?:\.\d+)?"  # Excel's dates, unformatted. As days, these would be over 27 years
_EXCEL_ZERO = pd.Timestamp("1899-12-30", tz="UTC")
_CENTURY = 100 * DAYS_IN["years"]  # in the shortest unit, so too long in any
_DAY = pd.Timedelta(days=1)


def time_columns(named: list[str], columns: Sequence[str], is_death: bool) -> list[str]:
    """The columns of times. GDC gives the days of the dead and of the living apart."""
    kinds = WORDS["days_to_death"], WORDS["days_to_last_visit"]
    death, last_seen = ([name for name in columns if kind.search(bare(name))][:1] for kind in kinds)
    return death + last_seen if named == death or (named == last_seen and is_death) else named


def follow_up(cells: pd.DataFrame, event: pd.Series, decimal: str | None) -> tuple[pd.Series, str]:
    """Each sample's time, and its unit if the columns give one.

    The columns are a start, if any, and then one end or two: of the event and of the last visit.
    """
    first, units = cells.columns[0], set().union(*map(_units, cells))
    if are_dates := any(_are_dates(column) for _, column in cells.items()):
        times, units = _dates(cells), {"days"}
    elif present(cells[first]).str.contains(r"\d days?\b").any():  # durations of pandas or R
        times, units = cells.apply(_durations), {"days"}
    else:
        times = cells.apply(numbers, decimal=decimal)
    is_start = not times[first].any() or WORDS["start_heading"].search(" ".join(words_of(first)))
    start = times.pop(first) if are_dates or (is_start and cells.shape[1] > 1) else 0
    ends = sorted((end for _, end in times.items()), key=lambda end: end[event == 0].count())
    # The censored have no time of the event, though a sheet may put 0 or their last visit there.
    differ = len(ends) == 2 and ((ends[0] > 0) & ((ends[0] - ends[1]).abs() > 0))[event == 0]
    if len(ends) not in (1, 2) or len(units) > 1 or pd.Series(differ).mean() > 0.5:
        raise GeneselError(
            f"{listing(cells)} cannot be read as follow-up. For {option('time')}, name a length of "
            "time; or a start and an end, as dates or headed 'start' and 'stop'; or the times of "
            "the event and of the last visit, in one unit."
        )
    time = ends[0].where(event == 1, ends[-1]) - start
    if 2 * (time < 0).sum() >= max(time.count(), 1):
        raise GeneselError(f"Most times in {listing(cells)} are negative. Name the start first.")
    if time.max() > _CENTURY:
        raise GeneselError(
            f"Sample {time.idxmax()!r} has a time of {time.max():,.0f} in {listing(cells)}, which "
            "even in days is over a century. Correct it, or leave it empty if it is not known."
        )
    for code, who in ((1, "sample with the event"), (0, "censored sample")):
        if (event == code).sum() > 1 - code and time[event == code].isna().all():
            raise GeneselError(
                f"No {who} has a time in {listing(cells)}. If their times are in another column, "
                f"name both, as in {option('time', ','.join([*cells, 'OTHER']))}."
            )
    name = first if first in times else f"{first} to {cells.columns[-1]}"
    return time.rename(name), "".join(units)


def _units(heading: str) -> set[str]:
    """The units that a heading names. Those of `os_5_years` and `from day 0` are points in time."""
    title = WORDS["point_in_time"].sub("", " ".join(words_of(heading)))
    return {unit for unit in DAYS_IN if WORDS[unit].search(title)}


def _are_dates(cells: pd.Series) -> bool:
    known = present(cells)
    return (known.map(WORDS["date"].fullmatch).notna() | known.str.fullmatch(_SERIAL)).mean() > 0.5


def _durations(cells: pd.Series) -> pd.Series:
    days = pd.to_timedelta(present(cells).where(cells.str.contains("day")), errors="coerce") / _DAY
    return check_cells(cells, days, "days")


def _dates(cells: pd.DataFrame) -> pd.DataFrame:
    """Dates as numbers of days. One order of day and month must hold for all the columns."""
    pairs = pd.Series(cells.to_numpy().ravel()).str.extract(_DAY_OR_MONTH).dropna().astype(int)
    day_first, month_first = (pairs > 12).any()
    if day_first == month_first and (pairs[0] != pairs[1]).any():
        raise GeneselError(
            f"The dates in {listing(cells)} do not show whether the day or the month comes first. "
            "Write them with the year first, as in 2021-03-25."
        )

    def days(column: pd.Series) -> pd.Series:
        text = present(column).str.removesuffix(".0")
        serials = pd.to_numeric(text.where(text.str.fullmatch(_SERIAL)))
        found = as_days(text, day_first).fillna(serials)
        tomorrow = (pd.Timestamp.now("UTC") - _EXCEL_ZERO) / _DAY + 1
        return check_cells(column, found.where(found < tomorrow), "dates, none in the future")

    return cells.apply(days)


def as_days(text: pd.Series, day_first: bool) -> pd.Series:
    """Written dates as Excel numbers them, with NaN for any other text."""
    # The month goes first, as pandas' `dayfirst` would also turn round a date like 2021-03-05.
    order, is_date = r"\2/\1/" if day_first else r"\1/\2/", text.map(WORDS["date"].fullmatch)
    dates = text.where(is_date.notna(), "").str.replace(_DAY_OR_MONTH, order, regex=True)
    dates = dates.str.replace(_SAS, r"\1-\2-\3 ", regex=True)
    return (pd.to_datetime(dates, errors="coerce", format="mixed", utc=True) - _EXCEL_ZERO) / _DAY
