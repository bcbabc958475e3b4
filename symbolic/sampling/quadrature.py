"""Stationary means of a model whose parameters are numbers, to some twenty digits.

The series' terms cancel heavily, and a comparison of formulas should leave no doubt, so this works in multiple
precision: Gauss panels, laid outwards from the mode in a coordinate that maps the domain onto the line.
"""

import math
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_mat, ctx, fmpq

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.parser import X
from lamperti.symbolic.sampling.notation import E, Mixed, Moment, Resolvent
from lamperti.symbolic.step import Z
from lamperti.symbolic.theory.plain import PlainStep
from lamperti.symbolic.theory.process import Process

BITS = 192
DIGITS = 40  # that sympy carries the results on with
_NODES = 32
_DEPTH, _STRIDE = 200, 8  # how far the log density falls in all, and in one panel
_SMOOTH = 1e-24
_MAX_PANELS, _NARROWEST = 1500, 1e-22

Values = Any  # an array of arb numbers, a row for each node and a column for each panel


class NoMean(FormulaError):
    """There is no stationary law, or a mean under it does not exist."""


class Stationary:
    def __init__(self, process: Process, negligible: float = 1e-14, resolved: frozenset[sp.Expr] = frozenset()) -> None:
        """The panels follow the density and the `resolved` functions of x. A mean counts as found if the outermost
        panels, and those in which these are not smooth, hold no more than a `negligible` share of it."""
        self._negligible, self._resolved = (
            negligible,
            resolved | sp.Tuple(process.drift, process.diffusion).atoms(sp.Abs),
        )
        self._bits = BITS * (4 if any(end and math.isfinite(end) for end in process.domain) else 1)
        self._state = PlainStep(process).state(Z)
        jacobian = self._state.diff(Z)
        self._formulas = (2 * process.drift / process.variance, jacobian, process.diffusion)
        self._done: dict[sp.Expr, Values] = {}
        self._means: dict[sp.Expr, arb] = {}
        with ctx.workprec(self._bits):
            start = self._mode()
            left, right = list(self._panels(start, -1))[::-1], list(self._panels(start, 1))
            if not left or not right:
                raise NoMean("the model has no stationary law at these values: sigma is nowhere positive; check them")
            self._doubtful = [0, -1, *(i for i, panel in enumerate([*left, *right]) if not panel[-1][0])]
            z, self._dx, log_density, self._variance, _ = (
                np.stack(part, axis=1) for part in zip(*left, *right, strict=True)
            )
            self._done[X] = _evaluate(self._state, {Z: z})
            self._middle = len(left)
            density = np.exp(log_density - max(log_density.flat))  # in z, per unit of the Gauss variable
            self._density = density / self._integral(density)

    def _local(self, z: Values) -> tuple[Values, Values, Values]:
        """d/dz of the integral of 2 mu/sigma**2, dx/dz, and sigma**2, which is NaN unless sigma is positive."""
        known = {Z: z, X: _evaluate(self._state, {Z: z})}
        pull, jacobian, sigma = (_evaluate(formula, known) + 0 * z for formula in self._formulas)
        return pull * jacobian, jacobian, np.sqrt(sigma) ** 4

    def _slope(self, z: arb) -> arb:
        """Of the log density of z."""
        step = (1 + abs(z)) * arb(2) ** -70
        pull, jacobian, variance = self._local(np.array([z, (z + step).mid()]))
        return (pull[0] + (jacobian[1] * variance[0] / (jacobian[0] * variance[1])).log() / step).mid()

    def _mode(self) -> arb:
        starts = (side * arb(2) ** n / 7 for n in sorted(range(-40, 60), key=abs) for side in (1, -1))
        near = next((z.mid() for z in starts if self._slope(z).is_finite()), arb(0))
        side = 1 if self._slope(near) > 0 else -1
        far = next((z for n in range(-3, 100) if not side * self._slope(z := near + side * arb(2) ** n) > 0), None)
        if far is None:
            raise NoMean("the model has no stationary law at these values; check the sign of its mean reversion")
        for _ in range(60):
            middle = ((near + far) / 2).mid()
            near, far = (middle, far) if side * self._slope(middle) > 0 else (near, middle)
        return near

    def _panels(self, edge: arb, side: int) -> Iterator[tuple[Values, ...]]:
        """z, dx and the log density for each unit of the Gauss variable, sigma**2, and whether all is smooth."""
        nodes, weights, running, tail = _rule(self._bits)
        width, pulled, peak, count = arb(1), arb(0), None, 0
        while count < _MAX_PANELS:
            z = _midpoints(edge + (nodes + side) * width / 2)
            pull, jacobian, variance = self._local(z)
            rise = _times(running, pull) * width / 2
            whole = weights.dot(pull) * width / 2
            level = _midpoints(pulled + rise - (whole if side < 0 else 0) + np.log(jacobian / variance))
            wider = (
                {X: _evaluate(self._state, {Z: z + nodes * width / 200})} if self._resolved else {}
            )  # past its edges
            functions = map(_midpoints, (pull, 1 / variance, *(_evaluate(f, wider) for f in self._resolved)))
            smooth = all(max(abs(_times(tail, f))) <= _SMOOTH * max(abs(f)) for f in functions if any(f))
            if not (
                all(v.is_finite() for v in level)
                and max(level) - min(level) < _STRIDE
                and (smooth or width < _NARROWEST)
            ):
                if (width := width / 2) < 1e-40:
                    return
                continue
            yield z, jacobian * width / 2, level + (width / 2).log(), variance, np.array([smooth])
            peak = max(level) if peak is None else max(peak, *level)
            edge, pulled, count = (edge + side * width).mid(), (pulled + side * whole).mid(), count + 1
            if max(level) < peak - _DEPTH:
                if any(side * self._slope(edge + side * width * 1.5**n) > 0 for n in range(40)):
                    raise NoMean("the stationary density rises again beyond a deep valley: the model does not mix")
                return
            width *= 1.5

    def _integral(self, values: Values, what: sp.Expr | None = None) -> arb:
        weights = _rule(self._bits)[1]
        sizes = weights.dot(abs(values))
        if not sizes[self._doubtful].sum().mid() <= self._negligible * sizes.sum().mid():
            subject = "the model has no stationary law" if what is None else f"this needs {what}, which is infinite"
            raise NoMean(
                f"{subject} at these values, or nearly so; "
                + ("check them" if what is None else "for a series, try a lower order")
            )
        total = weights.dot(values).sum().mid()
        return total if abs(total) > _SMOOTH * sizes.sum().mid() else arb(0)

    def _running(self, values: Values, start: int) -> Values:
        """The integral from the left edge of a panel, summed outwards so that small values keep their digits."""
        _, weights, running, _ = _rule(self._bits)
        totals = weights.dot(values)
        before = np.concatenate([-np.cumsum(totals[:start][::-1])[::-1], [arb(0)], np.cumsum(totals[start:])])
        return _times(running, values) + before[:-1]

    def values(self, f: sp.Expr) -> Values:
        with ctx.workprec(self._bits):
            for integral in f.atoms(sp.Integral) - set(self._done):  # from any point: only centred functions meet it
                integrand = integral.function.subs(integral.variables[0], X)
                self._done[integral] = self._running(self.values(integrand) * self._dx, self._middle)
            return _evaluate(f, self._done)

    def mean(self, f: sp.Expr) -> arb:
        if f not in self._means:
            with ctx.workprec(self._bits):
                self._means[f] = self._integral(self.values(f) * self._density, E(f))
        return self._means[f]

    def flux(self, terms: dict[sp.Expr, arb]) -> Values:
        """For a sum f of numbers times functions: the integral of (f - E f) pi up to each point, so scaled that the
        product of two is the integrand of their resolvent."""
        with ctx.workprec(self._bits):
            mean = sum(self.mean(f) * weight for f, weight in terms.items())
            centred = sum((self.values(f) * weight for f, weight in terms.items()), -mean) * self._density
            left, right = np.hsplit(centred, [self._middle])
            return np.hstack([self._running(left, 0), self._running(right, right.shape[1])]) * self._flux_scale

    @cached_property
    def _flux_scale(self) -> Values:
        return self._dx * np.sqrt(2 / (self._variance * self._density))

    def resolvent(self, first: Values, second: Values) -> arb:
        with ctx.workprec(self._bits):
            return self._integral(first * second, sp.Symbol("a sum of autocovariances"))

    def __call__(self, expression: sp.Expr) -> sp.Expr:
        """With numbers for its means."""
        flux = cache(lambda f: self.flux({f: arb(1)}))

        def number(node: sp.Expr) -> sp.Expr:
            if node.func is E:
                return as_float(self.mean(*node.args))
            return as_float(self.resolvent(*map(flux, node.args)))

        return expression.replace(lambda node: node.func in (E, Resolvent), cache(number))


