"""Small-time series of the conditional moments of an increment, for any drift and variance."""

from collections.abc import Callable
from functools import cache
from math import comb, factorial

import sympy as sp

from lamperti.symbolic.step import Step

Drift = sp.Function("Drift")  # Drift(i): the i-th derivative of the drift at the start
Variance = sp.Function("Variance")  # likewise of sigma**2


@cache
def moment_coefficient(k: int, j: int) -> sp.Expr:
    """The coefficient of dt**j in E[(X_dt - x0)**k], from the generator applied j times."""
    if j == 0 or not 0 < k <= 2 * j:
        return sp.Integer(k == j == 0)
    terms = [
        (
            k * Drift(i) * moment_coefficient(k - 1 + i, j - 1)
            + comb(k, 2) * Variance(i) * moment_coefficient(k - 2 + i, j - 1)
        )
        / factorial(i)
        for i in range(2 * j)
    ]
    return sp.expand(sp.Add(*terms) / j)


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
