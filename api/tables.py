"""Finds the table in a delimited text: its separator, its header, and where its rows start and stop."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from lamperti.dates import is_date
from lamperti.runtime.errors import DataError

MISSING = {"", ".", "..", "...", "-", "--", "–", "—", "?", ":", "na", "n/a", "n.a.", "#n/a", "#na", "<na>"}
MISSING |= {"nd", "nan", "nat", "null", "none", "missing"}

NUMBER = {  # by decimal mark; the other mark may group thousands
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
PLAIN = str.maketrans("−–’\u00a0\u202f", "--'  ", "$€£¥%")
_COMMENT = re.compile(r"#(?: |$)")
_ASIDE = re.compile(r"#(?: |$)|(?:(?:grand |sub)?total|sum|average|mean):?$", re.IGNORECASE)
# A spoilt date or number in the first or last row must be reported, not taken for a title or a footnote.
_SPOILT = re.compile(r"[+-]?\d+[-/.,]\w*\d[\d\W]*\w?|\D*\d+[.,．]\d+|#[A-Z/0]+[!?]|(?i:[+-]?inf(?:inity)?)")
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Table:
    names: list[str]  # "" where the file gives none
    columns: list[list[str]]
    lines: list[int]
    dated: list[int]  # the columns that hold dates
    point_is_decimal: bool  # whether 1.234 can only be a fraction


def sampled(items: Sequence[_Item]) -> Sequence[_Item]:
    return items[:: -(1 + len(items) // 50)]


def is_number(cell: str) -> bool:
    cell = cell.translate(PLAIN).strip()
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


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
    sample = [line[:2000] for line in sampled(filled)]

    def understood(separator: str) -> int:
        rows = [cells for line in sample for _, cells in _split([line], separator, strict=False)]
        return sum(len(c) + 1 for cells in rows if len(cells) > 1 for c in cells if is_number(c) or is_date(c))

    best = max("\t;|, ", key=understood)
    if best == " " and sum(is_number(line) and " " not in line.strip() for line in sample) >= len(sample) / 2:
        return "\t"  # one column, with words here and there
    if best in ", " and sum(map(is_number, sample)) > len(sample) / 2:
        # Is 4,06 one number or two? The line above the numbers tells.
        start = next(i for i, line in enumerate(filled) if is_number(line))
        if decimal == "," or (start and best not in filled[start - 1].strip()):
            return "\t"
    return best


def find_table(lines: list[str], wanted: str | None, decimal: str | None) -> Table:
    """Find the data between the titles and the footnotes, and the header above it."""
    separator = _separator(lines, decimal)
    rows = _split(lines, separator)
    sample = [cells for _, cells in sampled(rows) if not _ASIDE.match(cells[0])]
    sample = [cells for cells in sample if any(is_number(cell) or is_date(cell) for cell in cells)]
    numbers = Counter(j for cells in sample for j, cell in enumerate(cells) if is_number(cell))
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
    commas = separator == ";" or any("," in cell and is_number(cell) for cells in sample for cell in cells)
    columns = [[cells[j] for _, cells in body] for j in range(width)]
    return Table(header, columns, [line for line, _ in body], dated, not commas)


def _extent(rows: list[list[str]], key: int, dated: bool) -> tuple[int, int]:
    """Where the data start and stop, judged by the key column: the dates, or else the first of numbers."""

    def is_data(i: int) -> bool:
        if key >= len(rows[i]) or _ASIDE.match(rows[i][0]):
            return False
        cell, beside_number = rows[i][key], any(map(is_number, rows[i][key + 1 :]))
        if _SPOILT.fullmatch(cell):
            return True
        if dated:
            return is_date(cell) or (beside_number and re.search(r"\D\d{4}\b|\b\d{4}\D", cell) is not None)
        below_full_row = i > 0 and len(rows[i - 1]) == len(rows[i]) and bool(rows[i - 1][-1])
        return is_number(cell) or (cell.lower() in MISSING and beside_number and below_full_row)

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
        names = {fold(cell) for cell in row[:width]} - {""}
        return len(row) == width, fold(wanted or "") in names, len(names)

    rows = [row for row in reversed(above) if any(row[1:]) or width == 1]
    return max(rows, key=merit, default=[])


def fold(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()
