"""The door for data: whatever the user holds becomes finite floats, oldest first, and positive steps."""

import datetime
import sys
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.errors import DataError
from lamperti.runtime.steps import Steps

if TYPE_CHECKING:
    import pandas as pd

YEAR = np.timedelta64(31_557_600, "s")  # 365.25 days
_EQUAL_STEPS = 1e-8  # relative; rounding spreads the gaps of ten million float times by 4e-9
_KINDS = {"b": "booleans", "c": "complex numbers", "U": "text", "S": "text", "T": "text", "M": "dates"}

Repeated = Literal["error", "last"]


@dataclass(frozen=True)
class Observations:
    """One series, ready for a likelihood."""

    values: Floats  # an own contiguous copy: oldest first, finite, at least 2
    dt: float | Floats  # a float when all steps are equal, else one positive step per transition
    dropped: int  # missing values
    timing: str  # where the steps come from, for the summary
    name: str | None
    superseded: int = 0  # values that gave way to a later one with the same time stamp
    labels: Any = field(default=None, repr=False)  # the input's dates or index
    rows: Integers | None = field(default=None, repr=False)  # input positions, unless 0, 1, 2, ...
    timed: bool = True  # whether any times were given; if not, `observe` counts rows instead

    @property
    def n_transitions(self) -> int:
        return len(self.values) - 1

    @cached_property
    def steps(self) -> Steps:
        return Steps.along(self.values, self.dt)

    def index(self) -> "pd.Index[Any]":
        """A label for each value: its date, index label or original position."""
        import pandas as pd

        rows = pd.RangeIndex(len(self.values)) if self.rows is None else pd.Index(self.rows)
        return rows if self.labels is None else pd.Index(self.labels)[rows.to_numpy()]

    def step_index(self) -> "pd.Index[Any]":
        """A label for each step, which is that of its end."""
        return self.index()[1:]

    def label(self, i: int) -> str:
        """How the user would find values[i]: its date, index label or original position."""
        return _label(self.labels, range(len(self.values))[i] if self.rows is None else self.rows[i])

    def require_inside(self, lower: float, upper: float) -> None:
        """Raise DataError unless every value lies strictly between the two."""
        if lower < self.values.min() and self.values.max() < upper:
            return
        bad = np.flatnonzero((self.values <= lower) | (self.values >= upper))
        found = _some([f"{self.values[i]:g} at {self.label(i)}" for i in bad[:5]], len(bad))
        raise DataError(
            f"{len(bad)} of {len(self.values)} values {'lies' if len(bad) == 1 else 'lie'} on or outside the "
            f"boundary of the model's domain ({lower:g}, {upper:g}): {found}. Choose a model whose domain "
            "holds them, shift or rescale the series, or mark them as missing (NaN)."
        )


def observe(
    data: Any, dt: Any = None, times: Any = None, repeated: Repeated = "error", *, need_times: bool = True
) -> Observations:
    """Check and copy a series. Its steps come from `dt`, from `times`, or from the dates of its index."""
    if repeated not in ("error", "last"):
        raise DataError(f'repeated must be "error" or "last", not {repeated!r}.')
    if dt is not None and times is not None:
        raise DataError("Both dt= and times= were given. Give one: the times already fix the steps.")
    values = _column(data, "data")
    labels, name = None, None
    if _is_pandas(data, "Series", "DataFrame"):
        labels, name = data.index, data.name if data.ndim == 1 else data.columns[0]
    values = _numbers(values, "data", labels)
    clock, labels = _clock(times, labels, len(values), order_only=dt is not None)
    timed = dt is not None or clock is not None
    if not timed and need_times:
        raise DataError(
            "The time between observations is unknown. Give dt= (1/12 for monthly data, in years), times=, "
            "or a Series indexed by dates (command line: --dt or --time-column). For IOML and PFML, sampling= will do."
        )
    dt = dt if timed else 1.0

    rows = _present(values, labels)
    present = len(values if rows is None else rows)
    steps: Any = None if dt is None else _given_steps(dt, len(values))
    if dt is None:
        source = {"M": "calendar gaps", "m": "gaps between the given times"}.get(clock.dtype.kind)
        timing = f"{source}, in years of 365.25 days" if source else "gaps between the given times"
    else:
        timing = f"dt = {steps:.6g}" if isinstance(steps, float) else "the given steps"
        if rows is not None:
            steps = np.diff(rows) * steps if isinstance(steps, float) else _spans(steps, rows)
    if clock is not None:
        rows, steps = _in_order(clock, rows, steps, labels, repeated)

    total = len(values)
    if rows is not None:
        values = values[rows]
    shared = rows is None and not isinstance(data, list | tuple)
    values = values.astype(np.float64, order="C", copy=shared)
    name = None if name is None else str(name)
    dropped, superseded = total - present, present - len(values)
    return Observations(values, _collapse(steps), dropped, timing, name, superseded, labels, rows, timed)


