"""Theorem 1, section 4 and appendices D and F: expectations, and the densities of the estimators."""

from collections.abc import Callable

import sympy as sp

from lamperti.symbolic.algebra.ring import Ring, element_of
from lamperti.symbolic.derivation.log_series import density_coefficients
from lamperti.symbolic.register.ait_sahalia_mykland.setting import POSITIVE, Model, a, m, mu, s
from lamperti.symbolic.register.entry import Entry
from lamperti.symbolic.register.expansions import log_density_sides
from lamperti.symbolic.register.forms import Sides, column, normal_density, notation, spelled, stacked
from lamperti.symbolic.symbols import DELTA, EPSILON, X0, X1, T, X
from lamperti.symbolic.theory import operators, scale
from lamperti.symbolic.theory.generic import GENERIC_DRIFT, THETA

w, j, d = sp.Symbol("w"), sp.Symbol("j"), X1 - X0
KAPPA = -(mu**2 / s + mu.diff(X)) / (2 * s)

# c(j, y) and f(j, y) are coefficients of a step from x0 to y; the others are their derivatives in y.
c, c2 = (notation(name, rf"c{marks}_{{{{}}}}\left({{}}\right)") for name, marks in (("c", ""), ("c''", "''")))
f, f1, f2 = (notation("f" + marks, rf"f{marks}_{{{{}}}}\left({{}}\right)") for marks in ("", "'", "''"))
kappa = notation("kappa")


def _coefficients(model: Model, unit: sp.Expr) -> dict[object, Callable[..., sp.Expr]]:
    """The engine's own, in the paper's units: it takes s**j out of f_j. `unit` is the value of kappa."""

    def at(expression: sp.Expr, times: int, y: sp.Expr) -> sp.Expr:
        element = element_of(expression, sums="divisors")
        for _ in range(times):
            element = element.diff(X1)
        return element.expression.subs(X1, y)

    def density(times: int) -> Callable[..., sp.Expr]:
        return lambda n, y: at(density_coefficients(model.log_coefficients(max(n, 3)))[n], times, y)

    def log(times: int) -> Callable[..., sp.Expr]:
        def value(n: int, y: sp.Expr) -> sp.Expr:
            if y == X0:  # only f_1 is asked for there
                return scale.potential(model.process).subs(X, X0) / s
            return at(model.log_coefficients(max(n, 3))[n - 1] / s**n, times, y)

        return value

    return {
        c: density(0),
        c2: density(2),
        f: log(0),
        f1: log(1),
        f2: log(2),
        kappa: lambda y: model.meaning(unit).subs(X, y),
    }


def _series(terms: int, as_log: Callable[[sp.Expr], sp.Expr]) -> Callable[[Model, sp.Expr], Sides]:
    def sides(model: Model, form: sp.Expr) -> Sides:
        return log_density_sides(
            model.process, as_log(spelled(model.meaning(form), _coefficients(model, KAPPA))), terms
        )

    return sides


def _recursion(model: Model, subject: sp.Expr, form: sp.Expr, unit: sp.Expr = KAPPA) -> Sides:
    """If the form is a factor times an integral from x0, both sides are divided by it and differentiated."""
    definitions = _coefficients(model, unit)
    factor, integral = form.as_independent(sp.Integral, as_Add=False)
    if not isinstance(integral, sp.Integral):
        return spelled(form, definitions), spelled(subject, definitions)
    whole = spelled(subject / factor, definitions)
    return spelled(integral.function.subs(w, X1), definitions), element_of(whole, sums="divisors").diff(X1).expression


def _step_up(model: Model, form: sp.Eq) -> Sides:
    """At sigma = 1, to which the paper scales the state."""
    unit = -(mu**2 + mu.diff(X)) / 2
    pairs = [_recursion(model, form.lhs.subs(j, n), form.rhs.subs(j, n), unit) for n in (1, 2)]
    return stacked([(left.subs(s, 1), right.subs(s, 1)) for left, right in pairs])


