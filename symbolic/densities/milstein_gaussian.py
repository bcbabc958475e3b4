"""The Gaussian with the Milstein scheme's mean and variance: (14) of Jeong and Park."""

import sympy as sp

from lamperti.symbolic.derivation.gaussian import gaussian
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.symbols import DT


def log_density(step: Step, order: int) -> sp.Expr:
    """The Gaussian log density with the Milstein scheme's mean and variance."""
    sigma, slope = step.start("sigma", step.sigma), step.start("slope", step.sheet.derivative(step.sigma))
    return gaussian(step, DT * step.start("mu", step.mu), DT * sigma**2 * (1 + DT * slope**2 / 2))
