"""The door for data: whatever the user holds becomes finite floats, oldest first, and positive steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from lamperti.data.columns import as_column, as_numbers, is_pandas, locate, locate_all, some
from lamperti.data.containers import several, unpacked
from lamperti.data.timing import collapse, in_order, in_years, read_clock, read_timing, spans
from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.errors import DataError
from lamperti.runtime.steps import Steps

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Observations", "Panel", "Repeated", "gaps_between", "in_years", "joined", "observe"]

Repeated = Literal["error", "last"]


@dataclass(frozen=True)
class Observations:
    """One series, ready for a likelihood."""

    values: Floats  # an own contiguous copy: oldest first, finite, at least 2
    dt: float | Floats  # a float when all steps are equal, else one positive step per transition
    dropped: int  # missing values, and a file's rows that held no observation
    timing: str  # where the steps come from and their unit, for the summary
    name: str | None
    superseded: int = 0  # values that gave way to a later one with the same time stamp
    labels: Any = field(default=None, repr=False)  # the input's dates or index
    rows: Integers | None = field(default=None, repr=False)  # input positions, unless 0, 1, 2, ...
    timed: bool = True  # whether any times were given; if not, `observe` counts rows instead

    @property
    def parts(self) -> tuple[Observations, ...]:
        """The independent series."""
        return (self,)

    @property
    def n_transitions(self) -> int:
        return len(self.values) - len(self.parts)

    @cached_property
    def steps(self) -> Steps:
        return Steps.along(self.values, self.dt)

    def index(self) -> pd.Index[Any]:
        """A label for each value: its date, index label or original position."""
        import pandas as pd

        rows = pd.RangeIndex(len(self.values)) if self.rows is None else pd.Index(self.rows)
        return rows if self.labels is None else pd.Index(self.labels)[rows.to_numpy()]

    def step_index(self) -> pd.Index[Any]:
        """A label for each step, which is that of its end."""
        return self.index()[1:]

    def label(self, i: int) -> str:
        """How the user would find values[i]: its date, index label or original position."""
        return locate(self.labels, range(len(self.values))[i] if self.rows is None else self.rows[i])

    def start_of(self, step: int) -> int:
        """Where in `values` this step starts; it ends at the next."""
        return step

    def retimed(self, dt: float | Floats, timing: str) -> Observations:
        return replace(self, dt=dt, timing=timing)

    def require_inside(self, lower: float, upper: float) -> None:
        """Raise DataError unless every value lies strictly between the two."""
        if (lower == -np.inf or lower < self.values.min()) and (upper == np.inf or self.values.max() < upper):
            return
        bad = np.flatnonzero((self.values <= lower) | (self.values >= upper))
        found = some([f"{self.values[i]:g} at {self.label(i)}" for i in bad[:5]], len(bad))
        raise DataError(
            f"{len(bad)} of {len(self.values)} values {'lies' if len(bad) == 1 else 'lie'} on or outside the "
            f"boundary of the model's domain ({lower:g}, {upper:g}): {found}. Choose a model whose domain "
            "holds them, shift or rescale the series, or mark them as missing (NaN)."
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "steps"}


@dataclass(frozen=True)
class Panel(Observations):
    """Several independent series, made by `joined`. `values` has them end to end; no step leads from one to another."""

    _parts: tuple[Observations, ...] = field(default=(), repr=False)

    @property
    def parts(self) -> tuple[Observations, ...]:
        return self._parts

    @cached_property
    def keys(self) -> Sequence[str | int]:
        return _keys([part.name for part in self.parts])

    @cached_property
    def _firsts(self) -> Integers:
        """Where each series starts in `values`."""
        return np.cumsum([0, *(len(part.values) for part in self.parts[:-1])])

    @cached_property
    def steps(self) -> Steps:
        return Steps(np.delete(self.values, self._firsts - 1), np.delete(self.values, self._firsts), self.dt)

    def index(self) -> pd.Index[Any]:
        import pandas as pd

        first, *others = (part.index().to_flat_index() for part in self.parts)
        series = pd.Index(self.keys).repeat([len(part.values) for part in self.parts])
        return pd.MultiIndex.from_arrays([series.rename("series"), first.append(others)])

    def step_index(self) -> pd.Index[Any]:
        return self.index().delete(self._firsts)

    def label(self, i: int) -> str:
        i = range(len(self.values))[i]
        k = int(np.searchsorted(self._firsts, i, "right")) - 1
        return f"{self.parts[k].label(i - self._firsts[k])} of series {self.keys[k]!r}"

    def start_of(self, step: int) -> int:
        return step + int(np.searchsorted(self._firsts - np.arange(len(self.parts)), step, "right")) - 1

    def retimed(self, dt: float | Floats, timing: str) -> Observations:
        cuts = self._firsts[1:] - np.arange(1, len(self.parts))
        each: Sequence[Any] = np.split(dt, cuts) if isinstance(dt, np.ndarray) else [dt] * len(self.parts)
        return joined([part.retimed(own, timing) for part, own in zip(self.parts, each, strict=True)])


def joined(parts: Sequence[Observations]) -> Observations:
    """Independent series as the data of one fit."""
    if len(parts) == 1:
        return parts[0]
    keys, timed = _keys([part.name for part in parts]), [part.timed for part in parts]
    if any(timed) and not all(timed):
        raise DataError(f"series {keys[timed.index(False)]!r} has no times, but others do. Give them for all or none.")
    values, dt = np.concatenate([part.values for part in parts]), parts[0].dt
    if not all(isinstance(part.dt, float) and part.dt == dt for part in parts):
        dt = collapse(np.concatenate([part.steps.durations for part in parts]))
    ends = np.cumsum([len(part.values) for part in parts]).tolist()
    timings = list(dict.fromkeys(part.timing for part in parts))
    return Panel(
        values,
        dt,
        dropped=sum(part.dropped for part in parts),
        timing="; ".join(timings[:3]) + "; ..." * (len(timings) > 3),
        name=f"{len(parts):,} series" + ("" if keys[0] == 0 else f" ({some([*map(str, keys[:5])], len(keys))})"),
        superseded=sum(part.superseded for part in parts),
        timed=timed[0],
        _parts=tuple(replace(p, values=values[end - len(p.values) : end]) for p, end in zip(parts, ends, strict=True)),
    )


def _keys(names: list[Any]) -> Sequence[str | int]:
    """Series go by their names if those tell them apart, and else by their positions."""
    return names if len({*names, None}) > len(names) else range(len(names))


def observe(
    data: Any, dt: Any = None, times: Any = None, repeated: Repeated = "error", *, need_times: bool = True
) -> Observations:
    """Check and copy one series or several. The steps come from `dt`, from `times`, or from a series' own dates."""
    if repeated not in ("error", "last"):
        raise DataError(f'repeated must be "error" or "last", not {repeated!r}.')
    if dt is not None and times is not None:
        raise DataError("Both dt= and times= were given. Give one: the times already fix the steps.")
    if (members := several(data, dt, times)) is None:
        return _one(data, dt, times, repeated, need_times)
    parts = []
    for position, (key, series, own_dt, own_times) in enumerate(members):
        try:
            part = _one(series, own_dt, own_times, repeated, need_times)
        except DataError as error:
            raise DataError(f"series {position if key is None else key!r}: {error}") from None
        parts.append(part if key is None else replace(part, name=str(key)))
    return joined(parts)


