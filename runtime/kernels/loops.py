"""The two loops over data that every kernel is one of, as LLVM modules.

The first output of a graph is a log density, or another value that is finite wherever the rest are defined.
`columns` is a table of pointers to the arrays that the graph reads, and `parameters` points to the numbers common to
all steps.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.kernels.lowering import Lowering
from lamperti.runtime.kernels.quadrature import NODE_COUNTS
from lamperti.runtime.kernels.vectors import DOUBLE, INDEX, Lanes, Vector

PACK = 8  # steps that go through a kernel together
_ARRAY = DOUBLE.as_pointer()
_TABLE = _ARRAY.as_pointer()
_FLAGS = ir.IntType(8).as_pointer()
_EACH = ir.FunctionType(INDEX, [_ARRAY, _TABLE, INDEX, INDEX, DOUBLE, _ARRAY, INDEX])
_TOTAL = ir.FunctionType(INDEX, [_ARRAY, INDEX.as_pointer(), INDEX, INDEX, _ARRAY])


def each_step(outputs: Sequence[Value], columns: Sequence[Value], checked: int, width: int = PACK) -> ir.Module:
    """kernel(parameters, columns, start, stop, tolerance, out, stride), for stop - start >= width.

    Writes output k of step i to out[k*stride + i], unless out is null: -inf and zeros where the density is
    undefined. Each pack goes through finer rules until two agree on the first `checked` outputs. Returns the
    number of the coarser of these for the last pack, or -1 if any step is undefined.
    """
    lanes, (parameters, table, start, stop, tolerance, out, stride) = new_kernel(_EACH, width)
    builder = lanes.builder
    lowering = Lowering(lanes, outputs, columns, parameters)
    arrays = [lanes.item(table, k) for k in range(len(columns))]
    last = builder.sub(stop, INDEX(width))
    finest = INDEX(len(NODE_COUNTS) - 1)

    def pack(i: ir.Value, before: ir.Value) -> list[ir.Value]:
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
        sound = builder.and_(defined.reduce("and"), builder.icmp_signed(">=", before, INDEX(0)))
        return [builder.select(sound, enough, INDEX(-1))]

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


class Frame(NamedTuple):
    """What a summing kernel needs of a series, as addresses. It reads them from a table, which is quicker to pass."""

    columns: Any
    readable: Any  # the columns' length; no address
    edges: Any  # of the runs
    counted: Any  # a byte for each step, which is zero if the step is to be left out
    probes: Any  # a pack for each run, as a table of columns
    settle: Any  # a kernel of `each_step`; a run gets the rule that this needs for the run's probes
    judge: Any  # another, or null


def total(outputs: Sequence[Value], columns: Sequence[Value]) -> ir.Module:
    """kernel(parameters, frame, start, stop, out), where the quadrature's tolerance stands before the parameters.

    Writes to `out` the outputs' sums over the runs from start to stop. But if the judge is undefined for a probe of
    those runs, it returns -1 instead.
    """
    lanes, (numbers, table, start, stop, out) = new_kernel(_TOTAL, PACK)
    builder, parameters, tolerance = lanes.builder, lanes.offset(numbers, 1), lanes.item(numbers, 0)
    kinds = Frame(_TABLE, INDEX, INDEX.as_pointer(), _FLAGS, _TABLE, _EACH.as_pointer(), _EACH.as_pointer())
    frame = Frame(*(lanes.item(builder.bitcast(table, kind.as_pointer()), k) for k, kind in enumerate(kinds)))
    lowering = Lowering(lanes, outputs, columns, parameters)
    arrays = [lanes.item(frame.columns, k) for k in range(len(columns))]
    last = builder.sub(frame.readable, INDEX(PACK))

    def on_probes(kernel: ir.Value, *runs: ir.Value) -> ir.Value:
        span = [builder.mul(run, INDEX(PACK)) for run in runs]
        return builder.call(kernel, [parameters, frame.probes, *span, tolerance, _ARRAY(None), INDEX(0)])

    with builder.if_then(builder.icmp_unsigned("!=", frame.judge, kinds.judge(None))):
        refused = builder.icmp_signed("<", on_probes(frame.judge, start, stop), INDEX(0))
        with builder.if_then(refused):
            lowering.release()
            builder.ret(INDEX(-1))

    def run(r: ir.Value, *sums: Vector) -> list[Vector]:
        level, following = INDEX(0), builder.add(r, INDEX(1))
        if lowering.passes:
            level = on_probes(frame.settle, r, following)
            undefined = builder.icmp_signed("<", level, INDEX(0))
            level = builder.select(undefined, INDEX(0), level)
            sums = (lanes.broadcast(undefined).select(math.nan, sums[0]), *sums[1:])
        end = lanes.item(frame.edges, following)

        def pack(fresh: ir.Value, *sums: Vector) -> list[Vector]:
            i = builder.select(builder.icmp_signed("<", fresh, last), fresh, last)
            inputs = {column: lanes.load(array, i) for column, array in zip(columns, arrays, strict=True)}
            values, places = lowering.steps(inputs, level), lanes.indices(i)
            inside = ~(places < lanes.broadcast(fresh)) & (places < lanes.broadcast(end))
            inside = inside & (lanes.load(frame.counted, i) > 0)
            return [so_far + inside.select(value, 0.0) for so_far, value in zip(sums, values, strict=True)]

        return lanes.loop(lanes.item(frame.edges, r), end, PACK, sums, pack)

    for k, vector in enumerate(lanes.loop(start, stop, 1, [lanes.constant(0.0)] * len(outputs), run)):
        builder.store(vector.reduce("fadd"), lanes.offset(out, k))
    lowering.release()
    builder.ret(INDEX(0))
    return builder.module


def new_kernel(signature: ir.FunctionType, width: int) -> tuple[Lanes, tuple[ir.Argument, ...]]:
    function = ir.Function(ir.Module(), signature, "kernel")
    function.attributes.add("nounwind")
    function.attributes.alignstack = 64  # or else half of all spilled vectors straddle two cache lines
    return Lanes(ir.IRBuilder(function.append_basic_block()), width), function.args
