"""Any formula for the density, averaged over any law of the interval by evaluating it at each node of a rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Density, Evaluation, Stencil
from lamperti.runtime.integrated.rules import Rule, Rules, normalised
from lamperti.runtime.integrated.terms import tabulate_terms
from lamperti.runtime.kernels.program import output_count
from lamperti.runtime.steps import Steps

_PAIRS = 1 << 15  # of a step and an interval, at a time


@dataclass(frozen=True)
class Averaged:
    terms: Compiled
    rules: Rules
    inner: Density
    exact: bool

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        rest, features = tabulate_terms(self.terms, theta, steps)
        defined = np.flatnonzero(rest > -np.inf)
        values, errors = np.full(len(rest), -np.inf), np.zeros(len(rest))
        batches = [(rule, defined[chosen]) for rule, chosen in self._batches(features[:, defined])]
        for rule, which in batches:
            values[which], errors[which] = _Part(self, theta, steps.take(which), rule).values, rule.error

        def derivatives(order: int, stencil: Stencil) -> Floats:
            rows = np.zeros((output_count(len(theta), order), len(values)))
            for rule, which in batches:  # made again, since to keep them all would take a kilobyte a step
                rows[1:, which] = _Part(self, theta, steps.take(which), rule).derivatives(order, stencil, len(theta))
            rows[0] = values
            return rows

        return Evaluation(values, errors, derivatives)

    def _batches(self, features: Floats) -> Iterator[tuple[Rule, Integers]]:
        for rule, which in self.rules.classes(features):
            size = max(_PAIRS // len(rule.intervals), 1)
            yield from ((rule, which[first : first + size]) for first in range(0, len(which), size))


class _Part:
    """Steps of one class. Arrays have a row for each node and a column for each step."""

    @np.errstate(all="ignore")
    def __init__(self, density: Averaged, theta: Sequence[float], steps: Steps, rule: Rule) -> None:
        self._nodes = density.inner.evaluate(theta, rule.spread(steps))
        logs = self._nodes.values.reshape(len(rule.intervals), -1)
        logs = _settled(logs[None])[0] if density.exact else logs
        self.values, self._shares = normalised(logs + rule.log_weights[:, None])

    @np.errstate(all="ignore")
    def derivatives(self, order: int, stencil: Stencil, count: int) -> Floats:
        """(4.19) and (4.20): given the step, the score's mean; and its variance plus the Hessian's mean."""
        shares = self._shares
        rows = self._nodes.derivatives(order, stencil)[1:].reshape(-1, *shares.shape)
        rows[:, shares < 1e-18] = 0.0
        rows = _settled(rows)
        means: Floats = np.einsum("rkn,kn->rn", rows, shares)
        if order == 2:
            centred = rows[:count] - means[:count, None]
            for row, (i, j) in enumerate(zip(*np.tril_indices(count), strict=True), count):
                means[row] += np.einsum("kn,kn,kn->n", centred[i], centred[j], shares)
        return means


def _settled(rows: Floats) -> Floats:
    """Closed forms overflow some hundreds of relaxation times on, where the node before is as good."""
    finite = np.isfinite(rows).all(axis=0)
    if finite.all():
        return rows
    last = np.maximum.accumulate(finite * np.arange(rows.shape[1])[:, None], axis=0)
    return np.take_along_axis(rows, last[None], axis=1)
