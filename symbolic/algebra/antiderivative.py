"""Real antiderivatives in bounded time: the forms that models bring, and then sympy on a budget.

Parameters are taken to be in general position, so that the integral of x**g divides by g + 1.
"""

from collections.abc import Callable

import sympy as sp

from lamperti.symbolic.algebra.budget import within
from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.jets import jets_in
from lamperti.symbolic.algebra.ring import Ring, element_of

_CALLS = 1_500_000  # for all the terms of one integrand

Sample = Callable[[sp.Expr], sp.Expr]


def antiderivative(integrand: sp.Expr, x: sp.Symbol, sample: Sample) -> sp.Expr | None:
    """None if none is found. `sample` gives an expression's value at a typical point, which settles branches."""
    terms = _terms(integrand, x)
    found = {term: _known(term, x, sample) for term in terms}
    if hard := [term for term, value in found.items() if value is None]:
        if not (searched := within(_CALLS, lambda: _search(hard, x, sample))):
            return None
        found.update(searched)
    ring = Ring(*found.values(), sums="divisors")
    return ring.sum(ring.enter(part.expression) * found[term] for term, part in terms.items()).collected(x)


def _terms(expression: sp.Expr, x: sp.Symbol) -> dict[sp.Expr, Element]:
    return element_of(expression, sums="divisors").by_terms_in(x)


def _known(term: sp.Expr, x: sp.Symbol, sample: Sample) -> sp.Expr | None:
    """Of x**p log(x)**n, or of a polynomial times a power of another of degree one or two."""
    powers = {base: sp.expand(exponent) for base, exponent in term.as_powers_dict().items() if base != 1}
    p = powers.pop(x, sp.S.Zero)
    if set(powers) <= {sp.log(x)} and (n := powers.get(sp.log(x), sp.S.Zero)).is_Integer and n >= 0:
        return _power_log(x, p, n, sample)
    roots = {base: e for base, e in [*powers.items(), (x, p)] if e.is_Rational and e.q == 2}
    if (q := sp.Mul(*roots)).is_polynomial(x) and sp.degree(q, x) == 2 and sp.discriminant(q, x) != 0:
        root = sp.Mul(*map(sp.sqrt, roots))
        top, bottom = sp.fraction(sp.cancel(term / root))
        if top.is_polynomial(x) and bottom.is_polynomial(x):
            n = sp.degree(bottom, x)
            if (factor := sp.cancel(top * q**n / bottom)).is_polynomial(x):
                return _quadratic(sp.Poly(factor, x), q, sp.S.Half - n, sample)
    if len(powers) != 1 or not (p.is_Integer and p >= 0):
        return None
    ((base, exponent),) = powers.items()
    degree = sp.degree(base, x) if base.is_polynomial(x) and not exponent.has(x) else 0
    if degree == 1:
        slope, intercept = sp.Poly(base, x).all_coeffs()
        parts = (
            sp.binomial(p, k) * (-intercept) ** (p - k) * _power_log(base, exponent + k, 0, sample)
            for k in range(p + 1)
        )
        return sp.Add(*parts) / slope ** (p + 1)
    if degree == 2 and exponent.is_Integer and sp.discriminant(base, x) != 0:
        return _quadratic(sp.Poly(x**p, x), base, exponent, sample)
    return None


def _power_log(base: sp.Expr, p: sp.Expr, n: int, sample: Sample) -> sp.Expr:
    """The integral of base**p log(base)**n with respect to the base."""
    log = sp.log(-base if sample(base).is_negative else base)
    if p == -1:
        return log ** (n + 1) / (n + 1)
    content, rest = (p + 1).as_content_primitive()
    inverse = (-1 / -rest if rest.could_extract_minus_sign() else 1 / rest) / content  # one spelling for each pole
    return sp.Add(
        *(base ** (p + 1) * (-1) ** k * sp.ff(n, k) * log ** (n - k) * inverse ** (k + 1) for k in range(n + 1))
    )


def _quadratic(factor: sp.Poly, q: sp.Expr, e: sp.Rational, sample: Sample) -> sp.Expr:
    """The integral of factor * q**e, by the usual reduction formulas."""
    x = factor.gen
    a, b, c = sp.Poly(q, x).all_coeffs()
    slope, gap = 2 * a * x + b, sp.factor(4 * a * c - b**2)

    def plain(e: sp.Rational) -> sp.Expr:
        if e == 0:
            return x
        if e == -sp.S.Half:
            if a.is_negative:
                return -sp.asin(slope / sp.sqrt(-gap)) / sp.sqrt(-a)
            # Either form holds for any signs, up to a constant. The one taken is real at typical values.
            if sample(a).is_negative:
                return -sp.atan(slope / (2 * sp.sqrt(-a) * sp.sqrt(q))) / sp.sqrt(-a)
            return _power_log(slope + 2 * sp.sqrt(a) * sp.sqrt(q), -1, 0, sample) / sp.sqrt(a)
        if e == -1:
            if not sample(gap).is_negative:
                return 2 * sp.atan(slope / sp.sqrt(gap)) / sp.sqrt(gap)
            root = sp.sqrt(-gap)
            return (_power_log(slope - root, -1, 0, sample) - _power_log(slope + root, -1, 0, sample)) / root
        if e < 0:
            return (2 * a * (2 * e + 3) * plain(e + 1) - slope * q ** (e + 1)) / ((e + 1) * gap)
        return (slope * q**e + e * gap * plain(e - 1)) / (2 * a * (2 * e + 1))

    quotient, rest = factor.to_field().div(sp.Poly(q, x))
    linear = rest.coeff_monomial(x) / (2 * a)
    result = linear * _power_log(q, e, 0, sample) + (rest.coeff_monomial(1) - linear * b) * plain(e)
    return result + (_quadratic(quotient, q, e + 1, sample) if quotient else 0)


def _search(terms: list[sp.Expr], x: sp.Symbol, sample: Sample) -> dict[sp.Expr, sp.Expr] | None:
    found = {}
    for term in terms:
        pieces = sp.Add.make_args(sp.apart(term, x)) if term.is_rational_function(x) else (term,)
        found[term] = sp.S.Zero
        for piece in pieces:
            for shape, part in _terms(piece, x).items():
                if (value := _known(shape, x, sample) or _by_sympy(shape, x, sample)) is None:
                    return None
                found[term] += part.expression * value
    return found


def _by_sympy(term: sp.Expr, x: sp.Symbol, sample: Sample) -> sp.Expr | None:
    """Its answer counts only if it is elementary, real, free of cases and has the right derivative."""
    if jets_in(term):
        return None
    try:
        value = sp.integrate(term, x, conds="none", meijerg=False)
    except (NotImplementedError, sp.PolynomialError):
        return None
    if value.has(sp.Integral, sp.Piecewise, sp.I, sp.RootSum, sp.floor) or not sample(value).is_real:
        return None
    if any(atom.args[0].has(x) for atom in value.atoms(sp.tan) - term.atoms(sp.tan)):  # tan(x/2) jumps at pi
        return None
    return value if abs(sample(value.diff(x)) - sample(term)) < 1e-20 * abs(sample(term)) else None
