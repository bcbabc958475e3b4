"""Reads what users give the workbench: models, expressions, parameter values and orders."""

import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Integral, Rational, Real
from typing import Any

import sympy as sp

from lamperti.symbolic.algebra.jets import is_jet, jets_in
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.diffusion import read_diffusion
from lamperti.symbolic.formulas.domain import LINE, Interval
from lamperti.symbolic.formulas.from_sympy import as_text
from lamperti.symbolic.formulas.parser import MEAN, parse
from lamperti.symbolic.sampling.notation import E
from lamperti.symbolic.symbols import DELTA, EPSILON, X0, X1, T, X
from lamperti.symbolic.theory.process import Process, evaluated, inexact, process_of

MAX_ORDER = 20

_OWN = {symbol.name: symbol for symbol in (X, X0, X1, T, EPSILON, DELTA)}
_ALIASES = {"y0": X0, "y1": X1, "dt": T, "Delta": T, "Δ": T, "eps": EPSILON, "ε": EPSILON}


def read_process(drift: Any, diffusion: Any, domain: Any) -> Process:
    """Sympy expressions may hold unknown functions, such as mu(x, theta)."""
    ends = None if domain is None else _interval(domain)
    if not any(isinstance(formula, sp.Expr) and jets_in(formula) for formula in (drift, diffusion)):
        mu, sigma = (f if isinstance(f, str) else as_text(_expression(f)) for f in (drift, diffusion))
        return process_of(read_diffusion(mu, sigma, ends))
    formulas = [_expression(formula) for formula in (drift, diffusion)]
    formulas = [f.subs({s: sp.Symbol(s.name) for s in f.free_symbols}) for f in formulas]
    parameters = tuple(dict.fromkeys(s for f in formulas for s in sp.ordered(f.free_symbols) if s != X))
    if taken := {T, X0, X1}.intersection(parameters):
        raise FormulaError(f"{taken.pop()} is reserved for a step; write the formulas in x and other names")
    return Process(formulas[0], formulas[1], parameters, ends or LINE)


def _interval(domain: Any) -> Interval:
    try:
        lo, hi = (LINE[i] if end is None else float(end) for i, end in zip((0, 1), domain, strict=True))
    except (TypeError, ValueError):
        lo = hi = 0.0
    if not lo < hi:
        raise FormulaError(f"the domain must be two numbers, (lower, upper), not {domain!r}")
    return lo, hi


def _expression(value: Any) -> sp.Expr:
    if isinstance(value, str):
        return evaluated(parse(value, of_step=True).expression).replace(MEAN, E)
    if isinstance(value, Real) and not isinstance(value, bool | sp.Basic):
        value = sp.Rational(value.numerator, value.denominator) if isinstance(value, Rational) else sp.Float(value)
    if not isinstance(value, sp.Expr | sp.MatrixBase):
        raise FormulaError(
            f'expected text such as "x**2", a sympy expression or a number, not this {type(value).__name__}'
        )
    return value.xreplace({number: sp.Rational(repr(float(number))) for number in value.atoms(sp.Float)})


def read_expression(value: Any, process: Process) -> sp.Expr:
    """A symbol is known by its name, whatever its assumptions."""
    known = {**_ALIASES, **_OWN, **{p.name: p for p in (*process.parameters, *process.true_names.values())}}
    expression = _expression(value)
    names = {
        s: known.get(unicodedata.normalize("NFKC", s.name), s) for s in expression.atoms(sp.Symbol) if not s.is_Dummy
    }
    expression = expression.xreplace(names)
    return expression.replace(
        lambda node: isinstance(node, sp.Derivative) and not is_jet(node), lambda node: node.doit(integrals=False)
    )


def read_values(values: Any, process: Process, what: str = "params") -> dict[sp.Symbol, sp.Expr]:
    """A mapping from names or symbols, or a sequence with a value for each parameter."""
    if values is None:
        return {}
    if hasattr(values, "items"):
        pairs = [(read_expression(key, process), value) for key, value in values.items()]
    elif isinstance(values, str) or not hasattr(values, "__len__") or len(values) != len(process.parameters):
        raise FormulaError(f"{what} must be a mapping, or a sequence with a value for each of {process.parameters}")
    else:
        pairs = list(zip(process.parameters, values, strict=True))
    if wrong := [key for key, _ in pairs if not key.is_Symbol]:
        raise FormulaError(f"{what} must map names to values, but has the key {wrong[0]}")
    return {key: read_expression(value, process) for key, value in pairs}


def read_parameters(names: Any, process: Process, what: str) -> tuple[sp.Symbol, ...]:
    chosen = [read_expression(name, process) for name in ([names] if isinstance(names, str | sp.Symbol) else names)]
    if not chosen or len(set(chosen)) < len(chosen) or not set(chosen) <= set(process.parameters):
        raise FormulaError(f"{what} must name some of {process.parameters}, each once, not {tuple(chosen)}")
    return tuple(chosen)


def read_numbers(values: Any, process: Process) -> Mapping[sp.Symbol, sp.Expr]:
    """A real number for every parameter."""
    numbers = read_values(values, process)
    if (
        process.is_generic
        or set(numbers) != set(process.parameters)
        or not all(v.is_number and v.is_real for v in numbers.values())
    ):
        raise FormulaError(
            f"params must give a number for each of {process.parameters}, in a model without unknown functions"
        )
    return {p: inexact(value) for p, value in numbers.items()}


def read_order(value: Any, what: str = "order") -> int:
    if not isinstance(value, Integral | sp.Integer) or not 0 <= int(value) <= MAX_ORDER:
        raise FormulaError(f"{what} must be a whole number from 0 to {MAX_ORDER}, not {value!r}")
    return int(value)


def read_word(word: Any) -> str:
    letters = unicodedata.normalize("NFKC", str(word)).replace(" ", "").upper()
    if set(letters) - {"A", "B"} or len(letters) > MAX_ORDER:
        raise FormulaError(f'a word is up to {MAX_ORDER} of the letters A and B, such as "AB", not {word!r}')
    return letters


def read_sides(left: Any, right: Any) -> Sequence[Any]:
    if right is not None:
        return left, right
    if isinstance(left, sp.Eq):
        return left.lhs, left.rhs
    if not isinstance(left, str) or len(sides := left.replace("==", "=").split("=")) != 2:
        raise FormulaError('give both sides of the identity: check(left, right), or check("left = right")')
    return sides
