"""Draws the integrals of Theorem 4.5 along the limit process, a skew Bessel process in natural scale.

That process is a Brownian motion B on the clock of its speed density, and every integral needed is a function of
B's last value and of its local times. These are drawn exactly on a grid of levels, level by level (Ray and Knight),
for a path that ends at an exponential time. Scaling then takes each path to time 1. No time is stepped, so
integrands that are singular at 0, and dimensions below 1, cost nothing extra.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats

Shape = tuple[int, float, int]  # side, q, n: the function |y|**q log(|y|)**n on that side of 0

_STEP = 0.09  # between levels, in log|y|. The laws' error is of second order in it.
_INNER = 0.1  # beyond this level, the noise of the grid itself stands in for what varies within cells
_FARTHEST = 1e7  # one path in so many would pass it
_SHORTEST = 0.3  # shorter paths cross too few levels. Their length is independent of their scaled form.


@dataclass(frozen=True)
class Paths:
    """For each path: the local time at 0, and for the shapes f the integrals of f dB and of f f' d<B>."""

    local_time: Floats
    score: Floats
    information: Floats


class Brownian:
    """The speed density is constants[side] * |y|**(1/rho - 2); with rho = 1, the unit mass at 0.

    With each shape, `shapes` must hold those of lower n. `offsets[side]` is added to log|y| in them.
    """

    def __init__(
        self, rho: float, constants: Sequence[float], shapes: Sequence[Shape], offsets: Sequence[float]
    ) -> None:
        self._rho, self._shapes, self._offsets = rho, shapes, offsets
        used = [k for k in (0, 1) if constants[k] or any(side == k for side, _, _ in shapes)]
        self._sides = [_Side(k, rho, constants[k], shapes) for k in used]
        self._atom = float(rho == 1)

    def draw(self, count: int, rng: np.random.Generator) -> Paths:
        """About three quarters of `count` paths."""
        size = len(self._shapes)
        ends = np.concatenate([[self._atom], *(side.endings for side in self._sides)])
        last = rng.choice(len(ends), count, p=ends / ends.sum()) - 1
        local_time = rng.exponential(1 / ends.sum(), count)
        time, score, moments = self._atom * local_time, np.zeros((count, size)), np.zeros((count, 2 * size**2))
        for side in self._sides:
            level = np.where(last < len(side.endings), last, 0)
            last = last - len(side.endings)
            local = side.local_times(local_time, level, rng)
            passed = np.arange(len(side.widths))[:, None] < level
            moves = 0.5 * np.diff(local, axis=0) + side.widths[:, None] * passed  # Tanaka's formula
            time += side.masses @ local
            score += moves.T @ side.means
            moments += local.T @ side.moments
        keep = time > _SHORTEST
        information, unseen = moments[keep].reshape(-1, 2, size, size).swapaxes(0, 1)
        # What varies within the cells adds a normal term, given the local times.
        spread = np.linalg.cholesky(unseen + (1e-9 * information + 1e-300) * np.eye(size))
        score = score[keep, :, None] + spread @ rng.standard_normal((len(spread), size, 1))
        log_factor = -self._rho * np.log(time[keep])
        scaled = self._rescaling(log_factor)
        return Paths(
            local_time[keep] * np.exp(log_factor), scaled @ score, scaled @ information @ scaled.swapaxes(1, 2)
        )

    def _rescaling(self, log_factor: Floats) -> Floats:
        """c f(c y) in terms of the shapes at y."""
        matrix = np.zeros((len(log_factor), len(self._shapes), len(self._shapes)))
        for row, (side, q, n) in enumerate(self._shapes):
            for i in range(n + 1):
                shift = math.comb(n, i) * (log_factor + self._offsets[side]) ** (n - i)
                matrix[:, row, self._shapes.index((side, q, i))] = shift * np.exp((q + 1) * log_factor)
        return matrix


