"""The Green's function at one real s, for all steps at once.

Times s, it is the density of a step whose duration is exponential with mean 1/s. With psi the solution that decays
to the left and phi the one that decays to the right, a step upwards has the log density

    log psi(z0) - log psi(z1) + arrival(z1),    arrival = log(s a / (dx/dz) / (psi'/psi - phi'/phi)),

and a step downwards the same with phi. So one sweep in each direction serves a whole series.
"""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus
from lamperti.runtime.green.edges import Edges
from lamperti.runtime.green.ends import far_ends
from lamperti.runtime.green.mesh import Mesh, cut_legs
from lamperti.runtime.green.survey import survey

ERROR = 2e-9  # typical, as measured against exact laws
_NATS = 26.0
_PIECES = 3  # of each cell that is good enough for a single step
_MAX_GROWTH = 1e5


class Resolvent:
    """Planned at some parameters for the range of z from lo to hi, and evaluated at those or nearby ones."""

    @np.errstate(all="ignore")
    def __init__(self, compiled: Compiled, theta: Sequence[float], lo: float, hi: float, mean: float) -> None:
        self._compiled, self._s = compiled, 1 / mean
        s = np.array([self._s])
        legs = survey(compiled, theta, np.array([lo]), np.array([hi]), 1 / s)
        remote = ~((legs[1].rate(s) * legs[1].dy).sum(axis=1) < _MAX_GROWTH)
        coarse = cut_legs(compiled, theta, legs, s, 0 * s, np.ones(1, dtype=int), _NATS, remote)
        self.resolved = bool(coarse.resolved[0])
        length = np.repeat(coarse.length / _PIECES, _PIECES)
        z = np.repeat(coarse.z, _PIECES) + np.arange(len(length)) % _PIECES * length
        self._mesh = Mesh(
            z, length, coarse.leg.repeat(_PIECES), coarse.spans * _PIECES, coarse.shielded, coarse.resolved
        )
        self._edges = Edges(compiled, theta, self._mesh)
        self._knots = np.append(lo, z[slice(*self._mesh.spans[1])][::-1])

    @np.errstate(all="ignore")
    def at(self, theta: Sequence[float], z: Floats) -> Floats:
        """Rows of log psi, log phi and arrival at these points; not finite where the model is undefined."""
        mesh, knots = self._mesh, self._knots
        inner, length, edges = self._edges.cells(theta)
        reflects, mass = far_ends(self._compiled, theta, mesh, inner, length, edges)
        cell = np.clip(np.searchsorted(knots, z) - 1, 0, len(knots) - 2)
        logs, slopes = [], []
        for leg, way, nearest in ((0, knots, cell), (2, knots[::-1], len(knots) - 2 - cell)):
            outside = slice(*mesh.spans[leg])
            goals = np.concatenate([inner[outside][::-1], way[1:], z])
            lengths = np.concatenate([length[outside][::-1], -np.diff(way), way[nearest] - z])
            steps = tabulate(self._compiled.program(magnus.transfers), theta, goals, lengths, dt=self._s)
            chain, last = steps[:, : -len(z)], steps[:, -len(z) :]
            growth, slope = _chain(chain, *((1.0, self._s * mass[leg]) if reflects[leg] else (0.0, 1.0)))
            log_u = np.append(0.0, np.cumsum((chain[0] + np.log(growth))[len(growth) - len(way) + 1 :]))
            slope = slope[-len(way) :][nearest]
            u = last[1] + last[2] * slope
            logs.append(log_u[nearest] + last[0] + np.log(u))
            slopes.append((last[3] + last[4] * slope) / u)
        a, _, jacobian = tabulate(self._compiled.program(magnus.points), theta, z)
        return np.array([*logs, np.log(self._s * a / jacobian / (slopes[0] - slopes[1]))])


def _chain(transfers: Floats, u: float, du: float) -> tuple[Floats, Floats]:
    """The factor by which each cell's matrix makes u grow, and u'/u after it."""
    factors, slopes = [], []
    for uu, ud, du_u, dd in transfers[1:].T.tolist():
        factor = uu * u + ud * du
        u, du = (1.0, (du_u * u + dd * du) / factor) if factor else (0.0, 1.0)
        factors.append(factor)
        slopes.append(du)
    return np.array(factors), np.array(slopes)
