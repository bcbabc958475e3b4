"""One mesh for many steps, along which the two decaying solutions are swept once.

With psi the solution that decays to the left and phi the one that decays to the right, the Green's function of a
step upwards, as a density in x1, is

    psi(z0)/psi(z1) * arrival(z1),    arrival = a / (dx/dz) / (psi'/psi - phi'/phi),

and that of a step downwards the same with phi.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lamperti.runtime.arrays import Complexes, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green import magnus, trail
from lamperti.runtime.green.ends import Ends
from lamperti.runtime.green.mesh import cut_legs
from lamperti.runtime.green.survey import survey
from lamperti.runtime.kernels.evaluation import address, tabulate, tabulator
from lamperti.runtime.kernels.loops import PACK

_NATS = 24.0
_MAX_GROWTH = 1e5


class Swept(NamedTuple):
    speed: Floats  # a / (dx/dz) at each point
    reached: Floats  # psi and phi at each point, for the last pack of s, as the kernel keeps them
    green: Floats  # over the speed at its end: by step, pack, real or imaginary part, and s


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
        max_growth: float = _MAX_GROWTH,
    ) -> None:
        self._compiled, self._centre, s = compiled, centre, np.array([centre])
        legs = survey(compiled, theta, np.array(span[:1]), np.array(span[1:]), 1 / (s + reach / 16))
        remote = ~((legs[1].rate(s + reach) * legs[1].dy).sum(axis=1) * packs < min(max_growth, _MAX_GROWTH))
        mesh = cut_legs(compiled, theta, legs, s, np.array([reach]), np.array([packs]), _NATS, remote)
        self.resolved = bool(mesh.resolved[0])
        length = np.repeat(mesh.length / pieces, pieces)
        z = np.repeat(mesh.z, pieces) + np.arange(len(length)) % pieces * length
        self._mesh = replace(mesh, z=z, length=length, leg=mesh.leg.repeat(pieces), spans=mesh.spans * pieces)
        self._ends = Ends(compiled, theta, self._mesh)
        self._knots = np.append(span[0], z[slice(*self._mesh.spans[1])][::-1])

    def sweep(self, thetas: Floats, s: Complexes, z: Floats, starts: Integers, ends: Integers) -> Iterator[Swept]:
        """At each row of parameters in turn, for some steps between the rising points z. The arrays are reused.

        The kernel's cells are psi's from the far left, phi's from the far right, and then for each point and each
        solution the part of a cell that leads to it.
        """
        mesh, knots = self._mesh, self._knots
        below = np.clip(np.searchsorted(knots, z) - 1, 0, len(knots) - 2)
        left, right = (np.arange(*mesh.spans[leg])[::-1] for leg in (0, 2))
        widths = np.diff(knots)
        bounds = np.cumsum([0, len(left) + len(widths), len(right) + len(widths)])
        after = np.column_stack([len(left) - 1 + below, bounds[2] - 2 - below])
        parts = z.repeat(2), (knots[np.column_stack([below, below + 1])] - z[:, None]).ravel()

        def columns(inner: Floats, length: Floats) -> list[Floats]:
            inner = np.concatenate([inner[left], knots[1:], inner[right], knots[-2::-1], parts[0]])
            length = np.concatenate([length[left], -widths, length[right], widths[::-1], parts[1]])
            return [inner, length, np.full(len(inner), self._centre)]

        nodes = np.stack([s.real.reshape(-1, PACK), s.imag.reshape(-1, PACK)], axis=1)
        layout, steps = np.append(bounds, [len(z), len(starts), len(nodes)]), np.column_stack([starts, ends])
        steps = 2 * steps + (ends < starts)[:, None]
        passed, reached = np.empty((bounds[2], trail.AFTER_A_CELL, PACK)), np.empty((len(z), 2, trail.AT_A_POINT, PACK))
        green, program = np.empty((len(starts), *nodes.shape)), self._compiled.program(magnus.cells)
        arrays = [address(array) for array in (layout, after, steps, nodes, passed, reached, green)]
        unstretched = tabulator(program, columns(mesh.z, mesh.length), 0, 0.0)
        stretches, masses = self._ends.at(thetas)
        a, _, jacobian = magnus.at_each(self._compiled, thetas, np.tile(z, (len(thetas), 1)))
        for theta, stretch, mass, speed in zip(
            thetas.tolist(), stretches, masses.take([0, 2], 1), a / jacobian, strict=True
        ):
            cells = (
                tabulate(program, theta, *columns(*mesh.stretched(stretch))) if stretch.any() else unstretched(theta)
            )
            trail.kernel().call(address(cells[0]), cells.strides[0] // 8, address(mass), *arrays)
            yield Swept(speed, reached, green)


def distinct_ends(compiled: Compiled, x0: Floats, x1: Floats) -> tuple[Floats, Integers, Integers]:
    """The steps' ends in z, rising and each once, and where among them each step starts and ends."""
    x, places = np.unique(np.concatenate([x0, x1]), return_inverse=True)
    return compiled.coordinate(x), places[: len(x0)], places[len(x0) :]
