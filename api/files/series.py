"""Series from a file, as spreadsheets, data services and people save it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from lamperti.data.containers import SKIPPED, UNREAD
from lamperti.files.cells import MISSING, floats, is_number, missing, sampled
from lamperti.files.formats import find_name, listed, open_table
from lamperti.files.tables import Table
from lamperti.files.times import When, find_times, index_of_dates, index_of_numbers, unread
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError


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
        when = find_times(table, time_column)
        which = [_value_column(table, name, when.columns if when else []) for name in columns]
        return _series(table, which, when, date_order, decimal)
    except DataError as error:
        raise DataError(f"{'standard input' if str(path) == '-' else path}: {error}") from None


def _value_column(table: Table, name: str | None, times: list[int]) -> int:
    names = table.titles
    if name is not None:
        found = find_name(names, name, "columns", "--column")
        if found in times or (found in table.dated and not any(map(is_number, table.sample[found]))):
            raise DataError(f"column {name!r} holds the times. Give --column the column of values.")
        return found
    others = [j for j in range(len(names)) if j not in times and j not in table.dated]
    cells = {j: table.sample[j] for j in table.titled(others, "obsvalue") or others}  # as in SDMX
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
    table: Table, which: list[int], when: When | None, date_order: str | None, decimal: str | None
) -> "list[pd.Series[float]]":
    names, marks = table.titles, decimal or (".," if table.point_is_decimal else ",.")
    texts = when.columns if when and not when.numeric else []
    numeric = which + (when.columns if when and when.numeric else [])
    body = table.read(texts, numeric) if marks[0] == "." else table.read([*texts, *numeric], ())

    def numbers(j: int) -> Floats:
        cells = body.columns[j]
        return floats(cells, marks, lambda i: f"line {body.lines[i]}: {cells[i]!r} in column {names[j]!r}")

    index: pd.Index = pd.Index(body.lines, name="line")
    columns, dropped = [numbers(j) for j in which], body.empty
    if when is not None:
        j = when.columns[0]
        known, index = index_of_dates(body, when, date_order) if texts else index_of_numbers(numbers(j), when, names[j])
        if dropped := len(known) - len(index):
            if len(bad := np.flatnonzero(~known & ~np.isnan(columns).all(axis=0))):
                raise DataError(f"line {body.lines[bad[0]]} has a value but no time. Fill it in, or remove the line.")
            columns = [values[known] for values in columns]
        if len(index) and index[0] > index[-1] and index.is_monotonic_decreasing:
            index, columns = index[::-1], [values[::-1] for values in columns]
        index = index.rename("date" if when.kind in ("months", "quarters") else names[j])
    result = [pd.Series(values, index, name=names[j], copy=True) for j, values in zip(which, columns, strict=True)]
    for series in result:
        if dropped:
            series.attrs[SKIPPED] = (dropped, len(series))
        if when is None and (doubt := unread(table, which)):
            series.attrs[UNREAD] = doubt
    return result
