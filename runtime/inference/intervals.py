"""An interval from a test: the values around the estimate that it does not reject."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

from lamperti.runtime.arrays import Floats
from lamperti.runtime.inference.profile import Profile

_FAR = 1e4  # standard errors; an interval that reaches so far is unbounded
_STRIDE = 4.0  # from one trial's distance to the next, at most
_HUMP = 10  # halvings in search of a rejected value that a stride has passed over


@dataclass(frozen=True)
class _Trial:
    distance: float  # from the estimate
    root: float
    slope: float  # of the root, in the distance
    critical: float


def interval_end(
    profile: Profile,
    j: int,
    bound: float,
    scale: float,
    level: float,
    critical: Callable[[Floats], float],
    tolerance: float,
) -> float:
    """The first value on the way to `bound` at which the root reaches its critical value, to within `tolerance`.

    That value is a function of the restricted estimates. It is costly but changes slowly, so it is not asked for
    where the verdict is plain. `scale` is about a standard error.
    """
    estimate, normal = float(profile.top.theta[j]), NormalDist().inv_cdf((1 + level) / 2)
    side, room = math.copysign(1, bound - estimate), abs(bound - estimate)

    def value(distance: float) -> float:
        return bound if distance >= room else estimate + side * distance

    def attempt(distance: float, guess: float) -> tuple[_Trial, bool]:
        point = profile.at(value(distance))
        root = profile.root(point)
        near = 0.75 * normal < root < 1.5 * normal + 1.5
        slope = -side * point.slope / root if root else 0.0
        return _Trial(distance, root, slope, critical(point.theta) if near else guess), near

    inner, outer, hump, halvings = _Trial(0.0, 0.0, 1 / scale, normal), math.inf, None, 0
    trial, known, distance = inner, None, min(normal * scale, room)
    for _ in range(60 if room else 0):
        trial, simulated = attempt(distance, trial.critical)
        gap, slope = trial.root - trial.critical, trial.slope
        if simulated and known is not None and known.distance != distance:
            drift = (trial.critical - known.critical) / (distance - known.distance)
            slope -= min(max(drift, -abs(slope)), 0.8 * abs(slope))
        known = trial if simulated else known
        proposal = distance - gap / slope if slope > 0 else math.inf
        if abs(gap) < tolerance and abs(proposal - distance) < 0.05 * distance:
            return value(proposal)

        if gap > 0:
            outer, hump = distance, None
        elif trial.slope < 0 < inner.slope and halvings < _HUMP and outer == math.inf:
            hump = trial  # the profile has turned: it may have been rejected on the way
        else:
            inner = trial
        if hump is not None:
            halvings += 1
            low = inner.root + inner.slope * (hump.distance - inner.distance) < 0.75 * normal
            if halvings < _HUMP and not low and abs(trial.slope) * (hump.distance - inner.distance) > 0.2 * -gap:
                distance = (inner.distance + hump.distance) / 2
                continue
            inner, hump = hump, None
        if inner.distance >= min(room, _FAR * scale):
            return bound
        if outer == math.inf:
            onward = inner is trial and proposal > inner.distance
            distance = min(proposal if onward else math.inf, _STRIDE * inner.distance, room)
        elif outer - inner.distance < 1e-4 * outer:
            break
        else:
            inside = inner.distance < proposal < outer and abs(proposal - distance) < 0.8 * (outer - inner.distance)
            distance = proposal if inside else (inner.distance + outer) / 2
    return value(inner.distance)
