"""Lays the mesh: as far as the stationary law matters, and fine enough for the steps that the series cannot take.

Lengths are measured in y, the integral of dx/sigma, in which a step of duration t has the spread sqrt(t).
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.densities import Series
from lamperti.runtime.effects.design import Design
from lamperti.runtime.effects.mesh import Mesh, element_of, points_at
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.longrun import panels
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.longrun.stationary import StationaryLaw
from lamperti.runtime.longrun.support import find_support
from lamperti.runtime.steps import Steps

MAX_UNKNOWNS, _MAX_JUMPS = 1500, 10
_BESIDE = np.array([-3, -0.3, -0.01, 0, 0.01, 0.3, 3])  # a jump in the mean interval, in spreads of a step
_FLOOR = 1e-7  # of an interval over the mean
_AROUND = np.geomspace(1e-9, 0.05, 40)  # a kink, where the mesh is graded
_PER_SPREAD, _NATS = 4.0, 6.0  # nodes for a step's spread, and the fall in the log density across an element


@dataclass(frozen=True)
class Resolution:
    tolerance: float  # what any one approximation may cost, relatively
    degree: int  # of the elements
    points: int  # in a panel of a quadrature


class Survey:
    """The model along the nodes of the stationary law's own quadrature."""

    @np.errstate(all="ignore")
    def __init__(self, design: Design) -> None:
        self.design, self.process = design, Process.new(design.compiled, design.theta)
        self._support = find_support(self.process)
        self.law = StationaryLaw(self._support)
        grid, formulas = self.law.grid(), self.law.formulas
        self.axis, self._kinks = grid.axis, grid.axis.coordinate(np.array(list(self._support.rough)))[0]
        self._kinks[np.abs(self._kinks) < 1e-8] = 0  # where there is an edge already
        nodes = (grid.edges[:-1, None] + grid.half_widths[:, None] * (1 + panels.NODES)).ravel()
        extra = (self._kinks[:, None] + np.append(-_AROUND, _AROUND)).ravel()
        order = np.argsort(np.append(nodes, extra), kind="stable")
        self._u, self._weights = np.append(nodes, extra)[order], np.append(grid.weights, 0 * extra)[order]
        self._points = points_at(self.axis, self._u)
        self._log_density = np.append(grid.log_density, np.nan * extra)[order]
        self._chosen = chosen = [formulas.parameters[j] for j in design.estimated]
        responses = [slope / formulas.sigma for f in (formulas.mu, formulas.sigma) for slope in gradient(f, chosen)]
        sigma, *rows = self.process.at(self._points.x, formulas.sigma, *responses)
        self._pace = np.nan_to_num(self._points.jacobian / sigma, nan=0.0, posinf=1e100).clip(0, 1e100)  # dy/du
        self._responses = np.nan_to_num(np.square(rows), nan=0.0, posinf=0.0)
        strides = _trapezoids(self._pace * self._points.reached, self._u)
        self._to_ends = np.cumsum(np.append(0, strides)), np.cumsum(np.append(strides, 0)[::-1])[::-1]
        quartiles = np.cumsum(self._weights).searchsorted([0.25, 0.75])
        self.relaxation = float(strides[quartiles[0] : quartiles[1]].sum() ** 2)  # the time to cross the law's bulk
        self._means = design.mean_at(self._points.x[quartiles])
        self.floor = min(max(_FLOOR, _FLOOR**2 * self.relaxation / self._means.min()), 1e-2)

    def intervals(self, tolerance: float) -> tuple[Floats, Floats, Floats]:
        """A rule for the intervals over their mean, from `floor` up: nodes, weights, and shares in the results."""
        rule = self.design.law.atoms.rule(3 * tolerance)
        nodes, which = np.unique(np.maximum(np.exp(rule.logs), self.floor), return_inverse=True)
        weights = np.bincount(which, np.exp(rule.log_weights)).astype(float)
        grown = weights * np.minimum(nodes, 100 * self.relaxation / self._means.min()) ** 2
        shares = np.maximum(weights, grown / grown.sum())
        kept = shares > tolerance / 1e3
        return nodes[kept], weights[kept], shares[kept]

    def moves_a_kink(self) -> bool:
        """Whether an estimated parameter does."""
        return any(
            self.process.at(np.array([point]), *gradient(factor, self._chosen)).any()
            for point, factor in self._support.rough.items()
        )

    @np.errstate(all="ignore")
    def mesh(self, resolution: Resolution) -> Mesh:
        if self._means.min() < _FLOOR**2 * self.relaxation:
            raise ModelError(
                f"a mean interval of {self._means.min():g} is too short for this model: a step would be lost in the "
                "rounding of x; check the unit of time"
            )
        tolerance, u = resolution.tolerance, self._u
        nodes, _, shares = self.intervals(tolerance)
        durations = nodes * self._means.min()
        short = min(durations[np.cumsum(shares).searchsorted(0.1)], self.design.assumed or math.inf, self.relaxation)
        beyond = self._beyond(short)
        share = np.minimum(*beyond)
        inside = np.flatnonzero(share > tolerance / 1e3)
        first, last = max(inside[0] - 1, 0), min(inside[-1] + 1, len(u) - 1)
        apart = (share * np.minimum(*self._to_ends) ** 2 / short > tolerance)[first : last + 1]
        u, share, pace = (array[first : last + 1] for array in (u, share, self._pace))
        walls = min(u[max(apart.argmax() - 1, 0)], 0.0), max(u[-max(apart[::-1].argmax(), 1)], 0.0)

        shortest = self._shortest(slice(first, last + 1), share / tolerance, durations, shares)
        slope = _slopes(self._log_density[first : last + 1], u)
        for_density = np.max([np.abs(slope) / _NATS, np.abs(_slopes(slope, u)) ** 0.5 / 2, 1 / (3 + np.abs(u) / 2)], 0)
        for_steps = np.fmax(
            _PER_SPREAD / resolution.degree * pace / np.sqrt(shortest), np.abs(_slopes(np.log(pace), u)) / 1.2
        )
        between = (walls[0] <= u) & (u <= walls[1])
        counts = np.cumsum(np.append(0, _trapezoids(np.fmax(for_density, np.where(between, for_steps, 0)), u)))
        if not counts[-1] * resolution.degree < MAX_UNKNOWNS:
            raise TooFine
        fixed = np.unique([u[0], *walls, 0.0, *np.append(self._kinks, self._jumps(u, pace)).clip(u[0], u[-1]), u[-1]])
        parts = [
            np.interp(np.linspace(a, b, math.ceil(b - a) + 1)[1:-1], counts, u)
            for a, b in pairwise(np.interp(fixed, u, counts))
        ]
        edges = np.unique(np.concatenate([fixed, *parts]))
        lower, upper = edges.searchsorted(walls).tolist()
        return Mesh(self.axis, edges, (lower, upper), element_of(resolution.degree))

    def _jumps(self, u: Floats, pace: Floats) -> Floats:
        """Edges at and around the states where the mean interval jumps, which are found by halving."""
        if not self.design.law.depends_on_state:
            return np.empty(0)
        ends = np.array([u[:-1], u[1:]])
        for _ in range(60):
            three = np.array([ends[0], ends.mean(axis=0), ends[1]])
            changes = np.abs(np.diff(np.log(self.design.mean_at(points_at(self.axis, three).x)), axis=0))
            ends = np.where(changes[0] > changes[1], three[:2], three[1:])
        found = ends[1, changes.max(axis=0) > 1e-3]
        if len(found) > _MAX_JUMPS:
            raise ModelError(f"the mean interval jumps at more than {_MAX_JUMPS} states; give it as a smooth function")
        spreads = math.sqrt(min(self._means.min(), self.relaxation / 10)) / np.interp(found, u, pace)
        edges = (found[:, None] + spreads[:, None] * _BESIDE).ravel()
        return np.where(np.abs(edges) < 1e-8, 0, edges)

    def _beyond(self, duration: float) -> tuple[Floats, Floats]:
        """The share of the mass, or of some parameter's information, below and above each node.

        What a response adds stops growing within one step's spread of an end.
        """
        damping = np.minimum(np.minimum(*self._to_ends) ** 2 / duration, 1)
        terms = np.vstack([self._weights, np.nan_to_num(self._responses * damping * self._weights)])
        terms = terms[terms.any(axis=1)]
        terms /= terms.sum(axis=1, keepdims=True)
        return np.cumsum(terms, axis=1).max(axis=0), np.cumsum(terms[:, ::-1], axis=1).max(axis=0)[::-1]

    def _shortest(self, part: slice, importance: Floats, durations: Floats, shares: Floats) -> Floats:
        """At each node, the shortest duration at which the series' error matters."""
        x, reached, assumed = self._points.x[part], self._points.reached[part], self.design.assumed
        ends = (durations[0], durations[-1], assumed or durations[0])
        times = np.geomspace(min(ends), max(ends), math.ceil(3 * math.log(max(ends) / min(ends))) + 1)
        below = np.where(times > 0.7 * (assumed or self._means.min()), 1, np.interp(times, durations, shares.cumsum()))
        states = np.repeat(x, len(times))
        steps = Steps(states, states, np.tile(times, len(x)))
        errors = Series(self.design.compiled, "hermite").errors(self.design.theta, steps)
        errors = np.where(reached[:, None], np.fmin(errors.reshape(len(x), -1), 1), 1)
        if len(self._kinks):  # few steps start near one
            away = np.abs(self._u[part, None] - self._kinks).min(axis=1) * self._pace[part]
            errors *= np.minimum(3 * (away[:, None] + np.sqrt(times)) / math.sqrt(self.relaxation), 1)
        matters = errors * np.minimum(importance[:, None] * below, importance.max()) > 1
        return np.where(matters.any(axis=1), times[matters.argmax(axis=1)], np.inf)


class TooFine(ModelError):
    def __init__(self) -> None:
        super().__init__(
            f"the effects of sampling would need a mesh of over {MAX_UNKNOWNS:,} points: the stationary law's tails "
            "are too heavy, or the formulas change too fast across it; try order= for the series"
        )


def _trapezoids(values: Floats, u: Floats) -> Floats:
    result: Floats = (values[1:] + values[:-1]) / 2 * np.diff(u)
    return result


def _slopes(values: Floats, u: Floats) -> Floats:
    """Rough ones. Neighbouring panels have a node in common, across which there may be a jump."""
    apart = np.diff(u) > 1e-9 * np.abs(u[2:] - u[:-2])[np.minimum(np.arange(len(u) - 1), len(u) - 3)]
    apart &= np.isfinite(np.diff(values))
    return np.interp(u, ((u[1:] + u[:-1]) / 2)[apart], (np.diff(values) / np.diff(u))[apart])
