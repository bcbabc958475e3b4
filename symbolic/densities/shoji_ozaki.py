"""Shoji and Ozaki's local linearisation, with sigma held at its value at the start of the step."""

import sympy as sp

from lamperti.symbolic.derivation.gaussian import gaussian
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.primitives import phi1, phi2
from lamperti.symbolic.symbols import DT


def log_density(step: Step, order: int) -> sp.Expr:
    """Shoji and Ozaki's Gaussian log density."""
    first = step.sheet.derivative(step.mu)
    growth = step.let("growth", DT * step.start("slope", first))
    spread = step.let("spread", DT * step.start("sigma", step.sigma) ** 2)
    bend = spread * step.start("curvature", step.sheet.derivative(first)) / 2
    shift = DT * (step.start("mu", step.mu) * phi1(growth) + bend * phi2(growth))
    return gaussian(step, shift, spread * phi1(2 * growth))
