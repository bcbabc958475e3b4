"""Fits in a window that moves through a series."""

from __future__ import annotations

import datetime
import re
from collections import Counter
from contextlib import suppress
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.arguments.seeds import read_count
from lamperti.data.observations import Observations, Repeated, observe
from lamperti.output.summary import Summary
from lamperti.routing import density_for
from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.fitting.batch import Maxima, fit_all
from lamperti.studies.replications import CONVERGED, NOT_CONVERGED, REFUSED, Outcome

if TYPE_CHECKING:
    from lamperti.model import Model

_SPAN = re.compile(r"\s*([0-9]{1,4})\s*([YQM])\s*")
_MONTHS = {"Y": 12, "Q": 3, "M": 1}
_TOGETHER, _STEPS = 64, 1 << 19  # windows that are fitted side by side, and their steps in all


class Rolling:
    """Made by `Model.rolling`. Each table has a row for each window, labelled by its last observation.

    `params`, `std_err` and `loglik` are NaN for a window that failed, and `status` says why.
    """

    def __init__(self, names: tuple[str, ...], labels: pd.Index[Any], windows: Integers, found: list[Outcome]) -> None:
        index = labels[windows[:, 1]]
        self.status = pd.Series([outcome.status for outcome in found], index, name="status")
        self.converged = (self.status == CONVERGED).rename("converged")
        self.first = pd.Series(labels[windows[:, 0]], index, name="first")
        self.n_transitions = pd.Series(windows[:, 1] - windows[:, 0], index, name="n_transitions")
        self.loglik = pd.Series([outcome.loglik for outcome in found], index, name="loglik")
        self.params = pd.DataFrame(np.array([outcome.theta for outcome in found]), index, list(names))
        self.std_err = pd.DataFrame(np.array([outcome.std_err for outcome in found]), index, list(names))
        failed = ~self.converged.to_numpy()
        self.params[failed], self.loglik[failed] = np.nan, np.nan

    def to_frame(self) -> pd.DataFrame:
        facts: list[pd.Series[Any]] = [self.loglik, self.converged, self.status, self.first, self.n_transitions]
        return pd.concat([self.params, self.std_err.add_suffix("_std_err"), *facts], axis=1)

    def summary(self) -> Summary:
        causes = Counter(status.partition(":")[0] for status in self.status if status != CONVERGED)
        failures = ", ".join(f"{count:,} {cause}" for cause, count in causes.items())
        table = pd.concat([self.params, self.loglik], axis=1).to_string(max_rows=10, float_format="{:.6g}".format)
        return Summary(f"{len(self.status):,} windows; {failures or 'all converged'}\n\n{table}")

    def __repr__(self) -> str:
        return self.summary()


