"""One transition law as a spline of its normal scores, from which both quantiles and moments follow.

The points are found by feeling outwards from the start. A root finder's or a quadrature's would reach far into the
tails, or deep into an absorbing end, where one value of the numerical solution costs as much as a thousand.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, log_ndtr, ndtr, ndtri

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.kernels.quadrature import gauss_rule

_NEGLIGIBLE, _ACCURACY = 1e-8, 2e-5  # shares of the variance: of a tail, and of the error before the last halving
_NEAR = 1e-6  # to an end, against the start's distance from it
_SATURATED, _ROUNDS, _MOST = 38.0, 200, 1000


@dataclass(frozen=True)
class Axis:
    """A coordinate u that is 0 at x0, straightens the interval, and grows as the log of a large value."""

    lo: float
    hi: float
    x0: float
    unit: float  # about a standard deviation

    def state(self, u: Floats) -> tuple[Floats, Floats]:
        """x and dx/du."""
        below, above = self.x0 - self.lo, self.hi - self.x0
        if math.isinf(below) and math.isinf(above):
            return self.x0 + self.unit * np.sinh(u), self.unit * np.cosh(u)
        if math.isinf(below) or math.isinf(above):
            end, side = (self.lo, 1) if math.isinf(above) else (self.hi, -1)
            distance = min(below, above) * np.exp(side * u)
            return end + side * distance, distance
        odds = u + math.log(below / above)
        return self.lo + (below + above) * expit(odds), (below + above) * expit(odds) * expit(-odds)

    def end(self, side: int) -> float:
        return self.hi if side > 0 else self.lo

    def reach(self, side: int) -> float:
        """How far u may go before x loses its digits."""
        if math.isinf(end := self.end(side)):
            return 200.0
        return math.log(max(abs(self.x0 - end) / (1e-7 * abs(end) or 1e-90), 2.0))


class Outline:
    """`explore` yields states, and is sent their normal scores, NaN where those are unknown."""

    def __init__(self, axis: Axis, levels: Floats) -> None:
        self._axis, self._levels = axis, ndtri(levels)
        self._u = self._x = self._w = np.zeros(0)  # the points, rising, and their scores
        self._blocked = np.zeros(0)  # the u whose scores are unknown

    def explore(self) -> Generator[Floats, Floats, None]:
        first = min(self._axis.unit / float(self._axis.state(np.zeros(1))[1][0]), 1.0, *map(self._axis.reach, (-1, 1)))
        u = first * np.array([-0.9, -0.3, 0.3, 0.9])
        for _ in range(_ROUNDS):
            self._add(u, (yield self._axis.state(u)[0]))
            if len(self._u) < 3 or not len(u := self._fresh([*self._beyond(-1), *self._beyond(1), *self._gaps()])):
                break
        u = self._fresh((self._u[:-1] + self._u[1:]) / 2)
        while len(u := u[self._matters(u)]) and len(self._u) < _MOST:
            guess, scores = self._spline()(u), (yield self._axis.state(u)[0])
            self._add(u, scores)
            errors = np.abs(ndtr(-np.abs(guess)) - ndtr(-np.sign(guess) * scores))
            poor = np.searchsorted(self._u, u[errors > _ACCURACY * self._tolerated(u, scores)])
            u = self._fresh(np.append(self._u[poor - 1] + self._u[poor], self._u[poor] + self._u[poor + 1]) / 2)

    def row(self) -> Floats | None:
        """The mean, the standard deviation and the quantiles; None if too much of the law is out of reach."""
        if len(self._u) < 3 or not all(self._closed(side) for side in (-1, 1)):
            return None
        u, w = self._u, np.clip(self._w, -_SATURATED, _SATURATED)
        nodes, weights, _ = gauss_rule(7)
        fine = u[:-1, None] + np.diff(u)[:, None] * nodes
        (x, slope), scores, centre = self._axis.state(fine), self._spline()(fine), self._centre()
        scores = np.clip(scores, w[:-1, None], w[1:, None])
        sides = np.sign(x - centre)
        terms = ndtr(-sides * scores) * slope * np.diff(u)[:, None] * weights
        shift, square = (terms * sides).sum(), 2 * (terms * np.abs(x - centre)).sum()
        for side in (-1, 1):
            first, second = self._remainder(side)
            shift, square = shift + side * first, square + second
        deviation = math.sqrt(max(square - shift**2, 0.0)) if square < math.inf else math.inf
        return np.array([centre + shift, deviation, *self._quantiles(w)])

    def _quantiles(self, w: Floats) -> Floats:
        """A level beyond the scores lies in the mass at an end."""
        after, spline = np.searchsorted(np.maximum.accumulate(w), self._levels), self._spline()
        low, high = (self._u[np.clip(after + k, 0, len(w) - 1)] for k in (-1, 0))
        for _ in range(4):
            trials = np.linspace(low, high, 257, axis=1)
            passed = np.count_nonzero(spline(trials[:, 1:-1]) < self._levels[:, None], axis=1)
            low, high = low + (high - low) * passed / 256, low + (high - low) * (passed + 1) / 256
        return np.select([after == 0, after == len(w)], [self._axis.lo, self._axis.hi], self._axis.state(low)[0])

    def _add(self, u: Floats, scores: Floats) -> None:
        unknown = np.isnan(scores)
        self._blocked, u = np.append(self._blocked, u[unknown]), np.append(self._u, u[~unknown])
        self._u, self._w = np.sort(u), np.append(self._w, scores[~unknown])[np.argsort(u)]
        self._x = self._axis.state(self._u)[0]

    def _fresh(self, u: Floats | list[float]) -> Floats:
        return np.setdiff1d(u, np.append(self._u, self._blocked))

    def _spline(self) -> CubicSpline:
        known = np.abs(self._w) < _SATURATED
        if known.sum() < 2:  # all the mass is at an end
            return CubicSpline(self._u, np.clip(self._w, -_SATURATED, _SATURATED))
        return CubicSpline(self._u[known], self._w[known])

    def _centre(self) -> float:
        return float(self._x[np.argmin(np.abs(self._w))])

    def _weights(self, x: Floats) -> Floats:
        """What a probability there counts for: its square distance, over a rough variance."""
        squares = (self._x - (centre := self._centre())) ** 2
        rough = max(float(np.max(ndtr(-np.abs(self._w)) * squares)), (_NEAR * 1e-3 * self._axis.unit) ** 2)
        weights: Floats = (x - centre) ** 2 / rough
        return weights

    def _tolerated(self, u: Floats, scores: Floats) -> Floats:
        """Errors of probability, over the accuracy: for the moments, and for the quantiles that are wanted."""
        wanted = (self._levels.min(initial=0) - 0.5 < scores) & (scores < self._levels.max(initial=0) + 0.5)
        tails, weights = ndtr(-np.abs(scores)), self._weights(self._axis.state(u)[0])
        allowed = np.minimum(30 / (1 + weights), np.where(wanted, 10 * tails, np.inf))
        noise = np.minimum(0.02, 0.01 * tails / _ACCURACY)  # of the numerical solution
        tolerated: Floats = np.maximum(allowed, noise)
        return tolerated

    def _live(self) -> Flags:
        """For each interval, whether it holds a level or enough of the variance."""
        low, high, weights = self._w[:-1], self._w[1:], self._weights(self._x)
        nearest = np.where(low * high < 0, 0.0, np.minimum(np.abs(low), np.abs(high)))
        levels = np.searchsorted(self._levels, low) < np.searchsorted(self._levels, high)
        # A tail that holds the start is known only as 1 less the other, so what is very small there is noise.
        noise = (nearest > 4.9) & (np.sign(low) * self._u[1:] < 0)
        heavy = ndtr(-nearest) * (1 + np.maximum(weights[:-1], weights[1:])) > 100 * _NEGLIGIBLE
        live: Flags = (levels | (heavy & ~noise)) & (np.diff(self._u) > 1e-13 * (1 + np.abs(self._u[1:])))
        return live

    def _matters(self, u: Floats) -> Flags:
        live: Flags = self._live()[np.searchsorted(self._u, u) - 1]
        return live

    def _gaps(self) -> Floats:
        wide = self._live() & (np.diff(np.clip(self._w, -_SATURATED, _SATURATED)) > 2)
        return (self._u[:-1][wide] + self._u[1:][wide]) / 2

    def _last(self, side: int) -> tuple[Floats, Floats, Floats]:
        """The three outermost points, outwards: u and the scores as if this were the upper side, and x."""
        u, w, x = (array[::side][-3:] for array in (self._u, self._w, self._x))
        return side * u, side * w, x

    def _exponents(self, side: int) -> Floats:
        """Of the tail as a power of the distance, over the last two intervals."""
        _, w, x = self._last(side)
        exponents: Floats = -np.diff(log_ndtr(-w)) / np.diff(np.log(np.abs(x - self._centre())))
        return exponents

    def _remainder(self, side: int) -> tuple[float, float]:
        """What lies beyond the last point adds this to the first two moments about the centre."""
        _, w, x = self._last(side)
        tail, distance, end = float(ndtr(-w[-1])), abs(x[-1] - self._centre()), self._axis.end(side)
        if math.isfinite(end):
            return tail * abs(end - x[-1]), tail * ((end - self._centre()) ** 2 - distance**2)
        if tail * self._weights(x)[-1] < _NEGLIGIBLE and w[-1] > 0:
            return 0.0, 0.0
        power = self._exponents(side)[-1]
        first, second = (k * tail * distance**k / (power - k) if power > k + 0.02 else math.inf for k in (1, 2))
        return first, second

    def _closed(self, side: int) -> bool:
        """Whether the points go as far as they need, or as near to an end as they can."""
        u, w, x = self._last(side)
        if abs(x[-1] - self._axis.end(side)) < 0.01 * self._axis.unit and ndtr(w[-1]) - ndtr(w[-2]) < 0.02 < ndtr(
            w[-2]
        ):
            return True  # what lies beyond is all but absorbed
        stuck = bool(np.any(side * self._blocked > u[-1])) and not self._enough(side)
        return not stuck or w[-1] > 4.5 or u[-1] > min(self._axis.reach(side) - 3, -math.log(100 * _NEAR))

    def _enough(self, side: int) -> bool:
        (u, w, x), end = self._last(side), self._axis.end(side)
        left = (side * self._levels)[side * self._levels > w[-1]]
        slope = np.nan_to_num((w[-1] - w[-2]) / (u[-1] - u[-2]))
        level = slope * (self._axis.reach(side) - u[-1]) < (left.min() - w[-1] if len(left) else np.inf)
        if math.isfinite(end):
            unseen = ndtr(-w[-1]) * abs(self._weights(np.array([end]))[0] - self._weights(x)[-1])
            settled = u[-1] > -math.log(_NEAR) and level and (w[-1] > -4 or slope < 0.01)
            return bool(settled or (not len(left) and w[-1] > 0 and unseen < _NEGLIGIBLE))
        if not len(left) and w[-1] > 0 and ndtr(-w[-1]) * self._weights(x)[-1] < _NEGLIGIBLE:
            return True
        before, power = self._exponents(side)
        exploded = power < min(0.5 * before, 0.01)
        return bool(u[-1] > 5 and w[-1] > -4 and (exploded or (level and abs(power - before) < 1e-3 * power)))

    def _beyond(self, side: int) -> list[float]:
        (u, w, _), reach = self._last(side), self._axis.reach(side)
        if u[-1] >= reach or self._enough(side):
            return []
        if len(
            blocked := (side * self._blocked)[side * self._blocked > u[-1]]
        ):  # close in, if there is an end to reach
            closer = math.isfinite(self._axis.end(side)) and blocked.min() - u[-1] > 0.5 and not self._closed(side)
            return [side * (u[-1] + blocked.min()) / 2] if closer else []
        stride, rise = u[-1] - u[-2], w[-1] - w[-2]
        growth = np.clip(max(1.5, -w[-1] / 2) / rise, 0.3, 3) if 0 < rise < np.inf else 3.0
        return [
            side
            * min(
                u[-1] + min(stride * growth, max(2.5 if math.isfinite(self._axis.end(side)) else 1.5, u[-1] - 15)),
                reach,
            )
        ]
