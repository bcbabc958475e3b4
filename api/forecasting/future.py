"""The times of a forecast: what follows the last observation, on the data's own calendar."""

from __future__ import annotations

import datetime
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from lamperti.arguments.seeds import read_count
from lamperti.data.observations import Observations, in_years
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError

_MOST = 1_000_000
_RECENT = 120  # observations that show the calendar
_SESSIONS = 10_000  # and those that show the hours of trading
_COUNTED = 200_000  # steps ahead; further on, time passes at its mean pace
_DAY, _YEAR, _MONTH = pd.Timedelta(days=1), pd.Timedelta(days=365.25).as_unit("us"), 365.25 / 12


def future(data: Observations, horizon: Any, dt: Any, *, dated: bool) -> tuple[Floats, pd.Index[Any]]:
    """The times from the last observation, in the fit's unit, and their labels: dates, or else those times."""
    index = data.index()
    index = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    try:
        if dated and isinstance(index, pd.DatetimeIndex):
            times, labels = _Calendar(index, data.steps.durations).ahead(horizon, dt)
            return _checked(times), labels.rename(index.name)
    except (OverflowError, pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta):
        raise DataError("the forecast reaches beyond the last possible date; shorten it, or check dt") from None
    times = _checked(_elapsed(horizon, dt, _usual(data.steps.durations)))
    return times, pd.Index(times, name="ahead")


class _Calendar:
    def __init__(self, dates: pd.DatetimeIndex, steps: Floats) -> None:
        self._dates, self._last = dates[-_RECENT:], dates[-1].as_unit("us")
        self._wall = dates[-_SESSIONS:].tz_localize(None)
        steps, gaps = steps[1 - _SESSIONS :], in_years(dates[-_SESSIONS:][1:] - dates[-_SESSIONS:][:-1])
        self._step, self._gap = _usual(steps[1 - _RECENT :]), (_usual(gaps[1 - _RECENT :]) * _YEAR).round("us")
        in_calendar_years = np.isclose(steps, gaps, rtol=1e-6, atol=0).mean() > 0.9
        self._pace = 1.0 if in_calendar_years else float(steps.sum() / gaps.sum())  # the fit's time in a year
        # If not, the fit counted rows, and so must the forecast.
        self._by_calendar = bool(in_calendar_years or np.allclose(steps, self._pace * gaps, rtol=1e-6, atol=0))
        self._whole_days = self._dates.is_normalized

    def ahead(self, horizon: Any, dt: Any) -> tuple[Floats, pd.DatetimeIndex]:
        if dt is None and not _numeric(horizon):
            dates = self._read(horizon)
        elif isinstance(dt, str | pd.offsets.BaseOffset | datetime.timedelta | np.timedelta64):
            dates = self._every(dt, _count(horizon))
        elif dt is None and np.ndim(horizon) and all(map(_is_span, horizon)):
            dates = self._last + pd.TimedeltaIndex(_checked(in_years(horizon, "horizon")) * _YEAR).round("ms")
        elif np.ndim(horizon) == 0 and (dt is None or (isinstance(dt, Real) and np.isclose(float(dt), self._step))):
            dates = self._following(_count(horizon))
            if not self._by_calendar or dt is not None:
                return self._step * np.arange(1, len(dates) + 1, dtype=float), dates
        else:
            times = _checked(_elapsed(horizon, dt, self._step))
            marks = self._marks(times[-1] / self._step)
            years = np.interp(times, *marks) if marks else times / self._pace
            dates = self._last + pd.TimedeltaIndex(pd.Index(years) * _YEAR)
            if dates.hasnans:  # which is how some versions of pandas overflow
                raise OverflowError
            return times, dates.round("D") if self._whole_days and dates.round("D").is_unique else dates.round("ms")
        years = _checked(in_years(dates - self._last))
        marks = self._marks(1.5 * years[-1] / (self._gap / _YEAR))
        return np.interp(years, *marks[::-1]) if marks else years * self._pace, dates

    def _marks(self, count: float) -> tuple[Floats, Floats] | None:
        """The fit's time and the calendar's, from now over so many of the data's steps, if it counted those."""
        if self._by_calendar or count > _COUNTED:
            return None
        years = np.append(0.0, in_years(self._following(int(count) + 2) - self._last))
        return self._step * np.arange(len(years), dtype=float), years

    def _read(self, given: Any) -> pd.DatetimeIndex:
        try:
            dates = pd.DatetimeIndex(given if np.ndim(given) else [given])
        except (TypeError, ValueError):
            raise DataError(f"horizon must be a number of steps, or times or dates, not {given!r:.60}") from None
        return dates if dates.tz and self._last.tz else dates.tz_localize(None).tz_localize(self._last.tz)

    def _every(self, frequency: Any, count: int) -> pd.DatetimeIndex:
        try:
            offset = pd.tseries.frequencies.to_offset(pd.Timedelta(frequency) if _is_span(frequency) else frequency)
        except ValueError:
            raise DataError(f"dt={frequency!r} is not a pandas frequency, such as 'B', 'W' or 'MS'") from None
        return pd.date_range(self._last + offset, periods=count, freq=offset, unit="us")

    def _following(self, count: int) -> pd.DatetimeIndex:
        """Holidays and missing values hide a frequency from pandas, but not from the usual gap."""
        dates, days = self._dates, float(np.median((self._dates[1:] - self._dates[:-1]) / _DAY))
        months, weekdays = round(days / _MONTH), bool((dates.day_of_week < 5).all())
        if months and abs(days - months * _MONTH) < 2 + months / 12:
            if dates.is_month_end.all():
                return self._every(pd.offsets.MonthEnd(months), count)
            if weekdays and len(set(dates.day)) > 1 and (dates.day.min() > 24 or dates.day.max() < 6):
                edge = pd.offsets.BMonthEnd if dates.day.min() > 24 else pd.offsets.BMonthBegin
                first = edge().rollforward(self._last) if dates.day.min() > 24 else edge().rollback(self._last)
                return pd.date_range(first + edge(months), periods=count, freq=edge(months), unit="us")
            return pd.DatetimeIndex([self._last + pd.DateOffset(months=months * (k + 1)) for k in range(count)])
        if days == 1 and weekdays and dates[-1] - dates[0] > 5 * _DAY:
            return self._every("B", count)
        if days < 1 and (sessions := self._sessions(count)) is not None:
            return sessions
        return self._every(f"{max(round(self._gap / _DAY), 1)}D" if self._whole_days else self._gap, count)

    def _sessions(self, count: int) -> pd.DatetimeIndex | None:
        """For data that come at the same times of each day, and pause overnight."""
        days = self._wall.normalize()
        hours, counts = np.unique(self._wall - days), days.value_counts()
        if len(counts) < 3 or len(hours) > 1.2 * counts.max() or len(hours) * self._gap > 0.8 * _DAY:
            return None
        frequency = "B" if (days.day_of_week < 5).all() else "D"
        coming = pd.date_range(days[-1], periods=int(1.01 * count / len(hours)) + 3, freq=frequency, unit="us")
        wall = pd.DatetimeIndex(np.add.outer(coming.to_numpy(), hours).ravel())
        dates = wall.tz_localize(self._last.tz, ambiguous="NaT", nonexistent="NaT")
        return dates[dates > self._last][:count]


