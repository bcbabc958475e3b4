"""Stationary means of a model whose parameters are numbers, to some twenty digits.

The series' terms cancel heavily, and a comparison of formulas should leave no doubt, so this works in multiple
precision: Gauss panels, laid outwards from the mode in a coordinate that maps the domain onto the line.
"""

import math
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

import numpy as np
import sympy as sp
from flint import arb, ctx

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.sampling.notation import E, Mixed, Moment, Resolvent
from lamperti.symbolic.sampling.panels import BITS, Values, as_float, gauss_rule, midpoints, times, values_of
from lamperti.symbolic.symbols import X, Z
from lamperti.symbolic.theory.plain import PlainStep
from lamperti.symbolic.theory.process import Process

_DEPTH, _STRIDE = 200, 8  # how far the log density falls in all, and in one panel
_SMOOTH = 1e-24
_MAX_PANELS, _NARROWEST = 1500, 1e-22


class NoMean(FormulaError):
    """There is no stationary law, or a mean under it does not exist."""


class Stationary:
    def __init__(self, process: Process, negligible: float = 1e-14, resolved: frozenset[sp.Expr] = frozenset()) -> None:
        """The panels follow the density and the `resolved` functions of x. A mean counts as found if the outermost
        panels, and those in which these are not smooth, hold no more than a `negligible` share of it."""
        self._negligible = negligible
        self._resolved = resolved | sp.Tuple(process.drift, process.diffusion).atoms(sp.Abs)
        self._bits = BITS * (4 if any(end and math.isfinite(end) for end in process.domain) else 1)
        self._state = PlainStep(process).state(Z)
        jacobian = self._state.diff(Z)
        self._formulas = (2 * process.drift / process.variance, jacobian, process.diffusion)
        self._done: dict[sp.Expr, Values] = {}
        self._means: dict[sp.Expr, arb] = {}
        with ctx.workprec(self._bits):
            self._rule, start = gauss_rule(self._bits), self._mode()
            left, right = list(self._panels(start, -1))[::-1], list(self._panels(start, 1))
            if not left or not right:
                raise NoMean("the model has no stationary law at these values: sigma is nowhere positive; check them")
            self._doubtful = [0, -1, *(i for i, panel in enumerate([*left, *right]) if not panel[-1][0])]
            z, self._dx, log_density, self._variance, _ = (
                np.stack(part, axis=1) for part in zip(*left, *right, strict=True)
            )
            self._done[X] = values_of(self._state, {Z: z})
            self._middle = len(left)
            density = np.exp(log_density - max(log_density.flat))  # in z, per unit of the Gauss variable
            weights = self._rule.weights[:, None]
            self._density = density / self._integral(density * weights)
            self._mass = self._density * weights

    def _local(self, z: Values) -> tuple[Values, Values, Values]:
        """d/dz of the integral of 2 mu/sigma**2, dx/dz, and sigma**2, which is NaN unless sigma is positive."""
        known = {Z: z, X: values_of(self._state, {Z: z})}
        pull, jacobian, sigma = (values_of(formula, known) + 0 * z for formula in self._formulas)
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
        nodes, weights, running, tail = self._rule
        width, pulled, peak, count = arb(1), arb(0), None, 0
        while count < _MAX_PANELS:
            z = midpoints(edge + (nodes + side) * width / 2)
            pull, jacobian, variance = self._local(z)
            rise = times(running, pull) * width / 2
            whole = weights.dot(pull) * width / 2
            level = midpoints(pulled + rise - (whole if side < 0 else 0) + np.log(jacobian / variance))
            # A little past the panel's edges, so that a kink beyond its outer nodes shows too.
            wider = {X: values_of(self._state, {Z: z + nodes * width / 200})} if self._resolved else {}
            functions = map(midpoints, (pull, 1 / variance, *(values_of(f, wider) for f in self._resolved)))
            smooth = all(max(abs(times(tail, f))) <= _SMOOTH * max(abs(f)) for f in functions if any(f))
            gentle = all(v.is_finite() for v in level) and max(level) - min(level) < _STRIDE
            if not (gentle and (smooth or width < _NARROWEST)):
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

    def _integral(self, weighted: Values, what: sp.Expr | None = None) -> arb:
        """Of values that carry their Gauss weights."""
        sizes = abs(weighted).sum(axis=0)
        if not sizes[self._doubtful].sum().mid() <= self._negligible * sizes.sum().mid():
            subject = "the model has no stationary law" if what is None else f"this needs {what}, which is infinite"
            raise NoMean(
                f"{subject} at these values, or nearly so; "
                + ("check them" if what is None else "for a series, try a lower order")
            )
        total = weighted.sum().mid()
        return total if abs(total) > _SMOOTH * sizes.sum().mid() else arb(0)

    def _running(self, values: Values, start: int) -> Values:
        """The integral from the left edge of a panel, summed outwards so that small values keep their digits."""
        totals = self._rule.weights.dot(values)
        before = np.concatenate([-np.cumsum(totals[:start][::-1])[::-1], [arb(0)], np.cumsum(totals[start:])])
        return times(self._rule.running, values) + before[:-1]

    def _values(self, f: sp.Expr) -> Values:
        with ctx.workprec(self._bits):
            for integral in f.atoms(sp.Integral) - set(self._done):  # from any point: only centred functions meet it
                integrand = integral.function.subs(integral.variables[0], X)
                self._done[integral] = self._running(self._values(integrand) * self._dx, self._middle)
            return values_of(f, self._done)

    def mean(self, f: sp.Expr) -> arb:
        if f not in self._means:
            with ctx.workprec(self._bits):
                self._means[f] = self._integral(self._values(f) * self._mass, E(f))
        return self._means[f]

    def flux(self, terms: dict[sp.Expr, arb]) -> Values:
        """For a sum f of numbers times functions: the integral of (f - E f) pi up to each point, so scaled that the
        products of two add up to their resolvent."""
        with ctx.workprec(self._bits):
            mean = sum(self.mean(f) * weight for f, weight in terms.items())
            centred = (self._sum(terms) - mean) * self._density
            left, right = np.hsplit(centred, [self._middle])
            return np.hstack([self._running(left, 0), self._running(right, right.shape[1])]) * self._flux_scale

    def _sum(self, terms: dict[sp.Expr, arb]) -> Values:
        """Terms that differ only in their first factor, as a rule a power of x, share the product of the others."""
        groups: dict[sp.Expr, Values] = {}
        for f, weight in terms.items():
            first, rest = f.as_two_terms() if f.is_Mul else (f, sp.S.One)
            part = self._values(first) * weight
            groups[rest] = groups[rest] + part if rest in groups else part
        return sum(part if rest == 1 else part * self._values(rest) for rest, part in groups.items())

    @cached_property
    def _flux_scale(self) -> Values:
        return self._dx * np.sqrt(2 * self._rule.weights[:, None] / (self._variance * self._density))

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
