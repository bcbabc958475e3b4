"""Laws as the plain values of a saved fit: a name, and the constructor's arguments."""

from contextlib import suppress
from typing import Any

from lamperti.output.plain import plain
from lamperti.runtime.errors import ModelError
from lamperti.sampling.combined import DayNight, Mixture, StateDependent
from lamperti.sampling.discrete import Discrete, Empirical
from lamperti.sampling.law import Law
from lamperti.sampling.scipy_law import Scipy, family_named
from lamperti.sampling.text import FAMILIES

_LAWS: dict[str, Any] = {
    **FAMILIES,
    "discrete": Discrete,
    "empirical": Empirical,
    "mixture": Mixture,
    "daynight": DayNight,
    "state-dependent": StateDependent,
}
_NAMES = {kind: name for name, kind in _LAWS.items()}
_MAX_NESTING = 8


def to_plain(law: Law, depth: int = 0) -> dict[str, Any]:
    def argument(value: Any) -> Any:
        if isinstance(value, tuple):
            return [argument(item) for item in value]
        return to_plain(value, depth + 1) if isinstance(value, Law) else plain(value)

    arguments = law._arguments()
    if type(law) is Scipy:
        frozen = arguments["frozen"]
        found = {"name": "scipy", "family": frozen.dist.name, "args": frozen.args, "kwds": frozen.kwds}
        found = plain({**found, "mean": law.mean})
        with suppress(ValueError, TypeError):  # a histogram or a user's own class is not told by its name
            if from_plain(found, depth) == law:
                return dict(found)
    elif type(law) in _NAMES and depth <= _MAX_NESTING and not any(map(callable, arguments.values())):
        return {"name": _NAMES[type(law)], **{key: argument(value) for key, value in arguments.items()}}
    raise ModelError(
        f"the sampling law {law} cannot be saved, since it holds Python code or is nested over {_MAX_NESTING} deep; "
        "use a law of lp.sampling or of scipy.stats, write a mean that depends on x as a formula, or pickle the fit"
    )


def from_plain(stored: Any, depth: int = 0) -> Law:
    """What is no law raises ValueError, TypeError or KeyError."""

    def argument(key: str, value: Any) -> Any:
        if key == "laws":
            return [from_plain(item, depth + 1) for item in value]
        return from_plain(value, depth + 1) if key in ("law", "day", "night") else value

    if not isinstance(stored, dict) or depth > _MAX_NESTING:
        raise ValueError(f"a sampling law is an object, nested at most {_MAX_NESTING} deep")
    if stored["name"] == "scipy":
        return Scipy(family_named(stored["family"])(*stored["args"], **stored["kwds"]), stored["mean"])
    law: Law = _LAWS[stored["name"]](**{key: argument(key, value) for key, value in stored.items() if key != "name"})
    return law
