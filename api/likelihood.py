"""The log-likelihood of one series, as a function of the parameters."""

from typing import Any

import numpy as np

from lamperti.loading import load
from lamperti.methods import Method
from lamperti.observations import Observations
from lamperti.parameters import all_values
from lamperti.runtime.arrays import Floats
from lamperti.runtime.evaluation import Total, each_step, unpack
from lamperti.runtime.newton import Optimum, Space, maximise
from lamperti.spec import Spec


class Likelihood:
    """Made by `Model.likelihood`. Outside the model's range the value is -inf and its derivatives are zero."""

    def __init__(self, spec: Spec, method: Method, data: Observations) -> None:
        self._spec, self._method, self._data = spec, method, data
        compiled = load(spec, method)
        self.parameters = compiled.parameters
        self.n_transitions = len(data.values) - 1
        self._program = compiled.density(equal_steps=not isinstance(data.dt, np.ndarray))
        self._total = Total(self._program, data.values, data.dt, compiled.coordinate)

    def __call__(self, params: Any) -> float:
        return self._total.value(all_values(self.parameters, params))

    def score(self, params: Any) -> Floats:
        """The gradient, of shape (p,)."""
        return self._total.derivatives(all_values(self.parameters, params), 1)[1]

    def hessian(self, params: Any) -> Floats:
        """The second derivatives, of shape (p, p)."""
        return self.derivatives(params)[2]

    def derivatives(self, params: Any) -> tuple[float, Floats, Floats]:
        """Value, score and Hessian, for the cost of the Hessian alone."""
        return self._total.derivatives(all_values(self.parameters, params))

    def per_step(self, params: Any, derivative: int = 0) -> Floats:
        """Each step's log density (n,), its score (n, p) for derivative=1, or its Hessian (n, p, p) for 2."""
        if derivative not in (0, 1, 2):
            raise ValueError(f"derivative must be 0, 1 or 2, not {derivative!r}")
        x, theta = self._data.values, all_values(self.parameters, params)
        outputs = each_step(self._program, derivative, theta, x[:-1], x[1:], self._data.dt)
        return np.moveaxis(unpack(outputs, len(theta))[derivative], -1, 0)

    def _climb(self, start: Floats, space: Space) -> Optimum:
        return maximise(lambda theta: self._total.derivatives(theta.tolist()), start, space)

    def __reduce__(self) -> tuple[Any, ...]:
        return Likelihood, (self._spec, self._method, self._data)

    def __repr__(self) -> str:
        return f"<Likelihood of {', '.join(self.parameters)}: {self.n_transitions:,} transitions, {self._method}>"
