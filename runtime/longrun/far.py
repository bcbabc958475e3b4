"""The speed density and the integrands where floating point cannot follow x, from their expansions at that end.

A tail like x**-1.001 has most of its mass beyond 1e300, and (1 - x)**-0.99 most of it within 1e-16 of 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.graph import Value
from lamperti.runtime.longrun.axis import Axis
from lamperti.runtime.longrun.support import Support
from lamperti.runtime.tails.calculus import values
from lamperti.runtime.tails.end import Expansion
from lamperti.runtime.tails.ranges import Unknown
from lamperti.runtime.tails.series import Series

_AGREEMENT = 2e-12


@dataclass(frozen=True)
class Far:
    """It takes over where |u| passes `start`. `log_density` is that of the speed measure in log t, less a constant."""

    axis: Axis
    side: int
    start: float
    log_density: Series
    functions: list[Series]

    def density(self, u: Floats) -> Floats:
        """The log of the speed density in u, less that constant."""
        log_t, log_slope = self.axis.log_t(u, self.side)
        sign, size = values([self.log_density], log_t)
        result: Floats = sign[0] * np.exp(size[0]) + log_slope
        return result

    def integrands(self, u: Floats) -> tuple[Floats, Floats]:
        """The functions' signs, and the logs of their sizes."""
        return values(self.functions, self.axis.log_t(u, self.side)[0])


def find_far(support: Support, axis: Axis, side: int, reach: float, functions: Sequence[Value]) -> Far | None:
    """Starts at the last point where series and formulas agree. None if there is no such point."""
    process = support.process
    compared = (process.formulas.pull, process.formulas.sigma, *functions)
    u = (2 * side - 1) * reach * np.linspace(0.02, 1, 50)
    x, log_jacobian = axis.state(u, side)
    direct, log_t = process.at(x, *compared), axis.log_t(u, side)[0]
    candidates: list[tuple[float, Far]] = []

    def match(at: Expansion) -> Far:
        expansions = [at.of(function) for function in compared]
        signs, sizes = values(expansions, log_t)
        summed = signs * np.exp(sizes)
        gaps = np.where(summed == direct, 0, np.abs(direct / summed - 1))
        gaps[0] = np.fmin(gaps[0], np.abs(direct[0] - summed[0]) * np.exp(log_jacobian))  # as it is summed
        gap = np.fmin(gaps.max(axis=0), np.inf)
        k = np.flatnonzero(gap <= max(_AGREEMENT, gap.min()))[-1]
        log_density = at.log_speed + at.scale.log(at.scale.t(1))
        log_density.split()  # must be known down to what vanishes
        candidates.append((gap[k], Far(axis, side, abs(u[k]), log_density, expansions[2:])))
        if gap[k] > _AGREEMENT:
            raise Unknown
        return candidates[-1][1]

    if found := support.ends[side].settle(match, 1 if axis.interval[side] in (0, -np.inf, np.inf) else 4):
        return found
    gap, best = min(candidates, key=lambda candidate: candidate[0], default=(1.0, None))
    return best if gap < 1e-8 else None
