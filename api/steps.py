"""Reads the arguments of a transition density, which broadcast against each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError
from lamperti.spec import Interval


@dataclass(frozen=True)
class Steps:
    """Flat arrays of one length, and the shape that results should take."""

    x0: Floats
    x1: Floats
    dt: float | Floats
    shape: tuple[int, ...]

    def shaped(self, result: Floats) -> float | Floats:
        return result.reshape(self.shape) if self.shape else float(result[0])


def read_steps(x1: Any, x0: Any, dt: Any, domain: Interval) -> Steps:
    """x1 may lie outside the domain, where a density is zero; x0 may not."""
    lo, hi = domain
    ends = _numbers("x1", x1, "a number", lambda least, _: not np.isnan(least))
    starts = _numbers("x0", x0, f"inside the domain ({lo:g}, {hi:g})", lambda least, most: lo < least and most < hi)
    times = _numbers("dt", dt, "positive and finite", lambda least, most: least > 0 and most < np.inf)
    try:
        shape = np.broadcast_shapes(ends.shape, starts.shape, times.shape)
    except ValueError:
        raise DataError(
            f"x1, x0 and dt have shapes {ends.shape}, {starts.shape} and {times.shape}, which do not broadcast"
        ) from None

    def flat(array: Floats) -> Floats:
        return (array if array.shape == shape else np.broadcast_to(array, shape)).ravel()

    return Steps(flat(starts), flat(ends), times.item() if times.size == 1 else flat(times), shape)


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
