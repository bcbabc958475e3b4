"""The model: two formulas, and all that can be done with them."""

from __future__ import annotations

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from lamperti import catalogue
from lamperti.likelihood import Likelihood
from lamperti.loading import generate, load
from lamperti.methods import DEFAULT, choose
from lamperti.observations import Observations, observe
from lamperti.parameters import all_values, some_values
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.estimation import estimate
from lamperti.runtime.evaluation import each_step
from lamperti.spec import Interval, Spec, make_spec, read_spec
from lamperti.steps import read_steps

if TYPE_CHECKING:
    from lamperti.result import Fit

Repeated = Literal["error", "last"]


class Model:
    """The diffusion dX = drift dt + diffusion dW.

    The formulas are text or sympy expressions in the state `x`; every other name but `t` and `pi` is a
    parameter. `domain` is the open interval (lo, hi) of the state, inferred if it is left out. `bounds` maps
    parameters to closed intervals (lower, upper).
    """

    def __init__(
        self, drift: Any, diffusion: Any, *, domain: Any = None, bounds: Any = None, name: str | None = None
    ) -> None:
        self._spec = make_spec(drift, diffusion, domain, bounds, name)
        self._compiled = load(self._spec, DEFAULT)

    @classmethod
    def named(cls, name: str) -> Model:
        """A model of the catalogue, such as "cir"."""
        return cls._from_spec(catalogue.find(name).spec)

    @classmethod
    def from_file(cls, path: str | Path) -> Model:
        """From a TOML file with the keys drift and diffusion, and optionally name, domain and bounds."""
        spec = read_spec(path)
        try:
            return cls._from_spec(spec)
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from None

    @classmethod
    def _from_spec(cls, spec: Spec) -> Model:
        return cls(**{**asdict(spec), "bounds": dict(spec.bounds)})

    @property
    def name(self) -> str | None:
        return self._spec.name

    @property
    def drift(self) -> str:
        return self._spec.drift

    @property
    def diffusion(self) -> str:
        return self._spec.diffusion

    @property
    def parameters(self) -> tuple[str, ...]:
        """In order of first appearance, the drift first."""
        return self._compiled.parameters

    @property
    def domain(self) -> Interval:
        return self._compiled.domain

    @property
    def bounds(self) -> dict[str, Interval]:
        return dict(self._spec.bounds)

    def logpdf(
        self, x1: Any, x0: Any, dt: Any, params: Any, method: str = "auto", order: int | None = None
    ) -> float | Floats:
        """The log density of reaching x1 from x0 in time dt. The three broadcast."""
        theta, steps = all_values(self.parameters, params), read_steps(x1, x0, dt, self.domain)
        program = load(self._spec, choose(method, order)).density(equal_steps=not isinstance(steps.dt, np.ndarray))
        return steps.shaped(each_step(program, 0, theta, steps.x0, steps.x1, steps.dt)[0])

    def likelihood(
        self,
        data: Any,
        dt: Any = None,
        *,
        times: Any = None,
        method: str = "auto",
        order: int | None = None,
        repeated: Repeated = "error",
    ) -> Likelihood:
        """The log-likelihood of a series, given its first value, as a function of the parameters."""
        return Likelihood(self._spec, choose(method, order), self._observe(data, dt, times, repeated))

    def fit(
        self,
        data: Any,
        dt: Any = None,
        *,
        times: Any = None,
        start: Any = None,
        fixed: Any = None,
        method: str = "auto",
        order: int | None = None,
        repeated: Repeated = "error",
    ) -> Fit:
        """Maximum likelihood estimates.

        Time comes from `dt`, from `times` (one for each value), or from the dates of a Series. `start` and
        `fixed` map some or all parameters to values; starting values that are left out are found.
        """
        from lamperti.result import make_fit

        chosen, observed = choose(method, order), self._observe(data, dt, times, repeated)
        given, held = self._within_bounds(start, "start"), self._within_bounds(fixed, "fixed")
        if len(observed.values) <= len(self.parameters) - len(held):
            raise DataError(
                f"{len(observed.values) - 1} transitions cannot determine {len(self.parameters) - len(held)} "
                "parameters; give more data, or hold some with fixed="
            )
        climb = Likelihood(self._spec, chosen, observed)._climb
        result = estimate(self._compiled, observed.values, observed.dt, climb, given, held)
        return make_fit(self, chosen, observed, result, tuple(self.parameters[j] for j in sorted(held)))

    def source(self, method: str = "hermite", order: int | None = None) -> str:
        """The text of the model's numba module, as `lamperti compile` writes it."""
        return generate(self._spec, choose(method, order))

    def _observe(self, data: Any, dt: Any, times: Any, repeated: Repeated) -> Observations:
        observed = observe(data, dt, times, repeated)
        observed.require_inside(*self.domain)
        return observed

    def _within_bounds(self, params: Any, what: str) -> dict[int, float]:
        values = some_values(self.parameters, params, what)
        for j, value in values.items():
            lower, upper = self._compiled.lower[j], self._compiled.upper[j]
            if not (lower <= value <= upper and math.isfinite(value)):
                raise ModelError(
                    f"{what} sets {self.parameters[j]} to {value:g}; give a finite value in [{lower:g}, {upper:g}]"
                )
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_spec, (self._spec,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._spec == other._spec

    def __hash__(self) -> int:
        return hash(self._spec)

    def __repr__(self) -> str:
        bounds = f", bounds={self.bounds}" if self.bounds else ""
        return f"Model(drift={self.drift!r}, diffusion={self.diffusion!r}, domain={self.domain}{bounds})"
