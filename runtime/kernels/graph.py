"""The graph of operations that a generated formula leaves behind when it is called on `Value`s."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

# What a value varies with. It decides where the value is computed: once a call, a step or a quadrature node.
PARAMETER, STEP, NODE = 1, 2, 4

_NUMPY: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "negative": np.negative,
    "reciprocal": np.reciprocal,
    "sign": lambda a: np.where(a < 0, -1.0, 1.0),
    "where": lambda condition, a, b: np.where(condition > 0, a, b),
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "expm1", "log", "log1p", "sin", "cos")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan")},
}


class Value:
    """One operation. `phase` counts the passes over the quadrature nodes that must come before it."""

    __slots__ = ("args", "graph", "number", "op", "phase", "varies")

    def __init__(self, graph: Graph, op: str, args: tuple[Value, ...], number: float, varies: int) -> None:
        self.graph, self.op, self.args, self.number = graph, op, args, number
        self.varies, self.phase = varies, 0
        for arg in args:
            self.varies |= arg.varies
            self.phase = max(self.phase, arg.phase)
        if op in ("mean", "running"):
            self.phase += 1
            self.varies = self.varies | STEP if op == "running" else self.varies & ~NODE | STEP

    def __add__(self, other: Number) -> Value:
        return self.graph.apply("add", self, other)

    def __sub__(self, other: Number) -> Value:
        return self.graph.apply("subtract", self, other)

    def __rsub__(self, other: Number) -> Value:
        return self.graph.apply("subtract", other, self)

    def __mul__(self, other: Number) -> Value:
        return self.graph.apply("multiply", self, other)

    # Divisions are slow, and a formula and its derivatives divide by the same few things.
    def __truediv__(self, other: Number) -> Value:
        return self * self.graph.apply("reciprocal", other)

    def __rtruediv__(self, other: Number) -> Value:
        return self.graph.apply("reciprocal", self) * other

    def __neg__(self) -> Value:
        return self.graph.apply("negative", self)

    def __abs__(self) -> Value:
        return self.graph.apply("abs", self)

    def __pow__(self, exponent: float) -> Value:
        """A whole or half-whole power."""
        if exponent % 1:
            return self.graph.apply("sqrt", self) ** round(2 * exponent)
        if exponent < 0:
            return (1 / self) ** -exponent
        if exponent <= 1:
            return self if exponent else self.graph.constant(1.0)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    __radd__, __rmul__ = __add__, __mul__

    def equals(self, number: float) -> bool:
        return self.op == "constant" and self.number == number


Number = Value | float


class Graph:
    """Makes values, each distinct operation once."""

    def __init__(self) -> None:
        self._values: dict[object, Value] = {}

    def leaf(self, op: str, index: int, varies: int) -> Value:
        return self._values.setdefault((op, index), Value(self, op, (), index, varies))

    def constant(self, number: Number) -> Value:
        if isinstance(number, Value):
            return number
        key = float(number).hex()
        return self._values.get(key) or self._values.setdefault(key, Value(self, "constant", (), float(number), 0))

    def apply(self, op: str, *numbers: Number) -> Value:
        args = tuple(map(self.constant, numbers))
        if known := self._values.get((op, args)) or _simplified(op, args):
            return known
        if op in _NUMPY and not any(arg.varies for arg in args):
            return self.constant(fold(op, *(arg.number for arg in args)))
        value = self._values[op, args] = Value(self, op, args, math.nan, 0)
        if op in ("add", "multiply"):
            self._values[op, args[::-1]] = value
        return value


def _simplified(op: str, args: tuple[Value, ...]) -> Value | None:
    a, b = args[0], args[-1]
    if op == "multiply":
        for factor, other in ((a, b), (b, a)):
            if factor.op == "constant" and factor.number in (0, 1, -1):
                return factor if factor.number == 0 else other if factor.number == 1 else -other
    elif op == "log" and a.op == "add" and any(term.equals(1) for term in a.args):
        return a.graph.apply("log1p", a.args[a.args[0].equals(1)])
    elif op in ("add", "subtract"):
        if b.equals(0) or a.equals(0):
            return a if b.equals(0) else b if op == "add" else -b
    elif (op, a.op) in (("log", "exp"), ("negative", "negative"), ("reciprocal", "reciprocal")):
        return a.args[0]
    elif op == "where" and (args[1] is b or a.op == "constant"):
        return args[1] if a.number > 0 else b
    elif op in ("mean", "running") and not a.varies & NODE:
        return a if op == "mean" else a * b
    return None


def fold(op: str, *numbers: float) -> float:
    with np.errstate(all="ignore"):
        return float(_NUMPY[op](*map(np.float64, numbers)))


def ordered(outputs: Iterable[Value], given: Container[Value] = ()) -> list[Value]:
    """All that the outputs need, each value after its arguments; the search stops at the `given` ones."""
    done: dict[Value, None] = {}
    stack = [(output, False) for output in outputs][::-1]
    while stack:
        value, ready = stack.pop()
        if ready or value in given:
            done[value] = None
        elif value not in done:
            stack.append((value, True))
            stack += [(arg, False) for arg in value.args[::-1] if arg not in done]
    return list(done)


@lru_cache(maxsize=4096)
def needs(value: Value) -> list[Value]:
    """`ordered`, for one value that is asked for again and again."""
    return ordered([value])


class Tape:
    """A graph that has no integrals, laid out to run on NumPy, for work that is not worth compiling."""

    def __init__(self, outputs: Sequence[Value], inputs: Sequence[Value]) -> None:
        needed = [value for value in ordered(outputs, set(inputs)) if value not in inputs]
        constants, steps = ([value for value in needed if bool(value.args) == kind] for kind in (False, True))
        slot = {value: i for i, value in enumerate([*inputs, *constants, *steps])}
        self._constants = [np.float64(value.number) for value in constants]
        self._steps = [(_NUMPY[value.op], [slot[arg] for arg in value.args]) for value in steps]
        self._outputs = [slot[value] for value in outputs]

    def __call__(self, *arguments: Any) -> list[Any]:
        results = [*arguments, *self._constants]
        with np.errstate(all="ignore"):
            for function, slots in self._steps:
                results.append(function(*[results[i] for i in slots]))
        return [results[i] for i in self._outputs]


_tape = lru_cache(maxsize=512)(Tape)


def evaluate(outputs: Iterable[Value], inputs: Mapping[Value, Any]) -> list[Any]:
    return _tape(tuple(outputs), tuple(inputs))(*inputs.values())


def fingerprint(outputs: list[Value]) -> str:
    """Equal for graphs that do the same operations in the same order."""
    index = {value: i for i, value in enumerate(ordered(outputs))}
    lines = [(value.op, value.number, value.varies, [index[arg] for arg in value.args]) for value in index]
    return hashlib.sha256(repr((lines, [index[output] for output in outputs])).encode()).hexdigest()