def _one(data: Any, dt: Any, times: Any, repeated: Repeated, need_times: bool) -> Observations:
    data, name, index, skipped, unread = unpacked(data)
    values = as_numbers(as_column(data, "data"), "data", index)
    clock, labels = read_clock(times, index, len(values), order_only=dt is not None)
    timed = dt is not None or clock is not None
    if not timed and need_times:
        raise DataError(
            "The time between observations is unknown. Give dt= (1/12 for monthly data, in years), times=, "
            "or a Series indexed by dates (command line: --dt or --time-column). For IOML and PFML, sampling= will do."
            + f" The file's {unread}"
            * bool(unread)
        )
    rows, total = _present(values, labels), len(values)
    present = total if rows is None else len(rows)
    steps, timing = read_timing(dt, clock, total)
    if rows is not None and steps is not None:
        steps = spans(steps, rows)
    if clock is not None:
        rows, steps = in_order(clock, rows, steps, labels, repeated)

    if rows is not None:
        values = values[rows]
    values = values.astype(np.float64, order="C", copy=rows is None and not isinstance(data, list | tuple))
    dropped, superseded = skipped + total - present, present - len(values)
    return Observations(values, collapse(steps), dropped, timing, name, superseded, labels, rows, timed)


def gaps_between(times: Any) -> Floats:
    """The positive gaps between time stamps, or between the dates that index a Series."""
    if is_pandas(times, "Series", "DataFrame") and is_pandas(times.index, "DatetimeIndex", "PeriodIndex"):
        times = times.index
    return observe(np.zeros(len(as_column(times, "times"))), times=times, repeated="last").steps.durations


def _present(values: NDArray[Any], labels: Any) -> Integers | None:
    """The rows that hold a value; None when all do."""
    finite = np.isfinite(values)
    rows = None if finite.all() else np.flatnonzero(finite)
    if rows is not None and len(infinite := np.flatnonzero(np.isinf(values))):
        raise DataError(f"data is infinite at {locate_all(labels, infinite)}. Correct it, or mark it as missing (NaN).")
    if (count := len(values if rows is None else rows)) < 2:
        raise DataError(f"At least 2 observations are needed, but data has {count} not missing.")
    return rows
