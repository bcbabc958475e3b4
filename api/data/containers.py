"""What the user holds: one series or several, in lists, arrays, frames or files."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lamperti.data.columns import is_pandas, is_polars, is_sequence, some
from lamperti.data.timing import as_index, holds_dates
from lamperti.runtime.errors import DataError

SKIPPED = "lamperti.skipped"  # in Series.attrs: how many of a file's rows were dropped, and how many are left
UNREAD = "lamperti.unread"  # likewise: what is wrong with the column that should have given the times
_TIMES = ("time", "times", "timestamp")


class Unpacked(NamedTuple):
    """One series."""

    values: Any
    name: str | None = None
    labels: Any = None  # its index or dates
    skipped: int = 0  # rows that its file's reader dropped
    unread: str = ""  # why that found no times


class Member(NamedTuple):
    key: Any  # None in a list
    data: Any
    dt: Any
    times: Any


def unpacked(data: Any) -> Unpacked:
    if isinstance(data, np.ndarray):
        return Unpacked(data)
    if isinstance(data, Unpacked):
        return data
    if isinstance(data, str | os.PathLike):
        from lamperti.files.series import read_series

        try:
            data = read_series(os.fspath(data))
        except DataError as error:
            hint = " In Python, these flags are arguments of lp.read_series." if " --" in str(error) else ""
            raise DataError(f"{error}{hint}") from None
    if is_pandas(data, "Series"):
        skipped, rows = data.attrs.get(SKIPPED, (0, 0))  # a slice inherits the count, but not the rows
        name = None if data.name is None else str(data.name)
        return Unpacked(data, name, data.index, skipped * (rows == len(data)), data.attrs.get(UNREAD, ""))
    if is_pandas(data, "DataFrame"):
        return _from_frame(list(data.items()), data.index, "dict(frame)")
    if is_polars(data, "DataFrame"):
        return _from_frame(list(data.to_dict().items()), None, "frame.to_dict()")
    return Unpacked(data, (data.name or None) if is_polars(data, "Series") else None)


def without_missing(series: Any) -> Any:
    """A pandas Series whose missing rows take no time, and are still counted."""
    kept = series.dropna()
    kept.attrs[SKIPPED] = (unpacked(series).skipped + len(series) - len(kept), len(kept))
    return kept


def _from_frame(columns: list[tuple[Any, Any]], index: Any, as_dict: str) -> Unpacked:
    def listed(which: list[int]) -> str:
        return some([str(columns[j][0]) for j in which[:8]], len(which))

    dated = [j for j, (_, column) in enumerate(columns) if len(columns) > 1 and holds_dates(column)]
    others = [j for j in range(len(columns)) if j not in dated]
    numeric = [j for j in others if np.asarray(columns[j][1][:1]).dtype.kind in "iuf"] or others
    if len(dated) > 1:
        raise DataError(f"data has several columns of dates ({listed(dated)}). Keep one, beside the values.")
    if len(numeric) != 1:
        raise DataError(
            f"data has {len(numeric)} columns of values ({listed(numeric)}). Select one column, with its times as "
            f"times= unless it is indexed by dates. To fit all of them as independent series, pass {as_dict}."
        )
    name, values = columns[numeric[0]]
    if dated and not is_pandas(index, "DatetimeIndex", "PeriodIndex"):
        index = as_index(columns[dated[0]][1])
    return Unpacked(values, str(name), index)


def several(data: Any, dt: Any, times: Any) -> list[Member] | None:
    """The series, each with its own dt and times; None if `data` is a single one."""
    if getattr(data, "_fields", None) == ("values", "times"):  # as `simulate` returns with sampling=
        data, times = data.values, data.times if dt is None and times is None else times
    keys: list[Any]
    if isinstance(data, Mapping):
        keys, series = _from_mapping(data)
    elif isinstance(data, np.ndarray) and data.ndim == 2 and data.shape[1] > 1:
        keys, series = [None] * len(data), list(data)
        _check_rows(data, times)
    elif isinstance(data, list | tuple) and data and (_is_file(data[0]) or is_sequence(data[0])):
        keys, series = [None] * len(data), list(data)
        if all(isinstance(row, list | tuple) and len(row) == len(data[0]) for row in data):
            if len(data[0]) <= 1:
                return None
            _check_rows(np.array(data, dtype=object), times)
    else:
        return None
    if not series:
        raise DataError("data holds no series.")
    if times is None and not isinstance(data, Mapping):
        _check_for_times(series)
    return list(map(Member, keys, series, _shared("dt", dt, keys, series), _shared("times", times, keys, series)))


def _is_file(thing: Any) -> bool:
    named = isinstance(thing, str) and (os.path.isfile(thing) or os.path.splitext(thing)[1][1:].isalpha())
    return named or isinstance(thing, os.PathLike)


def _from_mapping(data: Mapping[Any, Any]) -> tuple[list[Any], list[Any]]:
    """A frame's dict may hold its dates, which then serve all the others."""
    dated = [key for key, column in data.items() if is_sequence(column) and holds_dates(column)]
    if len(dated) == 1:
        keys, dates = [key for key in data if key != dated[0]], as_index(data[dated[0]])
        if uneven := [key for key in keys if not is_sequence(data[key]) or len(data[key]) != len(dates)]:
            raise DataError(f"series {uneven[0]!r} must have a value for each of the {len(dates)} dates.")
        return keys, [Unpacked(data[key], labels=dates) for key in keys]
    if named := [key for key in data if key == "t" or str(key).lower() in _TIMES]:
        raise DataError(f"data has the key {named[0]!r}. Give times as times=, or the series another name.")
    return list(data), list(data.values())


