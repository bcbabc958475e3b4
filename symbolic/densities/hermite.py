"""Aït-Sahalia's expansion in its log form: (F.1) of Aït-Sahalia and Mykland, for any drift and diffusion."""

from collections import defaultdict

import sympy as sp

from lamperti.symbolic.derivation.log_series import Lambda, M, log_coefficient
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.derivation.transform import Lamperti
from lamperti.symbolic.symbols import DT


def log_density(step: Step, order: int) -> sp.Expr:
    """Aït-Sahalia's series for the log density, through dt**order."""
    y = Lamperti(step)
    leading = y.log_leading_term()
    terms = [(DT**k * weight, g) for k in range(1, order + 1) for weight, g in _terms(y, k)]
    return leading + step.let("correction", y.average(terms)) if terms else leading


def coefficients(y: Lamperti, order: int) -> list[sp.Expr]:
    """f_1 to f_order, each with an integral of its own."""
    return [y.step.let(f"f{k}", y.average(_terms(y, k))) for k in range(1, order + 1)]


def _terms(y: Lamperti, k: int) -> list[tuple[sp.Expr, sp.Expr]]:
    """Polynomials in u and functions along the step: f_k is the average over u of the sum of their products."""
    u = sp.Symbol("u")
    weights: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term, number in log_coefficient(k).as_coefficients_dict().items():
        n, integrand = term.args
        weights[integrand] += number * u ** (n - 1)
    return [(sp.factor(weights[g]).xreplace({u: y.u}), _along(y, g)) for g in sp.ordered(weights)]


def _along(y: Lamperti, generic: sp.Expr) -> sp.Expr:
    """Put the model into a term of the generic series, at each point along the step."""
    if generic.func == Lambda:
        m = int(generic.args[0])
        return y.step.along(f"lambda{m}", y.lam(m))
    if generic.func == M:
        n, integrand = generic.args
        return y.step.let(f"m{n}", y.partial_average(y.u ** (n - 1) * _along(y, integrand)) / y.u**n)
    return generic if generic.is_Number else generic.func(*(_along(y, part) for part in generic.args))
