"""Example 2.1: the transition and stationary laws that are known exactly."""

from collections.abc import Callable

import sympy as sp

from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.formulas.domain import HALF_LINE
from lamperti.symbolic.register.entry import Entry, Setting
from lamperti.symbolic.register.forms import Sides, column
from lamperti.symbolic.register.jeong_park.setting import A1, A2, BM, OU, SR
from lamperti.symbolic.symbols import T, X
from lamperti.symbolic.theory import operators, scale
from lamperti.symbolic.theory.generic import ALPHA, BETA
from lamperti.symbolic.theory.process import Process

_U, _NU, _OMEGA = sp.symbols("u nu omega")
_GBM = Process(_NU * X, _OMEGA * X, (_NU, _OMEGA), HALF_LINE)
_GROWTH = sp.exp(A2 * T)


def _normal(mean: sp.Expr, variance: sp.Expr) -> sp.Expr:
    return _U * mean + _U**2 * variance / 2


def _chi_squared(scale: sp.Expr, freedom: sp.Expr, noncentrality: sp.Expr) -> sp.Expr:
    return noncentrality * _U / (scale - 2 * _U) - freedom / 2 * sp.log(1 - 2 * _U / scale)


def _transition(cumulants: Callable[..., sp.Expr]) -> Callable[[Setting, sp.Expr], Sides]:
    """A law is that of X_t just if its moment generating function obeys the backward equation and starts right."""

    def sides(setting: Setting, form: sp.Expr) -> Sides:
        process, k = setting.process, cumulants(*form)
        backward = operators.generator(process, k, 1) + process.variance * k.diff(X) ** 2 / 2
        start = k.replace(sp.log, lambda a: sp.log(Ring().enter(a).factored))
        return column(k.diff(T), Ring().enter(start).factored.subs(T, 0)), column(backward, _U * X)

    return sides


def _stationary(log_density: Callable[..., sp.Expr]) -> Callable[[Setting, sp.Expr], Sides]:
    def sides(setting: Setting, form: sp.Expr) -> Sides:
        speed = scale.speed_density(setting.process)
        return log_density(*form).diff(X), speed.diff(X) / speed

    return sides


_OU_VARIANCE = BETA**2 / (2 * A2) * (_GROWTH**2 - 1)
_SR_SCALE = 4 * A2 / (BETA**2 * (_GROWTH - 1))

ENTRIES = [
    Entry(
        "Example 2.1(a)",
        "mean and variance of Brownian motion",
        column(X + ALPHA * T, BETA**2 * T),
        sides=_transition(_normal),
        example=BM,
    ),
    Entry(
        "Example 2.1(a)",
        "drift and diffusion of the log of geometric Brownian motion",
        column(_NU - _OMEGA**2 / 2, _OMEGA),
        derived=lambda s: column(operators.generator(s.process, sp.log(X), 1), s.process.diffusion * sp.log(X).diff(X)),
        example=_GBM,
    ),
    Entry(
        "Example 2.1(b)",
        "mean and variance of the OU transition",
        column(_GROWTH * (X + A1 / A2), _OU_VARIANCE),
        column(_GROWTH * (X + A1 / A2) - A1 / A2, _OU_VARIANCE),
        sides=_transition(_normal),
        example=OU,
        remark="The variance holds.",
    ),
    Entry(
        "Example 2.1(b)",
        "stationary mean and variance of OU",
        column(-A1 / A2, -(BETA**2) / (2 * A2)),
        sides=_stationary(lambda mean, variance: -((X - mean) ** 2) / (2 * variance)),
        example=OU,
    ),
    Entry(
        "Example 2.1(c)",
        "c, degrees of freedom and noncentrality, where c X_t is noncentral chi-squared",
        column(1 / _SR_SCALE, 4 * A1 / BETA**2, -_SR_SCALE * _GROWTH * X),
        column(_SR_SCALE, 4 * A1 / BETA**2, _SR_SCALE * _GROWTH * X),
        sides=_transition(_chi_squared),
        example=SR,
    ),
    Entry(
        "Example 2.1(c)",
        "shape and rate of the stationary gamma law",
        column(2 * A1 / BETA**2, -2 * A2 / BETA**2),
        sides=_stationary(lambda shape, rate: (shape - 1) * sp.log(X) - rate * X),
        example=SR,
        remark="The second parameter is a rate, not a scale.",
    ),
]
