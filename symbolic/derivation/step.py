"""One step of a model, from x0 to x1 in time dt: what a density is written in terms of."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from lamperti.symbolic.derivation.sheet import Sheet, TooWide
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.diffusion import Diffusion
from lamperti.symbolic.formulas.domain import finite_ends
from lamperti.symbolic.primitives import log_ratio
from lamperti.symbolic.symbols import X0, X1, S, X


@dataclass(frozen=True)
class Routine:
    """Straight-line mathematics: each assignment uses only inputs, parameters and earlier assignments."""

    name: str
    summary: str
    inputs: tuple[sp.Symbol, ...]
    parameters: tuple[sp.Symbol, ...]
    assignments: tuple[tuple[sp.Symbol, sp.Expr], ...]
    labels: dict[sp.Symbol, str]
    outputs: tuple[sp.Expr, ...]


class Step:
    """`mu` and `sigma` are functions of x on `sheet`; `start`, `end` and `along` evaluate such functions.

    The step is traversed as s goes from 0 to 1, at an even pace in a coordinate z that maps the domain onto
    the whole line (x, a log or a logit). Integrands stay smooth in z however near a boundary the step lies.
    """

    def __init__(self, model: Diffusion, *, expanded: bool) -> None:
        self.sheet = Sheet(expanded=expanded, positive_state=model.domain[0] >= 0)
        self.domain = model.domain
        self.labels: dict[sp.Symbol, str] = {}
        self.parameters = tuple(sp.Symbol(f"p{i}") for i in range(len(model.parameters)))
        self._renamed = dict(zip(map(sp.Symbol, model.parameters), self.parameters, strict=True))
        self.mu, self.sigma = self.enter(model.drift), self.enter(model.diffusion)
        if self.sigma.is_Rational and self.sigma <= 0:
            raise FormulaError(f"the diffusion is {self.sigma}, but it must be positive")
        self._ends = finite_ends(model.domain)

    def enter(self, formula: sp.Expr) -> sp.Expr:
        """A formula in the model's own names, on the sheet."""
        return self.sheet.enter(formula, self._renamed)

    def let(self, label: str, expression: sp.Expr) -> sp.Expr:
        """Name an expression; the generated code calls it `label`."""
        if expression.is_Atom and expression not in self.sheet.definitions:
            return expression
        symbol = self.sheet.name(expression)
        self.labels.setdefault(symbol, label)
        return symbol

    def start(self, label: str, function: sp.Expr) -> sp.Expr:
        return self.let(label, self.sheet.at(function, X0))

    def end(self, label: str, function: sp.Expr) -> sp.Expr:
        return self.let(label, self.sheet.at(function, X1))

    def along(self, label: str, function: sp.Expr) -> sp.Expr:
        return self.let(label, self.sheet.at(function, self._point))

    def coordinate(self, x: sp.Expr) -> sp.Expr:
        """z(x)."""
        logs = [side * sp.log(side * (x - end), evaluate=False) for side, end in self._ends]
        return sp.Add(*logs) if logs else x

    @cached_property
    def dz(self) -> sp.Expr:
        """z(x1) - z(x0), without cancellation."""
        logs = [side * log_ratio(side * (X1 - end), side * (X0 - end), side * (X1 - X0)) for side, end in self._ends]
        return self.let("dz", sp.Add(*logs) if logs else X1 - X0)

    @cached_property
    def jacobian(self) -> sp.Expr:
        """dx/dz, as a function of x."""
        distances = [self.sheet.enter(side * (X - end)) for side, end in self._ends]
        width = self._ends[1][1] - self._ends[0][1] if len(distances) == 2 else sp.S.One
        return self.sheet.product(*distances, 1 / width)

    def state(self, z: sp.Expr) -> sp.Expr:
        """x(z)."""
        if len(self._ends) == 2:
            (_, lo), (_, hi) = self._ends
            return lo + (hi - lo) / (1 + sp.exp(-z))
        return next((end + side * sp.exp(side * z) for side, end in self._ends), z)

    @cached_property
    def _point(self) -> sp.Symbol:
        z = self.let("z", self.let("z0", self.coordinate(X0)) + S * self.dz)
        return self.let("x", self.state(z))


def derive(
    model: Diffusion,
    name: str,
    summary: str,
    formula: Callable[[Step], sp.Expr | tuple[sp.Expr, ...] | None],
    inputs: tuple[sp.Symbol, ...],
) -> Routine:
    """Write a formula out for one model."""
    try:
        step = Step(model, expanded=True)
        result = formula(step)
    except TooWide:
        step = Step(model, expanded=False)
        result = formula(step)
    outputs = () if result is None else result if isinstance(result, tuple) else (result,)
    assignments = tuple((symbol, step.sheet.definitions[symbol]) for symbol in step.sheet.needed(outputs))
    return Routine(name, summary, inputs, step.parameters, assignments, step.labels, outputs)
