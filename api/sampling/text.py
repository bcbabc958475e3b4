"""Laws as they are written on the command line."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from lamperti.arguments.numerals import fraction
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError
from lamperti.sampling.combined import DayNight, Mixture, StateDependent
from lamperti.sampling.discrete import Discrete, Empirical, Fixed
from lamperti.sampling.families import Exponential, Gamma, LogNormal, Uniform
from lamperti.sampling.law import Law
from lamperti.sampling.scipy_law import Scipy, family_named, wrapped

FAMILIES: dict[str, Callable[..., Law]] = {
    "fixed": Fixed,
    "uniform": Uniform,
    "exponential": Exponential,
    "gamma": Gamma,
    "lognormal": LogNormal,
}
_FORMS = {
    "fixed": "fixed:MEAN",
    "uniform": "uniform:MEAN",
    "exponential": "exponential:MEAN",
    "gamma": "gamma:MEAN,SHAPE",
    "lognormal": "lognormal:MEAN,SIGMA",
    "discrete": "discrete:INTERVAL@WEIGHT,INTERVAL@WEIGHT,...",
    "empirical": "empirical",
    "mixture": "mixture:LAW@WEIGHT,LAW@WEIGHT,...",
    "daynight": "daynight:LAW@DAY_FRACTION,LAW",
    "scipy": "scipy:NAME,ARGUMENT,...,scale=SCALE",
}
_NEXT_LAW = re.compile(r",(?=\s*[a-z]+:)", re.IGNORECASE)


def as_law(given: Any, intervals: float | Floats | None = None) -> Law:
    """A law from a law, a frozen scipy distribution, or text such as "exponential:1/252".

    The text "empirical", and a family's name without a mean, refer to the data's own `intervals`.
    """
    if not isinstance(given, str):
        return wrapped(given)
    name, _, rest = (part.strip() for part in given.partition(":"))
    name = re.sub("[-_]", "", name.lower())
    if name not in _FORMS:
        raise ModelError(f"there is no sampling law {given!r}; the laws are {' | '.join(_FORMS.values())}")
    try:
        return _read(name, rest, intervals)
    except ModelError:
        raise
    except (TypeError, ValueError):
        raise ModelError(f"cannot read the sampling law {given!r}; write it as {_FORMS[name]}") from None


def _read(name: str, rest: str, intervals: float | Floats | None) -> Law:
    parts = [part.strip() for part in rest.split(",")]
    if name == "discrete":
        values, weights = _weighted(parts)
        return Discrete([fraction(value) for value in values], weights)
    if name in ("mixture", "daynight"):
        texts, weights = _weighted(_NEXT_LAW.split(rest), last_optional=name == "daynight")
        laws = [as_law(text, intervals) for text in texts]
        if name == "mixture":
            return Mixture(laws, weights)
        (day, night), (share,) = laws, weights or []
        return DayNight(day, night, share)
    if name == "scipy":
        return _scipy(*parts)
    mean, shape = parts[0], [fraction(part) for part in parts[1:]]
    if not mean:
        if intervals is None:
            raise ModelError(
                f"the sampling law {name!r} needs the data's time stamps, and there are none; "
                "give them, or a law with its mean, such as exponential:1/252"
            )
        if name == "empirical":
            return Empirical(intervals=np.atleast_1d(intervals))
        return FAMILIES[name](float(np.mean(intervals)), *shape)
    if name not in FAMILIES:
        raise ValueError
    if re.search(r"\bx\b", mean):
        return StateDependent(FAMILIES[name](1.0, *shape), mean)
    return FAMILIES[name](fraction(mean), *shape)


def _weighted(parts: list[str], *, last_optional: bool = False) -> tuple[list[str], list[float] | None]:
    """Each ITEM@WEIGHT apart; no weights if none is written."""
    pairs = [part.rpartition("@")[::2] if "@" in part else (part, None) for part in parts]
    weights = [fraction(weight) for _, weight in pairs if weight is not None]
    if weights and any(weight is None for _, weight in pairs[: -1 if last_optional else None]):
        raise ValueError
    return [item for item, _ in pairs], weights or None


def _scipy(name: str, *arguments: str) -> Law:
    named = {key.strip(): fraction(value) for key, _, value in (a.partition("=") for a in arguments) if value}
    return Scipy(family_named(name)(*(fraction(a) for a in arguments if "=" not in a), **named))
