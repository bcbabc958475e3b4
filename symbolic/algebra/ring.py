"""Sympy expressions as fractions of FLINT polynomials, where arithmetic is a thousand times faster.

Whatever is not arithmetic becomes an atom, a variable of the polynomials: a symbol, sin(x), x**g, a derivative of
an unknown function. Differentiating an atom may bring new atoms, so the ring grows as it is used.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from functools import reduce
from typing import Any, Literal

import flint
import sympy as sp

from lamperti.symbolic.algebra.element import DIVIDES_BY_ZERO, Element, Monomial
from lamperti.symbolic.algebra.jets import derivative
from lamperti.symbolic.errors import FormulaError

MAX_TERMS = 2_000_000  # in one polynomial

Sums = Literal["none", "divisors", "all"]


class Ring:
    """`formulas` show which roots to expect, so that x is entered as the square of the atom sqrt(x).

    `sums` says which sums become atoms: none, so that equal rational functions are equal elements; the "divisors"
    and what stands under roots, so that denominators stay monomials; or "all" but the outermost, so that a
    difference such as mu - x is never multiplied out.
    """

    def __init__(self, *formulas: sp.Expr, sums: Sums = "none", limit: int = MAX_TERMS) -> None:
        self.sums, self.limit, self.work = sums, limit, 0
        self.atoms: list[sp.Expr] = []
        self.relations: list[Element] = []
        self.context = flint.fmpq_mpoly_ctx.get(("v", 8))
        self._numbers: dict[sp.Expr, int] = {}
        self._entered: dict[sp.Expr, Element] = {}
        self._slopes: dict[tuple[int, sp.Symbol], Element] = {}
        self._roots: dict[tuple[sp.Expr, sp.Expr], int] = {}  # the atom for base**unit is this root of it
        for node in _nodes(formulas):
            if node.is_Pow or node.func is sp.exp:
                base, exponent = node.as_base_exp()
                for unit, multiple in _units(exponent):
                    if unit != 1 or multiple.q > 1 or (multiple < 0 and sums != "none"):
                        self._roots[base, unit] = math.lcm(self._roots.get((base, unit), 1), multiple.q)

    def enter(self, value: Any) -> Element:
        if isinstance(value, Element):
            return value
        if isinstance(value, int | flint.fmpq):
            return Element(self, self.context.constant(value))
        if value not in self._entered:
            self._entered[value] = self._convert(value)
        return self._entered[value]

    def named(self, value: sp.Expr) -> Element:
        """As a monomial, to which sums are atoms."""
        return self.product(self._power(*f.as_base_exp(), name=True) for f in sp.Mul.make_args(value))

    def sum(self, elements: Iterable[Element]) -> Element:
        total = self.enter(0)
        for element in elements:
            total = total + element if total else element
        return total

    def product(self, elements: Iterable[Element]) -> Element:
        return reduce(operator.mul, list(elements) or [self.enter(1)])

    def index(self, atom: sp.Expr) -> int:
        if atom not in self._numbers:
            if len(self.atoms) == self.context.nvars():
                self.context = flint.fmpq_mpoly_ctx.get(("v", 8 * (len(self.atoms) * 3 // 16 + 1)))
            self._numbers[atom] = len(self.atoms)
            self.atoms.append(atom)
        return self._numbers[atom]

    def atom(self, atom: sp.Expr) -> Element:
        number = self.index(atom)
        return Element(self, self.context.gen(number))

    def monomial(self, powers: Monomial, number: sp.Expr = sp.S.One) -> sp.Expr:
        return sp.Mul(number, *(self.atoms[i] ** k for i, k in powers))

    def slope(self, number: int, symbol: sp.Symbol) -> Element:
        """The derivative of an atom."""
        if (number, symbol) not in self._slopes:
            atom = self.atoms[number]
            if symbol not in atom.free_symbols:
                slope = self.enter(0)
            elif atom.is_Pow and atom.exp.is_Rational:
                slope = self.atom(atom) * atom.exp * self._inside(atom.base).diff(symbol) * self._power(atom.base, -1)
            elif atom.is_Piecewise and all(case.expr.is_number for case in atom.args):  # away from the jump
                slope = self.enter(0)
            elif (
                atom.is_Function
                and len(atom.args) == 1
                and (atom.func is sp.sign or atom.func.fdiff is not sp.Function.fdiff)
            ):
                outer = {sp.Abs: sp.sign(atom.args[0]), sp.sign: sp.S.Zero}.get(atom.func)  # away from the kink
                slope = self.enter(atom.args[0]).diff(symbol) * (atom.fdiff() if outer is None else outer)
            else:
                slope = self._inside(atom).diff(symbol) if atom.is_Add else self.enter(derivative(atom, symbol))
            self._slopes[number, symbol] = slope
        return self._slopes[number, symbol]

    def _inside(self, base: sp.Expr) -> Element:
        """What an atom stands for, one level down."""
        if base.is_Add:
            return self.sum(map(self.enter, base.args))
        if base.is_Mul:
            return self.product(map(self._factor, base.args))
        return self.atom(base) if base.is_Symbol or base.is_Function or base.is_Derivative else self.enter(base)

    def _factor(self, value: sp.Expr) -> Element:
        """Unlike `enter`, it may make an atom of a sum."""
        return self._power(*value.as_base_exp()) if value.is_Add else self.enter(value)

    def _convert(self, value: sp.Expr) -> Element:
        if value in (sp.zoo, sp.nan, sp.oo, -sp.oo):
            raise FormulaError(DIVIDES_BY_ZERO)
        if value.is_Rational or value.is_Float:
            exact = value if value.is_Rational else sp.Rational(str(value))
            return self.enter(flint.fmpq(exact.p, exact.q))
        if (value.is_Add or value.is_Mul) and (value, sp.S.One) not in self._roots:
            return self._inside(value)
        return self._power(*value.as_base_exp())

    def _power(self, base: sp.Expr, exponent: Any, *, name: bool = False) -> Element:
        if base.func is sp.log and sp.S(exponent).is_Integer:
            base = sp.expand_log(base, deep=False, factor=True)
        factors = []
        for unit, multiple in _units(sp.S(exponent)):
            root = self._roots.get((base, unit), 1)
            if unit == 1 and multiple.q == 1 and not self._is_atom(base, multiple, name):
                factors.append(self.enter(base) ** int(multiple))
                continue
            root = root if (multiple * root).q == 1 else multiple.q
            atom = base ** (unit / root)
            if atom.as_base_exp() != (base, unit / root):  # sympy has rewritten it, as sqrt(8) to 2*sqrt(2)
                atom = sp.Pow(base, unit / root, evaluate=False) if unit / root != 1 else base
            fresh = atom not in self._numbers
            factors.append(self.atom(atom) ** int(multiple * root))
            if fresh and self.sums == "none" and unit == 1 and root > 1:
                self.relations += filter(None, [self.atom(atom) ** root - self._inside(base)])
        return self.product(factors)

    def _is_atom(self, base: sp.Expr, exponent: sp.Integer, name: bool) -> bool:
        if base.is_Number or not (base.is_Add or base.is_Mul or base.is_Pow):
            return not base.is_Number
        if (base, sp.S.One) in self._roots:
            return True
        return bool(base.is_Add and (name or self.sums == "all" or (self.sums == "divisors" and exponent < 0)))


def element_of(expression: sp.Expr, sums: Sums = "none", limit: int = MAX_TERMS) -> Element:
    """In a ring of its own."""
    return Ring(expression, sums=sums, limit=limit).enter(expression)


def _units(exponent: sp.Expr) -> list[tuple[sp.Expr, sp.Rational]]:
    """An exponent such as 1 - 2*g, as the rational multiples of its parts."""
    terms = sp.Add.make_args(exponent if exponent.is_Atom else sp.expand_mul(exponent))
    return [term.as_coeff_Mul(rational=True)[::-1] for term in terms]


def _nodes(formulas: Iterable[sp.Expr]) -> set[sp.Expr]:
    """Each distinct subexpression once: one that is shared may stand in a tree millions of times."""
    seen, stack = set(), list(formulas)
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            stack += node.args
    return seen
