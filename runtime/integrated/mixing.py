"""The kernel that averages exp(a/r + f_1 r + f_2 r**2 + ...) over a rule, for a pack of steps at once."""

import ctypes
import math
from functools import cache, partial

import numpy as np
from llvmlite import ir

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.integrated.rules import Rule
from lamperti.runtime.kernels import elementary
from lamperti.runtime.kernels.evaluation import address
from lamperti.runtime.kernels.loops import PACK, new_kernel
from lamperti.runtime.kernels.machine import Kernel
from lamperti.runtime.kernels.vectors import DOUBLE, INDEX, Vector
from lamperti.runtime.threads import run_parts, thread_count


def mix(rule: Rule, features: Floats, which: Integers, powers: tuple[int, ...]) -> Floats:
    """For these steps, rows of the log of that average, and of E[r**k] given the step for each of the powers."""
    length = len(which) + -len(which) % PACK
    given = features.take(np.resize(which, length), axis=1)
    exponents = np.array([-1, *range(1, len(features)), *powers])
    with np.errstate(over="ignore"):
        table = np.column_stack([rule.log_bases, np.minimum(rule.intervals[:, None] ** exponents, 1e300)])
    out, kernel = np.empty((1 + len(powers), length)), _kernel(len(features), len(powers)).call
    threads = thread_count(4 * length)
    arguments = (address(table), len(table), address(given), address(out), length)
    cuts = [length // PACK * k // threads * PACK for k in range(threads + 1)]
    run_parts(lambda start, stop: kernel(*arguments, start, stop), cuts)
    return out[:, : len(which)]


@cache
def _kernel(features: int, moments: int) -> Kernel:
    pointer, index = ctypes.c_void_p, ctypes.c_int64
    build = partial(_build, features, moments)
    return Kernel(("mixing", features, moments), build, pointer, index, pointer, pointer, index, index, index)


def _build(features: int, moments: int) -> ir.Module:
    array = DOUBLE.as_pointer()
    signature = ir.FunctionType(INDEX, [array, INDEX, array, array, INDEX, INDEX, INDEX])
    lanes, (table, nodes, given, out, stride, start, stop) = new_kernel(signature, PACK)
    builder, width = lanes.builder, 1 + features + moments

    def pack(i: ir.Value) -> list[Vector]:
        def place(row: int) -> ir.Value:
            return builder.add(i, builder.mul(stride, INDEX(row)))

        def entry(node: ir.Value, column: int) -> Vector:
            return lanes.broadcast(lanes.item(lanes.offset(table, builder.mul(node, INDEX(width))), column))

        def exponent(node: ir.Value) -> Vector:
            return sum((lanes.load(given, place(k)) * entry(node, 1 + k) for k in range(features)), entry(node, 0))

        def highest(node: ir.Value, top: Vector) -> list[Vector]:
            here = exponent(node)
            return [(here > top).select(here, top)]

        def add(node: ir.Value, total: Vector, *sums: Vector) -> list[Vector]:
            below = exponent(node) - top
            term = (below < -200.0).select(0.0, elementary.exp((below < -200.0).select(0.0, below)))
            return [total + term, *(term * entry(node, 1 + features + k) + s for k, s in enumerate(sums))]

        (top,) = lanes.loop(INDEX(0), nodes, 1, [lanes.constant(-math.inf)], highest)
        total, *sums = lanes.loop(INDEX(0), nodes, 1, [lanes.constant(0.0)] * (1 + moments), add)
        for row, value in enumerate([top + elementary.log(total), *(s / total for s in sums)]):
            lanes.store(value, out, place(row))
        return []

    lanes.loop(start, stop, PACK, [], pack)
    builder.ret(INDEX(0))
    return builder.module
