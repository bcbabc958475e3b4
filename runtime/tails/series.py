"""Truncated series in powers of t, of its iterated logarithms and of exponentials, as t grows."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from operator import add, itemgetter

from lamperti.runtime.tails import ranges
from lamperti.runtime.tails.ranges import Range, Unknown

Monomial = tuple[float, ...]  # an exponent for each element of the basis, so that tuples compare as growth does
Term = tuple[Monomial, Range]
# The basis, fastest element first, by the elements' logarithms, each a number times a monomial; and the places in
# it of t, log t, log log t and log log log t. That last is the last element, and its logarithm is out of reach.
Basis = tuple[tuple[tuple[float, Monomial], ...], tuple[int, ...]]

POWERS_AND_LOGS: Basis = ((1.0, (0, 1, 0, 0)), (1.0, (0, 0, 1, 0)), (1.0, (0, 0, 0, 1))), (0, 1, 2, 3)
_SAME = 8e-15  # exponents that are this close differ by rounding
_ORDER = itemgetter(0)


class Undefined(Unknown):
    """The formula has no real value near this end."""


class Widen(Exception):
    """Start again, with this larger basis."""

    def __init__(self, basis: Basis) -> None:
        self.basis = basis


class _Exponents(dict[float, float]):
    """Maps each exponent to the first one seen that equals it but for rounding."""

    def __missing__(self, exponent: float) -> float:
        known = (round(2 * exponent) / 2, *self.values())
        slack = _SAME * (1 + abs(exponent))
        return self.setdefault(exponent, next((other for other in known if abs(other - exponent) < slack), exponent))


@lru_cache(maxsize=256)
def _monomial(length: int, places: tuple[int, ...], exponent: float) -> Monomial:
    return tuple(exponent if i in places else 0 for i in range(length))


class Scale:
    """What the series of one expansion share: the basis, and how many terms a product keeps."""

    def __init__(self, basis: Basis, depth: int) -> None:
        (self.logs, self.chain), self.depth = basis, depth
        self.one: Monomial = (0,) * (len(self.logs) + 1)
        self.exponent = _Exponents({-2: -2, -1: -1, 0: 0, 1: 1, 2: 2}).__getitem__
        self.zero = Series(self, [], None)

    def product(self, a: Monomial, b: Monomial) -> Monomial:
        return tuple(map(self.exponent, map(add, a, b)))

    def power(self, a: Monomial, exponent: float) -> Monomial:
        return tuple([self.exponent(exponent * entry) for entry in a])

    def t(self, exponent: float, levels: int = 1) -> Monomial:
        """t to a power; with more levels, (t log t ...) to that power."""
        return _monomial(len(self.one), self.chain[:levels], exponent)

    def term(self, coefficient: Range | None, monomial: Monomial | None = None) -> Series:
        return Series(self, [(monomial or self.one, coefficient)], None) if coefficient else self.zero

    def constant(self, number: float) -> Series:
        return self.term(ranges.around(number)) if number else self.zero

    def log(self, monomial: Monomial, factor: float = 1.0) -> Series:
        """factor * log(monomial)."""
        if monomial[-1]:
            raise Unknown
        terms = [
            (inner, ranges.around(factor * exponent * size, ranges.ROUNDING * (1 + 1 / abs(exponent))))
            for exponent, (size, inner) in zip(monomial, self.logs, strict=False)
            if exponent
        ]
        return Series(self, terms, None)

    def exp(self, terms: Iterable[Term]) -> Monomial:
        """Of terms that all grow."""
        exponents, known = list(self.one), [inner for _, inner in self.logs]
        for monomial, coefficient in terms:
            size = ranges.number(coefficient)
            if monomial not in known:
                raise Widen(self._with(abs(size), monomial))
            place = known.index(monomial)
            exponents[place] = self.exponent(size / self.logs[place][0])
        return tuple(exponents)

    def _with(self, size: float, monomial: Monomial) -> Basis:
        place = sum(inner > monomial for _, inner in self.logs)
        logs = [*self.logs[:place], (size, monomial), *self.logs[place:]]
        chain = tuple(i + (i >= place) for i in self.chain)
        return tuple((size, (*inner[:place], 0, *inner[place:])) for size, inner in logs), chain

    def collect(self, terms: Iterable[Term], rest: Monomial | None, keep: int | None = None) -> Series:
        sums: dict[Monomial, Range] = {}
        for monomial, coefficient in terms:
            if rest is None or monomial > rest:
                earlier = sums.pop(monomial, None)
                if total := ranges.plus(earlier, coefficient) if earlier else coefficient:
                    sums[monomial] = total
        found = sorted(sums.items(), key=_ORDER, reverse=True)
        return Series(self, found, rest).cut(keep or len(found))


class Series:
    """The sum of `terms`, largest first, and of something that is O(`rest`). Without a rest it is exact."""

    __slots__ = ("rest", "scale", "terms")

    def __init__(self, scale: Scale, terms: list[Term], rest: Monomial | None) -> None:
        self.scale, self.terms, self.rest = scale, terms, rest

    @property
    def order(self) -> Monomial | None:
        """A bound on the growth; None for zero."""
        return self.terms[0][0] if self.terms else self.rest

    @property
    def sign(self) -> int:
        if not self.terms and self.rest is None:
            return 0
        return ranges.sign(self.lead[1])

    @property
    def lead(self) -> Term:
        if not self.terms:
            raise Undefined if self.rest is None else Unknown
        return self.terms[0]

    def cut(self, count: int) -> Series:
        return Series(self.scale, self.terms[:count], self.terms[count][0]) if len(self.terms) > count else self

    def split(self) -> tuple[list[Term], Range | None, Series]:
        """The terms that grow, the constant, and what vanishes."""
        one = self.scale.one
        if self.rest is not None and self.rest >= one:
            raise Unknown
        small = Series(self.scale, [term for term in self.terms if term[0] < one], self.rest)
        return [term for term in self.terms if term[0] > one], dict(self.terms).get(one), small

    def times(self, monomial: Monomial, factor: Range) -> Series:
        scale, rest = self.scale, self.rest
        if monomial == scale.one:
            return Series(scale, [(m, ranges.times(c, factor)) for m, c in self.terms], rest)
        terms = [(scale.product(m, monomial), ranges.times(c, factor)) for m, c in self.terms]
        return Series(scale, terms, rest and scale.product(rest, monomial))

    def __neg__(self) -> Series:
        return Series(self.scale, [(m, (-c[1], -c[0])) for m, c in self.terms], self.rest)

    def __add__(self, other: Series) -> Series:
        if not other.terms and other.rest is None:
            return self
        rest = max(self.rest, other.rest) if self.rest and other.rest else self.rest or other.rest
        return self.scale.collect(self.terms + other.terms, rest)

    def __sub__(self, other: Series) -> Series:
        return self + -other

    def __mul__(self, other: Series) -> Series:
        scale, squared = self.scale, self is other
        for factor, series in ((self, other), (other, self)):
            if factor.rest is None and len(factor.terms) <= 1 - squared:
                return series.times(*factor.terms[0]) if factor.terms else factor
        a, b = self.cut(scale.depth), other.cut(scale.depth)
        rests = [scale.product(p.rest, q.order) for p, q in ((a, b), (b, a)) if p.rest and q.order]
        terms = [
            (scale.product(m, n), ranges.square(c) if squared and m is n else ranges.times(c, d))
            for m, c in a.terms
            for n, d in b.terms
        ]
        return scale.collect(terms, max(rests, default=None), scale.depth)
