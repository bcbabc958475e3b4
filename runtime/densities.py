"""The ways to get the log densities of given steps: a formula, the numerical solution, or the best of both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Protocol

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.differences import AtPoints, differences, one_by_one
from lamperti.runtime.green.solver import Solution
from lamperti.runtime.green.window import MESH_ERROR
from lamperti.runtime.kernels.graph import Number
from lamperti.runtime.kernels.program import Inputs, Program, Table, output_count
from lamperti.runtime.steps import Steps

WORTH_DERIVING = 200  # steps from which a higher order saves more time than it takes to derive
_WORTH_COMPILING = 5000
_TRUSTED = 1e-5  # a numerical solution with a larger error is compared with the higher order


Stencil = Callable[[], tuple[Floats, Flags]]  # moves of the free parameters, and which those are


@dataclass(frozen=True)
class Evaluation:
    """Log densities, the estimated sizes of their errors, and a way to their derivatives of order 1 or 2."""

    values: Floats
    errors: Floats
    derivatives: Callable[[int, Stencil], Floats]

    def first_unknown(self) -> int | None:
        """A step whose error is large, unless its density is zero in double precision whatever the error."""
        doubtful = np.flatnonzero(self.errors > 0.01)
        values, errors = self.values[doubtful], self.errors[doubtful]
        return next(iter(doubtful[(values > -np.inf) & (np.minimum(errors, 1e300) > -750 - values)]), None)

    @classmethod
    def by_differences(cls, theta: Sequence[float], values: Floats, errors: Floats, at: AtPoints) -> "Evaluation":
        def derivatives(order: int, stencil: Stencil) -> Floats:
            (moves, free), defined = stencil(), np.isfinite(values)
            for shrink in (1.0, 0.03, 1e-3):  # the edge of the model's range may be near
                rows = np.where(defined, differences(at, theta, values, order, moves * shrink, free), 0.0)
                if np.isfinite(rows).all():
                    break
            return rows

        return cls(values, errors, derivatives)


class Density(Protocol):
    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation: ...


@dataclass(frozen=True)
class Formula:
    """A function of a generated module."""

    compiled: Compiled
    name: str
    cusped: ClassVar[bool] = False  # where a step has no length

    def program(self, *, equal_steps: bool) -> Program:
        return self.compiled.density(self.name, equal_steps=equal_steps)

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        program = self.program(equal_steps=steps.equal)
        values = steps.run(program, theta)[0]
        return Evaluation(values, np.zeros(len(values)), lambda order, _: steps.run(program, theta, order))


@dataclass(frozen=True)
class Series(Formula):
    """A formula that estimates its own error."""

    def margin(self, *, equal_steps: bool) -> Program:
        """Minus that error, so that an estimate that is undefined comes out as the worst."""
        return self.compiled.program(_margin, equal_steps=equal_steps)

    def errors(self, theta: Sequence[float], steps: Steps) -> Floats:
        errors: Floats = -steps.run(self.margin(equal_steps=steps.equal), theta)[0]
        return errors

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        return replace(super().evaluate(theta, steps), errors=self.errors(theta, steps))


@dataclass(frozen=True)
class LongSteps(Formula):
    """A closed form whose exact derivatives overflow some hundreds of relaxation times on, before its value does."""

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        exact, program = super().evaluate(theta, steps), self.program(equal_steps=steps.equal)

        def derivatives(order: int, stencil: Stencil) -> Floats:
            rows = exact.derivatives(order, stencil)
            if len(lost := np.flatnonzero(~np.isfinite(rows[1:]).all(axis=0))):
                part, values = steps.take(lost), exact.values[lost]
                at = one_by_one(lambda point: part.run(program, point)[0])
                rows[:, lost] = Evaluation.by_differences(theta, values, 0 * values, at).derivatives(order, stencil)
            return rows

        return replace(exact, derivatives=derivatives)


@dataclass(frozen=True)
class Numerical:
    """The exact density of any model: the series of a higher order where that is enough, else Green's function."""

    compiled: Compiled
    finer: Callable[[], Compiled | None]
    tolerance: float
    far_tails: bool = True  # whether densities below 1e-12 of the peak are worth a costly second try
    eager: bool = False  # whether the higher order is worth deriving even for one step

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        count, errors, defined = steps.count, np.zeros(steps.count), in_range(self.compiled, theta, steps)
        # Steps that share a window cost as little as the higher order does, but have fewer digits.
        worth = WORTH_DERIVING * (1 if self.tolerance < MESH_ERROR else 25)
        finer = self.finer() if self.eager or defined.sum() >= worth else None
        if finer is not None:
            errors[defined] = Series(finer, "hermite").errors(theta, steps.take(defined))
        solved = np.flatnonzero(defined & ((errors > self.tolerance) | (finer is None)))
        if finer is not None and count and defined.all() and not len(solved):
            return replace(_higher_order(finer, theta, steps), errors=errors)
        part = steps.take(solved)
        solution = Solution(self.compiled, theta, part, split_up=self.far_tails, share=True)
        if finer is None and (solution.errors > _TRUSTED).any() and (finer := self.finer()) is not None:
            errors[solved] = Series(finer, "hermite").errors(theta, part)
        kept = np.ones(len(solved), dtype=bool)
        if finer is not None:  # a series that is out by more than 1 cannot tell how far
            kept = (solution.errors <= errors[solved]) | ~(errors[solved] < 1)
        errors[solved[kept]] = solution.errors[kept]
        expanded = defined.copy()
        expanded[solved[kept]] = False

        parts = []
        if kept.any():
            at = partial(solution.at, which=kept)
            parts.append((solved[kept], Evaluation.by_differences(theta, solution.values[kept], errors, at)))
        if finer is not None and expanded.any():
            parts.append((np.flatnonzero(expanded), _higher_order(finer, theta, steps.take(expanded))))
        values = np.full(count, -np.inf)
        for places, evaluation in parts:
            values[places] = evaluation.values

        def derivatives(order: int, stencil: Stencil) -> Floats:
            rows = np.zeros((output_count(len(theta), order), count))
            for places, evaluation in parts:
                rows[:, places] = evaluation.derivatives(order, stencil)
            rows[0] = values
            return rows

        return Evaluation(values, errors, derivatives)


