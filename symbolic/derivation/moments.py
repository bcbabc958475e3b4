"""Small-time series of the conditional moments of an increment, for any drift and variance."""

from collections.abc import Callable
from functools import cache
from math import comb, factorial

import sympy as sp

from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.derivation.step import Step

Drift = sp.Function("Drift")  # Drift(i): the i-th derivative of the drift at the start
Variance = sp.Function("Variance")  # likewise of sigma**2


def increment_moments(
    ring: Ring, drift: Callable[[int], Element] = Drift, variance: Callable[[int], Element] = Variance
) -> Callable[[int, int], Element]:
    """(k, j) -> the coefficient of dt**j in E[(X_dt - x0)**k], from the i-th derivatives at the start.

    By default these are generic, and `at_start` puts a model's for them.
    """

    @cache
    def coefficient(k: int, j: int) -> Element:
        if j == 0 or not 0 < k <= 2 * j:
            return ring.enter(int(k == j == 0))
        total = ring.enter(0)
        for i in range(2 * j - k + 1):  # the generator, applied to the k-th power
            total += coefficient(k - 1 + i, j - 1) * drift(i) * sp.Rational(k, j * factorial(i))
            total += coefficient(k - 2 + i, j - 1) * variance(i) * sp.Rational(comb(k, 2), j * factorial(i))
        return total

    return coefficient


def at_start(
    step: Step, generic: sp.Expr, drift: sp.Expr, variance: sp.Expr, derivative: Callable[[sp.Expr], sp.Expr]
) -> sp.Expr:
    """Put a drift and a variance, which are functions of x, into a generic expression."""
    values = {}
    for kind, function in ((Drift, drift), (Variance, variance)):
        highest = max((int(jet.args[0]) for jet in generic.atoms(kind)), default=-1)
        for i in range(highest + 1):
            function = derivative(function) if i else function
            values[kind(i)] = step.start(f"{kind.__name__.lower()}{i}", function)
    return generic.xreplace(values)
