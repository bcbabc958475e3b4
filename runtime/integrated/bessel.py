"""The series averaged over an exponential interval: Proposition 3 of Aït-Sahalia and Mykland.

A Bessel function of half-whole order is exp(-z) times a polynomial in 1/z. Multiplied out, (4.15) holds only
the reverse Bessel polynomials in z, and is plainly finite at z = 0, where x1 == x0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Formula, Series
from lamperti.runtime.integrated.terms import TAILS, Terms, averaged_error
from lamperti.runtime.kernels.graph import Number
from lamperti.runtime.kernels.program import Inputs, Program, Table
from lamperti.runtime.maths import exp, log, size, sqrt, where

_SLOWEST = 0.5  # below this rate the series is of no use, and is only kept defined


@dataclass(frozen=True)
class Bessel(Formula):
    """(4.15) as it stands. It is undefined where the sum is negative."""

    cusped = True

    def program(self, *, equal_steps: bool) -> Program:
        return self.compiled.program(_proposition, equal_steps=equal_steps)


@dataclass(frozen=True)
class Resummed(Series):
    """The same with the term in dt taken whole, into the law's rate; so a strong drift costs no accuracy."""

    terms: Compiled
    cusped = True

    def program(self, *, equal_steps: bool) -> Program:
        return self.terms.program(_resummed, equal_steps=equal_steps)

    def margin(self, *, equal_steps: bool) -> Program:
        return self.compiled.program(_margin, self.terms, equal_steps=equal_steps)


def _proposition(compiled: Compiled, inputs: Inputs) -> Program:
    terms = Terms.trace(compiled, inputs)
    z, e = abs(terms.h) * (2 / inputs.dt) ** 0.5, _exponential(terms.f, len(terms.f))
    total = sum(0.5 ** (j + 0.5) * e[j] * polynomial for j, polynomial in enumerate(_polynomials(z, len(terms.f))))
    return Program(inputs, terms.rest - z + log(total))


def _resummed(compiled: Compiled, inputs: Inputs) -> Program:
    terms = Terms.trace(compiled, inputs)
    rate, z = _tilted(terms, inputs)
    excess = sum(_corrections(terms, z, rate, len(terms.f)))
    return Program(inputs, terms.rest - 0.5 * log(2 * rate) - z + excess * (1 - 0.5 * excess))


def _margin(compiled: Compiled, inputs: Inputs, series: Compiled) -> Program:
    terms = Terms.trace(series, inputs)
    (rate, z), power = _tilted(terms, inputs), len(terms.f) + 2
    typical = exp(log(_polynomials(z, power)[-1]) / power) / (2 * rate)
    quantiles = [(sqrt(-math.log(p)) + sqrt(2 * z - math.log(p))) ** 2 / (4 * rate) for p in TAILS]
    products = sum(map(size, _corrections(terms, z, rate, power)[-2:]))
    error = averaged_error(compiled, inputs, typical, quantiles) + products
    return Table(inputs, inputs.columns, inputs.x0.graph.constant(-error - where(rate - _SLOWEST, 0.0, 1.0)))


def _tilted(terms: Terms, inputs: Inputs) -> tuple[Number, Number]:
    """The rate of the exponential law once exp(f_1 r) has joined it, and the Bessel functions' argument."""
    rate = 1 - terms.f[0]
    limited = where(rate - _SLOWEST, rate, _SLOWEST)
    return limited, sqrt(2 / inputs.dt * limited) * abs(terms.h)


def _polynomials(z: Number, degree: int) -> list[Number]:
    """The reverse Bessel polynomials. E[r**j | u] is number j over (2 rate)**j."""
    polynomials: list[Number] = [1.0, 1 + z]
    for j in range(2, degree + 1):
        polynomials.append((2 * j - 1) * polynomials[-1] + z * z * polynomials[-2])
    return polynomials[: degree + 1]


def _exponential(f: Sequence[Number], degree: int) -> list[Number]:
    """The coefficients of exp(f[0] r + f[1] r**2 + ...): the paper's c_j/j!."""
    e: list[Number] = [1.0]
    for j in range(1, degree + 1):
        e.append(sum(k / j * f[k - 1] * e[j - k] for k in range(1, min(j, len(f)) + 1)))
    return e


def _corrections(terms: Terms, z: Number, rate: Number, degree: int) -> list[Number]:
    """What is left of that series once f[0] is in the rate: the terms from r**2 on, averaged over r given u."""
    e, polynomials = _exponential([0.0, *terms.f[1:]], degree), _polynomials(z, degree)
    return [e[j] * (0.5 / rate) ** j * polynomials[j] for j in range(2, degree + 1)]
