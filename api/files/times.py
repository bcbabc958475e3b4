"""Which columns of a table give the time, and the index that they make."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from lamperti.files.cells import is_number, missing
from lamperti.files.dates import CLOCK, counted_dates, is_date, lacks_years, parse_dates
from lamperti.files.formats import find_name, listed
from lamperti.files.tables import Body, Table, fold
from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.errors import DataError

_DATE_TITLE = re.compile(r"(^|[\W_])dat(e|um|etime)$", re.IGNORECASE)
_PERIOD_TITLES = ("year", "period", "timeperiod")
_TIME_TITLE = re.compile(r"t|(year|quarter|month|week|day|period|time|timestamp)s?")
_QUARTER_TITLES = ("quarter", "qtr")


class When(NamedTuple):
    """Dates, perhaps with a time of day; years, months or quarters, and perhaps days; or one column of numbers."""

    columns: list[int]
    kind: Literal["dates", "months", "quarters", "counted dates", "times"]

    @property
    def numeric(self) -> bool:
        return self.kind in ("counted dates", "times")


def find_times(table: Table, name: str | None) -> When | None:
    titles, dated = table.titles, [j for j in table.dated if not lacks_years(table.sample[j])]
    if name is not None:
        if (j := find_name(titles, name, "columns", "--time-column")) in dated:
            return _with_time_of_day(table, j)
        if not any(map(is_number, table.sample[j])):
            raise DataError(f"column {titles[j]!r} holds neither dates nor numbers. Check --time-column.")
        return When([j], "times")
    if len(dated := table.titled(dated, "date", "timeperiod") or dated) > 1:
        raise DataError(
            f"several columns hold dates: {listed([titles[j] for j in dated])}. Pick one with --time-column."
        )
    if dated:
        return _with_time_of_day(table, dated[0])
    return None if len(titles) == 1 else _in_parts(table) or _counted(table)


def unread(table: Table, values: list[int]) -> str:
    """A sentence on the column that was probably meant to give the time, if there is one."""
    for j, (title, cells) in enumerate(zip(table.titles, table.sample, strict=True)):
        like_dates = re.search(r"\d", cells[0]) and not any(map(is_number, cells))
        if j not in values and (like_dates or _TIME_TITLE.fullmatch(fold(title))):
            return _not_dates(title, cells)
    return ""


def _not_dates(title: str, cells: list[str]) -> str:
    return (
        f"column {title!r} holds {cells[0][:40]!r} and the like, which cannot be read as dates. Write dates like "
        "2024-01-31, or name a column of numeric times with --time-column."
    )


def _with_time_of_day(table: Table, j: int) -> When:
    """It may have a column of its own, after the dates."""
    beside = j + 1 < len(table.names) and ":" not in table.sample[j][0] and CLOCK.fullmatch(table.sample[j + 1][0])
    return When([j, j + 1] if beside else [j], "dates")


def _in_parts(table: Table) -> When | None:
    """Not if the first dates repeat, as they do beside a column of weeks or hours."""
    every = range(len(table.names))
    year, day = table.titled(every, "year", "yr"), table.titled(every, "day")
    month = table.titled(every, "month", "mon", "mo", *_QUARTER_TITLES, "period")
    if len(year) != 1 or len(month) != 1:
        return None
    quarterly = table.titled(month, *_QUARTER_TITLES)
    when = When(year + month, "quarters") if quarterly else When(year + month + day[:1], "months")
    first = _joined([table.sample[j][:5] for j in when.columns], when)
    sure = all(is_date(text) and text[:4].isdigit() for text in first) and len(set(first)) == len(first)
    return when if sure else None


def _joined(parts: list[list[str]], when: When) -> list[str]:
    years, months, *days = ([cell.removesuffix(".0") for cell in part] for part in parts)
    if when.kind == "quarters":
        months = [f"Q{cell}" if cell.isdigit() else cell for cell in months]
    return ["-".join(cell or "none" for cell in cells) for cells in zip(years, months, *days, strict=True)]


def _counted(table: Table) -> When | None:
    for j, (title, cells) in enumerate(zip(table.titles, table.sample, strict=True)):
        if (_DATE_TITLE.search(title) or fold(title) in _PERIOD_TITLES) and _counts_dates(cells):
            return When([j], "counted dates")
        if _DATE_TITLE.search(title):
            raise DataError(_not_dates(title, cells))
    return None


def _counts_dates(cells: list[str]) -> bool:
    """Not if years repeat; nor if serial days could as well be written YYMMDD."""
    numbers = np.array([cell.replace(",", ".") for cell in cells if re.fullmatch(r"[1-9]\d*([.,]\d+)?", cell)], float)
    if 2 * len(numbers) <= len(cells) or counted_dates(numbers) is None:
        return False
    if numbers[0] < 10_000:
        return len(set(numbers[:5])) == len(numbers[:5])
    return not all(re.fullmatch(r"\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", cell) for cell in cells)


def index_of_numbers(numbers: Floats, when: When, title: str) -> tuple[Flags, pd.Index]:
    """Which rows have a time, and those times."""
    known = ~np.isnan(numbers)
    if (index := pd.Index(numbers[known]) if when.kind == "times" else counted_dates(numbers[known])) is None:
        raise DataError(f"not all numbers in column {title!r} are dates. Correct them, or name it with --time-column.")
    return known, index


def index_of_dates(body: Body, when: When, order: str | None) -> tuple[Flags, pd.Index]:
    """Which rows have a date, and those dates."""
    cells, *others = (body.columns[j] for j in when.columns)
    if isinstance(cells, pd.DatetimeIndex):
        if not others:
            return np.asarray(cells.notna()), cells.dropna()
        cells = cells.strftime("%Y-%m-%d").fillna("").to_numpy(object)
    known = ~missing(cells)
    if when.kind == "dates":
        texts = (cells + " " + others[0] if others else cells)[known]
    else:
        texts = _joined([part[known] for part in (cells, *others)], when)
    lines = body.lines[known]
    return known, parse_dates(texts, order, lambda i: f"line {lines[i]}", "Pass --date-order dmy or --date-order mdy.")
