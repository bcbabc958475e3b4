"""Truncated series in one small quantity, with coefficients in a ring."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import sympy as sp

from lamperti.symbolic.algebra.element import Element

EXACT = 10**6


class Series:
    """The sum of terms[n] r**n, known below the power `order`. Powers may be negative."""

    def __init__(self, terms: Mapping[int, Element], order: int = EXACT) -> None:
        self.terms = {n: term for n, term in sorted(terms.items()) if n < order and term}
        self.order = order

    @property
    def lowest(self) -> int:
        return next(iter(self.terms), self.order)

    def cut(self, order: int) -> Series:
        return Series(self.terms, min(order, self.order))

    def shifted(self, by: int) -> Series:
        """Times r**by."""
        return Series({n + by: term for n, term in self.terms.items()}, self.order + by)

    def map(self, function: Callable[[Element], Element]) -> Series:
        return Series({n: function(term) for n, term in self.terms.items()}, self.order)

    def diff(self, symbol: sp.Symbol) -> Series:
        return self.map(lambda term: term.diff(symbol))

    def __add__(self, other: Series) -> Series:
        order, terms = min(self.order, other.order), dict(self.terms)
        for n, term in other.terms.items():
            if n < order:
                terms[n] = terms[n] + term if n in terms else term
        return Series(terms, order)

    def __sub__(self, other: Series) -> Series:
        return self + other * -1

    def __mul__(self, other: Any) -> Series:
        return self.times(other) if isinstance(other, Series) else self.map(lambda term: term * other)

    def times(self, other: Series, order: int = EXACT, step: int = 1) -> Series:
        """The product below the power `order`; of it, only the powers that `step` divides."""
        order = min(order, self.order + other.lowest, other.order + self.lowest)
        terms: dict[int, Element] = {}
        for i, left in self.terms.items():
            for j, right in other.terms.items():
                if i + j < order and not (i + j) % step:
                    terms[i + j] = terms[i + j] + left * right if i + j in terms else left * right
        return Series(terms, order)

    def over(self, other: Series) -> Series:
        """The quotient by a series that starts with 1. One of the two must be truncated."""
        order = min(self.order, other.order + self.lowest)
        terms: dict[int, Element] = {}
        for n in range(self.lowest, order):
            parts = [-(other.terms[n - i] * term) for i, term in terms.items() if n - i in other.terms]
            if parts := parts + ([self.terms[n]] if n in self.terms else []):
                terms[n] = parts[0].ring.sum(parts)
        return Series(terms, order)

    def into(self, taylor: Callable[[int], Element]) -> Series:
        """The sum of taylor(k) times its k-th power, for a truncated series that has only positive powers."""
        total, power, k = Series({0: taylor(0)}, self.order), self, 1
        while power.terms:
            total += power * taylor(k)
            power, k = power.times(self, self.order), k + 1
        return total


def total(parts: Iterable[Series]) -> Series:
    return sum(parts, Series({}))
