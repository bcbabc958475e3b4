"""Examples 4.1 to 4.5: the integrands of Theorem 4.1, and the covariances of Theorem 4.3."""

from typing import Any

import sympy as sp

from lamperti.symbolic.register.entry import Entry
from lamperti.symbolic.register.forms import column
from lamperti.symbolic.register.jeong_park.setting import A1, A2, B1, B2, BM, CEV, NLD, OU, SR, Model
from lamperti.symbolic.sampling.notation import E
from lamperti.symbolic.symbols import X
from lamperti.symbolic.theory.generic import BETA
from lamperti.symbolic.theory.process import Process

_KINDS = {"α": "drift", "β": "diffusion"}


def _information(model: Model, kind: str) -> sp.Matrix:
    """The integrand of the matrix that Theorem 4.1 inverts."""
    terms = model.limits().leading_terms
    return -terms.drift_hessian if kind == "α" else -terms.diffusion_hessian / 2


def _integrands(
    label: str, example: Process, kind: str, factor: Any, vector: list[Any], *matrices: list[list[Any]]
) -> Entry:
    """The paper writes the error as factor * inverse(integral of a matrix) * integral of a vector."""
    forms = [
        sp.ImmutableMatrix.hstack(sp.ImmutableMatrix(matrix) / factor**2, column(*vector) / factor)
        for matrix in matrices
    ]

    def derived(model: Model) -> sp.Matrix:
        return sp.Matrix.hstack(
            _information(model, kind), getattr(model.limits().leading_terms, f"{_KINDS[kind]}_score")
        )

    return Entry(
        label,
        f"the integrands for {kind}: the matrix, and beside it the vector",
        *forms,
        derived=derived,
        example=example,
    )


def _covariance(label: str, example: Process, kind: str, *forms: Any, remark: str = "") -> Entry:
    def derived(model: Model) -> sp.Matrix:
        return _information(model, kind).applyfunc(E).inv("ADJ") / (1 if kind == "α" else 2)

    matrices = (sp.ImmutableMatrix(form if isinstance(form, sp.MatrixBase | list) else [form]) for form in forms)
    return Entry(label, f"the limit covariance for {kind}", *matrices, derived=derived, example=example, remark=remark)


def _precision(
    label: str, example: Process, kind: str, factor: sp.Expr, *matrices: list[list[Any]], remark: str = ""
) -> Entry:
    """The paper writes the covariance as factor * inverse(matrix)."""

    def derived(model: Model) -> sp.Matrix:
        return _information(model, kind).applyfunc(E) * factor * (1 if kind == "α" else 2)

    subject = f"the matrix whose inverse, times {factor}, is the limit covariance for {kind}"
    return Entry(label, subject, *map(sp.ImmutableMatrix, matrices), derived=derived, example=example, remark=remark)


_POWERS = [[X ** (-2 * B2), X ** (1 - 2 * B2)], [X ** (1 - 2 * B2), X ** (2 - 2 * B2)]]
_LOGS = [[sp.S.One, B1 * sp.log(X)], [B1 * sp.log(X), B1**2 * sp.log(X) ** 2]]
_S = B1 + B2 * X
_LOW = 2 * A2 / (BETA**2 - 2 * A1)

ENTRIES = [
    _covariance("Example 4.1", BM, "α", BETA**2),
    _covariance("Example 4.1", BM, "β", BETA**2 / 2),
    _integrands("Example 4.2", OU, "α", BETA, [1, X], [[1, X], [X, X**2]]),
    _covariance("Example 4.2", OU, "α", [[BETA**2 - 2 * A1**2 / A2, -2 * A1], [-2 * A1, -2 * A2]]),
    _covariance("Example 4.2", OU, "β", BETA**2 / 2),
    _integrands(
        "Example 4.3", SR, "α", BETA, [1 / sp.sqrt(X), sp.sqrt(X)], [[1 / X, X], [X, X**2]], [[1 / X, 1], [1, X]]
    ),
    _precision(
        "Example 4.3",
        SR,
        "α",
        BETA**2,
        [[_LOW, -A1 / A2], [-A1 / A2, A1 * (2 * A1 + BETA**2) / (2 * A2**2)]],
        [[_LOW, 1], [1, -A1 / A2]],
        remark="It needs 2α₁ > β².",
    ),
    _covariance("Example 4.3", SR, "β", BETA**2 / 2),
    _integrands("Example 4.4", CEV, "α", B1, [X**-B2, X ** (1 - B2)], _POWERS),
    _integrands("Example 4.4", CEV, "β", B1, [1, B1 * sp.log(X)], _LOGS),
    _precision("Example 4.4", CEV, "α", B1**2, [list(map(E, row)) for row in _POWERS]),
    _precision("Example 4.4", CEV, "β", B1**2 / 2, [list(map(E, row)) for row in _LOGS]),
    _integrands(
        "Example 4.5",
        NLD,
        "α",
        1,
        [1 / sp.sqrt(_S), 1 / (X * sp.sqrt(_S))],
        [[1 / _S, 1 / (X * _S)], [1 / (X * _S), 1 / (X**2 * _S)]],
    ),
    _integrands(
        "Example 4.5",
        NLD,
        "β",
        1,
        [1 / (2 * _S), X / (2 * _S)],
        [[1 / (4 * _S**2), X / (4 * _S**2)], [X / (4 * _S**2), X**2 / (4 * _S**2)]],
    ),
    Entry(
        "Example 4.5",
        "the first entry of f_α",
        1 / (X * sp.sqrt(_S)),
        1 / sp.sqrt(_S),
        derived=lambda model: model.limits().leading_terms.drift_score[0],
        example=NLD,
        remark="Our copy has one entry, which is the right second one.",
    ),
    Entry(
        "Example 4.5",
        "what divides μ_α μ_α' in the function that must be integrable",
        sp.sqrt(_S),
        _S,
        derived=lambda model: model.process.drift.diff(A1) ** 2 / _information(model, "α")[0],
        example=NLD,
        remark="Likewise for σ_β σ_β'.",
    ),
]
