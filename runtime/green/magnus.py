"""What is computed for each point and each cell, traced from the model's generator."""

import math

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.evaluation import tabulate
from lamperti.runtime.kernels.graph import Number, Value
from lamperti.runtime.kernels.program import Inputs, Program, Table
from lamperti.runtime.maths import exp, log, require, size, sqrt, where

_OFFSET = math.sqrt(15) / 10  # of the outer two of three Gauss nodes from the middle of a cell
DEGREE = 2  # in s, of the entries of a cell's exponent
MAX_EXPONENT = 4.0  # the largest eigenvalue of that exponent that the sweep's polynomials can take
TERMS = 12  # of cosh and sinh: good to 1e-11 at MAX_EXPONENT, and to rounding at half of it

Polynomial = list[Number]  # in s, lowest power first
Traceless = tuple[Polynomial, Polynomial, Polynomial]  # (d, p, q) is the matrix [[d, p], [q, -d]]


def points(compiled: Compiled, inputs: Inputs, varied: bool = False) -> Program:
    """z, and the parameters too if they are `varied` -> a, b, dx/dz."""
    z, *theta = columns = inputs.new_columns(1 + varied * len(inputs.parameters))
    a, b, jacobian = compiled.formula("generator")(z, *theta or inputs.parameters)
    return Table(inputs, columns, require(a, a + (b - b)), b, jacobian)


def at_each(compiled: Compiled, thetas: Floats, z: Floats) -> Floats:
    """a, b and dx/dz, for each row of parameters on its own row of z."""
    varied = np.repeat(thetas.T, z[0].size, axis=1)
    return tabulate(compiled.program(points, True), thetas[0].tolist(), z.ravel(), *varied).reshape(3, *z.shape)


def cells(compiled: Compiled, inputs: Inputs) -> Program:
    """z, length, real s -> log of the growth taken out, the factor that takes it out, and the exponent's entries."""
    z, length, s = columns = inputs.new_columns(3)
    exponent, half_trace, a, b = _exponent(compiled, inputs, z, length)
    square = _squared_rate(a[1], b[1], s) * length * length
    growth = sqrt(where(square, square, 0.0))
    entries = [entry[k] if k < len(entry) else 0.0 for entry in exponent for k in range(DEGREE + 1)]
    return Table(inputs, columns, growth + half_trace + (a[0] - a[0]) + (a[2] - a[2]), exp(-growth), *entries)


def _exponent(
    compiled: Compiled, inputs: Inputs, z: Value, length: Value
) -> tuple[Traceless, Number, list[Number], list[Number]]:
    """The sixth-order Magnus exponent that carries (u, u') from z + length to z; half its trace; samples of a and b."""
    a, b = _sample(compiled, inputs, z, length, (0.5 + _OFFSET, 0.5, 0.5 - _OFFSET))
    h = -length

    def moment(weights: tuple[float, float, float]) -> Traceless:
        mean_a, mean_b = (h * sum(w * f for w, f in zip(weights, values, strict=True)) for values in (a, b))
        return [0.5 * mean_b], [h if sum(weights) > 0.5 else 0.0], [0.0, mean_a]

    slope = math.sqrt(15) / 3
    first, second, third = moment((0, 1, 0)), moment((-slope, 0, slope)), moment((10 / 3, -20 / 3, 10 / 3))
    inner = _commutator(first, second)
    nested = _commutator(first, _combine((2, third), (1, inner)))
    outer = _commutator(_combine((-20, first), (-1, third), (1, inner)), _combine((1, second), (-1 / 60, nested)))
    exponent = _combine((1, first), (1 / 12, third), (1 / 240, outer))
    return exponent, -(first[0][0] + third[0][0] / 12), a, b


def demands(compiled: Compiled, inputs: Inputs, z: Value, length: Value, s: Value, reach: Value) -> list[Number]:
    """What the mesh needs to know of a cell, for a contour that strays by `reach` from the real s.

    Into how many pieces the sweep needs it cut, and into how many accuracy does; by how many nats it shields
    the step from what lies beyond; and the squared distance from its inner end to a boundary, times s.
    """
    a, b = _sample(compiled, inputs, z, length, (0.0, 0.5 - _OFFSET, 0.5, 0.5 + _OFFSET, 1.0))
    square = length * length
    rates = [_squared_rate(a[k], b[k], s) * square for k in (0, 2, 4)]
    rate, largest_a = _largest(*map(size, rates)), _largest(*a)
    stable = sqrt(rate + reach * largest_a * square) / MAX_EXPONENT

    def roughness(f: list[Number]) -> Number:  # Simpson's rule against Gauss's
        return size((f[0] + f[4]) / 6 + f[2] * (2 / 9) - (f[1] + f[3]) * (5 / 18))

    change = log(a[4] / a[0])
    room = (size(s) + reach) * a[0] * square / (change * change)
    # Very near a boundary b hardly matters, and the formulas' rounding errors would pass for roughness.
    rough = roughness(b) * size(length) * where(room - 1, 1.0, sqrt(room)) + roughness(a) * size(s) * square / (
        1 + sqrt(rate)
    )
    bending = size(change) + size((b[4] - b[0]) * length)
    accurate = _largest(
        exp(log(bending * rate * rate * (rate + bending) / 0.006) / 7),
        size(change) / 0.55,
        sqrt(size((b[4] - b[0]) * length) / 0.1),
        sqrt(sqrt(rough / 2e-6)),
    )
    least = -_largest(*(-r for r in rates))
    # Drift towards a boundary shields nothing if there is no room behind it to hold what it carries off.
    shield = 2 * sqrt(where(least, least, 0.0)) + where(b[2] * length, where(change, 0.0, change), 0.0)
    # Nor does a drift that grows only as the way gets shorter, as it does towards a singular point.
    steepening = 0.5 * log(rates[2] / rates[0])
    shield = shield - where(least, where(steepening, where(steepening - 1, 1.0, steepening), 0.0), 0.0)
    return [stable + sum(f - f for f in (*a, *b)), accurate, shield, where(-change, room, math.inf)]


def _sample(
    compiled: Compiled, inputs: Inputs, z: Value, length: Value, fractions: tuple[float, ...]
) -> tuple[list[Number], list[Number]]:
    samples = [compiled.formula("generator")(z + length * fraction, *inputs.parameters) for fraction in fractions]
    return [sample[0] for sample in samples], [sample[1] for sample in samples]


def _squared_rate(a: Number, b: Number, s: Number) -> Number:
    return 0.25 * b * b + s * a


def _largest(first: Number, *others: Number) -> Number:
    for other in others:
        first = where(other - first, other, first)
    return first


def _sum(*terms: tuple[float, Polynomial]) -> Polynomial:
    return [sum(w * p[k] for w, p in terms if k < len(p)) for k in range(max(len(p) for _, p in terms))]


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    return _sum(*((1, [*[0.0] * k, *(factor * other for other in right)]) for k, factor in enumerate(left)))


def _combine(*terms: tuple[float, Traceless]) -> Traceless:
    d, p, q = (_sum(*((weight, matrix[entry]) for weight, matrix in terms)) for entry in range(3))
    return d, p, q


def _commutator(left: Traceless, right: Traceless) -> Traceless:
    def cross(weight: float, i: int, j: int) -> Polynomial:
        return _sum((weight, _times(left[i], right[j])), (-weight, _times(left[j], right[i])))

    return cross(1, 1, 2), cross(2, 0, 1), cross(2, 2, 0)
