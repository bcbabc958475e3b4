"""Arrays of FLINT's multiple-precision numbers on Gauss panels, and the way between them and sympy."""

import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy as sp
from flint import arb, arb_mat, fmpq

from lamperti.symbolic.errors import FormulaError

BITS = 192
DIGITS = 40  # that sympy carries the results on with
_NODES = 32

Values = Any  # an array of arb numbers, a row for each node and a column for each panel


class Rule(NamedTuple):
    """On (-1, 1)."""

    nodes: Values
    weights: Values
    running: arb_mat  # takes values to their integrals up to each node
    tail: arb_mat  # takes values to their last two Legendre coefficients


def as_float(number: arb) -> sp.Float:
    return sp.Float(mpmath.libmp.from_man_exp(*map(int, number.mid().man_exp())), DIGITS)


@lru_cache(maxsize=1024)
def as_fraction(number: sp.Expr) -> fmpq:
    exact = number if number.is_Rational else sp.Rational(number.evalf(DIGITS))
    return fmpq(exact.p, exact.q)


def values_of(f: sp.Expr, known: dict[sp.Expr, Values]) -> Values:
    """`known` holds the variables' values, and keeps those of the powers and the functions for later calls."""
    if f not in known:
        if f.is_number:
            return arb(as_fraction(f))
        if f.is_Pow and f.exp.is_Integer:
            known[f] = values_of(f.base, known) ** int(f.exp)
        elif f.is_Add or f.is_Mul or f.is_Pow:
            first, *rest = (values_of(argument, known) for argument in f.args)
            return sum(rest, first) if f.is_Add else math.prod(rest, start=first) if f.is_Mul else first ** rest[0]
        else:
            name = {sp.Abs: "__abs__", sp.sign: "sgn"}.get(f.func, type(f).__name__)
            if len(f.args) != 1 or not hasattr(arb, name):
                raise FormulaError(
                    f"cannot take a stationary mean of {f}; write it with the functions that models have"
                )
            known[f] = np.frompyfunc(getattr(arb, name), 1, 1)(values_of(f.args[0], known))
    return known[f]


midpoints = np.frompyfunc(arb.mid, 1, 1)


def times(matrix: arb_mat, values: Values) -> Values:
    product = matrix * arb_mat(values.reshape(_NODES, -1).tolist())
    return midpoints(np.array(product.tolist(), dtype=object).reshape(-1, *values.shape[1:]))


@cache
def gauss_rule(bits: int) -> Rule:
    """`bits` must be the working precision."""
    nodes, weights = zip(*(arb.legendre_p_root(_NODES, k, weight=True) for k in reversed(range(_NODES))), strict=True)
    legendre = [[node.legendre_p(n) for node in nodes] for n in range(_NODES + 1)]
    analysis = [[(n + 0.5) * w * p for w, p in zip(weights, legendre[n], strict=True)] for n in range(_NODES)]
    integrals = [
        [(legendre[n + 1][i] - legendre[n - 1][i]) / (2 * n + 1) if n else node + 1 for n in range(_NODES)]
        for i, node in enumerate(nodes)
    ]
    return Rule(np.array(nodes), np.array(weights), arb_mat(integrals) * arb_mat(analysis), arb_mat(analysis[-2:]))
