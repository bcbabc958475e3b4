"""The density of the Euler scheme: (11) of Jeong and Park."""

import sympy as sp

from lamperti.symbolic.derivation.gaussian import log_gaussian
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.symbols import DT, X0, X1


def log_density(step: Step, order: int) -> sp.Expr:
    """The Euler scheme's Gaussian log density."""
    surprise = step.let("surprise", step.let("dx", X1 - X0) - DT * step.start("mu", step.mu))
    shock = step.let("shock", surprise * step.start("inverse_sigma", step.sheet.power(step.sigma, -1)))
    log_sigma = step.start("log_sigma", step.sheet.log(step.sigma))
    return log_gaussian(shock, DT) - log_sigma
