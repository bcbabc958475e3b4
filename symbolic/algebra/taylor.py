"""Expands an expression in a small quantity r on which some of its symbols depend.

It may divide by what vanishes, take logs and roots of it, and hold terms such as exp(-1/r) that vanish to all orders.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache

import sympy as sp

from lamperti.symbolic import primitives
from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.jets import derivative, is_plain_jet
from lamperti.symbolic.algebra.power_series import Series, total
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.algebra.signs import Signs
from lamperti.symbolic.errors import FormulaError

LOG_R = sp.Dummy("log_r")
ALONG = sp.Dummy("s")  # what `mean` integrates over
_SPARE_TERMS = 24  # that cancellation may use up


class _Cancelled(Exception):
    """All the terms that were kept of a divisor are zero."""


def expand(expression: sp.Expr, ring: Ring, moving: Mapping[sp.Symbol, Series], order: int, signs: Signs) -> Series:
    """Below the power `order`."""
    depth = max(order, 1)
    while depth <= order + _SPARE_TERMS:
        try:
            series = _Expansion(ring, moving, depth, signs).of(expression)
        except _Cancelled:
            depth += 2
            continue
        if series.order >= order:
            return series.cut(order)
        depth += order - series.order
    raise FormulaError("the expression divides by something that vanishes to every order; check its denominators")


class _Expansion:
    def __init__(self, ring: Ring, moving: Mapping[sp.Symbol, Series], depth: int, signs: Signs) -> None:
        self.ring, self.moving, self.depth, self.signs = ring, moving, depth, signs
        self._done = {symbol: series.cut(depth) for symbol, series in moving.items()}

    def of(self, node: sp.Expr) -> Series:
        if node not in self._done:
            series = self._expand(node).cut(self.depth)
            self._done[node] = Series(
                {n: term for n, term in series.terms.items() if not term.vanishes()}, series.order
            )
        return self._done[node]

    def _expand(self, node: sp.Expr) -> Series:
        if node.func in _REWRITTEN:
            return _REWRITTEN[node.func](self, *node.args)
        if node.is_Add:
            return total(map(self.of, node.args))
        if node.is_Mul:
            return math.prod(map(self.of, node.args[1:]), start=self.of(node.args[0]))
        if not node.has(*self.moving, *_REWRITTEN):
            return Series({0: self.ring.enter(node)})
        if node.is_Pow:
            return (
                self.of(sp.exp(node.exp * sp.log(node.base), evaluate=False))
                if node.exp.has(*self.moving)
                else self._power(*node.args)
            )
        if node.func is sp.log:
            return self._log(node.args[0])
        if node.func is sp.Abs:
            inner = self.of(node.args[0])
            return inner * self.ring.enter(sp.sign(self.signs.split(self._leading(inner)[1])[1].factored))
        if node.is_Piecewise and (test := node.args[0].cond).func in (sp.Gt, sp.Ge, sp.Lt, sp.Le):
            return self._where(test.gts - test.lts, node.args[0].expr, sp.Piecewise(*node.args[1:]))
        if isinstance(node, sp.Integral):
            return self._integral(node)
        if is_plain_jet(node):
            return self._unknown(node, [symbol for symbol in self.moving if node.has(symbol)], {})
        return self._function(node)

    def _leading(self, series: Series) -> tuple[int, Element, Series]:
        """n, c and w, where the series is c r**n (1 + w)."""
        if not series.terms:
            raise _Cancelled
        n, c = series.lowest, series.terms[series.lowest]
        rest = Series({k - n: term / c for k, term in series.terms.items() if k > n}, series.order - n)
        return n, c, rest

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Series:
        if exponent.is_Integer and exponent > 0:
            return math.prod([self.of(base)] * (exponent - 1), start=self.of(base))
        n, c, rest = self._leading(self.of(base))
        if not (n * exponent).is_Integer:
            raise FormulaError(f"{base**exponent} has no series in the square root of the time step")
        if exponent.is_Integer:
            lead = c ** int(exponent)
        else:
            powers, others = self.signs.split(c)
            lead = self.ring.enter(sp.Mul(others.factored**exponent, *(b ** (k * exponent) for b, k in powers)))
        return rest.into(lambda k: lead * sp.expand_func(sp.binomial(exponent, k))).shifted(int(n * exponent))

    def _log(self, argument: sp.Expr) -> Series:
        steep = [f for f in sp.Mul.make_args(argument) if f.func in (sp.exp, sp.besseli)]
        if steep and argument.is_Mul:  # these may be out of all proportion, and only their product of a usual size
            rest = sp.Mul(*(f for f in argument.args if f not in steep))
            return total(map(self._log, [*steep, rest]))
        if argument.func is sp.exp:
            return self.of(argument.args[0])
        if argument.func is sp.besseli and self.of(argument.args[1]).lowest < 0:
            v, z = argument.args
            terms = (sp.rf(v + sp.S.Half - k, 2 * k) / sp.factorial(k) / (-2 * z) ** k for k in range(self.depth))
            return self.of(z - sp.log(2 * sp.pi * z) / 2 + sp.log(sp.Add(*terms)))
        n, c, rest = self._leading(self.of(argument))
        powers, others = self.signs.split(c)
        lead = sp.Add(n * LOG_R, sp.log(others.factored), *(k * sp.log(base) for base, k in powers))
        return rest.into(lambda k: self.ring.enter(-sp.Rational((-1) ** k, k) if k else lead))

    def _offset(self, series: Series, node: sp.Expr) -> tuple[sp.Expr, Series]:
        """The limit of a series, and the rest of it."""
        if series.lowest < 0 and series.terms:
            raise FormulaError(f"{node} has no series for small time steps: its argument grows without bound")
        if series.order <= 0:
            raise _Cancelled
        limit = series.terms.get(0, self.ring.enter(0))
        return limit.expression, (series - Series({0: limit})).cut(self.depth)

    def _function(self, node: sp.Expr) -> Series:
        places = [i for i, argument in enumerate(node.args) if argument.has(*self.moving)]
        if not node.is_Function or len(places) != 1:
            raise FormulaError(f"cannot expand {node}; write it with functions of one argument, such as exp and log")
        inner, point = self.of(node.args[places[0]]), sp.Dummy()
        if node.func is sp.exp and inner.terms and inner.lowest < 0 and self.signs.of(self._leading(inner)[1]) == -1:
            return Series({})
        limit, rest = self._offset(inner, node)
        function = node.func(*node.args[: places[0]], point, *node.args[places[0] + 1 :])

        def taylor(k: int) -> Element:
            if (value := function.diff(point, k).subs(point, limit).doit()).has(sp.zoo, sp.nan, sp.oo):
                raise FormulaError(f"{node} has no series for small time steps: it is singular at the limit")
            return self.ring.enter(value / sp.factorial(k))

        return rest.into(taylor)

    def _unknown(self, jet: sp.Expr, symbols: list[sp.Symbol], limits: dict[sp.Symbol, sp.Expr]) -> Series:
        """Taylor's formula in each of the symbols in turn."""
        if not symbols:
            return Series({0: self.ring.enter(_jet_at(jet, tuple(limits.items())))})
        symbol, (limit, rest) = symbols[0], self._offset(self.moving[symbols[0]], jet)
        parts, power, k = [], Series({0: self.ring.enter(1)}, self.depth), 0
        while power.terms:
            parts.append(power * self._unknown(derivative(jet, symbol, k), symbols[1:], {**limits, symbol: limit}))
            k += 1
            power = (power * rest).cut(self.depth) * sp.Rational(1, k)
        return total(parts)

    def _integral(self, node: sp.Integral) -> Series:
        if len(node.limits) != 1 or len(node.limits[0]) != 3:
            raise FormulaError(f"cannot expand {node}; give it one variable and both its limits")
        (variable, *ends), s = node.limits[0], sp.Dummy("s")
        lower, upper = map(self.of, ends)
        if (upper - lower).lowest <= 0:
            raise FormulaError(f"cannot expand {node}: its limits must meet as the step shrinks")
        along = _Expansion(self.ring, {**self.moving, variable: lower + (upper - lower) * s}, self.depth, self.signs)
        return along._running(node.function, s, sp.S.One) * (upper - lower)

    def _running(self, integrand: sp.Expr, s: sp.Symbol, upper: sp.Expr) -> Series:
        return self.of(integrand).map(lambda term: term.replace_powers(s, lambda k: upper ** (k + 1) / (k + 1)))

    def _where(self, condition: sp.Expr, then: sp.Expr, otherwise: sp.Expr) -> Series:
        """Away from where the condition changes."""
        if sign := self.signs.of(lead := self._leading(self.of(condition))[1]):
            return self.of(then if sign > 0 else otherwise)
        inside = self.ring.enter(sp.Piecewise((1, lead.expression > 0), (0, True)))
        return self.of(otherwise) + (self.of(then) - self.of(otherwise)) * inside


@lru_cache(maxsize=4096)
def _jet_at(jet: sp.Expr, limits: tuple[tuple[sp.Symbol, sp.Expr], ...]) -> sp.Expr:
    return jet.subs(dict(limits)).doit()


_REWRITTEN: dict[sp.FunctionClass, Callable[..., Series]] = {
    primitives.where: _Expansion._where,
    primitives.mean: lambda self, integrand: self._running(integrand, ALONG, sp.S.One),
    primitives.running: lambda self, integrand, s: self._running(integrand, s, s),
}
