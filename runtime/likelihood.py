"""The log-likelihood of a series, its derivatives, and the climb to its maximum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Automatic, Density, Stencil
from lamperti.runtime.differences import stencil
from lamperti.runtime.fitting.balance import Balance
from lamperti.runtime.fitting.newton import Optimum, Space, Stop, maximise
from lamperti.runtime.fitting.start import Guide, scoring
from lamperti.runtime.kernels.evaluation import unpack
from lamperti.runtime.steps import Steps
from lamperti.runtime.sums.condensed.sum import summation
from lamperti.runtime.sums.total import finite_or_undefined

_PILOT = 24  # steps of the series
_PLUNGE = 20.0  # in a step's log density, which is more than long steps can put down to Euler's error
_TRIAL = 25  # iterations


@dataclass(frozen=True)
class Accuracy:
    errors: float  # the sum of the steps' estimated errors
    squared_errors: float


class SeriesLikelihood:
    def __init__(self, compiled: Compiled, density: Density, steps: Steps) -> None:
        self._compiled, self._density, self._steps = compiled, density, steps
        self._all = np.ones(len(compiled.parameters), dtype=bool)
        self._sum = summation(density, steps)

    def value(self, theta: Sequence[float]) -> float:
        value = self._sum.sums(theta, 0, -math.inf, None)[0]
        return value if math.isfinite(value) else -math.inf

    def derivatives(
        self, theta: Sequence[float], order: int = 2, floor: float = -math.inf, free: Flags | None = None
    ) -> tuple[float, Floats, Floats]:
        """Costly derivatives are left out where the value is below `floor`, and for parameters that are not free."""
        return finite_or_undefined(self._sum.sums(theta, order, floor, self._stencil(theta, order, free)), len(theta))

    def per_step(self, theta: Sequence[float], order: int, free: Flags | None = None) -> Floats:
        """Steps along the last axis."""
        evaluation = self._density.evaluate(theta, self._steps)
        if order == 0:
            return evaluation.values
        return unpack(evaluation.derivatives(order, self._stencil(theta, order, free)), len(theta))[order]

    def accuracy(self, theta: Sequence[float]) -> Accuracy:
        errors = self._sum.errors(theta)
        return Accuracy(float(errors.sum()), float(errors @ errors) if np.all(errors < 1e100) else math.inf)

    def climb(self, start: Floats, space: Space, rival: float = -math.inf) -> Optimum:
        """A costly climb is given up if it is still below the `rival` height after some steps."""
        numerical = isinstance(self._density, Automatic) and self._density.numerical
        by_differences = not self._sum.smooth or (numerical and self.rerouted(start.tolist()) > 0)
        accepted = start

        def objective(theta: Floats, floor: float) -> tuple[float, Floats, Floats]:
            nonlocal accepted
            if numerical and self._is_absurd(theta, accepted):
                return -math.inf, theta, theta
            outcome = self.derivatives(theta.tolist(), 2, floor, space.free)
            accepted = theta if outcome[0] > floor else accepted
            return outcome

        goal, limit = (1e-9, 100) if by_differences else (1e-14, 300)
        if by_differences and rival > -math.inf:
            optimum = maximise(objective, start, space, goal=goal, limit=_TRIAL)
            if optimum.stop is Stop.EXHAUSTED and optimum.value > rival:
                optimum = maximise(objective, optimum.theta, space, goal=goal, limit=limit)
        else:
            optimum = maximise(objective, start, space, goal=goal, limit=limit)
        unsure = numerical and optimum.stop is Stop.CONVERGED and self._sum.doubt(optimum.theta.tolist()) > 0.05
        return replace(optimum, stop=Stop.UNSURE) if unsure else optimum

    def rerouted(self, theta: Sequence[float]) -> int:
        """How many steps are taken from the series and given to the exact density."""
        return self._sum.rerouted(theta)

    def _is_absurd(self, theta: Floats, accepted: Floats) -> bool:
        """Such parameters are the costliest to solve for. Euler's likelihood, or else a few steps, can tell them."""
        if np.all(np.abs(theta - accepted) <= 0.3 * np.abs(accepted)) or self.rerouted(theta.tolist()) <= 2 * _PILOT:
            return False
        steps, points = self._steps, (accepted.tolist(), theta.tolist())
        before, after = (self._scoring(point)[0] / steps.count for point in points)
        if after < before - _PLUNGE:
            return True
        pilot = steps.take(np.linspace(0, steps.count - 1, _PILOT).astype(int))
        before, after = (float(self._density.evaluate(point, pilot).values.mean()) for point in points)
        return after < before - 1

    def _stencil(self, theta: Sequence[float], order: int, free: Flags | None) -> Stencil:
        moved = self._all if free is None else free
        made, stretched = list[Floats](), order == 2 and self._steps.count > _PILOT

        def once() -> tuple[Floats, Flags]:  # functools.cache takes longer to set up than a short series to sum
            made[:] = made or [stencil(theta, self._typical, -self._scoring(theta)[2], moved, stretched=stretched)]
            return made[0], moved

        return once

    @cached_property
    def _typical(self) -> Floats:
        return Balance(self._compiled, self._steps).typical

    @cached_property
    def _scoring(self) -> Guide:
        return scoring(self._compiled, self._steps)
