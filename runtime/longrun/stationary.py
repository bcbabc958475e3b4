"""The stationary law of a compiled model: its speed measure, if that is finite.

A boundary that can be reached reflects, as it does in the densities.
"""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from lamperti.runtime import maths
from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.kernels.graph import Number, Value
from lamperti.runtime.longrun.closed import recognise
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.longrun.grid import Grid
from lamperti.runtime.longrun.mesh import Demand, integrate
from lamperti.runtime.longrun.support import Support, find_support
from lamperti.runtime.longrun.table import Table

_UNDERFLOW, _DRAWS = 750.0, 40.0  # in nats, how far the density is followed: for functions, and for random numbers
_BLOCK = 16_384  # points that are interpolated together stay in the processor's cache


def stationary_law(compiled: Compiled, theta: Sequence[float], inside: float | None = None) -> "StationaryLaw":
    """Raises ModelError if there is none. `inside` picks an interval, if the parameters leave several."""
    return StationaryLaw(find_support(Process.new(compiled, theta), inside))


class StationaryLaw:
    """Arguments broadcast, and scalars give scalars.

    `exists`, `means` and `grid` take functions as graphs, built from the members of `formulas`.
    """

    def __init__(self, support: Support) -> None:
        for end in support.ends:
            if end.speed_finite is False:
                raise ModelError(
                    f"there is no stationary law at these parameters: the speed measure has infinite mass near "
                    f"x = {end.point:g}; the drift must pull the state back from there"
                )
        if support.speed_finite is None:
            raise ModelError("whether there is a stationary law is undecided: the formulas' tails have no expansion")
        self._support, self.formulas, self.support = support, support.process.formulas, support.interval
        self._tables: dict[float, Table] = {}

    @property
    def reflected(self) -> bool:
        """Whether an end can be reached, so that the law is that of the process reflected there."""
        return any(end.scale_finite for end in self._support.ends)

    @property
    def closed_form(self) -> str | None:
        """The law in words, if x or its log is normal, or a power of x is gamma."""
        family = recognise(self._support)
        return str(family) if family else None

    def pdf(self, x: Any) -> Any:
        def density(x: Floats) -> Floats:
            table = self._table(_UNDERFLOW)
            (u, log_jacobian), curve = table.axis.coordinate(x.clip(*self.support)), table.log_density
            inside = (self.support[0] < x) & (x < self.support[1]) & (curve.first <= u) & (u <= curve.last)
            return np.where(inside, np.exp(curve(u) - log_jacobian), 0.0)

        return elementwise(density, x, "x")

    def cdf(self, x: Any) -> Any:
        return elementwise(lambda x: np.exp(-np.logaddexp(0, -self._log_odds(x))), x, "x")

    def sf(self, x: Any) -> Any:
        """1 - cdf, with its digits in the upper tail."""
        return elementwise(lambda x: np.exp(-np.logaddexp(0, self._log_odds(x))), x, "x")

    def quantile(self, q: Any) -> Any:
        def inverse(q: Floats) -> Floats:
            if np.any((q < 0) | (q > 1)):
                raise DataError("q must be a probability, from 0 to 1")
            table = self._table(_UNDERFLOW)
            return np.select([q == 0, q == 1], self.support, table.axis.point(table.inverse(np.log(q / (1 - q)))))

        return elementwise(inverse, q, "q")

    def sample(self, size: int | tuple[int, ...] | None = None, seed: Any = None) -> Any:
        """Independent draws, strictly inside the support. `seed` is whatever numpy.random.default_rng takes."""
        try:
            uniform = np.random.default_rng(seed).random(size)
        except (TypeError, ValueError):
            raise ModelError(f"size and seed must be whole numbers from 0, not {size!r} and {seed!r}") from None
        inside = np.nextafter(self.support, self.support[::-1])
        return elementwise(lambda uniform: self._table(_DRAWS).draw(uniform).clip(*inside), uniform, "")

    def moment(self, k: float, *, central: bool = False) -> float:
        """E[X**k]; if `central`, of X less its mean. Infinite or NaN if the tails are too heavy for it."""
        if not isinstance(k, Real) or not abs(k) <= 1000 or ((k % 1 or k < 0) and (central or self.support[0] < 0)):
            raise ModelError(f"k must be a whole number from 0 to 1000, or a real one if X is positive, not {k!r}")
        centre = self.mean() if central and k else 0.0
        if not math.isfinite(centre):
            return math.nan if k % 2 else math.inf
        return self.expect(lambda x: maths.power(x, float(k)) if k % 1 else (x - centre) ** int(k))

    def mean(self) -> float:
        return self.moment(1)

    def variance(self) -> float:
        return self.moment(2, central=True)

    def expect(self, function: Callable[[Value], Number]) -> float:
        """The mean of a function written with arithmetic and the functions of `lamperti.runtime.maths`."""
        return float(self.means([function(self.formulas.x)])[0])

    def exists(self, function: Number) -> bool | None:
        """Whether the mean of the function's size is finite, by its expansions; None if undecided."""
        return self._support.integrable(self._value(function))

    def means(self, functions: Sequence[Number]) -> Floats:
        """To about 1e-10 of the mean of each one's size. A mean that does not exist is inf, -inf or NaN."""
        values = [self._value(function) for function in functions]
        result = np.array([self._divergence(value) for value in values])
        finite = np.flatnonzero(result == 0)
        if len(finite):
            terms = self.grid([values[i] for i in finite]).terms
            sums, sizes = terms.sum(axis=(1, 2)), np.abs(terms).sum(axis=(1, 2))
            result[finite] = np.where(np.abs(sums) < 1e-13 * sizes, 0, sums)  # what is left of a symmetry is rounding
        return result

    def grid(self, functions: Sequence[Number] = (), *, deep: bool = False) -> Grid:
        """A quadrature that resolves the law and these functions, whose means must exist.

        With `deep`, running integrals keep their relative accuracy far into the tails, so that they can be divided
        by the density.
        """
        return integrate(
            self._support, Demand([self._value(function) for function in functions], depth=_UNDERFLOW * deep)
        )

    def __repr__(self) -> str:
        return f"StationaryLaw(support={self.support}, reflected={self.reflected})"

    def _value(self, function: Number) -> Value:
        return self.formulas.x.graph.constant(function)

    def _divergence(self, function: Value) -> float:
        """0 if the mean exists, and else what it is."""
        total = 0.0
        for end in self._support.singular:
            finite = end.integrable(function)
            if finite is None:
                raise ModelError(f"whether this mean exists is undecided: it has no expansion at x = {end.point:g}")
            if not finite:
                total += end.settle(lambda at: at.of(function).sign * math.inf) or math.nan
        return total

    def _table(self, depth: float) -> Table:
        if depth not in self._tables:
            self._tables[depth] = Table(integrate(self._support, Demand([], depth=depth)), depth)
        return self._tables[depth]

    def _log_odds(self, x: Floats) -> Floats:
        table = self._table(_UNDERFLOW)
        u, curve = table.axis.coordinate(x.clip(*self.support))[0], table.log_odds
        return np.select([u < curve.first, u > curve.last], [-np.inf, np.inf], curve(u))


def elementwise(function: Callable[[Floats], Floats], argument: Any, name: str) -> Any:
    try:
        points = np.asarray(argument, dtype=float)
    except (TypeError, ValueError):
        raise DataError(f"{name} must be a real number or an array of them") from None
    if np.isnan(points).any():
        raise DataError(f"{name} holds NaN; remove the missing values")
    flat, result = points.ravel(), np.empty(points.size)
    with np.errstate(all="ignore"):
        for start in range(0, len(flat), _BLOCK):
            result[start : start + _BLOCK] = function(flat[start : start + _BLOCK])
    return result.reshape(points.shape) if points.ndim else float(result[0])
