"""The ends of the interval on which a model lives, and the way off one that reflects.

Sub-steps shrink with the distance to an end, so a path that can reach one would never get past it. There the
path jumps instead: to a point further out, in a random time that has the exact mean and variance of the passage.
Both are integrals of the speed and scale measures, tabulated here against the log of the distance. A jump takes
a small share of the time still to go, so the picture sharpens as an observation comes near.
"""

import math
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.graph import Number, Value
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.longrun.support import find_support
from lamperti.runtime.maths import exp, log, where
from lamperti.runtime.paths.kernel import Walk

_NEAREST = 1e-50  # to an end at zero; from there on, derivatives of the formulas overflow
_DIGITS = 1e-11  # the same for any other end, relative to it
_SPACING = 1 / 16  # in the log of the distance
_GROWTH = math.log(3)  # of the mean time from the end, in one jump
_SHARE = 0.1  # that time, for the point jumped to, over the time still to go
_STEEP, _ROUGH = 12.0, 0.005  # slope and second difference of the log speed density, beyond which a table stops


@dataclass(frozen=True)
class End:
    at: float
    side: int  # 1 if the interval lies above it, else -1
    nearest: float  # the least distance at which the formulas can be trusted


def finite_ends(process: Process, lowest: float, highest: float) -> list[End]:
    """Those of the interval that holds the two points, at which the model must be defined."""
    try:
        lo, hi = find_support(process, lowest).interval
    except ModelError:  # too many kinks or poles to list; a path that meets a true end among them will fail
        lo, hi = process.formulas.compiled.domain
    if highest >= hi:
        raise ModelError(f"the model is not defined all the way from {lowest:g} to {highest:g}; check x0")
    return [
        End(at, side, min(max(_DIGITS * abs(at), min(_NEAREST, _DIGITS * gap)), gap / 2))
        for at, side, gap in ((lo, 1, lowest - lo), (hi, -1, hi - highest))
        if math.isfinite(at)
    ]


@dataclass(frozen=True)
class Layer:
    """The rows of `table` are logs: of the mean time from the end to the target, of the target's distance, and
    of the shape and scale of the gamma law for the time to get there."""

    first: float  # the log distance of the first column
    table: Floats

    def numbers(self, offset: int) -> list[float]:
        return [self.first, self.table.shape[1], offset]


@np.errstate(all="ignore")
def layer_at(process: Process, end: End, width: float) -> Layer | None:
    """None unless noise can take a path to the end, and the path comes back. `width` is that of the interval."""
    start = math.log(end.nearest) - _SPACING
    if not np.diff(_profile(process, end, start + np.array([0.0, 1.0]))[1]) > 2e-3:
        return None
    logs = np.arange(start, math.log(min(width / 2, 1e50)), _SPACING)
    pull, pace = _profile(process, end, logs)
    rises = (pull[:-1] + pull[1:]) * (_SPACING / 2) + np.diff(pace) - _SPACING  # of the log speed density
    smooth = (np.abs(rises[1:]) < _STEEP * _SPACING) & (np.abs(np.diff(rises)) < _ROUGH)
    first = int(smooth.argmax())
    part = slice(first, first + int(np.append(smooth[first:], False).argmin()))
    if part.stop - first < 3 or rises[first] < 1e-3 * _SPACING:
        return None
    logs, speed = logs[part], np.cumsum(rises[part]) - rises[part]
    scale, mass = pace[part] - speed, _log_integral(speed)
    mean = _log_integral(scale + mass)
    variance = _log_integral(scale + _log_integral(scale + 2 * mass)) + math.log(2)

    count = np.count_nonzero(mean + _GROWTH < mean[-1])
    if count < 2:
        return None
    reached = mean[:count] + _GROWTH
    time = reached + math.log(-math.expm1(-_GROWTH))
    spread = np.interp(reached, mean, variance)
    spread += np.log(-np.expm1(variance[:count] - spread))
    table = np.array([reached, np.interp(reached, mean, logs), 2 * time - spread, spread - time])
    return Layer(float(logs[0]), table) if np.isfinite(table).all() else None


def _profile(process: Process, end: End, logs: Floats) -> tuple[Floats, Floats]:
    """At the distances d = exp(logs): 2 d mu/sigma**2, with mu counted inwards, and the log of 2 d**2/sigma**2."""
    x = end.at + end.side * np.exp(logs)
    (mu, sigma), distance = process.at(x, process.formulas.mu, process.formulas.sigma), np.abs(x - end.at)
    return 2 * end.side * mu * distance / sigma / sigma, math.log(2) + 2 * np.log(distance / sigma)


def _log_integral(logs: Floats) -> Floats:
    """From minus infinity, of a function whose log is linear between the nodes and before the first."""
    rises = np.diff(logs)
    cells = logs[:-1] + np.log(_SPACING * np.where(np.abs(rises) > 1e-9, np.expm1(rises) / rises, 1.0))
    integral: Floats = np.logaddexp.accumulate(np.append(logs[0] + np.log(_SPACING / rises[0]), cells))
    return integral


def jump(walk: Walk, distance: Value) -> tuple[Number, Number]:
    """The time that a jump takes, or 0 if none is due, and the distance that it ends at."""
    first, length, offset = walk.numbers(3)
    position = (log(distance) - first) / _SPACING
    reached, target, shape, scale = (exp(walk.lookup(position, length - 1, offset + k * length)) for k in range(4))
    due = where(position, where(length - 1 - position, _SHARE * walk.remaining - reached, 0.0), 0.0)
    return walk.rarely(due, scale * walk.gamma(shape) + 1e-300, 0.0), target