stationary = lru_cache(maxsize=6)(Stationary)


def with_numbers(expression: sp.Expr, process: Process, negligible: float = 1e-14) -> sp.Expr:
    """For its means, which may be of any functions."""
    means = sp.Tuple(*expression.atoms(E, Resolvent))
    if unknown := means.free_symbols or means.atoms(Moment, Mixed):
        raise FormulaError(f"a mean depends on {unknown.pop()}, which has no value; put a number for it")
    parts = {
        f for f in means.atoms(sp.Function, sp.Pow) if X in f.free_symbols and not f.has(sp.Integral, E, Resolvent)
    }
    resolved = frozenset(f for f in parts if not f.is_polynomial(X))
    return stationary(process, negligible, resolved)(expression)


def as_float(number: arb) -> sp.Float:
    mantissa, exponent = number.mid().man_exp()
    return sp.Float(int(mantissa), DIGITS) * sp.Float(2, DIGITS) ** int(exponent)


def as_fraction(number: sp.Expr) -> fmpq:
    exact = number if number.is_Rational else sp.Rational(number.evalf(DIGITS))
    return fmpq(exact.p, exact.q)


def _evaluate(f: sp.Expr, known: dict[sp.Expr, Values]) -> Values:
    if f not in known:
        if f.is_number:
            return arb(as_fraction(f))
        if f.is_Pow and f.exp.is_Integer:
            known[f] = _evaluate(f.base, known) ** int(f.exp)
        elif f.is_Add or f.is_Mul or f.is_Pow:
            first, *rest = (_evaluate(argument, known) for argument in f.args)
            return sum(rest, first) if f.is_Add else math.prod(rest, start=first) if f.is_Mul else first ** rest[0]
        else:
            name = {sp.Abs: "__abs__", sp.sign: "sgn"}.get(f.func, type(f).__name__)
            if len(f.args) != 1 or not hasattr(arb, name):
                raise FormulaError(
                    f"cannot take a stationary mean of {f}; write it with the functions that models have"
                )
            known[f] = np.frompyfunc(getattr(arb, name), 1, 1)(_evaluate(f.args[0], known))
    return known[f]


_midpoints = np.frompyfunc(arb.mid, 1, 1)


def _times(matrix: arb_mat, values: Values) -> Values:
    product = matrix * arb_mat(values.reshape(_NODES, -1).tolist())
    return _midpoints(np.array(product.tolist(), dtype=object).reshape(-1, *values.shape[1:]))


@cache
def _rule(bits: int) -> tuple[Values, Values, arb_mat, arb_mat]:
    """On (-1, 1): nodes, weights, and the maps from values to running integrals and to the last Legendre terms."""
    nodes, weights = zip(*(arb.legendre_p_root(_NODES, k, weight=True) for k in reversed(range(_NODES))), strict=True)
    legendre = [[node.legendre_p(n) for node in nodes] for n in range(_NODES + 1)]
    analysis = [[(n + 0.5) * w * p for w, p in zip(weights, legendre[n], strict=True)] for n in range(_NODES)]
    integrals = [
        [(legendre[n + 1][i] - legendre[n - 1][i]) / (2 * n + 1) if n else node + 1 for n in range(_NODES)]
        for i, node in enumerate(nodes)
    ]
    return np.array(nodes), np.array(weights), arb_mat(integrals) * arb_mat(analysis), arb_mat(analysis[-2:])
