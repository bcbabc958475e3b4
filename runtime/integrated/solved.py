"""The exact average over any law, for a model whose density has no closed form.

At each node of its rule a step takes the cheapest source that is good enough for the node's share: nothing, the
series, a window of durations that many steps have in common, or a solution of its own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Automatic, Evaluation, Series, in_range
from lamperti.runtime.green.solver import Solution
from lamperti.runtime.green.window import ALIAS, RATIO, Window
from lamperti.runtime.integrated.rules import Rule, Rules
from lamperti.runtime.integrated.series import MixedSeries
from lamperti.runtime.integrated.terms import tabulate_terms
from lamperti.runtime.steps import Steps

_BATCH = 4096  # neighbouring steps that share their windows
_WORTH_A_WINDOW = 150  # pairs of a step and a node
_SERIES_UP_TO = 1e-2  # its estimated error; a larger one cannot be believed


@dataclass(frozen=True)
class Solved:
    """`series(count)` lists the modules of terms and of their error that so many steps are worth, the best first."""

    compiled: Compiled
    series: Callable[[int], list[tuple[Compiled, Compiled]]]
    rules: Rules
    tolerance: float

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        inside = in_range(self.compiled, theta, steps)
        *better, plainest = self.series(len(steps.x0))  # in extreme units, a high order overflows
        usable = (pair for pair in better if np.isfinite(tabulate_terms(pair[0], theta, steps)[0][inside]).all())
        terms, judge = next(usable, plainest)
        series, rest = MixedSeries(terms, self.rules, judge), _Nodewise(self, terms, judge)
        return Automatic(series, rest, self.tolerance, self.compiled.domain, numerical=True).evaluate(theta, steps)


@dataclass(frozen=True)
class _Nodewise:
    density: Solved
    terms: Compiled
    judge: Compiled

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        defined = np.flatnonzero(tabulate_terms(self.terms, theta, steps)[0] > -np.inf)
        defined = defined[np.argsort(steps.x0[defined])]
        places = np.array_split(defined, -(-len(defined) // _BATCH)) if len(defined) else []
        batches = [(which, _Batch(self.density, self.terms, self.judge, theta, steps.take(which))) for which in places]
        values, errors = np.full(len(steps.x0), -np.inf), np.zeros(len(steps.x0))
        for which, batch in batches:
            values[which], errors[which] = batch.values, batch.errors

        def at(thetas: Floats) -> Floats:
            moved = np.tile(values, (len(thetas), 1))
            for which, batch in batches:
                moved[:, which] = batch.at(thetas)
            return moved

        return Evaluation.by_differences(theta, values, errors, at)


@dataclass(frozen=True)
class _Pairs:
    """Each of a step and one of its nodes."""

    step: Integers
    duration: Floats
    weight: Floats

    def take(self, which: Flags | Integers) -> "_Pairs":
        return _Pairs(self.step[which], self.duration[which], self.weight[which])


class _Batch:
    """Densities are kept relative to a guess of each step's own, so that they can be added without logs."""

    @np.errstate(all="ignore")
    def __init__(self, density: Solved, terms: Compiled, judge: Compiled, theta: Sequence[float], steps: Steps) -> None:
        self._compiled, self._terms, self._steps = density.compiled, terms, steps
        rest, features = tabulate_terms(terms, theta, steps)
        self._guess, self._doubt = rest.copy(), np.zeros(len(rest))
        self._expanded: list[tuple[Rule, Integers, Flags]] = []
        self._windows: list[tuple[Window, _Pairs, Flags]] = []
        hard = [self._expand(density, judge, theta, features, *found) for found in density.rules.classes(features)]
        pairs = _Pairs(*map(np.concatenate, zip(*hard, strict=True)))
        total = self._series(rest, features)
        self._alone = alone = self._share(theta, pairs, rest, total, density.tolerance)
        part = steps.take(alone.step)
        self._solution = Solution(self._compiled, theta, Steps(part.x0, part.x1, alone.duration), split_up=False)
        logs, doubts = self._solution.values, self._solution.errors
        # Above 1, an error is that of a sum that cancelled, and relative; or that of a crude exponent.
        doubts = np.minimum(doubts, np.maximum(np.log1p(doubts), 10 + np.abs(logs) / 10))
        self.values = self._finish(total, logs)
        most = np.exp(np.fmin(logs + doubts + np.log(alone.weight) - self.values[alone.step], 0))  # of its share
        errors = self._doubt * np.exp(self._guess - self.values) + self._by_step(alone, most * np.minimum(doubts, 1))
        self.errors = np.where(np.isnan(errors), np.inf, errors)

    @np.errstate(all="ignore")
    def at(self, thetas: Floats) -> Floats:
        totals = np.array([self._series(*tabulate_terms(self._terms, theta, self._steps)) for theta in thetas.tolist()])
        for window, pairs, good in self._windows:
            totals += [self._by_step(pairs, terms) for terms in self._relative(pairs, window.at(thetas)[:, good])]
        return np.array(list(map(self._finish, totals, self._solution.at(thetas))))

    def _expand(
        self, density: Solved, judge: Compiled, theta: Sequence[float], features: Floats, rule: Rule, which: Integers
    ) -> tuple[Integers, Floats, Floats]:
        """Settle which nodes of one class take the series; return the pairs that need more."""
        guess, likely = rule.guess(features[:, which])
        self._guess[which] += guess
        errors = Series(judge, "hermite").errors(theta, rule.spread(self._steps.take(which))).reshape(likely.shape)
        allowed = density.tolerance / len(rule.intervals)
        expanded = (errors < _SERIES_UP_TO) & (likely * errors < allowed)
        # Left out, a node is all error; and once a process has settled, its density stops falling with time.
        missed = likely * np.where(expanded, errors, 10 * np.sqrt(1 + rule.intervals[:, None]))
        hard = ~expanded & (missed > allowed)
        self._doubt[which] = rule.error + np.where(hard, 0.0, missed).sum(axis=0)
        self._expanded.append((rule, which, expanded))
        node, step = np.nonzero(hard)
        return which[step], rule.intervals[node] * self._steps.durations[which[step]], np.exp(rule.log_weights[node])

    def _share(self, theta: Sequence[float], pairs: _Pairs, rest: Floats, total: Floats, tolerance: float) -> _Pairs:
        """Add to the total what windows can give, from the longest intervals down; return the other pairs."""
        peaks = np.exp(rest - self._guess)[pairs.step] * np.sqrt(self._steps.durations[pairs.step] / pairs.duration)
        aliases = ALIAS * peaks * pairs.weight
        found, left, alone = [], aliases < 1e3 * tolerance, np.ones(len(pairs.step), dtype=bool)
        while left.any():
            chosen = np.flatnonzero(left & (pairs.duration * RATIO >= pairs.duration[left].max()))
            left[chosen], served = False, pairs.take(chosen)
            if len(chosen) >= _WORTH_A_WINDOW:
                which, rows = np.unique(served.step, return_inverse=True)
                part = self._steps.take(which)
                window = Window(self._compiled, theta, part.x0, part.x1, rows, served.duration)
                if window.resolved:
                    terms, doubts = (self._relative(served, array) for array in window.solve(theta))
                    found.append((window, chosen, served, terms, doubts + aliases[chosen]))
        least = total + sum(
            self._by_step(served, np.fmax(terms - 10 * doubts, 0)) for *_, served, terms, doubts in found
        )
        for window, chosen, served, terms, doubts in found:
            good = doubts < np.maximum(tolerance / 10 * least[served.step], 1e-7 * terms)
            alone[chosen[good]], served = False, served.take(good)
            total += self._by_step(served, terms[good])
            self._doubt += self._by_step(served, doubts[good])
            self._windows.append((window, served, good))
        return pairs.take(alone)

    def _series(self, rest: Floats, features: Floats) -> Floats:
        total = np.empty(len(rest))
        for rule, which, expanded in self._expanded:
            logs = rule.exponents(features[:, which]) + (rest - self._guess)[which]
            total[which] = np.exp(logs, out=np.zeros_like(logs), where=expanded).sum(axis=0)
        return total

    def _finish(self, total: Floats, logs: Floats) -> Floats:
        """With the pairs that are solved alone, whose densities may be far from the guess."""
        values, alone = self._guess + np.log(np.maximum(total, 0)), self._alone
        np.logaddexp.at(values, alone.step, logs + np.log(alone.weight))
        return np.where(values < np.inf, values, -np.inf)

    def _relative(self, pairs: _Pairs, densities: Floats) -> Floats:
        relative: Floats = densities * pairs.weight * np.exp(-self._guess)[pairs.step]
        return relative

    def _by_step(self, pairs: _Pairs, terms: Floats) -> Floats:
        return np.bincount(pairs.step, terms, len(self._guess)).astype(float)