class _Side:
    """The levels on one side of 0, each with the speed measure about it. Rates are per unit of local time."""

    def __init__(self, side: int, rho: float, constant: float, shapes: Sequence[Shape]) -> None:
        y = _levels(rho, constant, max((q for k, q, _ in shapes if k == side), default=0))
        self.widths = np.diff(y, prepend=0)
        # The clock's own function comes last, so that a constant score has exactly the information of the time.
        functions = [(q, n) if k == side else None for k, q, n in shapes] + [(0.5 / rho - 1, 0) if constant else None]
        own = [(i, *function) for i, function in enumerate(functions) if function]
        means, products = np.zeros((len(y), len(functions))), np.zeros((2, len(y), len(functions), len(functions)))
        for i, q, n in own:
            means[:, i] = (2 * side - 1) * _cell_integrals(y, q, n) / self.widths
            for j, p, m in own:
                products[:, :, i, j] = [_cell_integrals(y, q + p + k, n + m) for k in (0, 1)]
        whole, widths, inner = products[0], self.widths[:, None, None], (y < _INNER)[:, None, None]
        # An inner cell's integral is shared between its levels as for a linear local time. An outer one's is shared
        # so that each level gets f f' at that level, which is the more accurate rule where f is smooth.
        upper = whole - (y[:, None, None] * whole - products[1]) / widths
        upper = np.where(inner, upper, 2 * upper - 0.5 * whole)
        seen = _positive_part(_to_levels(whole - upper, upper), _to_levels(whole, whole))
        unseen = 0.5 * (whole - widths * means[:, :, None] * means[:, None, :]) * inner
        self.masses, self.means = constant * seen[:, -1, -1], means[:, :-1]
        self.moments = np.stack([seen, _to_levels(unseen, unseen)], axis=1)[..., :-1, :-1].reshape(len(seen), -1)

        self._jumps, self._leaving = 0.5 / self.widths, np.empty(len(y))
        killing = 0.0  # by excursions beyond
        for i in reversed(range(len(y))):
            killing += self.masses[i + 1]
            self._leaving[i] = self._jumps[i] + killing
            killing *= self._jumps[i] / self._leaving[i]
        self._returns = self._jumps / self._leaving
        self.endings = self.masses * np.cumprod(np.append(1, self._returns))  # the rate of ending at each level

    def local_times(self, at_zero: Floats, last: Floats, rng: np.random.Generator) -> Floats:
        """A row for each level. A level's visits are the excursions to it that return, and one more on the way out."""
        local = np.zeros((len(self.masses), len(at_zero)))
        local[0], alive, times = at_zero, np.arange(len(at_zero)), at_zero
        for i, rate in enumerate(self._jumps * self._returns):
            visits = rng.poisson(rate * times) + (last > i)
            if not visits.all():
                reached = np.flatnonzero(visits)
                alive, visits, last = alive[reached], visits[reached], last[reached]
                if not len(alive):
                    break
            local[i + 1, alive] = times = rng.standard_gamma(visits) / self._leaving[i]
        return local


def _levels(rho: float, constant: float, steepest: float) -> Floats:
    """Even in log|y| and in the log of the Bessel process, and sparser where either is small."""
    log_unit = -2 * rho * math.log(2 * rho * math.sqrt(constant)) if constant else math.inf  # where the latter is 1
    logs = [min(log_unit + 2 * rho * math.log(10), math.log(_FARTHEST))]
    while logs[-1] > -9:
        for_y = min(1, 1.5 / max(steepest, 1)) * max(1, math.exp(-0.6 * (logs[-1] + 1)))
        for_bessel = 1.5 * rho * math.exp(min(max((log_unit - logs[-1]) / (2 * rho) - 0.5, 0), 20))
        logs.append(logs[-1] - _STEP * min(for_y, for_bessel, 15))
    return np.exp(logs[::-1])


def _cell_integrals(y: Floats, q: float, n: int) -> Floats:
    """Of y**q log(y)**n, from each level to the next."""
    total = sum((-1) ** k * math.perm(n, k) * np.log(y) ** (n - k) / (q + 1) ** (k + 1) for k in range(n + 1))
    integrals: Floats = np.diff(y ** (q + 1) * total, prepend=0)
    return integrals


def _to_levels(lower: Floats, upper: Floats) -> Floats:
    """From each cell's parts for its two levels."""
    levels = np.zeros((len(lower) + 1, *lower.shape[1:]))
    levels[:-1] += lower
    levels[1:] += upper
    return levels


def _positive_part(matrices: Floats, sized_like: Floats) -> Floats:
    sizes = np.sqrt(np.einsum("nii->ni", sized_like))[..., None] + 1e-150
    spectrum, vectors = np.linalg.eigh(matrices / sizes / sizes.swapaxes(1, 2))
    roots = sizes * vectors * np.sqrt(np.maximum(spectrum, 0))[:, None]
    result: Floats = roots @ roots.swapaxes(1, 2)
    return result
