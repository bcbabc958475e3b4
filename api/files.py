"""One series from a delimited text file, as spreadsheets, data services and people save it."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from lamperti.dates import CLOCK, is_date, parse_dates
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError

MAX_BYTES = 200_000_000
MISSING = {"", ".", "..", "...", "-", "--", "–", "—", "?", ":", "na", "n/a", "n.a.", "#n/a", "#na", "<na>"}
MISSING |= {"nd", "nan", "nat", "null", "none", "missing"}

_NUMBER = {  # by decimal mark; the other mark may group thousands
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = str.maketrans("−–’\u00a0\u202f", "--'  ", "$€£¥%")
_COMMENT = re.compile(r"#(?: |$)")
_ASIDE = re.compile(r"#(?: |$)|(?:(?:grand |sub)?total|sum|average|mean):?$", re.IGNORECASE)
# A spoilt date or number in the first or last row must be reported, not taken for a title or a footnote.
_SPOILT = re.compile(r"[+-]?\d+[-/.,]\w*\d[\d\W]*\w?|\D*\d+[.,．]\d+|#[A-Z/0]+[!?]|(?i:[+-]?inf(?:inity)?)")
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class _Table:
    names: list[str]  # "" where the file gives none
    columns: list[list[str]]
    lines: list[int]
    dated: list[int]  # the columns that hold dates
    point_is_decimal: bool  # whether 1.234 can only be a fraction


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
        table = _table(_lines(path), column, decimal)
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


def _sample(items: Sequence[_Item]) -> Sequence[_Item]:
    return items[:: -(1 + len(items) // 50)]


def _is_number(cell: str) -> bool:
    cell = cell.translate(_PLAIN).strip()
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def _split(lines: list[str], separator: str, strict: bool = True) -> list[tuple[int, list[str]]]:
    """The line number and cells of each row that is not empty."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    padding = re.compile(rf'" +(?=[{separator}]|$)')
    lines = [padding.sub('"', line) if '" ' in line else line for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    rows, done = [], 0
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells) or lines[done] == '""':  # a lone "" is how a missing value is written
                rows.append((done + 1, cells))
            done = reader.line_num
    except csv.Error as error:
        raise DataError(f"line {done + 1} cannot be split ({error}). Check its quotation marks.") from None
    return rows


def _separator(lines: list[str], decimal: str | None) -> str:
    """The separator under which most of the text is numbers and dates."""
    filled = [line for line in lines if line.strip(" \t,;|")]
    sample = [line[:2000] for line in _sample(filled)]

    def understood(separator: str) -> int:
        rows = [cells for line in sample for _, cells in _split([line], separator, strict=False)]
        return sum(len(c) + 1 for cells in rows if len(cells) > 1 for c in cells if _is_number(c) or is_date(c))

    best = max("\t;|, ", key=understood)
    if best == " " and sum(_is_number(line) and " " not in line.strip() for line in sample) >= len(sample) / 2:
        return "\t"  # one column, with words here and there
    if best in ", " and sum(map(_is_number, sample)) > len(sample) / 2:
        # Is 4,06 one number or two? The line above the numbers tells.
        start = next(i for i, line in enumerate(filled) if _is_number(line))
        if decimal == "," or (start and best not in filled[start - 1].strip()):
            return "\t"
    return best


def _table(lines: list[str], wanted: str | None, decimal: str | None) -> _Table:
    """Find the data between the titles and the footnotes, and the header above it."""
    separator = _separator(lines, decimal)
    rows = _split(lines, separator)
    sample = [cells for _, cells in _sample(rows) if not _ASIDE.match(cells[0])]
    sample = [cells for cells in sample if any(_is_number(cell) or is_date(cell) for cell in cells)]
    numbers = Counter(j for cells in sample for j, cell in enumerate(cells) if _is_number(cell))
    if not numbers:
        raise DataError("holds no column of numbers. Expected delimited text with one observation a line.")
    dates = Counter(j for cells in sample for j, cell in enumerate(cells) if is_date(cell))
    dated = sorted(j for j in dates if dates[j] >= len(sample) / 2 and set(numbers) != {j})  # 20240131 is both
    key = min(dated or [j for j in numbers if 2 * numbers[j] > max(numbers.values())])

    start, stop = _extent([cells for _, cells in rows], key, bool(dated))
    width = Counter(map(len, sample)).most_common(1)[0][0]
    header = _header([cells for _, cells in rows[:start]], width, wanted)
    body = [row for row in rows[start:stop] if row[1] != header and not _COMMENT.match(row[1][0])]
    if separator == " " and len(header) > width:
        if width - len(dated) > 1:
            raise DataError(f"the header has {len(header)} words for {width} columns. Quote names with spaces.")
        header = [*header[: width - 1], " ".join(header[width - 1 :])]
    width = max(len(header) or width, max(dated, default=0) + 1)
    header += [""] * (width - len(header))
    for line, cells in body:
        if len(cells) != width:
            # Between spaces an empty cell leaves no trace, so nothing says which one is absent.
            if any(cells[width:]) or (separator == " " and len(dated) < len(cells) < width):
                raise DataError(
                    f"line {line} has {len(cells)} cells, not {width}: {lines[line - 1][:80]!r}. Quote cells "
                    "that hold the separator and mark missing ones NA; for decimal commas pass --decimal ,"
                )
            cells += [""] * (width - len(cells))
    commas = separator == ";" or any("," in cell and _is_number(cell) for cells in sample for cell in cells)
    columns = [[cells[j] for _, cells in body] for j in range(width)]
    return _Table(header, columns, [line for line, _ in body], dated, not commas)


