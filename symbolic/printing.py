"""Text and LaTeX in the papers' shorthand.

An unknown function loses its parameters, and its state too if that is x. Primes stand for derivatives in the state,
subscripts for those in parameters, and a subscript 0 for the true parameters.
"""

from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from lamperti.symbolic.algebra.jets import is_jet, jet_parts
from lamperti.symbolic.symbols import X


def plain_text(expression: Any) -> str:
    return str(_Text().doprint(expression))


def latex(expression: Any) -> str:
    return str(_Latex().doprint(expression))


def _parts(jet: sp.Expr) -> tuple[str, list[sp.Symbol], int, sp.Expr | None]:
    """The name, the subscripts, the number of primes, and the state unless it is x."""
    function, counts = jet_parts(jet)
    state, *parameters = function.args
    primes = int(counts.pop(state, 0))
    marks = [variable for variable, count in counts.items() for _ in range(count)]
    true = [sp.Symbol("0")] * any(str(p).endswith("_0") for p in parameters)
    return function.func.__name__, true + marks, primes, None if state == X else state


def _is_short(node: sp.Basic) -> bool:
    """Whether it is an unknown function of one state and of parameters."""
    if not (isinstance(node, sp.Expr) and is_jet(node)):
        return False
    arguments = jet_parts(node)[0].args
    return bool(arguments) and all(p.is_Symbol and p.name not in ("x", "x0", "x1", "t") for p in arguments[1:])


class _Text(StrPrinter):  # type: ignore[misc]
    def _print(self, node: Any, **settings: Any) -> str:
        if not _is_short(node):
            return str(node.name if isinstance(node, sp.Dummy) else super()._print(node, **settings))
        name, marks, primes, state = _parts(node)
        return "_".join([name, *map(str, marks)]) + "'" * primes + ("" if state is None else f"({self._print(state)})")

    def _print_MatrixBase(self, matrix: sp.Matrix) -> str:
        return str(self._print(list(matrix) if matrix.cols == 1 else matrix.tolist()))


class _Latex(LatexPrinter):  # type: ignore[misc]
    def _print(self, node: Any, exp: str | None = None, **settings: Any) -> str:
        if not _is_short(node):
            return str(super()._print(node, **settings, **({} if exp is None else {"exp": exp})))
        name, marks, primes, state = _parts(node)
        result = super()._print(sp.Symbol("_".join([name, *map(str, marks)]))) + "'" * primes
        result += "" if state is None else rf"\left({self._print(state)}\right)"
        return str(result if exp is None else f"{{{result}}}^{{{exp}}}")

    def _print_Pow(self, power: sp.Pow) -> str:
        if _is_short(power.base) and power.exp.is_Integer and power.exp > 0:
            return self._print(power.base, exp=str(power.exp))
        return str(super()._print_Pow(power))
