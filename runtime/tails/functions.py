"""Each operation of a graph, on series."""

import math
import operator
from collections.abc import Callable

from lamperti.runtime.tails import ranges
from lamperti.runtime.tails.ranges import Range, Unknown
from lamperti.runtime.tails.series import Series, Undefined


def _taylor(small: Series, coefficient: Callable[[int], float], first: int = 0, stride: int = 1) -> Series:
    """The sum of coefficient(k) * small**(first + stride*k), for a series that vanishes."""
    scale = small.scale
    power = small if first else scale.constant(1.0)
    if not small.terms:
        return power if first else Series(scale, power.terms, small.rest and scale.power(small.rest, stride))
    step = small * small if stride == 2 else small
    terms, rests = [], [scale.power(small.lead[0], first + stride * scale.depth)]
    for k in range(scale.depth):
        power = power * step if k else power
        part = power.times(scale.one, ranges.around(coefficient(k)))
        terms += part.terms
        rests += [part.rest] if part.rest else []
    return scale.collect(terms, max(rests), scale.depth)


def _relative(a: Series) -> Series:
    """a over its leading term, less 1."""
    monomial, coefficient = a.lead
    others = Series(a.scale, a.terms[1:], a.rest).cut(a.scale.depth - 1)
    return others.times(a.scale.power(monomial, -1), ranges.inverse(coefficient)) if others.order else others


def _power(a: Series, exponent: float, leading: Range) -> Series:
    def binomial(k: int) -> float:
        return math.prod((exponent - i) / (i + 1) for i in range(k))

    return _taylor(_relative(a), binomial).times(a.scale.power(a.lead[0], exponent), leading)


def reciprocal(a: Series) -> Series:
    if not a.sign:
        raise Undefined
    return _power(a, -1, ranges.inverse(a.lead[1]))


def sqrt(a: Series) -> Series:
    if a.sign < 0:
        raise Undefined
    return _power(a, 0.5, ranges.increasing(math.sqrt, a.lead[1])) if a.sign else a


def exp(a: Series) -> Series:
    large, constant, small = a.split()
    return _taylor(small, lambda k: 1 / math.factorial(k)).times(a.scale.exp(large), ranges.exp(constant or (0, 0)))


def log(a: Series) -> Series:
    if a.sign <= 0:
        raise Undefined
    monomial, coefficient = a.lead
    small = _taylor(_relative(a), lambda k: (-1) ** k / (k + 1), 1)
    constant = a.scale.term(ranges.log(coefficient))
    return Series(a.scale, a.scale.log(monomial).terms + constant.terms + small.terms, small.rest)


def _abs(a: Series) -> Series:
    if a.terms and a.lead[1][0] <= 0 <= a.lead[1][1]:  # it oscillates about zero
        (monomial, (lo, hi)), rest = a.lead, a.cut(1).rest
        return Series(a.scale, [(monomial, (0.0, max(-lo, hi)))], rest)
    return -a if a.terms and a.sign < 0 else a


def _wave(a: Series, value: Callable[[float], float], slope: Callable[[float], float]) -> Series:
    scale = a.scale
    if a.order and a.order > scale.one:
        return scale.term((-1.0, 1.0))
    _, constant, small = a.split()
    even = _taylor(small, lambda k: (-1) ** k / math.factorial(2 * k), 0, 2)
    odd = _taylor(small, lambda k: (-1) ** k / math.factorial(2 * k + 1), 1, 2)
    at = [scale.term(ranges.wave(f, constant)) if constant else scale.constant(f(0)) for f in (value, slope)]
    return at[0] * even + at[1] * odd


def _atan(a: Series) -> Series:
    scale = a.scale
    if a.order and a.order > scale.one:
        return scale.constant(a.sign * math.pi / 2) - _atan(reciprocal(a))
    _, constant, small = a.split()
    if constant is None:
        return _taylor(small, lambda k: (-1) ** k / (2 * k + 1), 1, 2)
    below = scale.constant(1.0) + scale.term(ranges.square(constant)) + scale.term(constant) * small
    return scale.term(ranges.increasing(math.atan, constant)) + _atan(small * reciprocal(below))


def _asin(a: Series) -> Series:
    one = a.scale.constant(1.0)
    return a.scale.constant(2.0) * _atan(a * reciprocal(one + sqrt((one - a) * (one + a))))


def _where(condition: Series, a: Series, b: Series) -> Series:
    return a if condition.sign > 0 else b


def _sign(a: Series) -> Series:
    try:
        return a.scale.constant(a.sign or 1.0)
    except Unknown:
        return a.scale.term((-1.0, 1.0))


OPERATIONS: dict[str, Callable[..., Series]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "reciprocal": reciprocal,
    "sign": _sign,
    "where": _where,
    "abs": _abs,
    "sqrt": sqrt,
    "exp": exp,
    "expm1": lambda a: exp(a) - a.scale.constant(1.0),
    "log": log,
    "log1p": lambda a: log(a + a.scale.constant(1.0)),
    "sin": lambda a: _wave(a, math.sin, math.cos),
    "cos": lambda a: _wave(a, math.cos, lambda c: -math.sin(c)),
    "asin": _asin,
    "acos": lambda a: a.scale.constant(math.pi / 2) - _asin(a),
    "atan": _atan,
}
