"""Stationary means, reduced by parts: E[mu f + sigma**2 f'/2] = 0 for any f that leaves no term at the boundaries.

For an unknown drift this removes every undifferentiated mu, and for a model made of whole powers of x all but a few
moments. What is left obeys no further such relation, so two formulas are equal just if their normal forms are.
"""

from functools import cached_property

import sympy as sp

from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.jets import is_jet, jets_in, split_exact
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.sampling.notation import E, Resolvent
from lamperti.symbolic.symbols import X
from lamperti.symbolic.theory.process import Process


class NormalForm:
    def __init__(self, process: Process) -> None:
        self.process, self.ring = process, Ring(process.drift, process.variance, sums="divisors")
        self._drift, self._half = self.ring.enter(process.drift), self.ring.enter(process.variance / 2)
        self._done: dict[sp.Expr, sp.Expr] = {}

    @property
    def reduces(self) -> bool:
        return is_jet(self.process.drift) or self._span is not None

    def __call__(self, expression: sp.Expr) -> sp.Expr:
        if expression not in self._done:
            result = expression
            if expression.args and not is_jet(expression):
                arguments = [self(argument) for argument in expression.args]
                if expression.func is E:
                    result = self._mean(self.ring.enter(*arguments)).expression
                elif expression.func is Resolvent:
                    result = self._resolvent(*map(self.ring.enter, arguments)).expression
                elif arguments != list(expression.args):
                    result = expression.func(*arguments)
            self._done[expression] = result
        return self._done[expression]

    def _mean(self, f: Element) -> Element:
        return self.ring.sum(part * E(term) for term, part in self._by_parts(f)[1].by_terms_in(X).items())

    def _resolvent(self, f: Element, g: Element) -> Element:
        """With f = mu phi + sigma**2 phi'/2 + rest, the integral of f pi is sigma**2 phi pi/2 plus that of the rest."""
        if not self.reduces:
            return self.ring.enter(Resolvent(f.expression, g.expression))
        (phi, rest), (psi, other) = self._by_parts(f), self._by_parts(g)
        result = self._mean(self._half * phi * psi)
        for slope, function in ((phi, other), (psi, rest)):
            if slope and (centred := function - self._mean(function)):
                result -= self._mean(self._antiderivative(slope) * centred)
        pairs = ((a, b) for a in rest.by_terms_in(X).items() for b in other.by_terms_in(X).items())
        return result + self.ring.sum(a * b * Resolvent(left, right) for (left, a), (right, b) in pairs)

    def _antiderivative(self, f: Element) -> Element:
        exact, rest = split_exact(f, X)

        def whole(term: sp.Expr) -> sp.Expr:
            return sp.Integral(term, X) if jets_in(term) else self.process.integral(term, None, X)

        return exact + self.ring.sum(part * whole(term) for term, part in rest.by_terms_in(X).items())

    def _by_parts(self, f: Element) -> tuple[Element, Element]:
        """(phi, rest), where f = mu phi + sigma**2 phi'/2 + rest."""
        phi = self.ring.enter(0)
        while step := self._removable(f):
            phi, f = phi + step, f - self._drift * step - self._half * step.diff(X)
        return phi, f

    def _removable(self, f: Element) -> Element | None:
        """The next part of phi."""
        if is_jet(self.process.drift):
            parts = f.split(_is_function_of_jets).get((), self.ring.enter(0)).coefficients(self.process.drift)
            return parts[top] * self._drift ** (top - 1) if (top := max(parts, default=0)) > 0 else None
        if self._span is None:
            return None
        (low, high), powers = self._span, _whole_powers(f)
        top = max(high - 1, 0) - max(low, 0)  # the moments from top - (high - low) + 1 to top remain
        for n in sorted(powers, key=lambda n: -abs(n - top)):
            k = n - high if n > top else n - low if n <= top - (high - low) else None
            if k is not None and (pivot := _whole_powers(self._drift * X**k + self._half * (k * X ** (k - 1))).get(n)):
                return powers[n] / pivot * self.ring.enter(X**k)
        return None

    @cached_property
    def _span(self) -> tuple[int, int] | None:
        """The lowest and highest power in mu and sigma**2/x, if they are sums of whole powers of x."""
        terms = [(term, 0) for term in self._drift.by_terms_in(X)] + [(term, 1) for term in self._half.by_terms_in(X)]
        powers = [n - less for term, less in terms if (n := _whole_power(term)) is not None]
        if self.process.is_reflected:  # that leaves a term at the boundary
            return None
        return (min(powers), max(powers)) if len(powers) == len(terms) and max(powers) > min(powers) else None


def _is_function_of_jets(atom: sp.Expr) -> bool:
    """Such as exp(mu), whose derivative would bring back the mu that was removed."""
    return X in atom.free_symbols and not (is_jet(atom) or isinstance(atom, sp.Integral)) and bool(jets_in(atom))


def _whole_power(term: sp.Expr) -> int | None:
    base, exponent = term.as_base_exp()
    return 0 if term == 1 else int(exponent) if base == X and exponent.is_Integer else None


def _whole_powers(f: Element) -> dict[int, Element]:
    return {n: part for term, part in f.by_terms_in(X).items() if (n := _whole_power(term)) is not None}
