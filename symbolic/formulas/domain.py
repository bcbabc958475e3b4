"""Finds the open interval on which a model lives.

Its ends are among the points, free of parameters, where a formula stops being defined or the diffusion
vanishes. An end that moves with a parameter is left to the likelihood, which is -inf beyond it.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import sympy as sp
from numpy.polynomial import Polynomial

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.parser import evaluate
from lamperti.symbolic.symbols import X

Interval = tuple[float, float]
LINE, HALF_LINE = (-math.inf, math.inf), (0.0, math.inf)

_MAX_DEGREE = 12
_LIMITS = {sp.log: [0], sp.asin: [-1, 1], sp.acos: [-1, 1], sp.atanh: [-1, 1], sp.acosh: [1]}
_LIMITS[sp.tan] = [-sp.pi / 2, sp.pi / 2]
_ZEROS = {sp.log: [1], sp.acos: [1], sp.acosh: [1], sp.cos: _LIMITS[sp.tan], sp.exp: [], sp.cosh: []}
_ZEROS[sp.sin] = [-sp.pi, 0, sp.pi]


def infer_domain(drift: sp.Expr, diffusion: sp.Expr) -> Interval:
    pieces = _pieces(LINE, drift, diffusion)
    pieces = [piece for piece in pieces if _defined(drift, piece) and _defined(diffusion, piece)]
    pieces = [piece for piece in pieces if _sign(diffusion, _inside(piece)) > 0] or pieces
    if len(pieces) > 1:  # the conventional choices: the positive side of zero, or the period around it
        around_zero = [(lo, hi) for lo, hi in pieces if -math.inf < lo < 0 < hi < math.inf]
        pieces = [piece for piece in pieces if piece[0] == 0] or around_zero or pieces
    if not pieces:
        raise FormulaError("the drift and the diffusion are nowhere both defined; check their roots and logs")
    if len(pieces) > 1:
        options = " or ".join(f"({lo:g}, {hi:g})" for lo, hi in pieces)
        raise FormulaError(f"the formulas do not settle the domain: it may be {options}; give domain=(lo, hi)")
    return pieces[0]


def check_domain(drift: sp.Expr, diffusion: sp.Expr, domain: Interval) -> None:
    for piece in _pieces(domain, drift, diffusion):
        for role, formula in (("drift", drift), ("diffusion", diffusion)):
            if not _defined(formula, piece):
                raise FormulaError(
                    f"the {role} is not defined at x = {_inside(piece):g}, inside the domain "
                    f"({domain[0]:g}, {domain[1]:g}); narrow the domain, or leave it to be inferred"
                )


def finite_ends(domain: Interval) -> list[tuple[int, sp.Rational]]:
    """Each with the sign of x - end inside the domain."""
    return [(side, sp.Rational(end)) for side, end in zip((1, -1), domain, strict=True) if math.isfinite(end)]


def _pieces(whole: Interval, drift: sp.Expr, diffusion: sp.Expr) -> list[Interval]:
    cuts = {*_edges(drift), *_edges(diffusion), *_solutions(diffusion, 0.0)}
    return list(pairwise([whole[0], *sorted(cut for cut in cuts if whole[0] < cut < whole[1]), whole[1]]))


def _inside(piece: Interval) -> float:
    lo, hi = piece
    if math.isinf(lo):
        return 0.5 if math.isinf(hi) else hi - max(0.5, abs(hi))
    return lo + max(0.5, abs(lo)) if math.isinf(hi) else (lo + hi) / 2


def _needs_positive_base(node: sp.Expr) -> bool:
    return bool(node.is_Pow and not node.exp.is_Integer)


def _edges(formula: sp.Expr) -> Iterator[float]:
    for node in sp.preorder_traversal(formula):
        if _needs_positive_base(node) or (node.is_Pow and node.exp < 0):
            yield from _solutions(node.base, 0.0)
        for limit in _LIMITS.get(node.func, ()):
            yield from _solutions(node.args[0], float(limit))


def _defined(formula: sp.Expr, piece: Interval) -> bool:
    x = _inside(piece)
    for node in sp.preorder_traversal(formula):
        if _needs_positive_base(node) or node.func is sp.log:
            # Of a product with parameters, such as a*x, the sign is theirs to settle.
            if node.args[0].free_symbols == {X} and evaluate(node.args[0], x) < 0:
                return False
        elif node.func in _LIMITS and node.free_symbols == {X}:
            argument = evaluate(node.args[0], x)
            if math.isfinite(argument) and math.isnan(evaluate(node, x)):
                return False
    return True


def _sign(expression: sp.Expr, x: float) -> float:
    """The sign at x, with every factor that has a parameter taken as positive."""
    if expression.free_symbols <= {X}:
        return -1.0 if evaluate(expression, x) < 0 else 1.0
    if expression.is_Mul:
        return math.prod(_sign(factor, x) for factor in expression.args)
    return 1.0


def _solutions(expression: sp.Expr, level: float) -> Iterator[float]:
    """Points where the expression equals `level` whatever the parameters, as far as they are plain to see."""
    if X not in expression.free_symbols:
        return
    if level == 0 and expression.is_Mul:
        for factor in expression.args:
            yield from _solutions(factor, 0.0)
    elif level == 0 and expression.is_Pow:
        yield from _solutions(expression.base, 0.0)
    elif level == 0 and expression.is_Function:
        for zero in _ZEROS.get(expression.func, [0]):
            yield from _solutions(expression.args[0], float(zero))
    elif (polynomial := _polynomial(expression)) is not None:
        for root in (polynomial - level).trim().roots().astype(complex).tolist():
            if abs(root.imag) <= 1e-7 * abs(root):  # a double root comes out split by about 1e-8
                simple = abs(polynomial.deriv()(root.real)) > 1e-5 * np.abs(polynomial.coef[1:].astype(float)).max()
                rounded = float(f"{root.real:.{13 if simple else 7}g}") + 0.0
                yield float(root.real) + 0.0 if polynomial.degree() == 1 else rounded
    elif expression.free_symbols == {X}:
        yield from (x for x in (-1.0, 0.0, 1.0) if evaluate(expression, x) == level)
    elif level == 0 and expression.is_Add:
        yield from set.intersection(*(set(_solutions(term, 0.0)) for term in expression.args))


def _polynomial(expression: sp.Expr) -> Polynomial | None:
    """The expression as a polynomial in x of modest degree and size, if it is one."""
    if not expression.free_symbols:
        return Polynomial([evaluate(expression)])
    if expression == X:
        return Polynomial([0.0, 1.0])
    if expression.is_Pow and expression.exp.is_Integer and 0 < expression.exp <= _MAX_DEGREE:
        parts = [_polynomial(expression.base)] * int(expression.exp)
    elif expression.is_Add or expression.is_Mul:
        parts = [_polynomial(argument) for argument in expression.args]
    else:
        return None
    result = Polynomial([0.0 if expression.is_Add else 1.0])
    for part in parts:
        if part is None:
            return None
        result = result + part if expression.is_Add else result * part
        sizes = np.abs(result.coef[result.coef != 0])
        if result.degree() > _MAX_DEGREE or not np.all((sizes > 1e-100) & (sizes < 1e100)):
            return None
    return result
