"""The value and the exact gradient of a formula of the parameters, at a point."""

import math
from collections.abc import Mapping

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.parser import evaluate, parse
from lamperti.symbolic.symbols import X


def value_and_gradient(text: str, point: Mapping[str, float]) -> tuple[float, NDArray[np.float64], tuple[str, ...]]:
    """And the parameters that it names. NaN where it is undefined."""
    formula, names = parse(text), list(point)
    unknown = [name for name in formula.parameters if name not in point] + ["x"] * formula.expression.has(X)
    if unknown:
        raise FormulaError(f"{text!r} names {unknown[0]!r}, but the parameters are {', '.join(names)}")

    def forward(node: sp.Expr) -> tuple[float, NDArray[np.float64]]:
        if node.is_Symbol:
            return point[node.name], np.eye(len(names))[names.index(node.name)]
        gradient = np.zeros(len(names))
        if node.is_Atom:
            return float(node), gradient
        values, slopes = zip(*map(forward, node.args), strict=True)
        value = evaluate(node.func(*map(sp.Float, values), evaluate=False))
        for i, slope in enumerate(slopes):
            gradient += np.where(slope != 0, _partial(node, i, values, value) * slope, 0.0)
        return value, gradient

    with np.errstate(all="ignore"):
        return *forward(formula.expression), formula.parameters


def _partial(node: sp.Expr, i: int, values: tuple[float, ...], value: float) -> float:
    """In the argument at position i."""
    if node.is_Add:
        return 1.0
    if node.is_Mul:
        return math.prod(values[:i] + values[i + 1 :])
    if node.is_Pow:
        return float(value * np.log(values[0]) if i else values[1] * np.power(values[0], values[1] - 1))
    if isinstance(node, sp.Abs):
        return math.copysign(1.0, values[0]) if values[0] else math.nan
    return evaluate(node.func(X).diff(X), values[0])
