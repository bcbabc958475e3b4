"""Sums a program over steps, visiting each."""

import ctypes
import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.kernels.evaluation import TOLERANCE, Pointers, address, packer, tabulator, unpack
from lamperti.runtime.kernels.graph import evaluate
from lamperti.runtime.kernels.loops import PACK, Frame
from lamperti.runtime.kernels.program import Program
from lamperti.runtime.steps import Steps
from lamperti.runtime.sums.runs import BLOCK, MAX_RUN, arrange
from lamperti.runtime.threads import run_parts, thread_count

_PLAIN = 2_000_000  # steps from which memory counts for more than the time to recompute their logarithms
_PART, _PARTS = 20_000, 32  # that threads share; they depend on the number of steps alone
_FRAME = struct.Struct(f"{len(Frame._fields)}P")
_Call = tuple[Callable[..., int], Frame, bytes, Any]  # a kernel, its frame, that packed, and the type of its output


class Total:
    """The sum of a program's outputs over some steps. Threads may share it.

    The steps are kept in the order of their runs; a position is a place in that order. A `judge` is a program that is
    undefined for a step that is not good to within its allowance.
    """

    def __init__(
        self,
        program: Program,
        steps: Steps,
        coordinate: Callable[[Floats], Floats],
        judge: tuple[Program, float] | None = None,
    ) -> None:
        self._program, self._count, self._judge = program, steps.count, judge
        self._plain = self._count >= _PLAIN
        self._common = (0.0 if isinstance(steps.dt, np.ndarray) else steps.dt, judge[1] if judge else 0.0)
        self._pack = packer(len(program.inputs.parameters) + 3)
        # A probe is longer than the steps it covers only when they are many; then it can be held to less.
        self._tolerance = TOLERANCE * min(max(self._count / 100_000, 0.01), 1.0)
        self._order = np.empty(self._count if program.integrates else 0, dtype=np.uint16)
        if self._plain and not program.integrates:
            self._columns = list(map(np.ascontiguousarray, steps.arrays))
            self._cells, self._probes = np.arange(0, self._count, MAX_RUN).repeat(PACK), np.zeros((3, 1))
        else:
            self._fill(steps, coordinate)
        self._cells = np.append(self._cells, self._count)
        self._edges = self._cells[::PACK].copy()
        self._counted = np.ones(max(self._count, PACK), dtype=np.uint8)
        self._tables = Pointers(self._columns), Pointers(list(self._probes))
        self._cuts = [0, len(self._edges) - 1]
        if (parts := min(self._count // _PART, _PARTS)) > 1:
            self._cuts = sorted(set(self._edges.searchsorted(np.arange(parts + 1) * self._count // parts).tolist()))
        self._calls: dict[int, _Call] = {}

    def _fill(self, steps: Steps, coordinate: Callable[[Floats], Floats]) -> None:
        """Block by block: sort the steps into runs, and compute what is stored of them."""
        program, cells, probes = self._program, [], []
        stored = program.columns if self._plain else program.stored
        columns = np.empty((len(stored), max(self._count, PACK)))
        for first in range(0, self._count, BLOCK):
            block = steps if self._count <= BLOCK else steps.take(slice(first, first + BLOCK))
            if program.integrates:
                runs = arrange(block, coordinate(block.x0), coordinate(block.x1))
                block, self._order[first : first + BLOCK] = runs.steps, runs.order
                cells.append(runs.cells + first)
                probes.append(runs.probes)
            else:
                cells.append(np.arange(first, first + block.count, MAX_RUN).repeat(PACK))
            data = dict(zip(program.columns, block.arrays, strict=True))
            for column, values in zip(columns, evaluate(stored, data), strict=True):
                column[first : first + BLOCK] = values if self._count >= PACK else np.resize(values, PACK)
        self._columns, self._cells = list(columns), np.concatenate(cells)
        self._probes = np.concatenate(probes, axis=1) if probes else np.zeros((3, 1))

    def on_probes(self, program: Program) -> Callable[[Sequence[float]], Floats]:
        """Another program of a step, ready to run on each cell's probe."""
        return tabulator(program, list(self._probes[: len(program.columns)]), 0, self._common[0])

    def in_cells(self, chosen: Flags) -> Integers:
        cells = np.flatnonzero(chosen)
        sizes = self._cells[cells + 1] - self._cells[cells]
        positions: Integers = np.repeat(self._cells[cells + 1] - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        return positions

    def count_in_cells(self, chosen: Flags) -> int:
        return int(np.diff(self._cells) @ chosen.ravel())

    def steps_at(self, positions: Integers) -> Integers:
        steps: Integers = positions // BLOCK * BLOCK + self._order[positions]
        return steps

    def sums(self, theta: Sequence[float], order: int, skipped: Integers | None = None) -> Sequence[float] | None:
        """None if the judge refuses a probe. It is not asked once the positions to be `skipped` are given."""
        kernel, frame, table, row = self._calls.get(order) or self._call(order)
        if skipped is not None:
            flags = self._counted.copy() if len(skipped) else self._counted
            flags[skipped] = 0
            table = _FRAME.pack(*frame._replace(counted=address(flags), judge=0))
        numbers, cuts = self._pack(self._tolerance, *theta, *self._common), self._cuts
        if len(cuts) == 2:
            out = row()
            return None if kernel(numbers, table, 0, cuts[1], out) else out[:]
        rows, refusals = np.empty((len(cuts) - 1, len(row()))), []

        def work(k: int, _: int) -> None:
            refusals.append(kernel(numbers, table, cuts[k], cuts[k + 1], address(rows[k])))

        run_parts(work, range(len(cuts)), thread_count(self._count))
        with np.errstate(all="ignore"):
            return None if any(refusals) else list(rows.sum(axis=0).tolist())

    def _call(self, order: int) -> _Call:
        program, (columns, probes) = self._program, self._tables
        frame = Frame(
            columns=columns.address,
            readable=len(self._counted),
            edges=address(self._edges),
            counted=address(self._counted),
            probes=probes.address,
            settle=program.each(min(order, 1)).address if program.integrates else 0,
            judge=self._judge[0].each(0).address if self._judge else 0,
        )
        kernel, row = program.total(order, plain=self._plain).call, ctypes.c_double * program.sizes[order]
        return self._calls.setdefault(order, (kernel, frame, _FRAME.pack(*frame), row))


def finite_or_undefined(sums: Sequence[float], count: int) -> tuple[float, Floats, Floats]:
    """Value, gradient and Hessian; -inf and zeros if any of them is undefined."""
    if not all(map(math.isfinite, sums)):
        sums = [-math.inf] + [0.0] * (len(sums) - 1)
    return sums[0], *unpack(np.array(sums), count)[1:]
