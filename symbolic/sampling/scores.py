"""The three estimators' scores, and the functions of the starting state that their moments are the means of.

Every series is in r = sqrt(epsilon). A score along which sigma does not change is smaller by a factor r, and the
moments are carried just as far as the variance through epsilon**order needs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import factorial

import sympy as sp

from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.power_series import Series, total
from lamperti.symbolic.algebra.ring import Ring, Sums
from lamperti.symbolic.derivation.log_series import exponential
from lamperti.symbolic.sampling.notation import Moment
from lamperti.symbolic.symbols import DELTA, X
from lamperti.symbolic.theory.process import Process
from lamperti.symbolic.theory.small_time import SmallTime, U

V = sp.Dummy("v")  # u/sigma(x)
Given = sp.Function("Given")  # Given(k): E[Delta_0**k | v]
Bias = sp.Function("Bias")  # Bias(k, i): the coefficient of epsilon**k in the bias of estimate i

Table = list[list[Series]]


@dataclass(frozen=True)
class PseudoScore:
    """Of the score h at a fixed interval and at the estimator's limit, so in terms of the unknown `Bias`."""

    forward: list[Series]  # E[h | the start is x]
    backward: list[Series]  # E[h | the end is x]
    jacobian: Table  # of h, by the parameters
    square: Table  # h h', and the part of the covariances between steps that is a plain mean


