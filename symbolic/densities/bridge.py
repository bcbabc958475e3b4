"""The Brownian-bridge formula of Gihman and Skorohod: the leading term times E exp(int lambda dt).

The expectation is over bridges from y0 to y1, and the runtime simulates it.
"""

import sympy as sp

from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.derivation.transform import Lamperti
from lamperti.symbolic.symbols import STEP, Z


def log_density(step: Step, order: int) -> sp.Expr:
    """The log of the factor in front of the expectation over bridges."""
    return Lamperti(step).log_leading_term()


def span(step: Step, order: int) -> sp.Expr:
    """y1 - y0."""
    return Lamperti(step).h


def potential(step: Step, order: int) -> tuple[sp.Expr, ...]:
    """lambda and dz/dy, at the coordinate z."""
    sheet, point = step.sheet, step.let("x", step.state(Z))
    speed = sheet.product(step.sigma, sheet.power(step.jacobian, -1))
    return sheet.at(Lamperti(step).lam(), point), sheet.at(speed, point)


HELPERS = {span: STEP, potential: (Z,)}
