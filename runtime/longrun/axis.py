"""A coordinate u that is 0 at a centre and, on each side, grows like the logarithm of the way to that side's end."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.longrun.support import DISTANCES, Support, crossing, scan

_FARTHEST = (
    60.0  # the log of the largest x, or of its ratio to the centre, for formulas that are evaluated in floating point
)
_NEAREST = 1e-5  # to a finite end, relative to its size: x has too few digits for less


@dataclass(frozen=True)
class Axis:
    """Pairs are for the lower and the upper side. `widths` are the distances in x over which the density changes."""

    interval: tuple[float, float]
    centre: float
    widths: tuple[float, float]
    remotest: tuple[float, float]  # the outermost modes, or the centre

    @cached_property
    def units(self) -> tuple[float, float]:
        """dx/du at the centre."""
        lower, upper = (abs(end - self.centre) for end in self.interval)
        return (
            lower if lower < math.inf else min(upper, 4 * self.widths[0]),
            upper if upper < math.inf else min(lower, 4 * self.widths[1]),
        )

    @cached_property
    def _sides(self) -> Floats:
        """Rows of g, a, b such that x = a + b exp(g u)."""
        rows = []
        for side, end, unit in zip((-1, 1), self.interval, self.units, strict=True):
            growth = side if math.isinf(end) else -side
            rows.append((growth, self.centre - growth * unit if math.isinf(end) else end, growth * unit))
        return np.array(rows).T

    def reach(self, side: int) -> float:
        """How far out formulas can be evaluated, on side 0 or 1."""
        end = abs(self.interval[side])
        if not 0 < end < math.inf:
            mode = abs(math.log(abs(self.remotest[side]) or 1.0))
            return max(_FARTHEST, mode + 20) + abs(math.log(self.units[side]))
        return min(max(math.log(self.units[side] / (_NEAREST * end)), 2.0), _FARTHEST)

    def point(self, u: Floats) -> Floats:
        """x. It is measured from the centre or, if that is nearer, from the end."""
        side = (u > 0).view(np.int8)
        growth, origin, factor = (row.take(side) for row in self._sides)
        exponent = growth * u
        from_end, from_centre = origin + factor * np.exp(exponent), self.centre + factor * np.expm1(exponent)
        x: Floats = np.where(exponent < -0.5, from_end, from_centre)
        return x

    def state(self, u: Floats) -> tuple[Floats, Floats]:
        """x and log(dx/du), where the last axis of u lies on one side."""
        growth, _, factor = self._sides[:, (u[..., :1] + u[..., -1:] > 0).astype(int)]
        return self.point(u), growth * u + np.log(np.abs(factor))

    def coordinate(self, x: Floats) -> tuple[Floats, Floats]:
        """u and log(dx/du)."""
        growth, origin, factor = self._sides.take(x >= self.centre, axis=1)
        moved = (x - self.centre) / factor
        exponent = np.where(np.abs(moved) < 0.5, np.log1p(moved), np.log(np.abs(x - origin)) - np.log(np.abs(factor)))
        return growth * exponent, exponent + np.log(np.abs(factor))

    def log_t(self, u: Floats, side: int) -> tuple[Floats, Floats]:
        """The log of the variable of that end's expansions, and the log of its slope in |u|."""
        _, origin, factor = self._sides[:, side]
        if math.isfinite(self.interval[side]):
            return np.abs(u) - math.log(abs(factor)), 0 * u
        shift = np.log1p(origin / factor * np.exp(-np.abs(u)))
        return np.abs(u) + math.log(abs(factor)) + shift, -shift


def find_axis(support: Support, centre: float | None = None) -> Axis:
    """Centred, unless a point is given, on a mode of the speed density in the log or logit of the state."""
    process, (lo, hi) = support.process, support.interval

    def slope(x: Floats) -> Floats:
        result: Floats = process.at(x, process.formulas.log_slope)[0] + (1 / (x - lo) - 1 / (hi - x))
        return result

    x = scan(lo, hi)
    values = slope(x)
    modes = np.flatnonzero((values[:-1] > 0) & (values[1:] <= 0))
    if centre is None and len(modes):
        k = modes[np.abs(x[modes] - support.base).argmin()]
        close = (values[k] - values[k + 1]) * (x[k + 1] - x[k]) < 1
        centre = float(x[k + int(values[k] > -values[k + 1])]) if close else crossing(slope, x[k], x[k + 1], enough=1.0)
    centre = support.base if centre is None else centre
    remotest = (float(x[modes[0]]), float(x[modes[-1] + 1])) if len(modes) > 1 else (centre, centre)
    x = centre + np.array([[-1.0], [1.0]]) * DISTANCES
    changed = (np.abs(slope(x)) * DISTANCES > 0.7) | (x <= lo) | (x >= hi)
    lower, upper = (float(DISTANCES[max(row.argmax() - 1, 0)]) if row.any() else 1.0 for row in changed)
    return Axis((lo, hi), centre, (lower, upper), remotest)
