"""Section 2.2: the approximate densities."""

from collections.abc import Callable
from functools import cache

import sympy as sp

from lamperti.symbolic.algebra.ring import element_of
from lamperti.symbolic.formulas.domain import LINE
from lamperti.symbolic.register.entry import Entry
from lamperti.symbolic.register.expansions import log_density_sides
from lamperti.symbolic.register.forms import Sides, column, normal_density, normal_mean, notation, spelled
from lamperti.symbolic.register.jeong_park.setting import Model
from lamperti.symbolic.symbols import X0, X1, T, X
from lamperti.symbolic.theory import coefficients, operators, scale
from lamperti.symbolic.theory.generic import GENERIC
from lamperti.symbolic.theory.process import Process

_mu, _sigma = GENERIC.drift, GENERIC.diffusion
_Z = sp.Symbol("z")

# A scheme uses the coefficients at the start alone, so these stand for them.
_M, _S, _SLOPE = sp.symbols("mu sigma sigma'")
_FROZEN = Process(_M, _S, (_M, _S, _SLOPE), LINE)
_EULER = X0 + T * _M + _S * sp.sqrt(T) * _Z  # (10)
_MILSTEIN = _EULER + _S * _SLOPE * T * (_Z**2 - 1) / 2  # (12)
_VARPI = sp.sqrt(_S**2 + T * (_S * _SLOPE) ** 2 + 2 * _S * _SLOPE * (X1 - X0 - T * _M))


@cache
def _law_of(scheme: sp.Expr) -> sp.Expr:
    """The density at x1 of a polynomial in a standard normal z."""
    return sp.Add(*((normal_density(_Z) / abs(scheme.diff(_Z))).subs(_Z, root) for root in sp.roots(scheme - X1, _Z)))


def _moment(model: Model, f: sp.Expr) -> sp.Expr:
    """E[f | x] through t**2."""
    return operators.conditional_mean(model.process, f, 2).subs(X0, X)


_L, _MU_K = notation("L", r"L\left({}\right)"), sp.Symbol("mu_K")
_KESSLER_MEAN = X + T * _L(X) + T**2 / 2 * _L(_L(X))


def _kessler(derived: Callable[[Model], sp.Expr]) -> Callable[[Model, sp.Expr], Sides]:
    def sides(model: Model, form: sp.Expr) -> Sides:
        definitions = {_MU_K: _KESSLER_MEAN, _L: lambda f: operators.generator(model.process, f, 1)}
        return spelled(model.meaning(form), definitions), derived(model)

    return sides


_P, _PHI, _H, _ETA = (
    notation("p_J"),
    notation("phi"),
    notation("H", r"H_{{}}\left({}\right)"),
    notation("eta", r"\eta_{{}}"),
)
_TAU, _BRIDGE, _OMEGA = notation("tau"), notation("Bridge", r"E\exp\left(t\int_0^1 {}\right)"), sp.Symbol("omega")
_DEGREE = 3
_HERMITE = _PHI(_Z) * sp.Add(*(_ETA(j) * _H(j, _Z) for j in range(_DEGREE + 1)))
_CHANGED = _P((_TAU(X1) - _TAU(X0)) / sp.sqrt(T)) / (sp.sqrt(T) * _sigma.subs(X, X1))


def _transform(process: Process) -> Callable[[sp.Expr], sp.Expr]:
    start = sp.Dummy()
    return lambda x: start if x == X0 else start + process.unevaluated(1 / process.diffusion, X0, x)


def _hermite(model: Model, density: sp.Expr, series: sp.Expr) -> Sides:
    """With J terms it is the exact density through t**(J/2)."""
    eta = cache(lambda: coefficients.polynomial_coefficients(model.process, 2 * _DEGREE, _DEGREE))
    definitions = {
        _P: lambda z: series.subs(_Z, z),
        _PHI: normal_density,
        _H: sp.hermite_prob,
        _ETA: lambda j: eta()[j],
        _TAU: _transform(model.process),
    }
    return log_density_sides(model.process, sp.log(spelled(model.meaning(density), definitions)), _DEGREE + 1)


_W = sp.Symbol("w")
_NU, _NU_SLOPE = sp.symbols("nu nu'")


