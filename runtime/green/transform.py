"""The kernel that sweeps each step's three legs, and sums its Green's function over its contour."""

import ctypes
from collections.abc import Iterable
from functools import cache, partial

import numpy as np
from llvmlite import ir

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.green.contour import Contours
from lamperti.runtime.green.sweep import Row, outermost, paired, through
from lamperti.runtime.kernels.evaluation import address
from lamperti.runtime.kernels.loops import PACK, new_kernel
from lamperti.runtime.kernels.machine import Kernel
from lamperti.runtime.kernels.vectors import DOUBLE, INDEX, Vector
from lamperti.runtime.threads import run_parts, thread_count


def transform(
    contours: Contours, rows: Integers, spans: Integers, tables: Iterable[Floats], masses: Floats, *, tail: bool
) -> tuple[Floats, Floats, Floats]:
    """For each table of cells, the sums and the logs of the growth taken out of them; and the last sums' terms.

    The steps are these `rows` of the contours, and their legs' `spans` have the shape (3, steps, 2). `masses` has
    u'/(s u) for each table, step and outer end. With `tail`, the sums are for the probability beyond x1.
    """
    starts, packs = contours.starts[rows], contours.packs[rows]
    layout, work = np.column_stack([*spans, starts, starts + packs]), np.cumsum(np.diff(spans).sum(axis=(0, 2)) * packs)
    threads = thread_count(3 * int(work[-1]))
    cuts = [0, *np.searchsorted(work, work[-1] * np.arange(1, threads) // threads).tolist(), len(rows)]
    terms, out = np.empty((len(contours.nodes), 2, PACK)), np.empty_like(masses)
    kernel = partial(_kernel(tail).call, *map(address, (layout, contours.nodes, terms)))
    for cells, mass, results in zip(tables, masses, out, strict=True):
        part = partial(kernel, address(cells[0]), address(mass), address(results), cells.strides[0] // 8)
        run_parts(part, cuts)
    return out[..., 0], out[..., 1], terms


@cache
def _kernel(tail: bool) -> Kernel:
    return Kernel(("transform", tail), lambda: _build(tail), *[ctypes.c_void_p] * 6, *[ctypes.c_int64] * 3)


def _build(tail: bool) -> ir.Module:
    array = DOUBLE.as_pointer()
    signature = ir.FunctionType(INDEX, [INDEX.as_pointer(), *[array] * 5, *[INDEX] * 3])
    lanes, (table, nodes, terms, cells, masses, out, stride, start, stop) = new_kernel(signature, PACK)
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
