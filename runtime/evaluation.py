"""Runs a program on data: step by step, or summed over a series."""

import ctypes
import math
import struct
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.graph import evaluate
from lamperti.runtime.loops import PACK
from lamperti.runtime.program import Program
from lamperti.runtime.runs import BLOCK, MAX_RUN, arrange
from lamperti.runtime.threads import run_parts, thread_count

TOLERANCE = 1e-9  # of the quadrature, in one step's log density


def each_step(
    program: Program, order: int, theta: Sequence[float], x0: Floats, x1: Floats, dt: float | Floats
) -> Floats:
    """The program's outputs for each step, a row per output. The arrays have one dimension and one length."""
    count = len(x0)
    columns = [np.ascontiguousarray(a, dtype=float) for a in (x0, x1, dt) if isinstance(a, np.ndarray)]
    if any(column.shape != (count,) for column in columns) or len(columns) != len(program.inputs.columns):
        raise ValueError("the columns do not match the program")
    if count < PACK:
        columns = [np.resize(column, PACK) for column in columns]
    length = max(count, PACK)
    out = np.empty((program.sizes[order], length))
    kernel, table, address = program.each(order).call, _pointers(columns), out.ctypes.data
    numbers = _packer(len(program.inputs.parameters))(*theta, 0.0 if isinstance(dt, np.ndarray) else dt)
    threads = thread_count(count)
    cuts = [length * k // threads // PACK * PACK for k in range(threads)] + [length]
    run_parts(lambda start, stop: kernel(numbers, table, start, stop, TOLERANCE, address, length), cuts)
    return out[:, :count]


class Total:
    """The sum of a program's outputs over the steps of one series. Threads may share it."""

    def __init__(self, program: Program, x: Floats, dt: float | Floats, coordinate: Callable[[Floats], Floats]) -> None:
        self._program, self.steps = program, len(x) - 1
        self._dt = 0.0 if isinstance(dt, np.ndarray) else dt
        self._pack = _packer(len(program.inputs.parameters))
        # A probe is longer than the steps it covers only when they are many; then it can be held to less.
        self._tolerance = TOLERANCE * min(max(self.steps / 100_000, 0.01), 1.0)
        self._columns = np.empty((len(program.stored), self.steps + PACK))
        blocks = [self._prepare(first, x, dt, coordinate) for first in range(0, self.steps, BLOCK)]
        self._columns[:, self.steps :] = self._columns[:, self.steps - 1, None]
        self._edges = np.concatenate([*(starts for starts, _ in blocks), [self.steps]])
        self._probes = np.concatenate([probes for _, probes in blocks], axis=1)
        self._tables = _pointers(list(self._columns)), _pointers(list(self._probes))
        self._edges_address = self._edges.ctypes.data

    def _prepare(
        self, first: int, x: Floats, dt: float | Floats, coordinate: Callable[[Floats], Floats]
    ) -> tuple[Integers, Floats]:
        """Fill the columns for one block of steps; return the starts of its runs, and their probes."""
        x = x[first : first + BLOCK + 1]
        dt = dt[first : first + BLOCK] if isinstance(dt, np.ndarray) else dt
        order: Integers | slice = slice(None)
        starts, probes = np.arange(0, len(x) - 1, MAX_RUN), np.empty((3, 0))
        if self._program.integrates:
            runs = arrange(x, coordinate(x), dt)
            order, starts, probes = runs.order, runs.starts, runs.probes
        data = [a[order] for a in (x[:-1], x[1:], dt) if isinstance(a, np.ndarray)]
        stored = evaluate(self._program.stored, dict(zip(self._program.inputs.columns, data, strict=True)))
        for column, values in zip(self._columns, stored, strict=True):
            column[first : first + len(values)] = values
        return starts + first, probes

    def _run(self, order: int, theta: Sequence[float]) -> Floats:
        """A row of sums for each run. The runs are the same whatever the number of threads."""
        program, count = self._program, len(self._edges) - 1
        kernel = program.total(order).call
        settle = program.each(min(order, 1)).address if program.integrates else None
        out = np.empty((count, program.sizes[order]))
        numbers, (columns, probes) = self._pack(*theta, self._dt), self._tables
        rest = (self._tolerance, out.ctypes.data, self._edges_address, settle, probes)
        if (threads := thread_count(self.steps)) == 1:
            kernel(numbers, columns, 0, count, *rest)
        else:
            cuts = np.searchsorted(self._edges, [self.steps * k // threads for k in range(threads + 1)])
            run_parts(lambda start, stop: kernel(numbers, columns, start, stop, *rest), cuts.tolist())
        return out

    def value(self, theta: Sequence[float]) -> float:
        total: float = sum(self._run(0, theta).ravel().tolist())
        return total if math.isfinite(total) else -math.inf

    def derivatives(self, theta: Sequence[float], order: int = 2) -> tuple[float, Floats, Floats]:
        """Value, gradient and, at order 2, Hessian; -inf and zeros where any of them is undefined."""
        with np.errstate(all="ignore"):
            sums = self._run(order, theta).sum(axis=0)
        if not np.isfinite(sums).all():
            sums = np.concatenate([[-math.inf], np.zeros(len(sums) - 1)])
        value, gradient, hessian = unpack(sums, len(theta))
        return float(value), gradient, hessian


def unpack(outputs: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Value, gradient and Hessian (empty if it was not computed) from the rows of a kernel's outputs."""
    triangle = outputs[1 + count :]
    return (
        outputs[0],
        outputs[1 : 1 + count],
        triangle[symmetric_index(count)] if len(triangle) or not count else triangle,
    )


@cache
def symmetric_index(count: int) -> Integers:
    """Where each entry of a symmetric matrix stands in its lower triangle."""
    i, j = np.indices((count, count))
    index: Integers = np.maximum(i, j) * (np.maximum(i, j) + 1) // 2 + np.minimum(i, j)
    return index


@cache
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count + 1}d").pack


def _pointers(arrays: list[Floats]) -> "ctypes.Array[ctypes.c_void_p]":
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
