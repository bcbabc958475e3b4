"""Holds a formula for the log density against the forward equation's own series."""

from functools import lru_cache

import sympy as sp

from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.register.forms import Sides, column
from lamperti.symbolic.symbols import X0, T, X
from lamperti.symbolic.theory.process import Process
from lamperti.symbolic.theory.small_time import SmallTime


@lru_cache(maxsize=8)
def small_time(process: Process) -> SmallTime:
    return SmallTime(process, Ring(process.drift, process.diffusion))


def log_density_sides(process: Process, log_density: sp.Expr, terms: int) -> Sides:
    """Term by term in sqrt(t), where x1 - x0 counts as sqrt(t): the formula's excess, and zero."""
    step = small_time(process)
    gaussian = sp.log(2 * sp.pi * T) / 2 + sp.log(process.diffusion.subs(X, X0))
    if step.expand(log_density + gaussian, 0).terms:  # a pole settles it, and would make the rest very long
        return sp.zoo, sp.S.Zero
    excess = step.expand(log_density + gaussian, terms) - step.log_density(terms)
    return column(sp.S.Zero, *(term.expression for term in excess.terms.values())), sp.zeros(1 + len(excess.terms), 1)
