"""Maximises a function within bounds by Newton's method, damped where it must be.

Every test is on a quantity without units: the gain that the quadratic model predicts, which is half the
squared distance to the optimum in standard errors, and each step relative to its parameter's typical size.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property

import numpy as np

from lamperti.runtime.arrays import Flags, Floats

# Value, gradient and Hessian at a point. If the value is below the second argument, the rest are not read.
Objective = Callable[[Floats, float], tuple[float, Floats, Floats]]

_NEAR = 1e-7  # a predicted gain below this is as good as none, if the parameters have also stopped moving
_ROUNDING = 1e-14  # in that gain
_NOISE = 1e-5  # in the value, from quadrature rules that change with the parameters
_CREEPING = 0.01  # a rise of less, over a quarter of the iterations allowed, leads nowhere
_FLAT = 1e-14  # an eigenvalue of the scaled Hessian that rounding alone could make
_identity = cache(np.eye)


class Stop(Enum):
    CONVERGED = "a maximum was reached"
    UNDEFINED = "the likelihood is not defined at the starting values"
    RUNAWAY = "the likelihood has no maximum: it keeps rising, ever more slowly, as the estimates move on"
    STALLED = "no step raises the likelihood, yet this is no maximum: it may be at the edge of the model's range"
    UNSURE = "the exact density of some steps is out of reach, so this maximum is not certain"
    EXHAUSTED = "the likelihood was still rising when the iterations ran out: it may have no maximum"


@dataclass(frozen=True)
class Space:
    """Where the parameters may go, and how they are best moved.

    In b*x**g, a change d of g calls for a factor exp(-d log x) on b. Steps follow such curved valleys:
    parameter j is multiplied by exp(coupling[j] @ step). That makes the iteration the same in any units.
    """

    lower: Floats
    upper: Floats
    free: Flags
    typical: Floats
    coupling: Floats

    @cached_property
    def bounded(self) -> bool:
        return any(map(math.isfinite, [*self.lower, *self.upper]))

    def move(self, theta: Floats, step: Floats) -> Floats:
        moved: Floats = (theta + step) * np.exp(self.coupling.dot(step))
        if not self.bounded:
            return moved
        low, high = step <= self.lower - theta, step >= self.upper - theta  # land on a bound exactly
        return np.where(low, self.lower, np.where(high, self.upper, moved))

    def bent(self, theta: Floats, change: Floats) -> Floats:
        """theta + change to first order, along those valleys. Both may hold a row for each of many points."""
        bend = change @ self.coupling.T
        return (theta + change - theta * bend) * np.exp(bend)

    def jacobian(self, theta: Floats) -> Floats:
        return _identity(len(theta)) + theta[:, None] * self.coupling


@dataclass(frozen=True)
class Optimum:
    theta: Floats
    value: float
    stop: Stop
    iterations: int
    gain: float  # what a full Newton step would still add to the value
    at_bound: Flags
    moving: Flags  # the parameters that the last step wanted to move much
    covariance: Floats  # NaN for parameters that are held, and everywhere unless this is a maximum


class _Quadratic:
    """The function near theta, in coordinates scaled to unit curvature."""

    def __init__(self, space: Space, theta: Floats, gradient: Floats, hessian: Floats, exact: bool) -> None:
        self.jacobian = space.jacobian(theta)
        curvature = -self.jacobian.T.dot(hessian).dot(self.jacobian)
        if exact:
            bent = gradient[:, None] * space.coupling
            curvature -= bent + bent.T + space.coupling.T.dot(theta[:, None] * bent)
        gradient = gradient.dot(self.jacobian)
        self.scale = np.maximum(np.sqrt(np.abs(curvature.diagonal())), 1e-8 / space.typical)
        self.gradient, curvature = gradient / self.scale, curvature / self.scale / self.scale[:, None]
        self.usable = math.isfinite(curvature.sum())
        self._room, self.active = None, space.free
        if space.bounded:
            low, high = space.lower - theta, space.upper - theta
            self.active = space.free & ~(((low >= 0) & (gradient <= 0)) | ((high <= 0) & (gradient >= 0)))
            self._room = low[self.active], high[self.active]
        if self.usable:
            self.eigenvalues, self.vectors = np.linalg.eigh(curvature.compress(self.active, 0).compress(self.active, 1))
            self._pull = self.gradient[self.active].dot(self.vectors)

    def step(self, damping: float) -> tuple[Floats, float]:
        """The best step within the bounds, and its predicted gain. Negative curvature counts as positive."""
        sizes, scale = np.abs(self.eigenvalues) + (damping + _FLAT), self.scale[self.active]
        along = self._pull / sizes
        step = self.vectors.dot(along) / scale
        if self._room is not None:
            step = self._confined(step, sizes, *self._room)
            along = (step * scale).dot(self.vectors)
        whole = np.zeros(len(self.scale))
        whole[self.active] = step
        return whole, float(along.dot(self._pull - 0.5 * sizes * along))

    def _confined(self, step: Floats, sizes: Floats, low: Floats, high: Floats) -> Floats:
        gradient, scale, loose = self.gradient[self.active], self.scale[self.active], np.ones(len(step), dtype=bool)
        while (excess := np.maximum(low - step, step - high) * scale).max(initial=0) > 0:
            metric, worst = self.vectors * sizes @ self.vectors.T * np.outer(scale, scale), excess.argmax()
            step[worst], loose[worst] = np.clip(step[worst], low[worst], high[worst]), False
            pull = (gradient * scale - metric[:, ~loose] @ step[~loose])[loose]
            step[loose] = np.linalg.solve(metric[loose][:, loose], pull)
        return step

    def covariance(self) -> Floats:
        columns = (self.jacobian / self.scale)[:, self.active] @ self.vectors
        return np.where(np.outer(self.active, self.active), columns / self.eigenvalues @ columns.T, np.nan)


def maximise(
    objective: Objective, theta: Floats, space: Space, *, exact: bool = True, goal: float = 1e-14, limit: int = 300
) -> Optimum:
    """Stops when the predicted gain is below `goal`. If not `exact`, the Hessian is minus an information matrix."""
    with np.errstate(all="ignore"):
        return _iterate(objective, theta, space, exact, goal, limit)


def _iterate(objective: Objective, theta: Floats, space: Space, exact: bool, goal: float, limit: int) -> Optimum:
    value, gradient, hessian = objective(theta, -math.inf)
    covariance, moving = np.full_like(hessian, np.nan), np.zeros(len(theta), dtype=bool)
    stop = Stop.EXHAUSTED if math.isfinite(value) else Stop.UNDEFINED
    damping, gain, near, iteration = 0.0, math.inf, 0, 0
    history, patience = list[float](), max(limit // 4, 20)
    while stop is Stop.EXHAUSTED and iteration < limit:
        model = _Quadratic(space, theta, gradient, hessian, exact)
        if not model.usable:
            stop = Stop.STALLED
            break
        step, gain = model.step(0.0)
        relative = np.abs(model.jacobian.dot(step)) / np.maximum(np.abs(theta), space.typical)
        most = max(relative.tolist(), default=0.0)
        moving = relative >= max(1e-3, 0.2 * most)
        concave = min(model.eigenvalues.tolist(), default=1.0) > (_FLAT if exact else -1)
        if not concave and gain < _NEAR and model.eigenvalues[0] > -_NEAR:  # on a plateau
            moving[model.active] |= np.abs(model.vectors[:, 0]) > 0.3
        near = near + 1 if gain < _NEAR else 0
        close = gain < goal or near > 3 or (not exact and gain < 100 * goal and most < 0.02)
        if close and concave and not (exact and moving.any()):
            found = model.covariance() if exact else covariance
            if (higher := _past_an_inflection(objective, theta, value, found, space)) is not None:
                theta, (value, gradient, hessian), iteration = higher, objective(higher, -math.inf), iteration + 1
                continue
            stop, covariance = Stop.CONVERGED, found
            if exact and _ROUNDING < gain < goal:  # so short a step can be taken unseen
                theta, value = space.move(theta, step), value + gain
            break
        if near > 8:
            stop = Stop.RUNAWAY if moving.any() else Stop.STALLED
            break
        history.append(value)
        if len(history) > patience and value - history[-patience] < _CREEPING and moving.any():
            stop = Stop.RUNAWAY
            break

        iteration += 1
        for _ in range(40):
            step, predicted = model.step(damping) if damping else (step, gain)
            if not concave and predicted < 1e-3:  # at a saddle the gradient shows no way out, but the curvature does
                escape = model.vectors[:, 0] * math.copysign(1, model.gradient[model.active] @ model.vectors[:, 0])
                step[model.active] += escape / model.scale[model.active] * 0.1 / (1 + damping / _NEAR**0.5)
            trial = space.move(theta, step)
            floor = value - (_NOISE + 1e-13 * abs(value) if concave and gain < _NOISE else 0.0)
            outcome = objective(trial, floor)
            rise = outcome[0] - value
            if outcome[0] > floor:
                damping *= 0.1 if rise > 0.5 * predicted or gain < _NOISE else 1.0 if rise > 0.1 * predicted else 2.0
                theta, (value, gradient, hessian) = trial, outcome
                break
            damping = max(5 * damping, float(np.abs(model.eigenvalues).min(initial=1)) / 2, _FLAT)
        else:
            stop = Stop.RUNAWAY if gain < _NEAR and moving.any() else Stop.STALLED
    at_bound = space.free & ((theta <= space.lower) | (theta >= space.upper))
    return Optimum(theta, value, stop, iteration, gain, at_bound, moving, covariance)


def _past_an_inflection(
    objective: Objective, theta: Floats, value: float, covariance: Floats, space: Space
) -> Floats | None:
    """Newton's method also settles where the function only pauses. A huge standard error is the sign of that."""
    sizes = np.maximum(np.abs(theta), space.typical)
    for j in np.flatnonzero(covariance.diagonal() > (2 * sizes) ** 2):
        for fraction in (0.3, -0.3):
            step = np.nan_to_num(covariance[j]) / covariance[j, j] * fraction * sizes[j]
            trial: Floats = np.clip(theta + step, space.lower, space.upper)
            if objective(trial, value + _NOISE)[0] > value + _NOISE:
                return trial
    return None
