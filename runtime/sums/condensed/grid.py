"""Lays a grid over the steps, and puts weighted points in their place."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.evaluation import Pointers, address
from lamperti.runtime.kernels.loops import PACK
from lamperti.runtime.steps import Steps
from lamperti.runtime.sums.condensed.moments import DURATIONS, LENGTHS, PLACES, Moments
from lamperti.runtime.threads import run_parts, thread_count

POINTS = PLACES * LENGTHS  # in a cell
_GRIDS = ((3, 1), (10, 1), (30, 3))  # panels and pieces of the lengths, from coarse to fine
_LONG = 2_000_000  # steps for which a pass is too costly to try the coarsest grid
_DENSE = 4 * POINTS  # with fewer steps, a cell is summed faster as it is
_SAMPLE = 2000
_REACH = 8.0  # mean lengths, which are 6.4 standard deviations
_BLOCK, _BLOCKS = 1 << 15, 16  # the parts that threads share; they depend on the number of steps alone

# The points include the cell's edges, so that nothing can hide beyond the outermost.
_T, _U = chebyshev.chebpts2(PLACES), chebyshev.chebpts2(LENGTHS)
_T_SERIES, _U_SERIES = (np.linalg.inv(chebyshev.chebvander(points, len(points) - 1)) for points in (_T, _U))
# From values to the last two coefficients along each line of points.
LAST_TERMS = np.vstack([np.kron(np.eye(LENGTHS), _T_SERIES[-2:]), np.kron(_U_SERIES[-2:], np.eye(PLACES))]).T.copy()


@dataclass(frozen=True)
class Grid:
    """Its cells are those that hold many steps. The other steps are loose."""

    points: Steps  # cell by cell, and there length by length
    weights: Floats  # a row for each cell
    counts: Floats  # of the steps in each cell
    _numbers: Integers  # by which the kernel knows the cells
    _cells: np.ndarray  # that number, for each step

    @property
    def loose(self) -> int:
        return len(self._cells) - int(self.counts.sum())

    def outside(self, kept: Flags) -> Integers:
        """The steps that are in none of these cells."""
        left = np.ones(len(self._cells), dtype=bool)
        for number in self._numbers[kept].tolist():
            left &= self._cells != number
        return np.flatnonzero(left)

    @property
    def rims(self) -> Steps:
        """For each cell, the longest steps down and up, and two short ones, from each of its places."""
        lines = np.arange(self.points.count).reshape(-1, LENGTHS, PLACES)
        return self.points.take(lines[:, [0, LENGTHS // 2, -1]].ravel())


def grid_over(compiled: Compiled, steps: Steps, fineness: int, *, sided: bool) -> Grid | None:
    """None unless the grid would take most of the steps. If `sided`, no cell has steps both up and down."""
    if (fineness := fineness + (steps.count >= _LONG)) >= len(_GRIDS):
        return None
    panels, pieces = _GRIDS[fineness]
    key = (compiled.domain, panels, pieces := pieces * (1 + sided))
    if key not in steps.grids:
        steps.grids[key] = _laid(compiled, steps, panels, pieces)
    grid: Grid | None = steps.grids[key]
    return grid


def _laid(compiled: Compiled, steps: Steps, panels: int, pieces: int) -> Grid | None:
    # The golden ratio keeps the sample out of step with weeks and trading days.
    sample = steps.take(np.sort((np.arange(_SAMPLE) * (5**0.5 - 1) / 2 % 1 * steps.count).astype(np.int64)))
    z = compiled.coordinate(np.concatenate([sample.x0, sample.x1, steps.extent]))
    (z0, z1), margin = z[:-2].reshape(2, -1), 1e-9 * (z[-1] - z[-2])
    lowest, width = z[-2] - margin, (z[-1] - z[-2] + 2 * margin) / panels
    if not 0 < width < math.inf:
        return None
    durations, kinds = _common_durations(sample, min(DURATIONS, 255 // (panels * pieces)))  # a byte numbers the cells
    box = kinds * panels + np.minimum((z0 - lowest) / width, panels - 1).astype(np.int64)
    seen, lengths = (np.bincount(box, w, (DURATIONS + 1) * panels)[:-panels] for w in (None, np.abs(z1 - z0)))
    dense = (seen * (steps.count / _SAMPLE) >= _DENSE * pieces) & (lengths > 0)
    if 2 * seen[dense].sum() < _SAMPLE:
        return None
    reach = np.full(len(seen), np.nan)
    reach[dense] = _REACH * lengths[dense] / seen[dense] * (1 + 2 / np.sqrt(seen[dense]))

    layout = np.concatenate([[lowest, 1 / width, panels, pieces], durations, 1 / reach])
    moments, cells = _moments(compiled, steps, layout, 1 + (np.flatnonzero(dense)[-1] + 1) * pieces)
    (chosen,) = np.nonzero(moments[1:, 0, 0] >= _DENSE)
    if not len(chosen):
        return None
    box, piece = np.divmod(chosen[:, None, None], pieces)
    start = np.broadcast_to(lowest + (box % panels + (_T + 1) / 2) * width, (len(chosen), LENGTHS, PLACES))
    end = start + ((piece + (_U[:, None] + 1) / 2) * 2 / pieces - 1) * reach[box]
    x0, x1 = compiled.state(np.stack([start, end]).reshape(2, -1))
    points = Steps(x0, x1, steps.dt if steps.equal else durations[box.ravel() // panels].repeat(POINTS))
    moments = moments[chosen + 1]
    return Grid(points, (_U_SERIES.T @ moments @ _T_SERIES).reshape(-1, POINTS), moments[:, 0, 0], chosen + 1, cells)


def _common_durations(sample: Steps, most: int) -> tuple[Floats, Integers]:
    """The most common first, and each step's place among them; one past the end for a rarer duration."""
    common = np.full(DURATIONS, np.nan)
    if sample.equal:
        return common, np.zeros(sample.count, dtype=np.int64)
    values, which, counts = np.unique(sample.dt, return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    common[: min(len(values), most)], ranks = values[order[:most]], np.argsort(order)
    return common, np.where(ranks < most, ranks, DURATIONS)[which]


def _moments(compiled: Compiled, steps: Steps, layout: Floats, size: int) -> tuple[Floats, np.ndarray]:
    kernel, count = compiled.program(Moments, equal_steps=steps.equal).kernel.call, steps.count
    columns = Pointers(list(map(np.ascontiguousarray, steps.arrays)))
    blocks = min(max(count // _BLOCK, 1), _BLOCKS)
    edges = [count * k // blocks // PACK * PACK for k in range(blocks)] + [count]
    memory = np.zeros(blocks * size * POINTS + PACK)  # a vector that straddles two cache lines is stored slowly
    sums = memory[-address(memory) // 8 % PACK :][: blocks * size * POINTS].reshape(blocks, size, LENGTHS, PLACES)
    cells = np.empty(count, dtype=np.uint8)

    def work(k: int, _: int) -> None:
        kernel(address(layout), columns, edges[k], edges[k + 1], address(sums[k]), address(cells))

    run_parts(work, range(blocks + 1), thread_count(count))
    return sums.sum(axis=0), cells
