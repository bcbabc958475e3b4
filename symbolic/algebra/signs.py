"""What can be said for certain of an element's sign, given some expressions that are positive."""

from collections.abc import Iterable

import sympy as sp

from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.ring import Ring

Powers = list[tuple[sp.Expr, sp.Expr]]


class Signs:
    def __init__(self, ring: Ring, positive: Iterable[sp.Expr]) -> None:
        self._positive = [(formula, ring.enter(formula)) for formula in positive if not formula.is_number]

    def split(self, value: Element) -> tuple[Powers, Element]:
        """Positive bases with their exponents, and the rest, whose sign is that of the value."""
        powers: Powers = []
        for formula, element in self._positive:
            for k in (1, -1):
                while _size(element) and _size(smaller := value / element**k) == _size(value) - _size(element):
                    powers, value = [*powers, (formula, sp.S(k))], smaller
        for factor, k in value.factors()[1]:
            base, exponent = factor.expression.as_base_exp()
            if base.is_positive or not exponent.is_Integer:  # only a positive base has a real power
                powers, value = [*powers, (base, exponent * k)], value / factor**k
        return powers, value

    def of(self, value: Element) -> int | None:
        """None if it may have either."""
        number, factors = self.split(value)[1].factors()
        return None if any(k % 2 for _, k in factors) else int(sp.sign(number))


def _size(value: Element) -> int:
    return sum(abs(k) for _, k in value.factors()[1])
