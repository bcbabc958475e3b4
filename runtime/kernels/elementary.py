"""exp, log, sin and cos in vector instructions, good to 2 ulp. LLVM would call the C library lane by lane."""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache

from llvmlite import ir

from lamperti.runtime.kernels.vectors import DOUBLE, Vector

# Adding this to a small number rounds it to an integer, which then stands in the low bits of the sum.
ROUNDER = 1.5 * 2.0**52
_MANTISSA_BITS, _BIAS = 52, 1023
_HALF_PI = Fraction("1.57079632679489661923132169163975144209858469968755291")
_LOG_2 = Fraction(Decimal(2).ln())


def _split(number: Fraction, parts: int, bits: int) -> list[float]:
    """Doubles that sum to the number; all but the last are so short that small multiples of them are exact."""
    if parts == 1:
        return [float(number)]
    scale = 2 ** (bits - math.frexp(number)[1])
    head = Fraction(round(number * scale), scale)
    return [float(head), *_split(number - head, parts - 1, bits)]


@cache
def _economised(taylor: Callable[[int], Fraction], lo: float, hi: float, degree: int) -> list[float]:
    """A near-minimax polynomial on [lo, hi]: a long Taylor series, shortened by Chebyshev polynomials."""
    coefficients = [taylor(k) for k in range(degree + 6)]
    slope = 2 / (Fraction(hi) - Fraction(lo))
    shift = -1 - slope * Fraction(lo)
    chebyshev, zero = [[Fraction(1)], [shift, slope]], Fraction(0)
    while len(chebyshev) < len(coefficients):
        last, before = chebyshev[-1], chebyshev[-2]
        terms = zip([*last, zero], [zero, *last], [*before, zero, zero], strict=True)
        chebyshev.append([2 * (shift * a + slope * b) - c for a, b, c in terms])
    for polynomial in chebyshev[:degree:-1]:
        factor = coefficients[-1] / polynomial[-1]
        coefficients = [c - factor * p for c, p in zip(coefficients, polynomial, strict=True)][:-1]
    return [float(c) for c in coefficients]


def _polynomial(x: Vector, coefficients: list[float]) -> Vector:
    """Estrin's scheme, whose chain of dependent operations is shorter than Horner's."""
    terms = [x.lanes.constant(c) for c in coefficients]
    while len(terms) > 1:
        terms = [terms[i + 1] * x + terms[i] if i + 1 < len(terms) else terms[i] for i in range(0, len(terms), 2)]
        x = x * x
    return terms[0]


def _exp_series(k: int) -> Fraction:
    return Fraction(1, math.factorial(k + 2))


def _log_series(k: int) -> Fraction:
    return Fraction(2, 2 * k + 3)


def _sin_series(k: int) -> Fraction:
    return Fraction((-1) ** (k + 1), math.factorial(2 * k + 3))


def _cos_series(k: int) -> Fraction:
    return Fraction((-1) ** (k + 1), math.factorial(2 * k + 2))


def _reduce_exp(x: Vector, degree: int = 10) -> tuple[Vector, Vector]:
    """expm1(r) and the bits of k + ROUNDER, where x = k log 2 + r."""
    rounded = x * float(1 / _LOG_2) + ROUNDER
    for part in _split(_LOG_2, 2, 40):
        x = x - (rounded - ROUNDER) * part
    return _polynomial(x, _economised(_exp_series, -0.3467, 0.3467, degree)) * (x * x) + x, rounded.reinterpret()


def _two_to(k: Vector) -> Vector:
    """2**k, for k in the low bits."""
    return ((k + _BIAS) << _MANTISSA_BITS).reinterpret()


def _clamp(x: Vector, lo: float, hi: float) -> Vector:
    x = (x < lo).select(lo, x)
    return (x > hi).select(hi, x)


def exp(x: Vector) -> Vector:
    small, k = _reduce_exp(_clamp(x, -746.0, 710.0))
    half = k >> 1  # scaling in two halves reaches the subnormals and infinity
    return (small * _two_to(half) + _two_to(half)) * _two_to(k - half)


