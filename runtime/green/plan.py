"""One inversion of the Green's function: planned at some parameters, and evaluated at those or nearby ones."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus
from lamperti.runtime.green.contour import place_contours
from lamperti.runtime.green.edges import Edges
from lamperti.runtime.green.ends import far_ends
from lamperti.runtime.green.mesh import cut_legs
from lamperti.runtime.green.saddle import saddle_point
from lamperti.runtime.green.survey import survey
from lamperti.runtime.green.sweep import sweep

_MESH_ERROR = 2e-7  # typical, as measured against exact laws
# A step gets no mesh, but the saddle-point form, if its exponent is below minus this or its solutions grow by more.
_REMOTE, _REMOTE_TAIL, _MAX_GROWTH = 1e5, 1500.0, 2e5


class Plan:
    """Contours and meshes for a batch of steps."""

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
        self._compiled, self._z1, self._dt, self._nats, self._tail = compiled, z1, dt, nats, tail
        legs = survey(compiled, theta, z0, z1, dt)
        self.contours = place_contours(legs, dt, nats, stretch, pole=tail)
        growth = (legs[1].rate(self.contours.centre) * legs[1].dy).sum(axis=1)
        self._exponent = self.contours.centre * dt - growth - legs[1].push.sum(axis=1)
        remote = (self._exponent < -(_REMOTE_TAIL if tail else _REMOTE)) | (growth > _MAX_GROWTH)
        centre, reach, packs = self.contours.centre, self.contours.reach, np.bincount(self.contours.owner)
        self.mesh = mesh = cut_legs(compiled, theta, legs, centre, reach, packs, nats, remote)
        self._route = legs[1].z[:, ::-1]
        self._centres = centre[mesh.leg % len(dt)]
        self._edges = Edges(compiled, theta, mesh)
        self._forward = np.where(z1 >= z0, 1.0, -1.0)

    def evaluate(self, theta: Sequence[float]) -> tuple[Floats, Floats, Flags]:
        """Values, estimated errors, and where those are mostly from rounding."""
        contours, mesh, count = self.contours, self.mesh, len(self._dt)
        z, length, edges = self._edges.cells(theta)
        cells = tabulate(self._compiled.program(magnus.cells), theta, z, length, self._centres)
        a, _, jacobian = tabulate(self._compiled.program(magnus.points), theta, self._z1)
        s, owner = contours.s, contours.owner

        legs = np.concatenate([owner, owner + 2 * count])
        both = np.concatenate([s, s])
        reflects, mass = (side[legs, None] for side in far_ends(self._compiled, theta, mesh, z, length, edges))
        u, du = sweep(
            cells, mesh.spans[legs], both, np.where(reflects, 1.0, 0j * both), np.where(reflects, both * mass, 1.0)
        )
        u0, front_u, front_du = u[: len(s)], u[len(s) :], du[len(s) :]
        u1, du1 = sweep(cells, mesh.spans[owner + count], s, u0, du[: len(s)])
        wronskian = du1 * front_u - front_du * u1
        terms = contours.weights * u0 * (-front_du / s if self._tail else front_u) / wronskian

        total = np.add.reduceat(terms.real.sum(axis=1), contours.starts) * (1 if self._tail else self._forward)
        sizes = np.abs(terms.real) + np.abs(terms.imag)
        last = np.append(contours.starts[1:], len(s)) - 1
        gross = np.add.reduceat(sizes.sum(axis=1), contours.starts)
        omitted = sizes[last, -1] * np.fmin(2 * sizes[last, -1] / sizes[last, -2], 1)
        # Off the saddle point the terms turn, and if they turn too fast the sum takes an alias for the truth.
        turn = 2 * np.abs(np.angle(terms[contours.starts, 0] * (1 if self._tail else self._forward)))
        alias = np.exp(-0.5 * ((2 * np.pi - turn) / contours.spacing) ** 2)
        doubt = gross * (np.exp(-self._nats) + alias + 2e-15) + omitted
        log_scale = contours.centre * self._dt - np.add.reduceat(cells[0], mesh.spans[:, 0])[count : 2 * count]
        if self._tail:
            values, errors = total * np.exp(log_scale), doubt * np.exp(log_scale)
            crude, crude_errors = np.zeros(count), np.exp(self._exponent / 2)
        else:
            values = np.log(np.abs(total) * a / jacobian) + log_scale
            errors = np.where(total > 0, doubt / total, 1 + doubt / -total)
            crude, crude_errors = self._exponent.copy(), 10 + np.abs(self._exponent) / 10
        defined = ~np.logical_or.reduceat(cells[0] == -np.inf, mesh.spans[:, 0])[count : 2 * count] & (a > 0)
        solved = mesh.resolved & np.isfinite(values + errors)
        if not self._tail and len(rest := np.flatnonzero(~solved & defined)):
            rough, rough_errors = saddle_point(self._compiled, theta, self._route[rest], self._dt[rest])
            better = rough_errors < crude_errors[rest]
            crude[rest[better]], crude_errors[rest[better]] = rough[better], rough_errors[better]
        values, errors = np.where(solved, values, crude), np.where(solved, errors + _MESH_ERROR, crude_errors)
        defined &= np.isfinite(values)
        return np.where(defined, values, -np.inf), np.where(defined, errors, 0.0), doubt < 1e-14 * gross
