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
_NEAR, _BESIDE = 1.5, 0.05  # standard errors: from an end to a special value, and from that to the next one tried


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


def outer_end(profile: Profile, bound: float, critical: Critical, accepts: Callable[[float], bool]) -> float:
    """As `interval_end`, but it goes on from zero or the bound, if that lies near and the test accepts it.

    The critical value jumps there. At kappa = 0 in kappa*(mu - x) it is Dickey and Fuller's, and just beside it the
    smaller one of a random walk with drift.
    """
    end, side = interval_end(profile, bound, critical), math.copysign(1, bound - profile.estimate)
    for special in dict.fromkeys([0.0, bound]):
        if 0 < side * (special - end) < _NEAR * profile.scale and side * (bound - special) >= 0 and accepts(special):
            end, beside = special, special + side * _BESIDE * profile.scale
            if side * (bound - beside) > 0 and accepts(beside):
                further = interval_end(profile, bound, critical, abs(beside - profile.estimate))
                end = side * max(side * beside, side * further)
    return end


def interval_end(profile: Profile, bound: float, critical: Critical, start: float = 0.0) -> float:
    """The first value on the way to `bound`, beyond the distance `start`, at which the root reaches its critical value.

    Newton's method, within a bracket once there is one. The critical value is costly but changes slowly, so it is
    not asked for where the verdict is plain.
    """
    normal, estimate = NormalDist().inv_cdf((1 + critical.level) / 2), profile.estimate
    side, room = math.copysign(1, bound - estimate), abs(bound - estimate)

    def value(distance: float) -> float:
        return bound if distance >= room else estimate + side * distance

    inner = trial = _Trial(start, start / profile.scale, 1 / profile.scale, normal)  # the furthest known inside
    outer, distance, halvings = math.inf, min(max(normal * profile.scale, 1.1 * start), room), 0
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
            return interval_end(profile, bound, replace(critical, rough=critical.fine), start)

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
