"""The likelihood along one parameter, with the others estimated afresh at each of its values."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.likelihood import SeriesLikelihood
from lamperti.runtime.newton import Objective, Space, maximise
from lamperti.runtime.total import Total


@dataclass(frozen=True)
class Peak:
    """A maximum of a likelihood, and what it takes to find others near it."""

    likelihood: SeriesLikelihood
    euler: Total  # of `start.Scoring`
    steps: int
    space: Space
    theta: Floats


@dataclass(frozen=True)
class Point:
    """The maximum with the parameter held."""

    theta: Floats
    value: float
    slope: float  # of the value, in the parameter
    tangent: Floats  # how the maximum moves with the parameter
    curvature: float  # of minus the value along the tangent


class Profile:
    def __init__(self, peak: Peak, j: int) -> None:
        self._peak, self._j = peak, j
        others = np.arange(len(peak.theta)) != j
        self._space = replace(peak.space, free=peak.space.free & others, coupling=peak.space.coupling * others[:, None])
        self._top = self._point(peak.theta, *self._objective(peak.theta, -math.inf))
        self._points, self.estimate = [self._top], float(peak.theta[j])
        size = max(abs(self.estimate), float(peak.space.typical[j]))
        self.scale = self._top.curvature**-0.5 if self._top.curvature > 0 else 0.1 * size  # about a standard error

    def root(self, point: Point) -> float:
        """Of twice the log of the likelihood ratio; infinite outside the model's range."""
        return math.sqrt(2 * max(self._top.value - point.value, 0.0))

    def at(self, value: float) -> Point:
        outcomes = dict[bytes, tuple[float, Floats, Floats]]()

        def objective(theta: Floats, floor: float) -> tuple[float, Floats, Floats]:
            return outcomes.setdefault(theta.tobytes(), self._objective(theta, floor))

        found = self._climb(objective, self._start(value), exact=True)
        point = self._point(found, *outcomes[found.tobytes()])
        if math.isfinite(point.value):
            self._points.append(point)
        return point

    def toward(self, value: float) -> Point:
        """As `at`, but by strides that grow from two standard errors, so as to stay on the estimate's own ridge."""
        errors = abs(value - self.estimate) / self.scale
        for k in range(min(int(math.log(max(errors / 2, 1.0), 4) + 0.5), 4), 0, -1):
            self.at(self.estimate + (value - self.estimate) / 4**k)
        return self.at(value)

    def _start(self, value: float) -> Floats:
        """Along the tangent; but where that leads far astray, Euler's likelihood is the cheaper guide."""
        peak, j = self._peak, self._j
        near = min(self._points, key=lambda point: abs(point.theta[j] - value))
        change, held = value - near.theta[j], near.theta.copy()
        with np.errstate(all="ignore"):
            guess = np.clip(self._space.bent(near.theta, near.tangent * change), peak.space.lower, peak.space.upper)
        guess[j] = held[j] = value
        before, after = (peak.euler.derivatives(theta.tolist())[0] for theta in (near.theta, guess))
        if after > before - 10 - 0.02 * peak.steps:
            return guess
        start = held if after == -math.inf or peak.euler.derivatives(held.tolist())[0] > after else guess
        return self._climb(lambda theta, _: peak.euler.derivatives(theta.tolist()), start, exact=False)

    def _climb(self, objective: Objective, start: Floats, *, exact: bool) -> Floats:
        return maximise(objective, start, self._space, exact=exact, goal=1e-4, limit=40).theta

    def _objective(self, theta: Floats, floor: float) -> tuple[float, Floats, Floats]:
        return self._peak.likelihood.derivatives(theta.tolist(), 2, floor, self._peak.space.free)

    def _point(self, theta: Floats, value: float, gradient: Floats, hessian: Floats) -> Point:
        space, tangent = self._space, np.eye(len(theta))[self._j]
        loose = space.free & (space.lower < theta) & (theta < space.upper) & (hessian.diagonal() < 0)
        scale = (-hessian.diagonal()[loose]) ** -0.5
        matrix = hessian[loose][:, loose] * np.outer(scale, scale)
        tangent[loose] = -scale * np.linalg.lstsq(matrix, hessian[loose, self._j] * scale)[0]
        return Point(theta, value, float(gradient @ tangent), tangent, float(-tangent @ hessian @ tangent))
