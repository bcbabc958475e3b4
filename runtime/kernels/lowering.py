"""Turns a graph into the vector instructions for one pack of steps."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from llvmlite import ir

from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels import elementary
from lamperti.runtime.kernels.graph import NODE, STEP, Value, ordered
from lamperti.runtime.kernels.quadrature import NODE_COUNTS, gauss_rule
from lamperti.runtime.kernels.vectors import DOUBLE, INDEX, Lanes, Vector

MAX_OPERATIONS = 120_000  # each may take 40 bytes of the calling thread's stack
_MANY = 40
_BYTES = ir.IntType(8).as_pointer()

INSTRUCTIONS: dict[str, Callable[..., Vector]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "abs": abs,
    "reciprocal": lambda a: a.lanes.constant(1.0) / a,
    "sqrt": lambda a: a.call("sqrt"),
    "sign": lambda a: (a < 0.0).select(-1.0, 1.0),
    "where": lambda condition, a, b: (condition > 0.0).select(a, b),
    **{name: getattr(elementary, name) for name in ("exp", "expm1", "log", "log1p", "sin", "cos")},
    **{name: partial(elementary.from_libm, name) for name in ("asin", "acos", "atan")},
}


class Lowering:
    """Emits what depends on the parameters alone when it is made, and the rest at each call of `steps`.

    The nodes are a loop, not unrolled, so one compilation serves every quadrature rule. Each phase of the
    graph is one pass over the nodes; what a later pass needs waits in a scratch table with a row per node.
    """

    def __init__(self, lanes: Lanes, outputs: Sequence[Value], columns: Sequence[Value], parameters: ir.Value) -> None:
        self._lanes, self._outputs = lanes, outputs
        values = [value for value in ordered(outputs, set(columns)) if value not in columns]
        if len(values) > MAX_OPERATIONS:
            raise ModelError(
                f"this needs {len(values):,} operations a step, over the limit of {MAX_OPERATIONS:,}; "
                "lower the order, or simplify the model"
            )
        self.passes = max(value.phase for value in outputs)
        self._per_step = [value for value in values if value.varies & (STEP | NODE)]
        self._fixed: dict[Value, Vector] = {}
        for value in values:
            if value.op == "constant":
                self._fixed[value] = lanes.constant(value.number)
            elif value.op == "parameter":
                self._fixed[value] = lanes.broadcast(lanes.item(parameters, int(value.number)))
            elif not value.varies & (STEP | NODE):
                self._fixed[value] = INSTRUCTIONS[value.op](*(self._fixed[arg] for arg in value.args))

        # If the steps use many of those, they wait as scalars: as vectors they would crowd the first-level cache.
        used = [arg for value in self._per_step for arg in value.args if arg.varies and arg in self._fixed]
        used = list(dict.fromkeys(used))
        self._scalars = {value: slot for slot, value in enumerate(used) if len(used) > _MANY}
        self._stack = lanes.builder.alloca(DOUBLE, max(len(self._scalars), 1))
        for value, slot in self._scalars.items():
            first = lanes.builder.extract_element(self._fixed[value].value, INDEX(0))
            lanes.builder.store(first, lanes.offset(self._stack, slot))

        later = [value for value in values if value.varies & NODE]
        kept = [arg for value in later for arg in value.args if arg.varies & NODE and arg.phase < value.phase]
        self._slots = {value: slot for slot, value in enumerate(dict.fromkeys(kept))}
        if self.passes:
            self._allocate()

    def _allocate(self) -> None:
        builder = self._lanes.builder
        rules = [np.concatenate([part.ravel() for part in gauss_rule(count)]) for count in NODE_COUNTS]
        self._rules = self._table("rules", np.concatenate(rules), DOUBLE)
        self._starts = self._table("starts", np.cumsum([0, *map(len, rules)], dtype=np.int64), INDEX)
        self._counts = self._table("counts", np.array(NODE_COUNTS, dtype=np.int64), INDEX)
        self._row = len(self._slots) * self._lanes.count
        self._memory = self._lanes.call("malloc", _BYTES, INDEX(8 * self._row * NODE_COUNTS[-1] + 64))
        aligned = builder.and_(builder.add(builder.ptrtoint(self._memory, INDEX), INDEX(63)), INDEX(-64))
        self._scratch = builder.inttoptr(aligned, DOUBLE.as_pointer())

    def _table(self, name: str, array: np.ndarray, element: ir.Type) -> ir.Value:
        content = ir.Constant(ir.ArrayType(ir.IntType(8), array.nbytes), bytearray(array.tobytes()))
        table = ir.GlobalVariable(self._lanes.builder.module, content.type, name)
        table.initializer, table.global_constant, table.linkage, table.align = content, True, "private", 8
        return self._lanes.builder.bitcast(table, element.as_pointer())

    def release(self) -> None:
        if self.passes:
            self._lanes.call("free", ir.VoidType(), self._memory)

    def steps(self, columns: Mapping[Value, Vector], level: ir.Value) -> list[Vector]:
        """The outputs for the steps in `columns`, by the quadrature rule number `level`."""
        known = {**self._fixed, **columns}
        for phase in range(self.passes + 1):
            for value in self._per_step:
                if value.phase == phase and not value.varies & NODE and value.op != "mean":
                    known[value] = INSTRUCTIONS[value.op](*(self._recall(arg, known) for arg in value.args))
            if phase < self.passes:
                known.update(self._pass(phase, known, level))
        return [known[output] for output in self._outputs]

    def _pass(self, phase: int, known: Mapping[Value, Vector], level: ir.Value) -> dict[Value, Vector]:
        """One loop over the nodes; returns the means that it completes."""
        lanes, builder = self._lanes, self._lanes.builder
        count = lanes.item(self._counts, level)
        nodes = lanes.offset(self._rules, lanes.item(self._starts, level))
        weights = lanes.offset(nodes, count)
        work = [
            v for v in self._per_step if v.phase == phase + (v.op == "mean") and (v.varies & NODE or v.op == "mean")
        ]
        means = [value for value in work if value.op == "mean"]
        partials = [value for value in work if value.op == "running"]

        def at_node(i: ir.Value, *carried: Vector) -> list[Vector]:
            row = self._row_of(i)
            matrix_row = lanes.offset(weights, builder.mul(count, builder.add(i, INDEX(1))))
            here = {**known, **dict(zip(partials, self._partial_integrals(partials, matrix_row, count), strict=True))}
            sums = dict(zip(means, carried, strict=True))
            weight = lanes.broadcast(lanes.item(weights, i))
            for value in work:
                if value.op == "node":
                    here[value] = lanes.broadcast(lanes.item(nodes, i))
                elif value.op != "running":
                    arguments = [self._recall(arg, here) if arg in here else self._kept(arg, row) for arg in value.args]
                    if value.op == "mean":
                        sums[value] = weight * arguments[0] + sums[value]
                    else:
                        here[value] = INSTRUCTIONS[value.op](*arguments)
                if value in self._slots:
                    lanes.store(here[value], row, self._slots[value] * lanes.count)
            return list(sums.values())

        return dict(
            zip(means, lanes.loop(INDEX(0), count, 1, [lanes.constant(0.0)] * len(means), at_node), strict=True)
        )

    def _partial_integrals(self, values: list[Value], matrix_row: ir.Value, count: ir.Value) -> list[Vector]:
        lanes = self._lanes

        def add_node(j: ir.Value, *sums: Vector) -> list[Vector]:
            weight, row = lanes.broadcast(lanes.item(matrix_row, j)), self._row_of(j)
            return [weight * self._kept(v.args[0], row) + total for v, total in zip(values, sums, strict=True)]

        return lanes.loop(INDEX(0), count, 1, [lanes.constant(0.0)] * len(values), add_node) if values else []

    def _recall(self, value: Value, known: Mapping[Value, Vector]) -> Vector:
        if value in self._scalars:
            return self._lanes.broadcast(self._lanes.item(self._stack, self._scalars[value]))
        return known[value]

    def _row_of(self, node: ir.Value) -> ir.Value:
        return self._lanes.offset(self._scratch, self._lanes.builder.mul(node, INDEX(self._row)))

    def _kept(self, value: Value, row: ir.Value) -> Vector:
        return self._lanes.load(row, self._slots[value] * self._lanes.count)
