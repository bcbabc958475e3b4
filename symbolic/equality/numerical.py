"""Whether two expressions agree in high precision, at seeded values of their unknowns."""

import random
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

import mpmath
import sympy as sp

from lamperti.symbolic.algebra.jets import jets_in
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.domain import LINE
from lamperti.symbolic.sampling.notation import K_CHI, K_DELTA, E, Mixed, Moment, Resolvent
from lamperti.symbolic.sampling.quadrature import NoMean, with_numbers
from lamperti.symbolic.symbols import DELTA, EPSILON, X0, X1, T, X
from lamperti.symbolic.theory.process import Process, inexact

_DIGITS = 50
_TOLERANCE = sp.Float("1e-18")  # of the size of the terms, before they cancel
_POINTS, _TRIES = 3, 60
_POSITIVE = (T, EPSILON, DELTA, K_CHI, K_DELTA)


def agree(sides: sp.Tuple, process: Process, at: Mapping[sp.Symbol, sp.Expr]) -> bool:
    of_means = sides.has(E, Resolvent)
    if of_means and process.is_generic:
        raise FormulaError("the normal form cannot decide this for unknown functions; check it on a concrete model")
    sides, sigma = _with_test_functions(sides), _with_test_functions(process.diffusion)
    found = 0
    for values in _trials(sides, process, at):
        states = [values[state] for state in (X, X0, X1)]
        if not all(sigma.xreplace({**values, X: state}).evalf(15).is_positive for state in states):
            continue
        try:
            numbers = sides
            if of_means:
                parameters = {p: values[p] for p in process.parameters}
                given = {symbol: value for symbol, value in values.items() if symbol != X}
                numbers = with_numbers(sides.xreplace(given), process.with_values(parameters), negligible=1e-20)
            (a, size_a), (b, size_b) = (_Numbers(values).of(side) for side in numbers)
        except (NoMean, ZeroDivisionError):
            continue
        if all(value.is_finite and (at or value.is_real) for value in (a, b)):
            if abs(a - b) > _TOLERANCE * (size_a + size_b):
                return False
            if (found := found + 1) == (_POINTS if at or of_means or sides.has(sp.Integral) else 10 * _POINTS):
                break
    if not found:
        lawful = ", and the model has a stationary law with these means" if of_means else ""
        raise FormulaError(f"no values were found at which both sides are real{lawful}; give some with at=")
    return True


def _with_test_functions(expression: sp.Expr) -> sp.Expr:
    """Each unknown function becomes a positive one that has no symmetry."""
    for function in sorted({jet.func for jet in jets_in(expression) if not jet.is_Derivative}, key=str):
        shift = sp.Rational(sum(map(ord, function.__name__)) % 89, 97)

        def example(*arguments: sp.Expr, shift: sp.Expr = shift) -> sp.Expr:
            phase = sp.Add(*(a * sp.Rational(3, k + 4) for k, a in enumerate(arguments))) + shift
            return sp.exp(sp.sin(phase + sp.Mul(*arguments) / 5))

        expression = expression.replace(function, example)
    return expression.replace(lambda node: isinstance(node, sp.Derivative | sp.Subs), _carried_out)


@lru_cache(maxsize=256)
def _carried_out(derivative: sp.Expr) -> sp.Expr:
    return derivative.doit(integrals=False)


def _trials(sides: sp.Tuple, process: Process, at: Mapping[sp.Symbol, sp.Expr]) -> Iterator[dict[sp.Expr, sp.Expr]]:
    """Seeded. The first have positive values, and the later ones either sign and a wider range."""
    unknowns = {*sides.free_symbols, *sides.atoms(Moment, Mixed), *process.parameters} - {X, X0, X1}
    for trial in range(_TRIES):
        values = {}
        for unknown in sp.ordered([*unknowns, X, X0, X1]):
            draw = random.Random(f"{unknown} {trial}")
            positive = at or trial < _POINTS or unknown in _POSITIVE or unknown.is_Function or unknown.is_nonnegative
            sign = -1 if unknown.is_negative else 1 if positive else draw.choice([-1, 1])
            spread = 2 if trial < _POINTS else 3 ** (1 + trial % 4)
            size = sp.Rational(round(997 * spread ** draw.uniform(-1, 1)), 997)
            values[unknown] = sign * (sp.ceiling(size) if unknown.is_integer else size)
            if unknown in (X, X0, X1):
                far = trial >= _POINTS and process.domain == LINE
                values[unknown] = sign * size if far else process.inside(round(float(size / (1 + size)), 4))
        yield {unknown: inexact(value) for unknown, value in {**values, **at}.items()}


class _Numbers:
    def __init__(self, values: Mapping[sp.Expr, sp.Expr]) -> None:
        self._values = values
        self.of = cache(self._of)

    def _of(self, node: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The value, and the size that it would have if nothing in it cancelled."""
        if node.is_Add or node.is_Mul:
            values, sizes = zip(*map(self.of, node.args), strict=True)
            return node.func(*values).evalf(_DIGITS), node.func(*sizes)
        if node.is_Pow and node.exp.is_Integer and node.exp > 0:
            value, size = self.of(node.base)
            return (value**node.exp).evalf(_DIGITS), size**node.exp
        if node in self._values:
            value = self._values[node]
        elif isinstance(node, sp.Integral):
            value = self._integral(node)
        elif node.is_Pow or (node.is_Function and all(isinstance(a, sp.Expr) for a in node.args)):
            value = node.func(*(a if a.is_Rational else self.of(a)[0] for a in node.args))
        else:
            value = node.subs(self._values)
        value = value.evalf(_DIGITS)
        return value, abs(value)

    def _integral(self, node: sp.Integral) -> sp.Expr:
        variable, *ends = node.limits[-1]
        if len(ends) != 2:
            raise FormulaError(f"{node} has no limits, so it has no value; give it limits, or differentiate both sides")
        inner = sp.Integral(node.function, *node.limits[:-1]) if len(node.limits) > 1 else node.function
        integrand = sp.Lambda(variable, inner).as_dummy()  # so that no value is put for a variable of integration
        limits = (end if end.is_infinite else self.of(end)[0] for end in ends)
        return _quadrature(integrand.xreplace(self._values), *limits)


@lru_cache(maxsize=256)
def _quadrature(integrand: sp.Lambda, lower: sp.Expr, upper: sp.Expr) -> sp.Expr:
    """NaN unless it converges."""
    function = sp.lambdify(integrand.variables, integrand.expr, "mpmath", dummify=True, cse=True, docstring_limit=0)
    with mpmath.workdps(_DIGITS):
        value, error = mpmath.quad(function, [end._to_mpmath(200) for end in (lower, upper)], error=True, maxdegree=7)
        return sp.sympify(value) if error <= 1e-20 * abs(value) else sp.nan
