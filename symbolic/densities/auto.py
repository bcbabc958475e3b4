"""What the default likelihood needs: the series, an estimate of its error, and a way to the exact density."""

import sympy as sp

from lamperti.symbolic.densities.exact import affine_form, closed_form
from lamperti.symbolic.densities.hermite import log_density
from lamperti.symbolic.derivation.series_error import next_terms, obstacles
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.primitives import require
from lamperti.symbolic.symbols import DT, STEP, X, Z

__all__ = ["HELPERS", "log_density"]


def generator(step: Step, order: int) -> tuple[sp.Expr, ...]:
    """a, b and dx/dz, where the generator in the coordinate z is (u'' + b u')/a."""
    sheet, point = step.sheet, step.let("x", step.state(Z))
    precision = sheet.product(step.jacobian, sheet.power(step.sigma, -2))
    a = 2 * sheet.product(step.jacobian, precision)
    b = 2 * sheet.product(step.mu, precision) - sheet.derivative(step.jacobian)
    return require(sheet.at(step.sigma, point), sheet.at(a, point)), sheet.at(b, point), sheet.at(step.jacobian, point)


HELPERS = {next_terms: (X, DT), obstacles: STEP, generator: (Z,), closed_form: STEP, affine_form: ()}
