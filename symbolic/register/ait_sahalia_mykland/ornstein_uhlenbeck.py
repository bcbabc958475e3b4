"""Section 7: the Ornstein-Uhlenbeck process."""

from functools import cache

import sympy as sp

from lamperti.symbolic.derivation.log_series import density_coefficients
from lamperti.symbolic.equality.comparison import normal_form
from lamperti.symbolic.register.ait_sahalia_mykland.setting import OU, Model, m, s
from lamperti.symbolic.register.entry import Entry
from lamperti.symbolic.register.forms import column
from lamperti.symbolic.sampling.notation import E, Moment
from lamperti.symbolic.symbols import EPSILON, X0, X1, T, X
from lamperti.symbolic.theory import operators
from lamperti.symbolic.theory.generic import THETA

t, z0, z1, k = THETA, X0, X1, sp.Symbol("k")


@cache
def _moment(n: int) -> sp.Expr:
    """E[X_t**n | x], exactly: the generator takes x**n to a multiple of itself plus lower powers."""
    generated = sp.Poly(operators.generator(OU, X**n, 1), X)
    rate, lag = generated.coeff_monomial(X**n), sp.Dummy()
    lower = sum(c * _moment(power).subs(T, lag) for (power,), c in generated.terms() if power < n)
    return sp.exp(rate * T) * (X**n + sp.integrate(sp.exp(-rate * lag) * lower, (lag, 0, T), conds="none"))


def _variance() -> sp.Expr:
    return sp.expand(_moment(2) - _moment(1) ** 2)


def _exact_information(_: Model) -> sp.Matrix:
    """Of a Gaussian step."""
    mean, variance = _moment(1), _variance()

    def entry(p: sp.Symbol, q: sp.Symbol) -> sp.Expr:
        return normal_form(OU)(E(mean.diff(p) * mean.diff(q))) / variance + variance.diff(p) * variance.diff(q) / (
            2 * variance**2
        )

    return sp.Matrix([[entry(p, q) for q in (THETA, s)] for p in (THETA, s)])


def _series(model: Model) -> sp.Matrix:
    """Each entry as far as (7.3) goes."""
    orders = {"tt": 3, "ts": 2, "st": 2, "ss": 3}
    return sp.Matrix(
        2,
        2,
        [
            sum(EPSILON**n * model.term("fiml", "information", "ts", e, n) for n in range(top + 1))
            for e, top in orders.items()
        ],
    )


def _coefficient(j: int, *forms: sp.Expr, remark: str = "") -> Entry:
    """The factor j! is part of the form, and the states are not divided by sigma."""

    def derived(model: Model) -> sp.Expr:
        return density_coefficients(model.log_coefficients(3))[j]

    return Entry("Section 7.3", f"c_{j}", *forms, derived=derived, example=OU, remark=remark)


def _third(square: int, ending: sp.Expr) -> sp.Expr:
    return (
        -(t**3) * (135 * s**3 - 27 * t * s**2 * z0**2 - 45 * t**2 * s * z0**4 + 5 * t**3 * z0**6) / (6480 * s**3)
        - t**4 * (-27 * s**2 * z0 - 30 * t * s * z0**3 + 5 * t**2 * z0**5) * z1 / (2160 * s**3)
        - t**4 * (-9 * s**2 - 45 * t * s * z0**2 + 10 * t**2 * z0**4) * z1**2 / (square * s**3)
        - t**5 * z0 * (-18 * s + 7 * t * z0**2) * z1**3 / (1296 * s**3)
        - t**5 * (-3 * s + 2 * t * z0**2) * z1**4 / (432 * s**3)
        - t**6 * ending / s**3
    )


_SECOND = (
    t**2 * (3 * s**2 - 6 * t * s * z0**2 + t**2 * z0**4) / (72 * s**2)
    + t**3 * z0 * (-3 * s + t * z0**2) * z1 / (36 * s**2)
    + t**3 * (-2 * s + t * z0**2) * z1**2 / (24 * s**2)
    + t**4 * z0 * z1**3 / (36 * s**2)
    + t**4 * z1**4 / (72 * s**2)
)
_GROWN, _DECAYED = sp.exp(2 * T * t), sp.exp(-2 * t * T)
_MIXED = (1 - _GROWN + 2 * T * t) / (-2 * t * s + 2 * _GROWN * t * s)
_DRIFT = ((_GROWN - 1) ** 2 - 4 * (_GROWN - 1) * T * t + 2 * (1 + _GROWN) * T**2 * t**2) / (
    2 * (_GROWN - 1) ** 2 * t**2
)
_MIXED_SERIES = -EPSILON * m / (2 * s) + EPSILON**2 * Moment(2) * t / (6 * s)

ENTRIES = [
    Entry(
        "Section 7",
        "the mean and the variance of a step, and the stationary variance",
        column(sp.exp(-T * t) * X, (1 - _DECAYED) * s / (2 * t), s / (2 * t)),
        derived=lambda _: column(_moment(1), _variance(), E(X**2)),
        example=OU,
    ),
    Entry(
        "(7.2)",
        "the information in a step",
        sp.ImmutableMatrix([[_DRIFT, _MIXED], [_MIXED, 1 / (2 * s**2)]]),
        derived=_exact_information,
        example=OU,
    ),
    Entry(
        "(7.3)",
        "its series",
        sp.ImmutableMatrix(
            [[EPSILON * m / (2 * t) - EPSILON**3 * Moment(3) * t / 6, _MIXED_SERIES], [_MIXED_SERIES, 1 / (2 * s**2)]]
        ),
        derived=_series,
        example=OU,
    ),
    Entry(
        "Section 7.1",
        "the variance of Y_k given Y_1, a time t before",
        (k - 1 - _DECAYED) * s / (2 * t),
        (1 - _DECAYED) * s / (2 * t),
        derived=lambda _: _variance(),
        example=OU,
        remark="Likewise in E[Y_k² | Y_1].",
    ),
    _coefficient(
        1,
        -t * (-3 * s + t * z0**2) / (6 * s) - t**2 * z0 * z1 / (6 * s) - t**2 * z1**2 / (6 * s),
        remark="Its arguments are the states themselves, where (4.5) passes them divided by σ.",
    ),
    _coefficient(2, _SECOND, 2 * _SECOND, remark="It is printed already divided by 2!, which (4.5) would do again."),
    _coefficient(
        3,
        _third(1296, z0 * z1**5 / 1296),
        6 * _third(2160, z0 * z1**5 / 432 + z1**6 / 1296),
        remark="It is printed already divided by 3!, and two of its terms are wrong.",
    ),
]
