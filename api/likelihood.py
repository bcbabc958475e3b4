"""The log-likelihood of one series, as a function of the parameters."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from lamperti.arguments.parameters import all_values
from lamperti.estimators import Design
from lamperti.loading import load
from lamperti.methods import DEFAULT, Method
from lamperti.routing import density_for, integrated_density
from lamperti.runtime.arrays import Floats
from lamperti.runtime.fitting.estimation import Estimate, estimate
from lamperti.runtime.likelihood import SeriesLikelihood
from lamperti.spec import Spec


class Likelihood:
    """Made by `Model.likelihood`. Outside the model's range the value is -inf and its derivatives are zero.

    `estimator` is "fiml", "ioml" or "pfml". `sampling` is the law of the intervals; for FIML, None if none was given.
    """

    def __init__(self, spec: Spec, method: Method, design: Design) -> None:
        self._spec, self._method, self._design, self._data = spec, method, design, design.data
        self._compiled = load(spec, DEFAULT)
        self.parameters = self._compiled.parameters
        self.estimator, self.sampling = design.estimator, design.sampling
        self.n_transitions = self._data.n_transitions
        if self.estimator == "ioml" and self.sampling is not None:
            density = integrated_density(spec, method, self.sampling, self.n_transitions)
        else:
            density = density_for(spec, method, self.n_transitions)
        self._series = SeriesLikelihood(self._compiled, density, self._data.steps)

    def __call__(self, params: Any) -> float:
        return self._series.value(all_values(self.parameters, params))

    def score(self, params: Any) -> Floats:
        """The gradient, of shape (p,)."""
        return self._series.derivatives(all_values(self.parameters, params), 1)[1]

    def hessian(self, params: Any) -> Floats:
        """The second derivatives, of shape (p, p)."""
        return self.derivatives(params)[2]

    def derivatives(self, params: Any) -> tuple[float, Floats, Floats]:
        """Value, score and Hessian, for the cost of the Hessian alone."""
        return self._series.derivatives(all_values(self.parameters, params))

    def per_step(self, params: Any, derivative: int = 0) -> Floats:
        """Each step's log density (n,), its score (n, p) for derivative=1, or its Hessian (n, p, p) for 2."""
        if derivative not in (0, 1, 2):
            raise ValueError(f"derivative must be 0, 1 or 2, not {derivative!r}")
        return np.moveaxis(self._series.per_step(all_values(self.parameters, params), derivative), -1, 0)

    def error(self, params: Any) -> float:
        """How far the value is from the exact log-likelihood.

        For "auto" and "exact" this is an estimate, for a simulated density its Monte Carlo standard error,
        and for any other the difference from "auto".
        """
        if self._method.approximate and not self._method.simulated:
            return abs(self(params) - self._exact(params))
        accuracy = self._series.accuracy(all_values(self.parameters, params))
        return math.sqrt(accuracy.squared_errors) if self._method.simulated else accuracy.errors

    def n_rerouted(self, params: Any) -> int:
        """How many steps are taken from the series and given to the exact density."""
        return self._series.rerouted(all_values(self.parameters, params))

    def _estimate(self, start: Mapping[int, float], fixed: Mapping[int, float]) -> Estimate:
        """The maximum, as `Model.fit` needs it. Both arguments map positions of parameters to values."""
        return estimate(self._compiled, self._data.steps, self._series, start, fixed, local=self._method.approximate)

    @cached_property
    def _exact(self) -> "Likelihood":
        return Likelihood(self._spec, DEFAULT, self._design)

    def __reduce__(self) -> tuple[Any, ...]:
        return Likelihood, (self._spec, self._method, self._design)

    def __repr__(self) -> str:
        kind = "" if self.estimator == "fiml" else f"{self.estimator.upper()} "
        return f"<{kind}Likelihood of {', '.join(self.parameters)}: {self.n_transitions:,} transitions, {self._method}>"
