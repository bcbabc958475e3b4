"""The small-time series of the log density of a unit diffusion, for any drift.

With dY = nu dt + dW, lambda = -(nu^2 + nu')/2 and h = y - y0,

    log p = -log(2 pi dt)/2 - h^2/(2 dt) + int nu dy + sum_k f_k dt^k.

The forward equation (Aït-Sahalia and Mykland, appendix F) leaves one recursion,

    k f_k + h f_k' = G_k,    G_1 = lambda,    G_k = (f_(k-1)'' + sum_(i+j=k-1) f_i' f_j')/2,

whose solution is f_k = M_k[G_k], where M_n[g] is the integral of u^(n-1) g(y0 + u h) over u in [0, 1].
Since M_n[g]' = M_(n+1)[g'], no step divides by h: the series is as accurate at y = y0 as anywhere.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import sympy as sp

Lambda = sp.Function("Lambda")  # Lambda(m): the m-th derivative of lambda in y
M = sp.Function("M")  # M(n, g)


@cache
def log_coefficient(k: int) -> sp.Expr:
    """f_k, as a linear combination of M(n, g); each g is a Lambda(m) or a product of such M's."""
    if k == 1:
        return M(1, Lambda(0))
    return _average(k, source([log_coefficient(i) for i in range(1, k)], _derivative))


def source(lower: list[Any], derivative: Callable[[Any], Any]) -> Any:
    """G_k, from f_1 to f_(k-1)."""
    slopes = [derivative(f) for f in lower]
    return sum((a * b for a, b in zip(slopes[:-1], slopes[-2::-1], strict=True)), derivative(slopes[-1])) / 2


def exponential(f: list[Any], let: Callable[[str, Any], Any] = lambda _, value: value) -> list[Any]:
    """The coefficients of exp(f_1 dt + f_2 dt**2 + ...), from the constant 1 on."""
    e = [sp.S.One]
    for j in range(1, len(f) + 1):
        e.append(let(f"e{j}", sum(k * f[k - 1] * e[j - k] for k in range(1, j + 1)) / j))
    return e


def density_coefficients(f: list[sp.Expr]) -> list[sp.Expr]:
    """c_j from j = 0: that exponential is the sum of c_j dt**j/j!."""
    return [sp.factorial(j) * e for j, e in enumerate(exponential(f))]


def _derivative(expression: sp.Expr) -> sp.Expr:
    if expression.func == Lambda:
        return Lambda(expression.args[0] + 1)
    if expression.func == M:
        return _average(expression.args[0] + 1, _derivative(expression.args[1]))
    terms = []
    for term in sp.Add.make_args(expression):
        for base, exponent in term.as_powers_dict().items():
            if not base.is_Number:
                terms += [exponent * term / base * part for part in sp.Add.make_args(_derivative(base))]
    return sp.Add(*terms)


def _average(n: int, integrand: sp.Expr) -> sp.Expr:
    """M_n[integrand], by linearity and M_n M_m = (M_n - M_m)/(m - n), which spares a nested integral."""
    terms = []
    for term, weight in sp.expand(integrand).as_coefficients_dict().items():
        if term.func == M:
            m, inner = term.args
            terms.append(weight * (M(n, inner) - M(m, inner)) / (m - n))
        else:
            terms.append(weight * M(n, term))
    return sp.Add(*terms)
