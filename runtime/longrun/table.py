"""The stationary law's density, distribution and quantile functions, as cubics on many short cells."""

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.longrun import panels
from lamperti.runtime.longrun.grid import Grid

KNOTS = np.linspace(-1, 1, 193)


class Cubics:
    """Hermite's interpolation. Each row of the arguments is a panel's knots."""

    def __init__(self, knots: Floats, values: Floats, slopes: Floats) -> None:
        widths, rises = np.diff(knots), np.diff(values)
        left, right = slopes[:, :-1] * widths, slopes[:, 1:] * widths
        cells = np.array([1 / widths, values[:, :-1], left, 3 * rises - 2 * left - right, left + right - 2 * rises])
        sound = (widths > 0) & np.isfinite(cells.sum(axis=0))
        self._starts, self._cells = np.maximum.accumulate(knots[:, :-1][sound]), cells[:, sound]
        self.first, self.last = self._starts[0], knots[:, 1:][sound][-1]

    def __call__(self, points: Floats) -> Floats:
        """Points off the ends are moved onto them."""
        cell = np.maximum(self._starts.searchsorted(points, "right") - 1, 0)
        inverse_width, a, b, c, d = self._cells.take(cell, axis=1)
        s = np.clip((points - self._starts[cell]) * inverse_width, 0, 1)
        result: Floats = a + s * (b + s * (c + s * d))
        return result


def tabulate(grid: Grid) -> tuple[Cubics, Cubics, Cubics]:
    """u to the log density in u, u to the log odds of being below u, and back. Odds keep their digits in both tails."""
    log_density = grid.log_density - grid.log_mass
    used = np.flatnonzero(log_density.max(axis=1) > -745)
    log_density, half = np.maximum(log_density[used], -1e3), grid.half_widths[used, None]
    u = grid.edges[used, None] + half * (1 + KNOTS)
    masses = np.exp(log_density) * half
    totals = masses @ panels.WEIGHTS
    log_below = np.log(panels.before(totals)[:, None] + masses @ panels.integration(KNOTS))
    log_above = np.log(panels.after(totals)[:, None] - masses @ panels.integration(KNOTS, 1.0))
    fine, slopes = (log_density @ panels.interpolation(KNOTS, order) for order in (0, 1))
    odds, rate = log_below - log_above, np.exp(fine - log_below - log_above)
    return Cubics(u, fine, slopes / half), Cubics(u, odds, rate), Cubics(odds, u, 1 / rate)
