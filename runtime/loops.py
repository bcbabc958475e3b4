"""The two loops over data that every kernel is one of, as LLVM modules.

The first output of a graph is a log density, or another value that is finite wherever the rest are defined.
 `columns` is a table of
pointers to the arrays that the graph reads, and `parameters` points to the numbers common to all steps.
"""

import math
from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from lamperti.runtime.graph import Value
from lamperti.runtime.lowering import Lowering
from lamperti.runtime.quadrature import NODE_COUNTS
from lamperti.runtime.vectors import BIT, DOUBLE, INDEX, Lanes, Vector

PACK = 8  # steps that go through a kernel together
_ARRAY = DOUBLE.as_pointer()
_TABLE = _ARRAY.as_pointer()
_FLAGS = ir.IntType(8).as_pointer()
_EACH = ir.FunctionType(INDEX, [_ARRAY, _TABLE, INDEX, INDEX, DOUBLE, _ARRAY, INDEX])
_TOTAL = ir.FunctionType(
    INDEX, [_ARRAY, _TABLE, INDEX, INDEX, DOUBLE, _ARRAY, INDEX.as_pointer(), _EACH.as_pointer(), _TABLE, _FLAGS]
)


def each_step(outputs: Sequence[Value], columns: Sequence[Value], checked: int, width: int = PACK) -> ir.Module:
    """kernel(parameters, columns, start, stop, tolerance, out, stride), for stop - start >= width.

    Writes output k of step i to out[k*stride + i], unless out is null: -inf and zeros where the density is
    undefined. Each pack goes through finer rules until two agree on the first `checked` outputs. Returns the
    number of the coarser of these for the last pack, or -1 if a step of that pack is undefined.
    """
    lanes, (parameters, table, start, stop, tolerance, out, stride) = new_kernel(_EACH, width)
    builder = lanes.builder
    lowering = Lowering(lanes, outputs, columns, parameters)
    arrays = [lanes.item(table, k) for k in range(len(columns))]
    last = builder.sub(stop, INDEX(width))
    finest = INDEX(len(NODE_COUNTS) - 1)

    def pack(i: ir.Value, _: ir.Value) -> list[ir.Value]:
        i = builder.select(builder.icmp_signed("<", i, last), i, last)  # the final pack overlaps the one before
        inputs = {column: lanes.load(array, i) for column, array in zip(columns, arrays, strict=True)}

        def refine(level: ir.Value, _: ir.Value, *coarse: Vector) -> tuple[ir.Value, list[Any]]:
            fine = lowering.steps(inputs, level)
            agreed = _agree(coarse[:checked], fine[:checked], lanes.broadcast(tolerance))
            again = builder.and_(builder.not_(agreed), builder.icmp_signed("<", level, finest))
            return again, [builder.add(level, INDEX(1)), builder.sub(level, builder.zext(agreed, INDEX)), *fine]

        if lowering.passes:
            _, enough, *values = lanes.repeat([INDEX(0), INDEX(0), *[lanes.constant(math.nan)] * len(outputs)], refine)
        else:
            enough, values = INDEX(0), lowering.steps(inputs, INDEX(0))
        defined = abs(values[0]) < math.inf
        with builder.if_then(builder.icmp_unsigned("!=", out, _ARRAY(None))):
            for k, value in enumerate(values):
                position = builder.add(i, builder.mul(stride, INDEX(k)))
                lanes.store(defined.select(value, 0.0 if k else -math.inf), out, position)
        return [builder.select(defined.reduce("and"), enough, INDEX(-1))]

    (level,) = lanes.loop(start, stop, width, [INDEX(0)], pack)
    lowering.release()
    builder.ret(level)
    return builder.module


def _agree(coarse: Sequence[Vector], fine: Sequence[Vector], tolerance: Vector) -> ir.Value:
    """The log density to an absolute tolerance; derivatives, which have units, relative to their size."""
    lanes = tolerance.lanes
    close = abs(fine[0] - coarse[0]) < tolerance * (abs(fine[0]) * 0.01 + 1.0)
    for old, new in zip(coarse[1:], fine[1:], strict=True):
        size = lanes.broadcast(abs(new).reduce("fmax"))
        close = close & ~(abs(new - old) > size * tolerance * 100.0)
    undefined = ~(abs(fine[0]) < math.inf)
    return (close | undefined).reduce("and")


def total(outputs: Sequence[Value], columns: Sequence[Value]) -> ir.Module:
    """kernel(parameters, columns, start, stop, tolerance, out, edges, settle, probes, counted).

    For each run r from start to stop, writes the outputs' sums over the steps from edges[r] to edges[r + 1]
    to row r of out, leaving out the steps whose byte in `counted` is zero. The run's rule is the one that the
    kernel `settle` needs for pack r of `probes`. The arrays must be readable for a pack past their end.
    """
    lanes, (parameters, table, start, stop, tolerance, out, edges, settle, probes, counted) = new_kernel(_TOTAL, PACK)
    builder = lanes.builder
    lowering = Lowering(lanes, outputs, columns, parameters)
    arrays = [lanes.item(table, k) for k in range(len(columns))]

    def run(r: ir.Value) -> list[ir.Value]:
        level, undefined = INDEX(0), BIT(0)
        if lowering.passes:
            first = builder.mul(r, INDEX(PACK))
            span = [first, builder.add(first, INDEX(PACK))]
            level = builder.call(settle, [parameters, probes, *span, tolerance, _ARRAY(None), INDEX(0)])
            undefined = builder.icmp_signed("<", level, INDEX(0))
            level = builder.select(undefined, INDEX(0), level)
        end = lanes.item(edges, builder.add(r, INDEX(1)))

        def pack(i: ir.Value, *sums: Vector) -> list[Vector]:
            inputs = {column: lanes.load(array, i) for column, array in zip(columns, arrays, strict=True)}
            values = lowering.steps(inputs, level)
            inside = (lanes.indices(i) < lanes.broadcast(end)) & (lanes.load(counted, i) > 0)
            return [so_far + inside.select(value, 0.0) for so_far, value in zip(sums, values, strict=True)]

        sums = lanes.loop(lanes.item(edges, r), end, PACK, [lanes.constant(0.0)] * len(outputs), pack)
        row = lanes.offset(out, builder.mul(r, INDEX(len(outputs))))
        for k, vector in enumerate(sums):
            builder.store(builder.select(undefined, DOUBLE(math.nan), vector.reduce("fadd")), lanes.offset(row, k))
        return []

    lanes.loop(start, stop, 1, [], run)
    lowering.release()
    builder.ret(INDEX(0))
    return builder.module


def new_kernel(signature: ir.FunctionType, width: int) -> tuple[Lanes, tuple[ir.Argument, ...]]:
    function = ir.Function(ir.Module(), signature, "kernel")
    function.attributes.add("nounwind")
    function.attributes.alignstack = 64  # or else half of all spilled vectors straddle two cache lines
    return Lanes(ir.IRBuilder(function.append_basic_block()), width), function.args
