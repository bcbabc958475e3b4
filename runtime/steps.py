"""Transitions, which are all that the runtime knows of the data: they may come from one series or from many."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.kernels.evaluation import tabulator
from lamperti.runtime.kernels.program import Program


@dataclass(frozen=True)
class Steps:
    x0: Floats
    x1: Floats
    dt: float | Floats
    grids: dict[object, Any] = field(default_factory=dict, init=False, repr=False)  # which all sums over them share

    @classmethod
    def along(cls, x: Floats, dt: float | Floats) -> "Steps":
        return cls(x[:-1], x[1:], dt)

    @property
    def count(self) -> int:
        return len(self.x0)

    @property
    def equal(self) -> bool:
        return not isinstance(self.dt, np.ndarray)

    @property
    def durations(self) -> Floats:
        return np.broadcast_to(self.dt, self.x0.shape)

    @property
    def arrays(self) -> tuple[Floats, ...]:
        """One for each column of a program."""
        return (self.x0, self.x1, self.dt) if isinstance(self.dt, np.ndarray) else (self.x0, self.x1)

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The lowest and the highest state."""
        return float(min(self.x0.min(), self.x1.min())), float(max(self.x0.max(), self.x1.max()))

    def take(self, which: np.ndarray | slice) -> "Steps":
        return Steps(self.x0[which], self.x1[which], self.dt[which] if isinstance(self.dt, np.ndarray) else self.dt)

    def run(self, program: Program, theta: Sequence[float], order: int = 0) -> Floats:
        """A program's outputs for each step, a row per output."""
        return self.runner(program, order)(theta)

    def runner(self, program: Program, order: int = 0) -> Callable[[Sequence[float]], Floats]:
        return tabulator(program, self.arrays, order, 0.0 if isinstance(self.dt, np.ndarray) else self.dt)
