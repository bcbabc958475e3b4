"""The laws with finitely many intervals."""

from typing import Any

import numpy as np

from lamperti.data.observations import gaps_between, in_years
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.integrated.intervals import Atoms, of_values
from lamperti.sampling import law
from lamperti.sampling.families import Family
from lamperti.sampling.law import Law


class Fixed(Family):
    """Every interval is the mean."""

    def _moment(self, k: float) -> float:
        return 1.0

    def _atoms(self, width: float) -> Atoms:
        return Atoms(np.zeros(1), np.zeros(1))

    def _draw(self, rng: np.random.Generator, size: Any, mean: Any) -> Any:
        return np.full(size, mean)


class Discrete(Law):
    """These intervals, with these probabilities: equal ones by default, and scaled to add up to 1."""

    def __init__(self, intervals: Any, probabilities: Any = None) -> None:
        values = in_years(intervals, "intervals")
        if not len(values) or not np.all((values > 0) & (values < np.inf)):
            raise ModelError("intervals must be one or more positive, finite numbers")
        weights = law.probabilities("probabilities", probabilities, len(values))
        self._intervals, which = np.unique(values[weights > 0], return_inverse=True)
        self._probabilities = np.bincount(which, weights[weights > 0]).astype(float)
        self._intervals.flags.writeable = self._probabilities.flags.writeable = False
        self._mean = float(self._intervals @ self._probabilities)

    @property
    def intervals(self) -> Floats:
        """Distinct and rising."""
        return self._intervals

    @property
    def probabilities(self) -> Floats:
        return self._probabilities

    @property
    def mean(self) -> float:
        return self._mean

    def _moment(self, k: float) -> float:
        return float((self._intervals / self._mean) ** k @ self._probabilities)

    def _atoms(self, width: float) -> Atoms:
        return of_values(self._intervals, self._probabilities, width)

    def _scaled(self, mean: float) -> Law:
        return Discrete(self._intervals / self._mean * mean, self._probabilities)

    def _draw(self, rng: np.random.Generator, size: Any, mean: Any) -> Any:
        return mean / self._mean * rng.choice(self._intervals, size, p=self._probabilities)

    def _arguments(self) -> dict[str, Any]:
        return {"intervals": self._intervals, "probabilities": self._probabilities}


class Empirical(Discrete):
    """The gaps between the `times`, or else the given `intervals`, each as likely as any other.

    `times` holds numbers or dates, or is a Series indexed by dates. A time that repeats counts once.
    """

    def __init__(self, times: Any = None, intervals: Any = None) -> None:
        if (times is None) == (intervals is None):
            raise DataError("Give either times=, the time stamps, or intervals=, the gaps between them.")
        self._sample = np.sort(in_years(intervals, "intervals") if times is None else gaps_between(times))
        super().__init__(self._sample)

    def _arguments(self) -> dict[str, Any]:
        return {"times": None, "intervals": self._sample}

    def __repr__(self) -> str:
        return f"Empirical({len(self._sample):,} intervals, mean={self._mean:.6g})"
