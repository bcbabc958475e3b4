"""Exact derivatives of a graph, in forward mode. A derivative that is zero costs nothing."""

import math
from collections.abc import Callable, Sequence

from lamperti.runtime import maths
from lamperti.runtime.kernels.graph import Number, Value, ordered

# The slope of each function, from its argument and its result.
_SLOPES: dict[str, Callable[[Value, Value], Number]] = {
    "reciprocal": lambda _, result: -(result * result),
    "abs": lambda a, _: maths.sign(a),
    "sign": lambda *_: 0.0,
    "sqrt": lambda _, result: 0.5 / result,
    "exp": lambda _, result: result,
    "expm1": lambda a, _: maths.exp(a),
    "log": lambda a, _: 1 / a,
    "log1p": lambda a, _: 1 / (1 + a),
    "sin": lambda a, _: maths.cos(a),
    "cos": lambda a, _: -maths.sin(a),
    "asin": lambda a, _: ((1 - a) * (1 + a)) ** -0.5,
    "acos": lambda a, _: -(((1 - a) * (1 + a)) ** -0.5),
    "atan": lambda a, _: 1 / (1 + a * a),
}


def differentiate(outputs: Sequence[Value], parameter: Value) -> list[Value]:
    """In a parameter, or in any other leaf of the graph."""
    graph = parameter.graph
    zero = graph.constant(0.0)
    slopes = {parameter: graph.constant(1.0)}
    for value in ordered(outputs):
        if value.varies & parameter.varies and any(arg in slopes for arg in value.args):
            slope = _chain_rule(value, [slopes.get(arg, zero) for arg in value.args])
            if slope is not zero:
                slopes[value] = slope
    return [slopes.get(output, zero) for output in outputs]


def gradient(output: Value, parameters: Sequence[Value]) -> list[Value]:
    return [differentiate([output], parameter)[0] for parameter in parameters]


def with_derivatives(output: Value, parameters: Sequence[Value], order: int) -> list[Value]:
    """The output; from order 1 its gradient; at order 2 the lower triangle of its Hessian, row by row."""
    first = gradient(output, parameters) if order else []
    rows = [differentiate(first[: i + 1], parameter) for i, parameter in enumerate(parameters) if order == 2]
    return [output, *first, *(entry for row in rows for entry in row)]


def _chain_rule(value: Value, slopes: list[Value]) -> Value:
    op, args, apply = value.op, value.args, value.graph.apply
    if op in ("add", "subtract", "negative", "mean"):
        return apply(op, *slopes)
    if op == "multiply":
        return 2 * args[0] * slopes[0] if args[0] is args[1] else slopes[0] * args[1] + args[0] * slopes[1]
    if op == "running":
        return apply(op, slopes[0], args[1])
    if op == "where":
        only_a_check = args[2].op == "constant" and math.isnan(args[2].number)
        return slopes[1] if only_a_check else apply(op, args[0], slopes[1], slopes[2])
    return slopes[0] * _SLOPES[op](args[0], value)
