"""Splits a step at half time, where inverting it whole would cancel.

That happens when both ends are far out on one side and the path between them returns to the centre. Its
midpoint is then an ordinary place, and each half is an ordinary problem.
"""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green import magnus
from lamperti.runtime.green.inversion import Inversion
from lamperti.runtime.green.survey import survey
from lamperti.runtime.kernels.evaluation import tabulate

_NODES = 48
_NEGLIGIBLE = 20.0  # nats below the integrand's peak


class Halves:
    """The Chapman-Kolmogorov integral by the trapezoidal rule in z, on a range that closes in on its peak."""

    def __init__(self, compiled: Compiled, theta: Sequence[float], x0: Floats, x1: Floats, dt: Floats) -> None:
        rows, ends = np.arange(len(x0)), []
        behind, _, beyond = survey(compiled, theta, compiled.coordinate(x0), compiled.coordinate(x1), dt)
        for side in (behind, beyond):  # to a little past the first calm place on each side
            calmest = (~(np.diff(side.potential) < 0)).argmax(axis=1)
            ends.append(side.z[rows, np.minimum(calmest + 3, side.dy.shape[1])])
        z = np.linspace(np.minimum(*ends), np.maximum(*ends), _NODES, axis=1)
        for attempt in range(3):
            via, half = compiled.state(z).ravel(), np.repeat(dt / 2, _NODES)
            starts, goals = np.concatenate([x0.repeat(_NODES), via]), np.concatenate([via, x1.repeat(_NODES)])
            self._both = Inversion(compiled, theta, starts, goals, np.tile(half, 2))
            doubts = self._both.errors.reshape(2, *z.shape).sum(axis=0)
            jacobian = tabulate(compiled.program(magnus.points), theta, z.ravel())[2].reshape(z.shape)
            self._log_weights = np.where(doubts < 0.1, np.log(jacobian * np.gradient(z, axis=1)), -np.inf)
            terms = self._terms(self._both.values)
            counts = terms >= terms.max(axis=1, keepdims=True) - _NEGLIGIBLE
            if attempt == 2 or (counts.sum(axis=1).min() >= _NODES // 2 and not counts[:, [0, -1]].any()):
                break
            first, last = counts.argmax(axis=1), _NODES - 1 - counts[:, ::-1].argmax(axis=1)
            below, above = np.where(first == 0, _NODES // 3, 1), np.where(last == _NODES - 1, _NODES // 3, 1)
            spacing = z[:, 1] - z[:, 0]
            z = np.linspace(z[rows, first] - below * spacing, z[rows, last] + above * spacing, _NODES, axis=1)
            z = np.clip(z, *compiled.limits)

        self._counts = counts
        self.values = np.logaddexp.reduce(np.where(counts, terms, -np.inf), axis=1)
        shares = np.exp(terms - self.values[:, None])
        known = np.pad(np.isfinite(terms), ((0, 0), (1, 1)))
        at_an_end = (shares * ~(known[:, :-2] & known[:, 2:])).sum(axis=1)
        unevenness = np.abs(shares[:, ::2].sum(axis=1) - shares[:, 1::2].sum(axis=1))  # of half the nodes
        errors = (shares * np.minimum(doubts, 1)).sum(axis=1) + at_an_end + unevenness**2
        self.errors = np.where(np.isfinite(errors), errors, np.inf)

    def at(self, thetas: Floats, chosen: Flags) -> Floats:
        """The chosen steps' log densities, a row for each row of parameters."""
        wanted = chosen[:, None] & self._counts
        logs = self._both.at(thetas, np.tile(wanted.ravel(), 2))
        values: Floats = np.logaddexp.reduce(np.where(wanted, self._terms(logs), -np.inf), axis=-1)[:, chosen]
        return values

    def _terms(self, logs: Floats) -> Floats:
        terms: Floats = logs.reshape(*logs.shape[:-1], 2, -1, _NODES).sum(axis=-3) + self._log_weights
        return terms