def _is_span(thing: Any) -> bool:
    return isinstance(thing, datetime.timedelta | np.timedelta64)


def _numeric(thing: Any) -> bool:
    array = np.asarray(thing)
    return array.dtype.kind in "biufm" or all(map(_is_span, array.flat))


def _count(horizon: Any) -> int:
    return read_count("horizon, the number of steps,", horizon, most=_MOST)


def _usual(gaps: Floats) -> float:
    """The gap that most have, or else their mean."""
    median = float(np.median(gaps))
    return median if np.isclose(gaps, median, rtol=1e-6, atol=0).mean() > 0.5 else float(np.mean(gaps))


def _elapsed(horizon: Any, dt: Any, usual: float) -> Floats:
    if isinstance(dt, str) or not _numeric(horizon):
        raise DataError("this fit has no dates to go on from; give horizon and dt as numbers")
    if np.ndim(horizon):
        if dt is not None:
            raise DataError("horizon already gives the times; leave dt out")
        return in_years(horizon, "horizon")
    count, steps = _count(horizon), in_years(np.ravel(usual if dt is None else dt))
    if len(steps) not in (1, count):
        raise DataError(f"dt has {len(steps)} steps for a horizon of {count}; give one number, or one for each step")
    return steps * np.arange(1, count + 1) if len(steps) == 1 else np.cumsum(steps)


def _checked(times: Floats) -> Floats:
    if not (len(times) and np.all(np.diff(times, prepend=0) > 0) and times[-1] < np.inf):
        raise DataError("the times of a forecast must be finite, lie after the last observation, and rise")
    return times
