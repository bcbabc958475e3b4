"""Stationary laws that have a closed form, recognised by an expansion that ends: normal, log-normal and gamma."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.longrun.support import Support
from lamperti.runtime.tails import ranges
from lamperti.runtime.tails.end import Expansion
from lamperti.runtime.tails.series import Series

Terms = dict[float, float]  # exponent to coefficient


@dataclass(frozen=True)
class Normal:
    """Of x, or of log x."""

    logged: bool
    mean: float
    sd: float

    def __str__(self) -> str:
        return f"{'log x' if self.logged else 'x'} is normal with mean {self.mean:.6g} and sd {self.sd:.6g}"

    def root(self, functions: list[Terms]) -> Floats | None:
        """Polynomials in the orthonormal Hermite basis, which loses no digits however narrow the law."""
        powers = {power for function in functions for power in function} | {0}
        if any(power % 1 or not 0 <= power <= 12 for power in powers):
            return None
        degree = int(max(powers))
        steps = np.diag(self.sd * np.sqrt(np.arange(1.0, degree + 1)), 1)
        times_x, rows = steps + steps.T + self.mean * np.eye(degree + 1), [np.eye(degree + 1)[0]]
        for _ in range(degree):
            rows.append(rows[-1] @ times_x)
        result: Floats = np.array([[f.get(k, 0.0) for k in range(degree + 1)] for f in functions]) @ rows
        return result


@dataclass(frozen=True)
class Gamma:
    """Of x**power."""

    power: float
    shape: float
    rate: float
    logged = False

    def __str__(self) -> str:
        variable = "x" if self.power == 1 else f"x**{self.power:.6g}"
        return f"{variable} is gamma with shape {self.shape:.6g} and rate {self.rate:.6g}"

    def root(self, functions: list[Terms]) -> Floats | None:
        """From the moments. None where that would lose digits: for a narrow law, or nearly equal powers."""
        powers = sorted({power / self.power for function in functions for power in function})
        if not powers or self.shape > 100 or self.shape + 2 * powers[0] < 1e-3:
            return None
        logs = np.array([[math.lgamma(self.shape + a + b) for a in powers] for b in powers])
        half = 0.5 * logs.diagonal()
        spectrum, vectors = np.linalg.eigh(np.exp(logs - half - half[:, None]))
        if spectrum[0] < 1e-3:
            return None
        sizes = np.exp(half - 0.5 * math.lgamma(self.shape) - np.array(powers) * math.log(self.rate))
        scaled = [{power / self.power: c for power, c in function.items()} for function in functions]
        result: Floats = (np.array([[f.get(a, 0.0) for a in powers] for f in scaled]) * sizes) @ (
            vectors * spectrum**0.5
        )
        return result


def recognise(support: Support) -> Normal | Gamma | None:
    """For a model whose speed measure is finite."""
    lo, hi = support.interval
    if support.rough or hi < math.inf or lo not in (0, -math.inf) or not support.ends[1].powers.simple_sigma:
        return None

    def family(at: Expansion) -> Normal | Gamma | None:
        varying = Series(at.scale, [term for term in at.log_speed.terms if any(term[0])], at.log_speed.rest)
        logs, others = _powers(varying, True), _powers(varying, False)
        if not _is_all(varying, len(logs) + len(others)):
            return None
        exponent = logs.get(1, 0.0) + 1
        if lo and not logs and {2} <= others.keys() <= {1, 2}:
            return Normal(False, -0.5 * others.get(1, 0.0) / others[2] + 0.0, (-2 * others[2]) ** -0.5)
        if not lo and not others and {2} <= logs.keys() <= {1, 2}:
            return Normal(True, -0.5 * exponent / logs[2], (-2 * logs[2]) ** -0.5)
        if not lo and len(others) == 1 and logs.keys() <= {1}:
            ((power, coefficient),) = others.items()
            return Gamma(power, exponent / power, -coefficient) if coefficient < 0 else None
        return None

    return support.ends[1].settle(family)


def closed_root(support: Support, family: Normal | Gamma, functions: Sequence[Value]) -> Floats | None:
    """A matrix R such that R R' holds the means of the functions' products, if they are sums of powers."""

    def root(at: Expansion) -> Floats | None:
        sums = [_powers(at.of(function), family.logged) for function in functions]
        exact = all(_is_all(at.of(function), len(powers)) for function, powers in zip(functions, sums, strict=True))
        return family.root(sums) if exact else None

    return support.ends[1].settle(root)


def _powers(series: Series, logged: bool) -> Terms:
    """The terms that are powers of t, or of log t."""
    place = series.scale.chain[logged]
    return {
        monomial[place]: ranges.middle(coefficient)
        for monomial, coefficient in series.terms
        if not any(monomial[:place] + monomial[place + 1 :]) and ranges.is_narrow(coefficient)
    }


def _is_all(series: Series, count: int) -> bool:
    return series.rest is None and len(series.terms) == count
