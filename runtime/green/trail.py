"""The kernel that sweeps both solutions along a line, and joins them into the Green's function of each step."""

import ctypes
from functools import cache

from llvmlite import ir

from lamperti.runtime.green.sweep import Complex, Row, outermost, paired, through
from lamperti.runtime.kernels import elementary
from lamperti.runtime.kernels.loops import PACK, new_kernel
from lamperti.runtime.kernels.machine import Kernel
from lamperti.runtime.kernels.vectors import DOUBLE, INDEX, Vector

# A solution is a complex number times the exponential of a real one, its scale. These many packs are kept:
AFTER_A_CELL = 5  # the solution, its derivative, and their scale
AT_A_POINT = 5  # the solution, the other one over their Wronskian, and the scale


@cache
def kernel() -> Kernel:
    """kernel(cells, stride, masses, layout, after, steps, nodes, passed, reached, green): see `Line.sweep`."""
    return Kernel("trail", _build, ctypes.c_void_p, ctypes.c_int64, *[ctypes.c_void_p] * 8)


def _build() -> ir.Module:
    array, indices = DOUBLE.as_pointer(), INDEX.as_pointer()
    lanes, arguments = new_kernel(ir.FunctionType(INDEX, [array, INDEX, array, *[indices] * 3, *[array] * 4]), PACK)
    cells, stride, masses, layout, after, steps, nodes, passed, reached, green = arguments
    builder = lanes.builder
    *bounds, point_count, step_count, packs = (lanes.item(layout, k) for k in range(6))

    def twice(i: ir.Value, k: int) -> ir.Value:
        return builder.add(builder.add(i, i), INDEX(k))

    def pack(r: ir.Value) -> list[Vector]:
        s = Row(lanes, nodes, r, 2).complex(0)

        def advance(i: ir.Value, *state: Vector) -> list[Vector]:
            return [*through(cells, stride, i, s, state[:4]), state[4] + lanes.broadcast(lanes.item(cells, i))]

        def whole(i: ir.Value, *state: Vector) -> list[Vector]:
            *parts, scale = advance(i, *state)
            size = abs(parts[0]) + abs(parts[1])
            size = (size > 0.0).select(size, 1.0)
            shrink = lanes.constant(1.0) / size
            kept = [*(part * shrink for part in parts), scale + elementary.log(size)]
            Row(lanes, passed, i, AFTER_A_CELL).store(*kept)
            return kept

        def point(i: ir.Value) -> list[Vector]:
            states = []
            for way in (0, 1):
                before = Row(lanes, passed, lanes.item(after, twice(i, way)), AFTER_A_CELL)
                states.append(advance(builder.add(bounds[2], twice(i, way)), *map(before.real, range(AFTER_A_CELL))))
            u, du, v, dv = paired(states[0][:4] + states[1][:4])
            inverse = Complex(lanes.constant(1.0), lanes.constant(0.0)) / (du * v - dv * u)
            for way, (own, other) in enumerate(((u, v), (v, u))):
                Row(lanes, reached, twice(i, way), AT_A_POINT).store(*own, *other * inverse, states[way][4])
            return []

        def step(i: ir.Value) -> list[Vector]:
            start, end = (Row(lanes, reached, lanes.item(steps, twice(i, k)), AT_A_POINT) for k in (0, 1))
            value = (start.complex(0) * end.complex(2)).scaled(elementary.exp(start.real(4) - end.real(4)))
            Row(lanes, green, builder.add(builder.mul(i, packs), r), 2).store(*value)
            return []

        for way in (0, 1):
            first = [*outermost(lanes.item(masses, way), s), lanes.constant(0.0)]
            lanes.loop(bounds[way], bounds[way + 1], 1, first, whole)
        lanes.loop(INDEX(0), point_count, 1, [], point)
        lanes.loop(INDEX(0), step_count, 1, [], step)
        return []

    lanes.loop(INDEX(0), packs, 1, [], pack)
    builder.ret(INDEX(0))
    return builder.module