def gaps_between(times: Any) -> Floats:
    """The positive gaps between time stamps, or between the dates that index a Series."""
    if _is_pandas(times, "Series", "DataFrame") and _is_pandas(times.index, "DatetimeIndex", "PeriodIndex"):
        times = times.index
    observed = observe(np.zeros(len(_column(times, "times"))), times=times, repeated="last")
    return np.broadcast_to(observed.dt, len(observed.values) - 1)


def in_years(spans: Any, what: str = "dt") -> Floats:
    """Numbers as they are, and timedeltas in years."""
    array = _durations(_column(spans, what))
    if array.dtype == np.dtype("m8"):
        raise DataError(f'{what} has no unit. Give one, as in numpy.timedelta64(1, "D").')
    years: Floats = array / YEAR if array.dtype.kind == "m" else _numbers(array, what).astype(np.float64)
    return years


def _is_pandas(thing: Any, *classes: str) -> bool:
    pandas = sys.modules.get("pandas")  # if it is not loaded, nobody holds one of its objects
    return pandas is not None and isinstance(thing, tuple(getattr(pandas, name) for name in classes))


def _column(thing: Any, what: str) -> NDArray[Any]:
    try:
        array = np.asarray(thing)
    except (TypeError, ValueError) as error:
        raise DataError(f"{what} is not a flat sequence of numbers: {error}") from None
    if isinstance(thing, np.ma.MaskedArray) and array.dtype.kind in "iufOmM":
        hole = np.array("NaT", array.dtype) if array.dtype.kind in "mM" else np.nan
        array = np.where(np.ma.getmaskarray(thing), hole, array)
    if array.ndim == 0:
        raise DataError(f"{what} must be a list, array or Series, not a {type(thing).__name__}.")
    if array.shape[1:] not in ((), (1,)):
        names = f" ({', '.join(map(str, thing.columns[:8]))})" if _is_pandas(thing, "DataFrame") else ""
        raise DataError(f"{what} has shape {array.shape}{names}, but must be one series. Select one column.")
    return array if array.ndim == 1 else array[:, 0]


def _numbers(array: NDArray[Any], what: str, labels: Any = None) -> NDArray[Any]:
    """Integers or floats, with NaN for None and pandas' NA. Copies only an array of objects."""
    if array.dtype.kind in "iuf":
        return array
    remedy = "Give real numbers, with NaN for missing values; pandas.to_numeric converts text."
    if array.dtype.kind != "O":
        raise DataError(f"{what} holds {_KINDS.get(array.dtype.kind, array.dtype)}. {remedy}")
    floats = np.full(len(array), np.nan)
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    for i, item in enumerate(array):
        try:
            if isinstance(item, str | bytes | bool | np.bool_ | np.complexfloating):
                raise TypeError
            if item is not None and item is not absent:
                floats[i] = float(item)
        except (TypeError, ValueError, OverflowError):
            raise DataError(f"{what} holds {item!r} at {_label(labels, i)}. {remedy}") from None
    return floats


def _present(values: NDArray[Any], labels: Any) -> Integers | None:
    """The rows that hold a value; None when all do."""
    finite = np.isfinite(values)
    rows = None if finite.all() else np.flatnonzero(finite)
    if rows is not None and len(infinite := np.flatnonzero(np.isinf(values))):
        raise DataError(f"data is infinite at {_listed(labels, infinite)}. Correct it, or mark it as missing (NaN).")
    if (count := len(values if rows is None else rows)) < 2:
        raise DataError(f"At least 2 observations are needed, but data has {count} not missing.")
    return rows


def _clock(times: Any, index: Any, n: int, order_only: bool) -> tuple[Any, Any]:
    """One number, datetime64 or timedelta64 per row (None if there are no times), and the rows' labels."""
    if times is None:
        return (None if index is None else _dates(index, order_only)) or (None, index)
    clock = times if _is_pandas(times, "Series", "Index") else _column(times, "times")
    if len(clock) != n:
        raise DataError(f"times has {len(clock)} entries for {n} observations. Give one time for each.")
    plain = isinstance(clock.dtype, np.dtype) and clock.dtype.kind in "iufmM"
    if not plain and (dates := _dates(clock, order_only)):
        return dates
    clock = _durations(np.asarray(clock))
    if clock.dtype.kind == "M":
        clock = clock.astype(np.promote_types(clock.dtype, "M8[D]"))  # months and years differ in length
        return clock, clock
    if clock.dtype.kind != "m":
        clock = _numbers(clock, "times")
        clock = clock.astype(np.float64 if clock.dtype.kind == "f" else np.int64, copy=False)
    return clock, index