_BRACKET = j * d**-j * sp.Integral((w - X0) ** (j - 1) * (kappa(w) * c(j - 1, w) + c2(j - 1, w) / 2), (w, X0, X1))
_GIRSANOV = sp.Integral(mu.subs(X, w) / s, (w, X0, X1))
_SERIES = sp.exp(-(d**2) / (2 * T * s) + _GIRSANOV) * (1 + c(1, X1) * T + c(2, X1) * T**2 / 2)
_CUBIC = sp.Integral((w - X0) ** 2 * (f1(1, w) ** 2 + f2(2, w)), (w, X0, X1)) / d**3

_AF, _F_EPSILON, _F_BETA, _PACE = sp.symbols("Af f_epsilon f_beta beta_epsilon")


def _gamma(model: Model, form: sp.Expr) -> Sides:
    """(3.13) through epsilon**2, for an unknown function of x1 times any exponential in t, beta and epsilon."""
    beta, *k = sp.symbols("beta k:5", cls=sp.Dummy)
    function = sp.Function("g")(X1) * sp.exp(k[0] * T + k[1] * beta + k[2] * EPSILON)
    path = k[3] * EPSILON + k[4] * EPSILON**2
    ring, total = Ring(), sp.S.Zero
    iterate = ring.enter(function)
    for n in range(3):
        total += EPSILON**n / sp.factorial(n) * iterate.expression.subs({T: 0, beta: 0, EPSILON: 0}).subs(X1, X)
        parts = {
            _AF: operators.apply(model.process, "A", iterate),
            _F_EPSILON: iterate.diff(EPSILON),
            _F_BETA: iterate.diff(beta),
        }
        iterate = ring.enter(
            form.xreplace({_PACE: path.diff(EPSILON), **{name: part.expression for name, part in parts.items()}})
        )
    terms = operators.expectation(model.process, function, 2, {beta: path})
    return total, sp.Add(*(power * term.expression for power, term in terms.items()))


_GAMMA_0, _GAMMA_1, _DISTANCE = sp.symbols("gamma_0 gamma_-1 d")
_ORDERS = range(4)


def _bessel_integral(_: Model, exponent: sp.Expr) -> Sides:
    grows = sp.limit(exponent.subs({_GAMMA_0: 1, _GAMMA_1: 1}), T, sp.oo) > 0
    half = sp.S.Half
    integrals = (
        sp.oo if grows else sp.Integral(sp.exp(exponent) * T ** (n - half), (T, 0, sp.oo)) for n in _ORDERS[:2]
    )
    closed = (
        2 * (_GAMMA_1 / _GAMMA_0) ** ((n + half) / 2) * sp.besselk(n + half, 2 * sp.sqrt(_GAMMA_1 * _GAMMA_0))
        for n in _ORDERS[:2]
    )
    return column(*integrals), column(*closed)


def _integrated(n: int) -> sp.Expr:
    """The factor of c_n in (4.5), averaged over an exponential t."""
    return sp.Integral(normal_density(_DISTANCE, s * T) * T**n / sp.factorial(n) * sp.exp(-T / m) / m, (T, 0, sp.oo))


_MEAN, _VAR = notation("Mean", r"E_\Delta\left[{}\right]"), notation("Var", r"Var_\Delta\left[{}\right]")
_L1, _L2 = sp.symbols("l_beta l_beta_beta")


def _bartlett(times: int) -> Callable[[Model, sp.Expr], Sides]:
    """For an interval that takes three values, each with an unknown density."""
    joint = [sp.Symbol(f"w{i}") * sp.Function(f"p{i}")(THETA) for i in range(3)]

    def mean(g: sp.Expr) -> sp.Expr:
        return sum(p * g.subs({_L1: sp.log(p).diff(THETA), _L2: sp.log(p).diff(THETA, 2)}) for p in joint) / sum(joint)

    definitions = {_MEAN: mean, _VAR: lambda g: mean(g**2) - mean(g) ** 2}
    return lambda _, form: (spelled(form, definitions), sp.log(sum(joint)).diff(THETA, times))


