"""The Green's function at one real s. Times s, it is the density of a step that lasts an exponential time."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus
from lamperti.runtime.green.line import Line

ERROR = 2e-9  # typical, as measured against exact laws


class Resolvent:
    def __init__(self, compiled: Compiled, theta: Sequence[float], span: tuple[float, float], mean: float) -> None:
        self._compiled, self._s = compiled, 1 / mean
        self._line = Line(compiled, theta, span, self._s, reach=0.0, packs=1, pieces=4)
        self.resolved = self._line.resolved

    @np.errstate(all="ignore")
    def at(self, theta: Sequence[float], z: Floats) -> Floats:
        """Rows of the logs of psi, phi and s*arrival at these points; not finite where the model is undefined."""
        logs, slopes = [], []
        for way in self._line.ways(theta, z):
            cells = tabulate(self._compiled.program(magnus.transfers), theta, way.z, way.length, dt=self._s)
            whole, (scale, uu, ud, du, dd) = cells[:, : way.count], cells[:, way.count :]
            factors, slope = _chain(whole[1:], *((0.0, 1.0) if way.mass is None else (1.0, self._s * way.mass)))
            growth = whole[0] + np.log(factors)
            growth[: way.outer] = 0.0
            u = uu + ud * slope[way.after]
            logs.append(np.cumsum(growth)[way.after] + scale + np.log(u))
            slopes.append((du + dd * slope[way.after]) / u)
        return np.array([*logs, np.log(self._s * self._line.speed(theta, z) / (slopes[0] - slopes[1]))])


def _chain(matrices: Floats, u: float, slope: float) -> tuple[Floats, Floats]:
    """The factor by which each cell's matrix makes u grow, and u'/u after it."""
    factors, slopes = [], []
    for uu, ud, du, dd in zip(*matrices.tolist(), strict=True):
        factor = uu * u + ud * slope
        u, slope = (1.0, (du * u + dd * slope) / factor) if factor else (0.0, 1.0)
        factors.append(factor)
        slopes.append(slope)
    return np.array(factors), np.array(slopes)
