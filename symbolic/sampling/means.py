"""Two ways to take the means of what `scores` derives: as formulas, and as numbers."""

from collections.abc import Callable, Mapping
from functools import cache

import mpmath
import sympy as sp
from flint import arb, ctx

from lamperti.symbolic.algebra.element import Element, Monomial, TooLarge
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.sampling.normal_form import NormalForm
from lamperti.symbolic.sampling.notation import E, Mixed, Resolvent
from lamperti.symbolic.sampling.panels import BITS, DIGITS, as_float, as_fraction
from lamperti.symbolic.sampling.quadrature import stationary
from lamperti.symbolic.sampling.scores import Given, V
from lamperti.symbolic.symbols import X
from lamperti.symbolic.theory.process import Process

_MAX_TERMS = 25_000  # in all
_SHORT_TERMS = 6  # in a sum that a named part spells out
_TIDY_TERMS = 300  # in a numerator or a denominator

_NOT_IDENTIFIED = "the estimated parameters are not identified: their information is singular; estimate fewer"


class Formulas:
    def __init__(self, process: Process) -> None:
        self.bias: dict[sp.Expr, sp.Expr] = {}
        self._normal = NormalForm(process)
        self.definitions: dict[sp.Symbol, sp.Expr] = {}  # each in terms of the earlier ones
        self.mean, self.tidy, self._function = cache(self._mean), cache(self._tidy), cache(self._centred)
        self._name, self._size = cache(self._new_name), 0

    def value(self, expression: sp.Expr) -> sp.Expr:
        return expression.xreplace(self.bias)

    def _terms(self, f: Element) -> dict[sp.Expr, sp.Expr]:
        def over_intervals(part: Element) -> sp.Expr:
            groups = part.split(_is_of_interval).items()
            return sp.Add(*(_mixed(f.ring, powers) * group.expression for powers, group in groups))

        self._spend(len(f))
        return {term: self.value(over_intervals(part)) for term, part in f.by_terms_in(X).items()}

    def _mean(self, f: Element) -> sp.Expr:
        return self.tidy(sp.Add(*(weight * self._normal(E(term)) for term, weight in self._terms(f).items())))

    def _centred(self, f: Element) -> sp.Expr:
        """Up to a constant."""
        weights = {term: self.tidy(weight) for term, weight in self._terms(f).items() if term != 1}
        if not self._normal.reduces:  # nothing will cancel
            weights = {term: self._shortened(weight) for term, weight in weights.items()}
        return sp.Add(*(weight * term for term, weight in weights.items()))

    def resolvent(self, f: Element, g: Element) -> sp.Expr:
        return self.tidy(self._normal(Resolvent(self._function(f), self._function(g))))

    def inverse(self, matrix: sp.Matrix) -> sp.Matrix:
        """By Gauss and Jordan's elimination, so that each step can be tidied."""
        size = matrix.rows
        rows = [matrix.row_join(sp.eye(size)).row(i) for i in range(size)]
        for k in range(size):
            if (found := next((i for i in range(k, size) if rows[i][k] != 0), None)) is None:
                raise FormulaError(_NOT_IDENTIFIED)
            rows[found], pivot = rows[k], (rows[found] / rows[found][k]).applyfunc(self.tidy)
            rows = [pivot if i == k else (row - row[k] * pivot).applyfunc(self.tidy) for i, row in enumerate(rows)]
        return sp.Matrix.vstack(*rows)[:, size:]

    def _tidy(self, expression: sp.Expr) -> sp.Expr:
        """Factored; or a name for it, if it is too long for that. Formulas would else grow exponentially."""
        try:
            return Ring(limit=_TIDY_TERMS).enter(expression).factored
        except TooLarge:
            return self._name(expression.func(*map(self._shortened, expression.args)))

    def _shortened(self, expression: sp.Expr) -> sp.Expr:
        if expression.func is Resolvent or (expression.is_Add and len(expression.args) > _SHORT_TERMS):
            return self._name(expression)
        arithmetic = expression.is_Add or expression.is_Mul or expression.is_Pow
        return expression.func(*map(self._shortened, expression.args)) if arithmetic else expression

    def _spend(self, terms: int) -> None:
        self._size += terms
        if self._size > _MAX_TERMS:
            raise FormulaError(
                f"the formulas are over the limit of {_MAX_TERMS:,} terms; estimate fewer parameters, lower the order, "
                "or give both params and law to get numbers"
            )

    def _new_name(self, expression: sp.Expr) -> sp.Symbol:
        self._spend(_TIDY_TERMS // 2)
        name = sp.Dummy(f"z_{len(self.definitions) + 1}")
        self.definitions[name] = expression
        return name


class Numbers:
    def __init__(
        self, process: Process, values: Mapping[sp.Symbol, sp.Expr], constant: Callable[[sp.Expr], sp.Expr]
    ) -> None:
        """`constant` puts numbers for the sampling law's constants in an expression."""
        self.bias: dict[sp.Expr, sp.Expr] = {}
        self.definitions: dict[sp.Symbol, sp.Expr] = {}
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
