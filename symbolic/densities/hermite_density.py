"""Aït-Sahalia's expansion in its density form: (4.5) of Aït-Sahalia and Mykland. Undefined where it is negative."""

import sympy as sp

from lamperti.symbolic.densities.hermite import coefficients
from lamperti.symbolic.derivation.log_series import exponential
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.derivation.transform import Lamperti
from lamperti.symbolic.primitives import log1p
from lamperti.symbolic.symbols import DT


def log_density(step: Step, order: int) -> sp.Expr:
    """The log of Aït-Sahalia's series for the density, through dt**order."""
    y = Lamperti(step)
    e = exponential(coefficients(y, order), step.let)
    return y.log_leading_term() + log1p(sp.Add(*(e[j] * DT**j for j in range(1, order + 1))))
