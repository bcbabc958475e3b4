"""The ways to add up a density over steps: one by one, in one kernel, or in one kernel with exceptions."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.densities import Automatic, Density, Evaluation, Formula, Series, Stencil
from lamperti.runtime.integrated.exponential import Gathered, Waited
from lamperti.runtime.kernels.program import Program, Table, output_count
from lamperti.runtime.maths import require
from lamperti.runtime.steps import Steps
from lamperti.runtime.sums.total import Total

_NONE = np.empty(0, dtype=np.int64)
_SHARE = 1 / 3  # of the tolerance, for a probe: its error is a mean over three places, and a step may be at the worst
_MANY = 4000  # steps that take as long to look at as it takes to solve for a whole series


class Sum:
    """Step by step, which serves for any density."""

    smooth = False  # whether, with no step rerouted, the sum and its derivatives are good to rounding

    def __init__(self, density: Density, steps: Steps) -> None:
        self._density, self._steps = density, steps

    def sums(self, theta: Sequence[float], order: int, floor: float, stencil: Stencil | None) -> Sequence[float]:
        """The value and its derivatives, as a kernel gives them. Costly ones are left out below the `floor`.

        The `stencil` is needed for derivatives that are differences.
        """
        none = [0.0] * output_count(len(theta), order)
        return _plus(none, self._density.evaluate(theta, self._steps), order, floor, stencil)

    def rerouted(self, theta: Sequence[float]) -> int:
        """How many steps are taken from a series and given to the exact density."""
        return len(self._density.rerouted(theta, self._steps)) if isinstance(self._density, Automatic) else 0

    def errors(self, theta: Sequence[float]) -> Floats:
        """Estimated, of single steps or of groups."""
        return self._density.evaluate(theta, self._steps).errors

    def doubt(self, theta: Sequence[float]) -> float:
        """The largest error of a step that no kernel takes."""
        return 0.0 if self.smooth else float(self.errors(theta).max())


class Fused(Sum):
    """In one kernel."""

    smooth = True

    def __init__(self, formula: Formula, steps: Steps, judge: tuple[Program, float] | None = None) -> None:
        super().__init__(formula, steps)
        program = formula.program(equal_steps=steps.equal)
        self._total, self._probed = Total(program, steps, formula.compiled.coordinate, judge), program.integrates

    def sums(self, theta: Sequence[float], order: int, floor: float, stencil: Stencil | None) -> Sequence[float]:
        sums = self._total.sums(theta, order)
        if sums is not None and (math.isfinite(sums[0]) or not self._probed):
            return sums
        return super().sums(theta, order, floor, stencil)  # a probe may be undefined though no step is

    def errors(self, theta: Sequence[float]) -> Floats:
        return np.zeros(0)


class Routed(Fused):
    """Each call settles afresh which steps the series may take, so the value depends on the parameters alone."""

    def __init__(self, density: Automatic, series: Series, steps: Steps) -> None:
        super().__init__(series, steps, (_judge(series.margin(equal_steps=steps.equal)), _SHARE * density.tolerance))
        self._density, self._series, self._exact, self._tolerance = density, series, density.exact, density.tolerance

    def sums(self, theta: Sequence[float], order: int, floor: float, stencil: Stencil | None) -> Sequence[float]:
        sums, skipped = self._total.sums(theta, order), _NONE
        if sums is None:
            skipped, zeros = self._skipped(theta), [0.0] * output_count(len(theta), order)
            sums = zeros if len(skipped) == self._steps.count else self._total.sums(theta, order, skipped) or zeros
        if not math.isfinite(sums[0]):
            return Sum.sums(self, theta, order, floor, stencil)
        return _plus(sums, self._rest(theta, skipped), order, floor, stencil) if len(skipped) else sums

    def rerouted(self, theta: Sequence[float]) -> int:
        return len(self._skipped(theta))

    def errors(self, theta: Sequence[float]) -> Floats:
        errors, skipped = self._series.errors(theta, self._steps), self._skipped(theta)
        if not len(skipped):
            return errors
        return np.concatenate([np.delete(errors, self._total.steps_at(skipped)), self._rest(theta, skipped).errors])

    def doubt(self, theta: Sequence[float]) -> float:
        return float(self._rest(theta, skipped).errors.max()) if len(skipped := self._skipped(theta)) else 0.0

    @cached_property
    def _margins(self) -> Callable[[Sequence[float]], Floats]:
        return self._total.on_probes(self._series.margin(equal_steps=self._steps.equal))

    def _skipped(self, theta: Sequence[float]) -> Integers:
        """The positions that the kernel leaves out. Only those in a cell whose probe fails need to be looked at."""
        cells = self._margins(theta) < -_SHARE * self._tolerance
        return self._failing(theta, cells) if cells.any() else _NONE

    def _rest(self, theta: Sequence[float], skipped: Integers) -> Evaluation:
        return self._exact.evaluate(theta, self._at(skipped))

    def _failing(self, theta: Sequence[float], cells: Flags) -> Integers:
        suspects = self._total.in_cells(cells)
        failing: Integers = suspects[self._series.errors(theta, self._at(suspects)) > self._tolerance]
        return failing

    def _at(self, positions: Integers) -> Steps:
        return self._steps.take(self._total.steps_at(positions))


class AllOrNothing(Routed):
    """For an exact density that costs the same for all steps as for one."""

    def __init__(self, density: Automatic, series: Series, steps: Steps) -> None:
        super().__init__(density, series, steps)
        self._gathered, self._all = Gathered(series.compiled, steps), np.arange(steps.count)

    def _rest(self, theta: Sequence[float], skipped: Integers) -> Evaluation:
        return self._gathered.evaluate(theta, self._tolerance) or self._exact.evaluate(theta, self._steps)

    def _failing(self, theta: Sequence[float], cells: Flags) -> Integers:
        fails = self._total.count_in_cells(cells) > _MANY or len(super()._failing(theta, cells))
        return self._all if fails else _NONE


@lru_cache(maxsize=512)
def _judge(margin: Program) -> Program:
    return Table(margin.inputs, margin.columns, require(margin.roots[0] + margin.inputs.allowance, 0.0))


@np.errstate(all="ignore")
def _plus(sums: Sequence[float], rest: Evaluation, order: int, floor: float, stencil: Stencil | None) -> list[float]:
    value, slopes = sums[0] + float(rest.values.sum()), np.array(sums[1:])
    if stencil is not None and value > floor:
        slopes += rest.derivatives(order, stencil)[1:].sum(axis=1)
    return [value, *slopes.tolist()]


def direct(density: Density, steps: Steps) -> Sum:
    """The fastest way that the density allows to visit every step."""
    if isinstance(density, Formula):
        return Fused(density, steps)
    if isinstance(density, Automatic) and isinstance(density.series, Series):
        kind = AllOrNothing if isinstance(density.exact, Waited) and steps.equal else Routed
        return kind(density, density.series, steps)
    return Sum(density, steps)
