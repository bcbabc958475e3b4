"""Numba functions around a model's kernels, for one step and for a series."""

import math
from typing import Any

import numpy as np

from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.evaluation import TOLERANCE, symmetric_index
from lamperti.runtime.kernels.loops import PACK
from lamperti.runtime.kernels.numba_glue import address, external, jit, scratch

_BATCH = 512  # steps whose outputs are held at a time


def one_step_function(compiled: Compiled, order: int) -> Any:
    program = compiled.density(compiled.method, equal_steps=True)
    kernel, shaped = external(program.each(order, width=1)), _shaper(len(compiled.parameters), order)
    count, size, (lo, hi) = len(compiled.parameters), program.sizes[order], compiled.domain
    doubles, pointers = scratch(count + 3 + size, np.float64), scratch(2, np.int64)
    fill = _filler(count)

    def one_step(x1: float, x0: float, dt: float, params: Any) -> Any:
        memory, table = doubles(), pointers()
        fill(memory, params)
        memory[count], memory[count + 1], memory[count + 2] = dt, x0, x1
        table[0], table[1] = address(memory, count + 1), address(memory, count + 2)
        out = memory[count + 3 :]
        if lo < x0 < hi and lo < x1 < hi:
            kernel(address(memory, 0), address(table, 0), 0, 1, TOLERANCE, address(out, 0), 1)
        else:
            out[:] = 0.0
            out[0] = -math.inf
        return shaped(out)

    return jit(one_step)


def series_function(compiled: Compiled, order: int) -> Any:
    program = compiled.density(compiled.method, equal_steps=False)
    kernel, shaped = external(program.each(order)), _shaper(len(compiled.parameters), order)
    count, size, (lo, hi) = len(compiled.parameters), program.sizes[order], compiled.domain
    doubles, pointers = scratch(count + 1, np.float64), scratch(3, np.int64)
    fill = _filler(count)

    def series(x: Any, dt: Any, params: Any) -> Any:
        numbers, table, steps = doubles(), pointers(), np.asarray(dt).ravel()
        fill(numbers, params)
        if len(steps) != 1 and len(steps) != len(x) - 1:
            raise ValueError("dt must be one number, or one for each step of x")
        memory, sums = np.empty((3 + size, _BATCH)), np.zeros(size)
        for k in range(3):
            table[k] = address(memory[k], 0)
        for first in range(0, len(x) - 1, _BATCH):
            length = min(_BATCH, len(x) - 1 - first)
            for i in range(max(length, PACK)):
                j = first + min(i, length - 1)
                inside = lo < x[j] < hi and lo < x[j + 1] < hi
                memory[0, i], memory[1, i] = x[j], x[j + 1]
                memory[2, i] = steps[min(j, len(steps) - 1)] if inside else math.nan
            out = address(memory[3], 0)
            kernel(address(numbers, 0), address(table, 0), 0, max(length, PACK), TOLERANCE, out, _BATCH)
            for k in range(size):
                sums[k] += memory[3 + k, :length].sum()
        if sums[0] == -math.inf:
            sums[1:] = 0.0
        return shaped(sums)

    return jit(series)


def _filler(count: int) -> Any:
    message = f"params must hold {count} numbers, in the order of PARAMETERS"

    def fill(memory: Any, params: Any) -> None:
        if len(params) != count:
            raise ValueError(message)
        for j in range(count):
            memory[j] = params[j]

    return jit(fill)


def _shaper(count: int, order: int) -> Any:
    """Picks the value, the gradient or the Hessian out of a kernel's outputs."""
    index = symmetric_index(count) + 1 + count
    return jit(
        (
            lambda out: out[0],
            lambda out: out[1:].copy(),
            lambda out: out[index.ravel()].reshape(count, count),
        )[order]
    )