def _bridge(model: Model, form: sp.Expr) -> Sides:
    """The bridge has variance t s (1 - s), so through t**2 its expectation needs only the potential's curvature."""
    process = model.process
    nu, tau = scale.unit_drift(process), _transform(process)

    def slope(f: sp.Expr) -> sp.Expr:
        return (element_of(f, sums="divisors").diff(X) * process.diffusion).expression

    def expectation(omega: sp.Expr) -> sp.Expr:
        along = process.unevaluated(omega / process.diffusion, X0, X1) / (tau(X1) - tau(X0))
        return sp.exp(T * along + T**2 * slope(slope(omega)).subs(X, X0) / 12)

    density = spelled(model.meaning(form).xreplace({_NU: nu, _NU_SLOPE: slope(nu)}), {_TAU: tau, _BRIDGE: expectation})
    return log_density_sides(process, sp.log(density), 5)


_INSIDE = {X0: sp.Rational(1, 2), X1: sp.Rational(7, 10), T: sp.Rational(1, 5)}  # of Milstein's support

ENTRIES = [
    Entry(
        "(11)",
        "Euler's density",
        normal_density(X1 - X0 - T * _M, T * _S**2),
        derived=lambda _: _law_of(_EULER),
        example=_FROZEN,
    ),
    Entry(
        "(13)",
        "Milstein's density",
        sum(sp.exp(-((_VARPI + side * _S) ** 2) / (2 * T * (_S * _SLOPE) ** 2)) for side in (1, -1))
        / (sp.sqrt(2 * sp.pi * T) * _VARPI),
        derived=lambda _: _law_of(_MILSTEIN),
        example=_FROZEN,
        at=_INSIDE,
        remark="It is zero where the root is not real, which the paper does not say.",
    ),
    Entry(
        "(14)",
        "mean and variance of Milstein's increment",
        column(T * _M, T * _S**2 + T**2 / 2 * (_S * _SLOPE) ** 2),
        derived=lambda _: column(
            normal_mean(_MILSTEIN - X0, _Z), normal_mean((_MILSTEIN - normal_mean(_MILSTEIN, _Z)) ** 2, _Z)
        ),
        example=_FROZEN,
    ),
    Entry(
        "(15)",
        "ν",
        _mu / _sigma - _sigma.diff(X) / 2,
        derived=lambda s: operators.generator(
            s.process, s.process.unevaluated(1 / s.process.diffusion, s.process.base, X), 1
        ),
    ),
    Entry(
        "(16)",
        f"p_J at J = {_DEGREE}",
        _HERMITE,
        sides=lambda s, form: _hermite(s, _CHANGED, form),
        remark="With probabilists' H_j and η_j = E[H_j]/j!, which the paper leaves open.",
    ),
    Entry("(17)", "p_AS", _CHANGED, sides=lambda s, form: _hermite(s, form, _HERMITE)),
    Entry("(18)", "μ_K at J = 2", _KESSLER_MEAN, sides=_kessler(lambda s: _moment(s, X1))),
    Entry(
        "(18)",
        "the residual",
        X1 - X - _MU_K,
        X1 - _MU_K,
        sides=_kessler(lambda s: X1 - _moment(s, X1)),
        remark="μ_K already holds x.",
    ),
    Entry(
        "(18)",
        "σ_K² at J = 2",
        T * _sigma**2 + T**2 * _L(X) ** 2,
        T * _sigma**2 + T**2 * (_L(_L(X**2)) / 2 - X * _L(_L(X)) - _L(X) ** 2),
        sides=_kessler(lambda s: _moment(s, (X1 - _moment(s, X1).subs(X, X0)) ** 2)),
        remark="For any J, the term in t**j is L^j(x²)/j! less the sum over i of L^i x L^(j-i) x/(i! (j-i)!).",
    ),
    Entry(
        "Section 2.2",
        "Gihman and Skorohod's density",
        sp.sqrt(_sigma.subs(X, X0) / (2 * sp.pi * T * _sigma.subs(X, X1) ** 3))
        * sp.exp(-((_TAU(X1) - _TAU(X0)) ** 2) / (2 * T) + sp.Integral((_mu / _sigma**2).subs(X, _W), (_W, X0, X1)))
        * _BRIDGE(-(_NU**2 + _NU_SLOPE) / 2),
        sides=_bridge,
        remark="Checked through t**2. The integral is along a Brownian bridge.",
    ),
]
