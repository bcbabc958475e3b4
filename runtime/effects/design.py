"""The question that both routes answer, and their answer."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.errors import ModelError
from lamperti.runtime.integrated.intervals import Atoms

_CONDITION = 1e13


class Intervals(Protocol):
    """A law of the intervals, as `lamperti.sampling` has them."""

    depends_on_state: bool

    @property
    def atoms(self) -> Atoms: ...
    def __hash__(self) -> int: ...
    def mean_at(self, x: Any) -> Any: ...
    def scaled(self, mean: float) -> "Intervals": ...
    def moment(self, k: float) -> float: ...
    def constant(self, n: int, *powers: int) -> float: ...


@dataclass(frozen=True)
class Design:
    compiled: Compiled
    theta: tuple[float, ...]
    estimated: tuple[int, ...]
    law: Intervals
    assumed: float | None = None  # the interval that PFML takes for all, if not the mean one

    def mean_at(self, x: Floats) -> Floats:
        """The mean interval from each state; of length 1 if it is the same everywhere."""
        return np.atleast_1d(self.law.mean_at(x if self.law.depends_on_state else 0.0))


@dataclass(frozen=True)
class Moments:
    """`cov` is of sqrt(T) times the estimate less its limit. The information is of one step; PFML has none."""

    mean_interval: float
    bias: Floats
    cov: Floats
    information: Floats | None = None
    error: float = 0.0  # of the covariance, as `relative` measures it
    bias_error: Floats | float = 0.0


def relative(change: Floats, cov: Floats) -> float:
    """The largest entry of the change, in units of the two standard deviations that it belongs to."""
    scale = np.sqrt(np.abs(cov.diagonal()))
    return float(np.max(np.abs(change) / np.where(change == 0, 1, np.outer(scale, scale))))


def inverse(matrix: Floats) -> Floats:
    """Of an information or the like, whatever the units of its rows."""
    scale = np.sqrt(np.abs(np.outer(matrix.diagonal(), matrix.diagonal())))
    if not (np.isfinite(matrix).all() and scale.all() and np.linalg.cond(matrix / scale) < _CONDITION):
        raise ModelError(
            "the estimated parameters are not identified at these values and intervals: their information is "
            "singular; estimate fewer of them, or sample more often"
        )
    result: Floats = np.linalg.inv(matrix / scale) / scale
    return result
