"""A step of length r**2 delta, over which the state moves by r u: its density and its expectations, as series in r."""

from collections.abc import Callable, Mapping
from functools import cache
from math import factorial

import sympy as sp

from lamperti.symbolic.algebra import taylor
from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.power_series import Series, total
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.algebra.signs import Signs
from lamperti.symbolic.derivation.moments import increment_moments
from lamperti.symbolic.formulas.domain import finite_ends
from lamperti.symbolic.symbols import X0, X1, T, X
from lamperti.symbolic.theory.plain import POINT
from lamperti.symbolic.theory.process import Process

U = sp.Dummy("u")


class SmallTime:
    """The step starts at x. Every coefficient is an element of the ring."""

    def __init__(self, process: Process, ring: Ring) -> None:
        self.process, self.ring = process, ring
        self.variance = ring.enter(process.variance) if ring.sums == "none" else ring.named(process.variance)
        self._drift, self._variance = _derivatives(ring.enter(process.drift)), _derivatives(self.variance)
        self._moment = increment_moments(ring, self._drift, self._variance)
        self._terms = [ring.enter(-(U**2) / 2) / self.variance]

    def expand(
        self, f: sp.Expr, order: int, delta: sp.Expr = sp.S.One, more: Mapping[sp.Symbol, Series] = {}
    ) -> Series:
        """A function of x0, x1 and t, below the power `order`."""
        x, u = self.ring.enter(X), self.ring.enter(U)
        moving = {X0: Series({0: x}), X1: Series({0: x, 1: u}), POINT: Series({0: x, 1: u * taylor.ALONG})}
        moving |= {T: Series({2: self.ring.enter(delta)}), **more}
        distances = (side * (X - end) for side, end in finite_ends(self.process.domain))
        signs = Signs(self.ring, [self.process.diffusion, self.process.variance, delta, *distances])
        return taylor.expand(f, self.ring, moving, order, signs)

    def log_density(self, order: int, delta: sp.Expr = sp.S.One) -> Series:
        """log p + log(2 pi t sigma(x)**2)/2, below the power `order`."""
        while len(self._terms) < order:
            self._terms.append(self._next_term())

        def scaled(n: int) -> Element:
            return self._terms[n].replace_powers(U, lambda k: U**k * delta ** ((n - k) // 2))

        return Series({n: scaled(n) for n in range(order)}, order)

    def _next_term(self) -> Element:
        """From the forward equation l_t = S''/2 - mu' + (S' - mu) l' + S (l'' + l'**2)/2, where S = sigma**2.

        With delta = 1, the term L of order n obeys (n L + u L' - S(x) L'')/2 = what the lower ones give.
        """
        ring, n = self.ring, len(self._terms)

        def at_end(derivative: Callable[[int], Element]) -> Series:
            return Series({i: derivative(i) * (U**i / factorial(i)) for i in range(n + 1)}, n + 1)

        slope = Series(dict(enumerate(self._terms)), n + 1).diff(U)
        curved = at_end(self._variance) * (slope.diff(U) + slope * slope) * sp.S.Half
        carried = at_end(lambda i: self._variance(i + 1) - self._drift(i)).times(slope, n).shifted(1)
        killed = at_end(lambda i: self._variance(i + 2) / 2 - self._drift(i + 1)).shifted(2)
        known = (curved + carried + killed).terms.get(n, ring.enter(0)).coefficients(U)
        parts, above = [], ring.enter(0)
        for k in range(n + 2, -1, -2):
            above = (above * self.variance * ((k + 2) * (k + 1)) + known.get(k, 0) * 2) / (n + k)
            parts.append(above * U**k)
        return ring.sum(parts)

    def expectation(self, series: Series, delta: Callable[[int], sp.Expr]) -> Series:
        """Given the start. The series is a polynomial in u, and delta(j) stands for delta**j."""
        parts = []
        for n, term in series.terms.items():
            for k, coefficient in term.coefficients(U).items():
                steps = range((k + 1) // 2, (series.order - n + k + 1) // 2)
                parts.append(Series({n + 2 * j - k: coefficient * (self._moment(k, j) * delta(j)) for j in steps}))
        return total(parts).cut(series.order)


def _derivatives(function: Element) -> Callable[[int], Element]:
    @cache
    def derivative(i: int) -> Element:
        return derivative(i - 1).diff(X) if i else function

    return derivative
