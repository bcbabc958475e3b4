"""The constants of the null recurrent theory: K of Theorem 3.5, and Examples 4.2 and 4.5."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import sympy as sp

from lamperti.symbolic.register.entry import Entry
from lamperti.symbolic.register.forms import column
from lamperti.symbolic.register.jeong_park.setting import A1, A2, B1, B2, BM, NLD, OU, Model
from lamperti.symbolic.symbols import X
from lamperti.symbolic.theory import scale
from lamperti.symbolic.theory.process import Process

_R, _UPPER, _LOWER = sp.symbols("r a b")


def _leading(f: sp.Expr, far: bool) -> tuple[sp.Expr, sp.Expr]:
    """c and p, where a product of powers of polynomials goes as c x**p at infinity, or else at 0."""
    constant, power = sp.S.One, sp.S.Zero
    for factor in sp.Mul.make_args(f):
        base, exponent = factor.as_base_exp()
        (degree,), coefficient = sp.Poly(base, X).terms()[0 if far else -1]
        constant, power = constant * coefficient**exponent, power + degree * exponent
    return constant, sp.expand(power)


@dataclass(frozen=True)
class _Tail:
    """In natural scale s, the speed density goes as `weight` |s|**index, and x as |s|**stretch."""

    weight: sp.Expr
    index: sp.Expr
    stretch: sp.Expr


@cache
def _tail(process: Process, far: bool = True) -> _Tail:
    slope = scale.scale_density(process, process.base)
    (c, p), (speed, q) = _leading(slope, far), _leading(sp.powsimp(1 / (process.variance * slope**2)), far)
    index = sp.factor(q / (p + 1))  # |s| goes as c x**(p + 1)/|p + 1|
    return _Tail(speed * ((p + 1 if far else -p - 1) / c) ** index, index, 1 / (p + 1))


def half_line_solution(index: sp.Expr, weight: sp.Expr, rate: sp.Expr) -> sp.Expr:
    """The solution of u''/2 = rate * weight * x**index * u that vanishes at infinity, up to a factor."""
    rho = 1 / (index + 2)
    z = 2 * rho * sp.sqrt(2 * rate * weight) * X ** (1 / (2 * rho))
    return sp.sqrt(X) * (sp.besseli(-rho, z) - sp.besseli(rho, z))


def _constant(index: sp.Expr, *weights: sp.Expr) -> sp.Expr:
    """K is Green's function at 0, at rate 1: the Laplace transform of the expected local time is K rate**-rho."""
    rho, weight, x = sp.symbols("rho a x", positive=True, cls=sp.Dummy)
    solution = half_line_solution(1 / rho - 2, weight, sp.S.One).subs(X, x)
    line = sp.expand(solution.replace(sp.besseli, lambda v, z: (z / 2) ** v / sp.gamma(1 + v)), func=False)
    pull = -line.diff(x) / line.subs(x, 0)
    return 2 / sum(pull.subs({rho: 1 / (index + 2), weight: side}) for side in weights)


def _rates(model: Model) -> sp.Matrix:
    """The powers of T, by Theorem 4.5 where a score's integrand is not square integrable, and else by Theorem 4.4."""
    tail, terms, rates = _tail(model.process), model.limits().leading_terms, []
    rho = 1 / (tail.index + 2)
    for f in (*terms.drift_score, *terms.diffusion_score):
        growth = _leading(f, True)[1] * tail.stretch
        rates.append(sp.S.Half + growth * rho if (tail.index + 2 * growth).subs(_NULL) > -1 else rho / 2)
    return column(*rates)


def _bessel_multiplier(model: Model) -> sp.Expr:
    tail = _tail(model.process)
    return (tail.weight / (tail.index + 1)) ** (1 / (tail.index + 2))


def _entry(subject: str, *forms: sp.Expr, derived: Callable[[Model], sp.Expr], **more: Any) -> Entry:
    return Entry("Example 4.5", subject, *forms, derived=derived, example=NLD, at=_NULL, **more)


def _left_tail(base: sp.Expr) -> sp.Matrix:
    shares = (B1 / (B1 + B2)) ** (4 * (A1 * B1 - A2 * B2) / (B2 * (B1 - 2 * A2)))
    return column(base ** (4 * A2 / (2 * A2 - B1)) * shares / B1, 4 * A2 / (B1 - 2 * A2))


