"""Special functions built from a graph's operations, so that they are vectorised and differentiated with it."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from lamperti.runtime.kernels.graph import Number
from lamperti.runtime.maths import expm1, log, log1p, size, sqrt, where

_DEBYE_FROM, _DEBYE_TERMS, _SERIES_TERMS = 30.0, 11, 46  # each form is good to 1e-13 on its side
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)


def horner(x: Number, coefficients: Sequence[Number]) -> Number:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def phi1(a: Number) -> Number:
    """(exp(a) - 1)/a. Near 0 a series stands in, since the quotient's derivatives would cancel."""
    return _phi(1, a)


def phi2(a: Number) -> Number:
    """(exp(a) - 1 - a)/a**2."""
    return _phi(2, a)


def _phi(k: int, a: Number) -> Number:
    series = horner(a, [1 / math.factorial(j + k) for j in range(12)])
    if isinstance(a, float) and a == 0:
        return series
    return where(size(a) - 0.2, expm1(a) / a if k == 1 else (expm1(a) / a - 1) / a, series)


def log_gamma(a: Number) -> Number:
    """For 0 < a < 1e20: Stirling's series, at a + 12."""
    shifted, product = a + 12, a
    for k in range(1, 12):
        product = product * (a + k)
    tail = horner(1 / (shifted * shifted), _STIRLING) / shifted
    return (shifted - 0.5) * log(shifted) - shifted + 0.5 * math.log(2 * math.pi) + tail - log(product)


def log_bessel(order: Number, z: Number) -> Number:
    """log I_order(z) - z, for order > -1 and z > 0. It overflows nowhere.

    Debye's expansion is arranged in powers of 1/r, r = hypot(order, z), so that it serves whichever of the two
    is large. When neither is, the power series is short.
    """
    r = sqrt(order * order + z * z)
    ratio = order / r
    correction = horner(1 / r, [horner(ratio * ratio, polynomial) for polynomial in _debye_polynomials()])
    excess = order * order / (r + z)  # r - z
    debye = excess - order * log1p((order + excess) / z) + log(correction / sqrt(2 * math.pi * r))

    coefficients: list[Number] = [1.0]
    for k in range(1, _SERIES_TERMS):
        coefficients.append(coefficients[-1] / (k * (order + k)))
    series = log(horner(0.25 * z * z, coefficients)) + order * log(0.5 * z) - log_gamma(order + 1) - z
    return where(r - _DEBYE_FROM, debye, series)


@cache
def _debye_polynomials() -> list[list[float]]:
    """u_k(p)/p**k as polynomials in p**2, by the recursion DLMF 10.41.9."""
    rows = [[Fraction(1)]]
    for k in range(_DEBYE_TERMS - 1):
        row = [Fraction(0)] * (k + 2)
        for j, coefficient in enumerate(rows[-1]):
            n = k + 2 * j
            row[j] += coefficient * (Fraction(n, 2) + Fraction(1, 8 * (n + 1)))
            row[j + 1] -= coefficient * (Fraction(n, 2) + Fraction(5, 8 * (n + 3)))
        rows.append(row)
    return [[float(coefficient) for coefficient in row] for row in rows]
