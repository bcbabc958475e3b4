"""The series averaged over an exponential interval: Proposition 3 of Aït-Sahalia and Mykland.

A Bessel function of half-whole order is exp(-z) times a polynomial in 1/z. Multiplied out, (4.15) holds only
the reverse Bessel polynomials in z, and is plainly finite at z = 0, where x1 == x0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Formula, Series
from lamperti.runtime.graph import Number
from lamperti.runtime.integrated.terms import TAILS, Terms, averaged_error
from lamperti.runtime.maths import exp, log, size, sqrt, where
from lamperti.runtime.program import Inputs, Program, Table

_SLOWEST = 0.5  # below this rate the series is of no use, and is only kept defined


@dataclass(frozen=True)
class Bessel(Formula):
    """(4.15) as it stands. It is undefined where the sum is negative."""

    def program(self, *, equal_steps: bool) -> Program:
        return self.compiled.program(_proposition, equal_steps=equal_steps)


@dataclass(frozen=True)
class Resummed(Series):
    """The same with the term in dt taken whole, into the law's rate; so a strong drift costs no accuracy."""

    terms: Compiled

    def program(self, *, equal_steps: bool) -> Program:
        return self.terms.program(_resummed, equal_steps=equal_steps)

    def margin(self, *, equal_steps: bool) -> Program:
        return self.compiled.program(_margin, self.terms, equal_steps=equal_steps)


def _proposition(compiled: Compiled, inputs: Inputs) -> Program:
    terms = Terms.trace(compiled, inputs)
    z = math.sqrt(2) * abs(terms.u)
    excess = sum(_averages(terms.f, z, 1.0, len(terms.f)))
    return Program(inputs, terms.rest - z + log(0.5**0.5 * (1 + excess)))


def _resummed(compiled: Compiled, inputs: Inputs) -> Program:
    terms = Terms.trace(compiled, inputs)
    rate, z = _tilted(terms)
    excess = sum(_averages([0.0, *terms.f[1:]], z, rate, len(terms.f)))
    return Program(inputs, terms.rest - 0.5 * log(2 * rate) - z + excess * (1 - 0.5 * excess))


def _margin(compiled: Compiled, inputs: Inputs, series: Compiled) -> Program:
    terms = Terms.trace(series, inputs)
    (rate, z), power = _tilted(terms), len(terms.f) + 2
    typical = exp(log(_moments(z, rate, power)[-1]) / power)
    quantiles = [(sqrt(-math.log(p)) + sqrt(2 * z - math.log(p))) ** 2 / (4 * rate) for p in TAILS]
    products = sum(map(size, _averages([0.0, *terms.f[1:]], z, rate, power)[-2:]))
    error = averaged_error(compiled, inputs, typical, quantiles) + products
    return Table(inputs, inputs.columns, inputs.x0.graph.constant(-error - where(rate - _SLOWEST, 0.0, 1.0)))


def _tilted(terms: Terms) -> tuple[Number, Number]:
    """The rate of the exponential law once exp(f_1 r) has joined it, and the Bessel functions' argument."""
    rate = 1 - terms.f[0]
    limited = where(rate - _SLOWEST, rate, _SLOWEST)
    return limited, sqrt(2 * limited) * abs(terms.u)


def _moments(z: Number, rate: Number, count: int) -> list[Number]:
    """E[r**j | u] for j from 0 to count, by the recurrence of the reverse Bessel polynomials."""
    polynomials: list[Number] = [1.0, 1 + z]
    for j in range(2, count + 1):
        polynomials.append((2 * j - 1) * polynomials[-1] + z * z * polynomials[-2])
    return [polynomial * (0.5 / rate) ** j for j, polynomial in enumerate(polynomials)]


def _averages(f: Sequence[Number], z: Number, rate: Number, count: int) -> list[Number]:
    """The terms in r to r**count of exp(f[0] r + f[1] r**2 + ...), each averaged over r given u."""
    e: list[Number] = [1.0]  # c_j/j!
    for j in range(1, count + 1):
        e.append(sum(k / j * f[k - 1] * e[j - k] for k in range(1, min(j, len(f)) + 1)))
    return [coefficient * moment for coefficient, moment in zip(e, _moments(z, rate, count), strict=False)][1:]
