"""The Green's function at one real s. Times s, it is the density of a step that lasts an exponential time."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green.line import Line
from lamperti.runtime.kernels.loops import PACK

ERROR = 2e-9  # typical, as measured against exact laws
_BATCH = 16_384  # points, each of which takes 800 bytes


class Resolvent:
    def __init__(self, compiled: Compiled, theta: Sequence[float], span: tuple[float, float], mean: float) -> None:
        self._s = 1 / mean
        self._line = Line(compiled, theta, span, self._s, reach=0.0, packs=1, pieces=4)
        self.resolved = self._line.resolved

    @np.errstate(all="ignore")
    def at(self, thetas: Floats, z: Floats) -> Floats:
        """For each row of parameters, rows of the logs of psi, phi and s*arrival at these points.

        They are not finite where the model is undefined.
        """
        rows, s, step = np.empty((len(thetas), 3, len(z))), np.full(PACK, self._s + 0j), np.zeros(1, dtype=int)
        for first in range(0, len(z), _BATCH):
            part = slice(first, first + _BATCH)
            for row, (speed, reached, _) in zip(rows, self._line.sweep(thetas, s, z[part], step, step), strict=True):
                own, _, other, _, scale = reached[..., 0].T
                row[:2, part], row[2, part] = np.log(np.abs(own)) + scale, np.log(self._s * speed * own[0] * other[0])
        return rows
