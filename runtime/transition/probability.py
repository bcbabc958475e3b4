"""Where the end of a step lies in its transition law, to a relative accuracy in either tail.

The smaller tail is an integral of the density over a half-line. That is cheap where a formula gives the density.
The other steps go to the Green's function, and those that it cannot take to the integral of the exact density.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Automatic, Density, Formula, Numerical, Series
from lamperti.runtime.green import magnus
from lamperti.runtime.green.solver import tails
from lamperti.runtime.kernels.evaluation import tabulate
from lamperti.runtime.steps import Steps

_GOOD, _USABLE = 1e-6, 1e-4  # errors: relative for a formula's integral, and absolute for any result
_BATCH = 2048  # steps at a time, so that their nodes stay in the cache

# The trapezoidal rule in t, for u = exp(t - exp(-t)). It suits all from a half normal to an exponential decay in u.
_T = np.arange(-15, 19) / 5
_NODES = np.exp(_T - np.exp(-_T))
_WEIGHTS = _NODES * (1 + np.exp(-_T)) / 5


@dataclass(frozen=True)
class Tails:
    """For each step, the log of the probability above its end, if `upper`, or else below. NaN if that is unknown."""

    logs: Floats
    upper: Flags

    def sides(self) -> tuple[Floats, Floats]:
        """The logs of the probabilities below and above."""
        with np.errstate(divide="ignore"):
            rest = np.log1p(-np.exp(self.logs))
        return np.where(self.upper, rest, self.logs), np.where(self.upper, self.logs, rest)


def normal_scores(below: Floats, above: Floats) -> Floats:
    """The normal quantiles at these logs of a probability and of its complement."""
    from scipy.special import ndtri_exp

    scores: Floats = np.where(below < above, 1.0, -1.0) * ndtri_exp(np.minimum(below, above))
    return scores


def _exact_density(compiled: Compiled) -> Density:
    """It derives nothing, which would take longer than the few steps that it is for."""
    if compiled.closed:
        return Formula(compiled, "closed_form")
    numerical = Numerical(compiled, lambda: None, _GOOD / 10)
    return Automatic(Series(compiled, "hermite"), numerical, _GOOD / 10, compiled.domain, True)


@np.errstate(all="ignore")
def locate(compiled: Compiled, theta: Sequence[float], steps: Steps, *, remote: float | None = 0.0) -> Tails:
    """The Green's function is good to an absolute error, so a tail that it puts below `remote` is integrated too.

    So is one that it cannot find, unless `remote` is None: that may take a hundred times as long.
    """
    closed = compiled.closed and not _absorbs(compiled, theta)
    formula = Formula(compiled, "closed_form") if closed else Series(compiled, "hermite")
    logs, upper, errors = _integrate(compiled, formula, theta, steps)
    if not len(rest := np.flatnonzero(~(errors < _GOOD))):
        return Tails(logs, upper)

    part = steps.take(rest)
    beyond, doubts = tails(compiled, theta, part.x0, part.x1, part.durations)
    small = np.where(doubts < _USABLE, np.clip(np.minimum(beyond, 1 - beyond), 0, 1), np.nan)
    rising = compiled.coordinate(part.x1) >= compiled.coordinate(part.x0)
    logs[rest], upper[rest] = np.log(small), rising ^ (beyond > 0.5)
    if remote is not None and (again := ~(small >= remote)).any():
        rest, small, doubts = rest[again], small[again], doubts[again]
        deep, side, errors = _integrate(compiled, _exact_density(compiled), theta, steps.take(rest))
        # Mass at an end of the domain, or in a second hump, escapes the integral but not the Green's function.
        escaped = small > 1.01 * np.exp(deep) + 3 * doubts
        sound = (errors * np.exp(deep) < _USABLE) & np.isfinite(deep) & ~escaped
        logs[rest[sound]], upper[rest[sound]] = deep[sound], side[sound]
    return Tails(logs, upper)


def _absorbs(compiled: Compiled, theta: Sequence[float]) -> bool:
    _, root, pull, _, _ = compiled.formula("affine_form")(*map(np.float64, theta))
    return bool(root and not pull > 0)


def _integrate(
    compiled: Compiled, density: Density, theta: Sequence[float], steps: Steps
) -> tuple[Floats, Flags, Floats]:
    """The log of the tail that lies downhill from x1, whether that is the upper one, and its relative error."""
    logs, upper, errors = np.empty(steps.count), np.empty(steps.count, dtype=bool), np.empty(steps.count)
    for first in range(0, steps.count, _BATCH):
        rows = slice(first, first + _BATCH)
        logs[rows], upper[rows], errors[rows] = _downhill(compiled, density, theta, steps.take(rows))
    return logs, upper, errors


def _downhill(
    compiled: Compiled, density: Density, theta: Sequence[float], steps: Steps
) -> tuple[Floats, Flags, Floats]:
    z1, (lowest, highest) = compiled.coordinate(steps.x1), compiled.limits
    along = _log_density(compiled, density, theta, steps, z1)

    # The scale on which the density falls, from its slope and curvature over a part of that scale.
    precision = tabulate(compiled.program(magnus.points), theta, z1)[0]
    width = 0.25 / (np.sqrt(precision / (2 * steps.dt)) + np.isfinite(compiled.domain).any())
    rows, slope, bend = np.arange(steps.count), np.zeros(steps.count), np.zeros(steps.count)
    for _ in range(3):
        before, here, after = along(rows, width[rows, None] * [-1, 0, 1])[0].T
        slope[rows], bend[rows] = (after - before) / (2 * width[rows]), np.abs(after + before - 2 * here) ** 0.5
        bend[rows] /= width[rows]
        if not len(rows := np.flatnonzero(bend * width > 1)):
            break
        width[rows] = 0.25 / bend[rows]
    upper, scale = slope < 0, 1 / (np.abs(slope) + bend)

    rows = np.flatnonzero(np.isfinite(scale))
    moves = np.where(upper, scale, -scale)[rows, None] * _NODES
    values, doubts = along(rows, moves)
    top = values.max(axis=1)
    terms = np.exp(values - top[:, None]) * _WEIGHTS
    total = terms.sum(axis=1)
    terms /= total[:, None]
    # Halving the spacing squares the error. That of every other node may vanish by chance; that of every fourth, in
    # two phases, cannot. A node that counts, next to one that is undefined, means a cut-off.
    a, b, c, d = (terms[:, k::4].sum(axis=1) for k in range(4))
    uneven = np.maximum(np.abs(a + c - b - d), (a - c) ** 2 + (b - d) ** 2)
    lost = ~np.isfinite(values) | (z1[rows, None] + moves <= lowest) | (z1[rows, None] + moves >= highest)
    cut = (terms[:, :-1] * lost[:, 1:]).sum(axis=1) + terms[:, -1] + lost[:, 0]
    logs, errors = np.full(steps.count, np.nan), np.full(steps.count, np.inf)
    logs[rows] = np.minimum(top + np.log(total * scale[rows]), 0.0)
    errors[rows] = (terms * np.minimum(doubts, 1e3)).sum(axis=1) + uneven**2 + cut
    return logs, upper, errors


def _log_density(
    compiled: Compiled, density: Density, theta: Sequence[float], steps: Steps, z1: Floats
) -> Callable[[Integers, Floats], tuple[Floats, Floats]]:
    """In z, and its errors: for some of the steps, each at a row of moves from its end."""

    def along(rows: Integers, moves: Floats) -> tuple[Floats, Floats]:
        z = np.clip(np.nan_to_num(z1[rows, None] + moves), *compiled.limits).ravel()
        starts = steps.take(rows.repeat(moves.shape[1]))
        found = density.evaluate(theta, Steps(starts.x0, compiled.state(z), starts.dt))
        values = found.values + np.log(tabulate(compiled.program(magnus.points), theta, z)[2])
        return np.fmax(values, -np.inf).reshape(moves.shape), found.errors.reshape(moves.shape)

    return along
