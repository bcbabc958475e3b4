"""A coarse look at the model along each step and on both sides of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus

_ALONG = np.linspace(0, 1, 13)
_OUTWARD = np.concatenate(
    [[0], np.cumsum(1.25 ** np.minimum(np.arange(32), 18) * 2.0 ** np.maximum(np.arange(32) - 18, 0))]
)


@dataclass(frozen=True)
class Leg:
    """Points that lead away from an end of each step, and the intervals between them. The last axis is theirs."""

    z: Floats
    dy: Floats  # lengths on the Lamperti scale
    push: Floats  # the integral of nu dy, in the direction of the leg
    potential: Floats  # nu**2/2, where nu is the drift on that scale
    least: Floats  # a lower bound of the potential; 0 from where the drift turns or a boundary is near

    def rate(self, s: Floats) -> Floats:
        """How fast solutions grow and decay in y, at a real s for each step."""
        rate: Floats = np.sqrt(2 * np.maximum(s[:, None] + self.potential, 0))
        return rate

    def take(self, rows: Integers) -> "Leg":
        return Leg(*(array[rows] for array in (self.z, self.dy, self.push, self.potential, self.least)))


def survey(compiled: Compiled, theta: Sequence[float], z0: Floats, z1: Floats, dt: Floats) -> tuple[Leg, Leg, Leg]:
    """The legs behind z0, from z1 back to z0, and beyond z1."""
    middle, a, b = _leg(compiled, theta, z1[:, None] + (z0 - z1)[:, None] * _ALONG)
    forward = np.where(z1 >= z0, 1.0, -1.0)
    lowest, highest = compiled.limits
    sides = []
    for origin, direction, k in ((z0, -forward, -1), (z1, forward, 0)):
        first = 0.5 / (np.sqrt(2 * a[:, k] / dt) + 0.25 * np.abs(b[:, k]) + np.isfinite(compiled.domain).any())
        z = origin[:, None] + (direction * np.nan_to_num(first))[:, None] * _OUTWARD
        z = np.clip(z, np.minimum(lowest, origin)[:, None], np.maximum(highest, origin)[:, None])
        sides.append(_leg(compiled, theta, z)[0])
    return sides[0], middle, sides[1]


def _leg(compiled: Compiled, theta: Sequence[float], z: Floats) -> tuple[Leg, Floats, Floats]:
    a, b, _ = tabulate(compiled.program(magnus.points), theta, z.ravel()).reshape(3, *z.shape)
    root = np.sqrt(0.5 * a)  # NaN where the model is undefined
    nu, dz = 0.5 * b / root, np.diff(z)
    dy = np.abs(dz) * np.sqrt(root[:, :-1] * root[:, 1:])
    inner, outer = nu[:, :-1], nu[:, 1:]
    # b is the drift in z, not quite that in y; the bound allows for the difference.
    slack = 0.5 * np.abs(np.log(root[:, 1:] / root[:, :-1])) / (dy + 1e-300)
    smallest = np.where(inner * outer > 0, np.minimum(np.abs(inner), np.abs(outer)) - 2 * slack, 0)
    potential = 0.125 * (np.abs(inner) + np.abs(outer)) ** 2
    return (
        Leg(
            z,
            np.fmax(dy, 0),
            0.5 * (inner + outer) * dy * np.sign(dz),
            np.fmin(np.fmax(potential, 0), 1e200),
            0.5 * np.fmax(smallest, 0) ** 2,
        ),
        a,
        b,
    )
