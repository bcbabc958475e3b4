"""Series from a file, as spreadsheets, data services and people save it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from lamperti.data.containers import SKIPPED
from lamperti.files.cells import MISSING, floats, is_number, missing, sampled
from lamperti.files.dates import CLOCK, counted_dates, parse_dates
from lamperti.files.formats import find_name, listed, open_table
from lamperti.files.tables import Body, Table, fold
from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.errors import DataError

_DATE_TITLE = re.compile(r"(^|[\W_])dat(e|um|etime)$", re.IGNORECASE)
_PERIOD_TITLES = ("year", "period", "timeperiod")


def read_series(
    path: str | Path,
    column: str | int | None = None,
    time_column: str | int | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | int | None = None,
) -> "pd.Series[float]":
    """Read one column, indexed by the file's dates, the named times or line numbers. "-" is standard input.

    The file is delimited text, which may be compressed, a workbook or Parquet. Columns and sheets are chosen by
    name, whatever its case and spacing, or by number from 1.
    """
    return read_columns(path, [column], time_column, date_order, decimal, sheet)[0]


def read_columns(
    path: str | Path, columns: Sequence[Any], time_column: Any, date_order: str | None, decimal: str | None, sheet: Any
) -> "list[pd.Series[float]]":
    if date_order not in (None, "dmy", "mdy") or decimal not in (None, ".", ","):
        raise DataError("--date-order must be dmy or mdy, and --decimal a point or a comma.")
    time_column, sheet, *columns = (None if name is None else str(name) for name in (time_column, sheet, *columns))
    try:
        table = open_table(path, columns[0], decimal, sheet)
        if columns == [None] and time_column is None and list(table.names) == ["t", "x"]:  # as `simulate` writes
            time_column = "t"
        when = _time_column(table, time_column)
        which = [_value_column(table, name, when) for name in columns]
        return _series(table, which, when, time_column is None, date_order, decimal)
    except DataError as error:
        raise DataError(f"{'standard input' if str(path) == '-' else path}: {error}") from None


def _names(table: Table) -> list[str]:
    return [name or f"column {j + 1}" for j, name in enumerate(table.names)]


def _titled(table: Table, columns: Sequence[int], *titles: str) -> list[int]:
    """Those with the first of the titles that any has; else all of them."""
    return next(filter(None, ([j for j in columns if fold(table.names[j]) == title] for title in titles)), [*columns])


def _time_column(table: Table, name: str | None) -> int | None:
    names = _names(table)
    if name is not None:
        return find_name(names, name, "columns", "--time-column")
    if len(dated := _titled(table, table.dated, "date", "timeperiod")) > 1:
        raise DataError(
            f"several columns hold dates: {listed([names[j] for j in dated])}. Pick one with --time-column."
        )
    if dated or len(names) == 1:
        return next(iter(dated), None)
    for j, (title, cells) in enumerate(zip(names, table.sample, strict=True)):
        if (_DATE_TITLE.search(title) or fold(title) in _PERIOD_TITLES) and _counts_dates(cells):
            return j
        if _DATE_TITLE.search(title):
            raise DataError(
                f"column {title!r} holds {cells[0]!r}, which is not a date. Write dates like 2024-01-31, or "
                "name a column of numeric times with --time-column."
            )
    return None


def _counts_dates(cells: list[str]) -> bool:
    """Not if years repeat, beside a column of months; nor if serial days could as well be written YYMMDD."""
    numbers = np.array([cell.replace(",", ".") for cell in cells if re.fullmatch(r"[1-9]\d*([.,]\d+)?", cell)], float)
    if 2 * len(numbers) <= len(cells) or counted_dates(numbers) is None:
        return False
    if numbers[0] < 10_000:
        return len(set(numbers[:5])) == len(numbers[:5])
    return not all(re.fullmatch(r"\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])", cell) for cell in cells)


def _value_column(table: Table, name: str | None, when: int | None) -> int:
    names = _names(table)
    if name is not None:
        found = find_name(names, name, "columns", "--column")
        if found == when or (found in table.dated and not any(map(is_number, table.sample[found]))):
            raise DataError(f"column {name!r} holds the times. Give --column the column of values.")
        return found
    others = [j for j in range(len(names)) if j != when and j not in table.dated]
    cells = {j: table.sample[j] for j in _titled(table, others, "obsvalue")}  # as in SDMX
    if sparse := [j for j in cells if all(cell.lower() in MISSING for cell in cells[j])]:
        cells |= {
            j: list(sampled(whole[~missing(whole)]))
            for j, whole in table.read(sparse, ()).columns.items()
            if whole.dtype == object
        }
    numeric = [j for j in cells if any(map(is_number, cells[j]))]
    if len(numeric) > 1 and numeric[0] == 0 and not table.names[0] and table.names[1]:
        del numeric[0]  # the row numbers that pandas and R write
    if not numeric:
        raise DataError("holds no column of numbers. Name the column of values with --column.")
    if len(numeric) > 1:
        hint = "" if any(table.names) else " If its commas are decimal marks, pass --decimal ,"
        raise DataError(
            f"several columns hold numbers: {listed([names[j] for j in numeric])}. Pick one with --column.{hint}"
        )
    return numeric[0]


def _series(
    table: Table, which: list[int], when: int | None, found: bool, date_order: str | None, decimal: str | None
) -> "list[pd.Series[float]]":
    """`found` says that the user did not name the column of times, so that numbers in it count years or days."""
    names, marks = _names(table), decimal or (".," if table.point_is_decimal else ",.")
    texts = [] if when is None or when not in table.dated else [when, *_time_of_day(table, when)]
    numeric = [*which, *([] if when is None or texts else [when])]
    body = table.read(texts, numeric) if marks[0] == "." else table.read([*texts, *numeric], ())

    def numbers(j: int) -> Floats:
        cells = body.columns[j]
        return floats(cells, marks, lambda i: f"line {body.lines[i]}: {cells[i]!r} in column {names[j]!r}")

    index: pd.Index = pd.Index(body.lines, name="line")
    columns, dropped = [numbers(j) for j in which], body.empty
    if when is not None:
        if not texts and not any(map(is_number, table.sample[when])):
            raise DataError(f"column {names[when]!r} holds neither dates nor numbers. Check --time-column.")
        known, index = _dates(body, texts, date_order) if texts else _times(numbers(when), names[when], found)
        if dropped := len(known) - len(index):
            if len(bad := np.flatnonzero(~known & ~np.isnan(columns).all(axis=0))):
                raise DataError(f"line {body.lines[bad[0]]} has a value but no time. Fill it in, or remove the line.")
            columns = [values[known] for values in columns]
        if len(index) and index[0] > index[-1] and index.is_monotonic_decreasing:
            index, columns = index[::-1], [values[::-1] for values in columns]
        index = index.rename(names[when])
    result = [pd.Series(values, index, name=names[j], copy=True) for j, values in zip(which, columns, strict=True)]
    for series in result if dropped else ():
        series.attrs[SKIPPED] = (dropped, len(series))
    return result


def _time_of_day(table: Table, j: int) -> list[int]:
    """It may have a column of its own, after the dates."""
    beside = j + 1 < len(table.names) and ":" not in table.sample[j][0] and CLOCK.fullmatch(table.sample[j + 1][0])
    return [j + 1] if beside else []


def _times(numbers: Floats, title: str, as_dates: bool) -> tuple[Flags, pd.Index]:
    known = ~np.isnan(numbers)
    if (index := counted_dates(numbers[known]) if as_dates else pd.Index(numbers[known])) is None:
        raise DataError(f"not all numbers in column {title!r} are dates. Correct them, or name it with --time-column.")
    return known, index


def _dates(body: Body, columns: list[int], order: str | None) -> tuple[Flags, pd.Index]:
    """Which rows have a date, and those dates."""
    cells, *clock = (body.columns[j] for j in columns)
    if isinstance(cells, pd.DatetimeIndex):
        if not clock:
            return np.asarray(cells.notna()), cells.dropna()
        cells = cells.strftime("%Y-%m-%d").fillna("").to_numpy(object)
    known = ~missing(cells)
    texts, lines = (cells + " " + clock[0] if clock else cells)[known], body.lines[known]
    return known, parse_dates(texts, order, lambda i: f"line {lines[i]}", "Pass --date-order dmy or --date-order mdy.")