def _dates(stamps: Any, order_only: bool) -> tuple[Any, Any] | None:
    """The stamps as datetime64, both in UTC and by the local clock; None if they are not dates."""
    import pandas as pd

    index = pd.Index(stamps)
    if isinstance(index, pd.CategoricalIndex):
        index = pd.Index(np.asarray(index))
    if index.dtype == object and (kind := pd.api.types.infer_dtype(index)) != "string":
        if kind not in ("date", "datetime", "datetime64", "period"):
            return None
        index = pd.PeriodIndex(index) if kind == "period" else pd.to_datetime(index, utc=True, errors="coerce")
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex):
        from lamperti.dates import parse_labels

        if (parsed := parse_labels(index, order_only)) is None:
            return None
        index = parsed
    local = index.tz_localize(None).to_numpy()
    return local if index.tz is None else index.tz_convert(None).to_numpy(), local


def _durations(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "O" and all(isinstance(item, datetime.timedelta) for item in array):
        return np.array([getattr(item, "asm8", None) or np.timedelta64(item) for item in array])
    if array.dtype in ("m8[Y]", "m8[M]"):
        return np.asarray(array.astype("m8[M]").astype(np.int64) * (YEAR // 12))
    return array


def _given_steps(dt: Any, n: int) -> float | Floats:
    if isinstance(dt, float) and 0 < dt < np.inf:
        return float(dt)
    single = not hasattr(dt, "__len__") or isinstance(dt, str) or getattr(dt, "ndim", 1) == 0
    steps = in_years([dt] if single else dt)
    if not single and len(steps) != n - 1:
        raise DataError(
            f"dt has {len(steps)} steps, but {n} observations make {n - 1} transitions. Give one number, "
            "one step per transition, or times= with one entry per observation."
        )
    if len(bad := np.flatnonzero(~(np.isfinite(steps) & (steps > 0)))):
        which = "dt" if single else f"dt[{bad[0]}]"
        raise DataError(f"{which} is {steps[bad[0]]:g}. Give a positive, finite time between observations.")
    return float(steps[0]) if single else steps


def _spans(steps: Floats, rows: Integers) -> Floats:
    return np.add.reduceat(steps[: rows[-1]], rows[:-1])


def _in_order(clock: Any, rows: Any, steps: Any, labels: Any, repeated: str) -> tuple[Any, Any]:
    """The rows oldest first, one per time stamp, and their steps: the given ones, or else the gaps."""
    stamps = clock if rows is None else clock[rows]
    if len(bad := np.flatnonzero(~np.isfinite(stamps))):
        found = _listed(None, bad if rows is None else rows[bad])
        raise DataError(f"The time is missing or infinite at {found}. Fill it in, or drop the observation.")
    gaps = np.diff(stamps)
    gaps = gaps / YEAR if gaps.dtype.kind == "m" else gaps.astype(np.float64, copy=False)
    if gaps.min() > 0:
        return rows, gaps if steps is None else steps
    rows = np.arange(len(clock)) if rows is None else rows
    steps = np.abs(gaps) if steps is None else np.broadcast_to(steps, gaps.shape)
    if (gaps < 0).sum() > (gaps > 0).sum():
        rows, gaps, steps = rows[::-1], -gaps[::-1], steps[::-1]
    if len(bad := np.flatnonzero(gaps < 0)):
        first, second = (_label(labels, row, position=True) for row in sorted(rows[bad[0] : bad[0] + 2]))
        raise DataError(
            f"The times are out of order: {second} follows {first}. Correct the time, or sort the rows "
            "(Series.sort_index)."
        )
    moves = gaps > 0
    if not moves.any():
        raise DataError("All observations have the same time stamp. Give each its own time.")
    if repeated == "error" and not moves.all():
        raise DataError(
            f"The time stamp repeats its neighbour's at {_listed(labels, rows[1:][~moves], position=True)}. "
            'To keep the last value of each, pass repeated="last" (command line: --repeated last).'
        )
    return rows[np.append(moves, True)], steps[moves]


def _collapse(steps: float | Floats) -> float | Floats:
    if isinstance(steps, float):
        return steps
    low, high = float(steps.min()), float(steps.max())
    if high - low > _EQUAL_STEPS * low:
        return steps
    return low if low == high else float(steps.mean())


def _label(labels: Any, row: Any, position: bool = False) -> str:
    if labels is None:
        return f"position {row}"
    if not isinstance(labels, np.ndarray):
        return f"{'index' if labels.name is None else labels.name} {labels[row]}"
    date = str(np.datetime_as_string(labels[row], unit="auto")).replace("T", " ")
    return f"{date} (position {row})" if position else date


def _listed(labels: Any, rows: Integers, position: bool = False) -> str:
    return _some([_label(labels, row, position) for row in rows[:5]], len(rows))


def _some(shown: list[str], count: int) -> str:
    return ", ".join(shown) + (f" and {count - len(shown)} more" if count > len(shown) else "")
