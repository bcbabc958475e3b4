"""Inverts the Green's function for many steps, with more effort for those that need it."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green.mesh import TooMany
from lamperti.runtime.green.plan import Plan

GOOD = 1e-6  # an estimated error that calls for no more effort
_EFFORTS = ((21.0, 1.0), (36.0, 1.5), (36.0, 5.0))  # nats of accuracy, and a factor on the contour's length
_BATCH = 1024  # steps planned at a time, which bounds the temporary memory


class Inversion:
    """Log densities, or with `tail` the probabilities of lying beyond x1 as seen from x0, and their errors.

    `at` repeats the work at nearby parameters on the same meshes and contours, so it is smooth in them.
    """

    def __init__(
        self, compiled: Compiled, theta: Sequence[float], x0: Floats, x1: Floats, dt: Floats, *, tail: bool = False
    ) -> None:
        self.values, self.errors = np.full(len(x0), -np.inf), np.full(len(x0), np.inf)
        self.cancelled = np.zeros(len(x0), dtype=bool)  # more effort of this kind would not help
        self._parts: list[tuple[Plan, Integers, Integers]] = []
        self._meshless = np.zeros(len(x0), dtype=bool)
        self._compiled, self._steps, self._tail = compiled, (x0, x1, dt), tail
        z0, z1 = compiled.coordinate(x0), compiled.coordinate(x1)
        pending = [(np.arange(first, min(first + _BATCH, len(x0))), 0) for first in range(0, len(x0), _BATCH)]
        while pending:
            steps, effort = pending.pop()
            try:
                plan = Plan(compiled, theta, z0[steps], z1[steps], dt[steps], *_EFFORTS[effort], tail=tail)
            except TooMany:
                pending += [(part, effort) for part in np.array_split(steps, min(4, len(steps)))]
                continue
            values, errors, cancelled = plan.evaluate(theta)
            better = np.flatnonzero(errors <= self.errors[steps])
            self.values[steps[better]], self.errors[steps[better]] = values[better], errors[better]
            self._meshless[steps[better]] = ~plan.mesh.resolved[better]
            self._parts.append((plan, better, steps[better]))
            poor = (errors > GOOD) & plan.mesh.resolved
            self.cancelled[steps] |= poor & cancelled
            if (poor & ~cancelled).any() and effort + 1 < len(_EFFORTS):
                pending.append((steps[poor & ~cancelled], effort + 1))

    def at(self, theta: Sequence[float]) -> Floats:
        values, errors = np.full_like(self.values, -np.inf), np.zeros_like(self.values)
        for plan, rows, steps in self._parts:
            values[steps], errors[steps] = (array[rows] for array in plan.evaluate(theta)[:2])
        if (stale := self._meshless | (errors > 1 + 10 * self.errors)).any():  # an edge may have moved into a mesh
            x0, x1, dt = (array[stale] for array in self._steps)
            values[stale] = Inversion(self._compiled, theta, x0, x1, dt, tail=self._tail).values
        return values