class Scores:
    """Score i is the derivative along row i of `basis`. That is the i-th estimated parameter, unless a change of
    it can be made up for in sigma by the others, as in sigma*sqrt(2*kappa): then the row makes up for it."""

    def __init__(self, process: Process, estimated: tuple[sp.Symbol, ...], order: int, sums: Sums) -> None:
        self.process, self.estimated, self.order = process, estimated, order
        self.ring = Ring(process.drift, process.variance, 1 / process.variance, sums=sums)
        self.step = SmallTime(process, self.ring)
        self.basis, self.slow = _directions(process, estimated)
        self.places = range(len(estimated))

    def _along(self, i: int, f: Element) -> Element:
        return self.ring.sum(
            f.diff(p) * weight for p, weight in zip(self.estimated, self.basis[i, :], strict=True) if weight
        )

    def _score(self, i: int, order: int, delta: sp.Expr) -> Series:
        """Below the power `order`, for an interval of r**2 delta."""
        log_variance = Series({0: self._along(i, self.step.variance) / self.step.variance / 2})
        return self.step.log_density(order, delta).map(lambda term: self._along(i, term)) - log_variance

    def _symmetric(self, entry: Callable[[int, int], Series]) -> Table:
        lower = [[entry(i, j) for j in range(i + 1)] for i in self.places]
        return [[lower[max(i, j)][min(i, j)] for j in self.places] for i in self.places]

    def full_information(self) -> Table:
        """Minus the Hessian, given the start."""
        scores = [self._score(i, 2 * (self.order + self.slow[i]) + 1, DELTA) for i in self.places]

        def entry(i: int, j: int) -> Series:
            curvature = scores[i].cut(scores[j].order).map(lambda term: -self._along(j, term))
            given = self.step.expectation(curvature, lambda k: DELTA**k)
            return given.map(lambda term: term.replace_powers(DELTA, Moment))

        return self._symmetric(entry)

    def integrated_information(self) -> Table:
        """In v and `Given`, whose mean is under the law that `Mixed` describes, independently of x.

        With p = Gaussian * e, the integrated score is E[e h | v]/E[e | v], and its own law has the weight E[e | v].
        """
        ring, size = self.ring, 2 * self.order + 1
        exponent = self.step.log_density(size + 1, DELTA).terms
        e = dict(enumerate(map(ring.enter, exponential([exponent.get(n, ring.enter(0)) for n in range(1, size + 1)]))))

        def given(series: Series) -> Series:
            return series.map(lambda term: term.replace_powers(DELTA, lambda k: Given(k) if k else 1))

        weighted = [given(Series(e, size + 1) * self._score(i, size + self.slow[i], DELTA)) for i in self.places]
        weight = given(Series(e, size))
        scores = [part.over(weight) for part in weighted]

        def scaled(term: Element) -> Element:  # only even powers of r, and so of u, have a mean
            return term.replace_powers(U, lambda k: self.step.variance ** (k // 2) * V**k)

        return self._symmetric(lambda i, j: scores[i].times(weighted[j], step=2).map(scaled))

    def pseudo(self, assumed: sp.Expr) -> PseudoScore:
        """For a likelihood that takes every interval to be epsilon times `assumed`."""
        step, order = self.step, self.order
        plain = [self._score(i, 2 * (order + self.slow[i]) + 1, assumed) for i in self.places]
        scores = [self._at_limit(score) for score in plain]
        forward = [step.expectation(score, Moment) for score in scores]
        backward = [
            forward[i] - step.expectation(self._at_limit(self._gain(i, plain[i].order)), Moment) for i in self.places
        ]
        jacobian = [[step.expectation(self._at_limit(h.diff(p)), Moment) for p in self.estimated] for h in plain]
        local = [self._local_sum(series) for series in forward]

        def entry(i: int, j: int) -> Series:
            size = 2 * (order + self.slow[i] + self.slow[j]) - 1
            between = backward[i].times(local[j], size) + backward[j].times(local[i], size)
            return step.expectation(scores[i].times(scores[j], size), Moment) + between

        return PseudoScore(forward, backward, jacobian, self._symmetric(entry))

    def _at_limit(self, series: Series) -> Series:
        """Taylor's formula about the true parameters."""
        parts = [series]
        while (last := parts[-1].cut(series.order - 2) * sp.Rational(1, len(parts))).terms:
            moves = zip(self.estimated, self._bias, strict=True)
            parts.append(total(last.diff(p).times(bias, series.order) for p, bias in moves))
        return total(parts)

    @cached_property
    def _bias(self) -> list[Series]:
        return [Series({2 * k: self.ring.enter(Bias(k, i)) for k in range(1, self.order + 1)}) for i in self.places]

    def _gain(self, i: int, order: int) -> Series:
        """The change over the step in the score of the stationary density.

        The process is reversible, so this is what a step's score loses when the step is run backwards.
        """
        variance = self.step.variance
        slope, terms = self._along(i, (self.ring.enter(2 * self.process.drift) - variance.diff(X)) / variance), {}
        for n in range(1, order):
            terms[n], slope = slope * (U**n / factorial(n)), slope.diff(X)
        return Series(terms, order)

    def _local_sum(self, series: Series) -> Series:
        """The sum over all later steps of a centred function's mean is (1 - E exp(epsilon Delta_0 A))**-1 of it.

        That operator's first term is (-A)**-1/E[Delta], and this gives the others, which are powers of A.
        """
        ring, count = self.ring, series.order // 2 + 1
        mean = ring.enter(Moment(1))
        growth = Series({k: ring.enter(Moment(k + 1) / factorial(k + 1)) / mean for k in range(count + 1)}, count + 1)
        weights, parts = Series({0: -(mean**-1)}).over(growth), []
        for k in range(count):
            parts.append(series.shifted(2 * k) * weights.terms.get(k + 1, 0))
            series = series.cut(series.order - 2).map(self.process.generator)
        return total(parts)


def _directions(process: Process, estimated: tuple[sp.Symbol, ...]) -> tuple[sp.Matrix, list[int]]:
    """The basis, and 1 for each of its rows along which sigma is constant."""
    ring = Ring(process.variance, sums="divisors")
    slopes = [ring.enter(process.variance).diff(p).by_terms_in(X) for p in estimated]
    shapes = list(dict.fromkeys(shape for slope in slopes for shape in slope)) or [sp.S.One]
    table = sp.Matrix([[slope[shape].factored if shape in slope else 0 for slope in slopes] for shape in shapes])
    reduced, pivots = table.rref(simplify=sp.cancel)
    basis, slow = sp.eye(len(estimated)), [int(i not in pivots) for i in range(len(estimated))]
    for row, pivot in enumerate(pivots):
        for i in filter(slow.__getitem__, range(len(estimated))):
            basis[i, pivot] = -sp.factor(reduced[row, i])
    return basis, slow
