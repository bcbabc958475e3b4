"""The speed density and the integrands where floating point cannot follow x, from their expansions at that end.

A tail like x**-1.001 has most of its mass beyond 1e300, and (1 - x)**-0.99 most of it within 1e-16 of 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.longrun.axis import Axis
from lamperti.runtime.longrun.support import Support
from lamperti.runtime.tails.calculus import values
from lamperti.runtime.tails.end import Expansion
from lamperti.runtime.tails.ranges import Unknown
from lamperti.runtime.tails.series import Series

_AGREEMENT, _TOLERABLE = 2e-12, 1e-8
_LADDER = np.append(np.geomspace(0.004, 0.2, 20, endpoint=False), np.linspace(0.2, 1, 33))


@dataclass(frozen=True)
class Far:
    """The series take over where |u| passes `start`, for the density, and `starts`, for each function.

    `log_density` is that of the speed measure in log t, less a constant.
    """

    axis: Axis
    side: int
    start: float
    log_density: Series
    starts: Floats
    functions: list[Series]

    def density(self, u: Floats) -> Floats:
        """The log of the speed density in u, less that constant."""
        log_t, log_slope = self.axis.log_t(u, self.side)
        sign, size = values([self.log_density], log_t)
        result: Floats = np.fmax(sign[0] * np.exp(size[0]) + log_slope, -1e300)
        return result

    def overwrite(self, u: Floats, signs: Floats, sizes: Floats) -> None:
        """Puts the series' values in place of the functions' signs and log sizes, at the nodes that are theirs."""
        out = (2 * self.side - 1) * u
        rows = np.flatnonzero(out.max(axis=1) > self.starts.min(initial=np.inf))
        theirs = out[rows] > self.starts[:, None, None]
        for array, new in zip(
            (signs, sizes), values(self.functions, self.axis.log_t(u[rows], self.side)[0]), strict=True
        ):
            array[:, rows] = np.where(theirs, new, array[:, rows])


def find_far(support: Support, axis: Axis, side: int, reach: float, functions: Sequence[Value]) -> Far | None:
    """Each series starts at the last point where it agrees with its formula. None if there is no such point."""
    process = support.process
    compared = (process.formulas.pull, process.formulas.sigma, *functions)
    u = (2 * side - 1) * reach * _LADDER
    x, log_jacobian = axis.state(u)
    direct, log_t = process.at(x, *compared), axis.log_t(u, side)[0]
    candidates: list[tuple[float, Far]] = []

    def match(at: Expansion) -> Far:
        log_density = at.log_speed + at.scale.log(at.scale.t(1))
        log_density.split()  # must be known down to what vanishes
        expansions = [at.of(function) for function in compared]
        signs, sizes = values(expansions, log_t)
        summed = signs * np.exp(sizes)
        gaps = np.where(summed == direct, 0, np.abs(direct / summed - 1))
        # The pull is integrated, so it is enough that its error is small beside 1/x.
        gaps[1] = np.maximum(gaps[1], np.fmin(gaps[0], np.abs(direct[0] - summed[0]) * np.exp(log_jacobian)))
        gaps = np.fmin(gaps[1:], np.inf)
        least = np.maximum(gaps.min(axis=1), _AGREEMENT)
        starts = np.where(gaps <= least[:, None], np.abs(u), 0).max(axis=1)
        candidates.append((least.max(), Far(axis, side, float(starts[0]), log_density, starts[1:], expansions[2:])))
        if least.max() > _AGREEMENT:
            raise Unknown
        return candidates[-1][1]

    support.ends[side].settle(match, 1 if axis.interval[side] in (0, -np.inf, np.inf) else 4)
    gap, best = min(candidates, key=lambda candidate: candidate[0], default=(1.0, None))
    return best if gap < _TOLERABLE else None
