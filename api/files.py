"""One series from a delimited text file, as spreadsheets, data services and people save it."""

import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from lamperti.dates import CLOCK, parse_dates
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError
from lamperti.tables import MISSING, NUMBER, PLAIN, Table, find_table, fold, is_number, sampled

MAX_BYTES = 200_000_000


def read_series(
    path: str | Path,
    column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    decimal: Literal[".", ","] | None = None,
) -> "pd.Series[float]":
    """Read one column, indexed by the file's dates, the named times or line numbers. "-" is standard input.

    Columns are chosen by name, whatever its case and spacing, or by number from 1.
    """
    if date_order not in (None, "dmy", "mdy") or decimal not in (None, ".", ","):
        raise DataError("--date-order must be dmy or mdy, and --decimal a point or a comma.")
    try:
        table = find_table(_lines(path), column, decimal)
        when = _time_column(table, time_column)
        which = _value_column(table, column, when)
        values = _floats(table, which, decimal)
        if when is None:
            series = pd.Series(values, index=pd.Index(table.lines, name="line"))
        else:
            series = _timed(table, when, values, date_order, decimal)
    except DataError as error:
        raise DataError(f"{'standard input' if str(path) == '-' else path}: {error}") from None
    return series.rename(_name(table, which))


def _lines(path: str | Path) -> list[str]:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).expanduser().open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DataError(f"cannot be read: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise DataError(f"is over the limit of {MAX_BYTES // 10**6} MB. Load it in Python and pass the array.")
    if b"\0" in raw:
        raise DataError("is not UTF-8 text (Excel, Parquet, compressed or UTF-16?). Save it as CSV in UTF-8.")
    return raw.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _name(table: Table, j: int) -> str:
    return table.names[j] or f"column {j + 1}"


def _listed(table: Table, columns: Sequence[int]) -> str:
    return ", ".join(repr(_name(table, j)) for j in columns[:20]) + ", ..." * (len(columns) > 20)


def _find(table: Table, name: str, flag: str) -> int:
    every = range(len(table.names))
    found = (
        [j for j in every if table.names[j] == name]
        or [j for j in every if fold(_name(table, j)) == fold(name)]
        or [j for j in every if str(j + 1) == name]
    )
    if len(found) != 1:
        raise DataError(
            f"{len(found) or 'no'} columns are named {name!r}. The columns are {_listed(table, every)}; "
            f"give {flag} a name, or a number from 1."
        )
    return found[0]


def _time_column(table: Table, name: str | None) -> int | None:
    if name is not None:
        return _find(table, name, "--time-column")
    if len(table.dated) > 1:
        raise DataError(f"several columns hold dates: {_listed(table, table.dated)}. Pick one with --time-column.")
    if table.dated:
        return table.dated[0]
    for title, cells in zip(table.names, table.columns, strict=True):
        if re.search(r"(^|[\W_])dat(e|um|etime)$", title, re.IGNORECASE) and len(table.names) > 1:
            raise DataError(
                f"column {title!r} holds {cells[0]!r}, which is not a date. Write dates like 2024-01-31, or "
                "name a column of numeric times with --time-column."
            )
    return None


def _value_column(table: Table, name: str | None, when: int | None) -> int:
    if name is not None:
        if (found := _find(table, name, "--column")) == when:
            raise DataError(f"column {name!r} holds the times. Give --column the column of values.")
        return found
    numeric = [
        j
        for j, cells in enumerate(table.columns)
        if j != when and j not in table.dated and any(map(is_number, sampled([c for c in cells if c])))
    ]
    if len(numeric) > 1 and numeric[0] == 0 and not table.names[0] and table.names[1]:
        del numeric[0]  # the row numbers that pandas and R write
    if not numeric:
        raise DataError("holds no column of numbers. Name the column of values with --column.")
    if len(numeric) > 1:
        hint = "" if any(table.names) else " If its commas are decimal marks, pass --decimal ,"
        raise DataError(f"several columns hold numbers: {_listed(table, numeric)}. Pick one with --column.{hint}")
    return numeric[0]


def _floats(table: Table, j: int, decimal: str | None) -> Floats:
    cells = ["nan" if cell.lower() in MISSING else cell for cell in table.columns[j]]
    if decimal == "." or (decimal is None and table.point_is_decimal):
        with suppress(ValueError):
            return np.array(cells, dtype=np.float64)

    def where(i: int) -> str:
        return f"line {table.lines[i]}: {cells[i]!r} in column {_name(table, j)!r}"

    plain = {i: cell.translate(PLAIN).strip() for i, cell in enumerate(cells) if cell != "nan"}
    readings, misfits = [], []
    for mark in decimal or ".,":
        misfit = next((i for i, cell in plain.items() if not NUMBER[mark].fullmatch(cell)), None)
        if misfit is not None:
            misfits.append(misfit)
            continue
        digits = str.maketrans(mark, ".", " '" + ".,".replace(mark, ""))
        readings.append(np.full(len(cells), np.nan))
        readings[-1][list(plain)] = [float(cell.translate(digits)) for cell in plain.values()]
    if not readings:
        i = max(misfits)
        if is_number(cells[i]):
            raise DataError(f"{where(i)} has another decimal mark than expected. Correct it, or check --decimal.")
        raise DataError(f"{where(i)} is not a number. Correct it, mark it NA, or pick another --column.")
    if len(differ := np.flatnonzero(abs(readings[0] - readings[-1]) > 0)):
        raise DataError(f"{where(differ[0])} may be a fraction or thousands. Pass --decimal . or --decimal ,")
    if len({"%" in cells[i] for i in plain}) > 1:
        i = next(i for i in plain if "%" in cells[i])
        raise DataError(f"{where(i)} has a percent sign and others have none. Write all in one unit.")
    return readings[0]


def _timed(table: Table, j: int, values: Floats, date_order: str | None, decimal: str | None) -> "pd.Series[float]":
    cells = table.columns[j]
    known = np.array([cell.lower() not in MISSING for cell in cells])
    if len(bad := np.flatnonzero(~known & ~np.isnan(values))):
        raise DataError(f"line {table.lines[bad[0]]} has a value but no time. Fill it in, or remove the line.")
    rows = np.flatnonzero(known).tolist()
    index: pd.Index
    if j in table.dated:
        for times in table.columns[j + 1 : j + 2]:  # the time of day may have a column of its own
            if ":" not in cells[0] and CLOCK.fullmatch(times[0]):
                cells = [f"{day} {time}" for day, time in zip(cells, times, strict=True)]
        remedy = "Pass --date-order dmy or --date-order mdy."
        index = parse_dates([cells[i] for i in rows], date_order, lambda i: f"line {table.lines[rows[i]]}", remedy)
    elif any(map(is_number, sampled(cells))):
        index = pd.Index(_floats(table, j, decimal)[known])
    else:
        raise DataError(f"column {_name(table, j)!r} holds neither dates nor numbers. Check --time-column.")
    series = pd.Series(values[known], index=index.rename(_name(table, j)))
    return series.iloc[::-1] if index.is_monotonic_decreasing and index[0] != index[-1] else series
