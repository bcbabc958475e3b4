"""Any density, averaged over any law of the interval by evaluating it at each node of a rule."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Density, Evaluation, Stencil, Steps
from lamperti.runtime.integrated.rules import Rule, Rules
from lamperti.runtime.integrated.terms import tabulate_terms
from lamperti.runtime.program import output_count

_PAIRS = 1 << 15  # of a step and an interval, at a time
_LOOSEST = 1e-2  # what a node may be out by, however little it seems to matter


@dataclass(frozen=True)
class Averaged:
    """`within(tolerances)` is the density to average, held to one tolerance for each step that it is given."""

    terms: Compiled
    rules: Rules
    within: Callable[[Floats], Density]
    tolerance: float
    exact: bool

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        rest, features = tabulate_terms(self.terms, theta, steps)
        defined = np.flatnonzero(rest > -np.inf)
        values, errors, parts = np.full(len(rest), -np.inf), np.zeros(len(rest)), []
        for rule, chosen in self._batches(features[:, defined]):
            which = defined[chosen]
            part = _Part(self, theta, steps.take(which), rule, features[:, which])
            values[which], errors[which] = part.values, part.errors
            parts.append((which, part))

        def derivatives(order: int, stencil: Stencil) -> Floats:
            rows = np.zeros((output_count(len(theta), order), len(values)))
            for which, part in parts:
                rows[1:, which] = part.derivatives(order, stencil, len(theta))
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
    def __init__(self, density: Averaged, theta: Sequence[float], steps: Steps, rule: Rule, features: Floats) -> None:
        r, count = rule.intervals[:, None], len(rule.intervals)
        plain = rule.log_bases[:, None] + features[0] / r
        likely = np.maximum(_normalised(plain)[1], _normalised(plain + np.minimum(features[1], 0) * r)[1])
        tolerances = np.minimum(density.tolerance / (count * likely), _LOOSEST)
        pairs = Steps(np.tile(steps.x0, count), np.tile(steps.x1, count), (r * steps.durations).ravel())
        self._nodes = nodes = density.within(tolerances.ravel()).evaluate(theta, pairs)
        logs = nodes.values.reshape(count, -1)
        logs = (_settled(logs[None])[0] if density.exact else logs) + rule.log_weights[:, None]
        self.values, self._shares = _normalised(logs)
        doubts = np.minimum(nodes.errors.reshape(count, -1), 1e4)
        most = np.exp(np.minimum(logs + doubts - self.values, 0))  # that a node's share could be
        self.errors = rule.error + np.nansum(most * np.minimum(doubts, 1), axis=0)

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


def _normalised(logs: Floats) -> tuple[Floats, Floats]:
    """The log of each column's sum, and each term's share in it."""
    top = np.maximum(logs.max(axis=0), -1e300)
    terms = np.exp(logs - top)
    total = terms.sum(axis=0)
    return top + np.log(total), terms / np.maximum(total, 1e-300)
