"""From the user's times, dates or steps to the order of the rows and the time between them."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lamperti.data.columns import as_column, as_numbers, is_pandas, is_polars, is_sequence, locate, locate_all
from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.errors import DataError

YEAR = np.timedelta64(31_557_600, "s")  # 365.25 days
_YEARS, _OWN = "in years of 365.25 days", "in your own unit of time"
_EQUAL_STEPS = 1e-8  # relative; rounding spreads the gaps of ten million float times by 4e-9


def in_years(spans: Any, what: str = "dt") -> Floats:
    """Numbers as they are, and timedeltas in years."""
    array = _durations(as_column(spans, what))
    if array.dtype == np.dtype("m8"):
        raise DataError(f'{what} has no unit. Give one, as in numpy.timedelta64(1, "D").')
    remedy = "Give a number, such as 1/12 without quotes, or a timedelta."
    years: Floats = array / YEAR if array.dtype.kind == "m" else as_numbers(array, what, None, remedy).astype(float)
    return years


def read_timing(dt: Any, clock: Any, n: int) -> tuple[Any, str]:
    """The steps between the n rows, or None if the clock gives them; and how they are measured, in words."""
    if dt is None and clock is None:
        return 1.0, "no times were given, so the unit of time is that of the law"
    if dt is None:
        source = "calendar gaps" if clock.dtype.kind == "M" else "gaps between the given times"
        return None, f"{source}, {_YEARS if clock.dtype.kind in 'mM' else _OWN}"
    if isinstance(dt, float) and 0 < dt < np.inf:
        return float(dt), f"dt = {dt:.6g}, {_OWN}"
    given = as_column(dt if (each := is_sequence(dt)) else [dt], "dt")
    steps = in_years(given)
    if each and len(steps) != n - 1:
        raise DataError(
            f"dt has {len(steps)} steps, but {n} observations make {n - 1} transitions. Give one number, "
            "one step per transition, or times= with one entry per observation."
        )
    if len(bad := np.flatnonzero(~(np.isfinite(steps) & (steps > 0)))):
        which = f"dt[{bad[0]}]" if each else "dt"
        raise DataError(f"{which} is {steps[bad[0]]:g}. Give a positive, finite time between observations.")
    unit = _YEARS if given.dtype.kind == "m" or isinstance(given[0], datetime.timedelta) else _OWN
    return (steps, f"the steps given as dt, {unit}") if each else (float(steps[0]), f"dt = {steps[0]:.6g}, {unit}")


def read_clock(times: Any, index: Any, n: int, order_only: bool) -> tuple[Any, Any]:
    """One number, datetime64 or timedelta64 per row (None if there are no times), and the rows' labels."""
    if times is None:
        return (None if index is None else _dates(index, order_only)) or (None, index)
    if is_polars(times, "Series") and holds_dates(times):
        times = as_index(times)
    clock = times if is_pandas(times, "Series", "Index") else as_column(times, "times")
    if len(clock) != n:
        raise DataError(f"times has {len(clock)} entries for {n} observations. Give one time for each.")
    plain = isinstance(clock.dtype, np.dtype) and clock.dtype.kind in "iufmM"
    if not plain and (dates := _dates(clock, order_only)):
        return dates
    clock = _durations(np.asarray(clock))
    if clock.dtype.kind == "M":
        unit = np.dtype(f"M8[{np.datetime_data(clock.dtype)[0]}]")  # pandas takes no multiple of one
        clock = clock.astype(np.promote_types(unit, "M8[D]"), copy=False)  # months and years differ in length
        return clock, clock
    if clock.dtype == np.dtype("m8"):
        clock = in_years(clock, "times")
    if clock.dtype.kind != "m":
        clock = as_numbers(clock, "times", None, "Give numbers, or dates like 2024-01-31.")
        clock = clock.astype(np.float64 if clock.dtype.kind == "f" else np.int64, copy=False)
    return clock, index


def holds_dates(column: Any) -> bool:
    """Judged by its first entries."""
    if not (isinstance(column, np.ndarray | list | tuple) or is_pandas(column, "Series", "Index")):
        return is_polars(column, "Series") and holds_dates(column.head(3).to_list())
    for item in column.iloc[:3] if is_pandas(column, "Series") else column[:3]:
        if isinstance(item, str):
            from lamperti.files.dates import is_date

            if is_date(item.strip()):
                return True
        elif isinstance(item, datetime.date | np.datetime64) or is_pandas(item, "Period"):
            return True
    return False


def as_index(column: Any) -> Any:
    """A column of dates as a pandas index."""
    import pandas as pd

    if not is_polars(column, "Series"):
        return pd.Index(column)
    index, zone = pd.Index(column.to_numpy()), getattr(column.dtype, "time_zone", None)
    return pd.DatetimeIndex(index, tz="UTC").tz_convert(zone) if zone else index


