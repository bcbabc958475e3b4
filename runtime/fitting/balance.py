"""Guesses the size of every parameter from the shape of the formulas and the scale of the data.

In a plausible model the terms of each sum are of like size, exponents and the arguments of functions are
near 1, the diffusion matches the data's volatility, and the drift can hold the data within their range.
These conditions are linear in the logs of the parameters' sizes, and their solution follows the data's units.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.graph import PARAMETER, STEP, Value, evaluate, ordered
from lamperti.runtime.steps import Steps

_POLYNOMIAL = ("add", "subtract", "multiply", "negative")
_SAMPLE = 10_000  # steps


@dataclass(frozen=True)
class Anatomy:
    """What the graph of the drift and the diffusion tells, before any data."""

    roots: list[Value]
    values: list[Value]
    plain: list[Value]  # free of the parameters
    powers: dict[Value, tuple[Value, Value]]  # base and exponent
    exponents: list[int]  # the parameters in those
    nonlinear: tuple[set[int], ...]  # the parameters inside functions of x, in the drift and in the diffusion
    oscillates: bool


@lru_cache(maxsize=256)
def anatomy(compiled: Compiled) -> Anatomy:
    def parameters(values: Iterable[Value]) -> set[int]:
        return {int(value.number) for value in ordered(values) if value.op == "parameter"}

    roots = compiled.coefficients(compiled.inputs)
    values = ordered(roots)
    powers = {value: parts for value in values if (parts := _as_power(value))}
    calls = [[v for v in ordered([root]) if v.args and v.op not in _POLYNOMIAL and v.varies & STEP] for root in roots]
    return Anatomy(
        roots,
        values,
        [value for value in values if not value.varies & PARAMETER],
        powers,
        sorted(parameters(exponent for _, exponent in powers.values())),
        tuple(map(parameters, calls)),
        any(value.op in ("sin", "cos") and value.varies & PARAMETER for value in values),
    )


class Balance:
    """A size is written as a form: its log is form[:-1] @ log|theta| + form[-1]."""

    @np.errstate(all="ignore")
    def __init__(self, compiled: Compiled, steps: Steps) -> None:
        self._parameters, self._graph = compiled.inputs.parameters, anatomy(compiled)
        self.volatility = _volatility(steps.take(slice(None, None, steps.count // _SAMPLE | 1))) or _volatility(steps)
        x = np.append(steps.x0[:: max(1, steps.count // 500)], steps.x1[-1])
        volatility = self.volatility if 0 < self.volatility < math.inf else 1.0
        self._data = dict(zip(self._graph.plain, evaluate(self._graph.plain, {compiled.inputs.x0: x}), strict=True))
        self._sizes = {value: _log_size(data) for value, data in self._data.items()}
        self._spread = cache(lambda value, data=self._data: _log_size(data[value] - data[value].sum() / len(x)))
        spread = math.sqrt(np.square(x - x.sum() / len(x)).sum() / len(x)) or volatility
        self._targets = 2 * math.log(volatility) - math.log(2 * spread), math.log(volatility)
        self._count = len(x)

    def guess(self, known: Mapping[int, float], rng: np.random.Generator | None = None) -> Floats:
        """The central guess, which is positive, or one of many scattered around it."""
        count = len(self._parameters)
        signs = np.ones(count) if rng is None else rng.choice([1.0, -1.0], count, p=[0.65, 0.35])
        noise = None if rng is None else rng.normal(size=len(self._graph.values))
        row = None if rng is None else int(rng.integers(self._count))
        theta = signs.copy()
        theta[list(known)] = list(known.values())
        for _ in range(2):  # once to settle the exponents, on which the rest depend
            before, theta = theta, signs * np.exp(self._solve(theta, known, noise, row))
            theta[list(known)] = list(known.values())
            if all(abs(theta[k] - before[k]) < 1e-9 for k in self._graph.exponents):
                break
        return theta

    @cached_property
    def typical(self) -> Floats:
        return self.guess({})

    def coupling(self, theta: Floats) -> Floats:
        """How the log of each parameter's size (rows) changes with each exponent (columns)."""
        exponents, result = self._graph.exponents, np.zeros((len(theta), len(theta)))
        here = self._solve(theta, {}) if exponents else theta
        for k in exponents:
            change = self._solve(theta + 1e-3 * (np.arange(len(theta)) == k), {}) - here
            result[:, k] = np.where(np.abs(change) > 1e-9, change / 1e-3, 0.0)
        result[exponents] = 0.0
        return result

    def _solve(
        self, theta: Floats, known: Mapping[int, float], noise: Floats | None = None, row: int | None = None
    ) -> Floats:
        """log|theta| by least squares. `theta` gives the exponents' values; `row` picks a data point."""
        values, powers = self._graph.values, self._graph.powers
        unit = np.eye(len(theta) + 1)
        one = unit[-1]
        forms: dict[Value, Floats] = {}
        equations = [10 * (unit[j] - one * math.log(abs(number))) for j, number in known.items() if number]
        for value, jitter in zip(values, [0.0] * len(values) if noise is None else noise, strict=True):
            args = [forms[arg] for arg in value.args]
            if value in self._data:
                at_row = 0.0 if row is None or not value.varies else abs(self._data[value][row])
                forms[value] = one * (math.log(at_row) if 0 < at_row < math.inf else self._sizes[value])
            elif value.op == "parameter":
                forms[value] = unit[int(value.number)]
            elif value.op in ("multiply", "negative", "abs"):
                forms[value] = sum(args[1:], args[0])
            elif value.op in ("reciprocal", "sqrt"):
                forms[value] = args[0] * (0.5 if value.op == "sqrt" else -1.0)
            elif value.op in ("add", "subtract"):
                data = next((a for a in value.args if a in self._data and a.varies), None)
                if data is not None and value.op == "subtract":  # a location: near the data, and leaving their spread
                    equations.append(args[0] - args[1])
                    forms[value] = one * self._spread(data)
                else:
                    equations.append(args[0] - args[1] + one * jitter)
                    forms[value] = (args[0] + args[1]) / 2
            elif value in powers:
                base, exponent = powers[value]
                number = evaluate([exponent], dict(zip(self._parameters, theta, strict=True)))[0]
                equations.append(forms[exponent] - one * (0.6 * jitter))
                forms[value] = forms[base] * (number if math.isfinite(number) else 1.0)
            else:
                if value.op != "sign" and not any(base is value.args[0] for base, _ in powers.values()):
                    equations.append(args[0] - one * jitter * (1.5 if value.op in ("sin", "cos") else 1.0))
                forms[value] = one * 0.0
        equations += [forms[root] - one * target for root, target in zip(self._graph.roots, self._targets, strict=True)]
        system = np.array(equations)
        solution: Floats = np.linalg.lstsq(system[:, :-1], -system[:, -1], rcond=1e-10)[0]
        return np.maximum(np.minimum(solution, 300), -300)


def _volatility(steps: Steps) -> float:
    return float((np.abs(steps.x1 - steps.x0) / np.sqrt(steps.dt)).sum()) / steps.count * math.sqrt(math.pi / 2)


def _as_power(value: Value) -> tuple[Value, Value] | None:
    """Base and exponent, if the value is exp(exponent * log(base)) and has a parameter."""
    if value.op == "exp" and value.varies & PARAMETER and value.args[0].op == "multiply":
        for logarithm, exponent in (value.args[0].args, value.args[0].args[::-1]):
            if logarithm.op == "log" and not exponent.varies & STEP:
                return logarithm.args[0], exponent
    return None


def _log_size(data: Floats) -> float:
    size = float(np.abs(data).sum()) / np.size(data)
    return math.log(size) if 0 < size < math.inf else 0.0
