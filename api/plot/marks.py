"""Marks whose number, and so the file's size, does not grow with the data."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.data.observations import Observations
from lamperti.plot.canvas import DATA, DOTS, GUIDE
from lamperti.plot.smoothing import bandwidth
from lamperti.runtime.arrays import Flags, Floats, Integers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = 1000  # across a panel; print shows no more
_BREAK = 50  # times the usual gap; no line is drawn across a longer one
_NIGHT = (2, 96)  # hours: the least that is one, and the most that is usual


def time_axis(axes: Axes, index: pd.Index[Any]) -> tuple[Any, str]:
    """The places of an index's entries along the axis, and what to call them."""
    from matplotlib import dates

    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if isinstance(index, pd.DatetimeIndex):
        locator: Any = dates.AutoDateLocator(index.tz, minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, index.tz))  # type: ignore[no-untyped-call]
        return index.to_numpy(f"M8[{index.unit}]"), ""
    if isinstance(index, pd.TimedeltaIndex):
        return (index / pd.Timedelta(days=1)).to_numpy(), "days"
    if pd.api.types.is_float_dtype(index):
        return index.to_numpy(float), "time"
    return index.to_numpy(float) if pd.api.types.is_integer_dtype(index) else np.arange(len(index)), "observation"


def spread(length: int, count: int) -> Integers:
    """At most `count` positions, evenly from the first to the last."""
    return np.unique(np.linspace(0, length - 1, count).round().astype(int))


def extremes(y: Floats, columns: int = _COLUMNS) -> Integers:
    """The positions of the ends, and of the least and greatest in each column: enough to draw the same line."""
    if len(y) <= 3 * columns:
        return np.arange(len(y))
    size = -(-len(y) // columns)
    blocks = np.pad(y, (0, -len(y) % size), "edge").reshape(-1, size)
    firsts = size * np.arange(len(blocks))
    return np.unique([0, len(y) - 1, *firsts + blocks.argmin(axis=1), *firsts + blocks.argmax(axis=1)])


def trace(axes: Axes, index: pd.Index[Any], y: Floats, **style: Any) -> str:
    """Draws values in time, and returns the axis's name. Labels that are no clock give way to positions."""
    if isinstance(index, pd.MultiIndex) or not index.is_monotonic_increasing:
        index = pd.RangeIndex(len(index))
    (times, name), kept = time_axis(axes, index), extremes(y)
    gaps = np.diff(times[kept])
    breaks = 1 + np.flatnonzero(gaps > _BREAK * np.quantile(gaps, 0.9)) if len(gaps) else kept[:0]
    axes.plot(np.insert(times[kept], breaks, times[kept[breaks]]), np.insert(y[kept], breaks, np.nan), **DATA | style)
    axes.margins(x=0.01)
    return name


def trace_sessions(axes: Axes, index: pd.Index[Any], y: Floats, **style: Any) -> str:
    """As `trace`, but if a market's nights would take much of the axis, they are cut out."""
    if not (isinstance(index, pd.DatetimeIndex) and index.is_monotonic_increasing and len(index) > 1):
        return trace(axes, index, y, **style)
    gaps = np.diff(((index - index[0]) / pd.Timedelta(hours=1)).to_numpy())
    nights = gaps > max(_BREAK * np.quantile(gaps, 0.9), _NIGHT[0])
    if not 3 * gaps[nights].sum() > gaps.sum() > gaps[nights].sum() or np.median(gaps[nights]) > _NIGHT[1]:
        return trace(axes, index, y, **style)
    hours, opens = np.append(0, np.cumsum(gaps * ~nights)), np.flatnonzero(np.append(True, nights))
    trace(axes, pd.Index(hours), y, **style)
    for hour in hours[opens[1:]] if len(opens) <= 30 else ():
        axes.axvline(hour, **GUIDE)
    marks = np.linspace(0, hours[-1], 4 if len(opens) == 2 else 5, endpoint=False)
    ticks = np.searchsorted(hours, marks, "right") - 1
    nearest = opens[np.abs(hours[opens] - marks[:, None]).argmin(axis=1)]
    ticks = np.unique(np.where(np.abs(hours[nearest] - marks) <= marks[1] / 2, nearest, ticks))
    axes.set_xticks(hours[ticks], index[ticks].strftime("%H:%M\n%Y-%m-%d"))
    return "time, without the breaks"


def same_series(data: Observations, lag: int) -> Flags:
    """For each step but the last `lag`, whether the one so much later belongs to the same series."""
    series = np.repeat(np.arange(len(data.parts), dtype=np.int32), [part.n_transitions for part in data.parts])
    same: Flags = series[lag:] == series[:-lag]
    return same


def histogram(axes: Axes, x: Floats, low: float, high: float, text: str, weights: Floats | None = None) -> Floats:
    """Draws a density between the two, and returns its heights. What lies outside counts, and the legend says so."""
    count = int(np.clip((high - low) / (1.5 * bandwidth(x) or math.inf), 12, 60))
    width, levels = (high - low) / count, np.unique(x[(low <= x) & (x <= high)][:20_000])
    gaps = np.diff(levels)
    gaps = gaps[gaps > 1e-4 * width]
    if 0 < len(gaps) < len(x) / 2 and np.allclose(gaps / gaps.min(), np.round(gaps / gaps.min()), rtol=0, atol=0.01):
        tick = gaps.min()  # bins that held unequal numbers of a grid's points would show a false comb
        low, width = levels[0] - tick * (math.floor((levels[0] - low) / tick) + 0.5), tick * math.ceil(width / tick)
        count = math.floor((high - low) / width) + 1
        high = low + count * width
    mass, edges = np.histogram(x, count, (low, high), weights=weights)
    heights: Floats = mass / (width * (len(x) if weights is None else weights.sum()))
    if outside := np.count_nonzero((x < low) | (x > high)):
        text += f" ({outside:,} off the scale)"
    axes.stairs(heights, edges, fill=True, color="0.78", label=text)
    return heights


def dots(axes: Axes, x: Floats, marks: Floats) -> None:
    """Kernel estimates, each with its interval."""
    axes.vlines(x, marks[1], marks[2], color="0.45", linewidth=0.8)
    axes.plot(x, marks[0], label="kernel estimate", **DOTS)
