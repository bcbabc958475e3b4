"""Densities and tail probabilities of steps, by inverting the Green's function."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Complexes, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus
from lamperti.runtime.green.contour import place_contours
from lamperti.runtime.green.mesh import cut_legs
from lamperti.runtime.green.survey import survey
from lamperti.runtime.green.sweep import sweep

_EFFORTS = ((21.0, 1.0), (36.0, 1.5), (36.0, 5.0))  # nats of accuracy, and a factor on the contour's length
_GOOD = 1e-6
_MESH_ERROR = 2e-7  # typical, as measured against exact laws
_BATCH = 1024  # steps planned at a time, which bounds the temporary memory


class Solution:
    """Log densities, or with `tail` the probabilities of lying beyond x1 as seen from x0, and their errors.

    `at` repeats the work at nearby parameters on the same meshes and contours, so it is smooth in them.
    """

    def __init__(
        self, compiled: Compiled, theta: Sequence[float], x0: Floats, x1: Floats, dt: Floats, *, tail: bool = False
    ) -> None:
        self.values, self.errors = np.full(len(x0), -np.inf), np.full(len(x0), np.inf)
        self._parts: list[tuple[_Plan, Integers, Integers]] = []
        self._moving = np.zeros(len(x0), dtype=bool)
        self._afresh = lambda point, i: Solution(compiled, point, x0[i], x1[i], dt[i], tail=tail).values
        z0, z1 = compiled.coordinate(x0), compiled.coordinate(x1)
        with np.errstate(all="ignore"):
            for first in range(0, len(x0), _BATCH):
                steps = np.arange(first, min(first + _BATCH, len(x0)))
                for effort in _EFFORTS:
                    plan = _Plan(compiled, theta, z0[steps], z1[steps], dt[steps], *effort, tail=tail)
                    values, errors = plan.evaluate(theta)
                    better = np.flatnonzero(errors <= self.errors[steps])
                    self.values[steps[better]], self.errors[steps[better]] = values[better], errors[better]
                    self._moving[steps] |= plan.mesh.edged
                    self._parts.append((plan, better, steps[better]))
                    if not len(steps := steps[(errors > _GOOD) & plan.mesh.resolved]):
                        break

    @property
    def smooth(self) -> bool:
        """False if some meshes must follow an edge of the model, and are made afresh at each point."""
        return not self._moving.any()

    def at(self, theta: Sequence[float]) -> Floats:
        values = np.full_like(self.values, -np.inf)
        with np.errstate(all="ignore"):
            for plan, rows, steps in self._parts:
                values[steps] = plan.evaluate(theta)[0][rows]
        if not self.smooth:
            values[self._moving] = self._afresh(theta, self._moving)
        return values


class _Plan:
    def __init__(
        self,
        compiled: Compiled,
        theta: Sequence[float],
        z0: Floats,
        z1: Floats,
        dt: Floats,
        nats: float,
        stretch: float,
        *,
        tail: bool,
    ) -> None:
        self._compiled, self._dt, self._nats, self._tail = compiled, dt, nats, tail
        legs = survey(compiled, theta, z0, z1, dt)
        self.contours = place_contours(legs, dt, nats, stretch, pole=tail)
        self.mesh = mesh = cut_legs(compiled, theta, legs, self.contours, nats)
        self._centres = self.contours.centre[mesh.leg % len(dt)]
        last = mesh.spans[:, 1] - 1
        self._inward = -mesh.length[last]
        self._points = np.concatenate([z1, mesh.z[last] + mesh.length[last], mesh.z[last]])
        self._forward = np.where(z1 >= z0, 1.0, -1.0)

    def evaluate(self, theta: Sequence[float]) -> tuple[Floats, Floats]:
        contours, mesh, count = self.contours, self.mesh, len(self._dt)
        cells = tabulate(self._compiled.program(magnus.cells), theta, mesh.z, mesh.length, self._centres)
        a, b, jacobian = tabulate(self._compiled.program(magnus.points), theta, self._points)
        s, owner = contours.s, contours.owner

        legs = np.concatenate([owner, owner + 2 * count])
        both = np.concatenate([s, s])
        u, du = sweep(cells, mesh.spans[legs], both, *self._far_ends(a[count:], b[count:], legs, both))
        u0, front_u, front_du = u[: len(s)], u[len(s) :], du[len(s) :]
        u1, du1 = sweep(cells, mesh.spans[owner + count], s, u0, du[: len(s)])
        wronskian = du1 * front_u - front_du * u1
        terms = contours.weights * u0 * (-front_du / s if self._tail else front_u) / wronskian

        total = np.add.reduceat(terms.real.sum(axis=1), contours.starts) * (1 if self._tail else self._forward)
        sizes = np.abs(terms.real) + np.abs(terms.imag)
        last = np.append(contours.starts[1:], len(s)) - 1
        doubt = np.add.reduceat(sizes.sum(axis=1), contours.starts) * (np.exp(-self._nats) + 2e-15)
        doubt += sizes[last, -1] * np.fmin(2 * sizes[last, -1] / sizes[last, -2], 1)  # the terms left out
        growth = np.add.reduceat(cells[0], mesh.spans[:, 0])[count : 2 * count]
        log_scale = contours.centre * self._dt - growth
        if self._tail:
            values, errors = total * np.exp(log_scale), doubt * np.exp(log_scale)
        else:
            values = np.log(np.abs(total) * a[:count] / jacobian[:count]) + log_scale
            errors = np.where(total > 0, doubt / total, 1 + doubt / -total)
        defined = np.isfinite(growth) & (a[:count] > 0)
        errors = np.where(mesh.resolved & np.isfinite(values + errors), errors + _MESH_ERROR, np.inf)
        return np.where(defined & np.isfinite(errors), values, -np.inf), np.where(defined, errors, 0.0)

    def _far_ends(self, a: Floats, b: Floats, legs: Integers, s: Complexes) -> tuple[Complexes, Complexes]:
        """(u, u') at the outer ends: zero flux into a boundary that holds a finite speed measure, else u = 0.

        With m the speed density, u' = s u (the mass beyond)/m, and that mass is found as if m were exponential.
        """
        (outer, inner), drift = a.reshape(2, -1), b[: len(a) // 2]
        growth = drift + np.log(inner / outer) / self._inward  # of m, in z
        reflects = ~self.mesh.shielded & ~(growth * self._inward <= 0)
        mass = np.where(self._inward != 0, outer / growth, 0.0)
        return reflects[legs, None] + 0j * s, np.where(reflects[legs, None], s * mass[legs, None], 1.0)
