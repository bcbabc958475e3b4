"""The exact density of the models that have one in closed form, whatever their parametrisation.

They are those that are Ornstein-Uhlenbeck in x or in log x, and those that are square-root processes in a
power of x: Brownian motion, GBM, OU, Gompertz, CIR, 3/2, radial OU and others.
"""

import sympy as sp

from lamperti.symbolic.derivation.gaussian import gaussian, log_gaussian
from lamperti.symbolic.derivation.powers import as_powers
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.domain import HALF_LINE, LINE
from lamperti.symbolic.primitives import log_bessel, phi1, power, require, where
from lamperti.symbolic.symbols import DT, X0, X1


def log_density(step: Step, order: int) -> sp.Expr:
    """The exact log density."""
    if (result := closed_form(step, order)) is None:
        raise FormulaError("this model has no exact density in closed form; compile it with the method hermite")
    return result


def closed_form(step: Step, order: int) -> sp.Expr | None:
    """The exact log density."""
    if (form := affine_form(step, order)) is None:
        return None
    k, root, a, b, c = form
    if k == 1 and not root:
        growth = step.let("growth", DT * b)
        return gaussian(step, DT * step.start("mu", step.mu) * phi1(growth), DT * c * phi1(2 * growth))
    result = _square_root(step, k, a, b, c) if root else _log_normal(step, a, b, c)
    return require(step.start("sigma", step.sigma), result)


def affine_form(step: Step, order: int) -> tuple[sp.Expr, ...] | None:
    """k, e, a, b and c, where Y = X**k (log X for k = 0) follows dY = (a + b Y) dt + sqrt(c Y**e) dW."""
    sheet = step.sheet
    drift, variance = as_powers(sheet, step.mu), as_powers(sheet, sheet.product(step.sigma, step.sigma))
    if drift is None or variance is None or len(variance) != 1:
        return None
    (((n, logs), c),) = variance.items()  # sigma**2 = c x**n

    def part(exponent: sp.Expr, logs: int = 0) -> sp.Expr:
        return drift.get((exponent, logs), sp.S.Zero)

    if step.domain == LINE and (n, logs) == (0, 0) and set(drift) <= {(0, 0), (1, 0)}:
        return sp.S.One, sp.S.Zero, part(0), part(1), c
    if step.domain != HALF_LINE or logs:
        return None
    if n == 2 and set(drift) <= {(1, 0), (1, 1)}:
        return sp.S.Zero, sp.S.Zero, part(1) - c / 2, part(1, 1), c
    if n != 2 and set(drift) <= {(n - 1, 0), (1, 0)}:
        k = 2 - n  # by Ito's formula, x**k is a square-root process
        return k, sp.S.One, k * (part(n - 1) + (k - 1) * c / 2), k * part(1), k**2 * c
    return None


def _log_normal(step: Step, a: sp.Expr, b: sp.Expr, c: sp.Expr) -> sp.Expr:
    """For d log X = (a + b log X) dt + sqrt(c) dW."""
    growth = step.let("growth", DT * b)
    surprise = step.let("surprise", step.dz - DT * (a + b * sp.log(X0)) * phi1(growth))
    return log_gaussian(surprise, step.let("variance", DT * c * phi1(2 * growth))) - sp.log(X1)


def _square_root(step: Step, k: sp.Expr, a: sp.Expr, b: sp.Expr, c: sp.Expr) -> sp.Expr:
    """For Y = X**k with dY = (a + b Y) dt + sqrt(c Y) dW: reflected at 0 if a > 0, else absorbed there."""
    growth, index = step.let("growth", DT * b), step.let("index", 2 * a / c - 1)
    rate = step.let("rate", 2 / (c * DT * phi1(growth)))
    root0, root1 = step.let("root0", power(X0, k / 2) * sp.exp(growth / 2)), step.let("root1", power(X1, k / 2))
    gap = step.let("gap", (k * step.dz - growth) / 2)  # log(root1/root0)
    distance = step.let("distance", root0 * gap * phi1(gap))  # root1 - root0, with all its digits
    bessel = step.let("bessel", log_bessel(where(index + 1, index, -index), 2 * rate * root0 * root1))
    return sp.log(abs(k) * rate) - rate * distance**2 + index * gap + bessel + (k - 1) * sp.log(X1)