def rolling(
    model: Model,
    data: Any,
    window: Any,
    step: Any = 1,
    *,
    expanding: bool = False,
    dt: Any = None,
    times: Any = None,
    repeated: Repeated = "error",
    start: Any = None,
    fixed: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> Rolling:
    """A fit of each window, which moves on by `step`. If `expanding`, only its end moves.

    Each of the two is a whole number of observations or a span: "5Y", "6M", "90D" or a timedelta for dated data, or a
    float in the unit of time. The other arguments go to `fit`. A progress bar shows on a terminal.
    """
    from tqdm.auto import tqdm

    observed = observe(data, dt, times, repeated, need_times=options.get("sampling") is None)
    if len(observed.parts) > 1:
        raise DataError("a rolling window moves through one series; give them one at a time")
    windows = _windows(observed, window, step, expanding=expanding)
    fitter, outcomes = _Fitter(model, observed, start, fixed, options), list[Outcome]()
    with tqdm(total=len(windows), unit="fit", leave=False, disable=None if progress is None else not progress) as bar:
        while len(rest := windows[len(outcomes) :]):
            count = min(max(_STEPS // int(rest[0, 1] - rest[0, 0] + 1), 1), _TOGETHER) if fitter.warm else 1
            outcomes += fitter.fit(rest[:count])
            bar.update(len(outcomes) - bar.n)
    return Rolling(model.parameters, observed.index(), windows, outcomes)


def _windows(data: Observations, window: Any, step: Any, *, expanding: bool) -> Integers:
    """The positions of each one's first and last value."""
    ends = np.arange(len(data.values))
    firsts = ends - read_count("window", window, 2) + 1 if isinstance(window, Integral) else _back(data, window)
    if not len(ends := ends[firsts >= 0]):
        raise DataError(f"the window, {window}, is longer than the series of {len(firsts):,} values; shorten it")
    if isinstance(step, Integral):
        ends = ends[:: read_count("step", step)]
    else:
        clock, span = _clock(data, step)
        marks = [clock[ends[0]]]
        while marks[-1] <= clock[-1]:
            if len(marks) > 10 * len(clock):
                raise DataError(f"the step, {step}, is far shorter than the data's; give step=1")
            marks.append(marks[0] + len(marks) * span)
        ends = np.unique(clock.searchsorted(_nudged(pd.Index(marks[:-1]), span), "right") - 1)
    return np.column_stack([0 * ends if expanding else firsts[ends], ends])


def _back(data: Observations, window: Any) -> Integers:
    """For each value, the first within a span before it; -1 where the series does not go back so far."""
    clock, span = _clock(data, window)
    firsts = clock.searchsorted(_nudged(clock - span, -span), "left")
    return np.where(_nudged(clock - span, span) >= clock[0], firsts, -1)


def _nudged(marks: Any, span: Any) -> Any:
    """Sums of float steps are rounded."""
    return marks + 1e-9 * span if isinstance(span, float) else marks


def _clock(data: Observations, span: Any) -> tuple[Any, Any]:
    """The observations' times, and the span as something that adds to them."""
    if isinstance(span, Real) and 0 < float(span) < np.inf:
        return pd.Index(np.append(0.0, np.cumsum(data.steps.durations))), float(span)
    offset = span
    if isinstance(span, str) and (match := _SPAN.fullmatch(span)):
        offset = pd.DateOffset(months=int(match[1]) * _MONTHS[match[2]])
    elif isinstance(span, datetime.timedelta | np.timedelta64) or (isinstance(span, str) and span[-1:].isalpha()):
        with suppress(ValueError, OverflowError):
            offset = pd.Timedelta(span)
    origin, dates = pd.Timestamp("2000-01-03"), data.index()
    if not isinstance(offset, pd.Timedelta | pd.offsets.BaseOffset) or not origin + offset > origin:
        raise DataError(f'{span!r:.60} is not a number of observations, or a span such as "5Y", "6M" or "90D"')
    if not isinstance(dates, pd.DatetimeIndex):
        raise DataError(f"the span {span} needs dated data; give a whole number of observations, or a float of time")
    return dates, offset


class _Fitter:
    """Plain Newton steps from the last estimate serve most windows; the others get the whole search."""

    def __init__(self, model: Model, data: Observations, start: Any, fixed: Any, options: dict[str, Any]) -> None:
        self._model, self._data, self._options = model, data, options
        self._start, self._fixed, self._held = start, fixed, model._within_bounds(fixed, "fixed")
        model._within_bounds(start, "start")
        inside = (model.domain[0] < data.values) & (data.values < model.domain[1])
        if not inside.any():
            data.require_inside(*model.domain)
        self._outside = np.append(0, np.cumsum(~inside))
        # A mistake in the options is the user's to hear of, and no failure of a window.
        trial = model.likelihood(np.resize(data.values[inside], 2), self._dt(slice(1)), **options)
        self._method = trial._method if trial.estimator == "fiml" and data.timed else None
        self._last: Floats | None = None

    @property
    def warm(self) -> bool:
        return self._last is not None and self._method is not None

    def fit(self, windows: Integers) -> list[Outcome]:
        quick = self._quickly(windows)
        outcomes = [
            Outcome(CONVERGED, quick.theta[i], np.sqrt(quick.variances[i]), quick.value[i])
            if quick is not None and quick.found[i]
            else self._in_full(first, last)
            for i, (first, last) in enumerate(windows.tolist())
        ]
        regular = [one.theta for one in outcomes if np.isnan(one.std_err).sum() == len(self._held)]
        self._last = regular[-1] if regular else None
        return outcomes

    def _quickly(self, windows: Integers) -> Maxima | None:
        if self._last is None or self._method is None:
            return None
        steps, spec = self._data.steps, self._model._spec
        usable = (self._outside[windows[:, 1] + 1] == self._outside[windows[:, 0]]) & (
            windows[:, 1] - windows[:, 0] > len(self._last)
        )
        series = [steps.take(slice(*ends)) if ok else None for ends, ok in zip(windows.tolist(), usable, strict=True)]
        density = density_for(spec, self._method, int(np.diff(windows).max()) or 1)
        try:
            return fit_all(self._model._compiled, density, series, self._last, self._held)[1]
        except DataError:  # the first window is constant
            return None

    def _in_full(self, first: int, last: int) -> Outcome:
        values, missing = self._data.values[first : last + 1], np.full(len(self._model.parameters), np.nan)
        try:
            if self._outside[last + 1] > self._outside[first]:
                raise DataError("some values lie outside the model's domain")
            dt = self._dt(slice(first, last))
            fit = self._model.fit(values, dt, start=self._start, fixed=self._fixed, **self._options)
        except (DataError, ModelError) as error:
            return Outcome(f"{REFUSED}: {error}", missing, missing)
        status = CONVERGED if fit.converged else f"{NOT_CONVERGED}: {fit.message}"
        return Outcome(status, fit._theta, np.sqrt(fit._covariance.diagonal()), fit.loglik)

    def _dt(self, rows: slice) -> float | Floats | None:
        return self._data.steps.take(rows).dt if self._data.timed else None
