"""The transition densities that a user can name, and their options."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from lamperti.runtime.errors import ModelError

DEFAULT_ORDER = 2

# The orders that each density has; none if it is not a series.
_ORDERS: dict[str, range | None] = {
    "auto": range(1, 5),
    "exact": None,
    "hermite": range(7),
    "hermite-density": range(7),
    "hermite-polynomial": range(11),
    "euler": None,
    "milstein": None,
    "milstein-gaussian": None,
    "kessler": range(1, 7),
    "ozaki": None,
    "shoji-ozaki": None,
    "bridge": None,
    "pedersen": None,
}
_SIMULATION = {"paths": (range(4, 1_000_001, 2), 128), "substeps": (range(2, 4097, 2), 16), "seed": (range(2**63), 0)}


@dataclass(frozen=True)
class Method:
    name: str
    order: int = 0
    paths: int = 0
    substeps: int = 0
    seed: int = 0

    @property
    def simulated(self) -> bool:
        return self.name in ("bridge", "pedersen")

    @property
    def approximate(self) -> bool:
        return self.name not in ("auto", "exact")

    def __str__(self) -> str:
        if self.simulated:
            return f"{self.name}, {self.paths} paths of {self.substeps} substeps, seed {self.seed}"
        return f"{self.name}, order {self.order}" if _ORDERS[self.name] and self != DEFAULT else self.name


DEFAULT = Method("auto", DEFAULT_ORDER)


def choose(name: str, order: int | None, **simulation: Any) -> Method:
    """A density that is not a series ignores `order`, so that one call can go through several methods."""
    key = str(name).lower().replace("_", "-")
    if key not in _ORDERS:
        raise ModelError(f"there is no method {name!r}; the methods are {', '.join(_ORDERS)}")
    if unknown := [option for option in simulation if option not in _SIMULATION]:
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    if (orders := _ORDERS[key]) is not None:
        return Method(key, _within(f"the order of {key}", order, orders, DEFAULT_ORDER))
    if not Method(key).simulated:
        return Method(key)
    return Method(
        key, **{option: _within(option, simulation.get(option), *rule) for option, rule in _SIMULATION.items()}
    )


def _within(what: str, value: Any, allowed: range, default: int) -> int:
    if value is None:
        return default
    if not isinstance(value, Integral) or int(value) not in allowed:
        kind = "an even" if allowed.step == 2 else "a whole"
        raise ModelError(f"{what} must be {kind} number from {allowed[0]} to {allowed[-1]}, not {value!r}")
    return int(value)