_NULL = {A1: sp.Rational(31, 100), A2: sp.Rational(103, 100), B1: sp.Rational(119, 100), B2: sp.Rational(157, 100)}
_p, _q, _SHARE, _RHO = 2 * A1 / B2, 2 * A2 / B1, B2 / (B1 + B2), 1 / (_R + 2)
_SIDES = (_R + 2) ** (2 * _RHO) / (_UPPER**_RHO + _LOWER**_RHO)
_GAMMAS = sp.gamma((_R + 1) / (_R + 2)) / sp.gamma((_R + 3) / (_R + 2))
_K = -sp.gamma(-_p) * A1 / (sp.gamma(_p) * B2) * 4 ** (A1 / B2) * B2 ** (1 - _p) * _SHARE ** (_q - _p)
_MULTIPLIER = A1 ** (_p - 1) * (B2 / (B2 - 2 * A1)) ** -_p * _SHARE ** (_p - _q)
_RIGHT = (
    (B2 / (B2 - 2 * A1)) ** (2 * A1 / (2 * A1 - B2))
    * _SHARE ** (2 * (A1 * B1 - A2 * B2) / (B1 * (B2 - 2 * A1)))
    / (B2 - 2 * A1)
)


def _unit_root_rates(model: Model) -> sp.Matrix:
    tail = _tail(replace(model.process, drift=sp.S.Zero))
    growths = (_leading(f, True)[1] * tail.stretch for f in model.limits().leading_terms.drift_score)
    return column(*(sp.S.Half + growth / (tail.index + 2) for growth in growths))


ENTRIES = [
    Entry(
        "Theorem 3.5",
        "K",
        _GAMMAS * _SIDES,
        2 ** (1 - _RHO) / _GAMMAS * _SIDES,
        derived=lambda _: _constant(_R, _UPPER, _LOWER),
        example=BM,
        at={X: sp.S.One},
        remark="Theorem 4.4 has the same K. For Brownian motion it is 1/√2, where the printed form gives 2.",
    ),
    Entry(
        "Example 4.2",
        "the powers of T for α at a unit root",
        column(sp.S.Half, 1),
        derived=_unit_root_rates,
        example=OU,
    ),
    _entry(
        "s'",
        ((B1 + B2) / (B1 + B2 * X)) ** (_p - _q) * X**-_q,
        derived=lambda s: scale.scale_density(s.process, sp.S.One),
    ),
    _entry(
        "m",
        (B1 + B2) ** (_q - _p) * (B1 + B2 * X) ** (_p - _q - 1) * X**_q,
        derived=lambda s: scale.speed_density(s.process, sp.S.One),
    ),
    _entry(
        "the constant and the power in the right tail of the speed density in natural scale",
        column(_RIGHT, (B2 - 4 * A1) / (2 * A1 - B2)),
        derived=lambda s: column(_tail(s.process).weight, _tail(s.process).index),
    ),
    _entry(
        "the constant and the power in the left tail",
        _left_tail(B1 / (B1 - 2 * A2)),
        _left_tail(B1 / (2 * A2 - B1)),
        derived=lambda s: column(_tail(s.process, False).weight, _tail(s.process, False).index),
    ),
    _entry(
        "the Mittag-Leffler index, and the dimension of the Bessel process",
        column(1 - _p, 4 * A1 / B2),
        derived=lambda s: column(1, 2 * (_tail(s.process).index + 1)) / (_tail(s.process).index + 2),
    ),
    _entry(
        "the multiplier that makes the limit a Bessel process",
        _MULTIPLIER,
        _MULTIPLIER / 2 ** (1 - _p),
        derived=_bessel_multiplier,
        remark="The correction only makes it agree with the general multiplier after Proposition 3.4. "
        "The two differ by a factor 2 in the speed density, and the paper does not settle which it means.",
    ),
    _entry("the powers of T in the four rates", column(*[sp.S.Half - A1 / B2] * 3, sp.S.Half), derived=_rates),
    _entry(
        "the limit variance for β₂",
        2 * B2**2,
        derived=lambda s: 1 / (2 * _leading(s.limits().leading_terms.diffusion_score[1], True)[0] ** 2),
    ),
    _entry("K", _K, 2 * _K, derived=lambda s: _constant(_tail(s.process).index, _tail(s.process).weight)),
]
