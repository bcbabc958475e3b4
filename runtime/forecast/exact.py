"""A forecast from the exact transition law."""

import numpy as np
from scipy.interpolate import make_interp_spline

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.forecast.flow import flow_forecast
from lamperti.runtime.forecast.outline import Axis, Outline
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.paths.ends import finite_ends
from lamperti.runtime.paths.simulator import Simulator
from lamperti.runtime.paths.streams import path_keys
from lamperti.runtime.steps import Steps
from lamperti.runtime.transition.probability import locate, normal_scores

_KNOTS, _PATHS = 16, 16_384
_TOLERANCE = 1e-3  # in standard deviations, of a spline that has only every other knot: the whole is far better


class _OutOfReachError(Exception):
    """The drift carries the law further than the numerical solution can follow."""


@np.errstate(all="ignore")
def exact_forecast(process: Process, x0: float, times: Floats, levels: Floats, seed: int = 0) -> Floats:
    """`seed` is for the last resort, simulation."""
    early = flow_forecast(process, x0, times, levels)
    if len(early) == len(times):
        return early
    try:
        late = _interpolated(process, x0, times[len(early) :], levels)
    except _OutOfReachError:
        late = _simulated(process, x0, times[len(early) :], levels, seed)
    return np.vstack([early, late])


def _interpolated(process: Process, x0: float, times: Floats, levels: Floats) -> Floats:
    """The law is smooth in time, so it is found only where a spline through the other rows misses it."""
    domain = support(process, x0)

    def at(rows: Integers) -> Floats:
        return _rows(process, domain, x0, times[rows], levels)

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
        room = np.minimum(found - domain[0], domain[1] - found)
        moved = np.abs(np.nan_to_num(found - x0, posinf=0, neginf=0))
        spread = np.fmax(np.fmin(found[:, 1:2], moved.max(axis=1, keepdims=True)), 0.01 * moved[:, :1])
        scale = np.where(np.arange(found.shape[1]) == 1, spread, np.clip(10 * room, 1e-8 * spread, spread))
        close = (np.abs(guess - found) <= _TOLERANCE * scale) | (guess == found) | np.isnan(found)
        known = np.union1d(known, middles)
        missed = np.isin(known, middles[~close.all(axis=1)])
        gaps = np.flatnonzero((missed[:-1] | missed[1:]) & (np.diff(known) > 1))
    return _filled(clock, table, known, domain)


def _simulated(process: Process, x0: float, times: Floats, levels: Floats, seed: int) -> Floats:
    """A path that fails has run off to the end towards which it was last driven."""
    clock, starts, table = times**0.5, np.array([x0]), np.empty((len(times), 2 + len(levels)))
    known, (lo, hi) = spread_over(clock, 4 * _KNOTS), support(process, x0)
    simulator = Simulator.of(process, "exact" if process.formulas.compiled.closed else "adaptive", 1, starts)
    paths = simulator.run(path_keys(seed, 0, _PATHS), starts, np.diff(times[known], prepend=0), len(known))
    lost = np.isnan(paths)
    last = paths[np.arange(_PATHS), np.count_nonzero(~lost, axis=1) - 1]
    ends = np.where(process.at(last, process.formulas.mu)[0] > 0, hi, lo)
    x = np.where(lost, ends[:, None], paths)[:, 1:]
    deviations = np.where(np.isfinite(x).all(axis=0), x.std(axis=0), np.inf)
    table[known] = np.column_stack([x.mean(axis=0), deviations, np.quantile(x, levels, axis=0, method="nearest").T])
    return _filled(clock, table, known, (lo, hi))


def _filled(clock: Floats, table: Floats, known: Integers, domain: tuple[float, float]) -> Floats:
    if len(rest := np.setdiff1d(np.arange(len(clock)), known)):
        table[rest] = _between(clock, table, known, rest)
    table[:, 0], table[:, 1] = np.clip(table[:, 0], *domain), np.maximum(table[:, 1], 0)
    table[:, 2:] = np.maximum.accumulate(np.clip(table[:, 2:], *domain), axis=1)
    return table


def support(process: Process, x0: float) -> tuple[float, float]:
    """The interval around x0 on which the model is defined."""
    ends = {end.side: end.at for end in finite_ends(process, x0, x0)}
    return ends.get(1, -np.inf), ends.get(-1, np.inf)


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


def _rows(process: Process, domain: tuple[float, float], x0: float, times: Floats, levels: Floats) -> Floats:
    """All the laws are explored at once, since a call of the numerical solution costs as much as a hundred values."""
    formulas = process.formulas
    sigma, pull = process.at(np.array(x0), formulas.sigma, formulas.slope(formulas.mu))
    units = sigma * np.sqrt(1 / (1 / times + 2 * np.nan_to_num(abs(pull))))
    outlines = [Outline(Axis(*domain, x0, unit), levels) for unit in units.tolist()]
    searches = [outline.explore() for outline in outlines]
    asked = {i: next(search) for i, search in enumerate(searches)}
    while asked:
        x1, counts = np.concatenate(list(asked.values())), [len(states) for states in asked.values()]
        steps = Steps(np.full(len(x1), x0), x1, times[list(asked)].repeat(counts))
        scores = normal_scores(*locate(formulas.compiled, process.theta, steps, remote=None).sides())
        for i, part in zip(list(asked), np.split(scores, np.cumsum(counts[:-1], dtype=int)), strict=True):
            try:
                asked[i] = searches[i].send(part)
            except StopIteration:
                del asked[i]
    rows = [outline.row() for outline in outlines]
    if any(row is None for row in rows):
        raise _OutOfReachError
    return np.array(rows)
