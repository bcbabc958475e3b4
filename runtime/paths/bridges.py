"""Paths with both ends given, by Lévy's halving: each value is drawn given its two neighbours that are known.

Its density is the product of two exact transition densities. That is tabulated on a window and a spacing that are
found for each value, in a coordinate z that maps the model's interval onto the line, and inverted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.densities import Density
from lamperti.runtime.errors import ModelError
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.paths.ends import End
from lamperti.runtime.steps import Steps

_NODES, _MOST_NODES, _UPSAMPLING = 17, 513, 8
_DEPTH = 15.0  # nats below the peak, at which a window may end
_ERROR = 0.01  # of the log density from every other node, on average; with them all it is 16 times less
_BLOCK = 4096  # values that are drawn together


@dataclass(frozen=True)
class Bridges:
    process: Process
    density: Density
    ends: list[End]

    def fill(self, values: Floats, intervals: Floats, rng: np.random.Generator) -> None:
        """A row of `values` holds a path's first and last value, and one of `intervals` its steps."""
        times = np.column_stack([np.zeros(len(intervals)), intervals.cumsum(axis=1)])
        times = np.broadcast_to(times, values.shape)
        left, right = np.array([0]), np.array([values.shape[1] - 1])
        while (apart := right - left > 1).any():
            left, right = left[apart], right[apart]
            middle = (left + right) // 2
            spans = (times[:, middle] - times[:, left], times[:, right] - times[:, middle])
            known = np.reshape([values[:, left], values[:, right], *spans], (4, -1))
            levels = rng.random(known.shape[1])
            for first in range(0, len(levels), _BLOCK):
                levels[first : first + _BLOCK] = self._between(
                    known[:, first : first + _BLOCK], levels[first:][:_BLOCK]
                )
            values[:, middle] = levels.reshape(len(values), -1)
            left, right = np.append(left, middle), np.append(middle, right)

    @np.errstate(all="ignore")
    def _between(self, known: Floats, levels: Floats) -> Floats:
        """The quantiles at these levels. `known` has the rows: value before, value after, and the times to each."""
        known, which = np.unique(known, axis=1, return_inverse=True)
        before, after, first, second = known

        def log_density(z: Floats, rows: np.ndarray) -> Floats:
            x, count = self._state(z).ravel(), z.shape[1]
            start, end, there, onward = known[:, rows].repeat(count, axis=1)
            steps = (Steps(start, x, there), Steps(x, end, onward))
            logs = sum(self.density.evaluate(self.process.theta, step).values for step in steps)
            result: Floats = np.nan_to_num(logs + np.log(self._slope(x)), nan=-np.inf, neginf=-np.inf).reshape(z.shape)
            return result

        centre = (self._coordinate(before) * second + self._coordinate(after) * first) / (first + second)
        x = self._state(centre)
        spread = (
            self.process.at(x, self.process.formulas.sigma)[0] / self._slope(x) * np.sqrt(1 / (1 / first + 1 / second))
        )
        reach = 6.5 * (np.minimum(spread, 2.0) if self.ends else spread)
        lower, upper, logs = _windows(log_density, centre - reach, centre + reach, self._limits)

        z, rows = np.empty(len(levels)), np.arange(len(centre))
        while len(rows):
            logs = np.maximum(logs - logs.max(axis=1, keepdims=True), -3 * _DEPTH)
            count = logs.shape[1]
            errors = np.abs(logs[:, ::2] @ _spline(count // 2 + 1, 2) - logs) * np.exp(logs)
            done = (2 * errors.sum(axis=1) < _ERROR * np.exp(logs).sum(axis=1)) | (count >= _MOST_NODES)
            drawn = np.flatnonzero(np.isin(which, rows[done]))
            own = which[drawn]
            fractions = _invert(logs[done], np.searchsorted(rows[done], own), levels[drawn])
            z[drawn] = lower[own] + (upper - lower)[own] * fractions
            rows, coarse = rows[~done], logs[~done]
            if len(rows):
                logs = log_density(np.linspace(lower[rows], upper[rows], 2 * coarse.shape[1] - 1, axis=1), rows)
        return self._state(z)

    def _coordinate(self, x: Floats) -> Floats:
        z: Floats = sum((end.side * np.log(end.side * (x - end.at)) for end in self.ends), x * (not self.ends))
        return z

    def _state(self, z: Floats) -> Floats:
        x: Floats = next((end.at + end.side * np.exp(end.side * z) for end in self.ends), z)
        if len(self.ends) == 2:
            x = self.ends[0].at + (self.ends[1].at - self.ends[0].at) / (1 + np.exp(-z))
        return x

    def _slope(self, x: Floats) -> Floats:
        """dx/dz."""
        inverse: Floats = sum((1 / np.abs(x - end.at) for end in self.ends), np.full_like(x, not self.ends))
        return 1 / inverse

    @property
    def _limits(self) -> Floats:
        nearest = {end.side: end.at + end.side * end.nearest for end in self.ends}
        return self._coordinate(np.array([nearest.get(1, -1e100), nearest.get(-1, 1e100)]))


def _windows(
    log_density: Callable[[Floats, np.ndarray], Floats], lower: Floats, upper: Floats, limits: Floats
) -> tuple[Floats, Floats, Floats]:
    """Widened until they hold each law, and narrowed until it fills them; with the log density on their nodes."""
    logs, rows = np.empty((len(lower), _NODES)), np.arange(len(lower))
    for _ in range(60):
        lower, upper = np.clip([lower, upper], *limits)
        logs[rows] = log_density(np.linspace(lower[rows], upper[rows], _NODES, axis=1), rows)
        if not np.isfinite(peaks := logs[rows].max(axis=1, keepdims=True)).all():
            break
        high, spacing = logs[rows] > peaks - _DEPTH, (upper - lower)[rows] / (_NODES - 1)
        below, above = high.argmax(axis=1), high[:, ::-1].argmax(axis=1)  # nodes to spare
        short = [(below == 0) & (lower[rows] > limits[0]), (above == 0) & (upper[rows] < limits[1])]
        again = short[0] | short[1] | (below + above > _NODES // 2 + 1)
        if not again.any():
            return lower, upper, logs
        rows = rows[again]
        lower[rows] += (spacing * np.where(short[0], -_NODES, np.maximum(below - 1, 0)))[again]
        upper[rows] -= (spacing * np.where(short[1], -_NODES, np.maximum(above - 1, 0)))[again]
    raise ModelError("the bridge cannot be drawn: x1 is out of the model's reach from x0; check both, and the times")


def _invert(logs: Floats, rows: np.ndarray, levels: Floats) -> Floats:
    """How far along its row of log densities each level is reached."""
    fine = logs @ _spline(logs.shape[1], _UPSAMPLING)
    rises = np.diff(fine) + 1e-200
    masses = np.exp(fine[:, :-1]) * np.expm1(rises) / rises
    masses /= masses.sum(axis=1, keepdims=True)
    totals, cells = masses.cumsum(axis=1), masses.shape[1]
    ladder = (totals + np.arange(len(totals))[:, None]).ravel()
    cell = np.clip(np.searchsorted(ladder, rows + levels) - rows * cells, 0, cells - 1)
    share, rise = np.clip(1 - (totals[rows, cell] - levels) / masses[rows, cell], 0, 1), rises[rows, cell]
    fractions: Floats = (cell + np.log1p(share * np.expm1(rise)) / rise) / cells
    return fractions


@cache
def _spline(count: int, factor: int) -> Floats:
    """The matrix that takes values on `count` even nodes to a grid that is finer by the factor."""
    from scipy.interpolate import CubicSpline

    matrix: Floats = CubicSpline(np.arange(count), np.eye(count))(np.arange((count - 1) * factor + 1) / factor).T
    return matrix
