"""Runs the formulas of `densities` on plain expressions, so that the workbench and the kernels share them."""

from importlib import import_module

import sympy as sp

from lamperti.symbolic import primitives
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.algebra.taylor import ALONG
from lamperti.symbolic.parser import X
from lamperti.symbolic.sheet import Sheet
from lamperti.symbolic.step import DT, X0, X1, S, Step, exact_ends
from lamperti.symbolic.theory.process import Process, T

POINT = sp.Dummy("x")  # x0 + s (x1 - x0), where s is ALONG

_ELEMENTARY = {
    primitives.require: lambda _, value: value,
    primitives.log1p: lambda a: sp.log(1 + a),
    primitives.phi1: lambda a: (sp.exp(a) - 1) / a if a else sp.S.One,
    primitives.phi2: lambda a: (sp.exp(a) - 1 - a) / a**2 if a else sp.S.Half,
}


class _PlainSheet(Sheet):
    """Names nothing, and multiplies out all but the model's own sums."""

    def __init__(self, process: Process) -> None:
        self.ring = Ring(process.drift, process.diffusion, sums="divisors")

    def varies(self, expression: sp.Expr) -> bool:
        return bool(expression.has(X))

    def product(self, *factors: sp.Expr) -> sp.Expr:
        result = self.ring.enter(1)
        for factor in factors:
            result *= factor
        return result.expression

    def power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        return base**exponent

    def log(self, monomial: sp.Expr) -> sp.Expr:
        return sp.log(monomial)

    def split_positive(self, monomial: sp.Expr) -> tuple[list[tuple[sp.Expr, sp.Expr]], sp.Expr]:
        return [(monomial, sp.S.One)], sp.S.One

    def derivative(self, polynomial: sp.Expr) -> sp.Expr:
        return self.ring.enter(polynomial).diff(X).expression

    def at(self, expression: sp.Expr, point: sp.Symbol) -> sp.Expr:
        return expression.xreplace({X: point})


class PlainStep(Step):
    def __init__(self, process: Process) -> None:
        self.sheet, self.mu, self.sigma = _PlainSheet(process), process.drift, process.diffusion
        self._lo, self._hi = exact_ends(process.domain)
        self._point, self.jacobian, self.dz = POINT, sp.S.One, X1 - X0  # the step is traversed in x itself

    def let(self, label: str, expression: sp.Expr) -> sp.Expr:
        return expression


def log_density(process: Process, method: str, order: int) -> sp.Expr:
    """In x0, x1 and t, with the primitives `where`, `mean` and `running` left in. No parameter may be dt or s."""
    module = import_module(f"lamperti.symbolic.densities.{method.replace('-', '_')}")
    formula = module.log_density(PlainStep(process), order).xreplace({DT: T, S: ALONG})
    return formula.replace(lambda node: node.func in _ELEMENTARY, lambda node: _ELEMENTARY[node.func](*node.args))


