"""Reads the arguments of a transition density, which broadcast against each other."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError
from lamperti.runtime.steps import Steps
from lamperti.spec import Interval


def read_steps(x1: Any, x0: Any, dt: Any, domain: Interval, name: str = "x1") -> tuple[Steps, Callable[[Floats], Any]]:
    """Flat steps, and a function that gives results their shape. x1 may lie outside the domain; x0 may not."""
    lo, hi = domain
    ends = _numbers(name, x1, "a number", lambda least, _: not math.isnan(least))
    starts = _numbers("x0", x0, f"inside the domain ({lo:g}, {hi:g})", lambda least, most: lo < least and most < hi)
    times = _numbers("dt", dt, "positive and finite", lambda least, most: least > 0 and most < np.inf)
    try:
        shape = np.broadcast(ends, starts, times).shape
    except ValueError:
        raise DataError(
            f"{name}, x0 and dt have shapes {ends.shape}, {starts.shape} and {times.shape}, which do not broadcast"
        ) from None

    def flat(array: Floats) -> Floats:
        return (array if array.shape == shape else np.broadcast_to(array, shape)).ravel()

    steps = Steps(flat(starts), flat(ends), times.item() if times.size == 1 else flat(times))
    return steps, lambda result: result.reshape(shape) if shape else float(result[0])


def _numbers(name: str, given: Any, expected: str, acceptable: Callable[[float, float], bool]) -> Floats:
    try:
        array = np.asarray(given)
        if array.dtype.kind not in "fiuO":
            raise TypeError
        numbers: Floats = array.astype(float, copy=False)
    except (TypeError, ValueError):
        raise DataError(f"{name} must be a real number or an array of them") from None
    if numbers.size:
        least, most = (numbers.item(),) * 2 if numbers.size == 1 else (numbers.min(), numbers.max())
        if not acceptable(least, most):
            raise DataError(f"{name} must be {expected}, but holds {most if acceptable(least, least) else least:g}")
    return numbers
