"""A fraction of FLINT polynomials in the atoms of a ring, and its way back to sympy."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import sympy as sp

from lamperti.symbolic.errors import FormulaError

if TYPE_CHECKING:
    from lamperti.symbolic.algebra.ring import Ring

_PRODUCTS_PER_TERM = 100  # a multiplication may take this many times the limit on terms
_MAX_PRODUCTS = 300_000_000  # of two terms, in the life of a ring: some ten seconds
_MAX_READ_TERMS = 50_000  # in a polynomial that is handed to sympy
_MAX_FACTORED_TERMS = 300
DIVIDES_BY_ZERO = "the expression divides by zero; check its denominators"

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
        if exponent == 1:
            return self
        top, bottom = self.parts
        if exponent < 0:
            if not top:
                raise FormulaError(DIVIDES_BY_ZERO)
            top, bottom = _lowest(bottom / top.leading_coefficient(), top / top.leading_coefficient())
        power = abs(exponent)
        for part in (top, bottom) if power > 1 else ():
            by_degree = (power * int(degree) + 1 for degree in part.degrees())
            if len(part) > 1 and min(math.comb(len(part) + power - 1, power), math.prod(by_degree)) > self.ring.limit:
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
            groups[_monomial(powers, lowest, numbers)][tuple(rest)] = number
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
            yield _monomial(powers, lowest, used), number / scale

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


def _monomial(top: Any, bottom: Any, numbers: list[int]) -> Monomial:
    """The quotient of two vectors of powers, in the atoms of these numbers."""
    return tuple((i, int(top[i] - bottom[i])) for i in numbers if top[i] != bottom[i])


def _lowest(top: Any, bottom: Any) -> tuple[Any, Any]:
    if bottom.is_one() or (common := top.gcd(bottom)).is_one():
        return top, bottom
    return top / common, bottom / common


def _rational(number: Any) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))
