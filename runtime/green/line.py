"""One mesh for many steps, along which the two decaying solutions are swept once.

With psi the solution that decays to the left and phi the one that decays to the right, the Green's function of a
step upwards, as a density in x1, is

    psi(z0)/psi(z1) * arrival(z1),    arrival = a / (dx/dz) / (psi'/psi - phi'/phi),

and that of a step downwards the same with phi.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus
from lamperti.runtime.green.edges import Edges
from lamperti.runtime.green.ends import far_ends
from lamperti.runtime.green.mesh import cut_legs
from lamperti.runtime.green.survey import survey

_NATS = 24.0
_MAX_GROWTH = 1e5


@dataclass(frozen=True)
class Way:
    """The cells that one solution passes, in order, and then a part of a cell for each point that is asked for."""

    z: Floats  # where each ends
    length: Floats  # from there back to where it starts
    outer: int  # how many lie before the range of the points
    count: int  # and how many whole ones there are
    after: Integers  # for each point, the last whole cell before it
    mass: float | None  # u'/(s u) at the start, unless u = 0 there


class Line:
    """For z from lo to hi, and for so many `packs` of s within `reach` of the real `centre`.

    It is planned at some parameters, and serves those and nearby ones. Each cell that would do for one step is cut
    into `pieces`, since its error now enters many.
    """

    @np.errstate(all="ignore")
    def __init__(
        self,
        compiled: Compiled,
        theta: Sequence[float],
        span: tuple[float, float],
        centre: float,
        reach: float,
        packs: int,
        pieces: int,
    ) -> None:
        self._compiled, s = compiled, np.array([centre])
        legs = survey(compiled, theta, np.array(span[:1]), np.array(span[1:]), 1 / (s + reach / 16))
        remote = ~((legs[1].rate(s + reach) * legs[1].dy).sum(axis=1) * packs < _MAX_GROWTH)
        mesh = cut_legs(compiled, theta, legs, s, np.array([reach]), np.array([packs]), _NATS, remote)
        self.resolved = bool(mesh.resolved[0])
        length = np.repeat(mesh.length / pieces, pieces)
        z = np.repeat(mesh.z, pieces) + np.arange(len(length)) % pieces * length
        self._mesh = replace(mesh, z=z, length=length, leg=mesh.leg.repeat(pieces), spans=mesh.spans * pieces)
        self._edges = Edges(compiled, theta, self._mesh)
        self._knots = np.append(span[0], z[slice(*self._mesh.spans[1])][::-1])

    def ways(self, theta: Sequence[float], z: Floats) -> Iterator[Way]:
        """Of psi and of phi, to these points."""
        mesh, knots = self._mesh, self._knots
        inner, length, edges = self._edges.cells(theta)
        reflects, mass = far_ends(self._compiled, theta, mesh, inner, length, edges)
        below = np.clip(np.searchsorted(knots, z) - 1, 0, len(knots) - 2)
        for leg, path, nearest in ((0, knots, below), (2, knots[::-1], len(knots) - 2 - below)):
            first, last = mesh.spans[leg].tolist()
            yield Way(
                np.concatenate([inner[first:last][::-1], path[1:], z]),
                np.concatenate([length[first:last][::-1], -np.diff(path), path[nearest] - z]),
                last - first,
                last - first + len(path) - 1,
                last - first - 1 + nearest,
                float(mass[leg]) if reflects[leg] else None,
            )

    def speed(self, theta: Sequence[float], z: Floats) -> Floats:
        """a / (dx/dz)."""
        a, _, jacobian = tabulate(self._compiled.program(magnus.points), theta, z)
        ratio: Floats = a / jacobian
        return ratio


def distinct_ends(compiled: Compiled, x0: Floats, x1: Floats) -> tuple[Floats, Integers, Integers]:
    """The steps' ends in z, rising and each once, and where among them each step starts and ends."""
    x, places = np.unique(np.concatenate([x0, x1]), return_inverse=True)
    return compiled.coordinate(x), places[: len(x0)], places[len(x0) :]
