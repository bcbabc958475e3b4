"""A generated module as the runtime uses it."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from lamperti.runtime import maths
from lamperti.runtime.arrays import Floats
from lamperti.runtime.kernels.graph import Number, Tape, Value
from lamperti.runtime.kernels.program import Inputs, Program

_P = TypeVar("_P", bound=Program)


class Compiled:
    """The facts and formulas in a generated module's namespace."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self.parameters: tuple[str, ...] = namespace["PARAMETERS"]
        self.domain: tuple[float, float] = namespace["DOMAIN"]
        self.method: str = namespace["DENSITY"]
        limits = [namespace["BOUNDS"].get(name, (-math.inf, math.inf)) for name in self.parameters]
        self.lower, self.upper = np.array(limits, dtype=float).reshape(-1, 2).T
        self._programs: dict[object, Any] = {}

    def formula(self, name: str) -> Callable[..., Any]:
        function: Callable[..., Any] = self._namespace[name]
        return function

    @property
    def closed(self) -> bool:
        """Whether the exact density is known in closed form."""
        return "closed_form" in self._namespace

    def uses(self, function: str) -> bool:
        return function in self._namespace

    def program(self, make: Callable[..., _P], *options: Hashable, equal_steps: bool = True) -> _P:
        """What `make(self, inputs, *options)` traces from this module; made once, with its kernels."""
        key = (make, options, equal_steps)
        if key not in self._programs:
            inputs = Inputs.new(len(self.parameters), equal_steps=equal_steps)
            self._programs.setdefault(key, make(self, inputs, *options))
        program: _P = self._programs[key]
        return program

    def density(self, name: str, *, equal_steps: bool, bounded: bool = True) -> Program:
        """A log density that is undefined outside the domain and, if `bounded`, outside the parameters' bounds."""
        return self.program(_density, name, bounded, equal_steps=equal_steps)

    def log_density(self, name: str, inputs: Inputs, *, bounded: bool = True) -> Value:
        value = self.formula(name)(inputs.x0, inputs.x1, inputs.dt, inputs.s, *inputs.parameters)
        check: Number = 0.0
        for parameter, lower, upper in zip(inputs.parameters, self.lower, self.upper, strict=True):
            check = check + (parameter - parameter)  # NaN for a parameter that is not finite, used or not
            for excess in (-parameter + float(lower), parameter - float(upper)) if bounded else ():
                check = maths.where(excess, math.nan, check)
        return inputs.dt.graph.apply("add", value, check)

    def coefficients(self, inputs: Inputs) -> list[Value]:
        """The drift and the diffusion at the start of the step."""
        return list(map(inputs.x0.graph.constant, self.formula("coefficients")(inputs.x0, *inputs.parameters)))

    def coordinate(self, x: Floats) -> Floats:
        """z, which maps the domain onto the line."""
        return self._on_numpy("coordinate", x)

    def state(self, z: Floats) -> Floats:
        return self._on_numpy("state", z)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The range of z in which x is far enough from the domain's ends for the formulas to keep their digits."""
        lo, hi = self.domain
        near = [end + side * (1e-9 * min(abs(end), 1e5 * (hi - lo)) or 1e-100) for side, end in ((1, lo), (-1, hi))]
        lowest, highest = self.coordinate(np.where(np.isfinite([lo, hi]), near, [-1e100, 1e100]))
        return float(lowest), float(highest)

    @cached_property
    def inputs(self) -> Inputs:
        """For formulas that are run on NumPy and never compiled."""
        return Inputs.new(len(self.parameters), equal_steps=True)

    def _on_numpy(self, name: str, argument: Floats) -> Floats:
        result: Floats = self._tapes[name](argument)[0]
        return result

    @cached_property
    def _tapes(self) -> dict[str, Tape]:
        x, parameters = self.inputs.x0, self.inputs.parameters
        return {name: Tape([self.formula(name)(x, *parameters)], [x]) for name in ("coordinate", "state")}


def _density(compiled: Compiled, inputs: Inputs, name: str, bounded: bool) -> Program:
    value = compiled.log_density(name, inputs, bounded=bounded)
    if not value.phase:  # an integral along the step is undefined outside the domain by itself
        for side, end in zip((1, -1), compiled.domain, strict=True):
            if math.isfinite(end):
                value = inputs.dt.graph.constant(maths.require(side * (inputs.x1 - end), value))
    return Program(inputs, value)
