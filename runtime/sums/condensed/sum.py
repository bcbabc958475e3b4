"""The sum over a grid's weighted points, and over the steps that they cannot stand for."""

import math
import operator
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.densities import Automatic, Density, Formula, Numerical, Series, Stencil, in_range
from lamperti.runtime.integrated.exponential import Waited
from lamperti.runtime.kernels.graph import needs
from lamperti.runtime.kernels.program import Program
from lamperti.runtime.steps import Steps
from lamperti.runtime.sums.condensed.grid import POINTS, Grid, grid_over
from lamperti.runtime.sums.condensed.smoothness import gentle, resolved
from lamperti.runtime.sums.direct import Sum, direct

_FEWEST, _FEWEST_IF_CHEAP = 5000, 25_000  # steps that take as long to visit as a grid's points
_MOST = 0.25  # of the steps, beyond which a finer grid takes all of them, and no copy is made
_WITNESSES = 64
_WORTH_COMPILING = 100_000  # steps, for the Hessian of a higher order


def summation(density: Density, steps: Steps, fineness: int = 0) -> Sum:
    """The fastest way to the sum."""
    usual = _usual(density, fineness) if steps.count >= _FEWEST else None
    if usual is None or (steps.count < _FEWEST_IF_CHEAP and _is_cheap(usual.program(equal_steps=steps.equal))):
        return direct(density, steps)
    if (grid := grid_over(usual.compiled, steps, fineness, sided=usual.cusped)) is None:
        return direct(density, steps)
    return Condensed(density, (fineness and _better(density, steps)) or usual, steps, grid, fineness)


def _usual(density: Density, fineness: int) -> Formula | None:
    if not isinstance(density, Automatic):
        return density if isinstance(density, Formula) else None
    flat = fineness and isinstance(density.exact, Waited)  # whose cost does not grow with the steps anyway
    return density.series if isinstance(density.series, Series) and not flat else None


def _is_cheap(program: Program) -> bool:
    """As Euler's density is."""
    return not program.integrates and len(needs(program.roots[0])) < 200


def _better(density: Density, steps: Steps) -> Formula | None:
    """For cells where the series may have failed: the closed form, or a higher order."""
    exact = density.exact if isinstance(density, Automatic) else None
    if isinstance(exact, Numerical) and steps.count >= _WORTH_COMPILING and (finer := exact.finer()) is not None:
        series = Series(finer, "hermite")
        return series if series.program(equal_steps=steps.equal).has_room_for_hessian else None
    return exact if isinstance(exact, Formula) else None


class Condensed(Sum):
    """Each call settles afresh which cells serve, so the value depends on the parameters alone."""

    smooth = True

    def __init__(self, density: Density, formula: Formula, steps: Steps, grid: Grid, fineness: int) -> None:
        super().__init__(density, steps)
        self._formula, self._grid, self._gentle = formula, grid, gentle(formula.compiled, grid)
        program, witnesses = formula.program(equal_steps=steps.equal), steps.x0[:: steps.count // _WITNESSES]
        self._at_points = cache(lambda order: grid.points.runner(program, order))
        self._witnesses = Steps(witnesses, witnesses, 1.0)
        self._margins, self._tolerance = None, math.inf
        if isinstance(density, Automatic) and isinstance(formula, Series):
            self._margins = grid.rims.runner(formula.margin(equal_steps=steps.equal))
            self._tolerance = density.tolerance

        @lru_cache(maxsize=4)
        def beside(cells: bytes) -> Sum | None:
            kept = np.frombuffer(cells, dtype=bool)
            if kept.all() and not grid.loose:
                return None
            return summation(density, steps.take(grid.outside(kept)) if kept.any() else steps, fineness + 1)

        self._beside = beside

    def sums(self, theta: Sequence[float], order: int, floor: float, stencil: Stencil | None) -> Sequence[float]:
        sums, _, others = self._split(theta, order)
        if others is None:
            return sums
        return list(map(operator.add, sums, others.sums(theta, order, floor - sums[0], stencil)))

    def rerouted(self, theta: Sequence[float]) -> int:
        others = self._split(theta, 0)[2]
        return 0 if others is None else others.rerouted(theta)

    def errors(self, theta: Sequence[float]) -> Floats:
        _, kept, others = self._split(theta, 0)
        errors = np.zeros(0)
        if isinstance(self._formula, Series):
            at_points = self._formula.errors(theta, self._grid.points).reshape(-1, POINTS)
            errors = np.abs(np.vecdot(at_points[kept], self._grid.weights[kept]))
        return errors if others is None else np.concatenate([errors, others.errors(theta)])

    def doubt(self, theta: Sequence[float]) -> float:
        others = self._split(theta, 0)[2]
        return 0.0 if others is None else others.doubt(theta)

    @np.errstate(all="ignore")
    def _split(self, theta: Sequence[float], order: int) -> tuple[list[float], Flags, Sum | None]:
        """The sums over the cells that serve, those cells, and the sum over all other steps."""
        grid = self._grid
        rows = self._at_points(order)(theta).reshape(-1, *grid.weights.shape)
        kept = resolved(rows)
        if self._margins is not None:
            kept &= self._margins(theta).reshape(len(kept), -1).min(axis=1) >= -self._tolerance
        if self._gentle is not None:
            kept &= self._gentle(theta)
        if kept.all():
            return rows.reshape(len(rows), -1).dot(grid.weights.ravel()).tolist(), kept, self._beside(kept.tobytes())
        if rows[0].min() == -math.inf and not in_range(self._formula.compiled, theta, self._witnesses).all():
            return [-math.inf] * len(rows), kept & False, None
        kept &= grid.counts @ ~kept < _MOST * self._steps.count
        return np.vecdot(rows[:, kept], grid.weights[kept]).sum(axis=1).tolist(), kept, self._beside(kept.tobytes())
