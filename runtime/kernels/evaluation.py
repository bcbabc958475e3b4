"""Runs a program on arrays, and gives its outputs for each step."""

import ctypes
import struct
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.kernels.loops import PACK
from lamperti.runtime.kernels.program import Program
from lamperti.runtime.threads import run_parts, thread_count

TOLERANCE = 1e-9  # of the quadrature, in one step's log density


def tabulate(program: Program, theta: Sequence[float], *arrays: Floats, order: int = 0, dt: float = 0.0) -> Floats:
    """A program's outputs, a row for each, from one array for each of its columns."""
    return tabulator(program, arrays, order, dt)(theta)


def tabulator(program: Program, arrays: Sequence[Floats], order: int, dt: float) -> Callable[[Sequence[float]], Floats]:
    count = len(arrays[0])
    columns = [np.ascontiguousarray(array, dtype=float) for array in arrays]
    if any(column.shape != (count,) for column in columns) or len(columns) != len(program.columns):
        raise ValueError("the arrays do not match the program's columns")
    if count < PACK:
        columns = [np.resize(column, PACK) for column in columns]
    length, size, pack = max(count, PACK), program.sizes[order], packer(len(program.inputs.parameters) + 1)
    kernel, table = program.each(order).call, Pointers(columns)

    def run(theta: Sequence[float]) -> Floats:
        out, numbers = np.empty((size, length)), pack(*theta, dt)
        rest = (TOLERANCE, address(out), length)
        if (threads := thread_count(count)) == 1:
            kernel(numbers, table, 0, length, *rest)
        else:
            cuts = [length * k // threads // PACK * PACK for k in range(threads)] + [length]
            run_parts(lambda start, stop: kernel(numbers, table, start, stop, *rest), cuts)
        return out if count == length else out[:, :count]

    return run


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
def packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count}d").pack


class Pointers:
    """A table of arrays' addresses that ctypes can pass, and that keeps the arrays alive."""

    def __init__(self, arrays: list[Floats]) -> None:
        self._arrays = arrays
        self._as_parameter_ = table = (ctypes.c_void_p * len(arrays))(*map(address, arrays))
        self.address = ctypes.addressof(table)


def address(array: np.ndarray) -> int:
    """Of a contiguous array. `array.ctypes.data` takes three times as long, which shows on a short series."""
    memory = array.data
    return array.ctypes.data if memory.readonly else ctypes.addressof(ctypes.c_char.from_buffer(memory))
