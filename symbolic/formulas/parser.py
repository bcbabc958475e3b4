"""Reads a formula into an unevaluated sympy tree. Nothing in the text is ever executed.

The tree stays unevaluated because sympy's automatic simplification has no time bound on nested functions.
"""

import difflib
import math
from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.tokens import Token, error_at, tokenize
from lamperti.symbolic.symbols import X

MAX_LENGTH = 2000
MAX_NESTING = 32
MAX_EXPONENT = 1000
_MAX_EXACT_BITS = 2200  # holds any double exactly; longer fractions are rounded to one

MEAN = sp.Function("_mean")  # what E(...) is read as

_RESERVED = {
    "t": "t is reserved for time, and time-dependent models are not supported; if it is a parameter, rename it",
    "x0": "x0 is reserved for the state at the start of a step; rename the parameter",
    "x1": "x1 is reserved for the state at the end of a step; rename the parameter",
}


@dataclass(frozen=True)
class Formula:
    expression: sp.Expr
    parameters: tuple[str, ...]  # in order of first appearance


def parse(text: str, *, of_step: bool = False) -> Formula:
    """A function `of_step` may use the names that are reserved for a step: x0, x1 and t, and the mean E(...)."""
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"{len(text):,} characters is over the limit of {MAX_LENGTH:,}; shorten the formula")
    parser = _Parser(text, {} if of_step else _RESERVED)
    expression = parser.sum()
    parser.close("")
    return Formula(expression, tuple(parser.parameters))


def evaluate(expression: sp.Expr, x: float = math.nan) -> float:
    """The value of a parsed expression that has no parameters; NaN where it is undefined or overflows."""
    if expression.is_Atom:
        return x if expression == X else float(expression)
    arguments = [evaluate(argument, x) for argument in expression.args]
    try:
        if expression.is_Add or expression.is_Mul:
            return sum(arguments) if expression.is_Add else math.prod(arguments)
        name = {"Pow": "pow", "Abs": "fabs"}.get(type(expression).__name__, type(expression).__name__)
        return float(getattr(math, name)(*arguments))
    except (ValueError, OverflowError):
        return math.nan


def _build(kind: type, *arguments: sp.Expr) -> sp.Expr:
    """kind(*arguments), unevaluated, except that arithmetic on plain numbers is carried out."""
    tree = kind(*arguments, evaluate=False)
    if kind not in (sp.Add, sp.Mul, sp.Pow) or not all(a.is_Rational for a in arguments):
        return tree
    value = evaluate(tree)
    if not math.isfinite(value) or (kind is sp.Pow and not arguments[1].is_Integer):
        return tree
    bits = sum(a.p.bit_length() + a.q.bit_length() for a in arguments)
    if bits * (abs(arguments[1]) if kind is sp.Pow else 1) > _MAX_EXACT_BITS:
        return sp.Rational(value)
    return kind(*arguments)


def _call(function: type) -> Callable[[sp.Expr], sp.Expr]:
    return lambda argument: _build(function, argument)


def _inverse(value: sp.Expr) -> sp.Expr:
    return _build(sp.Pow, value, sp.S.NegativeOne)


_INVERSES = ("asin", "acos", "atan", "asinh", "acosh", "atanh")
_DIRECT = ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", *_INVERSES)
FUNCTIONS: dict[str, Callable[[sp.Expr], sp.Expr]] = {
    **{name: _call(getattr(sp, name)) for name in _DIRECT},
    **{"arc" + name[1:]: _call(getattr(sp, name)) for name in _INVERSES},
    "abs": _call(sp.Abs),
    "ln": _call(sp.log),
    "log2": lambda a: _build(sp.Mul, _build(sp.log, a), _inverse(sp.log(2))),
    "log10": lambda a: _build(sp.Mul, _build(sp.log, a), _inverse(sp.log(10))),
    "sqrt": lambda a: _build(sp.Pow, a, sp.S.Half),
    "cot": lambda a: _build(sp.Mul, _build(sp.cos, a), _inverse(_build(sp.sin, a))),
    "sec": lambda a: _inverse(_build(sp.cos, a)),
    "csc": lambda a: _inverse(_build(sp.sin, a)),
    "coth": lambda a: _inverse(_build(sp.tanh, a)),
    "sech": lambda a: _inverse(_build(sp.cosh, a)),
    "csch": lambda a: _inverse(_build(sp.sinh, a)),
}


