"""From a path to the table that its file holds. The format is told by the file's first bytes."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from pandas.io.common import get_handle, infer_compression  # type: ignore[import-not-found]

from lamperti.data.columns import some
from lamperti.files.grids import Sheet, Text
from lamperti.files.tables import NoTable, Table, find_table, fold, frame_table
from lamperti.runtime.errors import DataError

MAX_BYTES = 1_000_000_000
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls
_NOTES = ("readme", "notes", "info", "about", "metadata", "documentation")


def open_table(path: str | Path, wanted: str | None, decimal: str | None, sheet: str | None) -> Table:
    raw = _contents(path)
    if raw.startswith(_WORKBOOKS):
        return _from_workbook(raw, wanted, sheet)
    if sheet is not None:
        raise DataError("is not a workbook, so it has no sheets. Leave out --sheet.")
    if raw.startswith(b"PAR1") and b"\0" in raw:
        if not find_spec("pyarrow"):
            raise DataError('is a Parquet file. To read it, install the extra: pip install "lamperti[parquet]".')
        with _reading("Parquet"):
            frame = pd.read_parquet(io.BytesIO(raw))
        return frame_table(frame)
    if b"\0" in raw:
        raise DataError("is not UTF-8 text, a workbook or Parquet (is it UTF-16?). Save it as CSV in UTF-8.")
    return find_table(Text(raw, decimal), wanted)


def _contents(path: str | Path) -> bytes:
    """The file is opened here, since pandas would fetch a path that looks like a URL."""
    with (
        _reading(),
        nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).expanduser().open("rb") as file,
        get_handle(file, "rb", compression=infer_compression(str(path), "infer"), is_text=False) as opened,
    ):
        raw: bytes = opened.handle.read(MAX_BYTES + 1)
    if len(raw) > MAX_BYTES:
        raise DataError(f"is over the limit of {MAX_BYTES // 10**6:,} MB. Load it in Python and pass the array.")
    return raw


@contextmanager
def _reading(kind: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each engine and each kind of archive has its own classes
        cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        problem = f" as {kind} ({cause}). Save it again, or as CSV." if kind else f": {cause}."
        raise DataError(f"cannot be read{problem}") from None


def _from_workbook(raw: bytes, wanted: str | None, sheet: str | None) -> Table:
    with _reading("an Excel or OpenDocument workbook"):
        book = pd.ExcelFile(io.BytesIO(raw), engine="calamine")
    names = [str(name) for name in book.sheet_names]

    def table(name: str) -> Table:
        with _reading("a workbook"):
            frame = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
        return find_table(Sheet(frame), wanted)

    with book:
        if sheet is not None:
            return table(names[find_name(names, sheet, "sheets", "--sheet")])
        found = {}
        for name in [name for name in names if fold(name) not in _NOTES] or names:
            with suppress(NoTable):
                found[name] = table(name)
    if len(found) > 1:
        raise DataError(f"several sheets hold numbers: {listed(list(found))}. Pick one with --sheet.")
    if not found:
        raise DataError(f"no sheet holds a column of numbers. The sheets are {listed(names)}; pick one with --sheet.")
    return next(iter(found.values()))


def find_name(names: list[str], name: str, what: str, flag: str) -> int:
    """By name, whatever its case and spacing, or by number from 1."""
    every = range(len(names))
    found = (
        [j for j in every if names[j] == name]
        or [j for j in every if fold(names[j]) == fold(name)]
        or [j for j in every if str(j + 1) == name]
    )
    if len(found) != 1:
        raise DataError(
            f"{len(found) or 'no'} {what} are named {name!r}. The {what} are {listed(names)}; "
            f"give {flag} a name, or a number from 1."
        )
    return found[0]


def listed(names: list[str]) -> str:
    return some([*map(repr, names[:20])], len(names))
