"""A coarse look at the model along each step and on both sides of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green import magnus
from lamperti.runtime.kernels.evaluation import tabulate

_INTERVALS, _MORE_INTERVALS = 12, 96
# Offsets that grow slowly at first, and in the end reach any distance.
_OUTWARD = np.cumsum(np.cumprod([1.0] + [1.25] * 18 + [2.0] * 8 + [4, 16, 256, 1e4, 1e8]))
_OUTWARD = np.concatenate([[0.0], _OUTWARD])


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
    middle, a, b = _middle(compiled, theta, z0, z1)
    forward = np.where(z1 >= z0, 1.0, -1.0)
    lowest, highest = compiled.limits
    sides = []
    for origin, direction, k in ((z0, -forward, -1), (z1, forward, 0)):
        first = 0.5 / (np.sqrt(2 * a[:, k] / dt) + 0.25 * np.abs(b[:, k]) + np.isfinite(compiled.domain).any())
        z = origin[:, None] + (direction * np.nan_to_num(first))[:, None] * _OUTWARD
        z = np.clip(z, np.minimum(lowest, origin)[:, None], np.maximum(highest, origin)[:, None])
        sides.append(_leg(compiled, theta, z)[0])
    return sides[0], middle, sides[1]


def _middle(compiled: Compiled, theta: Sequence[float], z0: Floats, z1: Floats) -> tuple[Leg, Floats, Floats]:
    """Even in z, unless sigma changes so much that the points must gather where it does."""
    leg, a, b = _leg(compiled, theta, np.linspace(z1, z0, _INTERVALS + 1, axis=1), cautious=False)
    for attempt in range(12):
        change = np.nan_to_num(np.abs(np.diff(np.log(a))), posinf=0)
        uneven = np.flatnonzero(change.max(axis=1) > 1 + 2 * change.mean(axis=1))
        if not len(uneven):
            break
        z = leg.z if attempt else np.linspace(z1, z0, _MORE_INTERVALS + 1, axis=1)
        for row in uneven if attempt else ():
            share = np.concatenate([[0], np.cumsum(change[row] + 0.05)])
            z[row] = np.interp(np.linspace(0, share[-1], _MORE_INTERVALS + 1), share, z[row])
        leg, a, b = _leg(compiled, theta, z, cautious=False)
    return leg, a, b


def _leg(compiled: Compiled, theta: Sequence[float], z: Floats, *, cautious: bool = True) -> tuple[Leg, Floats, Floats]:
    a, b, _ = tabulate(compiled.program(magnus.points), theta, z.ravel()).reshape(3, *z.shape)
    root = np.sqrt(0.5 * a)  # NaN where the model is undefined
    nu, dz = 0.5 * b / root, np.diff(z)
    dy = np.abs(dz) * np.sqrt(root[:, :-1] * root[:, 1:])
    ratio = np.abs(np.log(root[:, 1:] / root[:, :-1]))
    if cautious:  # as if sigma were linear in z, which gives less than if it were exponential
        dy /= np.where(ratio > 1e-3, np.sinh(ratio / 2) / (ratio / 2), 1.0)
    inner, outer = nu[:, :-1], nu[:, 1:]
    # b is the drift in z, not quite that in y; the bound allows for the difference.
    slack = 0.5 * ratio / (dy + 1e-300)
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
