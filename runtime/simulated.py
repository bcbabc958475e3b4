"""The two simulated densities. Equal seeds give equal random numbers, so both are smooth in the parameters."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Evaluation
from lamperti.runtime.differences import one_by_one
from lamperti.runtime.green import magnus
from lamperti.runtime.kernels.evaluation import tabulate
from lamperti.runtime.kernels.program import Inputs, Program, Table
from lamperti.runtime.maths import log, sqrt, where
from lamperti.runtime.steps import Steps

_BLOCK = 1 << 16  # paths advanced together

Shocks = Iterator[Floats]  # standard normals for each substep in turn, a row of paths for each step
Sampler = Callable[[Compiled, Sequence[float], Steps, int, Shocks], Floats]  # the paths' log weights


@dataclass(frozen=True)
class Simulated:
    """Its errors are Monte Carlo standard errors. Paths come in antithetic pairs."""

    compiled: Compiled
    sampler: Sampler
    paths: int
    substeps: int
    seed: int

    def evaluate(self, theta: Sequence[float], steps: Steps) -> Evaluation:
        values, errors = self._average(theta, steps)
        inside = steps.run(self.compiled.density("euler", equal_steps=steps.equal), theta)[0] > -np.inf
        return Evaluation.by_differences(
            theta, np.where(inside, values, -np.inf), errors, one_by_one(lambda point: self._average(point, steps)[0])
        )

    def _average(self, theta: Sequence[float], steps: Steps) -> tuple[Floats, Floats]:
        count, size, pairs = len(steps.x0), max(1, _BLOCK // self.paths), self.paths // 2
        values, errors, rng = np.empty(count), np.empty(count), np.random.default_rng(self.seed)
        for first in range(0, count, size):
            block = np.arange(first, min(first + size, count))
            draws = (rng.standard_normal((len(block), pairs)) for _ in range(self.substeps))
            with np.errstate(all="ignore"):
                logs = self.sampler(
                    self.compiled, theta, steps.take(block), self.substeps, (np.hstack([d, -d]) for d in draws)
                )
                top = logs.max(axis=1)
                weights = np.exp(logs - top[:, None]).reshape(-1, 2, pairs).mean(axis=1)
                values[block] = top + np.log(weights.mean(axis=1))
                errors[block] = weights.std(axis=1, ddof=1) / weights.mean(axis=1) / math.sqrt(pairs)
        return np.where(np.isfinite(values), values, -np.inf), np.nan_to_num(errors)


def bridge(compiled: Compiled, theta: Sequence[float], steps: Steps, substeps: int, shocks: Shocks) -> Floats:
    """Brownian bridges in y, followed in z, with Simpson's rule in time. A path that leaves the domain counts as 0."""
    h = steps.run(compiled.program(_span, equal_steps=steps.equal), theta)[0]
    delta, advance = steps.durations[:, None] / substeps, compiled.program(_advance_in_y)
    z, left = compiled.coordinate(steps.x0)[:, None], h[:, None]
    logs = steps.run(compiled.density("bridge", equal_steps=steps.equal, bounded=False), theta)[0][:, None]
    for k, shock in enumerate(shocks):
        remaining = substeps - k
        dy = left / remaining + np.sqrt(delta * (remaining - 1) / remaining) * shock
        z, before, after = _on_paths(advance, theta, z, dy)
        logs = logs + delta / 3 * ((2 * before + after) if k % 2 else (before + 2 * after))
        left = left - dy
    return np.where(np.isfinite(z), logs, -np.inf)


def pedersen(compiled: Compiled, theta: Sequence[float], steps: Steps, substeps: int, shocks: Shocks) -> Floats:
    """Euler substeps in z, drawn from Durham and Gallant's modified Brownian bridge."""
    z, z1 = compiled.coordinate(steps.x0)[:, None], compiled.coordinate(steps.x1)
    logs: Floats = -np.log(tabulate(compiled.program(magnus.points), theta, z1)[2])[:, None]
    for k, shock in enumerate(shocks):
        columns = (z, z1[:, None], steps.durations[:, None] / substeps, shock)
        gain, z = _on_paths(compiled.program(_advance_in_time), theta, *columns, number=substeps - k)
        logs = logs + gain
    return logs


def _on_paths(program: Program, theta: Sequence[float], *columns: Floats, number: float = 0.0) -> Floats:
    arrays = np.broadcast_arrays(*columns)
    return tabulate(program, theta, *(array.ravel() for array in arrays), dt=number).reshape(-1, *arrays[0].shape)


def _span(compiled: Compiled, inputs: Inputs) -> Program:
    h = compiled.formula("span")(inputs.x0, inputs.x1, inputs.dt, inputs.s, *inputs.parameters)
    return Table(inputs, inputs.columns, h)


def _advance_in_y(compiled: Compiled, inputs: Inputs) -> Program:
    """z, dy -> the z that lies dy further on, by a Runge-Kutta step, and lambda before and after."""
    z, dy = columns = inputs.new_columns(2)
    before, slope = compiled.formula("potential")(z, *inputs.parameters)
    end = z + dy * slope / 6
    for fraction, weight in ((0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        slope = compiled.formula("potential")(z + dy * fraction * slope, *inputs.parameters)[1]
        end = end + dy * weight * slope
    after = compiled.formula("potential")(end, *inputs.parameters)[0]
    return Table(inputs, columns, end + (after - after), before, after)


def _advance_in_time(compiled: Compiled, inputs: Inputs) -> Program:
    """z, its goal, the substep, a shock -> log of the Euler density over the sampler's, and the next z."""
    z, goal, delta, shock = columns = inputs.new_columns(4)
    remaining = inputs.dt  # the one number that is common to all paths: substeps still to go
    a, b, _ = compiled.formula("generator")(z, *inputs.parameters)
    variance, kept = 2 * delta / a, (remaining - 1) / remaining
    move = (goal - z) / remaining + sqrt(variance * kept) * shock
    surprise = move - delta * b / a
    sampled = where(remaining - 1, shock * shock + log(kept), -log(2 * math.pi * variance))
    return Table(inputs, columns, 0.5 * (sampled - surprise * surprise / variance), z + move)
