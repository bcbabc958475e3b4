"""The one pass over the data: it puts each step in its cell, and adds up the Chebyshev polynomials there."""

import ctypes
from functools import cached_property, partial

from llvmlite import ir

from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.elementary import ROUNDER
from lamperti.runtime.kernels.graph import fingerprint
from lamperti.runtime.kernels.loops import PACK, new_kernel
from lamperti.runtime.kernels.lowering import Lowering
from lamperti.runtime.kernels.machine import Kernel
from lamperti.runtime.kernels.program import Inputs, Program
from lamperti.runtime.kernels.vectors import DOUBLE, INDEX, Lanes, Vector

PLACES, LENGTHS = 2 * PACK, 12  # polynomials of a cell, in the start of a step and in its length
DURATIONS = 6  # at most
_CELL = ir.IntType(8)
_ARRAY = DOUBLE.as_pointer()
_SIGNATURE = ir.FunctionType(INDEX, [_ARRAY, _ARRAY.as_pointer(), INDEX, INDEX, _ARRAY, _CELL.as_pointer()])


class Moments(Program):
    """kernel(grid, columns, start, stop, sums, cells), for stop - start >= PACK.

    `grid` holds the lowest coordinate, the panels in a unit of it, the numbers of panels and of pieces, the
    durations, and one over the longest step for each duration and panel. Cell 0 takes all that is off the grid.
    """

    def __init__(self, compiled: Compiled, inputs: Inputs) -> None:
        z0, z1 = (compiled.formula("coordinate")(x, *inputs.parameters) for x in (inputs.x0, inputs.x1))
        super().__init__(inputs, z0, z1 - z0)

    @cached_property
    def kernel(self) -> Kernel:
        pointer, index = ctypes.c_void_p, ctypes.c_int64
        key = ("moments", fingerprint([*self.roots, *self.columns]))
        return Kernel(key, self._build, pointer, pointer, index, index, pointer, pointer)

    def _build(self) -> ir.Module:
        lanes, (grid, table, start, stop, sums, cells) = new_kernel(_SIGNATURE, PACK)
        builder, lowering = lanes.builder, Lowering(lanes, self.roots, self.columns, grid)
        arrays = [lanes.item(table, k) for k in range(len(self.columns))]
        low, scale, panels, pieces, *durations = (lanes.broadcast(lanes.item(grid, k)) for k in range(4 + DURATIONS))
        last, stack = builder.sub(stop, INDEX(PACK)), builder.alloca(DOUBLE, LENGTHS * PACK)
        stack.align = 64

        def pack(fresh: ir.Value) -> list[ir.Value]:
            i = builder.select(builder.icmp_signed("<", fresh, last), fresh, last)  # the final pack overlaps
            data = [lanes.load(array, i) for array in arrays]
            z, length = lowering.steps(dict(zip(self.columns, data, strict=True)), INDEX(0))
            panel, t, inside = _located((z - low) * scale, panels)
            if len(data) > 2:
                kind = lanes.constant(-1.0)
                for k, duration in enumerate(durations):
                    kind = data[2].compare("==", duration).select(float(k), kind)
                panel, inside = kind * panels + panel, inside & (kind > -1.0)
            unit = lanes.gather(lanes.offset(grid, 4 + DURATIONS), _whole(inside.select(panel, 0.0)))
            piece, u, within = _located((length * unit + 1.0) * pieces * 0.5, pieces)
            cell = (inside & within).select(panel * pieces + piece + 1.0, 0.0)
            lanes.store(Vector(lanes, builder.trunc(_whole(cell).value, ir.VectorType(_CELL, PACK))), cells, i)
            seen = lanes.indices(i) < lanes.broadcast(fresh)
            _add_products(lanes, t, u, _whole(seen.select(0.0, cell)) * (PLACES * LENGTHS), sums, stack)
            return []

        lanes.loop(start, stop, PACK, [], pack)
        builder.ret(INDEX(0))
        return builder.module


def _located(position: Vector, count: Vector) -> tuple[Vector, Vector, Vector]:
    """The unit interval that holds the position, the place there from -1 to 1, and whether it is among `count`."""
    centred = position - 0.5
    number = (centred + ROUNDER) - ROUNDER
    return number, (centred - number) * 2.0, (number > -1.0) & (number < count)


def _whole(number: Vector) -> Vector:
    return (number + ROUNDER).reinterpret() & 0xFF


def _add_products(lanes: Lanes, t: Vector, u: Vector, offsets: Vector, sums: ir.Value, stack: ir.Value) -> None:
    """Steps that share a cell cannot be added side by side, so here the lanes are the polynomials in t."""
    builder, across = lanes.builder, _chebyshev(t, PLACES)
    halves = [lanes.transposed(across[first : first + PACK]) for first in range(0, PLACES, PACK)]
    for k, polynomial in enumerate(_chebyshev(u, LENGTHS)):
        lanes.store(polynomial, stack, k * PACK)
    cells = [lanes.offset(sums, builder.extract_element(offsets.value, INDEX(step))) for step in range(PACK)]

    def add(groups: list[range], k: ir.Value) -> list[ir.Value]:
        """Row k, for groups of steps that each lie in one cell."""
        factors = lanes.offset(stack, builder.mul(k, INDEX(PACK)))
        for steps in groups:
            row = lanes.offset(cells[steps[0]], builder.mul(k, INDEX(PLACES)))
            totals = [lanes.load(row, h * PACK) for h in range(len(halves))]
            for step in steps:
                factor = lanes.broadcast(lanes.item(factors, step))
                totals = [half[step] * factor + total for half, total in zip(halves, totals, strict=True)]
            for h, total in enumerate(totals):
                lanes.store(total, row, h * PACK)
        return []

    first = lanes.broadcast(builder.extract_element(offsets.value, INDEX(0)))
    with builder.if_else(offsets.compare("==", first).reduce("and")) as branches:
        for branch, size in zip(branches, (PACK, 1), strict=True):
            with branch:
                groups = [range(step, step + size) for step in range(0, PACK, size)]
                lanes.loop(INDEX(0), INDEX(LENGTHS), 1, [], partial(add, groups))


def _chebyshev(t: Vector, count: int) -> list[Vector]:
    """By doubling, whose chain of dependent operations is shorter than the three-term recurrence's."""
    rows = [t.lanes.constant(1.0), t]
    for k in range(2, count):
        rows.append((rows[k // 2] + rows[k // 2]) * rows[k - k // 2] - rows[k % 2])
    return rows
