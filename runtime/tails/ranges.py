"""Coefficients that are known to lie between two numbers.

A narrow range is a number and its rounding, so that 0.32 - 0.8**2/2 and 2 - sqrt(2)**2 are zero, as they were
meant. A wide one is a bounded oscillation, such as sin(t).
"""

import math
from collections.abc import Callable

Range = tuple[float, float]

ROUNDING = 2.0**-51
_NARROW = 1e-6
_TINY, _HUGE = 5e-324, 1e308


class Unknown(Exception):
    """The terms at hand do not answer the question."""


def around(number: float, width: float = ROUNDING) -> Range:
    radius = abs(number) * width
    return number - radius, number + radius


def middle(a: Range) -> float:
    return 0.5 * (a[0] + a[1])


def is_narrow(a: Range) -> bool:
    return a[1] - a[0] <= _NARROW * abs(a[0])


def number(a: Range) -> float:
    if not is_narrow(a):
        raise Unknown
    return middle(a)


def sign(a: Range) -> int:
    if a[0] > 0 or a[1] < 0:
        return 1 if a[0] > 0 else -1
    raise Unknown


def plus(a: Range, b: Range) -> Range | None:
    """None if they cancel."""
    lo, hi = a[0] + b[0], a[1] + b[1]
    return None if lo <= 0 <= hi and hi - lo < _NARROW * abs(a[0]) else (lo, hi)


def times(a: Range, b: Range) -> Range:
    (p, q), (r, s) = a, b
    if p > 0 and (r > 0 or s < 0):  # a product that underflows keeps its sign
        return (p * r or _TINY, q * s or _TINY) if r > 0 else (q * r or -_TINY, p * s or -_TINY)
    if q < 0 and (r > 0 or s < 0):
        return (p * s or -_TINY, q * r or -_TINY) if r > 0 else (q * s or _TINY, p * r or _TINY)
    corners = (p * r, p * s, q * r, q * s)
    return min(corners), max(corners)


def square(a: Range) -> Range:
    return times(a, a) if a[0] > 0 or a[1] < 0 else (0.0, max(a[0] * a[0], a[1] * a[1]))


def inverse(a: Range) -> Range:
    return 1 / a[1] or sign(a) * _TINY, 1 / a[0] or sign(a) * _TINY


def exp(a: Range) -> Range:
    lo, hi = (math.exp(end) or _TINY if end < 709 else _HUGE for end in a)
    return lo * (1 - ROUNDING), hi * (1 + ROUNDING) if a[1] < 709 else math.inf


def log(a: Range) -> Range | None:
    lo, hi = math.log(a[0]), math.log(a[1])
    return None if lo <= 0 <= hi and is_narrow(a) else (around(lo)[0], around(hi)[1])


def increasing(function: Callable[[float], float], a: Range) -> Range:
    return around(function(a[0]))[0], around(function(a[1]))[1]


def wave(function: Callable[[float], float], a: Range) -> Range | None:
    """The sine or the cosine."""
    if not a[1] - a[0] < 2:
        return -1.0, 1.0
    value = function(middle(a))
    radius = 0.5 * (a[1] - a[0]) + ROUNDING * abs(value)
    return None if abs(value) <= radius and is_narrow(a) else (value - radius, value + radius)
