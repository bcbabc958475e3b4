"""The expansion in Hermite polynomials: (16) and (17) of Jeong and Park. Undefined where it is negative.

The coefficient eta_j = E[H_j(Z)]/j! of Z = (Y_dt - y0)/sqrt(dt) is of order dt**(j/2), so the sum to J
keeps every term through dt**(J/2) and none beyond.
"""

from collections.abc import Iterator

import sympy as sp

from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.derivation.moments import at_start, increment_moments
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.derivation.transform import Lamperti
from lamperti.symbolic.primitives import require
from lamperti.symbolic.symbols import DT


def log_density(step: Step, order: int) -> sp.Expr:
    """The log of the Gaussian times a sum of Hermite polynomials up to degree `order`."""
    y = Lamperti(step)
    root = step.let("root", sp.sqrt(DT))
    z = step.let("shock", y.h / root)
    total = sp.S.Zero
    for j, eta in enumerate(etas(y, order, order, root)):
        total += step.let(f"eta{j}", sp.expand(eta)) * step.let(f"he{j}", sp.hermite_prob_poly(j, z))
    gauss = -(z**2) / 2 - sp.log(2 * sp.pi * DT) / 2 - step.end("log_sigma1", step.sheet.log(step.sigma))
    return require(step.start("sigma0", step.sigma), gauss + sp.log(total))


def etas(y: Lamperti, degree: int, order: int, root: sp.Expr) -> Iterator[sp.Expr]:
    """eta_0 to eta_degree through root**order, where root is the square root of the time step."""
    ring = Ring()
    moment = increment_moments(ring, variance=lambda i: ring.enter(int(i == 0)))
    for j in range(degree + 1):
        terms = (
            moment(m, k) * number * root ** (2 * k - m)
            for (m,), number in sp.hermite_prob_poly(j, polys=True).terms()
            for k in range((order + m) // 2 + 1)
        )
        yield at_start(y.step, (ring.sum(terms) / sp.factorial(j)).expression, y.nu, sp.S.One, y.derivative)
