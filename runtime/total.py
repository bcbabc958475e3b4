"""Sums a program over the steps of a series."""

import math
from collections.abc import Callable, Sequence, Sized

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.evaluation import TOLERANCE, Pointers, address, packer, tabulator, unpack
from lamperti.runtime.graph import evaluate
from lamperti.runtime.loops import PACK
from lamperti.runtime.program import Program
from lamperti.runtime.runs import BLOCK, MAX_RUN, arrange
from lamperti.runtime.steps import Steps
from lamperti.runtime.threads import run_parts, thread_count


class Total:
    """The sum of a program's outputs over the steps of one series. Threads may share it.

    The steps are kept in the order of their runs; a position is a place in that order.
    """

    def __init__(self, program: Program, steps: Steps, coordinate: Callable[[Floats], Floats]) -> None:
        self._program, self._count = program, steps.count
        self._dt = 0.0 if isinstance(steps.dt, np.ndarray) else steps.dt
        self._pack = packer(len(program.inputs.parameters))
        # A probe is longer than the steps it covers only when they are many; then it can be held to less.
        self._tolerance = TOLERANCE * min(max(self._count / 100_000, 0.01), 1.0)
        columns = np.empty((len(program.stored), self._count + PACK))
        self._order = np.empty(self._count if program.integrates else 0, dtype=np.int32)
        blocks = [self._prepare(columns, first, steps, coordinate) for first in range(0, self._count, BLOCK)]
        columns[:, self._count :] = columns[:, self._count - 1, None]
        self._cells = np.concatenate([*(cells for cells, _ in blocks), [self._count]])
        self._edges = self._cells[::PACK].copy()
        self._probes = np.concatenate([probes for _, probes in blocks], axis=1)
        self._counted = np.ones(self._count + PACK, dtype=np.uint8)
        self._pointers = (
            Pointers(list(columns)),
            Pointers(list(self._probes)),
            address(self._edges),
            address(self._counted),
        )

    def _prepare(
        self, columns: Floats, first: int, steps: Steps, coordinate: Callable[[Floats], Floats]
    ) -> tuple[Integers, Floats]:
        """Fill the columns for one block of steps; return the starts of its cells, and their probes."""
        steps = steps.take(slice(first, first + BLOCK))
        order: Integers | slice = slice(None)
        cells, probes = np.arange(0, steps.count, MAX_RUN).repeat(PACK), np.zeros((3, 1))
        if self._program.integrates:
            runs = arrange(steps, coordinate(steps.x0), coordinate(steps.x1))
            order, cells, probes = runs.order, runs.cells, runs.probes
            self._order[first : first + BLOCK] = runs.order
        data = [a[order] for a in (steps.x0, steps.x1, steps.dt) if isinstance(a, np.ndarray)]
        stored = evaluate(self._program.stored, dict(zip(self._program.columns, data, strict=True)))
        for column, values in zip(columns, stored, strict=True):
            column[first : first + len(values)] = values
        return cells + first, probes

    def on_probes(self, program: Program) -> Callable[[Sequence[float]], Floats]:
        """Another program of a step, ready to run on each cell's probe."""
        return tabulator(program, list(self._probes[: len(program.columns)]), 0, self._dt)

    def in_cells(self, chosen: Flags) -> Integers:
        return np.flatnonzero(np.repeat(chosen.ravel(), np.diff(self._cells)))

    def count_in_cells(self, chosen: Flags) -> int:
        return int(np.diff(self._cells) @ chosen.ravel())

    def steps_at(self, positions: Integers) -> Integers:
        steps: Integers = positions // BLOCK * BLOCK + self._order[positions]
        return steps

    def _run(self, theta: Sequence[float], order: int, skipped: Sized) -> Floats:
        """A row of sums for each run. The runs are the same whatever the number of threads."""
        program, count = self._program, len(self._edges) - 1
        kernel = program.total(order).call
        settle = program.each(min(order, 1)).address if program.integrates else None
        out, numbers = np.empty((count, program.sizes[order])), self._pack(*theta, self._dt)
        columns, probes, edges, counted = self._pointers
        if len(skipped):
            flags = self._counted.copy()
            flags[np.asarray(skipped)], counted = 0, address(flags)
        rest = (self._tolerance, address(out), edges, settle, probes, counted)
        if (threads := thread_count(self._count)) == 1:
            kernel(numbers, columns, 0, count, *rest)
        else:
            cuts = np.searchsorted(self._edges, [self._count * k // threads for k in range(threads + 1)])
            run_parts(lambda start, stop: kernel(numbers, columns, start, stop, *rest), cuts.tolist())
        return out

    def value(self, theta: Sequence[float], skipped: Sized = ()) -> float:
        total: float = sum(self._run(theta, 0, skipped).ravel().tolist())
        return total if math.isfinite(total) else -math.inf

    def sums(self, theta: Sequence[float], order: int, skipped: Sized = ()) -> Floats:
        with np.errstate(all="ignore"):
            sums: Floats = self._run(theta, order, skipped).sum(axis=0)
        return sums


def finite_or_undefined(sums: Floats, count: int) -> tuple[float, Floats, Floats]:
    """Value, gradient and Hessian; -inf and zeros if any of them is undefined."""
    if not np.isfinite(sums).all():
        sums = np.concatenate([[-math.inf], np.zeros(len(sums) - 1)])
    value, gradient, hessian = unpack(sums, count)
    return float(value), gradient, hessian
