"""Writes a user's sympy expression as a formula, so that every model takes the same way in."""

import sympy as sp
from sympy.printing.str import StrPrinter

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.parser import FUNCTIONS, MAX_LENGTH, MAX_NESTING


def as_text(expression: sp.Expr) -> str:
    stack, visited = [(expression, 0)], 0
    while stack:
        node, depth = stack.pop()
        visited += 1
        if visited > MAX_LENGTH or depth > 2 * MAX_NESTING or (node.is_Rational and max(abs(node.p), node.q) > 10**400):
            raise FormulaError(f"the expression is over the limit of {MAX_LENGTH:,} characters or {MAX_NESTING} levels")
        if node.is_Symbol and (not node.name.isidentifier() or node.name in ("pi", "π")):
            raise FormulaError(f"the symbol {node.name!r} cannot be a parameter; give it a plain name such as alpha_1")
        number = node.is_Rational or node.is_Float or node.is_NumberSymbol
        function = type(node).__name__.lower() in FUNCTIONS
        if not (number or function or node.is_Symbol or node.is_Add or node.is_Mul or node.is_Pow):
            raise FormulaError(f"{type(node).__name__} is not supported; use arithmetic and {', '.join(FUNCTIONS)}")
        stack += [(argument, depth + 1) for argument in node.args]
    return str(_Printer().doprint(expression))


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print_Float(self, number: sp.Float) -> str:  # sympy would keep 15 digits
        return repr(float(number)) if abs(number) < 1e308 else "1e999"

    def _print_Exp1(self, _: sp.Expr) -> str:  # "E" would be a parameter
        return "exp(1)"

    def _print_Dummy(self, symbol: sp.Dummy) -> str:  # sympy would add an underscore
        return str(symbol.name)

    _print_EulerGamma = _print_Catalan = _print_GoldenRatio = _print_TribonacciConstant = _print_Float
