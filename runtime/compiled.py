"""A generated module as the runtime uses it."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from lamperti.runtime import maths
from lamperti.runtime.arrays import Floats
from lamperti.runtime.graph import Number, Value, evaluate
from lamperti.runtime.program import Inputs, Program


class Compiled:
    """The facts and formulas in a generated module's namespace."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self.parameters: tuple[str, ...] = namespace["PARAMETERS"]
        self.domain: tuple[float, float] = namespace["DOMAIN"]
        self.method: str = namespace["METHOD"]
        limits = [namespace["BOUNDS"].get(name, (-math.inf, math.inf)) for name in self.parameters]
        self.lower, self.upper = np.array(limits, dtype=float).reshape(-1, 2).T
        self._programs: dict[object, Program] = {}

    def formula(self, name: str) -> Callable[..., Any]:
        function: Callable[..., Any] = self._namespace[name.replace("-", "_")]
        return function

    def program(self, make: Callable[["Compiled", Inputs], Program], *, equal_steps: bool) -> Program:
        """What `make` traces from this module; made once, with its kernels."""
        if (make, equal_steps) not in self._programs:
            inputs = Inputs.new(len(self.parameters), equal_steps=equal_steps)
            self._programs.setdefault((make, equal_steps), make(self, inputs))
        return self._programs[make, equal_steps]

    def density(self, *, equal_steps: bool) -> Program:
        return self.program(_density, equal_steps=equal_steps)

    def log_density(self, method: str, inputs: Inputs) -> Value:
        """Undefined outside the parameters' bounds."""
        value = self.formula(method)(inputs.x0, inputs.x1, inputs.dt, inputs.s, *inputs.parameters)
        check: Number = 0.0
        for parameter, lower, upper in zip(inputs.parameters, self.lower, self.upper, strict=True):
            check = check + parameter - parameter  # NaN for a parameter that is not finite, used or not
            for excess in (-parameter + float(lower), parameter - float(upper)):
                check = maths.where(excess, math.nan, check)
        return inputs.dt.graph.apply("add", value, check)

    def coefficients(self, inputs: Inputs) -> list[Value]:
        """The drift and the diffusion at the start of the step."""
        return list(map(inputs.x0.graph.constant, self.formula("coefficients")(inputs.x0, *inputs.parameters)))

    def coordinate(self, x: Floats) -> Floats:
        inputs = self.inputs
        z: Floats = evaluate([self.formula("coordinate")(inputs.x0, *inputs.parameters)], {inputs.x0: x})[0]
        return z

    @cached_property
    def inputs(self) -> Inputs:
        """For formulas that are run on NumPy and never compiled."""
        return Inputs.new(len(self.parameters), equal_steps=True)


def _density(compiled: Compiled, inputs: Inputs) -> Program:
    value = compiled.log_density(compiled.method, inputs)
    if not value.phase:  # an integral along the step is undefined outside the domain by itself
        for side, end in zip((1, -1), compiled.domain, strict=True):
            if math.isfinite(end):
                value = inputs.dt.graph.constant(maths.require(side * (inputs.x1 - end), value))
    return Program(inputs, value)
