"""The interval on which a model lives at given parameters: its domain, or less where an end moves with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.errors import ModelError
from lamperti.runtime.graph import STEP, Value, evaluate, ordered

_NEAREST = 1e-50  # to an end at zero; from there on, derivatives of the formulas overflow
_DIGITS = 1e-11  # the same for any other end, relative to it
_OFFSETS = np.exp(np.arange(-115, 115, 0.125))


@dataclass(frozen=True)
class End:
    at: float
    side: int  # 1 if the interval lies above it, else -1
    nearest: float  # the least distance at which the formulas can be trusted


def coefficients_at(compiled: Compiled, theta: Sequence[float], x: Floats) -> tuple[Floats, Floats]:
    mu, sigma = on_numpy(compiled, compiled.coefficients(compiled.inputs), theta, x)
    return mu, sigma


def on_numpy(compiled: Compiled, outputs: list[Value], theta: Sequence[float], x: Floats) -> Floats:
    """A row for each output, which is traced on the model's own inputs."""
    inputs, rows = compiled.inputs, np.empty((len(outputs), *x.shape))
    given = {inputs.x0: x, **dict(zip(inputs.parameters, map(np.float64, theta), strict=True))}
    for k, values in enumerate(evaluate(outputs, given)):
        rows[k] = values
    return rows


def finite_ends(compiled: Compiled, theta: Sequence[float], lowest: float, highest: float) -> list[End]:
    """Those of the interval that holds the two points, at which the model must be defined."""
    ends = []
    for side, at, start in zip((1, -1), compiled.domain, (highest, lowest), strict=True):
        size = abs(at)
        if _poles(compiled) is not None and (edge := _edge(compiled, theta, start, at)) is not None:
            at, size = edge, max(abs(edge), 1e-4 * abs(edge - start))
        gap = side * ((lowest if side > 0 else highest) - at)
        if gap <= 0:
            raise ModelError(f"the model is not defined all the way from {lowest:g} to {highest:g}; check x0")
        if math.isfinite(at):
            ends.append(End(at, side, min(max(_DIGITS * size, min(_NEAREST, gap * _DIGITS)), gap / 2)))
    return ends


@lru_cache(maxsize=256)
def _poles(compiled: Compiled) -> list[Value] | None:
    """What the formulas divide by; None if no end can move, for want of a sum where it would matter."""
    mu, sigma = compiled.coefficients(compiled.inputs)
    calls = [v for v in ordered([mu, sigma]) if v.op in ("reciprocal", "sqrt", "log", "log1p", "asin", "acos")]
    shifts = ("add", "subtract", "log1p", "asin", "acos", "sin", "cos")
    if not any(v.op in shifts and v.varies & STEP for v in ordered([sigma, *calls])):
        return None
    return [call.args[0] for call in calls if call.op == "reciprocal"]


def _edge(compiled: Compiled, theta: Sequence[float], start: float, end: float) -> float | None:
    """The first point on the way to the end at which a formula is undefined, or sigma or a divisor changes sign."""
    outputs = [*compiled.coefficients(compiled.inputs), *(_poles(compiled) or [])]

    def beyond(x: Floats) -> Flags:
        rows = on_numpy(compiled, outputs, theta, np.append(start, x))
        found: Flags = np.isnan(rows[:2]).any(axis=0) | (np.sign(rows[1:]) * np.sign(rows[1:, :1]) < 0).any(axis=0)
        return found[1:]

    away = start + math.copysign(1, end - start) * np.append(0, _OFFSETS)
    if math.isfinite(end):
        away = start + (end - start) * np.append(0, 1 / (1 + 1 / _OFFSETS[_OFFSETS < 1e10]))
    with np.errstate(all="ignore"):
        overflow = np.logical_or.accumulate(np.isinf(on_numpy(compiled, outputs, theta, away)).any(axis=0))
        if not (found := beyond(away) & ~overflow).any():
            return None
        for _ in range(8):
            first = max(int(found.argmax()), 1)
            away = np.linspace(away[first - 1], away[first], 129)
            found = np.append(beyond(away[:-1]), True)
    return float(away[found.argmax()])
