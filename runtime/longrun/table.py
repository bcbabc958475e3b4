"""The stationary law's density, distribution and quantile functions, as cubics on many short cells."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.longrun import panels
from lamperti.runtime.longrun.grid import Grid

KNOTS = np.linspace(-1, 1, 129)
VALUES, _SLOPES = panels.interpolation(KNOTS), panels.interpolation(KNOTS, 1)
_BELOW, _ABOVE = panels.integration(KNOTS), -panels.integration(KNOTS, 1.0)
_GUIDES = 1 << 16


class Cubics:
    """Hermite's interpolation. Each row of the arguments is a panel's knots."""

    def __init__(self, knots: Floats, values: Floats, slopes: Floats) -> None:
        widths, rises = np.diff(knots), np.diff(values)
        left, right = slopes[:, :-1] * widths, slopes[:, 1:] * widths
        cubic = left + right - 2 * rises
        sound = (widths > 0) & np.isfinite(cubic)
        self._starts = np.maximum.accumulate(knots[:, :-1][sound])
        self._cells = [part[sound] for part in (1 / widths, cubic, rises - left - cubic, left, values[:, :-1])]
        self.first, self.last = self._starts[0], knots[:, 1:][sound][-1]

    def __call__(self, points: Floats) -> Floats:
        """Points off the ends are moved onto them."""
        points = points.clip(self.first, self.last)
        cell = self._locate(points)
        s = np.minimum((points - self._starts.take(cell)) * self._cells[0].take(cell), 1)
        result: Floats = self._cells[1].take(cell)
        for coefficient in self._cells[2:]:
            result *= s
            result += coefficient.take(cell)
        return result

    def _locate(self, points: Floats) -> Integers:
        """Bisection is slow on points in no order, so many points first try the cell that a guide table names."""
        if len(points) < _GUIDES // 8:
            return self._starts.searchsorted(points, "right") - 1
        guide, stops = self._guide
        cell: Integers = guide.take(((points - self.first) * (_GUIDES / (self.last - self.first))).astype(int))
        beyond = np.flatnonzero(points >= stops.take(cell))
        cell[beyond] = self._starts.searchsorted(points[beyond], "right") - 1
        return cell

    @cached_property
    def _guide(self) -> tuple[Integers, Floats]:
        marks = np.linspace(self.first, self.last, _GUIDES + 1)
        return self._starts.searchsorted(marks, "right") - 1, np.append(self._starts[1:], np.inf)


class Table:
    """In the grid's coordinate u. Odds, those of being below u, keep their digits in both tails."""

    def __init__(self, grid: Grid, depth: float) -> None:
        self.axis, log_density = grid.axis, grid.log_density - grid.log_mass
        used = np.flatnonzero(log_density.max(axis=1) + np.log(grid.half_widths) > -depth)
        self._log_density, self._half = np.maximum(log_density[used], -1e3), grid.half_widths[used, None]
        self._u = grid.edges[used, None] + self._half * (1 + KNOTS)

    @cached_property
    def log_density(self) -> Cubics:
        return Cubics(self._u, self._log_density @ VALUES, self._log_density @ _SLOPES / self._half)

    @cached_property
    def log_odds(self) -> Cubics:
        return Cubics(self._u, *self._odds)

    @cached_property
    def inverse(self) -> Cubics:
        odds, slopes = self._odds
        return Cubics(odds, self._u, 1 / slopes)

    @cached_property
    def draw(self) -> Callable[[Floats], Floats]:
        """From uniform numbers to x: by one cubic, unless a tail is so heavy that x varies too much in a cell."""
        if self._half.max() * (KNOTS[1] - KNOTS[0]) > 0.07:
            return lambda uniform: self.axis.point(self.inverse(np.log(uniform / (1 - uniform))))
        x, log_jacobian = self.axis.state(self._u)
        return Cubics(1 / (1 + np.exp(-self._odds[0])), x, np.exp(log_jacobian - self._log_density @ VALUES))

    @cached_property
    def _odds(self) -> tuple[Floats, Floats]:
        masses = np.exp(self._log_density) * self._half
        totals = masses @ panels.WEIGHTS
        log_below = np.log(panels.before(totals)[:, None] + masses @ _BELOW)
        log_above = np.log(panels.after(totals)[:, None] + masses @ _ABOVE)
        return log_below - log_above, np.exp(self._log_density @ VALUES - log_below - log_above)
