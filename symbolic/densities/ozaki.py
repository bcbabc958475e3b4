"""Ozaki's local linearisation, with sigma held at its value at the start of the step.

The variance is that of the linear model through the origin that has the same mean. There is none, and the
density is undefined, if x0 is zero or the mean has the other sign.
"""

import sympy as sp

from lamperti.symbolic.derivation.gaussian import gaussian
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.primitives import log1p, phi1
from lamperti.symbolic.symbols import DT, X0


def log_density(step: Step, order: int) -> sp.Expr:
    """Ozaki's Gaussian log density."""
    slope = step.start("slope", step.sheet.derivative(step.mu))
    shift = step.let("shift", DT * step.start("mu", step.mu) * phi1(DT * slope))
    return gaussian(step, shift, DT * step.start("sigma", step.sigma) ** 2 * phi1(2 * log1p(shift / X0)))
