"""Aït-Sahalia's log series taken apart by powers of dt, so that the runtime can average it over a law of dt."""

import sympy as sp

from lamperti.symbolic.densities.hermite import coefficients
from lamperti.symbolic.derivation.gaussian import log_gaussian
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.derivation.transform import Lamperti
from lamperti.symbolic.symbols import DT, STEP


def log_density(step: Step, order: int) -> sp.Expr:
    """The part of the log density that is free of dt."""
    y = Lamperti(step)
    return y.log_leading_term() - log_gaussian(y.h, DT)


def factors(step: Step, order: int) -> tuple[sp.Expr, ...]:
    """h, f_1, f_2, ...: the rest is the log of the N(0, dt) density of h, and the sum of f_k dt**k."""
    y = Lamperti(step)
    return y.h, *coefficients(y, order)


HELPERS = {factors: STEP}
