"""The log series averaged over any law of the interval.

The integrals along the step are taken once, and each node of the rule then costs one exponential.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Evaluation, Stencil
from lamperti.runtime.integrated.mixing import mix
from lamperti.runtime.integrated.rules import Rules
from lamperti.runtime.integrated.terms import TAILS, Terms, averaged_error, tabulate_terms
from lamperti.runtime.kernels.evaluation import tabulate
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.kernels.program import Inputs, Program, Table
from lamperti.runtime.steps import Steps


@dataclass(frozen=True)
class MixedSeries:
    """`judge` is the module that estimates the error of a series of this order; without it none is estimated."""

    terms: Compiled
    rules: Rules
    judge: Compiled | None = None

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        values, features = tabulate_terms(self.terms, theta, steps)
        classes, power = list(self.rules.classes(features)), len(features) + 1
        lengths, errors = np.empty((1 + len(TAILS), len(values))), np.empty(len(values))
        for rule, which in classes:
            average, moment = mix(rule, features, which, (power,))
            values[which] += average
            # Where the series fails, it may make too little of the long intervals as well as too much.
            lengths[0, which] = np.maximum(moment, rule.shares @ rule.intervals**power) ** (1 / power)
            lengths[1:, which], errors[which] = rule.quantiles[:, None], rule.error
        values[~(values < np.inf)] = -np.inf
        if self.judge is not None:
            errors -= _run(self.judge.program(_margin, equal_steps=steps.equal), theta, steps, lengths)[0]
            errors[values == -np.inf] = np.inf

        def derivatives(order: int, _: Stencil) -> Floats:
            powers = [-1, *range(1, len(features))]
            wanted = tuple(sorted({*powers, *(a + b for a in powers for b in powers)}))
            moments = np.empty((len(wanted), len(values)))
            for rule, which in classes:
                moments[:, which] = mix(rule, features, which, wanted)[1:]
            rho = dict(zip(wanted, moments, strict=True))
            with np.errstate(all="ignore"):
                covariances = [rho[a + b] - rho[a] * rho[b] for a, b in combinations_with_replacement(powers, 2)]
            columns = [*features, *(rho[k] for k in powers), *covariances]
            rows = _run(self.terms.program(_Local, equal_steps=steps.equal), theta, steps, columns, order)
            rows[0] = values
            return rows

        return Evaluation(values, errors, derivatives)


class _Local(Program):
    """The density to second order in the features, around their present values: enough for exact derivatives.

    By (4.19) and (4.20), its slopes and curvatures are the means and covariances of the powers of the interval.
    """

    def __init__(self, compiled: Compiled, inputs: Inputs) -> None:
        terms = Terms.trace(compiled, inputs)
        features, count = terms.features, len(terms.features)
        pairs = list(combinations_with_replacement(range(count), 2))
        columns = _further_columns(inputs, 2 * count + len(pairs))
        moves = [feature - present for feature, present in zip(features, columns, strict=False)]
        value = sum((move * mean for move, mean in zip(moves, columns[count:], strict=False)), terms.rest)
        for (a, b), covariance in zip(pairs, columns[2 * count :], strict=True):
            value = value + (0.5 if a == b else 1.0) * covariance * moves[a] * moves[b]
        super().__init__(inputs, value)
        self.columns = inputs.columns + columns


def _margin(compiled: Compiled, inputs: Inputs) -> Program:
    typical, *quantiles = columns = _further_columns(inputs, 1 + len(TAILS))
    return Table(inputs, inputs.columns + columns, -averaged_error(compiled, inputs, typical, quantiles))


def _further_columns(inputs: Inputs, count: int) -> list[Value]:
    return inputs.new_columns(3 + count)[3:]


def _run(
    program: Program, theta: Sequence[float], steps: Steps, further: Sequence[Floats] | Floats, order: int = 0
) -> Floats:
    if isinstance(steps.dt, np.ndarray):
        return tabulate(program, theta, steps.x0, steps.x1, steps.dt, *further, order=order)
    return tabulate(program, theta, steps.x0, steps.x1, *further, order=order, dt=steps.dt)
