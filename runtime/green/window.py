"""The densities of many steps, each at many durations, from one contour and one mesh.

The contour is Weideman and Trefethen's hyperbola (2007), which serves all durations within a factor RATIO. It does
not follow a step's saddle point, so its errors are small against the peak of the density, not in a far tail.
"""

import math
from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Complexes, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus
from lamperti.runtime.green.line import Line, Way, distinct_ends
from lamperti.runtime.green.sweep import sweep, trail
from lamperti.runtime.loops import PACK

RATIO = 16.0
# A further error, which no sum of the terms shows. It is relative to the density's peak times Girsanov's factor.
ALIAS = 3e-13
_PACKS, _ANGLE = 4, 1.0
_EXTENT = math.acosh(
    ((math.pi - 2 * _ANGLE) * RATIO + 4 * _ANGLE - math.pi) / ((4 * _ANGLE - math.pi) * math.sin(_ANGLE))
)
_SIZE = (4 * math.pi * _ANGLE - math.pi**2) / _EXTENT * _PACKS * PACK / RATIO
_TURNS = 1j * (np.arange(_PACKS * PACK) + 0.5) * _EXTENT / (_PACKS * PACK) - _ANGLE
_MESH_ERROR, _NOISE = 2e-8, 1e-11  # relative to the density, and to the sizes of its terms


class Window:
    """For the steps from x0 to x1, and for pairs of one of them and a duration, all within a factor RATIO."""

    def __init__(
        self, compiled: Compiled, theta: Sequence[float], x0: Floats, x1: Floats, steps: Integers, durations: Floats
    ) -> None:
        self._compiled, self._steps, size = compiled, steps, _SIZE * RATIO / durations.max()
        self._z, self._starts, self._ends = distinct_ends(compiled, x0, x1)
        self._durations, self._which = np.unique(durations, return_inverse=True)
        self._s, self._centre = size * (1 + np.sin(_TURNS)), size * (1 - math.sin(_ANGLE))
        self._widths = size * np.cos(_TURNS) * _EXTENT / (math.pi * len(_TURNS))
        reach = abs(self._s[-1] - self._centre)
        self._line = Line(compiled, theta, (self._z[0], self._z[-1]), self._centre, reach, _PACKS, pieces=2)
        self.resolved = self._line.resolved

    @np.errstate(all="ignore")
    def solve(self, theta: Sequence[float]) -> tuple[Floats, Floats]:
        """The pairs' densities and their estimated errors."""
        terms = np.multiply(*self._factors(theta))
        densities, gross = terms.sum(axis=1).real, np.abs(terms.view(float)).sum(axis=1)
        halved = (terms @ (-1.0) ** np.arange(len(_TURNS))).imag  # the error if every other node were left out
        return densities, _MESH_ERROR * np.abs(densities) + _NOISE * gross + halved**2 / gross + np.abs(terms[:, -1])

    @np.errstate(all="ignore")
    def at(self, theta: Sequence[float]) -> Floats:
        green, weights = self._factors(theta)
        densities: Floats = np.vecdot(green.view(float), weights.conj().view(float))
        return densities

    def _factors(self, theta: Sequence[float]) -> tuple[Complexes, Complexes]:
        weights = np.exp(np.outer(self._durations, self._s)) * self._widths
        return self._green(theta)[self._steps], weights[self._which]

    def _green(self, theta: Sequence[float]) -> Complexes:
        green, slopes = np.empty((len(self._starts), len(self._s)), dtype=complex), []
        up = self._ends >= self._starts
        for way, chosen in zip(self._line.ways(theta, self._z), (up, ~up), strict=True):
            logs, scale, u, slope = self._along(theta, way)
            starts, ends = self._starts[chosen], self._ends[chosen]
            pairs, which = np.unique(way.after[starts] * way.count + way.after[ends], return_inverse=True)
            between = np.exp(logs[pairs // way.count] - logs[pairs % way.count])
            green[chosen] = between[which] * u[starts] / u[ends] * np.exp(scale[starts] - scale[ends])[:, None]
            slopes.append(slope)
        green *= (self._line.speed(theta, self._z)[:, None] / (slopes[0] - slopes[1]))[self._ends]
        return green

    def _along(self, theta: Sequence[float], way: Way) -> tuple[Complexes, Floats, Complexes, Complexes]:
        """log u after each whole cell; u's growth from there to each point, as a log and a factor; and u'/u."""
        centres, s = np.full(len(way.z), self._centre), self._s.reshape(-1, PACK)
        cells = tabulate(self._compiled.program(magnus.cells), theta, way.z, way.length, centres)
        start = (0 * s, 1 + 0 * s) if way.mass is None else (1 + 0 * s, s * way.mass)
        factors, slopes = trail(cells[:, : way.count], s, *start)
        growth = np.log(factors) + cells[0, : way.count, None]
        growth[: way.outer] = 0.0
        parts = np.arange(way.count, len(way.z)).repeat(_PACKS)
        du = slopes[way.after].reshape(-1, PACK)
        u, du = sweep(cells, np.column_stack([parts, parts + 1]), np.tile(s, (len(way.after), 1)), np.ones_like(du), du)
        u, du = u.reshape(len(way.after), -1), du.reshape(len(way.after), -1)
        return np.cumsum(growth, axis=0), cells[0, way.count :], u, du / u
