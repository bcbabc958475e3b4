"""One inversion of the Green's function: planned at some parameters, and evaluated at those or nearby ones."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green import magnus
from lamperti.runtime.green.contour import place_contours
from lamperti.runtime.green.ends import Ends
from lamperti.runtime.green.mesh import cut_legs
from lamperti.runtime.green.saddle import saddle_point
from lamperti.runtime.green.survey import survey
from lamperti.runtime.green.transform import transform
from lamperti.runtime.kernels.evaluation import tabulate, tabulator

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
        centre, reach, packs = self.contours.centre, self.contours.reach, self.contours.packs
        self.mesh = mesh = cut_legs(compiled, theta, legs, centre, reach, packs, nats, remote)
        self._route = legs[1].z[:, ::-1]
        self._ends = Ends(compiled, theta, mesh)
        self._forward = np.where((z1 >= z0) | tail, 1.0, -1.0)

    def evaluate(self, theta: Sequence[float]) -> tuple[Floats, Floats, Flags]:
        """Values, estimated errors, and where those are mostly from rounding."""
        contours, mesh, count = self.contours, self.mesh, len(self._dt)
        (total,), (log_scale,), terms = self._sums(np.array([theta], dtype=float), np.arange(count))
        sizes, first = np.abs(terms).sum(axis=1), terms[contours.starts, :, 0].T * self._forward
        last = contours.starts + contours.packs - 1
        gross = np.add.reduceat(sizes.ravel(), contours.starts * sizes.shape[1])
        omitted = sizes[last, -1] * np.fmin(2 * sizes[last, -1] / sizes[last, -2], 1)
        # Off the saddle point the terms turn, and if they turn too fast the sum takes an alias for the truth.
        turn = 2 * np.abs(np.arctan2(first[1], first[0]))
        alias = np.exp(-0.5 * ((2 * np.pi - turn) / contours.spacing) ** 2)
        doubt = gross * (np.exp(-self._nats) + alias + 2e-15) + omitted
        if self._tail:
            values, errors = total * np.exp(log_scale), doubt * np.exp(log_scale)
            crude, crude_errors = np.zeros(count), np.exp(self._exponent / 2)
        else:
            values = np.log(np.abs(total)) + log_scale
            errors = np.where(total > 0, doubt / total, 1 + doubt / -total)
            crude, crude_errors = self._exponent.copy(), 10 + np.abs(self._exponent) / 10
        defined = log_scale < np.inf
        solved = mesh.resolved & np.isfinite(values + errors)
        if not self._tail and len(rest := np.flatnonzero(~solved & defined)):
            rough, rough_errors = saddle_point(self._compiled, theta, self._route[rest], self._dt[rest])
            better = rough_errors < crude_errors[rest]
            crude[rest[better]], crude_errors[rest[better]] = rough[better], rough_errors[better]
        values, errors = np.where(solved, values, crude), np.where(solved, errors + _MESH_ERROR, crude_errors)
        defined &= np.isfinite(values)
        return np.where(defined, values, -np.inf), np.where(defined, errors, 0.0), doubt < 1e-14 * gross

    def at(self, thetas: Floats, rows: Integers) -> Floats:
        """The log densities of some steps, a row for each row of parameters; NaN where this plan does not serve."""
        total, log_scale, _ = self._sums(thetas, rows)
        values = np.log(np.abs(total)) + log_scale
        return np.where(log_scale < np.inf, np.where(np.isfinite(values), values, np.nan), -np.inf)

    def _sums(self, thetas: Floats, rows: Integers) -> tuple[Floats, Floats, Floats]:
        """The sums over the contours; the logs of their factors, not finite outside the model; the last sums' terms."""
        mesh, count, program = self.mesh, len(self._dt), self._compiled.program(magnus.cells)
        wanted = mesh.spans.reshape(3, count, 2)[:, rows]
        sizes = wanted[..., 1] - wanted[..., 0]
        stops = np.cumsum(sizes).reshape(sizes.shape)
        cells = np.arange(stops[-1, -1]) + np.repeat(wanted[..., 1] - stops, sizes.ravel())
        centres = np.repeat(np.tile(self.contours.centre[rows], 3), sizes.ravel())
        unstretched = tabulator(program, [mesh.z[cells], mesh.length[cells], centres], 0, 0.0)
        stretch, mass = self._ends.at(thetas)
        mass = mass.take(np.column_stack([rows, rows + 2 * count]), axis=1)
        tables = (
            tabulate(program, theta, *mesh.stretched(shares, cells), centres) if shares.any() else unstretched(theta)
            for theta, shares in zip(thetas.tolist(), stretch, strict=True)
        )
        spans = np.stack([stops - sizes, stops], axis=2)
        total, growth, terms = transform(self.contours, rows, spans, tables, mass, tail=self._tail)
        a, _, jacobian = magnus.at_each(self._compiled, thetas, np.tile(self._z1[rows], (len(thetas), 1)))
        log_scale = (self.contours.centre * self._dt)[rows] - growth
        log_scale += 0 * a if self._tail else np.log(a / jacobian)
        return total * self._forward[rows], log_scale, terms
