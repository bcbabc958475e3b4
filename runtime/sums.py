"""The ways to add up a density over steps: one by one, in one kernel, or in one kernel with exceptions."""

import math
from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.densities import Automatic, Density, Evaluation, Formula, Series, Stencil
from lamperti.runtime.integrated.exponential import Gathered, Waited
from lamperti.runtime.program import output_count
from lamperti.runtime.steps import Steps
from lamperti.runtime.total import Total

_NONE = np.empty(0, dtype=np.int64)
_MANY = 4000  # steps that take as long to look at as it takes to solve for a whole series


class Sum:
    """Every sum is that of a kernel, if one serves, and of the rest, which is evaluated step by step."""

    smooth = False  # whether, with no step rerouted, the sum and its derivatives are good to rounding

    def __init__(self, density: Density, steps: Steps) -> None:
        self._density, self._steps = density, steps

    def value(self, theta: Sequence[float]) -> float:
        skipped = self._skipped(theta)
        kernel = self._kernel(skipped)
        value = 0.0 if kernel is None else kernel.value(theta, skipped)
        if value > -math.inf and (rest := self._rest(theta, skipped)) is not None:
            value += float(rest.values.sum())
        return value

    def sums(self, theta: Sequence[float], order: int, floor: float, stencil: Stencil) -> Floats:
        """The value and its derivatives, as a kernel gives them. Costly ones are left out below the `floor`."""
        skipped = self._skipped(theta)
        kernel = self._kernel(skipped)
        sums = np.zeros(output_count(len(theta), order)) if kernel is None else kernel.sums(theta, order, skipped)
        if math.isfinite(sums[0]) and (rest := self._rest(theta, skipped)) is not None:
            sums[0] += rest.values.sum()
            if sums[0] > floor:
                rows = rest.derivatives(order, stencil)
                with np.errstate(all="ignore"):
                    sums[1:] += rows[1:].sum(axis=1)
        return sums

    def rerouted(self, theta: Sequence[float]) -> int:
        """How many steps are taken from a series and given to the exact density."""
        return len(self._density.rerouted(theta, self._steps)) if isinstance(self._density, Automatic) else 0

    def errors(self, theta: Sequence[float]) -> Floats:
        """Estimated, of single steps or of groups."""
        return self._density.evaluate(theta, self._steps).errors

    def doubt(self, theta: Sequence[float]) -> float:
        """The largest error of a step that no kernel takes."""
        rest = self._rest(theta, self._skipped(theta))
        return 0.0 if rest is None else float(rest.errors.max())

    def _skipped(self, theta: Sequence[float]) -> Integers:
        """The places that the kernel leaves out."""
        return _NONE

    def _kernel(self, skipped: Integers) -> Total | None:
        return None

    def _rest(self, theta: Sequence[float], skipped: Integers) -> Evaluation | None:
        return self._density.evaluate(theta, self._steps)


class Fused(Sum):
    smooth = True

    def __init__(self, formula: Formula, steps: Steps) -> None:
        super().__init__(formula, steps)
        self._total = Total(formula.program(equal_steps=steps.equal), steps, formula.compiled.coordinate)

    def errors(self, theta: Sequence[float]) -> Floats:
        return np.zeros(0)

    def _kernel(self, skipped: Integers) -> Total | None:
        return self._total

    def _rest(self, theta: Sequence[float], skipped: Integers) -> Evaluation | None:
        return None


class Routed(Fused):
    """Each call settles afresh which steps the series may take, so the value depends on the parameters alone."""

    def __init__(self, series: Series, exact: Density, tolerance: float, steps: Steps) -> None:
        super().__init__(series, steps)
        self._series, self._exact, self._tolerance = series, exact, tolerance
        self._margins = self._total.on_probes(series.margin(equal_steps=steps.equal))

    def rerouted(self, theta: Sequence[float]) -> int:
        return len(self._skipped(theta))

    def errors(self, theta: Sequence[float]) -> Floats:
        errors, skipped = self._series.errors(theta, self._steps), self._skipped(theta)
        if (rest := self._rest(theta, skipped)) is None:
            return errors
        return np.concatenate([np.delete(errors, self._total.steps_at(skipped)), rest.errors])

    def _skipped(self, theta: Sequence[float]) -> Integers:
        """Only the steps of a cell whose probe fails need to be looked at."""
        margins = self._margins(theta)
        return _NONE if margins.min() >= -self._tolerance else self._failing(theta, margins < -self._tolerance)

    def _rest(self, theta: Sequence[float], skipped: Integers) -> Evaluation | None:
        return self._exact.evaluate(theta, self._at(skipped)) if len(skipped) else None

    def _failing(self, theta: Sequence[float], cells: Flags) -> Integers:
        suspects = self._total.in_cells(cells)
        failing: Integers = suspects[self._series.errors(theta, self._at(suspects)) > self._tolerance]
        return failing

    def _at(self, positions: Integers) -> Steps:
        return self._steps.take(self._total.steps_at(positions))


class AllOrNothing(Routed):
    """For an exact density that costs the same for all steps as for one."""

    def __init__(self, series: Series, exact: Density, tolerance: float, steps: Steps) -> None:
        super().__init__(series, exact, tolerance, steps)
        self._gathered, self._all = Gathered(series.compiled, steps), np.arange(steps.count)

    def _kernel(self, skipped: Integers) -> Total | None:
        return None if len(skipped) else self._total

    def _rest(self, theta: Sequence[float], skipped: Integers) -> Evaluation | None:
        if not len(skipped):
            return None
        return self._gathered.evaluate(theta, self._tolerance) or self._exact.evaluate(theta, self._steps)

    def _failing(self, theta: Sequence[float], cells: Flags) -> Integers:
        fails = self._total.count_in_cells(cells) > _MANY or len(super()._failing(theta, cells))
        return self._all if fails else _NONE


def direct(density: Density, steps: Steps) -> Sum:
    """The fastest way that the density allows to visit every step."""
    if isinstance(density, Formula):
        return Fused(density, steps)
    if isinstance(density, Automatic) and isinstance(density.series, Series):
        kind = AllOrNothing if isinstance(density.exact, Waited) and steps.equal else Routed
        return kind(density.series, density.exact, density.tolerance, steps)
    return Sum(density, steps)