class _Parser:
    """Recursive descent with Python's precedence: sum, product, sign, power, atom."""

    def __init__(self, text: str, reserved: dict[str, str]) -> None:
        self.text, self.reserved = text, reserved
        self.tokens = tokenize(text)[::-1]
        self.parameters: dict[str, None] = {}
        self.depth = 0

    def sum(self) -> sp.Expr:
        first = self.tokens[-1]
        terms = [self.product()]
        while operator := self.accept("+", "-"):
            terms.append(self.signed(operator, self.product()))
        return self.checked(first, _build(sp.Add, *terms))

    def product(self) -> sp.Expr:
        first = self.tokens[-1]
        factors = [self.unary()]
        while operator := self.accept("*", "/"):
            factor = self.unary()
            factors.append(factor if operator.text == "*" else self.checked(operator, _inverse(factor)))
        return self.checked(first, _build(sp.Mul, *factors))

    def unary(self) -> sp.Expr:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(self.tokens[-1], f"nesting is over the limit of {MAX_NESTING} levels; flatten it")
        if operator := self.accept("√"):
            value = self.checked(operator, FUNCTIONS["sqrt"](self.unary()))
        elif operator := self.accept("+", "-"):
            value = self.signed(operator, self.unary())
        else:
            value = self.power()
        self.depth -= 1
        return value

    def power(self) -> sp.Expr:
        base = self.atom()
        if not (operator := self.accept("**")):
            return base
        exponent = self.unary()
        if not exponent.free_symbols and abs(evaluate(exponent)) > MAX_EXPONENT:
            raise self.error(operator, f"this exponent is over the limit of {MAX_EXPONENT}; use a smaller one")
        return self.checked(operator, _build(sp.Pow, base, exponent))

    def atom(self) -> sp.Expr:
        token = self.tokens.pop()
        if token.kind == "number":
            return self.number(token)
        if token.kind == "name":
            return self.call(token) if self.accept("(") else self.name(token)
        if token.text != "(":
            found = "the formula ends" if token.kind == "end" else f"found {token.text!r}"
            raise self.error(token, f"{found} where a number, a name or '(' should stand")
        value = self.sum()
        self.close(")")
        return value

    def number(self, token: Token) -> sp.Expr:
        value = float(token.text)
        if math.isinf(value) or (value == 0 and token.text.lower().partition("e")[0].strip("-.0")):
            raise self.error(token, "this number is outside the range of double precision; rescale the model")
        return sp.Rational(repr(value))  # so that 0.1 is one tenth

    def name(self, token: Token) -> sp.Expr:
        if token.text in self.reserved:
            raise self.error(token, self.reserved[token.text])
        if token.text in FUNCTIONS:
            raise self.error(token, f"{token.text} is a function; write {token.text}(...)")
        if token.text == "pi":
            return sp.pi
        if token.text != "x":
            self.parameters[token.text] = None
        return sp.Symbol(token.text)

    def call(self, token: Token) -> sp.Expr:
        function = MEAN if token.text == "E" and not self.reserved else FUNCTIONS.get(token.text.lower())
        if function is None:
            close = difflib.get_close_matches(token.text.lower(), FUNCTIONS, n=1, cutoff=0.7)
            known = f"did you mean {close[0]}?" if close else f"the functions are {', '.join(FUNCTIONS)}"
            problem = f"{token.text} is not a function; to multiply, write {token.text}*(...); {known}"
            raise self.error(token, problem)
        argument = self.sum()
        self.close(")")
        return MEAN(argument) if function is MEAN else self.checked(token, function(argument))

    def close(self, expected: str) -> None:
        token = self.tokens.pop()
        if token.text == expected:
            return
        if token.kind == "end":
            raise self.error(token, "a bracket is still open; add ')'")
        if token.text == ")":
            raise self.error(token, "this ')' closes nothing; remove it or add '('")
        raise self.error(token, f"an operator is missing before {token.text!r}; to multiply, write '*'")

    def accept(self, *operators: str) -> Token | None:
        return self.tokens.pop() if self.tokens[-1].text in operators else None

    def signed(self, operator: Token, value: sp.Expr) -> sp.Expr:
        return value if operator.text == "+" else _build(sp.Mul, sp.S.NegativeOne, value)

    def checked(self, token: Token, value: sp.Expr) -> sp.Expr:
        if not value.free_symbols and not value.has(MEAN) and not math.isfinite(evaluate(value)):
            raise self.error(token, "this has no finite real value; check the numbers in it")
        return value

    def error(self, token: Token, problem: str) -> FormulaError:
        return error_at(self.text, token.position, problem)
