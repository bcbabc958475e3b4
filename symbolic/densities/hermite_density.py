"""Aït-Sahalia's expansion in its density form: (4.5) of Aït-Sahalia and Mykland. Undefined where it is negative."""

import sympy as sp

from lamperti.symbolic.densities.hermite import coefficient_terms
from lamperti.symbolic.primitives import log1p
from lamperti.symbolic.step import DT, Step
from lamperti.symbolic.transform import Lamperti


def log_density(step: Step, order: int) -> sp.Expr:
    """The log of Aït-Sahalia's series for the density, through dt**order."""
    y = Lamperti(step)
    f = {k: step.let(f"f{k}", y.average(coefficient_terms(y, k))) for k in range(1, order + 1)}
    e = [sp.S.One]  # e_j = c_j/j!, the coefficients of the exponential of the log series
    for j in f:
        e.append(step.let(f"e{j}", sp.Add(*(k * f[k] * e[j - k] for k in range(1, j + 1))) / j))
    return y.log_leading_term() + log1p(sp.Add(*(e[j] * DT**j for j in f)))
