"""The kernel that sweeps each step's three legs, and sums its Green's function over its contour."""

import ctypes
from functools import cache, partial

import numpy as np
from llvmlite import ir

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.evaluation import address
from lamperti.runtime.green.contour import Contours
from lamperti.runtime.green.sweep import Row, outermost, paired, through
from lamperti.runtime.loops import PACK, new_kernel
from lamperti.runtime.machine import Kernel
from lamperti.runtime.threads import run_parts, thread_count
from lamperti.runtime.vectors import DOUBLE, INDEX, Vector


class Transform:
    """For the steps `rows` of the contours, whose legs have these `spans`, of shape (3, steps, 2).

    With `tail`, it is of the probability beyond x1. After a call, `terms` holds those of the sums.
    """

    def __init__(self, contours: Contours, rows: Integers, spans: Integers, *, tail: bool) -> None:
        packs = np.column_stack([contours.starts, contours.starts + contours.packs])[rows]
        self._table, self._nodes, self._kernel = np.hstack([*spans, packs]), contours.nodes, _kernel(tail).call
        work = np.cumsum((spans[..., 1] - spans[..., 0]).sum(axis=0) * (packs[:, 1] - packs[:, 0]))
        threads = thread_count(3 * int(work[-1]))
        self._cuts = [0, *np.searchsorted(work, work[-1] * np.arange(1, threads) // threads).tolist(), len(rows)]
        self.terms = np.empty((len(contours.nodes), 2, PACK))

    def __call__(self, cells: Floats, mass: Floats, out: Floats) -> None:
        """`mass` has a row for each step, with u'/(s u) at its outer ends; `out` gets its sum and its log growth."""
        arrays = map(address, (cells[0], self._table, self._nodes, mass, self.terms, out))
        arguments = (*arrays, cells.strides[0] // 8)
        if len(self._cuts) == 2:
            self._kernel(*arguments, *self._cuts)
        else:
            run_parts(partial(self._kernel, *arguments), self._cuts)


@cache
def _kernel(tail: bool) -> Kernel:
    return Kernel(("transform", tail), lambda: _build(tail), *[ctypes.c_void_p] * 6, *[ctypes.c_int64] * 3)


def _build(tail: bool) -> ir.Module:
    array = DOUBLE.as_pointer()
    signature = ir.FunctionType(INDEX, [array, INDEX.as_pointer(), array, array, array, array, INDEX, INDEX, INDEX])
    lanes, (cells, table, nodes, masses, terms, out, stride, start, stop) = new_kernel(signature, PACK)
    builder = lanes.builder

    def row(pointer: ir.Value, number: ir.Value, size: int) -> ir.Value:
        return lanes.offset(pointer, builder.mul(number, INDEX(size)))

    def step(i: ir.Value) -> list[Vector]:
        behind, middle, beyond, packs = ([lanes.item(row(table, i, 8), k + j) for j in (0, 1)] for k in range(0, 8, 2))

        def pack(r: ir.Value, total: Vector) -> list[Vector]:
            s, weight = (Row(lanes, nodes, r, 4).complex(k) for k in (0, 2))

            def leg(span: list[ir.Value], parts: list[Vector]) -> list[Vector]:
                last = builder.sub(builder.add(*span), INDEX(1))
                return lanes.loop(
                    span[0], span[1], 1, parts, lambda k, *outer: through(cells, stride, builder.sub(last, k), s, outer)
                )

            first, front = (
                leg(span, outermost(lanes.item(row(masses, i, 2), side), s))
                for side, span in enumerate((behind, beyond))
            )
            u0, _, u1, du1, v, dv = paired([*first, *leg(middle, first), *front])
            term = weight * u0 * (dv.scaled(lanes.constant(-1.0)) / s if tail else v) / (du1 * v - dv * u1)
            Row(lanes, terms, r, 2).store(*term)
            return [total + term.real]

        (total,) = lanes.loop(packs[0], packs[1], 1, [lanes.constant(0.0)], pack)
        (growth,) = lanes.loop(
            middle[0], middle[1], 1, [DOUBLE(0.0)], lambda k, so_far: [builder.fadd(so_far, lanes.item(cells, k))]
        )
        builder.store(total.reduce("fadd"), row(out, i, 2))
        builder.store(growth, lanes.offset(row(out, i, 2), 1))
        return []

    lanes.loop(start, stop, 1, [], step)
    builder.ret(INDEX(0))
    return builder.module
