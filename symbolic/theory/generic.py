"""The papers' models with unknown functions, and how a result for them becomes one for a given model."""

from collections.abc import Mapping

import sympy as sp

from lamperti.symbolic.algebra.jets import jet_parts, jets_in
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.symbols import X
from lamperti.symbolic.theory.process import Process

MU, SIGMA = sp.Function("mu"), sp.Function("sigma")
ALPHA, BETA, THETA, VARIANCE = sp.symbols("alpha beta theta s")

GENERIC = Process(MU(X, ALPHA), SIGMA(X, BETA), (ALPHA, BETA))  # Jeong and Park's model
GENERIC_DRIFT = Process(MU(X, THETA), sp.sqrt(VARIANCE), (THETA, VARIANCE))  # Aït-Sahalia and Mykland's


def specialise(generic: sp.Expr, functions: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """With formulas in x for unknown functions of x, at whatever state these stand and in their derivatives too.

    Where `functions` maps a parameter to another, derivatives by the first become derivatives by the second.
    """
    ring = Ring(*functions.values(), sums="all")

    def value(jet: sp.Expr) -> sp.Expr:
        function, counts = jet_parts(jet)
        state = function.args[0]
        if (formula := functions.get(function.func(X, *function.args[1:]))) is None:
            return jet
        element = ring.enter(formula)
        for variable, count in counts.items():
            for _ in range(count):
                element = element.diff(X if variable == state else functions.get(variable, variable))
        return (element.expression if counts else formula).subs(X, state)

    return generic.xreplace({jet: value(jet) for jet in jets_in(generic)})


def formulas_for(generic: Process, process: Process) -> dict[sp.Expr, sp.Expr]:
    """What `specialise` needs to turn the one into the other, at the true parameters too."""
    pairs = ((generic, process), (generic.true, process.true))
    return {getattr(a, role): getattr(b, role) for a, b in pairs for role in ("drift", "diffusion")}
