"""A frozen distribution of scipy.stats as a law of intervals."""

import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.integrated.intervals import Atoms, log_sum, of_density, of_values
from lamperti.sampling.law import Law, duration, shown

_LEVELS = np.array([1e-12, 1e-9, 1e-6, 1e-4, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5])
_MAX_VALUES = 2_000_000


class Scipy(Law):
    """A frozen distribution, continuous or discrete, of positive values; rescaled if `mean` is given."""

    def __init__(self, frozen: Any, mean: Any = None) -> None:
        if not hasattr(frozen, "dist") and getattr(frozen, "numargs", None) == 0:
            frozen = frozen()
        if not (hasattr(frozen, "dist") and hasattr(frozen, "kwds")):
            raise ModelError(
                f"{frozen!r} is not a law of intervals; give one of lp.sampling, such as Exponential(1/252), "
                "or a frozen distribution of scipy.stats"
            )
        self._frozen, own = frozen, frozen.mean()
        if np.ndim(own) or not 0 < own < math.inf:
            raise ModelError(f"{self._name} must have one positive, finite mean, not {own}; check its arguments")
        if frozen.support()[0] < 0 or frozen.cdf(0) > 0:
            raise ModelError(f"{self._name} can be zero or negative, which an interval cannot; shift or truncate it")
        self._own = float(own)
        self._mean = self._own if mean is None else duration("mean", mean)

    @property
    def mean(self) -> float:
        return self._mean

    @np.errstate(all="ignore")
    def _atoms(self, width: float) -> Atoms:
        frozen, unit = self._frozen, self._own
        atoms = self._lattice(width) if hasattr(frozen.dist, "pmf") else self._continuous(width)
        if abs(log_sum(atoms.log_weights)) > 1e-7 or abs(atoms.moment(1) - 1) > 1e-4:
            raise ModelError(
                f"the density of {self._name} cannot be integrated accurately (its mean is {unit:g}); "
                "use Empirical(intervals=...) on a large sample from it"
            )
        return atoms

    def _continuous(self, width: float) -> Atoms:
        frozen, unit = self._frozen, self._own

        def log_density(t: Floats) -> Floats:
            heights: Floats = frozen.logpdf(unit * np.exp(t)) + t + math.log(unit)
            return heights

        quantiles = np.log(np.concatenate([frozen.ppf(_LEVELS), frozen.isf(_LEVELS[:-1])]) / unit)
        lowest, highest = np.log(np.array(frozen.support()) / unit)
        marks = quantiles[np.isfinite(quantiles)]
        return of_density(log_density, marks, width, (lowest, highest), lambda t: frozen.cdf(unit * np.exp(t)))

    def _lattice(self, width: float) -> Atoms:
        frozen, count = self._frozen, 64
        if hasattr(frozen.dist, "xk"):
            values = frozen.dist.xk + (frozen.support()[0] - frozen.dist.xk[0])
        else:
            first = frozen.ppf(1e-15)
            while count < _MAX_VALUES and frozen.pmf(first + count) + (first + count < self._own) > 1e-60:
                count *= 2
            values = first + np.arange(count)
        weights = frozen.pmf(values)
        return of_values(values[weights > 0] / self._own, weights[weights > 0], width)

    def _scaled(self, mean: float) -> Law:
        return Scipy(self._frozen, mean)

    def _draw(self, rng: np.random.Generator, size: Any, mean: Any) -> Any:
        return mean / self._own * self._frozen.rvs(size=size, random_state=rng)

    def _arguments(self) -> dict[str, Any]:
        return {"frozen": self._frozen, "mean": self._mean}

    @cached_property
    def _key(self) -> Hashable:
        """Frozen distributions do not compare, and a histogram is not told by its arguments."""
        return self._name, self._mean, self._own, self._frozen.cdf(self._own * np.geomspace(0.01, 10, 64)).tobytes()

    @property
    def _name(self) -> str:
        frozen = self._frozen
        arguments = [*map(shown, frozen.args), *(f"{k}={shown(v)}" for k, v in sorted(frozen.kwds.items()))]
        return f"{frozen.dist.name}({', '.join(arguments)})"

    def __repr__(self) -> str:
        return f"Scipy({self._name}, mean={self._mean:.6g})"


def wrapped(given: Any) -> Law:
    return given if isinstance(given, Law) else Scipy(given)


def family_named(name: str) -> Any:
    from scipy import stats

    family = vars(stats).get(name)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ModelError(f"scipy.stats has no distribution {name!r}; try one such as scipy:weibull_min,1.5,scale=1/252")
    return family
