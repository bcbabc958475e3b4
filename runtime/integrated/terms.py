"""The log series in the form that can be averaged over the interval, and the error of such an average."""

from collections.abc import Sequence
from dataclasses import dataclass

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import next_terms
from lamperti.runtime.kernels.graph import Number, Value
from lamperti.runtime.kernels.program import Inputs, Program, Table
from lamperti.runtime.maths import log
from lamperti.runtime.steps import Steps

TAILS = (1e-2, 1e-4, 1e-7, 1e-10)  # chances that the interval, given the step, is longer than some length


@dataclass(frozen=True)
class Terms:
    """With the interval r times its mean, the density is exp(rest + sum of f[k-1] r**k) times N(0, r)'s at u."""

    rest: Value
    h: Value
    u: Value  # h over the root of the mean
    f: list[Value]

    @classmethod
    def trace(cls, compiled: Compiled, inputs: Inputs) -> "Terms":
        dt = inputs.dt
        factors = compiled.formula("factors")(inputs.x0, inputs.x1, dt, inputs.s, *inputs.parameters)
        h, *f = factors if isinstance(factors, tuple) else (factors,)
        rest = compiled.log_density("hermite_terms", inputs) - 0.5 * log(dt)
        return cls(rest, h, h * dt**-0.5, [dt**k * term for k, term in enumerate(f, 1)])

    @property
    def features(self) -> list[Value]:
        """What multiplies 1/r, r, r**2, ... in the exponent."""
        return [-0.5 * self.u * self.u, *self.f]


def tabulate_terms(compiled: Compiled, theta: Sequence[float], steps: Steps) -> tuple[Floats, Floats]:
    """Each step's `rest`, or -inf where the density is undefined; and its features, a row for each."""
    rows = steps.run(compiled.program(_table, equal_steps=steps.equal), theta)
    rows[1, rows[0] == -float("inf")] = -float("inf")
    return rows[1], rows[2:]


def _table(compiled: Compiled, inputs: Inputs) -> Program:
    terms = Terms.trace(compiled, inputs)
    whole = sum(terms.features, terms.rest)  # the quadrature along the step is held to its tolerance on this
    return Table(inputs, inputs.columns, whole, terms.rest, *terms.features)


def averaged_error(compiled: Compiled, inputs: Inputs, typical: Number, quantiles: Sequence[Number]) -> Number:
    """The series' error over the intervals that a step may have taken, given in multiples of their mean.

    The next terms are judged at the `typical` one. An obstacle matters to the rare long ones: the `quantiles`
    are those that are exceeded with the chances TAILS.
    """
    error = next_terms(compiled, inputs, typical * inputs.dt)
    for chance, length in zip((1.0, *TAILS), quantiles, strict=False):
        arguments = (inputs.x0, inputs.x1, length * inputs.dt, inputs.s, *inputs.parameters)
        error = error + chance * compiled.formula("obstacles")(*arguments)
    return error
