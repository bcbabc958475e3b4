"""Elements over the state, in the coordinate u of the stationary law, with polynomials on each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import legendre

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.longrun.axis import Axis

_NEAREST = 1e-9  # to a finite end, relative to its size


@dataclass(frozen=True)
class Points:
    """Beyond the `reached` points x has too few digits. It stops there, and the formulas count as powers."""

    x: Floats
    jacobian: Floats  # dx/du at that x
    log_jacobian: Floats  # at u itself
    excess: Floats  # how far u lies beyond that x

    @cached_property
    def reached(self) -> Flags:
        result: Flags = self.excess == 0
        return result


def points_at(axis: Axis, u: Floats) -> Points:
    lower, upper = (
        max(math.log(unit / (_NEAREST * abs(end))), 2.0) if 0 < abs(end) < math.inf else axis.reach(k)
        for k, (end, unit) in enumerate(zip(axis.interval, axis.units, strict=True))
    )
    near = np.clip(u, -lower, upper)
    x, log_jacobian = (array[..., 0] for array in axis.state(near[..., None]))
    return Points(x, np.exp(log_jacobian), axis.state(u[..., None])[1][..., 0], u - near)


class Element:
    """On (0, 1). A polynomial is held by its values at the Lobatto `nodes`; its slope at the Gauss points."""

    def __init__(self, degree: int) -> None:
        highest = legendre.Legendre.basis(degree)
        nodes = np.concatenate([[-1.0], np.sort(highest.deriv().roots().real), [1.0]])
        gauss, weights = legendre.leggauss(degree)
        self.degree, self.nodes, self.weights = degree, (nodes + 1) / 2, highest(nodes) ** -2 / (degree * (degree + 1))
        self.gauss, self.gauss_weights = (gauss + 1) / 2, weights / 2
        self.to_series = np.linalg.inv(legendre.legvander(nodes, degree))
        self.slope = 2 * legendre.legvander(gauss, degree - 1) @ legendre.legder(self.to_series)
        self.integral = np.vstack([np.zeros(degree), np.linalg.inv(self.slope[:, 1:])])

    def at(self, points: Floats) -> Floats:
        """A row of weights on the nodes for each point."""
        result: Floats = legendre.legvander(2 * points - 1, self.degree) @ self.to_series
        return result


element_of = cache(Element)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Arrays of values have a row for each element. Outside the `walls` the state is so near to an end, for a
    step, that it counts as one point; those elements serve only to integrate the stationary density."""

    axis: Axis
    edges: Floats
    walls: tuple[int, int]  # among the edges
    element: Element

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.edges)[:, None]

    def spread(self, within: Floats) -> Floats:
        """u at the same places in every element."""
        result: Floats = self.edges[:-1, None] + self.widths * within
        return result

    @cached_property
    def nodes(self) -> Points:
        """Just inside their elements, as dx/du may jump at u = 0."""
        return points_at(self.axis, self.spread(self.element.nodes.clip(1e-15, 1 - 1e-15)))

    @cached_property
    def gauss(self) -> Points:
        return points_at(self.axis, self.spread(self.element.gauss))

    @cached_property
    def size(self) -> int:
        """The number of unknowns in a continuous function that is constant outside the walls."""
        return (self.walls[1] - self.walls[0]) * self.element.degree + 1

    @cached_property
    def unknowns(self) -> Integers:
        """Which of them stands at each node."""
        first = (np.arange(len(self.widths)) - self.walls[0]) * self.element.degree
        result: Integers = np.clip(first[:, None] + np.arange(self.element.degree + 1), 0, self.size - 1)
        return result

    def gathered(self, values: Sequence[Floats] | Floats) -> Floats:
        """For each function, the sum over the nodes of each unknown."""
        return np.array([np.bincount(self.unknowns.ravel(), row.ravel(), self.size) for row in values])

    def running(self, slopes: Floats) -> Floats:
        """At the nodes, the integral from u = 0 of what is given at the Gauss points."""
        within = (slopes * self.widths) @ self.element.integral.T
        totals, centre = within[..., -1], int(self.edges.searchsorted(0))
        starts = np.zeros_like(totals)
        starts[..., :centre] = -np.cumsum(totals[..., :centre][..., ::-1], axis=-1)[..., ::-1]
        starts[..., centre + 1 :] = np.cumsum(totals[..., centre:-1], axis=-1)
        result: Floats = starts[..., None] + within
        return result

    def locate(self, u: Floats) -> tuple[Integers, Floats]:
        """Each point's element, and its weights on that element's nodes."""
        which = np.clip(self.edges.searchsorted(u) - 1, 0, len(self.widths) - 1)
        return which, self.element.at((u - self.edges[which]) / self.widths[which, 0])
