"""Kessler's quasi-likelihood: (18) of Jeong and Park, with the mean and the variance that it intends.

As printed there, the residual subtracts x twice and the variance is wrong from dt**2 on.
"""

import sympy as sp

from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.derivation.gaussian import gaussian
from lamperti.symbolic.derivation.moments import at_start, increment_moments
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.symbols import DT


def log_density(step: Step, order: int) -> sp.Expr:
    """The Gaussian log density with the true mean and variance through dt**order."""
    moment = increment_moments(Ring())
    shift = variance = sp.S.Zero
    for j in range(1, order + 1):
        squared_mean = sum(moment(1, i) * moment(1, j - i) for i in range(j))
        shift += DT**j * moment(1, j).expression
        variance += DT**j * (moment(2, j) - squared_mean).expression
    square = step.sheet.product(step.sigma, step.sigma)
    return gaussian(step, *at_start(step, sp.Tuple(shift, variance), step.mu, square, step.sheet.derivative))
