"""The continuous laws that have a name. Each is given by its mean."""

import math
from typing import Any

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.integrated.intervals import Atoms, log_sum, of_density
from lamperti.sampling.law import Law, duration, positive

_SCORES = np.arange(-12.0, 13.0)


class Family(Law):
    """A law whose first argument is its mean, and whose others give its shape."""

    def __init__(self, mean: Any) -> None:
        self._mean = duration("mean", mean)

    @property
    def mean(self) -> float:
        return self._mean

    def _scaled(self, mean: float) -> Law:
        return type(self)(**{**self._arguments(), "mean": mean})

    def _arguments(self) -> dict[str, Any]:
        return {"mean": self._mean}


class Uniform(Family):
    """Uniform from 0 to twice the mean."""

    def _moment(self, k: float) -> float:
        return 2.0**k / (k + 1) if k > -1 else math.inf

    def _atoms(self, width: float) -> Atoms:
        return of_density(lambda t: t - math.log(2), np.zeros(1), width, (-math.inf, math.log(2)))

    def _draw(self, rng: np.random.Generator, size: Any, mean: Any) -> Any:
        return 2 * mean * (1 - rng.random(size))


class Gamma(Family):
    """The variance is mean**2/shape."""

    def __init__(self, mean: Any, shape: float) -> None:
        super().__init__(mean)
        self._shape = positive("shape", shape, 0.05, 1e8)

    @property
    def shape(self) -> float:
        return self._shape

    @property
    def is_exponential(self) -> bool:
        return self._shape == 1

    def _moment(self, k: float) -> float:
        a = self._shape
        if k % 1 == 0 and -a < k < 100:
            return math.prod(1 + j / a for j in range(int(k))) / math.prod(1 + j / a for j in range(int(k), 0))
        return math.exp(math.lgamma(a + k) - math.lgamma(a) - k * math.log(a)) if k > -a else math.inf

    def _atoms(self, width: float) -> Atoms:
        def log_density(t: Floats) -> Floats:
            return self._shape * (t - np.expm1(t))

        atoms = of_density(log_density, _SCORES / math.sqrt(max(self._shape, 1)), width)
        return Atoms(atoms.logs, atoms.log_weights - log_sum(atoms.log_weights), atoms.floor)

    def _draw(self, rng: np.random.Generator, size: Any, mean: Any) -> Any:
        return mean / self._shape * rng.standard_gamma(self._shape, size)

    def _arguments(self) -> dict[str, Any]:
        return {"mean": self._mean, "shape": self._shape}


class Exponential(Gamma):
    """The intervals of a Poisson process."""

    def __init__(self, mean: Any) -> None:
        super().__init__(mean, 1.0)

    def _arguments(self) -> dict[str, Any]:
        return {"mean": self._mean}


class LogNormal(Family):
    """`sigma` is the standard deviation of the interval's log; `mean` is that of the interval itself."""

    def __init__(self, mean: Any, sigma: float) -> None:
        super().__init__(mean)
        self._sigma = positive("sigma", sigma, 1e-4, 10)

    @property
    def sigma(self) -> float:
        return self._sigma

    def _moment(self, k: float) -> float:
        exponent = k * (k - 1) * self._sigma**2 / 2
        return math.exp(exponent) if exponent < 709 else math.inf

    def _atoms(self, width: float) -> Atoms:
        sigma = self._sigma

        def log_density(t: Floats) -> Floats:
            return -0.5 * (t / sigma + sigma / 2) ** 2 - math.log(sigma * math.sqrt(2 * math.pi))

        return of_density(log_density, _SCORES * min(sigma, 1), width)

    def _draw(self, rng: np.random.Generator, size: Any, mean: Any) -> Any:
        return mean * rng.lognormal(-(self._sigma**2) / 2, self._sigma, size)

    def _arguments(self) -> dict[str, Any]:
        return {"mean": self._mean, "sigma": self._sigma}
