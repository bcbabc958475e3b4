"""A recurrent process in natural scale y = s(x), where it is a Brownian motion on another clock.

The clock runs at the speed density 1/(sigma s')**2. If that is a|y|**r above and b|y|**r below, with r > -1, the
process is regular with index r (Definition 3.2), and its local time grows like T**rho, with rho = 1/(r + 2).
A positive recurrent process is the case rho = 1.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lamperti.runtime.longrun.mesh import Demand, integrate
from lamperti.runtime.longrun.support import Support
from lamperti.runtime.tails import calculus, ranges
from lamperti.runtime.tails.end import Expansion
from lamperti.runtime.tails.functions import exp
from lamperti.runtime.tails.series import Monomial, Scale

DIGITS = 12  # to which exponents from the two ends are compared


@dataclass(frozen=True)
class Tail:
    """At one end, |y| ~ size * monomial, and the square root of the speed density ~ root_size * root.

    The sizes are for the constant of integration that the expansions use.
    """

    scale: Scale
    monomial: Monomial
    size: float
    root: Monomial
    root_size: float

    @classmethod
    def of(cls, at: Expansion) -> "Tail":
        density, size = exp(at.log_scale).lead
        monomial, factor = calculus.leading_integral(at.scale, density)
        root, root_size = exp((at.log_speed - at.log_scale) * at.scale.constant(0.5)).lead
        return cls(at.scale, monomial, ranges.number(ranges.times(size, factor)), root, ranges.number(root_size))

    def in_y(self, monomial: Monomial) -> tuple[float, Monomial]:
        """q and what is left, where monomial = (|y|/size)**q times something that varies more slowly."""
        place = next(i for i, exponent in enumerate(self.monomial) if exponent)
        if any(monomial[:place]):
            return math.inf if monomial > self.scale.one else -math.inf, self.scale.one
        q = monomial[place] / self.monomial[place]
        return q, self.scale.product(monomial, self.scale.power(self.monomial, -q))


@dataclass(frozen=True)
class Clock:
    """`leading` are the sides on which a share of the time is spent in the limit; none if positive recurrent."""

    support: Support
    index: float
    leading: tuple[int, ...]

    @property
    def rho(self) -> float:
        return 1 / (self.index + 2)

    def tail(self, side: int) -> Tail:
        tail = self.support.ends[side].settle(Tail.of)
        assert tail, "only asked of sides that have been expanded"
        return tail

    def log_gain(self, side: int) -> float:
        """The log of the scale density over that of the expansions, when it is 1 at the base point.

        A positive recurrent process has no use for that point, and its speed measure is given the mass 1 instead.
        """
        grid = integrate(self.support, Demand([], finite=not self.leading, to_end=(side,)))
        return (0 if self.leading else grid.log_mass) - grid.constants[side]

    @cached_property
    def log_constants(self) -> list[float]:
        """Of b and of a."""
        logs = [-math.inf, -math.inf]
        for side in self.leading:
            tail, r = self.tail(side), self.index
            logs[side] = 2 * math.log(tail.root_size) - r * math.log(tail.size) - (r + 2) * self.log_gain(side)
        return logs

    @cached_property
    def log_k(self) -> float:
        """T**-rho times the integral of f along the path tends to K m(f) A, where E A**k = k!/Gamma(1 + k rho).

        Theorem 3.5 as printed has the ratio of the gamma functions upside down, and lacks the power of 2.
        """
        if not self.leading:
            return 0.0
        rho = self.rho
        factor = (1 - rho) * math.log(2) + math.lgamma(1 + rho) - math.lgamma(1 - rho) - 2 * rho * math.log(rho)
        return factor - float(np.logaddexp.reduce(rho * np.array(self.log_constants)))


def find_clock(support: Support) -> Clock | str:
    """Of a recurrent process; or why the paper has no limit for it."""
    growths = {}
    for side, end in enumerate(support.ends):
        if not end.speed_finite:
            tail = end.settle(Tail.of) if end.speed_finite is False else None
            if tail is None:
                return f"whether the process is regular is undecided: the speed has no expansion at x = {end.point:g}"
            q, left = tail.in_y(tail.root)
            growths[side] = (round(2 * q, DIGITS), (left > tail.scale.one) - (left < tail.scale.one), 2 * q)
    if not growths:
        return Clock(support, -1.0, ())
    rounded, slowly, index = max(growths.values())
    if slowly or not -1 < rounded < math.inf:
        return "the process is not regular: its speed density in natural scale is not like a power above -1"
    return Clock(support, index + 0.0, tuple(side for side, growth in growths.items() if growth[:2] == (rounded, 0)))
