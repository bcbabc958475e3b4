"""The log-likelihood of a series: a formula summed in one kernel, with some or all steps handed to another density."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.balance import Balance
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Automatic, Density, Evaluation, Formula, Steps, series_errors, series_margin
from lamperti.runtime.differences import stencil
from lamperti.runtime.evaluation import unpack
from lamperti.runtime.newton import Optimum, Space, Stop, maximise
from lamperti.runtime.start import Scoring
from lamperti.runtime.total import Total, finite_or_undefined

_PILOT = 24
_NONE = np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class Accuracy:
    errors: float  # the sum of the steps' estimated errors
    squared_errors: float


class SeriesLikelihood:
    """Each call settles afresh which steps the series may take, so the value depends on the parameters alone."""

    def __init__(self, compiled: Compiled, density: Density, x: Floats, dt: float | Floats) -> None:
        self._compiled, self._density, self._x = compiled, density, x
        self._steps = Steps(x[:-1], x[1:], dt)
        self._all = np.ones(len(compiled.parameters), dtype=bool)
        formula = density.series if isinstance(density, Automatic) else density
        self._total = None
        if isinstance(formula, Formula):
            self._total = Total(formula.program(equal_steps=self._steps.equal), x, dt, compiled.coordinate)
        if isinstance(density, Automatic) and self._total is not None:
            self._margins = self._total.on_probes(
                density.series.compiled.program(series_margin, equal_steps=self._steps.equal)
            )

    def value(self, theta: Sequence[float]) -> float:
        skipped = self.rerouted(theta)
        value = 0.0 if self._total is None else self._total.value(theta, skipped)
        if value > -math.inf and (self._total is None or len(skipped)):
            value += self._others(theta, skipped).values.sum()
        return float(value)

    def derivatives(
        self, theta: Sequence[float], order: int = 2, floor: float = -math.inf, free: Flags | None = None
    ) -> tuple[float, Floats, Floats]:
        """Costly derivatives are left out where the value is below `floor`, and for parameters that are not free."""
        skipped, count = self.rerouted(theta), len(theta)
        sums = np.zeros(1 + count + (order - 1) * count * (count + 1) // 2)
        if self._total is not None:
            sums = self._total.sums(theta, order, skipped)
        if np.isfinite(sums).all() and (self._total is None or len(skipped)):
            others = self._others(theta, skipped)
            sums[0] += others.values.sum()
            if sums[0] > floor:
                rows = others.derivatives(order, lambda: self._stencil(theta, self._all if free is None else free))
                with np.errstate(all="ignore"):
                    sums[1:] += rows[1:].sum(axis=1)
        return finite_or_undefined(sums, count)

    def per_step(self, theta: Sequence[float], order: int) -> Floats:
        """Steps along the last axis."""
        evaluation = self._density.evaluate(theta, self._steps)
        if order == 0:
            return evaluation.values
        return unpack(evaluation.derivatives(order, lambda: self._stencil(theta, self._all)), len(theta))[order]

    def accuracy(self, theta: Sequence[float]) -> Accuracy:
        density, errors, skipped = self._density, np.zeros(0), self.rerouted(theta)
        if isinstance(density, Automatic) and self._total is not None:
            errors = series_errors(density.series.compiled, theta, self._steps)
            if len(skipped):
                errors[self._total.steps_at(skipped)] = self._others(theta, skipped).errors
        elif self._total is None:
            errors = density.evaluate(theta, self._steps).errors
        return Accuracy(float(errors.sum()), float(errors @ errors) if np.all(errors < 1e100) else math.inf)

    def climb(self, start: Floats, space: Space) -> Optimum:
        numerical = isinstance(self._density, Automatic) and not self._compiled.closed
        by_differences = self._total is None or (numerical and len(self.rerouted(start.tolist())) > 0)
        pilot, accepted = self._steps.take(np.linspace(0, len(self._x) - 2, _PILOT).astype(int)), start

        def objective(theta: Floats, floor: float) -> tuple[float, Floats, Floats]:
            nonlocal accepted
            # Absurd parameters are the costliest to solve for, and a few steps are enough to tell them.
            if (
                numerical
                and np.any(np.abs(theta - accepted) > 0.3 * np.abs(accepted))
                and len(self.rerouted(theta.tolist())) > 2 * _PILOT
            ):
                before, after = (self._density.evaluate(t.tolist(), pilot).values.mean() for t in (accepted, theta))
                if after < before - 1:
                    return -math.inf, theta, theta
            outcome = self.derivatives(theta.tolist(), 2, floor, space.free)
            accepted = theta if outcome[0] > floor else accepted
            return outcome

        goal, limit = (1e-9, 100) if by_differences else (1e-14, 300)
        optimum = maximise(objective, start, space, goal=goal, limit=limit)
        theta = optimum.theta.tolist()
        solved = self.rerouted(theta) if numerical and optimum.stop is Stop.CONVERGED else _NONE
        if len(solved) and self._others(theta, solved).errors.max() > 0.05:
            return replace(optimum, stop=Stop.UNSURE)
        return optimum

    def rerouted(self, theta: Sequence[float]) -> Integers:
        """Positions in the total. Only the steps of a cell whose probe fails need to be looked at."""
        density = self._density
        if not isinstance(density, Automatic) or self._total is None:
            return _NONE
        margins = self._margins(theta)
        if margins.min() >= -density.tolerance:
            return _NONE
        suspects = self._total.in_cells(margins < -density.tolerance)
        errors = series_errors(density.series.compiled, theta, self._steps.take(self._total.steps_at(suspects)))
        rerouted: Integers = suspects[errors > density.tolerance]
        return rerouted

    def _others(self, theta: Sequence[float], skipped: Integers) -> Evaluation:
        if isinstance(self._density, Automatic) and self._total is not None:
            return self._density.exact.evaluate(theta, self._steps.take(self._total.steps_at(skipped)))
        return self._density.evaluate(theta, self._steps)

    def _stencil(self, theta: Sequence[float], free: Flags) -> tuple[Floats, Flags]:
        return stencil(theta, self._typical, -self._scoring.derivatives(theta)[2], free), free

    @cached_property
    def _typical(self) -> Floats:
        return Balance(self._compiled, self._x, self._steps.dt).typical

    @cached_property
    def _scoring(self) -> Total:
        program = self._compiled.program(Scoring, equal_steps=self._steps.equal)
        return Total(program, self._x, self._steps.dt, self._compiled.coordinate)
