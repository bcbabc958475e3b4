"""Two ways to take the means of what `scores` derives: as formulas, and as numbers."""

from collections.abc import Callable, Mapping
from functools import cache

import mpmath
import sympy as sp
from flint import arb, ctx

from lamperti.symbolic.algebra.ring import Element, Monomial, Ring, TooLarge
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.parser import X
from lamperti.symbolic.sampling.normal_form import NormalForm
from lamperti.symbolic.sampling.notation import E, Mixed, Resolvent
from lamperti.symbolic.sampling.quadrature import BITS, DIGITS, as_float, as_fraction, stationary
from lamperti.symbolic.sampling.scores import Given, V
from lamperti.symbolic.theory.process import Process

_TIDY_TERMS = 1500  # beyond this, a formula over one denominator is no easier to read

_NOT_IDENTIFIED = "the estimated parameters are not identified: their information is singular; estimate fewer"


class Formulas:
    def __init__(self, process: Process) -> None:
        self.bias: dict[sp.Expr, sp.Expr] = {}
        self._normal = NormalForm(process)
        self._ring = Ring(limit=_TIDY_TERMS)
        self.mean = cache(self._mean)

    def value(self, expression: sp.Expr) -> sp.Expr:
        return expression.xreplace(self.bias)

    def _terms(self, f: Element) -> dict[sp.Expr, sp.Expr]:
        def over_intervals(part: Element) -> sp.Expr:
            groups = part.split(_is_of_interval).items()
            return sp.Add(*(_mixed(f.ring, powers) * group.expression for powers, group in groups))

        return {term: self.value(over_intervals(part)) for term, part in f.by_terms_in(X).items()}

    def _mean(self, f: Element) -> sp.Expr:
        return self.tidy(sp.Add(*(weight * self._normal(E(term)) for term, weight in self._terms(f).items())))

    def resolvent(self, f: Element, g: Element) -> sp.Expr:
        pairs = ((a, b) for right in [self._terms(g)] for a in self._terms(f).items() for b in right.items())
        return self.tidy(sp.Add(*(a * b * self._normal(Resolvent(left, right)) for (left, a), (right, b) in pairs)))

    def inverse(self, matrix: sp.Matrix) -> sp.Matrix:
        names = {entry: sp.Dummy() for entry in matrix if entry != 0}
        try:
            inverse = matrix.applyfunc(lambda entry: names.get(entry, entry)).inv("LU")
            inverse = inverse.xreplace({name: entry for entry, name in names.items()}).applyfunc(self.tidy)
        except (ValueError, ZeroDivisionError):
            raise FormulaError(_NOT_IDENTIFIED) from None
        return inverse

    def tidy(self, expression: sp.Expr) -> sp.Expr:
        try:
            return self._ring.enter(expression).factored
        except TooLarge:
            return expression


class Numbers:
    def __init__(
        self, process: Process, values: Mapping[sp.Symbol, sp.Expr], constant: Callable[[sp.Expr], sp.Expr]
    ) -> None:
        """`constant` puts numbers for the sampling law's constants in an expression."""
        self.bias: dict[sp.Expr, sp.Expr] = {}
        self._values, self._constant = values, cache(constant)
        self._law = stationary(process.with_values(values))
        self.mean, self._flux = cache(self._mean), cache(lambda f: self._law.flux(self._terms(f)))
        self._shape = cache(lambda ring, powers: ring.monomial(powers).xreplace(values))
        self._weight = cache(lambda ring, powers: as_fraction(self._constant(_mixed(ring, powers))))

    def value(self, expression: sp.Expr) -> sp.Expr:
        return self._constant(expression).xreplace({**self._values, **self.bias}).evalf(DIGITS)

    def _terms(self, f: Element) -> dict[sp.Expr, arb]:
        ring, terms = f.ring, dict[sp.Expr, arb]()
        of_state = {i for i in f.used() if X in ring.atoms[i].free_symbols}
        fixed = [i for i in f.used() if i not in of_state and not _is_of_interval(ring.atoms[i])]
        numbers = {i: as_fraction(self._constant(ring.atoms[i]).xreplace({**self._values, **self.bias})) for i in fixed}
        with ctx.workprec(BITS):
            for powers, number in f.at(numbers).terms():
                shape = self._shape(ring, tuple(pair for pair in powers if pair[0] in of_state))
                weight = self._weight(ring, tuple(pair for pair in powers if pair[0] not in of_state))
                terms[shape] = arb(number) * weight + terms.get(shape, 0)
        return terms

    def _mean(self, f: Element) -> sp.Expr:
        with ctx.workprec(BITS):
            parts = [weight * self._law.mean(shape) for shape, weight in self._terms(f).items()]
            return as_float(sum(parts, arb(0)))

    def resolvent(self, f: Element, g: Element) -> sp.Expr:
        return as_float(self._law.resolvent(self._flux(f), self._flux(g)))

    def inverse(self, matrix: sp.Matrix) -> sp.Matrix:
        with mpmath.workdps(DIGITS):
            try:
                inverse = sp.Matrix((mpmath.matrix(matrix.tolist()) ** -1).tolist())
            except ZeroDivisionError:
                raise FormulaError(_NOT_IDENTIFIED) from None
        if max(abs(entry) for entry in matrix.multiply_elementwise(inverse.T)) > 1e16:  # free of the units
            raise FormulaError(_NOT_IDENTIFIED)
        return inverse

    def tidy(self, expression: sp.Expr) -> sp.Expr:
        return expression


def _is_of_interval(atom: sp.Expr) -> bool:
    return bool(atom == V or atom.func == Given)


def _mixed(ring: Ring, powers: Monomial) -> sp.Expr:
    """The mean of a monomial in v and Given."""
    degree = sum(n for i, n in powers if ring.atoms[i] == V)
    return Mixed(degree, *sorted(ring.atoms[i].args[0] for i, n in powers if ring.atoms[i] != V for _ in range(n)))
