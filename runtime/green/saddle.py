"""The density of a step that covers hundreds of standard deviations, by WKB and the saddle point.

Such a step, driven by a strong drift or far in a tail, would need too many cells. The error of this form falls
as one over the square of that number, as long as the path is fast all the way.
"""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green import magnus
from lamperti.runtime.kernels.evaluation import tabulate
from lamperti.runtime.kernels.quadrature import gauss_rule

_NODES = 8  # in each interval of the survey


def saddle_point(compiled: Compiled, theta: Sequence[float], edges: Floats, dt: Floats) -> tuple[Floats, Floats]:
    """Log densities and their estimated errors. A row of `edges` leads from z0 to z1."""
    nodes, weights, _ = gauss_rule(_NODES)
    lengths = np.diff(edges)[..., None]
    z, dz = ((edges[:, :-1, None] + lengths * nodes).reshape(len(dt), -1), (lengths * weights).reshape(len(dt), -1))
    grid = np.hstack([z - 1e-3 * dz, z + 1e-3 * dz, z, edges[:, [0, -1]]])
    *samples, jacobian = tabulate(compiled.program(magnus.points), theta, grid.ravel()).reshape(3, *grid.shape)
    (_, _, a, a_ends), (before, after, b, b_ends) = (np.split(f, np.arange(1, 4) * z.shape[1], axis=1) for f in samples)
    forward, dz = np.sign(dz.sum(axis=1, keepdims=True)), np.abs(dz)

    # The saddle is the s at which the journey takes dt. Newton's method, on 1/time**2, which is nearly linear.
    floor = -np.hstack([b**2 / (4 * a), b_ends**2 / (4 * a_ends)]).min(axis=1)
    s = (dz * np.sqrt(a / 2)).sum(axis=1) ** 2 / (2 * dt**2)
    for _ in range(60):
        rate = np.sqrt(b**2 + 4 * s[:, None] * a)
        time, curvature = (a / rate * dz).sum(axis=1), (2 * a**2 / rate**3 * dz).sum(axis=1)
        if not np.any(np.abs(time - dt) > 1e-12 * dt):
            break
        s = np.maximum(s + time / (2 * curvature) * ((time / dt) ** 2 - 1), floor + 0.1 * (s - floor))

    along = forward * b
    growth = np.where(along > 0, 2 * s[:, None] * a / (rate + along), (rate - along) / 2)
    rate_ends = np.sqrt(b_ends**2 + 4 * s[:, None] * a_ends)
    exponent = s * dt - (growth * dz + forward * (after - before) / (4e-3 * rate)).sum(axis=1)
    values = exponent + np.log(a_ends[:, 1] / jacobian[:, -1] / np.sqrt(2 * np.pi * curvature * rate_ends.prod(axis=1)))

    # What WKB leaves out: the change of the drift and of the rate within one length of decay.
    unevenness = np.abs(after - before) / (2e-3 * dz) + (np.gradient(np.log(rate * a), axis=1) / dz) ** 2
    errors = (unevenness / rate**2).max(axis=1) + curvature / dt**2 + (time - dt) ** 2 / curvature
    return values, errors * (1 + (exponent**2 * curvature / dt**2) ** 0.5) + 1e-10 * np.abs(exponent)
