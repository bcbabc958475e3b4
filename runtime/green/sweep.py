"""The instructions that carry a solution through a cell, for a pack of complex s at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from llvmlite import ir

from lamperti.runtime.green.magnus import DEGREE, TERMS
from lamperti.runtime.kernels.loops import PACK
from lamperti.runtime.kernels.vectors import INDEX, Lanes, Vector


@dataclass(frozen=True)
class Complex:
    real: Vector
    imag: Vector

    def __iter__(self) -> Iterator[Vector]:
        return iter((self.real, self.imag))

    def __add__(self, other: "Complex") -> "Complex":
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Complex") -> "Complex":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "Complex") -> "Complex":
        return Complex(self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real)

    def scaled(self, factor: Vector) -> "Complex":
        return Complex(self.real * factor, self.imag * factor)

    def __truediv__(self, other: "Complex") -> "Complex":
        shrink = self.real.lanes.constant(1.0) / (abs(other.real) + abs(other.imag))  # lest the squares overflow
        real, imag = other.real * shrink, other.imag * shrink
        return self * Complex(real, -imag).scaled(shrink / (real * real + imag * imag))

    def polynomial(self, coefficients: list[Vector]) -> "Complex":
        """With real coefficients, by division by the real quadratic that has this root: half Horner's work."""
        twice_real, norm = self.real + self.real, self.real * self.real + self.imag * self.imag
        high, low = coefficients[-1], coefficients[-2]
        for coefficient in coefficients[-3::-1]:
            high, low = twice_real * high + low, coefficient - norm * high
        return Complex(self.real * high + low, self.imag * high)


@dataclass(frozen=True)
class Row:
    """Row `number` of an array whose rows hold `size` packs. Indices count packs, two to a complex one."""

    lanes: Lanes
    array: ir.Value
    number: ir.Value
    size: int

    def real(self, k: int) -> Vector:
        return self.lanes.load(self._start(), k * PACK)

    def complex(self, k: int) -> Complex:
        return Complex(self.real(k), self.real(k + 1))

    def store(self, *parts: Vector) -> None:
        for k, part in enumerate(parts):
            self.lanes.store(part, self._start(), k * PACK)

    def _start(self) -> ir.Value:
        return self.lanes.offset(self.array, self.lanes.builder.mul(self.number, INDEX(self.size * PACK)))


def outermost(mass: ir.Value, s: Complex) -> list[Vector]:
    """The parts of (u, u') where u'/(s u) is this."""
    lanes = s.real.lanes
    masses = lanes.broadcast(mass)
    zero, du = abs(masses).compare("==", math.inf), s.scaled(masses)
    return [zero.select(0.0, 1.0), lanes.constant(0.0), zero.select(1.0, du.real), zero.select(0.0, du.imag)]


def paired(parts: Sequence[Vector]) -> list[Complex]:
    return list(map(Complex, parts[::2], parts[1::2]))


def through(cells: ir.Value, stride: ir.Value, cell: ir.Value, s: Complex, parts: Sequence[Vector]) -> list[Vector]:
    """The parts of (u, u') at the inner end of a cell, given those at its outer end. `cells` is from `magnus.cells`."""
    lanes, (u, du) = s.real.lanes, paired(parts)
    column, rows = lanes.offset(cells, cell), range(1, 2 + 3 * (DEGREE + 1))
    shrink, *entries = (lanes.broadcast(lanes.item(column, lanes.builder.mul(stride, INDEX(k)))) for k in rows)
    d, p, q = (s.polynomial(entries[k : k + DEGREE + 1]) for k in range(0, len(entries), DEGREE + 1))
    # The exponential of a traceless matrix with eigenvalues +-w is cosh(w) + sinh(w)/w times the matrix.
    square = d * d + p * q
    even, odd = (
        square.polynomial([lanes.constant(1 / math.factorial(2 * k + j)) for k in range(TERMS)]).scaled(shrink)
        for j in (0, 1)
    )
    return [*even * u + odd * (d * u + p * du), *even * du + odd * (q * u - d * du)]
