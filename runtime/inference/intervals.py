"""An interval from a test: the values around the estimate that it does not reject."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

from lamperti.runtime.arrays import Floats
from lamperti.runtime.inference.profile import Profile

_FAR = 1e4  # standard errors; an interval that reaches so far is unbounded
_LEVEL = 0.15  # so is one whose root gains less than this share of what it lacks, for each factor e of distance
_STRIDE = 4.0  # from one trial's distance to the next, at most
_HALVINGS = 10  # in search of a rejected value that a stride has passed over


@dataclass(frozen=True)
class Critical:
    """The critical value of the root, as a function of the restricted estimates. `rough` is the cheaper."""

    level: float
    rough: Callable[[Floats], float]
    fine: Callable[[Floats], float]
    tolerance: float  # about the Monte Carlo error of `rough`


@dataclass(frozen=True)
class _Trial:
    distance: float  # from the estimate
    root: float
    slope: float  # of the root, in the distance
    critical: float


def interval_end(profile: Profile, bound: float, critical: Critical) -> float:
    """The first value on the way to `bound` at which the root reaches its critical value.

    Newton's method, within a bracket once there is one. The critical value is costly but changes slowly, so it is
    not asked for where the verdict is plain.
    """
    normal, estimate = NormalDist().inv_cdf((1 + critical.level) / 2), profile.estimate
    side, room = math.copysign(1, bound - estimate), abs(bound - estimate)

    def value(distance: float) -> float:
        return bound if distance >= room else estimate + side * distance

    inner = trial = _Trial(0.0, 0.0, 1 / profile.scale, normal)  # the furthest that is known to be inside
    outer, distance, halvings = math.inf, min(normal * profile.scale, room), 0
    hump: _Trial | None = None
    simulated: _Trial | None = None
    for _ in range(60 if room else 0):
        point = profile.at(value(distance))
        root = profile.root(point)
        trial = _Trial(distance, root, -side * point.slope / root if root else 0.0, trial.critical)
        slope = trial.slope
        if 0.75 * normal < root < 1.5 * normal + 1.5:
            trial = replace(trial, critical=critical.rough(point.theta))
            if simulated is not None and simulated.distance != distance:
                change = (trial.critical - simulated.critical) / (distance - simulated.distance)
                slope -= min(max(change, -abs(slope)), 0.8 * abs(slope))
            simulated = trial
        gap = root - trial.critical
        if abs(gap) < min(critical.tolerance, 0.05 * distance * slope):
            move = (critical.fine(point.theta) - root) / slope
            if abs(move) < 0.1 * distance or critical.rough is critical.fine:
                return value(distance + move)
            return interval_end(profile, bound, replace(critical, rough=critical.fine))

        if gap > 0:
            outer, hump = distance, None
        elif trial.slope < 0 < inner.slope and halvings < _HALVINGS and outer == math.inf:
            hump = trial  # the profile has turned back: it may have been rejected on the way
        else:
            inner = trial
        if hump is not None:
            halvings, width = halvings + 1, hump.distance - inner.distance
            if halvings < _HALVINGS and inner.root + inner.slope * width > min(inner.critical, hump.critical):
                distance = inner.distance + width / 2
                continue
            inner, hump = hump, None

        proposal = distance - gap / slope if slope > 0 else math.inf
        level = abs(inner.slope) * inner.distance < _LEVEL * (inner.critical - inner.root) and outer == math.inf
        if inner.distance >= min(room, (_STRIDE**2 if level else _FAR) * profile.scale):
            return bound
        if outer == math.inf:
            distance = min(proposal if inner is trial else math.inf, _STRIDE * inner.distance, room)
        elif outer - inner.distance < 1e-4 * outer:
            # The model ends here. If that is at zero, as for a K in log(K), say so exactly.
            return 0.0 if value(inner.distance) * value(outer) <= 0 else value(inner.distance)
        else:
            inside = inner.distance < proposal < outer and abs(proposal - distance) < 0.8 * (outer - inner.distance)
            distance = proposal if inside else (inner.distance + outer) / 2
    return value(inner.distance)