def _extent(rows: list[list[str]], key: int, dated: bool) -> tuple[int, int]:
    """Where the data start and stop, judged by the key column: the dates, or else the first of numbers."""

    def is_data(i: int) -> bool:
        if key >= len(rows[i]) or _ASIDE.match(rows[i][0]):
            return False
        cell, beside_number = rows[i][key], any(map(_is_number, rows[i][key + 1 :]))
        if _SPOILT.fullmatch(cell):
            return True
        if dated:
            return is_date(cell) or (beside_number and re.search(r"\D\d{4}\b|\b\d{4}\D", cell) is not None)
        below_full_row = i > 0 and len(rows[i - 1]) == len(rows[i]) and bool(rows[i - 1][-1])
        return _is_number(cell) or (cell.lower() in MISSING and beside_number and below_full_row)

    def is_missing(i: int) -> bool:
        return not dated and 0 <= i < len(rows) and all(cell.lower() in MISSING for cell in rows[i])

    start = next(filter(is_data, range(len(rows))))
    stop = next(filter(is_data, reversed(range(len(rows))))) + 1
    while is_missing(start - 1):
        start -= 1
    while is_missing(stop):
        stop += 1
    return start, stop


def _header(above: list[list[str]], width: int, wanted: str | None) -> list[str]:
    """Of the rows above the data, the one with the wanted name, or else the last that names most columns."""
    above = [row[1:] if row[0] == "#" and len(row) > width else [row[0].removeprefix("# "), *row[1:]] for row in above]

    def merit(row: list[str]) -> tuple[bool, bool, int]:
        names = {_fold(cell) for cell in row[:width]} - {""}
        return len(row) == width, _fold(wanted or "") in names, len(names)

    rows = [row for row in reversed(above) if any(row[1:]) or width == 1]
    return max(rows, key=merit, default=[])


def _fold(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()


def _name(table: _Table, j: int) -> str:
    return table.names[j] or f"column {j + 1}"


def _listed(table: _Table, columns: Sequence[int]) -> str:
    return ", ".join(repr(_name(table, j)) for j in columns[:20]) + ", ..." * (len(columns) > 20)


def _find(table: _Table, name: str, flag: str) -> int:
    every = range(len(table.names))
    found = (
        [j for j in every if table.names[j] == name]
        or [j for j in every if _fold(_name(table, j)) == _fold(name)]
        or [j for j in every if str(j + 1) == name]
    )
    if len(found) != 1:
        raise DataError(
            f"{len(found) or 'no'} columns are named {name!r}. The columns are {_listed(table, every)}; "
            f"give {flag} a name, or a number from 1."
        )
    return found[0]


def _time_column(table: _Table, name: str | None) -> int | None:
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


def _value_column(table: _Table, name: str | None, when: int | None) -> int:
    if name is not None:
        if (found := _find(table, name, "--column")) == when:
            raise DataError(f"column {name!r} holds the times. Give --column the column of values.")
        return found
    numeric = [
        j
        for j, cells in enumerate(table.columns)
        if j != when and j not in table.dated and any(map(_is_number, _sample([c for c in cells if c])))
    ]
    if len(numeric) > 1 and numeric[0] == 0 and not table.names[0] and table.names[1]:
        del numeric[0]  # the row numbers that pandas and R write
    if not numeric:
        raise DataError("holds no column of numbers. Name the column of values with --column.")
    if len(numeric) > 1:
        hint = "" if any(table.names) else " If its commas are decimal marks, pass --decimal ,"
        raise DataError(f"several columns hold numbers: {_listed(table, numeric)}. Pick one with --column.{hint}")
    return numeric[0]


def _floats(table: _Table, j: int, decimal: str | None) -> Floats:
    cells = ["nan" if cell.lower() in MISSING else cell for cell in table.columns[j]]
    if decimal == "." or (decimal is None and table.point_is_decimal):
        with suppress(ValueError):
            return np.array(cells, dtype=np.float64)

    def where(i: int) -> str:
        return f"line {table.lines[i]}: {cells[i]!r} in column {_name(table, j)!r}"

    plain = {i: cell.translate(_PLAIN).strip() for i, cell in enumerate(cells) if cell != "nan"}
    readings, misfits = [], []
    for mark in decimal or ".,":
        misfit = next((i for i, cell in plain.items() if not _NUMBER[mark].fullmatch(cell)), None)
        if misfit is not None:
            misfits.append(misfit)
            continue
        digits = str.maketrans(mark, ".", " '" + ".,".replace(mark, ""))
        readings.append(np.full(len(cells), np.nan))
        readings[-1][list(plain)] = [float(cell.translate(digits)) for cell in plain.values()]
    if not readings:
        i = max(misfits)
        if _is_number(cells[i]):
            raise DataError(f"{where(i)} has another decimal mark than expected. Correct it, or check --decimal.")
        raise DataError(f"{where(i)} is not a number. Correct it, mark it NA, or pick another --column.")
    if len(differ := np.flatnonzero(abs(readings[0] - readings[-1]) > 0)):
        raise DataError(f"{where(differ[0])} may be a fraction or thousands. Pass --decimal . or --decimal ,")
    if len({"%" in cells[i] for i in plain}) > 1:
        i = next(i for i in plain if "%" in cells[i])
        raise DataError(f"{where(i)} has a percent sign and others have none. Write all in one unit.")
    return readings[0]


def _timed(table: _Table, j: int, values: Floats, date_order: str | None, decimal: str | None) -> "pd.Series[float]":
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
    elif any(map(_is_number, _sample(cells))):
        index = pd.Index(_floats(table, j, decimal)[known])
    else:
        raise DataError(f"column {_name(table, j)!r} holds neither dates nor numbers. Check --time-column.")
    series = pd.Series(values[known], index=index.rename(_name(table, j)))
    return series.iloc[::-1] if index.is_monotonic_decreasing and index[0] != index[-1] else series