def quick_exp(x: Vector) -> Vector:
    """To 1e-13, which is all that a simulated path needs. Extreme arguments take the long way."""
    small, k = _reduce_exp(x, 7)
    return x.lanes.patch(abs(x) > 700.0, small * _two_to(k) + _two_to(k), lambda: exp(x))


def expm1(x: Vector) -> Vector:
    small, k = _reduce_exp(_clamp(x, -40.0, 710.0))
    half_scale = _two_to(k - 1)
    return (abs(x) < 1e-17).select(x, (small * half_scale + (half_scale - 0.5)) * 2.0)


def log(x: Vector) -> Vector:
    subnormal = x < 2.0**-1022
    result = log_of_normal(subnormal.select(x * 2.0**54, x), subnormal.select(ROUNDER + _BIAS + 54, ROUNDER + _BIAS))
    special = (x > 0.0).select(x, x.compare("==", 0.0).select(-math.inf, math.nan))
    return ((x > 0.0) & (x < math.inf)).select(result, special)


def log_of_normal(x: Vector, bias: Vector | float = ROUNDER + _BIAS, degree: int = 6) -> Vector:
    """For x that is positive, finite and not subnormal."""
    bits = x.reinterpret()
    # x = 2**k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    biased = (bits + (x.lanes.constant(1.0).reinterpret() - x.lanes.constant(0.5**0.5).reinterpret())) >> 52
    f = (bits - ((biased - _BIAS) << _MANTISSA_BITS)).reinterpret() - 1.0
    k = (biased | x.lanes.constant(ROUNDER).reinterpret()).reinterpret() - bias
    # log(1 + f) = 2 atanh(s) = 2s + s*tail, and 2s = f - s*f keeps the leading term exact.
    s = f / (f + 2.0)
    tail = _polynomial(s * s, _economised(_log_series, 0.0, 0.02944, degree)) * (s * s)
    if degree < 6:
        return k * float(_LOG_2) + s * (tail + 2.0)
    high, low = _split(_LOG_2, 2, 40)
    return k * high + (f + (s * (tail - f) + k * low))


def quick_log(x: Vector) -> Vector:
    """As `quick_exp`."""
    return x.lanes.patch(~((x > 2.0**-1022) & (x < math.inf)), log_of_normal(x, degree=4), lambda: log(x))


def log1p(x: Vector) -> Vector:
    rounded = x + 1.0
    lost = (x - (rounded - 1.0)) / rounded
    return log(rounded) + (abs(lost) < 1.0).select(lost, 0.0)


def sin_and_cos(r: Vector, degree: int = 6) -> tuple[Vector, Vector]:
    """For r within pi/4 of zero."""
    square = r * r
    sine = _polynomial(square, _economised(_sin_series, 0.0, 0.617, degree)) * square * r + r
    return sine, _polynomial(square, _economised(_cos_series, 0.0, 0.617, degree)) * square + 1.0


def _sine(x: Vector, quarter_turns: int, name: str) -> Vector:
    """sin(x + quarter_turns * pi/2)."""
    rounded = x * float(1 / _HALF_PI) + ROUNDER
    r = x
    for part in _split(_HALF_PI, 4, 32):
        r = r - (rounded - ROUNDER) * part
    sine, cosine = sin_and_cos(r)
    quadrant = rounded.reinterpret() + quarter_turns
    result = (((quadrant & 1) > 0).select(cosine, sine).reinterpret() ^ ((quadrant & 2) << 62)).reinterpret()
    return x.lanes.patch(abs(x) > 2.0**20, result, lambda: from_libm(name, x))


def sin(x: Vector) -> Vector:
    return _sine(x, 0, "sin")


def cos(x: Vector) -> Vector:
    return _sine(x, 1, "cos")


def from_libm(name: str, x: Vector) -> Vector:
    builder, result = x.lanes.builder, x.value
    for lane in map(ir.IntType(32), range(x.lanes.count)):
        scalar = x.lanes.call(name, DOUBLE, builder.extract_element(x.value, lane))
        result = builder.insert_element(result, scalar, lane)
    return Vector(x.lanes, result)
