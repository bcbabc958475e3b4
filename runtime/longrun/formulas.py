"""A model's drift and diffusion as graphs in x, and the same at given parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.derivatives import differentiate
from lamperti.runtime.kernels.graph import Tape, Value
from lamperti.runtime.tails.end import End


class Formulas:
    """Any function of x and the parameters can be built from these, with `maths` and `differentiate`."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled = compiled
        self.x, self.parameters = compiled.inputs.x0, compiled.inputs.parameters
        self.mu, self.sigma = compiled.coefficients(compiled.inputs)
        self.pull = 2 * self.mu / self.sigma / self.sigma
        self.log_slope = self.pull - 2 * self.slope(self.sigma) / self.sigma  # of the speed density

    def slope(self, value: Value) -> Value:
        """d/dx."""
        return differentiate([value], self.x)[0]


@lru_cache(maxsize=256)
def formulas_of(compiled: Compiled) -> Formulas:
    return Formulas(compiled)


@lru_cache(maxsize=1024)
def _tape(formulas: Formulas, outputs: tuple[Value, ...]) -> Tape:
    return Tape(outputs, (formulas.x, *formulas.parameters))


@dataclass(frozen=True)
class Process:
    """The model at given parameters."""

    formulas: Formulas
    theta: tuple[float, ...]

    @classmethod
    def new(cls, compiled: Compiled, theta: Sequence[float]) -> "Process":
        for name, value, lower, upper in zip(compiled.parameters, theta, compiled.lower, compiled.upper, strict=True):
            if not (lower <= value <= upper and math.isfinite(value)):
                raise ModelError(f"params sets {name} to {value:g}; give a finite value in [{lower:g}, {upper:g}]")
        return cls(formulas_of(compiled), tuple(map(float, theta)))

    def at(self, x: Floats, *functions: Value) -> Floats:
        """Their values, one after another along a new first axis."""
        result = np.empty((len(functions), *x.shape))
        for i, values in enumerate(_tape(self.formulas, functions)(x, *self.theta)):
            result[i] = values
        return result

    def end(self, point: float, side: int) -> End:
        formulas = self.formulas
        return End(formulas.x, formulas.sigma, formulas.pull, self._leaves, point, side)

    @cached_property
    def _leaves(self) -> dict[Value, float]:
        return dict(zip(self.formulas.parameters, self.theta, strict=True))