ENTRIES = [
    Entry("Assumption 3", "κ", KAPPA, derived=lambda model: scale.potential(model.process) / s),
    Entry(
        "Theorem 1",
        "Γf",
        DELTA * _AF + _F_EPSILON + _F_BETA * _PACE,
        sides=_gamma,
        remark="(3.13) is checked through ε².",
    ),
    Entry(
        "(4.5)",
        "the density at J = 2",
        _SERIES / sp.sqrt(2 * sp.pi * T * sp.sqrt(s)),
        _SERIES / sp.sqrt(2 * sp.pi * T * s),
        sides=_series(6, sp.log),
        remark="σ stands outside the root.",
    ),
    Entry(
        "(4.6)",
        "the recursion",
        sp.Eq(c(j + 1, X1), _BRACKET),
        sp.Eq(c(j, X1), _BRACKET),
        sides=_step_up,
        remark="Checked for j = 1 and 2.",
    ),
    Entry(
        "(4.6)",
        "κ",
        -(mu**2 + mu.diff(X)) / 2,
        -(mu**2 / s + mu.diff(X)) / 2,
        derived=lambda model: scale.potential(model.process),
        remark="The printed one is right for σ = 1 only. The right one is s times that of Assumption 3, taken at σw.",
    ),
    Entry(
        "Proposition 3",
        "the factor of c_j in (4.15), where d is |x1 - x0| and m is the mean interval",
        sp.besselk(j + sp.S.Half, sp.sqrt(2) * _DISTANCE / (sp.sqrt(m) * sp.sqrt(s)))
        * _DISTANCE ** ((2 * j + 1) / 2)
        * 2 ** ((1 - 2 * j) / 4)
        * m ** ((2 * j - 3) / 4)
        / (sp.factorial(j) * sp.sqrt(sp.pi) * sp.sqrt(s) ** (j + sp.Rational(3, 2))),
        sides=lambda _, form: stacked([(form.subs(j, n), _integrated(n)) for n in _ORDERS]),
        example=GENERIC_DRIFT,
        at=POSITIVE,
        remark="Checked for j up to 3.",
    ),
    Entry("Proposition 4", "the integrated score (4.19)", _MEAN(_L1), sides=_bartlett(1), example=GENERIC_DRIFT),
    Entry(
        "Proposition 4",
        "the integrated Hessian (4.20)",
        _MEAN(_L2) + _VAR(_L1),
        sides=_bartlett(2),
        example=GENERIC_DRIFT,
    ),
    Entry(
        "(D.1)",
        "the exponent",
        -_GAMMA_1 / T + _GAMMA_0 * T,
        -_GAMMA_1 / T - _GAMMA_0 * T,
        sides=_bessel_integral,
        example=GENERIC_DRIFT,
        at=POSITIVE,
    ),
    Entry(
        "(F.1)",
        "the log density",
        -sp.log(2 * sp.pi * T * s) / 2
        - d**2 / (2 * T * s)
        + _GIRSANOV
        + sum(f(n, X1) * s**n * T**n for n in (1, 2, 3)),
        sides=_series(8, lambda log: log),
    ),
    Entry(
        "After (F.1)",
        "the integrand of the θ-score's first term",
        a / s**2,
        a / s,
        derived=lambda model: (
            -sp.expand_log(sp.log(scale.scale_density(model.process)), force=True).diff(X).diff(model.theta) / 2
        ),
    ),
    Entry(
        "(F.2)",
        "f_1",
        sp.Integral(kappa(w), (w, X0, X1)) / d,
        sides=lambda model, form: _recursion(model, f(1, X1), form),
    ),
    Entry(
        "(F.2)",
        "f_2",
        (f(1, X1) - f(1, X0)) / (4 * d**2) + f1(1, X1) / (4 * d),
        -(f(1, X1) - f(1, X0)) / (2 * d**2) + f1(1, X1) / (2 * d),
        sides=lambda model, form: _recursion(model, f(2, X1), form),
    ),
    Entry("(F.2)", "f_3", _CUBIC / 12, _CUBIC / 2, sides=lambda model, form: _recursion(model, f(3, X1), form)),
]
