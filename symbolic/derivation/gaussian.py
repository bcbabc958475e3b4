"""The Gaussian, which is the whole of a quasi-likelihood and a factor of the other densities."""

import sympy as sp

from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.primitives import require
from lamperti.symbolic.symbols import X0, X1


def gaussian(step: Step, shift: sp.Expr, variance: sp.Expr) -> sp.Expr:
    """The log density of x1 - x0 ~ N(shift, variance); undefined unless that variance and sigma are positive."""
    surprise = step.let("surprise", step.let("dx", X1 - X0) - step.let("shift", shift))
    variance = step.let("variance", variance)
    return require(step.start("sigma", step.sigma), log_gaussian(surprise, variance))


def log_gaussian(value: sp.Expr, variance: sp.Expr) -> sp.Expr:
    return -(value**2) / (2 * variance) - sp.log(2 * sp.pi * variance) / 2
