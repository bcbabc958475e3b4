"""Adaptive quadrature in the speed measure, for many integrands at once.

The log of the density is itself an integral, of 2 mu/sigma**2. So a panel is split when an integrand is rough on it,
when that integral is rough on it and mass lies beyond, or when a peak may hide between its nodes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.longrun import panels
from lamperti.runtime.longrun.axis import Axis, find_axis
from lamperti.runtime.longrun.far import Far, find_far
from lamperti.runtime.longrun.grid import Grid
from lamperti.runtime.longrun.support import Support

_TOLERANCES = {1: 1e-11, 2: 1e-9}  # by power: of interpolation on each panel, relative to the integral of the size
_ACCEPTED = 1e-7  # in all, where rounding or the limit on panels keeps the tolerance from being met
_MAX_PANELS, _MAX_ROUNDS = 6000, 60
_FIRST_EDGES = np.append([0, 2.1, 4.3, 7.1, 10.6, 15, 21], 30 * 1.9 ** np.arange(400))  # in widths of the peak
_FAR_EDGES = np.append(2.0 ** np.arange(8), 3.0 ** np.arange(5, 26))


@dataclass(frozen=True)
class Demand:
    """The integrals of functions**power, and the measure's own if it is `finite`.

    With a `depth`, errors are small relative to the density until it has fallen by that many nats. On the sides
    `to_end`, the density is followed all the way, whatever it adds to the integrals.
    """

    functions: Sequence[Value]
    power: int = 1
    finite: bool = True
    depth: float = 0.0
    to_end: tuple[int, ...] = ()


def integrate(support: Support, demand: Demand) -> Grid:
    with np.errstate(all="ignore"):
        axis = find_axis(support, None if demand.finite else support.base)
        grid, error = _Mesher(support, axis, demand).run()
        if demand.finite and grid.potential.flat[best := grid.log_density.argmax()] > 1e3:  # a minor mode was taken
            again = _Mesher(support, find_axis(support, float(grid.x.flat[best])), demand).run()
            grid, error = again if again[1] < _ACCEPTED else (grid, error)
    if not error < _ACCEPTED:
        raise ModelError(
            "an integral over the state cannot be computed to 7 digits at these parameters: an integrand is singular "
            "inside the domain, a tail oscillates or barely converges, or the law is too narrow for the size of x "
            "(then measure x from its mean)"
        )
    return grid


class _Mesher:
    def __init__(self, support: Support, axis: Axis, demand: Demand) -> None:
        self._support, self._axis, self._demand = support, axis, demand
        self._reach = [axis.reach(0), axis.reach(1)]
        self._far: dict[int, Far | None] = {}
        # x itself is rounded, which shows if the peak is narrow.
        self._tolerance = _TOLERANCES[demand.power] + min(2e-15 * abs(axis.centre) / max(axis.widths), _ACCEPTED / 8)

    def run(self) -> tuple[Grid, float]:
        """The grid, and an estimate of its relative error."""
        edges = self._first_edges()
        for count in range(_MAX_ROUNDS):
            grid, slope, drift_errors = self._evaluate(edges)
            errors, lost = self._errors(grid, slope, drift_errors)
            # Series are called in for a side that has mass beyond reach, or where formulas seem to be noise.
            noisy = {int(edge > 0) for edge in grid.edges[1:][~(errors < self._tolerance)]} if count > 6 else set()
            wanted = {*self._demand.to_end, *noisy, *(k for k in (0, 1) if self._weight(lost[k]) > 1e-13)}
            if short := wanted - self._far.keys():
                for k in short:
                    self._far[k] = find_far(self._support, self._axis, k, self._reach[k], self._demand.functions)
                if any(self._far[k] for k in short):
                    edges = self._first_edges()
                    continue
            edges, widths = grid.edges, np.diff(grid.edges)
            split = ~(errors < self._tolerance) & (widths > 1e-14 * np.abs(edges[1:]))
            if not split.any() or len(edges) + 3 * split.sum() > _MAX_PANELS:
                break
            edges = panels.quartered(edges, split)
        missed = any(self._far.get(k) is None for k in self._demand.to_end)
        return grid, math.inf if missed else float(errors.sum() + np.exp(lost).sum())

    def _first_edges(self) -> Floats:
        axis, sides = self._axis, []
        for k in (0, 1):
            far = self._far.get(k)
            stop = far.start if far else self._reach[k]
            steps = _FIRST_EDGES * min(axis.widths[k] / axis.units[k], 0.5)
            sides.append(np.append(steps[: steps.searchsorted(0.9 * stop)], stop * _FAR_EDGES if far else stop))
        edges: Floats = np.append(-sides[0][:0:-1], sides[1])
        if self._support.rough:
            rough = axis.coordinate(np.array(list(self._support.rough)))[0]
            edges = np.union1d(edges, rough[(rough > edges[0]) & (rough < edges[-1])])
        return edges

    def _evaluate(self, edges: Floats) -> tuple[Grid, Floats, Floats]:
        """The grid, less the outer panels on which formulas overflow; the potential's slope; and its errors."""
        process, half = self._support.process, 0.5 * np.diff(edges)[:, None]
        middles = edges[:-1, None] + half
        u = middles + half * panels.NODES
        x, log_jacobian = self._axis.state(u)
        for point in self._support.rough:  # rounding must not put a node on it, or across
            gap = 4 * math.ulp(point)
            x = np.where(np.abs(x - point) < gap, point + np.copysign(gap, x.mean(axis=1, keepdims=True) - point), x)
        rows = process.at(x, process.formulas.pull, process.formulas.sigma, *self._demand.functions)
        slope, base = rows[0] * np.exp(log_jacobian) * half, log_jacobian - 2 * np.log(rows[1])
        signs, sizes = np.sign(rows[2:]), np.log(np.abs(rows[2:]))
        fars = [far for far in self._far.values() if far]
        outer = [(2 * far.side - 1) * middles[:, 0] > far.start for far in fars]
        for far, beyond in zip(fars, outer, strict=True):
            far.overwrite(u, signs, sizes)
            slope[beyond], base[beyond] = 0, far.density(u[beyond])
        broken = ~np.isfinite(slope + base) | ~(sizes < np.inf).all(axis=0)
        errors = np.zeros(len(slope))
        if broken.any():
            if (kept := self._before_overflow(edges, u, broken)) is not None:
                return self._evaluate(kept)
            slope[broken], base[broken], signs[:, broken], sizes[:, broken] = 0, -np.inf, 0, -np.inf
            errors[broken.sum(axis=1) > 2] = np.inf

        errors += np.maximum(panels.roughness(slope) - 1e-14 * np.abs(slope @ panels.WEIGHTS), 0)
        potential = panels.outward(slope, int(edges.searchsorted(0)), errors > 1)
        log_density, constants = potential + base, [math.nan, math.nan]
        for far, beyond in zip(fars, outer, strict=True):
            last = (int(beyond.argmax()) - 1, -1) if far.side else (int(beyond.argmin()), 0)  # the node where it joins
            constants[far.side] = float(log_density[last] - far.density(u[last]))
            log_density[beyond] = base[beyond] + constants[far.side]
        grid = Grid(self._axis, edges, x, log_jacobian, potential, log_density, signs, sizes, tuple(constants))
        return grid, slope, errors

    def _before_overflow(self, edges: Floats, u: Floats, broken: Flags) -> Floats | None:
        """The edges, ended at the outermost sound nodes; None if they do end there."""
        sound = u[~broken]
        if not (broken[0, 0] or broken[-1, -1]) or not sound.min(initial=0) < 0 < sound.max(initial=0):
            return None
        first, last = (sound[k] * (1 - 1e-9) if broken[k, k] else edges[k] for k in (0, -1))
        self._reach = [min(self._reach[0], -first), min(self._reach[1], last)]
        return np.concatenate([[first], edges[(edges > first) & (edges < last)], [last]])

    def _errors(self, grid: Grid, slope: Floats, drift_errors: Floats) -> tuple[Floats, list[float]]:
        """What each panel may add to the relative error of an integral, and the log of what may lie beyond each end."""
        demand, half, lower = self._demand, grid.half_widths, int(grid.edges.searchsorted(0))
        levels = grid.log_density + demand.power * grid.log_sizes
        if demand.finite or not len(levels):
            levels = np.concatenate([levels, grid.log_density[None]])
        levels = np.maximum(levels, -1e300)
        tops = levels.max(axis=2)
        heights = np.exp(levels - tops[..., None])
        tops -= tops.max(axis=1, keepdims=True)
        totals = ((heights @ panels.WEIGHTS) * np.exp(tops)) @ half
        shares = tops + np.log(half) - np.log(totals)[:, None]  # the log of a bound on each panel's part
        if not demand.finite and not demand.functions:
            shares[:] = -np.inf
        shares[levels.max(axis=(1, 2)) <= -1e300] = -np.inf  # a function that is zero
        ends = [shares[:, k] + np.log(heights[:, k, k] / half[k] * (1e3 + abs(grid.edges[k]))) for k in (0, -1)]
        rising = [
            np.any((tops[:, k] > tops[:, inner] + 1) & (shares[:, k] > -np.inf)) for k, inner in ((0, 1), (-1, -2))
        ]
        if demand.power == 1:
            heights[: len(grid.signs)] *= grid.signs
        errors = (panels.roughness(heights) * self._weight(shares)).max(axis=0)

        share = shares.max(axis=0)
        if demand.depth:
            errors[(np.ptp(grid.log_density, axis=1) > 8) & (share > -demand.depth)] = 1.0
        hidden = _hidden_peaks(grid.potential)
        errors[(hidden > 0) & (self._weight(share + hidden) > 1e-15)] = 1.0
        for k, outward in enumerate((slice(lower - 1, None, -1), slice(lower, None))):
            # The density may be higher than it seems by the errors so far, except where the drift plainly points back.
            inward = ((2 * k - 1) * slope[outward]).max(axis=1) <= 0
            hoped = share[outward] + np.where(inward, 0, hidden[outward] + drift_errors[outward].cumsum())
            beyond = 0.0 if k in demand.to_end else np.minimum(np.fmax.accumulate(hoped[::-1])[::-1], 0)
            errors[outward] += np.where(drift_errors[outward] > 0, drift_errors[outward] * self._weight(beyond), 0)
        return errors, [0.0 if rises else float(end.max()) for end, rises in zip(ends, rising, strict=True)]

    def _weight(self, log_share: Floats | float) -> Floats:
        if self._demand.depth:
            return np.where(log_share > -self._demand.depth, np.exp(0.02 * log_share), 0)
        result: Floats = np.exp(log_share)
        return result


def _hidden_peaks(potential: Floats) -> Floats:
    """For each panel, how far the log density may rise between two nodes; 0 if it cannot rise by much."""
    rises = np.diff(potential).ravel()
    hidden = np.zeros(len(potential))
    for k in np.flatnonzero((rises[:-1] > 0) & (rises[1:] <= 0) & (rises[:-1] - rises[1:] > 2)):
        for panel in (k // (panels.COUNT - 1), (k + 1) // (panels.COUNT - 1)):
            hidden[panel] = max(hidden[panel], 4 * (rises[k] - rises[k + 1]))
    return hidden
