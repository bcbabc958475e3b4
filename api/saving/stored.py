"""Takes values out of a JSON document that may be damaged. What is not as it should be is a ValueError."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WORDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", int: "a whole number"}
_WORDS |= {float: "a number", type(None): "null"}
_NOT_FINITE = {None: math.nan, "inf": math.inf, "-inf": -math.inf}


def member(record: Any, key: str, *kinds: type, optional: bool = False) -> Any:
    """If `optional`, it may be null."""
    if not isinstance(record, dict) or key not in record:
        raise ValueError(f"{key!r} is missing")
    if type(record[key]) not in kinds and not (optional and record[key] is None):
        raise ValueError(f"{key!r} must be {' or '.join(_WORDS[kind] for kind in kinds)}")
    return record[key]


def items(record: Any, key: str, *kinds: type) -> list[Any]:
    found: list[Any] = member(record, key, list)
    if not set(map(type, found)) <= set(kinds):
        raise ValueError(f"each item of {key!r} must be {' or '.join(_WORDS[kind] for kind in kinds)}")
    return found


def count(record: Any, key: str, most: int = 2**62) -> int:
    if not 0 <= (found := member(record, key, int)) <= most:
        raise ValueError(f"{key!r} must lie between 0 and {most}")
    return int(found)


def real(record: Any, key: str) -> float:
    """As `plain` wrote it: NaN as null, and an infinity as text."""
    return float(_as_number(member(record, key, float, int, str, optional=True)))


def reals(record: Any, key: str) -> NDArray[np.float64]:
    return np.array([_as_number(item) for item in items(record, key, float, int, str, type(None))], dtype=float)


def _as_number(item: Any) -> Any:
    if item is not None and not isinstance(item, str):
        return item
    if item not in _NOT_FINITE:
        raise ValueError(f"{item!r:.40} is not a number")
    return _NOT_FINITE[item]
