"""Section 6: the bias and the variance of PFML."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy as sp

from lamperti.symbolic.register.ait_sahalia_mykland.densities import KAPPA
from lamperti.symbolic.register.ait_sahalia_mykland.setting import B, C, Model, W, a, m, mu, s, v
from lamperti.symbolic.register.entry import Entry
from lamperti.symbolic.register.expansions import small_time
from lamperti.symbolic.register.forms import Sides, column, notation, stacked
from lamperti.symbolic.sampling.matrices import of_pseudo_likelihood
from lamperti.symbolic.sampling.means import Formulas
from lamperti.symbolic.sampling.notation import E, Moment, Resolvent
from lamperti.symbolic.sampling.scores import Scores
from lamperti.symbolic.symbols import EPSILON, X
from lamperti.symbolic.theory.generic import THETA
from lamperti.symbolic.theory.small_time import U

mu1, mu2, mu3, mu4 = (mu.diff(X, k) for k in range(1, 5))
a1, a2, a3 = (a.diff(X, k) for k in range(1, 4))
G1, Q_STAR, Q1, Q2 = (
    notation(name, shown)(X) for name, shown in (("G1", "G_1"), ("q1_star", "q_1^*"), ("q1", "q_1"), ("q2", "q_2"))
)
V_T, V_S, T_T, T_S, T_TT, T_TS, OMEGA = sp.symbols("V_theta V_s T_theta T_s t_theta_theta t_theta_s omega_0")
R2, R2_SLOPE, R2_CURVE = (
    notation(name, shown)(X) for name, shown in (("r2", "r_2"), ("r2'", "r_2'"), ("r2''", "r_2''"))
)


def _bias(first: sp.Expr, fifth: sp.Expr, last: sp.Expr) -> sp.Expr:
    bracket = (
        20 * E(first * a1)
        + 10 * E(a * mu1 * mu2)
        - s * (11 * E(mu2 * a2) + 4 * E(a1 * mu3) + 4 * E(mu1 * fifth) + E(last))
    )
    return s * v / (240 * W) * bracket


def _memory(variance: sp.Expr) -> sp.Expr:
    return (
        2
        / m
        * (E(Q2 * R2) + 3 * variance / (2 * s * m) * E(mu * R2_SLOPE) + (3 * Moment(2) - m**2) / (4 * m) * E(R2_CURVE))
    )


_Q_STAR = v / (8 * s) * (4 * mu**2 * a1 + 4 * mu * (a * mu1 + s * a2) + s * (4 * mu1 * a1 + 2 * a * mu2 + s * a3))
_Q2 = v / (4 * m * s**2) * (2 * (mu**2 + s * mu1) - s * C)
_Q1 = Q_STAR + v * C * (B * a**2 - W * a1) / (4 * W)
_SPREAD = s * (v * (2 * E(a**2 * mu1) - s * E(a1**2)) + 4 * s * T_T) / (4 * m)
_V_S = s**2 / m * ((3 * (Moment(3) - m**3) - v * m) * C + 4 * s**2 * m**2 * T_S)
_PULLED = E(sp.Integral(mu, X) * Q2)
_BIAS_S = v * s / (2 * m) * C
_FIRST_S = s**2 / m * (3 * v + 2 * m**2)

# What statements build on. r2 solves A r2 = -q2, and the means of its derivatives follow by parts.
_DEFINITIONS = {
    G1: sp.Integral(a, X) / s,
    Q_STAR: _Q_STAR,
    Q1: _Q1,
    Q2: _Q2,
    V_T: _SPREAD / W**2,
    V_S: _V_S,
    T_T: 4 * E(Q_STAR * G1),
    T_S: _memory(v),
    T_TT: 4 * E(G1 * Q1),
    T_TS: 2 * E(G1 * Q2),
    E(Q2 * R2): Resolvent(Q2, Q2),
    E(mu * R2_SLOPE): 2 / s * _PULLED,
    E(R2_CURVE): -4 / s**2 * _PULLED,
}


def _entry(label: str, subject: str, *forms: sp.Expr, derived: Callable[[Model], sp.Expr], **more: Any) -> Entry:
    return Entry(
        label, subject, *forms, sides=lambda model, form: (model.meaning(form, _DEFINITIONS), derived(model)), **more
    )


def _term(matrix: str, estimated: str, entry: str, k: int) -> Callable[[Model], sp.Expr]:
    return lambda model: model.term("pfml", matrix, estimated, entry, k)


def _within(whole: sp.Expr, part: sp.Expr, derived: Callable[[Model], sp.Expr]) -> Callable[[Model, sp.Expr], Sides]:
    """A form is tested as the `part` of a statement that holds."""
    return lambda model, form: (model.meaning(whole, {**_DEFINITIONS, part: form}), derived(model))


@lru_cache(maxsize=16)
def _conditional_score(model: Model, estimated: str, k: int) -> sp.Expr:
    """The coefficient of epsilon**k in the first pseudo-score's mean, given the start and at the estimator's limit."""
    scores = Scores(model.process, tuple({"t": model.theta, "s": s}[letter] for letter in estimated), 1, "divisors")
    moments, means = scores.pseudo(Moment(1)), Formulas(model.process)
    of_pseudo_likelihood(scores, moments, means)  # it finds the bias
    return means.value(moments.forward[0].terms[2 * k].expression)


def _score_slope(model: Model, form: sp.Expr) -> Sides:
    """G1' is the derivative of the drift's score in x1."""
    first = small_time(model.process).log_density(2).terms[1]
    return model.meaning(form.diff(X)), first.diff(U).diff(model.theta).expression


def _wrong_interval(model: Model) -> sp.Expr:
    """The limit of the estimate of s, less s, from the leading term of its score."""
    step, limit = small_time(model.process), sp.Dummy()
    assumed = step.log_density(1, OMEGA).map(lambda term: step.ring.enter(term.expression.subs(s, limit)))
    objective = step.expectation(assumed, Moment).terms[0].expression - sp.log(limit) / 2
    return sp.solve(objective.diff(limit), limit)[0] - s


def _assuming(matrix: str, k: int) -> Callable[[Model], sp.Expr]:
    return lambda model: getattr(model.series("pfml", "t", 1, OMEGA), matrix)[0].coeff(EPSILON, k)


_FIML, _IOML = sp.symbols("V_FIML V_IOML")
_S0, _T1, _D1 = sp.symbols("S_theta_0 T_theta D_theta")
_Q_WRONG = (m - OMEGA) * (mu * a + s * a1 / 2) / s
_APPENDIX = {  # its D, S and T
    _D1: -OMEGA / s * W,
    _S0: m / s * W,
    _T1: 4 * E(_Q_WRONG * G1) + 2 / m * Resolvent(_Q_WRONG, _Q_WRONG),
}
_MIXED = (2 * m**2 + 3 * v) * B - 4 * s * m * T_TS
_EXTRA = s**3 * B * ((m**2 + 3 * v) * B - 4 * s * m * T_TS)
_SECOND = mu.diff(THETA, 2)
_READING = "In the denominator our copy has ∂²μ/∂θ, which we read as a second derivative."


def _scaled_bias(model: Model) -> sp.Expr:
    return _term("bias", "s", "s", 1)(model) * model.term("fiml", "information", "s", "ss", 0)


ENTRIES = [
    _entry(
        "Theorem 4",
        "b_1, and b_2 of (6.1)",
        column(0, _bias(a**2, mu3, a * mu.diff(THETA, 3) * mu4)),
        column(0, _bias(mu1**2, a3, a * mu4)),
        derived=lambda model: column(*(_term("bias", "t", "t", k)(model) for k in (1, 2))),
        remark="Three terms differ. In the last, our copy has ∂⁴μ/∂θ³, which we read as a third derivative.",
    ),
    _entry("Theorem 4", "V_θ^(0)", s / W, derived=_term("variance", "t", "tt", 0)),
    _entry("Theorem 4", "V_θ^(1)", _SPREAD * Moment(2) / W**3, _SPREAD / W**2, derived=_term("variance", "t", "tt", 1)),
    Entry("Theorem 4", "T_θ", _DEFINITIONS[T_T], sides=_within(V_T, T_T, _term("variance", "t", "tt", 1))),
    Entry("Theorem 4", "G_1", sp.Integral(mu, X) / s, _DEFINITIONS[G1], sides=_score_slope),
    _entry(
        "Theorem 4",
        "q_1* of (6.3)",
        -_Q_STAR,
        _Q_STAR,
        derived=lambda model: _conditional_score(model, "t", 2),
        remark="(I.5) has the right sign.",
    ),
    _entry("Theorem 5", "the bias (6.4), over ε", _BIAS_S, derived=_term("bias", "s", "s", 1)),
    _entry("Theorem 5", "V_s^(1)", _FIRST_S, derived=_term("variance", "s", "ss", 1)),
    _entry("Theorem 5", "V_s^(2)", _V_S, derived=_term("variance", "s", "ss", 2)),
    Entry(
        "Theorem 5",
        "T_s, where A r_2 = -q_2",
        _memory(Moment(4) - Moment(2) ** 2),
        _memory(v),
        sides=_within(V_S, T_S, _term("variance", "s", "ss", 2)),
    ),
    _entry("Theorem 5", "q_2 of (6.6)", -_Q2, _Q2, derived=lambda model: _conditional_score(model, "s", 1)),
    _entry("(J.2)", "the bias of s times i_ss^(0), in its first form", -v / m * E(KAPPA), derived=_scaled_bias),
    _entry(
        "(J.2)",
        "the bias of s times i_ss^(0), in its second form",
        v / (4 * s * m) * E(mu**2),
        -v / (2 * s**2 * m) * E(mu**2),
        derived=_scaled_bias,
        remark="So the bias is negative, as (6.4) has it.",
    ),
    Entry(
        "(6.7)",
        "PFML's V_s^(1)",
        (1 + 3 * v / 2) * _IOML,
        (1 + 3 * v / (2 * m**2)) * _FIML,
        sides=lambda model, form: (
            model.meaning(form).xreplace(
                {name: model.term(e, "variance", "s", "ss", 1) for name, e in ((_FIML, "fiml"), (_IOML, "ioml"))}
            ),
            _term("variance", "s", "ss", 1)(model),
        ),
    ),
    _entry(
        "Theorem 6",
        "the biases (6.8) and (6.4), over ε",
        column(-s * v / (4 * m * W) * C * B, _BIAS_S),
        derived=lambda model: column(*(_term("bias", "ts", entry, 1)(model) for entry in "ts")),
    ),
    _entry(
        "Theorem 6",
        "v_θθ^(0) and v_ss^(1)",
        column(s / W, _FIRST_S),
        derived=lambda model: column(_term("variance", "ts", "tt", 0)(model), _term("variance", "ts", "ss", 1)(model)),
    ),
    _entry(
        "Theorem 6",
        "v_θθ^(1)",
        V_T
        + s**2 * (2 * m**2 + 3 * v) * W * B**2 / (4 * m * W**3)
        + s**2 * v * C * (2 * E(a * _SECOND) * B - W * E(_SECOND.diff(X))) / (2 * m * W**3)
        + s**2 * (T_TT - T_T - 2 * s * m * B * T_TS) / (m * W**2),
        derived=_term("variance", "ts", "tt", 1),
    ),
    _entry(
        "Theorem 6",
        "v_θs^(1)",
        -(s**2) * _MIXED / (2 * m * E(_SECOND**2)),
        -(s**2) * _MIXED / (2 * m * W),
        derived=_term("variance", "ts", "ts", 1),
        remark=_READING,
    ),
    _entry(
        "Theorem 6",
        "v_ss^(2)",
        V_S + 4 * _EXTRA / E(_SECOND**2),
        V_S + _EXTRA / W,
        derived=_term("variance", "ts", "ss", 2),
        remark=_READING,
    ),
    _entry(
        "Theorem 6",
        "q_1 of (6.10)",
        Q_STAR + v * C * (W * a1 - B**2) / (4 * W),
        _Q1,
        derived=lambda model: _conditional_score(model, "ts", 2),
    ),
    _entry(
        "Proposition 6",
        "b_1(ω_0) of (6.12)",
        (m - OMEGA) * s * (2 * E(mu1 * a1) + E(a * mu2)) / (12 * W),
        derived=_assuming("bias", 1),
    ),
    _entry("Proposition 6", "the bias (6.13)", (m / OMEGA - 1) * s, derived=_wrong_interval),
    Entry(
        "Appendix L",
        "V_θ^(0) at the wrong interval",
        (_S0 + _T1) / _D1**2,
        m * (_S0 + _T1) / _D1**2,
        sides=lambda model, form: stacked(
            [
                (model.meaning(side, {**_DEFINITIONS, **_APPENDIX}), _assuming("variance", 0)(model))
                for side in (form, s / W)
            ]
        ),
        remark="It comes to s/E[μ_θ²], as at the right interval.",
    ),
]
