"""Algebra on shared subexpressions, so that repeated differentiation never builds a large tree.

Every function call and every sum in a model gets a name, and all further work is on polynomials in those
names. A sum that the user wrote, such as mu - x, is thus never multiplied out and keeps its digits.
"""

import math
from collections.abc import Iterable, Mapping

import sympy as sp

from lamperti.symbolic import primitives
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.parser import evaluate
from lamperti.symbolic.symbols import X

MAX_TERMS = 60_000  # in all the derivatives taken for one density
_MAX_EXPANDED_TERMS = 120  # in one polynomial of an expanded sheet


class TooWide(Exception):
    """Multiplying out has stopped paying: derive again on a sheet that is not expanded."""


class Sheet:
    """Named expressions in x, each defined by earlier ones.

    An expanded sheet multiplies products out, so that like terms merge and cancel: the cheapest code for the
    usual models. Otherwise each product is named, and the size grows only polynomially with the order.
    """

    def __init__(self, *, expanded: bool, positive_state: bool) -> None:
        self.expanded = expanded
        self.definitions: dict[sp.Symbol, sp.Expr] = {}
        self._names: dict[sp.Expr, sp.Symbol] = {}
        self._varying = {X}
        self._positive = {X} if positive_state else set()
        self._derivatives: dict[sp.Symbol, sp.Expr] = {X: sp.S.One}
        self._copies: dict[sp.Symbol, dict[sp.Symbol, sp.Expr]] = {}
        self._terms = 0

    def name(self, expression: sp.Expr) -> sp.Symbol:
        if expression.is_Symbol:
            return expression
        if expression not in self._names:
            symbol = self._names[expression] = sp.Symbol(f"_{len(self.definitions):06}")
            self.definitions[symbol] = expression
            if self.varies(expression):
                self._varying.add(symbol)
            if expression.func in (sp.exp, sp.cosh, primitives.power):
                self._positive.add(symbol)
        return self._names[expression]

    def varies(self, expression: sp.Expr) -> bool:
        return not self._varying.isdisjoint(expression.free_symbols)

    def enter(self, tree: sp.Expr, renamed: Mapping[sp.Symbol, sp.Symbol] = {}) -> sp.Expr:
        """A formula, as a monomial in named expressions."""
        if tree.is_Symbol or tree.is_Rational:
            return renamed.get(tree, tree)
        if not tree.free_symbols:
            return _number(tree)
        arguments = [self.enter(argument, renamed) for argument in tree.args]
        if tree.is_Add:
            return self._monomial(sp.Add(*arguments))
        if tree.is_Mul:
            return self.product(*arguments)
        if tree.is_Pow:
            return self.power(*arguments)
        return self.call(tree.func, *arguments)

    def call(self, function: type, argument: sp.Expr) -> sp.Expr:
        if argument.is_Rational:
            return _number(function(argument, evaluate=False))
        return self.name(function(self.name(argument), evaluate=False))

    def product(self, *factors: sp.Expr) -> sp.Expr:
        result = sp.S.One
        for factor in factors:
            if self.expanded:
                result = self._sum(a * b for a in sp.Add.make_args(result) for b in sp.Add.make_args(factor))
            else:
                result = self._monomial(result * self._monomial(factor))
        return result

    def power(self, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        base, exponent = self._monomial(base), sp.S(exponent)
        if base.is_Rational and exponent.is_Rational:
            return 1 / base if base and exponent == -1 else _number(sp.Pow(base, exponent, evaluate=False))
        if exponent.is_Integer:
            number, rest = base.as_coeff_Mul()
            size = max(number.p.bit_length(), number.q.bit_length(), *map(abs, rest.as_powers_dict().values()))
            return base**exponent if size * abs(exponent) <= 128 else self.name(base) ** exponent
        if self.varies(exponent):
            return self.call(sp.exp, self.product(exponent, self.call(sp.log, base)))
        if not (2 * exponent).is_Integer:
            return self.name(primitives.power(self.name(base), exponent))
        positive, rest = self.split_positive(base)
        roots = [b ** (e * exponent) if e.is_Integer else self.name(b**e) ** exponent for b, e in positive]
        return self.product(*roots, self.power(rest, exponent) if rest.is_Rational else self.name(rest) ** exponent)

    def log(self, monomial: sp.Expr) -> sp.Expr:
        """log of a product as a sum, which spares the logs of exponentials. Undefined unless it is positive."""
        positive, rest = self.split_positive(monomial)
        logs = [exponent * self.call(sp.log, base) for base, exponent in positive]
        return sp.Add(*logs, self.call(sp.log, rest))

    def split_positive(self, monomial: sp.Expr) -> tuple[list[tuple[sp.Expr, sp.Expr]], sp.Expr]:
        """The factors known to be positive, as (base, exponent), and the product of the others."""
        positive, rest = [], []
        for factor in monomial.as_ordered_factors():
            base, exponent = factor.as_base_exp()
            if base in self._positive or not exponent.is_Integer:
                positive.append((base, exponent))
            else:
                rest.append(factor)
        return positive, sp.Mul(*rest)

    def split_constant(self, monomial: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The factors free of x, and the others."""
        varying = sp.Mul(*filter(self.varies, sp.Mul.make_args(monomial)))
        return sp.Mul(*(f for f in sp.Mul.make_args(monomial) if not self.varies(f))), varying

    def derivative(self, polynomial: sp.Expr) -> sp.Expr:
        """d/dx."""
        terms = []
        for term in sp.Add.make_args(polynomial):
            for factor in sp.Mul.make_args(term):
                base, exponent = factor.as_base_exp()
                if base in self._varying:
                    terms.append(sp.Mul(exponent, term, 1 / base, self._derivative_of(base)))
        self._terms += len(terms)
        if self._terms > MAX_TERMS:
            raise FormulaError(
                f"the derivation is over the limit of {MAX_TERMS:,} terms; lower the order or simplify the model"
            )
        return self._sum(terms)

    def at(self, expression: sp.Expr, point: sp.Symbol) -> sp.Expr:
        """The expression with `point` in place of x, in it and in all that it is defined by."""
        copies = self._copies.setdefault(point, {X: point})
        for symbol in self.needed([expression]):
            if symbol in self._varying and symbol not in copies:
                definition = self.definitions[symbol]
                arguments = [argument.xreplace(copies) for argument in definition.args]
                copies[symbol] = self.name(definition.func(*arguments, evaluate=not definition.is_Function))
        return expression.xreplace(copies)

    def needed(self, expressions: Iterable[sp.Expr]) -> list[sp.Symbol]:
        """The names that the expressions depend on, in order of definition."""
        wanted = set().union(*(expression.free_symbols for expression in expressions))
        for symbol, definition in reversed(self.definitions.items()):
            if symbol in wanted:
                wanted |= definition.free_symbols
        return [symbol for symbol in self.definitions if symbol in wanted]

    def _derivative_of(self, symbol: sp.Symbol) -> sp.Expr:
        if symbol not in self._derivatives:
            # Earlier names first: a long chain of products would otherwise exhaust Python's stack.
            for name in self.needed([symbol]):
                if name in self._varying and name not in self._derivatives:
                    self._derivatives[name] = self._monomial(self._chain_rule(name))
        return self._derivatives[symbol]

    def _chain_rule(self, symbol: sp.Symbol) -> sp.Expr:
        definition = self.definitions[symbol]
        if not definition.is_Function:
            return self.derivative(definition)
        argument = definition.args[0]
        if definition.func == primitives.power:
            outer = definition.args[1] * symbol / argument
        elif definition.func == primitives.sign:
            outer = sp.S.Zero  # away from the kink
        elif definition.func is sp.Abs:
            outer = self.call(primitives.sign, argument)
        else:
            outer = self.enter(definition.fdiff())
        return self.product(outer, self._derivative_of(argument))

    def _sum(self, terms: Iterable[sp.Expr]) -> sp.Expr:
        total = sp.Add(*terms)
        if self.expanded and len(sp.Add.make_args(total)) > _MAX_EXPANDED_TERMS:
            raise TooWide
        return total

    def _monomial(self, polynomial: sp.Expr) -> sp.Expr:
        if polynomial.is_Add:
            return self.name(polynomial)
        constant, varying = self.split_constant(polynomial)
        return constant * self.name(varying) if varying.is_Mul and not self.expanded else polynomial


def _number(constant: sp.Expr) -> sp.Rational:
    if not math.isfinite(value := evaluate(constant)):
        raise FormulaError("a part of the model is a constant with no finite real value, such as 1/(x - x); check it")
    return sp.Rational(value)
