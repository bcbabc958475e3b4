"""Keeps a mesh attached to an edge of the model that moves with the parameters, as c does in sqrt(x - c)."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus
from lamperti.runtime.green.mesh import Mesh

_MARGIN = 0.1  # of a leg's length
_FRACTIONS = np.linspace(0, 1, 33)


class Edges:
    """For the outer legs that end on an edge or just short of one."""

    def __init__(self, compiled: Compiled, theta: Sequence[float], mesh: Mesh) -> None:
        self._compiled, self._mesh = compiled, mesh
        self._origins, ends = mesh.z[mesh.spans[:, 0]], (mesh.z + mesh.length)[mesh.spans[:, 1] - 1]
        reach = _MARGIN * (ends - self._origins) * np.repeat([1, 0, 1], len(ends) // 3)
        outside = np.clip(ends + reach, *compiled.limits)
        self._legs = np.flatnonzero((reach != 0) & ~self._defined(theta, outside))
        if len(self._legs):
            found = self._locate(theta, (ends - reach)[self._legs], outside[self._legs])
            # Many legs end on the same edge, which is then followed once.
            _, first, self._which = np.unique(found.astype(np.float32), return_index=True, return_inverse=True)
            self._brackets = (found - reach[self._legs])[first], (found + reach[self._legs])[first]
            self._planned = self._locate(theta, *self._brackets)[self._which]

    def cells(self, theta: Sequence[float]) -> tuple[Floats, Floats, Floats]:
        """The cells' inner ends and lengths, each such leg stretched to follow its edge; and the edges, or NaN."""
        mesh, edges = self._mesh, np.full(len(self._origins), np.nan)
        if not len(self._legs):
            return mesh.z, mesh.length, edges
        edges[self._legs] = self._locate(theta, *self._brackets)[self._which]
        stretch = np.zeros(len(edges))
        stretch[self._legs] = (edges[self._legs] - self._planned) / (self._planned - self._origins[self._legs])
        stretch = np.nan_to_num(stretch)[mesh.leg]
        return mesh.z + stretch * (mesh.z - self._origins[mesh.leg]), mesh.length * (1 + stretch), edges

    def _locate(self, theta: Sequence[float], inside: Floats, outside: Floats) -> Floats:
        """The last point at which the model is defined."""
        rows = np.arange(len(inside))
        for _ in range(11):
            z = inside[:, None] + (outside - inside)[:, None] * _FRACTIONS
            defined = self._defined(theta, z.ravel()).reshape(z.shape)
            defined[:, 0], defined[:, -1] = True, False
            first = defined.argmin(axis=1)
            inside, outside = z[rows, first - 1], z[rows, first]
        return inside

    def _defined(self, theta: Sequence[float], z: Floats) -> Flags:
        defined: Flags = tabulate(self._compiled.program(magnus.points), theta, z)[0] > 0
        return defined
