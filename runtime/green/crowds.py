"""Finds the steps that lie so close together that one window is cheaper than a plan for each."""

from collections.abc import Iterator, Sequence

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green import magnus
from lamperti.runtime.green.window import ALIAS, RATIO, Window
from lamperti.runtime.kernels.evaluation import tabulate

# Costs count steps that are planned alone: those of a window, and of a standard deviation of its line.
_FIXED, _LINE = 40, 1.0
_FAR = 5.5  # standard deviations, beyond which a window has too few digits
_BATCH = 4096
_GROWTH = 100.0  # of a line's solutions, times its packs, for each step that it serves


class Crowd:
    """Log densities and their errors, and like a `Plan` their values at nearby parameters."""

    def __init__(self, window: Window, theta: Sequence[float], aliases: Floats) -> None:
        self._window, (densities, doubts) = window, window.solve(theta)
        self.values, self.errors = np.log(densities), np.where(densities > 0, (doubts + aliases) / densities, np.inf)

    def at(self, thetas: Floats, rows: Integers) -> Floats:
        logs = np.log(self._window.at(thetas)[:, rows])
        return np.where(np.isfinite(logs), logs, np.nan)


def crowds(
    compiled: Compiled, theta: Sequence[float], x0: Floats, x1: Floats, dt: Floats
) -> Iterator[tuple[Crowd, Integers]]:
    if len(x0) < _FIXED:
        return
    z0, z1 = compiled.coordinate(x0), compiled.coordinate(x1)
    z = np.concatenate([z0, (z0 + z1) / 2, z1])
    a, b, jacobian = tabulate(compiled.program(magnus.points), theta, z).reshape(3, 3, -1)
    root = np.sqrt(a / 2)  # dy/dz
    girsanov = np.exp(np.maximum((z1 - z0) * (b[0] + 4 * b[1] + b[2]) / 12, 0))
    aliases = ALIAS * girsanov * root.max(axis=0) / jacobian[2] / np.sqrt(2 * np.pi * dt)
    left = np.flatnonzero(np.abs(z1 - z0) * root.mean(axis=0) < _FAR * np.sqrt(dt))
    left = left[np.argsort(z0[left], kind="stable")]
    while len(left) >= _FIXED:
        alike = dt[left] * RATIO >= dt[left].max()
        steps, left = left[alike], left[~alike]
        lengths = np.diff(z0[steps]) * (root[0, steps[1:]] + root[0, steps[:-1]]) / 2 / np.sqrt(dt[steps].max())
        for run in _runs(np.cumsum(np.append(0, 1 - _LINE * lengths))):
            for part in np.array_split(steps[run], -(-len(run) // _BATCH)):
                each = np.arange(len(part))
                window = Window(compiled, theta, x0[part], x1[part], each, dt[part], _GROWTH * len(part))
                if window.resolved:
                    yield Crowd(window, theta, aliases[part]), part


def _runs(saving: Floats) -> Iterator[Integers]:
    """The stretches over which the running saving rises by more than a window costs, the best first."""
    pending = [np.arange(len(saving))]
    while pending:
        if len(places := pending.pop()) >= _FIXED:
            last = (saving[places] - np.minimum.accumulate(saving[places])).argmax()
            first = saving[places[: last + 1]].argmin()
            if saving[places[last]] - saving[places[first]] >= _FIXED:
                yield places[first : last + 1]
                pending += [places[:first], places[last + 1 :]]
