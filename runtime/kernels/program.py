"""A generated formula, traced, with the kernels that are compiled from it on demand."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from lamperti.runtime.kernels import loops
from lamperti.runtime.kernels.derivatives import with_derivatives
from lamperti.runtime.kernels.graph import NODE, PARAMETER, STEP, Graph, Number, Value, fingerprint, ordered
from lamperti.runtime.kernels.lowering import MAX_OPERATIONS
from lamperti.runtime.kernels.machine import Kernel
from lamperti.runtime.threads import compiling

_POINTER, _INDEX = ctypes.c_void_p, ctypes.c_int64
_CHEAP = ("add", "subtract", "multiply", "negative", "abs")


@dataclass(frozen=True)
class Inputs:
    """The arguments that a formula is traced on. With equal steps, dt follows the parameters in memory."""

    x0: Value
    x1: Value
    dt: Value
    s: Value
    parameters: tuple[Value, ...]

    @classmethod
    def new(cls, count: int, *, equal_steps: bool) -> "Inputs":
        graph = Graph()
        x0, x1, dt = (graph.leaf("column", k, STEP) for k in range(3))
        *parameters, common_dt = (graph.leaf("parameter", k, PARAMETER) for k in range(count + 1))
        return cls(x0, x1, common_dt if equal_steps else dt, graph.leaf("node", 0, NODE), tuple(parameters))

    @property
    def allowance(self) -> Value:
        """One more number that is common to all steps, for a program that judges them."""
        return self.dt.graph.leaf("parameter", len(self.parameters) + 1, PARAMETER)

    def new_columns(self, count: int) -> list[Value]:
        """Arguments for a formula that is not of a step."""
        return [self.dt.graph.leaf("column", k, STEP) for k in range(count)]

    @property
    def columns(self) -> list[Value]:
        return [value for value in (self.x0, self.x1, self.dt) if value.op == "column"]


class Program:
    """`roots[0]` is a log density. A kernel of order 1 adds its gradient, and one of order 2 its Hessian."""

    def __init__(self, inputs: Inputs, *roots: Value) -> None:
        self.inputs, self.roots, self.columns = inputs, roots, inputs.columns
        self.integrates = roots[0].phase > 0
        self.sizes = tuple(output_count(len(inputs.parameters), order) for order in range(3))
        self._kernels: dict[object, Kernel] = {}

    def outputs(self, order: int) -> list[Value]:
        return with_derivatives(self.roots[0], self.inputs.parameters, order)

    @cached_property
    def stored(self) -> list[Value]:
        """What `total` reads for each step: data, and costly functions of data alone, computed once for all."""
        costly = {value for value in ordered(self.roots) if value.varies == STEP and not value.phase}
        costly = {value for value in costly if not _is_cheap(value)}
        return [value for value in ordered(self.roots, costly) if value in costly]

    @cached_property
    def has_room_for_hessian(self) -> bool:
        """Judged without making it: each output adds fewer operations than the value has."""
        return len(ordered(self.roots)) * self.sizes[2] < MAX_OPERATIONS

    def each(self, order: int, width: int = loops.PACK) -> Kernel:
        checked = self.sizes[min(order, 1)]

        def build() -> object:
            return loops.each_step(self.outputs(order), self.columns, checked, width)

        return self._kernel(("each", order, width), build, (ctypes.c_double, _POINTER, _INDEX))

    def total(self, order: int, *, plain: bool) -> Kernel:
        """If `plain`, it reads the data themselves in place of what is `stored`."""

        def build() -> object:
            return loops.total(self.outputs(order), self.columns if plain else self.stored)

        return self._kernel(("total", order, plain), build, (_POINTER,))

    def _kernel(self, kind: object, build: Callable[[], object], arguments: Sequence[type]) -> Kernel:
        if kind not in self._kernels:
            with compiling:
                if kind not in self._kernels:
                    roots = [*self.roots, *self.inputs.parameters, *self.columns]
                    key = (type(self).__name__, kind, fingerprint(roots))
                    self._kernels[kind] = Kernel(key, build, _POINTER, _POINTER, _INDEX, _INDEX, *arguments)
        return self._kernels[kind]


class Table(Program):
    """Several functions of any columns, without derivatives. All are zero where the first is undefined."""

    def __init__(self, inputs: Inputs, columns: list[Value], *roots: Number) -> None:
        super().__init__(inputs, *map(inputs.dt.graph.constant, roots))
        self.columns, self.sizes = columns, (len(roots),) * 3

    def outputs(self, order: int) -> list[Value]:
        return list(self.roots)


def output_count(parameters: int, order: int) -> int:
    """Of a log density with its derivatives up to this order."""
    return (1, 1 + parameters, 1 + parameters + parameters * (parameters + 1) // 2)[order]


def _is_cheap(value: Value) -> bool:
    """Cheaper to recompute than to store: arithmetic, unless it gives a stored size its sign."""
    return value.op in _CHEAP and not (value.op == "multiply" and value.args[0].op == "sign")
