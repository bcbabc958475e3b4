"""What every law of sampling intervals gives."""

from __future__ import annotations

import datetime
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cache, cached_property, lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from lamperti.data.observations import in_years
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.integrated.intervals import MAX_POWER, Atoms
from lamperti.runtime.integrated.posterior import Posterior, log_mixture
from lamperti.runtime.integrated.rules import Rules


class Law(ABC):
    """The law of the interval Delta between two observations. Laws are immutable, and equal if their arguments are.

    As in Aït-Sahalia and Mykland, Delta0 is Delta over its mean, and chi2 is an independent chi-squared variable
    with one degree of freedom.
    """

    depends_on_state = False

    @property
    @abstractmethod
    def mean(self) -> float: ...

    @property
    def variance(self) -> float:
        return max(self.moment(2) - self.mean**2, 0.0)

    @property
    def is_exponential(self) -> bool:
        return False

    def mean_at(self, x: Any) -> Any:
        """The mean of an interval that starts at the value x."""
        return self.mean if np.ndim(x) == 0 else np.full(np.shape(x), self.mean)

    def moment(self, k: float) -> float:
        """E[Delta**k], for any real k; infinite if that does not exist."""
        return float(self.mean**k * self._moment(k))

    def scaled(self, mean: Any) -> Law:
        """The law of the same shape with another mean; `scaled(1)` is that of Delta0."""
        return self._scaled(duration("mean", mean))

    def draw(self, size: Any = None, seed: Any = None, *, x: Any = None) -> Any:
        """Independent intervals. `seed` may be a NumPy generator; `x` holds the values at which they start."""
        mean = self.mean if x is None else self.mean_at(x)
        shape = np.shape(mean) if size is None else size
        draws = np.maximum(self._draw(np.random.default_rng(seed), shape, mean), np.finfo(float).tiny)
        return draws if np.ndim(draws) else float(draws)

    def quadrature(self, tolerance: float = 1e-12) -> tuple[Floats, Floats]:
        """Rising intervals and positive weights, such that `weights @ f(intervals)` is E[f(Delta)].

        It is made for an f that is smooth in log(Delta), and grows no faster than Delta**4.
        """
        if not 1e-15 <= tolerance <= 0.1:
            raise ModelError(f"tolerance must lie between 1e-15 and 0.1, not {tolerance!r}")
        rule = self.atoms.rule(tolerance)
        return self.mean * np.exp(rule.logs), np.exp(rule.log_weights)

    def m(self, q: float, b: Any) -> Any:
        """The function m_q(b) of (5.14), for Delta0. m_2 is the density of chi2*Delta0."""
        if not np.all(np.asarray(b) > 0):
            raise ModelError("b must be positive")
        log_b = np.log(np.ravel(b))
        values = np.exp((1 - q) / 2 * log_b + log_mixture(self.atoms, q / 2 - 1, log_b / 2))
        return values.reshape(np.shape(b)) if np.ndim(b) else float(values[0])

    @property
    def var_chi2(self) -> float:
        """E Var[chi2 | chi2*Delta0], (5.16): what not knowing the intervals costs the diffusion's parameters."""
        return self._lost(3.0, self.constant(4, -1, -1))

    @property
    def var_delta0(self) -> float:
        """E Var[Delta0 | chi2*Delta0], (5.17): what it costs those of the drift."""
        return self._lost(self._moment(2), self.constant(0, 1, 1))

    def constant(self, n: int, *powers: int) -> float:
        """E[u**n rho_k1(u) rho_k2(u) ...], where u given Delta0 is N(0, Delta0) and rho_k(u) = E[Delta0**k | u].

        The powers k are whole numbers of either sign. The result is infinite if the mean does not exist.
        """
        if not all(isinstance(k, int | Integral) for k in (n, *powers)) or not 0 <= n <= 4 * MAX_POWER:
            raise ModelError(f"n must be a whole number from 0 to {4 * MAX_POWER}, and the powers whole numbers")
        if max(map(abs, powers), default=0) > MAX_POWER:
            raise ModelError(f"the powers must lie between -{MAX_POWER} and {MAX_POWER}, not {powers}")
        return self._posterior.constant(n, powers)

    @cached_property
    def atoms(self) -> Atoms:
        """Delta0 as weighted points, for the runtime."""
        return _tables(self._scaled(1.0))[0]

    @cached_property
    def rules(self) -> Rules:
        """The quadrature rules of IOML, for the runtime."""
        return _tables(self._scaled(1.0))[2]

    @cached_property
    def _posterior(self) -> Posterior:
        return _tables(self._scaled(1.0))[1]

    def _lost(self, whole: float, explained: float) -> float:
        if len(self.atoms.logs) == 1:
            return 0.0
        return max(whole - explained, 0.0) if whole < math.inf else math.inf

    def _moment(self, k: float) -> float:
        """Of Delta0."""
        return self.atoms.moment(k)

    @abstractmethod
    def _atoms(self, width: float) -> Atoms:
        """Called on a law of mean 1; `width` is that of the widest panel, in the log of the interval."""

    @abstractmethod
    def _scaled(self, mean: float) -> Law: ...

    @abstractmethod
    def _draw(self, rng: np.random.Generator, size: Any, mean: Any) -> Any: ...

    @abstractmethod
    def _arguments(self) -> dict[str, Any]:
        """Those of the constructor, in order."""

    @cached_property
    def _key(self) -> Hashable:
        return tuple(a.tobytes() if isinstance(a, np.ndarray) else a for a in self._arguments().values())

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._arguments().values())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={shown(v)}' for k, v in self._arguments().items())})"


@lru_cache(maxsize=256)
def _tables(unit: Law) -> tuple[Atoms, Posterior, Rules]:
    """Shared by all laws of one shape, so that a sweep over the mean computes them once."""
    atoms = cache(unit._atoms)
    return atoms(1.0), Posterior(atoms(1.0)), Rules(atoms)


def shown(value: Any) -> str:
    if isinstance(value, tuple | np.ndarray):
        return f"[{', '.join(map(shown, value[:6]))}{f', and {len(value) - 6:,} more' if len(value) > 6 else ''}]"
    return f"{value:.6g}" if isinstance(value, float) else getattr(value, "__name__", repr(value))


def positive(name: str, value: Any, lowest: float = 1e-150, highest: float = 1e150) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ModelError(f"{name} must be a positive, finite number, not {value!r}")
    if not lowest <= float(value) <= highest:
        raise ModelError(f"{name} must lie between {lowest:g} and {highest:g}, not {value!r}")
    return float(value)


def duration(name: str, value: Any) -> float:
    """A number, or a timedelta in years."""
    if callable(value) or isinstance(value, str):
        raise ModelError(f"{name} must be a number, not {value!r}; if it depends on the last value, use StateDependent")
    return positive(name, in_years([value])[0] if isinstance(value, datetime.timedelta | np.timedelta64) else value)


def probabilities(name: str, given: Any, count: int) -> Floats:
    """Equal ones if none are given."""
    try:
        weights = np.ones(count) if given is None else np.array(given, dtype=float)
    except (TypeError, ValueError):
        weights = np.empty(0)
    if weights.shape != (count,) or not (np.all(weights >= 0) and 0 < weights.sum() < np.inf):
        raise ModelError(f"{name} must be {count} finite numbers, none negative and not all zero")
    return weights if abs(weights.sum() - 1) < 1e-14 else weights / weights.sum()
