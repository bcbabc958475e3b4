"""The laws that are made from other laws."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lamperti.loading import load
from lamperti.methods import Method
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.integrated.intervals import Atoms, of_mixture
from lamperti.runtime.kernels.graph import evaluate
from lamperti.sampling.law import Law, positive, probabilities
from lamperti.sampling.scipy_law import wrapped
from lamperti.spec import make_spec


class Mixture(Law):
    """Each interval comes from one of the laws, with these probabilities; equal ones by default."""

    def __init__(self, laws: Iterable[Any], weights: Any = None) -> None:
        parts = [_independent(law) for law in laws] if isinstance(laws, Iterable) else []
        if not parts:
            raise ModelError("a mixture takes a list of laws, and then a list of their weights")
        shares = probabilities("weights", weights, len(parts)).tolist()
        self._laws = tuple(law for law, share in zip(parts, shares, strict=True) if share)
        self._weights = tuple(share for share in shares if share)

    @property
    def laws(self) -> tuple[Law, ...]:
        return self._laws

    @property
    def weights(self) -> tuple[float, ...]:
        return self._weights

    @property
    def mean(self) -> float:
        return float(np.dot(self._weights, [law.mean for law in self._laws]))

    def _moment(self, k: float) -> float:
        return float(np.dot(self._weights, [(law.mean / self.mean) ** k * law._moment(k) for law in self._laws]))

    def _atoms(self, width: float) -> Atoms:
        return of_mixture([law.scaled(1)._atoms(width).scaled(law.mean) for law in self._laws], self._weights)

    def _scaled(self, mean: float) -> Law:
        return Mixture([law.scaled(law.mean / self.mean * mean) for law in self._laws], self._weights)

    def _draw(self, rng: np.random.Generator, size: Any, mean: Any) -> Any:
        regimes, draws = rng.choice(len(self._laws), size, p=self._weights), np.empty(size)
        for k, law in enumerate(self._laws):
            draws[regimes == k] = law.draw(np.count_nonzero(regimes == k), rng)
        return mean / self.mean * draws

    def _arguments(self) -> dict[str, Any]:
        return {"laws": self._laws, "weights": self._weights}


class DayNight(Mixture):
    """One law for the share `day_fraction` of all time, and another for the rest: the mixture (5.18)."""

    def __init__(self, day: Any, night: Any, day_fraction: float) -> None:
        day, night = _independent(day), _independent(night)
        self._fraction = positive("day_fraction", day_fraction, 1e-9, 1 - 1e-9)
        super().__init__([day, night], [self._fraction / day.mean, (1 - self._fraction) / night.mean])

    def _arguments(self) -> dict[str, Any]:
        return {"day": self._laws[0], "night": self._laws[1], "day_fraction": self._fraction}


class StateDependent(Law):
    """Intervals with the shape of `law`, whose mean is a function of the last value; that of `law` plays no part.

    `mean` is a formula in x, or a function of an array. What concerns Delta0 is as for `law`. For the rest,
    take `scaled(mean_at(x))`, since the overall law of the intervals depends on the model.
    """

    depends_on_state = True

    def __init__(self, law: Any, mean: str | Callable[[Floats], Any]) -> None:
        if not (isinstance(mean, str) or callable(mean)):
            raise ModelError(f"mean must be a formula in x or a function, not {mean!r}")
        self._law, self._given = _independent(law).scaled(1.0), mean
        self._function = _formula(mean) if isinstance(mean, str) else mean

    @property
    def mean(self) -> float:
        raise ModelError(f"the mean of {self} depends on the last value x; use mean_at(x), or draw(x=...)")

    @property
    def is_exponential(self) -> bool:
        return self._law.is_exponential

    def mean_at(self, x: Any) -> Any:
        states = np.asarray(x, dtype=float)
        means = np.array(np.broadcast_to(self._function(states), states.shape), dtype=float)
        if len(bad := np.flatnonzero(~((means > 0) & (means < np.inf)))):
            raise ModelError(
                f"the mean interval is {means.flat[bad[0]]:g} at x = {states.flat[bad[0]]:g}; "
                "it must be positive and finite wherever the process goes"
            )
        return means if means.ndim else float(means)

    def _moment(self, k: float) -> float:
        return self._law._moment(k)

    def _atoms(self, width: float) -> Atoms:
        return self._law._atoms(width)

    def _scaled(self, mean: float) -> Law:
        return self._law._scaled(mean)

    def _draw(self, rng: np.random.Generator, size: Any, mean: Any) -> Any:
        return self._law._draw(rng, size, mean)

    def _arguments(self) -> dict[str, Any]:
        return {"law": self._law, "mean": self._given}


def _independent(given: Any) -> Law:
    law = wrapped(given)
    if law.depends_on_state:
        raise ModelError(f"{law} cannot be part of another law; make the whole law StateDependent instead")
    return law


def _formula(text: str) -> Callable[[Floats], Any]:
    """The text is read, and never run, as the drift of a model would be."""
    try:
        compiled = load(make_spec(text, "1", None, None, None), Method("euler"))
    except ModelError as error:
        raise ModelError(f"in the mean interval, {str(error).replace('the drift', 'the formula')}") from None
    if compiled.parameters:
        raise ModelError(f"the mean interval {text!r} may hold only x and numbers, not {compiled.parameters[0]!r}")
    inputs = compiled.inputs
    return lambda x: evaluate(compiled.coefficients(inputs)[:1], {inputs.x0: x})[0]
