"""The scale function and the scale and speed densities at given points, whatever the recurrence class."""

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.longrun import panels
from lamperti.runtime.longrun.axis import find_axis
from lamperti.runtime.longrun.support import Support
from lamperti.runtime.longrun.table import KNOTS, VALUES, Cubics

_MAX_PANELS = 20_000


def scale_and_speed(support: Support, x: Floats) -> Floats:
    """Rows of s, s' = exp(-integral of 2 mu/sigma**2) and m = 1/(sigma**2 s'), with s = 0 and s' = 1 at the base."""
    process, (lo, hi) = support.process, support.interval
    if not np.all((lo < x) & (x < hi)):
        raise DataError(f"x must lie inside ({lo:g}, {hi:g})")
    axis = find_axis(support, support.base)
    points = axis.coordinate(x)[0]
    edges = np.unique([points.min(initial=-1e-3), 0.0, points.max(initial=1e-3)])
    while len(edges) < _MAX_PANELS:
        half, lower = 0.5 * np.diff(edges)[:, None], int(edges.searchsorted(0))
        middles = edges[:-1, None] + half
        nodes, log_jacobian = axis.state(middles + half * panels.NODES)
        slope = process.at(nodes, process.formulas.pull)[0] * np.exp(log_jacobian) * half
        slope[~np.isfinite(slope) & (np.isfinite(slope).sum(axis=1, keepdims=True) >= panels.COUNT - 1)] = 0
        potential = panels.outward(slope, lower)
        in_range = (potential.max(axis=1) > -750) & (potential.min(axis=1) < 750)
        split = ~(panels.roughness(slope) < 1e-12 * (1 + np.abs(potential).max(axis=1)))
        split |= in_range & (np.ptp(potential, axis=1) + np.ptp(log_jacobian, axis=1) > 1.5)
        if not split.any():
            u = middles + half * KNOTS
            log_density = -Cubics(u, potential @ VALUES, slope @ VALUES / half)(points)
            density = np.exp(np.minimum(log_jacobian - potential, 690))
            scale = Cubics(u, panels.outward(density * half, lower) @ VALUES, density @ VALUES)(points)
            scale = np.where(np.abs(scale) < 1e290, scale, np.copysign(np.inf, scale))
            log_sigma = np.log(process.at(x, process.formulas.sigma)[0])
            return np.array([scale, np.exp(log_density), np.exp(-log_density - 2 * log_sigma)])
        edges = panels.quartered(edges, split)
    raise ModelError(f"the scale cannot be followed from {support.base:g} to these points; give nearer ones")
