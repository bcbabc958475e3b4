"""Section 5: the information of FIML, what IOML loses of it, and their variances."""

from typing import Any

import sympy as sp

from lamperti.symbolic.register.ait_sahalia_mykland.setting import B, Model, W, a, m, mu, s
from lamperti.symbolic.register.entry import Entry
from lamperti.symbolic.register.forms import column
from lamperti.symbolic.sampling.notation import K_CHI, K_DELTA, E, Moment
from lamperti.symbolic.symbols import X

da, dmu = a.diff(X), mu.diff(X)
GAMMA = E(s * da**2 - 2 * a**2 * dmu) / (4 * s)  # j_θθ is this times K_Delta


def _information(entry: str, k: int, *forms: sp.Expr, **more: Any) -> Entry:
    subject = f"i_{entry.replace('t', 'θ')}^({k})"
    return Entry(
        "Theorem 2", subject, *forms, derived=lambda model: model.term("fiml", "information", "ts", entry, k), **more
    )


def _terms(label: str, subject: str, form: sp.Expr, matrix: str, *places: tuple[str, str, str, int]) -> Entry:
    """One value for several coefficients, each given by its estimator, what is estimated, its entry and its power."""

    def sides(model: Model, form: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        found = [model.term(estimator, matrix, estimated, entry, k) for estimator, estimated, entry, k in places]
        values = list(form) if form.is_Matrix else [form] * len(found)
        return model.meaning(column(*values)), column(*found)

    return Entry(label, subject, form, sides=sides)


def _third(middle: sp.Expr) -> sp.Expr:
    return Moment(3) * E(dmu * da**2 / 8 - a**2 * dmu**2 / (12 * s) + middle / 12 - s * a.diff(X, 2) ** 2 / 48)


_I_TT, _I_TS, _I_SS = m * W / s, m * B / (2 * s), 1 / (2 * s**2)
_J_TT, _J_SS = GAMMA * K_DELTA, K_CHI / (4 * s**2)
_JOINT = m * s**2 / 2 * (B / W) ** 2
_C = sp.Symbol("c")


def _second_term(model: Model) -> sp.Expr:
    ioml, fiml = (model.term(estimator, "variance", "ts", "tt", 1) for estimator in ("ioml", "fiml"))
    return ioml - fiml / (1 - K_CHI / 2)


ENTRIES = [
    _information("tt", 1, _I_TT),
    _information("ts", 1, _I_TS),
    _information("ss", 0, _I_SS),
    _information("tt", 3, _third(a * da), _third(a * da * mu.diff(X, 2))),
    _information("ts", 2, Moment(2) * E(dmu * da + a * mu.diff(X, 2) / 2) / (6 * s)),
    _information(
        "ss",
        2,
        Moment(2) * E(mu.diff(X, 3)) / (12 * s),
        remark="Our copy is cut off here, and what is legible is the whole of it.",
    ),
    _terms(
        "Theorem 2",
        "i_θθ^(0), i_θθ^(2), i_θs^(0) and i_ss^(1), which (5.1) leaves out, and i_ss^(0)",
        column(0, 0, 0, 0, _I_SS),
        "information",
        *(("fiml", "ts", entry, k) for entry, k in (("tt", 0), ("tt", 2), ("ts", 0), ("ss", 1), ("ss", 0))),
    ),
    _terms(
        "Theorem 3",
        "j_θθ^(1), j_θθ^(2), j_θs^(0), j_θs^(1) and j_ss^(0)",
        column(0, _J_TT, 0, 0, _J_SS),
        "loss",
        *(("ioml", "ts", entry, k) for entry, k in (("tt", 1), ("tt", 2), ("ts", 0), ("ts", 1), ("ss", 0))),
    ),
    _terms(
        "Corollary 1",
        "FIML's V_s^(1), alone or joint",
        2 * s**2 * m,
        "variance",
        ("fiml", "s", "ss", 1),
        ("fiml", "ts", "ss", 1),
    ),
    _terms(
        "Corollary 1",
        "IOML's",
        2 * s**2 * m / (1 - K_CHI / 2),
        "variance",
        ("ioml", "s", "ss", 1),
        ("ioml", "ts", "ss", 1),
    ),
    _terms(
        "Corollary 2",
        "V_θ^(0) of FIML and IOML, alone or joint",
        s / W,
        "variance",
        *((estimator, estimated, "tt", 0) for estimator in ("fiml", "ioml") for estimated in ("t", "ts")),
    ),
    _terms(
        "Corollary 3",
        "V_θ^(1) of FIML and of IOML",
        column(0, m * _J_TT / _I_TT**2),
        "variance",
        ("fiml", "t", "tt", 1),
        ("ioml", "t", "tt", 1),
    ),
    _terms(
        "Corollary 4",
        "FIML's joint v_θ^(1), both forms of (5.12)",
        column(m * _I_TS**2 / (_I_TT**2 * _I_SS), _JOINT),
        "variance",
        *[("fiml", "ts", "tt", 1)] * 2,
    ),
    _terms(
        "Corollary 4",
        "IOML's, both forms of (5.13)",
        column(
            m * (_I_TS**2 + _J_TT * (_I_SS - _J_SS)) / (_I_TT**2 * (_I_SS - _J_SS)),
            _JOINT / (1 - K_CHI / 2) + m * _J_TT / _I_TT**2,
        ),
        "variance",
        *[("ioml", "ts", "tt", 1)] * 2,
    ),
    Entry(
        "After (5.13)",
        "its second term, where c does not depend on the sampling",
        _C * K_CHI / m,
        _C * K_DELTA / m,
        sides=lambda model, form: (model.meaning(form, {_C: s**2 * GAMMA / W**2}), _second_term(model)),
    ),
]
