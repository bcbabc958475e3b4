"""The likelihood along one parameter, with the others estimated afresh at each of its values."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.fitting.newton import Objective, Optimum, Space, Stop, maximise
from lamperti.runtime.fitting.start import Guide
from lamperti.runtime.likelihood import SeriesLikelihood

_GOAL, _SHORT = 3e-4, 0.01  # expected gains: at which a search stops, and beyond which it has not reached its top
_FOLDS = 20.0  # nor has one whose next step would still move a parameter by so many factors of e
_VAST = 1e150  # beyond it, and its inverse, second derivatives leave the range of floats


@dataclass(frozen=True)
class Peak:
    """A maximum of a likelihood, and what it takes to find others near it."""

    likelihood: SeriesLikelihood
    euler: Guide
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
    reached: bool = True  # if not, the value is only a lower bound


class Profile:
    def __init__(self, peak: Peak, j: int) -> None:
        self._peak, self._j = peak, j
        # Euler's likelihood peaks some way off, which tilts it here: three standard errors cost it this much.
        gain = maximise(self._guide, peak.theta, peak.space, exact=False, goal=math.inf).gain
        self._expected = 5 + 3 * math.sqrt(2 * max(gain, 0.0))
        # Absurd parameters are the costliest for the exact density. So large a fall in Euler's shows them.
        self._astray = 2 * self._expected + 0.02 * peak.steps
        others = np.arange(len(peak.theta)) != j
        self._space = replace(peak.space, free=peak.space.free & others, coupling=peak.space.coupling * others[:, None])
        self._top = self._point(peak.theta, *self._objective(peak.theta, -math.inf))
        self._points, self.estimate = [self._top], float(peak.theta[j])
        size = max(abs(self.estimate), float(peak.space.typical[j]))
        self.scale = self._top.curvature**-0.5 if self._top.curvature > 0 else 0.1 * size  # about a standard error

    def fall(self, point: Point) -> float:
        return self._top.value - point.value

    def root(self, point: Point) -> float:
        """Of twice the log of the likelihood ratio; infinite outside the model's range."""
        return math.sqrt(2 * max(self.fall(point), 0.0))

    def at(self, value: float) -> Point:
        start, outcomes = self._start(value), dict[bytes, tuple[float, Floats, Floats]]()
        lowest, refused = self._guide(start)[0] - self._astray, False

        def objective(theta: Floats, floor: float) -> tuple[float, Floats, Floats]:
            nonlocal refused
            if self._guide(theta)[0] < lowest:
                refused = True
                return -math.inf, theta, theta
            if (key := theta.tobytes()) not in outcomes:
                outcomes[key] = self._objective(theta, floor)
            return outcomes[key]

        top = self._climb(objective, start)
        if refused and top.stop is not Stop.CONVERGED:  # on long steps Euler's likelihood is no guide
            lowest = -math.inf
            top = self._climb(objective, top.theta)
        if not math.isfinite(top.value):
            return self._point(top.theta, *outcomes[top.theta.tobytes()])
        _, gradient, hessian = outcomes[top.theta.tobytes()]
        far = self._space.free & (top.theta != 0) & (np.abs(gradient) > 0.3 * np.abs(hessian.diagonal() * top.theta))
        far &= (self._space.lower < top.theta) & (top.theta < self._space.upper)
        if far.any() or (top.stop is Stop.EXHAUSTED and top.gain > _SHORT):
            top = self._climb_in_logs(objective, top.theta, far)
        point = self._point(top.theta, *outcomes[top.theta.tobytes()])
        self._points.append(replace(point, reached=top.stop is Stop.CONVERGED or top.gain < _SHORT))
        return self._points[-1]

    def toward(self, value: float) -> Point:
        """As `at`, but by strides that grow from two standard errors, so as to stay on the estimate's own ridge."""
        errors = abs(value - self.estimate) / self.scale
        for k in range(min(int(math.log(max(errors / 2, 1.0), 4) + 0.5), 4), 0, -1):
            self.at(self.estimate + (value - self.estimate) / 4**k)
        self.at(value)
        return self.at(value)  # once more, for the digits of the other parameters

    def _start(self, value: float) -> Floats:
        """Along the tangent. A ridge that bends may be straight in the logs, or be found by Euler's likelihood."""
        space, j = self._space, self._j
        low, high = sorted([self.estimate, value])  # a low point beyond the value may lie on another ridge
        trusted = [point for point in self._points if low <= point.theta[j] <= high or self.root(point) < 3.5]
        near = min(trusted, key=lambda point: abs(point.theta[j] - value))
        theta, change = near.theta, value - near.theta[j]
        with np.errstate(all="ignore"):
            rates, ratio = np.where(theta != 0, near.tangent / theta, 0.0), value / theta[j]
            powers = rates * theta[j] if ratio > 0 else np.round(rates * theta[j])
            guesses = [space.bent(theta, near.tangent * change), theta * np.exp(rates * change), theta * ratio**powers]
        guesses = [np.where(space.free, np.clip(guess, space.lower, space.upper), theta) for guess in (*guesses, theta)]
        for guess in guesses:
            guess[j] = value
        before, heights = self._guide(theta)[0], [self._guide(guesses[0])[0]]
        if heights[0] > before - self._expected and np.abs(rates * change)[space.free].max(initial=0) < 0.3:
            return guesses[0]
        heights += [self._guide(guess)[0] for guess in guesses[1:]]
        found = self._climb(self._guide, guesses[np.argmax(heights)], 100).theta
        rivals = [guess for guess, height in zip(guesses[:3], heights, strict=False) if height > before - self._astray]
        values = [self._peak.likelihood.value(start.tolist()) for start in [found, *rivals]] if rivals else [0.0]
        return [found, *rivals][np.argmax(values)]

    def _climb(self, objective: Objective, start: Floats, limit: int = 25) -> Optimum:
        """Only the height is wanted, so a ridge that has no top will do."""
        return maximise(objective, start, self._space, exact=False, goal=_GOAL, limit=limit)

    def _climb_in_logs(self, objective: Objective, start: Floats, logged: Flags) -> Optimum:
        """In kappa*log(mu/x) near kappa = 0, mu must go to 1e90. Newton's steps only double it, and gain little."""
        space, sizes = self._space, np.where(logged, np.abs(start), 1.0)

        def theta(u: Floats) -> Floats:
            return np.where(logged, np.clip(start * np.exp(u * logged), space.lower, space.upper), u)

        def in_logs(u: Floats, floor: float) -> tuple[float, Floats, Floats]:
            value, gradient, hessian = objective(at := theta(u), floor)
            rates = np.where(logged, at, 1.0)
            return value, rates * gradient, rates[:, None] * hessian * rates + np.diag(logged * rates * gradient)

        ends = np.sort(np.array([space.lower, space.upper]) * np.where(start < 0, -1, 1), axis=0)
        lower, upper = np.where(logged, np.log(np.clip(ends, 1 / _VAST, _VAST) / sizes), [space.lower, space.upper])
        coupling = space.coupling * np.outer(~logged, ~logged)
        logs = Space(lower, upper, space.free, np.where(logged, 1.0, space.typical), coupling)
        top = maximise(in_logs, np.where(logged, 0.0, start), logs, exact=False, goal=_GOAL, limit=25)
        _, gradient, hessian = in_logs(top.theta, -math.inf)
        pulled = np.abs(gradient) > np.maximum(_FOLDS * np.abs(hessian.diagonal()), 1e-12)
        limited = np.abs(np.log(sizes) + top.theta) > math.log(_VAST) - 1
        inside = (space.lower < theta(top.theta)) & (theta(top.theta) < space.upper)
        if np.any(logged & inside & (pulled | (limited & (np.abs(gradient) > 1e-12)))):
            top = replace(top, stop=Stop.RUNAWAY, gain=math.inf)
        return replace(top, theta=theta(top.theta))

    def _guide(self, theta: Floats, floor: float = -math.inf) -> tuple[float, Floats, Floats]:
        return self._peak.euler(theta.tolist())

    def _objective(self, theta: Floats, floor: float) -> tuple[float, Floats, Floats]:
        return self._peak.likelihood.derivatives(theta.tolist(), 2, floor, self._peak.space.free)

    def _point(self, theta: Floats, value: float, gradient: Floats, hessian: Floats) -> Point:
        """With one last step of Newton's, if that is short enough to take unseen."""
        space, step, tangent = self._space, np.zeros(len(theta)), np.eye(len(theta))[self._j]
        loose = space.free & (space.lower < theta) & (theta < space.upper) & (hessian.diagonal() < 0)
        scale = (-hessian.diagonal()[loose, None]) ** -0.5
        sides = np.column_stack([gradient, hessian[self._j]])[loose] * scale
        step[loose], tangent[loose] = (-scale * np.linalg.lstsq(hessian[loose][:, loose] * scale * scale.T, sides)[0]).T
        gain, sizes = float(step @ gradient) / 2, np.maximum(np.abs(theta), space.typical)
        if 0 < gain < 0.05 and np.all(np.abs(step) < 0.05 * sizes):
            theta, value = np.clip(space.bent(theta, step), space.lower, space.upper), value + gain
        return Point(theta, value, float(gradient @ tangent), tangent, float(-tangent @ hessian @ tangent))
