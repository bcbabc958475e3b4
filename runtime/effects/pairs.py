"""A quadrature over pairs of successive observations."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.effects.mesh import points_at
from lamperti.runtime.effects.spectrum import Spectrum
from lamperti.runtime.effects.survey import Resolution
from lamperti.runtime.kernels.quadrature import gauss_rule


class Pairs:
    """The starts are Gauss points of the mesh. Each has its own ends, on the mesh's elements cut up by a ladder of
    distances that resolves every interval's density. Arrays over all pairs are in the order of their `start`."""

    def __init__(
        self,
        spectrum: Spectrum,
        mean_at: Callable[[Floats], Floats],
        intervals: tuple[Floats, Floats, Floats],
        resolution: Resolution,
    ) -> None:
        self.mesh = mesh = spectrum.mesh
        self._tolerance = resolution.tolerance
        self._within, weights, _ = gauss_rule(resolution.points)
        u0 = mesh.spread(self._within).ravel()
        self.starts, self._located_starts = points_at(mesh.axis, u0), mesh.locate(u0)
        self.means = mean_at(self.starts.x)
        self.start_weights = (mesh.widths * weights).ravel() * np.exp(self.at_starts(spectrum.log_density[0]))

        y, u = mesh.running(np.exp(-spectrum.log_sigma[0])), mesh.spread(mesh.element.nodes).ravel()
        line = np.maximum.accumulate(y.ravel())
        y0, self._nats = np.interp(u0, u, line)[:, None], 8 - math.log(resolution.tolerance)
        ladder = _ladder(intervals[0], intervals[2], self._nats, resolution) * np.sqrt(self.means)[:, None]
        near = np.interp(np.hstack([y0 - ladder, y0 + ladder]), line, u)
        lowest, highest = near.min(axis=1, keepdims=True), near.max(axis=1, keepdims=True)
        edges = np.sort(np.column_stack([u0, near, np.clip(mesh.edges, lowest, highest)]), axis=1)
        rows, columns = np.nonzero(np.diff(edges) > 0)
        widths = np.diff(edges)[rows, columns, None]
        u1 = (edges[rows, columns, None] + widths * self._within).ravel()
        self.start: Integers = np.repeat(rows, len(weights))
        self.ends, self.end_weights = points_at(mesh.axis, u1), (widths * weights).ravel()
        self.end_element, self._end_rows = mesh.locate(u1)
        self.half_squares = (self.at_ends(y) - self.at_starts(y)[self.start]) ** 2 / 2  # of the steps in y
        tails = np.minimum(np.cumsum(self.start_weights), np.cumsum(self.start_weights[::-1])[::-1])
        self._rarity = -0.25 * (np.log(tails)[self.start] + np.interp(u1, u0, np.log(tails)))

    def possible(self, durations: Floats, share: float) -> tuple[Integers, Floats]:
        """The pairs that steps of these durations, one for each start, make often enough to count; and the error
        that each one's log density may have."""
        exponents = self.half_squares / (durations[self.start] if len(durations) > 1 else durations)
        which = np.flatnonzero(exponents < np.maximum(self._nats + math.log(share) - self._rarity, 6))
        return which, self._tolerance / share * np.exp(0.6 * exponents[which] + self._rarity[which])

    @property
    def start_element(self) -> Integers:
        return self._located_starts[0]

    def at_starts(self, values: Floats) -> Floats:
        """From values at the nodes, which are the last two axes."""
        which, rows = self._located_starts
        result: Floats = (values[..., which, :] * rows).sum(axis=-1)
        return result

    def at_ends(self, values: Floats) -> Floats:
        result: Floats = (self._from_nodes @ values.reshape(*values.shape[:-2], -1).T).T
        return result

    def at_nodes(self, values: Floats) -> Floats:
        """From values at the starts, which are the last axis."""
        powers = (np.vander(2 * at - 1, len(self._within)) for at in (self._within, self.mesh.element.nodes))
        result: Floats = values.reshape(len(values), -1, len(self._within)) @ np.linalg.solve(*(p.T for p in powers))
        return result

    @cached_property
    def to_starts(self) -> Floats:
        """Takes the mesh's unknowns to the starts."""
        (which, rows), matrix = self._located_starts, np.zeros((len(self.start_weights), self.mesh.size))
        np.add.at(matrix, (np.arange(len(which))[:, None], self.mesh.unknowns[which]), rows)
        return matrix

    def from_kernel(self, which: Integers, rows: Integers) -> sparse.csr_array:
        """Takes rows over the mesh's unknowns, flattened, to these pairs' ends. `rows` says which row is whose."""
        columns = rows[:, None] * self.mesh.size + self.mesh.unknowns[self.end_element[which]]
        return _interpolation(self._end_rows[which], columns, (rows[-1] + 1) * self.mesh.size)

    @cached_property
    def _from_nodes(self) -> sparse.csr_array:
        nodes = np.arange(self.mesh.unknowns.size).reshape(self.mesh.unknowns.shape)
        return _interpolation(self._end_rows, nodes[self.end_element], nodes.size)


def _interpolation(weights: Floats, columns: Integers, width: int) -> sparse.csr_array:
    offsets = np.arange(len(columns) + 1) * columns.shape[1]
    return sparse.csr_array((weights.ravel(), columns.ravel(), offsets), (len(columns), width))


def _ladder(nodes: Floats, shares: Floats, nats: float, resolution: Resolution) -> Floats:
    """Distances for intervals of mean 1. They crowd where a normal density that has a large share falls away.

    The mean interval itself counts in full, as PFML assumes it.
    """
    nodes, shares = np.append(nodes, 1), np.append(shares, 1)
    farthest = np.sqrt(2 * nodes * np.maximum(nats + np.log(shares), 6)).max()
    logs = np.linspace(math.log(1.5 * math.sqrt(nodes.min())), math.log(farthest), 400)
    squares = np.exp(2 * logs[:, None]) / nodes
    importance = np.minimum(np.where(squares > 0.4, np.exp((2 - squares) / 6), 0) @ shares, 1)
    counts = np.cumsum(importance ** (0.7 / resolution.points) + 0.05) * (logs[1] - logs[0]) / 0.6
    return np.exp(np.interp(np.linspace(counts[0], counts[-1], math.ceil(counts[-1]) + 1), counts, logs))
