"""Section 3.1 and its proofs: the limits of l, and the leading terms that follow from them."""

from collections.abc import Callable
from functools import cache

import sympy as sp

from lamperti.symbolic.algebra.ring import Ring, element_of
from lamperti.symbolic.register.entry import Entry
from lamperti.symbolic.register.forms import Sides, column, normal_mean, notation, spelled, stacked
from lamperti.symbolic.register.jeong_park.setting import BM, Model
from lamperti.symbolic.symbols import X0, X1, T, X
from lamperti.symbolic.theory import operators, plain
from lamperti.symbolic.theory.generic import ALPHA, BETA, GENERIC
from lamperti.symbolic.theory.lemma import LIMIT, STATEMENTS

# At theta, and at the truth
m, s, m0, s0 = GENERIC.drift, GENERIC.diffusion, GENERIC.true.drift, GENERIC.true.diffusion
dm, ds, dds, dm0, ds0, dds0 = m.diff(X), s.diff(X), s.diff(X, 2), m0.diff(X), s0.diff(X), s0.diff(X, 2)
ty, tt, tyy, y3, y4 = (LIMIT[word] for word in ("ty", "tt", "tyy", "yyy", "yyyy"))

_GAUSSIANS = ("euler", "milstein-gaussian", "kessler")  # (11), (14) and (18)
_ALL = ("exact", *_GAUSSIANS, "milstein", "hermite-polynomial")


def _limits(subject: sp.Expr, methods: tuple[str, ...]) -> Callable[[Model, sp.Expr], Sides]:
    def sides(model: Model, form: sp.Expr) -> Sides:
        stated, found = model.meaning(form), model.meaning(subject)
        return stacked([(limits.put_into(stated), limits.put_into(found)) for limits in map(model.limits, methods)])

    return sides


def _lemma(name: str, of_alpha: bool) -> Entry:
    """A lemma ignores terms that are free of theta, or of alpha, so the derivatives are compared."""
    rows = [row for row in STATEMENTS if (row[0], row[4]) == (name, of_alpha)]
    plainly = _limits(column(*(row[2] for row in rows)), _ALL)

    def sides(model: Model, form: sp.Expr) -> Sides:
        watched = model.process.drift_parameters if of_alpha else model.process.parameters
        stated, found = ([element_of(e, sums="divisors") for e in side] for side in plainly(model, form))
        return stacked(
            [(a.diff(p).expression, b.diff(p).expression) for a, b in zip(stated, found, strict=True) for p in watched]
        )

    subject = ", ".join(row[1] for row in rows) + f", but for terms free of {'α' if of_alpha else 'θ'}"
    remark = "For the exact density, (11), (13), (14), (17) and the corrected (18)."
    return Entry(f"Lemma {name}", subject, column(*(row[3] for row in rows)), sides=sides, remark=remark)


def _display(label: str, methods: tuple[str, ...], values: dict[sp.Expr, sp.Expr], remark: str = "") -> Entry:
    names = ", ".join(
        key.name if key.is_Symbol else "l_tt/2" if key == tt / 2 else "2 l_tyy" if key == 2 * tyy else "l_tt + σ² l_tyy"
        for key in values
    )
    return Entry(label, names, column(*values.values()), sides=_limits(column(*values), methods), remark=remark)


