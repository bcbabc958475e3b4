"""The Lamperti transform, and the scale and speed densities: (2), (3) and (15) of Jeong and Park."""

import sympy as sp

from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.parser import X
from lamperti.symbolic.theory.plain import PlainStep
from lamperti.symbolic.theory.process import Process
from lamperti.symbolic.transform import Lamperti


def transform(process: Process, base: sp.Expr | None = None) -> sp.Expr:
    return process.integral(1 / process.diffusion, base, X)


def unit_drift(process: Process) -> sp.Expr:
    return _in_x(Lamperti(PlainStep(process)).nu)


def potential(process: Process) -> sp.Expr:
    return _in_x(Lamperti(PlainStep(process)).lam())


def _in_x(f: sp.Expr) -> sp.Expr:
    return Ring(f, sums="divisors").enter(f).collected(X)


def scale_density(process: Process, base: sp.Expr | None = None) -> sp.Expr:
    exponent = process.integral(-2 * process.drift / process.variance, base, X)
    ring = Ring(exponent, sums="divisors")
    logs = ring.enter(exponent).split(lambda atom: atom.func is sp.log)
    powers, rest = [], []
    for key, part in logs.items():
        factor = ring.monomial(key)
        if factor.func is sp.log:
            powers.append(factor.args[0] ** _tidy(part.expression))
        else:
            rest.append(factor * part.collected(X))
    return sp.Mul(*powers, sp.exp(sp.Add(*rest)))


def speed_density(process: Process, base: sp.Expr | None = None) -> sp.Expr:
    return sp.powsimp(1 / (process.variance * scale_density(process, base)), combine="exp")


def _tidy(exponent: sp.Expr) -> sp.Expr:
    return Ring(exponent).enter(exponent).factored
