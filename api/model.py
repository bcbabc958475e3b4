"""The model: two formulas, and all that can be done with them."""

from __future__ import annotations

import math
from dataclasses import asdict, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti import catalogue
from lamperti.arguments.parameters import all_values, some_values
from lamperti.arguments.steps import read_steps
from lamperti.data.observations import Repeated
from lamperti.deferred import Deferred
from lamperti.estimators import law_in_place_of, means, poles, read_design
from lamperti.likelihood import Likelihood
from lamperti.loading import generate, load
from lamperti.methods import DEFAULT, choose
from lamperti.routing import density_for, integrated_density
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.steps import Steps
from lamperti.runtime.transition import distribution
from lamperti.spec import Interval, Spec, make_spec, read_spec, require_no_misnomer

if TYPE_CHECKING:
    from lamperti.result import Fit
    from lamperti.studies.rolling import rolling
    from lamperti.studies.simulation import simulate
    from lamperti.studies.study import study
    from lamperti.symbolic.workbench import Workbench
    from lamperti.theory.asymptotics import Asymptotics
    from lamperti.theory.effects import sampling_effects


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
        self, x1: Any, x0: Any, dt: Any, params: Any, method: str = "auto", order: int | None = None, **simulation: int
    ) -> Any:
        """The log density of reaching x1 from x0 in time dt. The three broadcast.

        If `dt` is a law of `lp.sampling`, the density is averaged over it: that of IOML.

        Here and below, `simulation` is `paths`, `substeps` and `seed`, for the methods "bridge" and "pedersen".
        """
        law = law_in_place_of(dt)
        steps, shaped = read_steps(x1, x0, dt if law is None else 1.0, self.domain)
        chosen, theta = choose(method, order, **simulation), all_values(self.parameters, params)
        if law is None:
            result = density_for(self._spec, chosen).evaluate(theta, steps)
        else:
            steps = replace(steps, dt=means(law, steps.x0))
            result = integrated_density(self._spec, chosen, law).evaluate(theta, steps)
            result.values[poles(law, steps.x0, steps.x1) & (result.values > -np.inf)] = np.inf
        if not chosen.approximate and (step := result.first_unknown()) is not None:
            raise ModelError(
                f"the exact density from {steps.x0[step]:g} to {steps.x1[step]:g} is out of reach: the step covers "
                "too many standard deviations; check the parameters and their units, or name an approximate method"
            )
        return shaped(result.values)

    def cdf(self, x1: Any, x0: Any, dt: Any, params: Any) -> Any:
        """The probability of being at or below x1, a time dt after x0."""
        steps, shaped = read_steps(x1, x0, dt, self.domain)
        return shaped(distribution.cdf(self._compiled, self._in_range(params, steps), steps))

    def quantile(self, q: Any, x0: Any, dt: Any, params: Any) -> Any:
        """The inverse of `cdf`."""
        steps, shaped = read_steps(q, x0, dt, self.domain, "q")
        if np.any((steps.x1 < 0) | (steps.x1 > 1)):
            raise DataError("q must be a probability, from 0 to 1")
        theta = self._in_range(params, steps)
        return shaped(distribution.quantile(self._compiled, theta, steps.x1, steps.x0, steps.durations))

    def moment(self, k: int, x0: Any, dt: Any, params: Any, *, central: bool = False) -> Any:
        """E[X**k], a time dt after x0; if `central`, of X less its mean. It is infinite if the tail is too heavy."""
        if not isinstance(k, Integral) or not 1 <= k <= 12:
            raise ModelError(f"k must be a whole number from 1 to 12, not {k!r}")
        steps, shaped = read_steps(x0, x0, dt, self.domain, "x0")
        theta, density = self._in_range(params, steps), density_for(self._spec, DEFAULT)
        return shaped(
            distribution.moment(self._compiled, density, theta, k, steps.x0, steps.durations, central=central)
        )

    def mean(self, x0: Any, dt: Any, params: Any) -> Any:
        return self.moment(1, x0, dt, params)

    def variance(self, x0: Any, dt: Any, params: Any) -> Any:
        return self.moment(2, x0, dt, params, central=True)

    def likelihood(
        self,
        data: Any,
        dt: Any = None,
        *,
        times: Any = None,
        estimator: str = "fiml",
        sampling: Any = None,
        method: str = "auto",
        order: int | None = None,
        repeated: Repeated = "error",
        **simulation: int,
    ) -> Likelihood:
        """The log-likelihood of a series, given its first value, as a function of the parameters."""
        chosen = choose(method, order, **simulation)
        return Likelihood(self._spec, chosen, read_design(data, dt, times, repeated, estimator, sampling, self.domain))

    def fit(
        self,
        data: Any,
        dt: Any = None,
        *,
        times: Any = None,
        estimator: str = "fiml",
        sampling: Any = None,
        start: Any = None,
        fixed: Any = None,
        method: str = "auto",
        order: int | None = None,
        repeated: Repeated = "error",
        **simulation: int,
    ) -> Fit:
        """Maximum likelihood estimates.

        Time comes from `dt`, from `times` (one for each value), or from the dates of a Series. `start` and
        `fixed` map some or all parameters to values; starting values that are left out are found.

        The `estimator` "fiml" uses the times. "ioml" integrates them out by their law, `sampling`, and "pfml" takes
        each interval to be that law's mean. These two need the law or the times, whose own law is the default.
        """
        from lamperti.result import make_fit

        chosen = choose(method, order, **simulation)
        design = read_design(data, dt, times, repeated, estimator, sampling, self.domain)
        given, held = self._within_bounds(start, "start"), self._within_bounds(fixed, "fixed")
        transitions, free = design.data.n_transitions, len(self.parameters) - len(held)
        if transitions < free:
            raise DataError(
                f"{transitions} transitions cannot determine {free} parameters; "
                "give more data, or hold some with fixed="
            )
        likelihood = Likelihood(self._spec, chosen, design)
        fit = make_fit(
            self, likelihood, likelihood._estimate(given, held), tuple(self.parameters[j] for j in sorted(held))
        )
        if fit.not_identified:
            require_no_misnomer(self._spec, fit.not_identified)
        return fit.robust() if fit.estimator == "pfml" and fit.converged else fit

    if TYPE_CHECKING:
        simulate, study, rolling, sampling_effects = simulate, study, rolling, sampling_effects
    else:
        simulate = Deferred("studies.simulation")
        study = Deferred("studies.study")
        rolling = Deferred("studies.rolling")
        sampling_effects = Deferred("theory.effects")

    def asymptotics(self, params: Any) -> Asymptotics:
        """Recurrence, the stationary law, and the estimates' rates and limit laws."""
        from lamperti.theory.asymptotics import Asymptotics

        return Asymptotics(self, params)

    @cached_property
    def symbolic(self) -> Workbench:
        """The papers' objects for this model, as sympy expressions."""
        from lamperti.symbolic.workbench import Workbench

        return Workbench(self.drift, self.diffusion, domain=self.domain)

    def source(self, method: str = "hermite", order: int | None = None) -> str:
        """The text of the model's numba module, as `lamperti compile` writes it."""
        chosen = choose(method, order)
        if chosen.simulated or chosen.name == "auto":
            raise ModelError(f"{chosen.name} is a procedure, not a formula; compile a method such as hermite")
        return generate(self._spec, chosen)

    def _in_range(self, params: Any, steps: Steps) -> list[float]:
        theta = all_values(self.parameters, params)
        if np.isinf(self.logpdf(steps.x0, steps.x0, 1e-9, theta, "euler")).any():
            raise ModelError("the parameters are outside the model's range: check their bounds, and that sigma(x0) > 0")
        return theta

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
