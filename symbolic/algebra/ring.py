"""Sympy expressions as fractions of FLINT polynomials, where arithmetic is a thousand times faster.

Whatever is not arithmetic becomes an atom, a variable of the polynomials: a symbol, sin(x), x**g, a derivative of
an unknown function. Differentiating an atom may bring new atoms, so the ring grows as it is used.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal

import flint
import sympy as sp

from lamperti.symbolic.errors import FormulaError

MAX_TERMS = 2_000_000  # in one polynomial
_PRODUCTS_PER_TERM = 100  # a multiplication may take this many times the limit on terms
_MAX_PRODUCTS = 300_000_000  # of two terms, in the life of a ring: some ten seconds
_MAX_READ_TERMS = 50_000  # in a polynomial that is handed to sympy
_MAX_FACTORED_TERMS = 300
_DIVIDES_BY_ZERO = "the expression divides by zero; check its denominators"

Monomial = tuple[tuple[int, int], ...]  # pairs of an atom's number and its power


class TooLarge(FormulaError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the derivation is over the limit of {limit:,} terms; lower the order or simplify the model")


class Element:
    """A fraction of two polynomials in the atoms of a ring. Numbers and expressions may stand beside it."""

    __slots__ = ("_bottom", "_top", "ring")

    def __init__(self, ring: Ring, top: Any, bottom: Any = None) -> None:
        if len(top) > ring.limit:
            raise TooLarge(ring.limit)
        self.ring, self._top = ring, top
        self._bottom = top.context().constant(1) if bottom is None or not top else bottom

    @property
    def parts(self) -> tuple[Any, Any]:
        """The numerator and the denominator."""
        if self._top.context() is not (context := self.ring.context):
            self._top, self._bottom = (part.project_to_context(context) for part in (self._top, self._bottom))
        return self._top, self._bottom

    def __bool__(self) -> bool:
        return bool(self._top)

    def __len__(self) -> int:
        return len(self._top)

    def __neg__(self) -> Element:
        return Element(self.ring, -self._top, self._bottom)

    def __add__(self, other: Any) -> Element:
        (c, d), (a, b) = self.ring.enter(other).parts, self.parts
        if b == d:
            top, bottom = a + c, b
        else:
            common = b.gcd(d)
            top, bottom = self._times(a, d / common) + self._times(c, b / common), self._times(b, d / common)
        return Element(self.ring, *(_lowest(top, bottom) if len(bottom) > 1 else (top, bottom)))

    def __sub__(self, other: Any) -> Element:
        return self + -self.ring.enter(other)

    def __mul__(self, other: Any) -> Element:
        (c, d), (a, b) = self.ring.enter(other).parts, self.parts
        (a, d), (c, b) = _lowest(a, d), _lowest(c, b)
        return Element(self.ring, self._times(a, c), self._times(b, d))

    def __truediv__(self, other: Any) -> Element:
        return self * self.ring.enter(other) ** -1

    def __pow__(self, exponent: int) -> Element:
        top, bottom = self.parts
        if exponent < 0:
            if not top:
                raise FormulaError(_DIVIDES_BY_ZERO)
            top, bottom = _lowest(bottom / top.leading_coefficient(), top / top.leading_coefficient())
        power = abs(exponent)
        for part in (top, bottom) if power > 1 else ():
            by_degree = math.prod(power * int(degree) + 1 for degree in part.degrees())
            if len(part) > 1 and min(math.comb(len(part) + power - 1, power), by_degree) > self.ring.limit:
                raise TooLarge(self.ring.limit)
        return Element(self.ring, top**power, bottom**power)

    __radd__, __rmul__ = __add__, __mul__

    def _times(self, left: Any, right: Any) -> Any:
        self.ring.work += (products := (len(left) - 1) * (len(right) - 1))
        if products > _PRODUCTS_PER_TERM * self.ring.limit or self.ring.work > _MAX_PRODUCTS:
            raise TooLarge(self.ring.limit)
        return left * right

    def diff(self, symbol: sp.Symbol) -> Element:
        ring = self.ring
        slopes = {i: slope for i in self.used() if (slope := ring.slope(i, symbol))}
        top, bottom = self.parts

        def of(polynomial: Any) -> Element:
            return ring.sum(Element(ring, polynomial.derivative(i)) * slope for i, slope in slopes.items())

        inverse = Element(ring, bottom) ** -1
        return of(top) * inverse - self * (of(bottom) * inverse)

    def used(self) -> list[int]:
        """The numbers of the atoms that occur."""
        top, bottom = (part.degrees() for part in self.parts)
        return [i for i in range(len(self.ring.atoms)) if top[i] > 0 or bottom[i] > 0]

    def coefficients(self, atom: sp.Expr) -> dict[int, Element]:
        """By the power of an atom, which the denominator may have only as a factor."""
        i = self.ring.index(atom)
        (top, bottom), variable = self.parts, self.ring.context.gen(i)
        lowest = int(bottom.term_content().degrees()[i])
        bottom, found = bottom / variable**lowest, {}
        if bottom.degrees()[i]:
            raise FormulaError(f"the expression is not a sum of powers of {atom}")
        for power in range(int(top.degrees()[i]) + 1):
            top, rest = divmod(top, variable)
            if rest:
                found[power - lowest] = Element(self.ring, *_lowest(rest, bottom))
        return found

    def is_sum_of_powers(self, symbol: sp.Symbol) -> bool:
        """Of whole powers, which may be negative."""
        i, bottom = self.ring.index(symbol), self.parts[1]
        inside = any(symbol in self.ring.atoms[j].free_symbols for j in self.used() if j != i)
        return not inside and bool(bottom.degrees()[i] == bottom.term_content().degrees()[i])

    def replace_powers(self, atom: sp.Expr, by: Callable[[int], Any]) -> Element:
        return self.ring.sum(part * by(power) for power, part in self.coefficients(atom).items())

    def split(self, chosen: Callable[[sp.Expr], bool]) -> dict[Monomial, Element]:
        """The coefficient of each monomial in the chosen atoms, which the denominator may have only as factors."""
        numbers = [i for i in self.used() if chosen(self.ring.atoms[i])]
        (top, bottom), context = self.parts, self.ring.context
        lowest = bottom.term_content().degrees()
        bottom = bottom / context.term(exp_vec=[lowest[i] * (i in numbers) for i in range(len(lowest))])
        if any(bottom.degrees()[i] for i in numbers):
            raise FormulaError("the expression is not a sum of monomials")
        groups: dict[Monomial, dict[tuple[int, ...], Any]] = defaultdict(dict)
        for powers, number in top.terms():
            rest = list(powers)
            for i in numbers:
                rest[i] = 0
            groups[tuple((i, int(powers[i] - lowest[i])) for i in numbers if powers[i] != lowest[i])][tuple(rest)] = (
                number
            )
        return {key: Element(self.ring, *_lowest(context.from_dict(terms), bottom)) for key, terms in groups.items()}

    def by_terms_in(self, *symbols: sp.Symbol) -> dict[sp.Expr, Element]:
        """The coefficient of each product of the atoms that depend on these symbols."""

        def varies(atom: sp.Expr) -> bool:
            return not atom.free_symbols.isdisjoint(symbols)

        top, divisor = self, sp.S.One
        if len(bottom := Element(self.ring, self.parts[1])) > 1:
            for factor, k in bottom.factors()[1]:
                if len(factor) > 1 and any(varies(self.ring.atoms[i]) for i in factor.used()):
                    top, divisor = top * factor**k, divisor * factor.expression**k
        terms: dict[sp.Expr, Element] = {}
        for powers, part in top.split(varies).items():
            term = self.ring.monomial(powers) / divisor
            terms[term] = terms[term] + part if term in terms else part
        return terms

    def at(self, values: Mapping[int, Any]) -> Element:
        """With rational numbers for the atoms of these numbers."""
        top, bottom = (Element(self.ring, part.subs(dict(values))) for part in self.parts)
        return top / bottom

    def factors(self) -> tuple[sp.Rational, list[tuple[Element, int]]]:
        """A number, and irreducible polynomials with their powers."""
        (above, tops), (below, bottoms) = (part.factor() for part in _lowest(*self.parts))
        powers = [(part, int(k)) for part, k in tops] + [(part, -int(k)) for part, k in bottoms]
        return _rational(above / below), [(Element(self.ring, part), k) for part, k in powers]

    def vanishes(self) -> bool:
        """Whether it is zero, given that the square of a square root is its argument, and so on."""
        relations = self.ring.relations
        top = self.parts[0]
        for relation in reversed(relations):
            top = top % relation.parts[0]
        return not top

    @property
    def expression(self) -> sp.Expr:
        top, bottom = self.parts
        if len(top) > _MAX_READ_TERMS:
            raise TooLarge(_MAX_READ_TERMS)
        if len(bottom) > 1:
            return Element(self.ring, top).expression / Element(self.ring, bottom).expression
        return sp.Add(*(self.ring.monomial(powers, _rational(number)) for powers, number in self.terms()))

    def terms(self) -> Iterator[tuple[Monomial, Any]]:
        """Of an element whose denominator is a monomial."""
        (top, bottom), used = self.parts, self.used()
        ((lowest, scale),) = bottom.terms()
        for powers, number in top.terms():
            yield tuple((i, int(powers[i] - lowest[i])) for i in used if powers[i] != lowest[i]), number / scale

    @property
    def factored(self) -> sp.Expr:
        if len(self) > _MAX_FACTORED_TERMS:
            return self.expression
        number, factors = self.factors()
        product = sp.Mul(*(part.expression**k for part, k in factors))
        return sp.Mul(number, product, evaluate=False) if product.is_Add and abs(number) != 1 else number * product

    def collected(self, *symbols: sp.Symbol) -> sp.Expr:
        """As a sum over the terms in these symbols, each with its factored coefficient."""
        return sp.Add(*(part.factored * term for term, part in self.by_terms_in(*symbols).items()))


class Ring:
    """`formulas` show which roots to expect, so that x is entered as the square of the atom sqrt(x).

    `sums` says which sums become atoms: none, so that equal rational functions are equal elements; the "divisors"
    and what stands under roots, so that denominators stay monomials; or "all" but the outermost, so that a
    difference such as mu - x is never multiplied out.
    """

    def __init__(
        self, *formulas: sp.Expr, sums: Literal["none", "divisors", "all"] = "none", limit: int = MAX_TERMS
    ) -> None:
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
        return math.prod(
            (self._power(*f.as_base_exp(), name=True) for f in sp.Mul.make_args(value)), start=self.enter(1)
        )

    def sum(self, elements: Iterable[Element]) -> Element:
        total = self.enter(0)
        for element in elements:
            total = total + element if total else element
        return total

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
                slope = self._inside(atom).diff(symbol) if atom.is_Add else self.enter(atom.diff(symbol))
            self._slopes[number, symbol] = slope
        return self._slopes[number, symbol]

    def _inside(self, base: sp.Expr) -> Element:
        """What an atom stands for, one level down."""
        if base.is_Add:
            return self.sum(map(self.enter, base.args))
        if base.is_Mul:
            return math.prod((self._power(*f.as_base_exp()) for f in base.args), start=self.enter(1))
        return self.atom(base) if base.is_Symbol or base.is_Function or base.is_Derivative else self.enter(base)

    def _convert(self, value: sp.Expr) -> Element:
        if value in (sp.zoo, sp.nan, sp.oo, -sp.oo):
            raise FormulaError(_DIVIDES_BY_ZERO)
        if value.is_Rational or value.is_Float:
            exact = value if value.is_Rational else sp.Rational(str(value))
            return self.enter(flint.fmpq(exact.p, exact.q))
        if (value.is_Add or value.is_Mul) and (value, sp.S.One) not in self._roots:
            return self._inside(value)
        return self._power(*value.as_base_exp())

    def _power(self, base: sp.Expr, exponent: Any, *, name: bool = False) -> Element:
        if base.func is sp.log and sp.S(exponent).is_Integer:
            base = sp.expand_log(base, deep=False, factor=True)
        result = self.enter(1)
        for unit, multiple in _units(sp.S(exponent)):
            root = self._roots.get((base, unit), 1)
            if unit == 1 and multiple.q == 1 and not self._is_atom(base, multiple, name):
                result *= self.enter(base) ** int(multiple)
                continue
            root = root if (multiple * root).q == 1 else multiple.q
            atom = base ** (unit / root)
            if atom.as_base_exp() != (base, unit / root):  # sympy has rewritten it, as sqrt(8) to 2*sqrt(2)
                atom = sp.Pow(base, unit / root, evaluate=False) if unit / root != 1 else base
            fresh = atom not in self._numbers
            result *= self.atom(atom) ** int(multiple * root)
            if fresh and self.sums == "none" and unit == 1 and root > 1:
                self.relations += filter(None, [self.atom(atom) ** root - self._inside(base)])
        return result

    def _is_atom(self, base: sp.Expr, exponent: sp.Integer, name: bool) -> bool:
        if base.is_Number or not (base.is_Add or base.is_Mul or base.is_Pow):
            return not base.is_Number
        if (base, sp.S.One) in self._roots:
            return True
        return bool(base.is_Add and (name or self.sums == "all" or (self.sums == "divisors" and exponent < 0)))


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


def _lowest(top: Any, bottom: Any) -> tuple[Any, Any]:
    if bottom.is_one() or (common := top.gcd(bottom)).is_one():
        return top, bottom
    return top / common, bottom / common


def _rational(number: Any) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))
