"""Rows of cells, from delimited text or from a sheet. Rows that are empty are left out."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from lamperti.files.cells import USUAL_MISSING, is_number, sampled
from lamperti.files.dates import ISO, is_date
from lamperti.runtime.arrays import Integers
from lamperti.runtime.errors import DataError

_SPACE = b" \t,;|"
_ROUNDS_WELL = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EVERY_DIGIT: dict[str, Any] = {} if _ROUNDS_WELL else {"float_precision": "round_trip"}
_QUOTED = re.compile(rb'(?<![^,;\t| \n])"(?:[^"]|"")*+"(?=[,;\t| \n])')


class Grid:
    separator = ""
    lines: Integers  # the number of each row, from 1

    def row(self, i: int, *, strict: bool = False) -> list[str]:
        raise NotImplementedError

    def at_once(self, rows: range, width: int, texts: Collection[int], numbers: Collection[int]) -> dict[int, Any]:
        """These columns if the rows are regular; else nothing, and they must be looked at one by one."""
        return {}


class Sheet(Grid):
    def __init__(self, frame: pd.DataFrame) -> None:
        cells = np.frompyfunc(as_text, 1, 1)(frame.to_numpy(object))
        filled = cells != ""
        self._cells = cells[np.ix_(filled.any(axis=1), filled.any(axis=0))]
        self.lines = np.flatnonzero(filled.any(axis=1)) + 1

    def row(self, i: int, *, strict: bool = False) -> list[str]:
        return list(self._cells[i])


def as_text(cell: Any) -> str:
    """Floats keep every digit and never look like thousands, as 1.234 would. Dates are ISO 8601."""
    text = str(cell).strip()
    return text + "0" * (text[-4:-3] == ".") if isinstance(cell, float) else text.removesuffix(" 00:00:00")


class Text(Grid):
    """A row is split only when it is asked for, so finding the table takes no longer in a long file."""

    def __init__(self, raw: bytes, decimal: str | None) -> None:
        raw = raw.removeprefix(b"\xef\xbb\xbf")
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw
        raw = raw if raw.endswith(b"\n") else raw + b"\n"
        ends = _positions(raw, "\n")
        lines = np.arange(1, len(ends) + 1)
        if b'"' in raw and (np.searchsorted(_positions(raw, '"'), ends) % 2).any():  # a cell may span lines
            raw = _QUOTED.sub(lambda cell: cell[0].replace(b"\n", b" "), raw)
            real = np.frombuffer(raw, np.uint8)[ends] == ord("\n")
            ends, lines = ends[real], np.append(1, lines[real][:-1] + 1)
        starts, codes = np.append(0, ends[:-1] + 1), np.frombuffer(raw, np.uint8)
        filled = ends > starts
        for i in np.flatnonzero(np.isin(codes[starts], list(_SPACE)) & np.isin(codes[ends - 1], list(_SPACE))):
            filled[i] = bool(raw[starts[i] : ends[i]].strip(_SPACE))
        self._raw, self._starts, self._ends, self.lines = raw, starts[filled], ends[filled], lines[filled]
        self.separator = self._separator(decimal)

    def _text(self, i: int) -> str:
        return self._raw[self._starts[i] : self._ends[i]].decode("utf-8", "replace")

    def row(self, i: int, *, strict: bool = False) -> list[str]:
        try:
            return _split(self._text(i), self.separator, strict=strict)
        except csv.Error as error:
            raise DataError(f"line {self.lines[i]} cannot be split ({error}). Check its quotation marks.") from None

    def _separator(self, decimal: str | None) -> str:
        """The separator under which most of the text is numbers and dates."""
        every = range(len(self.lines))
        sample = [self._text(i)[:2000] for i in sampled(every)]

        def understood(separator: str) -> int:
            rows = [_split(line, separator) for line in sample]
            return sum(len(c) + 1 for cells in rows if len(cells) > 1 for c in cells if is_number(c) or is_date(c))

        best = max("\t;|, ", key=understood)
        if best == " " and sum(is_number(line) and " " not in line.strip() for line in sample) >= len(sample) / 2:
            return "\t"  # one column, with words here and there
        if best in ", " and sum(map(is_number, sample)) > len(sample) / 2:
            # Is 4,06 one number or two? The line above the numbers tells.
            start = next(i for i in every if is_number(self._text(i)[:2000]))
            if decimal == "," or (start and best not in self._text(start - 1).strip()):
                return "\t"
        return best

    def at_once(self, rows: range, width: int, texts: Collection[int], numbers: Collection[int]) -> dict[int, Any]:
        """`numbers` come as floats and ISO dates as dates, unless some are not written plainly."""
        body, first, spaced = self._joined(rows), self.row(rows[0]), self.separator == " "
        if b"#" in body and re.search(rb'\n[ "]*#[ \n]', body):
            return {}
        wanted, spare = {*texts, *numbers}, range(width, len(first))
        dates = [j for j in texts if j < len(first) and ISO.fullmatch(first[j])]
        as_texts = dict.fromkeys(range(width), object if spaced else "S1") | dict.fromkeys([*wanted, *spare], object)
        typed = {
            "dtype": {j: float if j in numbers else kind for j, kind in as_texts.items() if j not in dates},
            "na_values": dict.fromkeys(numbers, USUAL_MISSING),
            "parse_dates": dates,
            "date_format": "ISO8601",
        }
        attempts: list[dict[str, Any]] = [typed, {"dtype": as_texts}]
        for options in attempts[spaced:]:
            with suppress(ValueError, TypeError):
                frame = pd.read_csv(
                    io.BytesIO(body),
                    sep=r"\s+" if spaced else self.separator,
                    names=range(max(width, spare.stop)),
                    keep_default_na=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    encoding_errors="replace",
                    **options,
                    **_EVERY_DIGIT,
                )
                short = spaced and (frame[width - 1] == "").any()
                if len(frame) != len(rows) or short or any((frame[j] != "").any() for j in spare):
                    break
                return {j: _as_column(frame[j]) for j in wanted}
        return {}

    def _joined(self, rows: range) -> bytes:
        starts, ends = self._starts[rows.start : rows.stop], self._ends[rows.start : rows.stop] + 1
        gaps, view = np.flatnonzero(starts[1:] != ends[:-1]), memoryview(self._raw)
        runs = zip(starts[np.append(0, gaps + 1)], ends[np.append(gaps, -1)], strict=True)
        return b"".join(view[start:end] for start, end in runs)


def _as_column(cells: pd.Series) -> Any:
    if cells.dtype.kind == "M":
        dates = pd.DatetimeIndex(cells)
        return dates if dates.tz is None else dates.tz_convert("UTC")
    array = cells.to_numpy()
    return array if array.dtype.kind == "f" else np.fromiter(map(str.strip, array), object, len(array))


def _positions(raw: bytes, character: str) -> Integers:
    return np.flatnonzero(np.frombuffer(raw, np.uint8) == ord(character))


def _split(line: str, separator: str, *, strict: bool = False) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    if '" ' in line:
        line = re.sub(rf'" +(?=[{separator}]|$)', '"', line)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=strict))
    return [cell.strip() for cell in cells] or [""]