def _words(aa: sp.Expr, ab: sp.Expr, bbb: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The terms that all the displays share, and their own."""
    return {
        LIMIT[""]: sp.S.Zero,
        LIMIT["A"]: -(s0**2) / (2 * s**2) - sp.log(s) - sp.log(2 * sp.pi) / 2,
        LIMIT["B"]: sp.S.Zero,
        LIMIT["BB"]: -(s0**2) / s**2,
        LIMIT["AA"]: -(m**2) / s**2 + 2 * m0 * m / s**2 + (s0**2 - s**2) * tyy + aa,
        LIMIT["AB"]: s0 * m / s**2 + ab,
        LIMIT["BA"]: s0 * m / s**2 + ab,
        LIMIT["BBB"]: -3 * s0**2 * ds0 / s**2 + bbb,
    }


_CURVED = tt + s**2 * tyy
_FIRST = {
    LIMIT[""]: sp.S.Zero,
    LIMIT["y"]: sp.S.Zero,
    LIMIT["t"]: -sp.log(s) - sp.log(2 * sp.pi) / 2,
    LIMIT["yy"]: -1 / s**2,
}
_A38 = {ty: m / s**2 + s**2 * y3 / 2 - 3 * ds / s}
_A40 = {_CURVED: -(m**2) / s**2 - 2 * s**3 * ds * y3 + 3 * s**6 * y3**2 / 4 + s**4 * y4 / 2 - 3 * s * dds + 6 * ds**2}
_SKEWED = {ty: m / s**2 - 3 * ds / (2 * s), y3: 3 * ds / s**3}
_SKEWED_AA = (
    -m0 / s**3 * (3 * s**2 * ds - 3 * s0**2 * ds + s0 * ds0 * s)
    - s0**2 / (2 * s**2) * (2 * dm0 + ds0**2)
    - s0**3 / (2 * s**3) * (dds0 * s - 6 * ds0 * ds)
)
_SKEWED_REST = (
    -(s0**2) / (2 * s**3) * (2 * ds0 * s - 3 * s0 * ds) - s0 / (2 * s**3) * (2 * m0 * s + 3 * s**2 * ds),
    3 * s0**3 * ds / s**3,
)
_B43_AA = (
    3 * (2 * ds**2 - s * dds)
    - m0**2 / s**2
    - m0 / s**2 * (6 * s * ds + s0 * ds0)
    - s0**2 / (2 * s**2) * (2 * dm0 + ds0**2)
    - s0**3 * dds0 / (2 * s**2)
    + (s0**3 * ds0 + m0 * s0**2 + m0 * s**2 - 2 * s**3 * ds) * y3
    + 3 * s**6 * y3**2 / 4
    + (2 * s**4 + s0**4) * y4 / 4
)

_AF, _LAG = notation("Af", r"\mathcal{A}f\left({}\right)"), sp.Symbol("r")


def _dynkin(model: Model, form: sp.Expr) -> Sides:
    """The mean of (21), with s = 0, for f = t**2 x1**2."""
    f, process = T**2 * X1**2, model.process
    generated = operators.apply(process, "A", Ring().enter(f)).expression

    def mean(g: sp.Expr) -> sp.Expr:
        return operators.conditional_mean(process, g, 4)

    held = sp.Dummy()
    inner = spelled(form.subs(T, held), {_AF: lambda time: generated.subs(T, time)})
    return sp.integrate(mean(inner.subs(_LAG, T)), (T, 0, T)).subs(held, T), mean(f)


_SCORE, _HESSIAN, _L_THETA = sp.symbols("N M l_theta")


def _euler_score(model: Model, form: sp.Expr) -> Sides:
    log_p = plain.log_density(model.process, "euler", 0)
    return form.subs(_L_THETA, (T * (log_p + sp.log(T) / 2)).diff(ALPHA)), log_p.diff(ALPHA)


_W = sp.Symbol("w")


def _frozen(time: sp.Expr, start: sp.Expr, end: sp.Expr, times: int) -> sp.Expr:
    """A derivative of the Gaussian density with constant sigma, in the state at the end."""
    gaussian = sp.exp(-((X1 - X0) ** 2) / (2 * T * BETA**2)) / (BETA * sp.sqrt(2 * sp.pi) * sp.sqrt(T))
    return gaussian.diff(X1, times).subs({T: time, X0: start, X1: end}, simultaneous=True)


@cache
def _convolved(times: int) -> sp.Expr:
    """The product of two Gaussians in w is the density at t of no change, times that of a Brownian bridge."""
    legs = [(T - _LAG, _W, sp.S.Zero), (_LAG, sp.S.Zero, _W)]
    factor = sp.cancel(
        sp.Mul(*(sp.expand(_frozen(*leg, k) / _frozen(*leg, 0)) for leg, k in zip(legs, (times, 1), strict=True)))
    )
    variance = BETA**2 * _LAG * (T - _LAG) / T
    mean = normal_mean(factor, _W, variance)
    return ALPHA * _frozen(T, sp.S.Zero, sp.S.Zero, 0) * sp.integrate(sp.cancel(mean), (_LAG, 0, T))


def _kernels(root: Callable[[sp.Expr], sp.Expr]) -> sp.Matrix:
    """`root` is applied to the powers of t and sigma in the denominators."""
    d, half = X0 - X1, sp.S.Half
    first, third = d / root(T ** (3 * half) * BETA**3), (d**3 - 3 * T * d * BETA**2) / root(T ** (7 * half) * BETA**7)
    return column(first, third, ALPHA * first) * sp.exp(-(d**2) / (2 * T * BETA**2)) / sp.sqrt(2 * sp.pi)


_CONVOLVED = column(-ALPHA / (sp.sqrt(T) * BETA**3), 3 * ALPHA / (sp.sqrt(T) ** 3 * BETA**5)) / sp.sqrt(2 * sp.pi)


def _term(name: str) -> Callable[[Model], sp.Expr]:
    return lambda model: column(*(getattr(model.limits(method).leading_terms, name)[0] for method in _ALL))


def _leading(label: str, subject: str, value: sp.Expr, name: str) -> Entry:
    return Entry(
        label,
        subject,
        value,
        sides=lambda model, form: (column(*[model.meaning(form)] * len(_ALL)), _term(name)(model)),
    )


ENTRIES = [
    Entry(
        "(20)",
        "the limit of the estimate's error, where AD1 and AD2 name the limits N of the score and M of the Hessian",
        _SCORE / _HESSIAN,
        -_SCORE / _HESSIAN,
        derived=lambda _: sp.solve(_SCORE + _HESSIAN * X, X)[0],
        example=BM,
        remark="Or let AD2 concern minus the Hessian, as its positive definite M suggests.",
    ),
    Entry(
        "(21)",
        "the integrand over r from s = 0 to t",
        _AF(T),
        _AF(_LAG),
        sides=_dynkin,
        example=BM,
        remark="Likewise for B.",
    ),
    Entry(
        "(22)",
        "each step's term in the score",
        _L_THETA,
        _L_THETA / T,
        sides=_euler_score,
        example=BM,
        remark="Likewise in the Hessian. (24) to (27) have the factor.",
    ),
    *(_lemma(name, of_alpha) for name in ("3.1", "A5") for of_alpha in (False, True)),
    Entry(
        "Lemma 3.1",
        "ABl",
        LIMIT["BA"],
        sides=_limits(LIMIT["AB"], _ALL),
        remark="A and B commute only here, where l_y is zero: (AB - BA)f = (μσ' + σ²σ''/2 - σμ') f_y.",
    ),
    _leading("(24), (28)", "the drift's score: the integrand of dW", m.diff(ALPHA) / s, "drift_score"),
    _leading("(25), (28)", "the diffusion's score: the integrand of sqrt(2/t) dV", s.diff(BETA) / s, "diffusion_score"),
    _leading("(26), (28)", "the drift's Hessian: the integrand of dt", -(m.diff(ALPHA) ** 2) / s**2, "drift_hessian"),
    _leading("(26), (28)", "the drift's Hessian: the integrand of dW", m.diff(ALPHA, 2) / s, "drift_hessian_noise"),
    _leading(
        "(27), (28)", "the diffusion's Hessian: each step's term", -2 * s.diff(BETA) ** 2 / s**2, "diffusion_hessian"
    ),
    _display(
        "(A.37)", ("exact",), {tt / 2: (2 * s * ds - m) * ty - dm + ds**2 + s * dds + s**2 * ty**2 / 2 + s**2 * tyy / 2}
    ),
    _display("(A.38)", ("exact",), _A38),
    _display(
        "(A.39)",
        ("exact",),
        {
            2 * tyy: (4 * s * ds - m) * y3
            - 4 * ds / s * ty
            + s**2 * ty * y3
            + s**2 * y4 / 2
            + 2 * dm / s**2
            - 5 * (ds**2 / s**2 + dds / s)
        },
    ),
    _display("(A.40)", ("exact",), _A40),
    Entry(
        "(A.41)",
        "the three kernels, with α and β for μ and σ",
        _kernels(sp.sqrt),
        _kernels(lambda powers: powers),
        derived=lambda _: column(_frozen(T, X0, X1, 1), _frozen(T, X0, X1, 3), ALPHA * _frozen(T, X0, X1, 1)),
        example=BM,
        remark="The root covers 2π alone.",
    ),
    Entry(
        "After (A.41)",
        "their two convolutions",
        _CONVOLVED / 2,
        _CONVOLVED,
        derived=lambda _: column(_convolved(1), _convolved(3)),
        example=BM,
        remark="The proof needs only their ratio, which holds.",
    ),
    _display("(A.42)", ("exact",), _FIRST | _A38 | _A40),
    _display(
        "(B.43)",
        ("exact",),
        _words(_B43_AA, -s0 / s**2 * (s0 * ds0 + m0 + 3 * s * ds) + s0 * (s0**2 + s**2) * y3 / 2, s0**3 * y3),
    ),
    _display(
        "(B.44)",
        _GAUSSIANS,
        _FIRST | {ty: m / s**2, _CURVED: -(m**2) / s**2, y3: sp.S.Zero, y4: sp.S.Zero},
        "It holds whatever the variance's term in t², so it cannot vouch for that of (18).",
    ),
    _display(
        "(B.45)", ("milstein",), _FIRST | _SKEWED | {_CURVED: -(m**2) / s**2 + 9 * ds**2 / 4, y4: -15 * ds**2 / s**4}
    ),
    _display(
        "(B.46)",
        ("hermite-polynomial", "exact"),
        _FIRST | _SKEWED | {_CURVED: -(m**2) / s**2 + 5 * ds**2 / 4 - s * dds, y4: -11 * ds**2 / s**4 + 4 * dds / s**3},
        "It holds for the exact density too.",
    ),
    _display(
        "After (B.44)",
        _GAUSSIANS,
        _words(
            -m0 / s**2 * (m0 + s0 * ds0) - s0**2 / (2 * s**2) * (2 * dm0 + ds0**2 + s0 * dds0),
            -s0 / s**2 * (s0 * ds0 + m0),
            sp.S.Zero,
        ),
    ),
    _display(
        "After (B.45)",
        ("milstein",),
        _words(_SKEWED_AA - (15 * s0**4 * ds**2 + 4 * m0**2 * s**2 - 9 * s**4 * ds**2) / (4 * s**4), *_SKEWED_REST),
    ),
    _display(
        "After (B.46)",
        ("hermite-polynomial",),
        _words(
            _SKEWED_AA
            + (s0**4 * (4 * s * dds - 11 * ds**2) - 4 * m0**2 * s**2) / (4 * s**4)
            - (4 * s * dds - 5 * ds**2) / 4,
            *_SKEWED_REST,
        ),
    ),
]
