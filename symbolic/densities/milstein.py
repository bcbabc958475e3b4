"""The density of the Milstein scheme: (13) of Jeong and Park, arranged so that it holds at sigma' = 0 too.

It is undefined outside its support, where the square root is of a negative number, and infinite at the edge.
"""

import sympy as sp

from lamperti.symbolic.derivation.gaussian import log_gaussian
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.primitives import log1p, where
from lamperti.symbolic.symbols import DT, X0, X1


def log_density(step: Step, order: int) -> sp.Expr:
    """The Milstein scheme's log density."""
    sigma, slope = step.start("sigma", step.sigma), step.start("slope", step.sheet.derivative(step.sigma))
    u = step.let("u", step.let("surprise", step.let("dx", X1 - X0) - DT * step.start("mu", step.mu)) / sigma)
    root = step.let("root", sp.sqrt(step.let("square", 1 + DT * slope**2 + 2 * slope * u)))
    shock = step.let("shock", (2 * u + DT * slope) / (1 + root))  # the nearer of the two that lead to x1
    nearer = log_gaussian(shock, DT) - sp.log(sigma * root)
    if slope == 0:
        return nearer
    return nearer + where(30 * DT * slope**2 - root, log1p(sp.exp(-2 * root / (DT * slope**2))), 0)