@np.errstate(all="ignore")
def _check_rows(table: NDArray[Any], times: Any) -> None:
    """Rows are paths in what `simulate` returns, but in a table of data they are dates."""
    count, length = table.shape
    if count == 1 or (count != length and is_sequence(times) and len(times) == length):
        return
    if isinstance(times, np.ndarray) and times.shape == table.shape:
        return
    try:
        corner = table[:200, :200].astype(float)
    except (TypeError, ValueError):
        paths = length > count
    else:
        down, along = np.diff(corner, axis=0), np.diff(corner, axis=1)
        paths = length > count or bool((table[:, 0] == table[0, 0]).all())
        if paths and count >= 8:
            sizes = [np.nansum(np.abs(moves)) / moves.size for moves in (down, along)]
            paths = sizes[0] > 0.5 * sizes[1] and not (length < count and (down > 0).all(axis=0).any())
    if not paths:
        raise DataError(
            f"data has shape {table.shape}, which does not say where the series are. For times beside values, pass "
            "data[:, 1] and times=data[:, 0]; for a series in each row, list(data); for one in each column, "
            "list(data.T). Make nested lists an array first."
        )


@np.errstate(all="ignore")
def _check_for_times(series: list[Any]) -> None:
    """[times, values] is not two series."""
    if not 2 <= len(series) <= 4:
        return
    try:
        arrays = [np.asarray(one) for one in series]
        moves = np.diff(np.array([one[:1000] for one in arrays], dtype=float))
    except (TypeError, ValueError, IndexError):
        return  # the lengths differ, or there is another mistake to report
    if moves.ndim != 2 or moves.shape[1] < 4 or len(set(map(len, arrays))) > 1:
        return
    rising = (moves > 0).all(axis=1)
    for k in np.flatnonzero(rising):
        if (moves.shape[1] > 10 and not rising.all()) or np.ptp(moves[k]) < 1e-6 * moves[k, 0]:
            raise DataError(
                f"series {k} only rises, as times do. Give times as times=; if it is a series of values, "
                "pass dict(enumerate(data))."
            )


def _shared(what: str, given: Any, keys: list[Any], series: list[Any]) -> list[Any]:
    """`dt` or `times` for each series, from one for all or one for each."""
    count = len(series)
    if isinstance(given, Mapping):
        wanted = [position if key is None else key for position, key in enumerate(keys)]
        if set(given) != set(wanted):
            raise DataError(f"{what} must have the keys of the series: {some([*map(repr, wanted[:8])], count)}.")
        return [given[key] for key in wanted]
    if not is_sequence(given) or is_pandas(given, "Index"):
        return [given] * count
    if not (isinstance(given, list | tuple) and any(map(is_sequence, given))) and getattr(given, "ndim", 1) == 1:
        if what == "times" or len(given) != count:
            return [given] * count
        if count > 1 and all(is_sequence(one) and len(one) == count + 1 for one in series):
            raise DataError(f"dt may hold a step for each transition or for each series. Give {count} rows of steps.")
    if len(given) != count:
        raise DataError(f"{what} has {len(given)} entries for {count} series. Give one for all, or one for each.")
    return list(np.asarray(given) if is_pandas(given, "DataFrame") else given)
