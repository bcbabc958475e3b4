"""Prints a routine as a straight-line Python function."""

from collections import Counter

import sympy as sp

from lamperti.symbolic.derivation.step import Routine
from lamperti.symbolic.symbols import DT

Term = tuple[sp.Rational, dict[sp.Expr, sp.Rational]]  # a number times a product of powers


def print_function(routine: Routine) -> tuple[str, set[str]]:
    """The function's text, and the names of the mathematical functions that it calls."""
    printer = _Printer(routine)
    lines = [
        f"def {routine.name}({', '.join(map(str, routine.inputs + routine.parameters))}):",
        f'    """{routine.summary}"""',
    ]
    lines += [printer.assign(symbol, definition) for symbol, definition in routine.assignments]
    lines.append(f"    return {', '.join(printer.expression(output) for output in routine.outputs)}")
    return "\n".join(lines), printer.functions


class _Printer:
    """Arranges sums by Horner's rule, and products so that the factors that vary least come first.

    The runtime computes whatever depends on the parameters alone once per call, not once per step.
    """

    def __init__(self, routine: Routine) -> None:
        self.functions: set[str] = set()
        self._labels = routine.labels
        self._names = {symbol: str(symbol) for symbol in routine.inputs + routine.parameters}
        self._rank = {symbol: 1 if symbol == DT else 2 for symbol in routine.inputs}
        self._uses = Counter(self._names.values())

    def assign(self, symbol: sp.Symbol, definition: sp.Expr) -> str:
        label = self._labels.get(symbol)
        self._uses[label or "t"] += 1
        count = self._uses[label or "t"]
        self._names[symbol] = f"t{count}" if label is None else label if count == 1 else f"{label}_{count}"
        self._rank[symbol] = self._variability(definition)
        return f"    {self._names[symbol]} = {self.expression(definition)}"

    def expression(self, expression: sp.Expr) -> str:
        return self._join(self._horner([self._term(term) for term in sp.Add.make_args(expression)]))

    def _variability(self, expression: sp.Expr) -> int:
        return max((self._rank.get(symbol, 0) for symbol in expression.free_symbols), default=0)

    def _term(self, term: sp.Expr) -> Term:
        number, powers = sp.S.One, {}
        for factor in sp.Mul.make_args(term):
            if factor.is_Rational or factor is sp.pi:
                number *= sp.Rational(float(factor)) if factor is sp.pi else factor
            else:
                base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
                powers[base] = exponent
        return number, powers

    def _horner(self, terms: list[Term]) -> list[str]:
        """The summands left when the most shared factor has been taken out, again and again."""
        summands: list[str] = []
        while terms:
            counts = Counter((base, bool(e > 0)) for _, powers in terms for base, e in powers.items())
            shared = [key for key, count in counts.items() if count > 1]
            if not shared:
                terms = sorted(terms, key=lambda term: max(map(self._variability, term[1]), default=0))
                return [self._product(number, powers) for number, powers in terms] + summands
            base, positive = max(shared, key=lambda key: (self._variability(key[0]), counts[key]))
            inside = [term for term in terms if base in term[1] and bool(term[1][base] > 0) == positive]
            terms = [term for term in terms if not any(term is other for other in inside)]
            common = min((powers[base] for _, powers in inside), key=abs)
            reduced = [(n, {b: r for b, e in p.items() if (r := e - common * int(b == base))}) for n, p in inside]
            parts = self._horner(reduced)
            inner = parts[0] if len(parts) == 1 else f"({self._join(parts)})"
            summands.append(inner + self._factor(base, common))
        return summands

    def _product(self, number: sp.Rational, powers: dict[sp.Expr, sp.Rational]) -> str:
        factors = "".join(self._factor(base, powers[base]) for base in sorted(powers, key=self._variability))
        if abs(number) == 1 and factors.startswith(" * "):
            return ("-" if number < 0 else "") + factors.removeprefix(" * ")
        return _number(number) + factors

    def _factor(self, base: sp.Expr, exponent: sp.Rational) -> str:
        if base.is_Symbol:
            text = self._names[base]
        elif base.is_Function:
            name = type(base).__name__.lower()
            self.functions |= {name} - {"abs"}
            text = f"{name}({', '.join(map(self.expression, base.args))})"
        else:
            text = f"({self.expression(base)})"
        if abs(exponent) == 1:
            return f" * {text}" if exponent > 0 else f" / {text}"
        return f" * {text}**{exponent if exponent.is_Integer else _number(exponent)}"

    @staticmethod
    def _join(summands: list[str]) -> str:
        return summands[0] + "".join(f" - {s[1:]}" if s[0] == "-" else f" + {s}" for s in summands[1:])


def _number(number: sp.Rational) -> str:
    text = repr(float(number))
    return text.replace("inf", "1e999")
