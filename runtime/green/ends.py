"""The outer ends of the legs: where they lie at nearby parameters, and the conditions there."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green.magnus import at_each
from lamperti.runtime.green.mesh import Mesh

_MARGIN = 0.1  # of a leg's length
_FRACTIONS = np.linspace(0, 1, 65)


class Ends:
    """A leg that ends on an edge of the model, or just short of one, stays attached to it.

    Such an edge moves with the parameters, as c does in sqrt(x - c).
    """

    def __init__(self, compiled: Compiled, theta: Sequence[float], mesh: Mesh) -> None:
        self._compiled, self._mesh, thetas = compiled, mesh, np.array([theta], dtype=float)
        origins, ends = mesh.origins, (mesh.z + mesh.length)[mesh.spans[:, 1] - 1]
        outer = np.repeat([True, False, True], len(ends) // 3)
        reach = _MARGIN * (ends - origins) * outer
        outside = np.clip(ends + reach, *compiled.limits)
        self._open = np.flatnonzero(outer & ~mesh.shielded)
        self._attached = legs = np.flatnonzero((reach != 0) & ~(at_each(compiled, thetas, outside[None])[0, 0] > 0))
        if len(legs):
            (found,) = self._locate(thetas, (ends - reach)[legs], outside[legs], 5)
            # Many legs end on the same edge, which is then followed once.
            _, first, self._which = np.unique(found.astype(np.float32), return_index=True, return_inverse=True)
            self._brackets = (found - reach[legs])[first], (found + reach[legs])[first]
            self._thetas, self._planned = thetas, self._edges(thetas)

    def at(self, thetas: Floats) -> tuple[Floats, Floats]:
        """For each row of parameters and each leg: the share by which it is stretched, and u'/(s u) at its end.

        No flux goes into a boundary that holds a finite speed measure; at any other end u = 0. With m the speed
        density, u' = s u (the mass beyond)/m, and that mass is found as if m were exponential in z or, a gap away
        from an edge of the model, a power of the distance to it.
        """
        mesh, legs = self._mesh, self._open
        stretch, edges, mass = (np.full((len(thetas), len(mesh.spans)), fill) for fill in (0.0, np.nan, np.inf))
        if len(attached := self._attached):
            edges[:, attached] = self._planned if np.array_equal(thetas, self._thetas) else self._edges(thetas)
            moved = (edges[:, attached] - self._planned) / (self._planned - mesh.origins[attached])
            stretch[:, attached] = np.nan_to_num(moved)
        if len(legs):
            z, length = mesh.stretched(stretch, mesh.spans[legs, 1] - 1)
            (outer, inner), (drift, _), _ = at_each(self._compiled, thetas, np.stack([z + length, z], 1)).swapaxes(1, 2)
            change, gaps = np.log(inner / outer), z + length - edges[:, legs]
            power = drift * gaps + change / np.log1p(-length / gaps)
            growth = np.where(np.isnan(gaps), drift - change / length, (power + 1) / gaps)  # of m, in z
            mass[:, legs] = np.where(growth * length >= 0, np.inf, np.where(length != 0, outer / growth, 0.0))
        return stretch, mass

    def _edges(self, thetas: Floats) -> Floats:
        return self._locate(thetas, *self._brackets)[:, self._which]

    def _locate(self, thetas: Floats, inside: Floats, outside: Floats, rounds: int = 9) -> Floats:
        """The last point at which the model is defined. Each round gains six bits."""
        inside, width = np.tile(inside, (len(thetas), 1)), outside - inside
        for _ in range(rounds):
            defined = at_each(self._compiled, thetas, inside[..., None] + width[:, None] * _FRACTIONS)[0] > 0
            defined[..., 0], defined[..., -1] = True, False
            inside, width = inside + width * _FRACTIONS[defined.argmin(axis=-1) - 1], width * _FRACTIONS[1]
        return inside
