"""The coefficients of Aït-Sahalia's series in closed form.

The recursion of `log_series` is solved in powers of 1/h. For any drift, f_k is then a sum of F_n/h**n for n from k
to 2k - 1. Each F_n is a polynomial in derivatives of lambda at the two ends, and F_k has one integral besides.
"""

from functools import cache
from math import factorial

import sympy as sp

from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.jets import split_exact
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.densities.hermite_polynomial import etas
from lamperti.symbolic.derivation.log_series import exponential, source
from lamperti.symbolic.derivation.transform import Lamperti
from lamperti.symbolic.symbols import X0, X1, T, X
from lamperti.symbolic.theory import plain
from lamperti.symbolic.theory.process import Process

_Y0, _Y, _W = sp.symbols("y0 y w", cls=sp.Dummy)
_H, _LAMBDA = _Y - _Y0, sp.Function("lambda")


@cache
def _generic(order: int) -> list[dict[int, sp.Expr]]:
    """The F_n of f_1 to f_order."""
    ring, lower = Ring(1 / _H, sums="divisors"), list[Element]()
    for k in range(1, order + 1):
        g = source(lower, lambda f: f.diff(_Y)) if lower else ring.enter(_LAMBDA(_Y))
        given = {-n: part for n, part in g.coefficients(_H).items()}
        parts = {max(given, default=k) + 1: ring.enter(0)}
        for n in range(max(given, default=k), k, -1):  # (k - n) F_n + F_(n+1)' = G_n
            parts[n] = (given.get(n, ring.enter(0)) - parts[n + 1].diff(_Y)) / (k - n)
        local, rest = split_exact(given[k - 1], _Y)
        pole = local  # the constant of integration cancels what would be left of 1/h**k at h = 0
        for n, part in parts.items():
            for _ in range(n - k):
                part = part.diff(_Y)
            pole += part / factorial(n - k)
        ends = {atom: sp.S.Zero if isinstance(atom, sp.Integral) else atom.subs(_Y, _Y0) for atom in ring.atoms}
        parts[k] = local - pole.expression.xreplace(ends)
        if rest:
            parts[k] += sp.Integral(rest.expression.subs(_Y, _W), (_W, _Y0, _Y))
        lower.append(ring.sum(part * _H**-n for n, part in parts.items()))
    return [{-n: part.expression for n, part in f.coefficients(_H).items()} for f in lower]


def log_coefficients(process: Process, order: int) -> list[sp.Expr]:
    """f_1 to f_order."""
    y, generic = Lamperti(plain.PlainStep(process)), _generic(order)
    ring, h = Ring(process.drift, process.diffusion, sums="divisors"), process.integral(1 / process.diffusion, X0, X1)
    values: dict[sp.Expr, sp.Expr] = {}
    for m in range(max(2 * order - 3, 0)):
        values |= {
            _LAMBDA(end).diff(end, m): ring.enter(y.lam(m)).collected(X).subs(X, x) for end, x in ((_Y0, X0), (_Y, X1))
        }
    closed = True
    for f in generic:
        for integral in sorted(sp.Add(*f.values()).atoms(sp.Integral) - set(values), key=sp.count_ops):
            jets = {_LAMBDA(_W).diff(_W, m): y.lam(m) for m in range(order)}
            integrand = (ring.enter(integral.function.xreplace(jets)) / process.diffusion).collected(X)
            # The later integrands hold powers of the earlier ones: after one failure, searching only costs time.
            values[integral] = (process.integral if closed else process.unevaluated)(integrand, X0, X1)
            closed = not values[integral].has(sp.Integral)
    return [_assembled({n: part.xreplace(values) for n, part in f.items()}, h, closed) for f in generic]


def _assembled(parts: dict[int, sp.Expr], h: sp.Expr, closed: bool) -> sp.Expr:
    """Where h divides out, as for a polynomial drift, the result holds at x1 = x0 too."""
    if closed and not h.has(sp.Integral):
        ring = Ring(h, *parts.values(), sums="divisors")
        top, span = max(parts), ring.enter(h)
        if _is_algebraic(span) and all(_is_algebraic(ring.enter(part)) for part in parts.values()):
            quotient = ring.sum(span ** (top - n) * part for n, part in parts.items()) / span**top
            if len(quotient.parts[1]) == 1:
                return quotient.collected(X0, X1)
    h = sp.factor_terms(h)
    return sp.Add(*(part / h**n for n, part in parts.items()))


def _is_algebraic(element: Element) -> bool:
    """Whether it is a sum of rational powers of the states and of their logs."""
    atoms = (element.ring.atoms[i] for i in element.used())
    powers = (atom.as_base_exp() for atom in atoms if atom.has(X0, X1))
    return all(base in (X0, X1, sp.log(X0), sp.log(X1)) and exponent.is_Rational for base, exponent in powers)


def polynomial_coefficients(process: Process, degree: int, order: int) -> list[sp.Expr]:
    """eta_0 to eta_degree of Jeong and Park's (16), through t**(order/2)."""
    y, root = Lamperti(plain.PlainStep(process)), sp.Dummy("root")
    series = (sp.collect(eta, root, evaluate=False) for eta in etas(y, degree, order, root))
    return [sp.Add(*(power.subs(root, sp.sqrt(T)) * part for power, part in terms.items())) for terms in series]


def log_density(process: Process, method: str, order: int) -> sp.Expr:
    if method not in ("hermite", "hermite-density"):
        return plain.readable(process, plain.log_density(process, method, order))
    f = log_coefficients(process, order)
    leading = plain.readable(process, plain.log_density(process, "hermite", 0))
    if method == "hermite":
        return leading + sp.Add(*(term * T**k for k, term in enumerate(f, 1)))
    return leading + sp.log(sp.Add(*(term * T**j for j, term in enumerate(exponential(f)))))
