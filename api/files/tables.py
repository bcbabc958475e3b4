"""Finds the table in a grid of cells: its header, and where its rows start and stop."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lamperti.files.cells import BRACKETED, MISSING, Column, is_number, sampled
from lamperti.files.dates import is_date
from lamperti.files.grids import Grid, as_text
from lamperti.runtime.arrays import Integers
from lamperti.runtime.errors import DataError

_COMMENT = re.compile(r"#(?: |$)")
_ASIDE = re.compile(r"#(?: |$)|(?:(?:grand |sub)?total|sum|average|mean):?$", re.IGNORECASE)
# A spoilt date or number in the first or last row must be reported, not taken for a title or a footnote.
_SPOILT = re.compile(r"[+-]?\d+[-/.,]\w*\d[\d\W]*\w?|\D*\d+[.,．]\d+|#[A-Z/0]+[!?]|(?i:[+-]?inf(?:inity)?)")
_FIRST = 5  # rows that are always in a table's sample

Row = Callable[[int], list[str]]


class NoTable(DataError):
    pass


class Body(NamedTuple):
    columns: dict[int, Any]  # each of texts, of floats, or a DatetimeIndex
    lines: Integers
    empty: int = 0  # rows among the others that hold nothing


@dataclass(frozen=True)
class Table:
    names: list[str]  # "" where the file gives none
    sample: list[list[str]]  # of each column, from its first cells on
    dated: list[int]  # the columns that hold dates
    point_is_decimal: bool  # whether 1.234 can only be a fraction
    read: Callable[[Collection[int], Collection[int]], Body]  # of text or dates, and of plain numbers

    @property
    def titles(self) -> list[str]:
        return [name or f"column {j + 1}" for j, name in enumerate(self.names)]

    def titled(self, columns: Collection[int], *titles: str) -> list[int]:
        """Those of the columns with the first of the titles that any has."""
        return next(filter(None, ([j for j in columns if fold(self.names[j]) == title] for title in titles)), [])


def find_table(grid: Grid, wanted: str | None) -> Table:
    """Find the data between the titles and the footnotes, and the header above it."""
    row, count = lru_cache(1024)(grid.row), len(grid.lines)
    sample = [cells for cells in map(row, sampled(range(count))) if not _ASIDE.match(cells[0])]
    sample = [cells for cells in sample if any(is_number(cell) or is_date(cell) for cell in cells)]
    numbers, dated = _kinds(sample)
    if not numbers and (not dated or count < 50):
        raise NoTable("holds no column of numbers. Expected a table with one observation a row.")
    key = min(dated or [j for j in numbers if 2 * numbers[j] > max(numbers.values())])

    rows = _extent(row, count, key, bool(dated))
    width = Counter(map(len, sample)).most_common(1)[0][0]
    above = [row(i) for i in range(rows.start)]
    header = _header(above, width, {j for cells in sample for j, cell in enumerate(cells) if cell}, wanted)
    names = _by_ticker(above) or header
    if grid.separator == " " and len(names) > width:
        if width - len(dated) > 1:
            raise DataError(f"the header has {len(names)} words for {width} columns. Quote names with spaces.")
        names = [*names[: width - 1], " ".join(names[width - 1 :])]
    width = max(len(names) or width, max(dated, default=0) + 1)
    commas = grid.separator == ";" or any("," in cell and is_number(cell) for cells in sample for cell in cells)
    read = partial(_read, grid, header, width, len(dated))
    # A fault in the layout is the first to hear of, since it confuses the choice of columns.
    some = read(_some(rows), range(width), ()).columns
    names = names + [""] * (width - len(names))
    return Table(names, [list(some[j]) for j in range(width)], dated, not commas, partial(read, rows))


def frame_table(frame: pd.DataFrame) -> Table:
    """For a format that knows its own header and types."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]

    def texts(column: pd.Series) -> Column:
        return np.array([as_text(cell) for cell in column.astype(object).where(column.notna(), "")], dtype=object)

    def read(wanted: Collection[int], numbers: Collection[int]) -> Body:
        columns: dict[int, Any] = {}
        for j in {*wanted, *numbers}:
            column = frame.iloc[:, j]
            if j in numbers and column.dtype.kind in "iuf":
                columns[j] = column.to_numpy(float, na_value=np.nan)
            else:
                columns[j] = pd.DatetimeIndex(column) if column.dtype.kind == "M" and j in wanted else texts(column)
        return Body(columns, np.arange(1, len(frame) + 1))

    sample = [list(texts(column)) for _, column in frame.iloc[_some(range(len(frame)))].items()]
    return Table(names, sample, _kinds([list(cells) for cells in zip(*sample, strict=True)])[1], True, read)


def _some(rows: range) -> list[int]:
    return [*rows[:_FIRST], *sampled(rows[_FIRST:])[::-1]]


