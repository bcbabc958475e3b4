"""Guesses the size of every parameter from the shape of the formulas and the scale of the data.

In a plausible model the terms of each sum are of like size, exponents and the arguments of functions are
near 1, the diffusion matches the data's volatility, and the drift can hold the data within their range.
These conditions are linear in the logs of the parameters' sizes, and their solution follows the data's units.
"""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.graph import PARAMETER, STEP, Value, evaluate, ordered
from lamperti.runtime.steps import Steps

_POLYNOMIAL = ("add", "subtract", "multiply", "negative")


class Balance:
    """A size is written as a form: its log is form[:-1] @ log|theta| + form[-1]."""

    @np.errstate(all="ignore")
    def __init__(self, compiled: Compiled, steps: Steps) -> None:
        self.volatility = float(np.mean(np.abs(steps.x1 - steps.x0) / np.sqrt(steps.dt))) * math.sqrt(math.pi / 2)
        x = np.append(steps.x0[:: max(1, steps.count // 500)], steps.x1[-1])
        volatility = self.volatility if 0 < self.volatility < math.inf else 1.0
        self._parameters = compiled.inputs.parameters
        self._roots = compiled.coefficients(compiled.inputs)
        self._values = ordered(self._roots)
        plain = [value for value in self._values if not value.varies & PARAMETER]
        self._data = dict(zip(plain, evaluate(plain, {compiled.inputs.x0: x}), strict=True))
        self._powers = {value: parts for value in self._values if (parts := _as_power(value))}
        spread = float(np.std(x)) or volatility
        self._targets = 2 * math.log(volatility) - math.log(2 * spread), math.log(volatility)
        self._count = len(x)

    def nonlinear(self, root: int) -> set[Value]:
        """The parameters inside functions of x, in the drift (0) or the diffusion (1)."""
        calls = [v for v in ordered([self._roots[root]]) if v.args and v.op not in _POLYNOMIAL and v.varies & STEP]
        return {value for value in ordered(calls) if value.op == "parameter"}

    @property
    def oscillates(self) -> bool:
        return any(value.op in ("sin", "cos") and value.varies & PARAMETER for value in self._values)

    def guess(self, known: Mapping[int, float], rng: np.random.Generator | None = None) -> Floats:
        """The central guess, which is positive, or one of many scattered around it."""
        count = len(self._parameters)
        signs = np.ones(count) if rng is None else rng.choice([1.0, -1.0], count, p=[0.65, 0.35])
        noise = np.zeros(len(self._values)) if rng is None else rng.normal(size=len(self._values))
        row = None if rng is None else int(rng.integers(self._count))
        theta = signs.copy()
        for _ in range(2 if self._powers else 1):  # once to settle the exponents, on which the rest depend
            theta[list(known)] = list(known.values())
            theta = signs * np.exp(self._solve(theta, known, noise, row))
        theta[list(known)] = list(known.values())
        return theta

    @cached_property
    def typical(self) -> Floats:
        return self.guess({})

    def coupling(self, theta: Floats) -> Floats:
        """How the log of each parameter's size (rows) changes with each exponent (columns)."""
        count, quiet = len(theta), np.zeros(len(self._values))
        result = np.zeros((count, count))
        exponents = {v for v in ordered(exponent for _, exponent in self._powers.values()) if v.op == "parameter"}
        for k in sorted(int(value.number) for value in exponents):
            change = self._solve(theta + 1e-3 * np.eye(count)[k], {}, quiet, None) - self._solve(theta, {}, quiet, None)
            result[:, k] = np.where(np.abs(change) > 1e-9, change / 1e-3, 0.0)
        result[[int(value.number) for value in exponents]] = 0.0
        return result

    def _solve(self, theta: Floats, known: Mapping[int, float], noise: Floats, row: int | None) -> Floats:
        """log|theta| by least squares. `theta` gives the exponents' values; `row` picks a data point."""
        unit = np.eye(len(theta) + 1)
        one = unit[-1]
        forms: dict[Value, Floats] = {}
        equations = [10 * (unit[j] - one * math.log(abs(number))) for j, number in known.items() if number]
        for value, jitter in zip(self._values, noise, strict=True):
            args = [forms[arg] for arg in value.args]
            if value in self._data:
                forms[value] = one * _log_size(self._data[value], row)
            elif value.op == "parameter":
                forms[value] = unit[int(value.number)]
            elif value.op in ("multiply", "negative", "abs"):
                forms[value] = np.sum(args, axis=0)
            elif value.op in ("reciprocal", "sqrt"):
                forms[value] = args[0] * (0.5 if value.op == "sqrt" else -1.0)
            elif value.op in ("add", "subtract"):
                data = next((self._data[a] for a in value.args if a in self._data and a.varies), None)
                if data is not None and value.op == "subtract":  # a location: near the data, and leaving their spread
                    equations.append(args[0] - args[1])
                    forms[value] = one * _log_size(data - np.mean(data), None)
                else:
                    equations.append(args[0] - args[1] + one * jitter)
                    forms[value] = (args[0] + args[1]) / 2
            elif value in self._powers:
                base, exponent = self._powers[value]
                number = evaluate([exponent], dict(zip(self._parameters, theta, strict=True)))[0]
                equations.append(forms[exponent] - one * 0.6 * jitter)
                forms[value] = forms[base] * (number if np.isfinite(number) else 1.0)
            else:
                if value.op != "sign" and not any(base is value.args[0] for base, _ in self._powers.values()):
                    equations.append(args[0] - one * jitter * (1.5 if value.op in ("sin", "cos") else 1.0))
                forms[value] = one * 0.0
        equations += [forms[root] - one * target for root, target in zip(self._roots, self._targets, strict=True)]
        system = np.array(equations)
        solution: Floats = np.linalg.lstsq(system[:, :-1], -system[:, -1], rcond=1e-10)[0]
        return np.clip(solution, -300, 300)


def _as_power(value: Value) -> tuple[Value, Value] | None:
    """Base and exponent, if the value is exp(exponent * log(base)) and has a parameter."""
    if value.op == "exp" and value.varies & PARAMETER and value.args[0].op == "multiply":
        for logarithm, exponent in (value.args[0].args, value.args[0].args[::-1]):
            if logarithm.op == "log" and not exponent.varies & STEP:
                return logarithm.args[0], exponent
    return None


def _log_size(data: Floats, row: int | None) -> float:
    """Of one entry, or of the mean size of all if that entry is zero or none is named."""
    sizes = np.abs(np.atleast_1d(data))
    for size in (sizes[row % len(sizes)] if row is not None else 0.0, sizes.mean()):
        if 0 < size < math.inf:
            return math.log(size)
    return 0.0
