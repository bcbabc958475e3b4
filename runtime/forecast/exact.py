"""A forecast from the exact transition law. It is smooth in time, so most rows are interpolated."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import make_interp_spline

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.distribution import mean_and_variance, quantile

_KNOTS = 16
_TOLERANCE = 1e-3  # in standard deviations, of a spline that has only every other knot: the whole is far better
_QUARTILES = [0.25, 0.5, 0.75]


@np.errstate(all="ignore")
def exact_forecast(compiled: Compiled, theta: Sequence[float], x0: float, times: Floats, levels: Floats) -> Floats:
    wanted, where = np.unique(np.append(_QUARTILES, levels), return_inverse=True)

    def at(rows: Integers) -> Floats:
        starts, shape = np.full(len(rows), x0), (len(wanted), len(rows))
        flat = [np.broadcast_to(part, shape).ravel() for part in (wanted[:, None], starts, times[rows])]
        values = quantile(compiled, theta, *flat).reshape(shape)[where]
        mean, variance = mean_and_variance(compiled, theta, starts, times[rows], values[:3])
        return np.column_stack([mean, np.sqrt(variance), *values[3:]])

    clock, table = times**0.25, np.empty((len(times), 2 + len(levels)))
    known = spread_over(clock, _KNOTS)
    table[known] = at(known)
    gaps = np.flatnonzero(np.diff(known) > 1)
    while len(gaps):
        middles = np.searchsorted(clock, (clock[known[gaps]] + clock[known[gaps + 1]]) / 2)
        middles = np.clip(middles, known[gaps] + 1, known[gaps + 1] - 1)
        guess, table[middles] = _between(clock, table, known, middles), at(middles)
        found = table[middles]
        # A quantile that nears an end of the domain matters in proportion to its distance from there.
        room = np.minimum(found - compiled.domain[0], compiled.domain[1] - found)
        spread = np.fmin(found[:, 1:2], np.abs(np.nan_to_num(found - x0, posinf=0, neginf=0)).max(axis=1)[:, None])
        scale = np.where(np.arange(found.shape[1]) == 1, spread, np.clip(10 * room, 1e-3 * spread, spread))
        close = (np.abs(guess - found) <= _TOLERANCE * scale) | (guess == found) | np.isnan(found)
        known = np.union1d(known, middles)
        missed = np.isin(known, middles[~close.all(axis=1)])
        gaps = np.flatnonzero((missed[:-1] | missed[1:]) & (np.diff(known) > 1))
    if len(rest := np.setdiff1d(np.arange(len(times)), known)):
        table[rest] = _between(clock, table, known, rest)
    table[:, 2:] = np.maximum.accumulate(np.clip(table[:, 2:], *compiled.domain), axis=1)
    return table


def spread_over(clock: Floats, count: int) -> Integers:
    """Up to so many rows, evenly by the clock, with the first and the last."""
    if len(clock) <= count:
        return np.arange(len(clock))
    return np.unique(np.searchsorted(clock, np.linspace(clock[0], clock[-1], count)))


def _between(clock: Floats, table: Floats, known: Integers, rows: Integers) -> Floats:
    """A row takes the value of the next known one if that, or the one before, is not finite or is the same."""
    after = np.searchsorted(known, rows)
    result, before = table[known[after]], table[known[after - 1]]
    for column, values in enumerate(table[known].T):
        finite, smooth = np.isfinite(values), np.isfinite(result[:, column] - before[:, column])
        if (smooth := smooth & (result[:, column] != before[:, column])).any():
            spline = make_interp_spline(clock[known[finite]], values[finite], k=min(3, finite.sum() - 1))
            result[smooth, column] = spline(clock[rows[smooth]])
    return result
