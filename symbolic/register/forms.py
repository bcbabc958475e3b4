"""What statements are written with."""

import re
from collections.abc import Mapping
from typing import Any

import sympy as sp

Sides = tuple[sp.Expr, sp.Expr]


def column(*entries: Any) -> sp.ImmutableMatrix:
    return sp.ImmutableMatrix(entries)


def stacked(pairs: list[Sides]) -> Sides:
    """Several comparisons as one."""
    left, right = ([entry for pair in pairs for entry in (pair[i] if pair[i].is_Matrix else [pair[i]])] for i in (0, 1))
    return column(*left), column(*right)


def notation(name: str, shown: str | None = None) -> Any:
    """A function that stands in statements and that a setting spells out. `shown` is LaTeX, with {} for arguments."""

    def latex(self: sp.Function, printer: Any, exp: str | None = None) -> str:
        arguments = map(printer._print, self.args)
        result = re.sub("{}", lambda _: next(arguments), str(shown))
        return result if exp is None else f"{{{result}}}^{{{exp}}}"

    return type(name, (sp.Function,), {"_latex": latex} if shown else {})


def spelled(form: sp.Expr, definitions: Mapping[Any, Any]) -> sp.Expr:
    """With each symbol or notation replaced by its definition, which may use the others."""
    while True:
        new = form.xreplace({key: value for key, value in definitions.items() if isinstance(key, sp.Basic)})
        new = new.replace(lambda node: node.func in definitions, lambda node: definitions[node.func](*node.args))
        if new == form:
            return form
        form = new


def normal_density(x: sp.Expr, variance: sp.Expr = sp.S.One) -> sp.Expr:
    return sp.exp(-(x**2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)


def normal_mean(polynomial: sp.Expr, z: sp.Symbol, variance: sp.Expr = sp.S.One) -> sp.Expr:
    """Of a polynomial in a centred normal z."""
    terms = sp.Poly(polynomial, z).terms()
    return sp.Add(*(c * sp.factorial2(k - 1) * variance ** (k // 2) for (k,), c in terms if k % 2 == 0))
