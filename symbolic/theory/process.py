"""A diffusion as the workbench sees it: two evaluated expressions, which may hold unknown functions."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from lamperti.symbolic.algebra.antiderivative import antiderivative
from lamperti.symbolic.algebra.budget import within
from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.jets import jets_in
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.diffusion import Diffusion
from lamperti.symbolic.formulas.domain import LINE, Interval, finite_ends
from lamperti.symbolic.symbols import X0, X1, X

_EVALUATION_CALLS = 2_000_000


@dataclass(frozen=True)
class Process:
    drift: sp.Expr
    diffusion: sp.Expr
    parameters: tuple[sp.Symbol, ...]
    domain: Interval = LINE

    @property
    def variance(self) -> sp.Expr:
        return self.diffusion**2

    @cached_property
    def is_generic(self) -> bool:
        return bool(jets_in(self.drift) + jets_in(self.diffusion))

    @cached_property
    def drift_parameters(self) -> tuple[sp.Symbol, ...]:
        """Jeong and Park's alpha. One that stands in both formulas is part of beta."""
        return tuple(p for p in self.parameters if not self.diffusion.has(p))

    @cached_property
    def true_names(self) -> dict[sp.Symbol, sp.Symbol]:
        """kappa_0 for the true value of kappa."""
        suffix = "_0"
        while any(sp.Symbol(p.name + suffix) in self.parameters for p in self.parameters):
            suffix += "_0"
        return {p: sp.Symbol(p.name + suffix) for p in self.parameters}

    @cached_property
    def true(self) -> Process:
        return self.with_values(self.true_names)

    def with_values(self, values: Mapping[sp.Symbol, sp.Expr]) -> Process:
        drift, diffusion = (formula.subs(values, simultaneous=True) for formula in (self.drift, self.diffusion))
        symbols = (s for p in self.parameters for s in sp.ordered(sp.S(values.get(p, p)).free_symbols))
        return replace(self, drift=drift, diffusion=diffusion, parameters=tuple(dict.fromkeys(symbols)))

    def generator(self, f: Element, state: sp.Symbol = X) -> Element:
        slope = f.diff(state)
        drift, half = (f.ring.enter(formula.subs(X, state)) for formula in (self.drift, self.variance / 2))
        return slope * drift + slope.diff(state) * half

    def inside(self, share: float) -> sp.Rational:
        """A point of the domain; it moves to the right as the share goes from 0 to 1."""
        (lo, hi), odds = self.domain, share / (1 - share)
        if math.isinf(lo):
            point = 2 * share - 0.5 if math.isinf(hi) else hi - 1 / odds
        else:
            point = lo + odds if math.isinf(hi) else lo + share * (hi - lo)
        return sp.Rational(repr(point))

    @cached_property
    def base(self) -> sp.Rational:
        """Where an integral that has no closed form starts."""
        return next((sp.S(w) for w in (0, 1) if self.domain[0] < w < self.domain[1]), self.inside(0.5))

    @cached_property
    def _typical_state(self) -> sp.Rational:
        points = [self.inside(share) for share in (0.4371, 0.9137, 0.0713)]
        return next((x for x in points if _at_typical_values(self.diffusion, {X: x}).is_positive), points[0])

    def sample(self, expression: sp.Expr) -> sp.Expr:
        """The value at a state where sigma is positive, with a positive value for every other unknown."""
        return _at_typical_values(expression, dict.fromkeys((X, X0, X1), self._typical_state))

    def integral(self, integrand: sp.Expr, lower: sp.Expr | None, upper: sp.Expr) -> sp.Expr:
        """Over x, in closed form if one is found. With no lower limit, the constant is whatever reads best."""
        if (found := antiderivative(integrand, X, self.sample)) is not None:
            found = found.replace(sp.log, self._real_log)
            return found.subs(X, upper) - (0 if lower is None else found.subs(X, lower))
        return self.unevaluated(integrand, self.base if lower is None else lower, upper)

    def _real_log(self, argument: sp.Expr) -> sp.Expr:
        """Where the sign of a polynomial is up to the parameters, the log is that of its size."""
        if not argument.is_polynomial(X) or X not in argument.free_symbols or argument.free_symbols == {X}:
            return sp.log(argument)
        formulas = sp.Tuple(self.drift, self.diffusion)
        positive = {p.base for p in formulas.atoms(sp.Pow) if not p.exp.is_Integer}
        positive |= {log.args[0] for log in formulas.atoms(sp.log)}
        if any(not p.exp.is_Integer and p.base.free_symbols and p.base not in positive for p in argument.atoms(sp.Pow)):
            return sp.log(argument)  # the root may be imaginary, and the square would then cross the log's cut
        return next((sp.log(side) for side in (argument, -argument) if side in positive), sp.log(argument**2) / 2)

    @cached_property
    def is_reflected(self) -> bool:
        """Whether the domain has an end at which the drift is finite and sigma is not zero: a wall."""
        ends = [end for _, end in finite_ends(self.domain)]
        values = [(self.drift.subs(X, end), sp.expand(self.variance.subs(X, end))) for end in ends]
        return any(variance != 0 and not drift.has(sp.zoo, sp.nan) for drift, variance in values)

    def require_smooth(self, *functions: sp.Expr) -> None:
        """Near a kink or a wall, a step's law has terms in sqrt(t) that a stationary mean would pick up."""
        kinks = sp.Tuple(self.drift, self.diffusion, *functions).atoms(sp.Abs, sp.sign, sp.Piecewise)
        if self.is_reflected or any(kink.free_symbols & {X, X0, X1} for kink in kinks):
            raise FormulaError(
                "a kink such as abs(x), or an end that reflects, leaves no series in whole powers of epsilon; "
                "use order 0, or model.sampling_effects for values at the actual interval"
            )

    def unevaluated(self, integrand: sp.Expr, lower: sp.Expr, upper: sp.Expr) -> sp.Expr:
        variable = next(w for n in range(1, 99) if not integrand.has(w := sp.Symbol("w" * n)))
        constant, shape = integrand.as_independent(X, as_Add=False)
        return constant * sp.Integral(shape.subs(X, variable), (variable, lower, upper))


def process_of(model: Diffusion) -> Process:
    drift, diffusion = map(evaluated, (model.drift, model.diffusion))
    return Process(drift, diffusion, tuple(map(sp.Symbol, model.parameters)), model.domain)


def evaluated(tree: sp.Expr) -> sp.Expr:
    """A parsed formula as sympy would write it."""
    if (result := within(_EVALUATION_CALLS, tree.doit)) is None:
        raise FormulaError("the formula nests functions too deeply for algebra in bounded time; simplify it")
    return result


def inexact(number: sp.Expr) -> sp.Expr:
    """For substituting: sympy would try to take the roots of a fraction exactly, which may never end."""
    return number if number.is_Integer else number.evalf(60)


def _unknowns(expression: sp.Expr) -> list[sp.Expr]:
    """The free symbols, and the unknown functions and their derivatives."""
    return list(sp.ordered({*expression.free_symbols, *jets_in(expression)}))


def _at_typical_values(expression: sp.Expr, given: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    values = {
        unknown: given.get(unknown, sp.Rational(600 + zlib.crc32(str(unknown).encode()) % 797, 997))
        for unknown in _unknowns(expression)
    }
    return expression.xreplace({unknown: sp.Float(value, 30) for unknown, value in values.items()}).evalf(30)
