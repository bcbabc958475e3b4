"""Runs the formulas of `densities` on plain expressions, so that the workbench and the kernels share them."""

import sympy as sp

from lamperti.symbolic import densities, primitives
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.algebra.taylor import ALONG
from lamperti.symbolic.derivation.sheet import Sheet
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.diffusion import Diffusion
from lamperti.symbolic.formulas.domain import finite_ends
from lamperti.symbolic.symbols import DT, X0, X1, S, T, X
from lamperti.symbolic.theory.process import Process

POINT = sp.Dummy("x")  # x0 + s (x1 - x0), where s is ALONG

_ELEMENTARY = {
    primitives.require: lambda _, value: value,
    primitives.power: sp.Pow,
    primitives.log_ratio: lambda top, bottom, _: sp.log(top / bottom),
    primitives.log_bessel: lambda v, z: sp.log(sp.besseli(v, z)) - z,
    primitives.log1p: lambda a: sp.log(1 + a),
    primitives.phi1: lambda a: (
        (1 - sp.exp(a)) / -a if a.could_extract_minus_sign() else (sp.exp(a) - 1) / a if a else 1
    ),
    primitives.phi2: lambda a: (sp.exp(a) - 1 - a) / a**2 if a else sp.S.Half,
}


class _PlainSheet(Sheet):
    """Names nothing, and multiplies out all but the model's own sums."""

    def __init__(self, process: Process) -> None:
        self.ring = Ring(process.drift, process.diffusion, sums="divisors")

    def varies(self, expression: sp.Expr) -> bool:
        return bool(expression.has(X))

    def product(self, *factors: sp.Expr) -> sp.Expr:
        return self.ring.product(map(self.ring.enter, factors)).expression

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
        self._ends = finite_ends(process.domain)
        self._point, self.jacobian, self.dz = POINT, sp.S.One, X1 - X0  # the step is traversed in x itself

    def let(self, label: str, expression: sp.Expr) -> sp.Expr:
        return expression


def log_density(process: Process, method: str, order: int) -> sp.Expr:
    """In x0, x1 and t, with the primitives `where`, `mean` and `running` left in."""
    if method == "exact":
        if process.is_generic:
            raise FormulaError("unknown functions have no exact density in closed form; use the method hermite")
        names = tuple(p.name for p in process.parameters)
        (routine,) = densities.derive_density(
            Diffusion(process.drift, process.diffusion, names, process.domain), method, 0
        )
        values = {DT: T, **dict(zip(routine.parameters, process.parameters, strict=True))}
        for name, definition in routine.assignments:
            values[name] = definition.xreplace(values).doit()
        formula = routine.outputs[0].xreplace(values)
    else:
        hidden = {DT: sp.Dummy(), S: sp.Dummy()}  # parameters may have these names
        formula = densities.module_of(method).log_density(PlainStep(process.with_values(hidden)), order)
        formula = formula.xreplace({DT: T, S: ALONG, **{stand_in: name for name, stand_in in hidden.items()}})
    return formula.replace(lambda node: node.func in _ELEMENTARY, lambda node: _ELEMENTARY[node.func](*node.args))


def readable(process: Process, formula: sp.Expr) -> sp.Expr:
    """With sympy's own cases and integrals, for a formula whose means are of functions of the state alone."""
    formula = formula.replace(primitives.where, lambda test, a, b: sp.Piecewise((a, test > 0), (b, True)))
    return formula.replace(primitives.mean, lambda f: process.integral(f.subs(POINT, X), X0, X1) / (X1 - X0))
