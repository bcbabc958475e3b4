"""A short cut past the series, for the usual case: at 0 or infinity, powers of x that are far from any borderline.

It follows leading terms only, in plain floating point, and gives up at the first doubt. It takes a tenth of the time.
"""

import math
from collections.abc import Callable, Mapping

from lamperti.runtime.kernels.graph import Value, needs

Lead = tuple[float, float, float, bool]  # c, a, b of c t**a log(t)**b, and whether that is all there is

_CLEAR = 1e-6  # of any borderline
_DOUBTS = (ArithmeticError, KeyError, ValueError)


def _add(p: Lead, q: Lead) -> Lead:
    if not p[0] or not q[0]:
        return p if p[0] else q
    if p[1:3] == q[1:3]:
        _require(abs(p[0] + q[0]) > _CLEAR * abs(p[0]))
        return p[0] + q[0], p[1], p[2], p[3] and q[3]
    _require(p[1] == q[1] or abs(p[1] - q[1]) > _CLEAR)
    return (*max(p, q, key=lambda lead: lead[1:3])[:3], False)


def _multiply(p: Lead, q: Lead) -> Lead:
    _require(1e-300 < abs(p[0] * q[0]) < 1e300 or not p[0] or not q[0])
    return p[0] * q[0], p[1] + q[1], p[2] + q[2], p[3] and q[3]


def _log(p: Lead) -> Lead:
    _require(p[0] > 0 and abs(p[1]) > _CLEAR)
    return p[1], 0, 1, p[3] and p[0] == 1 and not p[2]


def _exp(p: Lead) -> Lead:
    _require(p[1:] == (0, 1, True))
    return 1.0, p[0], 0, True


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


_OPERATIONS: dict[str, Callable[..., Lead]] = {
    "add": _add,
    "subtract": lambda p, q: _add(p, (-q[0], *q[1:])),
    "multiply": _multiply,
    "negative": lambda p: (-p[0], *p[1:]),
    "reciprocal": lambda p: (1 / p[0], -p[1], -p[2], p[3]),
    "sqrt": lambda p: (math.sqrt(p[0]), p[1] / 2, p[2] / 2, p[3]),
    "log": _log,
    "exp": _exp,
}


class Powers:
    """Each verdict is None where the series are needed."""

    def __init__(
        self, x: Value, sigma: Value, pull: Value, parameters: Mapping[Value, float], point: float, side: int
    ) -> None:
        power = 1 if math.isinf(point) else -1
        self._known: dict[Value, Lead] = {leaf: (number, 0, 0, True) for leaf, number in parameters.items()}
        self._known[x] = (side * power, power, 0, True)
        self.simple_sigma = True  # a single power, or not known to be more
        self._scale = self._speed = math.nan  # the exponents of t in their integrals
        try:
            _require(not point or power > 0)
            (c, a, b, _), (size, growth, _, self.simple_sigma) = self._of(pull), self._of(sigma)
            a += power
            _require(size > 0 and (abs(a) > _CLEAR or not (a or b)))
            potential = 0.0 if a < 0 or not c else side * c * (math.inf if a else 1)
            self._scale, self._speed = power - potential, power + potential - 2 * growth
        except _DOUBTS:
            pass

    @property
    def scale_finite(self) -> bool | None:
        return _is_negative(self._scale)

    @property
    def speed_finite(self) -> bool | None:
        return _is_negative(self._speed)

    def integrable(self, value: Value, power: float) -> bool | None:
        try:
            c, a, _, _ = self._of(value)
        except _DOUBTS:
            return None
        return _is_negative(self._speed + power * a) if c else None

    def _of(self, value: Value) -> Lead:
        known = self._known
        for needed in needs(value):
            if needed not in known:
                arguments = map(known.__getitem__, needed.args)
                known[needed] = _OPERATIONS[needed.op](*arguments) if needed.args else (needed.number, 0, 0, True)
        return known[value]


def _is_negative(exponent: float) -> bool | None:
    return exponent < 0 if abs(exponent) > _CLEAR else None
