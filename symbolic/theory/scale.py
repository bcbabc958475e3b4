"""The Lamperti transform, and the scale and speed densities: (2), (3) and (15) of Jeong and Park."""

import sympy as sp

from lamperti.symbolic.algebra.ring import element_of
from lamperti.symbolic.derivation.transform import Lamperti
from lamperti.symbolic.symbols import X
from lamperti.symbolic.theory.plain import PlainStep
from lamperti.symbolic.theory.process import Process


def transform(process: Process, base: sp.Expr | None = None) -> sp.Expr:
    return process.integral(1 / process.diffusion, base, X)


def unit_drift(process: Process) -> sp.Expr:
    return _in_x(Lamperti(PlainStep(process)).nu)


def potential(process: Process) -> sp.Expr:
    return _in_x(Lamperti(PlainStep(process)).lam())


def _in_x(f: sp.Expr) -> sp.Expr:
    return element_of(f, sums="divisors").collected(X)


def scale_density(process: Process, base: sp.Expr | None = None) -> sp.Expr:
    exponent = process.integral(-2 * process.drift / process.variance, base, X)
    powers, rest = [], []
    for key, part in element_of(exponent, sums="divisors").split(lambda atom: atom.func is sp.log).items():
        factor = part.ring.monomial(key)
        if factor.func is sp.log:
            powers.append(factor.args[0] ** element_of(part.expression).factored)
        else:
            rest.append(factor * part.collected(X))
    return sp.Mul(*powers, sp.exp(sp.Add(*rest)))


def speed_density(process: Process, base: sp.Expr | None = None) -> sp.Expr:
    return sp.powsimp(1 / (process.variance * scale_density(process, base)), combine="exp")
