"""Inverts the Green's function for many steps, with more effort for those that need it."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green.crowds import Crowd, crowds
from lamperti.runtime.green.mesh import TooMany
from lamperti.runtime.green.plan import Plan

GOOD = 1e-6  # an estimated error that calls for no more effort
_SHARED = 2e-7  # and one that is no worse than that of a step's own plan
_EFFORTS = ((21.0, 1.0), (36.0, 1.5), (36.0, 5.0))  # nats of accuracy, and a factor on the contour's length
_BATCH = 1024  # steps planned at a time, which bounds the temporary memory


class Inversion:
    """Log densities, or with `tail` the probabilities of lying beyond x1 as seen from x0, and their errors.

    `at` repeats the work at nearby parameters on the same meshes and contours, so it is smooth in them. With `share`,
    steps that lie close together have those in common.
    """

    def __init__(
        self,
        compiled: Compiled,
        theta: Sequence[float],
        x0: Floats,
        x1: Floats,
        dt: Floats,
        *,
        tail: bool = False,
        share: bool = False,
    ) -> None:
        self.values, self.errors = np.full(len(x0), -np.inf), np.full(len(x0), np.inf)
        self.cancelled = np.zeros(len(x0), dtype=bool)  # more effort of this kind would not help
        self._plans: list[tuple[Plan | Crowd, Integers]] = []
        self._source = np.full(len(x0), -1)  # the number of the plan that serves each step, if any has a mesh for it
        self._compiled, self._steps = compiled, (x0, x1, dt)
        z0, z1 = compiled.coordinate(x0), compiled.coordinate(x1)
        for crowd, steps in crowds(compiled, theta, x0, x1, dt) if share else ():
            served = steps[good := crowd.errors < _SHARED]
            self.values[served], self.errors[served] = crowd.values[good], crowd.errors[good]
            self._source[served] = len(self._plans)
            self._plans.append((crowd, steps))
        alone = np.flatnonzero(self._source < 0)
        pending = [(alone[first : first + _BATCH], 0) for first in range(0, len(alone), _BATCH)]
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
            self._source[steps[better]] = np.where(plan.mesh.resolved[better], len(self._plans), -1)
            self._plans.append((plan, steps))
            poor = (errors > GOOD) & plan.mesh.resolved
            self.cancelled[steps] |= poor & cancelled
            if (poor & ~cancelled).any() and effort + 1 < len(_EFFORTS):
                pending.append((steps[poor & ~cancelled], effort + 1))

    def at(self, thetas: Floats, chosen: Flags) -> Floats:
        """The log densities, a row for each row of parameters; NaN for the steps that are not chosen."""
        values = np.full((len(thetas), len(chosen)), np.nan)
        for number, (plan, steps) in enumerate(self._plans):
            if len(rows := np.flatnonzero(chosen[steps] & (self._source[steps] == number))):
                values[:, steps[rows]] = plan.at(thetas, rows)
        stale = np.isnan(values) & chosen  # an edge may have moved into a mesh
        for k in np.flatnonzero(stale.any(axis=1)):
            x0, x1, dt = (array[stale[k]] for array in self._steps)
            values[k, stale[k]] = Inversion(self._compiled, thetas[k].tolist(), x0, x1, dt).values
        return values
