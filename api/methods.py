"""The transition densities that a user can name."""

from dataclasses import dataclass
from numbers import Integral

from lamperti.runtime.errors import ModelError

DEFAULT_ORDER = 2

# The orders that each density has; none if it is not a series.
_ORDERS: dict[str, range | None] = {"auto": None, "hermite": range(7), "euler": None}


@dataclass(frozen=True)
class Method:
    name: str
    order: int  # 0 for a density that has none

    def __str__(self) -> str:
        return f"{self.name}, order {self.order}" if _ORDERS[self.name] else self.name


DEFAULT = Method("hermite", DEFAULT_ORDER)


def choose(name: str, order: int | None) -> Method:
    key = str(name).lower().replace("_", "-")
    if key not in _ORDERS:
        raise ModelError(f"there is no method {name!r}; the methods are {', '.join(_ORDERS)}")
    if key == "auto":
        key = "hermite"
    orders = _ORDERS[key]
    if orders is None:
        return Method(key, 0)
    if order is not None and (not isinstance(order, Integral) or int(order) not in orders):
        raise ModelError(f"order must be a whole number from {orders[0]} to {orders[-1]} for {key}, not {order!r}")
    return Method(key, DEFAULT_ORDER if order is None else int(order))