def _kinds(sample: list[list[str]]) -> tuple[Counter[int], list[int]]:
    """How many numbers each column has, and which columns hold dates."""
    numbers = Counter(j for cells in sample for j, cell in enumerate(cells) if is_number(cell))
    dates = Counter(j for cells in sample for j, cell in enumerate(cells) if is_date(cell))
    return numbers, sorted(j for j in dates if dates[j] >= len(sample) / 2 and set(numbers) != {j})  # 20240131 is both


def _read(
    grid: Grid, header: list[str], width: int, dates: int, rows: Any, texts: Collection[int], numbers: Collection[int]
) -> Body:
    lines = grid.lines[rows.start : rows.stop] if isinstance(rows, range) else grid.lines[rows]
    empty = int(lines[-1] - lines[0]) + 1 - len(lines)
    empty *= empty < len(lines) - 1  # or else the file is double-spaced
    columns = grid.at_once(rows, width, texts, numbers) if isinstance(rows, range) else {}
    words = [
        (columns[j], name) for j, name in enumerate(header) if name and j in columns and columns[j].dtype == object
    ]
    if columns and not any((column == name).any() for column, name in words):  # or else the header is repeated
        return Body(columns, lines, empty)
    kept, found = [], {j: list[str]() for j in {*texts, *numbers}}
    for i in rows:
        cells = grid.row(i, strict=True)
        if cells == header or _COMMENT.match(cells[0]):
            continue
        # Between spaces an empty cell leaves no trace, so nothing says which one is absent.
        if any(cells[width:]) or (grid.separator == " " and dates < len(cells) < width):
            raise DataError(
                f"line {grid.lines[i]} has {len(cells)} cells, not {width}: {grid.separator.join(cells)[:80]!r}. Quote "
                "cells that hold the separator and mark missing ones NA; for decimal commas pass --decimal ,"
            )
        kept.append(i)
        for j, column in found.items():
            column.append(cells[j] if j < len(cells) else "")
    return Body({j: np.array(column, dtype=object) for j, column in found.items()}, grid.lines[kept], empty)


def _extent(row: Row, count: int, key: int, dated: bool) -> range:
    """The rows of the data, judged by the key column: the dates, or else the first of numbers."""

    def is_data(i: int) -> bool:
        if key >= len(row(i)) or _ASIDE.match(row(i)[0]):
            return False
        cell, beside_number = row(i)[key], any(map(is_number, row(i)[key + 1 :]))
        if _SPOILT.fullmatch(cell):
            return True
        if dated:
            return is_date(cell) or (beside_number and re.search(r"\D\d{4}\b|\b\d{4}\D", cell) is not None)
        if BRACKETED.fullmatch(cell) and row(i)[:2] != ["(1)", "(2)"]:  # which would number the columns
            return True
        below_full_row = i > 0 and len(row(i - 1)) == len(row(i)) and bool(row(i - 1)[-1])
        return is_number(cell) or (cell.lower() in MISSING and beside_number and below_full_row)

    def is_missing(i: int) -> bool:
        return not dated and 0 <= i < count and all(cell.lower() in MISSING for cell in row(i))

    start = next(filter(is_data, range(count)))
    stop = next(filter(is_data, reversed(range(count)))) + 1
    for i in range(start, min(start + 50, stop) if dated else 0):  # a date among the titles has no number beside it
        if any(map(is_number, row(i))):
            break
        if not is_data(i) and not _ASIDE.match(row(i)[0]):
            start = next(filter(is_data, range(i, stop)))
    while is_missing(start - 1):
        start -= 1
    while is_missing(stop):
        stop += 1
    return range(start, stop)


def _header(above: list[list[str]], width: int, used: set[int], wanted: str | None) -> list[str]:
    """Of the rows above the data, the one with the wanted name, or else the last that names most columns in use."""
    above = [row[1:] if row[0] == "#" and len(row) > width else [row[0].removeprefix("# "), *row[1:]] for row in above]

    def merit(row: list[str]) -> tuple[bool, bool, int]:
        names = {fold(cell) for j, cell in enumerate(row) if j in used} - {""}
        return len(row) == width, fold(wanted or "") in names, len(names)

    rows = [row for row in reversed(above) if any(row[1:]) or width == 1]
    return max(rows, key=merit, default=[])


def _by_ticker(above: list[list[str]]) -> list[str]:
    """yfinance writes a row of fields, a row of tickers, and a row that names the dates."""
    rows = {row[0]: row[1:] for row in above[-3:]}
    fields, tickers = rows.pop("Price", []), rows.pop("Ticker", [])
    if not fields or len(fields) != len(tickers):
        return []
    names = fields if len(set(tickers)) == 1 else map("{} {}".format, fields, tickers)
    return [next(iter(rows), "Date"), *names]


def fold(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()