def _higher_order(finer: Compiled, theta: Sequence[float], steps: Steps) -> Evaluation:
    """Its exact derivatives take seconds to compile, so a few steps make do with differences."""
    series = Formula(finer, "hermite")
    if steps.count >= _WORTH_COMPILING and series.program(equal_steps=steps.equal).has_room_for_hessian:
        return series.evaluate(theta, steps)
    run = steps.runner(finer.density("hermite", equal_steps=steps.equal, bounded=False))  # differences cross bounds
    values = run(theta)[0]
    return Evaluation.by_differences(theta, values, 0 * values, one_by_one(lambda point: run(point)[0]))


@dataclass(frozen=True)
class Automatic:
    """The series where its estimated error is within the tolerance, and the exact density elsewhere."""

    series: Density
    exact: Density
    tolerance: float
    domain: tuple[float, float]
    numerical: bool  # whether the exact density is costly, and has its derivatives from differences

    def rerouted(self, theta: Sequence[float], steps: Steps) -> Integers:
        return self._failing(self.series.evaluate(theta, steps), steps)

    def _failing(self, usual: Evaluation, steps: Steps) -> Integers:
        failing, (lo, hi) = np.flatnonzero(usual.errors > self.tolerance), self.domain
        inside: Integers = failing[(lo < steps.x1[failing]) & (steps.x1[failing] < hi)]
        return inside

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        usual = self.series.evaluate(theta, steps)
        errors, rerouted = usual.errors, self._failing(usual, steps)
        if not len(rerouted):
            return usual
        exact = self.exact.evaluate(theta, steps.take(rerouted))
        if len(rerouted) == len(errors):
            return exact
        usual.values[rerouted], errors[rerouted] = exact.values, exact.errors

        def derivatives(order: int, stencil: Stencil) -> Floats:
            rows = usual.derivatives(order, stencil)
            rows[:, rerouted] = exact.derivatives(order, stencil)
            return rows

        return Evaluation(usual.values, errors, derivatives)


def in_range(compiled: Compiled, theta: Sequence[float], steps: Steps) -> Flags:
    """Euler's density is defined exactly where the parameters and both ends are in range."""
    euler = compiled.density("euler", equal_steps=True)
    defined: Flags = np.isfinite(np.add(*(Steps(x, x, 1e-9).run(euler, theta)[0] for x in (steps.x0, steps.x1))))
    return defined


def next_terms(compiled: Compiled, inputs: Inputs, dt: Number) -> Number:
    """The size of the terms that follow the series, for a step that lasts dt."""
    x0, x1, theta = inputs.x0, inputs.x1, inputs.parameters
    coordinate = compiled.formula("coordinate")
    middle = compiled.formula("state")((coordinate(x0, *theta) + coordinate(x1, *theta)) / 2, *theta)
    size: Number = sum(compiled.formula("next_terms")(x, dt, *theta) for x in (x0, middle, x1)) / 3
    return size


def _margin(compiled: Compiled, inputs: Inputs) -> Program:
    obstacles = compiled.formula("obstacles")(inputs.x0, inputs.x1, inputs.dt, inputs.s, *inputs.parameters)
    return Table(inputs, inputs.columns, -next_terms(compiled, inputs, inputs.dt) - obstacles)
