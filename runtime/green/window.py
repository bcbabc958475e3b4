"""The densities of many steps, each at many durations, from one contour and one mesh.

The contour is Weideman and Trefethen's hyperbola (2007), which serves all durations within a factor RATIO. It does
not follow a step's saddle point, so its errors are small against the peak of the density, not in a far tail.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from lamperti.runtime.arrays import Complexes, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green.line import Line, distinct_ends
from lamperti.runtime.kernels.loops import PACK

RATIO = 16.0
# A further error, which no sum of the terms shows. It is relative to the density's peak times Girsanov's factor.
ALIAS = 3e-13
MESH_ERROR, _NOISE = 2e-8, 1e-11  # relative to the density, and to the sizes of its terms
_ANGLE = 1.0


def _hyperbola(ratio: float) -> tuple[Complexes, Complexes]:
    """Packs of nodes, and their widths, for durations from 1/ratio to 1."""
    left, right = math.pi - 2 * _ANGLE, 4 * _ANGLE - math.pi
    extent = math.acosh((left * ratio + right) / (right * math.sin(_ANGLE)))
    count = PACK * math.ceil(-math.log(ALIAS) * extent / (math.pi * left * PACK))
    size, turns = math.pi * right * count / extent, 1j * (np.arange(count) + 0.5) * extent / count - _ANGLE
    return size * (1 + np.sin(turns)), np.cos(turns).astype(complex) * right


class Window:
    """For the steps from x0 to x1, and for pairs of one of them and a duration, all within a factor RATIO."""

    def __init__(
        self,
        compiled: Compiled,
        theta: Sequence[float],
        x0: Floats,
        x1: Floats,
        steps: Integers,
        durations: Floats,
        max_growth: float = math.inf,
    ) -> None:
        (self._z, self._starts, self._ends), self._steps = distinct_ends(compiled, x0, x1), steps
        longest = durations.max()
        self._s, widths = (array / longest for array in _hyperbola(longest / durations.min()))
        durations, self._which = np.unique(durations, return_inverse=True)
        self._weights = np.exp(np.outer(durations, self._s)) * widths
        centre, span, packs = self._s[0].real, (self._z[0], self._z[-1]), len(self._s) // PACK
        self._line = Line(compiled, theta, span, centre, abs(self._s[-1] - centre), packs, 2, max_growth)
        self.resolved = self._line.resolved

    @np.errstate(all="ignore")
    def solve(self, theta: Sequence[float]) -> tuple[Floats, Floats]:
        """The pairs' densities and their estimated errors."""
        ((speed, green),) = self._sweep(np.array([theta], dtype=float))
        terms = green.swapaxes(2, 3).reshape(len(green), -1).view(complex)[self._steps] * self._weights[self._which]
        densities, gross = terms.sum(axis=1).real, np.abs(terms.view(float)).sum(axis=1)
        halved = (terms @ (-1.0) ** np.arange(len(self._s))).imag  # the error if every other node were left out
        errors = MESH_ERROR * np.abs(densities) + _NOISE * gross + halved**2 / gross + np.abs(terms[:, -1])
        return speed * densities, speed * errors

    @np.errstate(all="ignore")
    def at(self, thetas: Floats) -> Floats:
        """A row of densities for each row of parameters."""
        count, packs = len(self._weights), self._weights.reshape(len(self._weights), -1, PACK)
        weights, rows = np.stack([packs.real, -packs.imag], axis=2).reshape(count, -1), []
        if few := count * len(self._starts) < 8 * len(self._steps):  # then a product of matrices beats picking pairs
            places = self._steps * count + self._which
        else:
            weights = weights[self._which]
        for speed, green in self._sweep(thetas):
            green = green.reshape(len(green), -1)
            rows.append(speed * ((green @ weights.T).take(places) if few else np.vecdot(green[self._steps], weights)))
        return np.array(rows)

    def _sweep(self, thetas: Floats) -> Iterator[tuple[Floats, Floats]]:
        ends = self._ends[self._steps]
        for speed, _, green in self._line.sweep(thetas, self._s, self._z, self._starts, self._ends):
            yield speed[ends], green
