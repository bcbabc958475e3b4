"""The exact density of steps whose durations are exponential with one mean, for single steps and for a series."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Density, Evaluation, in_range
from lamperti.runtime.green.line import distinct_ends
from lamperti.runtime.green.resolvent import ERROR, Resolvent
from lamperti.runtime.steps import Steps

_PANELS, _POINTS = 16, 10
_NODES = chebyshev.chebpts1(_POINTS)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _POINTS - 1))


@dataclass(frozen=True)
class Waited:
    """`otherwise` takes over if the means differ, or if one mesh cannot hold the steps."""

    compiled: Compiled
    otherwise: Density

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        defined = np.flatnonzero(in_range(self.compiled, theta, steps))
        if isinstance(steps.dt, np.ndarray) or not len(defined):
            return self.otherwise.evaluate(theta, steps)
        z, starts, ends = distinct_ends(self.compiled, steps.x0[defined], steps.x1[defined])
        resolvent, down = Resolvent(self.compiled, theta, (z[0], z[-1]), steps.dt), (ends < starts).astype(int)

        def at(thetas: Floats) -> Floats:
            rows, values = resolvent.at(thetas, z), np.full((len(thetas), steps.count), -np.inf)
            with np.errstate(invalid="ignore"):
                values[:, defined] = rows[:, down, starts] - rows[:, down, ends] + rows[:, 2, ends]
            return values

        if not (resolvent.resolved and np.isfinite((values := at(np.array([theta]))[0])[defined]).all()):
            return self.otherwise.evaluate(theta, steps)
        return Evaluation.by_differences(theta, values, np.full(len(values), ERROR), at)


class Gathered:
    """The sum of those log densities over a series, at a cost that does not grow with its length.

    Each is a sum of smooth functions of the step's two ends. So the total is a weighted sum of those functions at
    some Chebyshev points, with weights that depend on the data alone.
    """

    def __init__(self, compiled: Compiled, steps: Steps) -> None:
        self._compiled, self._steps, self._mean = compiled, steps, float(steps.dt)

    def evaluate(self, theta: Sequence[float], tolerance: float) -> Evaluation | None:
        """The total, as if it were one step; None if it cannot be had within the tolerance for each."""
        edges, points, weights, counts = self._summary
        extremes = self._compiled.state(edges[[0, -1]])
        if not (edges[0] < edges[-1] and in_range(self._compiled, theta, Steps(extremes, extremes, 1.0)).all()):
            return None
        resolvent = Resolvent(self._compiled, theta, (edges[0], edges[-1]), self._mean)
        if not resolvent.resolved:
            return None

        def total(rows: Floats) -> Floats:
            totals: Floats = rows.reshape(len(rows), -1) @ weights.reshape(-1, 1)
            return totals

        rows = resolvent.at(np.array([theta]), points)
        with np.errstate(invalid="ignore"):
            error = counts @ np.abs(rows.reshape(3, -1, _POINTS) @ _TO_SERIES[-2:].T).sum(axis=(0, 2))
        if not error < tolerance * counts.sum():
            return None
        errors = np.array([error + ERROR * counts.sum()])
        return Evaluation.by_differences(
            theta, total(rows)[0], errors, lambda thetas: total(resolvent.at(thetas, points))
        )

    @cached_property
    def _summary(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The panels' edges, their points, the points' weights in each of the three rows, and the steps in each."""
        z = self._compiled.coordinate(np.concatenate([self._steps.x0, self._steps.x1]))
        even, typical = np.linspace(z.min(), z.max(), _PANELS + 1), z[:: max(len(z) // 1000, 1)]
        edges = np.unique(np.concatenate([even, np.quantile(typical, np.arange(1, _PANELS) / _PANELS)]))
        if len(edges) == 1:
            return edges, edges, edges, edges
        middles, radii = (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2
        panel = np.minimum(np.searchsorted(edges, z, side="right") - 1, len(radii) - 1)
        # How often each value counts in each row: as the start of a step, and against that as the end of one.
        up = (self._steps.x1 >= self._steps.x0).astype(float)
        times = [np.append(up, -up), np.append(1 - up, up - 1), np.repeat([0.0, 1.0], len(up))]
        t, moments = (z - middles[panel]) / radii[panel], np.empty((3, len(radii), _POINTS))
        previous, polynomial = t, np.ones(len(z))
        for k in range(_POINTS):
            moments[:, :, k] = [np.bincount(panel, polynomial * count, len(radii)) for count in times]
            previous, polynomial = polynomial, 2 * t * polynomial - previous
        points = (middles[:, None] + radii[:, None] * _NODES).ravel()
        return edges, points, (moments @ _TO_SERIES).reshape(3, -1), moments[2, :, 0]
