"""Section 5.4 and Table 2: what the law of the intervals contributes."""

from collections.abc import Callable

import sympy as sp

from lamperti.symbolic.register.ait_sahalia_mykland.setting import POSITIVE, Model, m
from lamperti.symbolic.register.entry import Entry
from lamperti.symbolic.register.forms import Sides, column, normal_density, notation, spelled, stacked
from lamperti.symbolic.theory.generic import GENERIC_DRIFT

b, q, n, z, delta = sp.symbols("b q n z delta")
g, M, MEAN = notation("g"), notation("m", r"m_{{}}"), notation("Mean", r"E\left[{}\right]")
_SECOND = sp.Symbol("m2")

_TWO_POINTS = {sp.Rational(2, 5): sp.Rational(5, 7), sp.Rational(9, 4): sp.Rational(2, 7)}
_ORDERS = (0, 2, 4)


def _chi_squared(x: sp.Expr) -> sp.Expr:
    return normal_density(sp.sqrt(x)) / sp.sqrt(x)


def _defined(density: sp.Expr, power: int, highest: sp.Expr = sp.oo) -> sp.Expr:
    """(5.14), for a density in delta that ends at `highest`."""
    return sp.Integral(
        2 * z**-power * density.subs(delta, b / z**2) * normal_density(z), (z, sp.sqrt(b / highest), sp.oo)
    )


def _at_a_point(power: sp.Expr) -> sp.Expr:
    """(5.14) for a unit mass at delta: the change of variable from z to b/z**2."""
    root = sp.sqrt(b / delta)
    return 2 * root**-power * normal_density(root) * -root.diff(delta)


_ONE_POINT = (b / delta) ** (2 - q / 2) * g(b / delta)


def _over_points(f: sp.Expr) -> sp.Expr:
    return sp.Add(*(weight * f.subs(delta, point) for point, weight in _TWO_POINTS.items()))


def _conditional_variance(quantity: sp.Expr) -> Callable[[Model, sp.Expr], Sides]:
    """By Bayes' rule, for a law on two points."""
    joint = _chi_squared(b / delta) / delta
    given = _over_points(quantity * joint) / _over_points(joint)
    direct = sp.Integral(_over_points((quantity - given) ** 2 * joint), (b, 0, sp.oo))
    return lambda _, form: (
        _averaged(form, lambda k: _over_points(_at_a_point(k))).subs(_SECOND, _over_points(delta**2)),
        direct,
    )


def _averaged(form: sp.Expr, function: Callable[[int], sp.Expr]) -> sp.Expr:
    """b is chi2 Delta_0, whose density is m_2."""
    return spelled(form, {M: function, MEAN: lambda f: sp.Integral(f * M(2), (b, 0, sp.oo))})


_K, _R = sp.sqrt(2 * b / m), sp.sqrt(b / (2 * m))
_TAIL = sp.erfc(_R / sp.sqrt(2)) / 2
_EXPONENTIAL = column(sp.exp(-_K) / m, sp.exp(-_K) / (m * _K), sp.exp(-_K) * (1 + _K) / (m * _K**3))
_UNIFORM = column(
    _TAIL / m,
    (normal_density(_R) / _R - _TAIL) / m,
    (normal_density(_R) / _R**3 - normal_density(_R) / _R + _TAIL) / (3 * m),
)
_SQUARES = (MEAN((M(0) / M(2)) ** 2), MEAN((b * M(4) / M(2)) ** 2))
_LOST = "Our copy has the table's caption alone, so this is our form."


def _row(law: str, moment: sp.Expr, functions: sp.Matrix, density: sp.Expr, highest: sp.Expr) -> Entry:
    def sides(_: Model, form: sp.Expr) -> Sides:
        moments = [(form[0].subs(n, k), sp.Integral(delta**k * density, (delta, 0, highest))) for k in (1, 4)]
        return stacked([*moments, *((form[1 + i], _defined(density, k, highest)) for i, k in enumerate(_ORDERS))])

    return Entry(
        "Table 2",
        f"E[Δ₀^n], m_0, m_2 and m_4 for the {law} law",
        column(moment, *functions),
        sides=sides,
        example=GENERIC_DRIFT,
        at=POSITIVE,
        remark=_LOST,
    )


ENTRIES = [
    Entry(
        "(5.15)",
        "m_q for a unit mass at δ, where g is the density of χ²",
        _ONE_POINT,
        _ONE_POINT / b,
        sides=lambda _, form: (spelled(form, {g: _chi_squared}), _at_a_point(q)),
        example=GENERIC_DRIFT,
        at=POSITIVE,
        remark="The factor cancels in (5.16) and (5.17), but not where (5.18) mixes a discrete and a continuous law.",
    ),
    Entry(
        "Proposition 5",
        "K_χ, where b is χ²Δ₀",
        3 - _SQUARES[0],
        sides=_conditional_variance(b / delta),
        example=GENERIC_DRIFT,
        at=POSITIVE,
    ),
    Entry(
        "Proposition 5",
        "K_Δ, where m2 is E[Δ₀²]",
        _SECOND - _SQUARES[1],
        sides=_conditional_variance(delta),
        example=GENERIC_DRIFT,
        at=POSITIVE,
    ),
    Entry(
        "After (5.18)",
        "the two means of Proposition 5 under the exponential law",
        column(2, 5 * m**2 / 4),
        sides=lambda _, form: (form, _averaged(column(*_SQUARES), lambda k: _EXPONENTIAL[k // 2])),
        example=GENERIC_DRIFT,
        at=POSITIVE,
    ),
    Entry(
        "Table 2",
        "m_0, m_2 and m_4 for the Dirac law",
        column(b / m, 1, m / b) * g(b / m) / m,
        sides=lambda _, form: (
            spelled(form, {g: _chi_squared}),
            column(*(_at_a_point(k).subs(delta, m) for k in _ORDERS)),
        ),
        example=GENERIC_DRIFT,
        at=POSITIVE,
        remark=_LOST,
    ),
    _row("uniform", (2 * m) ** n / (n + 1), _UNIFORM, 1 / (2 * m), 2 * m),
    _row("exponential", sp.factorial(n) * m**n, _EXPONENTIAL, sp.exp(-delta / m) / m, sp.oo),
]
