"""Where the process may go: forecasts, and simulated paths."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.arguments.seeds import read_count
from lamperti.plot import canvas
from lamperti.plot.marks import extremes, spread, time_axis, trace
from lamperti.result import Fit
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


_QUANTILES = (0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975)
_FOR_A_FAN, _COLUMNS = 40, 500  # the fewest paths whose quantiles are drawn, and at how many times


def forecast(fit: Fit, ahead: Any, *, history: int | None = None, ax: Any = None, **options: Any) -> Figure:
    """A fan of quantiles after the last `history` observations; by default, as many as cover twice its length.

    `ahead` is a table from `Fit.forecast`, or else the horizon, which goes there with the `options`.
    """
    canvas.require(fit, Fit)
    given = isinstance(ahead, pd.DataFrame)
    if given and (options or "mean" not in ahead or ahead.empty):
        raise DataError("give a table as Fit.forecast made it, with no options, or else a horizon")
    options.setdefault("quantiles", _QUANTILES)
    table = ahead if given else fit.forecast(ahead, **options)
    past = _past(fit, table.index)
    usual = max(np.sum(past.index[-1] - past.index <= 2 * (table.index[-1] - past.index[-1])), 30)
    past = past.iloc[-(usual if history is None else read_count("history", history)) :]
    if not given:  # the start is known
        start = past.iloc[-1] if options.get("x0") is None else options["x0"]
        table = pd.concat([pd.DataFrame(start, past.index[-1:], table.columns), table])
    elif len(table) == 1:
        table = pd.concat([table.set_axis(table.index - (table.index - past.index[-1]) / 2), table])
    table = table.iloc[spread(len(table), _COLUMNS)]

    (axes,) = canvas.panels(ax, 1, wide=1.8, tall=1.2)
    if len(fit.data.parts) == 1:
        trace(axes, past.index, np.asarray(past, dtype=np.float64), linewidth=1)
    times, name = time_axis(axes, table.index)
    _fan(axes, times, {float(c[:-1]) / 100: table[c].to_numpy() for c in table.columns if c.endswith("%")})
    if np.isfinite(table["mean"]).all():
        axes.plot(times, table["mean"].to_numpy(), label="mean", **canvas.SECOND)
    canvas.label(axes, "Forecast", name and "time from the last observation", canvas.series_name(fit.data))
    canvas.legend(axes, "upper left", room=0.1, columns=5)
    return canvas.figure_of(axes)


def _past(fit: Fit, future: pd.Index[Any]) -> pd.Series[float]:
    """The data on the forecast's clock: by date, or by the time from the last observation."""
    if isinstance(future, pd.DatetimeIndex):
        index = fit.data.index()
        return pd.Series(fit.data.values, index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index)
    before = np.append(0.0, -np.cumsum(fit.data.steps.durations[::-1]))[::-1]
    return pd.Series(fit.data.values[-len(before) :], before)


def paths(values: Any, times: Any = None, *, shown: int | None = None, ax: Any = None) -> Figure:
    """The first `shown` paths, a row of `values` for each, over the quantiles of all if there are 40 or more."""
    try:
        array = np.atleast_2d(np.asarray(values, dtype=float))
        index = pd.RangeIndex(array.shape[1]) if times is None else pd.Index(times)
    except (TypeError, ValueError):
        raise DataError("values must be numbers, with a row for each path, and times a list of times") from None
    if array.ndim != 2 or array.size == 0 or len(index) != array.shape[1]:
        raise DataError(
            f"values has the shape {array.shape}; it needs a row for each path, and a column for each of the "
            f"{len(index):,} times"
        )
    many = len(array) >= _FOR_A_FAN
    count = (3 if many else len(array)) if shown is None else read_count("shown", shown, 0, 1000)
    (axes,) = canvas.panels(ax, 1, wide=1.8, tall=1.2)
    places, name = time_axis(axes, index)
    if many:
        columns = spread(len(index), _COLUMNS)
        curves = dict(zip(_QUANTILES, np.nanquantile(array[:, columns], _QUANTILES, axis=0), strict=True))
        _fan(axes, places[columns], curves)
    for k, path in enumerate(array[:count]):
        kept, colour = extremes(path, _COLUMNS), "0.2" if many else canvas.CYCLE[k % len(canvas.CYCLE)]
        axes.plot(places[kept], path[kept], color=colour, linewidth=0.7)
    title = f"{len(array):,} path{'s' * (len(array) > 1)}" + (f", {count} shown" if 0 < count < len(array) else "")
    canvas.label(axes, title, "step" if times is None else name or "", "x")
    axes.margins(x=0.01)
    if many:
        canvas.legend(axes, "upper left", room=0.1, columns=4)
    return canvas.figure_of(axes)


def _fan(axes: Axes, times: Any, quantiles: dict[float, Floats]) -> None:
    """A band between the outermost two, the next two, and so on. They are opaque, so that the legend matches."""
    from matplotlib.colors import to_rgb

    levels = sorted(quantiles)
    pairs = len(levels) // 2
    for k, (low, high) in enumerate(zip(levels[:pairs], levels[::-1], strict=False)):
        tint = 1 - (0.15 + 0.4 * k / max(pairs - 1, 1)) * (1 - np.array(to_rgb(canvas.BLUE)))
        text = canvas.percent(high - low) if abs(low + high - 1) < 1e-9 else "–".join(map(canvas.percent, (low, high)))
        axes.fill_between(times, quantiles[low], quantiles[high], color=tint, linewidth=0, label=text)
    if len(levels) % 2:
        middle = levels[pairs]
        axes.plot(times, quantiles[middle], label="median" if middle == 0.5 else canvas.percent(middle), **canvas.FIRST)
