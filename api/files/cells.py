"""Numbers and missing marks as they are written in the cells of a table."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.errors import DataError

MISSING = {"", ".", "..", "...", "-", "--", "–", "—", "?", ":", "na", "n/a", "n.a.", "#n/a", "#na", "<na>"}
MISSING |= {"nd", "nan", "nat", "null", "none", "missing", "#n/a n/a"}
MISSING |= {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!"}  # a spreadsheet's errors
USUAL_MISSING = sorted({spell(mark) for mark in MISSING for spell in (str, str.upper, str.title)} | {"NaN", "NaT"})

_NUMBER = {  # by decimal mark; the other mark may group thousands
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = str.maketrans("−–’\u00a0\u202f", "--'  ", "$€£¥%")
BRACKETED = re.compile(r"\(\s*([.,]?\d[\d.,' ]*)\)")
_Item = TypeVar("_Item")

Column = NDArray[Any]  # of stripped texts, or else of floats


def sampled(items: Sequence[_Item]) -> Sequence[_Item]:
    """Some fifty, from the last."""
    return items[:: -(1 + len(items) // 50)]


def _plain(cell: str) -> str:
    """Without units. Accountants write -0.19 as (0.19), but (1) may as well mark a note or number a column."""
    cell = cell.translate(_PLAIN).strip()
    inside = BRACKETED.fullmatch(cell)
    return f"-{inside[1].strip()}" if inside and not inside[1].strip().isdigit() else cell


def is_number(cell: str) -> bool:
    cell = _plain(cell)
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def missing(cells: Column) -> Flags:
    return np.fromiter(map(MISSING.__contains__, map(str.lower, cells)), bool, len(cells))


def floats(cells: Column, marks: str, where: Callable[[int], str]) -> Floats:
    """`marks` holds the decimal marks that are possible, the likelier first if the file suggests one."""
    if cells.dtype.kind == "f":
        return cells
    values, rows = np.full(len(cells), np.nan), np.flatnonzero(~missing(cells))
    if marks[0] == ".":
        with suppress(ValueError):
            values[rows] = cells[rows]
            return values
    codes, texts = pd.factorize(cells[rows])

    def cell(k: int) -> str:
        return where(rows[np.argmax(codes == k)])

    plain = list(map(_plain, texts))
    readings, misfits = [], []
    for mark in marks:
        misfit = next((k for k, text in enumerate(plain) if not _NUMBER[mark].fullmatch(text)), None)
        if misfit is not None:
            misfits.append(misfit)
            continue
        digits = str.maketrans(mark, ".", " '" + ".,".replace(mark, ""))
        readings.append(np.array("\n".join(plain).translate(digits).split(), dtype=float))
    if not readings:
        k = max(misfits)
        if is_number(texts[k]):
            raise DataError(f"{cell(k)} has another decimal mark than expected. Correct it, or check --decimal.")
        if BRACKETED.fullmatch(plain[k]):
            raise DataError(f"{cell(k)} may be a negative number or a note. Write negative numbers with a minus.")
        raise DataError(f"{cell(k)} is not a number. Correct it, mark it NA, or pick another --column.")
    if len(differ := np.flatnonzero(readings[0] != readings[-1])):
        raise DataError(f"{cell(differ[0])} may be a fraction or thousands. Pass --decimal . or --decimal ,")
    if len(set(percent := ["%" in text for text in texts])) > 1:
        raise DataError(f"{cell(percent.index(True))} has a percent sign and others have none. Write all in one unit.")
    values[rows] = readings[0][codes]
    return values
