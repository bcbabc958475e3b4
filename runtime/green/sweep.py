"""The kernel that carries a solution through the cells of a leg, for a pack of complex s at once."""

import ctypes
import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from llvmlite import ir

from lamperti.runtime.arrays import Complexes, Floats, Integers
from lamperti.runtime.green.magnus import DEGREE, TERMS
from lamperti.runtime.loops import PACK, new_kernel
from lamperti.runtime.machine import Kernel
from lamperti.runtime.threads import run_parts, thread_count
from lamperti.runtime.vectors import DOUBLE, INDEX, Vector


def sweep(cells: Floats, spans: Integers, s: Complexes, u: Complexes, du: Complexes) -> tuple[Complexes, Complexes]:
    """(u, u') at the inner end of legs, given them at the outer end.

    Row r of s, u and du is a pack for the leg of the cells from spans[r, 0] up to spans[r, 1], outermost last.
    """
    state = _state(s, u, du)
    spans = np.ascontiguousarray(spans)
    work = np.cumsum(spans[:, 1] - spans[:, 0])
    threads = thread_count(3 * int(work[-1]))
    cuts = [0, *np.searchsorted(work, [work[-1] * k // threads for k in range(1, threads)]).tolist(), len(s)]
    arguments = (cells.ctypes.data, cells.strides[0] // 8, spans.ctypes.data, state.ctypes.data)
    kernel = _kernel(False).call
    run_parts(lambda start, stop: kernel(*arguments, start, stop, None), cuts)
    return state[:, 2] + 1j * state[:, 3], state[:, 4] + 1j * state[:, 5]


def trail(cells: Floats, s: Complexes, u: Complexes, du: Complexes) -> tuple[Complexes, Complexes]:
    """Through all the cells, first to last: the factor by which u grows in each, and u'/u after it, a row for each."""
    cells, state = np.ascontiguousarray(cells[:, ::-1]), _state(s, u, du)
    spans, kept = np.tile([0, cells.shape[1]], len(s)), np.empty((cells.shape[1], len(s), 4, PACK))
    arguments = (cells.ctypes.data, cells.shape[1], spans.ctypes.data, state.ctypes.data)
    _kernel(True).call(*arguments, 0, len(s), kept.ctypes.data)
    factors, slopes = ((kept[:, :, k] + 1j * kept[:, :, k + 1]).reshape(len(kept), -1) for k in (0, 2))
    return factors, slopes


def _state(s: Complexes, u: Complexes, du: Complexes) -> Floats:
    state = np.empty((len(s), 6, PACK))
    for k, array in enumerate((s, u, du)):
        state[:, 2 * k], state[:, 2 * k + 1] = array.real, array.imag
    return state


@cache
def _kernel(keep: bool) -> Kernel:
    pointer, index = ctypes.c_void_p, ctypes.c_int64
    return Kernel(("sweep", keep), lambda: _build(keep), pointer, index, pointer, pointer, index, index, pointer)


@dataclass(frozen=True)
class _Complex:
    real: Vector
    imag: Vector

    def __add__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "_Complex") -> "_Complex":
        return _Complex(
            self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real
        )

    def scaled(self, factor: Vector) -> "_Complex":
        return _Complex(self.real * factor, self.imag * factor)

    def polynomial(self, coefficients: list[Vector]) -> "_Complex":
        """With real coefficients, by division by the real quadratic that has this root: half Horner's work."""
        twice_real, norm = self.real + self.real, self.real * self.real + self.imag * self.imag
        high, low = coefficients[-1], coefficients[-2]
        for coefficient in coefficients[-3::-1]:
            high, low = twice_real * high + low, coefficient - norm * high
        return _Complex(self.real * high + low, self.imag * high)


def _build(keep: bool) -> ir.Module:
    array = DOUBLE.as_pointer()
    signature = ir.FunctionType(INDEX, [array, INDEX, INDEX.as_pointer(), array, INDEX, INDEX, array])
    lanes, (cells, stride, spans, states, start, stop, kept) = new_kernel(signature, PACK)
    builder = lanes.builder

    def pack(r: ir.Value) -> list[Vector]:
        first, last = (lanes.item(spans, builder.add(builder.add(r, r), INDEX(k))) for k in (0, 1))
        state = lanes.offset(states, builder.mul(r, INDEX(6 * PACK)))
        s_real, s_imag, *solution = (lanes.load(state, k * PACK) for k in range(6))

        def cell(i: ir.Value, *parts: Vector) -> list[Vector]:
            column = lanes.offset(cells, builder.sub(builder.add(first, last), builder.add(i, INDEX(1))))
            rows = range(1, 2 + 3 * (DEGREE + 1))
            shrink, *entries = (lanes.broadcast(lanes.item(column, builder.mul(stride, INDEX(k)))) for k in rows)
            s = _Complex(s_real, s_imag)
            d, p, q = (s.polynomial(entries[k : k + DEGREE + 1]) for k in range(0, len(entries), DEGREE + 1))
            # The exponential of a traceless matrix with eigenvalues +-w is cosh(w) + sinh(w)/w times the matrix.
            square = d * d + p * q
            even, odd = (
                square.polynomial([lanes.constant(1 / math.factorial(2 * k + j)) for k in range(TERMS)]).scaled(shrink)
                for j in (0, 1)
            )
            u, du = _Complex(*parts[:2]), _Complex(*parts[2:])
            u, du = even * u + odd * (d * u + p * du), even * du + odd * (q * u - d * du)
            if keep:  # and start the next cell from u = 1, unless u is still 0
                norm = u.real * u.real + u.imag * u.imag
                inverse = _Complex(u.real / norm, -u.imag / norm)
                inverse = _Complex((norm > 0.0).select(inverse.real, 1.0), (norm > 0.0).select(inverse.imag, 0.0))
                row = lanes.offset(kept, builder.mul(builder.add(builder.mul(i, stop), r), INDEX(4 * PACK)))
                factor, u, du = u, u * inverse, du * inverse
                for k, part in enumerate((factor.real, factor.imag, du.real, du.imag)):
                    lanes.store(part, row, k * PACK)
            return [u.real, u.imag, du.real, du.imag]

        for k, part in enumerate(lanes.loop(first, last, 1, solution, cell)):
            lanes.store(part, state, (2 + k) * PACK)
        return []

    lanes.loop(start, stop, 1, [], pack)
    builder.ret(INDEX(0))
    return builder.module
