"""Whether a grid's points tell all about a function."""

from collections.abc import Callable, Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.evaluation import TOLERANCE, tabulator
from lamperti.runtime.kernels.graph import STEP, Value, ordered
from lamperti.runtime.kernels.program import Inputs, Program, Table
from lamperti.runtime.sums.condensed.grid import LAST_TERMS, POINTS, Grid
from lamperti.runtime.sums.condensed.moments import LENGTHS, PLACES

_STEEPEST = 3.0  # change in an exponent, from one point to the next


def resolved(rows: Floats) -> Flags:
    """For each cell, from a log density and its derivatives at the points. The tolerances are the quadrature's."""
    last = np.abs(rows.reshape(-1, POINTS) @ LAST_TERMS).reshape(*rows.shape[:2], -1).max(axis=2)
    allowed = np.abs(rows).max(axis=2) * (100 * TOLERANCE)
    allowed[0] = TOLERANCE + 1e-4 * allowed[0]
    cells: Flags = ((last <= allowed) & (allowed < np.inf)).all(axis=0)
    return cells


def gentle(compiled: Compiled, grid: Grid) -> Callable[[Sequence[float]], Flags] | None:
    """For each cell, whether no narrow bump can lie between its points; None if the model can have none.

    A feature with long tails shows in the last coefficients. To have none takes a steep exponential, or kinks.
    """
    program = compiled.program(_sharp_parts)
    if len(program.roots) == 1:
        return None
    run = tabulator(program, [grid.points.x0.reshape(-1, LENGTHS, PLACES)[:, 0].ravel()], 0, 0.0)
    shape = len(program.roots), -1, PLACES
    return lambda theta: np.abs(np.diff(run(theta).reshape(shape))).max(axis=(0, 2)) < _STEEPEST


def _sharp_parts(compiled: Compiled, inputs: Inputs) -> Program:
    """The exponents but those of the state's own powers, and for each kink a number that jumps there."""
    graph, parts = inputs.x0.graph, list[Value]()
    for value in ordered(compiled.coefficients(inputs)):
        if value.varies & STEP and value.op == "abs":
            parts.append(graph.apply("sign", value.args[0]) * _STEEPEST)
        elif value.varies & STEP and value.op in ("exp", "expm1") and not _is_a_power(value.args[0], inputs.x0):
            parts.append(value.args[0])
    return Table(inputs, [inputs.x0], 0.0, *parts)


def _is_a_power(exponent: Value, x: Value) -> bool:
    return exponent.op == "multiply" and [a for a in exponent.args if a.varies & STEP] == [x.graph.apply("log", x)]