def _dates(stamps: Any, order_only: bool) -> tuple[Any, Any] | None:
    """The stamps as datetime64 in UTC, and as labels, which keep their zone; None if they are not dates."""
    import pandas as pd

    index = stamps if isinstance(stamps, pd.Index) else pd.Index(stamps)
    if isinstance(index, pd.MultiIndex):  # so that stacked series, by name and date, are not taken for one
        levels = [k for k, level in enumerate(index.levels) if isinstance(level, pd.DatetimeIndex | pd.PeriodIndex)]
        if not levels:
            return None
        index = index.get_level_values(levels[-1])
    if index.dtype.kind in "iufmb":
        return None
    if isinstance(index, pd.CategoricalIndex):
        index = pd.Index(np.asarray(index))
    if index.dtype == object and (kind := pd.api.types.infer_dtype(index)) != "string":
        if kind not in ("date", "datetime", "datetime64", "period"):
            return None
        index = pd.PeriodIndex(index) if kind == "period" else pd.to_datetime(index, utc=True, errors="coerce")
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if index.dtype.kind == "M":
        index = pd.DatetimeIndex(index)  # it may be held by Arrow
    if not isinstance(index, pd.DatetimeIndex):
        from lamperti.files.dates import parse_labels

        if (parsed := parse_labels(index, order_only)) is None:
            return None
        index = parsed
    if index.tz is None:
        return (index.to_numpy(),) * 2
    return index.tz_convert(None).to_numpy(), index


def _durations(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "O" and all(isinstance(item, datetime.timedelta) for item in array):
        return np.array([getattr(item, "asm8", None) or np.timedelta64(item) for item in array])
    if array.dtype in ("m8[Y]", "m8[M]"):
        return np.asarray(array.astype("m8[M]").astype(np.int64) * (YEAR // 12))
    return array


def spans(steps: float | Floats, rows: Integers) -> Floats:
    """From each of these rows to the next."""
    if isinstance(steps, np.ndarray):
        return np.add.reduceat(steps[: rows[-1]], rows[:-1])
    gaps = _gaps(rows)
    gaps *= steps
    return gaps


def _gaps(stamps: NDArray[Any]) -> Floats:
    """Subtracted in the stamps' own type, which keeps every digit, and with no array but the result."""
    gaps, dated = np.empty(len(stamps) - 1), stamps.dtype.kind in "mM"
    ticks = stamps.view(np.int64) if dated else stamps
    np.subtract(ticks[1:], ticks[:-1], out=gaps)
    if dated:
        unit, count = np.datetime_data(stamps.dtype)
        gaps /= YEAR / np.timedelta64(count, unit)  # type: ignore[call-overload]
    return gaps


def in_order(clock: Any, rows: Any, steps: Any, labels: Any, repeated: str) -> tuple[Any, Any]:
    """The rows oldest first, one per time stamp, and their steps: the given ones, or else the gaps."""
    stamps = clock if rows is None else clock[rows]
    if len(bad := np.flatnonzero(~np.isfinite(stamps))):
        found = locate_all(None, bad if rows is None else rows[bad])
        raise DataError(f"The time is missing or infinite at {found}. Fill it in, or drop the observation.")
    gaps = _gaps(stamps)
    if gaps.min() > 0:
        return rows, gaps if steps is None else steps
    rows = np.arange(len(clock)) if rows is None else rows
    steps = np.abs(gaps) if steps is None else np.broadcast_to(steps, gaps.shape)
    if (gaps < 0).sum() > (gaps > 0).sum():
        rows, gaps, steps = rows[::-1], -gaps[::-1], steps[::-1]
    if len(bad := np.flatnonzero(gaps < 0)):
        first, second = (locate(labels, row, position=True) for row in sorted(rows[bad[0] : bad[0] + 2]))
        raise DataError(
            f"The times are out of order: {second} follows {first}. Correct the time, or sort the rows "
            "(Series.sort_index). If several series are stacked here, give them as a dict."
        )
    moves = gaps > 0
    if not moves.any():
        raise DataError("All observations have the same time stamp. Give each its own time.")
    if repeated == "error" and not moves.all():
        raise DataError(
            f"The time stamp repeats its neighbour's at {locate_all(labels, rows[1:][~moves], position=True)}. "
            'To keep the last value of each, pass repeated="last" (command line: --repeated last).'
        )
    return rows[np.append(moves, True)], steps[moves]


def collapse(steps: float | Floats) -> float | Floats:
    if isinstance(steps, float):
        return steps
    low, high = float(steps.min()), float(steps.max())
    if high - low > _EQUAL_STEPS * low:
        return steps
    return low if low == high else float(steps.mean())
