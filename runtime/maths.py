"""The functions that generated formulas call. Each adds operations to the graph of its arguments."""

import math
from collections.abc import Callable

from lamperti.runtime.kernels.graph import Number, Value, fold


def _primitive(op: str) -> Callable[..., Number]:
    def function(*arguments: Number) -> Number:
        for argument in arguments:
            if isinstance(argument, Value):
                return argument.graph.apply(op, *arguments)
        return fold(op, *arguments)  # type: ignore[arg-type]

    return function


sqrt, exp, expm1, log, log1p = map(_primitive, ("sqrt", "exp", "expm1", "log", "log1p"))
sin, cos, asin, acos, atan = map(_primitive, ("sin", "cos", "asin", "acos", "atan"))
sign = _primitive("sign")  # 1 at zero
where = _primitive("where")  # where(c, a, b): a where c > 0, else b
running = _primitive("running")  # running(g, s): the integral of g from 0 to s


def mean(integrand: Number) -> Number:
    """The integral over s from 0 to 1."""
    return integrand.graph.apply("mean", integrand) if isinstance(integrand, Value) else integrand


def size(a: Number) -> Number:
    return a.graph.apply("abs", a) if isinstance(a, Value) else abs(a)


def require(condition: Number, value: Number) -> Number:
    return where(condition, value, math.nan)


def power(base: Number, exponent: Number) -> Number:
    return exp(exponent * log(base))


def log_ratio(top: Number, bottom: Number, difference: Value) -> Number:
    """log(top/bottom), given top - bottom: accurate whether the two are close or far apart."""
    return sign(difference) * log1p(abs(difference) / where(difference, bottom, top))


def tan(a: Number) -> Number:
    return sin(a) / cos(a)


def cosh(a: Number) -> Number:
    return 0.5 * (exp(a) + 1 / exp(a))


def sinh(a: Number) -> Number:
    grown = expm1(a * sign(a))
    return 0.5 * sign(a) * (grown + where(40 - a * sign(a), grown / (grown + 1), 1.0))


def tanh(a: Number) -> Number:
    shrunk = expm1(-2 * a * sign(a))
    return -sign(a) * shrunk / (shrunk + 2)


def asinh(a: Number) -> Number:
    """NaN beyond 1e154. A branch for that would be taken for the function's tail by `tails`."""
    return sign(a) * log1p(a * sign(a) + a * a / (1 + sqrt(1 + a * a)))


def acosh(a: Number) -> Number:
    return log1p(a - 1 + sqrt(a - 1) * sqrt(a + 1))


def atanh(a: Number) -> Number:
    return 0.5 * (log1p(a) - log1p(-a))
