"""The generator and what is built from it: Jeong and Park's A and B, Aït-Sahalia and Mykland's Gamma."""

from collections.abc import Mapping

import sympy as sp

from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.power_series import Series
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.algebra.taylor import LOG_R
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.symbols import DELTA, EPSILON, X0, X1, T, X
from lamperti.symbolic.theory.process import Process
from lamperti.symbolic.theory.small_time import SmallTime, U

_DEEPEST_POLE = 8  # in sqrt(t)


def ring_for(process: Process, *formulas: sp.Expr) -> Ring:
    """For results that are read: the model's divisors stay whole, at whichever state they stand."""
    own = (formula.subs(X, state) for formula in (process.drift, process.diffusion) for state in (X, X0, X1))
    return Ring(*own, *formulas, sums="divisors")


def generator(process: Process, f: sp.Expr, times: int) -> sp.Expr:
    ring = ring_for(process, f)
    result = ring.enter(f)
    for _ in range(times):
        result = process.generator(result)
    return result.collected(X)


def apply(process: Process, word: str, f: Element) -> Element:
    """The letters act from right to left, on a function of t, x0 and x1."""
    for letter in reversed(word):
        f = f.diff(X1) * process.diffusion.subs(X, X1) if letter == "B" else f.diff(T) + process.generator(f, X1)
    return f


def gamma(process: Process, f: sp.Expr, path: Mapping[sp.Symbol, sp.Expr], times: int) -> sp.Expr:
    """(3.12), where `path` gives each beta as a function of epsilon."""
    ring = ring_for(process, f)
    result = ring.enter(f)
    for _ in range(times):
        moved = ring.sum(result.diff(beta) * value.diff(EPSILON) for beta, value in path.items())
        result = apply(process, "A", result) * DELTA + result.diff(EPSILON) + moved
    return result.collected(X0, X1, T, EPSILON)


def expectation(process: Process, f: sp.Expr, order: int, path: Mapping[sp.Symbol, sp.Expr]) -> dict[sp.Expr, Element]:
    """E[f | x, Delta_0] through epsilon**order, by the power of epsilon. Unlike (3.13) it allows powers of 1/t."""
    return _expectation(process, f, order, EPSILON, DELTA, path)


def conditional_mean(process: Process, f: sp.Expr, order: int) -> sp.Expr:
    """E[f | x0] through t**order."""
    terms = _expectation(process, f, order, T, sp.S.One, {})
    return sp.Add(*(power * at_start(process, term) for power, term in terms.items()))


def _expectation(
    process: Process, f: sp.Expr, order: int, scale: sp.Symbol, delta: sp.Expr, path: Mapping[sp.Symbol, sp.Expr]
) -> dict[sp.Expr, Element]:
    """For a step of length scale times delta."""
    ring = Ring(process.drift, process.diffusion, f)
    step, size = SmallTime(process, ring), 2 * order + 1
    small = {scale: Series({2: ring.enter(1)})}
    moving = {beta: step.expand(value, size + _DEEPEST_POLE, delta, small) for beta, value in path.items()}
    series = step.expand(f, size, delta, small | moving)
    if not all(term.is_sum_of_powers(U) and min(term.coefficients(U)) >= 0 for term in series.terms.values()):
        raise FormulaError(
            "each term of f must be a polynomial in (x1 - x0)/sqrt(t) as the step shrinks, as a log density's is; "
            "write f with no division by x1 - x0 and no other function of that ratio"
        )
    result = step.expectation(series, lambda j: delta**j)
    return {
        scale ** sp.Rational(n, 2): term.replace_powers(LOG_R, lambda k: (sp.log(scale) / 2) ** k)
        for n, term in result.terms.items()
    }


def at_start(process: Process, term: Element) -> sp.Expr:
    """A coefficient of `expectation`, as a function of x0."""
    value = term.factored
    return ring_for(process, value).enter(value).collected(X).subs(X, X0)
