"""Small-time series of the conditional moments of an increment, for any drift and variance."""

from collections.abc import Callable
from functools import cache
from math import comb, factorial
from typing import Any

import sympy as sp

from lamperti.symbolic.step import Step

Drift = sp.Function("Drift")  # Drift(i): the i-th derivative of the drift at the start
Variance = sp.Function("Variance")  # likewise of sigma**2


def increment_moments(
    drift: Callable[[int], Any], variance: Callable[[int], Any], tidy: Callable[[Any], Any]
) -> Callable[[int, int], Any]:
    """From the i-th derivatives at the start: (k, j) -> the coefficient of dt**j in E[(X_dt - x0)**k]."""

    @cache
    def coefficient(k: int, j: int) -> Any:
        if j == 0 or not 0 < k <= 2 * j:
            return tidy(sp.Integer(k == j == 0))
        total = tidy(sp.S.Zero)
        for i in range(2 * j - k + 1):  # the generator, applied to the k-th power
            total += drift(i) * coefficient(k - 1 + i, j - 1) * sp.Rational(k, j * factorial(i))
            total += variance(i) * coefficient(k - 2 + i, j - 1) * sp.Rational(comb(k, 2), j * factorial(i))
        return tidy(total)

    return coefficient


moment_coefficient = increment_moments(Drift, Variance, sp.expand)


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
